package scalar

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Extension is a Scope that binds some expressions by itself.
type Extension interface {
	// Extend is offered each expression before Bind looks at it. It returns nil
	// and no error to decline.
	Extend(e ast.Expr) (Expr, error)
}

// CommonType converts a list to one type, as the branches of a UNION are.
func CommonType(clause string, pos sqlerr.Pos, list []Expr) ([]Expr, error) {
	operands := make([]operand, len(list))
	for i, e := range list {
		operands[i] = operand{e, pos}
	}
	return unify(clause, operands)
}

// OnlyRow returns value, but fails a row in which count, a bigint, is more than 1.
func OnlyRow(count, value Expr) Expr {
	value = Resolved(value)
	several, _ := apply(">", 0, operand{Expr: count}, operand{Expr: integer(1)})
	return caseForm.call(value.Type(), several,
		raise(value.Type(), sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression"), value)
}

// raise returns an expression that fails every row that needs it.
func raise(t types.Type, code sqlerr.Code, message string) Expr {
	return raiseForm.call(t, textConst(string(code)), textConst(message))
}
