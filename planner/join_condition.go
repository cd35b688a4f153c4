package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// joinConditions returns the scope of a joined row, and the conditions that ON,
// USING or NATURAL puts on it.
func (b *binder) joinConditions(e *ast.Join, left, right scope) (scope, []scalar.Expr, error) {
	names := slices.Concat(left, right)
	if e.On != nil {
		on, err := b.clause("JOIN/ON", names).condition(e.On)
		if err != nil {
			return nil, nil, err
		}
		return names, scalar.Conjuncts(on), nil
	}
	using := e.Using
	if e.Natural {
		for _, name := range left.where(func(b binding) bool { return !b.qualifiedOnly }).distinct(func(b binding) string { return b.name }) {
			if slices.ContainsFunc(right, func(b binding) bool { return b.name == name }) {
				using = append(using, ast.Ident{Pos: e.Pos, Name: name})
			}
		}
	}
	var merged scope
	var conditions []scalar.Expr
	for _, name := range using {
		if slices.ContainsFunc(merged, func(b binding) bool { return b.name == name.Name }) {
			return nil, nil, sqlerr.New(sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name.Name).At(name.Pos)
		}
		column, equal, err := mergeColumn(name, e.Kind, left, right)
		if err != nil {
			return nil, nil, err
		}
		merged, conditions = append(merged, column), append(conditions, equal)
		for i := range names {
			names[i].qualifiedOnly = names[i].qualifiedOnly || names[i].name == name.Name
		}
	}
	return append(merged, names...), conditions, nil
}

// mergeColumn returns the one column that USING makes of two, and their equality.
func mergeColumn(name ast.Ident, kind ast.JoinKind, left, right scope) (merged binding, equal scalar.Expr, err error) {
	ref := &ast.ColumnRef{Pos: name.Pos, Column: name}
	l, err := left.find(ref)
	if err != nil {
		return binding{}, nil, err
	}
	r, err := right.find(ref)
	if err != nil {
		return binding{}, nil, err
	}
	if _, err := scalar.CommonType("JOIN/USING", name.Pos, []scalar.Expr{l.value, r.value}); err != nil {
		return binding{}, nil, err
	}
	o := operands{}
	both := []ast.Expr{o.add(l.value, name.Pos), o.add(r.value, name.Pos)}
	if equal, err = scalar.Bind(&ast.Binary{Pos: name.Pos, Op: "=", Left: both[0], Right: both[1]}, o); err != nil {
		return binding{}, nil, err
	}
	merged = binding{name: name.Name, value: l.value, proctime: l.proctime}
	if kind == ast.RightJoin {
		merged.value, both[0], both[1] = r.value, both[1], both[0]
	}
	if l.value.Type() != r.value.Type() || kind == ast.FullJoin {
		merged.value, err = scalar.Bind(&ast.Call{Pos: name.Pos, Name: ast.Ident{Name: "coalesce"}, Args: both}, o)
	}
	return merged, equal, err
}

// takeKeys finds the conditions that equate a column of the dimension with a value of
// the fact, whose columns are the first of the joined row: those on the whole
// primary key, or else all that there are. The rest are added to n.Condition.
func (n *TemporalJoin) takeKeys(conditions []scalar.Expr, factColumns int, names scope, e *ast.Join) error {
	dimension, primary := n.Dimension.Props(), n.RowKey
	find := func(column int) int {
		return slices.IndexFunc(conditions, func(c scalar.Expr) bool { return equatedWith(c, factColumns+column, factColumns) != nil })
	}
	unequated := func(column int) bool { return find(column) < 0 }
	columns := slices.DeleteFunc(upTo(len(dimension.Columns)), unequated)
	if !slices.ContainsFunc(primary, unequated) {
		columns, n.RowKey = primary, nil
	}
	if len(columns) == 0 {
		var key []string
		for _, named := range names {
			if c, ok := named.value.(*scalar.Column); ok && slices.Contains(primary, c.Index-factColumns) {
				key = append(key, named.table+"."+named.name)
			}
		}
		err := sqlerr.New(sqlerr.FeatureNotSupported, "temporal join on %q needs a column of it to be equated", n.Name).At(e.Pos)
		if len(key) < len(primary) {
			return err.Hint("Add to ON, with AND, a condition that equates a value of the facts with a bare column.")
		}
		return err.Hint("Add to ON, with AND, a condition that equates a value of the facts with a bare column, such as its primary key: %s.", commas(key))
	}
	for _, column := range columns {
		i := find(column)
		factKey, dimensionKey, err := scalar.JoinKey(equatedWith(conditions[i], factColumns+column, factColumns), dimension.reference(column))
		if err != nil {
			return sqlerr.From(err).At(e.Pos)
		}
		n.FactKey, n.DimensionKey = append(n.FactKey, factKey), append(n.DimensionKey, dimensionKey)
		conditions = slices.Delete(slices.Clone(conditions), i, i+1)
	}
	n.Condition = scalar.And(append(scalar.Conjuncts(n.Condition), conditions...))
	return nil
}

// equatedWith returns the value of the fact that a condition equates with a
// column of the dimension, or nil.
func equatedWith(condition scalar.Expr, column, factColumns int) scalar.Expr {
	left, right, ok := scalar.EqualityOperands(condition)
	if !ok {
		return nil
	}
	for _, sides := range [][2]scalar.Expr{{left, right}, {right, left}} {
		if c, ok := sides[0].(*scalar.Column); ok && c.Index == column && readsOnlyFirst(factColumns, sides[1]) {
			return sides[1]
		}
	}
	return nil
}
