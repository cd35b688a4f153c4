package exec

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// goal is what a caller waits for. Each ends with a checkpoint whose output is published.
type goal uint8

const (
	toFlush goal = iota
	toSettle
	toCover
	toPause
	toPin
	toDrain
)

// flush is a caller waiting for the job. It goes through three phases: moving
// the facts as its goal asks, a checkpoint, and publishing.
type flush struct {
	goal  goal
	ctx   context.Context
	done  chan error
	since operator.Moment
	// patience is how long an outage is waited for.
	patience time.Duration
	// ends has the present ends of each source of facts that has answered.
	ends map[*source][]connector.End
	// through is no earlier than the facts up to those ends were seen, and 0 until all have answered.
	through operator.Moment
	// round counts how often through has been moved on.
	round int
	// cut is the checkpoint that covers them, and epoch its last output; -1 until known.
	cut   int
	epoch int64
	// pin holds that checkpoint, if the goal asks for it.
	pin *checkpoint.Pin
}

// ErrPaused is the answer to Flush, Settle and Cover of a job that is paused or being drained.
var ErrPaused = errors.New("the job is paused")

// Flush reads every input to its present end, ends the finite waits of the
// facts seen so far, and returns when the results are checkpointed and
// published. It does not wait for facts that are held without limit, nor for
// longer than patience for anything that cannot be reached.
func (j *Job) Flush(ctx context.Context, patience time.Duration) error {
	_, err := j.await(ctx, toFlush, patience)
	return err
}

// Settle is Flush for the stored inputs alone. It ends no wait, and does not
// wait for a fact that is held for a watermark.
func (j *Job) Settle(ctx context.Context, patience time.Duration) error {
	_, err := j.await(ctx, toSettle, patience)
	return err
}

// Cover is Settle for all the inputs.
func (j *Job) Cover(ctx context.Context, patience time.Duration) error {
	_, err := j.await(ctx, toCover, patience)
	return err
}

// Pin checkpoints the job as it is, and returns that checkpoint once its output
// is published. The caller releases it.
func (j *Job) Pin(ctx context.Context, patience time.Duration) (*checkpoint.Pin, error) {
	return j.await(ctx, toPin, patience)
}

// Drain is Pin for a checkpoint in which no fact waits. It reads no more facts,
// and fails with ErrUndrained if those inside do not leave in time. Whatever
// the outcome, the job reads nothing more until Resume.
func (j *Job) Drain(ctx context.Context, patience time.Duration) (*checkpoint.Pin, error) {
	return j.await(ctx, toDrain, patience)
}

// ErrUndrained means that facts are held for longer than Drain waits.
var ErrUndrained = errors.New("still has facts waiting")

func (j *Job) await(ctx context.Context, g goal, patience time.Duration) (*checkpoint.Pin, error) {
	f := &flush{
		goal: g, ctx: ctx, done: make(chan error, 1), since: operator.Now(), patience: patience, cut: -1, epoch: -1,
		ends: map[*source][]connector.End{},
	}
	err := j.call(ctx, func() {
		j.flushes = append(j.flushes, f)
		// A member need not drain: whoever holds a partition next reads its waiting facts again.
		if g == toPause || g == toDrain && j.share != nil {
			j.pace = paused
		} else if g == toDrain && !j.stopping {
			j.pace = draining
		}
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, j.wake)()
	if err := <-f.done; err != nil {
		return nil, err
	}
	return f.pin, nil
}

func (f *flush) finish(err error) {
	if err != nil && f.pin != nil {
		f.pin.Release()
	}
	f.done <- err
}

func (f *flush) covers(s *source) bool { return !s.ended() && (f.goal != toSettle || s.input.Stored) }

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
		over, err := false, context.Cause(f.ctx)
		if err == nil {
			over, err = j.advanceFlush(f)
		}
		if over || err != nil {
			f.finish(err)
		}
		return over || err != nil
	})
}

func (j *Job) advanceFlush(f *flush) (over bool, err error) {
	c := &j.checkpoints
	if f.cut < 0 {
		if ready, err := j.prepareFlush(f); !ready {
			return false, err
		}
		if f.cut = c.cuts; c.dirty {
			f.cut++
		}
	}
	if f.epoch < 0 && c.completed >= f.cut {
		// No later checkpoint can be under way: the loop comes here before it cuts one.
		if f.epoch = int64(c.epoch); f.goal == toPin || f.goal == toDrain {
			f.pin = j.series.Pin()
		}
	}
	if f.epoch < 0 {
		return false, j.unreachable(nil, f.since, f.patience)
	}
	if j.sink == nil {
		return true, nil
	}
	j.sink.outbox.await(uint64(f.epoch))
	outbox := j.sink.outbox.state()
	if outbox.published >= uint64(f.epoch) || f.goal == toPause && outbox.outage.err != nil {
		// A member that stands still lets the others have its partitions.
		return j.share == nil || j.pace != paused || f.goal != toPause && f.goal != toDrain || j.leaveGroup(), nil
	}
	return false, j.unreachable(nil, f.since, f.patience)
}

// prepareFlush reports whether the job is ready for the checkpoint that a flush waits for.
func (j *Job) prepareFlush(f *flush) (ready bool, err error) {
	switch {
	case j.finished || f.goal == toPin || f.goal == toPause || f.goal == toDrain && j.share != nil:
		return true, nil
	case f.goal == toDrain:
		return j.drain(f)
	case j.pace != flowing:
		return false, ErrPaused
	case j.share != nil && j.share.term == nil && f.goal != toSettle:
		return j.awaitTerm(f)
	}
	awaited, moved := j.moveFacts(f)
	if moved {
		return true, nil
	}
	return false, j.unreachable(awaited, f.since, f.patience)
}

// drain reports whether no fact is inside the job, and then pauses it. The
// facts get half of the time to end their waits by themselves. After that a
// finite wait is cut short, as by Flush.
func (j *Job) drain(f *flush) (drained bool, err error) {
	if !slices.ContainsFunc(j.stages, func(s *stage) bool { return s.status.Oldest != 0 || s.status.Parked > 0 }) {
		j.pace = paused
		return true, nil
	}
	now, timeout := operator.Now(), f.patience
	switch half, whole := f.since.Add(timeout/2), f.since.Add(timeout); {
	case now >= whole:
		reason, _ := j.waitingFor()
		return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%w after %s: %s", ErrUndrained, config.FormatDuration(timeout), reason)
	case now < half:
		j.wakeAt(half)
	case j.waived < half:
		j.waived = half
		j.wakeAt(now)
	default:
		j.wakeAt(whole)
	}
	return false, nil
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
	if f.goal == toFlush && j.waived < f.through {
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
	if awaited, moved = f.passed(j.stages[len(j.stages)-1], j.waived); !moved || f.round == j.flushRounds() {
		return awaited, moved
	}
	f.round, f.through = f.round+1, operator.Now()
	return j.moveFacts(f)
}

// flushRounds is how many temporal joins can come to hold, or give rows that
// were seen, later than the facts that a flush has read: those that park facts,
// and those whose facts come out of other state. Each takes the flush another round.
func (j *Job) flushRounds() (n int) {
	for _, s := range j.stages {
		join, ok := s.op.(*operator.TemporalJoin)
		if !ok {
			continue
		}
		_, chained := s.inputs[0].op.(*operator.TemporalJoin)
		if join.Parks() || s.inputs[0].source == nil && !chained {
			n++
		}
	}
	return n
}

// passed reports whether the facts of a flush have gone through a stage as far
// as they will, and if not, which sources that waits for. Going against the
// flow, a hold that is not waited for has all the other facts behind it.
func (f *flush) passed(s *stage, waived operator.Moment) (awaited []*source, passed bool) {
	if s.source != nil {
		return []*source{s.source}, !f.unread(s)
	}
	switch held := s.status.Hold != operator.NotHeld; {
	case s.status.Parked > 0 && s.status.Due <= max(f.through, waived):
		return s.dimensions(), false
	case held && f.leaves(s):
		return nil, true
	case held && (s.status.Oldest <= f.through || f.unread(s)):
		return s.dimensions(), false
	case s.status.Oldest != 0 && s.status.Oldest <= f.through, len(s.inputs) == 0 && !s.status.Ended:
		return nil, false
	}
	for _, input := range s.facts() {
		if awaited, passed = f.passed(input, waived); !passed {
			return awaited, false
		}
	}
	return nil, true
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

// unread reports whether any facts of the flush that lead to a stage have yet to be read.
func (f *flush) unread(s *stage) bool {
	if s.source != nil {
		return !s.source.hasReached(f.ends[s.source])
	}
	return slices.ContainsFunc(s.facts(), f.unread)
}

// leaves reports whether the flush does not wait for the fact that a join holds.
func (f *flush) leaves(join *stage) bool {
	if join.status.Hold == operator.HeldAtGate {
		dimension := join.dimension()
		return dimension.guard.empty() && dimension.reached >= join.status.Needs
	}
	return f.goal != toFlush || join.status.Needs == operator.Eventually
}

// unreachable returns an error if the checkpoints' storage, the sink or one of the given sources, has been
// down for too long since a moment.
func (j *Job) unreachable(sources []*source, since operator.Moment, timeout time.Duration) error {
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
	if o := j.checkpoints.outage; overdue(o) {
		return wrap(o.err, "could not checkpoint for %s", timeout)
	}
	if j.sink != nil {
		if o := j.sink.outbox.state().outage; overdue(o) {
			return wrap(o.err, "could not write to %q for %s", j.spec.Plan.Target.Name, timeout)
		}
	}
	return nil
}
