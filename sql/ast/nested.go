package ast

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Constructor is ARRAY[Items], ROW(Items) or (Items), or MAP[Items], in which
// keys and values take turns.
type Constructor struct {
	Pos   sqlerr.Pos
	Kind  types.Kind
	Items []Expr
}

// Subscript is Operand[Index], or with Slice, Operand[Index:Upper], in which
// either bound may be nil.
type Subscript struct {
	Pos          sqlerr.Pos
	Operand      Expr
	Index, Upper Expr
	Slice        bool
}

// Field is Operand.Name. The first three parts of a dotted name are a ColumnRef,
// since only the binder can tell which of them are fields.
type Field struct {
	Pos     sqlerr.Pos
	Operand Expr
	Name    Ident
}

// Quantifier is ANY (Array), SOME (Array) or ALL (Array). It has a meaning only
// as the right operand of a Binary or a Like.
type Quantifier struct {
	Pos   sqlerr.Pos
	All   bool
	Array Expr
}

// JSONValue is JSON_VALUE(Document, 'Path' RETURNING Type ... ON EMPTY ... ON ERROR).
// Either Fallback may be nil.
type JSONValue struct {
	Pos, PathPos     sqlerr.Pos
	Document         Expr
	Path             string
	Type             types.Type
	OnEmpty, OnError *Fallback
}

// Fallback is ERROR, DEFAULT Default, or with neither, NULL.
type Fallback struct {
	Error   bool
	Default Expr
}

func (e *JSONValue) Position() sqlerr.Pos   { return e.Pos }
func (e *Constructor) Position() sqlerr.Pos { return e.Pos }
func (e *Subscript) Position() sqlerr.Pos   { return e.Pos }
func (e *Field) Position() sqlerr.Pos       { return e.Pos }
func (e *Quantifier) Position() sqlerr.Pos  { return e.Pos }

func (*Constructor) expr() {}
func (*Subscript) expr()   {}
func (*Field) expr()       {}
func (*Quantifier) expr()  {}
func (*JSONValue) expr()   {}
