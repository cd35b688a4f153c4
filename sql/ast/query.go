package ast

import "github.com/asofdb/asof/sql/sqlerr"

// Select is a query. A clause that was left out is nil. One with Set or Values
// has only With, OrderBy, Limit and Offset besides. Those that follow a query
// in parentheses are that query's own, as in Postgres.
type Select struct {
	Pos  sqlerr.Pos
	With []CommonTable
	Set  *SetOperation
	// Values has rows of one length.
	Values [][]Expr
	// Distinct is set by DISTINCT, with or without ON.
	Distinct   bool
	DistinctOn []Expr
	Items      []SelectItem
	// From holds a list of tables as a chain of CrossJoin.
	From    TableExpr
	Where   Expr
	GroupBy []Expr
	Having  Expr
	OrderBy []OrderItem
	// Limit is from LIMIT or FETCH FIRST. LIMIT ALL is a Null literal.
	Limit  Expr
	Offset Expr
	// Hints has the hints without effect of a whole statement, on its
	// outermost Select only.
	Hints []Hint
}

// SelectItem is one item of a select list. Expr may be a *Star.
type SelectItem struct {
	Pos   sqlerr.Pos
	Expr  Expr
	Alias Ident
}

// OrderItem is one key of ORDER BY.
type OrderItem struct {
	Pos  sqlerr.Pos
	Expr Expr
	Desc bool
	// NullsFirst is what was written, and otherwise the same as Desc.
	NullsFirst bool
}

// TableExpr is a *TableRef, a *Subquery, a *Join, a *TableFunction or a *TimeWindows.
type TableExpr interface {
	Node
	tableExpr()
}

// TableRef is a table or a view in FROM, or the target of a write.
type TableRef struct {
	Pos   sqlerr.Pos
	Name  TableName
	Alias Ident
	// Columns are new names for the first columns.
	Columns []Ident
	// Options are those of an OPTIONS hint after the name.
	Options []Option
	// AsOf is the expression of FOR SYSTEM_TIME AS OF, or nil. The parser takes
	// it on any table in FROM, not only on the right of a join.
	AsOf Expr
}

// Subquery is a query in FROM. Its alias may be left out.
type Subquery struct {
	Pos     sqlerr.Pos
	Query   *Select
	Alias   Ident
	Columns []Ident
	Lateral bool
}

// JoinKind says which rows without a match a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	CrossJoin
)

// String returns the join's keywords.
func (k JoinKind) String() string {
	return [...]string{"INNER JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN"}[k]
}

// Join joins two table expressions. A chain of joins leans left. A CrossJoin
// has no condition; any other has exactly one of On, Using and Natural.
type Join struct {
	Pos         sqlerr.Pos
	Kind        JoinKind
	Left, Right TableExpr
	On          Expr
	Using       []Ident
	Natural     bool
}

// Insert is INSERT INTO. It has either Rows or Query.
type Insert struct {
	Pos sqlerr.Pos
	// Table has no AsOf and no Alias.
	Table   *TableRef
	Columns []Ident
	// Rows are those of VALUES, all of one length and not empty. A value may be
	// a *Default.
	Rows  [][]Expr
	Query *Select
	// Hints has the statement's hints without effect, unless Query has them.
	Hints []Hint
}

// Update is UPDATE. Table has no AsOf.
type Update struct {
	Pos   sqlerr.Pos
	Table *TableRef
	Set   []Assignment
	Where Expr
	Hints []Hint
}

// Assignment is column = value. The value may be a *Default.
type Assignment struct {
	Pos    sqlerr.Pos
	Column Ident
	Value  Expr
}

// Delete is DELETE FROM. Table has no AsOf.
type Delete struct {
	Pos   sqlerr.Pos
	Table *TableRef
	Where Expr
	Hints []Hint
}

func (t *TableRef) Position() sqlerr.Pos { return t.Pos }
func (t *Subquery) Position() sqlerr.Pos { return t.Pos }
func (t *Join) Position() sqlerr.Pos     { return t.Pos }

func (*TableRef) tableExpr() {}
func (*Subquery) tableExpr() {}
func (*Join) tableExpr()     {}
