// Package exec runs plans. A job and a one-off query are the same thing here:
// one goroutine that alternates between its mailbox and a bounded step of data.
package exec

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/exec/view"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// Spec says what to run.
type Spec struct {
	// Name is the job's, and empty for a one-off plan.
	Name   string
	Plan   *planner.Plan
	Inputs map[*planner.Scan]Input
	// The result goes to Sink if that is set, else to Rows, which borrows each
	// batch. With neither it is kept as a materialized view.
	Sink connector.Sink
	// Destination says where Sink writes, for telling whether another job writes there too.
	Destination string
	Rows        func(*vector.Batch) error
	// Feed is where the readers of a materialized view meet its job.
	Feed *view.Feed
	// Cut, if set, is called to fix what the Stored inputs of a one-off plan hold:
	// after the other facts have been cut, and before the other dimensions are.
	Cut func(context.Context) error
	// Measured, if set, is where Query leaves what each node has done.
	Measured *Detail
	// Turns, if set, is where a one-off plan queues for the processors, and a job says that it needs them.
	Turns *Turns
	// Scratch opens a throw-away store, if a one-off plan turns out to need one.
	Scratch func() (*state.Store, error)
	// Skips are records that the user has asked to get past.
	Skips []Place
	// Purged is the number of the last dead letter that the user has asked to delete.
	Purged uint64
	// Group is nil unless the job is shared with other processes.
	Group *Group
	// Paused makes the job start as after Pause.
	Paused bool
	// Memory is the process's budget. With nil there is no limit.
	Memory   *memory.Budget
	Settings *config.Settings
	Log      *slog.Logger
}

// Input is what a scan reads.
type Input struct {
	Source connector.Source
	// Fingerprint changes if positions in one source would be wrong for the other.
	Fingerprint string
	// Stored marks a table or a view of this server, whose writes Settle waits for.
	Stored bool
	// SameCutAs, if set, is the first of the scans that are to begin and end where this one does.
	SameCutAs *planner.Scan
	// Retain, if set, is told the oldest positions that a restore may still read from.
	Retain func([]connector.Partition)
}

// Job is one attempt at running a plan, from a checkpoint until it ends, fails
// or is stopped. Its exported methods are safe for concurrent use; all its
// fields belong to the goroutine in Run.
type Job struct {
	spec Spec
	graph
	pool        pool
	turn        turn
	run         string
	series      *checkpoint.Series // nil for a one-off plan
	store       *state.Store
	caches      *memory.Account
	checkpoints checkpointer
	summary
	size    sizeGuard
	letters deadLetters
	share   *share // nil outside a group
	flushes []*flush
	// waived ends the finite waits of the facts seen up to it.
	waived operator.Moment

	pace     pace
	stopping bool
	failure  error
	// giveUp is when a job that has failed stops waiting for its last output to be published.
	giveUp operator.Moment

	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   sync.WaitGroup
	mailbox chan func()
	wakes   chan struct{}
	// alarm is when the loop must run again though nothing has woken it.
	alarm operator.Moment
	done  chan struct{}
	// began is set as a job starts to run, and last before done is closed.
	began, last Status
}

// pace says which stages of a job move.
type pace uint8

const (
	flowing  pace = iota
	draining      // no more facts are read
	paused        // nothing is read or joined; checkpoints and publishing go on
)

// ErrStopped is the outcome of a job that was stopped before its inputs ended.
var ErrStopped = errors.New("the job was stopped")

func newJob(spec Spec, series *checkpoint.Series) *Job {
	j := &Job{
		spec: spec, series: series, pool: pool{workers: config.Parallelism.Get(spec.Settings)},
		mailbox: make(chan func()), wakes: make(chan struct{}, 1), done: make(chan struct{}),
	}
	j.caches = spec.Memory.Account(j.wake)
	j.name, j.destination = spec.Name, spec.Destination
	j.parts = map[string]operator.Checkpointed{jobID: &j.summary, deadLettersID: &j.letters}
	if spec.Paused {
		j.pace = paused
	}
	if series != nil {
		j.store = series.State()
	} else {
		j.turn.turns = spec.Turns
	}
	return j
}

// Query runs a one-off plan to its end on the calling goroutine, and returns how many rows it gave.
func Query(ctx context.Context, spec Spec) (int64, error) {
	j, err := Create(ctx, spec, nil)
	if err != nil {
		return 0, err
	}
	if err = j.Run(ctx); spec.Measured != nil {
		*spec.Measured = j.detail(j.last, true)
	}
	return j.counts.Emitted, err
}

// Run runs the job until it has ended and published everything, which returns
// nil. It also releases the job, so each gets one call of Run, Discard or Abandon.
func (j *Job) Run(ctx context.Context) (err error) {
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	defer func() {
		j.turn.give()
		j.cancel(ErrStopped)
		j.tasks.Wait()
		if j.share != nil {
			j.endTerm()
		}
		j.last = j.status()
		for _, f := range j.flushes {
			f.finish(ErrOver)
		}
		j.close()
		close(j.done)
	}()
	defer recoverInto(&err)
	if j.series != nil {
		j.spec.Memory.CountJobs(1)
		defer j.spec.Memory.CountJobs(-1)
		j.noteBeginning()
	}
	if !j.waitsOutside() {
		if err := j.turn.take(j.ctx); err != nil {
			return err
		}
	}
	for _, s := range j.sources {
		if err := s.start(j); err != nil {
			return err
		}
	}
	if j.sink != nil {
		j.sink.start(j)
	}
	if j.series != nil {
		j.spawn(j.watchSeries)
	}
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		j.alarm = operator.Eventually
		worked := false
		if j.failure == nil && !j.finished && j.guardSize() {
			if err := j.turn.take(j.ctx); err != nil {
				return err
			}
			worked, err = j.step()
			j.fail(err)
		}
		j.advanceFlushes()
		j.considerCheckpoint()
		if over, err := j.outcome(); over {
			return err
		}
		if err := j.wait(timer, worked); err != nil {
			return err
		}
	}
}

// Discard releases a job that will not be run in this attempt.
func (j *Job) Discard() { j.close() }

// wait serves the mailbox, and sleeps first unless there is more to do.
func (j *Job) wait(timer *time.Timer, busy bool) error {
	if now := operator.Now(); !busy && j.alarm > now {
		if j.turn.from != nil && (j.alarm != operator.Eventually || j.waitsOutside()) {
			j.turn.give()
		}
		timer.Reset(time.Duration(j.alarm - now))
		select {
		case call := <-j.mailbox:
			call()
		case <-j.wakes:
		case <-timer.C:
		case <-j.ctx.Done():
		}
	}
	for {
		select {
		case call := <-j.mailbox:
			call()
		default:
			return context.Cause(j.ctx)
		}
	}
}

// fail ends the job's steps. What is already cut is still published, if that is quick.
func (j *Job) fail(err error) {
	if err != nil && j.failure == nil {
		j.failure, j.giveUp = err, operator.Now().Add(3*time.Second)
	}
}

// outcome reports whether the job is over, and how.
func (j *Job) outcome() (over bool, err error) {
	published, sinkDown := true, false
	if j.sink != nil {
		if j.finished || j.stopping || j.failure != nil {
			j.sink.outbox.await(j.checkpoints.epoch)
		}
		outbox := j.sink.outbox.state()
		published, sinkDown = outbox.published >= j.checkpoints.epoch, outbox.outage.err != nil
	}
	quiet := !j.checkpoints.writing
	switch {
	case j.failure != nil:
		j.wakeAt(j.giveUp)
		return quiet && (published || sinkDown) || operator.Now() >= j.giveUp, j.failure
	case quiet && j.stopping && j.checkpoints.failedInStop:
		return true, j.checkpoints.outage.err
	case !quiet || j.checkpoints.dirty:
		return false, nil
	case j.finished && published && (j.series == nil || j.checkpoints.confirmed == j.checkpoints.epoch):
		return true, nil
	}
	return j.stopping && (j.checkpoints.confirmed == j.checkpoints.epoch || sinkDown), ErrStopped
}

// Stop asks the job to stop reading, take a last checkpoint and publish it.
// Run then returns ErrStopped.
func (j *Job) Stop(ctx context.Context) {
	_ = j.call(ctx, func() { j.stopping, j.pace = true, paused }) // A job that is over needs no stopping.
}

// Pause stops the job from reading and joining, and returns once what it has
// done so far is checkpointed and, unless its sink is down, published.
func (j *Job) Pause(ctx context.Context) error {
	_, err := j.await(ctx, toPause, config.FlushTimeout.Get(j.spec.Settings))
	return err
}

// Resume undoes Pause or Drain.
func (j *Job) Resume(ctx context.Context) error {
	return j.call(ctx, func() {
		if !j.stopping {
			j.pace = flowing
		}
	})
}

// ErrOver is the answer of a job whose Run has returned.
var ErrOver = errors.New("the job is no longer running")

// call runs fn on the job's goroutine, between two steps, and waits for it.
func (j *Job) call(ctx context.Context, fn func()) error {
	ran := make(chan struct{})
	select {
	case j.mailbox <- func() { defer close(ran); fn() }:
		<-ran
		return nil
	case <-j.done:
		return ErrOver
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// spawn runs fn beside the loop. An error from it fails the job.
func (j *Job) spawn(fn func(ctx context.Context) error) {
	j.tasks.Go(func() {
		if err := protect(func() error { return fn(j.ctx) }); err != nil && j.ctx.Err() == nil {
			_ = j.call(j.ctx, func() { j.fail(err) }) // It fails only if the job is ending anyway.
		}
	})
}

// wake makes the loop run once more. Any goroutine may call it.
func (j *Job) wake() { signal(j.wakes) }

func (j *Job) wakeAt(m operator.Moment) {
	if m != 0 {
		j.alarm = min(j.alarm, m)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
