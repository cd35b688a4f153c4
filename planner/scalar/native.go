package scalar

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Native is a function that the engine supplies for one statement, because its
// result depends on the catalog or the session. It is evaluated a row at a time.
type Native struct {
	Params  []types.Type
	Returns types.Type
	// Eval is safe for concurrent use. It is not called with a NULL, unless TakesNulls is set.
	Eval       func(args []types.Value) (types.Value, error)
	TakesNulls bool
	// Reads is set if this is the output function of a type such as regclass, which
	// turns an oid into a name. It is the function that does the reverse.
	Reads *Function
}

// nativeForm stands for every function made by NewNative.
var nativeForm = &Function{Name: "NATIVE", Kernel: "native"}

// NewNative returns an overload that calls n.
func NewNative(name string, n Native) *Function {
	return &Function{Name: name, Kernel: nativeForm.Kernel, Native: &n}
}

// BindNative binds a call of the first overload that takes its arguments.
func BindNative(e *ast.Call, overloads []*Function, scope Scope) (Expr, error) {
	if e.Star || e.Distinct || len(e.OrderBy) > 0 || e.Filter != nil || e.Over != nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate or window function", e.Name.Name).At(e.Pos).Hint("Give it only its arguments.")
	}
	args, err := binder{scope}.operands(e.Args...)
	if err != nil {
		return nil, err
	}
	var choices []string
	for _, f := range overloads {
		call, failure := f.callNative(args)
		if call != nil {
			return call, nil
		}
		if err == nil {
			err = failure
		}
		names := make([]string, len(f.Native.Params))
		for i, t := range f.Native.Params {
			names[i] = t.String()
		}
		choices = append(choices, f.Name+"("+strings.Join(names, ", ")+")")
	}
	if err != nil {
		return nil, err
	}
	kinds := make([]types.Kind, len(args))
	for i, arg := range args {
		kinds[i] = kindOf(arg.Type())
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", signature(e.Name.Name, kinds)).
		At(e.Pos).Hint("There is %s. You might need to add explicit type casts.", strings.Join(choices, ", "))
}

// callNative returns nil and no error if f does not take such arguments.
func (f *Function) callNative(args []operand) (_ Expr, err error) {
	n := f.Native
	if len(args) != len(n.Params) {
		return nil, nil
	}
	if len(args) == 0 {
		value, err := n.Eval(nil)
		return &Const{Value: value, T: n.Returns}, err
	}
	c := f.call(n.Returns, make([]Expr, len(args))...)
	for i, arg := range args {
		if n.Params[i].IsInteger() {
			arg.Expr = asOID(arg.Expr)
		}
		if castOf(arg.Expr, n.Params[i]) != implicitly {
			return nil, nil
		}
		if c.Args[i], err = convertTo(implicitCast, arg, n.Params[i]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// A cast to regclass or its like gives text: the name of the object. Where that
// is compared, cast to an integer or passed as one, the object's oid takes its place.

// BindObjectCast binds such a cast, given the type's output function.
func BindObjectCast(e *ast.Cast, output *Function, scope Scope) (Expr, error) {
	args, err := binder{scope}.operands(e.Operand)
	if err != nil {
		return nil, err
	}
	if args[0].Expr = asOID(args[0].Expr); args[0].Type().IsInteger() || output.Native.Reads == nil {
		return output.callOrRefuse(args[0], e)
	}
	if args[0].Expr, err = output.Native.Reads.callOrRefuse(args[0], e); err != nil {
		return nil, err
	}
	return output.callNative(args)
}

func (f *Function) callOrRefuse(arg operand, e *ast.Cast) (Expr, error) {
	call, err := f.callNative([]operand{arg})
	if call == nil && err == nil {
		err = sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", messageName(arg.Type()), e.Name).At(e.Pos).Hint("Give a name as text.")
	}
	return call, err
}

// readerOf returns the function from name to oid, if e is such a cast.
func readerOf(e Expr) *Function {
	if c, ok := e.(*Call); ok && c.Func.Native != nil {
		return c.Func.Native.Reads
	}
	return nil
}

func asOID(e Expr) Expr {
	if readerOf(e) != nil {
		return e.(*Call).Args[0]
	}
	return e
}

// compareAsOIDs restates values that are compared with each other, if one is such a cast.
func compareAsOIDs(args []operand) (err error) {
	i := slices.IndexFunc(args, func(arg operand) bool { return readerOf(arg.Expr) != nil })
	if i < 0 || slices.ContainsFunc(args, func(arg operand) bool { return arg.Type().Kind == text && readerOf(arg.Expr) == nil }) {
		return nil
	}
	reader := readerOf(args[i].Expr)
	for i := 0; i < len(args) && err == nil; i++ {
		if args[i].Expr = asOID(args[i].Expr); args[i].Type().Kind == types.Unknown {
			args[i].Expr, err = reader.callNative(args[i : i+1])
		}
	}
	return err
}

func isComparison(name string) bool {
	return slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, name)
}
