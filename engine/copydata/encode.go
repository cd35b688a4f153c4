package copydata

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// The characters that the text format writes as a backslash and a letter.
const (
	controls       = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// Encoder writes rows, each in one call of a function that borrows it.
type Encoder struct {
	Format
	columns    []types.Column
	quoted     []bool
	send       func([]byte)
	line, text []byte
}

// NewEncoder returns an encoder, on which Begin is called first and End last.
func NewEncoder(f Format, columns []types.Column, send func([]byte)) (*Encoder, error) {
	quoted, err := marked(columns, f.forceQuote)
	return &Encoder{Format: f, columns: columns, quoted: quoted, send: send}, err
}

// Begin writes the header. That of the binary format goes out with what follows it.
func (e *Encoder) Begin() {
	if e.Binary {
		e.line = binary.BigEndian.AppendUint64([]byte(binarySignature), 0)
	}
	if !e.header {
		return
	}
	for i, c := range e.columns {
		e.separate(i)
		e.appendField([]byte(c.Name), false)
	}
	e.endLine()
}

// Encode writes the rows of b.
func (e *Encoder) Encode(b *vector.Batch) (err error) {
	for row := range b.Len {
		if e.Binary {
			e.line = binary.BigEndian.AppendUint16(e.line, uint16(len(b.Cols)))
		}
		for i, v := range b.Cols {
			switch e.separate(i); {
			case e.Binary:
				if e.line, err = types.AppendBinaryField(e.line, v.Type, v.Value(row)); err != nil {
					return err
				}
			case v.IsNull(row):
				e.line = append(e.line, e.null...)
			default:
				e.text = types.AppendText(e.text[:0], v.Type, v.Value(row))
				e.appendField(e.text, e.quoted[i])
			}
		}
		e.endLine()
	}
	return nil
}

// End writes the trailer, if the format has one.
func (e *Encoder) End() {
	if e.Binary {
		e.send(append(e.line, 0xff, 0xff))
	}
}

func (e *Encoder) separate(column int) {
	if column > 0 && !e.Binary {
		e.line = append(e.line, e.delimiter)
	}
}

func (e *Encoder) endLine() {
	if !e.Binary {
		e.line = append(e.line, '\n')
	}
	e.send(e.line)
	e.line = e.line[:0]
}

func (e *Encoder) appendField(text []byte, quoted bool) {
	if !e.csv {
		e.appendEscaped(text)
		return
	}
	// Alone on its line, \. would end the data.
	quoted = quoted || string(text) == e.null || len(e.columns) == 1 && string(text) == `\.` ||
		bytes.IndexByte(text, e.delimiter) >= 0 || bytes.IndexByte(text, e.quote) >= 0 || bytes.ContainsAny(text, "\r\n")
	if !quoted {
		e.line = append(e.line, text...)
		return
	}
	e.line = append(e.line, e.quote)
	for _, c := range text {
		if c == e.quote || c == e.escape {
			e.line = append(e.line, e.escape)
		}
		e.line = append(e.line, c)
	}
	e.line = append(e.line, e.quote)
}

func (e *Encoder) appendEscaped(text []byte) {
	for _, c := range text {
		switch {
		case c >= '\b' && c <= '\r':
			e.line = append(e.line, '\\', controlLetters[strings.IndexByte(controls, c)])
		case c == '\\' || c == e.delimiter:
			e.line = append(e.line, '\\', c)
		default:
			e.line = append(e.line, c)
		}
	}
}
