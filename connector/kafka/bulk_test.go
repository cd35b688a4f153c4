package kafka

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// randomField is nil, empty, or of a length on either side of a varint's bounds.
func randomField(random *rand.Rand) []byte {
	if size := []int{-1, 0, 1, 63, 64, 300}[random.IntN(6)]; size >= 0 {
		return []byte(strings.Repeat(string(rune('a'+random.IntN(26))), size))
	}
	return nil
}

func showRecord(r *kgo.Record) string {
	return fmt.Sprintf("%#v %#v %#v %d", r.Key, r.Value, append([]kgo.RecordHeader{}, r.Headers...), r.Timestamp.UnixMilli())
}

// A statement's rows go through the client, and a job's do not.
func TestBulkWritesWhatTheClientWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var block blockBuilder
	for i := range 500 {
		var headers types.Items
		for range random.IntN(3) {
			value := randomField(random)
			headers = types.AppendItem(types.AppendBytesItem(headers, []byte("h")), headersType.Elem(), types.Value{Bytes: value, Null: value == nil})
		}
		block.add(fmt.Append(nil, i%50), randomField(random), random.Int64N(1<<40), headers)
	}
	var epoch codec.Encoder
	epoch.Uint(outputVersion)
	epoch.Bytes(block.appendTo(nil))

	for compression := range codecs {
		t.Run(compression, func(t *testing.T) {
			f := newFixture(t)
			written := func(topic string, spec connector.WriteSpec) map[int32][]string {
				f.createTopic(topic, 3, "max.message.bytes", "4000")
				w := f.writer(f.sink(Connector(formats), f.table("topic", topic, "properties.compression.type", compression)), spec)
				w.catchUp(0, connector.Output{Epoch: 1, Data: epoch.Data})
				shown, compressed := map[int32][]string{}, false
				for _, r := range f.consume(topic) {
					require.True(t, r.Attrs.IsTransactional())
					shown[r.Partition], compressed = append(shown[r.Partition], showRecord(r)), compressed || r.Attrs.CompressionType() != 0
				}
				require.Len(t, shown, 3)
				require.Equal(t, compression != "none", compressed)
				return shown
			}
			require.Equal(t, written("client", connector.WriteSpec{}), written("bulk", job))
		})
	}
}

func TestBulkFollowsLeadersAndRepeatsNoBatch(t *testing.T) {
	for release, versions := range map[string]*kversion.Versions{"3.6": kversion.V3_6_0(), "latest": kversion.Stable()} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			cluster := kfake.MustCluster(kfake.NumBrokers(3), kfake.MaxVersions(versions), kfake.SeedTopics(6, "t"))
			t.Cleanup(cluster.Close)
			f := attach(t, cluster.ListenAddrs()[0], cluster)
			w := f.writer(f.sink(Connector(formats), f.table("properties.batch.size", "500", "properties.max.request.size", "1024")), job)
			w.catchUp(0)
			require.Equal(t, release == "latest", w.Writer.(*transactionalWriter).bulk.implicit)

			// After the first two of these the broker has the batch all the same.
			faults := []*kerr.Error{kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotEnoughReplicas, kerr.ConcurrentTransactions}
			for i, err := range faults {
				fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "t", Err: err, Count: 2})
				from := int64(i) * 1000
				require.NoError(t, w.Publish(f.ctx, w.epoch(uint64(i+1), rows("a", span(from, from+1000)...))))
				require.NoError(t, fault.Wait(f.ctx, 2))
				for partition := range int32(6) {
					require.NoError(t, cluster.MoveTopicPartition("t", partition, (partition+int32(i))%3))
				}
			}
			byPartition := map[int32][]int64{}
			for _, r := range f.consume("t") {
				byPartition[r.Partition] = append(byPartition[r.Partition], idOf(t, r))
			}
			for _, ids := range byPartition {
				require.IsIncreasing(t, ids)
			}
			require.Equal(t, span(0, 4000), f.published())
		})
	}
}

func TestARefusedBatchLeavesNothingOfItsEpoch(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 2)
	w := f.writer(f.sink(Connector(formats), f.table("sink.partitioner", partitionRoundRobin)), job)
	out := w.epoch(1, rows("a", span(0, 10)...))
	w.catchUp(0)
	f.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "t", Partitions: []int32{1}, Err: kerr.InvalidRecord})
	requireCode(t, w.Publish(f.ctx, out), sqlerr.DataException, `topic "t" refused a record`)
	require.Empty(t, f.published())
	require.Zero(t, w.catchUp(0, out))
	require.Equal(t, span(0, 10), f.published())
}
