package tables

import (
	"fmt"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// chunk is a run of a table's changes, with the rows in their stored form.
type chunk struct {
	table   *Def
	columns []int
	plain   bool // all are inserts, and need no Changes
	after   connector.Partition
	// partial is set if the chunk ends inside a commit.
	partial bool
	records []record
	data    []byte
}

type record struct {
	offset, time int64
	kind         vector.ChangeKind
	start, end   int
}

func (c *chunk) add(offset int64, e entry) {
	c.records = append(c.records, record{offset, e.time, e.kind, len(c.data), len(c.data) + len(e.row)})
	c.data = append(c.data, e.row...)
}

// inUpdate reports whether the last record waits for its other half.
func (c *chunk) inUpdate() bool {
	return len(c.records) > 0 && c.records[len(c.records)-1].kind == vector.UpdateBefore
}

func (c *chunk) After() connector.Partition { return c.after }
func (c *chunk) Len() int                   { return len(c.records) }
func (c *chunk) Release()                   {}

// InCommit implements connector.Committed.
func (c *chunk) InCommit() bool { return c.partial }

func (c *chunk) Describe(record int32) (position string, payload []byte) {
	r := c.records[record]
	return fmt.Sprintf("%s, offset %d", c.table.Name, r.offset), c.data[r.start:r.end]
}

func (c *chunk) Decode(b *vector.Batch) {
	out := make([]*vector.Vector, len(c.table.Types))
	var ids *vector.Vector
	for _, column := range c.columns {
		if column == len(out) {
			ids = b.AddColumn(types.Of(types.Int8))
		} else {
			out[column] = b.AddColumn(c.table.Types[column])
		}
	}
	rows := make([][]byte, len(c.records))
	for i, r := range c.records {
		rows[i] = c.data[r.start:r.end]
	}
	if err := vector.DecodeRows(rows, c.table.Types, out); err != nil {
		for _, v := range b.Cols {
			v.Reset(v.Type)
		}
		for i := range c.records {
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(i), Err: err})
		}
		return
	}
	b.Len, b.MidTransaction = len(c.records), c.partial
	for i, r := range c.records {
		b.Records = append(b.Records, int32(i))
		if ids != nil {
			ids.Ints = append(ids.Ints, r.offset)
		}
		if !c.plain {
			b.Changes = append(b.Changes, vector.Change{Kind: r.kind, Time: r.time})
		}
	}
}
