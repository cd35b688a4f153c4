package operator

import (
	"encoding/binary"
	"slices"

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
	truncates truncates
	carrier   *carrier
	// cursor is where emitting goes on, and nil once it has ended.
	cursor []byte
}

// NewFinalRows returns a FinalRows that keeps the rows in store.
func NewFinalRows(plan *planner.Normalize, store *state.Store, batchSize int, reject Rejecter) (f *FinalRows, err error) {
	f = &FinalRows{columns: plan.Types(), store: store, prefix: Keyspace(plan.ID), batchSize: batchSize}
	f.cursor = f.prefix
	if in := plan.Input.Props(); in.Stream == types.Upserting {
		f.key = in.Key
		f.carrier, err = newCarrier(plan.Input.(*planner.Scan), reject)
	}
	return f, err
}

// Prepare implements Operator.
func (f *FinalRows) Prepare(_ int, b *Batch) { encodeKeyed(b, f.prefix, f.key) }

// Push implements Operator.
func (f *FinalRows) Push(_ int, b *Batch) error {
	defer b.Release()
	counts := rowCounts{}
	rows := keyedRows{prefix: f.prefix, carrier: f.carrier}
	rows.get = func(key []byte) ([]byte, error) {
		row, _, err := f.store.Get(key)
		return row, err
	}
	rows.put = func(key, row []byte) error {
		if row == nil {
			f.store.Delete(key)
		} else {
			f.store.Set(key, row)
		}
		return nil
	}
	for i := range b.Len {
		switch kind := b.Kind(i); {
		case kind == vector.Truncate && b.Interleaved && b.Changes[i].Time != vector.NoTime:
			f.truncates.add(b, i) // It takes effect in Pull.
		case kind == vector.Truncate:
			f.store.DeleteRange(f.prefix, state.PrefixEnd(f.prefix))
		case len(f.key) == 0:
			counts.add(b.Cols[1].Bytes(i), kind)
		default:
			if err := rows.apply(b, i); err != nil {
				return err
			}
		}
	}
	return counts.write(f.store, f.prefix)
}

// Pull implements Operator.
func (f *FinalRows) Pull(in Inputs) (*Batch, error) {
	if !in.Ports[0].Ended || f.cursor == nil {
		return nil, nil
	}
	keys, rows, err := scanSome(f.store, &f.cursor, state.PrefixEnd(f.prefix), f.batchSize)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row []byte) bool { _, truncated := f.truncates.deleting(row); return truncated })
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

// rowCounts gathers how many times each row was added, less how often it was taken back.
type rowCounts map[string]int64

func (c rowCounts) add(row []byte, kind vector.ChangeKind) {
	if kind.Removes() {
		c[string(row)]--
	} else {
		c[string(row)]++
	}
}

// write adds the counts to those in store. A stored count may be negative,
// since a row and its retraction can come by different partitions.
func (c rowCounts) write(store *state.Store, prefix []byte) error {
	for row, delta := range c {
		stored, _, err := store.Get(append(prefix, row...))
		if err != nil {
			return err
		}
		n, _ := binary.Varint(stored)
		c[row] = n + delta
	}
	for row, n := range c {
		if key := append(prefix, row...); n == 0 {
			store.Delete(key)
		} else {
			store.Set(key, binary.AppendVarint(nil, n))
		}
	}
	return nil
}
