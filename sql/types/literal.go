package types

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/sql/sqlerr"
)

func appendArrayText(dst []byte, t Type, items Items) []byte {
	elem := t.Elem()
	dst = append(dst, '{')
	for first := true; items.More(); first = false {
		if !first {
			dst = append(dst, ',')
		}
		v, start := items.Next(elem), len(dst)
		if v.Null {
			dst = append(dst, "NULL"...)
			continue
		}
		dst = AppendText(dst, elem, v)
		if text := dst[start:]; elem.Kind != Array && (isWord(text, "null") || needsQuotes(text, '{', '}')) {
			dst = quoteInPlace(dst, start, '\\')
		}
	}
	return append(dst, '}')
}

func appendRowText(dst []byte, t Type, items Items) []byte {
	dst = append(dst, '(')
	for i, f := range t.Fields() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v, start := items.Next(f.Type), len(dst); !v.Null {
			if dst = AppendText(dst, f.Type, v); needsQuotes(dst[start:], '(', ')') {
				dst = quoteInPlace(dst, start, '"')
			}
		}
	}
	return append(dst, ')')
}

func needsQuotes(text []byte, opener, closer byte) bool {
	return len(text) == 0 || slices.ContainsFunc(text, func(c byte) bool {
		return c == '"' || c == '\\' || c == ',' || c == opener || c == closer || isSpace(c)
	})
}

// quoteInPlace puts dst[start:] in quotes, doubling its backslashes and putting
// escape before its quotes.
func quoteInPlace(dst []byte, start int, escape byte) []byte {
	end := len(dst)
	extra := 2 + bytes.Count(dst[start:], []byte(`"`)) + bytes.Count(dst[start:], []byte(`\`))
	dst = slices.Grow(dst, extra)[:end+extra]
	to := len(dst) - 1
	dst[to] = '"'
	for from := end - 1; from >= start; from-- {
		c := dst[from]
		to--
		dst[to] = c
		switch c {
		case '"':
			to--
			dst[to] = escape
		case '\\':
			to--
			dst[to] = c
		}
	}
	dst[start] = '"'
	return dst
}

// literal is the text of an array or a record that is being read.
type literal struct {
	whole, rest []byte
	what        string
	// word is the last element, without its quotes and escapes.
	word []byte
}

func (l *literal) malformed(hint string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "malformed %s literal: %s", l.what, quote(l.whole)).Hint("%s", hint)
}

func (l *literal) take(c byte) bool {
	if len(l.rest) == 0 || l.rest[0] != c {
		return false
	}
	l.rest = l.rest[1:]
	return true
}

func (l *literal) takeAfterSpace(c byte) bool {
	_, l.rest = cutWhile(l.rest, isSpace)
	return l.take(c)
}

func appendArrayLiteral(dst []byte, t Type, text []byte) ([]byte, error) {
	l := literal{whole: text, rest: text, what: "array"}
	if bytes.HasPrefix(trimSpace(text), []byte("[")) {
		if bounds, _, ok := bytes.Cut(text, []byte("={")); ok && bytes.IndexByte(bounds, ':') > 0 {
			return dst, sqlerr.New(sqlerr.FeatureNotSupported, "array bounds are not supported: %s", quote(text)).
				Hint("Every array starts at 1. Leave the bounds out, or read the value as text.")
		}
	}
	dst, err := l.array(dst, t, len(dst))
	if err == nil && len(trimSpace(l.rest)) > 0 {
		err = l.malformed("Nothing may follow the closing brace.")
	}
	return dst, err
}

// array reads one level, of a value that starts at dst[origin].
func (l *literal) array(dst []byte, t Type, origin int) (_ []byte, err error) {
	if !l.takeAfterSpace('{') {
		return dst, l.malformed("Write each array in braces, as in {1,2}.")
	}
	if l.takeAfterSpace('}') {
		return dst, nil
	}
	for elem := t.Elem(); ; {
		_, l.rest = cutWhile(l.rest, isSpace)
		switch inner := len(l.rest) > 0 && l.rest[0] == '{'; {
		case inner && elem.Kind != Array:
			return dst, l.malformed("It has more dimensions than its type. Add a [] to the type for each.")
		case inner:
			var start int
			dst, start = OpenItem(dst)
			dst, err = l.array(dst, elem, origin)
			dst = CloseItem(dst, start)
		default:
			dst, err = l.element(dst, elem)
		}
		if err == nil {
			err = CheckGrowth(len(dst)-origin, len(l.whole))
		}
		if err != nil || l.takeAfterSpace('}') {
			return dst, err
		}
		if !l.take(',') {
			return dst, l.malformed("A comma or a closing brace must follow each element.")
		}
	}
}

func (l *literal) element(dst []byte, t Type) ([]byte, error) {
	quoted, escaped := l.take('"'), false
	l.word = l.word[:0]
	kept := 0 // the length of word without unescaped spaces at its end
	for {
		if len(l.rest) == 0 {
			return dst, l.malformed("It ends too soon.")
		}
		c := l.rest[0]
		if quoted && l.take('"') || !quoted && (c == ',' || c == '}') {
			break
		}
		if !quoted && (c == '"' || c == '{') {
			return dst, l.malformed("Put an element that holds quotes or braces in double quotes.")
		}
		escape := c == '\\' && len(l.rest) > 1
		if escape {
			l.rest, escaped = l.rest[1:], true
		}
		if l.word, l.rest = append(l.word, l.rest[0]), l.rest[1:]; quoted || escape || !isSpace(c) {
			kept = len(l.word)
		}
	}
	switch word := l.word[:kept]; {
	case !quoted && kept == 0:
		return dst, l.malformed(`Write an empty element as "" or NULL.`)
	case !quoted && !escaped && isWord(word, "null"):
		return AppendNullItem(dst), nil
	case t.Kind == Array:
		return dst, l.malformed("It has fewer dimensions than its type.")
	default:
		return AppendParsedItem(dst, t, word)
	}
}

func appendRowLiteral(dst []byte, t Type, text []byte) (_ []byte, err error) {
	l := literal{whole: text, rest: text, what: "record"}
	if !l.takeAfterSpace('(') {
		return dst, l.malformed("Write a row in parentheses, as in (1,a).")
	}
	for i, f := range t.Fields() {
		if i > 0 && !l.take(',') {
			return dst, l.malformed("It has too few fields.")
		}
		if dst, err = l.field(dst, f.Type); err != nil {
			return dst, err
		}
	}
	if !l.take(')') {
		return dst, l.malformed("It has too many fields.")
	}
	if len(trimSpace(l.rest)) > 0 {
		return dst, l.malformed("Nothing may follow the closing parenthesis.")
	}
	return dst, nil
}

func (l *literal) field(dst []byte, t Type) ([]byte, error) {
	l.word = l.word[:0]
	for quoted, size := false, len(l.rest); len(l.rest) > 0; {
		c := l.rest[0]
		if !quoted && (c == ',' || c == ')') {
			if len(l.rest) == size {
				return AppendNullItem(dst), nil
			}
			return AppendParsedItem(dst, t, l.word)
		}
		switch l.rest = l.rest[1:]; {
		case c == '\\' && len(l.rest) > 0:
			l.word, l.rest = append(l.word, l.rest[0]), l.rest[1:]
		case c != '"' || quoted && l.take('"'):
			l.word = append(l.word, c)
		default:
			quoted = !quoted
		}
	}
	return dst, l.malformed("It ends too soon.")
}
