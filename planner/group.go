package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

func (c clause) aggregate(e *ast.Call) (scalar.Expr, error) {
	spec, args, err := c.b.clause(inAggregate, c.names).call(e)
	if err != nil {
		return nil, err
	}
	if read := columnsOf(args...); len(read) > 0 && isParameter(read[0]) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "an aggregate in a subquery over only the columns of the outer query is not supported").
			At(e.Pos).Hint("Compute it in the outer query.")
	}
	for i, key := range spec.Order {
		if !spec.Distinct {
			break
		}
		if spec.Order[i].Column = indexOfExpr(args[:len(spec.Args)], args[key.Column]); spec.Order[i].Column < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list").
				At(e.OrderBy[i].Pos).Hint("Order by the argument.")
		}
	}
	return c.b.standIn(scalar.Aggregate, deferred{pos: e.Pos, call: OverCall{AggregateCall: spec}}, args, spec.Type), nil
}

// group applies GROUP BY, the aggregates and HAVING, if a query has any.
func (b *binder) group(d *draft, groupBy []ast.Expr, names scope) error {
	calls := b.standIns(scalar.Aggregate, d.values()...)
	if len(groupBy) == 0 && len(calls) == 0 && len(d.having) == 0 {
		return nil
	}
	keys, err := b.groupKeys(d, groupBy, names)
	if err != nil {
		return err
	}
	results := slices.Clone(keys)
	needed := slices.Clone(keys)
	for _, call := range calls {
		results, needed = append(results, call), append(needed, call.Args...)
	}
	input, columns, err := b.compute(d.node, needed, d.pos)
	if err != nil {
		return err
	}
	specs, rest := make([]AggregateCall, len(calls)), columns[len(keys):]
	for i, call := range calls {
		specs[i], rest = b.deferred[call.Func].call.AggregateCall.moved(lookUpIn(rest)), rest[len(call.Args):]
	}
	d.node = b.newAggregate(input, columns[:len(keys)], specs)
	err = d.restate(func(e scalar.Expr, pos sqlerr.Pos) (scalar.Expr, error) {
		if i := indexOfExpr(results, e); i >= 0 && !isConstant(e) {
			return d.node.Props().reference(i), nil
		}
		if c, ok := e.(*scalar.Column); ok && !isParameter(c.Index) {
			return nil, ungrouped(c, names, pos)
		}
		return nil, nil
	})
	if err != nil || len(d.having) == 0 {
		return err
	}
	d.node, err = b.filter(d.node, scalar.Conjuncts(d.having[0].value), d.having[0].pos)
	d.having = nil
	return err
}

func isConstant(e scalar.Expr) bool {
	_, ok := e.(*scalar.Const)
	return ok
}

// groupKeys binds GROUP BY, where a name is looked for among the inputs before the select list.
func (b *binder) groupKeys(d *draft, groupBy []ast.Expr, names scope) ([]scalar.Expr, error) {
	var keys []scalar.Expr
	c := b.clause("GROUP BY", names)
	for _, e := range groupBy {
		var key item
		var err error
		if ref, ok := e.(*ast.ColumnRef); ok && len(names.matching(ref)) > 0 {
			key, err = c.item(e)
		} else {
			key, err = d.listed(e, c)
		}
		if err != nil {
			return nil, err
		}
		for _, class := range []scalar.Class{scalar.Aggregate, scalar.Window, scalar.Set} {
			if found := b.standIns(class, key.value); len(found) > 0 {
				return nil, sqlerr.New(class.Misplaced(), "%s are not allowed in GROUP BY", class).At(b.deferred[found[0].Func].pos).
					Hint("Compute it in a subquery in FROM, and group by its column.")
			}
		}
		if indexOfExpr(keys, key.value) < 0 {
			keys = append(keys, key.value)
		}
	}
	return append(keys, b.determined(d, keys, names)...), nil
}

// determined returns the other columns, used outside an aggregate, of each table whose primary key is among keys.
func (b *binder) determined(d *draft, keys []scalar.Expr, names scope) (more []scalar.Expr) {
	var candidates []scalar.Expr
	for _, table := range names.distinct(func(b binding) string { return b.table }) {
		columns := names.where(func(b binding) bool { return b.table == table })
		key := columns.where(func(b binding) bool { return b.inKey })
		if len(key) > 0 && !slices.ContainsFunc(key, func(b binding) bool { return indexOfExpr(keys, b.value) < 0 }) {
			for _, c := range columns {
				candidates = append(candidates, c.value)
			}
		}
	}
	var visit func(e scalar.Expr)
	visit = func(e scalar.Expr) {
		call, isCall := e.(*scalar.Call)
		switch {
		case indexOfExpr(keys, e) >= 0 || indexOfExpr(more, e) >= 0:
		case indexOfExpr(candidates, e) >= 0:
			more = append(more, e)
		case isCall && call.Func.Class != scalar.Aggregate:
			for _, arg := range call.Args {
				visit(arg)
			}
		}
	}
	for _, e := range d.values() {
		visit(e)
	}
	return more
}

func ungrouped(c *scalar.Column, names scope, pos sqlerr.Pos) error {
	name := "?"
	for _, b := range slices.Backward(names) {
		if sameExpr(b.value, c) {
			if name = b.name; b.table != "" {
				name = b.table + "." + name
			}
			break
		}
	}
	return sqlerr.New(sqlerr.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", name).
		At(pos).Hint("Add it to GROUP BY, or take any_value(%s).", name)
}
