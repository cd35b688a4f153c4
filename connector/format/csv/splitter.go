package csv

import (
	"bytes"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
)

// The states of the search for a record's end. They are stored in positions.
// Above them a state counts the bytes of a longer delimiter that have been seen.
const (
	atRecord uint64 = iota
	atField
	inField
	inQuotes
	afterQuote // in quotes, unless no second one follows
	inFieldEscape
	inQuotesEscape
	inComment

	stateBits = 3
)

// Split implements format.Splitter. Blank lines and comments make no records.
func (d *dialect) Split(cut *format.Cut, text []byte, most int, last bool) {
	records, used, lines := cut.Records, 0, 0
	special := -1 // where the next quote or escape is
	for used < len(text) && len(records) < most {
		rest := text[used:]
		n := bytes.IndexByte(rest, d.newline) + 1
		if special < used {
			special = used + d.nextSpecial(rest)
		}
		if n > 0 && special >= used+n {
			lines++
		} else {
			var state uint64
			if n, state = d.Skip(rest, atRecord); state != atRecord && !last {
				break
			}
			lines += bytes.Count(rest[:n], []byte{d.newline})
		}
		used += n
		if line := d.trimEnd(rest[:n]); len(line) > 0 && line[0] > '#' || !d.isIgnored(line) {
			records = append(records, format.Record{Value: line, Time: vector.NoTime})
		}
	}
	*cut = format.Cut{Records: records, Used: used, Lines: lines}
}

// nextSpecial returns an index before which there is no quote or escape. It does not look far.
func (d *dialect) nextSpecial(text []byte) int {
	text = text[:min(len(text), 16<<10)]
	for _, c := range [...]byte{d.escape, d.quote} {
		if c == 0 {
			continue
		}
		if i := bytes.IndexByte(text, c); i >= 0 {
			text = text[:i]
		}
	}
	return len(text)
}

func (d *dialect) trimEnd(line []byte) []byte {
	if n := len(line); n > 0 && line[n-1] == d.newline {
		line = line[:n-1]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line
}

func (d *dialect) isIgnored(line []byte) bool {
	return len(line) == 0 || d.comments && line[0] == '#' || format.IsBlank(line) && !bytes.Contains(line, []byte(d.delimiter))
}

// Skip implements format.Splitter. A quote counts only at the start of a field.
func (d *dialect) Skip(text []byte, state uint64) (used int, next uint64) {
	state, matched := state&(1<<stateBits-1), int(state>>stateBits)%len(d.delimiter)
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch state {
		case inQuotes:
			if n := d.nextSpecial(text[i:]); n > 0 {
				i += n - 1
			} else if state = inQuotesEscape; c == d.quote {
				state = afterQuote
			}
			continue
		case inQuotesEscape:
			state = inQuotes
			continue
		case inFieldEscape:
			state = inField
			continue
		}
		if c != d.delimiter[matched] {
			matched = 0
		}
		switch {
		case c == d.newline:
			return i + 1, atRecord
		case state == inComment, state == atRecord && d.comments && c == '#':
			state = inComment
		case c == d.delimiter[matched]:
			if state, matched = inField, matched+1; matched == len(d.delimiter) {
				state, matched = atField, 0
			}
		case c == 0:
			state = inField
		case c == d.quote && state != inField:
			state = inQuotes
		case c == d.escape:
			state = inFieldEscape
		case d.trimLeft && state <= atField && d.isSpace(c):
			state = atField
		default:
			state = inField
		}
	}
	return len(text), state | uint64(matched)<<stateBits
}

func (d *dialect) isSpace(c byte) bool { return (c == ' ' || c == '\t') && c != d.delimiter[0] }
