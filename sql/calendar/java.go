package calendar

import (
	"bytes"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// JavaTemplate is a format of Flink's functions, such as yyyy-MM-dd HH:mm:ss. It never changes.
type JavaTemplate struct{ pieces []piece }

var javaLetters = map[byte]part{
	'y': year, 'u': year, 'M': month, 'd': day, 'D': yearDay, 'E': dayName, 'a': meridiem,
	'H': hour24, 'h': hour12, 'm': minute, 's': second, 'S': fraction, 'X': zoneOffset, 'Z': zoneOffset,
}

// NewJavaTemplate reads a template.
func NewJavaTemplate(s string) (*JavaTemplate, error) {
	t := new(JavaTemplate)
	for quoted := false; s != "" || quoted; {
		switch {
		case s == "":
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "a quote in the date format is not closed").Hint("Write two for one that stands for itself.")
		case strings.HasPrefix(s, "''"):
			t.pieces, s = append(t.pieces, piece{text: "'"}), s[2:]
		case s[0] == '\'':
			quoted, s = !quoted, s[1:]
		case quoted || !isLetter(s[0]) && s[0] != '[':
			t.pieces = append(t.pieces, piece{text: cutCharacter(&s)})
		default:
			n := len(s) - len(strings.TrimLeft(s, s[:1]))
			p := piece{part: javaLetters[s[0]], text: s[:n], width: n}
			if p.part == literal || n > 4 && p.part != fraction || n > 9 || p.part == zoneOffset && n > 3 {
				return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%q in a date format is not supported", p.text).
					Hint("The letters are y, M, d, D, E, a, H, h, m, s, S, X and Z. Put other text in single quotes.")
			}
			if p.part == month && n > 2 {
				p.part = monthName
			}
			if p.part == monthName || p.part == dayName {
				p.width = 3 + 6*int(truth(n == 4))
			}
			t.pieces, s = append(t.pieces, p), s[n:]
		}
	}
	return t, nil
}

// Append writes a timestamp in UTC.
func (t *JavaTemplate) Append(dst []byte, micros int64) []byte {
	m := momentOf(micros)
	for i := range t.pieces {
		switch p := &t.pieces[i]; {
		case p.part == literal:
			dst = append(dst, p.text...)
		case p.part == monthName || p.part == dayName:
			name := monthNames[m.month-1]
			if p.part == dayName {
				name = dayNames[weekday(m.date)]
			}
			dst = append(dst, name[:min(len(name), p.width)]...)
		case p.part == meridiem:
			dst = append(dst, meridiems[Hour.OfClock(m.clock)/12]...)
		case p.part == zoneOffset && p.text[0] == 'X':
			dst = append(dst, 'Z')
		case p.part == zoneOffset:
			dst = append(dst, "+0000"...)
		case p.part == fraction:
			dst = appendPadded(dst, m.clock%types.MicrosPerSecond*1000/types.Pow10(int32(9-p.width)), p.width)
		case p.part == year && p.width == 2:
			dst = appendPadded(dst, m.year%100, 2)
		default:
			dst = appendPadded(dst, m.number(p), p.width)
		}
	}
	return dst
}

// cutDigits takes up to most digits from the start of s.
func cutDigits(s []byte, most int) (n int64, length int) {
	for ; length < min(most, len(s)) && isDigit(s[length]); length++ {
		n = 10*n + int64(s[length]-'0')
	}
	return n, length
}

// readOffset reads Z, or a sign and then HH, HHMM or HH:MM.
func (r *reader) readOffset() bool {
	if len(r.rest) == 0 || r.rest[0] != '+' && r.rest[0] != '-' {
		rest, ok := bytes.CutPrefix(r.rest, []byte("Z"))
		r.rest = rest
		return ok
	}
	hours, length := cutDigits(r.rest[1:], 2)
	r.behind, r.rest = r.rest[0] == '-', bytes.TrimPrefix(r.rest[1+length:], []byte(":"))
	minutes, more := cutDigits(r.rest, 2)
	r.fields[zoneHours], r.fields[zoneMinutes], r.rest = hours, minutes, r.rest[more:]
	return length == 2
}

// Read is like Template.Read, but the text must fit to its end, and a fault has no message.
func (t *JavaTemplate) Read(text []byte) (local, ahead int64, ok bool) {
	r := reader{rest: text}
	f := &r.fields
	f[year], ok = 1970, true
	for i := 0; i < len(t.pieces) && ok; i++ {
		var n int64
		switch p := &t.pieces[i]; p.part {
		case literal:
			r.rest, ok = bytes.CutPrefix(r.rest, []byte(p.text))
		case monthName:
			f[month], r.rest = cutName(r.rest, monthNames, p.width)
			ok = f[month] > 0
		case dayName:
			n, r.rest = cutName(r.rest, dayNames, p.width)
			ok = n > 0
		case meridiem:
			n, r.rest = cutName(r.rest, meridiems[:2], 2)
			f[meridiem], ok = n-1, n > 0
		case zoneOffset:
			ok = r.readOffset()
		default:
			ok = r.readJavaNumber(p, i+1 < len(t.pieces) && t.pieces[i+1].isNumber())
		}
	}
	if !ok || len(r.rest) > 0 {
		return 0, 0, false
	}
	local, ahead, err := r.assemble(text)
	return local, ahead, err == nil
}

func (r *reader) readJavaNumber(p *piece, fixed bool) bool {
	most := 9
	if fixed {
		most = p.width
	}
	n, length := cutDigits(r.rest, most)
	r.rest = r.rest[length:]
	switch slot := &r.fields[p.part]; {
	case p.part == fraction:
		*slot = n * types.Pow10(int32(9-length)) / 1000
	case p.part == hour12:
		r.fields[hour24], r.twelveHours = n, true
	case p.part == year && p.width == 2 && length == 2:
		*slot = 2000 + n
	case n == 0 && (p.part == month || p.part == day || p.part == yearDay):
		return false
	default:
		*slot = n
	}
	return length > 0
}
