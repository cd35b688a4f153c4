package operator

import (
	"bytes"
	"encoding/binary"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// FinalRows applies the changes of a bounded input, and then emits the rows
// that are left. It is how a one-off query reads a changing table.
type FinalRows struct {
	Passive
	columns   []types.Type
	key       []int // empty if whole rows are counted instead
	store     *state.Store
	prefix    []byte
	batchSize int
	batches   Batches
	// cursor is where emitting goes on, and nil once it has ended.
	cursor []byte
}

// NewFinalRows returns a FinalRows that keeps the rows in store.
func NewFinalRows(plan *planner.Normalize, store *state.Store, batchSize int) *FinalRows {
	f := &FinalRows{columns: plan.Types(), store: store, prefix: Keyspace(plan.ID), batchSize: batchSize}
	f.cursor = f.prefix
	if in := plan.Input.Props(); in.Stream == types.Upserting {
		f.key = in.Key
	}
	return f
}

// Prepare implements Operator.
func (f *FinalRows) Prepare(_ int, b *Batch) { encodeKeyed(b, f.prefix, f.key) }

// Push implements Operator.
func (f *FinalRows) Push(_ int, b *Batch) error {
	defer b.Release()
	counts := rowCounts{}
	for i := range b.Len {
		key, row := b.Cols[0].Bytes(i), b.Cols[1].Bytes(i)
		switch kind := b.Kind(i); {
		case kind == vector.Truncate:
			clear(counts)
			f.store.DeleteRange(f.prefix, state.PrefixEnd(f.prefix))
		case len(f.key) == 0:
			counts.add(row, kind)
		case kind.Removes():
			f.store.Delete(key)
		default:
			f.store.Set(key, row)
		}
	}
	return counts.write(f.store, f.prefix)
}

// Pull implements Operator.
func (f *FinalRows) Pull(in Inputs) (*Batch, error) {
	if !in.Ports[0].Ended || f.cursor == nil {
		return nil, nil
	}
	keys, rows, err := scanSome(f.store, f.cursor, state.PrefixEnd(f.prefix), f.batchSize)
	if err != nil {
		return nil, err
	}
	if f.cursor = nil; len(keys) == f.batchSize {
		f.cursor = append(bytes.Clone(keys[len(keys)-1]), 0)
	}
	if len(f.key) == 0 {
		counts := rows
		rows = nil
		for i, key := range keys {
			for n, _ := binary.Varint(counts[i]); n > 0; n-- {
				rows = append(rows, key[len(f.prefix):])
			}
		}
	}
	b := f.batches.Get()
	b.Seen = in.Now
	return b, decodeInto(b, rows, f.columns)
}

// Tend implements Operator.
func (f *FinalRows) Tend(Inputs) Status { return Status{Ended: f.cursor == nil} }
