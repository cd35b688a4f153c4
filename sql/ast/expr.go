package ast

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Expr is a value expression. Parentheses leave no node. The position of an
// operator's node is that of the operator, as in Postgres's errors.
type Expr interface {
	Node
	expr()
}

// LiteralKind says how a literal was written.
type LiteralKind uint8

// The kinds of literal.
const (
	Null    LiteralKind = iota // Text is empty
	Boolean                    // Text is "true" or "false"
	Number                     // Text is as written: 12, 1.50, .5, 1e-3
	String                     // Text is the value, without quotes or escapes
)

// Literal is a constant that has no type yet. As in Postgres, a minus sign
// before a number is part of it: -2147483648 is one literal.
type Literal struct {
	Pos  sqlerr.Pos
	Kind LiteralKind
	Text string
}

// ColumnRef is column, table.column or schema.table.column.
type ColumnRef struct {
	Pos    sqlerr.Pos
	Schema Ident
	Table  Ident
	Column Ident
}

// Star is *, table.* or schema.table.*. It occurs only as a whole SelectItem,
// which then has no alias.
type Star struct {
	Pos    sqlerr.Pos
	Schema Ident
	Table  Ident
}

// Default is DEFAULT. It occurs only as a whole value of Insert.Rows or of an
// Assignment.
type Default struct {
	Pos sqlerr.Pos
}

// Unary is a prefix operator: "-", "+", or any other, such as "~".
type Unary struct {
	Pos     sqlerr.Pos
	Op      string
	Operand Expr
}

// Binary is an infix operator under Postgres's name for it: "+", "-", "*",
// "/", "%", "^", "=", "<>" (also for !=), "<", "<=", ">", ">=", "||", or any
// other run of operator characters, which need not exist.
type Binary struct {
	Pos         sqlerr.Pos
	Op          string
	Left, Right Expr
}

// LogicalOp is AND or OR.
type LogicalOp uint8

// The logical operators.
const (
	And LogicalOp = iota
	Or
)

// Logical is a chain of two or more operands: a AND b AND c is one node. An
// operand that was in parentheses may be a Logical of the same operator.
type Logical struct {
	Pos  sqlerr.Pos
	Op   LogicalOp
	Args []Expr
}

// Not is NOT Operand.
type Not struct {
	Pos     sqlerr.Pos
	Operand Expr
}

// IsTest is what follows IS [NOT].
type IsTest uint8

// The tests.
const (
	IsNull IsTest = iota
	IsTrue
	IsFalse
	IsUnknown
)

// Is is Operand IS [NOT] NULL, TRUE, FALSE or UNKNOWN.
type Is struct {
	Pos     sqlerr.Pos
	Operand Expr
	Not     bool
	Test    IsTest
}

// IsDistinct is Left IS [NOT] DISTINCT FROM Right.
type IsDistinct struct {
	Pos         sqlerr.Pos
	Not         bool
	Left, Right Expr
}

// In is Operand [NOT] IN (List). The list is not empty.
type In struct {
	Pos     sqlerr.Pos
	Operand Expr
	Not     bool
	List    []Expr
}

// Between is Operand [NOT] BETWEEN Low AND High.
type Between struct {
	Pos       sqlerr.Pos
	Operand   Expr
	Not       bool
	Low, High Expr
}

// Like is Operand [NOT] LIKE or ILIKE Pattern [ESCAPE Escape]. Escape is nil
// unless it was written.
type Like struct {
	Pos        sqlerr.Pos
	Operand    Expr
	Not        bool
	IgnoreCase bool
	// Similar is set for SIMILAR TO, in place of LIKE.
	Similar bool
	Pattern Expr
	Escape  Expr
}

// Case is CASE [Operand] WHEN ... [ELSE Else] END. Operand and Else may be nil.
type Case struct {
	Pos     sqlerr.Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case. Cond is the value to compare with if the Case
// has an operand.
type When struct {
	Pos    sqlerr.Pos
	Cond   Expr
	Result Expr
}

// Cast is CAST(Operand AS Type) or Operand::Type. A typed literal, such as
// DATE '2026-01-01', is the Cast of a String literal. The qualifier of an
// interval is worked into that string: INTERVAL '5' SECOND is '5 second'.
type Cast struct {
	Pos     sqlerr.Pos
	Operand Expr
	Type    types.Type
	// Name is set for a type that only a cast can name, such as oid or regclass. Type is then what holds it.
	Name string
	// Try is set for TRY_CAST.
	Try bool
}

// Call is a function call, COALESCE and NULLIF among them. A keyword that
// stands for a value, such as CURRENT_TIMESTAMP, is a Call without arguments.
// The schema pg_catalog is dropped from the name.
type Call struct {
	Pos  sqlerr.Pos
	Name Ident
	Args []Expr
	// The rest is for aggregate and window functions. Star is set by f(*).
	Star, Distinct bool
	OrderBy        []OrderItem
	Filter         Expr
	Over           *Over
}

func (e *Literal) Position() sqlerr.Pos    { return e.Pos }
func (e *ColumnRef) Position() sqlerr.Pos  { return e.Pos }
func (e *Star) Position() sqlerr.Pos       { return e.Pos }
func (e *Default) Position() sqlerr.Pos    { return e.Pos }
func (e *Unary) Position() sqlerr.Pos      { return e.Pos }
func (e *Binary) Position() sqlerr.Pos     { return e.Pos }
func (e *Logical) Position() sqlerr.Pos    { return e.Pos }
func (e *Not) Position() sqlerr.Pos        { return e.Pos }
func (e *Is) Position() sqlerr.Pos         { return e.Pos }
func (e *IsDistinct) Position() sqlerr.Pos { return e.Pos }
func (e *In) Position() sqlerr.Pos         { return e.Pos }
func (e *Between) Position() sqlerr.Pos    { return e.Pos }
func (e *Like) Position() sqlerr.Pos       { return e.Pos }
func (e *Case) Position() sqlerr.Pos       { return e.Pos }
func (e *Cast) Position() sqlerr.Pos       { return e.Pos }
func (e *Call) Position() sqlerr.Pos       { return e.Pos }

func (*Literal) expr()    {}
func (*ColumnRef) expr()  {}
func (*Star) expr()       {}
func (*Default) expr()    {}
func (*Unary) expr()      {}
func (*Binary) expr()     {}
func (*Logical) expr()    {}
func (*Not) expr()        {}
func (*Is) expr()         {}
func (*IsDistinct) expr() {}
func (*In) expr()         {}
func (*Between) expr()    {}
func (*Like) expr()       {}
func (*Case) expr()       {}
func (*Cast) expr()       {}
func (*Call) expr()       {}
