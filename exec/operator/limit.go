package operator

import (
	"math"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// Limit skips some rows and passes on some more. It ends as soon as it has
// enough, which ends the query.
type Limit struct {
	Passive
	skip, want int64
	queue      []*Batch
}

// NewLimit returns a Limit that has seen no rows.
func NewLimit(plan *planner.Limit) *Limit {
	if plan.Count < 0 {
		return &Limit{skip: plan.Offset, want: math.MaxInt64}
	}
	return &Limit{skip: plan.Offset, want: plan.Count}
}

// Push implements Operator.
func (l *Limit) Push(_ int, b *Batch) error {
	start := min(l.skip, int64(b.Len))
	n := min(l.want, int64(b.Len)-start)
	l.skip, l.want = l.skip-start, l.want-n
	b.Keep(vector.Span(int(start), int(start+n)))
	l.queue = append(l.queue, b)
	return nil
}

// Pull implements Operator.
func (l *Limit) Pull(Inputs) (*Batch, error) {
	if len(l.queue) == 0 {
		return nil, nil
	}
	b := l.queue[0]
	l.queue = l.queue[1:]
	return b, nil
}

// Tend implements Operator.
func (l *Limit) Tend(in Inputs) Status {
	enough := l.want == 0
	return Status{Full: enough || len(l.queue) > 0, Ended: len(l.queue) == 0 && (enough || in.Ports[0].Ended)}
}

// Close implements Operator.
func (l *Limit) Close() {
	for _, b := range l.queue {
		b.Release()
	}
}
