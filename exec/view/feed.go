package view

import (
	"sync"
	"sync/atomic"

	"github.com/asofdb/asof/connector"
)

// Feed is where a view's job and its readers meet. It outlives the attempts of
// both. It is safe for concurrent use, and its zero value is ready.
type Feed struct {
	// idle is set while the view's own inputs are.
	idle atomic.Bool

	mu      sync.Mutex
	holds   map[string]int64
	changed chan struct{}
}

// Hold keeps what a reader needs to go on from a position, in place of its
// earlier hold. A new reader holds the zero position before it calls Start.
func (f *Feed) Hold(reader string, at connector.Partition) {
	p, _ := decodePosition(at) // A position that is not one holds everything.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holds == nil {
		f.holds = map[string]int64{}
	}
	f.holds[reader] = p.offset
}

// Unhold drops a reader's hold.
func (f *Feed) Unhold(reader string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.holds, reader)
}

// passed returns the least of end and the holds.
func (f *Feed) passed(end int64) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, offset := range f.holds {
		end = min(end, offset)
	}
	return end
}

// Announce has the readers look at the view again.
func (f *Feed) Announce() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// nextChange returns a channel that the next Announce closes.
func (f *Feed) nextChange() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return f.changed
}
