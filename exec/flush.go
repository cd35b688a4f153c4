package exec

import (
	"context"
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
)

// flush is a caller waiting for the job to catch up. It goes through three
// phases: learn where the facts end, move them through, and publish them.
type flush struct {
	ctx  context.Context
	done chan error
	// all is set for Flush, and not for Settle.
	all   bool
	since operator.Moment
	// ends has the present ends of each source of facts that has answered.
	ends map[*source][]connector.End
	// through is no earlier than the facts up to those ends were seen, and 0 until all have answered.
	through operator.Moment
	// cut is the checkpoint that covers them, and epoch its last output; -1 until known.
	cut   int
	epoch int64
}

// Flush reads every input to its present end, ends the finite waits of the
// facts seen so far, and returns when the results are checkpointed and
// published. It does not wait for facts that are held without limit.
func (j *Job) Flush(ctx context.Context) error { return j.await(ctx, true) }

// Settle is Flush for the stored inputs alone. It ends no wait, and does not
// wait for a fact that is held for a watermark.
func (j *Job) Settle(ctx context.Context) error { return j.await(ctx, false) }

func (j *Job) await(ctx context.Context, all bool) error {
	f := &flush{
		ctx: ctx, done: make(chan error, 1), all: all, since: operator.Now(), cut: -1, epoch: -1,
		ends: map[*source][]connector.End{},
	}
	if err := j.call(ctx, func() { j.flushes = append(j.flushes, f) }); err != nil {
		return err
	}
	select {
	case err := <-f.done:
		return err
	case <-j.done:
		return ErrOver
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *flush) covers(s *source) bool { return !s.ended() && (f.all || s.input.Stored) }

// extendFlushes counts a batch among the facts of each flush that is still
// reading its source. A batch can reach past the end that a flush was told.
func (j *Job) extendFlushes(s *source, seen operator.Moment) {
	for _, f := range j.flushes {
		if ends, ok := f.ends[s]; ok && f.through != 0 && !s.hasReached(ends) {
			f.through = max(f.through, seen)
		}
	}
}

func (j *Job) advanceFlushes() {
	if j.failure != nil {
		return
	}
	j.flushes = slices.DeleteFunc(j.flushes, func(f *flush) bool {
		over, err := j.advanceFlush(f)
		if over || err != nil {
			f.done <- err
		}
		return over || err != nil || f.ctx.Err() != nil
	})
}

func (j *Job) advanceFlush(f *flush) (over bool, err error) {
	c := &j.checkpoints
	if f.cut < 0 {
		if awaited, moved := j.moveFacts(f); !moved {
			return false, j.unreachable(awaited, f.since)
		}
		if f.cut = c.cuts; c.dirty {
			f.cut, c.urgent = c.cuts+1, true
		}
	}
	if f.epoch < 0 && c.completed >= f.cut {
		f.epoch = int64(c.epoch)
	}
	if f.epoch >= 0 && (j.sink == nil || j.sink.outbox.state().published >= uint64(f.epoch)) {
		return true, nil
	}
	return false, j.unreachable(nil, f.since)
}

// moveFacts reports whether the facts of a flush have gone as far as they will,
// and if not, which sources that waits for.
func (j *Job) moveFacts(f *flush) (awaited []*source, moved bool) {
	if j.finished {
		return nil, true
	}
	if f.through == 0 {
		if awaited = j.askFacts(f); len(awaited) > 0 {
			return awaited, false
		}
		f.through = operator.Now()
	}
	if f.all && j.waived < f.through {
		j.waived = f.through
		j.wakeAt(f.through)
	}
	for _, s := range j.sources {
		if s.plan.Dimension && f.covers(s) && s.reached < f.through {
			s.ask(f.through)
			awaited = append(awaited, s)
		}
	}
	if len(awaited) > 0 {
		return awaited, false
	}
	// Going against the flow, the first hold that is not waited for has all the other facts behind it.
	s := j.stages[len(j.stages)-1]
	for ; s.source == nil; s = s.inputs[0] {
		held := s.status.Hold != operator.NotHeld
		switch {
		case held && f.leaves(s):
			return nil, true
		case held && (s.status.Oldest <= f.through || f.unread()):
			return []*source{s.dimension()}, false
		case s.status.Oldest != 0 && s.status.Oldest <= f.through, len(s.inputs) == 0 && !s.status.Ended:
			return nil, false
		case len(s.inputs) == 0:
			return nil, true
		}
	}
	return []*source{s.source}, !f.unread()
}

// askFacts gets the present ends of the facts, and returns the sources that have yet to answer.
func (j *Job) askFacts(f *flush) (awaited []*source) {
	for _, s := range j.sources {
		switch _, answered := f.ends[s]; {
		case s.plan.Dimension || !f.covers(s) || answered:
		case s.asked >= f.since:
			f.ends[s] = s.latest
		default:
			s.ask(f.since)
			awaited = append(awaited, s)
		}
	}
	return awaited
}

func (f *flush) unread() bool {
	for s, ends := range f.ends {
		if !s.hasReached(ends) {
			return true
		}
	}
	return false
}

// leaves reports whether the flush does not wait for the fact that a join holds.
func (f *flush) leaves(join *stage) bool {
	if join.status.Hold == operator.HeldAtGate {
		dimension := join.dimension()
		return dimension.guard.empty() && dimension.reached >= join.status.Needs
	}
	return !f.all || join.status.Needs == operator.Eventually
}

// unreachable returns an error if the sink, or one of the given sources, has been
// down for too long since a moment.
func (j *Job) unreachable(sources []*source, since operator.Moment) error {
	timeout := config.FlushTimeout.Get(j.spec.Settings)
	overdue := func(o outage) bool {
		if o.err == nil {
			return false
		}
		due := max(o.since, since).Add(timeout)
		j.wakeAt(due)
		return operator.Now() >= due
	}
	for _, s := range sources {
		if !s.ended() && overdue(s.outage) {
			return wrap(s.outage.err, "could not read %q for %s", s.plan.Table.Name, timeout)
		}
	}
	if j.sink != nil {
		if o := j.sink.outbox.state().outage; overdue(o) {
			return wrap(o.err, "could not write to %q for %s", j.spec.Plan.Target.Name, timeout)
		}
	}
	return nil
}
