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

// RowReader reads JSON objects straight into columns. It is not safe for
// concurrent use.
type RowReader struct {
	names   *scan.Fields
	fields  []field
	places  []int // of each column in fields, or -1
	tracked int   // how many fields are not ignored

	serial  uint64 // counts objects
	faulty  bool   // some field of this object has had an err
	missing int
}

// field is a physical column, and what the present object has said of it.
type field struct {
	path     path
	serial   uint64 // of the last object that had the field
	spelling uint64 // that it had there
	out      *vector.Vector
	limit    int64 // the greatest integer, or the most bytes of text, on the quick path
	// err is held until the object ends, since a later field may replace this one.
	err       error
	ambiguous bool

	name    string
	typ     types.Type
	convert Converter
	// required says why the column cannot be NULL, if it cannot.
	required string
	present  bool // the field must be there, if only as null
}

// path is how a field is read. The quick ones handle the usual spelling of a
// value, and hand any other to the general one.
type path uint8

const (
	ignored path = iota
	checked      // not decoded, but it must be there
	general
	quickInteger
	quickDecimal
	quickText
	quickTimestamp
)

// NewRowReader returns a reader of the physical columns among those listed in
// read. Columns of key, and NOT NULL ones, must have values even if not read.
func NewRowReader(columns []connector.Column, read, key []int) *RowReader {
	r := new(RowReader)
	var names []string
	for i, c := range columns {
		if c.Metadata != "" {
			r.places = append(r.places, -1)
			continue
		}
		f := field{name: c.Name, typ: c.Type}
		if slices.Contains(key, i) {
			f.required = "part of the primary key"
		} else if c.NotNull {
			f.required = "NOT NULL"
		}
		if slices.Contains(read, i) {
			f.setConverter(nil)
		} else if f.required != "" {
			f.path = checked
		}
		if f.path != ignored {
			r.tracked++
		}
		r.places, r.fields, names = append(r.places, len(r.fields)), append(r.fields, f), append(names, c.Name)
	}
	r.names = scan.NewFields(names...)
	return r
}

func (r *RowReader) refuseMissing() {
	for i := range r.fields {
		f := &r.fields[i]
		f.present, f.path = true, max(f.path, checked)
	}
	r.tracked = len(r.fields)
}

// Into says where the values of a physical column that is read go.
func (r *RowReader) Into(column int, v *vector.Vector) { r.fields[r.places[column]].out = v }

// Convert says how the values of a physical column that is read are converted.
// Nil is as plain JSON.
func (r *RowReader) Convert(column int, c Converter) { r.fields[r.places[column]].setConverter(c) }

func (f *field) setConverter(c Converter) {
	if f.path, f.convert = general, c; c != nil {
		return
	}
	f.convert = AppendValue
	switch t := f.typ; {
	case t.IsInteger():
		f.path, f.limit = quickInteger, types.MaxInteger(t.Kind)
	case t.Kind == types.Decimal && t.Layout() == types.IntLayout:
		f.path = quickDecimal
	case t.Kind == types.Text:
		if f.path, f.limit = quickText, int64(t.Precision); t.Precision == 0 {
			f.limit = types.MaxInteger(types.Int8)
		}
	case t.IsTimestamp():
		f.path = quickTimestamp
	}
}

// Missing returns how many of the columns that are read or required had no
// field in the last object.
func (r *RowReader) Missing() int { return r.missing }

// Read appends the object at i, which lies inside depth others, to columns that
// have row rows, and returns where it ends. A fault of syntax is left in s. After
// either kind of error the caller truncates the columns.
func (r *RowReader) Read(s *scan.Scanner, i, depth, row int) (end int, err error) {
	r.serial++
	r.missing = r.tracked
	at, i := r.names.First(s, i, depth)
	for ; at.Index != scan.End; at, i = r.names.Next(s, at, i, depth) {
		f := &r.fields[at.Index]
		if f.path == ignored || f.serial == r.serial && !r.replace(f, at.Spelling, row) {
			i = s.Skip(i, depth+1)
			continue
		}
		f.serial, f.spelling = r.serial, at.Spelling
		r.missing--
		b, v := s.Buf, f.out
		switch f.path {
		case quickInteger:
			if x, end := scan.Int(b, i); end > 0 && x^x>>63 <= f.limit {
				v.Ints, i = append(v.Ints, x), end
				continue
			}
		case quickDecimal:
			if x, end := scan.Decimal(b, i, f.typ.Precision, f.typ.Scale); end > 0 {
				v.Ints, i = append(v.Ints, x), end
				continue
			}
		case quickText:
			if b[i] != '"' {
				break
			}
			if end := scan.Plain(b, i+1); b[end] == '"' && int64(end-i-1) <= f.limit {
				appendText(v, b[i+1:], end-i-1)
				i = end + 1
				continue
			}
		case quickTimestamp:
			if b[i] != '"' {
				break
			}
			if end := scan.Plain(b, i+1); b[end] == '"' {
				if x, err := types.ParseTimestamp(b[i+1:end], true); err == nil {
					v.Ints, i = append(v.Ints, types.RoundTimestamp(x, f.typ.Scale)), end+1
					continue
				}
			}
		}
		i = r.readGeneral(s, f, i, depth+1)
	}
	if r.missing > 0 {
		r.fillMissing()
	}
	if r.faulty {
		return i, r.takeError()
	}
	return i, nil
}

// appendText adds the first n bytes of text, which is followed by a scanner's padding.
func appendText(v *vector.Vector, text []byte, n int) {
	if at := len(v.Data); n <= 32 && cap(v.Data)-at >= 32 {
		dst, src := (*[32]byte)(v.Data[at:at+32]), (*[32]byte)(text)
		low, high := [16]byte(src[:16]), [16]byte(src[16:])
		*(*[16]byte)(dst[:16]), *(*[16]byte)(dst[16:]) = low, high
		v.Data = v.Data[:at+n]
	} else {
		v.Data = append(v.Data, text[:n]...)
	}
	v.Offsets = append(v.Offsets, uint32(len(v.Data)))
}

func (r *RowReader) readGeneral(s *scan.Scanner, f *field, i, depth int) int {
	x, end := s.Value(i, depth)
	switch {
	case x.Kind == scan.Null:
		r.null(f, "null")
	case f.path != checked:
		if err := f.convert(f.out, x); err != nil {
			cause := sqlerr.From(err)
			cause.Message = `field "` + f.name + `": cannot read ` + s.Excerpt(i, end) + " as " + f.typ.String() + ": " + cause.Message
			f.err, r.faulty = cause, true
		}
	}
	return end
}

func (r *RowReader) null(f *field, how string) {
	if f.required != "" {
		f.err, r.faulty = sqlerr.New(sqlerr.NotNullViolation, "field %q is %s, but its column is %s", f.name, how, f.required), true
	} else if f.path != checked {
		f.out.AppendNull()
	}
}

// replace settles a second field for one column, and reports whether it takes
// the place of the first. An exact name beats any other, and of two with one
// spelling the later wins. Two other spellings are ambiguous.
func (r *RowReader) replace(f *field, spelling uint64, row int) bool {
	if spelling != 0 && (f.ambiguous || spelling != f.spelling) {
		if f.spelling != 0 {
			f.err = sqlerr.New(sqlerr.AmbiguousColumn, "no field is named %q, and more than one is when case is ignored", f.name).
				Hint("Spell the column as the field that it should read.")
			f.ambiguous, r.faulty = true, true
		}
		return false
	}
	if f.path != checked {
		f.out.Truncate(row)
	}
	f.err, f.ambiguous = nil, false
	r.missing++
	return true
}

func (r *RowReader) fillMissing() {
	for i := range r.fields {
		switch f := &r.fields[i]; {
		case f.path == ignored || f.serial == r.serial:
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
		f.err, f.ambiguous = nil, false
	}
	r.faulty = false
	return first
}
