package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// shopTopics is the test's own view of a broker.
type shopTopics struct {
	t      *testing.T
	addr   string
	client *kgo.Client
	admin  *kadm.Client
}

func createShopTopics(t *testing.T, addr string) *shopTopics {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	k := &shopTopics{t: t, addr: addr, client: client, admin: kadm.NewClient(client)}
	created, err := k.admin.CreateTopics(t.Context(), shopPartitions, 1, nil, "orders", "customers", "enriched")
	require.NoError(t, errors.Join(err, created.Error()))
	return k
}

func (k *shopTopics) sql(sinkOptions string) string {
	on := func(topic string) string {
		return fmt.Sprintf("'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s'", topic, k.addr)
	}
	return shopSQL(on("orders"), on("customers"), on("enriched")+sinkOptions)
}

func (k *shopTopics) produce(records ...[]*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.client.ProduceSync(k.t.Context(), slices.Concat(records...)...).FirstErr())
}

// ends sums the output's offsets, as one of the admin client's methods lists them.
func (k *shopTopics) ends(list func(context.Context, ...string) (kadm.ListedOffsets, error)) (sum int64) {
	offsets, err := list(k.t.Context(), "enriched")
	require.NoError(k.t, errors.Join(err, offsets.Error()))
	offsets.Each(func(o kadm.ListedOffset) { sum += o.Offset })
	return sum
}

func (k *shopTopics) stable() int64  { return k.ends(k.admin.ListCommittedOffsets) }
func (k *shopTopics) written() int64 { return k.ends(k.admin.ListEndOffsets) }

// committed returns the output as a read_committed consumer sees it.
func (k *shopTopics) committed() (lines []string) {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(k.addr), kgo.ConsumeTopics("enriched"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	require.NoError(k.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	// A last record in each partition marks the end, whatever was aborted before it.
	for partition := range int32(shopPartitions) {
		k.produce([]*kgo.Record{{Topic: "enriched", Partition: partition, Key: []byte("end")}})
	}
	for open := shopPartitions; open > 0; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(k.t, fetches.Err())
		for _, record := range fetches.Records() {
			if string(record.Key) == "end" {
				open--
			} else if !record.Attrs.IsControl() {
				lines = append(lines, string(record.Value))
			}
		}
	}
	return lines
}

// requireExactlyOnce lets the job finish, and compares all that it did with the oracle.
func (k *shopTopics) requireExactlyOnce(c *Client, s *shop) {
	k.t.Helper()
	k.produce(s.lastChanges())
	c.Query("FLUSH")
	sameLines(k.t, "enriched orders", s.enriched(), k.committed())
	sameLines(k.t, "dead letters", s.malformed, c.Query("SELECT payload_text FROM asof.dead_letters WHERE job = 'enriched'"))
	require.Equal(k.t, []string{fmt.Sprintf("running %d %d %d 0", len(s.orders)+len(s.malformed), len(s.orders), len(s.malformed))},
		c.Query("SELECT state, read, emitted, dead_letters, waiting FROM asof.jobs WHERE name = 'enriched'"))
}

// trade keeps orders flowing, and changes too while changing is set. It has the shop to itself until stopped.
func (k *shopTopics) trade(s *shop, changing *atomic.Bool) (stop func()) {
	ctx, cancel := context.WithCancel(k.t.Context())
	done := make(chan error, 1)
	go func() {
		tick := time.NewTicker(20 * time.Millisecond)
		defer tick.Stop()
		var err error
		for ; err == nil && ctx.Err() == nil; <-tick.C {
			records := s.place(100)
			if changing.Load() {
				records = append(records, s.changes()...)
			}
			err = k.client.ProduceSync(k.t.Context(), records...).FirstErr()
		}
		done <- err
	}()
	return func() {
		cancel()
		require.NoError(k.t, <-done)
	}
}

// jobShows reports whether the job meets a condition on asof.jobs. It must not have failed.
func jobShows(c *Client, condition string) bool {
	c.t.Helper()
	row := c.Query("SELECT (" + condition + ") IS TRUE, state, last_error FROM asof.jobs WHERE name = 'enriched'")[0]
	require.NotContains(c.t, row[:len("f failed")], "failed", row)
	return row[0] == 't'
}
