package expr

import (
	"bytes"
	"math"
	"math/big"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/asofdb/asof/sql/types"
)

var (
	point = []byte(".")
	minus = []byte("-")
)

func isFinite(numeric []byte) bool { return types.SpecialOf(numeric) == types.Finite }

// unsignZero drops the minus from dst[start:] if only zeros follow it.
func unsignZero(dst []byte, start int) []byte {
	if dst[start] == '-' && isZero(dst[start+1:]) {
		return slices.Delete(dst, start, start+1)
	}
	return dst
}

// toWhole rounds up, or else down.
func toWhole(down bool) func([]byte, []operand, int) ([]byte, error) {
	return func(dst []byte, args []operand, i int) ([]byte, error) {
		whole, fraction, _ := bytes.Cut(args[0].bytes(i), point)
		start := len(dst)
		if dst = append(dst, whole...); isZero(fraction) || down != (whole[0] == '-') {
			return unsignZero(dst, start), nil
		}
		digit := len(dst) - 1
		for ; digit >= start && dst[digit] == '9'; digit-- {
			dst[digit] = '0'
		}
		if digit < start || dst[digit] == '-' {
			return slices.Insert(dst, digit+1, '1'), nil
		}
		dst[digit]++
		return dst, nil
	}
}

func numericTruncate(dst []byte, args []operand, i int) ([]byte, error) {
	x, start := args[0].bytes(i), len(dst)
	if !isFinite(x) {
		return append(dst, x...), nil
	}
	whole, fraction, _ := bytes.Cut(x, point)
	scale := int(min(intOr(args, 1, i, 0), types.MaxNumericScale))
	switch {
	case -scale >= len(bytes.TrimPrefix(whole, minus)):
		return append(dst, '0'), nil
	case scale <= 0:
		dst = appendRepeated(append(dst, whole[:len(whole)+scale]...), '0', -scale)
	default:
		dst = append(append(append(dst, whole...), '.'), fraction[:min(scale, len(fraction))]...)
		dst = appendRepeated(dst, '0', scale-len(fraction))
	}
	return unsignZero(dst, start), nil
}

func appendRepeated(dst []byte, b byte, n int) []byte {
	for range n {
		dst = append(dst, b)
	}
	return dst
}

func numericSign(dst []byte, args []operand, i int) ([]byte, error) {
	switch x := standIn(args[0].bytes(i)); {
	case math.IsNaN(x):
		return types.NaN.Append(dst), nil
	case x < 0:
		return append(dst, "-1"...), nil
	default:
		return append(dst, '0'+byte(truth(x > 0))), nil
	}
}

func scaleOf(trim func([]byte) []byte) func([]operand, int) (int64, error) {
	return func(args []operand, i int) (int64, error) {
		if !isFinite(args[0].bytes(i)) {
			return 0, errNull
		}
		_, fraction, _ := bytes.Cut(trim(args[0].bytes(i)), point)
		return int64(len(fraction)), nil
	}
}

func trimScale(dst []byte, args []operand, i int) ([]byte, error) {
	return append(dst, types.TrimNumeric(args[0].bytes(i))...), nil
}

var numericQuotient = numericOp{
	small: func(x, y smallNumeric) (types.Wide, int32, bool) {
		dividend, divisor, ok := alignedInts(x, y)
		if !ok {
			return types.Wide{}, 0, false
		}
		return types.WideOf(dividend / divisor), 0, true
	},
	large: func(x, y largeNumeric) (*big.Int, int32) {
		quotient, _ := aligned((*big.Int).Quo)(x, y)
		return quotient, 0
	},
	special: func(x, y float64) float64 { return x / y },
	divides: true,
}

func numericBucket(args []operand, i int) (int64, error) {
	x, first, last, count := args[0].bytes(i), args[1].bytes(i), args[2].bytes(i), args[3].int(i)
	direction := types.CompareNumeric(last, first)
	switch {
	case count <= 0 || types.SpecialOf(x) == types.NaN || !isFinite(first) || !isFinite(last) || direction == 0:
		return 0, errBuckets
	case types.CompareNumeric(x, first)*direction < 0:
		return 0, nil
	case types.CompareNumeric(x, last)*direction >= 0:
		return int4Limits.check(count+1, true)
	}
	value, from, to := readLarge(x), readLarge(first), readLarge(last)
	scale := max(value.scale, from.scale, to.scale)
	place := new(big.Int).Sub(value.at(scale), from.at(scale))
	place.Mul(place, big.NewInt(count))
	return place.Quo(place, new(big.Int).Sub(to.at(scale), from.at(scale))).Int64() + 1, nil
}

// resultScale returns the scale that Postgres gives a root, exponential or
// logarithm that it expects to have about this many digits before its point.
func resultScale(digits int, least int32) int32 {
	return min(max(int32(significantDigits-digits), least), mostResultScale)
}

func numericRoot(dst []byte, args []operand, i int) ([]byte, error) {
	text := args[0].bytes(i)
	if text[0] == '-' {
		return dst, errNegativeRoot
	}
	if !isFinite(text) {
		return append(dst, text...), nil
	}
	x := readLarge(text)
	weight, _ := leadingGroup(text)
	scale := resultScale(2*weight+1, x.scale)
	finer := max(scale+1, x.scale)
	return appendLarge(dst, types.Rescale(new(big.Int).Sqrt(x.at(2*finer)), finer, scale), scale)
}

// guardDigits are computed beyond those that a result shows.
const guardDigits = 12

// contextFor computes a result with about this many digits before its point.
func contextFor(digits int, scale int32) *apd.Context {
	return apd.BaseContext.WithPrecision(uint32(max(int32(digits)+scale, 0) + guardDigits))
}

func appendRounded(dst []byte, x *apd.Decimal, scale int32, err error) ([]byte, error) {
	if err != nil {
		return dst, types.ErrNumericOverflow
	}
	unscaled := x.Coeff.MathBigInt()
	if x.Negative {
		unscaled.Neg(unscaled)
	}
	return appendLarge(dst, types.Rescale(unscaled, -x.Exponent, scale), scale)
}

// mostLogarithm is Postgres's bound on the argument of exp.
const mostLogarithm = 6000

func numericExp(dst []byte, args []operand, i int) ([]byte, error) {
	text := args[0].bytes(i)
	if !isFinite(text) {
		return appendSpecial(dst, math.Exp(standIn(text)), []byte("0")), nil
	}
	x := readLarge(text)
	rough := math.Copysign(min(math.Pow(10, log10(x)), 2*mostLogarithm), standIn(text))
	digits := int(rough * math.Log10E)
	scale := resultScale(digits, x.scale)
	switch {
	case rough > 0 && types.CompareNumeric(text, []byte("6000")) >= 0:
		return dst, types.ErrNumericOverflow
	case digits < -mostResultScale-1:
		return appendLarge(dst, new(big.Int), scale)
	}
	var result apd.Decimal
	_, err := contextFor(digits, scale).Exp(&result, x.decimal())
	return appendRounded(dst, &result, scale, err)
}

// logarithmDigits estimates, as Postgres does, the power of ten of ln(x).
func logarithmDigits(x largeNumeric) int {
	if types.CompareNumeric(x.text, []byte("0.9")) < 0 || types.CompareNumeric(x.text, []byte("1.1")) > 0 {
		return int(math.Log10(math.Abs(log10(x) * math.Ln10)))
	}
	excess := new(big.Int).Sub(x.unscaled, types.Rescale(big.NewInt(1), 0, x.scale))
	if excess.Sign() == 0 {
		return 0
	}
	return len(excess.Abs(excess).String()) - 1 - int(x.scale)
}

func numericLn(dst []byte, args []operand, i int) ([]byte, error) {
	text := args[0].bytes(i)
	if err := checkLogarithm(standIn(text)); err != nil || !isFinite(text) {
		return append(dst, text...), err
	}
	x := readLarge(text)
	digits := logarithmDigits(x)
	scale := resultScale(digits, x.scale)
	var result apd.Decimal
	_, err := contextFor(max(digits, 0), scale).Ln(&result, x.decimal())
	return appendRounded(dst, &result, scale, err)
}

// numericLog takes a base, which is otherwise 10, and a number.
func numericLog(dst []byte, args []operand, i int) ([]byte, error) {
	baseText, text := []byte("10"), args[len(args)-1].bytes(i)
	if len(args) > 1 {
		baseText = args[0].bytes(i)
	}
	b, n := standIn(baseText), standIn(text)
	if err := checkLogarithm(min(b, n)); err != nil {
		return dst, err
	}
	if !isFinite(baseText) || !isFinite(text) {
		return appendSpecial(dst, n/b, []byte("0")), nil
	}
	if string(types.TrimNumeric(baseText)) == "1" {
		return dst, errDivisionByZero
	}
	base, x := readLarge(baseText), readLarge(text)
	digits := logarithmDigits(x) - logarithmDigits(base)
	scale := resultScale(digits, max(base.scale, x.scale))
	var result, divisor apd.Decimal
	steps := apd.MakeErrDecimal(contextFor(max(digits, 0), scale))
	steps.Quo(&result, steps.Ln(&result, x.decimal()), steps.Ln(&divisor, base.decimal()))
	return appendRounded(dst, &result, scale, steps.Err())
}
