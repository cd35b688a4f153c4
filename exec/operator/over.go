package operator

import (
	"bytes"
	"encoding/binary"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Over sorts the rows of a bounded input, and then works out window functions
// for a few whole partitions at a time, which it holds in memory.
type Over struct {
	Passive
	plan      *planner.Over
	columns   []types.Type
	functions []windowFunction
	batchSize int
	batches   Batches

	sorted sorter
	// keys and rows have been taken from it, and are in no chunk yet.
	keys, rows [][]byte
	// chunk has whole partitions with their results, of which those before next have left.
	chunk *Batch
	next  int
}

// NewOver returns the operator for a node.
func NewOver(plan *planner.Over, env Env) (Operator, error) {
	o := &Over{plan: plan, columns: plan.Input.Props().Types(), batchSize: env.BatchSize, sorted: sorter{env: env, top: -1}}
	for _, call := range plan.Calls {
		f, err := newWindowFunction(call, o.columns)
		if err != nil {
			return nil, err
		}
		o.functions = append(o.functions, f)
	}
	return o, nil
}

// Prepare implements Operator. It leaves b with three columns: the keys of the partitions, the sort keys, and the rows.
func (o *Over) Prepare(_ int, b *Batch) {
	b.Cols = append(b.Cols[:0], sortKeys(b, ascending(o.plan.Partition)), sortKeys(b, o.plan.Order), storedRows(b, b.Cols))
}

// Push implements Operator. A row is sorted under its partition's key, its sort key, and the length of the first.
func (o *Over) Push(_ int, b *Batch) error {
	defer b.Release()
	var key []byte
	for i := range b.Len {
		partition := b.Cols[0].Bytes(i)
		key = append(append(key[:0], partition...), b.Cols[1].Bytes(i)...)
		if err := o.sorted.add(binary.BigEndian.AppendUint32(key, uint32(len(partition))), b.Cols[2].Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

// Pull implements Operator.
func (o *Over) Pull(in Inputs) (*Batch, error) {
	if !in.Ports[0].Ended || o.ended() {
		return nil, nil
	}
	out := o.batches.Get()
	if out.Seen = in.Now; o.chunk == nil {
		if err := o.fill(); err != nil || o.chunk == nil {
			return out, err
		}
	}
	end := min(o.next+o.batchSize, o.chunk.Len)
	out.AppendRows(&o.chunk.Batch, vector.Span(o.next, end))
	if o.next = end; end == o.chunk.Len {
		o.chunk, o.next = nil, 0
	}
	return out, nil
}

// mostPartitionBytes keeps a vector within what its offsets can address.
const mostPartitionBytes = 1 << 31

var errLargePartition = sqlerr.New(sqlerr.ProgramLimitExceeded, "a partition of a window, or a function's results for it, take more than 2 GiB").
	Hint("Add to PARTITION BY, or select fewer columns.")

// fill takes a batch of sorted rows, and makes a chunk of the partitions that are then known to be whole.
func (o *Over) fill() error {
	keys, rows, err := o.sorted.next()
	if err != nil {
		return err
	}
	o.keys, o.rows = append(o.keys, keys...), append(o.rows, rows...)
	end := len(o.keys)
	if end > 0 && !o.sorted.drained() {
		open := measuredPrefix(o.keys[end-1])
		if bytes.HasPrefix(o.keys[0], open) {
			return nil
		}
		for bytes.HasPrefix(o.keys[end-1], open) {
			end--
		}
	}
	if end == 0 {
		return nil
	}
	keys, rows, o.keys, o.rows = o.keys[:end], o.rows[:end], o.keys[end:], o.rows[end:]
	size := 0
	for _, row := range rows {
		size += len(row)
	}
	if size > mostPartitionBytes {
		return errLargePartition
	}
	o.chunk = new(Batch)
	if err := decodeInto(o.chunk, rows, o.columns); err != nil {
		return err
	}
	return o.compute(keys)
}

// compute adds the results to the chunk, whose rows have the given keys.
func (o *Over) compute(keys [][]byte) error {
	for _, call := range o.plan.Calls {
		o.chunk.AddColumn(call.Type)
	}
	w := window{columns: o.chunk.Cols, order: o.plan.Order}
	for w.end < len(keys) {
		w.start, w.groups = w.end, w.groups[:0]
		for partition := measuredPrefix(keys[w.start]); w.end < len(keys) && bytes.HasPrefix(keys[w.end], partition); w.end++ {
			if w.end == w.start || !bytes.Equal(keys[w.end], keys[w.end-1]) {
				w.groups = append(w.groups, w.end)
			}
		}
		w.groups = append(w.groups, w.end)
		for c, f := range o.functions {
			if err := f(&w, o.chunk.Cols[len(o.columns)+c]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Over) ended() bool { return o.sorted.drained() && len(o.keys) == 0 && o.chunk == nil }

// Tend implements Operator.
func (o *Over) Tend(Inputs) Status { return Status{Ended: o.ended()} }
