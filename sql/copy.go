package sql

import "github.com/asofdb/asof/sql/ast"

const copyPlaceHint = `Use STDIN or STDOUT, as psql's \copy does, or a table with the filesystem connector.`

func (p *parser) copy() ast.Statement {
	s := &ast.Copy{Pos: p.next().pos()}
	if p.accept("(") {
		s.Query = p.rowStream()
		p.expect(") to")
	} else {
		p.copyTable(s)
	}
	if p.peek(0).kind == stringToken || p.at("program") {
		fail(notSupported(p.pos(), "COPY with a file or a program on the server", copyPlaceHint))
	}
	if s.From {
		p.expect("stdin")
	} else {
		p.expect("stdout")
	}
	if p.accept("with"); p.accept("(") {
		for more := true; more; more = p.accept(",") {
			s.Options = append(s.Options, p.copyOption())
		}
		p.endList()
	} else {
		for !p.atEnd() && !p.at("where") {
			s.Options = append(s.Options, p.olderCopyOption())
		}
	}
	p.refuse(unbuilt{"where", "COPY with WHERE", "Copy all the rows, or filter them first."})
	return s
}

// copyTable reads as far as FROM or TO. A table that is copied out becomes a query.
func (p *parser) copyTable(s *ast.Copy) {
	table := &ast.TableRef{Pos: p.pos(), Name: p.tableName()}
	var columns []ast.Ident
	if p.at("(") {
		columns = p.columnList()
	}
	if s.From = p.accept("from"); s.From {
		s.Table, s.Columns = table, columns
		return
	}
	if !p.accept("to") {
		fail(p.expected("FROM or TO"))
	}
	query := &ast.Select{Pos: table.Pos, From: table}
	for _, c := range columns {
		query.Items = append(query.Items, ast.SelectItem{Expr: &ast.ColumnRef{Pos: c.Pos, Column: c}})
	}
	if columns == nil {
		s.Table, query.Items = table, []ast.SelectItem{{Expr: &ast.Star{Pos: table.Pos}}}
	}
	s.Query = query
}

func (p *parser) copyOption() ast.CopyOption {
	o := ast.CopyOption{Pos: p.pos(), Name: p.label("the name of an option").Name, Value: "true"}
	switch {
	case p.at(",") || p.at(")"):
	case p.accept("("):
		o.Columns = p.copyColumns()
		p.endList()
	case p.at("*"):
		o.Columns = p.copyColumns()
	default:
		o.Value = p.value()
	}
	return o
}

// olderCopyOption reads the syntax without parentheses, which pgx and many scripts use.
func (p *parser) olderCopyOption() ast.CopyOption {
	o := ast.CopyOption{Pos: p.pos(), Name: p.peek(0).syntax(), Value: "true"}
	switch {
	case p.accept("binary"), p.accept("csv"):
		o.Name, o.Value = "format", o.Name
	case p.accept("header"), p.accept("freeze"):
	case p.accept("delimiter"), p.accept("null"), p.accept("quote"), p.accept("escape"), p.accept("encoding"):
		p.accept("as")
		o.Value = p.stringValue("a value")
	case p.accept("force quote"):
		o.Name, o.Columns = "force_quote", p.copyColumns()
	case p.accept("force not null"):
		o.Name, o.Columns = "force_not_null", p.copyColumns()
	case p.accept("force null"):
		o.Name, o.Columns = "force_null", p.copyColumns()
	default:
		fail(p.unexpected("Write the options in parentheses: WITH (FORMAT csv, HEADER)."))
	}
	return o
}

func (p *parser) copyColumns() (names []string) {
	if p.accept("*") {
		return []string{"*"}
	}
	for more := true; more; more = p.accept(",") {
		names = append(names, p.name("a column name").Name)
	}
	return names
}
