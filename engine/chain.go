package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
)

// chain returns the views that a job reads, directly or through others, each after those that it reads, and then the job.
func (j *job) chain() []*job {
	var all []*job
	var visit func(*job)
	visit = func(j *job) {
		if slices.Contains(all, j) {
			return
		}
		for _, o := range j.reads {
			if o.job != nil {
				visit(o.job)
			}
		}
		all = append(all, j)
	}
	visit(j)
	return all
}

// awaitChain has each job of the chain catch up in turn.
func (j *job) awaitChain(ctx context.Context, patience time.Duration, catchUp func(*exec.Job, context.Context, time.Duration) error) error {
	for _, link := range j.chain() {
		if err := link.await(ctx, patience, catchUp); err != nil {
			return err
		}
	}
	return nil
}

// standsStill reports whether a job waits for RESUME JOB, with more to do.
func (j *job) standsStill() bool {
	now := j.now().state
	return now == failed || now != ended && j.wished() != toRun
}

// heldBy returns a view that stands still and so keeps a dimension of the job from being current, or nil.
func (j *job) heldBy() *job {
	for _, scan := range j.plan.Scans() {
		if dimension := j.catalog.relation(scan.Table.Name).job; scan.Dimension && dimension != nil {
			chain := dimension.chain()
			if i := slices.IndexFunc(chain, (*job).standsStill); i >= 0 {
				return chain[i]
			}
		}
	}
	return nil
}

// settle waits until a view covers what the stored tables behind it hold now.
// It passes over the views on the way that stand still.
func (s *Session) settle(ctx context.Context, view *job) error {
	whole := true
	for _, link := range view.chain() {
		if !slices.ContainsFunc(link.reads, func(o *object) bool { return s.engine.changeLog(o) != nil }) {
			continue
		}
		if link.heldBy() != nil {
			whole = false
			continue
		}
		if err := link.await(ctx, s.patience(), (*exec.Job).Settle); errors.Is(err, errNotRunning) || err != nil && link.standsStill() {
			whole = false
		} else if err != nil {
			return err
		}
	}
	if whole {
		s.settled[view.id] = s.writes
	}
	return nil
}

// readOwnWrites waits until each view in a plan covers this session's writes.
// A view that is not kept up to date is read as it stands, with a warning.
func (s *Session) readOwnWrites(ctx context.Context, c *catalog, plan *planner.Plan, w result.Writer) error {
	var views []*job
	for _, scan := range plan.Scans() {
		if scan.Table.Kind != planner.MaterializedView {
			continue
		}
		view := c.relation(scan.Table.Name).job
		if slices.Contains(views, view) {
			continue
		}
		views = append(views, view)
		unsettled := func(o *object) bool { return s.written[o.id] > s.settled[view.id] }
		if slices.ContainsFunc(view.chain(), func(link *job) bool { return slices.ContainsFunc(link.reads, unsettled) }) {
			if err := s.settle(ctx, view); err != nil {
				return err
			}
		}
		view.warnIfStale(w)
	}
	return nil
}

func (j *job) warnIfStale(w result.Writer) {
	for _, link := range j.chain() {
		switch now := link.now(); {
		case now.state == failed:
			warn(w, "%q is no longer kept up to date: %v", j.name, link.failure(now))
		case !link.standsStill():
		case link == j:
			warn(w, "%q is not kept up to date until RESUME JOB", j.name)
		default:
			warn(w, "%q is not kept up to date until RESUME JOB %s", j.name, link.name)
		}
	}
}
