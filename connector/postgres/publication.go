package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// A reader's own publication has the name of its slot. A slot cannot carry a
// note, so the comment on that publication says whose both are. It tells a
// leftover from a slot that a paused job still needs, and it moves to a job
// that goes on from another's savepoint.
const (
	commentPrefix = "asof: "
	// reservedComment stands from Start until the reader first runs.
	reservedComment = commentPrefix + "reserved for a job that is being created"
	// sharedComment is on a publication that the user named and we made.
	sharedComment = commentPrefix + "shared by the jobs that name it"
)

func ownerComment(spec connector.ReadSpec) string {
	return fmt.Sprintf("%sread by job %q as %q", commentPrefix, spec.Job, spec.Reader)
}

type publication struct {
	name    string
	exists  bool
	comment string
	// allKinds is set if it has every kind of change, and viaRoot if it gives those of partitions as their root's.
	allKinds, viaRoot bool
}

func (c *conn) publication(ctx context.Context, name string) (publication, error) {
	row, err := c.row(ctx, `SELECT obj_description(oid, 'pg_publication'), pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot
		FROM pg_publication WHERE pubname = $1`, name)
	if row == nil {
		return publication{name: name}, err
	}
	return publication{name: name, exists: true, comment: row[0], allKinds: row[1] == "t", viaRoot: row[2] == "t"}, nil
}

// ours reports whether asof made the publication for one reader.
func (p publication) ours() bool {
	return strings.HasPrefix(p.comment, commentPrefix) && p.comment != sharedComment
}

func commentOn(name, comment string) string {
	return "COMMENT ON PUBLICATION " + identifier(name) + " IS " + literal(comment)
}

// publish makes sure that a publication has the table. It reports whether it made one that is the reader's own.
func (t *table) publish(ctx context.Context, c *conn, r *remoteTable, p publication, own bool) (made bool, err error) {
	create := "CREATE PUBLICATION " + identifier(p.name) + " FOR TABLE " + r.label
	mayChange := optAutocreate.Get(t.Options) != "disabled" && t.startup != modeCommitted
	var sql string
	switch {
	case !p.exists && !mayChange:
		return false, sqlerr.New(sqlerr.UndefinedObject, "publication %q does not exist", p.name).
			Hint("Name one that has the table in '%s'. It must be older than the changes that are read.", optPublication.Key)
	case !p.exists && own, p.ours() && own && mayChange:
		sql, made = "DROP PUBLICATION IF EXISTS "+identifier(p.name)+"; "+create+"; "+commentOn(p.name, reservedComment), true
	case !p.exists:
		sql = create + "; " + commentOn(p.name, sharedComment)
	case p.comment == sharedComment && mayChange && t.checkPublished(ctx, c, r, p.name) != nil:
		sql = "ALTER PUBLICATION " + identifier(p.name) + " ADD TABLE " + r.label
	case p.viaRoot && r.kind == partitionedTable:
		t.log.Warn("the publication has publish_via_partition_root, so the truncation of one partition will go unseen", "publication", p.name)
	}
	if sql != "" {
		err = c.exec(ctx, "BEGIN; "+c.server.settings("SET LOCAL")+sql+"; COMMIT")
	}
	if hasCode(err, sqlerr.InsufficientPrivilege) {
		return false, sqlerr.From(fmt.Errorf("cannot publish %s: %w", r.label, err)).
			Hint("That takes the table's owner, with CREATE on the database. Have one run CREATE PUBLICATION name FOR TABLE %s, and give the name in '%s'.",
				r.label, optPublication.Key)
	} else if err != nil {
		return false, err
	}
	return made, t.checkPublished(ctx, c, r, p.name)
}

// describePublished has a row for the table and for each of its leaves. Columns
// that only later versions have are read through JSON.
const describePublished = `
SELECT c.oid = $1::oid, t.pubname IS NOT NULL, to_jsonb(t)->>'rowfilter' IS NOT NULL, NOT coalesce(to_jsonb(t)->'attnames' @> $3::jsonb, true)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_publication_tables t ON t.pubname = $2 AND t.schemaname = n.nspname AND t.tablename = c.relname
WHERE c.oid IN (SELECT $1::oid UNION ` + leavesOfTable + `)`

// checkPublished fails unless a publication gives every change to the declared columns.
func (t *table) checkPublished(ctx context.Context, c *conn, r *remoteTable, name string) error {
	var physical []int
	for i, column := range t.Columns {
		if column.Metadata == "" {
			physical = append(physical, i)
		}
	}
	return c.checkPublication(ctx, r, name, t.remoteNames(r, physical))
}

func (c *conn) checkPublication(ctx context.Context, r *remoteTable, name string, columns []string) error {
	p, err := c.publication(ctx, name)
	switch {
	case err != nil:
		return err
	case !p.exists:
		return unready("publication %q has been dropped", name).Hint(startAfresh)
	case !p.allKinds:
		return unready("publication %q leaves out some kinds of change", name).
			Hint("Run ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate').", identifier(name))
	}
	names, _ := json.Marshal(append([]string{}, columns...)) // Strings always have a JSON form.
	rows, err := c.query(ctx, describePublished, r.oid, name, string(names))
	if err != nil {
		return err
	}
	root, leaves := false, r.kind == partitionedTable
	for _, row := range rows {
		if row[2] == "t" || row[3] == "t" {
			return unready("publication %q leaves out rows or declared columns of %s", name, r.label).Hint("Publish the table without a row filter or a column list.")
		}
		if row[0] == "t" {
			root = row[1] == "t"
		} else {
			leaves = leaves && row[1] == "t"
		}
	}
	if !root && !leaves {
		return unready("publication %q does not have table %s", name, r.label).
			Hint("Run ALTER PUBLICATION %s ADD TABLE %s. A job that has run without it has missed changes: drop it and create it again.", identifier(name), r.label)
	}
	return nil
}
