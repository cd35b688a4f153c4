package debezium

import (
	"math/big"
	"strconv"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// longestDecimal is more bytes than the digits of any numeric take. It bounds the
// work of turning them into text, which grows faster than their length.
const longestDecimal = 1 << 16

var (
	errNoDigits      = sqlerr.New(sqlerr.InvalidTextRepresentation, "it has no digits")
	errTooManyDigits = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
)

// Decimal appends the number whose digits are in big-endian two's complement, with
// scale of them after the point.
func (c *Converter) Decimal(v *vector.Vector, unscaled []byte, scale int32) error {
	if len(unscaled) == 0 {
		return errNoDigits
	}
	if len(unscaled) > longestDecimal {
		return errTooManyDigits
	}
	t := v.Type
	w := types.WideOf(int64(int8(unscaled[0])))
	for _, b := range unscaled[1:min(len(unscaled), 16)] {
		w = types.Wide{Hi: w.Hi<<8 | int64(w.Lo>>56), Lo: w.Lo<<8 | uint64(b)}
	}
	switch {
	case len(unscaled) > 16 || !w.Fits(types.MaxPrecision):
		x := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		value, err := types.FromUnscaled(types.Of(types.Numeric), x, scale)
		if err != nil {
			return err
		}
		return appendNumber(v, value.Bytes)
	case t.Kind == types.Decimal && t.Scale == scale && w.Fits(t.Precision):
		v.Append(types.Value{Int: int64(w.Lo), Wide: w})
		return nil
	case scale >= 0 && scale <= types.MaxPrecision:
		c.text = types.AppendWideDecimal(c.text[:0], w, scale)
	default:
		c.text = strconv.AppendInt(append(types.AppendWideDecimal(c.text[:0], w, 0), 'e'), -int64(scale), 10)
	}
	return appendNumber(v, c.text)
}
