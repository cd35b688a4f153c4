package sql

import (
	"strconv"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// bridge holds the text that is being written for TiDB, and the notes on it.
//
// TiDB speaks MySQL, and misreads some Postgres without a word. So the text is
// made only of fixed keywords and numbered placeholders, p0, p1, ..., and each
// Postgres form rides on a MySQL form that groups the same way. A method whose
// name starts with carry is one such rule. The rules check each token against
// what Postgres allows there, which keeps MySQL's own syntax out and lets an
// error say what was expected; TiDB then builds the tree.
//
// What the text cannot say is in the notes: a placeholder's name or value, an
// operator's position and its Postgres name. A note is usually the ast node
// itself, without its operands. Notes are in the order of the text. The
// converter walks TiDB's tree in that same order and takes one note for each
// placeholder, operator and clause that has one. A placeholder's number is the
// index of its note, so each leaf proves that the two are still in step.
//
// All three slices are stacks: an expression that is parsed on its own in the
// middle of a statement pushes onto them, and is popped when it is done.
type bridge struct {
	pieces  []piece
	notes   []any
	pending []pending
	// height bounds that of the tallest tree so far among the operands of the
	// expression or join in hand.
	height int
	// aliasDepth is one more than the depth of the select item in hand, or 0.
	aliasDepth int
	// deferred refuses the statement unless a syntax error does so first.
	deferred *sqlerr.Error
}

// piece is a token or a phrase of the text.
type piece struct {
	text string
	// opens is how many parentheses open before it.
	opens int32
	// number follows the text, unless it is negative.
	number int32
}

// maxPieces bounds TiDB's memory, and its recursion down a chain of AND or OR.
const maxPieces = 200_000

func (p *parser) push(pc piece) {
	if len(p.pieces) == maxPieces {
		fail(sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d terms and operators", maxPieces).
			At(p.pos()).Hint("Split the statement. The lists of IN and VALUES can be of any length."))
	}
	p.pieces = append(p.pieces, pc)
}

func (p *parser) emit(text string) { p.push(piece{text: text, number: -1}) }

// emitNoted writes text that has a note.
func (p *parser) emitNoted(text string, note any) {
	p.emit(text)
	p.notes = append(p.notes, note)
}

// emitNumbered writes a prefix and the number of a note.
func (p *parser) emitNumbered(prefix string, note any) {
	p.push(piece{text: prefix, number: int32(len(p.notes))})
	p.notes = append(p.notes, note)
}

const placeholderPrefix = "p"

func (p *parser) placeholder(note any) { p.emitNumbered(placeholderPrefix, note) }

// pass copies a keyword or a comma that means the same to TiDB, if it comes next.
func (p *parser) pass(phrase string) bool {
	if !p.accept(phrase) {
		return false
	}
	p.emit(phrase)
	return true
}

// grow adds to the height of the tree in hand.
func (p *parser) grow(links int) {
	if p.height += links; p.height > p.limits.Nesting*linksPerLevel {
		fail(p.tooDeep())
	}
}

// mark is a place in the bridge's stacks, and in the user's text.
type mark struct {
	pieces, notes int
	pos           sqlerr.Pos
}

func (p *parser) mark() mark { return mark{len(p.pieces), len(p.notes), p.pos()} }

func (p *parser) popTo(m mark) { p.pieces, p.notes = p.pieces[:m.pieces], p.notes[:m.notes] }

// carried returns the text written since m.
func (p *parser) carried(m mark) string {
	var b []byte
	for i, pc := range p.pieces[m.pieces:] {
		if i > 0 {
			b = append(b, ' ')
		}
		for range pc.opens {
			b = append(b, "( "...)
		}
		b = append(b, pc.text...)
		if pc.number >= 0 {
			b = strconv.AppendInt(b, int64(pc.number), 10)
		}
	}
	return string(b)
}

// cross runs a rule, has TiDB parse what it wrote, and converts the result.
func cross[T any](p *parser, carry func(), convert func(*converter, string) T) T {
	m := p.mark()
	carry()
	return convertSince(p, m, convert)
}

func convertSince[T any](p *parser, m mark, convert func(*converter, string) T) T {
	c := converter{notes: p.notes, next: m.notes, pos: m.pos}
	tree := convert(&c, p.carried(m))
	if c.next != len(c.notes) {
		c.refuse("a part of it was not read")
	}
	p.popTo(m)
	return tree
}

func (p *parser) insert() *ast.Insert { return cross(p, p.carryInsert, (*converter).insertText) }

func (p *parser) update() *ast.Update { return cross(p, p.carryUpdate, (*converter).updateText) }

func (p *parser) delete() *ast.Delete { return cross(p, p.carryDelete, (*converter).deleteText) }

// expression parses one expression on its own. A lone placeholder leaves TiDB
// nothing to do, which makes long lists of literals cheap.
func (p *parser) expression() ast.Expr { return p.expressionOf(p.carryExpr) }

func (p *parser) expressionList() (list []ast.Expr) {
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expressionOf(carry func()) ast.Expr {
	m := p.mark()
	carry()
	if len(p.pieces) > m.pieces+1 {
		return convertSince(p, m, (*converter).exprText)
	}
	e := p.notes[m.notes].(ast.Expr)
	p.popTo(m)
	return e
}
