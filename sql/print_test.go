package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

var testLimits = Limits{StatementSize: 16 << 20, Nesting: 200}

func parseOne[T ast.Statement](t require.TestingT, text string) T {
	statements, err := Parse(text, testLimits)
	require.NoError(t, err, text)
	require.Len(t, statements, 1, text)
	s, ok := statements[0].AST.(T)
	require.True(t, ok, "%s is a %T", text, statements[0].AST)
	return s
}

func parseExpr(t require.TestingT, text string) ast.Expr {
	s := parseOne[*ast.Select](t, "SELECT "+text)
	require.Len(t, s.Items, 1, text)
	require.Zero(t, s.Items[0].Alias, text)
	return s.Items[0].Expr
}

// requireError checks the error of a text in which § stands at its position.
func requireError(t *testing.T, code sqlerr.Code, marked string) sqlerr.Error {
	t.Helper()
	statements, err := Parse(strings.Replace(marked, "§", "", 1), testLimits)
	var e *sqlerr.Error
	require.ErrorAs(t, err, &e, marked)
	require.Nil(t, statements)
	require.Equal(t, code, e.Code, "%s: %s", marked, e)
	require.Equal(t, sqlerr.Pos(strings.Index(marked, "§")+1), e.Pos, "%s: %s", marked, e)
	require.NotEmpty(t, e.HintText, marked)
	return *e
}

// Postgres's table of precedence, from the loosest.
const (
	precOr = iota + 1
	precAnd
	precNot
	precIs
	precComparison
	precLike
	precOther
	precSum
	precProduct
	precPower
	precSign
	precCast
	precAtom
)

var infixPrecedence = map[string]int{
	"=": precComparison, "<>": precComparison, "<": precComparison, "<=": precComparison, ">": precComparison, ">=": precComparison,
	"+": precSum, "-": precSum, "*": precProduct, "/": precProduct, "%": precProduct, "^": precPower,
}

// printer writes an expression as SQL, with parentheses around every operator
// or, if minimal, only where Postgres's precedence needs them.
type printer struct{ minimal bool }

func show(e ast.Expr) string { return printer{}.operand(e, 0) }

// operand prints e for a place that takes operators of at least the precedence given.
func (p printer) operand(e ast.Expr, least int) string {
	text, precedence := p.print(e)
	if precedence < least || !p.minimal && precedence < precAtom {
		return "(" + text + ")"
	}
	return text
}

func (p printer) list(es []ast.Expr, least int, separator string) string {
	parts := make([]string, len(es))
	for i, e := range es {
		parts[i] = p.operand(e, least)
	}
	return strings.Join(parts, separator)
}

func pick(b bool, yes, no string) string {
	if b {
		return yes
	}
	return no
}

func dotted(names ...ast.Ident) string {
	var parts []string
	for _, n := range names {
		if n.Name != "" {
			parts = append(parts, n.Name)
		}
	}
	return strings.Join(parts, ".")
}

func (p printer) print(e ast.Expr) (string, int) {
	not := func(b bool) string { return pick(b, "NOT ", "") }
	switch e := e.(type) {
	case *ast.Literal:
		switch {
		case e.Kind == ast.String:
			return "'" + strings.ReplaceAll(e.Text, "'", "''") + "'", precAtom
		case e.Kind == ast.Null:
			return "NULL", precAtom
		case e.Text[0] == '-':
			return e.Text, precSign
		}
		return e.Text, precAtom
	case *ast.ColumnRef:
		return dotted(e.Schema, e.Table, e.Column), precAtom
	case *ast.Star:
		return dotted(e.Schema, e.Table, ast.Ident{Name: "*"}), precAtom
	case *ast.Default:
		return "DEFAULT", precAtom
	case *ast.Unary:
		if e.Op == "-" || e.Op == "+" {
			return e.Op + " " + p.operand(e.Operand, precSign), precSign
		}
		return e.Op + " " + p.operand(e.Operand, precOther+1), precOther
	case *ast.Binary:
		precedence, ok := infixPrecedence[e.Op]
		if !ok {
			precedence = precOther
		}
		left := precedence
		if precedence == precComparison {
			left++
		}
		return p.operand(e.Left, left) + " " + e.Op + " " + p.operand(e.Right, precedence+1), precedence
	case *ast.Logical:
		if e.Op == ast.And {
			return p.list(e.Args, precAnd+1, " AND "), precAnd
		}
		return p.list(e.Args, precOr+1, " OR "), precOr
	case *ast.Not:
		return "NOT " + p.operand(e.Operand, precNot), precNot
	case *ast.Is:
		return p.operand(e.Operand, precIs+1) + " IS " + not(e.Not) + []string{"NULL", "TRUE", "FALSE", "UNKNOWN"}[e.Test], precIs
	case *ast.IsDistinct:
		return p.operand(e.Left, precIs+1) + " IS " + not(e.Not) + "DISTINCT FROM " + p.operand(e.Right, precIs+1), precIs
	case *ast.In:
		return p.operand(e.Operand, precLike+1) + " " + not(e.Not) + "IN (" + p.list(e.List, 0, ", ") + ")", precLike
	case *ast.Between:
		return p.operand(e.Operand, precLike+1) + " " + not(e.Not) + "BETWEEN " + p.list([]ast.Expr{e.Low, e.High}, precLike+1, " AND "), precLike
	case *ast.Like:
		text := p.operand(e.Operand, precLike+1) + " " + not(e.Not) + pick(e.IgnoreCase, "ILIKE ", "LIKE ") + p.operand(e.Pattern, precLike+1)
		if e.Escape != nil {
			text += " ESCAPE " + p.operand(e.Escape, precLike+1)
		}
		return text, precLike
	case *ast.Case:
		text := "CASE"
		if e.Operand != nil {
			text += " " + p.operand(e.Operand, 0)
		}
		for _, w := range e.Whens {
			text += " WHEN " + p.operand(w.Cond, 0) + " THEN " + p.operand(w.Result, 0)
		}
		if e.Else != nil {
			text += " ELSE " + p.operand(e.Else, 0)
		}
		return text + " END", precAtom
	case *ast.Cast:
		return p.operand(e.Operand, precCast) + "::" + e.Type.String(), precCast
	case *ast.Constructor:
		return e.Kind.String() + "<" + p.list(e.Items, 0, ", ") + ">", precAtom
	case *ast.Subscript:
		return p.operand(e.Operand, precAtom) + "[" + strings.TrimSpace(clause("", e.Index)) + pick(e.Slice, ":", "") + strings.TrimSpace(clause("", e.Upper)) + "]", precAtom
	case *ast.Field:
		return "(" + p.operand(e.Operand, 0) + ")." + e.Name.Name, precAtom
	case *ast.Quantifier:
		return pick(e.All, "ALL(", "ANY(") + p.operand(e.Array, 0) + ")", precAtom
	case *ast.Call:
		text := e.Name.Name + "(" + pick(e.Star, "*", "") + pick(e.Distinct, "DISTINCT ", "") + p.list(e.Args, 0, ", ") + showOrder(e.OrderBy) + ")"
		return text + pick(e.Filter != nil, " FILTER ("+strings.TrimSpace(clause("WHERE", e.Filter))+")", "") + showOver(e.Over), precAtom
	case *ast.SubqueryExpr:
		query := "(" + showQuery(e.Query) + ")"
		if e.Operand == nil {
			return []string{"", "EXISTS ", "ARRAY"}[e.Kind] + query, precAtom
		}
		return p.operand(e.Operand, precAtom) + " " + e.Op + pick(e.Kind == ast.AllSubquery, " ALL ", " ANY ") + query, precComparison
	}
	panic(fmt.Sprintf("unknown expression %T", e))
}

func clause(keyword string, e ast.Expr) string {
	if e == nil {
		return ""
	}
	return " " + keyword + " " + show(e)
}
