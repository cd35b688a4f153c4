package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
)

// pushDownFilters moves conditions below the joins, so that rows that will be
// dropped are neither kept, queued nor probed.
//
// A condition that can fail stays where it is, since lower down it would see
// rows that a join or another condition keeps from it. So does a volatile one.
// Nothing goes into a dimension, where it would bring back an older version, or
// below a Normalize, where it would hide the change that replaces a row.
func pushDownFilters(root Node) Node {
	return transform(root, func(n Node) Node {
		switch n := n.(type) {
		case *Filter:
			return sink(n.Input, scalar.Conjuncts(n.Condition))
		case *Join:
			return sinkOn(n)
		}
		return n
	})
}

func isMovable(condition scalar.Expr) bool {
	return !scalar.CanFail(condition) && !scalar.Volatile(condition)
}

// sinkOn moves the conditions of a join that are about one side into that side, unless its rows are kept without a match.
func sinkOn(n *Join) Node {
	width := len(n.Left.Props().Columns)
	var on, left, right []scalar.Expr
	for _, c := range n.on {
		switch side := sideOf(c, width); {
		case isMovable(c) && side == leftSide && (n.Kind.keepsRightWhole() || n.Kind == SemiJoin):
			left = append(left, c)
		case isMovable(c) && side == rightSide && n.Kind.keepsLeftWhole():
			right = append(right, shift(c, -width))
		default:
			on = append(on, c)
		}
	}
	return n.with(sink(n.Left, left), sink(n.Right, right), on)
}

// sink returns n filtered by conditions, each as low as it can go.
func sink(n Node, conditions []scalar.Expr) Node {
	var stay []scalar.Expr
	var below [2][]scalar.Expr
	for _, c := range conditions {
		if port, lowered := lower(n, c); lowered != nil {
			below[port] = append(below[port], lowered)
		} else {
			stay = append(stay, c)
		}
	}
	for port, moved := range below {
		if len(moved) > 0 {
			inputs := slices.Clone(n.Inputs())
			inputs[port] = sink(inputs[port], moved)
			n = withInputs(n, inputs...)
		}
	}
	if len(stay) > 0 {
		n = newFilter(n, scalar.And(stay))
	}
	return n
}

// lower restates a condition on n's output as one on an input, or returns nil if
// the condition must stay above n.
func lower(n Node, condition scalar.Expr) (port int, lowered scalar.Expr) {
	if !isMovable(condition) {
		return 0, nil
	}
	switch n := n.(type) {
	case *Filter:
		return 0, condition
	case *TemporalJoin, *TimeWindows, *Expand:
		if readsOnlyFirst(len(n.Inputs()[0].Props().Columns), condition) {
			return 0, condition
		}
	case *Join:
		switch width := len(n.Left.Props().Columns); sideOf(condition, width) {
		case leftSide:
			if n.Kind.keepsLeftWhole() {
				return 0, condition
			}
		case rightSide:
			if n.Kind.keepsRightWhole() {
				return 1, shift(condition, -width)
			}
		}
	case *Project:
		computed := func(i int) bool { _, ok := n.Exprs[i].(*scalar.Call); return ok }
		if !slices.ContainsFunc(scalar.Columns(condition), computed) {
			return 0, inline(condition, n.Exprs)
		}
	}
	return 0, nil
}
