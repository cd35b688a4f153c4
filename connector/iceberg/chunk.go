package iceberg

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// chunk is rows of one file, as they are stored. Its records are those of kept.
type chunk struct {
	table   *table
	columns []int
	after   connector.Partition
	change  vector.Change
	// rows starts with columns, or for deletes with the primary key.
	rows vector.Batch
	kept []int32
	// first is the position in the file of the first of rows.
	path            string
	first, snapshot int64
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (c *chunk) After() connector.Partition { return c.after }
func (c *chunk) Len() int                   { return len(c.kept) }
func (c *chunk) Release()                   { chunks.Put(c) }

// stored returns the values of the i'th of columns, or nil if the chunk has none.
func (c *chunk) stored(i int) *vector.Vector {
	if c.change.Kind == vector.Delete {
		if i = slices.Index(c.table.Key, c.columns[i]); i < 0 {
			return nil
		}
	}
	return c.rows.Cols[i]
}

func (c *chunk) Decode(b *vector.Batch) {
	b.Len, b.MidTransaction = len(c.kept), c.table.keyed() && len(c.kept) > 0
	for i := range int32(b.Len) {
		b.Records = append(b.Records, i)
	}
	if c.table.keyed() {
		for range b.Len {
			b.Changes = append(b.Changes, c.change)
		}
	}
	for i, index := range c.columns {
		column := c.table.Columns[index]
		v := b.AddColumn(column.Type)
		if b.Len == 0 {
			continue
		}
		from := c.stored(i)
		switch {
		case from == nil:
			for range b.Len {
				v.AppendNull()
			}
			continue
		case b.Len == c.rows.Len:
			v.Nulls, v.Ints, v.Floats = append(v.Nulls, from.Nulls...), append(v.Ints, from.Ints...), append(v.Floats, from.Floats...)
			v.Wides, v.Offsets, v.Data = append(v.Wides, from.Wides...), append(v.Offsets[:0], from.Offsets...), append(v.Data, from.Data...)
		default:
			v.Gather(from, c.kept)
		}
		b.Cols[i] = conformed(b, v, column.Name)
		if len(v.Nulls) > 0 && (column.NotNull || slices.Contains(c.table.Key, index)) {
			failNulls(b, v, column.Name)
		}
	}
	b.DropFailed()
}

func failNulls(b *vector.Batch, v *vector.Vector, name string) {
	for row := range b.Len {
		if v.IsNull(row) {
			b.Fail(row, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q, which is NOT NULL", name))
		}
	}
}

func (c *chunk) Describe(record int32) (string, []byte) {
	row, payload := int(c.kept[record]), []byte{'{'}
	for i, index := range c.columns {
		if v := c.stored(i); v != nil {
			if len(payload) > 1 {
				payload = append(payload, ',')
			}
			payload = append(types.AppendJSONString(payload, []byte(c.table.Columns[index].Name)), ':')
			payload = appendStored(payload, v.Type, v.Value(row))
		}
	}
	return fmt.Sprintf("%s, row %d, in snapshot %d", c.path, c.first+int64(row), c.snapshot), append(payload, '}')
}

// appendStored shows as JSON a value that may not be valid for its type.
func appendStored(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	valid, err := conform(t, v)
	switch {
	case err == nil:
		return types.AppendJSONString(dst, types.AppendText(nil, t, valid))
	case t.Layout() == types.IntLayout:
		return fmt.Append(dst, v.Int)
	case t.Layout() == types.WideLayout:
		return fmt.Append(dst, v.Wide.Big())
	}
	return types.AppendJSONString(dst, []byte(strings.ToValidUTF8(string(v.Bytes), "\uFFFD")))
}
