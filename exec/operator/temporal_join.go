package operator

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// TemporalJoin gives each fact the version of its key that was in force at the
// fact's time, or the latest one.
//
// Facts wait in a short queue, in the order in which they came, and the first
// of them leaves when two rules allow it:
//
//  1. The dimension is current as of the moment that the fact was seen.
//  2. By event time, the dimension's watermark is past the fact's time, or the
//     dimension is current as of join.max-wait after that moment.
//
// Under join.miss-wait, one whose key is then absent is parked, and others overtake it.
//
// A full queue pauses the facts' reader, so the rest wait in their log.
// Dimension changes are never held. They are applied between probes, which
// lets all workers read one index without locks.
type TemporalJoin struct {
	plan      *planner.TemporalJoin
	factKey   programs
	factTime  *expr.Program // nil for processing time
	condition *expr.Program // nil if ON has only the key
	dimension *dimension
	queue     factQueue
	queueRows int
	shared    bool
	parking   *parking
	// recall is nil unless facts can change, and secondary unless they are joined by other columns than the key.
	recall    *recall
	secondary *secondary
	batches   Batches
	// joined is the watermark of the facts that have left the queue.
	joined int64
	counts joinCounter
}

// JoinConfig is what a join needs besides its plan.
type JoinConfig struct {
	// Account is where the dimension asks for memory.
	Account *memory.Account
	// Store is nil if the join is never restored.
	Store *state.Store
	// Scratch, which a join with an Account and no Store needs, returns a store to spill to.
	Scratch func() (*state.Store, error)
	// QueueRows is how many waiting facts make the queue full.
	QueueRows int
	// Shared is set if the facts are those of a group.
	Shared bool
	// Reject is given the dimension's changes that cannot be applied.
	Reject Rejecter
	Log    *slog.Logger
}

// NewTemporalJoin compiles a join and loads its dimension from the store.
func NewTemporalJoin(plan *planner.TemporalJoin, c JoinConfig) (*TemporalJoin, error) {
	j := &TemporalJoin{plan: plan, queueRows: c.QueueRows, shared: c.Shared, joined: vector.NoTime}
	j.counts.log, j.counts.newest = c.Log.With("dimension", plan.Name), vector.NoTime
	j.queue.columns = append(plan.Fact.Props().Types(), types.Of(types.Bytea))
	j.queue.shape = fmt.Sprintf("%s, joined by the columns %v", plan.Fact.Props().Schema(), inputsOf(plan.FactKey...))
	if facts := plan.Fact.Props(); facts.Stream != types.AppendOnly {
		j.recall = &recall{store: c.Store, prefix: RecallKeyspace(plan.ID), key: facts.Key, touched: map[string][]given{}}
		j.queue.changing = true
	}
	var err error
	if j.factKey, err = compile(plan.FactKey); err != nil {
		return nil, err
	}
	if plan.Time != nil {
		j.queue.columns = append(j.queue.columns, plan.Time.Type())
		j.queue.shape += fmt.Sprintf(" as of %v", inputsOf(plan.Time))
		if j.factTime, err = expr.Compile(plan.Time); err != nil {
			return nil, err
		}
	}
	if plan.Condition != nil {
		if j.condition, err = expr.Compile(plan.Condition); err != nil {
			return nil, err
		}
	}
	if j.parking, err = openParking(plan.ID, plan.Policy.MissWait, j.queue.columns, j.queue.changing, c.Store); err != nil {
		return nil, err
	}
	if j.dimension, err = newDimension(plan, c); err != nil || plan.RowKey == nil || plan.Every {
		return j, err
	}
	j.secondary = newSecondary(j.dimension.index, j.dimension.columns, inputsOf(plan.DimensionKey...), plan.NullKeys)
	j.secondary.arrived = func(value []byte) {
		if len(j.parking.byKey) > 0 {
			j.parking.call(value, Now())
		}
	}
	return j, nil
}

// Prepare implements Operator. A fact gets its key, and then its time, as further columns.
func (j *TemporalJoin) Prepare(port int, b *Batch) {
	if b.Len == 0 {
		return
	}
	if port == planner.DimensionPort {
		j.dimension.prepare(b)
		return
	}
	keys := encodeKeys(b, j.factKey, j.plan.NullKeys)
	b.Cols = append(b.Cols, keys)
	if j.factTime != nil {
		b.Cols = append(b.Cols, j.factTime.Eval(&b.Batch))
	}
	b.DropFailed()
}

// keysAndTimes returns the columns that Prepare added. There are no times by processing time.
func (j *TemporalJoin) keysAndTimes(b *Batch) (keys, times *vector.Vector) {
	if j.factTime == nil {
		return b.Cols[len(b.Cols)-1], nil
	}
	return b.Cols[len(b.Cols)-2], b.Cols[len(b.Cols)-1]
}

// Push implements Operator.
func (j *TemporalJoin) Push(port int, b *Batch) error {
	if port == planner.FactPort {
		j.queue.push(b)
		return nil
	}
	defer b.Release()
	late, err := j.dimension.apply(b, j.counts.newest)
	j.counts.addLate(late)
	j.callParked(b)
	j.dimension.index.Trim()
	// A row that could not be read may have been taken for a bad record.
	return cmp.Or(j.dimension.index.Err(), err)
}

// Pull implements Operator.
func (j *TemporalJoin) Pull(in Inputs) (*Batch, error) {
	b, err := j.pull(in)
	if b != nil && err == nil {
		err = j.dimension.index.Ready()
	}
	return b, cmp.Or(j.dimension.index.Err(), err)
}

func (j *TemporalJoin) pull(in Inputs) (*Batch, error) {
	if first := j.queue.first(); j.plan.Every && first != nil && first.Len > 0 {
		if !in.Ports[planner.DimensionPort].Ended {
			return nil, nil
		}
		return j.travel(first)
	}
	b, err := j.release(in)
	if b == nil || err != nil || !j.pairs() {
		return b, err
	}
	return j.pair(b)
}

// release returns the next facts that may leave, or nil.
func (j *TemporalJoin) release(in Inputs) (*Batch, error) {
	dimension := in.Ports[planner.DimensionPort]
	if j.parking.len() > 0 && !dimension.MidTransaction {
		limit := j.queueRows / 4
		if j.secondary != nil {
			limit = max(1, limit/max(1, j.secondary.most))
		}
		if b, err := j.parking.take(dimension, in.Waived, limit); b != nil || err != nil {
			if b != nil {
				b.Watermark = j.watermark()
			}
			return b, err
		}
	}
	first := j.queue.first()
	if first == nil {
		return nil, nil
	}
	n, _ := j.releasable(first, in)
	if n == 0 && first.Len > 0 {
		return nil, nil
	}
	b := j.queue.take(j.recordEnd(first, j.affordable(first, n)))
	if err := j.park(b, j.joined, dimension); err != nil {
		return nil, err
	}
	j.joined = max(j.joined, b.Watermark)
	b.Watermark = j.watermark()
	return b, nil
}

// releasable returns how many of the first rows of b may leave, and if none may, why.
func (j *TemporalJoin) releasable(b *Batch, in Inputs) (int, Status) {
	dimension := in.Ports[planner.DimensionPort]
	if dimension.Ended || b.Len == 0 {
		return b.Len, Status{}
	}
	if dimension.Current < b.Seen || dimension.MidTransaction {
		return 0, Status{Hold: HeldAtGate, Needs: b.Seen}
	}
	deadline := b.Seen.Add(j.plan.Policy.MaxWait)
	if deadline != Eventually && b.Seen <= in.Waived {
		deadline = min(deadline, in.Waived)
	}
	keys, times := j.keysAndTimes(b)
	if times == nil || dimension.Current >= deadline {
		return b.Len, Status{}
	}
	n := 0
	for n < b.Len && (times.Ints[n] < dimension.Watermark || times.IsNull(n) || keys.IsNull(n) || b.Kind(n).Removes()) {
		n++
	}
	held := n
	if n > 0 && b.Kind(n-1) == vector.UpdateBefore {
		n--
	}
	if n = j.recordStart(b, n); n > 0 {
		return n, Status{}
	}
	return 0, Status{Hold: HeldWatermark, Needs: deadline, Time: times.Ints[held]}
}

// Tend implements Operator. The horizon moves here, and not in Pull, so that no
// fact is judged by a watermark that came after it.
func (j *TemporalJoin) Tend(in Inputs) Status {
	var s Status
	if first := j.queue.first(); first != nil {
		_, s = j.releasable(first, in)
	}
	s.Waiting, s.Oldest = int64(j.queue.rows), j.queue.oldest()
	s.Full = j.queue.rows >= j.queueRows || len(j.queue.entries) >= maxQueuedBatches
	facts := in.Ports[planner.FactPort]
	if s.Parked = int64(j.parking.len()); s.Parked > 0 {
		_, s.Due = j.parking.due(in.Waived)
	}
	empty := s.Oldest == 0 && s.Parked == 0
	s.Ended = facts.Ended && empty
	j.advance(in, empty)
	s.Changed, s.Wake = j.dimension.tend(in.Now)
	return s
}

// advance moves the horizon. The join is empty if it holds no fact.
func (j *TemporalJoin) advance(in Inputs, empty bool) {
	facts, history := in.Ports[planner.FactPort], j.plan.Policy.History
	if !j.plan.Prunes || history == planner.Forever {
		return
	}
	watermark := j.watermark()
	if j.shared {
		watermark, facts = in.Group.Watermark, in.Group
	}
	if facts.IdleSince != 0 && empty && in.Now >= facts.IdleSince.Add(history) {
		watermark = max(watermark, in.Ports[planner.DimensionPort].Watermark)
	}
	if watermark != vector.NoTime {
		j.dimension.index.Advance(min(watermark, in.Wall) - history.Microseconds())
	}
}

// Parks reports whether a fact may wait aside for its key.
func (j *TemporalJoin) Parks() bool { return j.parking.wait > 0 }

// LimitHistory tells the join that its dimension's source may have dropped the
// versions that were superseded before horizon.
func (j *TemporalJoin) LimitHistory(horizon int64) {
	if j.factTime != nil {
		j.dimension.index.Advance(horizon)
	}
}

// Close implements Operator.
func (j *TemporalJoin) Close() {
	j.DropWaiting()
	j.dimension.index.Close()
}

// Stats describes the join so far.
func (j *TemporalJoin) Stats() JoinStats {
	return JoinStats{
		ID: j.plan.ID, Dimension: j.plan.Name, JoinCounts: j.counts.JoinCounts,
		Waiting: int64(j.queue.rows + j.parking.len()), Keys: int64(j.dimension.index.Keys()), Bytes: j.dimension.index.Size(),
		ResidentKeys: int64(j.dimension.index.Resident()),
	}
}
