package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// scalarWriter returns the writer of t as n, or nil if there is none.
func scalarWriter(t types.Type, n *node) writer {
	l, isBytes := n.logical, t.Kind == types.Text || t.Kind == types.Bytea
	if assumed, ok := assumedCount(t); ok && n.isInteger() && l.name == "" {
		l = assumed
	}
	switch {
	case n.kind == booleanKind && t.Kind == types.Bool:
		return func(dst []byte, x types.Value) ([]byte, error) { return append(dst, byte(x.Int)), nil }
	case n.isInteger() && t.IsInteger():
		return func(dst []byte, x types.Value) ([]byte, error) { return appendInteger(dst, n, x.Int) }
	case l.form == countForm && sameOrigin(l.typ, t) && t.Kind != types.Interval:
		return countWriter(t, n, l.unit)
	case (n.kind == floatKind || n.kind == doubleKind) && isNumber(t):
		return floatWriter(t, n)
	case l.isDecimal() && isNumber(t) && t.Layout() != types.FloatLayout:
		return decimalWriter(t, n)
	case l.form == durationForm && t.Kind == types.Interval:
		return appendDuration
	case n.kind == enumKind && t.Kind == types.Text:
		return enumWriter(n)
	case n.kind == fixedKind && (isBytes && l.name == "" || t.Kind == types.UUID && n.width == 16):
		return func(dst []byte, x types.Value) ([]byte, error) {
			if len(x.Bytes) != n.width {
				return dst, sqlerr.New(sqlerr.DataException, "it has %d bytes, and the schema's fixed has %d", len(x.Bytes), n.width)
			}
			return append(dst, x.Bytes...), nil
		}
	case n.kind == bytesKind && isBytes && l.name == "", n.kind == stringKind && t.Kind == types.Text:
		return func(dst []byte, x types.Value) ([]byte, error) { return appendSized(dst, x.Bytes), nil }
	case n.kind == stringKind && t.Kind != types.Bytea:
		return func(dst []byte, x types.Value) ([]byte, error) { return appendString(dst, t, x) }
	}
	return nil
}

// appendString writes a value's text: JSON for a nested one, and ISO 8601 for a timestamp.
func appendString(dst []byte, t types.Type, x types.Value) (_ []byte, err error) {
	start := len(dst)
	switch {
	case t.IsNested():
		dst, err = types.AppendAsJSONB(dst, t, x)
	case t.Kind == types.Bool:
		dst = strconv.AppendBool(dst, x.Int != 0)
	case t.IsTimestamp():
		dst = types.AppendTimestamp(dst, x.Int)
		if dst[start+len("2006-01-02")] = 'T'; t.Kind == types.Timestamptz {
			dst = append(dst, 'Z')
		}
	default:
		dst = types.AppendText(dst, t, x)
	}
	return closeSized(dst, start), err
}

func outOfRange(n *node) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "it is out of range for Avro's %s", n)
}

func appendInteger(dst []byte, n *node, x int64) ([]byte, error) {
	if n.kind == intKind && x != int64(int32(x)) {
		return dst, outOfRange(n)
	}
	return appendLong(dst, x), nil
}

// countWriter cuts off what is finer than the unit, so no time moves into the future.
func countWriter(t types.Type, n *node, unit format.Unit) writer {
	return func(dst []byte, x types.Value) ([]byte, error) {
		micros := x.Int
		if t.Kind == types.Date {
			micros *= types.MicrosPerDay
		}
		if unit == format.Nanoseconds {
			if micros > math.MaxInt64/1000 || micros < math.MinInt64/1000 {
				return dst, outOfRange(n)
			}
			return appendInteger(dst, n, micros*1000)
		}
		per := int64(unit / format.Microseconds)
		units := micros / per
		if units*per > micros {
			units--
		}
		return appendInteger(dst, n, units)
	}
}

func floatWriter(t types.Type, n *node) writer {
	return func(dst []byte, x types.Value) (_ []byte, err error) {
		if t.Layout() != types.FloatLayout {
			if x, err = types.Parse(n.logical.typ, types.AppendText(dst[len(dst):], t, x)); err != nil {
				return dst, err
			}
		}
		if n.kind == doubleKind {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(x.Float)), nil
		}
		if math.IsInf(float64(float32(x.Float)), 0) && !math.IsInf(x.Float, 0) {
			return dst, outOfRange(n)
		}
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(x.Float))), nil
	}
}

func appendDuration(dst []byte, x types.Value) ([]byte, error) {
	v := x.Wide.Interval()
	if v.Months < 0 || v.Days < 0 || v.Micros < 0 || v.Micros/1000 > math.MaxUint32 {
		return dst, sqlerr.New(sqlerr.IntervalFieldOverflow, "it is out of range for Avro's duration, none of whose parts may be negative")
	}
	for _, part := range [...]int64{int64(v.Months), int64(v.Days), v.Micros / 1000} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(part))
	}
	return dst, nil
}

func enumWriter(n *node) writer {
	places := map[string]int64{}
	for i, symbol := range n.symbols {
		places[string(symbol)] = int64(i)
	}
	return func(dst []byte, x types.Value) ([]byte, error) {
		i, ok := places[string(x.Bytes)]
		if !ok {
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "%.100q is not a symbol of enum %s", x.Bytes, n.name)
		}
		return appendLong(dst, i), nil
	}
}

func decimalWriter(t types.Type, n *node) writer {
	l := n.logical
	asHeld := t.Kind == types.Decimal && l.form == decimalForm && l.scale == t.Scale && (l.precision == 0 || l.precision >= t.Precision)
	return func(dst []byte, x types.Value) ([]byte, error) {
		if asHeld {
			if t.Layout() == types.IntLayout {
				x.Wide = types.WideOf(x.Int)
			}
			var b [16]byte
			binary.BigEndian.PutUint64(b[:], uint64(x.Wide.Hi))
			binary.BigEndian.PutUint64(b[8:], x.Wide.Lo)
			return appendUnscaled(dst, n, b[:], t.Scale)
		}
		text := types.AppendText(dst[len(dst):], t, x)
		if types.SpecialOf(text) != types.Finite {
			return dst, outOfRange(n)
		}
		unscaled, scale := types.Unscaled(text)
		if l.form == decimalForm {
			unscaled, scale = types.Rescale(unscaled, scale, l.scale), l.scale
			if l.precision > 0 && len(new(big.Int).Abs(unscaled).String()) > int(l.precision) {
				return dst, outOfRange(n)
			}
		}
		size := unscaled.BitLen()/8 + 1
		if unscaled.Sign() < 0 {
			unscaled = new(big.Int).Add(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		}
		return appendUnscaled(dst, n, unscaled.FillBytes(make([]byte, size)), scale)
	}
}

// appendUnscaled writes big-endian two's complement in as few bytes as n allows.
func appendUnscaled(dst []byte, n *node, b []byte, scale int32) ([]byte, error) {
	sign := byte(int8(b[0]) >> 7)
	for len(b) > 1 && b[0] == sign && (b[1]^sign) < 0x80 {
		b = b[1:]
	}
	switch {
	case n.logical.form == variableForm:
		dst = appendLong(dst, int64(scale))
	case n.logical.form == bigForm:
		return closeSized(appendLong(appendSized(dst, b), int64(scale)), len(dst)), nil
	case n.kind == fixedKind && len(b) > n.width:
		return dst, outOfRange(n)
	case n.kind == fixedKind:
		for range n.width - len(b) {
			dst = append(dst, sign)
		}
		return append(dst, b...), nil
	}
	return appendSized(dst, b), nil
}
