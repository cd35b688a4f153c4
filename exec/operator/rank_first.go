package operator

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// firstRows is the Rank that passes on the first row to come of each partition. It keeps only their keys.
type firstRows struct {
	Passive
	KeyedState
	plan      *planner.Rank
	width     int
	batchSize int
	batches   Batches
	seen      *keyed.Table
	queue     Backlog
	slots     []keyed.Slot
}

func newFirstRows(plan *planner.Rank, state KeyedState, env Env) *firstRows {
	return &firstRows{
		KeyedState: state, plan: plan, width: len(plan.Input.Props().Columns), batchSize: env.BatchSize,
		seen: keyed.NewTable(state.space, keyed.Expiring, nil),
	}
}

// Prepare implements Operator.
func (f *firstRows) Prepare(_ int, b *Batch) {
	if b.Len > 0 {
		appendPartitions(b, f.plan.Partition)
	}
}

// Push implements Operator.
func (f *firstRows) Push(_ int, b *Batch) error {
	f.queue.Push(b)
	return nil
}

// Pull implements Operator. It adds a column to the batch, which lists the rows to keep.
func (f *firstRows) Pull(in Inputs) (*Batch, error) {
	if err := f.space.Begin(in.Wall); err != nil {
		return nil, err
	}
	expired := f.seen.Expired(f.batchSize)
	for _, slot := range expired {
		f.seen.Delete(slot)
	}
	b := f.queue.Pop()
	if b == nil && len(expired) > 0 {
		b = f.batches.Get()
		b.Seen = in.Now
	}
	if b != nil && b.Len > 0 {
		var first []int32
		f.slots, first = f.seen.AddAll(b.Cols[f.width], b.Cols[f.width+1], f.slots[:0], b.Selection())
		kept := b.AddColumn(types.Of(types.Int8))
		for _, row := range first {
			kept.Ints = append(kept.Ints, int64(row))
		}
	}
	return b, f.space.Err()
}

// Complete implements Operator.
func (f *firstRows) Complete(b *Batch) {
	if b.Len == 0 {
		return
	}
	keep := b.Selection()
	for _, row := range b.Cols[len(b.Cols)-1].Ints {
		keep = append(keep, int32(row))
	}
	b.Cols, b.Filtered = b.Cols[:f.width], b.Filtered+int64(b.Len-len(keep))
	if b.Keep(keep); f.plan.Numbered {
		ranks := b.AddColumn(types.Of(types.Int8))
		for range b.Len {
			ranks.Ints = append(ranks.Ints, 1)
		}
	}
}

// Tend implements Operator.
func (f *firstRows) Tend(in Inputs) Status {
	status := f.queue.Status(in)
	status.Wake = nextExpiry(f.seen, in)
	return status
}

// Close implements Operator.
func (f *firstRows) Close() { f.queue.Release() }

// Fingerprint implements Checkpointed. The rest of a row is not kept, so a job may be replaced by one that reads more of it.
func (f *firstRows) Fingerprint() string {
	var key planner.Properties
	all, definitions := planner.Definitions(f.plan), ""
	for _, c := range f.plan.Partition {
		key.Columns, definitions = append(key.Columns, f.plan.Columns[c]), definitions+" "+all[c]
	}
	return "the first row of each " + key.Schema() + ", defined as" + definitions
}

// Save implements Checkpointed.
func (f *firstRows) Save() []byte {
	var e codec.Encoder
	e.Uint(rankFormat)
	return e.Data
}

// Restore implements Checkpointed.
func (f *firstRows) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+f.plan.ID, data)
	d.Version(rankFormat)
	return d.Finish()
}
