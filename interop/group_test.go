//go:build interop

package interop

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

func TestGroupLosesAndRepeatsNothing(t *testing.T) {
	if !runsLongTests() {
		t.Skip("it takes minutes, and runs with FULL=1")
	}
	kafka, err := peers.StartKafka(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(kafka.Kill)
	const leastTimeout = 6 * time.Second
	process.ShakeGroup(t, kafka.Addr, leastTimeout, 3, rand.Uint64(), func(int) {
		kafka.Kill()
		require.NoError(t, kafka.Restart(t.Context()))
	})
}
