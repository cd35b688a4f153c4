package exec

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// checkpointer is where a job's checkpoints stand. One is written at a time,
// in the background. If that fails the job runs on, and the changes go into the
// next. A one-off plan cuts one at its end, for its sink's sake, and stores nothing.
type checkpointer struct {
	// dirty is set if anything has changed since the last cut, and urgent if
	// the next should not wait for the interval.
	dirty, urgent bool
	writing       bool
	// clearing is set while a checkpoint is due, and no source is read, but to the
	// end of a commit, so that the rows inside can leave.
	clearing bool
	// The next is due after the interval, and even if urgent not before earliest.
	due, earliest operator.Moment
	// cuts counts this attempt's checkpoints, and completed is the last of them that did.
	cuts, completed int
	// The last completed checkpoint holds the output up to epoch, and knows it
	// to be published up to confirmed.
	epoch, confirmed uint64
	outage           outage
	failedInStop     bool
	// counts and positions, by source, are those of the last completed checkpoint.
	positions           [][]connector.Partition
	counts              Counts
	successes, failures int64
}

func (j *Job) considerCheckpoint() {
	c := &j.checkpoints
	wasClearing := c.clearing
	c.clearing = false
	if c.writing || j.failure != nil || c.failedInStop || j.series == nil && !j.finished {
		return
	}
	if j.sink != nil && j.series != nil {
		c.dirty = c.dirty || j.sink.outbox.state().published > c.confirmed
		c.urgent = c.urgent || j.sink.outbox.filling()
	}
	if !c.dirty {
		return
	}
	now := operator.Now()
	if at := j.nextCheckpoint(); now < at {
		j.wakeAt(at)
		return
	}
	// A LIMIT can finish a job whose earlier stages still hold rows.
	c.clearing = !j.finished && slices.ContainsFunc(j.stages, func(s *stage) bool { return s.status.Unsaved || j.cutsCommit(s) })
	if c.clearing != wasClearing {
		j.wakeAt(now)
	}
	if c.clearing {
		return
	}
	if j.fail(j.writeBack()); j.failure != nil {
		return
	}
	c.dirty, c.urgent = false, false
	if j.series == nil && j.sink == nil {
		return
	}
	c.writing, c.due = true, now.Add(config.CheckpointInterval.Get(j.spec.Settings))
	c.cuts++
	cut := j.cut()
	if j.sink != nil {
		cut.output = j.sink.cut()
	}
	j.spawn(func(ctx context.Context) error {
		err := protect(func() error { return j.commit(ctx, cut) })
		return j.call(ctx, func() { j.completeCheckpoint(cut, err) })
	})
}

// cutsCommit reports whether a checkpoint would show a view's readers part of a commit
// of the source at a stage. It is not put off for a sink, whose outbox only a checkpoint
// empties, nor for the facts of a temporal join, which may be held for good.
func (j *Job) cutsCommit(s *stage) bool {
	if j.view == nil || s.source == nil || !s.source.inCommit {
		return false
	}
	for ; s != nil; s = s.next {
		if _, holds := s.op.(*operator.TemporalJoin); holds {
			return false
		}
	}
	return true
}

// writeBack has the operators put in the store what a checkpoint must hold.
func (j *Job) writeBack() error {
	for _, s := range j.stages {
		if caching, ok := s.op.(operator.Caching); ok && j.series != nil {
			if err := caching.WriteBack(); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextCheckpoint returns when one may be cut. Somebody who waits for it waits
// out neither the interval nor the pause, only the backoff after a failure.
func (j *Job) nextCheckpoint() operator.Moment {
	c := &j.checkpoints
	switch awaited := j.finished || slices.ContainsFunc(j.flushes, func(f *flush) bool { return f.cut > c.cuts }); {
	case j.stopping, awaited && c.outage.err == nil:
		return 0
	case c.urgent || awaited:
		return c.earliest
	}
	return max(c.due, c.earliest)
}

// cut is a checkpoint on its way to storage.
type cut struct {
	contents  checkpoint.Contents
	state     *checkpoint.Pending
	output    <-chan epoch
	commit    *commit
	positions [][]connector.Partition // by source
	counts    Counts
	at        operator.Moment
	// last is set if the job was stopping, and repeatable if only the write to storage has failed.
	last, repeatable bool
}

func (j *Job) cut() *cut {
	c := &cut{contents: checkpoint.Contents{Run: j.run}, at: operator.Now(), last: j.stopping}
	if j.series == nil {
		return c
	}
	if j.share != nil {
		c.commit = j.cutCommit()
	}
	c.state, j.counts.Waiting = j.series.Cut(), j.status().Waiting
	c.counts = j.counts
	for _, id := range slices.Sorted(maps.Keys(j.parts)) {
		part := j.parts[id]
		c.contents.Parts = append(c.contents.Parts, checkpoint.Part{ID: id, Fingerprint: part.Fingerprint(), Data: part.Save()})
	}
	for _, s := range j.sources {
		c.positions = append(c.positions, s.positions())
	}
	return c
}

// checkStaging ends a job that was replaced while its sink can still take back
// what it has staged. A successor cleans up only what was staged before its claim.
func (j *Job) checkStaging(ctx context.Context) error {
	if _, stages := j.spec.Sink.(connector.Staging); stages && j.series != nil {
		// Any other error is for the commit to find.
		if err := j.series.CheckClaim(ctx); errors.Is(err, checkpoint.ErrFenced) {
			return err
		}
	}
	return nil
}

// commit makes a cut durable. It runs beside the loop.
func (j *Job) commit(ctx context.Context, c *cut) error {
	if c.output != nil {
		select {
		case e := <-c.output:
			if err := j.checkStaging(ctx); err != nil {
				return err
			}
			data, err := e.prepare(ctx)
			if err != nil {
				return wrap(err, "cannot write to %q", j.spec.Plan.Target.Name)
			}
			if j.share == nil {
				j.sink.outbox.stage(data, e.held, &c.contents)
			} else if err := j.stageCommit(c, data, e.held); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if c.state != nil {
		if err := j.write(ctx, c); err != nil {
			c.repeatable = Recoverable(err) && !errors.Is(err, checkpoint.ErrFenced)
			return wrap(err, "cannot write a checkpoint")
		}
	}
	if c.output != nil {
		j.sink.outbox.release(c.lastEpoch())
	}
	return nil
}

func (j *Job) write(ctx context.Context, c *cut) error {
	timeout := config.CheckpointTimeout.Get(j.spec.Settings)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	contents := c.contents
	if j.share != nil {
		contents.Confirmed, contents.Outbox = 0, nil
	}
	_, err := c.state.Commit(limited, contents)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "it took longer than %s, which is %s: %w",
			config.CheckpointTimeout.Name(), config.FormatDuration(timeout), err)
	}
	return err
}

// Recoverable reports whether a job may get past err by trying again: an
// outage, a disk that fails or is full.
func Recoverable(err error) bool {
	code := sqlerr.From(err).Code
	return sqlerr.Transient(err) || code == sqlerr.DiskFull || code == sqlerr.IOError && !errors.Is(err, fs.ErrPermission)
}

func (c *cut) lastEpoch() uint64 { return c.contents.Confirmed + uint64(len(c.contents.Outbox)) }

func (j *Job) completeCheckpoint(done *cut, err error) {
	c := &j.checkpoints
	c.writing, c.earliest = false, operator.Now().Add(config.CheckpointMinPause.Get(j.spec.Settings))
	if err != nil {
		if c.failures++; !done.repeatable {
			j.fail(err)
			return
		}
		j.spec.Log.Warn("a checkpoint has failed; its changes go into the next", "error", err)
		c.outage.note(err, done.at)
		c.dirty, c.urgent, c.failedInStop = true, true, done.last
		// Pausing for as long as the outage has lasted doubles the wait each time.
		lasted := time.Duration(operator.Now() - c.outage.since)
		c.earliest = max(c.earliest, operator.Now().Add(min(max(lasted, shortestPause), longestPause)))
		return
	}
	c.completed, c.outage = c.cuts, outage{}
	c.counts, c.positions, c.successes = done.counts, done.positions, c.successes+1
	c.epoch, c.confirmed = done.lastEpoch(), done.contents.Confirmed
	for i, positions := range done.positions {
		s := j.sources[i]
		if _, holds := s.input.Source.(connector.Holding); s.reader != nil && !holds {
			s.reader.Commit(positions)
		}
	}
	if j.view != nil {
		j.view.Committed()
	}
	j.fail(j.retain())
}

// watchSeries wakes the job when its changelog has room again, and has it
// checkpoint when a new materialization lets the changelog go.
func (j *Job) watchSeries(ctx context.Context) error {
	for {
		select {
		case <-j.series.Drained():
			j.wake()
		case <-j.series.Due():
			if err := j.call(ctx, func() { j.checkpoints.dirty = true }); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}
