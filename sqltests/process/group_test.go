package process

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector/kafka/broker"
)

const groupTimeout = 2 * time.Second

func startBroker(t *testing.T) *broker.Broker {
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

// startCrew returns one whose dimension has its snapshot.
func startCrew(t *testing.T, sinkOptions string) (*broker.Broker, *crew) {
	b := startBroker(t)
	c := newCrew(t, seeded(t), b.Addr(), groupTimeout, sinkOptions)
	c.produce(c.shop.snapshot(1000, true))
	return b, c
}

// sell places orders, and changes that let them all be joined.
func (c *crew) sell() { c.produce(c.shop.place(1000), c.shop.lastChanges()) }

func TestGroupEnrichesEveryOrderExactlyOnce(t *testing.T) {
	ShakeGroup(t, startBroker(t).Addr(), groupTimeout, 1, seeded(t).Uint64(), func(int) {})
}

// The transaction outlasts the freeze, so only the group can stop the member from repeating rows.
func TestMemberThatThawsInsideACommitRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]kmsg.Key{"BeforeItsOffsets": kmsg.TxnOffsetCommit, "AfterItsOffsets": kmsg.EndTxn} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, c := startCrew(t, ", 'properties.transaction.timeout.ms' = '600000'")
			zombie := c.add()
			c.sell()
			c.awaitOrders()
			// The request is on its way for as long as the member is frozen.
			var struck atomic.Bool
			thawed, thaw := context.WithCancel(t.Context())
			defer thaw()
			b.Cluster().ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				if b.Cluster().KeepControl(); !struck.Swap(true) {
					b.Cluster().SleepControl(func() { <-thawed.Done() })
				}
				return nil, nil, false
			})
			c.sell()
			until(t, "a commit", struck.Load)
			zombie.Signal(syscall.SIGSTOP)

			heir := c.add()
			if key == kmsg.TxnOffsetCommit {
				c.awaitOrders()
			} else {
				patiently(t, "the heir to wait", func() bool { return jobShows(heir.Client, "waiting_for LIKE '%has left a transaction open%'") })
			}
			thaw()
			zombie.Signal(syscall.SIGCONT)
			c.awaitShares(zombie, heir)
			c.sell()
			c.requireExactlyOnce()
		})
	}
}

func TestMemberThatCannotTellWhetherItCommittedRepeatsNothing(t *testing.T) {
	t.Parallel()
	b, c := startCrew(t, "")
	m := c.add()
	for _, arrives := range []bool{false, true} {
		c.sell()
		c.awaitOrders()
		// The member is told that it is fenced, and the commit is carried out or not.
		var struck atomic.Bool
		b.Cluster().ControlKey(kmsg.EndTxn.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			if struck.Swap(true) {
				b.Cluster().DropControl()
				return nil, nil, false
			}
			if b.Cluster().KeepControl(); arrives {
				b.Cluster().SleepControl(func() {
					again := *req.(*kmsg.EndTxnRequest)
					resp, err := again.RequestWith(t.Context(), c.client)
					if err != nil || resp.ErrorCode != 0 {
						t.Error("the commit was not carried out", err, resp)
					}
				})
			}
			resp := req.ResponseKind().(*kmsg.EndTxnResponse)
			resp.ErrorCode = kerr.ProducerFenced.Code
			return resp, nil, true
		})
		c.sell()
		patiently(t, "a commit", struck.Load)
		m.Query("FLUSH")
	}
	c.requireExactlyOnce()
	require.Contains(t, m.Stderr(), "the facts will be read again")
}

func TestMemberHoldsNothingUntilItsDimensionIsLoaded(t *testing.T) {
	t.Parallel()
	c := newCrew(t, seeded(t), startBroker(t).Addr(), groupTimeout, "")
	c.produce(c.shop.place(100))
	first := c.add()
	first.Query("FLUSH")
	require.True(t, jobShows(first.Client, `waiting_for LIKE 'its dimensions, before it joins group "shop": customers has never had a record%'`))
	require.Empty(t, first.held())

	c.produce(c.shop.snapshot(1000, true))
	members := []*member{first, c.add(), c.add(), c.add()}
	c.awaitShares(members...)
	patiently(t, "a member to stand by", func() bool {
		for _, m := range members {
			if jobShows(m.Client, `waiting_for LIKE '%has more members than partitions%'`) {
				return len(m.held()) == 0
			}
		}
		return false
	})

	// One that is paused lets the others have its partitions.
	first.Query("PAUSE JOB enriched")
	require.Empty(t, first.held())
	members[1].Query("STOP JOB enriched")
	c.awaitShares(members[2:]...)
	first.Query("RESUME JOB enriched")
	c.awaitShares(first, members[2], members[3])
	c.requireExactlyOnce()
}

func TestGroupOutlivesItsOffsets(t *testing.T) {
	t.Parallel()
	_, c := startCrew(t, "")
	m := c.add()
	c.sell()
	c.awaitOrders()
	m.Query("STOP JOB enriched")
	_, err := c.admin.DeleteGroup(t.Context(), shopGroup)
	require.NoError(t, err)
	c.sell()
	m.Query("RESUME JOB enriched")
	c.requireExactlyOnce()
}

// watchGeneration follows the generation in the heartbeats that the broker gets.
func watchGeneration(b *broker.Broker) (latest *atomic.Int32) {
	latest = new(atomic.Int32)
	b.Cluster().ControlKey(kmsg.Heartbeat.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.Cluster().KeepControl()
		latest.Store(req.(*kmsg.HeartbeatRequest).Generation)
		return nil, nil, false
	})
	return latest
}

func TestGroupRefusesAnotherJobUntilAllHaveStopped(t *testing.T) {
	t.Parallel()
	b, c := startCrew(t, "")
	c.timeout = time.Minute
	generation := watchGeneration(b)
	a, stale := c.add(), c.add()
	c.awaitShares(a, stale)
	c.sell()
	c.awaitOrders()
	stale.Query("STOP JOB enriched")
	c.awaitShares(a)

	changed := strings.Replace(c.script, "o.customer = c.id", "o.customer = c.id WHERE o.id >= 0", 1)
	replace := replacement(changed)
	a.Query(replace)
	c.sell()
	a.Query("FLUSH")
	generation.Store(0)
	until(t, "a heartbeat", func() bool { return generation.Load() != 0 })
	before := generation.Load()

	_, err := c.serve(t.TempDir()).Try(strings.Replace(changed, "'1' MINUTE", "'2' MINUTE", 1))
	require.ErrorContains(t, err, `the members of group "shop" run a job that differs in the table of its facts`)
	require.Contains(t, stale.refusal("RESUME JOB enriched"), "run a job that differs in its query")
	generation.Store(0)
	until(t, "a heartbeat", func() bool { return generation.Load() != 0 })
	require.Equal(t, before, generation.Load(), "the group was rebalanced")

	stale.Query(replace)
	c.awaitShares(a, stale)
	c.sell()
	c.requireExactlyOnce()
}

func TestJobMovesIntoAGroupAndBack(t *testing.T) {
	t.Parallel()
	MoveThroughGroup(t, startBroker(t).Addr(), time.Minute, seeded(t).Uint64())
}

func TestJobCannotMoveIntoAGroupThatHasStarted(t *testing.T) {
	t.Parallel()
	_, c := startCrew(t, "")
	alone := Serve(t, t.TempDir())
	client := alone.Connect()
	client.Query(c.script)
	c.sell()
	client.Query("FLUSH")
	c.add().Terminate()
	_, err := client.Try("SET 'execution.group' = 'shop'; " + replacement(c.script))
	require.ErrorContains(t, err, `group "shop" has already started, and not from where this job stands`)
	require.True(t, jobShows(client, "state = 'running'"))

	// Nor does a setting move it.
	alone.Terminate()
	m := c.serve(alone.cmd.Dir)
	require.Contains(t, m.refusal("SELECT 1"), "created with execution.group = '', and that is now 'shop'")
}
