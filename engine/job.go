package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// jobState is the state of a job, as asof.jobs shows it.
type jobState string

const (
	starting   jobState = "starting" // restoring its checkpoint
	running    jobState = "running"
	restarting jobState = "restarting" // backing off after a transient failure
	failed     jobState = "failed"     // until RESUME JOB
	ended      jobState = "finished"
	stopped    jobState = "stopped" // by a shutdown or a drop
)

// job supervises the attempts at one continuous plan. start, stop and abort
// are called under the engine's DDL lock.
type job struct {
	*object
	engine   *Engine
	plan     *planner.Plan
	settings atomic.Pointer[config.Settings]
	log      *slog.Logger
	// catalog is the one that the job was planned against, and uses what it reads and writes there.
	catalog *catalog
	uses    []*object

	// stopAsked ends the supervisor after a last checkpoint, and cancel at once.
	stopAsked, cancel context.CancelFunc
	done              chan struct{}

	mu sync.Mutex
	standing
	// series outlives its attempt, so that a failed job's view and dead letters can be read.
	series *checkpoint.Series
}

// standing is how a job stands.
type standing struct {
	state jobState
	// attempt is the one that runs, or the last one, or nil.
	attempt *exec.Job
	lastErr error
}

func newJob(e *Engine, o *object, c *catalog, plan *planner.Plan, settings *config.Settings) *job {
	j := &job{object: o, engine: e, plan: plan, catalog: c, log: e.config.Log.With("job", o.name)}
	j.settings.Store(settings)
	j.state = starting
	for _, scan := range plan.Scans() {
		j.uses = append(j.uses, c.relation(scan.Table.Name))
	}
	if plan.Target != nil {
		j.uses = append(j.uses, c.relation(plan.Target.Name))
	}
	return j
}

func (j *job) seriesName() string { return fmt.Sprintf("%s/%d", jobsFolder, j.id) }

func (j *job) now() standing {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.standing
}

func (j *job) become(state jobState, attempt *exec.Job, err error) {
	j.mu.Lock()
	j.state = state
	if attempt != nil {
		j.attempt = attempt
	}
	if err != nil {
		j.lastErr = err
	}
	j.mu.Unlock()
	j.engine.jobsChanged.raise()
}

// started waits until the job is not restoring its checkpoint.
func (j *job) started(ctx context.Context) (standing, error) {
	for {
		changed := j.engine.jobsChanged.wait()
		if now := j.now(); now.state != starting {
			return now, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return standing{}, context.Cause(ctx)
		}
	}
}

func (j *job) failure(now standing) error {
	err := sqlerr.From(fmt.Errorf("job %q has failed: %w", j.name, now.lastErr))
	err.Pos = 0
	if err.HintText == "" {
		return err.Hint("Remove the cause, and then RESUME JOB.")
	}
	return err
}

// start runs the job in the background, from the given attempt or else from its checkpoint.
func (j *job) start(attempt *exec.Job) {
	ctx, cancel := context.WithCancel(context.Background())
	wanted, stopAsked := context.WithCancel(ctx)
	done := make(chan struct{})
	j.stopAsked, j.cancel, j.done = stopAsked, cancel, done
	j.become(starting, nil, nil)
	go func() {
		defer close(done)
		defer cancel()
		j.supervise(ctx, wanted, attempt)
	}()
}

// supervise makes attempts for as long as they fail transiently and the job is wanted.
func (j *job) supervise(ctx, wanted context.Context, attempt *exec.Job) {
	settings := j.settings.Load()
	for backoff := config.RestartBackoff.Get(settings); ; attempt = nil {
		began := time.Now()
		err := j.try(ctx, wanted, attempt)
		switch {
		case err == nil:
			j.log.Info("the job has finished")
			j.become(ended, nil, nil)
			return
		case errors.Is(err, exec.ErrStopped) || wanted.Err() != nil && errors.Is(err, context.Canceled):
			j.become(stopped, nil, nil)
			return
		case !sqlerr.Transient(err) || wanted.Err() != nil:
			j.log.Error("the job has failed", "error", err)
			j.become(failed, nil, err)
			return
		}
		longest := config.RestartMaxBackoff.Get(settings)
		if time.Since(began) > longest {
			backoff = config.RestartBackoff.Get(settings)
		}
		j.log.Warn("the job will restart from its checkpoint", "in", backoff, "error", err)
		j.become(restarting, nil, err)
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, longest)
			j.become(starting, nil, nil)
		case <-wanted.Done():
			j.become(stopped, nil, nil)
			return
		}
	}
}

func (j *job) try(ctx, wanted context.Context, attempt *exec.Job) (err error) {
	if attempt == nil {
		if attempt, err = j.restore(wanted); err != nil {
			return err
		}
	}
	j.become(running, attempt, nil)
	defer context.AfterFunc(wanted, func() { attempt.Stop(ctx) })()
	return attempt.Run(ctx)
}

// stop ends the job after a last checkpoint, or when ctx ends, without one.
func (j *job) stop(ctx context.Context) error {
	before := j.now().state
	j.stopAsked()
	select {
	case <-j.done:
	case <-ctx.Done():
		j.abort()
		return fmt.Errorf("job %q was stopped before its last checkpoint was complete: %w", j.name, context.Cause(ctx))
	}
	if now := j.now(); now.state == failed && before != failed {
		return j.failure(now)
	}
	return nil
}

func (j *job) abort() {
	j.cancel()
	<-j.done
}

func (j *job) create(ctx context.Context) (*exec.Job, error) {
	spec, series, _, err := j.open(ctx)
	if err != nil {
		return nil, err
	}
	return exec.Create(ctx, spec, series)
}

func (j *job) restore(ctx context.Context) (*exec.Job, error) {
	spec, series, from, err := j.open(ctx)
	if err != nil {
		return nil, err
	}
	if from == nil {
		return nil, errors.Join(sqlerr.New(sqlerr.DataCorrupted, "its checkpoints are missing from %s", j.engine.storage.Locate(j.seriesName())).
			Hint("Put them back and RESUME JOB, or drop the job and create it again."), j.closeSeries())
	}
	return exec.Restore(spec, series, from)
}

// open claims the job's checkpoints, and makes the spec of an attempt.
func (j *job) open(ctx context.Context) (spec exec.Spec, series *checkpoint.Series, from *checkpoint.Contents, err error) {
	e := j.engine
	if err := j.closeSeries(); err != nil {
		j.log.Warn("could not close the state of the last attempt", "error", err)
	}
	if series, from, err = checkpoint.Open(ctx, e.seriesConfig(j.seriesName(), j.settings.Load(), j.log)); err != nil {
		return spec, nil, nil, err
	}
	j.mu.Lock()
	j.series = series
	j.mu.Unlock()

	spec, err = e.spec(j.plan, j.settings.Load(), func(scan *planner.Scan) (exec.Input, error) {
		stored := j.catalog.relation(scan.Table.Name).stored
		if stored == nil {
			return e.connectorInput(scan.Table)
		}
		return exec.Input{
			Source: e.tables.Source(stored), Stored: true, Fingerprint: fmt.Sprint("stored table ", stored.ID),
			Retain: func(oldest []connector.Partition) {
				e.tables.Hold(j.reader(scan), stored.ID, oldest[0].Offset)
				e.wantCompaction()
			},
		}, nil
	})
	spec.Name, spec.Log = j.name, j.log
	return spec, series, from, err
}

func (j *job) reader(scan *planner.Scan) string { return fmt.Sprint(j.id, " ", scan.ID) }

// hold keeps the whole logs of the job's stored inputs, until its checkpoints say how much it needs.
func (j *job) hold() {
	for _, scan := range j.plan.Scans() {
		if stored := j.catalog.relation(scan.Table.Name).stored; stored != nil {
			j.engine.tables.Hold(j.reader(scan), stored.ID, 0)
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

func (j *job) closeSeries() error {
	j.mu.Lock()
	series := j.series
	j.series = nil
	j.mu.Unlock()
	if series == nil {
		return nil
	}
	return series.Close()
}

// remove deletes what a job that is not running has stored.
func (j *job) remove(ctx context.Context) error {
	e := j.engine
	for _, scan := range j.plan.Scans() {
		e.tables.Unhold(j.reader(scan))
	}
	e.wantCompaction()
	err := errors.Join(j.closeSeries(), checkpoint.Remove(ctx, e.seriesConfig(j.seriesName(), j.settings.Load(), j.log)))
	_ = e.config.FS.Remove(e.workDir(j.seriesName())) // It stays until the next start if a query is still reading it.
	return err
}
