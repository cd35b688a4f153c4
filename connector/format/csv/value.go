package csv

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// column is where the values of one field go.
type column struct {
	mode  mode
	field int // or -1
	out   *vector.Vector
	typ   types.Type
	// limit is the greatest integer, or the most bytes of text that are sure to fit.
	limit    int64
	name     string
	required string
	// These serve a nested type: a vector of one row for each of its Fields, and the reader of its JSON.
	cells    []*vector.Vector
	fromJSON json.Converter
}

// mode is the quick way, if there is one, to read a column's usual values.
type mode uint8

const (
	general mode = iota
	unread
	asText
	asInteger
	asDecimal
	asFloat
	asTimestamp
)

func (l *layout) newColumn(spec format.Spec, i int) column {
	t := spec.Columns[i].Type
	c := column{field: l.fieldOf[i], typ: t, name: spec.Columns[i].Name, required: required(spec, i)}
	switch points := l.spelling.ReadsPoints(); {
	case t.Kind == types.Text:
		if c.mode, c.limit = asText, int64(t.Precision); t.Precision == 0 {
			c.limit = math.MaxInt64
		}
	case t.IsInteger():
		c.mode, c.limit = asInteger, types.MaxInteger(t.Kind)
	case t.Kind == types.Decimal && t.Layout() == types.IntLayout && points:
		c.mode = asDecimal
	case t.Layout() == types.FloatLayout && points:
		c.mode = asFloat
	case t.IsTimestamp():
		c.mode = asTimestamp
	case t.IsNested():
		c.fromJSON = json.Nested(t)
		for _, f := range t.Fields() {
			c.cells = append(c.cells, vector.New(f.Type))
		}
	}
	return c
}

// appendUsual adds text, which is neither empty nor NULL, if it needs no more than the column's mode.
func (c *column) appendUsual(text []byte, unusual bool) bool {
	v := c.out
	switch c.mode {
	case asText:
		if int64(len(text)) > c.limit || unusual && bytes.IndexByte(text, 0) >= 0 {
			return false
		}
		v.AppendBytes(text)
		return true
	case asInteger:
		digits, sign := text, int64(1)
		if text[0] == '-' {
			digits, sign = text[1:], -1
		}
		var x int64
		for _, digit := range digits {
			if digit -= '0'; digit > 9 {
				return false
			}
			x = x*10 + int64(digit)
		}
		if uint(len(digits)-1) >= 18 || x > c.limit {
			return false
		}
		v.Ints = append(v.Ints, sign*x)
		return true
	case asDecimal:
		if x, err := types.ParseNarrowDecimal(text, c.typ); err == nil {
			v.Ints = append(v.Ints, x)
			return true
		}
	case asFloat:
		if x, err := types.Parse(c.typ, text); err == nil {
			v.Floats = append(v.Floats, x.Float)
			return true
		}
	case asTimestamp:
		if len(text) < len("2006-01-02 15:04:05") || text[4] != '-' || text[0] == ' ' {
			return false
		}
		if x, err := types.ParseTimestamp(text, true); err == nil {
			v.Ints = append(v.Ints, types.RoundTimestamp(x, c.typ.Scale))
			return true
		}
	}
	return false
}

func (c *column) appendNull(how string) error {
	if c.required != "" {
		return sqlerr.New(sqlerr.NotNullViolation, "field %q is %s, but its column is %s", c.name, how, c.required)
	}
	c.out.AppendNull()
	return nil
}

// canBeEmpty reports whether empty text is a value of t.
func canBeEmpty(t types.Type) bool {
	return t.Kind == types.Text || t.Kind == types.Bytea || t.Kind == types.Array
}

// isNull reports whether text stands for NULL in a value of type t.
func (s *settings) isNull(t types.Type, text []byte, m mark) bool {
	if canBeEmpty(t) {
		return m == nullMark || len(text) == 0 && s.emptyAsNull
	}
	return m == nullMark || len(bytes.TrimSpace(text)) == 0 || s.hasNull && string(text) == s.null
}

func (s *settings) markOf(text []byte) mark {
	if s.hasNull && string(text) == s.null {
		return nullMark
	}
	return bare
}

// appendField adds any value. On an error it may leave part of a row.
func (d *decoding) appendField(c *column, text []byte) (err error) {
	m := d.markOf(text)
	if marks := d.fields.marks; len(marks) > 0 {
		m = marks[c.field]
	}
	switch {
	case d.isNull(c.typ, text, m):
		return c.appendNull("NULL")
	case c.mode == unread, d.hasNull && len(text) > 0 && c.appendUsual(text, true):
		return nil
	case c.typ.IsNested():
		err = d.appendNested(c, text)
	default:
		err = d.appendScalar(c.out, text)
	}
	if err == nil {
		return nil
	}
	cause := sqlerr.From(err)
	cause.Message = fmt.Sprintf("field %q: cannot read %s as %s: %s", c.name, excerpt(text), c.typ, cause.Message)
	if word := strings.ToLower(string(bytes.TrimSpace(text))); len(word) < 5 && strings.Contains(` null \n na n/a #n/a none nil - `, " "+word+" ") {
		cause.Message += fmt.Sprintf("; if it stands for NULL, set %s", named(nullLiteral))
	}
	return cause
}

// excerpt quotes the start of some text for a message.
func excerpt(text []byte) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%q...", bytes.ToValidUTF8(text[:longest], nil))
	}
	return fmt.Sprintf("%q", text)
}

func (d *decoding) appendScalar(v *vector.Vector, text []byte) (err error) {
	switch t := v.Type; {
	case format.Spelled(t):
		return d.spelling.Append(v, text)
	case t.Kind == types.Bytea:
		// Postgres writes hexadecimal after \x, which is not base64.
		if bytes.HasPrefix(text, []byte(`\x`)) {
			v.Data, err = types.AppendParsed(v.Data, t, text)
		} else {
			v.Data, err = json.AppendBase64(v.Data, text)
		}
		v.EndBytes()
	case t.Layout() == types.BytesLayout:
		v.Data, err = types.AppendParsed(v.Data, t, text)
		v.EndBytes()
	default:
		var x types.Value
		x, err = types.Parse(t, text)
		v.Append(x)
	}
	return err
}

// isFlat reports whether the items of t can be written with delimiters between them.
func isFlat(t types.Type) bool {
	for _, f := range t.Fields() {
		if f.Type.IsNested() || f.Type.Kind == types.JSONB {
			return false
		}
	}
	return t.Kind != types.Map
}

// appendNested reads JSON, Postgres's form of an array, or delimited items.
func (d *decoding) appendNested(c *column, text []byte) (err error) {
	v, rows := c.out, c.out.Len()
	if len(text) > 0 && (text[0] == '[' || text[0] == '{') {
		if text[0] == '[' {
			err = c.fromJSON(v, scan.Value{Kind: scan.Array, Text: text})
		} else if c.typ.Kind == types.Array {
			v.Data, err = types.AppendParsed(v.Data, c.typ, text)
			v.EndBytes()
		} else {
			err = c.fromJSON(v, scan.Value{Kind: scan.Object, Text: text})
		}
		if err == nil || c.typ.Item(0).Kind != types.Text || !isFlat(c.typ) {
			return err
		}
		v.Truncate(rows)
	}
	if len(text) > 0 && !isFlat(c.typ) {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "it is not a JSON array or object")
	}
	n := 0
	for rest, more := text, len(text) > 0; more; n++ {
		var item []byte
		item, rest, more = bytes.Cut(rest, []byte(d.element))
		cell := c.cells[min(n, len(c.cells)-1)]
		if c.typ.Kind == types.Row && n == len(c.cells) {
			return errItems(c.typ)
		}
		if cell.Reset(cell.Type); d.isNull(cell.Type, item, d.markOf(item)) {
			cell.AppendNull()
		} else if err := d.appendScalar(cell, item); err != nil {
			return err
		}
		v.Data = types.AppendItem(v.Data, cell.Type, cell.Value(0))
		if err := types.CheckGrowth(len(v.Data)-int(v.Offsets[rows]), len(text)); err != nil {
			return err
		}
	}
	if v.EndBytes(); c.typ.Kind == types.Row && n < len(c.cells) {
		return errItems(c.typ)
	}
	return nil
}

func errItems(t types.Type) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "it does not have %d items with %s between them", len(t.Fields()), named(elementDelimiter))
}
