package sql

import (
	"slices"
	"strings"

	tiast "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/asofdb/asof/sql/ast"
)

// carriers has the infix operators that the bridge writes for an ast.Binary.
var carriers = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.Or: "|", opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.Mod: "%", opcode.Xor: "^",
}

func (c *converter) optional(node tiast.ExprNode) ast.Expr {
	if node == nil {
		return nil
	}
	return c.expr(node)
}

// expr converts the operands of a node, and takes its note, in the order of the text.
func (c *converter) expr(node tiast.ExprNode) ast.Expr {
	switch n := node.(type) {
	case *tiast.ColumnNameExpr:
		return operand[ast.Expr](c, n)
	case *tiast.ParenthesesExpr:
		c.only(n, "Expr")
		return c.expr(n.Expr)
	case *tiast.UnaryOperationExpr:
		return c.prefix(n)
	case *tiast.BinaryOperationExpr:
		return c.infix(n)
	case *tiast.SetCollationExpr:
		c.only(n, "Expr", "Collate")
		left := c.expr(n.Expr)
		return note[postfixNote](c)(left)
	case *tiast.RowExpr:
		c.only(n, "Values")
		first, e := c.expr(n.Values[0]), note[*ast.Constructor](c)
		e.Items = []ast.Expr{first}
		for _, item := range n.Values[1:] {
			e.Items = append(e.Items, c.expr(item))
		}
		return e
	case *tiast.IsNullExpr:
		c.only(n, "Expr")
		left, e := c.expr(n.Expr), note[*ast.Is](c)
		e.Operand = left
		return e
	case *tiast.PatternInExpr:
		c.only(n, "Expr", "List")
		left, e := c.expr(n.Expr), operand[*ast.In](c, sole(c, n.List))
		e.Operand = left
		return e
	case *tiast.BetweenExpr:
		c.only(n, "Expr", "Left", "Right")
		left, e := c.expr(n.Expr), note[*ast.Between](c)
		e.Operand, e.Low, e.High = left, c.expr(n.Left), c.expr(n.Right)
		return e
	case *tiast.PatternLikeOrIlikeExpr:
		return c.like(n)
	case *tiast.CaseExpr:
		return c.caseExpr(n)
	case *tiast.FuncCallExpr:
		c.only(n, "FnName", "Args")
		e := placeholder[*ast.Call](c, n.FnName.O)
		for _, arg := range n.Args {
			e.Args = append(e.Args, c.expr(arg))
		}
		return e
	}
	c.refuse("unknown node %T", node)
	return nil
}

func (c *converter) prefix(n *tiast.UnaryOperationExpr) ast.Expr {
	c.only(n, "Op", "V")
	if n.Op == opcode.Not {
		e := note[*ast.Not](c)
		e.Operand = c.expr(n.V)
		return e
	}
	if n.Op != opcode.Minus && n.Op != opcode.Plus && n.Op != opcode.BitNeg {
		c.refuse("unknown operator %s", n.Op)
	}
	e := note[*ast.Unary](c)
	e.Operand = c.expr(n.V)
	if number, ok := e.Operand.(*ast.Literal); ok && number.Kind == ast.Number && e.Op == "-" {
		text, wasNegative := strings.CutPrefix(number.Text, "-")
		if !wasNegative {
			text = "-" + text
		}
		return &ast.Literal{Pos: e.Pos, Kind: ast.Number, Text: text}
	}
	return e
}

func (c *converter) infix(n *tiast.BinaryOperationExpr) ast.Expr {
	if n.Op == opcode.LogicAnd || n.Op == opcode.LogicOr {
		return c.logical(n)
	}
	c.only(n, "Op", "L", "R")
	left := c.expr(n.L)
	if n.Op == opcode.NullEQ {
		e := note[*ast.IsDistinct](c)
		e.Left, e.Right = left, c.expr(n.R)
		return e
	}
	e := note[*ast.Binary](c)
	// Any operator rides on | if it was written in OPERATOR().
	if _, carrier := symbolLevel(e.Op); carrier != carriers[n.Op] && n.Op != opcode.Or {
		c.refuse("unknown operator %s", n.Op)
	}
	e.Left, e.Right = left, c.expr(n.R)
	return e
}

// logical makes one node of a chain of AND, or of OR, without recursing down it.
func (c *converter) logical(n *tiast.BinaryOperationExpr) ast.Expr {
	var rights []tiast.ExprNode
	var first tiast.ExprNode
	for link, ok := n, true; ok && link.Op == n.Op; link, ok = first.(*tiast.BinaryOperationExpr) {
		c.only(link, "Op", "L", "R")
		first, rights = link.L, append(rights, link.R)
	}
	args := []ast.Expr{c.expr(first)}
	var e *ast.Logical
	for _, right := range slices.Backward(rights) {
		if link := note[*ast.Logical](c); e == nil {
			e = link
		}
		args = append(args, c.expr(right))
	}
	e.Args = args
	return e
}

func (c *converter) like(n *tiast.PatternLikeOrIlikeExpr) ast.Expr {
	c.only(n, "Expr", "Pattern", "IsLike", "Escape") // Escape is the default unless EscapeExplicit
	left, e := c.expr(n.Expr), note[*likeNote](c)
	e.Operand = left
	if !e.escaped {
		e.Pattern = c.expr(n.Pattern)
		return e.Like
	}
	pair := known[tiast.RowExpr](c, n.Pattern, "Values").Values
	e.Pattern, e.Escape = c.expr(pair[0]), c.expr(sole(c, pair[1:]))
	return e.Like
}

func (c *converter) caseExpr(n *tiast.CaseExpr) ast.Expr {
	c.only(n, "Value", "WhenClauses", "ElseClause")
	e := note[*ast.Case](c)
	e.Operand = c.optional(n.Value)
	for _, clause := range n.WhenClauses {
		c.only(clause, "Expr", "Result")
		when := note[ast.When](c)
		when.Cond, when.Result = c.expr(clause.Expr), c.expr(clause.Result)
		e.Whens = append(e.Whens, when)
	}
	e.Else = c.optional(n.ElseClause)
	return e
}
