package kafka

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
)

// plainBatches reads the usual answer to a fetch straight into chunks, without the
// client's records in between. It leaves to the client's parser any answer with
// aborted transactions, an old format or a fault.
type plainBatches struct {
	id           partitionID
	batchSize    int
	decompressor kgo.Decompressor
	// position moves past each record, marker and gap, as far as its Stop.
	position connector.Partition
	chunks   []*chunk
}

// read returns the chunks, the last of which takes the position past the
// answer. It returns none if the answer is not for it, or does not move the position.
func (p plainBatches) read(answer *kmsg.FetchResponseTopicPartition) []*chunk {
	from, ok := p.position.Offset, len(answer.AbortedTransactions) == 0
	// The broker may cut the last batch short.
	for rest := answer.RecordBatches; ok && len(rest) >= lengthEnd && !p.position.Ended(); {
		size := lengthEnd + int64(binary.BigEndian.Uint32(rest[lengthEnd-4:]))
		if size > int64(len(rest)) {
			break
		}
		ok, rest = p.readBatch(rest[:size]), rest[size:]
	}
	if !ok || p.position.Offset == from {
		for _, c := range p.chunks {
			c.Release()
		}
		return nil
	}
	if len(p.chunks) == 0 {
		p.chunks = append(p.chunks, newChunk(p.id, p.position))
	}
	p.chunks[len(p.chunks)-1].after = p.position
	return p.chunks
}

func (p *plainBatches) readBatch(data []byte) bool {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(data) != nil || batch.Magic != batchVersion || batch.NumRecords < 0 ||
		uint32(batch.CRC) != crc32.Checksum(data[checksumEnd:], castagnoli) {
		return false
	}
	end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	if end <= p.position.Offset {
		return true
	}
	if batch.Attributes&controlBit == 0 && !p.readRecords(&batch) {
		return false
	}
	if p.position.Stop != connector.Unbounded {
		end = min(end, p.position.Stop)
	}
	p.position.Offset = max(p.position.Offset, end)
	return true
}

func (p *plainBatches) readRecords(batch *kmsg.RecordBatch) bool {
	data := batch.Records
	if codec := kgo.CompressionCodecType(batch.Attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if data, err = p.decompressor.Decompress(data, codec); err != nil {
			return false
		}
	}
	s := stamp{leaderEpoch: batch.PartitionLeaderEpoch}
	if batch.Attributes&logAppendTimeBit != 0 {
		s.timestampType = 1
	}
	var c *chunk
	if n := len(p.chunks); n > 0 {
		c = p.chunks[n-1]
	}
	for range batch.NumRecords {
		length, at := varintAt(data, 0)
		if length <= 0 || length > int64(len(data)-at) {
			return false
		}
		record := data[at : at+int(length)]
		data = data[at+int(length):]
		millis, at := varintAt(record, 1) // past the attributes
		delta, at := varintAt(record, at)
		key, at := fieldAt(record, at)
		value, at := fieldAt(record, at)
		var headers []kgo.RecordHeader
		if at != len(record)-1 || record[at] != 0 {
			if headers, at = headersAt(record, at); at != len(record) {
				return false
			}
		}
		if s.offset = batch.FirstOffset + delta; s.offset < p.position.Offset {
			continue
		}
		if p.position.Stop != connector.Unbounded && s.offset >= p.position.Stop {
			break
		}
		if millis += batch.FirstTimestamp; s.timestampType != 0 {
			millis = batch.MaxTimestamp
		}
		if c == nil || len(c.records) == p.batchSize {
			if c != nil {
				c.after.Offset = s.offset
			}
			c = newChunk(p.id, p.position)
			c.reserve(min(p.batchSize, int(batch.NumRecords), len(data)+1))
			p.chunks = append(p.chunks, c)
		}
		if len(headers) > 0 {
			c.addHeaders(headers)
		}
		c.add(key, value, millis, s)
		p.position.Offset = s.offset + 1
	}
	return true
}

// varintAt returns the number at data[at] and its end, which is past data if there is none.
func varintAt(data []byte, at int) (x int64, end int) {
	var u uint64
	for shift := 0; at < len(data) && shift < 64; shift += 7 {
		b := data[at]
		if u, at = u|uint64(b&0x7f)<<shift, at+1; b < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
	return 0, len(data) + 1
}

// fieldAt is varintAt for a key or a value.
func fieldAt(data []byte, at int) (field []byte, end int) {
	length, at := varintAt(data, at)
	switch {
	case length < 0:
		return nil, at
	case length > int64(len(data)-at):
		return nil, len(data) + 1
	}
	end = at + int(length)
	return data[at:end:end], end
}

// headersAt is varintAt for a record's headers.
func headersAt(data []byte, at int) (headers []kgo.RecordHeader, end int) {
	n, at := varintAt(data, at)
	if n < 0 || n > int64(len(data)-at) {
		return nil, len(data) + 1
	}
	headers = make([]kgo.RecordHeader, n)
	for i := range headers {
		var key []byte
		key, at = fieldAt(data, at)
		headers[i].Key = string(key)
		headers[i].Value, at = fieldAt(data, at)
	}
	return headers, at
}
