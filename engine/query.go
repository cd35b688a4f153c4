package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// spec binds a plan to its sources, and to its sink if its target has a connector.
func (e *Engine) spec(plan *planner.Plan, settings *config.Settings, input func(*planner.Scan) (exec.Input, error)) (spec exec.Spec, err error) {
	spec = exec.Spec{Plan: plan, Inputs: map[*planner.Scan]exec.Input{}, Memory: e.memory, Settings: settings, Turns: e.turns, Log: e.config.Log}
	spec.Scratch = func() (*state.Store, error) {
		return state.OpenScratch(e.workDir("query-"+rand.Text()), state.Options{FS: e.config.FS, Cache: e.cache, Memory: e.memory, Log: e.config.Log, Lookups: true})
	}
	for _, scan := range plan.Scans() {
		if spec.Inputs[scan], err = input(scan); err != nil {
			return spec, err
		}
	}
	if plan.Target != nil && plan.Target.Kind == planner.ConnectorTable {
		spec.Destination = describe(plan.Target)
		spec.Sink, err = e.catalog.Load().openSink(plan.Target)
	}
	return spec, err
}

func (e *Engine) connectorInput(t *planner.Table) (exec.Input, error) {
	source, err := e.catalog.Load().openSource(t)
	return exec.Input{Source: source, Fingerprint: describe(t)}, err
}

// query runs a one-off plan.
func (s *Session) query(ctx context.Context, c *catalog, plan *planner.Plan, stored tables.Readable, rows func(*vector.Batch) error) (int64, error) {
	cut := s.newCut(c, plan.Scans(), stored)
	defer cut.release()
	if p := compilePoint(plan, nil); p != nil && s.measured == nil {
		if key, ok := p.key(nil); ok {
			defer key.Release()
			return p.run(ctx, cut, key, nil, rows)
		}
	}
	spec, err := s.engine.spec(plan, s.settings, func(scan *planner.Scan) (exec.Input, error) { return cut.input(ctx, scan) })
	if err != nil {
		return 0, err
	}
	spec.Rows, spec.Cut, spec.Measured = rows, cut.take, s.measured
	return exec.Query(ctx, spec)
}

// runOnce runs a SELECT, INSERT, UPDATE or DELETE that starts no job.
func (s *Session) runOnce(ctx context.Context, c *catalog, stmt ast.Statement, plan *planner.Plan, w result.Writer) (err error) {
	notify(w, c.notices(plan)...)
	if err := s.awaitViews(ctx, c, plan, w); err != nil {
		return err
	}
	var tag string
	var n int64
	switch stmt.(type) {
	case *ast.Select:
		tag = "SELECT"
		n, err = selectRows(resultColumns(plan), w, func(rows func(*vector.Batch) error) (int64, error) {
			return s.query(ctx, c, plan, s.stored(), rows)
		})
	case *ast.Insert:
		tag = "INSERT 0"
		n, err = s.insert(ctx, c, plan)
	case *ast.Update:
		tag = "UPDATE"
		n, err = s.rewrite(ctx, c, plan, func(tx tables.Writer, t *tables.Def, ids []int64, rows *vector.Batch) error {
			if err := checkVersionTimes(c.relation(t.Name), rows); err != nil {
				return err
			}
			return tx.Replace(t, ids, rows)
		})
	case *ast.Delete:
		tag = "DELETE"
		n, err = s.rewrite(ctx, c, plan, func(tx tables.Writer, t *tables.Def, ids []int64, _ *vector.Batch) error {
			return tx.Delete(t, ids)
		})
	}
	if err != nil {
		return err
	}
	return w.Complete(fmt.Sprint(tag, " ", n))
}

// awaitViews returns once the views in a plan have the session's writes.
func (s *Session) awaitViews(ctx context.Context, c *catalog, plan *planner.Plan, w result.Writer) error {
	if err := s.refuseStaleViews(c, plan); err != nil {
		return err
	}
	return s.readOwnWrites(ctx, c, plan, w)
}

// selectRows describes the result with its first rows, so that a query which fails at once gives only its error.
func selectRows(columns []types.Column, w result.Writer, query func(rows func(*vector.Batch) error) (int64, error)) (int64, error) {
	described := false
	describe := func() error {
		if described {
			return nil
		}
		described = true
		return w.Columns(columns)
	}
	n, err := query(func(b *vector.Batch) error {
		if err := describe(); err != nil {
			return err
		}
		return w.Rows(b)
	})
	if err != nil {
		return 0, err
	}
	return n, describe()
}

// insert reads all its rows before it writes to a stored table, so that a slow
// source holds up no other writer.
func (s *Session) insert(ctx context.Context, c *catalog, plan *planner.Plan) (int64, error) {
	rows := heldRows{session: s}
	n, err := s.query(ctx, c, plan, s.stored(), rows.add)
	if err != nil || plan.Target.Kind != planner.StoredTable {
		return n, err
	}
	return n, rows.insert(ctx, c.relation(plan.Target.Name))
}

// heldRows is what one statement will insert into a stored table.
type heldRows struct {
	session     *Session
	batches     []*vector.Batch
	count, size int64
}

func (h *heldRows) add(b *vector.Batch) error {
	if b.Len > 0 {
		h.batches, h.count, h.size = append(h.batches, copyOf(b)), h.count+int64(b.Len), h.size+int64(b.Size())
	}
	return h.session.checkHeld(h.size)
}

func copyOf(b *vector.Batch) *vector.Batch {
	c := new(vector.Batch)
	c.AppendRows(b, vector.Span(0, b.Len))
	return c
}

func (h *heldRows) insert(ctx context.Context, table *object) error {
	return h.session.write(ctx, table, func(tx tables.Writer, t *tables.Def) error {
		for _, b := range h.batches {
			if err := checkVersionTimes(table, b); err != nil {
				return err
			}
			if err := tx.Insert(t, b); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkVersionTimes refuses a row that has no place in its table's history,
// where it would fail every join by event time for good.
func checkVersionTimes(o *object, b *vector.Batch) error {
	if o.stored.VersionTime == nil {
		return nil
	}
	times := o.stored.VersionTime(b)
	if len(b.Failures) > 0 {
		return b.Failures[0].Err
	}
	if slices.ContainsFunc(times.Nulls, func(word uint64) bool { return word != 0 }) {
		return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q", o.table.Columns[o.table.Watermark.Column].Name, o.name).
			Hint("In a table with a primary key, the WATERMARK column says from when the row holds.")
	}
	return nil
}

// rewrite finds rows and changes them in one transaction.
func (s *Session) rewrite(ctx context.Context, c *catalog, plan *planner.Plan,
	apply func(tx tables.Writer, t *tables.Def, ids []int64, rows *vector.Batch) error,
) (n int64, err error) {
	err = s.write(ctx, c.relation(plan.Target.Name), func(tx tables.Writer, t *tables.Def) (err error) {
		var found vector.Batch
		n, err = s.query(ctx, c, plan, tx, func(b *vector.Batch) error {
			if found.Size()+b.Size() > maxRewriteSize {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "one statement may change at most %s of rows", config.FormatSize(maxRewriteSize)).
					Hint("Change the rows in several statements.")
			}
			found.AppendRows(b, vector.Span(0, b.Len))
			return nil
		})
		if err != nil || n == 0 {
			return err
		}
		ids := found.Cols[0].Ints
		found.Cols = found.Cols[1:]
		return apply(tx, t, ids, &found)
	})
	return n, err
}

// maxRewriteSize keeps the rows of an UPDATE within what the offsets of one batch can address.
const maxRewriteSize = 2 << 30
