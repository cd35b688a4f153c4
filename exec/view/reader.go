package view

import (
	"bytes"
	"context"
	"sync"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// reader reads one checkpoint to its end, and then looks for the next.
type reader struct {
	source *Source
	spec   connector.ReadSpec
	start  connector.Partition

	at position
	// snapshot is nil when the reader has caught up with its last look.
	snapshot *state.Snapshot
	header   header

	// first is the first checkpoint that either Read or Ends saw, until Read
	// takes it. Filling from that one, no row is newer than an end that was given.
	mu          sync.Mutex
	first       *state.Snapshot
	firstHeader header
	begun       bool
}

func (r *reader) look(ctx context.Context) (*state.Snapshot, header, error) {
	snapshot, h, err := r.source.look(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && !r.begun {
		r.first, r.firstHeader, r.begun = snapshot.Clone(), h, true
	}
	return snapshot, h, err
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	for r.snapshot == nil {
		changed := r.source.Feed.nextChange()
		if err := r.refresh(ctx); err != nil && !sqlerr.Transient(err) {
			return nil, err
		}
		if r.snapshot != nil {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &chunk{source: r.source, spec: r.spec, watermark: vector.NoTime, partial: true}
	if err := r.fill(c); err != nil {
		return nil, err
	}
	c.filling = r.at.filling || r.source.Layout.appendOnly && r.start.Offset <= 1 && r.at.offset <= r.firstHeader.next
	if c.after = r.at.encode(r.source.Name); !r.behind(r.header) {
		if c.watermark, c.partial = r.header.watermark, false; r.header.ended {
			c.after.Stop = c.after.Offset
		}
		r.snapshot.Release()
		r.snapshot = nil
	}
	return c, nil
}

func (r *reader) behind(h header) bool { return r.at.filling || r.at.offset < h.next }

// refresh takes a checkpoint that has more than the reader, if there is one.
func (r *reader) refresh(ctx context.Context) error {
	snapshot, h, err := r.look(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	r.mu.Lock()
	first, firstHeader := r.first, r.firstHeader
	r.first = nil
	r.mu.Unlock()
	if first != nil {
		defer first.Release()
		if r.at.filling {
			snapshot, h = first, firstHeader
		}
	}
	if r.at.filling && len(r.at.cursor) == 0 {
		r.at.offset = h.next // It has no row that a change could concern.
	}
	switch {
	case h.run != r.at.run || r.at.offset > h.next:
		return r.source.foreign()
	case r.at.offset < h.trimmed && !r.source.Layout.appendOnly:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"materialized view %q no longer has all its changes from offset %d: they are kept from offset %d", r.source.Name, r.at.offset, h.trimmed).
			Hint("This reader fell further behind than the view's %s, or starts from old state. Create it again to read the view from its start.",
				config.ViewLogSize.Name())
	case r.behind(h):
		r.snapshot, r.header = snapshot.Clone(), h
	}
	return nil
}

func (r *reader) fill(c *chunk) error {
	switch {
	case r.source.Layout.appendOnly:
		return r.readAppended(c)
	case r.at.offset < r.header.next:
		return r.readLog(c)
	}
	return r.readRows(c)
}

func (r *reader) readAppended(c *chunk) error {
	whole, err := scan(r.snapshot, spaceRows, offsetKey(spaceRows, r.at.offset), func(key, row []byte) error {
		if r.at.offset = keyOffset(key); c.full() {
			return errEnough
		}
		c.add(vector.Insert, row, r.at.offset)
		return nil
	})
	if whole {
		r.at.offset = r.header.next
	}
	return err
}

func (r *reader) readLog(c *chunk) error {
	began := r.at.offset
	whole, err := scan(r.snapshot, spaceLog, offsetKey(spaceLog, began+1), func(key, page []byte) error {
		end := keyOffset(key)
		if end-r.at.offset > int64(len(page)) {
			return errBadLog
		}
		for page = page[int64(len(page))-(end-r.at.offset):]; len(page) > 0; r.at.offset = end - int64(len(page)) {
			next, rest, err := decodeChange(page)
			switch {
			case err != nil:
				return err
			case c.full() || r.at.offset-began >= chunkSize:
				return errEnough
			case !r.at.filling || bytes.Compare(next.place(), r.at.cursor) < 0:
				c.addChange(next, r.at.offset)
			}
			page = rest
		}
		return nil
	})
	if whole {
		r.at.offset = r.header.next
	}
	return err
}

// readRows fills in the rows from the cursor on. The reader has the whole log before it.
func (r *reader) readRows(c *chunk) error {
	at, layout := &r.at, r.source.Layout
	// even gives or takes back copies of the row at the cursor until the reader has n.
	even := func(row []byte, n int64) bool {
		for ; at.copies < n && !c.full(); at.copies++ {
			c.add(vector.Insert, row, noOffset)
		}
		for ; at.copies > n && !c.full(); at.copies-- {
			c.add(vector.Delete, row, noOffset)
		}
		return at.copies == n
	}
	whole, err := scan(r.snapshot, spaceRows, storeKey(spaceRows, at.cursor), func(key, value []byte) error {
		// Only a row that is its own key has copies, and it may have gone since they were given.
		if !bytes.Equal(key, at.cursor) && !even(at.cursor, 0) {
			return errEnough
		}
		if at.cursor = append(at.cursor[:0], key...); !even(layout.entry(key, value)) {
			return errEnough
		}
		at.cursor, at.copies = append(at.cursor, 0), 0
		return nil
	})
	if whole && err == nil && even(at.cursor, 0) {
		at.filling, at.cursor = false, nil
	}
	return err
}

func (r *reader) Ends(ctx context.Context) ([]connector.End, error) {
	if r.source.CatchUp != nil {
		if err := r.source.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	idle := r.source.Feed.idle.Load()
	snapshot, h, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	snapshot.Release()
	return []connector.End{{Start: r.start, Offset: h.next, Busy: !idle}}, nil
}

// Commit has nobody to tell: the engine holds a view by a job's oldest retained checkpoint.
func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {
	for _, snapshot := range []*state.Snapshot{r.first, r.snapshot} {
		if snapshot != nil {
			snapshot.Release()
		}
	}
}
