package postgres

import (
	"context"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// scanSource reads a table once, without a slot.
//
// A job reads in the order of a key and checkpoints the last one, so after a
// restart a new snapshot gives the rest: no row that stayed in the table under
// its key is lost or repeated.
type scanSource struct {
	*table
	parking parking
}

func (s *scanSource) Stream() types.Stream {
	switch {
	case !s.changing:
		return types.AppendOnly
	case len(s.Key) > 0:
		return types.Upserting
	}
	return types.Truncating
}

func (s *scanSource) Start(ctx context.Context, _ connector.ReadSpec) ([]connector.Partition, error) {
	return s.startAt(ctx, "")
}

// StartWith implements connector.Sharing.
func (s *scanSource) StartWith(ctx context.Context, first connector.Source) ([]connector.Partition, error) {
	exported, err := first.(exporter).export(ctx)
	if err != nil {
		return nil, err
	}
	return s.startAt(ctx, exported)
}

type exporter interface {
	export(ctx context.Context) (string, error)
}

// export returns a name for the snapshot that Start has parked.
func (s *scanSource) export(ctx context.Context) (string, error) {
	ctx, cancel := s.server.promptly(ctx)
	defer cancel()
	s.parking.mu.Lock()
	defer s.parking.mu.Unlock()
	if s.parking.parked == nil {
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the query took more than %s to start, and its snapshot has ended", parkingLimit)
	}
	row, err := s.parking.parked.row(ctx, "SELECT pg_catalog.pg_export_snapshot()")
	if err != nil {
		return "", err
	}
	return row[0], nil
}

func (s *scanSource) startAt(ctx context.Context, exported string) ([]connector.Partition, error) {
	ctx, cancel := s.server.promptly(ctx)
	defer cancel()
	snap, err := s.openSnapshot(ctx, exported)
	if err != nil {
		return nil, err
	}
	if s.changing {
		err = s.checkKey(ctx, snap.conn, snap.source)
	} else if s.bounds.column != "" {
		_, err = snap.source.column(s.bounds.column)
	}
	if err != nil {
		snap.close()
		return nil, err
	}
	at := position{name: snap.source.label, stop: unknownStop, origin: origin{table: snap.source.oid}, copying: true}
	s.parking.park(snap, at)
	return []connector.Partition{at.partition()}, nil
}

func (s *scanSource) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	at, err := decodePosition(from)
	if err != nil {
		return nil, err
	}
	r := &scanReader{feed: newFeed(s.table, spec, at), oneOff: spec.Bounded, first: s.parking.take(at), began: from[0]}
	r.start(r.attempt)
	return r, nil
}

type scanReader struct {
	*feed
	oneOff bool
	// first is the snapshot for the first attempt, if Start left one.
	first *snapshot
	began connector.Partition
}

func (r *scanReader) attempt(ctx context.Context) (err error) {
	if !r.at.copying {
		return nil
	}
	s := r.first
	if r.first = nil; s == nil {
		if s, err = r.openSnapshot(ctx, ""); err != nil {
			return err
		}
	}
	defer s.close()
	if r.oneOff {
		s.order = nil
	}
	if err := r.checkResumable(s); err != nil {
		return err
	}
	r.at.table = s.source.oid
	reached, err := r.copyRest(ctx, s)
	if r.oneOff && r.at.rows > 0 && sqlerr.Transient(err) {
		return sqlerr.New(sqlerr.IOError, "the snapshot was lost after %d rows: %v", r.at.rows, err).Hint("Run the query again.")
	} else if err != nil {
		return err
	}
	r.noteActivity("")
	return r.cut(ctx, position{name: r.at.name, offset: reached.rows, stop: reached.rows, origin: r.at.origin})
}

func (r *scanReader) checkResumable(s *snapshot) error {
	const again = "Drop the job, clear its output, and create it again."
	switch {
	case r.at.rows == 0:
		return nil
	case s.source.oid != r.at.table:
		return unready("table %s was replaced after %d of its rows had been read", r.at.name, r.at.rows).Hint(again)
	case len(r.at.after) == 0:
		return unready("the reading of %s was interrupted after %d rows, and without a key there is no telling which rows those were", r.at.name, r.at.rows).
			Hint(again + " To survive a restart, a table needs a primary key in Postgres, or a unique index on NOT NULL columns.")
	case !s.resumes(r.at.cursor):
		return unready("the key of %s was changed after %d of its rows had been read", r.at.name, r.at.rows).Hint(again)
	}
	return nil
}

// Ends has nothing to ask: the end is the snapshot's last row, which its last chunk makes the stop.
func (r *scanReader) Ends(context.Context) ([]connector.End, error) {
	if err := r.currentOutage(); err != nil {
		return nil, err
	}
	return []connector.End{{Start: r.began, Offset: unknownStop}}, nil
}

func (*scanReader) Commit([]connector.Partition) {}
