package sql

import (
	"math"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// nestedType reads what follows ARRAY, ROW or MAP in a type.
func (p *parser) nestedType(kind types.Kind) (t types.Type) {
	p.enter()
	defer p.leave()
	if kind == types.Row && p.accept("(") {
		t = p.rowFields()
		p.endList()
		return t
	}
	p.expect("<")
	switch pos := p.pos(); kind {
	case types.Row:
		t = p.rowFields()
	case types.Array:
		t = types.ArrayOf(p.innerType())
	default:
		key := p.innerType()
		if err := types.CheckMapKey(key); err != nil {
			fail(sqlerr.From(err).At(pos))
		}
		p.expect(",")
		t = types.MapOf(key, p.innerType())
	}
	p.closeAngle()
	return t
}

// innerType reads the type of a part. Any part may be NULL, whatever it declares.
func (p *parser) innerType() types.Type {
	t := p.typeName()
	if p.accept("not null") || p.accept("null") {
		return p.arraySuffixes(t)
	}
	return t
}

// rowFields reads names and types. A name keeps its spelling, which is that of
// its field in a record.
func (p *parser) rowFields() types.Type {
	var fields []types.Column
	seen := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		name := p.label("a field name")
		if seen[name.Name] || seen[name.Spelling] {
			fail(sqlerr.New(sqlerr.DuplicateColumn, "field %q specified more than once", name.Name).At(name.Pos).Hint("Give each field its own name."))
		}
		seen[name.Name], seen[name.Spelling] = true, true
		fields = append(fields, types.Column{Name: name.Spelling, Type: p.innerType()})
		if p.peek(0).kind == stringToken { // a comment
			p.next()
		}
	}
	return types.RowOf(fields...)
}

// closeAngle moves past a >, which the lexer may have joined to what follows.
func (p *parser) closeAngle() {
	if t := &p.tokens[p.index]; t.kind == operatorToken && len(t.text) > 1 && strings.HasPrefix(t.text, ">") {
		t.text = t.text[1:]
		return
	}
	p.expect(">")
}

// arraySuffixes reads each [] or ARRAY after a type. As in Postgres, a size means nothing.
func (p *parser) arraySuffixes(t types.Type) types.Type {
	for levels := 1; p.at("[") || p.at("array"); levels++ {
		if levels > p.limits.Nesting {
			fail(p.tooDeep())
		}
		p.accept("array")
		if p.accept("[") && !p.accept("]") {
			p.integer("size of an array", 0, math.MaxInt32)
			p.expect("]")
		}
		t = types.ArrayOf(t)
	}
	if p.at("multiset") {
		fail(notSupported(p.pos(), "type multiset", multisetHint))
	}
	return t
}
