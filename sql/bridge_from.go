package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

const temporalHint = "Write it between a table's name and its alias: JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r."

var (
	unbuiltTables = []unbuilt{
		{"lateral", "", "Join tables with FOR SYSTEM_TIME AS OF."},
		{"table (", "a function in FROM", "Read from a table."},
		{"rows from", "a function in FROM", "Read from a table."},
	}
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

func (p *parser) carryTableOperand() ast.TableExpr {
	p.refuse(unbuiltTables...)
	if p.at("(") {
		return p.carryTableParentheses()
	}
	return p.carryTable()
}

// carryTable writes a table, with its alias and options, as one placeholder, and
// FOR SYSTEM_TIME AS OF e as TiDB's AS OF TIMESTAMP (e).
func (p *parser) carryTable() ast.TableExpr {
	table := p.tableRef()
	if p.at("(") {
		fail(notSupported(table.Pos, "a function in FROM", "Read from a table."))
	}
	if p.at("for system_time") {
		p.expect("for system_time as of")
		p.emit("as of timestamp (")
		p.carryExpr()
		p.emit(")")
	}
	table.Alias = p.tableAlias()
	if p.at("for system_time") {
		fail(p.unexpected(temporalHint))
	}
	return table
}

// tableRef reads a table's name and its options, and writes their placeholder.
func (p *parser) tableRef() *ast.TableRef {
	p.refuse(unbuilt{"only", "", "Leave it out: tables do not inherit."})
	table := &ast.TableRef{Pos: p.pos(), Name: p.tableName(), Options: p.tableOptions()}
	p.placeholder(table)
	return table
}

func (p *parser) tableAlias() ast.Ident {
	var alias ast.Ident
	p.refuse(unbuiltAfterTable...)
	if p.accept("as") || p.peek(0).isName() {
		alias = p.name("an alias")
		p.refuse(unbuilt{"(", "a list of column aliases", "Rename the columns in a select list."})
		p.refuse(unbuiltAfterTable...)
	}
	return alias
}

// carryTableParentheses writes a subquery, or joins in parentheses. Which it is
// shows only at the end, since a subquery may have several pairs around it.
func (p *parser) carryTableParentheses() ast.TableExpr {
	pos := p.pos()
	p.enter()
	p.pass("(")
	var inner ast.TableExpr
	if p.atQuery() {
		inner = &ast.Subquery{Pos: pos}
		p.notes = append(p.notes, inner)
		p.carrySelect()
	} else {
		inner = p.carryJoins()
	}
	subquery, isSubquery := inner.(*ast.Subquery)
	if isSubquery && subquery.Alias.Name == "" {
		p.refuseOuterClauses("a query in parentheses", "Put the clause inside the parentheses.")
	} else if _, isJoin := inner.(*ast.Join); !isJoin {
		fail(p.expected("JOIN: parentheses in FROM hold a query or a join"))
	}
	p.expect(")")
	p.emit(")")
	p.leave()
	p.grow(1)
	if isSubquery {
		subquery.Alias = p.tableAlias()
	} else if p.at("as") || p.peek(0).isName() {
		fail(notSupported(p.pos(), "an alias for a join", "Give each table an alias."))
	}
	p.refuse(unbuilt{"for system_time", "FOR SYSTEM_TIME on a subquery or a join", temporalHint})
	return inner
}
