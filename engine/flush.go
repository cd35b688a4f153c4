package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// flush flushes the jobs side by side, but each after those that write what it reads.
func (s *Session) flush(ctx context.Context, stmt *ast.Flush, w result.Writer) error {
	c := s.engine.catalog.Load()
	all := c.jobs()
	named := all
	if stmt.Job.Name != "" {
		j, err := c.job(stmt.Job)
		if err != nil {
			return err
		}
		named = []*job{j}
	}
	// The error of the first job to fail is the statement's, once the others are flushed.
	var group errgroup.Group
	flushed := map[*job]chan struct{}{}
	var visit func(j *job, path []*job)
	visit = func(j *job, path []*job) {
		if flushed[j] != nil || slices.Contains(path, j) {
			return
		}
		var before []chan struct{}
		for _, upstream := range all {
			if upstream.feeds(j) {
				if visit(upstream, append(path, j)); flushed[upstream] != nil {
					before = append(before, flushed[upstream])
				}
			}
		}
		done := make(chan struct{})
		flushed[j] = done
		group.Go(func() error {
			defer close(done)
			for _, upstream := range before {
				<-upstream
			}
			return j.await(ctx, (*exec.Job).Flush)
		})
	}
	for _, j := range named {
		visit(j, nil)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return w.Complete("FLUSH")
}

// feeds reports whether j writes to a topic or path that reader reads.
func (j *job) feeds(reader *job) bool {
	if j.plan.Target == nil {
		return false
	}
	written := places(j.plan.Target)
	return slices.ContainsFunc(reader.plan.Scans(), func(scan *planner.Scan) bool {
		return slices.ContainsFunc(places(scan.Table), func(place string) bool { return slices.Contains(written, place) })
	})
}

// await has the job's attempt catch up, or the next one if this one ends.
func (j *job) await(ctx context.Context, catchUp func(*exec.Job, context.Context) error) error {
	var patience <-chan time.Time
	for {
		changed, now := j.engine.jobsChanged.wait(), j.now()
		switch now.state {
		case ended:
			return nil
		case failed:
			return j.failure(now)
		case stopped:
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "job %q has stopped", j.name)
		case restarting:
			if patience == nil {
				patience = time.After(config.FlushTimeout.Get(j.settings.Load()))
			}
		case running:
			if err := catchUp(now.attempt, ctx); !errors.Is(err, exec.ErrOver) {
				if err != nil && ctx.Err() == nil {
					return fmt.Errorf("job %q %w", j.name, err)
				}
				return err
			}
		}
		select {
		case <-changed:
		case <-patience:
			return fmt.Errorf("job %q keeps restarting: %w", j.name, j.now().lastErr)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// settle waits until a view covers what its stored inputs hold now.
func (s *Session) settle(ctx context.Context, view *job) error {
	if slices.ContainsFunc(view.uses, func(o *object) bool { return o.stored != nil }) {
		if err := view.await(ctx, (*exec.Job).Settle); err != nil {
			return err
		}
	}
	s.settled[view.id] = s.writes
	return nil
}

// readOwnWrites waits until each view in a plan covers this session's writes.
// The view of a job that has failed is read as it stands, with a warning.
func (s *Session) readOwnWrites(ctx context.Context, c *catalog, plan *planner.Plan, w result.Writer) error {
	for _, scan := range plan.Scans() {
		if scan.Table.Kind != planner.MaterializedView {
			continue
		}
		view := c.relation(scan.Table.Name).job
		var err error
		if slices.ContainsFunc(view.uses, func(o *object) bool { return s.written[o.id] > s.settled[view.id] }) {
			err = s.settle(ctx, view)
		}
		if now := view.now(); now.state == failed {
			warn(w, "%q is no longer kept up to date: %v", view.name, view.failure(now))
		} else if err != nil {
			return err
		}
	}
	return nil
}
