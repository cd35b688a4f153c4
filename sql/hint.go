package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// hint is one /*+ ... */ comment, which may hold several hints.
type hint struct {
	token
	// before is the index of the statement's token that follows the comment.
	before    int
	canonical string
	// options are those of an OPTIONS hint, until a table takes them.
	options []ast.Option
	// read keeps them.
	read   []ast.Option
	others []ast.Hint
}

// readHint finds the hints in a comment. Only OPTIONS has to be well formed:
// the rest is a comment to Postgres, and may hold anything.
func readHint(src string, comment token, before int) hint {
	h := hint{token: comment, before: before}
	l := lexer{src: src[:comment.end()-len("*/")], offset: comment.start + len("/*+")}
	parts := []string{"/*+"}
	for l.offset < len(l.src) {
		if !isLetter(l.byteAt(0)) {
			l.offset++
			continue
		}
		pos, name := l.pos(), strings.ToUpper(l.take(l.span(0, isWordByte)))
		parts = append(parts, name)
		if name == "OPTIONS" {
			if h.options != nil {
				fail(secondOptions(pos))
			}
			parts = h.readOptions(&l, parts)
			continue
		}
		h.others = append(h.others, ast.Hint{Pos: pos, Name: name})
		l.skipArguments()
	}
	if len(parts) == 1 {
		h.others = []ast.Hint{{Pos: comment.pos(), Name: strings.TrimSpace(l.src[comment.start+len("/*+"):])}}
	}
	h.canonical = strings.Join(append(parts, "*/"), " ")
	return h
}

// readOptions reads the list after OPTIONS, and appends its tokens to parts.
func (h *hint) readOptions(l *lexer, parts []string) []string {
	p := parser{src: l.src}
	for depth, closed := 0, false; !closed; {
		l.skipSpace()
		t := l.next()
		if t.syntax() == "(" {
			depth++
		} else if t.syntax() == ")" {
			depth--
		}
		closed = t.kind == endToken || t.syntax() == ")" && depth <= 0
		p.tokens = append(p.tokens, t)
		parts = append(parts, t.canonical(l.src))
	}
	p.tokens = append(p.tokens, token{start: l.offset})
	h.options = p.options()
	h.read = h.options
	return parts
}

func secondOptions(pos sqlerr.Pos) *sqlerr.Error {
	return syntaxError(pos, "table has more than one OPTIONS hint", "Put all the options in one hint.")
}

// skipArguments moves past the parentheses after a hint's name, if it has any.
func (l *lexer) skipArguments() {
	l.offset += l.span(0, isSpace)
	if l.byteAt(0) != '(' {
		return
	}
	for depth, inString := 0, false; l.offset < len(l.src); {
		switch c := l.take(1); {
		case c == "'":
			inString = !inString
		case c == "(" && !inString:
			depth++
		case c == ")" && !inString:
			if depth--; depth == 0 {
				return
			}
		}
	}
}

// tableOptions takes the OPTIONS hints that stand before the current token.
func (p *parser) tableOptions() []ast.Option {
	var options []ast.Option
	for ; p.nextHint < len(p.hints) && p.hints[p.nextHint].before <= p.index; p.nextHint++ {
		h := &p.hints[p.nextHint]
		if h.before < p.index || h.options == nil {
			continue
		}
		if options != nil {
			fail(secondOptions(h.pos()))
		}
		options, h.options = h.options, nil
	}
	return options
}

// placeHints gives the statement the hints that have no effect, so that the
// user is told of them. It refuses those that it has no place for.
func (p *parser) placeHints(s ast.Statement) {
	var others []ast.Hint
	for _, h := range p.hints {
		if h.options != nil {
			fail(syntaxError(h.pos(), "OPTIONS hint does not follow the name of a table",
				"Write it between the name and the alias: FROM orders /*+ OPTIONS('key' = 'value') */ AS o."))
		}
		others = append(others, h.others...)
	}
	if len(others) == 0 {
		return
	}
	place := hintsOf(s)
	if place == nil {
		fail(sqlerr.New(sqlerr.FeatureNotSupported, "this statement takes no hints").
			At(others[0].Pos).Hint("For a plain comment, put a space before the +."))
	}
	*place = others
}

func hintsOf(s ast.Statement) *[]ast.Hint {
	switch s := s.(type) {
	case *ast.Select:
		return &s.Hints
	case *ast.Insert:
		if s.Query != nil {
			return &s.Query.Hints
		}
		return &s.Hints
	case *ast.Update:
		return &s.Hints
	case *ast.Delete:
		return &s.Hints
	case *ast.CreateMaterializedView:
		return &s.Query.Hints
	case *ast.CreateView:
		return &s.Query.Hints
	case *ast.Declare:
		return hintsOf(s.Query)
	case *ast.Copy:
		return hintsOf(s.Query)
	case *ast.CreateJob:
		return hintsOf(s.Insert)
	case *ast.StatementSet:
		if len(s.Inserts) > 0 {
			return hintsOf(s.Inserts[0])
		}
	case *ast.Explain:
		return hintsOf(s.Statement)
	}
	return nil
}
