package kafka

import (
	"bytes"
	"slices"
	"sync"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// These bound what a batch of one record, and each header, take beyond their keys and values.
const (
	batchOverhead = 100
	headerFraming = 10
)

// encoder turns rows into blocks. It is safe for concurrent use.
type encoder struct {
	upsert bool
	value  *format.TableEncoder
	key    format.Encoder // nil if records have no key
	// These are places in a batch, or -1 for metadata that is not written.
	keyAt             []int
	timeAt, headersAt int
	maxRequest        int
}

func (t *table) newEncoder() (_ *encoder, err error) {
	e := &encoder{upsert: t.upsert, timeAt: -1, headersAt: -1, maxRequest: int(t.maxRequest)}
	if e.value, err = t.binding.NewEncoder(); err != nil {
		return nil, err
	}
	for i, c := range t.Columns {
		switch {
		case c.Virtual:
		case c.Metadata == metadataKeys[metaTimestamp].Key:
			e.timeAt = t.binding.Written(i)
		case c.Metadata == metadataKeys[metaHeaders].Key:
			e.headersAt = t.binding.Written(i)
		}
	}
	if len(t.key.columns) == 0 {
		return e, nil
	}
	if t.key.format.NewEncoder == nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "format '%s' can be read but not written", t.key.format.Name)
	}
	for _, column := range t.key.columns {
		e.keyAt = append(e.keyAt, t.binding.Written(column))
	}
	e.key, err = t.key.format.NewEncoder(t.spec(t.key))
	return e, err
}

type encodeScratch struct {
	block  blockBuilder
	keys   []*vector.Vector
	failed vector.Bitmap
}

var encodeScratchPool = sync.Pool{New: func() any { return new(encodeScratch) }}

// Encode leaves b with one column. The first row that has not failed holds the
// block of all the rows' records, so that it outlives b.DropFailed, and the
// others are empty.
func (e *encoder) Encode(b *vector.Batch) {
	s := encodeScratchPool.Get().(*encodeScratch)
	defer encodeScratchPool.Put(s)
	s.block.reset()
	s.keys, s.failed = s.keys[:0], s.failed[:0]

	var keys *vector.Vector
	if e.key != nil {
		for _, at := range e.keyAt {
			s.keys = append(s.keys, b.Cols[at])
		}
		keys = e.key.Encode(b, s.keys, "")
	}
	before := len(b.Failures)
	values := e.value.Encode(b, "")
	if e.upsert {
		// A tombstone does not need the value that could not be written.
		kept := slices.DeleteFunc(b.Failures[before:], func(f vector.Failure) bool { return b.Kind(int(f.Row)).Removes() })
		b.Failures = b.Failures[:before+len(kept)]
	}
	for _, f := range b.Failures {
		s.failed.Set(int(f.Row))
	}
	for row := range b.Len {
		if s.failed.Get(row) {
			continue
		}
		if err := e.check(b, row, keys, values); err != nil {
			b.Fail(row, err)
			s.failed.Set(row)
		}
	}

	for row := range b.Len {
		if s.failed.Get(row) {
			continue
		}
		key, value := e.record(b, row, keys, values)
		if e.upsert && b.Kind(row) == vector.UpdateBefore && !s.failed.Get(row+1) && bytes.Equal(key, keys.Bytes(row+1)) {
			continue
		}
		s.block.add(key, value, e.millis(b, row), e.headers(b, row))
	}

	out, placed := b.NewVector(types.Of(types.Bytea)), false
	for row := range b.Len {
		if !placed && !s.failed.Get(row) {
			out.Data, placed = s.block.appendTo(out.Data), true
		}
		out.EndBytes()
	}
	b.Cols = append(b.Cols[:0], out)
}

// record returns a row's key and value, either of which may be nil.
func (e *encoder) record(b *vector.Batch, row int, keys, values *vector.Vector) (key, value []byte) {
	if keys != nil && !keys.IsNull(row) {
		key = keys.Bytes(row)
	}
	if (!e.upsert || !b.Kind(row).Removes()) && !values.IsNull(row) {
		value = values.Bytes(row)
	}
	return key, value
}

// millis returns the timestamp that a row asks for, or unstamped.
func (e *encoder) millis(b *vector.Batch, row int) int64 {
	if e.timeAt < 0 || b.Cols[e.timeAt].IsNull(row) {
		return unstamped
	}
	return b.Cols[e.timeAt].Ints[row] / 1000
}

// headers returns the map that a row asks for, which may be empty.
func (e *encoder) headers(b *vector.Batch, row int) types.Items {
	if e.headersAt < 0 || b.Cols[e.headersAt].IsNull(row) {
		return nil
	}
	return b.Cols[e.headersAt].Bytes(row)
}

// check refuses a row that Kafka would, before it can block the outbox.
func (e *encoder) check(b *vector.Batch, row int, keys, values *vector.Vector) error {
	if e.upsert && b.Kind(row) == vector.Truncate {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a truncate cannot be written to upsert-kafka, which deletes one key at a time")
	}
	if e.timeAt >= 0 {
		if t := b.Cols[e.timeAt]; !t.IsNull(row) && t.Ints[row] < 0 {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "a Kafka record's timestamp cannot be before 1970")
		}
	}
	key, value := e.record(b, row, keys, values)
	if e.upsert && key == nil {
		return sqlerr.New(sqlerr.NotNullViolation, "the row's key is NULL, and upsert-kafka needs one")
	}
	size := len(key) + len(value) + batchOverhead
	if e.headersAt >= 0 {
		for name, value := range eachHeader(e.headers(b, row)) {
			if name == nil {
				return sqlerr.New(sqlerr.NotNullViolation, "a Kafka header's key cannot be NULL")
			}
			size += len(name) + len(value) + headerFraming
		}
	}
	if size > e.maxRequest {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the row makes a record of %d bytes, and '%s' is %d", size, optMaxRequest.Key, e.maxRequest).
			Hint("Raise it, and the topic's max.message.bytes with it.")
	}
	return nil
}

// encodedBlock returns the block that Encode left in b, which is empty if there is none.
func encodedBlock(b *vector.Batch) []byte {
	if b.Len == 0 {
		return nil
	}
	return b.Cols[0].Data
}
