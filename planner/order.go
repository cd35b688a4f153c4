package planner

import (
	"math"
	"slices"
	"strconv"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// bindOrder binds ORDER BY and DISTINCT ON.
func (d *draft) bindOrder(stmt *ast.Select, c clause) error {
	c.name = "ORDER BY"
	for _, o := range stmt.OrderBy {
		key, err := d.listed(o.Expr, c)
		if err != nil {
			return err
		}
		if stmt.Distinct && len(stmt.DistinctOn) == 0 && indexOfExpr(valuesOf(d.items), key.value) < 0 {
			return sqlerr.New(sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list").At(key.pos).
				Hint("Select it too, or use DISTINCT ON.")
		}
		d.orderBy = append(d.orderBy, key)
	}
	c.name = "DISTINCT ON"
	for _, e := range stmt.DistinctOn {
		key, err := d.listed(e, c)
		if err != nil {
			return err
		}
		d.distinctOn = append(d.distinctOn, key)
	}
	keys := valuesOf(d.distinctOn)
	other := slices.IndexFunc(d.orderBy, func(it item) bool { return indexOfExpr(keys, it.value) < 0 })
	for _, key := range d.distinctOn {
		if other >= 0 && indexOfExpr(valuesOf(d.orderBy[:other]), key.value) < 0 {
			return sqlerr.New(sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions").At(key.pos).
				Hint("Start ORDER BY with them.")
		}
	}
	return nil
}

// listed reads a key as Postgres does: a number is a place in the select list,
// and a bare name is looked for there before it is among the inputs.
func (d *draft) listed(e ast.Expr, c clause) (item, error) {
	found := -1
	switch e := e.(type) {
	case *ast.Literal:
		n, err := strconv.ParseInt(e.Text, 10, 32)
		if e.Kind != ast.Number || err != nil {
			return item{}, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in %s", c.name).At(e.Pos).
				Hint("Give a column's name, without single quotes, or its position.")
		}
		if n < 1 || int(n) > len(d.items) {
			return item{}, sqlerr.New(sqlerr.InvalidColumnReference, "%s position %d is not in select list", c.name, n).At(e.Pos).
				Hint("The positions are 1 to %d.", len(d.items))
		}
		found = int(n) - 1
	case *ast.ColumnRef:
		for i, it := range d.items {
			if e.Table.Name != "" || it.name != e.Column.Name {
				continue
			}
			if found >= 0 && !sameExpr(d.items[found].value, it.value) {
				return item{}, sqlerr.New(sqlerr.AmbiguousColumn, "%s %q is ambiguous", c.name, it.name).At(e.Pos).
					Hint("Give the column's position, or name its table.")
			}
			found = i
		}
	}
	if found < 0 {
		return c.item(e)
	}
	it := d.items[found]
	it.pos = e.Position()
	return it, nil
}

// arrange applies DISTINCT, ORDER BY, LIMIT and OFFSET below the select list.
func (b *binder) arrange(stmt *ast.Select, d *draft) (selection, error) {
	if err := b.settleSubqueries(d); err != nil {
		return selection{}, err
	}
	if stmt.Distinct && len(d.distinctOn) == 0 {
		if err := b.distinct(d); err != nil {
			return selection{}, err
		}
	}
	columns, err := b.settleColumns(d, slices.Concat(d.orderBy, d.distinctOn))
	if err != nil {
		return selection{}, err
	}
	order := make([]SortKey, len(d.orderBy))
	for i, o := range stmt.OrderBy {
		order[i] = SortKey{Column: columns[i], Descending: o.Desc, NullsFirst: o.NullsFirst}
	}
	byArrival := len(order) > 0 && d.orderBy[len(order)-1].proctime
	if len(d.distinctOn) > 0 {
		d.node = b.newRank(Rank{Partition: union(columns[len(order):]), Order: order, Function: rowNumber, First: 1, Last: 1}, d.node, byArrival)
	}
	if d.node, err = b.limited(stmt, d.node, order, byArrival); err != nil {
		return selection{}, err
	}
	for _, it := range d.items {
		if err := checkRepeatable(d.node, it.value, it.pos); err != nil {
			return selection{}, err
		}
	}
	return selection{d.node, d.items, order}, nil
}

// settleColumns gives each of some items a column. An item of the select list that is the same takes its value from there.
func (b *binder) settleColumns(d *draft, items []item) (columns []int, err error) {
	values := valuesOf(items)
	if d.node, columns, err = b.compute(d.node, values, d.pos); err != nil {
		return nil, err
	}
	for i, it := range d.items {
		if at := indexOfExpr(values, it.value); at >= 0 {
			d.items[i].value = d.node.Props().reference(columns[at])
		}
	}
	return columns, nil
}

func (b *binder) distinct(d *draft) error {
	values := valuesOf(d.items)
	input, columns, err := b.compute(d.node, values, d.pos)
	if err != nil {
		return err
	}
	keys := union(columns)
	d.node = b.newAggregate(input, keys, nil)
	places := positions(columns, keys)
	for _, list := range d.lists() {
		for i, it := range list {
			list[i].value = d.node.Props().reference(places[indexOfExpr(values, it.value)])
		}
	}
	return nil
}

// limited sorts and cuts the rows of a one-off query. In a job it keeps the rows that would be left, in no order.
func (b *binder) limited(stmt *ast.Select, n Node, order []SortKey, byArrival bool) (Node, error) {
	count, err := rowCount(stmt.Limit, "LIMIT", sqlerr.InvalidRowCountInLimit)
	if err != nil {
		return nil, err
	}
	offset, err := rowCount(stmt.Offset, "OFFSET", sqlerr.InvalidRowCountInOffset)
	if err != nil {
		return nil, err
	}
	offset = max(offset, 0)
	limit := &Limit{Offset: offset, Count: count}
	cuts := count >= 0 || offset > 0
	switch {
	case b.oneOff:
		if len(order) > 0 {
			n = withInputs(&Sort{Keys: order, Top: limit.last()}, n)
		}
		if cuts {
			n = withInputs(limit, n)
		}
	case cuts:
		return b.limitByRank(limit, n, nil, order, byArrival), nil
	case len(order) > 0 && !b.nested && len(stmt.DistinctOn) == 0:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "ORDER BY without LIMIT is not supported in a job or a materialized view").
			At(stmt.OrderBy[0].Pos).Hint("Their rows have no order. Use ORDER BY in a query on the result.")
	}
	return n, nil
}

// last returns how many of the first rows the limit needs, or -1 for all.
func (n *Limit) last() int64 {
	if n.Count < 0 || n.Count > math.MaxInt64-n.Offset {
		return -1
	}
	return n.Count + n.Offset
}

// limitByRank applies a limit to each partition.
func (b *binder) limitByRank(limit *Limit, input Node, partition []int, order []SortKey, byArrival bool) Node {
	n := Rank{Partition: partition, Order: order, Function: rowNumber, First: limit.Offset + 1, Last: limit.last()}
	switch {
	case limit.Count == 0 || limit.Offset == math.MaxInt64:
		return newFilter(input, scalar.Bool(false))
	case n.Last < 0:
		n.Last = math.MaxInt64
	}
	return b.newRank(n, input, byArrival)
}

// constantsOnly is the scope of the clause that it names, which can use no column.
type constantsOnly string

// Resolve implements scalar.Scope.
func (clause constantsOnly) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	return nil, sqlerr.New(sqlerr.InvalidColumnReference, "argument of %s must not contain variables", string(clause)).At(ref.Pos).
		Hint("Write a constant.")
}

// rowCount returns the argument of LIMIT or OFFSET, or -1 if it is absent or NULL.
func rowCount(e ast.Expr, clause string, negative sqlerr.Code) (int64, error) {
	if e == nil {
		return -1, nil
	}
	value, err := scalar.Bind(e, constantsOnly(clause))
	if err != nil {
		return 0, err
	}
	if t := value.Type(); !t.IsInteger() {
		if value, err = scalar.Assign(value, types.Of(types.Int8), clause, e.Position()); err != nil {
			if failure := sqlerr.From(err); failure.Code != sqlerr.DatatypeMismatch {
				return 0, failure
			}
			return 0, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", clause, t.Kind).At(e.Position())
		}
	}
	c, ok := value.(*scalar.Const)
	switch {
	case !ok:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "argument of %s must be an integer constant", clause).At(e.Position()).
			Hint("Write the number itself.")
	case c.Value.Null:
		return -1, nil
	case c.Value.Int < 0:
		return 0, sqlerr.New(negative, "%s must not be negative", clause).At(e.Position())
	}
	return c.Value.Int, nil
}
