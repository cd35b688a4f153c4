package csv

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// encoder quotes only the fields that need it, and writes none that the decoder would read as another value.
type encoder struct {
	settings
	columns []connector.Column
	// special marks the bytes that call for quotes or an escape.
	special [256]bool
	// plainNumbers is set if no number or time needs them.
	plainNumbers bool
	writers      format.Pool[json.ValueWriter]
}

var errBatchTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the CSV of one batch of rows is larger than 4 GiB")

func newEncoder(spec format.Spec) (*encoder, error) {
	s, err := newSettings(spec.Options)
	if err != nil {
		return nil, err
	}
	e := &encoder{settings: s, columns: spec.Columns}
	e.writers.New = func() *json.ValueWriter { return json.NewValueWriter(nil) }
	for _, c := range []byte{s.delimiter[0], s.quote, s.escape, '\r', '\n'} {
		e.special[c] = c != 0
	}
	alphabet := "0123456789-: Z" + string(s.spelling.DecimalSeparator()) + "."
	e.plainNumbers = !strings.ContainsFunc(alphabet, func(r rune) bool { return e.special[r] }) && (s.null == "" || strings.Trim(s.null, alphabet) != "")
	return e, nil
}

func (e *encoder) header() (line []byte, err error) {
	for i, c := range e.columns {
		if i > 0 {
			line = append(line, e.delimiter...)
		}
		if line, err = e.protect(append(line, c.Name...), len(line), c.Name); err != nil {
			return nil, err
		}
	}
	return append(line, '\n'), nil
}

func (e *encoder) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	records, writer := b.NewVector(types.Of(types.Bytea)), e.writers.Get()
	defer e.writers.Put(writer)
	for row := range b.Len {
		start := len(records.Data)
		data, err := e.appendRow(records.Data, writer, cols, row)
		if data = append(data, suffix...); len(data) > math.MaxUint32 {
			err = errBatchTooLarge
		}
		if records.Data = data; err != nil {
			records.Data = data[:start]
			b.Fail(row, err)
		}
		records.EndBytes()
	}
	return records
}

func (e *encoder) appendRow(dst []byte, writer *json.ValueWriter, cols []*vector.Vector, row int) (_ []byte, err error) {
	start, filled := len(dst), false
	for i, v := range cols {
		if i > 0 {
			dst = append(dst, e.delimiter...)
		}
		if v.IsNull(row) {
			dst, filled = append(dst, e.null...), filled || e.null != ""
			continue
		}
		field := len(dst)
		switch t := &v.Type; {
		case t.Kind == types.Text:
			dst = append(dst, v.Bytes(row)...)
		case t.IsInteger():
			dst = strconv.AppendInt(dst, v.Ints[row], 10)
		case t.IsNested():
			if dst, err = e.appendNested(dst, writer, *t, v.Value(row)); err != nil {
				return dst, err
			}
		default:
			dst = e.appendScalar(dst, *t, v.Value(row))
		}
		if t := &v.Type; !e.plainNumbers || !t.IsInteger() && t.Kind != types.Decimal && !t.IsTimestamp() {
			if dst, err = e.protect(dst, field, e.columns[i].Name); err != nil {
				return dst, err
			}
		}
		filled = filled || len(dst) > field
	}
	switch {
	case filled:
	case e.quote != 0:
		dst = slices.Insert(dst, start, e.quote, e.quote) // or it would be a blank row
	case len(cols) == 1:
		return dst, sqlerr.New(sqlerr.DataException, "column %q is empty, and without quotes its row would be a blank line", e.columns[0].Name)
	}
	return dst, nil
}

func (e *encoder) appendScalar(dst []byte, t types.Type, x types.Value) []byte {
	switch t.Kind {
	case types.Bool:
		return strconv.AppendBool(dst, x.Int != 0)
	case types.Bytea:
		return base64.StdEncoding.AppendEncode(dst, x.Bytes)
	case types.Timestamp:
		return types.AppendTimestamp(dst, x.Int)
	case types.Timestamptz:
		return append(types.AppendTimestamp(dst, x.Int), 'Z')
	case types.Decimal, types.Numeric, types.Float4, types.Float8:
		start := len(dst)
		if dst = types.AppendText(dst, t, x); e.spelling.DecimalSeparator() != '.' {
			if i := bytes.IndexByte(dst[start:], '.'); i >= 0 {
				dst[start+i] = e.spelling.DecimalSeparator()
			}
		}
		return dst
	}
	return types.AppendText(dst, t, x)
}

// appendNested writes items with delimiters between them, or JSON where that would not read back.
func (e *encoder) appendNested(dst []byte, writer *json.ValueWriter, t types.Type, x types.Value) ([]byte, error) {
	start, fits, n := len(dst), isFlat(t), 0
	for items := types.Items(x.Bytes); fits && items.More(); n++ {
		if n > 0 {
			dst = append(dst, e.element...)
		}
		at, typ := len(dst), t.Item(n)
		item := items.Next(typ)
		if item.Null {
			dst = append(dst, e.null...)
		} else {
			dst = e.appendScalar(dst, typ, item)
		}
		text := dst[at:]
		fits = !bytes.ContainsAny(text, e.element) && e.isNull(typ, text, e.markOf(text)) == item.Null
	}
	if text := dst[start:]; fits && !e.isNull(t, text, quoted) && (n == 0 || len(text) > 0 && text[0] != '[' && text[0] != '{') {
		return dst, nil
	}
	return writer.Append(dst[:start], t, x)
}

// protect puts the field dst[start:] in quotes, or escapes it, if it needs that.
func (e *encoder) protect(dst []byte, start int, column string) ([]byte, error) {
	text := dst[start:]
	specials := 0
	for _, c := range text {
		if e.special[c] {
			specials++
		}
	}
	// At its ends, these could be taken for padding, a comment or a byte order mark.
	misleads := len(text) == 0 || string(text) == e.null ||
		text[0] <= ' ' || text[0] == '#' || text[0] == byteOrderMark[0] || text[len(text)-1] <= ' '
	if specials == 0 && (!misleads || e.quote == 0) {
		return dst, nil
	}
	if e.quote == 0 && e.escape == 0 {
		if !bytes.ContainsAny(text, e.delimiter+"\r\n") {
			return dst, nil
		}
		return dst, sqlerr.New(sqlerr.DataException, "column %q holds the delimiter or a line end, and %s is set", column, named(disableQuote)).
			Hint("Set %s.", named(escapeCharacter))
	}
	// The new form is built after the old, and then takes its place.
	end := len(dst)
	if e.quote != 0 {
		dst = append(dst, e.quote)
	}
	for _, c := range text {
		switch {
		case !e.special[c]:
		case c == e.quote:
			dst = append(dst, c)
		case c == e.escape, e.quote == 0:
			if dst = append(dst, e.escape); c == '\n' {
				c = 'n'
			} else if c == '\r' {
				c = 'r'
			}
		}
		dst = append(dst, c)
	}
	if e.quote != 0 {
		dst = append(dst, e.quote)
	}
	return append(dst[:start], dst[end:]...), nil
}
