package expr

import (
	"bytes"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	errPatternEnd = sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character").
			Hint("Write the escape character twice to match it.")
	errEscapeString = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
			Hint("Escape string must be empty or one character.")
)

func like(ignoreCase bool) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		a, negated := alphabetOf(c), c.Func.Name[0] == '!'
		return toSlot(func(args []operand, i int) (int64, error) {
			matches, err := a.match(args[0].bytes(i), args[1].bytes(i), ignoreCase)
			return truth(matches != negated), err
		})
	}
}

// match goes back only to the latest %, which is enough, so it takes at most
// len(s) * len(pattern) steps.
func (a alphabet) match(s, pattern []byte, ignoreCase bool) (bool, error) {
	var retryText, retryPattern []byte
	for len(s) > 0 {
		var want byte
		if len(pattern) > 0 {
			want = pattern[0]
		}
		switch want {
		case '%':
			if pattern = pattern[1:]; len(pattern) == 0 {
				return true, nil
			}
			retryText, retryPattern = s, pattern
			continue
		case '_':
			s, pattern = s[a.width(s):], pattern[1:]
			continue
		case '\\':
			if pattern = pattern[1:]; len(pattern) == 0 {
				return false, errPatternEnd
			}
			want = pattern[0]
		}
		switch {
		case len(pattern) > 0 && (s[0] == want || ignoreCase && s[0]^want == 0x20 && want|0x20-'a' < 26):
			s, pattern = s[1:], pattern[1:]
		case retryPattern == nil:
			return false, nil
		default:
			retryText = retryText[a.width(retryText):]
			s, pattern = retryText, retryPattern
		}
	}
	return len(bytes.TrimLeft(pattern, "%")) == 0, nil
}

// likeEscape rewrites a pattern that has its own escape, or none, to use the backslash.
func likeEscape(c *scalar.Call) kernel {
	a := alphabetOf(c)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		pattern, escape := args[0].bytes(i), args[1].bytes(i)
		if len(escape) > 0 && a.width(escape) < len(escape) {
			return dst, errEscapeString
		}
		for escaped := false; len(pattern) > 0; {
			char := pattern[:a.width(pattern)]
			pattern = pattern[len(char):]
			switch {
			case escaped:
				dst, escaped = append(dst, char...), false
			case bytes.Equal(char, escape):
				dst, escaped = append(dst, '\\'), true
			case char[0] == '\\':
				dst = append(dst, `\\`...)
			default:
				dst = append(dst, char...)
			}
		}
		return dst, nil
	})
}
