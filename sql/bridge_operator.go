package sql

import (
	"github.com/asofdb/asof/sql/ast"
)

// level is how tightly an operator binds in Postgres.
type level uint8

const (
	noLevel level = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	likeLevel // also BETWEEN and IN
	otherLevel
	sumLevel
	productLevel
	powerLevel
	signLevel
)

// pending is an operator whose right operand is being written. MySQL's grammar
// is stricter than Postgres's about what an operand may be, so some rules put
// parentheses around one, and this is how they find its two ends.
type pending struct {
	level level
	// start is the index of the operand's first piece.
	start int
	// enclosed says that a parenthesis has to close after the operand.
	enclosed bool
	// like is the note of a LIKE that has no ESCAPE yet.
	like *likeNote
}

type likeNote struct {
	*ast.Like
	escaped bool
}

const collationHint = "Text is always compared byte by byte, as in the C collation."

var unbuiltOperators = []unbuilt{
	{"overlaps", "", "Compare the ends of the periods."},
	{"operator (", "OPERATOR()", "Write the operator alone."},
}

func (p *parser) carryExpr() { p.carryOperands(false) }

// carryOperands writes operands and the operators between them, up to the first
// token that can be neither. In the lower bound of BETWEEN, which an AND ends,
// Postgres allows no operator that is a word, but for IS DISTINCT FROM.
func (p *parser) carryOperands(lowerBound bool) {
	base, outerHeight := len(p.pending), p.height
	p.height = 0
	p.await(noLevel, false)
	links, longest := 0, 0
	link := func() {
		links++
		if longest = max(longest, links); longest > p.limits.Nesting*linksPerLevel {
			fail(p.tooDeep())
		}
	}
	for more := true; more; {
		for p.carryPrefix(lowerBound) {
			link()
		}
		p.carryOperand()
		for p.carryPostfix(lowerBound) {
			link()
		}
		if !lowerBound && p.carryLogical() {
			links = 0
		} else if more = p.carryInfix(lowerBound); more {
			link()
		}
	}
	p.finish(orLevel)
	p.pending = p.pending[:base]
	p.grow(longest + 1)
	p.height = max(p.height, outerHeight)
}

// await notes that the right operand of an operator starts with the next piece.
func (p *parser) await(l level, enclosed bool) {
	p.pending = append(p.pending, pending{level: l, start: len(p.pieces), enclosed: enclosed})
}

func (p *parser) innermost() *pending { return &p.pending[len(p.pending)-1] }

// finish ends the right operands that an operator of level l cannot be part of.
// Where Postgres does not let two operators of one level meet, it fails.
func (p *parser) finish(l level) {
	for p.innermost().level >= l {
		if p.innermost().level == l && isLevel <= l && l <= likeLevel {
			fail(p.unexpected("Comparisons do not chain. Join them with AND, or add parentheses."))
		}
		p.finishInnermost()
	}
}

func (p *parser) finishInnermost() {
	if p.innermost().enclosed {
		p.emit(")")
	}
	p.pending = p.pending[:len(p.pending)-1]
}

// encloseLeft puts parentheses around a postfix operator, just written, and its
// operand. Postgres lets any operator follow one, and MySQL does not.
func (p *parser) encloseLeft() {
	p.pieces[p.innermost().start].opens++
	p.emit(")")
}

// symbolLevel returns the level of an infix operator, and the MySQL operator
// that it rides on. Those that Postgres ranks alike, such as || and ->, all ride
// on |, which MySQL too ranks between the comparisons and +.
func symbolLevel(op string) (level, string) {
	switch op {
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonLevel, op
	case "+", "-":
		return sumLevel, op
	case "*", "/", "%":
		return productLevel, op
	case "^":
		return powerLevel, op
	}
	return otherLevel, "|"
}

func (p *parser) carryPrefix(lowerBound bool) bool {
	t := p.peek(0)
	switch {
	case p.at("not") && !lowerBound:
		p.carryNot()
	case t.kind != operatorToken || p.atNegativeNumber():
		return false
	case !t.wrapped && (t.text == "-" || t.text == "+"):
		p.emitNoted(t.text, &ast.Unary{Pos: p.next().pos(), Op: t.text})
		p.await(signLevel, false)
	default:
		if l, _ := t.level(); l != otherLevel {
			return false
		}
		p.carryPrefixOperator()
	}
	return true
}

// carryNot writes NOT a as (not a), since MySQL refuses b = NOT a.
func (p *parser) carryNot() {
	p.emitNoted("( not", &ast.Not{Pos: p.next().pos()})
	p.await(notLevel, true)
}

// carryPrefixOperator writes @ a + b as ~(a + b), since MySQL's ~ binds tighter.
func (p *parser) carryPrefixOperator() {
	t := p.next()
	p.emitNoted("~ (", &ast.Unary{Pos: t.pos(), Op: t.text})
	p.await(otherLevel, true)
}

func (p *parser) carryTightPostfix() bool {
	switch {
	case p.at("::"):
		p.carryCast(p.castTo(p.next().pos()))
	case p.at("["):
		p.carrySubscript()
	case p.at("."):
		p.carryField()
	default:
		return false
	}
	return true
}

func (p *parser) carryPostfix(lowerBound bool) bool {
	switch {
	case p.carryTightPostfix():
	case p.at("collate"):
		p.skipCollation()
	case p.at("at time zone"):
		p.carryTimeZone()
	case !lowerBound && p.carryQuantified():
	case lowerBound || p.peek(0).kind != wordToken || p.atDistinct():
		return false
	case p.at("is") || p.at("isnull") || p.at("notnull"):
		p.carryIs()
	case p.at("in") || p.at("not in"):
		p.carryIn()
	default:
		return false
	}
	return true
}

func (p *parser) carryCast(cast *ast.Cast) {
	p.carryTight(func(operand ast.Expr) ast.Expr {
		cast.Operand = operand
		return cast
	})
}

var (
	isTests        = map[string]ast.IsTest{"null": ast.IsNull, "true": ast.IsTrue, "false": ast.IsFalse, "unknown": ast.IsUnknown}
	unbuiltIsTests = wordSet("document json nfc nfd nfkc nfkd normalized")
)

// carryIs writes each of the IS tests as (a is null). TiDB would read IS UNKNOWN
// as that anyway, and ranks IS TRUE apart.
func (p *parser) carryIs() {
	p.finish(isLevel)
	t := p.next()
	is := &ast.Is{Pos: t.pos(), Not: t.text == "notnull"}
	if t.text == "is" {
		is.Not = p.accept("not")
		if unbuiltIsTests[p.peek(0).syntax()] {
			fail(notSupported(is.Pos, "this IS test", "The tests are NULL, TRUE, FALSE, UNKNOWN and DISTINCT FROM."))
		}
		var ok bool
		if is.Test, ok = isTests[p.peek(0).syntax()]; !ok {
			fail(p.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM"))
		}
		p.next()
	}
	p.emitNoted("is null", is)
	p.encloseLeft()
}

// carryIn writes a [NOT] IN (list) as (a in (p)). The items of the list, which
// may be long, are parsed on their own.
func (p *parser) carryIn() {
	p.finish(likeLevel)
	in := &ast.In{Pos: p.pos(), Not: p.accept("not")}
	if p.expect("in"); p.peek(0).opensQuery {
		p.carryInSubquery(in)
		return
	}
	p.expect("(")
	p.enter()
	in.List = p.expressionList()
	p.leave()
	p.endList()
	p.emit("in (")
	p.placeholder(in)
	p.emit(")")
	p.encloseLeft()
}

func (p *parser) carryLogical() bool {
	l, op := andLevel, ast.And
	if p.at("or") {
		l, op = orLevel, ast.Or
	} else if !p.at("and") {
		return false
	}
	p.finish(l)
	t := p.next()
	p.emitNoted(t.text, &ast.Logical{Pos: t.pos(), Op: op})
	p.await(l, false)
	return true
}

func (p *parser) carryInfix(lowerBound bool) bool {
	switch {
	case p.at(",") || p.at(")"):
		return false
	case p.peek(0).kind == operatorToken:
		p.carryOperator()
	case p.at("is"): // the other tests are postfix
		p.carryDistinct()
	case !lowerBound && (p.at("like") || p.at("ilike") || p.at("not like") || p.at("not ilike") || p.at("similar to") || p.at("not similar to")):
		p.carryLike()
	case !lowerBound && (p.at("between") || p.at("not between")):
		p.carryBetween()
	case p.at("escape"):
		return p.carryEscape()
	default:
		p.refuse(unbuiltOperators...)
		return false
	}
	return true
}

func (p *parser) carryOperator() {
	l, carrier := p.peek(0).level()
	p.finish(l)
	t := p.next()
	p.emitNoted(carrier, &ast.Binary{Pos: t.pos(), Op: t.text})
	p.await(l, false)
}

func (p *parser) atDistinct() bool { return p.at("is distinct") || p.at("is not distinct") }

// carryDistinct writes a IS [NOT] DISTINCT FROM b as a <=> (b).
func (p *parser) carryDistinct() {
	p.finish(isLevel)
	p.emitNoted("<=> (", &ast.IsDistinct{Pos: p.next().pos(), Not: p.accept("not")})
	p.expect("distinct from")
	p.await(isLevel, true)
}

// carryLike writes a [NOT] LIKE, ILIKE or SIMILAR TO b as a like (b), since MySQL's pattern
// is one operand with no operators.
func (p *parser) carryLike() {
	p.finish(likeLevel)
	note := &likeNote{Like: &ast.Like{Pos: p.pos(), Not: p.accept("not"), Similar: p.accept("similar"), IgnoreCase: p.next().text == "ilike"}}
	p.emitNoted("like (", note)
	p.await(likeLevel, true)
	p.innermost().like = note
}

// carryEscape writes a LIKE b ESCAPE c as a like (b, c), since MySQL's escape is
// a literal. With no LIKE to belong to, the word is a name.
func (p *parser) carryEscape() bool {
	i := len(p.pending) - 1
	for ; p.pending[i].like == nil; i-- {
		if p.pending[i].level == noLevel {
			return false
		}
	}
	for len(p.pending) > i+1 {
		p.finishInnermost()
	}
	p.next()
	p.emit(",")
	p.pending[i].like.escaped = true
	p.pending[i].like, p.pending[i].start = nil, len(p.pieces)
	return true
}

// carryBetween writes a [NOT] BETWEEN b AND c as a between (b) and (c).
func (p *parser) carryBetween() {
	p.finish(likeLevel)
	p.emitNoted("between (", &ast.Between{Pos: p.pos(), Not: p.accept("not")})
	p.expect("between")
	p.refuse(unbuilt{"symmetric", "BETWEEN SYMMETRIC", "Write the smaller bound first."})
	p.accept("asymmetric")
	p.carryOperands(true)
	p.expect("and")
	p.emit(") and (")
	p.await(likeLevel, true)
}
