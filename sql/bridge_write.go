package sql

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
)

const oneTableHint = "Read other tables in a subquery."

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
	p.placeholder(p.tableRef())
	if p.at("(") && !p.atQuery() {
		p.emit("(")
		p.placeholder(p.columnList())
		p.emit(")")
	}
	p.refuse(unbuiltInserts...)
	if !p.atQuery() && !p.at("values") {
		fail(p.expected("VALUES or SELECT"))
	}
	p.carryInserted(p.query())
	p.refuse(unbuiltReturning, unbuilt{"on conflict", "", "Leave it out: INSERT replaces a row that has the same primary key."})
}

// carryInserted writes the rows, or the query, as one placeholder. Only plain
// VALUES are rows, and may hold DEFAULT.
func (p *parser) carryInserted(q *ast.Select) {
	var note insertedNote
	if q.Values != nil && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		note.rows = q.Values
		p.defaults = slices.DeleteFunc(p.defaults, func(d defaultUse) bool { return d.values == q })
	} else {
		note.query = q
	}
	p.emit("values (")
	p.placeholder(note)
	p.emit(")")
}

type insertedNote struct {
	rows  [][]ast.Expr
	query *ast.Select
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
	p.placeholder(table)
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
