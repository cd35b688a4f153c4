package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// parser reads the tokens of one statement. Its methods report errors by fail.
type parser struct {
	src      string
	limits   Limits
	tokens   []token // the last is an endToken
	index    int
	hints    []hint
	nextHint int          // the first hint that no table has looked at
	read     []ast.Option // every option so far, but for those in hints
	depth    int
	// windows has the named windows, and windowUses what still waits for one.
	windows    map[windowName]*ast.Over
	windowUses []windowUse
	defaults   []defaultUse
	arguments  []*ast.Argument
	bridge
}

// peek returns the token n ahead, or the last.
func (p *parser) peek(n int) token { return p.tokens[min(p.index+n, len(p.tokens)-1)] }

func (p *parser) pos() sqlerr.Pos { return p.peek(0).pos() }

func (p *parser) next() token {
	t := p.peek(0)
	p.index = min(p.index+1, len(p.tokens)-1)
	return t
}

func (p *parser) atEnd() bool { return p.peek(0).kind == endToken }

// match returns the number of tokens in phrase if they come next, and else 0.
// A phrase is keywords in lower case, operators and symbols, one space apart.
func (p *parser) match(phrase string) int {
	for n := 0; ; n++ {
		text := p.peek(n).syntax()
		rest, ok := strings.CutPrefix(phrase, text)
		switch {
		case !ok || text == "":
			return 0
		case rest == "":
			return n + 1
		case rest[0] != ' ':
			return 0
		}
		phrase = rest[1:]
	}
}

func (p *parser) at(phrase string) bool { return p.match(phrase) > 0 }

func (p *parser) accept(phrase string) bool {
	n := p.match(phrase)
	p.index += n
	return n > 0
}

// expect moves past a phrase, or fails at its first token that is missing.
func (p *parser) expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if p.accept(word) {
			continue
		}
		if !isLetter(word[0]) {
			fail(p.expected(`"` + word + `"`))
		}
		fail(p.expected(strings.ToUpper(phrase)))
	}
}

// endList moves past the parenthesis that closes a list.
func (p *parser) endList() {
	if !p.accept(")") {
		fail(p.expected(`"," or ")"`))
	}
}

// enter starts a level of nesting, which leave ends. Every cycle of calls in
// the parser passes through it.
func (p *parser) enter() {
	if p.depth++; p.depth > p.limits.Nesting {
		fail(p.tooDeep())
	}
}

func (p *parser) leave() { p.depth-- }

// label reads a name in a place where even a reserved word is one.
func (p *parser) label(what string) ast.Ident {
	if !p.peek(0).isLabel() {
		fail(p.expected(what))
	}
	p.tokens[p.index].named = true
	t := p.next()
	if t.kind == quotedToken {
		return ast.Ident{Pos: t.pos(), Name: t.text, Spelling: t.text}
	}
	return ast.Ident{Pos: t.pos(), Name: t.text, Spelling: p.src[t.start:t.end()]}
}

func (p *parser) name(what string) ast.Ident {
	if !p.peek(0).isName() {
		fail(p.expectedName(what))
	}
	return p.label(what)
}

// columnList reads names in parentheses.
func (p *parser) columnList() []ast.Ident {
	p.expect("(")
	var names []ast.Ident
	for more := true; more; more = p.accept(",") {
		names = append(names, p.name("a column name"))
	}
	p.endList()
	return names
}

func (p *parser) tableName() ast.TableName {
	n := ast.TableName{Pos: p.pos(), Name: p.name("a table name")}
	if p.accept(".") {
		n.Schema, n.Name = n.Name, p.label("a table name")
	}
	if p.at(".") {
		fail(notSupported(n.Pos, "a name with a database or catalog", "Write table or schema.table."))
	}
	return n
}

func (p *parser) stringValue(what string) string {
	if p.peek(0).kind != stringToken {
		fail(p.expected(what + " in single quotes"))
	}
	return p.next().text
}
