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
	}
	return bytes.Compare(a.Bytes, b.Bytes)
}

// CompareInterval orders Intervals, taking a month as 30 days of 24 hours.
func CompareInterval(a, b Wide) int { return a.Interval().Span().Cmp(b.Interval().Span()) }

// Span returns the length of v in microseconds, as intervals are compared.
func (v IntervalValue) Span() Wide {
	return WideOf(int64(v.Months)*30 + int64(v.Days)).Mul(WideOf(MicrosPerDay)).Add(WideOf(v.Micros))
}
