package vector

import (
	"bytes"
	"encoding/binary"

	"github.com/asofdb/asof/sql/types"
)

// The first byte of a value's sort key.
const (
	sortsNullFirst = 1
	sortsByValue   = 2
	sortsNullLast  = 3
)

// AppendSortKey appends the sort key of row i of v to dst. The keys of one type
// compare, as bytes, as their values do under ORDER BY. Equal values have one
// key, as do NULLs, and no key is a prefix of another, so keys can be joined up.
func AppendSortKey(dst []byte, v *Vector, i int, descending, nullsFirst bool) []byte {
	switch null := v.IsNull(i); {
	case null && nullsFirst:
		return append(dst, sortsNullFirst)
	case null:
		return append(dst, sortsNullLast)
	}
	dst = append(dst, sortsByValue)
	if len(v.Ints) > 0 {
		if descending {
			return appendOrdered(dst, ^v.Ints[i])
		}
		return appendOrdered(dst, v.Ints[i])
	}
	start := len(dst)
	if dst = appendSortValue(dst, v.Type, v.Value(i)); descending {
		invert(dst[start:])
	}
	return dst
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func appendSortValue(dst []byte, t types.Type, x types.Value) []byte {
	switch layout := t.Layout(); {
	case layout == types.IntLayout:
		return appendOrdered(dst, x.Int)
	case layout == types.FloatLayout:
		bits := int64(floatKey(x.Float))
		return appendOrdered(dst, bits^int64(uint64(bits>>63)>>1))
	case layout == types.WideLayout:
		if t.Kind == types.Interval {
			x.Wide = intervalKey(x.Wide.Interval())
		}
		return binary.BigEndian.AppendUint64(appendOrdered(dst, x.Wide.Hi), x.Wide.Lo)
	case t.Kind == types.Numeric:
		return appendSortNumeric(dst, x.Bytes)
	case t.Kind == types.JSONB && string(x.Bytes) == "[]":
		return append(dst, 0)
	case t.Kind == types.JSONB:
		return appendSortJSON(dst, x.Bytes)
	case t.IsNested():
		for i, items := 0, types.Items(x.Bytes); items.More(); i++ {
			if item := items.Next(t.Item(i)); item.Null {
				dst = append(dst, sortsNullLast)
			} else {
				dst = appendSortValue(append(dst, sortsByValue), t.Item(i), item)
			}
		}
		return append(dst, 0)
	}
	return appendSortBytes(dst, x.Bytes)
}

// appendSortBytes follows each 0 in b with a 1, and ends with two of them.
func appendSortBytes(dst, b []byte) []byte {
	for {
		zero := bytes.IndexByte(b, 0)
		if zero < 0 {
			return append(append(dst, b...), 0, 0)
		}
		dst, b = append(append(dst, b[:zero+1]...), 1), b[zero+1:]
	}
}

// appendSortNumeric writes a class, the number of whole digits, and the digits.
func appendSortNumeric(dst, numeric []byte) []byte {
	const negative, positive = 1, 2
	switch special := types.SpecialOf(numeric); {
	case special < types.Finite:
		return append(dst, 0)
	case special > types.Finite:
		return append(dst, positive+byte(special))
	}
	digits, signed := bytes.CutPrefix(types.TrimNumeric(numeric), []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	class := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, positive), uint32(len(whole)))
	if dst = append(append(append(dst, whole...), fraction...), 0); signed {
		dst[class] = negative
		invert(dst[class+1:])
	}
	return dst
}

func appendSortJSON(dst []byte, j types.JSON) []byte {
	kind := j.Kind()
	switch dst = append(dst, 1+byte(kind)); {
	case kind == types.JSONNumber:
		return appendSortNumeric(dst, j)
	case kind < types.JSONArray:
		return appendSortBytes(dst, j.Text())
	}
	inside := j.Inside()
	for dst = binary.BigEndian.AppendUint32(dst, uint32(inside.Count())); inside.More(); {
		dst = appendSortJSON(dst, inside.Next())
	}
	return dst
}
