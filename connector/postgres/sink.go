package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// sink appends to a table, or if it has a key, upserts and deletes by that.
type sink struct{ *table }

func (s *sink) AcceptsChanges() bool { return len(s.Key) > 0 }

// direct reports whether rows are written as they come, and not through the job's outbox.
func (s *sink) direct(spec connector.WriteSpec) bool {
	guarantee := optGuarantee.Get(s.Options)
	return spec.Job != "" && (guarantee == atLeastOnce || guarantee == "" && spec.AtLeastOnce)
}

// writeMode starts a transaction that writes. Its commit must outlast a crash of
// Postgres, whatever the server's default is, because the job then lets go of the rows.
const writeMode = `ISOLATION LEVEL READ COMMITTED READ WRITE;
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

func (s *sink) Prepare(ctx context.Context, spec connector.WriteSpec) error {
	ctx, cancel := s.server.promptly(ctx)
	defer cancel()
	c, err := s.server.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.begin(ctx, writeMode); err != nil {
		return err
	}
	if err := c.ensureTable(ctx, s.remoteName, s.definition); err != nil {
		return err
	}
	to, err := s.findTarget(ctx, c, s.emptyOutput())
	if err != nil {
		return err
	}
	if err := to.check(ctx); err != nil {
		return err
	}
	if spec.Job != "" && !s.direct(spec) {
		if err := s.newMarker(spec, to.table).create(ctx, c); err != nil {
			return err
		}
	}
	return c.exec(ctx, "COMMIT")
}

// ensureTable creates a table that is missing, inside a transaction.
func (c *conn) ensureTable(ctx context.Context, name string, definition func() (string, error)) error {
	row, err := c.row(ctx, "SELECT to_regclass($1) IS NOT NULL", name)
	if err != nil || row[0] == "t" {
		return err
	}
	columns, err := definition()
	if err != nil {
		return err
	}
	// Without the lock, two jobs that create the same table at once would clash.
	create := "CREATE TABLE IF NOT EXISTS " + name + " (" + columns + ")"
	if err = c.exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('asof creates a table')); "+create); err != nil && !sqlerr.Transient(err) {
		return sqlerr.From(fmt.Errorf("table %s does not exist and cannot be created: %w", name, err)).
			Hint("Have a user who may do so run %s, and grant %s the use of it.", create, identifier(c.server.user))
	}
	return err
}

// definition returns the table's columns and key as SQL. Names are folded to
// lower case, as Postgres does with those that Flink sends.
func (s *sink) definition() (string, error) {
	var items, key []string
	for _, c := range s.Columns {
		if c.Type.Base().Kind == types.Row {
			return "", sqlerr.New(sqlerr.UndefinedTable, "table %s does not exist, and cannot be created with the ROW column %q", s.remoteName, c.Name).
				Hint("Create it in Postgres, with a composite type for that column.")
		}
		item := identifier(strings.ToLower(c.Name)) + " " + typeName(c.Type)
		if c.NotNull {
			item += " NOT NULL"
		}
		items = append(items, item)
	}
	for _, c := range s.Key {
		key = append(key, strings.ToLower(s.Columns[c].Name))
	}
	if len(key) > 0 {
		items = append(items, "PRIMARY KEY ("+joined(key, identifier)+")")
	}
	return strings.Join(items, ", "), nil
}

func typeName(t types.Type) string {
	switch {
	case t.Kind == types.Array:
		return typeName(t.Elem()) + "[]"
	case t.Kind == types.Map:
		return "jsonb"
	case t.Kind == types.Time || t.IsTimestamp():
		t.Scale = min(t.Scale, 6)
	}
	return t.String()
}

func (s *sink) Open(spec connector.WriteSpec) (connector.Writer, error) {
	return &writer{sink: s, spec: spec, token: rand.Text()}, nil
}
