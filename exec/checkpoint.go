package exec

import (
	"context"
	"maps"
	"slices"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
)

// checkpointer is where a job's checkpoints stand. One is written at a time,
// in the background. A one-off plan cuts one at its end, for its sink's sake,
// and stores nothing.
type checkpointer struct {
	// dirty is set if anything has changed since the last cut, and urgent if
	// the next should not wait for the interval.
	dirty, urgent bool
	writing       bool
	lastCut       operator.Moment
	// cuts and completed count this attempt's checkpoints.
	cuts, completed int
	// The last completed checkpoint holds the output up to epoch, and knows it
	// to be published up to confirmed.
	epoch, confirmed uint64
}

func (j *Job) considerCheckpoint() {
	c := &j.checkpoints
	if c.writing || j.failure != nil || j.series == nil && !j.finished {
		return
	}
	if j.sink != nil && j.series != nil {
		c.dirty = c.dirty || j.sink.outbox.state().published > c.confirmed
		c.urgent = c.urgent || j.sink.outbox.filling()
	}
	if !c.dirty || slices.ContainsFunc(j.stages, func(s *stage) bool { return s.status.Unsaved }) {
		return
	}
	if due := c.lastCut.Add(config.CheckpointInterval.Get(j.spec.Settings)); !c.urgent && !j.finished && !j.stopping &&
		c.lastCut != 0 && operator.Now() < due {
		j.wakeAt(due)
		return
	}
	c.dirty, c.urgent = false, false
	if j.series == nil && j.sink == nil {
		return
	}
	c.writing, c.lastCut = true, operator.Now()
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

// cut is a checkpoint on its way to storage.
type cut struct {
	contents  checkpoint.Contents
	state     *checkpoint.Pending
	output    <-chan epoch
	positions [][]connector.Partition // by source
}

func (j *Job) cut() *cut {
	c := &cut{contents: checkpoint.Contents{Run: j.run}}
	if j.series == nil {
		return c
	}
	c.state = j.series.Cut()
	for _, id := range slices.Sorted(maps.Keys(j.parts)) {
		if part := j.parts[id]; part != nil {
			c.contents.Parts = append(c.contents.Parts, checkpoint.Part{ID: id, Fingerprint: part.Fingerprint(), Data: part.Save()})
		}
	}
	for _, s := range j.sources {
		c.positions = append(c.positions, s.positions())
	}
	return c
}

// commit makes a cut durable. It runs beside the loop.
func (j *Job) commit(ctx context.Context, c *cut) error {
	if c.output != nil {
		select {
		case e := <-c.output:
			data, err := e.prepare(ctx)
			if err != nil {
				return wrap(err, "cannot write to %q", j.spec.Plan.Target.Name)
			}
			j.sink.outbox.stage(data, e.held, &c.contents)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if c.state != nil {
		if _, err := c.state.Commit(ctx, c.contents); err != nil {
			return wrap(err, "cannot write a checkpoint")
		}
	}
	if c.output != nil {
		j.sink.outbox.release(c.lastEpoch())
	}
	return nil
}

func (c *cut) lastEpoch() uint64 { return c.contents.Confirmed + uint64(len(c.contents.Outbox)) }

func (j *Job) completeCheckpoint(done *cut, err error) {
	c := &j.checkpoints
	if c.writing = false; err != nil {
		j.fail(err)
		return
	}
	c.completed++
	c.epoch, c.confirmed = done.lastEpoch(), done.contents.Confirmed
	for i, positions := range done.positions {
		if reader := j.sources[i].reader; reader != nil {
			reader.Commit(positions)
		}
	}
	j.fail(j.retain())
}

// retain tells the inputs that trim their logs how far back a restore may go.
func (j *Job) retain() error {
	if j.series == nil {
		return nil
	}
	for _, s := range j.sources {
		if s.input.Retain == nil {
			continue
		}
		for _, part := range j.series.OldestRetained().Parts {
			if part.ID != s.plan.ID {
				continue
			}
			oldest := newTracker(false, 0)
			if err := restoreTracker(oldest, part.ID, part.Data); err != nil {
				return err
			}
			s.input.Retain(oldest.positions())
		}
	}
	return nil
}

// watchMaterializations checkpoints an idle job when a new materialization lets its changelog go.
func (j *Job) watchMaterializations(ctx context.Context) error {
	for {
		select {
		case <-j.series.Due():
			if err := j.call(ctx, func() { j.checkpoints.dirty = true }); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}
