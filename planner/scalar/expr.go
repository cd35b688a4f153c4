// Package scalar types expressions: it turns them from syntax into trees in
// which every name is resolved and every conversion is explicit.
package scalar

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// Expr is a typed expression over the columns of one row. It is never changed
// once built, so plans share them.
type Expr interface {
	Type() types.Type
}

// Column reads a column of the input.
type Column struct {
	Index int
	T     types.Type
}

// Const is a constant.
type Const struct {
	Value types.Value
	T     types.Type
	// untyped is set if it stands for a parameter whose type is being inferred.
	untyped *ast.Argument
}

// Call applies a function, operator, cast or special form to its arguments.
type Call struct {
	Func *Function
	Args []Expr
	T    types.Type
}

// Type implements Expr.
func (c *Column) Type() types.Type { return c.T }

// Type implements Expr.
func (c *Const) Type() types.Type { return c.T }

// Type implements Expr.
func (c *Call) Type() types.Type { return c.T }
