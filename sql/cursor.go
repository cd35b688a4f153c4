package sql

import (
	"math"
	"strconv"

	"github.com/asofdb/asof/sql/ast"
)

const forwardHint = "A cursor only goes forward: write NEXT, ALL or a count of at least 1."

func (p *parser) declare() ast.Statement {
	s := &ast.Declare{Pos: p.next().pos(), Name: p.name("a name for the cursor")}
	for p.accept("no scroll") || p.accept("insensitive") || p.accept("asensitive") {
	}
	p.refuse(
		unbuilt{"scroll", "a SCROLL cursor", "A cursor only goes forward."},
		unbuilt{"binary", "a BINARY cursor", "Have the driver ask for binary results of FETCH."})
	p.expect("cursor")
	if s.Hold = p.accept("with hold"); !s.Hold {
		p.accept("without hold")
	}
	p.expect("for")
	s.Query = p.rowStream()
	return s
}

// rowStream reads what a cursor or COPY takes its rows from.
func (p *parser) rowStream() ast.Statement {
	if p.at("subscribe") {
		return p.subscribe()
	}
	return p.query()
}

func (p *parser) subscribe() ast.Statement {
	s := &ast.Subscribe{Pos: p.next().pos()}
	p.accept("to")
	const hint = "Create a materialized view of the query, and subscribe to that."
	p.refuse(unbuilt{"(", "SUBSCRIBE to a query", hint}, unbuilt{"select", "SUBSCRIBE to a query", hint})
	s.Table = &ast.TableRef{Pos: p.pos(), Name: p.tableName()}
	return s
}

func (p *parser) fetch() ast.Statement {
	verb := p.next()
	s := &ast.Fetch{Pos: verb.pos(), Move: verb.text == "move", Count: 1}
	if p.peek(1).kind != endToken && !p.accept("next") {
		for _, direction := range []string{"prior", "first", "last", "absolute", "relative", "backward"} {
			p.refuse(unbuilt{direction, "", forwardHint})
		}
		p.accept("forward")
		p.refuse(unbuilt{"-", "a negative count", forwardHint})
		if p.accept("all") {
			s.Count = math.MaxInt64
		} else if t := p.peek(0); t.kind == numberToken {
			var err error
			if s.Count, err = strconv.ParseInt(t.text, 10, 64); err != nil {
				fail(p.expected("a whole number"))
			} else if s.Count == 0 {
				fail(notSupported(t.pos(), "a count of 0", forwardHint))
			}
			p.next()
		}
	}
	if !p.accept("from") {
		p.accept("in")
	}
	s.Cursor = p.name("the name of a cursor")
	return s
}

func (p *parser) closeCursor() ast.Statement {
	s := &ast.CloseCursor{Pos: p.next().pos()}
	if !p.accept("all") {
		s.Cursor = p.name("the name of a cursor")
	}
	return s
}
