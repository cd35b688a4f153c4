package view

import (
	"crypto/sha256"
	"fmt"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
)

// chunkSize is about the most bytes of rows in a chunk, or of the log that it passes over.
const chunkSize = 4 << 20

// noOffset is that of a row which was read among the view's, and not from its log.
const noOffset = -1

// chunk is a run of a view's changes, with the rows in their stored form.
type chunk struct {
	source    *Source
	spec      connector.ReadSpec
	after     connector.Partition
	watermark int64
	// partial is set if the chunk does not end where a checkpoint does, and
	// filling if that is among the rows that the view had when its reader was new.
	partial, filling bool
	records          []record
	data             []byte
}

type record struct {
	offset     int64
	kind       vector.ChangeKind
	start, end int
}

func (c *chunk) full() bool { return c.Len() >= max(c.spec.BatchSize, 1) || len(c.data) >= chunkSize }

func (c *chunk) add(kind vector.ChangeKind, row []byte, offset int64) {
	c.records = append(c.records, record{offset, kind, len(c.data), len(c.data) + len(row)})
	c.data = append(c.data, row...)
}

func (c *chunk) addChange(made change, offset int64) {
	switch {
	case len(made.before) == 0:
		c.add(vector.Insert, made.after, offset)
	case len(made.after) == 0:
		c.add(vector.Delete, made.before, offset)
	default:
		c.add(vector.UpdateBefore, made.before, offset)
		c.add(vector.UpdateAfter, made.after, offset+1)
	}
}

func (c *chunk) After() connector.Partition { return c.after }
func (c *chunk) Len() int                   { return len(c.records) }
func (c *chunk) Release()                   {}

// InCommit implements connector.Committed. A view's commits are its checkpoints.
func (c *chunk) InCommit() bool { return c.partial && !c.filling }

// Watermark implements connector.Watermarked.
func (c *chunk) Watermark() int64 { return c.watermark }

func (c *chunk) Describe(record int32) (position string, payload []byte) {
	r := c.records[record]
	if payload = c.data[r.start:r.end]; r.offset == noOffset {
		return fmt.Sprintf("%s, row %.8x", c.source.Name, sha256.Sum256(payload)), payload
	}
	return fmt.Sprintf("%s, offset %d", c.source.Name, r.offset), payload
}

func (c *chunk) Decode(b *vector.Batch) {
	layout := c.source.Layout
	out := make([]*vector.Vector, len(layout.types))
	for _, column := range c.spec.Columns {
		out[column] = b.AddColumn(layout.types[column])
	}
	rows := make([][]byte, len(c.records))
	for i, r := range c.records {
		rows[i] = c.data[r.start:r.end]
	}
	if err := vector.DecodeRows(rows, layout.types, out); err != nil {
		for i := range c.records {
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(i), Err: err})
		}
		return
	}
	b.Len, b.MidTransaction = len(c.records), c.partial
	for i, r := range c.records {
		if b.Records = append(b.Records, int32(i)); !layout.appendOnly {
			b.Changes = append(b.Changes, vector.Change{Kind: r.kind, Time: vector.NoTime})
		}
	}
}
