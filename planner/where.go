package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// where applies a WHERE clause, which may be nil.
func (b *binder) where(r relation, where ast.Expr) (Node, error) {
	if where == nil {
		return r.node, nil
	}
	condition, err := b.clause("WHERE", r.scope).condition(where)
	if err != nil {
		return nil, err
	}
	return b.filter(r.node, scalar.Conjuncts(condition), where.Position())
}

// filter keeps the rows of n that meet some conditions. It may add columns.
func (b *binder) filter(n Node, conditions []scalar.Expr, pos sqlerr.Pos) (_ Node, err error) {
	var plain, withSubquery []scalar.Expr
	for _, c := range conditions {
		if len(b.standIns(scalar.Scalar, c)) > 0 {
			withSubquery = append(withSubquery, c)
		} else {
			plain = append(plain, c)
		}
	}
	if n, err = b.plainFilter(n, plain, pos); err != nil {
		return nil, err
	}
	for _, c := range withSubquery {
		if n, err = b.filterBySubquery(n, c, pos); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// plainFilter gives each condition to the node that is defined by it: a join by
// its keys and its bounds in time, and a top-N by its bounds on the rank.
func (b *binder) plainFilter(n Node, conditions []scalar.Expr, pos sqlerr.Pos) (Node, error) {
	n, conditions = b.boundRanks(n, conditions)
	var rest []scalar.Expr
	for _, c := range conditions {
		if joined := intoJoin(n, c); joined != nil {
			n = joined
		} else {
			rest = append(rest, c)
		}
	}
	if len(rest) == 0 {
		return n, nil
	}
	condition := scalar.And(rest)
	return newFilter(n, condition), checkRepeatable(n, condition, pos)
}

// intoJoin adds a condition to the lowest inner join that has its columns on both sides, or returns nil.
func intoJoin(n Node, condition scalar.Expr) Node {
	if scalar.Volatile(condition) || hasParameter(condition) {
		return nil
	}
	var width int
	var leftKept, rightKept bool
	switch n := n.(type) {
	case *TemporalJoin:
		width, leftKept = len(n.Fact.Props().Columns), true
	case *Expand:
		width, leftKept = len(n.Pass), true
	case *Join:
		width, leftKept, rightKept = len(n.Left.Props().Columns), n.Kind.keepsLeftWhole(), n.Kind.keepsRightWhole()
	default:
		return nil
	}
	inputs := slices.Clone(n.Inputs())
	switch sideOf(condition, width) {
	case leftSide:
		if inputs[0] = intoJoin(inputs[0], condition); leftKept && inputs[0] != nil {
			return withInputs(n, inputs...)
		}
	case rightSide:
		if !rightKept {
			return nil
		}
		if inputs[1] = intoJoin(inputs[1], shift(condition, -width)); inputs[1] != nil {
			return withInputs(n, inputs...)
		}
	case bothSides:
		if join, ok := n.(*Join); ok && join.Kind == InnerJoin && (!scalar.CanFail(condition) || shapesJoin(condition, width)) {
			return join.with(join.Left, join.Right, append(slices.Clone(join.on), condition))
		}
	}
	return nil
}
