package operator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

const asView = "CREATE MATERIALIZED VIEW m AS "

func rankPlan(t testing.TB, statement, table, call, bounds string) *planner.Rank {
	return plannedAs[*planner.Rank](t, fmt.Sprintf("%s SELECT * FROM (SELECT *, %s AS n FROM %s) ranked WHERE n %s", statement, call, table, bounds))
}

func rankRig(t testing.TB, plan *planner.Rank, env Env) *streamRig {
	return newStreamRig(t, plan, env, func(env Env) (Operator, error) { return NewRank(plan, env) })
}

func randomRank(t *testing.T, random *rand.Rand, statement, table string) *planner.Rank {
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	call := fmt.Sprintf("%s() OVER (%s %s)", one("row_number", "row_number", "rank", "dense_rank"), one("", "PARTITION BY k", "PARTITION BY k"),
		one("", "ORDER BY k DESC", "ORDER BY v", "ORDER BY v DESC", "ORDER BY v NULLS FIRST, id DESC"))
	plan := rankPlan(t, statement, table, call, one("= 1", "= 1", "= 2", "<= 3", "BETWEEN 2 AND 4"))
	if plan.Numbered = random.IntN(2) == 0; !plan.Numbered {
		if plan.Columns = plan.Columns[:tupleWidth]; slices.Contains(plan.Key, tupleWidth) {
			plan.Key = plan.SpareKey()
		}
	}
	return plan
}

func compareTuples(order []planner.SortKey, a, b tuple) int {
	for _, k := range order {
		x, y := a[k.Column], b[k.Column]
		switch {
		case x == y:
		case x == missing || y == missing:
			if (x == missing) == k.NullsFirst {
				return -1
			}
			return 1
		case k.Descending:
			return cmp.Compare(y, x)
		default:
			return cmp.Compare(x, y)
		}
	}
	return 0
}

// naiveRank ranks rows, which are in their order of arrival, by counting those before each.
func naiveRank(plan *planner.Rank, rows []tuple) (ranked []tuple) {
	rows = slices.Clone(rows)
	if plan.Input.Props().Stream != types.AppendOnly {
		// Below 128, the stored forms of rows are in the order of their values, with NULL first.
		slices.SortFunc(rows, func(a, b tuple) int { return slices.Compare(a[:], b[:]) })
	} else if plan.NewestFirst {
		slices.Reverse(rows)
	}
	for i, row := range rows {
		var before []tuple
		for j, other := range rows {
			order := compareTuples(plan.Order, other, row)
			switch {
			case compareTuples(ascending(plan.Partition), other, row) != 0:
			case plan.Function == "dense_rank" && slices.ContainsFunc(before, func(b tuple) bool { return compareTuples(plan.Order, b, other) == 0 }):
			case order < 0, order == 0 && j < i && plan.Function == rowNumber:
				before = append(before, other)
			}
		}
		if rank := int64(len(before) + 1); rank >= plan.First && rank <= plan.Last {
			if plan.Numbered {
				row[len(plan.Columns)-1] = rank
			}
			ranked = append(ranked, row)
		}
	}
	return ranked
}

func TestRankFollowsChangesAsCountingDoes(t *testing.T) {
	seeded(t, 300, func(t *testing.T, random *rand.Rand) {
		table := []string{"log", "bag", "keyed"}[random.IntN(3)]
		plan := randomRank(t, random, asView, table)
		rig := rankRig(t, plan, randomEnv(random, true))
		source := tupleSource{random: random, changes: table != "log", unique: table != "bag"}
		for range 12 {
			if rig.push(0, vector.NoTime, source.next()...); random.IntN(6) == 0 {
				rig.restart()
			}
			rig.drain()
			rig.expect(naiveRank(plan, source.rows))
		}
		if table != "log" {
			for _, row := range source.rows {
				rig.push(0, vector.NoTime, tupleChange{vector.Delete, row})
			}
			rig.end()
			rig.expect(nil)
			require.Zero(t, rig.keys())
		}
	})
}

func TestOneOffRankGivesWhatCountingDoes(t *testing.T) {
	seeded(t, 100, func(t *testing.T, random *rand.Rand) {
		plan := randomRank(t, random, "", "log")
		rig, source := rankRig(t, plan, randomEnv(random, false)), tupleSource{random: random, unique: true}
		for range 12 {
			rig.push(0, vector.NoTime, source.next()...)
			rig.drain()
		}
		rig.end()
		rig.expect(naiveRank(plan, source.rows))
	})
}

// closingBy makes a plan give each partition once, as a column says.
func closingBy(plan *planner.Rank, by planner.Closing) *planner.Rank {
	plan.Emit, plan.Close, plan.Stream = planner.EmitOnClose, by, types.AppendOnly
	return plan
}

func TestRankGivesAPartitionOnceWhenItsTimeIsReached(t *testing.T) {
	seeded(t, 60, func(t *testing.T, random *rand.Rand) {
		call := []string{"row_number", "rank", "dense_rank"}[random.IntN(3)] + "() OVER (PARTITION BY t, k ORDER BY v)"
		plan := closingBy(rankPlan(t, asView, "log", call, []string{"= 1", "<= 3"}[random.IntN(2)]), planner.Closing{Column: tAt, After: 2})
		rig, source := rankRig(t, plan, randomEnv(random, true)), tupleSource{random: random, unique: true}
		var onTime []tuple
		var late int64
		for mark := int64(10); mark < 20; {
			changes := source.next()
			for i := range changes {
				if changes[i].row[tAt] = mark - 2 + random.Int64N(3); changes[i].row[tAt]+2 > mark || rig.watermark == vector.NoTime {
					onTime = append(onTime, changes[i].row)
				} else {
					late++
				}
			}
			mark += random.Int64N(2)
			if rig.push(0, mark, changes...); random.IntN(6) == 0 {
				rig.restart()
			}
			rig.drain()
			require.Equal(t, mark, rig.watermark)
			rig.expect(naiveRank(plan, slices.DeleteFunc(slices.Clone(onTime), func(row tuple) bool { return row[tAt]+2 > mark })))
		}
		rig.end()
		rig.expect(naiveRank(plan, onTime))
		require.Equal(t, late, rig.late)
		require.Zero(t, rig.keys())
	})
}

func TestRankGivesTheEarliestRowOnceTheWatermarkReachesIt(t *testing.T) {
	for _, function := range []string{"row_number", "rank"} {
		plan := closingBy(rankPlan(t, asView, "log", function+"() OVER (PARTITION BY k ORDER BY t)", "= 1"), planner.Closing{Column: tAt})
		rig := rankRig(t, plan, roomyEnv())
		rig.push(0, 5, inserted(tuple{1, 1, 0, 20}, tuple{2, 1, 0, 10}, tuple{3, 2, 0, 30}, tuple{4, 3, 0, missing})...)
		rig.drain()
		rig.expect(nil)
		rig.restart()
		rig.push(0, 10)
		rig.restart()
		rig.push(0, 10, inserted(tuple{5, 1, 0, 9}, tuple{6, 1, 0, 11})...)
		rig.drain()
		rig.expect([]tuple{{2, 1, 0, 10, 1}})
		require.EqualValues(t, 2, rig.late, "the row with no time, and the one before a row that has left")
		rig.end()
		rig.expect([]tuple{{2, 1, 0, 10, 1}, {3, 2, 0, 30, 1}})
	}
}

func TestRankGivesOnlyTheNetChangeOfABatch(t *testing.T) {
	rig := rankRig(t, rankPlan(t, asView, "log", "row_number() OVER (PARTITION BY k ORDER BY v DESC)", "<= 2"), roomyEnv())
	rig.push(0, vector.NoTime, inserted(tuple{1, 0, 50}, tuple{2, 0, 10})...)
	rig.drain()
	rig.push(0, vector.NoTime, inserted(tuple{3, 0, 20}, tuple{4, 0, 30}, tuple{5, 0, 5})...)
	rig.drain()
	require.Equal(t, []tupleChange{{vector.UpdateBefore, tuple{2, 0, 10, 0, 2}}, {vector.UpdateAfter, tuple{4, 0, 30, 0, 2}}}, rig.changes)
}

func TestRankKeepsOnlyTheTopOfAppendedRows(t *testing.T) {
	for _, statement := range []string{asView, ""} {
		rig := rankRig(t, rankPlan(t, statement, "log", "rank() OVER (ORDER BY v DESC)", "<= 3"), roomyEnv())
		for v := range int64(2000) {
			rig.push(0, vector.NoTime, inserted(tuple{vAt: v})...)
			rig.drain()
		}
		require.Less(t, rig.op.(Stateful).StateSize().Bytes, int64(4<<10))
	}
}

func TestRankForgetsAPartitionAfterTheTTL(t *testing.T) {
	for _, order := range []string{"", "ORDER BY v"} {
		for _, bounds := range []string{"= 1", "<= 2"} {
			env := roomyEnv()
			env.TTL = time.Minute
			plan := rankPlan(t, asView, "log", "row_number() OVER (PARTITION BY k "+order+")", bounds)
			plan.Key = nil
			rig := rankRig(t, plan, env)
			rig.push(0, vector.NoTime, inserted(tuple{1, 0, 1})...)
			require.NotZero(t, rig.drain().Wake)
			rig.in.Wall += 2 * time.Minute.Microseconds()
			rig.drain()
			require.Zero(t, rig.keys())
			rig.push(0, vector.NoTime, inserted(tuple{2, 0, 2})...)
			rig.drain()
			want := []tuple{{2, 0, 2, 0, 1}}
			if plan.Stream == types.AppendOnly {
				want = append(want, tuple{1, 0, 1, 0, 1})
			}
			rig.expect(want)
		}
	}
}

func BenchmarkRank(b *testing.B) {
	for name, c := range map[string][2]string{
		"keep first": {"", "= 1"}, "keep last": {"ORDER BY t DESC", "= 1"}, "top 3": {"ORDER BY v DESC", "<= 3"},
	} {
		b.Run(name, func(b *testing.B) {
			const batchSize, partitions = 2048, 100_000
			plan := rankPlan(b, asView, "log", "row_number() OVER (PARTITION BY k "+c[0]+")", c[1])
			rig, random := rankRig(b, plan, Env{BatchSize: batchSize, Memory: 1 << 30}), rand.New(rand.NewPCG(1, 0))
			changes := make([]tupleChange, batchSize)
			for n := 0; n < b.N; n += batchSize {
				for i := range changes {
					changes[i].row = tuple{int64(n + i), random.Int64N(partitions), random.Int64N(1e6), int64(n + i)}
				}
				rig.push(0, vector.NoTime, changes...)
				for out, _ := rig.op.Pull(rig.in); out != nil; out, _ = rig.op.Pull(rig.in) {
					rig.op.Complete(out)
					out.Release()
				}
			}
		})
	}
}
