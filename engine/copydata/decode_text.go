package copydata

import (
	"io"
	"strings"
)

// readLine puts a row of text or CSV in raw, without its line break.
func (d *Decoder) readLine() error {
	d.raw = d.raw[:0]
	for quoted, escaped := false, false; ; {
		c, err := d.in.ReadByte()
		switch {
		case err != nil && !isEnd(err):
			return err
		case err != nil && quoted:
			return malformed("unterminated CSV quoted field")
		case err != nil && len(d.raw) == 0:
			return io.EOF
		case err != nil, !quoted && !escaped && (c == '\n' || c == '\r'):
			return d.endLine(c)
		case len(d.raw) == d.maxRow:
			return d.tooLong()
		case escaped:
			escaped = false
		case !d.csv:
			escaped = c == '\\'
		case c == d.quote:
			quoted = !quoted
		default:
			escaped = quoted && c == d.escape
		}
		d.raw = append(d.raw, c)
	}
}

func (d *Decoder) endLine(last byte) error {
	if last == '\r' {
		if c, err := d.in.ReadByte(); err != nil && !isEnd(err) {
			return err
		} else if c != '\n' {
			return malformed("a carriage return was found in the data").Hint(`End lines with a line feed. In a value, write \r, or in CSV use quotes.`)
		}
	}
	if string(d.raw) == `\.` {
		return d.finish()
	}
	return nil
}

// takeText takes a field, and returns the rest of the line from its delimiter on.
func (d *Decoder) takeText(line []byte) []byte {
	start, at := len(d.data), 0
	for ; at < len(line) && line[at] != d.delimiter; at++ {
		c := line[at]
		if c == '\\' && at+1 < len(line) {
			var width int
			c, width = unescape(line[at+1:])
			at += width
		}
		d.data = append(d.data, c)
	}
	d.fields = append(d.fields, field{start, len(d.data), string(line[:at]) == d.null})
	return line[at:]
}

// unescape reads what follows a backslash.
func unescape(s []byte) (c byte, width int) {
	if c, width = leadingNumber(s, 8, 3); width > 0 {
		return c, width
	}
	if c, width = leadingNumber(s[1:], 16, 2); s[0] == 'x' && width > 0 {
		return c, width + 1
	}
	if i := strings.IndexByte(controlLetters, s[0]); i >= 0 {
		return controls[i], 1
	}
	return s[0], 1
}

func leadingNumber(s []byte, base, most int) (n byte, width int) {
	for ; width < min(most, len(s)); width++ {
		digit := max(strings.IndexByte("0123456789abcdef", s[width]), strings.IndexByte("0123456789ABCDEF", s[width]))
		if digit < 0 || digit >= base {
			break
		}
		n = n*byte(base) + byte(digit)
	}
	return n, width
}

// takeCSV is takeText for CSV.
func (d *Decoder) takeCSV(line []byte) []byte {
	start, at, quoted, everQuoted := len(d.data), 0, false, false
	for ; at < len(line) && (quoted || line[at] != d.delimiter); at++ {
		switch c := line[at]; {
		case quoted && c == d.escape && at+1 < len(line) && (line[at+1] == d.quote || line[at+1] == d.escape):
			at++
			d.data = append(d.data, line[at])
		case c == d.quote:
			quoted, everQuoted = !quoted, true
		default:
			d.data = append(d.data, c)
		}
	}
	i := len(d.fields)
	null := string(d.data[start:]) == d.null && (everQuoted && d.alsoNull[i] || !everQuoted && !d.neverNull[i])
	d.fields = append(d.fields, field{start, len(d.data), null})
	return line[at:]
}
