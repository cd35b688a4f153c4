package kafka

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
)

// fill writes n records of about 145 bytes to the two partitions of topic "in".
func (f *fixture) fill(n int) {
	f.createTopic("in", 2)
	f.createTopic("t", 2)
	for i := range n {
		value := fmt.Appendf(nil, `{"id":%d,"name":"%x, who has been a customer since before the shop had a name, and orders something each week %x"}`,
			i, uint64(i)*0x9e3779b97f4a7c15, i%977)
		f.client.Produce(f.ctx, &kgo.Record{Topic: "in", Partition: int32(i % 2), Value: value}, nil)
	}
	require.NoError(f, f.client.Flush(f.ctx))
}

// copyThrough reads n records, decodes and encodes them, and publishes them in epochs.
func (f *fixture) copyThrough(n int) {
	r := f.scan(f.table("topic", "in"), connector.ReadSpec{Columns: []int{0, 1}, BatchSize: 2048})
	w := f.writer(f.sink(Connector(formats), f.table()), job)
	w.catchUp(0)
	var b vector.Batch
	for read, epoch := 0, uint64(1); read < n; epoch++ {
		for end := min(n, read+200_000); read < end; read += b.Len {
			c, err := r.Read(f.ctx)
			require.NoError(f, err)
			b.Reset()
			c.Decode(&b)
			c.Release()
			w.Encode(&b)
			_, err = w.Write(f.ctx, &b)
			require.NoError(f, err)
		}
		data, err := w.Cut()(f.ctx)
		require.NoError(f, err)
		require.NoError(f, w.Publish(f.ctx, connector.Output{Epoch: epoch, Data: data}))
	}
}

// copyBare is the least that a franz-go program does to copy n records.
func (f *fixture) copyBare(n int) {
	client := f.newClient(kgo.ConsumeTopics("in"), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
	for read := 0; read < n; {
		client.PollFetches(f.ctx).EachRecord(func(r *kgo.Record) {
			r.Topic = "t"
			client.Produce(f.ctx, r, nil)
			read++
		})
	}
	require.NoError(f, client.Flush(f.ctx))
}

func BenchmarkCopy(b *testing.B) {
	for name, run := range map[string]func(*fixture, int){"connector": (*fixture).copyThrough, "bare": (*fixture).copyBare} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b)
			f.fill(b.N)
			b.ReportAllocs()
			b.ResetTimer()
			run(f, b.N)
		})
	}
}
