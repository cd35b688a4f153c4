package sqltests

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/sqltests/slt"
)

// site is a directory with all that a server needs: its data directory in data/,
// its file root in files/, and the topics of a running broker in kafka/.
type site struct {
	t      *testing.T
	dir    string
	broker *broker.Broker
	config engine.Config
}

// newSite starts as a copy of from, unless that is empty. It puts the broker's
// address in ASOF_SECRET_BROKER, by which a catalog names it wherever it runs.
func newSite(t *testing.T, from string) *site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	s := &site{t: t, dir: dir}
	if from != "" {
		copyFiles(t, from, dir)
	}
	require.NoError(t, os.MkdirAll(s.path("files"), 0o755))
	s.broker, err = broker.Start(broker.Config{Dir: s.path("kafka")})
	require.NoError(t, err)
	t.Cleanup(s.broker.Close)
	t.Setenv("ASOF_SECRET_BROKER", s.broker.Addr())
	s.config = engine.Config{
		DataDir: s.path("data"), FileRoot: s.path("files"), Settings: config.Defaults(),
		Stdout: t.Output(), Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// set changes a setting for the servers that start from now on.
func (s *site) set(key, value string) {
	_, err := s.config.Settings.Set(key, value, config.AtStartup)
	require.NoError(s.t, err)
}

// with starts an engine for as long as use runs.
func (s *site) with(use func(*engine.Engine)) {
	e, err := engine.Open(s.t.Context(), s.config)
	require.NoError(s.t, err)
	defer func() { require.NoError(s.t, e.Close()) }()
	use(e)
}

// runScript runs a file as asof run does, but does not wait for its jobs.
func (s *site) runScript(path string) {
	text, err := os.ReadFile(path)
	require.NoError(s.t, err)
	s.with(func(e *engine.Engine) {
		require.NoError(s.t, e.NewSession().RunScript(s.t.Context(), string(text), new(table)))
	})
}

func (s *site) runSLT(path string) {
	start := func(ctx context.Context) (string, func() error, error) { return startServer(ctx, s.config) }
	if err := slt.Run(s.t.Context(), path, slt.Config{Start: start, Dir: s.config.FileRoot, Broker: s.broker}); err != nil {
		s.t.Fatal(err)
	}
}

// table is a result.Writer that keeps the last query's names, and then its rows. NULL is blank.
type table [][]string

func (t *table) Complete(string) error { return nil }
func (t *table) Notice(*sqlerr.Error)  {}

func (t *table) Columns(columns []types.Column) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	*t = table{names}
	return nil
}

func (t *table) Rows(b *vector.Batch) error {
	for i := range b.Len {
		row := make([]string, len(b.Cols))
		for c, v := range b.Cols {
			if !v.IsNull(i) {
				row[c] = string(types.AppendText(nil, v.Type, v.Value(i)))
			}
		}
		*t = append(*t, row)
	}
	return nil
}
