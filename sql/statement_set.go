package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

// A statement set is the one statement with semicolons in it. Each stretch
// between two of them has its own parser: statementSet reads the first, and
// continueSet each of the others.

const setHint = "A statement set holds one or more INSERT statements, each with a semicolon after it, and then END."

// statementSet reads as far as the first semicolon, and leaves the set open.
func (p *parser) statementSet() *ast.StatementSet {
	s := &ast.StatementSet{Pos: p.pos(), Open: true}
	if p.accept("begin") {
		p.expect("statement set")
		if !p.atEnd() {
			fail(p.expected(`";"`))
		}
		return s
	}
	p.accept("execute")
	p.expect("statement set begin")
	if !p.atEnd() {
		p.setInsert(s)
	}
	return s
}

// continueSet reads an INSERT of s, or its END.
func (p *parser) continueSet(s *ast.StatementSet) {
	if p.at("end") && len(s.Inserts) > 0 {
		s.Open = false
		p.conclude(&ast.EndStatementSet{Pos: p.next().pos()})
		return
	}
	p.conclude(p.setInsert(s))
}

func (p *parser) setInsert(s *ast.StatementSet) *ast.Insert {
	if !p.at("insert") {
		fail(p.unexpected(setHint))
	}
	start, end := p.extent()
	if p.index > 0 {
		start = p.peek(0).start
	}
	insert := p.insert()
	if p.at("end") {
		fail(p.unexpected(setHint))
	}
	s.Inserts, s.Texts = append(s.Inserts, insert), append(s.Texts, p.src[start:end])
	return insert
}

// openSet returns the set that s leaves open, or nil.
func openSet(s ast.Statement) *ast.StatementSet {
	if explain, ok := s.(*ast.Explain); ok {
		s = explain.Statement
	}
	if set, ok := s.(*ast.StatementSet); ok && set.Open {
		return set
	}
	return nil
}
