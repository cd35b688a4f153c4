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

// leastGroupTimeout is the least that a broker allows by default.
const leastGroupTimeout = 6 * time.Second

func kafkaForGroup(t *testing.T) *peers.Kafka {
	if !runsLongTests() {
		t.Skip("it is long, and runs with FULL=1")
	}
	kafka, err := peers.StartKafka(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(kafka.Kill)
	return kafka
}

func TestGroupTakesAJobAndGivesItBack(t *testing.T) {
	process.MoveThroughGroup(t, kafkaForGroup(t).Addr, time.Minute, rand.Uint64())
}

func TestGroupLosesAndRepeatsNothing(t *testing.T) {
	kafka := kafkaForGroup(t)
	process.ShakeGroup(t, kafka.Addr, leastGroupTimeout, 3, rand.Uint64(), func(int) {
		kafka.Kill()
		require.NoError(t, kafka.Restart(t.Context()))
	})
}
