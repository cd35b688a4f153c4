package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// cdcReader copies a table and then follows its log.
//
// A snapshot that a slot exports holds exactly the transactions that committed
// before a known place in the log, so the copy and the log fit without a gap.
// The snapshot dies with its connection, though. An interrupted copy goes on in
// a new one, at a later place, and first brings the rows up to its cursor to
// that place too:
//
//  1. The log in between gives the keys that were taken away.
//  2. The new snapshot gives the rows up to the cursor that were written since
//     the first, which their transaction ids tell.
//
// Until the copy is complete its position keeps the first snapshot's place and
// horizon, and the slot is confirmed no further. So both steps can be done again
// after any number of crashes. A table that has no key is truncated and copied
// from the start. Throughout, the chunks count as one transaction, which no fact sees half of.
type cdcReader struct {
	*feed
	spec connector.ReadSpec
	// origin is that of all its positions, and began the first of them.
	origin origin
	began  connector.Partition
	// first is the snapshot for the first attempt, if Start left one.
	first    *snapshot
	progress *progress
	watch    watch
}

func startCDCReader(t *table, spec connector.ReadSpec, at position, first *snapshot) *cdcReader {
	r := &cdcReader{feed: newFeed(t, spec, at), spec: spec, origin: at.origin, began: at.partition(), first: first, progress: newProgress()}
	r.start(r.attempt)
	return r
}

func (r *cdcReader) attempt(ctx context.Context) error {
	first := r.first
	r.first = nil
	defer first.close()
	replication, source, err := r.reconnect(ctx)
	if err != nil {
		return err
	}
	defer replication.close()
	if r.at.unshaped {
		r.open.add(record{layout: r.newLayout(source, nil, source.columns)})
		if err := r.cut(ctx, r.at.following(r.at.lsn, 0)); err != nil {
			return err
		}
	}
	if !r.at.copying {
		return r.follow(ctx, replication, source, 0)
	}
	s := first
	if s == nil {
		r.noteOutage(nil)
		r.noteActivity("its snapshot waits for the transactions that are open in Postgres")
		if err := replication.exec(ctx, "SET lock_timeout = 0"); err != nil {
			return err
		}
		if s, err = r.slotSnapshot(ctx, replication, replication.temporarySlot(), true); err != nil {
			return err
		}
		defer s.close()
	}
	replication.close()
	if err := r.copy(ctx, s); err != nil {
		return err
	}
	return errAgain
}

// reconnect checks that the position still means what it did, and returns a replication connection.
func (r *cdcReader) reconnect(ctx context.Context) (_ *conn, source *remoteTable, err error) {
	ctx, cancel := r.server.promptly(ctx)
	defer cancel()
	replication, err := r.connectToOrigin(ctx, r.at)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			replication.close()
		}
	}()
	c, err := r.server.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	found, err := c.releasedSlot(ctx, r.origin.slot)
	if err == nil {
		err = found.checkHolds(r.at.lsn)
	}
	if err != nil {
		return nil, nil, err
	} else if found.holder != 0 {
		// It may be a reader of ours on a machine that has died, until the server gives it up.
		return nil, nil, found.inUse(sqlerr.ConnectionFailure)
	}
	if source, err = r.checkTable(ctx, c); err != nil {
		return nil, nil, err
	}
	r.progress.confirm(found.confirmed)
	return replication, source, r.claim(ctx, c)
}

// checkTable fails unless the log still has the table's changes. A change of
// columns is left to the log, which has it in its place among the rows.
func (r *cdcReader) checkTable(ctx context.Context, c *conn) (*remoteTable, error) {
	source, err := c.lookUp(ctx, r.remoteName)
	if err != nil {
		return nil, err
	} else if source == nil || source.oid != r.origin.table {
		return nil, r.replaced()
	}
	if err = c.checkPublication(ctx, source, r.origin.publication, nil); sqlerr.NeedsPerson(err) {
		// A partition that is being attached can look unpublished for a moment.
		err = c.checkPublication(ctx, source, r.origin.publication, nil)
	}
	return source, err
}

func (r *cdcReader) replaced() error {
	return unready("table %s has been dropped, renamed or replaced", r.began.Name).Hint("Put it back, and RESUME JOB. If it is gone: " + startAfresh)
}

// claim records in Postgres that the slot is this reader's.
func (r *cdcReader) claim(ctx context.Context, c *conn) error {
	own, err := c.publication(ctx, r.origin.slot)
	if err != nil || !own.ours() || own.comment == ownerComment(r.spec) {
		return err
	}
	return c.exec(ctx, commentOn(own.name, ownerComment(r.spec)))
}

// copy completes the copy from a snapshot, and leaves the position at its place in the log.
func (r *cdcReader) copy(ctx context.Context, s *snapshot) error {
	if s.source.oid != r.origin.table {
		return r.replaced()
	}
	if len(r.Key) == 0 {
		s.order = nil
	}
	if r.at.rows > 0 {
		r.log.Info("the snapshot goes on after an interruption", "job", r.spec.Job, "rows", r.at.rows)
		if err := r.catchUp(ctx, s); err != nil {
			return err
		}
	}
	if r.at.rows == 0 {
		r.at.lsn, r.at.horizon = s.lsn, s.horizon
	}
	if _, err := r.copyRest(ctx, s); err != nil {
		return err
	}
	if r.open.Len() == 0 {
		r.open.add(record{layout: r.snapshotLayout(s)})
	}
	r.noteActivity("")
	return r.cut(ctx, r.at.following(s.lsn, 0))
}

// catchUp brings the rows that are copied up to a later snapshot, or else takes them all back.
func (r *cdcReader) catchUp(ctx context.Context, s *snapshot) error {
	if !s.resumes(r.at.cursor) {
		return r.startCopyOver(ctx, r.at, record{time: r.at.stamp})
	}
	r.noteActivity("its interrupted snapshot is catching up")
	replication, err := r.connectToOrigin(ctx, r.at)
	if err != nil {
		return err
	}
	err = r.follow(ctx, replication, s.source, s.lsn)
	replication.close()
	if !errors.Is(err, errCaughtUp) {
		return err
	} else if r.at.rows == 0 {
		return nil
	}
	// The slot holds back the ids' wraparound, so their ages compare. A frozen row may look young, which does no harm.
	written := fmt.Sprintf("age(xmin) <= age('%d'::xid)", r.at.horizon)
	if _, err := r.copyRows(ctx, s, []string{r.at.compare("<="), written}, false); err != nil {
		return err
	}
	return r.cut(ctx, r.at)
}

// startCopyOver delivers a truncate, after which the table is to be copied from its first row.
func (f *feed) startCopyOver(ctx context.Context, at position, truncate record) error {
	truncate.kind = truncateMessage
	f.open.add(truncate)
	at.copying, at.cursor = true, cursor{stamp: truncate.time}
	return f.cut(ctx, at)
}

// follow reads the log from the position. Given an until, it reads only what
// is taken away before that, and then returns errCaughtUp.
func (r *cdcReader) follow(ctx context.Context, replication *conn, source *remoteTable, until pglogrepl.LSN) error {
	catalog, err := r.server.connect(ctx)
	if err != nil {
		return err
	}
	defer catalog.close()
	s, err := startStream(ctx, replication, r.at, r.progress, min(r.heartbeat/2, 5*time.Second))
	if err != nil {
		return err
	}
	defer s.close()
	// Only now that the slot is ours can nobody else move it.
	found, err := catalog.slot(ctx, r.origin.slot)
	if err == nil {
		err = found.checkHolds(r.at.lsn)
	}
	if err != nil {
		return err
	}
	f := newFollower(r.feed, r.progress, source, until)
	if source.kind != partitionedTable {
		catalog.close()
	} else if f.partitions, err = findPartitions(ctx, catalog, source, r.origin); err != nil {
		return err
	}
	r.noteOutage(nil)
	r.onStall = s.abandon
	defer func() { r.onStall = nil }()
	return s.run(ctx, f)
}

// Commit confirms the slot up to the oldest position that a restore can ask for.
func (r *cdcReader) Commit(positions []connector.Partition) {
	if at, err := decodePosition(positions); err == nil && at.origin == r.origin {
		r.progress.confirm(at.lsn)
	}
}

func (r *cdcReader) Close() {
	r.feed.Close()
	disconnect(&r.watch.conn)
}
