package operator

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// Normalize turns upserts and deletes by key into changes that hold whole rows.
// It keeps each key's row in the store.
type Normalize struct {
	Passive
	plan      *planner.Normalize
	columns   []types.Type
	key       []int
	store     *state.Store
	prefix    []byte
	batchSize int
	batches   Batches
	carrier   *carrier

	queue Backlog
	// next is the first row of queue[0] that has not been applied.
	next      int
	truncates truncates
	// cursor is where the truncate at that row goes on, or nil.
	cursor []byte
}

// NewNormalize returns a Normalize whose state is in store.
func NewNormalize(plan *planner.Normalize, store *state.Store, batchSize int, reject Rejecter) (*Normalize, error) {
	carrier, err := newCarrier(plan.Input.(*planner.Scan), reject)
	return &Normalize{
		plan: plan, columns: plan.Types(), key: plan.Input.Props().Key,
		store: store, prefix: Keyspace(plan.ID), batchSize: batchSize, carrier: carrier,
	}, err
}

// Prepare implements Operator. It leaves b with the store's key and value for each row.
func (n *Normalize) Prepare(_ int, b *Batch) { encodeKeyed(b, n.prefix, n.key) }

// Push implements Operator.
func (n *Normalize) Push(_ int, b *Batch) error {
	n.queue.Push(b)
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
	switch truncating := n.next < in.Len && in.Kind(n.next) == vector.Truncate; {
	case len(n.key) == 0 && truncating:
		err = n.truncateCounted(&c)
	case len(n.key) == 0:
		err = n.count(&c)
	case truncating:
		err = n.truncate(&c)
	default:
		err = n.upsert(&c)
	}
	if n.next == in.Len {
		out.Watermark = in.Watermark
		n.queue.Pop().Release()
		n.next = 0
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
	rows := keyedRows{prefix: n.prefix, carrier: n.carrier}
	rows.get = func(key []byte) (row []byte, err error) {
		row, known := latest[string(key)]
		if !known {
			row, _, err = n.store.Get(key)
		}
		return row, err
	}
	rows.put = func(key, row []byte) error {
		if row != nil {
			if _, truncated := n.truncates.deleting(row); truncated {
				row = nil
			}
		}
		old, err := rows.get(key)
		switch {
		case row == nil && old != nil:
			c.add(vector.Delete, old, n.next)
		case row != nil && old == nil:
			c.add(vector.Insert, row, n.next)
		case row != nil:
			c.add(vector.UpdateBefore, old, n.next)
			c.add(vector.UpdateAfter, row, n.next)
		}
		latest[string(key)] = row
		return err
	}
	for ; n.next < in.Len && in.Kind(n.next) != vector.Truncate; n.next++ {
		if err := rows.apply(in, n.next); err != nil {
			return err
		}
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
	spares := n.truncates.add(c.in, n.next)
	n.truncates.forget(math.MaxInt64)
	if n.cursor == nil {
		n.cursor = n.prefix
	}
	keys, rows, err := scanSome(n.store, &n.cursor, state.PrefixEnd(n.prefix), n.batchSize)
	for i, key := range keys {
		if !spares(rows[i]) {
			n.store.Delete(key)
			c.add(vector.Delete, rows[i], n.next)
		}
	}
	if n.cursor == nil {
		n.next++
	}
	return err
}

// Tend implements Operator.
func (n *Normalize) Tend(in Inputs) Status { return n.queue.Status(in) }

// Close implements Operator.
func (n *Normalize) Close() { n.queue.Release() }

// Fingerprint implements Checkpointed.
func (n *Normalize) Fingerprint() string {
	return fmt.Sprintf("the columns %s with the key in %v", n.plan.Schema(), n.key)
}

const normalizeFormat = 1

// Save implements Checkpointed.
func (n *Normalize) Save() []byte {
	var e codec.Encoder
	e.Uint(normalizeFormat)
	n.truncates.save(&e)
	n.carrier.save(&e)
	return e.Data
}

// Restore implements Checkpointed.
func (n *Normalize) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+n.plan.ID, data)
	d.Version(normalizeFormat)
	n.truncates.restore(d)
	n.carrier.restore(d)
	return d.Finish()
}
