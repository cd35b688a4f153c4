package tables

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

const (
	defaultBatchSize = 1024
	// A chunk also ends at chunkBytes of rows, or after chunkSkips entries that it left out.
	chunkBytes = 4 << 20
	chunkSkips = 64 << 10
)

type reader struct {
	source *source
	spec   connector.ReadSpec
	start  connector.Partition
	floor  int64
	since  int64 // rows that died before this offset are left out

	at     connector.Partition
	cursor *cursor // nil when the reader has caught up with its last look
	// inCommit is set if the last chunk ended inside a commit.
	inCommit bool
	err      error
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	store := r.source.store
	for r.err == nil && r.cursor == nil {
		var changed <-chan struct{}
		if !r.at.Ended() {
			changed = store.nextChange(r.source.table.ID)
			if r.err = r.refresh(); r.err != nil || r.cursor != nil {
				break
			}
		}
		select {
		case <-changed:
		case <-store.closed:
			return nil, errClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err := cmp.Or(r.err, ctx.Err()); err != nil {
		return nil, err
	}
	c := r.fill()
	if r.cursor.done() {
		r.err, r.cursor = r.cursor.close(), nil
	}
	if r.err != nil {
		return nil, r.err
	}
	return c, nil
}

func (r *reader) refresh() error {
	snapshot, h, err := r.source.look()
	if err != nil {
		return err
	}
	defer snapshot.Release()
	return r.advance(snapshot, h)
}

// advance opens a cursor on the changes that a snapshot has after the reader's position, if any.
func (r *reader) advance(snapshot *state.Snapshot, h header) (err error) {
	t, needed := r.source.table, max(r.at.Offset, r.floor)
	switch {
	case max(needed, r.at.Stop) > h.next:
		return r.source.foreign()
	case h.trimmed > needed:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"table %q no longer has all its changes from offset %d: they are kept from offset %d", t.Name, needed, h.trimmed).
			Hint("Create the job again to read the table from its start.")
	}
	end := h.next
	if r.at.Stop != connector.Unbounded {
		end = r.at.Stop
	}
	if r.at.Offset < end {
		r.cursor, err = openCursor(snapshot, t.ID, r.at.Offset, end, r.since < h.next && !t.AppendOnly)
	}
	return err
}

// fill takes the next chunk from the cursor. An update stays whole, even if the
// batch size is 1. Half of one that stands alone becomes an insert or a delete.
//
// A chunk ends with a commit if it is half full then, or began inside one, so that a
// job that is behind has places to checkpoint. Commits are told apart by their times.
// Below the floor, where dead rows are missing, there are none.
func (r *reader) fill() *chunk {
	c := &chunk{table: r.source.table, columns: r.spec.Columns}
	c.plain = c.table.AppendOnly || r.source.cut != nil && !r.spec.Dimension
	size, skips := cmp.Or(max(r.spec.BatchSize, 0), defaultBatchSize), 0
	var last int64 // the time of the entry before
	for cur := r.cursor; !cur.done(); cur.next() {
		e, kept := cur.entry, cur.entry.death == none || cur.entry.death >= r.since
		if c.inUpdate() && (!kept || e.kind != vector.UpdateAfter || cur.offset != c.records[c.Len()-1].offset+1) {
			c.records[c.Len()-1].kind = vector.Delete
		}
		if !c.inUpdate() {
			need := 1
			if e.kind == vector.UpdateBefore {
				need = 2
			}
			follows := r.source.cut == nil && cur.offset > r.floor && c.Len() > 0
			if follows && e.time != last && (r.inCommit || 2*c.Len() >= size || 2*len(c.data) >= chunkBytes) {
				break
			}
			if c.Len() > 0 && c.Len()+need > size || len(c.data) >= chunkBytes || skips >= chunkSkips {
				c.partial = follows && e.time == last
				break
			}
			if e.kind == vector.UpdateAfter {
				e.kind = vector.Insert
			}
		}
		if last = e.time; kept {
			c.add(cur.offset, e)
		} else {
			skips++
		}
	}
	if c.inUpdate() {
		c.records[c.Len()-1].kind = vector.Delete
	}
	r.at.Offset = r.cursor.offset
	c.after, r.inCommit = r.at, c.partial
	return c
}

func (r *reader) Ends(context.Context) ([]connector.End, error) {
	if r.start.Stop != connector.Unbounded {
		return []connector.End{{Start: r.start, Offset: r.start.Stop}}, nil
	}
	snapshot, h, err := r.source.look()
	if err != nil {
		return nil, err
	}
	snapshot.Release()
	return []connector.End{{Start: r.start, Offset: h.next}}, nil
}

// Commit has nobody to tell: the engine holds a table by a job's oldest retained checkpoint.
func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {
	if r.cursor != nil {
		_ = r.cursor.close() // it can only concern rows that were never delivered
		r.cursor = nil
	}
}

// cursor merges the live and the dead entries of a snapshot, by offset.
type cursor struct {
	// offset is that of entry, which is borrowed until next; or end, when there are no more.
	offset int64
	entry  entry

	end     int64
	lanes   []lane
	current *lane
	err     error
}

type lane struct {
	iter   *state.Iterator
	offset int64
}

func (l *lane) next() {
	if l.offset = math.MaxInt64; l.iter.Next() {
		l.offset = keyOffset(l.iter.Key())
	} else if l.iter.Err() != nil {
		l.offset = none // sorts first, so that nothing is delivered past the gap
	}
}

func openCursor(snapshot *state.Snapshot, table uint64, start, end int64, withDead bool) (*cursor, error) {
	c := &cursor{end: end}
	spaces := []byte{spaceLive}
	if withDead {
		spaces = append(spaces, spaceDead)
	}
	for _, space := range spaces {
		iter, err := snapshot.NewIterator(offsetKey(table, space, start), offsetKey(table, space, end))
		if err != nil {
			return nil, errors.Join(err, c.close())
		}
		c.lanes = append(c.lanes, lane{iter: iter})
		c.lanes[len(c.lanes)-1].next()
	}
	c.next()
	return c, nil
}

func (c *cursor) done() bool { return c.offset == c.end }

// next moves on. After a failure the cursor is done, and close reports it.
func (c *cursor) next() {
	if c.current != nil {
		c.current.next()
	}
	c.current = &c.lanes[0]
	if last := &c.lanes[len(c.lanes)-1]; last.offset < c.current.offset {
		c.current = last
	}
	if c.offset = c.current.offset; c.offset != none && c.offset < c.end {
		if c.entry, c.err = decodeEntry(c.current.iter.Value()); c.err == nil {
			return
		}
	}
	c.offset = c.end
}

func (c *cursor) close() error {
	for _, l := range c.lanes {
		c.err = cmp.Or(l.iter.Close(), c.err)
	}
	return c.err
}
