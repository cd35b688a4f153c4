package json

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// rules is what the format's options say about reading, at every depth. The
// zero value is plain JSON.
type rules struct {
	refuseMissing bool
	unit          format.Unit // of a number in a timestamp column, or 0
	// strings reads a string as a number or a date. days, if set, reads a number as a date.
	strings, days *format.Spelling
}

func newRules(spec format.Spec) (r rules, err error) {
	r.refuseMissing, r.unit = failOnMissingField.Get(spec.Options) == "true", units[timestampUnit.Get(spec.Options)]
	if system, ok := spec.Options[spreadsheetDates]; ok {
		// A JSON number has a point, whatever the strings have.
		if r.days, err = format.NewSpelling("json", connector.Options{spreadsheetDates: system}); err != nil {
			return r, err
		}
	}
	r.strings, err = format.NewSpelling("json", spec.Options)
	return r, err
}

const spreadsheetDates = "spreadsheet-dates"

func (r rules) reader(t types.Type) (v valueReader) {
	switch {
	case t.IsNested():
		v.nested = newNestedReader(t, r)
	case t.IsTimestamp() && r.unit != 0:
		v.numbers = countsOf(r.unit)
	case (t.IsTimestamp() || t.Kind == types.Date) && r.days != nil:
		v.numbers = func(v *vector.Vector, x scan.Value) error { return r.days.Append(v, x.Text) }
	}
	if format.Spelled(t) {
		v.strings = r.strings
	}
	return v
}

// valueReader reads the values of one column, or of one part of a nested type.
type valueReader struct {
	convert Converter     // nil for plain JSON
	nested  *nestedReader // used unless there is a convert
	// strings and numbers, if set, stand in for AppendValue on values of their kind.
	strings *format.Spelling
	numbers Converter
}

// read appends the value at i, which is not null, to v. A fault of syntax is
// left in s. After either kind of error the caller truncates v.
func (r *valueReader) read(s *scan.Scanner, i, depth int, v *vector.Vector) (int, error) {
	if r.nested != nil && r.convert == nil {
		return r.nested.read(s, i, depth, v)
	}
	x, end := s.Value(i, depth)
	if s.Err() != nil {
		return end, nil
	}
	if err := r.append(v, x); err != nil {
		return end, cannotRead(s, i, end, v.Type, err)
	}
	return end, nil
}

func (r *valueReader) append(v *vector.Vector, x scan.Value) error {
	switch {
	case r.convert != nil:
		return r.convert(v, x)
	case x.Kind == scan.String && r.strings != nil:
		return r.strings.Append(v, x.Text)
	case x.Kind == scan.Number && r.numbers != nil:
		return r.numbers(v, x)
	}
	return AppendValue(v, x)
}

// NewRowReader returns a reader of the physical columns among those listed in
// read. Columns of key, and NOT NULL ones, must have values even if not read.
func NewRowReader(columns []connector.Column, read, key []int) *RowReader {
	return rules{}.rowReader(columns, read, key)
}
