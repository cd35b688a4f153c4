package sql

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

// lexer cuts text into tokens by the rules of Postgres 15, with two additions
// from Flink: backticks quote a name, and a comment that starts with + is a hint.
type lexer struct {
	src    string
	offset int
}

func checkEncoding(text string) {
	if i := firstBadByte(text); i >= 0 {
		fail(badByte(sqlerr.Pos(i+1), text[i]))
	}
}

// firstBadByte returns the index of the first byte that is zero or not UTF-8, or -1.
func firstBadByte(s string) int {
	for i, r := range s {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

func badByte(pos sqlerr.Pos, b byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, b).
		At(pos).Hint("Text must be UTF-8, without zero bytes.")
}

// statement appends the tokens of the next statement, the last of which is an
// endToken, and returns its hints apart.
func (l *lexer) statement(tokens []token, maxSize int) ([]token, []hint) {
	var hints []hint
	first := -1
	for {
		l.skipSpace()
		if first < 0 {
			first = l.offset
		}
		t := l.next()
		if t.kind == endToken {
			return append(tokens, t), hints
		}
		if l.offset-first > maxSize {
			fail(tooLong(first, maxSize))
		}
		if t.kind == hintToken {
			hints = append(hints, readHint(l.src, t, len(tokens)))
			continue
		}
		if len(tokens) == cap(tokens) {
			// append grows a long slice by a quarter, and so copies it many times.
			tokens = slices.Grow(tokens, len(tokens)+32)
		}
		tokens = append(tokens, t)
	}
}

// next returns the token that starts at the offset.
func (l *lexer) next() token {
	start := l.offset
	kind, text := l.scan()
	return token{kind: kind, text: text, start: start, size: int32(l.offset - start)}
}

func (l *lexer) scan() (tokenKind, string) {
	c, d := l.byteAt(0), l.byteAt(1)
	switch {
	case l.offset == len(l.src):
		return endToken, ""
	case c == ';':
		return endToken, l.take(1)
	case c == '(' || c == ')' || c == ',' || c == '[' || c == ']':
		return symbolToken, l.take(1)
	case isDigit(c) || c == '.' && isDigit(d):
		return numberToken, l.number()
	case c == '\'':
		return stringToken, l.quotedString(false)
	case isLetter(c):
		return l.word()
	case c == '"' || c == '`':
		return quotedToken, l.quotedName(c)
	case c == '$':
		return l.dollar()
	case c == ':' && (d == ':' || d == '='):
		return symbolToken, l.take(2)
	case c == '.' || c == ':':
		return symbolToken, l.take(1)
	case l.startsWith("/*+"):
		l.blockComment(true)
		return hintToken, ""
	case isOperatorByte(c):
		return l.operator()
	}
	fail(syntaxError(l.pos(), "syntax error at or near "+strconv.Quote(string(rune(c))), "This character can stand only in a string or a quoted name."))
	return endToken, ""
}

func (l *lexer) pos() sqlerr.Pos { return sqlerr.Pos(l.offset + 1) }

// byteAt returns the byte n past the offset, or 0 past the end.
func (l *lexer) byteAt(n int) byte {
	if l.offset+n < len(l.src) {
		return l.src[l.offset+n]
	}
	return 0
}

func (l *lexer) startsWith(s string) bool { return strings.HasPrefix(l.src[l.offset:], s) }

func (l *lexer) take(n int) string {
	l.offset += n
	return l.src[l.offset-n : l.offset]
}

// span returns the first distance from n on whose byte is not in the class.
func (l *lexer) span(n int, class func(byte) bool) int {
	for class(l.byteAt(n)) {
		n++
	}
	return n
}

func (l *lexer) skipSpace() {
	for {
		switch c := l.byteAt(0); {
		case isSpace(c):
			l.offset++
		case c == '-' && l.byteAt(1) == '-':
			l.offset += l.span(0, isInLine)
		case c == '/' && l.byteAt(1) == '*' && l.byteAt(2) != '+':
			l.blockComment(false)
		default:
			return
		}
	}
}

// blockComment skips a comment, and those nested in it. Among the arguments of
// a hint it passes over strings, since a path may hold /*.
func (l *lexer) blockComment(isHint bool) {
	start := l.pos()
	l.offset += 2
	parentheses, inString := 0, false
	for depth := 1; depth > 0; {
		switch c := l.byteAt(0); {
		case c == 0:
			fail(syntaxError(start, "unterminated /* comment", "Close the comment with */. Comments nest."))
		case c == '\'' && parentheses > 0:
			inString = !inString
			l.offset++
		case inString:
			l.offset++
		case l.startsWith("/*"):
			depth++
			l.offset += 2
		case l.startsWith("*/"):
			depth--
			l.offset += 2
		default:
			if isHint && c == '(' {
				parentheses++
			} else if c == ')' {
				parentheses = max(parentheses-1, 0)
			}
			l.offset++
		}
	}
}

func (l *lexer) word() (tokenKind, string) {
	c := l.byteAt(0) | 0x20
	switch quote := l.byteAt(1) == '\''; {
	case quote && c == 'e':
		l.offset++
		return stringToken, l.quotedString(true)
	case quote && (c == 'b' || c == 'x'):
		fail(notSupported(l.pos(), "a bit string", `For bytes, write '\x1f'::bytea.`))
	case quote && c == 'n':
		fail(notSupported(l.pos(), "a national character string", "Leave out the N: every string is Unicode."))
	case c == 'u' && l.byteAt(1) == '&' && (l.byteAt(2) == '\'' || l.byteAt(2) == '"'):
		fail(notSupported(l.pos(), "U& quoting", `Write the characters themselves, or a string such as E'\u00e9'.`))
	}
	return wordToken, fold(l.take(l.span(0, isWordByte)))
}

func (l *lexer) number() string {
	n := l.span(0, isDigit)
	if l.byteAt(n) == '.' {
		n = l.span(n+1, isDigit)
	}
	if l.byteAt(n)|0x20 == 'e' {
		digits := n + 1
		if c := l.byteAt(digits); c == '+' || c == '-' {
			digits++
		}
		if isDigit(l.byteAt(digits)) {
			n = l.span(digits, isDigit)
		}
	}
	if isLetter(l.byteAt(n)) {
		fail(syntaxError(l.pos(), "trailing junk after numeric literal",
			"Put a space after the number, or quotes around a value such as '5s'."))
	}
	return l.take(n)
}

func (l *lexer) operator() (tokenKind, string) {
	const longest = 1024
	n := 1
	for ; isOperatorByte(l.byteAt(n)); n++ {
		if c, d := l.byteAt(n), l.byteAt(n+1); c == '-' && d == '-' || c == '/' && d == '*' {
			break
		}
		if n == longest {
			fail(syntaxError(l.pos(), "operator too long", "Put spaces between operators."))
		}
	}
	// An operator of standard SQL's characters leaves its last signs to the
	// operand, so that a*-b is a * -b.
	if run := l.src[l.offset : l.offset+n]; !strings.ContainsAny(run, "~!@#%^&|?") {
		n = max(1, len(strings.TrimRight(run, "+-")))
	}
	switch op := l.take(n); op {
	case "!=":
		return operatorToken, "<>"
	case "=>":
		return symbolToken, op
	default:
		return operatorToken, op
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }

func isInLine(c byte) bool { return c != 0 && c != '\n' && c != '\r' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf }

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' }

func isOperatorByte(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|?", c) >= 0 }
