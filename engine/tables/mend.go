package tables

import (
	"cmp"
	"context"

	"github.com/asofdb/asof/state"
)

// A local disk that fills or fails ends the state, which is only a cache of the
// last checkpoint. Whoever next needs the state builds it again.

// mend replaces state that has failed. The caller has the turn to write.
func (s *Store) mend(ctx context.Context) error {
	series := s.series.Load()
	failure := series.State().Err()
	if failure == nil || s.isClosed() {
		return nil
	}
	s.commit() // It fails the transactions whose changes are in that state.
	next, err := series.Reopen(ctx)
	if err != nil {
		return err
	}
	s.series.Store(next)
	s.log.Warn("the tables were read again from their last checkpoint", "because", failure)
	select {
	case s.mended <- struct{}{}:
	default:
	}
	return nil
}

// committed returns the state as of the last commit. The caller releases it.
// It never waits for the turn to write, which the caller may have.
func (s *Store) committed() (*state.Snapshot, error) {
	if s.series.Load().State().Err() != nil {
		select {
		case s.writing <- struct{}{}:
			err := s.mend(context.Background())
			if s.writing.give(); err != nil {
				return nil, err
			}
		default:
		}
	}
	series := s.series.Load()
	snapshot, err := series.Snapshot()
	if err != nil { // It is closed, for good or to be mended.
		return nil, cmp.Or(series.State().Err(), error(errClosed))
	}
	return snapshot, nil
}
