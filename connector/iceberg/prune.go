package iceberg

import (
	"math"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/types"
)

// bound says that the query keeps only rows whose field lies in one of some spans.
type bound struct {
	id     int
	stored ice.Type
	typ    types.Type
	spans  []span
}

// span includes both its ends. A NULL end is open.
type span struct{ low, high types.Value }

// boundsOf keeps the conditions by which files can be ruled out.
func boundsOf(m *metadata, fields []field, conditions []connector.Condition) (bounds []bound) {
	for _, c := range conditions {
		f := fields[c.Column]
		b := bound{id: f.id, stored: m.typeOf(f.id), typ: f.typ}
		// Floats have NaN, and the others are changed by reading.
		if k := f.typ.Kind; f.typ.IsNested() || f.typ.Layout() == types.FloatLayout || k == types.JSONB || k == types.Time ||
			k == types.Text && f.typ.Precision > 0 {
			continue
		}
		for _, v := range c.Values {
			b.spans = append(b.spans, spanOf(c.Operator, f.typ, v))
		}
		bounds = append(bounds, b)
	}
	return bounds
}

func spanOf(operator string, t types.Type, v types.Value) span {
	s := span{v, v}
	if t.Layout() == types.IntLayout && v.Int > math.MinInt64/2 && v.Int < math.MaxInt64/2 {
		switch operator {
		case "<":
			s.high.Int--
		case ">":
			s.low.Int++
		}
		if t.IsTimestamp() && t.Scale < 6 { // Stored values are rounded as they are read.
			unit := types.Pow10(6 - t.Scale)
			s.low.Int, s.high.Int = s.low.Int-unit, s.high.Int+unit
		}
	}
	switch operator[0] {
	case '<':
		s.low = types.Null
	case '>':
		s.high = types.Null
	}
	return s
}

func (s span) meets(t types.Type, other span) bool {
	above := func(low, high types.Value) bool { return !low.Null && !high.Null && types.Compare(t, low, high) > 0 }
	return !above(s.low, other.high) && !above(other.low, s.high)
}

// excludes reports whether a file's partition or statistics show that it has no row within b.
func (b bound) excludes(spec *ice.PartitionSpec, file ice.DataFile) bool {
	values := span{b.statistic(file.LowerBoundValues()), b.statistic(file.UpperBoundValues())}
	partition, by := file.Partition(), spec.FieldsBySourceID(b.id)
	return !slices.ContainsFunc(b.spans, func(s span) bool {
		return s.meets(b.typ, values) && !slices.ContainsFunc(by, func(f ice.PartitionField) bool {
			value, ok := partition[f.FieldID]
			return ok && b.misses(s, f.Transform, value)
		})
	})
}

func (b bound) statistic(all map[int][]byte) types.Value {
	// Writers disagree on the order of UUIDs.
	if data, ok := all[b.id]; ok && b.typ.Kind != types.UUID {
		if value, err := ice.LiteralFromBytes(b.stored, data); err == nil {
			return valueOf(value.Any())
		}
	}
	return types.Null
}

// misses reports whether no value of s has the given partition value.
func (b bound) misses(s span, transform ice.Transform, partition any) bool {
	point := !s.low.Null && !s.high.Null && types.Compare(b.typ, s.low, s.high) == 0
	result := types.Of(types.Int8)
	switch transform.(type) {
	case ice.IdentityTransform, ice.TruncateTransform:
		result = b.typ
	case ice.YearTransform, ice.MonthTransform, ice.DayTransform, ice.HourTransform:
	case ice.BucketTransform:
		if !point {
			return false
		}
	default:
		return false
	}
	if partition == nil {
		return true // Only NULL has that partition, and no comparison holds for it.
	}
	image := func(v types.Value) types.Value {
		limit := int64(math.MaxInt64 / 2)
		if _, narrow := b.stored.(ice.Int32Type); narrow {
			limit = math.MaxInt32 / 2
		}
		if v.Int > limit || v.Int < -limit { // Converting or truncating it could wrap around.
			return types.Null
		}
		return valueOf(transformed(transform, b.stored, b.typ, v))
	}
	value := valueOf(partition)
	return !span{image(s.low), image(s.high)}.meets(result, span{value, value})
}
