package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
)

// pushDownFilters moves conditions on the facts below the joins, so that facts
// that will be dropped are neither queued nor probed.
//
// A condition that can fail stays where it is, since lower down it would see
// rows that a join or another condition keeps from it. So does a volatile one.
// Nothing goes into a dimension, where it would bring back an older version, or
// below a Normalize, where it would hide the change that replaces a row.
func pushDownFilters(root Node) Node {
	return transform(root, func(n Node) Node {
		filter, ok := n.(*Filter)
		if !ok {
			return n
		}
		return sink(filter.Input, scalar.Conjuncts(filter.Condition))
	})
}

// sink returns n filtered by conditions, each as low as it can go.
func sink(n Node, conditions []scalar.Expr) Node {
	var stay, below []scalar.Expr
	for _, c := range conditions {
		if lowered := lower(n, c); lowered != nil {
			below = append(below, lowered)
		} else {
			stay = append(stay, c)
		}
	}
	if len(below) > 0 {
		n = withInput(n, sink(n.Inputs()[0], below))
	}
	if len(stay) > 0 {
		n = newFilter(n, scalar.And(stay))
	}
	return n
}

// lower restates a condition on n's output as one on its first input, or
// returns nil if the condition must stay above n.
func lower(n Node, condition scalar.Expr) scalar.Expr {
	if scalar.CanFail(condition) || scalar.Volatile(condition) {
		return nil
	}
	switch n := n.(type) {
	case *Filter:
		return condition
	case *TemporalJoin:
		if readsOnlyFirst(len(n.Fact.Props().Columns), condition) {
			return condition
		}
	case *Project:
		computed := func(i int) bool { _, ok := n.Exprs[i].(*scalar.Call); return ok }
		if !slices.ContainsFunc(scalar.Columns(condition), computed) {
			return scalar.Substitute(condition, func(c *scalar.Column) scalar.Expr { return n.Exprs[c.Index] })
		}
	}
	return nil
}
