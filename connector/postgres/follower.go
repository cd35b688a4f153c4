package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
)

// errCaughtUp ends the reading of a stretch of the log.
var errCaughtUp = errors.New("the log is read as far as was asked")

// follower turns the messages of one stream into chunks. It cuts them between
// transactions where it can, since facts wait for the rest of one that is split.
type follower struct {
	*feed
	progress *progress
	source   *remoteTable
	// partitions is nil unless the table is partitioned.
	partitions *partitions
	// layouts has nil for a relation that is not part of the table.
	layouts map[uint32]*layout
	// until, if set, is where to stop. Only removals are delivered then, and the position stands still.
	until pglogrepl.LSN

	// scanned is where the last transaction or keepalive ended.
	scanned pglogrepl.LSN
	tx      transaction
	lastCut time.Time
}

type transaction struct {
	open   bool
	commit pglogrepl.LSN
	time   int64
	id     uint32
	// changes counts those to the table so far.
	changes uint64
}

func newFollower(f *feed, p *progress, source *remoteTable, until pglogrepl.LSN) *follower {
	return &follower{feed: f, progress: p, source: source, layouts: map[uint32]*layout{}, until: until, scanned: f.at.lsn, lastCut: time.Now()}
}

// take takes in a message of pgoutput. more says that another has arrived already.
func (f *follower) take(ctx context.Context, data []byte, more bool) error {
	m := message{data: data}
	switch kind := m.byte(); kind {
	case beginMessage:
		if f.tx = (transaction{open: true, commit: m.lsn(), time: m.time(), id: uint32(m.uint(4))}); m.bad {
			return errMalformed
		}
		if f.until != 0 && f.tx.commit >= f.until {
			return errCaughtUp
		}
	case commitMessage:
		m.byte() // Flags.
		commit, end := m.lsn(), m.lsn()
		if m.bad || !f.tx.open || commit != f.tx.commit {
			return errMalformed
		}
		f.tx.open = false
		return f.reach(ctx, end, more)
	case relationMessage:
		r := m.relation()
		if m.bad {
			return errMalformed
		}
		return f.describeRelation(ctx, r)
	case insertMessage, updateMessage, deleteMessage:
		l, described := f.layouts[m.oid()]
		if !described || m.bad || !f.tx.open {
			return errMalformed
		} else if l != nil {
			return f.change(ctx, record{kind: kind, layout: l}, m.data)
		}
	case truncateMessage:
		oids := m.truncated()
		if m.bad || !f.tx.open {
			return errMalformed
		}
		return f.truncate(ctx, oids)
	}
	return nil
}

func (f *follower) describeRelation(ctx context.Context, r relation) (err error) {
	ours := r.oid == f.source.oid
	if !ours && f.partitions != nil {
		if ours, err = f.partitions.include(ctx, r.oid, f.tx.id); err != nil {
			return err
		}
	}
	if f.layouts[r.oid] = nil; ours {
		f.layouts[r.oid] = f.relationLayout(f.source, r)
	}
	return nil
}

// stamp counts a change and says where it is in the log. It reports whether it has been delivered before.
func (f *follower) stamp(r *record) (delivered bool) {
	f.tx.changes++
	r.commit, r.number, r.time = f.tx.commit, f.tx.changes, f.tx.time
	return r.commit == f.at.lsn && r.number <= f.at.skip
}

func (f *follower) change(ctx context.Context, r record, tuples []byte) error {
	if f.stamp(&r) {
		return nil
	}
	if r.removalOnly = f.until != 0; r.removalOnly && (r.kind == insertMessage || len(tuples) > 0 && tuples[0] == newTuple && r.layout.identified) {
		return nil
	}
	if f.open.filled(1) {
		next := f.at
		if f.until == 0 {
			next = f.at.following(r.commit, r.number-1)
		}
		if err := f.cut(ctx, next); err != nil {
			return err
		}
	}
	if r.size = len(tuples); r.size <= f.decoder.sizeLimit {
		f.open.data = append(f.open.data, tuples...)
	}
	f.open.add(r)
	return nil
}

// truncate takes in the truncation of some tables. The log does not say which
// rows a partition held, so after that of only some, the table is copied again.
func (f *follower) truncate(ctx context.Context, oids []uint32) error {
	if !slices.ContainsFunc(oids, func(oid uint32) bool { return f.layouts[oid] != nil }) {
		return nil
	}
	r := record{kind: truncateMessage}
	whole := slices.Contains(oids, f.source.oid) || f.partitions.allAmong(oids)
	if f.until == 0 && whole {
		return f.change(ctx, r, nil)
	}
	if f.stamp(&r) {
		return nil
	}
	next, outcome := f.at, errCaughtUp
	if f.until == 0 {
		f.log.Warn("a partition was truncated, so the table is copied again", "source", f.source.label)
		next, outcome = f.at.following(r.commit, 0), errAgain
	}
	if err := f.startCopyOver(ctx, next, r); err != nil {
		return err
	}
	return outcome
}

// reach notes that every transaction that commits before lsn has been sent.
func (f *follower) reach(ctx context.Context, lsn pglogrepl.LSN, more bool) error {
	if f.tx.open {
		return nil
	}
	f.scanned = max(f.scanned, lsn)
	switch {
	case f.until != 0 && f.scanned >= f.until:
		return errCaughtUp
	case f.until != 0, f.at.skip > 0 && f.scanned == f.at.lsn:
		// The position is inside a copy, or a transaction that has yet to be sent again.
		return nil
	case f.at.skip > 0, f.open.Len() > 0 && (!more || f.open.filled(2)):
	case f.open.Len() > 0:
		return nil
	case !f.progress.pass(f.scanned, f.at.offset) && !f.heartbeatDue():
		return nil
	}
	if err := f.cut(ctx, f.at.following(f.scanned, 0)); err != nil {
		return err
	}
	f.lastCut = time.Now()
	f.progress.pass(f.scanned, f.at.offset)
	return nil
}

// heartbeatDue reports whether to cause a checkpoint so that the slot moves. The
// slot follows the oldest retained one, so a position is repeated until it has
// been confirmed. After that an idle database causes none.
func (f *follower) heartbeatDue() bool {
	return time.Since(f.lastCut) >= f.heartbeat && f.progress.confirmable() < f.scanned
}
