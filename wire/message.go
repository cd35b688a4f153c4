package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

var be = binary.BigEndian

// readHeader returns the type of the next message, and the size of its body.
func readHeader(in *bufio.Reader) (kind byte, size int, err error) {
	header, err := in.Peek(5)
	if err != nil {
		return 0, 0, err
	}
	kind, length := header[0], int32(be.Uint32(header[1:]))
	if length < 4 {
		return 0, 0, sqlerr.New(sqlerr.ProtocolViolation, "invalid message length %d", length)
	}
	_, err = in.Discard(5)
	return kind, int(length) - 4, err
}

// readBody reads into buf, which grows only as the bytes arrive: a length alone costs no memory.
func readBody(in io.Reader, buf []byte, size int) ([]byte, error) {
	for buf = buf[:0]; len(buf) < size; {
		start := len(buf)
		more := min(size-start, max(start, readAhead))
		buf = slices.Grow(buf, more)[:start+more]
		if _, err := io.ReadFull(in, buf[start:]); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// fields takes a message's body apart. Past its end it reads zeros, and end then fails.
type fields struct {
	rest   []byte
	broken bool
}

func (f *fields) take(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.broken = true
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number(size int) (n uint32) {
	for _, b := range f.take(size) {
		n = n<<8 | uint32(b)
	}
	return n
}

func (f *fields) string() string {
	s := f.take(bytes.IndexByte(f.rest, 0))
	f.take(1)
	return string(s)
}

// list reads a count, and that many numbers of a size.
func (f *fields) list(size int) (numbers []uint32) {
	for n := f.number(2); n > 0 && !f.broken; n-- {
		numbers = append(numbers, f.number(size))
	}
	return numbers
}

// values reads a count, and that many values, of which NULL is nil. They are borrowed.
func (f *fields) values() (values [][]byte) {
	for n := f.number(2); n > 0 && !f.broken; n-- {
		var value []byte
		if size := int32(f.number(4)); size != -1 {
			value = f.take(int(size))
		}
		values = append(values, value)
	}
	return values
}

// end checks that the body was exactly its fields.
func (f *fields) end(name string) error {
	if f.broken || len(f.rest) > 0 {
		return fatalError{sqlerr.New(sqlerr.ProtocolViolation, "invalid %s message: its fields do not fill its length", name)}
	}
	return nil
}

// fatalError is an error after which the connection cannot go on.
type fatalError struct{ error }

func (f fatalError) Unwrap() error { return f.error }

func checkEncoding(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	at := 0
	for {
		r, width := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError && width == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[at]).
				Hint("Byte %d of the query is not UTF-8, the only encoding that the server reads.", at+1)
		}
		at += width
	}
}
