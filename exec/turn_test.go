package exec

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/operator"
)

func TestQueriesGetHalfTheTurnsWhileAJobIsBehind(t *testing.T) {
	for want, behindUntil := range map[int]operator.Moment{4: 0, 2: operator.Eventually} {
		turns := NewTurns(4)
		turns.behindUntil.Store(int64(behindUntil))
		for range want {
			query := turn{turns: turns}
			require.NoError(t, query.take(t.Context()))
			if !query.overdue.Stop() {
				query.from <- struct{}{} // The machine stood still for a whole turn.
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for range 20 {
			require.ErrorIs(t, (&turn{turns: turns}).take(ctx), context.Canceled)
		}
		require.Equal(t, want, turns.Taken())
	}
}

func TestALongStepKeepsNoQueryOutForGood(t *testing.T) {
	turns := NewTurns(1)
	slow, next := turn{turns: turns}, turn{turns: turns}
	require.NoError(t, slow.take(t.Context()))
	require.NoError(t, next.take(t.Context()))
	held := next.overdue.Stop()
	slow.give()
	require.True(t, !held || turns.Taken() == 1, "an overdue turn is given back only once")
}
