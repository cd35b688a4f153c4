package sql

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// emitPhrase starts EMIT ON WINDOW CLOSE. With less of it, EMIT could be an alias.
const emitPhrase = "emit on window"

func (p *parser) createView(pos sqlerr.Pos, temporary bool) ast.Statement {
	s := &ast.CreateView{Pos: pos, Temporary: temporary, IfNotExists: p.ifNotExists(), Name: p.tableName()}
	if p.at("(") {
		s.Columns = p.columnList()
	}
	p.refuse(
		unbuilt{"with (", "WITH on a view", "Use an OPTIONS hint on a table."},
		unbuilt{"comment", "COMMENT on a view", "Use a comment in the text: -- like this."})
	p.expect("as")
	s.Query = p.query()
	for _, tokens := range []string{"with check", "with local", "with cascaded"} {
		p.refuse(unbuilt{tokens, "WITH CHECK OPTION", "Leave it out: a view cannot be written to."})
	}
	return s
}

func (p *parser) createMaterializedView(pos sqlerr.Pos) ast.Statement {
	s := &ast.CreateMaterializedView{Pos: pos, IfNotExists: p.ifNotExists(), Name: p.tableName()}
	if p.at("(") {
		s.Columns = p.columnList()
	}
	p.refuse(unbuilt{"with (", "WITH on a materialized view", "Use SET before CREATE, or an OPTIONS hint on a table."})
	p.expect("as")
	s.Query = p.query()
	if s.EmitOnClose = p.at("emit"); s.EmitOnClose {
		p.expect(emitPhrase + " close")
	}
	p.refuse(unbuilt{"with no data", "", "Leave it out: a materialized view fills itself."})
	p.accept("with data")
	return s
}
