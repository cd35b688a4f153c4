// Package sql turns text into the trees of package ast.
//
// A lexer with Postgres's rules makes tokens. A hand-written parser reads the
// statements that TiDB has no grammar for. Queries, writes and expressions go
// over the bridge (bridge.go), which rewrites them as text that the TiDB parser
// reads with Postgres's meaning, and come back through the converter
// (convert.go). TiDB never sees the user's text, and none of its types leaves
// this package.
package sql

import (
	"math"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Limits bounds what Parse takes. A field left at zero allows the most that
// the parser can.
type Limits struct {
	// StatementSize is the most bytes in one statement.
	StatementSize int
	// Nesting is the most levels of parentheses, CASE and nested joins. No tree
	// is much more than ten times as high, which bounds chains of operators and
	// of joins. A chain of AND or of OR is one node.
	Nesting int
}

const (
	maxNesting = 10_000
	// linksPerLevel is how many links of a chain weigh as much as one level.
	linksPerLevel = 10
)

// Statement is one statement of a text.
type Statement struct {
	// AST has positions in the whole text.
	AST ast.Statement
	// Text is the statement's source without its semicolon. It parses alone.
	Text string
	// Pos is where Text starts.
	Pos sqlerr.Pos
	// Canonical is the statement's tokens and hints, one space apart, with
	// keywords in lower case. Like Text, it may hold secrets.
	Canonical string
	// Arguments has an entry for each parameter up to the highest, nil for one that
	// is not used. The parameters of a statement set are left out.
	Arguments []*ast.Argument
	// Template is set by Skim alone.
	Template *Template

	options []ast.Option
}

// Parse parses the statements of text, which semicolons separate, and leaves
// out the empty ones. A statement set is one statement. If any is bad it returns
// none, and a *sqlerr.Error that has a position. It is safe for concurrent use.
func Parse(text string, limits Limits) (statements []Statement, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			statements, err = nil, withoutSecret(r.err, text)
		default:
			panic(r)
		}
	}()
	if limits.StatementSize <= 0 || limits.StatementSize > math.MaxInt32 {
		limits.StatementSize = math.MaxInt32
	}
	if limits.Nesting <= 0 || limits.Nesting > maxNesting {
		limits.Nesting = maxNesting
	}
	checkEncoding(text)
	lex := lexer{src: text}
	var tokens []token
	// next returns a parser of the text up to the next semicolon, or nil at the end.
	next := func() *parser {
		for lex.offset < len(text) {
			p := &parser{src: text, limits: limits}
			if tokens, p.hints = lex.statement(tokens[:0], limits.StatementSize); len(tokens) > 1 {
				p.tokens = tokens
				p.unwrapOperators()
				p.markQueries()
				return p
			}
		}
		return nil
	}
	for p := next(); p != nil; p = next() {
		tree := p.wholeStatement()
		start, end := p.extent()
		canonical, options := []string{p.canonical()}, p.allOptions()
		arguments := p.arguments
		for set := openSet(tree); set != nil && set.Open; {
			if p = next(); p == nil {
				break
			}
			if _, end = p.extent(); end-start > limits.StatementSize {
				fail(tooLong(start, limits.StatementSize))
			}
			p.continueSet(set)
			canonical, options = append(canonical, p.canonical()), append(options, p.allOptions()...)
		}
		statements = append(statements, Statement{
			AST: tree, Text: text[start:end], Pos: sqlerr.Pos(start + 1), Canonical: strings.Join(canonical, " ; "),
			Arguments: arguments, options: options,
		})
	}
	return statements, nil
}

// Reparse gives a statement from Skim its tree, with the positions and the Arguments that it has.
func Reparse(stmt Statement, limits Limits) (Statement, error) {
	statements, err := Parse(strings.Repeat(" ", int(stmt.Pos)-1)+stmt.Text, limits)
	if err != nil {
		return stmt, err
	}
	parsed := statements[0]
	if parsed.Template = stmt.Template; len(stmt.Arguments) > 0 {
		parsed.Arguments = stmt.Arguments
		ast.Inspect(parsed.AST, func(n ast.Node) bool {
			if p, ok := n.(*ast.Parameter); ok {
				p.Argument = stmt.Arguments[p.Number-1]
			}
			return true
		})
	}
	return parsed, nil
}

// extent returns the offsets of the statement's first byte and of its end.
func (p *parser) extent() (start, end int) {
	start, end = p.tokens[0].start, p.tokens[len(p.tokens)-2].end()
	if n := len(p.hints); n > 0 {
		start, end = min(start, p.hints[0].start), max(end, p.hints[n-1].end())
	}
	return start, end
}

func (p *parser) canonical() string {
	var b strings.Builder
	start, end := p.extent()
	b.Grow(end - start + len(p.tokens))
	write := func(s string) {
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(s)
	}
	hints := p.hints
	for i, t := range p.tokens {
		for ; len(hints) > 0 && hints[0].before == i; hints = hints[1:] {
			write(hints[0].canonical)
		}
		if t.kind != endToken {
			write(t.canonical(p.src))
		}
	}
	return b.String()
}
