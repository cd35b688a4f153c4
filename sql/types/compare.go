package types

import (
	"bytes"
	"cmp"
)

// Compare orders two values of type t that are not NULL. Text is in byte order.
func Compare(t Type, a, b Value) int {
	switch layout := t.Layout(); {
	case layout == IntLayout:
		return cmp.Compare(a.Int, b.Int)
	case layout == FloatLayout:
		return CompareFloat(a.Float, b.Float)
	case t.Kind == Interval:
		return CompareInterval(a.Wide, b.Wide)
	case layout == WideLayout:
		return a.Wide.Cmp(b.Wide)
	case t.Kind == Numeric:
		return CompareNumeric(a.Bytes, b.Bytes)
	case t.Kind == JSONB:
		return CompareJSONB(a.Bytes, b.Bytes)
	case t.IsNested():
		return compareItems(t, a.Bytes, b.Bytes)
	}
	return bytes.Compare(a.Bytes, b.Bytes)
}

// compareItems orders nested values by their first items that differ.
func compareItems(t Type, a, b Items) int {
	for i := 0; a.More() && b.More(); i++ {
		item := t.Item(i)
		if c := compareNullsLast(item, a.Next(item), b.Next(item)); c != 0 {
			return c
		}
	}
	return cmp.Compare(len(a), len(b))
}

func compareNullsLast(t Type, a, b Value) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null:
		return 1
	case b.Null:
		return -1
	}
	return Compare(t, a, b)
}

// CompareInterval orders Intervals, taking a month as 30 days of 24 hours.
func CompareInterval(a, b Wide) int { return a.Interval().Span().Cmp(b.Interval().Span()) }

// Span returns the length of v in microseconds, as intervals are compared.
func (v IntervalValue) Span() Wide {
	return WideOf(int64(v.Months)*30 + int64(v.Days)).Mul(WideOf(MicrosPerDay)).Add(WideOf(v.Micros))
}
