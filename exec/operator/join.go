package operator

import (
	"math"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// The ports of a Join.
const (
	leftPort  = 0
	rightPort = 1
)

// Join is a symmetric hash join: a row that comes by either port is kept, and
// paired with what the other side has kept under its key.
//
// It works in rounds. A round takes a bounded number of rows and their
// candidates, which may end inside one row's, tests them together, and leaves
// results to be given. The next round starts once those have left. All of a
// batch is from one side, so the other side's rows stay as they are throughout.
type Join struct {
	KeyedState
	plan      *planner.Join
	sides     [2]joinSide
	condition *expr.Program
	// tested has, for each column of a pair, whether condition reads it.
	tested    []bool
	batchSize int
	batches   Batches

	// totals counts each side's rows under a key, where there is no condition
	// and so that says whether a row has a match.
	totals *keyed.Map[[2]int64]
	// timers has a time, a port and a key for the rows that are to be freed then.
	timers *keyed.Table
	// ages has the keys under which rows may outlive the TTL.
	ages *keyed.Table

	round   joinRound
	results []joinResult

	marks Watermarks
	// watermark is the earliest time that a row of either side can still have, and announced the last that the output has followed.
	watermark, announced int64
	seen                 Moment
	// drained is set once both sides have ended and every timer has gone off.
	drained bool
	key     []byte
}

type joinSide struct {
	columns []types.Type
	key     programs
	queue   Backlog
	// rows has under each key the items: rows in stored form, after their time in an interval join.
	rows *keyed.Bags
	// matches counts the matches of those items, if there is a condition and the side is tracked.
	matches *keyed.Bags
	// tracked is set if the result depends on whether a row of this side has a match.
	tracked, appendOnly, expires bool
	// In an interval join, a row's matches are from lower to upper after its value in the time column.
	time         int
	lower, upper int64
	// beyond is 1 if that column is the end of a window, which for a row that is on time is past the watermark and not at it.
	beyond int64
	taken  int64
}

// NewJoin returns the operator for a node.
func NewJoin(plan *planner.Join, env Env) (_ Operator, err error) {
	j := &Join{
		KeyedState: NewKeyedState(plan.ID, env), plan: plan, batchSize: env.BatchSize,
		marks: NewWatermarks(len(plan.Inputs())), watermark: vector.NoTime, announced: vector.NoTime,
	}
	j.totals = keyed.NewMap(j.space, keyed.Lasting, totalsCodec)
	j.timers, j.ages = keyed.NewTable(j.space, keyed.Timed, nil), keyed.NewTable(j.space, keyed.Expiring, nil)
	for port, key := range [][]scalar.Expr{plan.LeftKey, plan.RightKey} {
		s, input := &j.sides[port], plan.Inputs()[port].Props()
		s.columns, s.appendOnly = input.Types(), input.Stream == types.AppendOnly
		s.rows, s.matches = newByteBags(j.space), newByteBags(j.space)
		if s.key, err = compile(key); err != nil {
			return nil, err
		}
	}
	left, right := &j.sides[leftPort], &j.sides[rightPort]
	left.tracked = plan.Kind != planner.InnerJoin && plan.Kind != planner.RightJoin
	right.tracked = plan.Kind == planner.RightJoin || plan.Kind == planner.FullJoin
	left.expires, right.expires = j.mayExpire(leftPort), j.mayExpire(rightPort)
	if in := plan.Interval; in != nil {
		left.time, left.lower, left.upper = in.LeftTime, in.Lower, in.Upper
		right.time, right.lower, right.upper = in.RightTime, -in.Upper, -in.Lower
		for port, input := range plan.Inputs() {
			if s := &j.sides[port]; !input.Props().Columns[s.time].Watermarked {
				s.beyond = 1
			}
		}
	}
	if plan.Condition != nil {
		j.tested = make([]bool, len(left.columns)+len(right.columns))
		for _, c := range scalar.Columns(plan.Condition) {
			j.tested[c] = true
		}
		j.condition, err = expr.Compile(plan.Condition)
	}
	return j, err
}

// Prepare implements Operator. It adds two columns to b: each row's key, which
// is NULL if it can match nothing, and its item.
func (j *Join) Prepare(port int, b *Batch) {
	if b.Len == 0 {
		return
	}
	s := &j.sides[port]
	s.key.appendTo(b)
	b.DropFailed()
	row, parts := b.Cols[:len(s.columns)], b.Cols[len(s.columns):]
	keys, items := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		for k, part := range parts {
			if keys.Data = vector.AppendSortKey(keys.Data, part, i, false, false); part.IsNull(i) && !j.plan.NullsEqual[k] {
				keys.Nulls.Set(i)
			}
		}
		if j.plan.Interval != nil {
			if items.Data = keyed.AppendTime(items.Data, row[s.time].Ints[i]); row[s.time].IsNull(i) {
				keys.Nulls.Set(i)
			}
		}
		items.Data = vector.AppendRow(items.Data, row, i)
		keys.EndBytes()
		items.EndBytes()
	}
	b.Cols = append(row, keys, items)
}

// Push implements Operator.
func (j *Join) Push(port int, b *Batch) error {
	j.sides[port].queue.Push(b)
	return nil
}

// Pull implements Operator.
func (j *Join) Pull(in Inputs) (*Batch, error) {
	out := j.batches.Get()
	if len(j.results) == 0 {
		if err := j.space.Begin(in.Wall); err != nil {
			return nil, err
		}
		worked, err := j.work(in, out)
		if err != nil || !worked {
			out.Release()
			return nil, err
		}
	}
	j.give(out)
	if out.Seen = j.seen; j.seen == 0 {
		out.Seen = in.Now
	}
	if r := &j.round; r.batch != nil && r.next == r.batch.Len && len(j.results) == 0 {
		if r.batch.Watermark != vector.NoTime {
			j.marks.Note(r.port, shifted(r.batch.Watermark, j.sides[r.port].beyond))
		}
		j.sides[r.port].queue.Pop().Release()
		r.batch = nil
		j.advance(in)
	}
	return out, j.space.Err()
}

// work does one round of what is most urgent, and reports whether there was any.
func (j *Join) work(in Inputs, out *Batch) (bool, error) {
	if j.round.batch == nil {
		j.advance(in)
		if j.expire() || j.free(in, out) {
			return true, nil
		}
		port := j.nextPort(in)
		if len(j.sides[port].queue) == 0 {
			return false, j.space.Err()
		}
		b := j.sides[port].queue[0]
		j.round.start(port, b, j.plan.Emit == planner.EmitAtEnd && j.done(1-port, in))
		j.seen, j.sides[port].taken = b.Seen, j.sides[port].taken+int64(b.Len)
	}
	j.gather(out)
	if err := j.test(out); err != nil {
		return false, err
	}
	j.settle()
	return true, nil
}

// headStart is how many rows the right side of a one-off join is read ahead of the left.
const headStart = 1 << 16

// nextPort chooses the side to take a batch from. A one-off join keeps no more of
// one side once the other has ended. It reads them in step, so that it keeps about
// twice the smaller, and with a small right side the result is in the left's order.
func (j *Join) nextPort(in Inputs) int {
	left, right := &j.sides[leftPort], &j.sides[rightPort]
	if j.plan.Emit != planner.EmitAtEnd {
		if len(right.queue) > 0 {
			return rightPort
		}
	} else if j.done(leftPort, in) || !j.done(rightPort, in) && right.taken < left.taken+headStart {
		return rightPort
	}
	return leftPort
}

// done reports whether every row of a side has been joined.
func (j *Join) done(port int, in Inputs) bool {
	return in.Ports[port].Ended && len(j.sides[port].queue) == 0
}

// Tend implements Operator.
func (j *Join) Tend(in Inputs) Status {
	left, right := j.sides[leftPort].queue, j.sides[rightPort].queue
	status := slices.Concat(left, right).Status(in)
	if j.plan.Emit == planner.EmitAtEnd {
		status.Full, status.Blocked = false, [2]bool{len(left) > 0, len(right) > 0}
	}
	if len(j.results) > 0 || j.announced < j.watermark || status.Ended && !j.drained {
		status.Ended, status.Unsaved = false, status.Unsaved || len(j.results) > 0
		if seen := max(j.seen, 1); status.Oldest == 0 || seen < status.Oldest {
			status.Oldest = seen
		}
	}
	status.Wake = nextExpiry(j.ages, in)
	return status
}

// Close implements Operator.
func (j *Join) Close() {
	for port := range j.sides {
		j.sides[port].queue.Release()
	}
}

// Fingerprint implements Checkpointed.
func (j *Join) Fingerprint() string { return planner.Fingerprint(j.plan) + windowsBelow(j.plan) }

const pairsFormat = 1

// Save implements Checkpointed.
func (j *Join) Save() []byte {
	var e codec.Encoder
	e.Uint(pairsFormat)
	e.Int(j.watermark)
	for _, mark := range j.marks {
		e.Int(mark)
	}
	return e.Data
}

// Restore implements Checkpointed.
func (j *Join) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+j.plan.ID, data)
	d.Version(pairsFormat)
	j.watermark = d.Int()
	for port := range j.marks {
		j.marks[port] = d.Int()
	}
	return d.Finish()
}

// shifted returns time+by, or the end of the range that it would pass.
func shifted(time, by int64) int64 {
	switch sum := time + by; {
	case by > 0 && sum < time:
		return math.MaxInt64
	case by < 0 && sum > time:
		return math.MinInt64
	default:
		return sum
	}
}
