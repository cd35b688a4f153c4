package ast

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Statement is a whole statement: one of this file or of job.go, or a *Select,
// *Insert, *Update or *Delete.
type Statement interface {
	Node
	statement()
}

// CreateTable is CREATE TABLE. The parser refuses a second primary key or
// watermark, but does not look up the names in them.
type CreateTable struct {
	Pos         sqlerr.Pos
	Name        TableName
	Temporary   bool
	IfNotExists bool
	Columns     []ColumnDef
	// PrimaryKey is from a column or from the table's own clause, or nil.
	PrimaryKey *PrimaryKey
	Watermark  *Watermark
	Comment    string
	AppendOnly bool
	Options    []Option
}

// ColumnDef is a physical, computed or metadata column.
type ColumnDef struct {
	Pos  sqlerr.Pos
	Name Ident
	// Type is zero for a computed column.
	Type    types.Type
	NotNull bool
	// Computed is the expression of name AS expression, or nil.
	Computed Expr
	Metadata *Metadata
	Comment  string
}

// Metadata is METADATA [FROM 'key'] [VIRTUAL]. Without FROM, Key is the
// spelling of the column's name.
type Metadata struct {
	Pos     sqlerr.Pos
	Key     string
	Virtual bool
}

// PrimaryKey is [CONSTRAINT Name] PRIMARY KEY (Columns) [NOT ENFORCED].
type PrimaryKey struct {
	Pos         sqlerr.Pos
	Name        Ident
	Columns     []Ident
	NotEnforced bool
}

// Watermark is WATERMARK FOR Column AS Expr.
type Watermark struct {
	Pos    sqlerr.Pos
	Column Ident
	Expr   Expr
}

// CreateMaterializedView is CREATE MATERIALIZED VIEW.
type CreateMaterializedView struct {
	Pos         sqlerr.Pos
	Name        TableName
	IfNotExists bool
	Columns     []Ident
	Query       *Select
	// EmitOnClose is set by EMIT ON WINDOW CLOSE after the query.
	EmitOnClose bool
}

// ObjectKind is a kind of thing in the catalog.
type ObjectKind uint8

// The kinds of object.
const (
	Table ObjectKind = iota
	MaterializedView
	Job
	View
)

// String returns the kind's keywords, in upper case.
func (k ObjectKind) String() string {
	return [...]string{"TABLE", "MATERIALIZED VIEW", "JOB", "VIEW"}[k]
}

// Drop is DROP. The name of a job has no schema.
type Drop struct {
	Pos      sqlerr.Pos
	Kind     ObjectKind
	Name     TableName
	IfExists bool
	Cascade  bool
}

// ShowJobs is SHOW JOBS.
type ShowJobs struct{ Pos sqlerr.Pos }

// ShowTables is SHOW TABLES, or with Views, SHOW VIEWS.
type ShowTables struct {
	Pos   sqlerr.Pos
	Views bool
}

// ShowCreate is SHOW CREATE. The name of a job has no schema.
type ShowCreate struct {
	Pos  sqlerr.Pos
	Kind ObjectKind
	Name TableName
}

// Show is SHOW Key. Key is empty for SHOW ALL. Here and in Set and Reset, a
// bare key is folded to lower case, and TIME ZONE is the key "timezone".
type Show struct {
	Pos    sqlerr.Pos
	KeyPos sqlerr.Pos
	Key    string
}

// Set is SET Key = Value. A list of values is joined with ", ".
type Set struct {
	Pos      sqlerr.Pos
	KeyPos   sqlerr.Pos
	Key      string
	ValuePos sqlerr.Pos
	Value    string
}

// Reset is RESET Key, or SET Key TO DEFAULT. Key is empty for RESET ALL.
type Reset struct {
	Pos    sqlerr.Pos
	KeyPos sqlerr.Pos
	Key    string
}

// Flush is FLUSH [JOB Job].
type Flush struct {
	Pos sqlerr.Pos
	Job Ident
}

// Explain is EXPLAIN of a *Select, *Insert, *CreateMaterializedView, *CreateJob
// or *StatementSet.
type Explain struct {
	Pos       sqlerr.Pos
	Statement Statement
	// Analyze runs the Statement, which is then a Select.
	Analyze bool
}

func (s *Select) Position() sqlerr.Pos                 { return s.Pos }
func (s *Insert) Position() sqlerr.Pos                 { return s.Pos }
func (s *Update) Position() sqlerr.Pos                 { return s.Pos }
func (s *Delete) Position() sqlerr.Pos                 { return s.Pos }
func (s *CreateTable) Position() sqlerr.Pos            { return s.Pos }
func (s *CreateMaterializedView) Position() sqlerr.Pos { return s.Pos }
func (s *Drop) Position() sqlerr.Pos                   { return s.Pos }
func (s *ShowJobs) Position() sqlerr.Pos               { return s.Pos }
func (s *ShowTables) Position() sqlerr.Pos             { return s.Pos }
func (s *ShowCreate) Position() sqlerr.Pos             { return s.Pos }
func (s *Show) Position() sqlerr.Pos                   { return s.Pos }
func (s *Set) Position() sqlerr.Pos                    { return s.Pos }
func (s *Reset) Position() sqlerr.Pos                  { return s.Pos }
func (s *Flush) Position() sqlerr.Pos                  { return s.Pos }
func (s *Explain) Position() sqlerr.Pos                { return s.Pos }

func (*Select) statement()                 {}
func (*Insert) statement()                 {}
func (*Update) statement()                 {}
func (*Delete) statement()                 {}
func (*CreateTable) statement()            {}
func (*CreateMaterializedView) statement() {}
func (*Drop) statement()                   {}
func (*ShowJobs) statement()               {}
func (*ShowTables) statement()             {}
func (*ShowCreate) statement()             {}
func (*Show) statement()                   {}
func (*Set) statement()                    {}
func (*Reset) statement()                  {}
func (*Flush) statement()                  {}
func (*Explain) statement()                {}
