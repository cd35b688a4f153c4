package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/asofdb/asof/sql/sqlerr"
)

// fields is one record cut into its fields. Its memory is used again for the next.
type fields struct {
	// Field i is text[bounds[i]:bounds[i+1]-1].
	text   []byte
	bounds []int32
	// marks has one for each field, or none if the record is plain.
	marks []mark
	// rest is what follows the delimiter after the last field that was wanted, or nil.
	rest []byte
	// unusual is set if the record may hold a control character, or one beyond ASCII.
	unusual bool

	unquoted []byte
}

type mark uint8

const (
	bare mark = iota
	quoted
	nullMark
)

func (f *fields) count() int { return len(f.bounds) - 1 }

func (f *fields) at(i int) []byte { return f.text[f.bounds[i] : f.bounds[i+1]-1] }

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// zeroBytes sets the top bit of exactly those bytes of w that are 0.
func zeroBytes(w uint64) uint64 { return ^((w&^highs + ^uint64(highs)) | w) & highs }

// cut finds up to most fields of a record, where most is at least 1.
func (f *fields) cut(d *dialect, record []byte, most int) error {
	if cap(f.bounds) < most+9 {
		f.bounds = make([]int32, most+9)
	}
	if len(d.delimiter) == 1 && d.escape == 0 && !d.trimLeft && f.cutPlain(d, record, most) {
		return nil
	}
	return f.cutQuoted(d, record, most)
}

// cutPlain looks at eight bytes at a time. It gives up on a record that has a quote, or too many fields.
func (f *fields) cutPlain(d *dialect, record []byte, most int) bool {
	delimiters, quotes := uint64(d.delimiter[0])*ones, uint64(d.quote)*ones
	bounds, n := f.bounds[:cap(f.bounds)], 1
	var unusual uint64
	for i := 0; i < len(record); i += 8 {
		var w, valid uint64
		if left := len(record) - i; left >= 8 {
			w, valid = binary.LittleEndian.Uint64(record[i:]), highs
		} else {
			for k, c := range record[i:] {
				w |= uint64(c) << (8 * k & 63)
			}
			valid = highs >> (8 * (8 - left) & 63)
		}
		if zeroBytes(w^quotes)&valid != 0 || n > most {
			return false
		}
		found := zeroBytes(w^delimiters) & valid
		unusual |= (w | zeroBytes(w&(0xe0*ones))) & valid &^ found
		for ; found != 0; found &= found - 1 {
			bounds[n] = int32(i + bits.TrailingZeros64(found)>>3 + 1)
			n++
		}
	}
	bounds[0], bounds[n] = 0, int32(len(record)+1)
	f.text, f.bounds, f.marks, f.rest, f.unusual = record, bounds[:n+1], f.marks[:0], nil, unusual != 0
	return n <= most
}

var (
	errOpenQuote = sqlerr.New(sqlerr.BadFileFormat, "a quote is never closed; if quotes are plain text here, set %s", named(disableQuote))
	errPastQuote = sqlerr.New(sqlerr.BadFileFormat, "text follows a closing quote; if quotes inside a field are not doubled, set %s or %s",
		named(escapeCharacter), named(disableQuote))
)

// cutQuoted copies the fields without their quotes and escapes.
func (f *fields) cutQuoted(d *dialect, rest []byte, most int) (err error) {
	f.unquoted, f.bounds, f.marks, f.rest, f.unusual = f.unquoted[:0], append(f.bounds[:0], 0), f.marks[:0], nil, true
	for more := true; more; {
		if len(f.marks) == most {
			f.rest = rest
			break
		}
		for d.trimLeft && len(rest) > 0 && d.isSpace(rest[0]) {
			rest = rest[1:]
		}
		m := quoted
		if len(rest) == 0 || rest[0] != d.quote || d.quote == 0 {
			rest, m = f.takeBare(d, rest)
		} else if rest, err = f.takeQuoted(d, rest[1:]); err != nil {
			return err
		}
		if more = len(rest) > 0; more {
			if !d.startsWithDelimiter(rest) {
				return errPastQuote
			}
			rest = rest[len(d.delimiter):]
		}
		f.unquoted = append(f.unquoted, ',')
		f.bounds, f.marks = append(f.bounds, int32(len(f.unquoted))), append(f.marks, m)
	}
	f.text = f.unquoted
	return nil
}

func (d *dialect) startsWithDelimiter(text []byte) bool {
	return text[0] == d.delimiter[0] && (len(d.delimiter) == 1 || bytes.HasPrefix(text, []byte(d.delimiter)))
}

// takeBare copies a field that is not in quotes, and returns what follows it.
func (f *fields) takeBare(d *dialect, text []byte) (rest []byte, m mark) {
	i, end, kept := 0, 0, len(f.unquoted) // end and kept leave out the spaces to trim
	for ; i < len(text) && !d.startsWithDelimiter(text[i:]); i++ {
		c := text[i]
		trimmed := d.trimRight && d.isSpace(c)
		if c == d.escape && c != 0 && i+1 < len(text) {
			i++
			c = unescaped(text[i])
		}
		if f.unquoted = append(f.unquoted, c); !trimmed {
			end, kept = i+1, len(f.unquoted)
		}
	}
	if f.unquoted = f.unquoted[:kept]; d.hasNull && string(text[:end]) == d.null {
		m = nullMark
	}
	return text[i:], m
}

// takeQuoted copies a field from after its first quote, and returns what follows its last.
func (f *fields) takeQuoted(d *dialect, text []byte) (rest []byte, err error) {
	for {
		n := d.nextSpecial(text)
		f.unquoted, text = append(f.unquoted, text[:n]...), text[n:]
		switch {
		case n > 0:
		case len(text) == 0, len(text) == 1 && text[0] != d.quote:
			return nil, errOpenQuote
		case text[0] != d.quote:
			f.unquoted, text = append(f.unquoted, unescaped(text[1])), text[2:]
		case len(text) > 1 && text[1] == d.quote:
			f.unquoted, text = append(f.unquoted, d.quote), text[2:]
		default:
			for text = text[1:]; len(text) > 0 && d.isSpace(text[0]); {
				text = text[1:]
			}
			return text, nil
		}
	}
}

func unescaped(c byte) byte {
	switch c {
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return c
}

// isEmpty reports whether text, which is some fields, has nothing in them.
func (d *dialect) isEmpty(text []byte) bool {
	for len(text) > 0 {
		switch {
		case d.startsWithDelimiter(text):
			text = text[len(d.delimiter):]
		case d.isSpace(text[0]):
			text = text[1:]
		default:
			return false
		}
	}
	return true
}
