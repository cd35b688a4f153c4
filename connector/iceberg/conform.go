package iceberg

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const microsPerDay = 86400e6

var firstDate, lastDate = types.DateOf(1, 1, 1), types.DateOf(9999, 12, 31)

// limits returns the least and the greatest value of a type of the int layout.
func limits(t types.Type) (low, high int64) {
	switch {
	case t.IsInteger():
		return -types.MaxInteger(t.Kind) - 1, types.MaxInteger(t.Kind)
	case t.Kind == types.Decimal:
		return 1 - types.Pow10(t.Precision), types.Pow10(t.Precision) - 1
	case t.Kind == types.Date:
		return firstDate, lastDate
	case t.Kind == types.Time:
		return 0, microsPerDay
	case t.IsTimestamp():
		return firstDate * microsPerDay, (lastDate+1)*microsPerDay - 1
	}
	return math.MinInt64, math.MaxInt64
}

func isRounded(t types.Type) bool { return (t.IsTimestamp() || t.Kind == types.Time) && t.Scale < 6 }

// conformed returns a stored column as its declared type has it, and fails the rows that do not fit.
func conformed(b *vector.Batch, v *vector.Vector, name string) *vector.Vector {
	if conforms(v) {
		return v
	}
	out := b.NewVector(v.Type)
	for row := range b.Len {
		value, err := conform(v.Type, v.Value(row))
		if err != nil {
			b.Fail(row, sqlerr.New(sqlerr.From(err).Code, "column %q: %w", name, err))
			value = types.Null
		}
		out.Append(value)
	}
	return out
}

// conforms is a quick test that a whole column is right, once times are rounded in place.
func conforms(v *vector.Vector) bool {
	switch t := v.Type; t.Layout() {
	case types.FloatLayout:
		return true
	case types.IntLayout:
		low, high := limits(t)
		for _, x := range v.Ints {
			if x < low || x > high {
				return false
			}
		}
		if isRounded(t) {
			for i, x := range v.Ints {
				v.Ints[i] = types.RoundTimestamp(x, t.Scale)
			}
		}
		return true
	}
	if v.Type.Kind != types.Text {
		return v.Type.Kind == types.Bytea || v.Type.Kind == types.UUID
	}
	for i, start := range v.Offsets[:len(v.Offsets)-1] {
		if size := v.Offsets[i+1] - start; size > 0 && !utf8.RuneStart(v.Data[start]) || v.Type.Precision > 0 && size > uint32(v.Type.Precision) {
			return false
		}
	}
	return utf8.Valid(v.Data) && bytes.IndexByte(v.Data, 0) < 0
}

func conform(t types.Type, v types.Value) (_ types.Value, err error) {
	switch {
	case v.Null:
	case t.Layout() == types.IntLayout:
		if low, high := limits(t); v.Int < low || v.Int > high {
			return v, sqlerr.New(sqlerr.NumericValueOutOfRange, "the value is out of range for type %s", t)
		} else if isRounded(t) {
			v.Int = types.RoundTimestamp(v.Int, t.Scale)
		}
	case t.Kind == types.Decimal && !v.Wide.Fits(t.Precision):
		return v, types.DecimalOverflow(t)
	case t.Kind == types.Text, t.Kind == types.JSONB:
		if err := types.CheckText(v.Bytes); err != nil {
			return v, err
		}
		if t.Kind == types.JSONB {
			v.Bytes, err = types.AppendJSONB(nil, v.Bytes)
		} else {
			v.Bytes, err = types.FitText(v.Bytes, t)
		}
	case t.IsNested():
		out := make([]byte, 0, len(v.Bytes))
		for i, items := 0, types.Items(v.Bytes); items.More(); i++ {
			item, err := conform(t.Item(i), items.Next(t.Item(i)))
			if err != nil {
				return v, err
			}
			out = types.AppendItem(out, t.Item(i), item)
		}
		if v.Bytes = out; t.Kind == types.Map {
			v.Bytes = types.FinishMap(out, 0, t)
		}
	}
	return v, err
}
