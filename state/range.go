package state

import (
	"context"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// seekBlock is the size of a block in the tables that a Range reads at random.
	seekBlock = 2 << 10
	// Compacting a byte takes about as long as reading rereadsPerCompaction of them in small blocks.
	rereadsPerCompaction = 4
)

// Range is the keys of a store from start up to end, for a user that looks up
// many of them at random. Its methods belong to the store's goroutine.
//
// A store lets tables pile up, as that makes writes cheap, and a seek reads a
// block from each. A Range counts the bytes that were read in vain, and compacts
// itself once they have cost as much as that will.
type Range struct {
	store      *Store
	start, end []byte
	wasted     atomic.Int64
	size       int64 // on disk, when last asked
	compacting atomic.Bool
}

// Range returns the keys from start up to end, which must not be nil.
func (s *Store) Range(start, end []byte) *Range {
	s.db.ranged.Store(true)
	return &Range{store: s, start: start, end: end}
}

// Settle makes all writes so far visible to the cursors that are opened from now on.
func (r *Range) Settle() error { return r.store.settle() }

// Tend compacts the range if its reads call for that.
func (r *Range) Tend() {
	if r.compacting.Load() || r.store.closed || r.wasted.Load() <= rereadsPerCompaction*max(r.size, ingestSize) {
		return
	}
	size, err := r.store.db.pebble.EstimateDiskUsage(r.start, r.end)
	if r.size = int64(size); r.store.db.check(err) == nil && r.wasted.Load() > rereadsPerCompaction*r.size {
		r.Compact()
	}
}

// Compact starts to merge the range's tables in the background, which frees the
// space of the keys deleted so far. It does nothing, and returns false, while an earlier one runs.
func (r *Range) Compact() bool {
	s := r.store
	if s.closed || !r.compacting.CompareAndSwap(false, true) {
		return false
	}
	if s.endCompactions == nil {
		s.compactionsEnd, s.endCompactions = context.WithCancel(context.Background())
	}
	s.feedLater(func() {})
	fed, ctx := s.last, s.compactionsEnd
	s.compactions.Go(func() {
		defer r.compacting.Store(false)
		defer r.wasted.Store(0)
		if <-fed; s.Err() != nil {
			return
		}
		if err := s.db.pebble.Compact(ctx, r.start, r.end, false); err != nil && ctx.Err() == nil {
			s.db.fail(err)
		}
	})
	return true
}

// Cursor moves over a Range, for one goroutine. Each move takes a limit, at which
// it may give up instead of stepping over any number of deleted keys. It can
// also stop at a key beyond the limit. A move returns whether it is at a key.
type Cursor struct {
	of    *Range
	iter  *pebble.Iterator
	seeks int64
}

// NewCursor returns a cursor that sees at least the writes before the last
// Settle. Any goroutine may call it. It must be closed before the store is.
func (r *Range) NewCursor() (*Cursor, error) {
	iter, err := r.store.db.pebble.NewIter(bounds(r.start, r.end))
	if err != nil {
		return nil, r.store.db.check(err)
	}
	r.store.db.probed.Store(true)
	return &Cursor{of: r, iter: iter}, nil
}

// SeekGE moves to the first key at or above key.
func (c *Cursor) SeekGE(key, limit []byte) bool {
	c.seeks++
	return c.iter.SeekGEWithLimit(key, limit) == pebble.IterValid
}

// SeekLT moves to the last key below key.
func (c *Cursor) SeekLT(key, limit []byte) bool {
	c.seeks++
	return c.iter.SeekLTWithLimit(key, limit) == pebble.IterValid
}

// Next moves to the next key.
func (c *Cursor) Next(limit []byte) bool { return c.iter.NextWithLimit(limit) == pebble.IterValid }

// Key returns the present key, borrowed until the cursor moves.
func (c *Cursor) Key() []byte { return c.iter.Key() }

// Value returns the present value, borrowed until the cursor moves.
func (c *Cursor) Value() []byte { return c.iter.Value() }

// Err returns the failure that stopped the last move, or the store's. A seek forgets that of the move before.
func (c *Cursor) Err() error { return c.of.store.db.check(c.iter.Error()) }

// Close ends the use of the cursor, and returns as Err does.
func (c *Cursor) Close() error {
	stats := c.iter.Stats().InternalStats
	needed := c.seeks*seekBlock*5/4 + int64(stats.KeyBytes+stats.ValueBytes)
	c.of.wasted.Add(max(0, int64(stats.BlockBytes-stats.BlockBytesInCache)-needed))
	return c.of.store.db.check(c.iter.Close())
}
