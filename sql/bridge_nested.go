package sql

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// postfixNote is the note of a postfix that binds as tightly as a cast. It
// returns the postfix's node, given the operand.
type postfixNote func(operand ast.Expr) ast.Expr

// carryTight writes such a postfix as COLLATE, the one postfix of MySQL that
// binds tighter than a sign.
func (p *parser) carryTight(note postfixNote) { p.emitNoted("collate binary", note) }

// expressions reads a list, whose items are parsed on their own, and its closer.
func (p *parser) expressions(closer string, item func() ast.Expr) (list []ast.Expr) {
	p.enter()
	for more := !p.at(closer); more; more = p.accept(",") {
		list = append(list, item())
	}
	if !p.accept(closer) {
		fail(p.expected(`"," or "` + closer + `"`))
	}
	p.leave()
	return list
}

// carryConstructor writes ARRAY[...], ROW(...) or MAP[...] as a placeholder.
func (p *parser) carryConstructor() {
	e := &ast.Constructor{Pos: p.pos()}
	switch {
	case p.accept("array"):
		e = p.arrayItems(e)
	case p.accept("row ("):
		e.Kind, e.Items = types.Row, p.expressions(")", p.expression)
	default:
		name := p.label("MAP")
		p.expect("[")
		if e.Kind, e.Items = types.Map, p.expressions("]", p.expression); len(e.Items) == 1 {
			// With one item it is the subscript of a column named map.
			p.placeholder(&ast.Subscript{Pos: e.Pos, Operand: &ast.ColumnRef{Pos: e.Pos, Column: name}, Index: e.Items[0]})
			return
		}
	}
	p.placeholder(e)
}

// arrayItems reads the brackets after ARRAY. An array inside them needs no keyword.
func (p *parser) arrayItems(e *ast.Constructor) *ast.Constructor {
	p.expect("[")
	e.Kind, e.Items = types.Array, p.expressions("]", func() ast.Expr {
		if p.at("[") {
			return p.arrayItems(&ast.Constructor{Pos: p.pos()})
		}
		return p.expression()
	})
	return e
}

func (p *parser) carrySubscript() {
	e := &ast.Subscript{Pos: p.next().pos()}
	p.enter()
	if !p.at(":") {
		e.Index = p.expression()
	}
	if e.Slice = p.accept(":"); e.Slice && !p.at("]") {
		e.Upper = p.expression()
	}
	p.expect("]")
	p.leave()
	p.carryTight(func(operand ast.Expr) ast.Expr {
		e.Operand = operand
		return e
	})
}

func (p *parser) carryField() {
	p.expect(".")
	p.refuse(unbuilt{"*", "all the fields of a row as a value", "Name the fields."})
	name := p.label("a field name")
	p.carryTight(func(operand ast.Expr) ast.Expr { return &ast.Field{Pos: name.Pos, Operand: operand, Name: name} })
}
