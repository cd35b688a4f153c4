package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// Catalog finds the relations that a statement names.
type Catalog interface {
	// Table returns a relation, or nil. The schema is empty if none was written.
	Table(schema, name string) *Table
	// Names lists the relations, for the hint of an error.
	Names() []string
	// Stream says which changes a table has when it is read. It fails for one
	// that cannot be read, or whose options, as a hint left them, are wrong.
	Stream(t *Table) (types.Stream, error)
	// AcceptsChanges reports whether a connector table can take updates and
	// deletes. It fails for one that cannot be written.
	AcceptsChanges(t *Table) (bool, error)
}

// TableKind says where a relation's rows are.
type TableKind uint8

// The kinds of relation.
const (
	StoredTable TableKind = iota
	ConnectorTable
	MaterializedView
	SystemView
	// A View is a name for a query.
	View
)

// Table is a relation's definition. It is never changed once built; an OPTIONS
// hint makes a copy.
type Table struct {
	// Schema is empty for UserSchema and SystemSchema. See SchemaName.
	Schema  string
	Name    string
	Kind    TableKind
	Columns []TableColumn
	// Key lists the columns of the primary key.
	Key        []int
	Watermark  *Watermark
	AppendOnly bool
	// Connector is the value of the 'connector' option.
	Connector string
	// Options holds the options that are the connector's to check and use.
	Options map[string]string
	// Variables names the environment variable of each of them that was given by env().
	Variables map[string]string
	// Policy holds the rest.
	Policy  Policy
	Comment string
	// Query is that of a View or a MaterializedView.
	Query *ast.Select

	// idleTimeoutGiven is set if Policy.IdleTimeout came from an option.
	idleTimeoutGiven bool
}

// TableColumn is a physical, metadata or computed column.
type TableColumn struct {
	// Name is what queries look up. Spelling is the name as it was declared,
	// which formats use.
	Name, Spelling string
	Type           types.Type
	NotNull        bool
	// Metadata is the key of a metadata column.
	Metadata string
	Virtual  bool
	// Computed is the value of a computed column. Its column indexes are the
	// table's, and name no other computed column.
	Computed scalar.Expr
	Comment  string
}

// Watermark is a table's WATERMARK clause.
type Watermark struct {
	Column int
	// Expr is a timestamp. Its column indexes are the table's, and name no computed column.
	Expr scalar.Expr
}

// Forever is a duration without limit.
const Forever time.Duration = 1<<63 - 1

// OnError is what a job does with a bad record.
type OnError uint8

// The values of 'on-error'.
const (
	// OnErrorDefault is OnErrorDeadLetter for appended rows, and OnErrorFail
	// for changes and in one-off queries.
	OnErrorDefault OnError = iota
	OnErrorDeadLetter
	OnErrorFail
	OnErrorSkip
)

// SchemaChange says which changes to the columns of a source fail a job.
type SchemaChange uint8

// The values of 'schema-change'.
const (
	// CompatibleSchemaChange fails if a declared column goes, or changes its type other than by widening.
	CompatibleSchemaChange SchemaChange = iota
	FailOnSchemaChange
	IgnoreSchemaChange
)

// Policy holds the table options that mean the same for every connector, with
// their defaults filled in.
type Policy struct {
	OnError OnError
	// IdleTimeout is 'scan.watermark.idle-timeout', or Forever.
	IdleTimeout time.Duration
	// MaxWait is 'join.max-wait', or Forever.
	MaxWait time.Duration
	// MissWait is 'join.miss-wait', or Forever.
	MissWait time.Duration
	// SnapshotAsStamped is set by 'join.snapshot-rows' = 'as-stamped'.
	SnapshotAsStamped bool
	// FailOnKeyUpdate is set by 'primary-key-update' = 'fail'.
	FailOnKeyUpdate bool
	SchemaChange    SchemaChange
	// History is 'join.history', or Forever.
	History time.Duration
	// JoinEmpty is set by 'join.empty-dimension' = 'join'.
	JoinEmpty bool
	// Retention is a stored table's 'history.retention', or Forever.
	Retention time.Duration
}

// SchemaName returns the schema that the relation is in.
func (t *Table) SchemaName() string {
	if t.Kind == SystemView {
		return cmp.Or(t.Schema, SystemSchema)
	}
	return UserSchema
}

// Physical lists the columns that are not computed. A stored table holds these,
// and a connector knows only these.
func (t *Table) Physical() []int {
	var columns []int
	for i, c := range t.Columns {
		if c.Computed == nil {
			columns = append(columns, i)
		}
	}
	return columns
}

// Writable lists the columns that an INSERT gives values to: those that are
// neither computed nor virtual.
func (t *Table) Writable() []int {
	var columns []int
	for i, c := range t.Columns {
		if c.Computed == nil && !c.Virtual {
			columns = append(columns, i)
		}
	}
	return columns
}

// RowID is the metadata key of the bigint column that an UPDATE or a DELETE
// adds, last, to its copy of a stored table. It identifies a row in the store.
const RowID = "row-id"

// column returns the index of the column with a name, or -1.
func (t *Table) column(name string) int {
	return slices.IndexFunc(t.Columns, func(c TableColumn) bool { return c.Name == name })
}

// names returns the names of some columns.
func (t *Table) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = t.Columns[c].Name
	}
	return names
}

// value returns a column's value over the table's columns that are not computed.
func (t *Table) value(column int) scalar.Expr {
	c := t.Columns[column]
	if c.Computed != nil {
		return c.Computed
	}
	return &scalar.Column{Index: column, T: c.Type}
}

// String returns the kind as messages name it.
func (k TableKind) String() string {
	return [...]string{"stored table", "connector table", "materialized view", "system view", "view"}[k]
}
