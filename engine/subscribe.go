package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var changeMarks = [...][]byte{vector.Insert: []byte("+I"), vector.UpdateBefore: []byte("-U"), vector.UpdateAfter: []byte("+U"), vector.Delete: []byte("-D")}

// subscribed finds what a SUBSCRIBE follows, a plan that reads it, and the columns of the result.
func (s *Session) subscribed(c *catalog, stmt *ast.Subscribe) (*object, *planner.Plan, []types.Column, error) {
	plan, err := s.plan(c, &ast.Select{Pos: stmt.Pos, From: stmt.Table, Items: []ast.SelectItem{{Expr: &ast.Star{Pos: stmt.Pos}}}})
	if err != nil {
		return nil, nil, nil, err
	}
	t := c.Table(stmt.Table.Name.Schema.Name, stmt.Table.Name.Name.Name)
	if t.Kind != planner.StoredTable && t.Kind != planner.MaterializedView {
		return nil, nil, nil, sqlerr.New(sqlerr.WrongObjectType, "cannot subscribe to %s %q", t.Kind, t.Name).At(stmt.Table.Pos).
			Hint("SUBSCRIBE follows a stored table or a materialized view. Create a materialized view of it.")
	}
	columns := columnsOf(types.Text, "op")
	for _, i := range t.Physical() {
		columns = append(columns, types.Column{Name: t.Columns[i].Name, Type: t.Columns[i].Type})
	}
	return c.relation(t.Name), plan, columns, nil
}

// subscribe writes a relation's rows and then its changes. It ends only with an error, or with the job of a view.
func (s *Session) subscribe(ctx context.Context, stmt *ast.Subscribe, w result.Writer) error {
	c := s.engine.catalog.Load()
	o, plan, columns, err := s.subscribed(c, stmt)
	if err != nil {
		return err
	}
	if s.tx != nil && len(s.tx.written) > 0 {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SUBSCRIBE cannot run in a transaction that has written rows").
			Hint("It gives only what has been committed, so COMMIT first.")
	}
	if err := s.readOwnWrites(ctx, c, plan, w); err != nil {
		return err
	}
	spec := connector.ReadSpec{BatchSize: config.BatchSize.Get(s.settings)}
	for i := range columns[1:] {
		spec.Columns = append(spec.Columns, i)
	}
	sub := &subscription{relation: o, log: s.engine.changeLog(o), name: "subscription " + rand.Text(), maxLag: config.SubscriptionLag.Get(s.settings)}
	if err := sub.open(ctx, spec); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end(nil)
	watching.Go(func() {
		end(sub.watch(ctx))
		sub.close()
	})
	if err := w.Columns(columns); err != nil {
		return err
	}
	n, err := sub.follow(ctx, w)
	if err != nil {
		return cmp.Or(context.Cause(ctx), sub.dropped(), err)
	}
	return w.Complete(fmt.Sprint("SUBSCRIBE ", n))
}

// subscription reads a change log at its client's pace, so no job ever waits for
// it. All that a slow client costs is the log that is kept for it, and a watcher
// lets go of that even while the statement is blocked in its writer.
type subscription struct {
	relation *object
	log      changeLog
	name     string
	maxLag   time.Duration
	// snapshotEnd is the end of the log when the subscription began.
	snapshotEnd int64
	// offset is how far the log has been read, in chunks.
	offset, chunks atomic.Int64

	mu     sync.Mutex // keeps close apart from the statement's use of reader
	reader connector.Reader
	closed bool
}

func (s *subscription) open(ctx context.Context, spec connector.ReadSpec) error {
	s.log.Hold(s.name, connector.Partition{})
	source := s.log.Source(false)
	start, err := source.Start(ctx, spec)
	if err == nil {
		s.reader, err = source.Open(spec, start)
	}
	if err != nil {
		s.log.Unhold(s.name)
		return err
	}
	s.snapshotEnd = s.logEnd(ctx)
	return nil
}

// logEnd returns 0 if the end cannot be known now. Reading reports what is wrong.
func (s *subscription) logEnd(ctx context.Context) int64 {
	if ends, err := s.reader.Ends(ctx); err == nil {
		return ends[0].Offset
	}
	return 0
}

func (s *subscription) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.reader.Close()
	s.log.Unhold(s.name)
}

func (s *subscription) dropped() error {
	if s.relation.dropped.Load() {
		return sqlerr.New(sqlerr.UndefinedTable, "relation %q has been dropped", s.relation.name)
	}
	return nil
}

// read waits for a chunk. It also returns where the log ends now.
func (s *subscription) read(ctx context.Context) (chunk connector.Chunk, end int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, 0, ctx.Err()
	}
	if chunk, err = s.reader.Read(ctx); err != nil {
		return nil, 0, err
	}
	s.log.Hold(s.name, chunk.After())
	s.offset.Store(chunk.After().Offset)
	s.chunks.Add(1)
	return chunk, s.logEnd(ctx), nil
}

// follow writes an empty batch each time that it reaches what was the end of the log when it last did so.
func (s *subscription) follow(ctx context.Context, w result.Writer) (n int64, err error) {
	var b vector.Batch
	for goal := s.snapshotEnd; ; {
		chunk, end, err := s.read(ctx)
		if err != nil {
			return n, err
		}
		after := chunk.After()
		b.Reset()
		marks := b.AddColumn(types.Of(types.Text))
		chunk.Decode(&b)
		if chunk.Release(); len(b.Rejects) > 0 {
			return n, b.Rejects[0].Err
		}
		for i := range b.Len {
			marks.AppendBytes(changeMarks[b.Kind(i)])
		}
		if n += int64(b.Len); b.Len > 0 {
			err = w.Rows(&b)
		}
		if err != nil || after.Ended() {
			return n, err
		}
		if goal == 0 {
			goal = end
		}
		if after.Offset >= goal {
			if err := w.Rows(new(vector.Batch)); err != nil {
				return n, err
			}
			goal = 0
		}
	}
}

// watch returns why the subscription must end. A client must reach the end of
// the log within maxLag. While it takes the snapshot, it need only move.
func (s *subscription) watch(ctx context.Context) error {
	tick := time.NewTicker(min(time.Second, s.maxLag/2))
	defer tick.Stop()
	for goal, chunks, since := s.snapshotEnd, int64(0), time.Now(); ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		if err := s.dropped(); err != nil {
			return err
		}
		switch offset, read := s.offset.Load(), s.chunks.Load(); {
		case offset >= goal:
			goal, since = s.logEnd(ctx), time.Now()
		case goal == s.snapshotEnd && read > chunks:
			chunks, since = read, time.Now()
		case time.Since(since) > s.maxLag:
			return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "the subscription to %q was cut off: its client fell more than %s behind (%s)",
				s.relation.name, config.FormatDuration(s.maxLag), config.SubscriptionLag.Name()).Hint("Subscribe again for a new snapshot, and read it faster.")
		}
	}
}
