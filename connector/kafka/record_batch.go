package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The layout of Kafka's record batches, in their version 2.
const (
	batchVersion    = 2
	batchHeaderSize = 61
	// The length counts the bytes after lengthEnd, and the checksum covers those after checksumEnd.
	lengthEnd, checksumEnd = 12, 21

	codecBits, logAppendTimeBit, transactionalBit, controlBit = 0x07, 0x08, 0x10, 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// recordBatch is records for one partition, in the form that a broker takes.
type recordBatch struct {
	partition int32
	count     int32
	// data starts with room for the header.
	data                   []byte
	firstMillis, maxMillis int64
}

var recordBatchPool = sync.Pool{New: func() any { return &recordBatch{data: make([]byte, batchHeaderSize)} }}

func newRecordBatch(partition int32) *recordBatch {
	b := recordBatchPool.Get().(*recordBatch)
	*b = recordBatch{partition: partition, data: b.data[:batchHeaderSize]}
	return b
}

func (b *recordBatch) release() { recordBatchPool.Put(b) }

// add appends a record and returns its size, or returns 0 if the batch would pass limit.
func (b *recordBatch) add(r *kgo.Record, limit int) int {
	millis := r.Timestamp.UnixMilli()
	if b.count == 0 {
		b.firstMillis, b.maxMillis = millis, millis
	}
	delta := millis - b.firstMillis
	length := 1 + varintSize(delta) + varintSize(int64(b.count)) + fieldSize(r.Key) + fieldSize(r.Value) + varintSize(int64(len(r.Headers)))
	for _, h := range r.Headers {
		length += varintSize(int64(len(h.Key))) + len(h.Key) + fieldSize(h.Value)
	}
	size := varintSize(int64(length)) + length
	if len(b.data)+size > limit {
		return 0
	}
	if len(b.data)+size > cap(b.data) {
		b.data = append(make([]byte, 0, min(2*(len(b.data)+size), limit)), b.data...)
	}
	data := append(binary.AppendVarint(b.data, int64(length)), 0) // no attributes
	data = binary.AppendVarint(binary.AppendVarint(data, delta), int64(b.count))
	data = binary.AppendVarint(appendField(appendField(data, r.Key), r.Value), int64(len(r.Headers)))
	for _, h := range r.Headers {
		data = appendField(append(binary.AppendVarint(data, int64(len(h.Key))), h.Key...), h.Value)
	}
	b.data, b.count, b.maxMillis = data, b.count+1, max(b.maxMillis, millis)
	return size
}

func varintSize(x int64) int { return (bits.Len64(uint64(x<<1^x>>63)|1) + 6) / 7 }

// fieldSize holds for nil too, since -1 is as short as 0.
func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// seal makes the batch part of a transaction. The compressor may be nil.
func (b *recordBatch) seal(who producerIdentity, sequence int32, compressor kgo.Compressor) {
	attributes := int16(transactionalBit)
	if records := b.data[batchHeaderSize:]; compressor != nil {
		packed, codec := compressor.Compress(bytes.NewBuffer(make([]byte, 0, len(records)/2)), records)
		if codec > kgo.CodecNone && len(packed) < len(records) {
			b.data, attributes = append(b.data[:batchHeaderSize], packed...), attributes|int16(codec)
		}
	}
	header := kmsg.RecordBatch{
		Length: int32(len(b.data) - lengthEnd), PartitionLeaderEpoch: -1, Magic: batchVersion, Attributes: attributes,
		LastOffsetDelta: b.count - 1, FirstTimestamp: b.firstMillis, MaxTimestamp: b.maxMillis,
		ProducerID: who.id, ProducerEpoch: who.epoch, FirstSequence: sequence, NumRecords: b.count,
	}
	header.AppendTo(b.data[:0])
	binary.BigEndian.PutUint32(b.data[checksumEnd-4:], crc32.Checksum(b.data[checksumEnd:], castagnoli))
}
