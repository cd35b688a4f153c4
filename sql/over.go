package sql

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// windowUse is a window that builds on a named one, whose definition may come later.
type windowUse struct {
	over *ast.Over
	name ast.Ident
	// whole is set by OVER name, which takes the frame too. OVER (name) does not.
	whole bool
}

// windowName is a name in the WINDOW clause of a query.
type windowName struct {
	query *ast.Select
	name  string
}

func windowError(pos sqlerr.Pos, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.WindowingError, format, args...).At(pos)
}

// over reads what follows OVER.
func (p *parser) over() *ast.Over {
	use := windowUse{over: &ast.Over{Pos: p.pos()}, whole: !p.at("(")}
	if use.whole {
		use.name = p.name("a window")
	} else {
		use = p.window()
	}
	if use.name.Name != "" {
		p.windowUses = append(p.windowUses, use)
	}
	return use.over
}

var frameUnits = map[string]ast.FrameUnit{"range": ast.RangeFrame, "rows": ast.RowsFrame, "groups": ast.GroupsFrame}

// window reads the definition of a window, with its parentheses.
func (p *parser) window() windowUse {
	use := windowUse{over: &ast.Over{Pos: p.pos()}}
	p.enter()
	p.expect("(")
	if _, isUnit := frameUnits[p.peek(0).syntax()]; p.peek(0).isName() && !isUnit && !p.at("partition") {
		use.name = p.name("a window")
	}
	if p.at("partition") {
		p.expect("partition by")
		use.over.PartitionBy = p.expressionList()
	}
	if p.at("order") {
		use.over.OrderBy = p.orderBy()
	}
	if unit, ok := frameUnits[p.peek(0).syntax()]; ok {
		use.over.Frame = p.frame(unit)
	}
	p.expect(")")
	p.leave()
	return use
}

func (p *parser) frame(unit ast.FrameUnit) *ast.Frame {
	f := &ast.Frame{Pos: p.next().pos(), Unit: unit, End: ast.Bound{Kind: ast.CurrentRow}}
	between := p.accept("between")
	start, end := p.pos(), p.pos()
	if f.Start = p.bound(); between {
		p.expect("and")
		end = p.pos()
		f.End = p.bound()
	}
	const hint = "A frame runs from UNBOUNDED PRECEDING through PRECEDING, CURRENT ROW and FOLLOWING to UNBOUNDED FOLLOWING."
	switch {
	case f.Start.Kind == ast.UnboundedFollowing:
		fail(windowError(start, "frame start cannot be UNBOUNDED FOLLOWING").Hint(hint))
	case f.End.Kind == ast.UnboundedPreceding:
		fail(windowError(end, "frame end cannot be UNBOUNDED PRECEDING").Hint(hint))
	case f.End.Kind < f.Start.Kind:
		fail(windowError(end, "frame cannot end before it starts").Hint(hint))
	}
	if !p.accept("exclude no others") {
		p.refuse(unbuilt{"exclude", "EXCLUDE in a frame", "Use two frames, one on each side of the rows to leave out."})
	}
	return f
}

func (p *parser) bound() ast.Bound {
	switch {
	case p.accept("unbounded preceding"):
		return ast.Bound{Kind: ast.UnboundedPreceding}
	case p.accept("unbounded following"):
		return ast.Bound{Kind: ast.UnboundedFollowing}
	case p.accept("current row"):
		return ast.Bound{Kind: ast.CurrentRow}
	}
	b := ast.Bound{Kind: ast.Preceding, Offset: p.expression()}
	if p.accept("following") {
		b.Kind = ast.Following
	} else if !p.accept("preceding") {
		fail(p.expected("PRECEDING or FOLLOWING"))
	}
	return b
}

// windowClause reads the definitions after WINDOW.
func (p *parser) windowClause(s *ast.Select) {
	if p.windows == nil {
		p.windows = map[windowName]*ast.Over{}
	}
	for more := true; more; more = p.accept(",") {
		name := p.name("a name for the window")
		p.expect("as")
		use := p.window()
		key := windowName{s, name.Name}
		if p.windows[key] != nil {
			fail(windowError(name.Pos, "window %q is already defined", name.Name).Hint("Give each window its own name."))
		}
		checkDefinition(use.over)
		if use.name.Name != "" {
			p.resolveWindow(s, use)
		}
		p.windows[key] = use.over
	}
}

// checkDefinition keeps out of a named window what would make the tree a cycle,
// or double it at each level, once every use has a copy.
func checkDefinition(over *ast.Over) {
	ast.Walk(&ast.Call{Over: over}, func(e ast.Expr) bool {
		switch e := e.(type) {
		case *ast.SubqueryExpr:
			fail(notSupported(e.Pos, "a subquery in a WINDOW clause", "Write the window in place, after OVER."))
		case *ast.Call:
			if e.Over != nil && e.Over != over {
				fail(windowError(e.Pos, "window functions are not allowed in window definitions").Hint("Compute the inner one in a subquery."))
			}
		}
		return true
	})
}

// resolveWindows fills in the uses of s's windows, from the one given on.
func (p *parser) resolveWindows(s *ast.Select, first int) {
	for _, use := range p.windowUses[first:] {
		p.resolveWindow(s, use)
	}
	p.windowUses = p.windowUses[:first]
}

func (p *parser) resolveWindow(s *ast.Select, use windowUse) {
	const hint = "A window that builds on another can add only an ORDER BY that it lacks, and a frame."
	over, name := use.over, use.name
	base := p.windows[windowName{s, name.Name}]
	switch {
	case base == nil:
		fail(sqlerr.New(sqlerr.UndefinedObject, "window %q does not exist", name.Name).
			At(name.Pos).Hint("Define it in the query's WINDOW clause."))
	case use.whole:
		over.Frame = base.Frame
	case over.PartitionBy != nil:
		fail(windowError(name.Pos, "cannot override PARTITION BY clause of window %q", name.Name).Hint(hint))
	case over.OrderBy != nil && base.OrderBy != nil:
		fail(windowError(name.Pos, "cannot override ORDER BY clause of window %q", name.Name).Hint(hint))
	case base.Frame != nil:
		fail(windowError(name.Pos, "cannot copy window %q because it has a frame clause", name.Name).Hint("Write OVER and the name, without parentheses."))
	}
	if over.PartitionBy = base.PartitionBy; over.OrderBy == nil {
		over.OrderBy = base.OrderBy
	}
}
