package expr

import (
	"bytes"
	"math"
	"math/big"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// The scale of a quotient or a power gives it about this many digits, within this bound.
const (
	significantDigits = 16
	mostResultScale   = 1000
)

// numericOp is an operator on Numerics, in the three forms that their values take.
type numericOp struct {
	// small computes in 128 bits with no allocation, or declines.
	small func(x, y smallNumeric) (result types.Wide, scale int32, ok bool)
	large func(x, y largeNumeric) (result *big.Int, scale int32)
	// special is used if an operand is NaN or infinite. A finite one is given as its sign.
	special func(x, y float64) float64
	// divides is set if the right operand must not be zero.
	divides bool
	// remainder is set if a finite result of special is the left operand, not 0.
	remainder bool
}

// smallNumeric is a finite Numeric of at most 18 digits.
type smallNumeric struct {
	text          []byte
	unscaled      int64
	digits, scale int32
}

type largeNumeric struct {
	text     []byte
	unscaled *big.Int
	scale    int32
}

func readSmall(text []byte) (x smallNumeric, ok bool) {
	x.text = text
	for i, c := range text {
		switch {
		case c == '.':
			x.scale = int32(len(text) - i - 1)
		case c != '-':
			if x.digits++; x.digits > types.MaxNarrowPrecision {
				return x, false
			}
			x.unscaled = x.unscaled*10 + int64(c-'0')
		}
	}
	if text[0] == '-' {
		x.unscaled = -x.unscaled
	}
	return x, true
}

func readLarge(text []byte) largeNumeric {
	unscaled, scale := types.Unscaled(text)
	return largeNumeric{text, unscaled, scale}
}

func (x smallNumeric) at(scale int32) types.Wide {
	return types.WideOf(x.unscaled).Mul(types.WidePow10(scale - x.scale))
}

func (x largeNumeric) at(scale int32) *big.Int { return types.Rescale(x.unscaled, x.scale, scale) }

// aligned is an operator whose operands and result all take the greater scale.
func aligned(large func(z, x, y *big.Int) *big.Int) func(x, y largeNumeric) (*big.Int, int32) {
	return func(x, y largeNumeric) (*big.Int, int32) {
		scale := max(x.scale, y.scale)
		return large(new(big.Int), x.at(scale), y.at(scale)), scale
	}
}

func alignedSmall(op func(x, y types.Wide) types.Wide) func(x, y smallNumeric) (types.Wide, int32, bool) {
	return func(x, y smallNumeric) (types.Wide, int32, bool) {
		scale := max(x.scale, y.scale)
		return op(x.at(scale), y.at(scale)), scale, true
	}
}

// alignedInts returns two operands at the greater scale, and whether both fit.
func alignedInts(x, y smallNumeric) (a, b int64, ok bool) {
	scale := max(x.scale, y.scale)
	a, fits := x.at(scale).Int64()
	b, alsoFits := y.at(scale).Int64()
	return a, b, fits && alsoFits
}

var numericAdd = numericOp{
	small:   alignedSmall(types.Wide.Add),
	large:   aligned((*big.Int).Add),
	special: func(x, y float64) float64 { return x + y },
}

var numericSubtract = numericOp{
	small:   alignedSmall(types.Wide.Sub),
	large:   aligned((*big.Int).Sub),
	special: func(x, y float64) float64 { return x - y },
}

var numericMultiply = numericOp{
	small: func(x, y smallNumeric) (types.Wide, int32, bool) {
		return types.WideOf(x.unscaled).Mul(types.WideOf(y.unscaled)), x.scale + y.scale, true
	},
	large: func(x, y largeNumeric) (*big.Int, int32) {
		scale := min(x.scale+y.scale, types.MaxNumericScale)
		return types.Rescale(new(big.Int).Mul(x.unscaled, y.unscaled), x.scale+y.scale, scale), scale
	},
	special: func(x, y float64) float64 { return x * y },
}

var numericDivide = numericOp{
	small: func(x, y smallNumeric) (types.Wide, int32, bool) {
		scale := quotientScale(x.text, y.text, max(x.scale, y.scale))
		if scale > types.MaxPrecision || x.digits+scale+y.scale-x.scale > types.MaxPrecision {
			return types.Wide{}, 0, false
		}
		divisor := uint64(max(y.unscaled, -y.unscaled))
		quotient, remainder := x.at(scale + y.scale).Abs().QuoRem(divisor)
		quotient = quotient.Add(types.WideOf(truth(2*remainder >= divisor)))
		if x.unscaled^y.unscaled < 0 {
			quotient = quotient.Neg()
		}
		return quotient, scale, true
	},
	large: func(x, y largeNumeric) (*big.Int, int32) {
		scale := quotientScale(x.text, y.text, max(x.scale, y.scale))
		common := max(scale+y.scale, x.scale)
		return types.RoundedQuotient(x.at(common), y.at(common-scale)), scale
	},
	special: func(x, y float64) float64 { return x / y },
	divides: true,
}

var numericModulo = numericOp{
	small: func(x, y smallNumeric) (types.Wide, int32, bool) {
		dividend, divisor, ok := alignedInts(x, y)
		if !ok {
			return types.Wide{}, 0, false
		}
		return types.WideOf(dividend % divisor), max(x.scale, y.scale), true
	},
	large:     aligned((*big.Int).Rem),
	special:   math.Mod,
	divides:   true,
	remainder: true,
}

func (op numericOp) kernel() kernel {
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		x, y := args[0].bytes(i), args[1].bytes(i)
		if op.divides && isZero(y) && types.SpecialOf(x) != types.NaN {
			return dst, errDivisionByZero
		}
		if types.SpecialOf(x) != types.Finite || types.SpecialOf(y) != types.Finite {
			finite := []byte("0")
			if op.remainder {
				finite = x
			}
			return appendSpecial(dst, op.special(standIn(x), standIn(y)), finite), nil
		}
		if a, ok := readSmall(x); ok {
			if b, ok := readSmall(y); ok {
				if result, scale, ok := op.small(a, b); ok {
					return types.AppendWideDecimal(dst, result, scale), nil
				}
			}
		}
		result, scale := op.large(readLarge(x), readLarge(y))
		return appendLarge(dst, result, scale)
	})
}

func appendLarge(dst []byte, unscaled *big.Int, scale int32) ([]byte, error) {
	v, err := types.FromUnscaled(types.Of(types.Numeric), unscaled, scale)
	return append(dst, v.Bytes...), err
}

func isZero(numeric []byte) bool { return len(bytes.TrimLeft(numeric, "0.")) == 0 }

// standIn returns a float that is special as the Numeric is, or else its sign.
func standIn(numeric []byte) float64 {
	switch special := types.SpecialOf(numeric); {
	case special == types.NaN:
		return math.NaN()
	case special != types.Finite:
		return math.Inf(int(special))
	case numeric[0] == '-':
		return -1
	}
	return float64(truth(!isZero(numeric)))
}

// appendSpecial appends result if it is NaN or infinite, and otherwise finite.
func appendSpecial(dst []byte, result float64, finite []byte) []byte {
	switch {
	case math.IsNaN(result):
		return types.NaN.Append(dst)
	case math.IsInf(result, 0):
		return types.Special(math.Copysign(1, result)).Append(dst)
	}
	return append(dst, finite...)
}

// quotientScale returns the scale that Postgres gives x / y. It estimates the
// size of the quotient from the leading digits of the two in base 10000.
func quotientScale(x, y []byte, least int32) int32 {
	xWeight, xLead := leadingGroup(x)
	yWeight, yLead := leadingGroup(y)
	weight := xWeight - yWeight - int(truth(xLead <= yLead))
	return min(max(int32(significantDigits-4*weight), least), mostResultScale)
}

// leadingGroup returns the first digit of a finite Numeric in base 10000 that is
// not zero, and the power that it stands for. Both are 0 for zero.
func leadingGroup(numeric []byte) (weight, group int) {
	digits := bytes.TrimLeft(numeric, "-0.")
	if len(digits) == 0 {
		return 0, 0
	}
	first, point := len(numeric)-len(digits), bytes.IndexByte(numeric, '.')
	if point < 0 {
		point = len(numeric)
	}
	power := point - first - int(truth(first < point))
	for range power&3 + 1 {
		group *= 10
		if digits = bytes.TrimPrefix(digits, []byte(".")); len(digits) > 0 {
			group, digits = group+int(digits[0]-'0'), digits[1:]
		}
	}
	return power >> 2, group
}

func numericRound(dst []byte, args []operand, i int) ([]byte, error) {
	return appendAtScale(dst, args[0].bytes(i), int32(min(max(intOr(args, 1, i, 0), -types.MaxNumericWhole), types.MaxNumericScale)))
}

// appendAtScale appends a Numeric, rounded or padded to scale digits after its point.
func appendAtScale(dst, text []byte, scale int32) ([]byte, error) {
	if types.SpecialOf(text) != types.Finite {
		return append(dst, text...), nil
	}
	if scale >= 0 && len(text)+int(scale) < types.MaxPrecision {
		w, err := types.ParseWideDecimal(text, types.DecimalOf(types.MaxPrecision, int(scale)))
		return types.AppendWideDecimal(dst, w, scale), err
	}
	return appendLarge(dst, readLarge(text).at(scale), scale)
}

func negateExact(c *scalar.Call) kernel {
	return exactUnary(c.T, types.Wide.Neg, func(dst, x []byte) []byte {
		if x[0] == '-' {
			return append(dst, x[1:]...)
		}
		if !isZero(x) && types.SpecialOf(x) != types.NaN {
			dst = append(dst, '-')
		}
		return append(dst, x...)
	})
}

func absExact(c *scalar.Call) kernel {
	return exactUnary(c.T, types.Wide.Abs, func(dst, x []byte) []byte {
		return append(dst, bytes.TrimPrefix(x, []byte("-"))...)
	})
}

// exactUnary applies a function that keeps its type to a Decimal or a Numeric.
func exactUnary(t types.Type, scaled func(types.Wide) types.Wide, numeric func(dst, x []byte) []byte) kernel {
	switch t.Layout() {
	case types.IntLayout:
		return unary(func(x int64) (int64, error) { return int64(scaled(types.WideOf(x)).Lo), nil })
	case types.WideLayout:
		return unary(func(x types.Wide) (types.Wide, error) { return scaled(x), nil })
	}
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) { return numeric(dst, args[0].bytes(i)), nil })
}
