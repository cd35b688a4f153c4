package operator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// joinCase is a join on k, if keyed, and on left v <= right v, if conditional.
type joinCase struct {
	kind                           planner.JoinKind
	emit                           planner.Emit
	keyed, nullsEqual, conditional bool
	streams                        [2]types.Stream
	interval                       *planner.Interval
}

func randomJoin(random *rand.Rand, emit planner.Emit) joinCase {
	return joinCase{
		kind: planner.JoinKind(random.IntN(7)), emit: emit,
		keyed: random.IntN(4) > 0, nullsEqual: random.IntN(2) == 0, conditional: random.IntN(2) == 0,
	}
}

func (c joinCase) plan(t testing.TB) *planner.Join {
	n := &planner.Join{ID: "pairs", Left: tupleInput(c.streams[0]), Right: tupleInput(c.streams[1]), Kind: c.kind, Emit: c.emit, Interval: c.interval}
	if c.emit == planner.EmitChanges && (c.streams != [2]types.Stream{} || c.kind != planner.InnerJoin && c.kind != planner.SemiJoin) {
		n.Stream = types.Retracting
	}
	if c.keyed {
		n.LeftKey, n.RightKey, n.NullsEqual = []scalar.Expr{bigintAt(kAt)}, []scalar.Expr{bigintAt(kAt)}, []bool{c.nullsEqual}
	}
	var err error
	if c.conditional {
		n.Condition, err = scalar.Apply("<=", 0, bigintAt(vAt), bigintAt(tupleWidth+vAt))
	} else if c.interval != nil {
		n.Condition, err = scalar.Apply("<=", 0, scalar.Bigint(0), scalar.Bigint(1))
	}
	require.NoError(t, err)
	return n
}

func joinRig(t testing.TB, plan *planner.Join, env Env) *streamRig {
	return newStreamRig(t, plan, env, func(env Env) (Operator, error) { return NewJoin(plan, env) })
}

func (c joinCase) matches(l, r tuple) bool {
	return (!c.keyed || l[kAt] == r[kAt] && (c.nullsEqual || l[kAt] != missing)) &&
		(!c.conditional || l[vAt] <= r[vAt] && l[vAt] != missing) &&
		(c.interval == nil || l[tAt] != missing && r[tAt] != missing && r[tAt]-l[tAt] >= c.interval.Lower && r[tAt]-l[tAt] <= c.interval.Upper)
}

func paired(l, r tuple) tuple {
	copy(l[tupleWidth:], r[:])
	return l
}

var padding = tuple{missing, missing, missing, missing}

// naive joins by nested loops.
func (c joinCase) naive(left, right []tuple) (rows []tuple) {
	met := make([]bool, len(right))
	for _, l := range left {
		matched := false
		for i, r := range right {
			if c.matches(l, r) {
				if matched, met[i] = true, true; c.kind.Pairs() {
					rows = append(rows, paired(l, r))
				}
			}
		}
		switch {
		case c.kind == planner.MarkJoin && matched:
			rows = append(rows, paired(l, tuple{1}))
		case c.kind == planner.MarkJoin, c.kind == planner.SemiJoin && matched, c.kind == planner.AntiJoin && !matched:
			rows = append(rows, l)
		case (c.kind == planner.LeftJoin || c.kind == planner.FullJoin) && !matched:
			rows = append(rows, paired(l, padding))
		}
	}
	for i, r := range right {
		if (c.kind == planner.RightJoin || c.kind == planner.FullJoin) && !met[i] {
			rows = append(rows, paired(padding, r))
		}
	}
	return rows
}

func TestJoinFollowsChangesAsNestedLoopsDo(t *testing.T) {
	seeded(t, 150, func(t *testing.T, random *rand.Rand) {
		c, unique := randomJoin(random, planner.EmitChanges), random.IntN(2) == 0
		var sources [2]tupleSource
		for port := range sources {
			c.streams[port] = types.Stream(random.IntN(2))
			sources[port] = tupleSource{random: random, changes: c.streams[port] == types.Retracting, unique: unique}
		}
		plan := c.plan(t)
		if unique && !c.kind.Pairs() {
			plan.Key = []int{idAt}
		} else if unique {
			plan.Key = []int{idAt, tupleWidth + idAt}
		}
		rig := joinRig(t, plan, randomEnv(random, true))
		for range 12 {
			for range 1 + random.IntN(2) {
				port := random.IntN(2)
				rig.push(port, vector.NoTime, sources[port].next()...)
			}
			if random.IntN(4) == 0 {
				rig.restart()
			}
			rig.drain()
			rig.expect(c.naive(sources[0].rows, sources[1].rows))
		}
		if c.streams != [2]types.Stream{types.Retracting, types.Retracting} {
			return
		}
		for port, source := range sources {
			for _, row := range source.rows {
				rig.push(port, vector.NoTime, tupleChange{vector.Delete, row})
			}
		}
		rig.end()
		rig.expect(nil)
		require.Zero(t, rig.keys())
	})
}

func TestOneOffJoinGivesWhatNestedLoopsDoWhicheverSideEndsFirst(t *testing.T) {
	seeded(t, 150, func(t *testing.T, random *rand.Rand) {
		c := randomJoin(random, planner.EmitAtEnd)
		rig := joinRig(t, c.plan(t), randomEnv(random, false))
		sources := [2]tupleSource{{random: random}, {random: random}}
		rig.op.(*Join).sides[rightPort].taken = headStart - random.Int64N(20)
		for range 16 {
			if port := random.IntN(2); !rig.in.Ports[port].Ended {
				rig.push(port, vector.NoTime, sources[port].next()...)
				rig.in.Ports[port].Ended = random.IntN(8) == 0
			}
			rig.drain()
		}
		rig.end()
		rig.expect(c.naive(sources[0].rows, sources[1].rows))
	})
}

func TestIntervalJoinFreesRowsAndStaysBehindThem(t *testing.T) {
	seeded(t, 100, func(t *testing.T, random *rand.Rand) {
		c, lower := randomJoin(random, planner.EmitOnClose), random.Int64N(12)-8
		c.interval = &planner.Interval{LeftTime: tAt, RightTime: tAt, Lower: lower, Upper: lower + random.Int64N(8)}
		rig := joinRig(t, c.plan(t), randomEnv(random, true))
		rig.check = func(row tuple) {
			for _, at := range []int{tAt, tupleWidth + tAt} {
				require.False(t, row[at] > 0 && row[at] < rig.watermark, "%v is behind the watermark %d", row, rig.watermark)
			}
		}
		source, marks := tupleSource{random: random}, [2]int64{100, 100}
		var rows [2][]tuple
		for range 20 {
			port := random.IntN(2)
			changes := source.next()
			for i := range changes {
				if changes[i].row[tAt] = marks[port] + random.Int64N(6); random.IntN(20) == 0 {
					changes[i].row[tAt] = missing
				}
				rows[port] = append(rows[port], changes[i].row)
			}
			marks[port] += random.Int64N(4)
			if rig.push(port, marks[port], changes...); random.IntN(4) == 0 {
				rig.restart()
			}
			rig.drain()
		}
		if random.IntN(2) == 0 {
			rig.push(leftPort, 1000)
			rig.in.Ports[rightPort].IdleSince = 1
			rig.drain()
			rig.push(rightPort, 1000, inserted(tuple{tAt: 900})...)
			rig.drain()
			require.EqualValues(t, 1, rig.late)
			require.Greater(t, rig.watermark, int64(980))
		} else {
			rig.end()
			require.Zero(t, rig.late)
		}
		rig.expect(c.naive(rows[0], rows[1]))
		require.Zero(t, rig.keys())
	})
}

var bothRetract = [2]types.Stream{types.Retracting, types.Retracting}

func roomyEnv() Env { return Env{Durable: true, BatchSize: 64, Memory: 1 << 30} }

func TestJoinGivesAnUpdateOfEitherSideAsOne(t *testing.T) {
	plan := joinCase{kind: planner.LeftJoin, keyed: true, streams: bothRetract}.plan(t)
	plan.Key = []int{idAt}
	rig := joinRig(t, plan, roomyEnv())
	order, old, changed := tuple{1, 7}, tuple{2, 7, 10}, tuple{2, 7, 11}
	rig.push(leftPort, vector.NoTime, inserted(order)...)
	rig.drain()
	rig.push(rightPort, vector.NoTime, inserted(old)...)
	rig.drain()
	require.Equal(t, []tupleChange{{vector.UpdateBefore, paired(order, padding)}, {vector.UpdateAfter, paired(order, old)}}, rig.changes)
	rig.push(rightPort, vector.NoTime, tupleChange{vector.UpdateBefore, old}, tupleChange{vector.UpdateAfter, changed})
	rig.drain()
	require.Equal(t, []tupleChange{{vector.UpdateBefore, paired(order, old)}, {vector.UpdateAfter, paired(order, changed)}}, rig.changes)
}

func TestJoinTakesARetractionThatOvertookItsRow(t *testing.T) {
	rig := joinRig(t, joinCase{kind: planner.FullJoin, keyed: true, streams: bothRetract}.plan(t), roomyEnv())
	rig.push(leftPort, vector.NoTime, tupleChange{vector.Delete, tuple{1, 7}})
	rig.drain()
	rig.push(rightPort, vector.NoTime, inserted(tuple{2, 7})...)
	rig.push(leftPort, vector.NoTime, inserted(tuple{1, 7})...)
	rig.drain()
	rig.expect([]tuple{paired(padding, tuple{2, 7})})
}

func TestJoinGivesTheMatchesOfAHotKeyInBoundedBatches(t *testing.T) {
	const many = 5000
	for _, distinct := range []int64{1, many} {
		rig := joinRig(t, joinCase{keyed: true}.plan(t), roomyEnv())
		for i := range int64(many) {
			rig.push(rightPort, vector.NoTime, inserted(tuple{i % distinct})...)
			rig.drain()
		}
		rig.push(leftPort, vector.NoTime, inserted(tuple{})...)
		for given := 0; given < many; {
			require.True(t, rig.op.Tend(rig.in).Full)
			n := rig.pull()
			require.True(t, n > 0 && n <= 4*rig.env.BatchSize, "a batch of %d", n)
			given += n
		}
		require.Len(t, rig.live, int(distinct))
	}
}

func TestJoinRejectsARowWhoseConditionFails(t *testing.T) {
	plan := joinCase{kind: planner.LeftJoin, streams: bothRetract}.plan(t)
	quotient, err := scalar.Apply("/", 0, bigintAt(vAt), bigintAt(tupleWidth+vAt))
	require.NoError(t, err)
	plan.Condition, err = scalar.Apply(">", 0, quotient, scalar.Bigint(0))
	require.NoError(t, err)
	rig := joinRig(t, plan, roomyEnv())
	rig.push(rightPort, vector.NoTime, inserted(tuple{1}, tuple{2}, tuple{3, 0, 1})...)
	rig.push(leftPort, vector.NoTime, inserted(tuple{4, 0, 1})...)
	rig.drain()
	require.EqualValues(t, 1, rig.rejects)
	rig.expect([]tuple{paired(tuple{4, 0, 1}, tuple{3, 0, 1})})
}

func TestJoinForgetsOnlyAppendedRowsAfterTheTTL(t *testing.T) {
	for _, right := range []types.Stream{types.AppendOnly, types.Retracting} {
		env := roomyEnv()
		env.TTL = time.Minute
		rig := joinRig(t, joinCase{kind: planner.LeftJoin, keyed: true, streams: [2]types.Stream{types.AppendOnly, right}}.plan(t), env)
		rig.push(rightPort, vector.NoTime, inserted(tuple{1})...)
		rig.push(leftPort, vector.NoTime, inserted(tuple{2})...)
		require.NotZero(t, rig.drain().Wake)
		rig.in.Wall += 2 * time.Minute.Microseconds()
		rig.drain()
		rig.push(leftPort, vector.NoTime, inserted(tuple{3})...)
		rig.drain()
		rig.push(rightPort, vector.NoTime, inserted(tuple{4})...)
		rig.drain()
		want := []tuple{paired(tuple{2}, tuple{1}), paired(tuple{3}, tuple{4})}
		if right == types.Retracting {
			want = append(want, paired(tuple{3}, tuple{1}))
		}
		rig.expect(want)
	}
}

func TestFingerprintsChangeWithWhatStateDependsOn(t *testing.T) {
	seen := map[string]string{}
	for _, query := range []string{
		"log a JOIN log b ON a.k = b.k", "log a LEFT JOIN log b ON a.k = b.k", "log a JOIN log b ON a.k = b.v",
		"log a JOIN log b ON a.k = b.k AND a.v < b.v", "log a JOIN log b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL '1' SECOND",
		"log a JOIN bag b ON a.k = b.k", "log a JOIN (SELECT * FROM bag WHERE v > 0) b ON a.k = b.k", "log a JOIN (SELECT * FROM bag WHERE v > 1) b ON a.k = b.k",
	} {
		op, err := NewJoin(plannedAs[*planner.Join](t, "CREATE MATERIALIZED VIEW m AS SELECT a.id FROM "+query), Env{})
		require.NoError(t, err)
		fingerprint := op.(Checkpointed).Fingerprint()
		require.Empty(t, seen[fingerprint], query)
		seen[fingerprint] = query
	}
}
