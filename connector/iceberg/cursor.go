package iceberg

import (
	"context"
	"slices"

	"github.com/asofdb/asof/exec/vector"
)

// cursor reads a split, and chooses its rows.
type cursor struct {
	split split
	file  *parquetReader
	// from is the first row that is wanted, and width the number of fields.
	from        int64
	width       int
	alive, dead *sieve
	// spared holds the keys that a removal leaves alone.
	spared map[string]struct{}
	key    []byte
}

func (r *reader) openCursor(ctx context.Context, s split, fields []field, from int64) (c *cursor, err error) {
	c, fields = &cursor{split: s, from: from, width: len(fields), spared: r.written}, slices.Clone(fields)
	if c.alive, err = s.alive.sieve(ctx, r.connection, r.step.m, s.file, &fields); err != nil {
		return nil, err
	}
	if c.dead, err = s.dead.sieve(ctx, r.connection, r.step.m, s.file, &fields); err != nil {
		return nil, err
	}
	if c.file, err = r.openParquet(ctx, r.step.m, s.file, fields); err != nil {
		return nil, err
	}
	if err := c.file.seek(from); err != nil {
		c.file.close()
		return nil, err
	}
	return c, nil
}

// read fills a chunk from the next rows of the file, of which it may keep none.
func (c *cursor) read(limit int, into *chunk) error {
	b := &into.rows
	into.path, into.first, into.kept = c.split.file.path, c.file.row, into.kept[:0]
	if c.split.removal {
		into.change.Kind = vector.Delete
	}
	if err := c.file.read(limit, b); err != nil {
		return err
	}
	all := c.alive == nil && c.split.dead == nil && !c.split.removal
	for i := int(max(0, c.from-into.first)); i < b.Len; i++ {
		if all || c.keeps(b, i, into.first+int64(i)) {
			into.kept = append(into.kept, int32(i))
		}
	}
	return nil
}

func (c *cursor) keeps(b *vector.Batch, i int, position int64) bool {
	if c.alive.deleted(b, i, position) || c.split.dead != nil && !c.dead.deleted(b, i, position) {
		return false
	} else if !c.split.removal {
		return true
	}
	c.key = appendKey(c.key[:0], b.Cols[:c.width], i)
	_, spared := c.spared[string(c.key)]
	return !spared
}
