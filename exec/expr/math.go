package expr

import (
	"math"
	"math/rand/v2"

	"github.com/asofdb/asof/exec/expr/precise"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var mathBuilders = map[string]builder{
	"bit_and":     strict(binary(func(x, y int64) (int64, error) { return x & y, nil })),
	"bit_or":      strict(binary(func(x, y int64) (int64, error) { return x | y, nil })),
	"bit_xor":     strict(binary(func(x, y int64) (int64, error) { return x ^ y, nil })),
	"bit_not":     strict(unary(func(x int64) (int64, error) { return ^x, nil })),
	"shift_left":  typed(shift(func(x, n int64) int64 { return x << n })),
	"shift_right": typed(shift(func(x, n int64) int64 { return x >> n })),
	"int_gcd":     typed(intBinary(gcd)),
	"int_lcm":     typed(intBinary(lcm)),

	"float_ceil":    everywhere(math.Ceil),
	"float_floor":   everywhere(math.Floor),
	"float_trunc":   everywhere(math.Trunc),
	"float_sign":    everywhere(func(x float64) float64 { return float64(truth(x > 0) - truth(x < 0)) }),
	"float_cbrt":    everywhere(math.Cbrt),
	"float_sqrt":    strict(unary(floatRoot)),
	"float_exp":     strict(unary(floatExp)),
	"float_ln":      logarithm(precise.Log),
	"float_log":     logarithm(precise.Log10),
	"float_degrees": scaling(func(x float64) float64 { return x / (math.Pi / 180) }),
	"float_radians": scaling(func(x float64) float64 { return x * (math.Pi / 180) }),
	"float_sin":     within(math.MaxFloat64, precise.Sin),
	"float_cos":     within(math.MaxFloat64, precise.Cos),
	"float_tan":     within(math.MaxFloat64, precise.Tan),
	"float_cot":     within(math.MaxFloat64, func(x float64) float64 { return 1 / precise.Tan(x) }),
	"float_asin":    within(1, precise.Asin),
	"float_acos":    within(1, precise.Acos),
	"float_atan":    everywhere(precise.Atan),
	"float_atan2":   strict(binary(func(y, x float64) (float64, error) { return precise.Atan2(y, x), nil })),
	"float_bucket":  strict(toSlot(floatBucket)),
	"pi":            func(c *scalar.Call, _ []node) node { return constantNode(c.T, types.Value{Float: math.Pi}) },
	"random":        strict(toSlot(func([]operand, int) (float64, error) { return rand.Float64(), nil })),

	"numeric_ceil":       strict(toBytes(toWhole(false))),
	"numeric_floor":      strict(toBytes(toWhole(true))),
	"numeric_trunc":      strict(toBytes(numericTruncate)),
	"numeric_sign":       strict(toBytes(numericSign)),
	"numeric_div":        strict(numericQuotient.kernel()),
	"numeric_sqrt":       strict(toBytes(numericRoot)),
	"numeric_exp":        strict(toBytes(numericExp)),
	"numeric_ln":         strict(toBytes(numericLn)),
	"numeric_log":        strict(toBytes(numericLog)),
	"numeric_bucket":     strict(toSlot(numericBucket)),
	"numeric_scale":      strict(toSlot(scaleOf(func(x []byte) []byte { return x }))),
	"numeric_min_scale":  strict(toSlot(scaleOf(types.TrimNumeric))),
	"numeric_trim_scale": strict(toBytes(trimScale)),
}

var (
	errNegativeRoot = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	errLogOfZero    = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of zero")
	errNegativeLog  = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of a negative number")
	errInputRange   = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
	errBuckets      = sqlerr.New(sqlerr.InvalidArgumentForBucket, "width_bucket needs a count above zero, finite bounds that differ, and no NaN")
)

// shift takes its count modulo 32, or 64 for a bigint, and drops the bits that do not fit.
func shift(op func(x, n int64) int64) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		width := 8 * int64(c.T.Size())
		mask, spare := max(width, 32)-1, 64-width
		return binary(func(x, n int64) (int64, error) { return op(x, n&mask) << spare >> spare, nil })
	}
}

func gcd(x, y int64) (int64, bool) {
	for y != 0 {
		x, y = y, x%y
	}
	return max(x, -x), x != math.MinInt64
}

func lcm(x, y int64) (int64, bool) {
	if x == 0 || y == 0 {
		return 0, true
	}
	divisor, _ := gcd(x, y)
	product, ok := multiplyInts(x/divisor, y)
	return max(product, -product), ok && product != math.MinInt64
}

func everywhere(op func(float64) float64) builder {
	return strict(unary(func(x float64) (float64, error) { return op(x), nil }))
}

func within(bound float64, op func(float64) float64) builder {
	return strict(unary(func(x float64) (float64, error) {
		if math.Abs(x) > bound {
			return 0, errInputRange
		}
		return op(x), nil
	}))
}

func scaling(op func(float64) float64) builder {
	return strict(unary(func(x float64) (float64, error) { return checkFloat(op(x), !math.IsInf(x, 0), x != 0) }))
}

func checkLogarithm(x float64) error {
	switch {
	case x == 0:
		return errLogOfZero
	case x < 0:
		return errNegativeLog
	}
	return nil
}

func logarithm(op func(float64) float64) builder {
	return strict(unary(func(x float64) (float64, error) { return op(x), checkLogarithm(x) }))
}

func floatRoot(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegativeRoot
	}
	return math.Sqrt(x), nil
}

func floatExp(x float64) (float64, error) {
	finite := !math.IsInf(x, 0)
	return checkFloat(precise.Exp(x), finite, finite)
}

func (x operand) float(i int) float64 { return x.Floats[i&x.mask] }

func floatBucket(args []operand, i int) (int64, error) {
	x, first, last, count := args[0].float(i), args[1].float(i), args[2].float(i), args[3].int(i)
	if count <= 0 || math.IsNaN(x) || math.IsNaN(first-first+last-last) || first == last {
		return 0, errBuckets
	}
	if first > last {
		x, first, last = -x, -first, -last
	}
	switch place := float64(count) * (x - first) / (last - first); {
	case x < first:
		return 0, nil
	case x >= last:
		return int4Limits.check(count+1, true)
	case place <= float64(count):
		return int4Limits.check(int64(place+1), true)
	}
	return min(int64(float64(count)*((x/2-first/2)/(last/2-first/2)))+1, count), nil // The product overflowed.
}
