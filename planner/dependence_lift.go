package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
)

// lift takes the expressions that have parameters out of n.
func (d dependence) lift(n Node) (lifted, error) {
	if l, ok := d.peel(n); ok {
		return l, nil
	}
	spread, err := d.spread(n)
	if err != nil {
		return lifted{}, err
	}
	all, width := spread.Props().references(), len(n.Props().Columns)
	l := lifted{node: spread, outputs: all[:width]}
	for i, param := range d.params {
		l.conditions = append(l.conditions, scalar.Same(&scalar.Column{Index: param, T: all[width+i].Type()}, all[width+i]))
	}
	return l, nil
}

// peel is lift for the plans that need no more than their own rows, or reports that n is not one.
func (d dependence) peel(n Node) (l lifted, ok bool) {
	if !d.reaches(n) {
		return lifted{node: n, outputs: n.Props().references()}, true
	}
	switch n := n.(type) {
	case *Sort:
		return d.peel(n.Input)
	case *Project:
		if l, ok = d.peel(n.Input); ok {
			below := l.outputs
			l.outputs = mapExprs(n.Exprs, func(e scalar.Expr) scalar.Expr { return inline(e, below) })
			return l, !slices.ContainsFunc(l.outputs, isLarge)
		}
	case *Filter:
		if l, ok = d.peel(n.Input); ok {
			for _, c := range scalar.Conjuncts(n.Condition) {
				if c = inline(c, l.outputs); l.padded || d.reads(c) || len(l.conditions) > 0 && scalar.CanFail(c) {
					l.conditions = append(l.conditions, c)
				} else {
					l.node = newFilter(l.node, c)
				}
			}
			return l, true
		}
	case *Aggregate:
		if l, ok = d.peel(n.Input); ok && !l.padded {
			return d.peelAggregate(*n, l)
		}
	}
	return l, false
}

// isLarge bounds inlining, which can double an expression at each level.
func isLarge(e scalar.Expr) bool {
	left := 1000
	return scalar.Contains(e, func(scalar.Expr) bool { left--; return left < 0 })
}

// peelAggregate also groups by each value that a condition equates with the parameters.
func (d dependence) peelAggregate(n Aggregate, input lifted) (lifted, bool) {
	used := usedBy(func(note func(int) int) { n.moved(note) })
	exprs := pick(input.outputs, used)
	if slices.ContainsFunc(exprs, d.reads) {
		return lifted{}, false
	}
	n = n.moved(placeIn(used))
	written, rows := len(n.Keys), input.node
	var conditions []scalar.Expr
	for _, c := range input.conditions {
		equality, own := d.equality(c)
		switch {
		case !d.reads(c):
			rows = newFilter(rows, c)
		case onlyParameters(c):
			conditions = append(conditions, c)
		case equality == nil:
			return lifted{}, false
		default:
			args := slices.Clone(equality.Args)
			args[own] = &scalar.Column{Index: len(n.Keys), T: args[own].Type()}
			conditions = append(conditions, &scalar.Call{Func: equality.Func, Args: args, T: equality.T})
			n.Keys, exprs = append(n.Keys, len(exprs)), append(exprs, equality.Args[own])
		}
	}
	grouped := n.over(newProject(rows, exprs, formatAll(exprs, rows.Props().names())))
	l := lifted{node: grouped, outputs: slices.Delete(grouped.references(), written, len(n.Keys))}
	if written > 0 {
		l.conditions = conditions
		return l, true
	}
	l.padded, l.match, l.outputs = true, conditions, overNoRows(n.Calls, l.outputs)
	return l, true
}

// overNoRows makes the results of calls right where they are padding.
func overNoRows(calls []AggregateCall, results []scalar.Expr) []scalar.Expr {
	results = slices.Clone(results)
	for i, call := range calls {
		if call.Function == "count" {
			results[i] = scalar.Coalesce(results[i], scalar.Bigint(0))
		}
	}
	return results
}

// equality returns c if it equates a value of the subquery's own with one of only parameters, and which is the first.
func (d dependence) equality(c scalar.Expr) (call *scalar.Call, own int) {
	if op, _, _ := scalar.Comparison(c); op != "=" {
		return nil, 0
	}
	call = c.(*scalar.Call)
	for own, arg := range call.Args {
		if !d.reads(arg) && onlyParameters(call.Args[1-own]) {
			return call, own
		}
	}
	return nil, 0
}

func onlyParameters(e scalar.Expr) bool {
	read := scalar.Columns(e)
	return len(read) == 0 || isParameter(read[0])
}
