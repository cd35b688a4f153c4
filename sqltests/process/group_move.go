package process

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// replacement returns the statement that puts the job of a crew's script in the place of the one that runs.
func replacement(script string) string {
	_, definition, _ := strings.Cut(script, "CREATE JOB")
	return "CREATE OR REPLACE JOB" + definition
}

// refusal returns the error of a text, or else that of the job, once it has failed.
func (m *member) refusal(text string) string {
	if _, err := m.Try(text); err != nil {
		return err.Error()
	}
	patiently(m.Client.t, "the job to fail", func() bool { return m.Query("SELECT state FROM asof.jobs")[0] == "failed" })
	return m.Query("SELECT last_error FROM asof.jobs")[0]
}

// MoveThroughGroup moves a job from one process into a group and back, on the
// empty broker at addr, while orders and changes flow. Every order must come out exactly once.
func MoveThroughGroup(t *testing.T, addr string, timeout time.Duration, seed uint64) {
	t.Logf("seed %d", seed)
	c := newCrew(t, rand.New(rand.NewPCG(seed, 0)), addr, timeout, "")
	c.produce(c.shop.snapshot(1000, true))
	replace := replacement(c.script)
	stop := c.keepTrading()
	a := c.serve(t.TempDir())
	a.Query("SET 'execution.group' = ''; " + c.script)
	flowing := func() {
		before := c.stable()
		patiently(t, "output", func() bool { return jobShows(a.Client, "true") && c.stable() > before+500 })
	}
	flowing()

	a.Query("RESET 'execution.group'; " + replace)
	b := c.add()
	c.awaitShares(a, b)
	c.awaitOrders()

	other := strings.Replace(c.script, "c.tier FROM", "upper(c.tier) FROM", 1)
	require.Contains(t, c.serve(t.TempDir()).refusal(other), "run a job that differs in its query")

	out := "SET 'execution.group' = ''; " + replace
	_, err := a.Try(out)
	require.ErrorContains(t, err, `group "shop" still has a member`)
	c.awaitShares(a, b)
	b.Query("STOP JOB enriched")
	a.Query(out)
	flowing()

	// The group is over, for a member that comes back, one that moves out too, and a new one.
	_, err = b.Try(out)
	require.ErrorContains(t, err, `group "shop" has ended`)
	require.Contains(t, b.refusal("RESUME JOB enriched"), `group "shop" has ended`)
	_, err = c.serve(t.TempDir()).Try(c.script)
	require.ErrorContains(t, err, `group "shop" has ended`)

	stop()
	c.produce(c.shop.lastChanges())
	a.Query("FLUSH")
	sameLines(t, "enriched orders", c.shop.enriched(), c.committed())
	sameLines(t, "dead letters", c.shop.malformed, append(c.letters(), a.Query("SELECT payload_text FROM asof.dead_letters")...))
}
