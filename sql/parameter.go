package sql

import (
	"math"
	"strconv"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// carryParameter writes $n as a placeholder. The protocol counts parameters in 16 bits.
func (p *parser) carryParameter() {
	t := p.next()
	n, err := strconv.Atoi(t.text[1:])
	if err != nil || n < 1 || n > math.MaxUint16 {
		fail(sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter %s", t.text).At(t.pos()).Hint("Parameters are numbered from $1 to $65535."))
	}
	for len(p.arguments) < n {
		p.arguments = append(p.arguments, nil)
	}
	if p.arguments[n-1] == nil {
		p.arguments[n-1] = new(ast.Argument)
	}
	p.arguments[n-1].Uses++
	p.placeholder(&ast.Parameter{Pos: t.pos(), Number: n, Argument: p.arguments[n-1]})
}

func (p *parser) deallocate() ast.Statement {
	s := &ast.Deallocate{Pos: p.next().pos()}
	if p.peek(1).kind != endToken {
		p.accept("prepare")
	}
	if !p.accept("all") {
		s.Name = p.name("the name of a prepared statement")
	}
	return s
}

func (p *parser) discard() ast.Statement {
	s := &ast.DiscardAll{Pos: p.next().pos()}
	if !p.accept("all") {
		fail(notSupported(s.Pos, "DISCARD of anything but ALL", "Write DISCARD ALL."))
	}
	return s
}
