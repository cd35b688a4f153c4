package postgres

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/connector"
)

// chunkBytes is the size at which a chunk is cut, however few its records.
const chunkBytes = 1 << 20

// chunk implements connector.Chunk.
type chunk struct {
	decoder *decoder
	after   connector.Partition
	// midway is set if the chunk ends inside a transaction, and lastOfCopy if it ends a copy.
	midway, lastOfCopy bool
	records            []record
	data               []byte
}

// record is a change from the log, or a row of a snapshot.
type record struct {
	// kind is that of its message. A record of kind 0 gives no row. It makes a
	// chunk that ends a transaction worth decoding, and shows its layout's shape.
	kind byte
	// copied marks a row of a snapshot, and removalOnly a change of which only
	// the key that it takes away is wanted.
	copied, removalOnly bool
	layout              *layout
	// start and end bound its tuples in the chunk's data. Those of a record that
	// is over the size limit are left out or cut short.
	start, end int
	size       int
	time       int64
	// commit is where its transaction commits, and number its place in that or in its snapshot.
	commit pglogrepl.LSN
	number uint64
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func newChunk(d *decoder) *chunk {
	c := chunks.Get().(*chunk)
	*c = chunk{decoder: d, records: c.records[:0], data: c.data[:0]}
	return c
}

// add appends a record whose tuples are what has been added to data since the last.
func (c *chunk) add(r record) {
	if n := len(c.records); n > 0 {
		r.start = c.records[n-1].end
	}
	r.end = len(c.data)
	c.records = append(c.records, r)
}

// filled reports whether the chunk has reached 1/parts of its room.
func (c *chunk) filled(parts int) bool {
	return len(c.records)*parts >= c.decoder.batchSize || len(c.data)*parts >= chunkBytes
}

func (c *chunk) After() connector.Partition { return c.after }

func (c *chunk) Len() int { return len(c.records) }

// Describe names a record in a way that stays the same when it is read again.
// The payload is JSON, with each value as Postgres writes it.
func (c *chunk) Describe(i int32) (position string, payload []byte) {
	r := &c.records[i]
	position = fmt.Sprintf("%s change %d of the transaction at %s", c.after.Name, r.number, r.commit)
	if r.copied {
		position = fmt.Sprintf("%s row %d", c.after.Name, r.number)
	}
	var im images
	if r.layout == nil || im.read(r.kind, c.data[r.start:r.end], len(r.layout.names)) != nil {
		return position, nil
	}
	if order := r.layout.order; len(order) > 0 {
		var names, texts []string
		for _, at := range order {
			names, texts = append(names, r.layout.names[at]), append(texts, clip(string(im.new[at].text)))
		}
		position = fmt.Sprintf("%s row (%s) = (%s)", c.after.Name, strings.Join(names, ", "), strings.Join(texts, ", "))
	}
	payload, _ = json.Marshal(struct { // Strings always have a JSON form.
		Before map[string]*string `json:"before,omitempty"`
		After  map[string]*string `json:"after,omitempty"`
	}{r.layout.named(im.old), r.layout.named(im.new)})
	return position, payload
}

func (l *layout) named(tuple []value) map[string]*string {
	fields := map[string]*string{}
	for i, v := range tuple {
		switch v.tag {
		case textValue:
			fields[l.names[i]] = new(string(v.text))
		case nullValue:
			fields[l.names[i]] = nil
		}
	}
	return fields
}

func (c *chunk) Release() {
	if cap(c.data) <= 2*chunkBytes {
		chunks.Put(c)
	}
}
