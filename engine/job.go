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
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/view"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// jobState is the state of a job, as asof.jobs shows it.
type jobState string

const (
	starting   jobState = "starting" // restoring its checkpoint
	running    jobState = "running"
	paused     jobState = "paused"
	restarting jobState = "restarting" // backing off after a transient failure
	failed     jobState = "failed"     // until RESUME JOB
	ended      jobState = "finished"
	stopped    jobState = "stopped" // by STOP JOB, a shutdown or a drop
)

// job supervises the attempts at one continuous plan. start, stop and abort
// are called under the engine's DDL lock.
type job struct {
	*object
	engine   *Engine
	plan     *planner.Plan
	settings atomic.Pointer[config.Settings]
	log      *slog.Logger
	// catalog is the one that the job was planned against, and reads what it scans there.
	catalog *catalog
	reads   []*object
	// feed is for the readers of a materialized view.
	feed    view.Feed
	listing viewListing

	// stopAsked ends the supervisor after a last checkpoint, and cancel at once.
	stopAsked, cancel context.CancelFunc
	done              chan struct{}

	// mu guards what follows, and the changes to what the record asks.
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
	// counts are those of the checkpoint, until there is an attempt.
	counts  exec.Counts
	lastErr error
}

func newJob(e *Engine, o *object, c *catalog, plan *planner.Plan, settings *config.Settings) *job {
	j := &job{object: o, engine: e, plan: plan, catalog: c, log: e.config.Log.With("job", o.name)}
	j.settings.Store(settings)
	j.state = starting
	for _, scan := range plan.Scans() {
		j.reads = append(j.reads, c.relation(scan.Table.Name))
	}
	return j
}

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
		j.lastErr = j.engine.secrets.Error(err)
	}
	j.mu.Unlock()
	j.engine.jobsChanged.raise()
	j.feed.Announce()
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
	ctx, cancel := context.WithCancel(j.engine.alive)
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
		case errors.Is(err, exec.ErrStopped) || wanted.Err() != nil && errors.Is(err, context.Canceled) || j.engine.Err() != nil:
			j.become(stopped, nil, nil)
			return
		case !j.engine.recoverable(ctx, err) || wanted.Err() != nil:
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
	if j.wished() == toPause {
		j.become(paused, attempt, nil)
	} else {
		j.become(running, attempt, nil)
	}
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

func (j *job) stopWithin(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return j.stop(ctx)
}

func (j *job) asked() asked {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record.asked
}

func (j *job) wished() wish { return j.asked().wish }

func (j *job) abort() {
	j.cancel()
	<-j.done
}
