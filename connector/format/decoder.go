package format

import (
	"sync"

	"github.com/asofdb/asof/sql/sqlerr"
)

// TooLarge returns the reason to reject a record that is over Env.MaxRecordSize.
func TooLarge(size int64, limit int) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "record of %d bytes is over the limit of %d (limits.record-size)", size, limit).
		Hint("Raise limits.record-size.")
}

// Pool lends each concurrent call of a Decoder a state of its own. Unlike a
// sync.Pool it never drops one, so what a state has learned is kept.
type Pool[T any] struct {
	New func() *T

	mu   sync.Mutex
	free []*T
}

// Get returns a state that no other goroutine has.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return p.New()
	}
	state := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return state
}

// Put takes a state back.
func (p *Pool[T]) Put(state *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, state)
}
