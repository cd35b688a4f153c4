package sql

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

const groupingSetsHint = "Write one query for each grouping, and combine them with UNION ALL."

var unbuiltGroupings = []unbuilt{
	{"grouping sets", "", groupingSetsHint},
	{"rollup (", "ROLLUP", groupingSetsHint},
	{"cube (", "CUBE", groupingSetsHint},
	{"( )", "an empty grouping set", "Leave out GROUP BY."},
}

// simpleSelect reads a SELECT up to its ORDER BY, which may belong to a set operation.
func (p *parser) simpleSelect() *ast.Select {
	uses := len(p.windowUses)
	s := cross(p, p.carrySelect, (*converter).queryText)
	s.GroupBy = p.flattenGroups(nil, s.GroupBy)
	if p.accept("window") {
		p.windowClause(s)
	}
	p.resolveWindows(s, uses)
	return s
}

// carrySelect leaves DISTINCT to the note, since MySQL has no DISTINCT ON.
func (p *parser) carrySelect() {
	s := &ast.Select{Pos: p.pos()}
	p.emitNoted("select", s)
	p.expect("select")
	if s.Distinct = p.accept("distinct"); !s.Distinct {
		p.accept("all")
	} else if p.accept("on") {
		p.expect("(")
		s.DistinctOn = p.expressionList()
		p.endList()
	}
	if !s.Distinct && (p.atEnd() || p.at("from") || p.at("where")) {
		// Postgres allows this, but it is more often the start of a slip.
		p.deferred = notSupported(p.pos(), "an empty select list", "Name the columns, or write *.")
		p.notes = append(p.notes, &ast.SelectItem{})
		p.placeholder(&ast.Star{})
	} else {
		for more := true; more; more = p.pass(",") {
			p.carrySelectItem()
		}
	}
	p.refuse(unbuilt{"into", "SELECT INTO", "Use INSERT INTO table SELECT ..."})
	if p.pass("from") {
		p.carryFrom()
	}
	if p.pass("where") {
		p.carryExpr()
	}
	if p.at("group") {
		p.carryGroupBy()
	}
	if p.pass("having") {
		p.carryExpr()
	}
}

// carrySelectItem writes an item, and its alias as a placeholder after AS.
func (p *parser) carrySelectItem() {
	p.notes = append(p.notes, &ast.SelectItem{Pos: p.pos()})
	if p.carryStar() {
		return
	}
	outer := p.aliasDepth
	p.aliasDepth = p.depth + 1
	p.carryExpr()
	p.aliasDepth = outer
	if t := p.peek(0); p.accept("as") || t.isLabel() && !needsAs[t.syntax()] && !p.at(emitPhrase) {
		p.emit("as")
		p.placeholder(p.label("an alias"))
	}
}

// couldBeAlias reports whether the current token, if the expression in hand
// ended before it, would be the alias of a select item.
func (p *parser) couldBeAlias() bool {
	next := p.peek(1)
	return p.aliasDepth == p.depth+1 && (next.kind == endToken || itemEnds[next.syntax()])
}

var itemEnds = wordSet(", ) from where group having window union intersect except order limit offset fetch")

// carryStar writes *, t.* or s.t.* as a placeholder, if one comes next.
func (p *parser) carryStar() bool {
	n := 0
	for n < 4 && p.peek(n).isLabel() && p.peek(n+1).syntax() == "." {
		n += 2
	}
	if p.peek(n).syntax() != "*" {
		return false
	}
	star := &ast.Star{Pos: p.pos()}
	if n > 0 {
		star.Table = p.name("a table name")
		p.next()
	}
	if n > 2 {
		star.Schema, star.Table = star.Table, p.label("a table name")
		p.next()
	}
	p.next()
	p.placeholder(star)
	return true
}

func (p *parser) carryGroupBy() {
	p.expect("group by")
	p.emit("group by")
	// These two differ only among grouping sets.
	if !p.accept("all") {
		p.accept("distinct")
	}
	for more := true; more; more = p.pass(",") {
		p.refuse(unbuiltGroupings...)
		p.carryExpr()
	}
}

// flattenGroups appends keys to flat. GROUP BY (a, b), unlike ROW(a, b), groups by a and by b.
func (p *parser) flattenGroups(flat, keys []ast.Expr) []ast.Expr {
	for _, key := range keys {
		if row, ok := key.(*ast.Constructor); ok && row.Kind == types.Row && p.src[row.Pos-1] == '(' {
			flat = p.flattenGroups(flat, row.Items)
		} else {
			flat = append(flat, key)
		}
	}
	return flat
}
