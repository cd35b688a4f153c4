package process

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJobWaitsOutABrokerThatStopsAnswering(t *testing.T) {
	t.Parallel()
	b := Broker(t)
	k, s := createShopTopics(t, b.Addr), newShop(seeded(t))
	k.produce(s.snapshot(busyCustomers, true))
	c := Serve(t, t.TempDir()).Connect()
	c.Query("CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW other AS SELECT n * 2 AS m FROM t")
	c.Query("SET 'execution.flush.unreachable-timeout' = '2 s';" + k.sql(", 'properties.transaction.timeout.ms' = '4000'"))

	var changing atomic.Bool
	changing.Store(true)
	stop := k.trade(s, &changing)
	until(t, "output", func() bool { return k.stable() > 1000 })
	b.Signal(syscall.SIGSTOP)

	until(t, "the job to name the broker", func() bool {
		return jobShows(c, "waiting_for LIKE '%"+b.Addr+"%' AND last_error LIKE '%"+b.Addr+"%'")
	})
	_, err := c.Try("FLUSH")
	require.ErrorContains(t, err, `job "enriched"`)
	require.ErrorContains(t, err, b.Addr)
	require.ErrorContains(t, err, "SQLSTATE 08")
	require.Equal(t, []string{"42"}, c.Query("INSERT INTO t VALUES (21); FLUSH JOB other; SELECT m FROM other"))

	b.Signal(syscall.SIGCONT)
	before := k.stable()
	until(t, "the job to recover", func() bool {
		return jobShows(c, "state = 'running' AND last_error IS NULL") && k.stable() > before+1000
	})
	stop()
	k.requireExactlyOnce(c, s)
}
