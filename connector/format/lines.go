package format

import (
	"bytes"

	"github.com/asofdb/asof/exec/vector"
)

// Lines is the Splitter of text with a record on each line.
type Lines struct {
	// Newline ends a line. A carriage return before it is dropped.
	Newline byte
	// KeepBlank makes records of the lines that hold only white space.
	KeepBlank bool
}

// Split implements Splitter.
func (l Lines) Split(cut *Cut, text []byte, most int, last bool) {
	records, used, lines := cut.Records, 0, 0
	for used < len(text) && len(records) < most {
		line := text[used:]
		if n := bytes.IndexByte(line, l.Newline); n >= 0 {
			line, used, lines = line[:n], used+n+1, lines+1
		} else if last {
			used = len(text)
		} else {
			break
		}
		if len(line) > 0 && line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		if len(line) > 0 && line[0] > ' ' || l.KeepBlank || !IsBlank(line) {
			records = append(records, Record{Value: line, Time: vector.NoTime})
		}
	}
	*cut = Cut{Records: records, Used: used, Lines: lines}
}

// Skip implements Splitter.
func (l Lines) Skip(text []byte, _ uint64) (used int, next uint64) {
	if n := bytes.IndexByte(text, l.Newline); n >= 0 {
		return n + 1, 0
	}
	return len(text), 1
}

// IsBlank reports whether text holds only spaces, tabs and line ends.
func IsBlank(text []byte) bool { return len(bytes.TrimLeft(text, " \t\r\n")) == 0 }

// NewlineOf returns what ends the first line of head: '\n', with or without a
// carriage return before it, or '\r' alone. It passes over what lies between two
// of quote, unless that is 0. If head does not tell, it returns '\n' and false.
func NewlineOf(head []byte, quote byte) (newline byte, known bool) {
	quoted := false
	for i, c := range head {
		switch {
		case c == quote && c != 0:
			quoted = !quoted
		case c == '\n' && !quoted:
			return '\n', true
		case c == '\r' && !quoted && i+1 < len(head) && head[i+1] != '\n' && head[i+1] != '\r':
			return '\r', true
		}
	}
	return '\n', false
}
