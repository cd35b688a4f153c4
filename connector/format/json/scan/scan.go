// Package scan reads JSON text in place, checking all of it as it goes.
//
// A Scanner copies each record and puts zeros after it. No token holds a zero
// byte, so every loop stops at the end without looking for it, and may read a
// word at a time. Positions are passed in and returned. After a fault, which
// the scanner keeps, every method returns the position of the end, so that a
// caller checks Err once for a record.
package scan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// padding is how many zeros follow a record.
const padding = 32

// Scanner holds one record.
type Scanner struct {
	// Buf is the record and its padding.
	Buf []byte

	end      int
	err      error
	maxSize  int
	maxDepth int
	open     []byte // the closing brackets that Skip is waiting for
	text     []byte // the last string that had escapes
}

// New returns a scanner with the limits of env. A limit of 0 is none.
func New(env connector.Env) *Scanner {
	s := &Scanner{maxSize: math.MaxInt, maxDepth: math.MaxInt}
	if env.MaxRecordSize > 0 {
		s.maxSize = env.MaxRecordSize
	}
	if env.MaxNesting > 0 {
		s.maxDepth = env.MaxNesting
	}
	return s
}

// Start takes a record and returns the position of its first token, past any
// byte order mark.
func (s *Scanner) Start(record []byte) int {
	s.err = nil
	if len(record) > s.maxSize {
		s.err, record = format.TooLarge(int64(len(record)), s.maxSize), nil
	}
	n := len(record)
	if cap(s.Buf) < n+padding {
		s.Buf = make([]byte, 2*n+padding)
	}
	s.Buf, s.end = s.Buf[:n+padding], n
	copy(s.Buf, record)
	*(*[padding]byte)(s.Buf[n:]) = [padding]byte{}
	if Word(s.Buf, 0)&0xffffff == 0xbfbbef {
		return s.Space(3)
	}
	return s.Space(0)
}

// Finish checks that only space follows position i, and returns the first fault.
func (s *Scanner) Finish(i int) error {
	if i != s.end {
		if i = s.Space(i); i != s.end {
			s.Expected(i, "the end of the record")
		}
	}
	return s.err
}

// Shrink lets go of the memory that an unusually large record took.
func (s *Scanner) Shrink() {
	if cap(s.Buf) > 1<<20 {
		s.Buf, s.open, s.text = nil, nil, nil
	}
}

// Err returns the first fault in the record.
func (s *Scanner) Err() error { return s.err }

// Word returns the eight bytes at b[i], the first of them lowest.
func Word(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

// Space steps over white space.
func (s *Scanner) Space(i int) int {
	for {
		if c := s.Buf[i]; c > ' ' || uint64(1<<' '|1<<'\t'|1<<'\n'|1<<'\r')>>c&1 == 0 {
			return i
		}
		i++
	}
}

// IsNull reports whether the value at i is null, which takes four bytes.
func (s *Scanner) IsNull(i int) bool { return uint32(Word(s.Buf, i)) == nullWord }

const (
	nullWord  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	trueWord  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	falseWord = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
)

// Expected records that the text at i is not what the grammar allows there.
func (s *Scanner) Expected(i int, what string) int {
	if s.err != nil {
		return s.end
	}
	found := "the end of the record"
	if i < s.end {
		found = Quote(s.Buf[i:s.end], 20)
	}
	err := sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON at byte %d: expected %s, found %s", i+1, what, found)
	if i >= s.end {
		err = err.Hint("Each record must be a whole JSON value. In a file, that is one to a line.")
	}
	return s.fail(err)
}

func (s *Scanner) fail(err error) int {
	if s.err == nil {
		s.err = err
	}
	return s.end
}

// Enter checks that a value may open a level inside depth others.
func (s *Scanner) Enter(depth int) bool {
	if depth < s.maxDepth {
		return true
	}
	s.tooDeep()
	return false
}

func (s *Scanner) tooDeep() {
	s.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON is nested more than %d levels deep (limits.nesting-depth)", s.maxDepth).
		Hint("Raise limits.nesting-depth."))
}

// Quote returns about the first limit bytes of text, quoted for a message.
func Quote(text []byte, limit int) string {
	head, more := clip(text, limit)
	return fmt.Sprintf("%q%s", head, more)
}

func clip(text []byte, limit int) (head []byte, more string) {
	if len(text) <= limit {
		return text, ""
	}
	for back := 0; back < utf8.UTFMax-1 && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit], "..."
}

// Excerpt returns the start of the valid JSON from i to end, for a message.
func (s *Scanner) Excerpt(i, end int) string {
	head, more := clip(s.Buf[i:end], 80)
	return string(bytes.Join(bytes.Fields(head), []byte(" "))) + more
}
