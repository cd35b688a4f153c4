package operator

import (
	"errors"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/planner"
)

// closingAggregate gives each group once: when the watermark closes it, or at the end of the input.
// A closed group stays in the state until it has left, so a checkpoint need not wait for that.
type closingAggregate struct {
	aggregate
	closer  closer
	batches Batches
}

// Push implements Operator.
func (a *closingAggregate) Push(_ int, b *Batch) error {
	defer b.Release()
	if err := a.space.Begin(0); err != nil {
		return err
	}
	if a.seen = max(a.seen, b.Seen); b.Len > 0 && a.plan.Emit == planner.EmitOnClose {
		a.dropLate(b)
	}
	if b.Len > 0 {
		a.slots, a.added = a.groups.find(b, a.slots[:0], a.added[:0])
		for _, slot := range a.slots {
			a.groups.Changed(slot)
		}
		a.groups.add(b, a.slots, a.firstRows(b.Len), 1)
	}
	a.closer.note(b)
	return a.space.Err()
}

func (a *closingAggregate) dropLate(b *Batch) {
	times, closed, keep := b.Cols[a.plan.Close.Column], a.closer.reached(a.plan.Close.After), b.Selection()
	for i, time := range times.Ints {
		if time > closed && !times.IsNull(i) {
			keep = append(keep, int32(i))
		}
	}
	a.closer.late += int64(b.Len - len(keep))
	b.Keep(keep)
}

// Pull implements Operator.
func (a *closingAggregate) Pull(in Inputs) (*Batch, error) {
	ended := in.Ports[0].Ended
	upTo, look := a.closer.due(a.plan.Close.After, ended)
	if !look {
		return nil, nil
	}
	err := a.space.Begin(0)
	a.slots = a.slots[:0]
	switch {
	case len(a.plan.Keys) == 0 && ended:
		slot, _ := a.groups.Add(nil)
		a.slots = append(a.slots, slot)
	case a.plan.Emit == planner.EmitOnClose || ended:
		a.slots = append(a.slots, a.groups.Due(upTo, a.batchSize)...)
	}
	if (len(a.slots) == 0 || len(a.plan.Keys) == 0) && !a.closer.settle(ended) && len(a.slots) == 0 {
		return nil, a.space.Err()
	}
	out := a.batches.Get()
	out.Seen = a.seen
	a.closer.stamp(out)
	err = errors.Join(err, a.giveUp(out, a.slots))
	out.DropFailed()
	return out, errors.Join(err, a.space.Err())
}

// Tend implements Operator.
func (a *closingAggregate) Tend(in Inputs) Status { return a.closer.status(in.Ports[0].Ended, a.seen) }

// Save implements Checkpointed.
func (a *closingAggregate) Save() []byte {
	var e codec.Encoder
	e.Uint(aggregateFormat)
	a.closer.save(&e)
	return e.Data
}

// Restore implements Checkpointed.
func (a *closingAggregate) Restore(data []byte) error {
	d := a.decoder(data)
	a.closer.restore(d)
	return d.Finish()
}
