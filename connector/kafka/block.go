package kafka

import (
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/sql/types"
)

// An epoch's output is outputVersion, and then blocks, each after its length.
//
// A block is the records of one batch, compressed with S2, because a checkpoint
// hashes and syncs it. A record is a set of flags, then whichever of its key,
// its value, its timestamp in milliseconds and its headers they announce. Each
// header is the flag hasValue or 0, its key and its value, after their number.
const outputVersion = 1

const (
	hasKey = 1 << iota
	hasValue
	hasTimestamp
	hasHeaders
)

// unstamped is the timestamp of a record that takes the time of its sending.
const unstamped = -1

const outputName = "the output for Kafka in the checkpoint"

type blockBuilder struct{ records codec.Encoder }

func (w *blockBuilder) reset() { w.records.Data = w.records.Data[:0] }

func (w *blockBuilder) add(key, value []byte, millis int64, headers types.Items) {
	e := &w.records
	flags := len(e.Data)
	e.Uint(0)
	if key != nil {
		e.Data[flags] |= hasKey
		e.Bytes(key)
	}
	if value != nil {
		e.Data[flags] |= hasValue
		e.Bytes(value)
	}
	if millis != unstamped {
		e.Data[flags] |= hasTimestamp
		e.Int(millis)
	}
	if headers.More() {
		e.Data[flags] |= hasHeaders
		e.Uint(uint64(headers.Count() / 2))
		for key, value := range eachHeader(headers) {
			if value == nil {
				e.Uint(0)
				e.Bytes(key)
				continue
			}
			e.Uint(hasValue)
			e.Bytes(key)
			e.Bytes(value)
		}
	}
}

// appendTo appends the block to dst, or nothing if it has no records.
func (w *blockBuilder) appendTo(dst []byte) []byte {
	if len(w.records.Data) == 0 {
		return dst
	}
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(w.records.Data)))
	return dst[:len(dst)+len(s2.Encode(dst[len(dst):cap(dst)], w.records.Data))]
}

// unpacked is a block as records for the client. Its memory is used again.
type unpacked struct {
	data    []byte
	records []kgo.Record
	headers []kgo.RecordHeader
}

func (u *unpacked) unpack(block []byte, topic string) error {
	data, err := s2.Decode(u.data[:cap(u.data)], block)
	d := codec.NewDecoder(outputName, data)
	if err != nil {
		d.Fail("a block does not decompress")
	}
	u.data, u.records, u.headers = data, u.records[:0], u.headers[:0]
	now := time.Now().Truncate(time.Millisecond)
	for d.More() {
		u.records = append(u.records, kgo.Record{Topic: topic, Timestamp: now})
		r, flags := &u.records[len(u.records)-1], d.Uint()
		if flags&^(hasKey|hasValue|hasTimestamp|hasHeaders) != 0 {
			d.Fail("a record has unknown flags")
		}
		if flags&hasKey != 0 {
			r.Key = d.Bytes()
		}
		if flags&hasValue != 0 {
			r.Value = d.Bytes()
		}
		if flags&hasTimestamp != 0 {
			r.Timestamp = time.UnixMilli(d.Int())
		}
		if flags&hasHeaders != 0 {
			r.Headers = u.unpackHeaders(d)
		}
	}
	return d.Finish()
}

func (u *unpacked) unpackHeaders(d *codec.Decoder) []kgo.RecordHeader {
	first := len(u.headers)
	for range d.Count() {
		flags, key := d.Uint(), d.Bytes()
		// The record before most often has the same keys, whose strings can be shared.
		var h kgo.RecordHeader
		if n, at := len(u.records), len(u.headers)-first; n > 1 && at < len(u.records[n-2].Headers) {
			h.Key = u.records[n-2].Headers[at].Key
		}
		if h.Key != string(key) {
			h.Key = string(key)
		}
		if flags&hasValue != 0 {
			h.Value = d.Bytes()
		}
		u.headers = append(u.headers, h)
	}
	return slices.Clip(u.headers[first:])
}

// splitOutput returns the blocks of an epoch, borrowed from data.
func splitOutput(data []byte) ([][]byte, error) {
	if len(data) == 0 {
		return nil, nil
	}
	d := codec.NewDecoder(outputName, data)
	d.Version(outputVersion)
	var blocks [][]byte
	for d.More() {
		blocks = append(blocks, d.Bytes())
	}
	return blocks, d.Finish()
}
