package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// checkServer refuses a server that cannot give a log of changes.
func (t *table) checkServer(ctx context.Context, c *conn) error {
	const oldest = 130000
	row, err := c.row(ctx, "SELECT current_setting('wal_level'), current_setting('server_version_num')")
	switch {
	case err != nil:
		return err
	case number(row[1]) < oldest:
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s has version %s, and postgres-cdc needs 13 or later", t.server, c.pg.ParameterStatus("server_version"))
	case row[0] != "logical":
		return unready("%s has wal_level = %s, and postgres-cdc needs logical", t.server, row[0]).
			Hint("Run ALTER SYSTEM SET wal_level = logical, and restart Postgres. On Amazon RDS, set rds.logical_replication = 1.")
	}
	return nil
}

// checkCapturable refuses a table whose changes the log would not give in full.
// It comes before the table is published, since Postgres then refuses updates
// and deletes in a table that has no replica identity.
func (t *table) checkCapturable(ctx context.Context, c *conn, r *remoteTable) error {
	const once = "To read it once, use the connector jdbc."
	switch {
	case r.kind != plainTable && r.kind != partitionedTable:
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not a table, so its changes are not in the log", r.label).Hint(once)
	case r.inherited:
		return sqlerr.New(sqlerr.FeatureNotSupported, "other tables inherit from %s, and their changes cannot be captured with it", r.label).Hint(once)
	case !r.readable && t.startup == modeInitial:
		return unreadable(t.server, r)
	}
	for _, declared := range t.Columns {
		if column, _ := r.column(declared.Name); declared.Metadata == "" && column.generated {
			return sqlerr.New(sqlerr.FeatureNotSupported, "column %q of %s is generated, so its values are not in the log", column.name, r.label).
				Hint("Leave it out, or declare it as a computed column.")
		}
	}
	if err := t.checkKey(ctx, c, r); err != nil {
		return err
	}
	leaves, err := c.leaves(ctx, r)
	if err != nil {
		return err
	}
	key := t.remoteNames(r, t.physicalKey())
	for _, l := range leaves {
		switch {
		case !l.logged:
			return unready("%s is unlogged or foreign, so its changes are not in the log", l.label).Hint("Run ALTER TABLE %s SET LOGGED.", l.label)
		case l.full:
		case len(key) == 0:
			return unready("table %q has no primary key, and the replica identity of %s does not give whole old rows", t.Name, l.label).
				Hint("Declare its PRIMARY KEY, or run ALTER TABLE %s REPLICA IDENTITY FULL.", l.label)
		case !covers(l.identity, key):
			return unready("the replica identity of %s does not cover the key (%s)", l.label, strings.Join(key, ", ")).
				Hint("Run ALTER TABLE %s REPLICA IDENTITY FULL, or DEFAULT if that is its primary key, or USING INDEX with the key's index.", l.label)
		}
	}
	return nil
}

// checkKey refuses a declared key that two rows could share, since one would replace the other.
func (t *table) checkKey(ctx context.Context, c *conn, r *remoteTable) error {
	if len(t.Key) == 0 {
		return nil
	}
	keys, err := c.keys(ctx, r)
	declared := t.remoteNames(r, t.physicalKey())
	if err != nil || slices.ContainsFunc(keys, func(key []string) bool { return covers(declared, key) }) {
		return err
	}
	differs := sqlerr.New(sqlerr.InvalidTableDefinition, "the primary key (%s) is not a key of %s", strings.Join(declared, ", "), r.label)
	if len(keys) > 0 {
		return differs.Hint("Declare PRIMARY KEY (%s), as in Postgres.", strings.Join(keys[0], ", "))
	}
	return differs.Hint("Give that table a primary key that is not deferrable. Or declare none here, and give it REPLICA IDENTITY FULL.")
}
