package kafka

import (
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Indexes into metadataKeys.
const (
	metaTopic = iota
	metaPartition
	metaOffset
	metaTimestamp
	metaTimestampType
	metaLeaderEpoch
	metaHeaders
)

var metadataKeys = []format.MetadataKey{
	metaTopic:         {Key: "topic", Type: types.Of(types.Text)},
	metaPartition:     {Key: "partition", Type: types.Of(types.Int4)},
	metaOffset:        {Key: "offset", Type: types.Of(types.Int8)},
	metaTimestamp:     {Key: "timestamp", Type: types.Type{Kind: types.Timestamptz, Scale: 3}, Writable: true},
	metaTimestampType: {Key: "timestamp-type", Type: types.Of(types.Text)},
	metaLeaderEpoch:   {Key: "leader-epoch", Type: types.Of(types.Int4)},
	metaHeaders:       {Key: "headers", Type: headersType, Writable: true},
}

// timestampTypes is indexed by kgo's timestamp type plus one.
var timestampTypes = [...][]byte{[]byte("NoTimestampType"), []byte("CreateTime"), []byte("LogAppendTime")}

// lastMilli ends the year 9999. A record stamped later counts as having no time.
const lastMilli = 253402300799999

// What a chunk, a record and a header count for in the read-ahead, beyond their bytes.
const (
	chunkOverhead  = 1024
	recordOverhead = 72
	headerOverhead = 40
)

// chunk implements connector.Chunk. Its keys and values point into a fetch
// response, which is never reused.
type chunk struct {
	id      partitionID
	topic   []byte
	after   connector.Partition
	records []format.Record
	stamps  []stamp
	headers chunkHeaders
	size    int
	node    *node
	decoder *decoder
}

// stamp is what Kafka knows of a record beyond a format.Record.
type stamp struct {
	offset        int64
	leaderEpoch   int32
	timestampType int8
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

func newChunk(id partitionID, after connector.Partition) *chunk {
	c := chunkPool.Get().(*chunk)
	c.id, c.topic, c.after, c.size = id, append(c.topic, id.topic...), after, chunkOverhead
	return c
}

// newChunks returns at least one chunk, and the last takes the position to next.
func newChunks(id partitionID, position connector.Partition, records []*kgo.Record, next int64, batchSize int) []*chunk {
	var chunks []*chunk
	for len(chunks) == 0 || len(records) > 0 {
		n := min(len(records), batchSize)
		c := newChunk(id, position)
		c.fill(records[:n])
		if records = records[n:]; len(records) > 0 {
			c.after.Offset = records[0].Offset
		} else {
			c.after.Offset = next
		}
		chunks = append(chunks, c)
	}
	return chunks
}

func (c *chunk) reserve(records int) {
	c.records, c.stamps = slices.Grow(c.records, records), slices.Grow(c.stamps, records)
}

func (c *chunk) fill(records []*kgo.Record) {
	c.reserve(len(records))
	for _, r := range records {
		if len(r.Headers) > 0 {
			c.addHeaders(r.Headers)
		}
		c.add(r.Key, r.Value, r.Timestamp.UnixMilli(), stamp{r.Offset, r.LeaderEpoch, r.Attrs.TimestampType()})
	}
}

func (c *chunk) add(key, value []byte, millis int64, s stamp) {
	micros := vector.NoTime
	if millis >= 0 && millis <= lastMilli {
		micros = millis * 1000
	}
	c.records, c.stamps = append(c.records, format.Record{Key: key, Value: value, Time: micros}), append(c.stamps, s)
	c.size += recordOverhead + len(key) + len(value)
}

// addHeaders gives headers to the record that is added next.
func (c *chunk) addHeaders(headers []kgo.RecordHeader) {
	c.headers.fetched = append(c.headers.fetched, fetchedHeaders{len(c.records), headers})
	for _, h := range headers {
		c.size += headerOverhead + len(h.Key) + len(h.Value)
	}
}

func (c *chunk) After() connector.Partition { return c.after }

func (c *chunk) Len() int { return len(c.records) }

func (c *chunk) Decode(b *vector.Batch) { c.decoder.decode(c, b) }

func (c *chunk) Offset(record int32) int64 { return c.stamps[record].offset }

// Describe gives the value as the payload, or the key if there is no value.
func (c *chunk) Describe(record int32) (string, []byte) {
	payload := c.records[record].Value
	if payload == nil {
		payload = c.records[record].Key
	}
	return fmt.Sprintf("%s offset %d", c.id, c.Offset(record)), payload
}

// Metadata implements format.Metadata.
func (c *chunk) Metadata(key int, record int32) types.Value {
	switch s := c.stamps[record]; key {
	case metaTopic:
		return types.Value{Bytes: c.topic}
	case metaPartition:
		return types.Value{Int: int64(c.id.number)}
	case metaOffset:
		return types.Value{Int: s.offset}
	case metaTimestamp:
		return types.Value{Int: c.records[record].Time, Null: c.records[record].Time == vector.NoTime}
	case metaTimestampType:
		return types.Value{Bytes: timestampTypes[s.timestampType+1]}
	case metaHeaders:
		return types.Value{Bytes: c.headers.asMap(c.records[record].Headers)}
	default:
		return types.Value{Int: int64(s.leaderEpoch), Null: s.leaderEpoch < 0}
	}
}

func (c *chunk) Release() {
	clear(c.records)
	c.headers.reset()
	*c = chunk{topic: c.topic[:0], records: c.records[:0], stamps: c.stamps[:0], headers: c.headers}
	chunkPool.Put(c)
}
