package scalar

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Unless its argument is deferred, a statement is planned anew for each set of
// arguments, so a parameter is a Const. As in Postgres, one with no declared
// type is typed like a quoted literal: it takes the first type that it is read as.

func bindParameter(e *ast.Parameter) (Expr, error) {
	switch arg := e.Argument; {
	case arg.State == ast.Absent:
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Number).At(e.Pos).
			Hint("Parameters need a driver that sends their values, and work in queries, INSERT, UPDATE and DELETE.")
	case arg.State == ast.Given:
		return &Const{Value: arg.Value, T: arg.Type}, nil
	case arg.State == ast.Deferred:
		return argumentForm.call(arg.Type, integer(int64(e.Number))), nil
	case arg.Type.Kind == types.Unknown:
		return &Const{Value: types.Null, untyped: arg}, nil
	default:
		return standIn(arg.Type), nil
	}
}

// argumentForm stands for the deferred argument whose number it takes. It has no kernel.
var argumentForm = &Function{Name: "ARGUMENT", Total: true}

// ArgumentsAsColumns returns e with its deferred arguments read from the columns of its input, $1 being at first.
func ArgumentsAsColumns(e Expr, first int) Expr {
	e, _ = Rewrite(e, func(e Expr) (Expr, error) { // It fails only if this does.
		if c, ok := e.(*Call); ok && c.Func == argumentForm {
			return &Column{Index: first + int(c.Args[0].(*Const).Value.Int) - 1, T: c.T}, nil
		}
		return nil, nil
	})
	return e
}

// infer gives the parameter that c stands for a type, unless it has one.
func (c *Const) infer(t types.Type) *Const {
	if c.untyped.Type.Kind == types.Unknown {
		c.untyped.Type = unmodified(t)
	}
	return standIn(t)
}

// standIn returns a value that is allowed wherever the planner insists on a
// constant: as a count, an offset, a precision or the length of a window.
func standIn(t types.Type) *Const {
	switch {
	case t.IsInteger():
		return &Const{Value: types.Value{Int: 3}, T: t}
	case t.Kind == interval:
		return &Const{Value: types.Value{Wide: types.IntervalValue{Micros: types.MicrosPerSecond}.Wide()}, T: t}
	}
	return &Const{Value: types.Null, T: t}
}

func isUntypedParameter(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.untyped != nil
}
