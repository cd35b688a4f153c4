package engine

import (
	"context"
	"errors"
	"maps"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// planChange works out what a CREATE, a DROP or the INSERT of a job would do.
func (s *Session) planChange(c *catalog, stmt sql.Statement) (change, error) {
	if drop, ok := stmt.AST.(*ast.Drop); ok {
		return c.drop(drop)
	}
	return s.create(c, stmt)
}

// ddl changes the catalog. A new view first covers what its stored inputs hold.
func (s *Session) ddl(ctx context.Context, stmt sql.Statement, w result.Writer) error {
	ch, err := s.changeCatalog(ctx, stmt)
	if err != nil {
		return err
	}
	notify(w, ch.notices...)
	if ch.add != nil && ch.add.kind == ast.MaterializedView {
		if err := s.settle(ctx, ch.add.job); err != nil {
			warn(w, "the view was created, but is not up to date: %v", err)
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
	case len(ch.drop) > 0:
		err = s.dropObjects(ctx, c, ch)
	case ch.add != nil && ch.add.job != nil:
		err = s.addJob(ctx, c, ch)
	case ch.add != nil:
		err = s.addTable(ctx, c, ch)
	}
	return ch, err
}

func (s *Session) addTable(ctx context.Context, c *catalog, ch change) error {
	o := ch.add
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

// addJob checkpoints where a job starts, and only then records that it exists.
func (s *Session) addJob(ctx context.Context, c *catalog, ch change) error {
	e, o := s.engine, ch.add
	err := e.tables.Update(ctx, func(tx *tables.Tx) error {
		o.id = tx.NewID()
		tx.Put(markerKey, nil)
		return nil
	})
	if err != nil {
		return err
	}
	o.job.hold()
	attempt, err := o.job.create(ctx)
	if err == nil {
		err = s.commit(ctx, func(tx *tables.Tx) error {
			tx.Put(o.key(), o.encode())
			return nil
		})
	}
	if err != nil {
		return errors.Join(err, abandon(ctx, o.job, attempt, err))
	}
	e.catalog.Store(c.after(ch))
	o.job.start(attempt)
	return nil
}

// markerKey is a record that is never removed. It tells a catalog that has lost
// its jobs from one that has been lost.
const markerKey = "has-had-jobs"

// abandon undoes the creation of a job that has not run.
func abandon(ctx context.Context, j *job, attempt *exec.Job, cause error) error {
	if attempt != nil {
		attempt.Discard()
	}
	if errors.Is(cause, checkpoint.ErrInDoubt) {
		return j.closeSeries() // The job may exist after a restart, and would then need its checkpoint.
	}
	return j.remove(context.WithoutCancel(ctx))
}

func (s *Session) dropObjects(ctx context.Context, c *catalog, ch change) error {
	e := s.engine
	// What a job has checkpointed is still published, if its sink can be reached.
	stopping, cancel := context.WithTimeout(ctx, config.FlushTimeout.Get(s.settings))
	defer cancel()
	for _, o := range ch.drop {
		if o.job != nil {
			if err := o.job.stop(stopping); err != nil {
				o.job.log.Warn("dropping the job without a last checkpoint", "error", err)
			}
		}
	}
	err := s.commit(ctx, func(tx *tables.Tx) error {
		for _, o := range ch.drop {
			o.dropped.Store(true)
			if tx.Remove(o.key()); o.stored != nil {
				tx.DropTable(o.id)
			}
		}
		return nil
	})
	if err != nil {
		for _, o := range ch.drop {
			if o.dropped.Store(false); o.job != nil {
				o.job.start(nil)
			}
		}
		return err
	}
	e.catalog.Store(c.after(ch))
	for _, o := range ch.drop {
		if o.job != nil {
			if err := o.job.remove(context.WithoutCancel(ctx)); err != nil {
				o.job.log.Warn("the checkpoints of the dropped job will be removed at the next start", "error", err)
			}
		}
	}
	e.jobsChanged.raise()
	return nil
}

// resume has a job that has failed go on from its checkpoint.
func (s *Session) resume(ctx context.Context, stmt *ast.ResumeJob, w result.Writer) error {
	j, err := s.engine.catalog.Load().job(stmt.Name)
	if err != nil {
		return err
	}
	if state := j.now().state; state != failed && state != restarting {
		notify(w, "job \""+j.name+"\" is "+string(state)+", so there is nothing to resume")
		return w.Complete("RESUME JOB")
	}
	if err := s.restart(ctx, j); err != nil {
		return err
	}
	now, err := j.started(ctx)
	if err != nil {
		return err
	}
	if now.state == failed {
		return j.failure(now)
	}
	return w.Complete("RESUME JOB")
}

// restart gives a job a new attempt. If the session allows more dead letters
// than the job does, so does the job from now on, or it could never go on.
func (s *Session) restart(ctx context.Context, j *job) error {
	e := s.engine
	unlock, err := e.lockDDL(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if j.dropped.Load() {
		return sqlerr.New(sqlerr.UndefinedObject, "job %q has been dropped", j.name)
	}
	j.abort()
	defer j.start(nil)
	limit := config.DeadLetterSize.Get(s.settings)
	if limit <= config.DeadLetterSize.Get(j.settings.Load()) {
		return nil
	}
	raised := j.record
	raised.settings = maps.Clone(raised.settings)
	raised.settings[config.DeadLetterSize.Name()] = config.FormatSize(limit)
	settings, err := e.jobSettings(raised)
	if err != nil {
		return err
	}
	if err := e.tables.Update(ctx, func(tx *tables.Tx) error { tx.Put(raised.key(), raised.encode()); return nil }); err != nil {
		return err
	}
	j.record.settings = raised.settings
	j.settings.Store(settings)
	return nil
}
