package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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
	var mu sync.Mutex // for w
	flushed := map[*job]func() error{}
	var visit func(j *job, path []*job)
	visit = func(j *job, path []*job) {
		if flushed[j] != nil || slices.Contains(path, j) {
			return
		}
		var before []func() error
		for _, upstream := range all {
			if upstream.feeds(j) {
				if visit(upstream, append(path, j)); flushed[upstream] != nil {
					before = append(before, flushed[upstream])
				}
			}
		}
		flushed[j] = sync.OnceValue(func() error {
			for _, upstream := range before {
				if err := upstream(); err != nil {
					return err
				}
			}
			var err error
			if view := j.heldBy(); view != nil && !j.standsStill() && j.now().state != ended {
				err = fmt.Errorf("job %q has a dimension that waits for %q, which %w", j.name, view.name, errNotRunning)
			} else {
				err = j.await(ctx, s.patience(), (*exec.Job).Flush)
			}
			if errors.Is(err, errNotRunning) {
				mu.Lock()
				defer mu.Unlock()
				warn(w, "%v, so it was not flushed", err)
				return nil
			}
			return err
		})
		group.Go(flushed[j])
	}
	for _, j := range named {
		visit(j, nil)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return w.Complete("FLUSH")
}

// patience is how long the session's statements wait for what cannot be reached.
func (s *Session) patience() time.Duration { return config.FlushTimeout.Get(s.settings) }

// feeds reports whether reader reads the view that j keeps, or a topic or path that it writes to.
func (j *job) feeds(reader *job) bool {
	if j.plan.Target == nil {
		return slices.Contains(reader.reads, j.object)
	}
	written := places(j.plan.Target)
	return slices.ContainsFunc(reader.plan.Scans(), func(scan *planner.Scan) bool {
		return slices.ContainsFunc(places(scan.Table), func(place string) bool { return slices.Contains(written, place) })
	})
}

var errNotRunning = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "is not running")

// await has the job's attempt catch up, or the next one if this one ends, or
// that of the job that replaces it.
func (j *job) await(ctx context.Context, patience time.Duration, catchUp func(*exec.Job, context.Context, time.Duration) error) error {
	var overdue <-chan time.Time
	for {
		changed := j.engine.jobsChanged.wait()
		o := j.engine.catalog.Load().running(j.name)
		if err := j.engine.Err(); o == nil || err != nil {
			return err
		}
		j = o.job
		switch now := j.now(); now.state {
		case ended:
			return nil
		case failed:
			return j.failure(now)
		case paused, stopped:
			if j.engine.stopped.Load() {
				return errShuttingDown
			}
			if j.wished() != toRun {
				return fmt.Errorf("job %q is %s and %w", j.name, now.state, errNotRunning)
			}
		case restarting:
			if overdue == nil {
				overdue = time.After(patience)
			}
		case running:
			if err := catchUp(now.attempt, ctx, patience); !errors.Is(err, exec.ErrOver) && !errors.Is(err, exec.ErrPaused) {
				if err != nil && ctx.Err() == nil {
					return fmt.Errorf("job %q %w", j.name, err)
				}
				return err
			}
		}
		select {
		case <-changed:
		case <-overdue:
			return fmt.Errorf("job %q keeps restarting: %w", j.name, j.now().lastErr)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
