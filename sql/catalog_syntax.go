package sql

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Here is the syntax that the catalog queries of psql and the drivers need.

// catalogTypes can be cast to, though no column has them.
var catalogTypes = map[string]types.Type{
	"oid": types.Of(types.Int8), "name": {Kind: types.Text, Precision: 63}, "char": {Kind: types.Text, Precision: 1},
	"regclass": types.Of(types.Text), "regtype": types.Of(types.Text), "regnamespace": types.Of(types.Text),
	"regrole": types.Of(types.Text), "regproc": types.Of(types.Text),
}

// castTo reads the type of a cast.
func (p *parser) castTo(pos sqlerr.Pos) *ast.Cast {
	n := p.match("pg_catalog .")
	t := p.peek(n)
	// Without its quotes, char is the padded type.
	plain, ok := catalogTypes[t.text]
	if !ok || !t.isLabel() || t.text == "char" && t.kind != quotedToken {
		return &ast.Cast{Pos: pos, Type: p.typeName()}
	}
	p.index += n + 1
	cast := &ast.Cast{Pos: pos, Type: p.arraySuffixes(plain), Name: t.text}
	if cast.Type != plain && plain == types.Of(types.Text) {
		fail(notSupported(t.pos(), "an array of "+t.text, "Cast each element."))
	}
	return cast
}

// unwrapOperators turns each OPERATOR(pg_catalog.op) into one token.
func (p *parser) unwrapOperators() {
	kept := p.tokens[:0]
	for p.index = 0; p.index < len(p.tokens); p.index++ {
		t := p.tokens[p.index]
		if n := max(p.match("operator ("), p.match("operator ( pg_catalog .")); n > 0 &&
			p.peek(n).kind == operatorToken && p.peek(n+1).syntax() == ")" {
			t = token{text: p.peek(n).text, start: t.start, size: int32(p.peek(n+1).end() - t.start), kind: operatorToken, wrapped: true}
			p.index += n + 1
			for i := range p.hints {
				if h := &p.hints[i]; h.before > len(kept) {
					h.before = max(len(kept)+1, h.before-n-1)
				}
			}
		}
		kept = append(kept, t)
	}
	p.tokens, p.index = kept, 0
}

// level returns symbolLevel of an operator. In OPERATOR(), all rank alike.
func (t token) level() (level, string) {
	if t.wrapped {
		return otherLevel, "|"
	}
	return symbolLevel(t.text)
}

// skipCollation reads COLLATE with a name for the one collation that there is.
func (p *parser) skipCollation() {
	pos := p.next().pos()
	p.accept("pg_catalog .")
	if name := p.label("a collation").Name; !slices.Contains([]string{"default", "C", "POSIX", "ucs_basic"}, name) {
		fail(notSupported(pos, `collation "`+name+`"`, collationHint))
	}
}
