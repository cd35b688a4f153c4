package operator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

func TestSortIsStableInMemoryAndOnDisk(t *testing.T) {
	seeded(t, 40, func(t *testing.T, random *rand.Rand) {
		plan := &planner.Sort{Input: tupleInput(types.AppendOnly), Top: []int64{-1, 0, 7}[random.IntN(3)]}
		plan.Properties = *plan.Input.Props()
		for _, c := range []int{kAt, vAt} {
			plan.Keys = append(plan.Keys, planner.SortKey{Column: c, Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0})
		}
		rig := newStreamRig(t, plan, randomEnv(random, false), func(env Env) (Operator, error) { return NewSort(plan, env), nil })
		source := tupleSource{random: random, unique: true}
		for range 60 {
			rig.push(0, vector.NoTime, source.next()...)
			require.LessOrEqual(t, rig.op.(*Sort).rows.size, rig.env.Memory)
		}
		rig.end()
		slices.SortStableFunc(source.rows, func(a, b tuple) int { return compareTuples(plan.Keys, a, b) })
		if plan.Top >= 0 {
			source.rows, rig.changes = source.rows[:plan.Top], append(rig.changes, tupleChange{})[:plan.Top]
		}
		require.True(t, slices.Equal(inserted(source.rows...), rig.changes), "%v is not %v", rig.changes, source.rows)
	})
}
