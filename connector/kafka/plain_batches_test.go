package kafka

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
)

// randomBatch starts at an offset, may have gaps as compaction leaves them, and may be a marker.
func randomBatch(random *rand.Rand, first int64) (data []byte, next int64) {
	batch := kmsg.RecordBatch{
		FirstOffset: first, PartitionLeaderEpoch: random.Int32N(5), Magic: batchVersion, NumRecords: random.Int32N(6),
		FirstTimestamp: 1e12, MaxTimestamp: 2e12, Attributes: []int16{0, logAppendTimeBit, transactionalBit, transactionalBit | controlBit}[random.IntN(4)],
	}
	for i := range batch.NumRecords {
		batch.LastOffsetDelta += min(i, 1) + random.Int32N(2)
		r := kmsg.Record{TimestampDelta64: random.Int64N(2000) - 1000, OffsetDelta: batch.LastOffsetDelta, Key: randomField(random), Value: randomField(random)}
		for range random.IntN(3) {
			r.Headers = append(r.Headers, kmsg.Header{Key: string(randomField(random)), Value: randomField(random)})
		}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	batch.LastOffsetDelta += random.Int32N(2)
	batch.Length = int32(batchHeaderSize - lengthEnd + len(batch.Records))
	return withChecksum(batch.AppendTo(nil)), first + int64(batch.LastOffsetDelta) + 1
}

func withChecksum(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[checksumEnd-4:], crc32.Checksum(batch[checksumEnd:], castagnoli))
	return batch
}

func showChunks(chunks []*chunk) (shown []string) {
	for _, c := range chunks {
		shown = append(shown, fmt.Sprintf("after %v, size %d, %v, %#v", c.after, c.size, c.stamps, append([]fetchedHeaders{}, c.headers.fetched...)))
		for _, r := range c.records {
			shown = append(shown, fmt.Sprintf("%#v", r))
		}
	}
	return shown
}

// clientChunks is what the client's parser makes of an answer.
func clientChunks(p plainBatches, answer *kmsg.FetchResponseTopicPartition) []*chunk {
	parsed, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: p.position.Offset}, answer, p.decompressor, nil)
	if stop := p.position.Stop; stop != connector.Unbounded {
		parsed.Records, next = slices.DeleteFunc(parsed.Records, func(r *kgo.Record) bool { return r.Offset >= stop }), min(next, stop)
	}
	if next == p.position.Offset {
		return nil
	}
	return newChunks(p.id, p.position, parsed.Records, next, p.batchSize)
}

func TestPlainBatchesAreReadAsTheClientReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 1000 {
		var answer kmsg.FetchResponseTopicPartition
		var end int64
		for range 1 + random.IntN(4) {
			var batch []byte
			batch, end = randomBatch(random, end+random.Int64N(2))
			answer.RecordBatches = append(answer.RecordBatches, batch...)
		}
		if random.IntN(3) == 0 {
			answer.RecordBatches = answer.RecordBatches[:random.IntN(len(answer.RecordBatches))]
		}
		p := plainBatches{batchSize: 1 + random.IntN(4), position: connector.Partition{Offset: random.Int64N(end), Stop: connector.Unbounded}}
		if random.IntN(2) == 0 {
			p.position.Stop = p.position.Offset + 1 + random.Int64N(end)
		}
		require.Equal(t, showChunks(clientChunks(p, &answer)), showChunks(p.read(&answer)), "round %d", round)
	}
}

func TestDamagedBatchesAreLeftToTheClient(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	p := plainBatches{batchSize: 3, decompressor: kgo.DefaultDecompressor(), position: connector.Partition{Stop: connector.Unbounded}}
	for range 2000 {
		batch, _ := randomBatch(random, 0)
		batch[checksumEnd+random.IntN(len(batch)-checksumEnd)] ^= 1 << random.IntN(8)
		answer := &kmsg.FetchResponseTopicPartition{RecordBatches: batch}
		require.Nil(t, p.read(answer))
		withChecksum(batch)
		require.NotPanics(t, func() { p.read(answer) })
	}
}
