package operator

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/versions"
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
	parking   *parking
	// joined is the watermark of the facts that have left the queue.
	joined int64
	counts joinCounter
}

// JoinConfig is what a join needs besides its plan.
type JoinConfig struct {
	// Store is nil if the join is never restored.
	Store *state.Store
	// QueueRows is how many waiting facts make the queue full.
	QueueRows int
	// Reject is given the dimension's changes that cannot be applied.
	Reject Rejecter
	Log    *slog.Logger
}

// NewTemporalJoin compiles a join and loads its dimension from the store.
func NewTemporalJoin(plan *planner.TemporalJoin, c JoinConfig) (*TemporalJoin, error) {
	j := &TemporalJoin{plan: plan, queueRows: c.QueueRows, joined: vector.NoTime}
	j.counts.log, j.counts.newest = c.Log.With("dimension", plan.Dimension.Table.Name), vector.NoTime
	j.queue.columns = append(plan.Fact.Props().Types(), types.Of(types.Bytea))
	j.queue.shape = fmt.Sprintf("%s, joined by the columns %v", plan.Fact.Props().Schema(), inputsOf(plan.FactKey...))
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
	if j.parking, err = openParking(plan.ID, plan.Dimension.Table.Policy.MissWait, j.queue.columns, c.Store); err != nil {
		return nil, err
	}
	j.dimension, err = newDimension(plan, c.Store, c.Reject)
	return j, err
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
	keys := encodeKeys(b, j.factKey)
	b.Cols = append(b.Cols, keys)
	if j.factTime != nil {
		b.Cols = append(b.Cols, j.factTime.Eval(&b.Batch))
	}
	b.DropFailed()
}

// encodeKeys returns the key of each row, or NULL if a part of it is.
func encodeKeys(b *Batch, parts programs) *vector.Vector {
	n := len(b.Cols)
	columns := parts.appendTo(b)
	keys := b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		var ok bool
		if keys.Data, ok = vector.AppendKey(keys.Data, columns, i); !ok {
			keys.Nulls.Set(i)
		}
		keys.EndBytes()
	}
	b.Cols = b.Cols[:n]
	return keys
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
	return err
}

// Pull implements Operator.
func (j *TemporalJoin) Pull(in Inputs) (*Batch, error) {
	dimension := in.Ports[planner.DimensionPort]
	if j.parking.len() > 0 && !dimension.MidTransaction {
		if b, err := j.parking.take(dimension, in.Waived, j.queueRows/4); b != nil || err != nil {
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
	b := j.queue.take(n)
	j.park(b, j.joined, dimension)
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
	deadline := b.Seen.Add(j.plan.Dimension.Table.Policy.MaxWait)
	if deadline != Eventually && b.Seen <= in.Waived {
		deadline = min(deadline, in.Waived)
	}
	keys, times := j.keysAndTimes(b)
	if times == nil || dimension.Current >= deadline {
		return b.Len, Status{}
	}
	n := 0
	for n < b.Len && (times.Ints[n] < dimension.Watermark || times.IsNull(n) || keys.IsNull(n)) {
		n++
	}
	if n > 0 {
		return n, Status{}
	}
	return 0, Status{Hold: HeldWatermark, Needs: deadline, Time: times.Ints[0]}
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
	history := j.plan.Dimension.Table.Policy.History
	if !j.plan.Prunes || history == planner.Forever {
		return s
	}
	watermark := j.watermark()
	if facts.IdleSince != 0 && empty && in.Now >= facts.IdleSince.Add(history) {
		watermark = max(watermark, in.Ports[planner.DimensionPort].Watermark)
	}
	if watermark != vector.NoTime {
		j.dimension.index.Advance(min(watermark, in.Wall) - history.Microseconds())
	}
	s.Changed, s.Wake = j.dimension.prune(in.Now)
	return s
}

// LimitHistory tells the join that its dimension's source may have dropped the
// versions that were superseded before horizon.
func (j *TemporalJoin) LimitHistory(horizon int64) {
	if j.factTime != nil {
		j.dimension.index.Advance(horizon)
	}
}

// Close implements Operator.
func (j *TemporalJoin) Close() {
	for first := j.queue.first(); first != nil; first = j.queue.first() {
		j.queue.take(first.Len).Release()
	}
	j.dimension.index.Close()
}

// Stats describes the join so far.
func (j *TemporalJoin) Stats() JoinStats {
	return JoinStats{
		ID: j.plan.ID, Dimension: j.plan.Dimension.Table.Name, JoinCounts: j.counts.JoinCounts,
		Waiting: int64(j.queue.rows + j.parking.len()), Keys: int64(j.dimension.index.Keys()), Bytes: j.dimension.index.Size(),
	}
}

// Fingerprint implements Checkpointed.
func (j *TemporalJoin) Fingerprint() string {
	columns := j.plan.Dimension.Columns
	var key []string
	for _, c := range inputsOf(j.plan.DimensionKey...) {
		key = append(key, columns[c].Name)
	}
	version := "processing time"
	if j.factTime != nil {
		version = columns[j.plan.VersionTime].Name
	}
	return fmt.Sprintf("the columns %s with the key (%s), versioned by %s", j.plan.Dimension.Schema(), strings.Join(key, ", "), version)
}

// inputsOf lists the columns that each expression reads, in turn.
func inputsOf(exprs ...scalar.Expr) []int {
	var columns []int
	for _, e := range exprs {
		columns = append(columns, scalar.Columns(e)...)
	}
	return columns
}

const joinFormat = 1

// Save implements Checkpointed.
func (j *TemporalJoin) Save() []byte {
	var e codec.Encoder
	e.Uint(joinFormat)
	for _, field := range slices.Concat([]*int64{&j.joined}, j.counts.fields()) {
		e.Int(*field)
	}
	e.Int(j.dimension.index.Horizon())
	j.dimension.truncates.save(&e)
	j.dimension.carrier.save(&e)
	j.queue.save(&e)
	return e.Data
}

// Restore implements Checkpointed. The facts that were waiting are seen anew.
func (j *TemporalJoin) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+j.plan.ID, data)
	d.Version(joinFormat)
	for _, field := range slices.Concat([]*int64{&j.joined}, j.counts.fields()) {
		*field = d.Int()
	}
	j.dimension.index.Advance(d.Int())
	j.dimension.truncates.restore(d)
	j.dimension.carrier.restore(d)
	j.recallParked()
	if err := j.queue.restore(d, Now(), j.parking.len()); err != nil {
		return fmt.Errorf("the state of %q cannot be kept: %w", j.plan.ID, err)
	}
	return d.Finish()
}

func keyList(v *vector.Vector) versions.Keys { return versions.Keys{Offsets: v.Offsets, Data: v.Data} }
