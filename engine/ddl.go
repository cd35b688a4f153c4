package engine

import (
	"context"
	"errors"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
)

// planChange works out what a CREATE, a DROP, a statement set or the INSERT of a job would do.
func (s *Session) planChange(c *catalog, stmt sql.Statement) (change, error) {
	switch n := stmt.AST.(type) {
	case *ast.Drop:
		return c.drop(n)
	case *ast.StatementSet:
		return s.createSet(c, n)
	}
	return s.create(c, stmt)
}

// ddl changes the catalog. A new view first covers what its stored inputs hold.
func (s *Session) ddl(ctx context.Context, stmt sql.Statement, w result.Writer) error {
	if len(stmt.Arguments) > 0 {
		return errKeptParameter
	}
	ch, err := s.changeCatalog(ctx, stmt)
	if err != nil {
		return err
	}
	notify(w, ch.notices...)
	for _, warning := range ch.warnings {
		warn(w, "%s", warning)
	}
	for _, o := range ch.add {
		if o.kind != ast.MaterializedView {
			continue
		}
		err := s.settle(ctx, o.job)
		if now := o.job.now(); now.state == failed {
			err = o.job.failure(now)
		}
		if err != nil {
			warn(w, "the view was created, but is not up to date: %v", err)
		} else {
			o.job.warnIfStale(w)
		}
	}
	return w.Complete(ch.tag)
}

func (s *Session) changeCatalog(ctx context.Context, stmt sql.Statement) (change, error) {
	e := s.engine
	unlock, err := e.lockDDL(ctx)
	if err != nil {
		return change{}, err
	}
	defer unlock()
	c := e.catalog.Load()
	ch, err := s.planChange(c, stmt)
	switch {
	case err != nil:
	case len(ch.add) > 0 && ch.add[0].job != nil:
		err = s.addJobs(ctx, c, &ch)
	case len(ch.add) > 0:
		err = s.addTable(ctx, c, ch)
	case len(ch.drop) > 0:
		err = s.dropObjects(ctx, c, &ch)
	}
	return ch, err
}

func (s *Session) addTable(ctx context.Context, c *catalog, ch change) error {
	o := ch.add[0]
	err := s.commit(ctx, func(tx *tables.Tx) error {
		if o.id = tx.NewID(); o.stored != nil {
			o.stored.ID = o.id
		}
		tx.Put(o.key(), o.encode())
		return nil
	})
	if err == nil {
		s.engine.catalog.Store(c.after(ch))
	}
	return err
}

// addJobs checkpoints where each new job starts, and only then records, in one
// transaction, that they exist and that the job they replace does not.
func (s *Session) addJobs(ctx context.Context, c *catalog, ch *change) (err error) {
	e := s.engine
	from, err := s.origin(ctx, ch)
	if err != nil {
		return err
	}
	defer func() { from.finish(context.WithoutCancel(ctx), err) }()
	err = e.update(ctx, func(tx *tables.Tx) error {
		for _, o := range ch.add {
			o.id = tx.NewID()
		}
		tx.Put(markerKey, nil)
		return nil
	})
	if err != nil {
		return err
	}
	attempts := make([]*exec.Job, len(ch.add))
	for i := 0; i < len(ch.add) && err == nil; i++ {
		attempts[i], err = ch.add[i].job.create(ctx, from.location, from.guard(true))
	}
	if err == nil {
		err = s.commitChange(ctx, *ch)
	}
	if err != nil {
		for i, o := range ch.add {
			abandon(context.WithoutCancel(ctx), o.job, attempts[i], err)
		}
		return from.explain(err)
	}
	e.catalog.Store(c.after(*ch))
	for i, o := range ch.add {
		o.job.start(attempts[i])
	}
	return nil
}

// markerKey is a record that is never removed. It tells a catalog that has lost
// its jobs from one that has been lost.
const markerKey = "has-had-jobs"

// abandon undoes the creation of a job that has not run.
func abandon(ctx context.Context, j *job, attempt *exec.Job, cause error) {
	if attempt != nil && (errors.Is(cause, checkpoint.ErrInDoubt) || errors.Is(cause, checkpoint.ErrFenced)) {
		attempt.Discard()
		j.closeSeries() // The job may exist after all, and would then need its checkpoint.
		return
	}
	if attempt != nil {
		attempt.Abandon(ctx)
	}
	j.remove(ctx)
}

// commitChange stores a change whose new objects have their ids. If it cannot be
// known whether a job has been replaced, the engine halts: to run on with one of
// the two would repeat rows after a restart with the other.
func (s *Session) commitChange(ctx context.Context, ch change) error {
	err := s.commit(context.WithoutCancel(ctx), func(tx *tables.Tx) error {
		for _, o := range ch.drop {
			o.dropped.Store(true)
			if tx.Remove(o.key()); o.stored != nil {
				tx.DropTable(o.id)
			}
		}
		for _, o := range ch.add {
			tx.Put(o.key(), o.encode())
		}
		return nil
	})
	if err != nil {
		for _, o := range ch.drop {
			o.dropped.Store(false)
		}
	}
	if errors.Is(err, checkpoint.ErrInDoubt) && len(ch.add) > 0 && len(ch.drop) > 0 {
		s.engine.halt(err)
	}
	return err
}

func (s *Session) dropObjects(ctx context.Context, c *catalog, ch *change) error {
	var jobs []*job
	for _, o := range ch.drop {
		if o.job != nil {
			jobs = append(jobs, o.job)
		}
	}
	for _, j := range jobs {
		// What it has checkpointed is still published, if its sink can be reached.
		if err := j.stopWithin(ctx, s.patience()); err != nil {
			j.log.Warn("dropping the job without a last checkpoint", "error", err)
		}
	}
	if err := s.commitChange(ctx, *ch); err != nil {
		for _, j := range jobs {
			j.start(nil)
		}
		return err
	}
	s.engine.catalog.Store(c.after(*ch))
	for _, j := range jobs {
		ch.warn(j.dismantle(context.WithoutCancel(ctx), nil))
		j.remove(context.WithoutCancel(ctx))
	}
	return nil
}
