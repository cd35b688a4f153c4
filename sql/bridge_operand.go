package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

const legacyWindowHint = "Put the window in FROM, and group by its columns: FROM tumble(t, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end."

var (
	// valueKeywords are calls without parentheses. The timeKeywords among them
	// may have a precision.
	valueKeywords = wordSet(`current_date current_time current_timestamp localtime localtimestamp
		current_user current_role session_user user current_catalog current_schema`)
	timeKeywords = wordSet("current_time current_timestamp localtime localtimestamp")

	// legacyWindows are the functions of Flink's older way to group by windows.
	legacyWindows = wordSet(`tumble tumble_start tumble_end tumble_rowtime tumble_proctime hop hop_start hop_end hop_rowtime
		hop_proctime session session_start session_end session_rowtime session_proctime`)
	// roundings may end with a unit of time, as in FLOOR(t TO HOUR).
	roundings = wordSet("floor ceil ceiling")

	unbuiltOperands = []unbuilt{
		{"grouping (", "GROUPING", groupingSetsHint},
		{"operator (", "OPERATOR()", "Write the operator alone."},
	}
	unbuiltCallClauses = []unbuilt{
		{"within group", "", "Put ORDER BY among the arguments, as in string_agg(s, ',' ORDER BY s), or use a window function."},
		{"ignore nulls", "", "Leave the NULLs out with WHERE or FILTER."},
		{"respect nulls", "", "Leave it out: it is what the functions do."},
	}
)

func (p *parser) carryOperand() {
	switch t := p.peek(0); {
	case p.carryLiteral():
	case t.kind == parameterToken:
		p.carryParameter()
	case t.opensQuery:
		p.carrySubquery(ast.ScalarSubquery)
	case p.at("exists ("):
		p.carrySubquery(ast.ExistsSubquery)
	case p.at("array ("):
		p.carrySubquery(ast.ArraySubquery)
	case p.at("("):
		p.carryParentheses()
	case p.at("case"):
		p.carryCase()
	case p.at("cast"):
		p.carryCastCall()
	case p.at("array [") || p.at("row (") || p.at("map ["):
		p.carryConstructor()
	case p.carryKeywordCall():
	case valueKeywords[t.syntax()]:
		p.carryValueKeyword()
	case t.isName() && p.atTypedLiteral():
		p.carryTypedLiteral()
	default:
		p.refuse(unbuiltOperands...)
		p.carryName()
	}
}

// atNegativeNumber reports whether a minus sign comes next that applies to a
// number and nothing more. In -1::text, the cast comes first.
func (p *parser) atNegativeNumber() bool {
	return p.at("-") && !p.peek(0).wrapped && p.peek(1).kind == numberToken && p.peek(2).syntax() != "::"
}

// carryLiteral writes a literal as a placeholder.
func (p *parser) carryLiteral() bool {
	t := p.peek(0)
	kind, text := ast.Number, t.text
	switch {
	case t.kind == numberToken:
	case t.kind == stringToken:
		kind = ast.String
	case p.at("null"):
		kind, text = ast.Null, ""
	case p.at("true") || p.at("false"):
		kind = ast.Boolean
	case p.atNegativeNumber():
		text = p.next().text + p.peek(0).text
	default:
		return false
	}
	p.next()
	p.placeholder(&ast.Literal{Pos: t.pos(), Kind: kind, Text: text})
	return true
}

// carryTypedLiteral writes DATE '...' and its like as a placeholder for a cast.
func (p *parser) carryTypedLiteral() {
	cast := &ast.Cast{Pos: p.pos(), Type: p.typeName()}
	value := &ast.Literal{Pos: p.pos(), Kind: ast.String, Text: p.stringValue("a value")}
	if cast.Type.Kind == types.Interval {
		if q, ok := p.qualifier(); ok {
			value.Text = q.apply(value.Text)
		}
	}
	cast.Operand = value
	p.placeholder(cast)
}

// carryParentheses also writes the row (a, b), whose note follows its first item.
func (p *parser) carryParentheses() {
	pos := p.pos()
	p.enter()
	p.pass("(")
	p.carryExpr()
	if p.at(",") {
		p.notes = append(p.notes, &ast.Constructor{Pos: pos, Kind: types.Row})
	}
	for p.pass(",") {
		p.carryExpr()
	}
	p.expect(")")
	p.emit(")")
	p.leave()
}

func (p *parser) carryCase() {
	p.enter()
	p.emitNoted("case", &ast.Case{Pos: p.next().pos()})
	if !p.at("when") {
		p.carryExpr()
	}
	for more := true; more; more = p.at("when") {
		p.emitNoted("when", ast.When{Pos: p.pos()})
		p.expect("when")
		p.carryExpr()
		p.expect("then")
		p.emit("then")
		p.carryExpr()
	}
	if p.pass("else") {
		p.carryExpr()
	}
	p.expect("end")
	p.emit("end")
	p.leave()
}

// carryCastCall writes CAST(a AS type) as (a)::type is written.
func (p *parser) carryCastCall() {
	pos := p.pos()
	p.enter()
	p.expect("cast (")
	p.emit("(")
	p.carryExpr()
	p.expect("as")
	p.emit(")")
	p.carryCast(p.castTo(pos))
	p.expect(")")
	p.leave()
}

// carryValueKeyword writes CURRENT_TIMESTAMP and its like as a placeholder for a call.
func (p *parser) carryValueKeyword() {
	call := &ast.Call{Pos: p.pos(), Name: p.label("a keyword")}
	if timeKeywords[call.Name.Name] && p.at("(") {
		digits := p.peek(1)
		p.modifier("precision of "+strings.ToUpper(call.Name.Name), 0, 9)
		call.Args = []ast.Expr{&ast.Literal{Pos: digits.pos(), Kind: ast.Number, Text: digits.text}}
	} else if call.Name.Name == "current_schema" {
		p.accept("( )")
	}
	p.placeholder(call)
}

// carryName writes a column, with its qualifiers, as one placeholder. A name
// before a parenthesis is a function's.
func (p *parser) carryName() {
	t := p.peek(0)
	if !t.isName() && (!functionOnly[t.syntax()] || p.peek(1).syntax() != "(") {
		fail(p.expectedName("an expression"))
	}
	if p.at("interval") && p.peek(1).kind == numberToken {
		p.next()
		fail(p.unexpected("The value of an interval is a string: INTERVAL '5' SECOND."))
	}
	ref := &ast.ColumnRef{Pos: t.pos(), Column: p.label("a name")}
	for ref.Schema.Name == "" && p.accept(".") {
		p.refuse(unbuilt{"*", "a whole row as a value", "Name the columns."})
		ref.Schema, ref.Table, ref.Column = ref.Table, ref.Column, p.label("a column name")
	}
	switch {
	case !p.at("("):
		p.placeholder(ref)
	case ref.Schema.Name != "" || ref.Table.Name != "" && ref.Table.Name != "pg_catalog" && ref.Table.Name != "information_schema":
		fail(notSupported(ref.Pos, "a function in a schema", "Write the function's name alone."))
	default:
		p.carryCall(&ast.Call{Pos: ref.Pos, Name: ref.Column})
	}
}

// carryCall writes f(a, b) as p(a, b), so that no name is special to TiDB. The
// clauses of aggregate and window functions are left to the note.
func (p *parser) carryCall(call *ast.Call) {
	name := call.Name.Name
	if legacyWindows[name] {
		fail(notSupported(call.Pos, strings.ToUpper(name)+" outside FROM", legacyWindowHint))
	}
	p.enter()
	p.placeholder(call)
	p.pass("(")
	if call.Star = p.at("* )"); call.Star {
		p.next()
	}
	call.Distinct = p.accept("distinct")
	quantified := call.Distinct || p.accept("all")
	for more := quantified || !p.at(")"); more; more = p.pass(",") {
		p.refuse(unbuilt{"variadic", "", "List the arguments."})
		p.carryExpr()
		if roundings[name] && p.accept("to") {
			p.emit(",")
			p.placeholder(p.timeUnit())
		} else if name == "treat" {
			p.refuse(unbuilt{"as", "TREAT", "Use CAST."})
		}
		p.refuse(
			unbuilt{"=>", "a named argument", "Give the arguments in order."},
			unbuilt{":=", "a named argument", "Give the arguments in order."})
	}
	if p.at("order") {
		call.OrderBy = p.orderBy()
	}
	p.refuse(unbuiltCallClauses...)
	p.endList()
	p.emit(")")
	p.refuse(unbuiltCallClauses...)
	if p.accept("filter (") {
		p.expect("where")
		call.Filter = p.expression()
		p.expect(")")
	}
	if p.accept("over") {
		call.Over = p.over()
	}
	p.leave()
}
