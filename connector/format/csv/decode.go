package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// layout says where the columns are in the rows of one file, or of messages.
type layout struct {
	settings
	names *names
	sieve sieve
	// fieldOf gives each column's field, or -1, in rows of width fields.
	fieldOf []int
	width   int
	// matched counts the columns that a header has named. Without one it is 0.
	matched int
	// messages is set if a record may be any number of lines.
	messages bool
}

// newLayout returns the layout of rows that have the columns in order.
func newLayout(spec format.Spec) (*layout, error) {
	s, err := newSettings(spec.Options)
	if err != nil {
		return nil, err
	}
	if len(spec.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "format 'csv' needs at least one physical column")
	}
	l := &layout{settings: s, names: newNames(spec.Columns), width: len(spec.Columns)}
	for i, c := range spec.Columns {
		l.fieldOf = append(l.fieldOf, i)
		l.sieve.add(c.Name)
	}
	return l, nil
}

func newMessageDecoder(spec format.Spec) (format.Decoder, error) {
	l, err := newLayout(spec)
	if err != nil {
		return nil, err
	}
	if l.messages = true; spec.IsKey {
		l.header = "false"
	}
	if spec.Topic != "" && (l.skipRows > 0 || ignoreFirstLine.Get(spec.Options) == "true") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s and %s are only for files", named(skipRows), named(ignoreFirstLine))
	}
	return l.newDecoder(spec), nil
}

// required says why a column cannot be NULL, if it cannot.
func required(spec format.Spec, column int) string {
	switch {
	case slices.Contains(spec.Key, column):
		return "part of the primary key"
	case spec.Columns[column].NotNull:
		return "NOT NULL"
	}
	return ""
}

type decoder struct {
	states format.Pool[decoding]
}

// decoding is the state of one call of Decode.
type decoding struct {
	*layout
	maxRecord int
	// columns has those that are read, and then those that must only not be NULL.
	columns []column
	read    int
	fields  fields
	lines   format.Cut
}

func (l *layout) newDecoder(spec format.Spec) *decoder {
	d := new(decoder)
	d.states.New = func() *decoding {
		state := &decoding{layout: l, maxRecord: cmp.Or(spec.Env.MaxRecordSize, math.MaxInt32-1), read: len(spec.Read)}
		for _, i := range spec.Read {
			state.columns = append(state.columns, l.newColumn(spec, i))
		}
		for i := range spec.Columns {
			if required(spec, i) != "" && !slices.Contains(spec.Read, i) {
				c := l.newColumn(spec, i)
				c.mode = unread
				state.columns = append(state.columns, c)
			}
		}
		return state
	}
	return d
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	for i := range state.read {
		state.columns[i].out = b.AddColumn(state.columns[i].typ)
	}
	for r := range records {
		n, err := state.record(records[r].Value)
		if err != nil {
			b.RejectRecord(r, err)
		} else {
			b.AcceptRecord(r, n)
		}
	}
	if state.fields.text, state.fields.rest = nil, nil; cap(state.fields.unquoted) > 1<<20 {
		state.fields.unquoted = nil
	}
	d.states.Put(state)
}

// record appends the rows of a record, and counts them.
func (d *decoding) record(text []byte) (n int, err error) {
	if len(text) > d.maxRecord {
		return 0, format.TooLarge(int64(len(text)), d.maxRecord)
	}
	if !d.messages {
		return d.row(text)
	}
	for text = bytes.TrimPrefix(text, []byte(byteOrderMark)); len(text) > 0; text = text[d.lines.Used:] {
		if d.lines.Records = d.lines.Records[:0]; text[0] > '#' && bytes.IndexByte(text, '\n') < 0 {
			rows, err := d.row(d.trimEnd(text))
			return n + rows, err
		}
		d.Split(&d.lines, text, 64, true)
		for _, line := range d.lines.Records {
			rows, err := d.row(line.Value)
			if n += rows; err != nil {
				return 0, err
			}
		}
	}
	return n, nil
}

var errEncoding = sqlerr.New(sqlerr.CharacterNotInRepertoire, "the record is not UTF-8; for a file, set 'source.charset'").
	Hint("Spreadsheets on Windows often save as 'windows-1252'.")

// A spreadsheet saves a blank row just as a database exports a row of NULLs.
var errEmptyRow = sqlerr.New(sqlerr.BadFileFormat, "the row has only empty fields, and may be a blank row or one of NULLs; set %s to 'skip' or 'read'", named(emptyRows))

// row appends a line's row, if it has one.
func (d *decoding) row(line []byte) (n int, err error) {
	f := &d.fields
	if err := f.cut(&d.dialect, line, d.width); err != nil {
		return 0, err
	}
	if f.unusual && !utf8.Valid(line) {
		return 0, errEncoding
	}
	if first := f.at(0); d.sieve.passes(first) {
		if isHeader, err := d.isHeader(); isHeader {
			return 0, err
		}
	} else if len(first) == 0 && d.emptyRows != "read" && d.isEmpty(line) {
		switch {
		case d.emptyRows == "skip", d.matched > 0:
			return 0, nil
		case !d.messages:
			return 0, errEmptyRow
		}
	}
	if f.count() < d.width || f.rest != nil {
		if err := d.checkWidth(line); err != nil {
			return 0, err
		}
	}
	for i := range d.columns {
		c := &d.columns[i]
		if uint(c.field) >= uint(f.count()) {
			err = c.appendNull("missing")
		} else if text := f.at(c.field); len(text) > 0 && !d.hasNull && c.appendUsual(text, f.unusual) {
			continue
		} else {
			err = d.appendField(c, text)
		}
		if err != nil {
			return 0, err
		}
	}
	return 1, nil
}

// isHeader reports whether the row is a header, as when files have been joined
// or poured into a topic. It is passed over only if it changes nothing.
func (d *decoding) isHeader() (bool, error) {
	columns := len(d.fieldOf)
	if d.header == "false" || columns < 2 || d.fields.count() < 2 {
		return false, nil
	}
	if first, _ := d.names.find(d.fields.at(0)); first < 0 && d.matched == 0 {
		return false, nil
	}
	switch h := d.names.read(&d.fields, columns); {
	case h.matched < max(2, cmp.Or(d.matched, columns)):
		return false, nil
	case d.matched == 0 && !d.messages:
		return true, sqlerr.New(sqlerr.BadFileFormat, "this is a header, but rows above it were read as data; set %s", named(skipRows))
	case !slices.Equal(h.fieldOf, d.fieldOf):
		return true, sqlerr.New(sqlerr.BadFileFormat, "this is a header with the columns in another order than the rows are read in").
			Hint("Only the first header of a file can set the order. In a topic it is that of the table.")
	}
	return true, nil
}

// isTrailingComma reports whether what follows the last field is one empty field, or under a header, any number.
func (d *decoding) isTrailingComma(rest []byte) bool {
	return d.trailingComma && (len(rest) == 0 || d.matched > 0 && d.isEmpty(bytes.ReplaceAll(rest, []byte{d.quote, d.quote}, nil)))
}

// checkWidth refuses a row with too few or too many fields, unless an option allows it.
func (d *decoding) checkWidth(line []byte) error {
	f := &d.fields
	if f.rest == nil && d.missing == "false" || f.rest != nil && (d.ignoreTrailing || d.isTrailingComma(f.rest)) {
		return nil
	}
	expected := fmt.Sprintf("the table has %d columns", d.width)
	if d.matched > 0 {
		expected = fmt.Sprintf("the header has %d", d.width)
	}
	if f.rest != nil {
		return sqlerr.New(sqlerr.BadFileFormat, "the row has more than %d fields, and %s", d.width, expected).
			Hint("A value that holds the delimiter must be in quotes. To drop fields at the end, set %s.", named(ignoreTrailing))
	}
	short := sqlerr.New(sqlerr.BadFileFormat, "the row has only %d of its fields, and %s", f.count(), expected)
	for _, other := range usualDelimiters {
		if other != d.delimiter && bytes.Count(line, []byte(other)) >= d.width-1 {
			short.Message += fmt.Sprintf("; it may need %s = '%s'", named(fieldDelimiter), strings.ReplaceAll(other, "\t", `\t`))
			return short
		}
	}
	return short.Hint("Check %s. If the row is a title or a note, set %s or %s. To read the rest as NULL, set %s to 'false'.",
		named(fieldDelimiter), named(skipRows), named(allowComments), named(failOnMissing))
}
