package sql

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// atFunction reports whether a name, with or without a schema, and a parenthesis come next.
func (p *parser) atFunction() bool {
	t := p.peek(0)
	if t.isName() && p.peek(1).syntax() == "." {
		return p.peek(3).syntax() == "("
	}
	return (t.isName() || functionOnly[t.syntax()]) && p.peek(1).syntax() == "("
}

// tableFunction reads a function in FROM, with its alias.
func (p *parser) tableFunction() ast.TableExpr {
	wrapped := p.accept("table (")
	if !p.atFunction() {
		fail(p.expected("a call of a function"))
	}
	finish := func() {
		if wrapped {
			p.expect(")")
		}
	}
	if _, ok := windowParameters[p.peek(0).text]; ok && p.peek(1).syntax() == "(" {
		t := p.timeWindows()
		finish()
		t.Alias, t.Columns = p.tableAlias()
		return t
	}
	t := &ast.TableFunction{Pos: p.pos()}
	call, ok := p.expressionOf(p.carryOperand).(*ast.Call)
	if !ok {
		fail(notSupported(t.Pos, "this expression in FROM", "Select it in a subquery."))
	}
	if call.Star || call.Distinct || call.OrderBy != nil || call.Filter != nil || call.Over != nil {
		fail(syntaxError(t.Pos, "a function in FROM takes only a list of arguments", "Aggregate in a subquery."))
	}
	finish()
	t.Call, t.Ordinality = call, p.accept("with ordinality")
	p.refuse(unbuilt{"as (", "a column definition list", definitionsHint})
	t.Alias, t.Columns = p.tableAlias()
	return t
}

// windowParameters has Flink's names for the parameters of each window function.
// An offset may be left out.
var windowParameters = map[string][]string{
	"tumble":   {"data", "timecol", "size", "offset"},
	"hop":      {"data", "timecol", "slide", "size", "offset"},
	"cumulate": {"data", "timecol", "step", "size", "offset"},
	"session":  {"data", "timecol", "gap"},
}

func (p *parser) timeWindows() *ast.TimeWindows {
	t := &ast.TimeWindows{Pos: p.pos(), Function: p.next().text}
	parameters := windowParameters[t.Function]
	wrong := func(pos sqlerr.Pos, problem string) {
		fail(sqlerr.New(sqlerr.UndefinedFunction, "function %s %s", t.Function, problem).At(pos).
			Hint("Its arguments are %s.", strings.Replace(strings.ToUpper(strings.Join(parameters, ", ")), ", OFFSET", " and an optional OFFSET", 1)))
	}
	t.Args = make([]ast.Expr, len(parameters)-2)
	given := make([]bool, len(parameters))
	p.enter()
	p.expect("(")
	for i, named, more := 0, false, true; more; i, more = i+1, p.accept(",") {
		pos := p.pos()
		if p.peek(1).syntax() == "=>" {
			name := fold(p.label("the name of an argument").Name)
			p.next()
			if named, i = true, slices.Index(parameters, name); i < 0 {
				wrong(pos, "has no argument named "+name)
			}
		} else if named {
			fail(syntaxError(pos, "positional argument cannot follow named argument", "Name this argument too."))
		} else if i == len(parameters) {
			wrong(pos, "has too many arguments")
		}
		if given[i] {
			wrong(pos, "has argument "+parameters[i]+" twice")
		}
		switch given[i] = true; i {
		case 0:
			p.windowInput(t)
		case 1:
			t.Time = p.timeColumn()
		default:
			t.Args[i-2] = p.expression()
		}
	}
	p.endList()
	p.leave()
	p.grow(1)
	if i := slices.Index(given, false); i >= 0 {
		if parameters[i] != "offset" {
			wrong(t.Pos, "lacks argument "+parameters[i])
		}
		t.Args = t.Args[:i-2]
	}
	return t
}

func (p *parser) windowInput(t *ast.TimeWindows) {
	if p.accept("table"); p.at("(") {
		t.Input = &ast.Subquery{Pos: p.pos(), Query: p.enclosedQuery()}
	} else {
		t.Input = p.tableRef()
	}
	if !p.at("partition") {
		return
	}
	if t.Function != "session" {
		fail(p.unexpected("Only SESSION takes PARTITION BY. Put the columns in GROUP BY."))
	}
	if p.expect("partition by"); p.at("(") {
		t.PartitionBy = p.columnList()
	} else {
		t.PartitionBy = []ast.Ident{p.name("a column name")}
	}
}

func (p *parser) timeColumn() ast.Ident {
	described := p.accept("descriptor (")
	column := p.name("the name of the time column")
	if described {
		p.expect(")")
	}
	return column
}
