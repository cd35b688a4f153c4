package operator

import (
	"math"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// Rank keeps the first rows of each partition. It applies a run of changes, and
// then gives the difference that they made to each partition that they touched.
//
// Of an append-only input it keeps only the rows that can still be ranked. If
// that is one, it is single: the row is in the partition's own value, and no bag is used.
type Rank struct {
	KeyedState
	plan               *planner.Rank
	columns            []types.Type
	appendOnly, single bool
	// closesByOrder is set if the watermark closes a partition when it reaches its first row.
	closesByOrder bool
	batchSize     int
	batches       Batches

	partitions *keyed.Map[rankPartition]
	items      *keyed.Bags
	// timers has the time at which each open partition closes, and its key.
	timers *keyed.Table
	// arrivals counts the rows that have been put in bags.
	arrivals  uint64
	watermark int64

	queue Backlog
	// next is the first row of queue[0] that has not been applied.
	next    int
	closing rankClosing
	// drained is set once the input has ended and every partition is closed.
	drained bool

	out             rankOutput
	touched         []rankTouch
	before, after   []rankedItem
	surplus, wanted [][]byte
	slots           []keyed.Slot
	added           []int32
	scratch         []byte
	// read keeps the loads of prefetch from being optimized away.
	read int
}

// rankPartition is what a Rank knows of a partition.
type rankPartition struct {
	// If it is full, data has up to split the sort key of its last ranked row, or of a
	// later one. In a single Rank the rest is that row, in stored form.
	data       []byte
	split      uint32
	full, done bool
	// due is the time of its timer, which it has if timed is set, and had if done is.
	timed bool
	due   int64
	// credit is how many more rows it takes before its bag is trimmed, while it waits to close.
	credit int64
	// touch is 1 more than its place among the touched, or 0.
	touch int
}

var rankPartitionCodec = keyed.Codec[rankPartition]{
	Append: func(dst []byte, p *rankPartition) []byte {
		e := codec.Encoder{Data: dst}
		e.Bytes(p.data[:p.split])
		e.Bytes(p.data[p.split:])
		e.Bool(p.full)
		e.Bool(p.done)
		if e.Bool(p.timed); p.timed || p.done {
			e.Int(p.due)
			e.Int(p.credit)
		}
		return e.Data
	},
	Load: func(p *rankPartition, stored []byte) error {
		d := codec.NewDecoder("the state of a rank", stored)
		order, row := d.Bytes(), d.Bytes()
		p.data, p.split = append(append(make([]byte, 0, len(order)+len(row)), order...), row...), uint32(len(order))
		if p.full, p.done, p.timed = d.Bool(), d.Bool(), d.Bool(); p.timed || p.done {
			p.due, p.credit = d.Int(), d.Int()
		}
		return d.Finish()
	},
	Size: func(p *rankPartition) int { return 56 + cap(p.data) },
}

const rowNumber = "row_number"

// NewRank returns the operator for a node.
func NewRank(plan *planner.Rank, env Env) (Operator, error) {
	input := plan.Input.Props()
	r := &Rank{
		KeyedState: NewKeyedState(plan.ID, env), plan: plan, columns: input.Types(),
		appendOnly: input.Stream == types.AppendOnly, batchSize: env.BatchSize, watermark: vector.NoTime,
	}
	r.single = r.appendOnly && plan.Function == rowNumber && plan.Last == 1
	if r.single && len(plan.Order) == 0 && !plan.NewestFirst && plan.Emit != planner.EmitOnClose {
		return newFirstRows(plan, r.KeyedState, env), nil
	}
	r.closesByOrder = plan.Emit == planner.EmitOnClose && len(plan.Order) > 0 && plan.Order[0].Column == plan.Close.Column
	kind := keyed.Lasting
	if r.appendOnly && (plan.Emit == planner.EmitChanges || r.closesByOrder) {
		kind = keyed.Expiring
	}
	r.partitions = keyed.NewMap(r.space, kind, rankPartitionCodec)
	r.items, r.timers = newByteBags(r.space), keyed.NewTable(r.space, keyed.Timed, nil)
	return r, nil
}

// appendPartitions adds two columns to b: the key of each row's partition, and its hash.
func appendPartitions(b *Batch, partition []int) {
	keys, hashes := sortKeys(b, ascending(partition)), b.NewVector(types.Of(types.Int8))
	keyed.Hashes(hashes, keys)
	b.Cols = append(b.Cols, keys, hashes)
}

// Prepare implements Operator. It adds the partitions to b, and then the sort keys.
func (r *Rank) Prepare(_ int, b *Batch) {
	if b.Len > 0 {
		appendPartitions(b, r.plan.Partition)
		b.Cols = append(b.Cols, sortKeys(b, r.plan.Order))
	}
}

// Push implements Operator.
func (r *Rank) Push(_ int, b *Batch) error {
	r.queue.Push(b)
	return nil
}

// Pull implements Operator.
func (r *Rank) Pull(in Inputs) (*Batch, error) {
	if err := r.space.Begin(in.Wall); err != nil {
		return nil, err
	}
	expired := r.partitions.Expired(r.runLength(r.batchSize))
	if len(expired) == 0 && len(r.queue) == 0 && (r.drained || !in.Ports[0].Ended) {
		return nil, r.space.Err()
	}
	out := r.batches.Get()
	if out.Seen = in.Now; len(r.queue) > 0 {
		out.Seen = r.queue[0].Seen
	}
	r.out.start(out, r.plan.Stream != types.AppendOnly)
	switch {
	case len(expired) > 0:
		r.expire(expired)
	case len(r.queue) > 0:
		r.work(r.queue[0], out)
	default:
		r.drained = r.closeDue(math.MaxInt64)
	}
	return out, r.space.Err()
}

// work goes on with a batch: with its rows, and then with what its watermark closes.
func (r *Rank) work(in, out *Batch) {
	if r.plan.Emit == planner.EmitChanges {
		out.Origin, r.out.records = in.Origin.share(), in.Records
	}
	if r.next == 0 && r.plan.Emit == planner.EmitOnClose {
		out.Late = r.dropLate(in)
	}
	if r.apply(in); r.next < in.Len {
		return
	}
	if r.plan.Emit == planner.EmitOnClose {
		if r.watermark = max(r.watermark, in.Watermark); !r.closeDue(r.watermark) {
			return
		}
	}
	out.Watermark, r.next = in.Watermark, 0
	r.queue.Pop().Release()
}

// Complete implements Operator.
func (r *Rank) Complete(b *Batch) {
	rows, ranks := b.Cols[0], b.Cols[1]
	b.Cols = b.Cols[:0]
	if appendDecoded(b, rows, r.columns); r.plan.Numbered {
		b.Cols = append(b.Cols, ranks)
	}
	// A row with a key of its own may have gone to another rank or partition.
	if b.Err == nil && !r.single && (len(r.plan.SpareKey()) > 0 || !r.byPlace() && (len(r.plan.Key) > 0 || r.plan.Single)) {
		netChanges(b, r.plan.Props())
	}
}

// Tend implements Operator.
func (r *Rank) Tend(in Inputs) Status {
	status := r.queue.Status(in)
	if status.Ended && !r.drained {
		status = Status{Oldest: 1, Unsaved: r.closing.timer != nil}
	}
	status.Wake = nextExpiry(r.partitions.Table, in)
	return status
}

// Close implements Operator.
func (r *Rank) Close() { r.queue.Release() }

// Fingerprint implements Checkpointed.
func (r *Rank) Fingerprint() string { return planner.Fingerprint(r.plan) + windowsBelow(r.plan) }

const rankFormat = 1

// Save implements Checkpointed.
func (r *Rank) Save() []byte {
	var e codec.Encoder
	e.Uint(rankFormat)
	e.Uint(r.arrivals)
	e.Int(r.watermark)
	return e.Data
}

// Restore implements Checkpointed.
func (r *Rank) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+r.plan.ID, data)
	d.Version(rankFormat)
	r.arrivals, r.watermark = d.Uint(), d.Int()
	return d.Finish()
}

// rankOutput fills a batch with two columns for Complete: rows in stored form, and their ranks.
type rankOutput struct {
	*Batch
	rows, ranks *vector.Vector
	retracts    bool
	// records are those of the batch that causes the changes, if that has any.
	records []int32
}

func (o *rankOutput) start(b *Batch, retracts bool) {
	*o = rankOutput{Batch: b, rows: b.AddColumn(types.Of(types.Bytea)), ranks: b.AddColumn(types.Of(types.Int8)), retracts: retracts}
}

func (o *rankOutput) add(kind vector.ChangeKind, row []byte, rank int64, cause int) {
	o.rows.AppendBytes(row)
	if o.ranks.Ints, o.Len = append(o.ranks.Ints, rank), o.Len+1; o.retracts {
		o.Changes = append(o.Changes, vector.Change{Kind: kind, Time: vector.NoTime})
	}
	if len(o.records) > 0 {
		o.Records = append(o.Records, o.records[cause])
	}
}
