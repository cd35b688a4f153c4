package operator

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
)

// changingAggregate keeps its output up to date, with at most one change to a
// group for each batch. It does not store the rows that it has given: it
// computes a group's row before and after the batch.
type changingAggregate struct {
	aggregate
	// onlyInserts is set if a group's row is its key, and can never be taken back.
	onlyInserts bool
	// started is set once the one group of an aggregate with no keys has been given.
	started bool
	queue   Backlog
	batches Batches

	// touched lists the groups of a batch. place has, by slot, one more than its index there.
	touched []keyed.Slot
	place   []int32
	// both holds the rows of touched before the batch, and then after it. shown says which exist.
	both           vector.Batch
	shown          []bool
	someSlots      []keyed.Slot
	someRows, rows []int32
}

// Push implements Operator.
func (a *changingAggregate) Push(_ int, b *Batch) error {
	a.queue.Push(b)
	return nil
}

func (a *changingAggregate) unstarted() bool { return len(a.plan.Keys) == 0 && !a.started }

// Pull implements Operator.
func (a *changingAggregate) Pull(in Inputs) (out *Batch, err error) {
	if err := a.space.Begin(in.Wall); err != nil {
		return nil, err
	}
	switch expired := a.groups.Expired(a.batchSize); {
	case len(expired) > 0:
		out, err = a.expire(expired)
	case a.unstarted():
		slot, _ := a.groups.Add(nil)
		out, a.started = a.output(), true
		err = a.groups.appendRows(a.withColumns(&out.Batch), []keyed.Slot{slot})
	case len(a.queue) > 0 && a.onlyInserts:
		out = a.keepNew(a.queue.Pop())
	case len(a.queue) > 0:
		b := a.queue.Pop()
		a.seen = max(a.seen, b.Seen)
		out = a.output()
		if out.Watermark = b.Watermark; b.Len > 0 {
			err = a.apply(b, out)
		}
		b.Release()
	}
	return out, cmp.Or(a.space.Err(), err)
}

func (a *changingAggregate) output() *Batch {
	out := a.batches.Get()
	out.Seen = a.seen
	return out
}

// expire takes back the rows of groups that have outlived the TTL, so that no key is ever in the output twice.
func (a *changingAggregate) expire(slots []keyed.Slot) (*Batch, error) {
	out := a.output()
	err := a.giveUp(out, slots)
	if a.onlyInserts {
		out.Reset()
		return out, err
	}
	for range slots {
		out.Changes = append(out.Changes, vector.Change{Kind: vector.Delete, Time: vector.NoTime})
	}
	out.DropFailed()
	out.Rejects = nil // They were reported when they failed.
	return out, err
}

// keepNew leaves in b the keys that have not come before.
func (a *changingAggregate) keepNew(b *Batch) *Batch {
	if b.Len == 0 {
		return b
	}
	a.slots, a.added = a.groups.find(b, a.slots[:0], a.added[:0])
	width := len(b.Cols)
	for _, c := range a.plan.Keys {
		b.Cols = append(b.Cols, b.Cols[c])
	}
	b.Cols = append(b.Cols[:0], b.Cols[width:]...)
	b.Filtered += int64(b.Len - len(a.added))
	b.Keep(a.added)
	return b
}

func (a *changingAggregate) apply(b, out *Batch) error {
	a.findGroups(b)
	a.both.Reset()
	a.shown = a.shown[:0]
	if err := a.compute(a.withColumns(&a.both)); err != nil {
		return err
	}
	for _, r := range a.added {
		a.shown[a.place[a.slots[r]]-1] = false
	}
	if len(b.Changes) == 0 {
		a.groups.add(b, a.slots, a.firstRows(b.Len), 1)
	} else {
		a.addChanges(b, 1)
		a.addChanges(b, -1)
	}
	if err := a.compute(&a.both); err != nil {
		return err
	}
	a.emitDifferences(out)
	for _, slot := range a.touched {
		if a.place[slot] = 0; a.groups.retracts && len(a.plan.Keys) > 0 && a.groups.empty(slot) {
			a.groups.Delete(slot)
		}
	}
	return nil
}

func (a *changingAggregate) findGroups(b *Batch) {
	a.slots, a.added = a.groups.find(b, a.slots[:0], a.added[:0])
	if missing := int(slices.Max(a.slots)) + 1 - len(a.place); missing > 0 {
		a.place = append(a.place, make([]int32, missing)...)
	}
	a.touched = a.touched[:0]
	for _, slot := range a.slots {
		if a.place[slot] == 0 {
			a.groups.Changed(slot)
			a.touched = append(a.touched, slot)
			a.place[slot] = int32(len(a.touched))
		}
	}
}

func (a *changingAggregate) compute(into *vector.Batch) error {
	for _, slot := range a.touched {
		a.shown = append(a.shown, !a.groups.retracts || len(a.plan.Keys) == 0 || a.groups.rows[slot] > 0)
	}
	return a.groups.appendRows(into, a.touched)
}

// addChanges applies the rows of b that add if sign is 1, and those that remove if it is -1.
func (a *changingAggregate) addChanges(b *Batch, sign int64) {
	a.someSlots, a.someRows = a.someSlots[:0], a.someRows[:0]
	for i, change := range b.Changes {
		if change.Kind.Removes() == (sign < 0) {
			a.someSlots, a.someRows = append(a.someSlots, a.slots[i]), append(a.someRows, int32(i))
		}
	}
	a.groups.add(b, a.someSlots, a.someRows, sign)
}

func (a *changingAggregate) emitDifferences(out *Batch) {
	n := int32(len(a.touched))
	if len(a.both.Failures) > 0 {
		a.hideFailures(out)
	}
	a.rows = a.rows[:0]
	emit := func(kind vector.ChangeKind, row int32) {
		a.rows, out.Changes = append(a.rows, row), append(out.Changes, vector.Change{Kind: kind, Time: vector.NoTime})
	}
	for i := range n {
		switch before, after := a.shown[i], a.shown[n+i]; {
		case before && after && !identical(a.both.Cols, int(i), int(n+i)):
			emit(vector.UpdateBefore, i)
			emit(vector.UpdateAfter, n+i)
		case before && !after:
			emit(vector.Delete, i)
		case after && !before:
			emit(vector.Insert, n+i)
		}
	}
	out.AppendRows(&a.both, a.rows)
}

// hideFailures takes out the rows that have no value, and rejects each group as it starts to fail.
func (a *changingAggregate) hideFailures(out *Batch) {
	n, failing := int32(len(a.touched)), map[int32]bool{}
	for _, f := range a.both.Failures {
		if a.shown[f.Row] && !failing[f.Row%n] && f.Row >= n {
			out.Rejects = append(out.Rejects, vector.Reject{Record: -1, Err: f.Err})
		}
		failing[f.Row%n], a.shown[f.Row] = failing[f.Row%n] || a.shown[f.Row], false
	}
}

// identical reports whether two rows would be stored as the same bytes.
func identical(cols []*vector.Vector, i, j int) bool {
	for _, v := range slices.Backward(cols) {
		var same bool
		switch {
		case v.IsNull(i) || v.IsNull(j):
			same = v.IsNull(i) == v.IsNull(j)
		case len(v.Ints) > 0:
			same = v.Ints[i] == v.Ints[j]
		case len(v.Floats) > 0:
			same = math.Float64bits(v.Floats[i]) == math.Float64bits(v.Floats[j])
		case len(v.Wides) > 0:
			same = v.Wides[i] == v.Wides[j]
		default:
			same = bytes.Equal(v.Bytes(i), v.Bytes(j))
		}
		if !same {
			return false
		}
	}
	return true
}

// Tend implements Operator.
func (a *changingAggregate) Tend(in Inputs) Status {
	s := a.queue.Status(in)
	if a.unstarted() {
		s.Ended, s.Oldest = false, cmp.Or(s.Oldest, a.seen)
	}
	s.Wake = nextExpiry(a.groups.Table, in)
	return s
}

// Close implements Operator.
func (a *changingAggregate) Close() { a.queue.Release() }

// Save implements Checkpointed.
func (a *changingAggregate) Save() []byte {
	var e codec.Encoder
	e.Uint(aggregateFormat)
	e.Bool(a.started)
	return e.Data
}

// Restore implements Checkpointed.
func (a *changingAggregate) Restore(data []byte) error {
	d := a.decoder(data)
	a.started = d.Bool()
	return d.Finish()
}
