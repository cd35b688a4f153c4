package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

func (j *job) seriesName() string { return fmt.Sprintf("%s/%d", checkpoint.JobsFolder, j.id) }

func (j *job) seriesConfig() checkpoint.Config {
	c := j.engine.seriesConfig(j.seriesName(), j.settings.Load(), j.log)
	// A dimension is read through its own index, and other changing rows from the store.
	c.State.Lookups = j.plan.Root.Props().Stream != types.AppendOnly || readsBack(j.plan.Root)
	return c
}

// create makes the first checkpoint of a new job, from the savepoint or
// checkpoint at a location, or if that is empty, from nothing.
func (j *job) create(ctx context.Context, location string, mayImport func(path string) error) (*exec.Job, error) {
	j.hold()
	spec, err := j.spec()
	if err != nil {
		return nil, err
	}
	var series *checkpoint.Series
	var from *checkpoint.Contents
	if location == "" {
		series, _, err = checkpoint.Open(ctx, j.seriesConfig())
	} else {
		config := j.seriesConfig()
		config.MayImport = mayImport
		series, from, err = checkpoint.Import(ctx, config, location)
	}
	if err != nil {
		return nil, err
	}
	j.setSeries(series)
	return exec.Adopt(ctx, spec, series, from)
}

// restore claims the job's checkpoints and makes an attempt from the last. Of a
// job that is to stay stopped it only opens the state, for its view and dead letters.
func (j *job) restore(ctx context.Context) (*exec.Job, error) {
	e := j.engine
	j.closeSeries()
	// A process that has been replaced must not take the job back. If that happens
	// between these two checks, the other process takes it again.
	if err := e.checkClaim(ctx); err != nil {
		return nil, err
	}
	series, from, err := checkpoint.Open(ctx, j.seriesConfig())
	if err != nil {
		return nil, err
	}
	j.setSeries(series)
	if err := e.checkClaim(ctx); err != nil {
		return nil, err
	}
	if from == nil {
		j.closeSeries()
		return nil, sqlerr.New(sqlerr.DataCorrupted, "its checkpoints are missing from %s", e.storage.Locate(j.seriesName())).
			Hint("Put them back and RESUME JOB, or drop the job and create it again.")
	}
	counts, err := exec.SavedCounts(from)
	if err != nil {
		return nil, err
	}
	j.mu.Lock()
	j.attempt, j.counts = nil, counts
	j.mu.Unlock()
	if j.wished() == toStop {
		return nil, exec.ErrStopped
	}
	spec, err := j.spec()
	if err != nil {
		return nil, err
	}
	return exec.Restore(spec, series, from)
}

func (j *job) spec() (exec.Spec, error) {
	e := j.engine
	spec, err := e.spec(j.plan, j.settings.Load(), func(scan *planner.Scan) (exec.Input, error) {
		o := j.catalog.relation(scan.Table.Name)
		if log := e.changeLog(o); log != nil {
			return loggedInput(log, o, j.reader(scan), scan.Dimension), nil
		}
		return e.connectorInput(scan.Table)
	})
	if err == nil {
		spec.Group, err = j.group()
	}
	asked := j.asked()
	spec.Name, spec.Log, spec.Paused = j.name, j.log, asked.wish == toPause
	spec.Skips, spec.Purged, spec.Feed = asked.skips, asked.purged, &j.feed
	return spec, err
}

func (j *job) reader(scan *planner.Scan) string { return fmt.Sprint(j.id, " ", scan.ID) }

// hold keeps the whole logs of the stored tables and views that the job reads, until its checkpoints say how much it needs.
func (j *job) hold() {
	for _, scan := range j.plan.Scans() {
		if log := j.engine.changeLog(j.catalog.relation(scan.Table.Name)); log != nil {
			log.Hold(j.reader(scan), connector.Partition{})
		}
	}
}

// snapshot returns the job's state as of its last checkpoint. The caller releases it.
func (j *job) snapshot(ctx context.Context) (*state.Snapshot, error) {
	for {
		if _, err := j.started(ctx); err != nil {
			return nil, err
		}
		if snapshot, err := j.trySnapshot(); snapshot != nil || err != nil {
			return snapshot, err
		}
	}
}

func (j *job) trySnapshot() (*state.Snapshot, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.state == starting:
		return nil, nil
	case j.series != nil:
		return j.series.Snapshot()
	case j.lastErr != nil:
		return nil, j.failure(j.standing)
	}
	return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "job %q has stopped", j.name)
}

// withSeries calls fn with the job's checkpoints, if they are open.
func (j *job) withSeries(fn func(*checkpoint.Series)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.series != nil {
		fn(j.series)
	}
}

// setSeries puts series in the place of the last one, which it closes.
func (j *job) setSeries(series *checkpoint.Series) {
	j.mu.Lock()
	last := j.series
	j.series = series
	j.mu.Unlock()
	if last == nil {
		return
	}
	if err := last.Close(); err != nil {
		j.log.Warn("could not close the job's state", "error", err)
	}
}

func (j *job) closeSeries() { j.setSeries(nil) }

// dismantle removes what a job that will never run again has made outside the
// server, but for what the job that replaces it, if any, goes on using.
func (j *job) dismantle(ctx context.Context, heir *job) error {
	ctx, cancel := context.WithTimeout(ctx, config.FlushTimeout.Get(j.settings.Load()))
	defer cancel()
	var from *checkpoint.Contents
	j.withSeries(func(series *checkpoint.Series) { from = series.OldestRetained() })
	spec, err := j.spec()
	if err == nil {
		err = exec.Dismantle(ctx, spec, from, func(id string) bool {
			return heir != nil && slices.ContainsFunc(heir.plan.Scans(), func(scan *planner.Scan) bool { return scan.ID == id })
		})
	}
	if err != nil {
		j.log.Warn("the job is gone, but not all that it made", "error", err)
		return fmt.Errorf("job %q is gone, but not all that it made: %w", j.name, err)
	}
	return nil
}

// remove deletes what a job that is not running has stored.
func (j *job) remove(ctx context.Context) {
	e := j.engine
	for _, scan := range j.plan.Scans() {
		if log := e.changeLog(j.catalog.relation(scan.Table.Name)); log != nil {
			log.Unhold(j.reader(scan))
		}
	}
	j.closeSeries()
	j.feed.Announce()
	if err := checkpoint.Remove(ctx, j.seriesConfig()); err != nil {
		j.log.Warn("the job's checkpoints will be removed at the next start", "error", err)
	}
	_ = e.config.FS.Remove(e.workDir(j.seriesName())) // It stays until the next start if a query is still reading it.
	e.jobsChanged.raise()
}

// readsBack reports whether a plan has an operator that looks keys up in the store, at least once its state outgrows memory.
func readsBack(n planner.Node) bool {
	switch n.(type) {
	case *planner.Aggregate, *planner.Sessions, *planner.Join, *planner.Rank, *planner.Normalize:
		return true
	}
	return slices.ContainsFunc(n.Inputs(), readsBack)
}
