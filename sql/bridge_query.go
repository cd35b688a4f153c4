package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

const setOperationHint = "Run each query on its own."

var (
	unbuiltQueries = []unbuilt{
		{"with", "", "Write the query as a subquery in FROM."},
		{"values", "VALUES as a query", "Use SELECT without FROM, or INSERT the rows into a table."},
		{"table", "TABLE as a query", "Write SELECT * FROM the table."},
	}
	unbuiltClauses = []unbuilt{
		{"group by", "", aggregateHint},
		{"having", "", aggregateHint},
		{"window", "", aggregateHint},
		{"union", "", setOperationHint},
		{"intersect", "", setOperationHint},
		{"except", "", setOperationHint},
	}
	unbuiltLocks = []unbuilt{
		{"for update", "", transactionHint},
		{"for share", "", transactionHint},
		{"for no key update", "", transactionHint},
		{"for key share", "", transactionHint},
	}
)

// carryQuery writes a query without the parentheses around it, if it has any.
func (p *parser) carryQuery() {
	if !p.at("(") {
		p.carrySelect()
		return
	}
	p.enter()
	p.next()
	p.carryQuery()
	p.expect(")")
	p.leave()
	p.refuseOuterClauses("a query in parentheses", "Put the clause inside the parentheses.")
}

// refuseOuterClauses refuses what Postgres allows after any kind of query.
func (p *parser) refuseOuterClauses(after, hint string) {
	p.refuse(
		unbuilt{"union", "", setOperationHint},
		unbuilt{"intersect", "", setOperationHint},
		unbuilt{"except", "", setOperationHint},
		unbuilt{"order by", "ORDER BY after " + after, hint},
		unbuilt{"limit", "LIMIT after " + after, hint},
		unbuilt{"offset", "OFFSET after " + after, hint},
		unbuilt{"fetch", "FETCH after " + after, hint})
}

func (p *parser) carrySelect() {
	p.refuse(unbuiltQueries...)
	p.emitNoted("select", &ast.Select{Pos: p.pos()})
	p.expect("select")
	p.refuse(unbuilt{"distinct", "SELECT DISTINCT", "Select the rows, and drop the duplicates in the client."})
	p.accept("all")
	if p.atEnd() || p.at("from") || p.at("where") {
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
	p.refuse(unbuiltClauses...)
	if p.at("group") {
		p.expect("group by")
	}
	if p.at("order") {
		p.expect("order by")
		p.emit("order by")
		for more := true; more; more = p.pass(",") {
			p.carryOrderItem()
		}
	}
	p.carryLimit()
	p.refuse(unbuiltLocks...)
}

// carrySelectItem writes an item, and its alias as a placeholder after AS.
func (p *parser) carrySelectItem() {
	p.notes = append(p.notes, &ast.SelectItem{Pos: p.pos()})
	if p.carryStar() {
		return
	}
	p.aliasDepth = p.depth + 1
	p.carryExpr()
	p.aliasDepth = 0
	if t := p.peek(0); p.accept("as") || t.isLabel() && !needsAs[t.syntax()] {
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

var itemEnds = wordSet(", ) from where order limit offset fetch")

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

// carryOrderItem leaves NULLS FIRST or LAST, which MySQL lacks, to the note.
func (p *parser) carryOrderItem() {
	item := &ast.OrderItem{Pos: p.pos()}
	p.notes = append(p.notes, item)
	p.carryExpr()
	p.refuse(unbuilt{"using", "ORDER BY with USING", "Use ASC or DESC."})
	item.NullsFirst = !p.pass("asc") && p.pass("desc")
	if p.accept("nulls") {
		if item.NullsFirst = p.accept("first"); !item.NullsFirst && !p.accept("last") {
			fail(p.expected("FIRST or LAST"))
		}
	}
}

type limitNote struct{ limit, offset ast.Expr }

// carryLimit writes LIMIT, OFFSET and FETCH as one LIMIT whose count is the
// number of a note, since MySQL has no expressions there.
func (p *parser) carryLimit() {
	var note limitNote
	for {
		switch {
		case note.limit == nil && p.at("limit all"):
			p.next()
			note.limit = &ast.Literal{Pos: p.next().pos(), Kind: ast.Null}
		case note.limit == nil && p.accept("limit"):
			if note.limit = p.expression(); p.at(",") {
				fail(p.unexpected("Write LIMIT count OFFSET start."))
			}
		case note.limit == nil && p.at("fetch"):
			note.limit = p.fetchCount()
		case note.offset == nil && p.accept("offset"):
			note.offset = p.expression()
			p.acceptRows()
		case note == limitNote{}:
			return
		default:
			p.emitNumbered("limit ", note)
			return
		}
	}
}

func (p *parser) acceptRows() bool { return p.accept("rows") || p.accept("row") }

func (p *parser) fetchCount() ast.Expr {
	var count ast.Expr = &ast.Literal{Pos: p.next().pos(), Kind: ast.Number, Text: "1"}
	if !p.accept("first") && !p.accept("next") {
		fail(p.expected("FIRST or NEXT"))
	}
	if !p.acceptRows() {
		if count = p.expression(); !p.acceptRows() {
			fail(p.expected("ROWS"))
		}
	}
	p.refuse(unbuilt{"with ties", "", "Use ONLY."})
	p.expect("only")
	return count
}
