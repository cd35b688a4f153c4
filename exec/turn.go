package exec

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/exec/operator"
)

const (
	// turnLength is how long a query works before it lets the next in line have a turn.
	turnLength = 10 * time.Millisecond
	// longestTurn is when the next goes ahead regardless: some steps are very long.
	longestTurn = 250 * time.Millisecond
	// behindFor is how long a job counts as behind after it last found records waiting.
	behindFor = 500 * time.Millisecond
)

// Turns bounds how many one-off queries work at once: one for each processor, or half
// as many while a job is behind. Go shares the processors among goroutines, so a job
// beside 200 queries would otherwise get a hundredth of them.
//
// A query has a turn only while it computes, or reads what this server stores. It
// has none while it waits for its client or for another system.
type Turns struct {
	all, half chan struct{}
	// behindUntil is an operator.Moment.
	behindUntil atomic.Int64
}

// NewTurns gives turns in the order of the asking.
func NewTurns(processors int) *Turns {
	return &Turns{all: make(chan struct{}, processors), half: make(chan struct{}, max(processors/2, 1))}
}

// Taken returns how many queries have a turn.
func (t *Turns) Taken() int { return len(t.all) + len(t.half) }

// noteBehind is for a job. t may be nil.
func (t *Turns) noteBehind() {
	if t != nil {
		t.behindUntil.Store(int64(operator.Now().Add(behindFor)))
	}
}

// turn is one query's use of Turns, which may be nil.
type turn struct {
	turns *Turns
	// from is where the query took its turn, or nil if it has none. If it is not
	// given back in time, overdue does that.
	from    chan struct{}
	since   operator.Moment
	overdue *time.Timer
}

// take returns when the query may take a step, or with the cause of ctx's end.
func (t *turn) take(ctx context.Context) error {
	if t.turns == nil || t.from != nil && operator.Now() < t.since.Add(turnLength) {
		return nil
	}
	t.give()
	from := t.turns.all
	if int64(operator.Now()) < t.turns.behindUntil.Load() {
		from = t.turns.half
	}
	select {
	case from <- struct{}{}:
		t.from, t.since, t.overdue = from, operator.Now(), time.AfterFunc(longestTurn, func() { <-from })
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) give() {
	if t.from != nil && t.overdue.Stop() {
		<-t.from
	}
	t.from = nil
}

// waitsOutside reports whether the job may have to wait for more than the next chunk of a stored input.
func (j *Job) waitsOutside() bool {
	return j.sink != nil || slices.ContainsFunc(j.sources, func(s *source) bool { return !s.input.Stored && !s.ended() })
}
