package sql

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

func (l *lexer) quotedName(quote byte) string {
	start := l.pos()
	for n := 1; ; n++ {
		switch c := l.byteAt(n); {
		case c == 0:
			fail(syntaxError(start, "unterminated quoted identifier", "Close the name with "+string(quote)+"."))
		case c == quote && l.byteAt(n+1) == quote:
			n++
		case c == quote && n == 1:
			fail(syntaxError(start, "zero-length delimited identifier", "These quotes enclose a name. An empty string is ''."))
		case c == quote:
			q := string(quote)
			return strings.ReplaceAll(l.take(n + 1)[1:n], q+q, q)
		}
	}
}

// quotedString reads a string from its opening quote. With escapes, which an E
// before the quote asks for, a backslash is special.
func (l *lexer) quotedString(escapes bool) string {
	start, special := l.pos(), "'"
	if escapes {
		start, special = start-1, `'\`
	}
	l.offset++
	var value []byte
	for {
		n := strings.IndexAny(l.src[l.offset:], special)
		if n < 0 {
			fail(syntaxError(start, "unterminated quoted string", "Close the string with '. A quote inside it is written twice."))
		}
		run := l.take(n)
		switch {
		case l.take(1) == `\`:
			value = l.escape(append(value, run...))
		case l.byteAt(0) == '\'':
			value = append(append(value, run...), l.take(1)...)
		case l.continuesString():
			value = append(value, run...)
		case value == nil:
			return run
		default:
			return checkedString(start, append(value, run...))
		}
	}
}

func checkedString(pos sqlerr.Pos, value []byte) string {
	s := string(value)
	if i := firstBadByte(s); i >= 0 {
		fail(badByte(pos, s[i]))
	}
	return s
}

// continuesString moves past the opening quote of a string that only space
// with a line break parts from the last one. SQL joins the two.
func (l *lexer) continuesString() bool {
	for n, broken := 0, false; ; {
		switch c := l.byteAt(n); {
		case isSpace(c):
			broken = broken || !isInLine(c)
			n++
		case c == '-' && l.byteAt(n+1) == '-':
			n = l.span(n, isInLine)
		case c == '\'' && broken:
			l.offset += n + 1
			return true
		default:
			return false
		}
	}
}

// escape appends what the text after a backslash stands for.
func (l *lexer) escape(value []byte) []byte {
	c := l.byteAt(0)
	switch i := strings.IndexByte("bfnrt", c); {
	case c == 0:
		return value
	case i >= 0:
		l.offset++
		return append(value, "\b\f\n\r\t"[i])
	case c == 'u' || c == 'U':
		return utf8.AppendRune(value, l.unicodeEscape())
	case c == 'x' && isHex(l.byteAt(1)):
		l.offset++
		return append(value, byte(l.digits(2, 16, isHex)))
	case isOctal(c):
		return append(value, byte(l.digits(3, 8, isOctal)))
	default:
		return append(value, l.take(1)...)
	}
}

func (l *lexer) unicodeEscape() rune {
	pos := l.pos() - 1
	r := l.codePoint()
	if utf16.IsSurrogate(r) {
		var low rune
		if l.startsWith(`\u`) || l.startsWith(`\U`) {
			l.offset++
			low = l.codePoint()
		}
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			fail(syntaxError(pos, "invalid Unicode surrogate pair", `Write the whole character as \UXXXXXXXX.`))
		}
	}
	if r == 0 || !utf8.ValidRune(r) {
		fail(syntaxError(pos, "invalid Unicode escape value", "A code point is from 1 to 10FFFF."))
	}
	return r
}

// codePoint reads uXXXX or UXXXXXXXX.
func (l *lexer) codePoint() rune {
	pos, width := l.pos()-1, 4
	if l.take(1) == "U" {
		width = 8
	}
	start := l.offset
	r := rune(l.digits(width, 16, isHex))
	if l.offset-start < width {
		fail(sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").At(pos).Hint(`Write \uXXXX or \UXXXXXXXX.`))
	}
	return r
}

// digits reads a number of at most so many digits. With none, it is zero.
func (l *lexer) digits(most, base int, class func(byte) bool) uint64 {
	n := 0
	for n < most && class(l.byteAt(n)) {
		n++
	}
	value, _ := strconv.ParseUint(l.take(n), base, 32)
	return value
}

// dollar reads a parameter, or a string between two tags such as $$ or $a$.
func (l *lexer) dollar() (tokenKind, string) {
	if isDigit(l.byteAt(1)) {
		return parameterToken, l.take(l.span(1, isDigit))
	}
	start := l.pos()
	n := l.span(1, func(c byte) bool { return isLetter(c) || isDigit(c) })
	if l.byteAt(n) != '$' {
		fail(syntaxError(start, `syntax error at or near "$"`, "A dollar sign starts a parameter, $1, or a string, $$text$$."))
	}
	tag := l.take(n + 1)
	value, _, closed := strings.Cut(l.src[l.offset:], tag)
	if !closed {
		fail(syntaxError(start, "unterminated dollar-quoted string", "Close the string with the tag that opened it."))
	}
	l.offset += len(value) + len(tag)
	return stringToken, value
}

func isOctal(c byte) bool { return '0' <= c && c <= '7' }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
