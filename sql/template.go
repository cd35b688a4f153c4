package sql

import (
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Template is a query's text with its literals taken out.
type Template struct {
	// Key is the same for two texts that differ only in the values of their
	// literals, where a number is either an integer, a bigint or a numeric.
	Key string
	// Literals are the strings and numbers, as the tree has those that are operands.
	// A minus sign before a number is part of it.
	Literals []ast.Literal
}

// longestTemplate keeps Skim from reading all of a text that is unlikely to come twice.
const longestTemplate = 4 << 10

// Skim cuts a short text that is one SELECT, with no hint, into tokens, at a
// small part of the cost of Parse. It reports false for any other text. The
// statement has only Text, Pos and Template, and may not parse.
func Skim(text string) (stmt Statement, ok bool) {
	if len(text) > longestTemplate || firstBadByte(text) >= 0 {
		return stmt, false
	}
	defer func() {
		if r := recover(); r != nil {
			if _, bad := r.(failure); !bad {
				panic(r)
			}
		}
	}()
	lex := lexer{src: text}
	next := func() token {
		lex.skipSpace()
		return lex.next()
	}
	last := next()
	if last.syntax() != "select" {
		return stmt, false
	}
	var key strings.Builder
	key.Grow(len(text) + 8)
	template, start, copied := new(Template), last.start, last.start
	for t := next(); t.kind != endToken; last, t = t, next() {
		literal, class := ast.Literal{Pos: t.pos(), Kind: ast.String, Text: t.text}, byte('s')
		switch t.kind {
		case hintToken:
			return stmt, false
		case numberToken:
			if literal.Kind = ast.Number; last.syntax() == "-" {
				literal.Pos, literal.Text = last.pos(), "-"+t.text
			}
			class = numberClass(literal.Text)
		case stringToken:
		default:
			continue
		}
		// No text has a zero byte.
		key.WriteString(text[copied:t.start])
		key.Write([]byte{0, class})
		template.Literals, copied = append(template.Literals, literal), t.end()
	}
	if lex.skipSpace(); lex.offset < len(text) {
		return stmt, false
	}
	key.WriteString(text[copied:last.end()])
	template.Key = key.String()
	return Statement{Text: text[start:last.end()], Pos: sqlerr.Pos(start + 1), Template: template}, true
}

func numberClass(text string) byte {
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
		return 'n'
	case n == int64(int32(n)):
		return 'i'
	}
	return 'b'
}
