package expr

import (
	"math"
	"math/bits"

	"github.com/asofdb/asof/exec/expr/precise"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	errOverflow       = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errUnderflow      = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
	errZeroPower      = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower   = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
)

// limits is the range of an integer type or a narrow Decimal, in its slots.
type limits struct {
	least, most int64
	err         error
}

func limitsOf(t types.Type) limits {
	if t.Kind == types.Decimal {
		most := types.Pow10(t.Precision) - 1
		return limits{-most, most, types.DecimalOverflow(t)}
	}
	most := types.MaxInteger(t.Kind)
	return limits{^most, most, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", t.Kind)}
}

// check passes x if it did not overflow and is in range.
func (l *limits) check(x int64, ok bool) (int64, error) {
	if !ok || x < l.least || x > l.most {
		return 0, l.err
	}
	return x, nil
}

// checkedOp is an operation on integers that says whether its result fits.
type checkedOp func(x, y int64) (int64, bool)

func addInts(x, y int64) (int64, bool) {
	sum := x + y
	return sum, (sum^x)&(sum^y) >= 0
}

func subtractInts(x, y int64) (int64, bool) {
	difference := x - y
	return difference, (x^y)&(x^difference) >= 0
}

func multiplyInts(x, y int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return int64(lo), int64(hi)-(x>>63&y)-(y>>63&x) == int64(lo)>>63
}

func intBinary(op checkedOp) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		l := limitsOf(c.T)
		return binary(func(x, y int64) (int64, error) { return l.check(op(x, y)) })
	}
}

func intUnary(op func(int64) int64) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		l := limitsOf(c.T)
		return unary(func(x int64) (int64, error) { return l.check(op(x), x != math.MinInt64) })
	}
}

func intDivide(c *scalar.Call) kernel {
	l := limitsOf(c.T)
	return binary(func(x, y int64) (int64, error) {
		if y == 0 {
			return 0, errDivisionByZero
		}
		return l.check(x/y, x != math.MinInt64 || y != -1)
	})
}

func intModulo(x, y int64) (int64, error) {
	if y == 0 {
		return 0, errDivisionByZero
	}
	return x % y, nil
}

// decimalBinary needs no checks: the binder gives the result room for any value.
func decimalBinary(narrow kernel, wide func(x, y types.Wide) types.Wide) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		if c.T.Layout() == types.IntLayout {
			return narrow
		}
		return binary(func(x, y types.Wide) (types.Wide, error) { return wide(x, y), nil })
	}
}

func narrowSum(sign int64) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		xs, ys, xMask, yMask := args[0].Ints, args[1].Ints, args[0].mask, args[1].mask
		dst := sized[int64](out, f.b.Len)
		for i := range dst {
			dst[i] = xs[i&xMask] + sign*ys[i&yMask]
		}
	}
}

func narrowProduct(f *frame, args []operand, out *vector.Vector) {
	xs, ys, xMask, yMask := args[0].Ints, args[1].Ints, args[0].mask, args[1].mask
	dst := sized[int64](out, f.b.Len)
	for i := range dst {
		dst[i] = xs[i&xMask] * ys[i&yMask]
	}
}

// floatOp returns a result in double precision, and whether a zero would mean
// that it was too small to hold.
type floatOp func(x, y float64) (result float64, nonzero bool, err error)

func floatBinary(op floatOp) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		single := c.T.Kind == types.Float4
		return binary(func(x, y float64) (float64, error) {
			result, nonzero, err := op(x, y)
			if err != nil {
				return 0, err
			}
			if single {
				result = float64(float32(result))
			}
			return checkFloat(result, !math.IsInf(x, 0) && !math.IsInf(y, 0), nonzero)
		})
	}
}

// checkFloat refuses a result that should have been finite, or not zero.
func checkFloat(x float64, finite, nonzero bool) (float64, error) {
	switch {
	case finite && math.IsInf(x, 0):
		return 0, errOverflow
	case nonzero && x == 0:
		return 0, errUnderflow
	}
	return x, nil
}

func addFloats(x, y float64) (float64, bool, error)      { return x + y, false, nil }
func subtractFloats(x, y float64) (float64, bool, error) { return x - y, false, nil }
func multiplyFloats(x, y float64) (float64, bool, error) { return x * y, x != 0 && y != 0, nil }

func divideFloats(x, y float64) (float64, bool, error) {
	if y == 0 && !math.IsNaN(x) {
		return 0, false, errDivisionByZero
	}
	return x / y, x != 0 && !math.IsInf(y, 0), nil
}

func floatPower(x, y float64) (float64, bool, error) {
	switch {
	case x == 0 && y < 0:
		return 0, false, errZeroPower
	case x < 0 && math.Floor(y) < y:
		return 0, false, errComplexPower
	}
	return precise.Pow(x, y), x != 0 && !math.IsInf(x, 0) && !math.IsInf(y, 0), nil
}
