package state

import (
	"bytes"
	"context"
)

// Measure returns a function that gives the size on disk of the writes so far. If that
// is above a limit, it first merges the tables, so that what was replaced or deleted does
// not count. It may take long, and any goroutine may call it before the store is closed.
func (s *Store) Measure() func(ctx context.Context, limit int64) (int64, error) {
	s.feedLater(func() {})
	fed, db := s.last, s.db
	size := func() int64 { return db.pebble.Metrics().Total().TablesSize }
	return func(ctx context.Context, limit int64) (int64, error) {
		if <-fed; db.err() != nil || db.check(db.pebble.Flush()) != nil {
			return 0, db.err()
		}
		if size() > limit {
			if err := db.pebble.Compact(ctx, nil, bytes.Repeat([]byte{0xff}, 64), false); ctx.Err() != nil {
				return 0, context.Cause(ctx)
			} else if err != nil {
				db.fail(err)
			}
		}
		return size(), db.err()
	}
}
