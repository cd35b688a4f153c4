package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// domain returns each distinct list of the parameters' values.
func (d dependence) domain() Node {
	values := newProject(d.source, d.values, formatAll(d.values, d.source.Props().names()))
	return Aggregate{ID: d.b.unique("parameters"), Keys: upTo(len(d.values)), Emit: d.b.emit()}.over(values)
}

// spread returns the rows that n has for each row of the domain, followed by that row.
func (d dependence) spread(n Node) (Node, error) {
	if !d.reaches(n) {
		return d.b.newJoin(InnerJoin, n, d.domain(), nil), nil
	}
	switch n := n.(type) {
	case *Join:
		return d.spreadJoin(n)
	case *Union:
		all := make([]Node, len(n.All))
		for i, input := range n.All {
			var err error
			if all[i], err = d.spread(input); err != nil {
				return nil, err
			}
		}
		return newUnion(all), nil
	}
	input, err := d.spread(n.Inputs()[0])
	if err != nil {
		return nil, err
	}
	in := input.Props()
	width := len(in.Columns) - len(d.params)
	params := between(width, len(in.Columns))
	bind := func(e scalar.Expr) scalar.Expr { return d.bind(e, in.references()[width:]) }
	switch n := n.(type) {
	case *Filter:
		return d.b.plainFilter(input, scalar.Conjuncts(bind(n.Condition)), d.pos)
	case *Project:
		return newProject(input, append(mapExprs(n.Exprs, bind), in.references()[width:]...), append(n.names(), in.names()[width:]...)), nil
	case *Sort:
		return input, nil
	case *Limit:
		var order []SortKey
		if sort, ok := n.Input.(*Sort); ok {
			order = sort.Keys
		}
		return d.b.limitByRank(n, input, params, order, false), nil
	case *Aggregate:
		return d.spreadAggregate(*n, input, params), nil
	case *Expand:
		expand := n.rewritten(bind)
		expand.Pass = upTo(len(in.Columns))
		return toEnd(expand.over(input), params), nil
	case *Rank:
		rank := *n
		rank.Partition = slices.Concat(n.Partition, params)
		return toEnd(rank.over(input), params), nil
	case *Over:
		over := *n
		over.Partition = slices.Concat(n.Partition, params)
		return toEnd(over.over(input), params), nil
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a subquery cannot use the outer query's columns in or below a temporal join or a time window").
		At(d.pos).Hint("Move the condition that uses them to the subquery's WHERE.")
}

// toEnd moves some columns of n behind the others.
func toEnd(n Node, columns []int) Node {
	others := slices.DeleteFunc(upTo(len(n.Props().Columns)), func(c int) bool { return slices.Contains(columns, c) })
	return arranged(n, append(others, columns...))
}

func (d dependence) spreadAggregate(n Aggregate, input Node, params []int) Node {
	written := len(n.Keys)
	n.Keys = slices.Concat(n.Keys, params)
	grouped := n.over(input)
	if written > 0 {
		return toEnd(grouped, between(written, len(n.Keys)))
	}
	// With no keys of its own it has a row even for the values that have no input.
	domain := d.domain()
	k := len(params)
	var on []scalar.Expr
	for i, value := range domain.Props().references() {
		on = append(on, scalar.Same(value, shift(grouped.reference(i), k)))
	}
	padded := d.b.newJoin(LeftJoin, domain, grouped, on)
	all, names := padded.references(), padded.names()
	return newProject(padded, append(overNoRows(n.Calls, all[2*k:]), all[:k]...), slices.Concat(names[2*k:], names[:k]))
}

func (d dependence) spreadJoin(n *Join) (Node, error) {
	left, err := d.spread(n.Left)
	if err != nil {
		return nil, err
	}
	k, width, right := len(d.params), len(n.Left.Props().Columns), n.Right
	params := left.Props().references()[width:]
	on := mapExprs(n.on, func(e scalar.Expr) scalar.Expr {
		return d.bind(move(e, func(c int) int {
			if c >= width {
				return c + k
			}
			return c
		}), params)
	})
	values := slices.Clone(params)
	if d.reaches(right) || !n.Kind.keepsLeftWhole() {
		if right, err = d.spread(right); err != nil {
			return nil, err
		}
		for i, own := range right.Props().references()[len(n.Right.Props().Columns):] {
			own = shift(own, width+k)
			if on = append(on, scalar.Same(params[i], own)); !n.Kind.keepsLeftWhole() {
				values[i] = scalar.Coalesce(params[i], own)
			}
		}
	}
	joined := n.with(left, right, on)
	all := joined.references()
	exprs := slices.Concat(all[:width], all[width+k:len(n.Columns)+k], values)
	return newProject(joined, exprs, append(n.names(), left.Props().names()[width:]...)), nil
}
