package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The functions here build and take apart the expressions that the planner writes itself.

// Bool returns TRUE or FALSE.
func Bool(b bool) Expr {
	c := &Const{T: boolType}
	if b {
		c.Value.Int = 1
	}
	return c
}

// Bigint returns a constant.
func Bigint(n int64) Expr { return &Const{Value: types.Value{Int: n}, T: types.Of(int8)} }

// Null returns the NULL of a type.
func Null(t types.Type) Expr { return &Const{Value: types.Null, T: t} }

// Apply binds a call of the function or operator that has a name.
func Apply(name string, pos sqlerr.Pos, args ...Expr) (Expr, error) {
	operands := make([]operand, len(args))
	for i, arg := range args {
		operands[i] = operand{arg, pos}
	}
	return asExpr(apply(name, pos, operands...))
}

// Not returns NOT e.
func Not(e Expr) Expr { return notForm.call(boolType, e) }

// Or returns a OR b.
func Or(a, b Expr) Expr { return orForm.call(boolType, a, b) }

// IsNull returns e IS NULL.
func IsNull(e Expr) Expr { return isNullForm.call(boolType, Resolved(e)) }

// IsTrue returns e IS TRUE.
func IsTrue(e Expr) Expr { return isTrueForm.call(boolType, e) }

// If returns CASE WHEN condition THEN a ELSE b END. The branches have one type.
func If(condition, a, b Expr) Expr { return caseForm.call(a.Type(), condition, a, b) }

// Coalesce returns COALESCE(a, b). They have one type.
func Coalesce(a, b Expr) Expr { return coalesceForm.call(a.Type(), a, b) }

// Same returns a IS NOT DISTINCT FROM b. They have one type.
func Same(a, b Expr) Expr { return Not(distinctForm.call(boolType, a, b)) }

// Negated returns the operand of a NOT, or nil.
func Negated(e Expr) Expr {
	if c, ok := e.(*Call); ok && c.Func == notForm {
		return c.Args[0]
	}
	return nil
}

// SameOperands returns the two sides of an IS NOT DISTINCT FROM, if they have one type.
func SameOperands(e Expr) (a, b Expr, ok bool) {
	c, ok := Negated(e).(*Call)
	if !ok || c.Func != distinctForm || c.Args[0].Type() != c.Args[1].Type() {
		return nil, nil, false
	}
	return c.Args[0], c.Args[1], true
}

// Comparison takes apart an =, <, <=, > or >=, without the casts that it added.
func Comparison(e Expr) (op string, left, right Expr) {
	c, ok := e.(*Call)
	if !ok || c.Func.Kernel != "compare" || c.Func.Name == "<>" {
		return "", nil, nil
	}
	return c.Func.Name, asWritten(c.Args[0]), asWritten(c.Args[1])
}

// FixedLength returns a constant interval in microseconds, if it has no months.
func FixedLength(e Expr) (micros int64, ok bool) {
	const mostDays = 10_000 * 366
	c, ok := e.(*Const)
	if !ok || c.T.Kind != interval || c.Value.Null {
		return 0, false
	}
	v := c.Value.Wide.Interval()
	days := int64(v.Days) + v.Micros/types.MicrosPerDay
	return int64(v.Days)*types.MicrosPerDay + v.Micros, v.Months == 0 && -mostDays < days && days < mostDays
}

// Shifted takes apart a column plus or minus fixed lengths of time. The column is nil for anything else.
func Shifted(e Expr) (column *Column, micros int64) {
	switch e := asWritten(e).(type) {
	case *Column:
		return e, 0
	case *Call:
		if name := e.Func.Name; len(e.Args) == 2 && (name == "+" || name == "-") {
			length, ok := FixedLength(e.Args[1])
			if column, micros = Shifted(e.Args[0]); ok && micros == 0 && name == "+" {
				return column, length
			} else if ok && micros == 0 {
				return column, -length
			}
		}
	}
	return nil, 0
}

// Rewrite replaces each outermost part of e for which replace returns an expression.
func Rewrite(e Expr, replace func(Expr) (Expr, error)) (Expr, error) {
	if replaced, err := replace(e); replaced != nil || err != nil {
		return replaced, err
	}
	c, ok := e.(*Call)
	if !ok {
		return e, nil
	}
	args := make([]Expr, len(c.Args))
	for i, arg := range c.Args {
		var err error
		if args[i], err = Rewrite(arg, replace); err != nil {
			return nil, err
		}
	}
	return c.Func.call(c.T, args...), nil
}

// Contains reports whether test holds for e or for a part of it.
func Contains(e Expr, test func(Expr) bool) bool { return anyNode(e, test) }
