package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

const (
	temporalHint    = "Write it between a table's name and its alias: JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r."
	definitionsHint = "Give only the names of the columns: AS t (a, b)."
)

var (
	unbuiltAfterTable = []unbuilt{
		{"tablesample", "", "Use WHERE or LIMIT."},
		{"match_recognize (", "MATCH_RECOGNIZE", "Select the rows, and match them in the client."},
	}
)

// carryFrom writes a list of tables. Each comma has the note of a cross join.
func (p *parser) carryFrom() {
	outerHeight := p.height
	p.height = 0
	for p.carryJoins(); p.at(","); p.carryJoins() {
		p.emitNoted(",", &ast.Join{Pos: p.next().pos(), Kind: ast.CrossJoin})
		p.grow(1)
	}
	p.height = max(p.height, outerHeight)
}

// carryJoins writes a table and the joins that follow it. It returns the note
// of the outermost of them.
func (p *parser) carryJoins() ast.TableExpr {
	last := p.carryTableOperand()
	for p.atJoin() {
		last = p.carryJoin()
	}
	return last
}

var (
	joinWords = wordSet("join inner left right full cross natural")
	joinKinds = map[string]ast.JoinKind{"left": ast.LeftJoin, "right": ast.RightJoin, "full": ast.FullJoin}
)

func (p *parser) atJoin() bool { return joinWords[p.peek(0).syntax()] }

// carryJoin writes each kind of join as a plain JOIN, and leaves the kind to the
// note: TiDB takes FULL for an alias. It regroups joins that have no condition,
// so CROSS and NATURAL get USING (p) for one.
func (p *parser) carryJoin() *ast.Join {
	join := &ast.Join{Pos: p.pos(), Natural: p.accept("natural")}
	if kind, ok := joinKinds[p.peek(0).syntax()]; ok {
		p.next()
		p.accept("outer")
		join.Kind = kind
	} else if !join.Natural && p.accept("cross") {
		join.Kind = ast.CrossJoin
	} else {
		p.accept("inner")
	}
	p.expect("join")
	p.emitNoted("join", join)
	p.grow(1)
	right := len(p.pieces)
	p.carryTableOperand()
	if join.Natural || join.Kind == ast.CrossJoin {
		p.carryUsing(nil)
		return join
	}
	if p.atJoin() {
		p.carryNestedJoins(right)
	}
	switch {
	case p.pass("on"):
		p.carryExpr()
	case p.accept("using"):
		p.carryUsing(p.columnList())
		p.refuse(unbuilt{"as", "an alias for a join", "Give each table an alias."})
	default:
		fail(p.expected("ON and the condition of the join"))
	}
	return join
}

// carryNestedJoins writes a JOIN b JOIN c ON x ON y with parentheses around the
// inner join, which starts at the piece given.
func (p *parser) carryNestedJoins(start int) {
	p.enter()
	for p.atJoin() {
		p.carryJoin()
	}
	p.pieces[start].opens++
	p.emit(")")
	p.leave()
}

func (p *parser) carryUsing(columns []ast.Ident) {
	p.emit("using (")
	p.placeholder(columns)
	p.emit(")")
}

// carryTableOperand writes anything but a join as one placeholder.
func (p *parser) carryTableOperand() ast.TableExpr {
	pos, lateral := p.pos(), p.accept("lateral")
	p.refuse(unbuilt{"rows from", "", "Join the functions, each WITH ORDINALITY, on their ordinality."})
	var table ast.TableExpr
	switch {
	case p.peek(0).opensQuery:
		subquery := &ast.Subquery{Pos: pos, Lateral: lateral, Query: p.enclosedQuery()}
		subquery.Alias, subquery.Columns = p.tableAlias()
		table = subquery
		p.placeholder(table)
	case p.at("table (") || p.atFunction():
		table = p.tableFunction()
		p.placeholder(table)
	case lateral:
		fail(p.expected("a subquery or a function"))
	case p.at("("):
		table = p.carryTableParentheses()
	default:
		return p.carryTable()
	}
	p.grow(1)
	p.refuse(unbuilt{"for system_time", "FOR SYSTEM_TIME on a subquery, a function or a join", temporalHint})
	return table
}

// carryTable writes a table, with its alias and options, as one placeholder, and
// FOR SYSTEM_TIME AS OF e as TiDB's AS OF TIMESTAMP (e).
func (p *parser) carryTable() ast.TableExpr {
	table := p.tableRef()
	p.placeholder(table)
	if p.at("for system_time") {
		p.expect("for system_time as of")
		p.emit("as of timestamp (")
		p.carryExpr()
		p.emit(")")
	}
	table.Alias, table.Columns = p.tableAlias()
	if p.at("for system_time") {
		fail(p.unexpected(temporalHint))
	}
	return table
}

// tableRef reads a table's name and its options.
func (p *parser) tableRef() *ast.TableRef {
	p.refuse(unbuilt{"only", "", "Leave it out: tables do not inherit."})
	return &ast.TableRef{Pos: p.pos(), Name: p.tableName(), Options: p.tableOptions()}
}

func (p *parser) atAlias() bool { return p.at("as") || p.peek(0).isName() && !p.at(emitPhrase) }

func (p *parser) tableAlias() (alias ast.Ident, columns []ast.Ident) {
	p.refuse(unbuiltAfterTable...)
	if !p.atAlias() {
		return alias, nil
	}
	p.accept("as")
	if alias = p.name("an alias"); p.at("(") {
		if p.peek(1).isName() && p.peek(2).isName() {
			fail(notSupported(p.pos(), "a column definition list", definitionsHint))
		}
		columns = p.columnList()
	}
	p.refuse(unbuiltAfterTable...)
	return alias, columns
}

// carryTableParentheses writes joins in parentheses.
func (p *parser) carryTableParentheses() ast.TableExpr {
	p.enter()
	p.pass("(")
	inner := p.carryJoins()
	if _, isJoin := inner.(*ast.Join); !isJoin {
		fail(p.expected("JOIN: parentheses in FROM hold a query or a join"))
	}
	p.expect(")")
	p.emit(")")
	p.leave()
	if p.atAlias() {
		fail(notSupported(p.pos(), "an alias for a join", "Give each table an alias, or make the join a subquery."))
	}
	return inner
}
