package engine

import (
	"sync/atomic"

	"github.com/asofdb/asof/exec/view"
	"github.com/asofdb/asof/state"
)

// mostListed is about the memory that a view's listing may take.
const mostListed = 512 << 10

// viewListing has the rows of a small view as of the checkpoint that was last scanned. A scan of the
// store steps over every version that a row has had of late, which for a busy aggregate is hundreds.
type viewListing struct{ last atomic.Pointer[listedRows] }

type listedRows struct {
	moment uint64
	rows   [][]byte
}

// scan is Layout.Scan. Any goroutines may call it.
func (l *viewListing) scan(layout view.Layout, from *state.Snapshot, emit func(row []byte) error) (err error) {
	moment := from.Moment()
	if last := l.last.Load(); last != nil && last.moment == moment {
		for i := 0; i < len(last.rows) && err == nil; i++ {
			err = emit(last.rows[i])
		}
		return err
	}
	const sliceSize = 24
	found := new(rowChunk)
	err = layout.Scan(from, func(row []byte) error {
		if found != nil && found.size+len(row)+sliceSize*found.Len() <= mostListed {
			found.add(row)
		} else {
			found = nil
		}
		return emit(row)
	})
	if err == nil && found != nil {
		l.last.Store(&listedRows{moment, found.rows})
	}
	return err
}
