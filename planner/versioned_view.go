package planner

import (
	"fmt"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// A view has versions if it selects and filters either a table that has them, or
// the newest row of each key among appended ones. The join then keeps the rows
// below all that, and the select list and the filters apply to the version that it finds.

// peeled is a query as expressions over the first node in it that is more than a select list or a filter.
type peeled struct {
	base               Node
	values, conditions []scalar.Expr
}

func peel(n Node) peeled {
	p := peeled{base: n, values: n.Props().references()}
	for {
		switch n := p.base.(type) {
		case *Project:
			p = p.over(n.Input, n.Exprs)
		case *Filter:
			p.base, p.conditions = n.Input, append(scalar.Conjuncts(n.Condition), p.conditions...)
		case *Sort, *Normalize:
			p.base = n.Inputs()[0]
		default:
			return p
		}
	}
}

// over restates p for another base, over which the columns of its own are given.
func (p peeled) over(base Node, columns []scalar.Expr) peeled {
	restate := func(e scalar.Expr) scalar.Expr { return inline(e, columns) }
	return peeled{base, mapExprs(p.values, restate), mapExprs(p.conditions, restate)}
}

// versionedView makes a dimension with history of a view, whose query is r.
func (b *binder) versionedView(view *Table, r relation, ref *ast.TableRef) (d dimension, err error) {
	p := peel(r.node)
	var columns []scalar.Expr
	switch base := p.base.(type) {
	case *Scan:
		switch t := base.Table; {
		case t.Kind == MaterializedView:
			d, err = b.dimension(t, ref, true)
		case len(t.Key) == 0 || t.Watermark == nil:
			return d, errNoVersions(view, ref)
		default:
			d, err = b.hintedDimension(t, ref, true)
		}
		if err != nil {
			return d, err
		}
		columns = pick(d.values, base.declared)
	case *Rank:
		if !b.keepsNewest(base) {
			return d, errNoVersions(view, ref)
		}
		if d, columns, err = b.everyRow(base, p, ref); err != nil {
			return d, err
		}
	default:
		return d, errNoVersions(view, ref)
	}
	p = p.over(d.node, columns)
	d.values, d.conditions = p.values, append(d.conditions, p.conditions...)
	if t := (&Plan{Root: d.node}).Scans()[0].Table; view.Kind == MaterializedView && t.Kind == ConnectorTable {
		b.notices = append(b.notices, fmt.Sprintf("%s keeps no past versions, so they are read from %s, as far back as that goes", view.Name, t.Name))
	}
	return d, nil
}

func errNoVersions(view *Table, ref *ast.TableRef) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%q has no versions by event time", view.Name).At(ref.Pos).
		Hint("A view has them if it keeps row_number() OVER (PARTITION BY key ORDER BY time DESC) = 1 of an append-only table " +
			"with a WATERMARK for that time, or only selects from a table with a primary key and a WATERMARK. Any other can be joined AS OF PROCTIME().")
}

// keepsNewest reports whether n keeps, of a table's appended rows, each key's last by the watermarked column.
func (b *binder) keepsNewest(n *Rank) bool {
	if n.Function != rowNumber || n.Last != 1 || len(n.Partition) == 0 || len(n.Order) != 1 || !n.Order[0].Descending {
		return false
	}
	rows := peel(n.Input)
	scan, ok := rows.base.(*Scan)
	if !ok || scan.Table.Watermark == nil {
		return false
	}
	t, declared := scan.Table, make([]scalar.Expr, len(scan.declared))
	for i, c := range scan.declared {
		declared[i] = t.value(c)
	}
	stream, err := b.Catalog.Stream(t)
	return err == nil && stream == types.AppendOnly && sameExpr(inline(rows.values[n.Order[0].Column], declared), t.value(t.Watermark.Column))
}

// everyRow makes a version of each row that n ranks, with the columns that above uses. It also returns n's columns over those.
func (b *binder) everyRow(n *Rank, above peeled, ref *ast.TableRef) (d dimension, columns []scalar.Expr, err error) {
	in, time := n.Input.Props(), n.Order[0].Column
	used, _ := cutAt(union(columnsOf(above.values...), columnsOf(above.conditions...), n.Partition, []int{time}), len(in.Columns))
	d = dimension{key: positions(n.Partition, used), versionTime: placeIn(used)(time), nullKeys: true}
	d.node, d.policy, err = b.asDimension(arranged(n.Input, used), ref, true)
	return d, append(renumberAll(in.references(), used), scalar.Bigint(1)), err
}
