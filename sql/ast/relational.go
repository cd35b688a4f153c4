package ast

import "github.com/asofdb/asof/sql/sqlerr"

// CommonTable is one query of a WITH clause. It is never recursive.
type CommonTable struct {
	Name    Ident
	Columns []Ident
	Query   *Select
}

// SetOperator combines the rows of two queries.
type SetOperator uint8

// The set operators.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// String returns the operator's keyword.
func (o SetOperator) String() string { return [...]string{"UNION", "INTERSECT", "EXCEPT"}[o] }

// SetOperation is Left Op [ALL] Right. Postgres's precedence is in the tree's shape.
type SetOperation struct {
	Pos         sqlerr.Pos
	Op          SetOperator
	All         bool
	Left, Right *Select
}

// SubqueryKind says what an expression makes of a query's rows.
type SubqueryKind uint8

// The kinds of subquery in an expression.
const (
	ScalarSubquery SubqueryKind = iota // (query)
	ExistsSubquery                     // EXISTS (query)
	ArraySubquery                      // ARRAY(query)
	AnySubquery                        // Operand Op ANY (query); IN is = ANY, and NOT IN is a Not of that
	AllSubquery                        // Operand Op ALL (query)
)

// SubqueryExpr is a query in an expression. Operand may be a row constructor.
type SubqueryExpr struct {
	Pos     sqlerr.Pos
	Kind    SubqueryKind
	Operand Expr
	Op      string
	Query   *Select
}

// Over is the window of a call. A name from a WINDOW clause is replaced by its definition.
type Over struct {
	Pos         sqlerr.Pos
	PartitionBy []Expr
	OrderBy     []OrderItem
	// Frame is nil if none was written.
	Frame *Frame
}

// FrameUnit says what the offsets of a frame count.
type FrameUnit uint8

// The units of a frame.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// BoundKind says where a frame starts or ends. The kinds are in the order of their places.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Frame is the rows of a window that a function sees. If only a start was written, End is CurrentRow.
type Frame struct {
	Pos        sqlerr.Pos
	Unit       FrameUnit
	Start, End Bound
}

// Bound is one end of a frame. Offset is set for Preceding and Following.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// TableFunction is a function in FROM, with or without LATERAL, and with or
// without Flink's TABLE(...) around it.
type TableFunction struct {
	Pos        sqlerr.Pos
	Call       *Call
	Ordinality bool
	Alias      Ident
	Columns    []Ident
}

// TimeWindows is TUMBLE, HOP, CUMULATE or SESSION in FROM: Flink's
// TABLE(HOP(TABLE t, DESCRIPTOR(col), slide, size)), or hop(t, col, slide, size).
type TimeWindows struct {
	Pos sqlerr.Pos
	// Function is the name in lower case.
	Function string
	// Input is a *TableRef or a *Subquery.
	Input TableExpr
	// PartitionBy is from SESSION(TABLE t PARTITION BY ...).
	PartitionBy []Ident
	Time        Ident
	// Args are the arguments after the column. Named ones are put in their places.
	Args    []Expr
	Alias   Ident
	Columns []Ident
}

// CreateView is CREATE [TEMPORARY] VIEW.
type CreateView struct {
	Pos         sqlerr.Pos
	Name        TableName
	IfNotExists bool
	Temporary   bool
	Columns     []Ident
	Query       *Select
}

func (e *SubqueryExpr) Position() sqlerr.Pos  { return e.Pos }
func (t *TableFunction) Position() sqlerr.Pos { return t.Pos }
func (t *TimeWindows) Position() sqlerr.Pos   { return t.Pos }
func (s *CreateView) Position() sqlerr.Pos    { return s.Pos }

func (*SubqueryExpr) expr()       {}
func (*TableFunction) tableExpr() {}
func (*TimeWindows) tableExpr()   {}
func (*CreateView) statement()    {}
