package file

import (
	"bytes"
	"fmt"
	"math/bits"
	"path/filepath"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Buffers are pooled in sizes that are powers of two, so that small files and
// small batches do not pin large ones.
const (
	smallestClass = 10
	largestClass  = 18
	largestBuffer = 1 << largestClass
)

var buffers [largestClass + 1]sync.Pool

// buffer is a stretch of a file, and the records in it. Each record keeps the
// capacity of data to its end, which tells where in data it starts.
type buffer struct {
	data    []byte
	records []format.Record
	pool    *sync.Pool // nil if it came from none
}

func newBuffer(size int) *buffer {
	if size > largestBuffer {
		return &buffer{data: make([]byte, size)}
	}
	class := max(bits.Len(uint(max(size, 1)-1)), smallestClass)
	b, ok := buffers[class].Get().(*buffer)
	if !ok {
		b = &buffer{data: make([]byte, 1<<class), pool: &buffers[class]}
	}
	b.data, b.records = b.data[:size], b.records[:0]
	return b
}

// release gives back a buffer, which may be nil.
func (b *buffer) release() {
	if b != nil && b.pool != nil {
		b.pool.Put(b)
	}
}

// chunk is a run of records of one file.
type chunk struct {
	*buffer
	decoder *format.TableDecoder
	in      *input // only described: it may be closed
	start   int64  // the offset of data
	line    int64  // the number of its first line
	newline byte
	after   connector.Partition
	// reject is set if the one record is known to be bad.
	reject error
	// texts holds the path and the name of the file, once Metadata has needed them.
	texts [metaName + 1][]byte
}

// refuse makes a part of the chunk's data its one record, and a bad one.
func (k *chunk) refuse(part []byte, why error) {
	if len(part) == 0 {
		part = k.data[:0]
	}
	k.records, k.reject = append(k.records[:0], format.Record{Value: part}), why
}

// detached returns a chunk of at most one record, without the buffer that it was found in.
func (k *chunk) detached() *chunk {
	small := new(buffer)
	if len(k.records) > 0 {
		k.start, k.line = k.Offset(0), k.lineOf(0)
		small.data = bytes.Clone(k.records[0].Value)
		small.records = []format.Record{{Value: small.data}}
	}
	k.release()
	k.buffer = small
	return k
}

func (k *chunk) After() connector.Partition { return k.after }

func (k *chunk) Len() int { return len(k.records) }

func (k *chunk) Decode(b *vector.Batch) {
	if k.reject == nil {
		k.decoder.Decode(k.records, k, b)
		return
	}
	k.decoder.Decode(nil, k, b)
	b.Rejects = append(b.Rejects, vector.Reject{Err: k.reject})
}

// Metadata implements format.Metadata.
func (k *chunk) Metadata(key int, _ int32) types.Value {
	switch key {
	case metaSize:
		return types.Value{Int: k.in.size}
	case metaModified:
		return types.Value{Int: k.in.modified / 1000}
	}
	if k.texts[key] == nil {
		k.texts[metaPath], k.texts[metaName] = []byte(k.in.Name()), []byte(filepath.Base(k.in.path))
	}
	return types.Value{Bytes: k.texts[key]}
}

func (k *chunk) Offset(record int32) int64 {
	return k.start + int64(cap(k.data)-cap(k.records[record].Value))
}

func (k *chunk) lineOf(record int32) int64 {
	return k.line + int64(bytes.Count(k.data[:k.Offset(record)-k.start], []byte{k.newline}))
}

func (k *chunk) Describe(record int32) (position string, payload []byte) {
	return fmt.Sprintf("%s, line %d, byte %d", k.in.path, k.lineOf(record), k.Offset(record)), k.records[record].Value
}

func (k *chunk) Release() {
	k.release()
	k.buffer = nil
}
