package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

func (p *parser) atQuery() bool {
	return p.at("select") || p.at("with") || p.at("table") && p.peek(1).syntax() != "(" || p.at("values (") || p.peek(0).opensQuery
}

// afterQueryOperand has what can follow a query in parentheses inside a larger query.
var afterQueryOperand = wordSet(") union intersect except order limit offset fetch for")

// markQueries finds the parentheses that hold a query and nothing else. The
// outer ones of ((SELECT 1) UNION SELECT 2) do, and those of ((SELECT 1) + 2) do
// not, which shows only after the inner ones close.
func (p *parser) markQueries() {
	var open []int
	for p.index = range p.tokens {
		switch p.peek(0).syntax() {
		case "(":
			open = append(open, p.index)
			p.index++
			p.tokens[p.index-1].opensQuery = p.atQuery()
		case ")":
			if len(open) == 0 {
				continue
			}
			inner := open[len(open)-1]
			open = open[:len(open)-1]
			if p.tokens[inner].opensQuery && inner > 0 && p.tokens[inner-1].syntax() == "(" && afterQueryOperand[p.peek(1).syntax()] {
				p.tokens[inner-1].opensQuery = true
			}
		}
	}
	p.index = 0
}

// carrySubquery writes (query), EXISTS (query) or ARRAY (query) as a placeholder.
func (p *parser) carrySubquery(kind ast.SubqueryKind) {
	e := &ast.SubqueryExpr{Pos: p.pos(), Kind: kind}
	if kind != ast.ScalarSubquery {
		p.next()
	}
	e.Query = p.enclosedQuery()
	p.placeholder(e)
}

// carryInSubquery writes a [NOT] IN (query) as the postfix that = ANY (query) is.
func (p *parser) carryInSubquery(in *ast.In) {
	e := &ast.SubqueryExpr{Pos: in.Pos, Kind: ast.AnySubquery, Op: "=", Query: p.enclosedQuery()}
	p.encloseLeft()
	p.carryTight(func(operand ast.Expr) ast.Expr {
		if e.Operand = operand; in.Not {
			return &ast.Not{Pos: in.Pos, Operand: e}
		}
		return e
	})
}

var (
	quantifiers = wordSet("any some all")
	// likeOperators has Postgres's names for the operators that LIKE stands for.
	likeOperators = map[string]string{"like": "~~", "ilike": "~~*"}
)

// carryQuantified writes a op ANY (b) and its like, if one comes next, as (a)
// and a postfix: any operator may follow it, and then takes the whole.
func (p *parser) carryQuantified() bool {
	n := 0
	if p.at("not") {
		n++
	}
	t := p.peek(n)
	if !quantifiers[p.peek(n+1).syntax()] || p.peek(n+2).syntax() != "(" {
		return false
	}
	op, isLike := likeOperators[t.syntax()]
	l := likeLevel
	if !isLike {
		if op = t.text; n > 0 || t.kind != operatorToken {
			return false
		}
		l, _ = t.level()
	}
	p.finish(l)
	pos, not := p.pos(), p.accept("not")
	p.next()
	q := &ast.Quantifier{Pos: p.pos(), All: p.next().text == "all"}
	var e ast.Expr
	var left *ast.Expr
	switch {
	case p.atQuery():
		sub := &ast.SubqueryExpr{Pos: pos, Kind: ast.AnySubquery, Op: op, Query: p.enclosedQuery()}
		if q.All {
			sub.Kind = ast.AllSubquery
		}
		if not {
			sub.Op = "!" + op
		}
		e, left = sub, &sub.Operand
	case isLike:
		like := &ast.Like{Pos: pos, Not: not, IgnoreCase: t.text == "ilike", Pattern: p.quantifiedArray(q)}
		e, left = like, &like.Operand
	default:
		binary := &ast.Binary{Pos: pos, Op: op, Right: p.quantifiedArray(q)}
		e, left = binary, &binary.Left
	}
	p.encloseLeft()
	p.carryTight(func(operand ast.Expr) ast.Expr {
		*left = operand
		return e
	})
	return true
}

func (p *parser) quantifiedArray(q *ast.Quantifier) ast.Expr {
	p.enter()
	p.expect("(")
	q.Array = p.expression()
	p.expect(")")
	p.leave()
	return q
}
