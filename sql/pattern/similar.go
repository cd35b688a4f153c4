package pattern

import (
	"bytes"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

var errSeparators = sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")

// AppendSimilar appends the regular expression that a pattern of SIMILAR TO
// stands for. The escape is one character, or none.
func AppendSimilar(dst, similar, escape []byte) ([]byte, error) {
	dst = append(dst, "^(?:"...)
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	// depth counts open brackets. The members of the outermost start at dst[members].
	depth, members, escaped := 0, 0, false
	for len(similar) > 0 {
		_, width := utf8.DecodeRune(similar)
		char := similar[:width]
		similar = similar[width:]
		switch c := char[0]; {
		case escaped && c == '"' && depth == 0:
			if len(separators) == 0 {
				return dst, errSeparators
			}
			dst, separators, escaped = append(dst, separators[0]...), separators[1:], false
		case escaped:
			dst, escaped = append(append(dst, '\\'), char...), false
		case bytes.Equal(char, escape):
			escaped = true
		case c == '\\', depth == 0 && (c == '.' || c == '^' || c == '$'):
			dst = append(dst, '\\', c)
		case c == '[':
			if dst, depth = append(dst, c), depth+1; depth == 1 {
				members = len(dst)
			}
		case depth > 0:
			if c == ']' && len(dst) > members && string(dst[members:]) != "^" {
				depth--
			}
			dst = append(dst, char...)
		case c == '%':
			dst = append(dst, ".*"...)
		case c == '_':
			dst = append(dst, '.')
		case c == '(':
			dst = append(dst, "(?:"...)
		default:
			dst = append(dst, char...)
		}
	}
	return append(dst, ")$"...), nil
}
