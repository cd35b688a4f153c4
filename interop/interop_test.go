//go:build interop

package interop

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// patience bounds each wait for something that must happen.
const patience = 3 * time.Minute

// A site is the peers that all tests share. They take long to start.
type site struct {
	kafka    *peers.Kafka
	postgres *peers.Postgres
	debezium *peers.Debezium
}

func startSite(t *testing.T) *site {
	var s site
	var err error
	dir := t.TempDir()
	s.kafka, err = peers.StartKafka(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(s.kafka.Kill)
	s.postgres, err = peers.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(s.postgres.Stop)
	s.debezium, err = peers.StartDebezium(t.Context(), dir, s.postgres, s.kafka)
	require.NoError(t, err)
	t.Cleanup(s.debezium.Stop)
	return &s
}

func TestInterop(t *testing.T) {
	s := startSite(t)
	t.Run("DebeziumLogsWhatTheOracleExpects", s.testOracle)
	t.Run("OrdersGetTheCustomerOfTheirTime", s.testJoinWithSchemas)
	t.Run("PsqlShowsAnErrorAsForPostgres", s.testErrorRendering)
	t.Run("DebeziumCopiesEqualPostgres", s.testCopies)
	if !runsLongTests() {
		return
	}
	t.Run("ChangesNeedNoSchemas", s.testJoinWithoutSchemas)
	t.Run("NewPartitionsAreRead", s.testNewPartitions)
	t.Run("KillingAsofLosesAndRepeatsNothing", s.testAsofKilled)
	t.Run("KillingTheBrokerLosesAndRepeatsNothing", s.testBrokerKilled)
	t.Run("FlinkReadsOurChangesAndWeReadItsOwn", s.testChangesThroughFlink)
	t.Run("BenchmarkScriptGivesFlinksRows", s.testBenchmarkScript)
}

// await calls check until it succeeds, and fails the test with its last error
// and what explain says if it never does.
func await(t *testing.T, check func(context.Context) error, explain func() string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return
		}
		if last == nil || ctx.Err() == nil { // A call that was cut short says little.
			last = err
		}
		select {
		case <-ctx.Done():
			t.Fatalf("after %v: %v\n%s", patience, last, explain())
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// runsLongTests reports whether make interop was given FULL=1.
func runsLongTests() bool {
	full := os.Getenv("ASOF_FULL")
	return full != "" && full != "0"
}
