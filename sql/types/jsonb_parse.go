package types

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

// MaxJSONDepth is how deeply a JSONB may be nested.
const MaxJSONDepth = 1000

// AppendJSONB reads JSON text and appends the bytes of its JSONB to dst. Those
// are the text that Postgres writes: one space after each comma and colon,
// numbers as Numerics, only the escapes that JSON needs, and an object's keys
// ordered by length and then by bytes, with the last of equal ones kept.
func AppendJSONB(dst, text []byte) ([]byte, error) {
	if err := CheckText(text); err != nil {
		return dst, err
	}
	p := jsonParsers.Get().(*jsonParser)
	p.text, p.at, p.out, p.origin, p.members, p.names = text, 0, dst, len(dst), p.members[:0], p.names[:0]
	err := p.value(0)
	if p.peek(); err == nil && p.at < len(text) {
		err = p.expected("the end of the text")
	}
	dst, p.text, p.out = p.out, nil, nil
	jsonParsers.Put(p)
	return dst, err
}

var jsonParsers = sync.Pool{New: func() any { return new(jsonParser) }}

type jsonParser struct {
	text, out  []byte
	at, origin int // in text, and of the value in out
	// members and names are stacks, for the objects that are open.
	members []jsonMember
	names   []byte
	scratch []byte
}

// jsonMember locates a key's text in names, and the key with its value in out.
type jsonMember struct{ name, nameEnd, start, end int }

// peek steps over white space, and returns the next byte or 0.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *jsonParser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *jsonParser) expected(what string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").
		Hint("Byte %d of %s should be %s.", p.at+1, quote(p.text), what)
}

func (p *jsonParser) value(depth int) (err error) {
	c := p.peek()
	switch {
	case c == '"':
		p.scratch, err = p.string(p.scratch[:0])
		p.out = AppendJSONString(p.out, p.scratch)
		return err
	case c == '-' || isDigit(c):
		return p.number()
	case (c == '[' || c == '{') && depth == MaxJSONDepth:
		return sqlerr.New(sqlerr.StatementTooComplex, "a jsonb value is nested more than %d levels deep", MaxJSONDepth)
	case c == '[':
		return p.array(depth + 1)
	case c == '{':
		return p.object(depth + 1)
	}
	word, _ := cutWhile(p.text[p.at:], isLetter)
	if s := string(word); s != "null" && s != "true" && s != "false" {
		return p.expected("the start of a value")
	}
	p.out, p.at = append(p.out, word...), p.at+len(word)
	return nil
}

func (p *jsonParser) number() (err error) {
	text, _ := cutWhile(p.text[p.at:], func(c byte) bool { return isDigit(c) || c|0x20 == 'e' || c == '+' || c == '-' || c == '.' })
	n, ok := scanNumeral(text)
	if !ok || len(n.whole) == 0 || len(n.whole) > 1 && n.whole[0] == '0' || len(n.fraction) == 0 && bytes.IndexByte(text, '.') >= 0 {
		return p.expected("the start of a valid number")
	}
	p.at += len(text)
	if p.out, err = AppendNumeric(p.out, text); err != nil {
		return err
	}
	return CheckGrowth(len(p.out)-p.origin, len(p.text))
}

// string appends the text that the string at p.at stands for.
func (p *jsonParser) string(dst []byte) ([]byte, error) {
	dst, n, fault := unquoteJSON(dst, p.text[p.at:])
	switch p.at += n; fault {
	case "":
		return dst, nil
	case nulEscape:
		return dst, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").Hint(`A jsonb value cannot hold \u0000.`)
	}
	return dst, p.expected(fault)
}

const nulEscape = `not \u0000`

// unquoteJSON appends the content of the JSON string that starts b, and returns
// its length in b. If it is wrong at b[n], fault says what should be there.
func unquoteJSON(dst, b []byte) (_ []byte, n int, fault string) {
	for n = 1; ; {
		from := n
		for n < len(b) && b[n] >= ' ' && b[n] != '"' && b[n] != '\\' {
			n++
		}
		switch dst = append(dst, b[from:n]...); {
		case n < len(b) && b[n] == '"':
			return dst, n + 1, ""
		case n+1 >= len(b) || b[n] != '\\':
			return dst, n, "a closing quote, or an escape in place of a control character"
		}
		if i := bytes.IndexByte([]byte(`"\/bfnrt`), b[n+1]); i >= 0 {
			dst, n = append(dst, "\"\\/\b\f\n\r\t"[i]), n+2
			continue
		}
		r, size := unicodeEscape(b[n:]), 6
		if utf16.IsSurrogate(r) {
			if r, size = utf16.DecodeRune(r, unicodeEscape(b[n+6:])), 12; r == utf8.RuneError {
				return dst, n, "the start of a whole surrogate pair"
			}
		}
		if r < 0 {
			return dst, n, "the start of a valid escape"
		} else if r == 0 {
			return dst, n, nulEscape
		}
		dst, n = utf8.AppendRune(dst, r), n+size
	}
}

// unicodeEscape returns the value of the \uXXXX that starts b, or -1.
func unicodeEscape(b []byte) rune {
	var pair [2]byte
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(pair[:], b[2:6]); err != nil {
		return -1
	}
	return rune(pair[0])<<8 | rune(pair[1])
}

func (p *jsonParser) array(depth int) error {
	p.at++
	p.out = append(p.out, '[')
	for first := true; !p.take(']'); first = false {
		if err := p.separator(first, "',' or ']'"); err != nil {
			return err
		}
		if err := p.value(depth); err != nil {
			return err
		}
	}
	p.out = append(p.out, ']')
	return nil
}

func (p *jsonParser) separator(first bool, allowed string) error {
	if first {
		return nil
	}
	if !p.take(',') {
		return p.expected(allowed)
	}
	p.out = append(p.out, ", "...)
	return nil
}

func (p *jsonParser) object(depth int) (err error) {
	p.at++
	p.out = append(p.out, '{')
	members, names, start := len(p.members), len(p.names), len(p.out)
	for first := true; !p.take('}'); first = false {
		if err := p.separator(first, "',' or '}'"); err != nil {
			return err
		}
		if p.peek() != '"' {
			return p.expected("a key in double quotes")
		}
		m := jsonMember{name: len(p.names), start: len(p.out)}
		if p.names, err = p.string(p.names); err != nil {
			return err
		}
		if m.nameEnd = len(p.names); !p.take(':') {
			return p.expected("':'")
		}
		p.out = append(AppendJSONString(p.out, p.names[m.name:]), ": "...)
		if err := p.value(depth); err != nil {
			return err
		}
		m.end = len(p.out)
		p.members = append(p.members, m)
	}
	p.order(p.members[members:], start)
	p.out, p.members, p.names = append(p.out, '}'), p.members[:members], p.names[:names]
	return nil
}

// order rewrites the members at out[start:] in the order of their keys.
func (p *jsonParser) order(members []jsonMember, start int) {
	byKey := func(a, b jsonMember) int {
		return cmp.Or(cmp.Compare(a.nameEnd-a.name, b.nameEnd-b.name), bytes.Compare(p.names[a.name:a.nameEnd], p.names[b.name:b.nameEnd]))
	}
	ordered := 1
	for ordered < len(members) && byKey(members[ordered-1], members[ordered]) < 0 {
		ordered++
	}
	if ordered >= len(members) {
		return
	}
	slices.SortFunc(members, func(a, b jsonMember) int { return cmp.Or(byKey(a, b), cmp.Compare(a.start, b.start)) })
	p.scratch, p.out = append(p.scratch[:0], p.out[start:]...), p.out[:start]
	for i, m := range members {
		if i+1 < len(members) && byKey(m, members[i+1]) == 0 {
			continue
		}
		if len(p.out) > start {
			p.out = append(p.out, ", "...)
		}
		p.out = append(p.out, p.scratch[m.start-start:m.end-start]...)
	}
}

// AppendJSONString appends text as a JSON string, as it stands in a JSONB.
func AppendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	from := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, from = append(append(dst, text[from:i]...), '\\'), i+1
		if short := bytes.IndexByte([]byte("\"\\\b\f\n\r\t"), c); short >= 0 {
			dst = append(dst, `"\bfnrt`[short])
		} else {
			dst = hex.AppendEncode(append(dst, "u00"...), text[i:i+1])
		}
	}
	return append(append(dst, text[from:]...), '"')
}
