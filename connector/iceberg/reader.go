package iceberg

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// reader takes the monitor's steps in order, and gives their splits a batch at a time.
type reader struct {
	*connection
	spec    connector.ReadSpec
	monitor *monitor
	// waiting counts the splits of the step that are not finished.
	waiting atomic.Int64

	// The rest belongs to the goroutine that calls Read. After a failure it goes on from at.
	at        position
	partition connector.Partition
	head      []byte
	// read has the fields of ReadSpec.Columns, and key those of the primary key.
	read, key []field
	bounds    []bound

	// step has no snapshot between two steps.
	step    step
	planned bool
	splits  []split
	// next is the split that cursor reads.
	next   int
	cursor *cursor
	// written holds the keys that the step writes, once a removal needs them.
	written map[string]struct{}
}

func (r *reader) Ends(ctx context.Context) ([]connector.End, error) {
	end, err := r.monitor.look(ctx)
	if err != nil {
		return nil, err
	}
	return []connector.End{{Start: r.monitor.start, Offset: end}}, nil
}

// Explain implements connector.Explaining.
func (r *reader) Explain() string {
	if n := r.waiting.Load(); n > 0 {
		return fmt.Sprintf("%d files of a snapshot are still to be read", n)
	}
	return ""
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	for pause := 50 * time.Millisecond; ctx.Err() == nil; {
		c, err := r.advance(ctx)
		if c != nil {
			return c, nil
		} else if err == nil {
			continue
		}
		if r.closeCursor(); !sqlerr.Transient(err) {
			return nil, err
		}
		r.log.Warn("cannot read an Iceberg table; trying again", "table", r.String(), "error", err)
		select {
		case <-time.After(pause):
			pause = min(2*pause, 5*time.Second)
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// advance does the next piece of work, which may give a chunk.
func (r *reader) advance(ctx context.Context) (c *chunk, err error) {
	switch {
	case r.step.snapshot == nil:
		if r.step, err = r.monitor.next(ctx); err == nil && r.partition.Offset%2 == 0 {
			r.partition.Offset++
			r.at.snapshot, r.at.whole = r.step.ID, r.step.whole
		}
		return nil, err
	case !r.planned:
		return nil, r.begin(ctx)
	case r.next == len(r.splits):
		return r.finish(), nil
	}
	s := r.splits[r.next]
	if r.at.file != s.file.path || r.at.removal != s.removal {
		r.at.file, r.at.removal, r.at.row = s.file.path, s.removal, 0
	}
	if s.file.pruned || r.at.row >= s.file.rows {
		r.closeCursor()
		r.next++
		r.waiting.Add(-1)
		return nil, nil
	}
	if r.cursor == nil {
		return nil, r.openSplit(ctx, s)
	}
	c = r.newChunk()
	if err := r.cursor.read(r.spec.BatchSize, c); err != nil {
		c.Release()
		return nil, err
	}
	if r.at.row = max(r.at.row, r.cursor.file.row); c.Len() == 0 {
		c.Release()
		return nil, nil
	}
	c.after = r.here()
	return c, nil
}

func (r *reader) here() connector.Partition {
	r.partition.Identity = r.at.encode(r.head)
	return r.partition
}

// begin plans the step, and finds the position in it.
func (r *reader) begin(ctx context.Context) error {
	m := r.step.m
	fields, err := binder{table: r.table, m: m, ids: r.at.ids}.bind("", r.declared(), m.schema(m.SchemaID).Fields())
	if err != nil {
		return err
	}
	r.head, r.read, r.key = r.at.head(), pick(fields, r.spec.Columns), pick(fields, r.Key)
	if !r.keyed() {
		r.bounds = boundsOf(m, fields, r.spec.Conditions)
	}
	if r.splits, err = r.plan(ctx, r.step); err != nil {
		return r.orExpired(ctx, err)
	}
	if r.at.file != "" {
		r.next = slices.IndexFunc(r.splits, func(s split) bool { return s.file.path == r.at.file && s.removal == r.at.removal })
		if r.next < 0 {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "snapshot %d of %s no longer gives %s, which was being read",
				r.step.ID, r.table, r.at.file).Hint(startAfresh)
		}
	}
	r.planned = true
	r.waiting.Store(int64(len(r.splits) - r.next))
	return nil
}

// orExpired explains a missing file, if its snapshot has expired.
func (r *reader) orExpired(ctx context.Context, err error) error {
	if sqlerr.From(err).Code == sqlerr.UndefinedFile {
		if m, loadErr := r.load(ctx); loadErr == nil && m.byID[r.step.ID] == nil {
			return r.lost(m, r.step.ID)
		}
	}
	return err
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

// finish ends the step. A chunk without rows also ends a transaction, so there is one only where the table has stood.
func (r *reader) finish() (c *chunk) {
	r.partition.Offset++
	r.at.file, r.at.removal, r.at.row = "", false, 0
	if r.step.last || !r.keyed() {
		c = r.newChunk()
		c.after = r.here()
	}
	r.step, r.planned, r.splits, r.next, r.written = step{}, false, nil, 0, nil
	return c
}

func (r *reader) openSplit(ctx context.Context, s split) (err error) {
	if s.removal && r.written == nil {
		if r.written, err = r.writtenKeys(ctx); err != nil {
			return r.orExpired(ctx, err)
		}
	}
	fields := r.read
	if s.removal {
		fields = r.key
	}
	if r.cursor, err = r.openCursor(ctx, s, fields, r.at.row); err != nil {
		return r.orExpired(ctx, err)
	}
	return nil
}

// writtenKeys reads the keys of the step's new rows again. A rewritten file
// mostly holds rows of the one that it replaces, and those must not be deleted.
func (r *reader) writtenKeys(ctx context.Context) (map[string]struct{}, error) {
	keys, c := map[string]struct{}{}, r.newChunk()
	defer c.Release()
	var key []byte
	for _, s := range r.splits {
		if s.removal {
			break
		}
		cursor, err := r.openCursor(ctx, s, r.key, 0)
		if err != nil {
			return nil, err
		}
		for err == nil && cursor.file.row < s.file.rows {
			if err = cursor.read(r.spec.BatchSize, c); err == nil {
				err = ctx.Err()
			}
			for _, row := range c.kept {
				key = appendKey(key[:0], c.rows.Cols[:len(r.key)], int(row))
				keys[string(key)] = struct{}{}
			}
		}
		if cursor.file.close(); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (r *reader) newChunk() *chunk {
	c := chunks.Get().(*chunk)
	*c = chunk{
		rows: c.rows, kept: c.kept[:0], table: r.table, columns: r.spec.Columns,
		snapshot: r.step.ID, change: vector.Change{Time: r.step.Timestamp * 1000},
	}
	return c
}

func (r *reader) closeCursor() {
	if r.cursor != nil {
		r.cursor.file.close()
		r.cursor = nil
	}
}

func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {
	r.closeCursor()
	r.catalog.close()
}
