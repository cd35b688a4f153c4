package sql

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// What combines queries, and what follows them, is read here and not by TiDB:
// MySQL sorts a query in parentheses after its LIMIT, has no NULLS FIRST, and
// takes no expression for a count.

const recursiveHint = "Join the table to itself once for each level."

var unbuiltLocks = []unbuilt{
	{"for update", "", lockHint},
	{"for share", "", lockHint},
	{"for no key update", "", lockHint},
	{"for key share", "", lockHint},
}

// query reads a whole query.
func (p *parser) query() *ast.Select {
	outerHeight, uses, pos := p.height, len(p.windowUses), p.pos()
	p.height = 0
	with := p.withClause()
	s := p.unions()
	if with != nil {
		if s.With != nil {
			fail(secondClause(pos, "WITH"))
		}
		s.With = with
	}
	if pos := p.pos(); p.at("order") {
		if s.OrderBy != nil {
			fail(secondClause(pos, "ORDER BY"))
		}
		s.OrderBy = p.orderBy()
	}
	p.refuse(unbuiltLocks...)
	p.limitAndOffset(s)
	p.refuse(unbuiltLocks...)
	p.resolveWindows(s, uses)
	p.height = max(p.height, outerHeight)
	return s
}

func secondClause(pos sqlerr.Pos, clause string) *sqlerr.Error {
	return syntaxError(pos, "multiple "+clause+" clauses not allowed", "Make the inner query a subquery: SELECT * FROM (...) AS t.")
}

func (p *parser) withClause() (tables []ast.CommonTable) {
	if !p.at("with") {
		return nil
	}
	if p.at("with recursive") && p.peek(2).isName() {
		fail(notSupported(p.pos(), "WITH RECURSIVE", recursiveHint))
	}
	p.next()
	names := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		table := p.commonTable()
		if names[table.Name.Name] {
			fail(sqlerr.New(sqlerr.DuplicateAlias, "WITH query name %q specified more than once", table.Name.Name).
				At(table.Name.Pos).Hint("Give each query its own name."))
		}
		names[table.Name.Name], tables = true, append(tables, table)
		p.grow(1)
	}
	if slices.ContainsFunc(writeWords, p.at) {
		fail(notSupported(p.pos(), "WITH before a statement that writes", "Put WITH before the SELECT: INSERT INTO t WITH ... SELECT ..."))
	}
	return tables
}

var writeWords = []string{"insert", "update", "delete", "merge"}

func (p *parser) commonTable() ast.CommonTable {
	table := ast.CommonTable{Name: p.name("a name for the query")}
	if p.at("(") {
		table.Columns = p.columnList()
	}
	p.expect("as")
	// These only steer Postgres's optimizer.
	if !p.accept("materialized") {
		p.accept("not materialized")
	}
	if p.at("(") && slices.Contains(writeWords, p.peek(1).syntax()) {
		fail(notSupported(p.peek(1).pos(), "a statement that writes inside WITH", "Run it on its own."))
	}
	table.Query = p.enclosedQuery()
	return table
}

// unions reads a chain of UNION and EXCEPT, which bind less tightly than INTERSECT.
func (p *parser) unions() *ast.Select {
	s := p.intersections()
	for {
		switch {
		case p.at("union"):
			s = p.setOperation(s, ast.Union, p.intersections)
		case p.at("except"):
			s = p.setOperation(s, ast.Except, p.intersections)
		default:
			return s
		}
	}
}

func (p *parser) intersections() *ast.Select {
	s := p.queryOperand()
	for p.at("intersect") {
		s = p.setOperation(s, ast.Intersect, p.queryOperand)
	}
	return s
}

func (p *parser) setOperation(left *ast.Select, op ast.SetOperator, operand func() *ast.Select) *ast.Select {
	set := &ast.SetOperation{Pos: p.next().pos(), Op: op, Left: left, All: p.accept("all")}
	if !set.All {
		p.accept("distinct")
	}
	set.Right = operand()
	p.grow(1)
	return &ast.Select{Pos: left.Pos, Set: set}
}

func (p *parser) queryOperand() *ast.Select {
	switch pos := p.pos(); {
	case p.at("("):
		return p.enclosedQuery()
	case p.at("values"):
		return p.values()
	case p.accept("table"):
		return &ast.Select{Pos: pos, Items: []ast.SelectItem{{Pos: pos, Expr: &ast.Star{Pos: pos}}}, From: p.tableRef()}
	}
	return p.simpleSelect()
}

// enclosedQuery reads a query in parentheses.
func (p *parser) enclosedQuery() *ast.Select {
	p.enter()
	p.expect("(")
	s := p.query()
	p.expect(")")
	p.leave()
	return s
}

// values reads VALUES. Each value is parsed on its own.
func (p *parser) values() *ast.Select {
	s := &ast.Select{Pos: p.next().pos()}
	width := 0
	for more := true; more; more = p.accept(",") {
		pos := p.pos()
		p.expect("(")
		row := make([]ast.Expr, 0, width)
		for more := true; more; more = p.accept(",") {
			if p.at("default") {
				p.defaults = append(p.defaults, defaultUse{p.pos(), s})
				row = append(row, &ast.Default{Pos: p.next().pos()})
			} else {
				row = append(row, p.expression())
			}
		}
		p.endList()
		if s.Values != nil && len(row) != width {
			fail(syntaxError(pos, "VALUES lists must all be the same length", "Write NULL for a value that is missing."))
		}
		s.Values, width = append(s.Values, row), len(row)
	}
	return s
}

// defaultUse is a DEFAULT in VALUES. It is an error unless an INSERT claims it.
type defaultUse struct {
	pos    sqlerr.Pos
	values *ast.Select
}

func (p *parser) orderBy() (items []ast.OrderItem) {
	p.expect("order by")
	for more := true; more; more = p.accept(",") {
		item := ast.OrderItem{Pos: p.pos(), Expr: p.expression()}
		p.refuse(unbuilt{"using", "ORDER BY with USING", "Use ASC or DESC."})
		item.Desc = !p.accept("asc") && p.accept("desc")
		if item.NullsFirst = item.Desc; p.accept("nulls") {
			if item.NullsFirst = p.accept("first"); !item.NullsFirst && !p.accept("last") {
				fail(p.expected("FIRST or LAST"))
			}
		}
		items = append(items, item)
	}
	return items
}

// limitAndOffset reads LIMIT or FETCH, and OFFSET, in either order.
func (p *parser) limitAndOffset(s *ast.Select) {
	for {
		switch pos := p.pos(); {
		case p.at("limit") || p.at("fetch"):
			if s.Limit != nil {
				fail(secondClause(pos, "LIMIT"))
			}
			s.Limit = p.limit()
		case p.accept("offset"):
			if s.Offset != nil {
				fail(secondClause(pos, "OFFSET"))
			}
			s.Offset = p.expression()
			p.acceptRows()
		default:
			return
		}
	}
}

func (p *parser) limit() ast.Expr {
	if !p.accept("limit") {
		return p.fetchCount()
	}
	if p.at("all") {
		return &ast.Literal{Pos: p.next().pos(), Kind: ast.Null}
	}
	count := p.expression()
	if p.at(",") {
		fail(p.unexpected("Write LIMIT count OFFSET start."))
	}
	return count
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
	p.refuse(unbuilt{"with ties", "", "Use ONLY, or filter on rank() in a subquery."})
	p.expect("only")
	return count
}
