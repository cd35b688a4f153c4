package planner

import (
	"slices"
	"strconv"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// combination binds a query that has no select list of its own: VALUES, or a set operation.
func (b *binder) combination(stmt *ast.Select) (*draft, error) {
	var n Node
	var err error
	if stmt.Set != nil {
		n, err = b.setOperation(stmt.Set)
	} else {
		n, err = b.values(stmt)
	}
	if err != nil {
		return nil, err
	}
	names := relationOf(n, "").scope
	d := &draft{node: n, pos: stmt.Pos}
	for _, named := range names {
		d.items = append(d.items, item{name: named.name, value: named.value, pos: stmt.Pos})
	}
	if err := d.bindOrder(stmt, b.clause("ORDER BY", names)); err != nil {
		return nil, err
	}
	for _, key := range d.orderBy {
		if _, plain := key.value.(*scalar.Column); !plain && stmt.Set != nil {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").At(key.pos).
				Hint("Order by the result's columns, or put the %s in a subquery.", stmt.Set.Op)
		}
	}
	return d, nil
}

// unifyColumns converts rows of one length so that each column has one type.
func unifyColumns(construct string, rows [][]item) error {
	for c := range rows[0] {
		column := make([]scalar.Expr, len(rows))
		for r, row := range rows {
			column[r] = row[c].value
		}
		column, err := scalar.CommonType(construct, rows[len(rows)-1][c].pos, column)
		if err != nil {
			return err
		}
		for r, row := range rows {
			row[c].value = column[r]
		}
	}
	return nil
}

func (b *binder) values(stmt *ast.Select) (Node, error) {
	if err := b.checkWidth(len(stmt.Values[0]), "VALUES lists", stmt.Pos); err != nil {
		return nil, err
	}
	rows := make([][]item, len(stmt.Values))
	for r, written := range stmt.Values {
		for c, e := range written {
			it, err := b.clause("VALUES", nil).item(e)
			if err != nil {
				return nil, err
			}
			it.name = "column" + strconv.Itoa(c+1)
			rows[r] = append(rows[r], it)
		}
	}
	if err := unifyColumns("VALUES", rows); err != nil {
		return nil, err
	}
	n := &Values{ID: b.unique("values")}
	for _, it := range rows[0] {
		n.Columns = append(n.Columns, Column{Name: it.name, Type: it.value.Type()})
	}
	for _, row := range rows {
		n.Rows = append(n.Rows, valuesOf(row))
	}
	n.Single = len(rows) == 1
	if all := expressions(n); len(columnsOf(all...)) == 0 && len(b.standIns(scalar.Scalar, all...)) == 0 {
		return n, nil
	}
	// Rows that need other rows are each a query.
	if len(rows) > maxNodes {
		return nil, errTooComplex(stmt.Pos)
	}
	all := make([]Node, len(rows))
	for r, row := range n.Rows {
		input, row, err := b.joinSubqueries(b.unit(), row)
		if err != nil {
			return nil, err
		}
		all[r] = newProject(input, row, n.names())
	}
	return newUnion(all), nil
}

func (b *binder) setOperation(e *ast.SetOperation) (Node, error) {
	var sides [2]selection
	for i, stmt := range []*ast.Select{e.Left, e.Right} {
		var err error
		if sides[i], err = b.inner(stmt, b.outer); err != nil {
			return nil, err
		}
	}
	width := len(sides[0].items)
	if len(sides[1].items) != width {
		return nil, sqlerr.New(sqlerr.SyntaxError, "each %s query must have the same number of columns", e.Op).At(e.Right.Pos).
			Hint("The first has %d, and the second %d.", width, len(sides[1].items))
	}
	if err := unifyColumns(e.Op.String(), [][]item{sides[0].items, sides[1].items}); err != nil {
		return nil, err
	}
	if e.Op == ast.Union {
		var n Node = newUnion([]Node{sides[0].project(), sides[1].project()})
		if !e.All {
			n = b.newAggregate(n, upTo(width), nil)
		}
		return n, nil
	}
	// Count each distinct row on each side.
	counts := make([]AggregateCall, len(sides))
	for i := range sides {
		sides[i].items = slices.Concat(sides[i].items, []item{{name: "first", value: scalar.Bool(i == 0)}, {name: "second", value: scalar.Bool(i == 1)}})
		counts[i] = AggregateCall{Function: "count", Filter: width + i, Type: types.Of(types.Int8)}
	}
	counted := b.newAggregate(newUnion([]Node{sides[0].project(), sides[1].project()}), upTo(width), counts)
	return arranged(copies(e, counted, counted.reference(width), counted.reference(width+1)), upTo(width)), nil
}

// copies gives each row of n as often as INTERSECT or EXCEPT does, for its counts on the two sides.
func copies(e *ast.SetOperation, n Node, left, right scalar.Expr) Node {
	op := func(name string, a, b scalar.Expr) scalar.Expr {
		result, _ := scalar.Apply(name, e.Pos, a, b) // It exists for two bigints.
		return result
	}
	count := scalar.If(op("<", left, right), left, right)
	switch {
	case e.Op == ast.Except && !e.All:
		return newFilter(n, op("=", right, scalar.Bigint(0)))
	case !e.All:
		return newFilter(n, op(">", count, scalar.Bigint(0)))
	case e.Op == ast.Except:
		count = op("-", left, right)
	}
	series := SetCall{Function: "generate_series", Args: []scalar.Expr{scalar.Bigint(1), count}, Type: count.Type()}
	return Expand{Pass: upTo(len(n.Props().Columns)), Sets: []SetCall{series}}.over(n)
}
