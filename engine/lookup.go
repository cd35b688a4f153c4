package engine

import (
	"bytes"
	"context"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// keySet is the distinct keys that a scan needs: as rows of the key's columns, and as vector.AppendKey writes them.
type keySet struct {
	columns []*vector.Vector
	rows    []int
	encoded [][]byte
}

// lookupKeys reports false if a scan needs all rows, or if a value fails: the
// filter then fails too, unless no row comes to it.
func lookupKeys(scan *planner.Scan) (keys keySet, ok bool) {
	if scan.Lookup == nil {
		return keys, false
	}
	combinations := 1
	for _, exprs := range scan.Lookup {
		combinations *= len(exprs)
	}
	run := combinations
	for _, exprs := range scan.Lookup {
		values, column := make([]types.Value, len(exprs)), vector.New(exprs[0].Type())
		for i, e := range exprs {
			var err error
			if values[i], err = expr.Constant(e); err != nil {
				return keys, false
			}
		}
		run /= len(values)
		for row := range combinations {
			column.Append(values[row/run%len(values)])
		}
		keys.columns = append(keys.columns, column)
	}
	seen := map[string]bool{}
	for row := range combinations {
		if key, ok := vector.AppendKey(nil, keys.columns, row); ok && !seen[string(key)] {
			keys.rows, keys.encoded, seen[string(key)] = append(keys.rows, row), append(keys.encoded, key), true
		}
	}
	return keys, true
}

func (c *cut) storedSource(scan *planner.Scan) connector.Source {
	t := c.catalog.relation(scan.Table.Name).stored
	if keys, ok := lookupKeys(scan); ok {
		return c.tables.Lookup(t, keys.encoded)
	}
	return c.tables.Source(t)
}

func (c *cut) viewRows(scan *planner.Scan) scanner {
	view := c.catalog.relation(scan.Table.Name).job
	keys, pinned := lookupKeys(scan)
	return func(_ context.Context, emit func([]byte) error) (err error) {
		if !pinned {
			return view.layout().Scan(c.views[view], emit)
		}
		for i := 0; i < len(keys.rows) && err == nil; i++ {
			err = view.layout().LookUp(c.views[view], keys.columns, keys.rows[i], emit)
		}
		return err
	}
}

// get fills b with the columns that a scan reads, of the rows that have the one key in a set.
func (c *cut) get(ctx context.Context, scan *planner.Scan, keys keySet, b *vector.Batch) error {
	if err := c.take(ctx); err != nil {
		return err
	}
	o := c.catalog.relation(scan.Table.Name)
	if o.stored != nil {
		return c.tables.Get(o.stored, keys.encoded[0], exec.ConnectorColumns(scan), b)
	}
	found := rowChunk{source: newRowSource(scan.Table, nil)}
	found.source.spec.Columns = scan.Read
	err := o.job.layout().LookUp(c.views[o.job], keys.columns, keys.rows[0], func(row []byte) error {
		found.rows = append(found.rows, bytes.Clone(row))
		return nil
	})
	found.Decode(b)
	return err
}

// A plan that makes one row, of constants or by a key, and only filters and
// projects it, runs in the session's own goroutine: starting a job would take
// many times as long as the work.

var pointBatches operator.Batches

// pointQuery runs such a plan, and reports whether it is one.
func (c *cut) pointQuery(ctx context.Context, plan *planner.Plan, rows func(*vector.Batch) error) (n int64, ran bool, err error) {
	if plan.Target != nil && plan.Target.Kind != planner.StoredTable {
		return 0, false, nil
	}
	b := pointBatches.Get()
	defer b.Release()
	if ran, err = c.point(ctx, plan.Root, b); !ran || err != nil {
		return 0, ran, err
	}
	if plan.Target != nil {
		operator.NewNotNull(plan.Target).Apply(b)
	}
	switch {
	case len(b.Rejects) > 0:
		return 0, true, b.Rejects[0].Err
	case b.Len == 0:
		return 0, true, nil
	}
	return int64(b.Len), true, rows(&b.Batch)
}

// point puts the row of a node, if it has one, in b.
func (c *cut) point(ctx context.Context, node planner.Node, b *operator.Batch) (ran bool, err error) {
	var exprs []scalar.Expr
	switch n := node.(type) {
	case *planner.Values:
		if ran = len(n.Rows) == 1; ran {
			b.Len, exprs = 1, n.Rows[0]
		}
	case *planner.Scan:
		keys, pinned := lookupKeys(n)
		if ran, exprs = pinned && len(keys.rows) == 1, n.Output; ran {
			err = c.get(ctx, n, keys, &b.Batch)
		}
	case *planner.Project:
		exprs = n.Exprs
		ran, err = c.point(ctx, n.Input, b)
	case *planner.Limit:
		if n.Offset > 0 || n.Count == 0 {
			return false, nil
		}
		if ran, err = c.point(ctx, n.Input, b); n.Count > 0 && int64(b.Len) > n.Count {
			b.Keep(vector.Span(0, int(n.Count))) // An append-only view may have been given a key twice.
		}
		return ran, err
	case *planner.Filter:
		if ran, err = c.point(ctx, n.Input, b); !ran || err != nil {
			return ran, err
		}
		filter, err := operator.NewFilter(n.Condition)
		if err == nil {
			filter.Apply(b)
		}
		return true, err
	}
	if !ran || err != nil {
		return ran, err
	}
	project, err := operator.NewProject(exprs)
	if err == nil {
		project.Apply(b)
	}
	return true, err
}
