package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// EqualityOperands returns the two sides of an =, without the casts that the
// comparison added.
func EqualityOperands(e Expr) (left, right Expr, ok bool) {
	c, ok := e.(*Call)
	if !ok || c.Func.Name != "=" || c.Func.Kernel == rowComparison.Kernel {
		return nil, nil, false
	}
	return asWritten(c.Args[0]), asWritten(c.Args[1]), true
}

func asWritten(e Expr) Expr {
	for {
		c, ok := e.(*Call)
		if !ok || c.Func != implicitCast {
			return e
		}
		e = c.Args[0]
	}
}

// JoinKey converts the two sides of an = to one type, in which their keys have
// the same bytes exactly when the = is true. That type is the dimension's own:
// a fact value that has no equal in it becomes NULL. Errors have no position.
func JoinKey(fact, dimension Expr) (factKey, dimensionKey Expr, err error) {
	dimension = Resolved(dimension)
	f, err := resolve("=", 0, []operand{{Expr: fact}, {Expr: dimension}})
	if err != nil {
		return nil, nil, err
	}
	if fact.Type().Kind == types.Unknown {
		if fact, err = readLiteral(fact, unmodified(dimension.Type()), 0); err != nil {
			return nil, nil, err
		}
	}
	to := dimension.Type()
	if f.Args[1] == float8 && !distinctAsFloats(to) {
		return nil, nil, sqlerr.New(sqlerr.DatatypeMismatch, "a key of type %s cannot be looked up by a value of type %s", to, fact.Type()).
			Hint("They compare as double precision, in which different keys can be equal. Cast the value to %s.", to)
	}
	if f.Args[0] == float8 && !lossless(fact.Type(), types.Of(float8)) {
		fact = tryCast.call(types.Of(float8), fact)
	}
	switch from := fact.Type(); {
	case lossless(from, to):
		return widen(fact, to), dimension, nil
	case f.Args[1] == float8 && from.Kind == float4:
		fact = widen(fact, types.Of(float8))
	}
	return exactCast.call(to, fact), dimension, nil
}

// distinctAsFloats reports whether no two values of t become one double precision.
func distinctAsFloats(t types.Type) bool {
	const floatDigits = 15
	if scaled, ok := decimalFor(t); ok {
		return scaled.Precision <= floatDigits
	}
	return t.Kind != numeric
}
