package process

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const shopGroup = "shop"

// crew runs the shop's job in a group.
type crew struct {
	*shopTopics
	shop    *shop
	timeout time.Duration
	script  string
}

// member is one data directory, and the process that runs on it.
type member struct {
	*Process
	*Client
	dir string
}

func newCrew(t *testing.T, r *rand.Rand, addr string, timeout time.Duration, sinkOptions string) *crew {
	c := &crew{shopTopics: createShopTopics(t, addr), shop: newShop(r), timeout: timeout}
	c.script = strings.Replace(c.sql(sinkOptions), "INSERT INTO", "CREATE JOB enriched AS INSERT INTO", 1)
	c.script = strings.Replace(c.script, "'25 ms'", "'100 ms'", 1)
	return c
}

// serve starts a process whose new jobs are in the group.
func (c *crew) serve(dir string) *member {
	p := Serve(c.t, dir, "--set", "execution.group="+shopGroup, "--set", fmt.Sprintf("execution.group-timeout=%dms", c.timeout.Milliseconds()))
	return &member{Process: p, Client: p.Connect(), dir: dir}
}

func (c *crew) add() *member {
	m := c.serve(c.t.TempDir())
	m.Query(c.script)
	return m
}

func (m *member) held() []string {
	jobShows(m.Client, "true")
	return m.Query("SELECT partition FROM asof.sources WHERE source = 'orders'")
}

// patiently is until for a condition that is costly to check.
func patiently(t testing.TB, what string, reached func() bool) {
	t.Helper()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !reached(); <-tick.C {
		require.True(t, time.Now().Before(deadline), "still waiting for %s after %s", what, patience)
	}
}

// awaitShares waits until each partition is held by one of the members, and as many of them as can be have one.
func (c *crew) awaitShares(members ...*member) {
	c.t.Helper()
	patiently(c.t, fmt.Sprint("the partitions to be shared by ", len(members)), func() bool {
		var all []string
		busy := 0
		for _, m := range members {
			held := m.held()
			all, busy = append(all, held...), busy+min(len(held), 1)
		}
		slices.Sort(all)
		return slices.Equal(all, []string{"orders/0", "orders/1", "orders/2"}) && busy == min(len(members), shopPartitions)
	})
}

// offsets returns the group's in each partition of the orders.
func (c *crew) offsets() (at [shopPartitions]int64) {
	fetched, _ := c.admin.FetchOffsets(c.t.Context(), shopGroup) // Until there is an answer, there is no progress.
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.Topic == "orders" && o.Partition < shopPartitions {
			at[o.Partition] = o.At
		}
	})
	return at
}

// awaitOrders waits until the group has committed all the orders that there are now.
func (c *crew) awaitOrders() {
	c.t.Helper()
	var ends kadm.ListedOffsets
	patiently(c.t, "the ends of the orders", func() bool {
		var err error
		ends, err = c.admin.ListEndOffsets(c.t.Context(), "orders")
		return errors.Join(err, ends.Error()) == nil && len(ends["orders"]) >= shopPartitions
	})
	patiently(c.t, "the group to commit the orders", func() bool {
		for partition, offset := range c.offsets() {
			if offset < ends["orders"][int32(partition)].Offset {
				return false
			}
		}
		return true
	})
}

// letters returns the values in the group's dead-letter topic, once no transaction is open there.
func (c *crew) letters() (values []string) {
	const topic = shopGroup + ".dead-letters"
	ends, err := c.admin.ListEndOffsets(c.t.Context(), topic)
	require.NoError(c.t, errors.Join(err, ends.Error()))
	consumer, err := kgo.NewClient(kgo.SeedBrokers(c.addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(c.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for partition := range ends[topic] {
		c.produce([]*kgo.Record{{Topic: topic, Partition: partition, Key: []byte("end")}})
	}
	for open := len(ends[topic]); open > 0; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(c.t, fetches.Err())
		for _, record := range fetches.Records() {
			if string(record.Key) == "end" {
				open--
			} else {
				values = append(values, string(record.Value))
			}
		}
	}
	return values
}

// requireExactlyOnce lets the group finish, and compares all that it did with the oracle.
func (c *crew) requireExactlyOnce() {
	c.t.Helper()
	c.produce(c.shop.lastChanges())
	c.awaitOrders()
	sameLines(c.t, "enriched orders", c.shop.enriched(), c.committed())
	sameLines(c.t, "dead letters", c.shop.malformed, c.letters())
	c.t.Logf("%d orders and %d dead letters, each once", len(c.shop.orders), len(c.shop.malformed))
}

// keepTrading keeps orders and changes flowing until stopped.
func (c *crew) keepTrading() (stop func()) {
	var changing atomic.Bool
	changing.Store(true)
	return c.trade(c.shop, &changing)
}

// ShakeGroup has three processes run one job on the empty broker at addr, while
// orders and changes flow. In each round a member is killed and comes back, one
// is frozen past the group's timeout and thawed, and then between is called. Every
// order must come out exactly once, with the customer of its time.
func ShakeGroup(t *testing.T, addr string, timeout time.Duration, rounds int, seed uint64, between func(round int)) {
	t.Logf("seed %d", seed)
	r := rand.New(rand.NewPCG(seed, 0))
	c := newCrew(t, r, addr, timeout, "")
	c.produce(c.shop.snapshot(5000, true), c.shop.place(2000))
	stop := c.keepTrading()
	var members []*member
	settle := func(of ...*member) {
		t.Helper()
		c.awaitShares(of...)
		c.awaitOrders()
		time.Sleep(time.Duration(r.Int64N(int64(200 * time.Millisecond)))) // This picks the moment of the next blow.
	}
	without := func(i int) []*member { return slices.Delete(slices.Clone(members), i, i+1) }
	for range 3 {
		members = append(members, c.add())
		settle(members...)
	}
	for round := range rounds {
		killed := r.IntN(len(members))
		members[killed].Kill()
		settle(without(killed)...)
		if round%2 == 0 {
			members[killed] = c.serve(members[killed].dir)
		} else {
			members[killed] = c.add() // Its disk is lost too.
		}
		settle(members...)

		frozen := r.IntN(len(members))
		members[frozen].Signal(syscall.SIGSTOP)
		settle(without(frozen)...)
		members[frozen].Signal(syscall.SIGCONT)
		settle(members...)

		between(round)
		settle(members...)
	}
	members[0].Terminate()
	settle(members[1:]...)
	stop()
	c.requireExactlyOnce()
}
