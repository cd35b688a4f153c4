package scalar

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// share builds an expression that uses value more than once. Repeating a call
// would repeat its work, which nesting would make exponential.
func share(value operand, build func(value operand) (Expr, error)) (Expr, error) {
	if _, ok := value.Expr.(*Call); !ok {
		return build(value)
	}
	body, err := build(operand{subjectForm.call(value.Type()), value.pos})
	if err != nil {
		return nil, err
	}
	return withForm.call(body.Type(), value.Expr, body), nil
}

func (b binder) between(e *ast.Between) (Expr, error) {
	args, err := b.operands(e.Operand, e.Low, e.High)
	if err != nil {
		return nil, err
	}
	return share(args[0], func(value operand) (Expr, error) {
		low, err := apply(">=", e.Pos, value, args[1])
		if err != nil {
			return nil, err
		}
		high, err := apply("<=", e.Pos, value, args[2])
		if err != nil {
			return nil, err
		}
		return andForm.call(boolType, low, high), nil
	})
}

func (b binder) in(e *ast.In) (Expr, error) {
	args, err := b.operands(append([]ast.Expr{e.Operand}, e.List...)...)
	if err != nil {
		return nil, err
	}
	if err := compareAsOIDs(args); err != nil {
		return nil, err
	}
	if err := alignFixedItems(args); err != nil {
		return nil, err
	}
	return share(args[0], func(value operand) (Expr, error) {
		if set := constantSet(value, args[1:]); set != nil {
			return set, nil
		}
		return anyEqual(value, args[1:], e.Pos)
	})
}

// alignFixedItems gives the items of an IN list that read no column the kind
// that they have in common with the value, args[0], if there are several.
func alignFixedItems(args []operand) (err error) {
	fixed, places := []operand{args[0]}, []int(nil)
	for i := 1; i < len(args); i++ {
		if len(Columns(args[i].Expr)) == 0 {
			fixed, places = append(fixed, args[i]), append(places, i)
		}
	}
	// With no kind in common, each item is compared in its own way.
	if k, mismatch := commonKind("IN", fixed); mismatch == nil && !types.Of(k).IsNested() && len(places) > 1 {
		for _, i := range places {
			if args[i].Expr, err = coerce(args[i], k); err != nil {
				return err
			}
		}
	}
	return nil
}

// constantSet returns an inForm, or nil unless items are Consts of one kind
// that value converts to without loss.
func constantSet(value operand, items []operand) Expr {
	k := kindOf(items[0].Type())
	if k == types.Unknown || types.Of(k).IsNested() || slices.ContainsFunc(items, func(e operand) bool {
		_, constant := e.Expr.(*Const)
		return !constant || kindOf(e.Type()) != k
	}) {
		return nil
	}
	if kindOf(value.Type()) != k && (value.Type().Kind == types.Unknown || !lossless(value.Type(), types.Of(k))) {
		return nil
	}
	args, err := coerceAll(append([]operand{value}, items...), k)
	if err != nil {
		return nil
	}
	if t, ok := decimalUnion(args, 0); ok {
		widenAll(args, t)
	} else if k == numeric {
		widenAll(args, types.Of(numeric))
	}
	return inForm.call(boolType, args...)
}

func anyEqual(value operand, items []operand, pos sqlerr.Pos) (_ Expr, err error) {
	tests := make([]Expr, len(items))
	for i, item := range items {
		if tests[i], err = apply("=", pos, value, item); err != nil {
			return nil, err
		}
	}
	if len(tests) == 1 {
		return tests[0], nil
	}
	return orForm.call(boolType, tests...), nil
}

func (b binder) choice(e *ast.Case) (Expr, error) {
	if e.Operand == nil {
		return b.branches(e, func(_ sqlerr.Pos, test operand) (Expr, error) {
			return Condition(test.Expr, "CASE/WHEN", test.pos)
		})
	}
	value, err := Bind(e.Operand, b.scope)
	if err != nil {
		return nil, err
	}
	return share(operand{Resolved(value), e.Operand.Position()}, func(value operand) (Expr, error) {
		return b.branches(e, func(pos sqlerr.Pos, test operand) (Expr, error) {
			return asExpr(apply("=", pos, value, test))
		})
	})
}

// branches binds a CASE, in which condition makes a boolean of what follows each WHEN.
func (b binder) branches(e *ast.Case, condition func(when sqlerr.Pos, test operand) (Expr, error)) (Expr, error) {
	tests := make([]Expr, len(e.Whens))
	// The ELSE comes first, as it does when Postgres chooses the type.
	results := []operand{{&Const{Value: types.Null}, e.Pos}}
	for i, when := range e.Whens {
		pair, err := b.operands(when.Cond, when.Result)
		if err != nil {
			return nil, err
		}
		if tests[i], err = condition(when.Pos, pair[0]); err != nil {
			return nil, err
		}
		results = append(results, pair[1])
	}
	if e.Else != nil {
		otherwise, err := b.operands(e.Else)
		if err != nil {
			return nil, err
		}
		results[0] = otherwise[0]
	}
	values, err := unify("CASE", results)
	if err != nil {
		return nil, err
	}
	var args []Expr
	for i, test := range tests {
		args = append(args, test, values[i+1])
	}
	return caseForm.call(values[0].Type(), append(args, values[0])...), nil
}

// among binds a form that gives one of its arguments.
func (b binder) among(form *Function, e *ast.Call) (Expr, error) {
	args, err := b.operands(e.Args...)
	if err != nil {
		return nil, err
	}
	values, err := unify(form.Name, args)
	if err != nil {
		return nil, err
	}
	return form.call(values[0].Type(), values...), nil
}

func (b binder) nullIf(e *ast.Call) (Expr, error) {
	args, err := b.operands(e.Args...)
	if err != nil {
		return nil, err
	}
	f, err := resolve("=", e.Pos, args)
	if err != nil {
		return nil, err
	}
	// The result is the first operand as the comparison takes it, and Postgres
	// compares integers, and dates with timestamps, as they are.
	from, to := args[0].Type(), types.Of(f.Args[0])
	if asIs := from.IsInteger() && to.IsInteger() || category(from.Kind) == datetimes && to.IsTimestamp(); !asIs {
		if args[0].Expr, err = coerce(args[0], to.Kind); err != nil {
			return nil, err
		}
	}
	return share(args[0], func(value operand) (Expr, error) {
		equal, err := apply("=", e.Pos, value, args[1])
		if err != nil {
			return nil, err
		}
		return caseForm.call(value.Type(), equal, &Const{Value: types.Null, T: value.Type()}, value.Expr), nil
	})
}
