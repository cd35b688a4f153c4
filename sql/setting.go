package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

var unbuiltListings = wordSet("catalogs columns databases functions materialized modules partitions")

func (p *parser) show() ast.Statement {
	pos := p.next().pos()
	word := p.peek(0).syntax()
	switch {
	case p.peek(1).syntax() == ".":
	case p.accept("jobs"):
		return &ast.ShowJobs{Pos: pos}
	case p.accept("tables"):
		return &ast.ShowTables{Pos: pos}
	case p.accept("views"):
		return &ast.ShowTables{Pos: pos, Views: true}
	case p.accept("create"):
		kind := p.objectKind("SHOW CREATE")
		return &ast.ShowCreate{Pos: pos, Kind: kind, Name: p.objectName(kind)}
	case unbuiltListings[word]:
		fail(notSupported(p.pos(), "SHOW "+strings.ToUpper(word), "Use SHOW TABLES, SHOW VIEWS, SHOW JOBS or SHOW CREATE."))
	}
	return &ast.Show{Pos: pos, KeyPos: p.pos(), Key: p.settingKeyOrAll()}
}

func (p *parser) reset() ast.Statement {
	return &ast.Reset{Pos: p.next().pos(), KeyPos: p.pos(), Key: p.settingKeyOrAll()}
}

func (p *parser) settingKeyOrAll() string {
	switch {
	case p.accept("all"):
		return ""
	case p.accept("time zone"):
		return "timezone"
	case p.accept("transaction isolation level"):
		return "transaction_isolation"
	case p.accept("session authorization"):
		return "session_authorization"
	}
	return p.key("the name of a setting")
}

// unbuiltSets has the words after SET that start a form with no = or TO.
var unbuiltSets = wordSet("authorization characteristics constraints local names role schema transaction xml")

func (p *parser) set() ast.Statement {
	s := &ast.Set{Pos: p.next().pos()}
	if p.at("session") && !p.assignsAt(1) {
		p.next()
	}
	if word := p.peek(0).syntax(); unbuiltSets[word] && !p.assignsAt(1) {
		fail(notSupported(p.pos(), "SET "+strings.ToUpper(word), "Use SET key = value, which lasts for the connection."))
	}
	s.KeyPos = p.pos()
	toDefault := false
	if p.accept("time zone") {
		p.refuse(unbuilt{"interval", "an interval as a time zone", "Name the zone: SET TIME ZONE 'Europe/Berlin'."})
		s.Key, toDefault = "timezone", p.accept("local")
	} else if s.Key = p.key("the name of a setting"); !p.accept("=") && !p.accept("to") {
		fail(p.expected(`"=" or TO`))
	}
	if toDefault || p.accept("default") {
		return &ast.Reset{Pos: s.Pos, KeyPos: s.KeyPos, Key: s.Key}
	}
	s.ValuePos = p.pos()
	var values []string
	for more := true; more; more = p.accept(",") {
		values = append(values, p.value())
	}
	s.Value = strings.Join(values, ", ")
	return s
}

// assignsAt reports whether the token n ahead shows that the one before it is,
// or starts, the key of a SET.
func (p *parser) assignsAt(n int) bool {
	next := p.peek(n).syntax()
	return next == "=" || next == "to" || next == "." || next == "-"
}

// options reads a list of key = value in parentheses.
func (p *parser) options() []ast.Option {
	var options []ast.Option
	seen := map[string]bool{}
	p.expect("(")
	for more := !p.at(")"); more; more = p.accept(",") {
		o := ast.Option{Pos: p.pos(), Key: p.key("the name of an option")}
		if seen[o.Key] {
			fail(sqlerr.New(sqlerr.InvalidParameterValue, "option %q is given more than once", o.Key).At(o.Pos).Hint("Keep one of them."))
		}
		seen[o.Key] = true
		p.expect("=")
		o.ValuePos = p.pos()
		p.optionValue(&o)
		o.ValueEnd = sqlerr.Pos(p.tokens[p.index-1].end() + 1)
		options = append(options, o)
	}
	p.endList()
	p.read = append(p.read, options...)
	return options
}

// key reads a key in any quotes, or a bare one such as join.max-wait: words,
// numbers, dots and hyphens with no space between them.
func (p *parser) key(what string) string {
	first := p.peek(0)
	if first.text == "" || first.kind != stringToken && !first.isLabel() {
		fail(p.expected(what))
	}
	end := p.next().end()
	if first.kind != wordToken {
		return first.text
	}
	for t := p.peek(0); t.start == end; t = p.peek(0) {
		if t.kind != wordToken && t.kind != numberToken && !p.at(".") && !p.at("-") {
			break
		}
		end = p.next().end()
	}
	return fold(p.src[first.start:end])
}

// value reads a string, a signed number, or what could be a key.
func (p *parser) value() string {
	switch t := p.peek(0); {
	case t.kind == stringToken || t.kind == numberToken:
		return p.next().text
	case (p.at("-") || p.at("+")) && p.peek(1).kind == numberToken:
		return strings.TrimPrefix(p.next().text, "+") + p.next().text
	}
	return p.key("a value, such as a string in single quotes")
}
