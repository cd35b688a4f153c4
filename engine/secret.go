package engine

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/secret"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// resolveOptions returns a table's options with the value of each env() in
// place. They go only to its connector: everything else sees the names.
func resolveOptions(t *planner.Table, secrets *secret.Set) (connector.Options, error) {
	options := maps.Clone(t.Options)
	for _, key := range slices.Sorted(maps.Keys(t.Variables)) {
		if options[key] = os.Getenv(t.Variables[key]); options[key] == "" {
			return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "option '%s' of table %q needs the environment variable %s, which is not set",
				key, t.Name, t.Variables[key]).Hint("Start asof with that variable set to the option's value.")
		}
	}
	secrets.Add(options, t.Variables)
	return options, nil
}

// secretFreeCatalog lets a job be planned again whatever has become of its
// tables' variables, so that the server starts and only that job fails. The job's
// record keeps what the connectors of such tables answered when it was created.
type secretFreeCatalog struct {
	*catalog
	job *object
}

func (c secretFreeCatalog) Stream(t *planner.Table) (types.Stream, error) {
	stream, err := c.catalog.Stream(t)
	if len(t.Variables) == 0 {
		return stream, err
	}
	// Of what a hint can change, only the format bears on the answer.
	key := fmt.Sprint(t.Name, " ", t.Options["format"], " ", t.Options["value.format"])
	if was, ok := c.job.streams[key]; err != nil && ok && c.restoring {
		return was, nil
	}
	if err == nil {
		c.job.streams[key] = stream
	}
	return stream, err
}

func (c secretFreeCatalog) AcceptsChanges(t *planner.Table) (bool, error) {
	accepts, err := c.catalog.AcceptsChanges(t)
	if err != nil && len(t.Variables) > 0 && c.restoring {
		return true, nil // It accepted whatever the job writes.
	}
	return accepts, err
}

// shown returns the statement that made an object, without its secrets.
func (o *object) shown() (string, error) {
	statements, err := sql.Parse(o.text, sql.Limits{})
	if err != nil {
		return "", err
	}
	return statements[0].Shown(), nil
}

// MaskScript masks what may be a secret in SQL, which need not parse. It also
// returns where an offset of text has gone.
func MaskScript(text string, offset int) (string, int) {
	return secret.Replace(text, secret.Suspected(text), offset)
}

// maskingWriter keeps secrets out of notices.
type maskingWriter struct {
	result.Writer
	secrets *secret.Set
}

func (w maskingWriter) Notice(notice *sqlerr.Error) {
	w.Writer.Notice(sqlerr.From(w.secrets.Error(notice)))
}

// masked runs statements, and keeps secrets out of their notices and their error.
func (e *Engine) masked(w result.Writer, run func(result.Writer) error) error {
	return e.secrets.Error(run(maskingWriter{w, e.secrets}))
}
