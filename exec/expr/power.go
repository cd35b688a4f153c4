package expr

import (
	"bytes"
	"math"
	"math/big"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/asofdb/asof/sql/types"
)

// numericPower gives its result the scale that Postgres 15 does.
func numericPower(dst []byte, args []operand, i int) ([]byte, error) {
	xText, yText := args[0].bytes(i), args[1].bytes(i)
	x, _ := strconv.ParseFloat(string(xText), 64)
	y, _ := strconv.ParseFloat(string(yText), 64)
	_, fraction, _ := bytes.Cut(yText, []byte("."))
	switch {
	case isZero(xText) && yText[0] == '-':
		return dst, errZeroPower
	case xText[0] == '-' && !isZero(fraction):
		return dst, errComplexPower
	case types.SpecialOf(xText) != types.Finite || types.SpecialOf(yText) != types.Finite:
		result := math.Pow(x, y) // If it is finite, it is 0 or 1.
		return appendSpecial(dst, result, []byte{'0' + byte(truth(result != 0))}), nil
	}

	base, exponent := readLarge(xText), readLarge(yText)
	digits := y * log10(base) // about how many the result has before its point
	scale, most := max(significantDigits, base.scale), float64(apd.MaxExponent)
	if !isZero(fraction) || math.Abs(y) > math.MaxInt32 {
		if isZero(xText) {
			return appendLarge(dst, base.unscaled, significantDigits)
		}
		most = mostLogarithm / math.Ln10
		scale = max(significantDigits-int32(min(max(digits, -most), most)), base.scale, exponent.scale)
	}
	switch scale = min(scale, mostResultScale); {
	case isZero(yText):
		return appendLarge(dst, types.Rescale(big.NewInt(1), 0, scale), scale)
	case digits < -float64(scale+1):
		return appendLarge(dst, new(big.Int), scale)
	case !(digits <= most):
		return dst, types.ErrNumericOverflow
	}

	var result apd.Decimal
	_, err := contextFor(int(digits), scale).Pow(&result, base.decimal(), exponent.decimal())
	return appendRounded(dst, &result, scale, err)
}

func (x largeNumeric) decimal() *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(x.unscaled), -x.scale)
}

// log10 estimates the logarithm of x without its sign, even beyond a float's range.
func log10(x largeNumeric) float64 {
	var mantissa big.Float
	twos := new(big.Float).SetInt(x.unscaled).MantExp(&mantissa)
	m, _ := mantissa.Float64()
	return math.Log10(math.Abs(m)) + float64(twos)*math.Log10(2) - float64(x.scale)
}
