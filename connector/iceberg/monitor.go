package iceberg

import (
	"context"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// monitor follows a table's history, and queues a step for each snapshot. It has
// no clock: it looks when the job asks for the end. A step is planned into
// splits only when the reader takes it.
type monitor struct {
	c     *connection
	start connector.Partition
	from  position
	// grown wakes a reader that has no step.
	grown chan struct{}

	// looking lets one look run at a time, so that history is never seen to go back.
	looking sync.Mutex
	// latest is the last snapshot that was queued, and end the offset after it.
	latest, end int64

	mu sync.Mutex
	// m is nil before the first look.
	m     *metadata
	steps []step
}

func newMonitor(c *connection, start connector.Partition, from position) *monitor {
	return &monitor{c: c, start: start, from: from, grown: make(chan struct{}, 1), latest: from.snapshot, end: start.Offset + start.Offset%2}
}

// look asks the catalog, and returns the offset after the current snapshot.
func (o *monitor) look(ctx context.Context) (end int64, err error) {
	o.looking.Lock()
	defer o.looking.Unlock()
	bounded := o.start.Stop != connector.Unbounded
	if bounded && o.m != nil {
		return o.end, nil
	}
	m, err := o.c.load(ctx)
	if err != nil {
		return 0, err
	}
	if m.UUID != o.from.table {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the Iceberg table %s was dropped and created again", o.c.table).Hint(startAfresh)
	}
	head := m.current()
	if bounded {
		if head = m.byID[o.from.stop]; head == nil && o.from.stop != none {
			return 0, o.c.lost(m, o.from.stop)
		}
	}
	var steps []step
	if o.m == nil && o.start.Offset%2 == 1 {
		if m.byID[o.latest] == nil {
			return 0, o.c.lost(m, o.latest)
		}
		steps = append(steps, step{snapshot: m.byID[o.latest], whole: o.from.whole})
	}
	line, reached := m.lineage(head, o.latest)
	if !reached && o.latest != none {
		return 0, o.c.lost(m, o.latest)
	}
	for _, s := range line {
		// After an empty table everything is new, whatever has expired meanwhile.
		steps = append(steps, step{snapshot: s, whole: o.latest == none && (s.Parent != nil || s.Sequence != 1)})
		o.latest, o.end = s.ID, o.end+2
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.m = m; len(steps) > 0 {
		steps[len(steps)-1].last = true
		o.steps = append(o.steps, steps...)
		select {
		case o.grown <- struct{}{}:
		default:
		}
	}
	return o.end, nil
}

// next waits for a step.
func (o *monitor) next(ctx context.Context) (step, error) {
	for {
		o.mu.Lock()
		m, steps := o.m, o.steps
		if len(steps) > 0 {
			o.steps = steps[1:]
		}
		o.mu.Unlock()
		switch {
		case len(steps) > 0:
			s := steps[0]
			s.m = m
			return s, nil
		case m == nil:
			if _, err := o.look(ctx); err != nil {
				return step{}, err
			}
			continue
		}
		select {
		case <-o.grown:
		case <-ctx.Done():
			return step{}, ctx.Err()
		}
	}
}
