package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// target writes rows to a table, inside a transaction of the caller's.
type target struct {
	*conn
	table *remoteTable
	// columns has those of the rows, and key those that a delete holds.
	columns, key []*remoteColumn
}

// findTarget describes the table afresh, so that a transaction never goes by types that have changed.
func (t *table) findTarget(ctx context.Context, c *conn, out output) (*target, error) {
	r, err := c.lookUp(ctx, t.remoteName)
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, t.missing(ctx, c)
	}
	to := &target{conn: c, table: r}
	for _, name := range out.names {
		column, err := r.column(name)
		if err != nil {
			return nil, err
		}
		to.columns = append(to.columns, column)
	}
	for _, c := range out.key {
		to.key = append(to.key, to.columns[c])
	}
	return to, nil
}

// list writes each column by a format, which is given its name, its number and its base type.
func list(columns []*remoteColumn, format, separator string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = fmt.Sprintf(format, identifier(c.name), i+1, c.baseType)
	}
	return strings.Join(items, separator)
}

// unnested is the rows of a statement's parameters, as u(c1, c2, ...).
func unnested(columns []*remoteColumn) string {
	return "unnest(" + list(columns, "$%[2]d::text[]", ", ") + ") AS u(" + list(columns, "c%[2]d", ", ") + ")"
}

func (t *target) insertSQL() string {
	sql := "INSERT INTO " + t.table.label + " (" + list(t.columns, "%[1]s", ", ") + ") OVERRIDING SYSTEM VALUE SELECT " +
		list(t.columns, "u.c%[2]d::%[3]s", ", ") + " FROM " + unnested(t.columns)
	if len(t.key) == 0 {
		return sql
	}
	sql += " ON CONFLICT (" + list(t.key, "%[1]s", ", ") + ") DO "
	others := slices.DeleteFunc(slices.Clone(t.columns), func(c *remoteColumn) bool { return slices.Contains(t.key, c) })
	if len(others) == 0 {
		return sql + "NOTHING"
	}
	return sql + "UPDATE SET " + list(others, "%[1]s = excluded.%[1]s", ", ")
}

func (t *target) deleteSQL() string {
	return "DELETE FROM " + t.table.label + " AS t USING " + unnested(t.key) + " WHERE " + list(t.key, "t.%[1]s = u.c%[2]d::%[3]s", " AND ")
}

// check has Postgres plan a write, which finds a missing privilege or unique index.
func (t *target) check(ctx context.Context) error {
	none, _ := textArrays(nil, len(t.columns)) // No line can be damaged.
	err := t.execArrays(ctx, "EXPLAIN "+t.insertSQL(), none)
	switch key, user := list(t.key, "%[1]s", ", "), identifier(t.server.user); {
	case hasCode(err, sqlerr.InvalidColumnReference):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "table %s has no primary key or unique index on (%s)", t.table.label, key).
			Hint("Run ALTER TABLE %s ADD UNIQUE (%s), or declare the key that it has. Without a key, rows are appended.", t.table.label, key)
	case hasCode(err, sqlerr.InsufficientPrivilege) && len(t.key) > 0:
		return sqlerr.From(err).Hint("Run GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s.", t.table.label, user)
	case hasCode(err, sqlerr.InsufficientPrivilege):
		return sqlerr.From(err).Hint("Run GRANT INSERT ON %s TO %s.", t.table.label, user)
	}
	return err
}

// copies reports whether rows can go in by COPY, which views and row security do not allow.
func (t *target) copies() bool {
	return len(t.key) == 0 && !t.table.rowSecurity && (t.table.kind == plainTable || t.table.kind == partitionedTable)
}

func (t *target) copyLines(ctx context.Context, lines []byte) error {
	_, err := t.pg.CopyFrom(ctx, bytes.NewReader(lines), "COPY "+t.table.label+" ("+list(t.columns, "%[1]s", ", ")+") FROM STDIN")
	return t.server.explain(err)
}

func (t *target) writeOutput(ctx context.Context, out output) error {
	if t.copies() {
		return t.copyLines(ctx, out.body)
	}
	rows, err := out.rows()
	if err != nil {
		return err
	}
	return t.write(ctx, rows)
}

// write applies rows. Of several with one key only the last counts, so the deletes can go first.
func (t *target) write(ctx context.Context, rows []outputRow) error {
	var deletes, inserts [][]byte
	later := map[string]bool{}
	for _, row := range slices.Backward(rows) {
		if len(t.key) > 0 {
			if later[string(row.key)] {
				continue
			}
			later[string(row.key)] = true
		}
		if row.deletes {
			deletes = append(deletes, row.line)
		} else {
			inserts = append(inserts, row.line)
		}
	}
	slices.Reverse(deletes)
	slices.Reverse(inserts)
	if t.copies() {
		return t.copyLines(ctx, bytes.Join(inserts, nil))
	}
	if err := t.execLines(ctx, t.deleteSQL(), deletes, len(t.key)); err != nil {
		return err
	}
	return t.execLines(ctx, t.insertSQL(), inserts, len(t.columns))
}

// statementBytes is about the most that one statement takes, so that it stays within Postgres's work_mem.
const statementBytes = 1 << 20

func (t *target) execLines(ctx context.Context, sql string, lines [][]byte, width int) error {
	for len(lines) > 0 {
		n := 0
		for size := 0; n < len(lines) && size < statementBytes; n++ {
			size += len(lines[n])
		}
		arrays, err := textArrays(lines[:n], width)
		if err == nil {
			err = t.execArrays(ctx, sql, arrays)
		}
		if err != nil {
			return err
		}
		lines = lines[n:]
	}
	return nil
}

func (t *target) execArrays(ctx context.Context, sql string, arrays [][]byte) error {
	const binaryFormat = 1
	_, err := t.pg.ExecParams(ctx, sql, arrays, nil, []int16{binaryFormat}, nil).Close()
	return t.server.explain(err)
}
