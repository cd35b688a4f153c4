package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The kinds of relation in pg_class that get special care.
const (
	plainTable       = "r"
	partitionedTable = "p"
)

// remoteTable is what Postgres's catalog says of a table.
type remoteTable struct {
	oid          uint32
	schema, name string
	// label is its name for messages, and is valid SQL.
	label string
	kind  string
	// inherited is set if other tables inherit from it without being partitions.
	inherited, rowSecurity, readable bool
	// estimate is about how many rows it has, or not positive if that is unknown.
	estimate int64
	columns  []remoteColumn
}

type remoteColumn struct {
	name     string
	typeOID  uint32
	modifier int32
	// baseType is its type as SQL, without a domain or a modifier. An explicit cast
	// to one of those would cut a long text short, where an assignment refuses it.
	baseType  string
	generated bool
}

const describeTable = `
SELECT c.oid, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname), c.relkind,
       c.relkind = 'r' AND c.relhassubclass AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
       c.relrowsecurity, has_table_privilege(c.oid, 'SELECT'), c.reltuples::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`

const describeColumns = `
WITH RECURSIVE base(attnum, type) AS (
  SELECT attnum, atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, typbasetype FROM base JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
SELECT attname, atttypid, atttypmod, format_type(type, -1), attgenerated <> ''
FROM base JOIN pg_attribute USING (attnum)
WHERE attrelid = $1 AND (SELECT typtype FROM pg_type WHERE oid = type) <> 'd' ORDER BY attnum`

// lookUp returns nil if there is no table of that name, which is SQL.
func (c *conn) lookUp(ctx context.Context, name string) (*remoteTable, error) {
	row, err := c.row(ctx, describeTable, name)
	if row == nil {
		return nil, err
	}
	r := &remoteTable{
		oid: uint32(number(row[0])), schema: row[1], name: row[2], label: row[3], kind: row[4],
		inherited: row[5] == "t", rowSecurity: row[6] == "t", readable: row[7] == "t", estimate: number(row[8]),
	}
	rows, err := c.query(ctx, describeColumns, r.oid)
	for _, row := range rows {
		r.columns = append(r.columns, remoteColumn{
			name: row[0], typeOID: uint32(number(row[1])), modifier: int32(number(row[2])), baseType: row[3], generated: row[4] == "t",
		})
	}
	return r, err
}

// describe finds the table, and in it each physical column that is declared.
func (t *table) describe(ctx context.Context, c *conn) (*remoteTable, error) {
	r, err := c.lookUp(ctx, t.remoteName)
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, t.missing(ctx, c)
	}
	for _, declared := range t.Columns {
		if declared.Metadata != "" {
			continue
		}
		if _, err := r.column(declared.Name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (t *table) missing(ctx context.Context, c *conn) error {
	err := sqlerr.New(sqlerr.UndefinedTable, "table %s does not exist in database %q of %s", t.remoteName, t.server.database, t.server)
	name := optTable.Get(t.Options)
	if t.changing && strings.ContainsAny(name+optSchema.Get(t.Options), `.*+?|[(\`) {
		return err.Hint("'%s' and '%s' each take one name, not a pattern.", optSchema.Key, optTable.Key)
	}
	like, _ := c.row(ctx, `SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE lower(relname) = lower($1) AND relkind IN ('r', 'p', 'v', 'm', 'f')`, name[strings.LastIndexByte(name, '.')+1:]) // It is only a hint.
	if like != nil {
		return err.Hint("There is a table %s.", like[0])
	}
	return err.Hint("Check option '%s'.", optTable.Key)
}

func (r *remoteTable) names() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.name
	}
	return names
}

func (r *remoteTable) column(declared string) (*remoteColumn, error) {
	names := r.names()
	if i := match(names, declared); i >= 0 {
		return &r.columns[i], nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, "table %s has no column %q", r.label, declared).
		Hint("Its columns are: %s.", clip(strings.Join(names, ", "))).Suggest(declared, names)
}

// match finds a name exactly, else ignoring case if that is unambiguous, else returns -1.
func match(names []string, declared string) int {
	if i := slices.Index(names, declared); i >= 0 {
		return i
	}
	alike := func(name string) bool { return strings.EqualFold(name, declared) }
	i := slices.IndexFunc(names, alike)
	if i >= 0 && slices.ContainsFunc(names[i+1:], alike) {
		return -1
	}
	return i
}

// remoteNames returns how Postgres spells some declared columns, which describe has found.
func (t *table) remoteNames(r *remoteTable, columns []int) []string {
	all := r.names()
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = all[match(all, t.Columns[c].Name)]
	}
	return names
}

const describeKeys = `
SELECT i.indexrelid, a.attname
FROM pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n), pg_attribute a
WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL
  AND k.n <= i.indnkeyatts AND a.attrelid = i.indrelid AND a.attnum = k.attnum
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.indrelid AND NOT attnotnull AND attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1]))
ORDER BY i.indisprimary DESC, i.indexrelid, k.n`

// keys returns the lists of columns that tell a table's rows apart at every
// moment, the primary key first. Each has an index in that order.
func (c *conn) keys(ctx context.Context, r *remoteTable) (keys [][]string, err error) {
	if r.inherited {
		return nil, nil
	}
	rows, err := c.query(ctx, describeKeys, r.oid)
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			keys = append(keys, nil)
		}
		keys[len(keys)-1] = append(keys[len(keys)-1], row[1])
	}
	return keys, err
}

// leaf is a table that holds rows: a plain table, or a partition that has none of its own.
type leaf struct {
	oid    uint32
	label  string
	logged bool
	// full is set under REPLICA IDENTITY FULL. Otherwise identity has the columns
	// by which the log names a row that is updated or deleted.
	full     bool
	identity []string
}

// leavesOfTable is the oids of the leaves of table $1.
const leavesOfTable = `(SELECT relid::oid FROM pg_partition_tree($1::oid) WHERE isleaf
  UNION SELECT oid FROM pg_class WHERE oid = $1::oid AND relkind <> 'p')`

const describeLeaves = `
SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind = 'r' AND c.relpersistence = 'p', c.relreplident = 'f', a.attname
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
  AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1])
WHERE c.oid IN ` + leavesOfTable + ` ORDER BY c.oid, a.attnum`

func (c *conn) leaves(ctx context.Context, r *remoteTable) (leaves []leaf, err error) {
	rows, err := c.query(ctx, describeLeaves, r.oid)
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			leaves = append(leaves, leaf{oid: uint32(number(row[0])), label: row[1], logged: row[2] == "t", full: row[3] == "t"})
		}
		if last := &leaves[len(leaves)-1]; row[4] != "" {
			last.identity = append(last.identity, row[4])
		}
	}
	return leaves, err
}

// covers reports whether all of some are among all.
func covers[T comparable](all, some []T) bool {
	return !slices.ContainsFunc(some, func(x T) bool { return !slices.Contains(all, x) })
}
