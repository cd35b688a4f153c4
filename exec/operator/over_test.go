package operator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// naiveFrame returns the rows of a sorted partition whose distance from row i is within a frame of rows or groups.
func naiveFrame(plan *planner.Over, frame planner.Frame, rows []tuple, i int) (within []tuple) {
	places := make([]int64, len(rows))
	for j := 1; j < len(rows); j++ {
		if places[j] = places[j-1]; frame.Unit == ast.RowsFrame || compareTuples(plan.Order, rows[j-1], rows[j]) != 0 {
			places[j]++
		}
	}
	distance := func(b planner.FrameBound) int64 { return []int64{-1 << 40, -b.Offset, 0, b.Offset, 1 << 40}[b.Kind] }
	for j, row := range rows {
		if d := places[j] - places[i]; d >= distance(frame.Start) && d <= distance(frame.End) {
			within = append(within, row)
		}
	}
	return within
}

func TestOverGivesEachRowTheAggregatesOfItsFrame(t *testing.T) {
	seeded(t, 100, func(t *testing.T, random *rand.Rand) {
		frame := planner.Frame{
			Unit:  []ast.FrameUnit{ast.RowsFrame, ast.GroupsFrame}[random.IntN(2)],
			Start: planner.FrameBound{Kind: ast.BoundKind(random.IntN(4)), Offset: random.Int64N(4)},
			End:   planner.FrameBound{Kind: ast.BoundKind(1 + random.IntN(4)), Offset: random.Int64N(4)},
		}
		for _, b := range []*planner.FrameBound{&frame.Start, &frame.End} {
			if b.Kind == ast.CurrentRow {
				b.Offset = 0
			}
		}
		plan := &planner.Over{Input: tupleInput(types.AppendOnly), Partition: []int{kAt}, Order: []planner.SortKey{{Column: vAt, Descending: true}}}
		for _, function := range []string{"bit_xor", "min", "any_value", "last_value"} {
			call := planner.AggregateCall{Function: function, Args: []int{idAt}, Filter: -1, Type: types.Of(types.Int8)}
			plan.Calls = append(plan.Calls, planner.OverCall{AggregateCall: call, Frame: frame})
		}
		rig := newStreamRig(t, plan, randomEnv(random, false), func(env Env) (Operator, error) { return NewOver(plan, env) })
		source := tupleSource{random: random, unique: true}
		for range random.IntN(15) {
			rig.push(0, vector.NoTime, source.next()...)
		}
		rig.end()
		slices.SortStableFunc(source.rows, func(a, b tuple) int { return compareTuples(plan.Order, a, b) })
		var want []tuple
		for _, row := range source.rows {
			partition := slices.DeleteFunc(slices.Clone(source.rows), func(other tuple) bool { return other[kAt] != row[kAt] })
			results := padding
			for n, other := range naiveFrame(plan, frame, partition, slices.Index(partition, row)) {
				if id := other[idAt]; n == 0 {
					results = tuple{id, id, id, id}
				} else {
					results = tuple{results[0] ^ id, min(results[1], id), results[2], id}
				}
			}
			want = append(want, paired(row, results))
		}
		rig.expect(want)
	})
}
