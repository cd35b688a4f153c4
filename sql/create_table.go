package sql

import (
	"strconv"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

const constraintsHint = "The constraints are NOT NULL and PRIMARY KEY."

var (
	unbuiltConstraints = []unbuilt{
		{"unique", "", constraintsHint},
		{"check", "", constraintsHint},
		{"references", "", constraintsHint},
		{"foreign key", "", constraintsHint},
		{"exclude using", "EXCLUDE", constraintsHint},
		{"exclude (", "EXCLUDE", constraintsHint},
		{"deferrable", "", constraintsHint},
	}
	unbuiltColumnClauses = []unbuilt{
		{"default", "DEFAULT for a column", "Give the value in each INSERT. A column that is left out is NULL."},
		{"generated", "", "For a computed column, write name AS expression."},
		{"collate", "", collationHint},
	}
	unbuiltTableClauses = []unbuilt{
		{"as", "CREATE TABLE AS", "Use CREATE MATERIALIZED VIEW, or CREATE TABLE and then INSERT."},
		{"like", "CREATE TABLE LIKE", "List the columns."},
		{"inherits", "", "List the columns."},
		{"partition by", "", "Leave the clause out."},
		{"partition of", "", "List the columns."},
		{"partitioned by", "", "Leave the clause out."},
		{"distributed", "", "Leave the clause out."},
		{"tablespace", "", "Leave the clause out."},
		{"on commit", "", "A table lasts until it is dropped."},
	}
)

func (p *parser) createTable(pos sqlerr.Pos, temporary bool) ast.Statement {
	s := &ast.CreateTable{Pos: pos, Temporary: temporary, IfNotExists: p.ifNotExists(), Name: p.tableName()}
	p.refuse(unbuiltTableClauses...)
	p.refuse(unbuilt{"( )", "a table without columns", "List the columns."}, unbuilt{"with (", "a table without columns", "List the columns."})
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		p.tableElement(s)
	}
	p.endList()
	for commented, configured := false, false; ; {
		switch {
		case !commented && p.accept("comment"):
			s.Comment, commented = p.stringValue("a comment"), true
		case !s.AppendOnly && p.at("append"):
			p.expect("append only")
			s.AppendOnly = true
		case !configured && p.accept("with"):
			s.Options, configured = p.options(), true
		default:
			p.refuse(unbuiltTableClauses...)
			return s
		}
	}
}

func (p *parser) tableElement(s *ast.CreateTable) {
	pos := p.pos()
	name := p.constraintName()
	p.refuse(unbuiltConstraints...)
	p.refuse(
		unbuilt{"like", "CREATE TABLE LIKE", "List the columns."},
		unbuilt{"period for", "PERIOD", "A table has versions if it has a PRIMARY KEY and a WATERMARK."})
	switch {
	case name.Name != "" || p.at("primary"):
		p.expect("primary key")
		p.primaryKey(s, &ast.PrimaryKey{Pos: pos, Name: name, Columns: p.columnList()})
	case p.accept("watermark for"):
		if s.Watermark != nil {
			fail(sqlerr.New(sqlerr.InvalidTableDefinition, "multiple watermarks for table %q are not allowed", s.Name.Name.Name).
				At(pos).Hint("Keep one WATERMARK clause."))
		}
		s.Watermark = &ast.Watermark{Pos: pos, Column: p.name("a column name")}
		p.expect("as")
		s.Watermark.Expr = p.expression()
	default:
		s.Columns = append(s.Columns, p.column(s))
	}
}

func (p *parser) constraintName() ast.Ident {
	if p.accept("constraint") {
		return p.name("a constraint name")
	}
	return ast.Ident{}
}

// primaryKey reads the end of a key's clause, and gives the key to the table.
func (p *parser) primaryKey(s *ast.CreateTable, key *ast.PrimaryKey) {
	if s.PrimaryKey != nil {
		fail(sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", s.Name.Name.Name).
			At(key.Pos).Hint("For a key of several columns, write PRIMARY KEY (a, b)."))
	}
	key.NotEnforced = p.accept("not enforced")
	p.refuse(unbuiltConstraints...)
	s.PrimaryKey = key
}

func (p *parser) column(s *ast.CreateTable) ast.ColumnDef {
	c := ast.ColumnDef{Pos: p.pos(), Name: p.name("a column name")}
	if p.accept("as") {
		c.Computed = p.expression()
		if p.accept("comment") {
			c.Comment = p.stringValue("a comment")
		}
		return c
	}
	c.Type = p.typeName()
	for nullable, commented := false, false; ; {
		pos := p.pos()
		name := p.constraintName()
		p.refuse(unbuiltConstraints...)
		p.refuse(unbuiltColumnClauses...)
		switch {
		case p.at("not"):
			p.expect("not null")
			c.NotNull = true
		case p.accept("null"):
			nullable = true
		case name.Name != "" || p.at("primary"):
			p.expect("primary key")
			p.primaryKey(s, &ast.PrimaryKey{Pos: pos, Name: name, Columns: []ast.Ident{c.Name}})
		case c.Metadata == nil && p.accept("metadata"):
			c.Metadata = &ast.Metadata{Pos: pos, Key: c.Name.Spelling}
			if p.accept("from") {
				c.Metadata.Key = p.stringValue("a metadata key")
			}
			c.Metadata.Virtual = p.accept("virtual")
		case !commented && p.accept("comment"):
			c.Comment, commented = p.stringValue("a comment"), true
		default:
			return c
		}
		if nullable && c.NotNull {
			fail(syntaxError(pos, "conflicting NULL/NOT NULL declarations for column "+strconv.Quote(c.Name.Name), "Keep one of them."))
		}
	}
}
