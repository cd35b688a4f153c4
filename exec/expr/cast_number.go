package expr

import (
	"math"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// isScaled reports whether t is held as an integer: its value times 10^Scale.
func isScaled(t types.Type) bool { return t.IsInteger() || t.Kind == types.Decimal }

// digitsOf returns the most digits that a value of a scaled type has.
func digitsOf(t types.Type) int32 {
	if t.IsInteger() {
		return int32(len(strconv.FormatInt(types.MaxInteger(t.Kind), 10)))
	}
	return t.Precision
}

func castNumber(from, to types.Type) kernel {
	switch {
	case from.Layout() == types.FloatLayout:
		return fromFloat(from, to)
	case from.Kind == types.Numeric && to.IsInteger():
		return numericToInteger(to)
	case from.Kind == types.Numeric:
		return fromText(to)
	case to.Kind == types.Numeric:
		return toText(from, types.Of(types.Text), true)
	case from.Layout() == types.WideLayout:
		return fromScaled(from, to, func(x types.Wide) types.Wide { return x })
	case isScaled(to) && to.Layout() == types.IntLayout && from.Scale <= to.Scale:
		l, factor := limitsOf(to), types.Pow10(to.Scale-from.Scale)
		return unary(func(x int64) (int64, error) { return l.check(multiplyInts(x, factor)) })
	}
	return fromScaled(from, to, types.WideOf)
}

func fromScaled[A slot](from, to types.Type, widen func(A) types.Wide) kernel {
	if to.Layout() == types.FloatLayout {
		return unary(func(x A) (float64, error) { return scaledToFloat(widen(x), from.Scale, to.Kind), nil })
	}
	digits, shift := digitsOf(to), to.Scale-from.Scale
	rescale := func(x A) (types.Wide, bool) {
		w := widen(x)
		if shift < 0 {
			w = w.DropDigits(-shift)
			return w, w.Fits(digits)
		}
		return w.Mul(types.WidePow10(shift)), w.Fits(max(digits-shift, 0))
	}
	if to.Layout() == types.WideLayout {
		overflow := types.DecimalOverflow(to)
		return unary(func(x A) (types.Wide, error) {
			if w, ok := rescale(x); ok {
				return w, nil
			}
			return types.Wide{}, overflow
		})
	}
	l := limitsOf(to)
	return unary(func(x A) (int64, error) {
		w, ok := rescale(x)
		narrow, fits := w.Int64()
		return l.check(narrow, ok && fits)
	})
}

// scaledToFloat returns the float nearest to w / 10^scale.
func scaledToFloat(w types.Wide, scale int32, k types.Kind) float64 {
	// One division rounds correctly if both of its operands are exact.
	if x, _ := w.Int64(); k == types.Float8 && w.Fits(15) && scale <= types.MaxNarrowPrecision {
		return float64(x) / float64(types.Pow10(scale))
	}
	var buf [types.MaxPrecision + 4]byte
	x, _ := strconv.ParseFloat(string(types.AppendWideDecimal(buf[:0], w, scale)), 8*int(types.Of(k).Size()))
	return x
}

func numericToInteger(to types.Type) kernel {
	l := limitsOf(to)
	return toSlot(func(args []operand, i int) (int64, error) {
		text := args[0].bytes(i)
		if types.SpecialOf(text) != types.Finite {
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert %s to %s", string(text), to.Kind)
		}
		w, err := types.ParseWideDecimal(text, types.DecimalOf(types.MaxPrecision, 0))
		x, fits := w.Int64()
		return l.check(x, fits && err == nil)
	})
}

func fromFloat(from, to types.Type) kernel {
	// Postgres keeps only the digits that a float always has right.
	digits := 15
	if from.Kind == types.Float4 {
		digits = 6
	}
	read := func(args []operand, i int, buf []byte) []byte {
		return strconv.AppendFloat(buf, args[0].Floats[i&args[0].mask], 'g', digits, 64)
	}
	decimal := func(args []operand, i int) (types.Wide, error) {
		return types.ParseWideDecimal(read(args, i, make([]byte, 0, 32)), to)
	}
	switch {
	case to.Kind == types.Float8:
		return unary(func(x float64) (float64, error) { return x, nil })
	case to.Kind == types.Float4:
		return unary(func(x float64) (float64, error) { return checkFloat(float64(float32(x)), !math.IsInf(x, 0), x != 0) })
	case to.IsInteger():
		l := limitsOf(to)
		return unary(func(x float64) (int64, error) { return l.check(int64(math.RoundToEven(x)), fitsInt64(x)) })
	case to.Kind == types.Numeric:
		return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
			return types.AppendNumeric(dst, read(args, i, make([]byte, 0, 32)))
		})
	case to.Layout() == types.WideLayout:
		return toSlot(decimal)
	}
	return toSlot(func(args []operand, i int) (int64, error) {
		w, err := decimal(args, i)
		return int64(w.Lo), err
	})
}
