package operator

import (
	"bytes"
	"errors"
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// Normalize turns upserts and deletes by key into changes that hold whole rows.
// It keeps each key's row in the store.
type Normalize struct {
	Passive
	columns   []types.Type
	key       []int
	store     *state.Store
	prefix    []byte
	batchSize int
	batches   Batches

	queue []*Batch
	// next is the first row of queue[0] that has not been applied.
	next int
}

// NewNormalize returns a Normalize whose state is in store.
func NewNormalize(plan *planner.Normalize, store *state.Store, batchSize int) *Normalize {
	return &Normalize{
		columns: plan.Types(), key: plan.Input.Props().Key,
		store: store, prefix: Keyspace(plan.ID), batchSize: batchSize,
	}
}

// Prepare implements Operator. It leaves b with the store's key and value for each row.
func (n *Normalize) Prepare(_ int, b *Batch) { encodeKeyed(b, n.prefix, n.key) }

func encodeKeyed(b *Batch, prefix []byte, key []int) {
	if b.Len == 0 {
		return
	}
	columns := make([]*vector.Vector, len(key))
	for i, c := range key {
		columns[i] = b.Cols[c]
	}
	keys, rows := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		keys.Data, _ = vector.AppendKey(append(keys.Data, prefix...), columns, i) // Decoders refuse a NULL key.
		keys.EndBytes()
		rows.Data = vector.AppendRow(rows.Data, b.Cols, i)
		rows.EndBytes()
	}
	b.Cols = append(b.Cols[:0], keys, rows)
}

// Push implements Operator.
func (n *Normalize) Push(_ int, b *Batch) error {
	n.queue = append(n.queue, b)
	return nil
}

// Pull implements Operator.
func (n *Normalize) Pull(Inputs) (*Batch, error) {
	if len(n.queue) == 0 {
		return nil, nil
	}
	in, out := n.queue[0], n.batches.Get()
	out.Seen, out.Origin = in.Seen, in.Origin.share()
	c := changes{out: out, in: in}
	var err error
	if n.next < in.Len && in.Kind(n.next) == vector.Truncate {
		err = n.truncate(&c)
	} else {
		err = n.upsert(&c)
	}
	if n.next == in.Len {
		out.Watermark = in.Watermark
		in.Release()
		n.queue, n.next = n.queue[1:], 0
	}
	return out, errors.Join(err, decodeInto(out, c.rows, n.columns))
}

// changes gathers the rows of an output batch in their stored form.
type changes struct {
	in, out *Batch
	rows    [][]byte
}

func (c *changes) add(kind vector.ChangeKind, row []byte, cause int) {
	c.rows = append(c.rows, bytes.Clone(row))
	c.out.Changes = append(c.out.Changes, vector.Change{Kind: kind, Time: vector.NoTime})
	if len(c.in.Records) > 0 {
		c.out.Records = append(c.out.Records, c.in.Records[cause])
	}
}

// upsert applies rows up to the next truncate. It reads before it writes,
// because a read waits for the writes before it.
func (n *Normalize) upsert(c *changes) error {
	in := c.in
	latest := map[string][]byte{}
	for ; n.next < in.Len && in.Kind(n.next) != vector.Truncate; n.next++ {
		i := n.next
		key, row := in.Cols[0].Bytes(i), in.Cols[1].Bytes(i)
		if in.Kind(i) == vector.UpdateBefore && bytes.Equal(key, in.Cols[0].Bytes(i+1)) {
			continue
		}
		old, known := latest[string(key)]
		if !known {
			var err error
			if old, _, err = n.store.Get(key); err != nil {
				return err
			}
		}
		switch {
		case in.Kind(i).Removes():
			if row = nil; old != nil {
				c.add(vector.Delete, old, i)
			}
		case old == nil:
			c.add(vector.Insert, row, i)
		default:
			c.add(vector.UpdateBefore, old, i)
			c.add(vector.UpdateAfter, row, i)
		}
		latest[string(key)] = row
	}
	for key, row := range latest {
		if row == nil {
			n.store.Delete([]byte(key))
		} else {
			n.store.Set([]byte(key), row)
		}
	}
	return nil
}

// truncate deletes a batch of rows, and moves on once none is left.
func (n *Normalize) truncate(c *changes) error {
	keys, rows, err := scanSome(n.store, n.prefix, state.PrefixEnd(n.prefix), n.batchSize)
	for i, key := range keys {
		n.store.Delete(key)
		c.add(vector.Delete, rows[i], n.next)
	}
	if len(keys) < n.batchSize {
		n.next++
	}
	return err
}

// Tend implements Operator.
func (n *Normalize) Tend(in Inputs) Status {
	if len(n.queue) == 0 {
		return Status{Ended: in.Ports[0].Ended}
	}
	oldest := slices.MinFunc(n.queue, func(a, b *Batch) int { return int(a.Seen - b.Seen) })
	return Status{Full: true, Unsaved: true, Oldest: oldest.Seen}
}

// Close implements Operator.
func (n *Normalize) Close() {
	for _, b := range n.queue {
		b.Release()
	}
}

var errEnough = errors.New("enough rows")

// scanSome returns copies of the first limit entries in a range.
func scanSome(store *state.Store, start, end []byte, limit int) (keys, values [][]byte, err error) {
	err = store.Scan(start, end, func(key, value []byte) error {
		keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(value))
		if len(keys) == limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return keys, values, err
}

// decodeInto fills b, which has no columns yet, with rows in their stored form.
func decodeInto(b *Batch, rows [][]byte, columns []types.Type) error {
	for _, t := range columns {
		b.AddColumn(t)
	}
	b.Len = len(rows)
	return vector.DecodeRows(rows, columns, b.Cols)
}
