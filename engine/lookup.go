package engine

import (
	"context"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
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
			return view.listing.scan(view.layout(), c.views[view], emit)
		}
		for i := 0; i < len(keys.rows) && err == nil; i++ {
			err = view.layout().LookUp(c.views[view], keys.columns, keys.rows[i], emit)
		}
		return err
	}
}
