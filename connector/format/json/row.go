package json

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Converter appends x, which is not null, to v. On an error it may leave part of
// a row there. AppendValue is the one that a column starts with.
type Converter func(v *vector.Vector, x scan.Value) error

// RowReader reads JSON objects straight into columns. Its scan.Fields does that
// by itself for the usual values, and leaves it the rest. It is not safe for
// concurrent use.
type RowReader struct {
	names   *scan.Fields
	fields  []field
	places  []int // of each column in fields, or -1
	tracked int   // how many fields are read or must be there
	faulty  bool  // some field of this object has had an err
}

// field is a physical column.
type field struct {
	name string
	typ  types.Type
	slot *scan.Slot
	valueReader
	read bool
	// required says why the column cannot be NULL, if it cannot.
	required string
	present  bool // the field must be there, if only as null
	// err is held until the object ends, since a later field may replace this one.
	err error
}

func (f *field) tracked() bool { return f.read || f.required != "" || f.present }

func (rules rules) rowReader(columns []connector.Column, read, key []int) *RowReader {
	r := new(RowReader)
	var names []string
	for i, c := range columns {
		if c.Metadata != "" {
			r.places = append(r.places, -1)
			continue
		}
		f := field{name: c.Name, typ: c.Type, read: slices.Contains(read, i), present: rules.refuseMissing}
		if f.read {
			f.valueReader = rules.reader(c.Type)
		}
		if slices.Contains(key, i) {
			f.required = "part of the primary key"
		} else if c.NotNull {
			f.required = "NOT NULL"
		}
		r.places, r.fields, names = append(r.places, len(r.fields)), append(r.fields, f), append(names, c.Name)
	}
	r.names = scan.NewFields(names...)
	r.setSlots()
	return r
}

func (r *RowReader) setSlots() {
	r.tracked = 0
	for i := range r.fields {
		f := &r.fields[i]
		if f.slot = &r.names.Slots[i]; !f.tracked() {
			f.slot.Skip()
			continue
		}
		r.tracked++
		f.setSlot()
	}
}

func (f *field) setSlot() {
	if f.read && f.convert == nil {
		f.slot.Fill(f.typ)
	} else {
		f.slot.Leave()
	}
}

// Into says where the values of a physical column that is read go.
func (r *RowReader) Into(column int, v *vector.Vector) { r.fields[r.places[column]].slot.Out = v }

// Convert says how the values of a physical column that is read are converted.
// Nil is as plain JSON.
func (r *RowReader) Convert(column int, c Converter) {
	f := &r.fields[r.places[column]]
	f.convert = c
	f.setSlot()
}

// Missing returns how many of the columns that are read or required had no
// field in the last object.
func (r *RowReader) Missing() int { return r.tracked - r.names.Met() }

// Surprises returns a count that rises if an object's fields may differ from the last one's.
func (r *RowReader) Surprises() uint64 { return r.names.Surprises }

// size returns how many bytes the values of variable width take in the columns.
func (r *RowReader) size() (n int) {
	for i := range r.fields {
		if f := &r.fields[i]; f.read {
			n += len(f.slot.Out.Data)
		}
	}
	return n
}

// Read appends the object at i, which lies inside depth others, to columns that
// have row rows, and returns where it ends. A fault of syntax is left in s. After
// either kind of error the caller truncates the columns.
func (r *RowReader) Read(s *scan.Scanner, i, depth, row int) (end int, err error) {
	at, i := r.names.First(s, i, depth)
	for at.Index != scan.End {
		at, i = r.names.Next(s, at, r.readField(s, at, i, depth+1, row), depth)
	}
	if r.Missing() > 0 {
		r.fillMissing()
	}
	if r.faulty {
		return i, r.takeError()
	}
	return i, nil
}

func (r *RowReader) readField(s *scan.Scanner, at *scan.Field, i, depth, row int) int {
	f := &r.fields[at.Index]
	switch r.names.Claim(at) {
	case scan.Replaces:
		if f.err = nil; f.read {
			f.slot.Out.Truncate(row)
		}
	case scan.Ambiguous:
		f.err, r.faulty = sqlerr.New(sqlerr.AmbiguousColumn, "no field is named %q, and more than one is when case is ignored", f.name).
			Hint("Spell the column as the field that it should read."), true
		return s.Skip(i, depth)
	case scan.Yields:
		return s.Skip(i, depth)
	}
	if s.IsNull(i) {
		r.null(f, "null")
		return i + len("null")
	}
	if !f.read {
		return s.Skip(i, depth)
	}
	end, err := f.readValue(s, i, depth)
	if err != nil {
		f.err, r.faulty = within(err, "field %q", f.name), true
	}
	return end
}

// readValue is valueReader.read, and also tells the slot what a timestamp stood for.
func (f *field) readValue(s *scan.Scanner, i, depth int) (int, error) {
	v := f.slot.Out
	if f.convert == nil && f.typ.IsTimestamp() && s.Buf[i] == '"' {
		x, end := s.Value(i, depth)
		// No option changes the meaning of a date that starts with its year and a hyphen.
		if len(x.Text) > 10 && x.Text[4] == '-' && x.Text[7] == '-' {
			if micros, err := types.ParseTimestamp(x.Text, true); err == nil {
				f.slot.Remember(x.Text, micros)
				v.Ints = append(v.Ints, types.RoundTimestamp(micros, f.typ.Scale))
				return end, nil
			}
		}
	}
	return f.valueReader.read(s, i, depth, v)
}

func (r *RowReader) null(f *field, how string) {
	if f.required != "" {
		f.err, r.faulty = sqlerr.New(sqlerr.NotNullViolation, "field %q is %s, but its column is %s", f.name, how, f.required), true
	} else if f.read {
		f.slot.Out.AppendNull()
	}
}

func (r *RowReader) fillMissing() {
	for i := range r.fields {
		switch f := &r.fields[i]; {
		case !f.tracked() || r.names.Has(i):
		case f.present:
			f.err, r.faulty = sqlerr.New(sqlerr.DataException, "field %q is missing, and '%s' is set", f.name, failOnMissingField.Key), true
		default:
			r.null(f, "missing")
		}
	}
}

// takeError returns the error of the first column that has one, and clears them all.
func (r *RowReader) takeError() (first error) {
	for i := range r.fields {
		f := &r.fields[i]
		if first == nil {
			first = f.err
		}
		f.err = nil
	}
	r.faulty = false
	return first
}
