package engine

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/state"
)

// cut is what a one-off plan reads: all the stored tables at one moment, and
// each view or connector table at one, however often the plan scans it.
type cut struct {
	session *Session
	catalog *catalog
	scans   []*planner.Scan
	tables  *tables.Cut
	views   map[*job]*state.Snapshot
	system  map[string]func() ([][]byte, error)
}

func (s *Session) newCut(c *catalog, scans []*planner.Scan, stored tables.Readable) *cut {
	return &cut{session: s, catalog: c, scans: scans, tables: stored.Cut(), views: map[*job]*state.Snapshot{}, system: map[string]func() ([][]byte, error){}}
}

// take fixes the moment. Facts are cut before dimensions, and a view is a
// dimension only once it has covered its own inputs, if it runs.
func (c *cut) take(ctx context.Context) error {
	dimensions := map[*job]bool{}
	for _, scan := range c.scans {
		if scan.Table.Kind == planner.MaterializedView {
			view := c.catalog.relation(scan.Table.Name).job
			dimensions[view] = dimensions[view] || scan.Dimension
		}
	}
	takeViews := func(asDimension bool) error {
		for view, dimension := range dimensions {
			if dimension != asDimension {
				continue
			}
			if dimension && !slices.ContainsFunc(view.chain(), (*job).standsStill) {
				if err := view.awaitChain(ctx, c.session.patience(), (*exec.Job).Cover); err != nil {
					return err
				}
			}
			snapshot, err := view.snapshot(ctx)
			if err != nil {
				return err
			}
			c.views[view] = snapshot
		}
		return nil
	}
	err := takeViews(false)
	if err == nil && slices.ContainsFunc(c.scans, func(scan *planner.Scan) bool { return scan.Table.Kind == planner.StoredTable }) {
		err = c.tables.Take()
	}
	if err != nil {
		return err
	}
	return takeViews(true)
}

func (c *cut) release() {
	c.tables.Release()
	for _, snapshot := range c.views {
		snapshot.Release()
	}
}

func (c *cut) input(ctx context.Context, scan *planner.Scan) (exec.Input, error) {
	switch t := scan.Table; t.Kind {
	case planner.StoredTable:
		return exec.Input{Source: c.storedSource(scan), Stored: true}, nil
	case planner.MaterializedView:
		return exec.Input{Source: newRowSource(t, c.viewRows(scan)), Stored: true}, nil
	case planner.SystemView:
		return exec.Input{Source: newRowSource(t, c.systemRows(ctx, scan))}, nil
	}
	input, err := c.session.engine.connectorInput(scan.Table)
	input.SameCutAs = c.twins(scan)[0]
	return input, err
}

// twins returns the scans that read the same rows as one, in the same role.
func (c *cut) twins(scan *planner.Scan) []*planner.Scan {
	return slices.DeleteFunc(slices.Clone(c.scans), func(other *planner.Scan) bool {
		t, u := scan.Table, other.Table
		return t.Name != u.Name || t.Schema != u.Schema || t.Kind != u.Kind || !maps.Equal(t.Options, u.Options) || scan.Dimension != other.Dimension
	})
}

// systemRows keeps the rows of a system view in memory if they are needed more than once.
func (c *cut) systemRows(ctx context.Context, scan *planner.Scan) scanner {
	name := scan.Table.SchemaName() + "." + scan.Table.Name
	read := c.session.systemScanner(c.catalog, scan.Table)
	if len(c.twins(scan)) == 1 {
		return read
	}
	if c.system[name] == nil {
		c.system[name] = sync.OnceValues(func() (rows [][]byte, err error) {
			err = read(ctx, func(row []byte) error {
				rows = append(rows, bytes.Clone(row))
				return nil
			})
			return rows, err
		})
	}
	kept := c.system[name]
	return func(_ context.Context, emit func([]byte) error) error {
		rows, err := kept()
		for i := 0; i < len(rows) && err == nil; i++ {
			err = emit(rows[i])
		}
		return err
	}
}
