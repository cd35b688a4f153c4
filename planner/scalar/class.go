package scalar

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Class says how many rows a function reads and gives. Only a Scalar is left in
// a plan's expressions; a node of the plan evaluates the others.
type Class uint8

// The classes of function.
const (
	Scalar Class = iota
	Aggregate
	Window
	Set
)

// String returns the class as messages name it.
func (c Class) String() string {
	return [...]string{"scalar functions", "aggregate functions", "window functions", "set-returning functions"}[c]
}

// Misplaced returns the SQLSTATE for a function of the class that stands where it may not.
func (c Class) Misplaced() sqlerr.Code {
	return [...]sqlerr.Code{Aggregate: sqlerr.GroupingError, Window: sqlerr.WindowingError, Set: sqlerr.FeatureNotSupported}[c]
}

// ClassOf returns the class of the functions with a name, or Scalar if there are none.
func ClassOf(name string) Class {
	if rows := overloads[name]; len(rows) > 0 {
		return rows[0].Class
	}
	return Scalar
}

// FunctionsOf returns the overloads of a class.
func FunctionsOf(class Class) []*Function {
	return slices.DeleteFunc(slices.Clone(table), func(f *Function) bool { return f.Class != class })
}

// BindCall types the function and arguments of a call of any class.
func BindCall(e *ast.Call, scope Scope) (*Call, error) {
	args, err := binder{scope}.operands(e.Args...)
	if err != nil {
		return nil, err
	}
	// The default of lag and lead takes the value's type, if it has none.
	if ClassOf(e.Name.Name) == Window && len(args) == 3 && args[2].Type().Kind == types.Unknown {
		if args[2].Expr, err = readLiteral(args[2].Expr, unmodified(Resolved(args[0].Expr).Type()), args[2].pos); err != nil {
			return nil, err
		}
	}
	return apply(e.Name.Name, e.Pos, args...)
}

// checkPlain refuses a call that only a query's own clauses can bind.
func checkPlain(e *ast.Call) error {
	name := e.Name.Name
	if class := ClassOf(name); class != Scalar {
		return sqlerr.New(class.Misplaced(), "%s are not allowed here", class).At(e.Pos).Hint("Use %s in the select list of a query.", name)
	}
	var clause string
	switch {
	case e.Star:
		clause = name + "(*)"
	case e.Distinct:
		clause = "DISTINCT"
	case len(e.OrderBy) > 0:
		clause = "ORDER BY"
	case e.Filter != nil:
		clause = "FILTER"
	case e.Over != nil:
		clause = "OVER"
	}
	if _, special := calledForms[name]; clause == "" || len(overloads[name]) == 0 && !special {
		return nil
	}
	return sqlerr.New(sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", clause, name).At(e.Pos).Hint("Leave it out.")
}
