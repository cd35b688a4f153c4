package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

const oneTableHint = "A statement can read only the table that it changes."

var (
	unbuiltReturning = unbuilt{"returning", "", "Query the table afterwards."}
	unbuiltInserts   = []unbuilt{
		{"as", "an alias for the target of INSERT", "Leave it out."},
		{"default values", "", "Write VALUES (DEFAULT)."},
		{"overriding", "", "Leave the clause out."},
		{"partition (", "PARTITION", "Give the values as columns."},
	}
)

func (p *parser) carryInsert() {
	p.emitNoted("insert into", &ast.Insert{Pos: p.next().pos()})
	p.refuse(unbuilt{"overwrite", "INSERT OVERWRITE", "Use INSERT INTO."})
	p.expect("into")
	p.tableRef()
	if p.atColumnList() {
		p.emit("(")
		p.placeholder(p.columnList())
		p.emit(")")
	}
	p.refuse(unbuiltInserts...)
	switch {
	case p.accept("values"):
		p.carryValues()
	case p.atQuery() || p.at("("):
		p.carryQuery()
	default:
		fail(p.expected("VALUES or SELECT"))
	}
	p.refuse(unbuiltReturning, unbuilt{"on conflict", "", "Leave it out: INSERT replaces a row that has the same primary key."})
}

// atColumnList tells the columns of INSERT from a query in parentheses.
func (p *parser) atColumnList() bool {
	return p.at("(") && !p.at("( (") && !p.at("( select") && !p.at("( with") && !p.at("( values (")
}

// carryValues writes all the rows as one placeholder. Each value is parsed on
// its own.
func (p *parser) carryValues() {
	var rows [][]ast.Expr
	width := 0
	for more := true; more; more = p.accept(",") {
		pos := p.pos()
		p.expect("(")
		row := make([]ast.Expr, 0, width)
		for more := true; more; more = p.accept(",") {
			if p.at("default") {
				row = append(row, &ast.Default{Pos: p.next().pos()})
			} else {
				row = append(row, p.expression())
			}
		}
		p.endList()
		if rows != nil && len(row) != width {
			fail(syntaxError(pos, "VALUES lists must all be the same length", "Write NULL or DEFAULT for a value that is missing."))
		}
		rows, width = append(rows, row), len(row)
	}
	p.refuseOuterClauses("VALUES", "List just the rows to insert.")
	p.emit("values (")
	p.placeholder(rows)
	p.emit(")")
}

func (p *parser) carryUpdate() {
	p.emitNoted("update", &ast.Update{Pos: p.next().pos()})
	p.carryTarget()
	p.expect("set")
	p.emit("set")
	for more := true; more; more = p.pass(",") {
		p.refuse(unbuilt{"(", "assigning to a list of columns", "Write SET a = 1, b = 2."})
		p.placeholder(p.name("a column name"))
		p.refuse(unbuilt{".", "a qualified column in SET", "Write the column's name alone."}, unbuilt{"[", "a subscript", scalarTypesHint})
		p.expect("=")
		p.emit("=")
		if p.at("default") {
			p.placeholder(&ast.Default{Pos: p.next().pos()})
		} else {
			p.carryExpr()
		}
	}
	p.refuse(unbuilt{"from", "UPDATE with FROM", oneTableHint})
	p.carryWriteFilter()
}

func (p *parser) carryDelete() {
	p.emitNoted("delete from", &ast.Delete{Pos: p.pos()})
	p.expect("delete from")
	p.carryTarget()
	p.refuse(unbuilt{"using", "DELETE with USING", oneTableHint})
	p.carryWriteFilter()
}

// carryTarget writes the table of an UPDATE or a DELETE. As in Postgres, SET is
// an alias there only after AS.
func (p *parser) carryTarget() {
	table := p.tableRef()
	if p.accept("as") || p.peek(0).isName() && !p.at("set") {
		table.Alias = p.name("an alias")
	}
}

func (p *parser) carryWriteFilter() {
	p.refuse(unbuilt{"where current of", "", "Find the row by its primary key."})
	if p.pass("where") {
		p.carryExpr()
	}
	p.refuse(unbuiltReturning)
}
