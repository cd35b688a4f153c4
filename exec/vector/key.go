package vector

import (
	"encoding/binary"
	"math"

	"github.com/asofdb/asof/sql/types"
)

// AppendKey appends the key made of row i of cols to dst. Two keys of the same
// types have the same bytes exactly when SQL calls them equal, and none is a
// prefix of another. The result is false if a column is NULL, which equals
// nothing; dst is then returned as it was.
func AppendKey(dst []byte, cols []*Vector, i int) ([]byte, bool) {
	start := len(dst)
	for _, v := range cols {
		switch {
		case v.IsNull(i):
			return dst[:start], false
		case len(v.Ints) > 0:
			dst = appendOrdered(dst, v.Ints[i])
		case len(v.Floats) > 0:
			dst = binary.BigEndian.AppendUint64(dst, floatKey(v.Floats[i]))
		case len(v.Wides) > 0:
			w := v.Wides[i]
			if v.Type.Kind == types.Interval {
				w = intervalKey(w.Interval())
			}
			dst = binary.BigEndian.AppendUint64(appendOrdered(dst, w.Hi), w.Lo)
		default:
			b := v.Bytes(i)
			if v.Type.Kind == types.Numeric {
				b = types.TrimNumeric(b)
			} else if v.Type.Kind == types.JSONB || v.Type.IsNested() {
				dst = appendItemKey(dst, v.Type, types.Value{Bytes: b})
				continue
			}
			dst = append(binary.AppendUvarint(dst, uint64(len(b))), b...)
		}
	}
	return dst, true
}

// appendItemKey appends an item that is the same for all values equal to x.
// Inside a nested value, NULL equals NULL.
func appendItemKey(dst []byte, t types.Type, x types.Value) []byte {
	switch {
	case x.Null:
	case t.Layout() == types.FloatLayout:
		x.Float = math.Float64frombits(floatKey(x.Float))
	case t.Kind == types.Interval:
		x.Wide = intervalKey(x.Wide.Interval())
	case t.Kind == types.Numeric:
		x.Bytes = types.TrimNumeric(x.Bytes)
	case t.Kind == types.JSONB:
		dst, start := types.OpenItem(dst)
		return types.CloseItem(types.AppendTrimmedJSONB(dst, x.Bytes), start)
	case t.IsNested():
		dst, start := types.OpenItem(dst)
		for i, items := 0, types.Items(x.Bytes); items.More(); i++ {
			dst = appendItemKey(dst, t.Item(i), items.Next(t.Item(i)))
		}
		return types.CloseItem(dst, start)
	}
	return types.AppendItem(dst, t, x)
}

func appendOrdered(dst []byte, x int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(x)^1<<63)
}

// floatKey gives both zeros one key, and all NaNs another.
func floatKey(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return 0x7ff8 << 48
	}
	return math.Float64bits(f)
}

// intervalKey counts a month as 30 days and a day as 24 hours, as Postgres compares them.
func intervalKey(v types.IntervalValue) types.Wide {
	const day = 24 * 60 * 60 * 1e6
	days, micros := int64(v.Months)*30+int64(v.Days)+v.Micros/day, v.Micros%day
	if micros < 0 {
		days, micros = days-1, micros+day
	}
	return types.Wide{Hi: days, Lo: uint64(micros)}
}
