package kafka

import (
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/checkpoint/codec"
)

// An epoch's output is outputVersion, and then blocks, each after its length.
//
// A block is the records of one batch, compressed with S2, because a checkpoint
// hashes and syncs it. A record is a set of flags, then whichever of its key,
// its value and its timestamp in milliseconds they announce.
const outputVersion = 1

const (
	hasKey = 1 << iota
	hasValue
	hasTimestamp
)

// unstamped is the timestamp of a record that takes the time of its sending.
const unstamped = -1

const outputName = "the output for Kafka in the checkpoint"

type blockBuilder struct{ records codec.Encoder }

func (w *blockBuilder) reset() { w.records.Data = w.records.Data[:0] }

func (w *blockBuilder) add(key, value []byte, millis int64) {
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
}

func (u *unpacked) unpack(block []byte, topic string) error {
	data, err := s2.Decode(u.data[:cap(u.data)], block)
	d := codec.NewDecoder(outputName, data)
	if err != nil {
		d.Fail("a block does not decompress")
	}
	u.data, u.records = data, u.records[:0]
	now := time.Now().Truncate(time.Millisecond)
	for d.More() {
		u.records = append(u.records, kgo.Record{Topic: topic, Timestamp: now})
		r, flags := &u.records[len(u.records)-1], d.Uint()
		if flags&^(hasKey|hasValue|hasTimestamp) != 0 {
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
	}
	return d.Finish()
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
