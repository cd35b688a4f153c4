package operator

import (
	"encoding/binary"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// ViewID is the id of a materialized view's rows in its job.
const ViewID = "view"

// View keeps the rows of a materialized view in its job's store. Appended rows
// are stored under their number. Changing rows are stored as keys, with how
// often each occurs.
type View struct {
	Passive
	rows     *planner.Properties
	store    *state.Store
	prefix   []byte
	appended uint64
}

// NewView returns the end of a view's job.
func NewView(rows *planner.Properties, store *state.Store) *View {
	return &View{rows: rows, store: store, prefix: Keyspace(ViewID)}
}

// Prepare implements Operator.
func (v *View) Prepare(_ int, b *Batch) { encodeKeyed(b, nil, nil) }

// Push implements Operator.
func (v *View) Push(_ int, b *Batch) error {
	defer b.Release()
	counts := rowCounts{}
	key := make([]byte, len(v.prefix)+8)
	copy(key, v.prefix)
	for i := range b.Len {
		row := b.Cols[1].Bytes(i)
		if v.rows.Stream != types.AppendOnly {
			counts.add(row, b.Kind(i))
			continue
		}
		binary.BigEndian.PutUint64(key[len(v.prefix):], v.appended)
		v.store.Set(key, row)
		v.appended++
	}
	return counts.write(v.store, v.prefix)
}

// ScanView calls fn with each row of a view, in stored form and borrowed.
func ScanView(snapshot *state.Snapshot, stream types.Stream, fn func(row []byte) error) error {
	prefix := Keyspace(ViewID)
	return snapshot.Scan(prefix, state.PrefixEnd(prefix), func(key, value []byte) error {
		if stream == types.AppendOnly {
			return fn(value)
		}
		for n, _ := binary.Varint(value); n > 0; n-- {
			if err := fn(key[len(prefix):]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Fingerprint implements Checkpointed.
func (v *View) Fingerprint() string { return v.rows.Stream.String() + " rows " + v.rows.Schema() }

const viewFormat = 1

// Save implements Checkpointed.
func (v *View) Save() []byte {
	var e codec.Encoder
	e.Uint(viewFormat)
	e.Uint(v.appended)
	return e.Data
}

// Restore implements Checkpointed.
func (v *View) Restore(data []byte) error {
	d := codec.NewDecoder("the state of a view", data)
	d.Version(viewFormat)
	v.appended = d.Uint()
	return d.Finish()
}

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
