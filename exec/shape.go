package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// field is what is kept of a source's column.
type field struct {
	name, typeName string
	// scalar is the type, or that of an array's elements. Of any other nested type it has only the kind.
	scalar types.Type
}

func fieldsOf(shape vector.Shape) []field {
	fields := make([]field, len(shape.Fields))
	for i, f := range shape.Fields {
		t := f.Type
		for t.Kind == types.Array {
			t = t.Elem()
		}
		fields[i] = field{f.Name, f.Type.String(), types.Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale}}
	}
	return fields
}

// checkShapes applies 'schema-change' to a decoded batch. Each shape is compared
// with the one before it in its partition, since only there is the order known.
func (j *Job) checkShapes(s *source, t task) error {
	if len(t.Shapes) == 0 || s.plan.Table.Policy.SchemaChange == planner.IgnoreSchemaChange {
		return nil
	}
	p := s.partition(t.chunk.After())
	for _, shape := range t.Shapes {
		fields := fieldsOf(shape)
		if change := refusedChange(s.plan.Table, p.shape, fields); change != "" {
			position, _ := t.Origin.Describe(shape.Record)
			if place := (Place{Scan: s.plan.ID, Position: position}); !slices.Contains(j.spec.Skips, place) {
				sound := !slices.ContainsFunc(t.Rejects, func(r vector.Reject) bool { return r.Record == shape.Record })
				return &RecordError{Place: place, SchemaChange: sound, error: sqlerr.New(sqlerr.DatatypeMismatch,
					"the schema of %q has changed at %s: %s", s.plan.Table.Name, position, change).
					Hint("RESUME JOB ... SKIP RECORD accepts this change and keeps the record if it can be read; a missing column is then NULL. " +
						"'schema-change' = 'ignore' accepts every change.")}
			}
		}
		p.shape = fields
	}
	return nil
}

// refusedChange describes the first difference between two shapes that a table does not accept, or is empty.
func refusedChange(t *planner.Table, before, after []field) string {
	if before == nil || slices.Equal(before, after) {
		return ""
	}
	strict := t.Policy.SchemaChange == planner.FailOnSchemaChange
	for _, was := range before {
		declared := slices.ContainsFunc(t.Columns, func(c planner.TableColumn) bool {
			return c.Computed == nil && c.Metadata == "" && strings.EqualFold(c.Spelling, was.name)
		})
		switch now := fieldNamed(after, was.name); {
		case !strict && !declared:
		case now == nil:
			return fmt.Sprintf("the column %q is gone", was.name)
		case now.typeName == was.typeName || now.scalar.Kind == types.Unknown || was.scalar.Kind == types.Unknown:
		case strict || strings.HasSuffix(was.typeName, "[]") != strings.HasSuffix(now.typeName, "[]") || !widens(was.scalar, now.scalar):
			return fmt.Sprintf("the column %q was %s, and is %s", was.name, was.typeName, now.typeName)
		}
	}
	for _, now := range after {
		if strict && fieldNamed(before, now.name) == nil {
			return fmt.Sprintf("the column %q is new", now.name)
		}
	}
	return ""
}

func fieldNamed(fields []field, name string) *field {
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
	}
	if i < 0 {
		return nil
	}
	return &fields[i]
}

// integerDigits has the most digits of each kind of integer.
var integerDigits = map[types.Kind]int32{types.Int2: 5, types.Int4: 10, types.Int8: 19}

// widens reports whether every value of one type is a value of another.
func widens(from, to types.Type) bool {
	whole := from.Precision - from.Scale
	if from.IsInteger() {
		whole = integerDigits[from.Kind]
	}
	exact := from.IsInteger() || from.Kind == types.Decimal
	switch to.Kind {
	case types.Int4, types.Int8:
		return from.IsInteger() && whole <= integerDigits[to.Kind]
	case types.Decimal:
		return exact && from.Scale <= to.Scale && whole <= to.Precision-to.Scale
	case types.Numeric:
		return exact
	case types.Float8:
		return from.Kind == types.Float4 || from.Kind == types.Int2 || from.Kind == types.Int4
	case types.Text:
		return from.Kind == types.Text && (to.Precision == 0 || from.Precision != 0 && from.Precision <= to.Precision)
	case types.Time, types.Timestamp, types.Timestamptz:
		return from.Kind == to.Kind && from.Scale <= to.Scale
	case types.Row, types.Map:
		return from.Kind == to.Kind // Their values are checked one by one.
	}
	return false
}

func saveShape(e *codec.Encoder, fields []field) {
	e.Count(len(fields))
	for _, f := range fields {
		e.Text(f.name)
		e.Text(f.typeName)
		e.Uint(uint64(f.scalar.Kind))
		e.Int(int64(f.scalar.Precision))
		e.Int(int64(f.scalar.Scale))
	}
}

func restoreShape(d *codec.Decoder) (fields []field) {
	for range d.Count() {
		fields = append(fields, field{d.Text(), d.Text(), types.Type{Kind: types.Kind(d.Uint()), Precision: int32(d.Int()), Scale: int32(d.Int())}})
	}
	return fields
}
