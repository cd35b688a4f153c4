package file

import (
	"bytes"
	"math"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// objects splits JSON objects that are not one to a line: those of an array,
// indented ones, or ones with nothing between them. It only counts brackets, and
// leaves syntax to the decoder.
//
// The '[' or ',' before an element is used only with the element, and the element
// only once what follows it is seen. So the text at any position shows whether an
// array is open, and a file that is cut short between two elements is noticed.
//
// Text that is no object runs up to the next line that starts with '{' and is
// indented no more than the file's first object. That keeps the objects nested in
// a damaged record from passing for records.
type objects struct {
	newline byte
	indent  int
}

var errOpenArray = sqlerr.New(sqlerr.BadFileFormat, "the file ends inside a JSON array, and may have been cut short")

func (o objects) Split(cut *format.Cut, text []byte, most int, last bool) {
	*cut = format.Cut{Records: cut.Records}
	for len(cut.Records) < most && cut.Fault == nil {
		start, inArray := o.passSeparators(cut, text)
		if start == len(text) && !inArray {
			break
		}
		var s objectScanner
		end := start + s.scan(o, text[start:])
		next := len(text) - len(bytes.TrimLeft(text[end:], jsonSpace))
		unclosed := inArray && next == len(text) && s.phase == between
		if !last && (unclosed || s.phase != between) || unclosed && len(cut.Records) > 0 {
			break
		}
		if unclosed {
			if cut.Fault = errOpenArray; start == end {
				start = cut.Used
			}
		}
		cut.Records = append(cut.Records, format.Record{Value: text[start:end], Time: vector.NoTime})
		if cut.Used = next; next < len(text) && text[next] == ']' {
			cut.Used++
		}
	}
	cut.Lines = bytes.Count(text[:cut.Used], []byte{o.newline})
}

const jsonSpace = " \t\r\n"

// passSeparators finds where the next record starts, and uses what lies before it outside any array.
func (objects) passSeparators(cut *format.Cut, text []byte) (start int, inArray bool) {
	for start = cut.Used; start < len(text); start++ {
		switch text[start] {
		case '[', ',':
			inArray = true
		case ']':
			inArray = false
		case ' ', '\t', '\r', '\n':
		default:
			return start, inArray
		}
		if !inArray {
			cut.Used = start + 1
		}
	}
	return start, inArray
}

func (o objects) Skip(text []byte, state uint64) (used int, next uint64) {
	s := objectScanner{phase: phase(state), before: byte(state >> 8), column: uint16(state >> 16), depth: uint32(state >> 32)}
	if state == 0 {
		used, _ = o.passSeparators(new(format.Cut), text)
	}
	if used += s.scan(o, text[used:]); s.phase == between {
		return used, 0
	}
	return used, uint64(s.phase) | uint64(s.before)<<8 | uint64(s.column)<<16 | uint64(s.depth)<<32
}

type phase uint8

// The phases are stored in positions.
const (
	between  phase = 0
	inObject phase = 1
	inString phase = 2
	inEscape phase = 3
	damaged  phase = 4
)

// objectScanner finds the end of one record.
type objectScanner struct {
	phase phase
	// before is the last byte outside a string that was not white space.
	before byte
	// column counts the white space that starts the line, or is midLine.
	column uint16
	depth  uint32
}

const midLine = math.MaxUint16

// scan returns how much of text belongs to the record. If that has ended, the phase is between.
func (s *objectScanner) scan(o objects, text []byte) int {
	for i, c := range text {
		switch {
		case s.phase == between:
			if s.phase, s.before, s.column, s.depth = inObject, c, midLine, 1; c != '{' {
				s.phase = damaged
			}
		case c == o.newline:
			if s.column = 0; s.phase != inObject {
				s.phase = damaged
			}
		case s.phase == inEscape:
			s.phase = inString
		case s.phase == inString:
			switch c {
			case '"':
				s.phase = inObject
			case '\\':
				s.phase = inEscape
			}
		case c <= ' ':
			s.column = min(s.column, midLine-1) + 1
		default:
			if s.phase == inObject && s.take(c) {
				s.phase = between
				return i + 1
			}
			if s.phase == damaged && c == '{' && s.column != midLine && int(s.column) <= o.indent {
				s.phase = between
				return i
			}
			s.before, s.column = c, midLine
		}
	}
	return len(text)
}

// take reports whether c closes the record.
func (s *objectScanner) take(c byte) bool {
	switch c {
	case '"':
		s.phase = inString
	case '{', '[':
		if s.depth++; s.depth == 0 || s.before != ':' && (s.depth == 2 || s.before != ',' && s.before != '[') {
			s.phase = damaged
		}
	case '}', ']':
		s.depth--
		return s.depth == 0
	}
	return false
}
