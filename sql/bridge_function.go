package sql

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// carryKeywordCall writes a call that has keywords among its arguments as a
// placeholder, if one comes next. Most become the Call that Postgres makes of them.
func (p *parser) carryKeywordCall() bool {
	var read func(call *ast.Call) ast.Expr
	switch p.peek(0).syntax() {
	case "extract":
		read = p.extractArguments
	case "position":
		read = p.positionArguments
	case "substring":
		read = p.substringArguments
	case "overlay":
		read = p.overlayArguments
	case "trim":
		read = p.trimArguments
	case "timestampadd", "timestampdiff":
		read = p.unitArguments
	case "make_interval":
		read = p.intervalArguments
	case "try_cast":
		read = p.tryCastArguments
	case "json_value":
		read = p.jsonValueArguments
	}
	if read == nil || p.peek(1).syntax() != "(" {
		return false
	}
	call := &ast.Call{Pos: p.pos(), Name: p.label("a function")}
	p.enter()
	p.expect("(")
	e := read(call)
	p.expect(")")
	p.leave()
	p.placeholder(e)
	return true
}

// timeUnit reads a word such as YEAR as a string.
func (p *parser) timeUnit() ast.Expr {
	if t := p.peek(0); t.kind != stringToken && !t.isName() {
		fail(p.expected("a field, such as YEAR"))
	}
	unit := p.next()
	return &ast.Literal{Pos: unit.pos(), Kind: ast.String, Text: unit.text}
}

func (p *parser) extractArguments(call *ast.Call) ast.Expr {
	field := p.timeUnit()
	p.expect("from")
	call.Args = []ast.Expr{field, p.expression()}
	return call
}

func (p *parser) unitArguments(call *ast.Call) ast.Expr {
	call.Args = []ast.Expr{p.timeUnit()}
	return p.moreArguments(call)
}

var intervalParts = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}

// intervalArguments puts the named arguments of make_interval in order, with 0 for those left out.
func (p *parser) intervalArguments(call *ast.Call) ast.Expr {
	zero, named := &ast.Literal{Pos: call.Pos, Kind: ast.Number, Text: "0"}, false
	for more := !p.at(")"); more; more = p.accept(",") {
		place := len(call.Args)
		if arrow := p.peek(1).syntax(); arrow == "=>" || arrow == ":=" {
			name := p.label("the name of an argument")
			if place, named = slices.Index(intervalParts, name.Name), true; place < 0 {
				fail(sqlerr.New(sqlerr.UndefinedFunction, "make_interval has no argument %q", name.Name).At(name.Pos).Suggest(name.Name, intervalParts))
			}
			if p.next(); place < len(call.Args) && call.Args[place] != ast.Expr(zero) {
				fail(sqlerr.New(sqlerr.SyntaxError, "argument name %q used more than once", name.Name).At(name.Pos).Hint("Give each part once."))
			}
		} else if named {
			fail(p.unexpected("An argument with no name cannot follow one that has a name."))
		}
		for len(call.Args) <= place {
			call.Args = append(call.Args, zero)
		}
		call.Args[place] = p.expression()
	}
	return call
}

func (p *parser) positionArguments(call *ast.Call) ast.Expr {
	sought := p.expressionOf(func() { p.carryOperands(true) })
	p.expect("in")
	call.Args = []ast.Expr{p.expression(), sought}
	return call
}

// moreArguments adds those that follow commas.
func (p *parser) moreArguments(call *ast.Call) ast.Expr {
	for p.accept(",") {
		call.Args = append(call.Args, p.expression())
	}
	return call
}

func (p *parser) substringArguments(call *ast.Call) ast.Expr {
	call.Args = []ast.Expr{p.expression()}
	p.refuse(unbuilt{"similar", "SUBSTRING with SIMILAR", "Write SUBSTRING(s FROM pattern), with a regular expression."})
	switch pos := p.pos(); {
	case p.accept("from"):
		if call.Args = append(call.Args, p.expression()); p.accept("for") {
			call.Args = append(call.Args, p.expression())
		}
	case p.accept("for"):
		call.Args = append(call.Args, &ast.Literal{Pos: pos, Kind: ast.Number, Text: "1"}, p.expression())
		if p.accept("from") {
			call.Args[1] = p.expression()
		} else {
			call.Args[2] = &ast.Cast{Pos: pos, Operand: call.Args[2], Type: types.Of(types.Int4)}
		}
	default:
		p.moreArguments(call)
	}
	return call
}

func (p *parser) overlayArguments(call *ast.Call) ast.Expr {
	if call.Args = []ast.Expr{p.expression()}; !p.accept("placing") {
		return p.moreArguments(call)
	}
	call.Args = append(call.Args, p.expression())
	p.expect("from")
	if call.Args = append(call.Args, p.expression()); p.accept("for") {
		call.Args = append(call.Args, p.expression())
	}
	return call
}

func (p *parser) trimArguments(call *ast.Call) ast.Expr {
	switch call.Name.Name = "btrim"; {
	case p.accept("leading"):
		call.Name.Name = "ltrim"
	case p.accept("trailing"):
		call.Name.Name = "rtrim"
	default:
		p.accept("both")
	}
	from := p.accept("from")
	if call.Args = []ast.Expr{p.expression()}; !from && p.accept("from") {
		call.Args = slices.Insert(call.Args, 0, p.expression())
		return call
	}
	return p.moreArguments(call)
}

func (p *parser) tryCastArguments(call *ast.Call) ast.Expr {
	operand := p.expression()
	p.expect("as")
	return &ast.Cast{Pos: call.Pos, Operand: operand, Type: p.typeName(), Try: true}
}

func (p *parser) jsonValueArguments(call *ast.Call) ast.Expr {
	e := &ast.JSONValue{Pos: call.Pos, Document: p.expression(), Type: types.Of(types.Text)}
	p.expect(",")
	if e.PathPos, e.Path = p.pos(), p.stringValue("a JSON path"); p.accept("returning") {
		e.Type = p.typeName()
	}
	for p.at("null") || p.at("error") || p.at("default") {
		word := p.next()
		fallback := &ast.Fallback{Error: word.text == "error"}
		if word.text == "default" {
			fallback.Default = p.expression()
		}
		p.expect("on")
		place := &e.OnEmpty
		if !p.accept("empty") {
			p.expect("error")
			place = &e.OnError
		}
		if *place != nil {
			fail(sqlerr.New(sqlerr.SyntaxError, "JSON_VALUE has this clause twice").At(word.pos()).Hint("Write ON EMPTY once, and ON ERROR once."))
		}
		*place = fallback
	}
	return e
}

// carryTimeZone writes AT TIME ZONE as a postfix. Its right operand takes only
// the postfixes that bind tighter.
func (p *parser) carryTimeZone() {
	pos := p.pos()
	p.expect("at time zone")
	p.enter()
	zone := p.expressionOf(func() {
		for p.carryOperand(); p.carryTightPostfix(); {
			p.grow(1)
		}
	})
	p.leave()
	p.carryTight(func(operand ast.Expr) ast.Expr {
		return &ast.Call{Pos: pos, Name: ast.Ident{Pos: pos, Name: "timezone", Spelling: "timezone"}, Args: []ast.Expr{zone, operand}}
	})
}
