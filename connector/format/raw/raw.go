// Package raw is the format 'raw': each record is the value of one column.
package raw

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strconv"

	"golang.org/x/text/encoding"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Format is the format 'raw'.
var Format = format.Format{
	Name:       "raw",
	Options:    []connector.Option{charsetOption, endianness, lineDelimiter},
	NewDecoder: func(spec format.Spec) (format.Decoder, error) { return newCodec(spec) },
	NewEncoder: func(spec format.Spec) (format.Encoder, error) { return newCodec(spec) },
	Framing:    framing,
}

var (
	charsetOption = connector.Option{Key: "charset", Default: "UTF-8"}
	endianness    = connector.Option{Key: "endianness", Default: "big-endian", Values: []string{"big-endian", "little-endian"}}
	lineDelimiter = connector.Option{Key: "line-delimiter"}
)

// codec is both the decoder and the encoder.
type codec struct {
	column    connector.Column
	read      bool
	size      int // of a value, or 0 if that varies
	order     byteOrder
	charset   encoding.Encoding // nil for UTF-8, and if the column is not text
	delimiter []byte
	maxRecord int
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// sizes has the kinds that the format can hold.
var sizes = map[types.Kind]int{
	types.Text: 0, types.Bytea: 0, types.JSONB: 0, types.UUID: 0,
	types.Bool: 1, types.Int2: 2, types.Int4: 4, types.Int8: 8, types.Float4: 4, types.Float8: 8,
}

func newCodec(spec format.Spec) (_ *codec, err error) {
	if len(spec.Columns) != 1 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "format 'raw' needs exactly one physical column, and there are %d", len(spec.Columns))
	}
	c := &codec{column: spec.Columns[0], read: len(spec.Read) > 0, order: binary.BigEndian, maxRecord: cmp.Or(spec.Env.MaxRecordSize, math.MaxInt32)}
	var ok bool
	if c.size, ok = sizes[c.column.Type.Kind]; !ok {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "format 'raw' cannot hold column %q of type %s", c.column.Name, c.column.Type).
			Hint("Declare it as text, and cast it in the query.")
	}
	if endianness.Get(spec.Options) == "little-endian" {
		c.order = binary.LittleEndian
	}
	if c.charset, err = format.Charset("raw."+charsetOption.Key, charsetOption.Get(spec.Options)); err != nil {
		return nil, err
	}
	if c.size > 0 || c.column.Type.Kind == types.Bytea {
		c.charset = nil
	}
	if text, given := spec.Options[lineDelimiter.Key]; given {
		if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
			text = plain
		}
		if c.delimiter = []byte(text); text == "" || c.size > 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option 'raw.%s' needs some text, and a column of text or bytes", lineDelimiter.Key)
		}
	}
	return c, nil
}

// framing has a record on each line. The file is converted from its charset as a
// whole, since that says what a line end is.
func framing(spec format.Spec) (*format.Framing, error) {
	c, err := newCodec(spec)
	if err != nil {
		return nil, err
	}
	if c.size > 0 {
		return format.OnlyInMessages(spec)
	}
	layout := &format.Layout{
		Splitter: format.Lines{Newline: '\n', KeepBlank: true}, Newline: '\n',
		Decoder: func(spec format.Spec) (format.Decoder, error) {
			c, err := newCodec(spec)
			if err == nil {
				c.charset = nil
			}
			return c, err
		},
	}
	if bytes.Contains(c.delimiter, []byte("\n")) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a file is always cut into lines, so 'raw.%s' cannot hold a line end", lineDelimiter.Key).
			Hint("Leave the option out.")
	}
	return &format.Framing{Charset: c.charset, Suffix: "\n", Inspect: func([]byte, bool) (*format.Layout, error) { return layout, nil }}, nil
}
