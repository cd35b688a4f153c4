package exec

import (
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/planner"
)

// task is one batch's way through a stage.
type task struct {
	*operator.Batch
	// chunk is what a source's batch is decoded from.
	chunk arrival
	// read counts the rows and bad records that the chunk held. The first
	// malformed of the batch's rejects are faults of its table, not of the query.
	read, malformed int
}

// step moves a bounded number of batches through each stage in turn, and
// reports whether another step may have more to do. Between steps no batch is
// on its way, which is why a checkpoint can be cut there without alignment.
func (j *Job) step() (worked bool, err error) {
	if j.share != nil {
		if err := j.tendShare(); err != nil {
			return false, err
		}
	}
	for _, s := range j.sources {
		j.checkpoints.dirty = s.takeAnswers() || j.checkpoints.dirty
	}
	for _, s := range j.stages {
		tasks, err := j.gather(s)
		if err == nil {
			err = j.process(s, tasks)
		}
		if err != nil {
			return false, err
		}
		if len(tasks) > 0 {
			worked, j.checkpoints.dirty = true, true
		}
		if s.source != nil {
			s.source.settle()
		} else {
			worked = j.tend(s) || worked
		}
	}
	// A dimension that has just become current lets a member join.
	worked = worked || j.share != nil && !j.share.serving && j.pace == flowing && j.loading() == nil
	if j.stages[len(j.stages)-1].ended() {
		j.finished, j.checkpoints.dirty = true, true
	}
	if j.series == nil {
		return worked, j.unreachable(j.sources, 0, config.FlushTimeout.Get(j.spec.Settings))
	}
	return worked, j.store.Err()
}

// paused reports whether a stage must not send anything on.
func (j *Job) paused(s *stage) bool {
	if s.next == nil {
		return true
	}
	_, intoJoin := s.next.op.(*operator.TemporalJoin)
	next := s.next.status
	blocked := next.Full && (!intoJoin || !s.ofDimension) || s.port < len(next.Blocked) && next.Blocked[s.port]
	switch {
	case s.status.Unsaved:
		// A checkpoint waits for these rows, and a full outbox or queue of facts may wait for a checkpoint.
		return blocked && (!intoJoin || !j.checkpoints.clearing)
	case j.checkpoints.clearing && j.cutsCommit(s):
		return blocked
	case j.pace == paused || j.series != nil && j.series.Backlogged():
		return true
	case s.source != nil && j.checkpoints.clearing:
		return true
	case s.ofDimension:
		return blocked
	case s.source != nil && (j.pace == draining || j.share != nil && j.share.letterBytes >= mostLetterBytes):
		return true
	}
	return blocked || j.sink != nil && j.sink.outbox.full()
}

// gather returns the batches that a stage has ready.
func (j *Job) gather(s *stage) ([]task, error) {
	if j.paused(s) {
		return nil, nil
	}
	if s.source != nil {
		if j.series != nil && len(s.source.chunks) > 1 {
			j.spec.Turns.noteBehind()
		}
		return s.source.take(j.pool.window(), j.checkpoints.clearing), nil
	}
	var tasks []task
	for in := j.inputs(s); len(tasks) < j.pool.window(); {
		began := operator.Now()
		b, err := s.op.Pull(in)
		s.meter.lap(began)
		if b == nil || err != nil {
			return tasks, err
		}
		tasks = append(tasks, task{Batch: b})
	}
	return tasks, nil
}

// process runs tasks on the workers, and then hands them to the next stage in their order.
func (j *Job) process(s *stage, tasks []task) error {
	if err := j.pool.run(len(tasks), func(i int) { s.work(&tasks[i]) }); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Err != nil {
			return t.Err
		}
		if s.source != nil {
			s.source.remember(t)
			if err := j.checkShapes(s.source, t); err != nil {
				return err
			}
			j.extendFlushes(s.source, t.Seen)
			s.source.consume(t)
		}
		if err := j.account(s, t); err != nil {
			return err
		}
		began := operator.Now()
		if err := s.next.op.Push(s.port, t.Batch); err != nil {
			return err
		}
		s.next.meter.lap(began)
	}
	return nil
}

// work runs on a worker.
func (s *stage) work(t *task) {
	began := operator.Now()
	if s.source != nil {
		s.source.decode(t)
	} else {
		s.op.Complete(t.Batch)
	}
	if s.meter.lap(began); t.Err != nil {
		return
	}
	s.meter.rows.Add(int64(t.Len))
	for _, transform := range s.transforms {
		transform.Apply(t.Batch)
	}
	began = operator.Now()
	s.next.op.Prepare(s.port, t.Batch)
	s.next.meter.lap(began)
	if s.ofDimension {
		t.malformed = len(t.Rejects)
	}
}

// account counts what became of a batch's rows, and deals with the bad ones.
func (j *Job) account(s *stage, t task) error {
	if s.ofDimension {
		j.counts.Read += int64(len(t.Rejects))
	} else {
		j.counts.Read += int64(t.read)
		j.counts.Filtered += t.Filtered
		j.counts.Unmatched += t.Unmatched
		j.counts.Late += t.Late
	}
	if s.next.next == nil {
		j.counts.Emitted += int64(t.Len)
	}
	for i, reject := range t.Rejects {
		if err := j.reject(t.Origin, reject, i < t.malformed); err != nil {
			return err
		}
	}
	t.Filtered, t.Unmatched, t.Late, t.Rejects = 0, 0, 0, nil
	return nil
}

// tend takes an operator's status and acts on it. It reports whether that lets another stage go on.
func (j *Job) tend(s *stage) (unblocked bool) {
	before := s.status
	s.status = s.op.Tend(j.inputs(s))
	j.checkpoints.dirty = j.checkpoints.dirty || s.status.Changed
	// Keys expire in Pull, which a paused stage does not get.
	if _, expires := s.op.(operator.Stateful); !expires || !j.paused(s) {
		j.wakeAt(s.status.Wake)
	}
	if s.status.Hold != operator.NotHeld && j.pace != paused {
		j.askDimension(s, s.status.Needs)
	}
	if s.status.Parked > 0 && j.pace != paused {
		j.askDimension(s, s.status.Due)
	}
	return before.Full && !s.status.Full || before.Blocked != s.status.Blocked || before.Ended != s.status.Ended
}

func (j *Job) inputs(s *stage) operator.Inputs {
	for port, input := range s.inputs {
		s.ports[port] = input.progress()
	}
	in := operator.Inputs{Now: operator.Now(), Wall: time.Now().UnixMicro(), Waived: j.waived, Ports: s.ports}
	if j.share != nil {
		in.Group = j.share.all.progress()
	}
	return in
}

func (s *stage) progress() operator.Progress {
	if s.source != nil {
		return s.source.progress()
	}
	p := operator.Progress{Ended: s.status.Ended}
	if s.ofDimension {
		p.Current, p.MidTransaction = s.currency()
	}
	if s.status.Oldest != 0 || s.status.Parked > 0 {
		return p
	}
	for _, input := range s.facts() {
		if of := input.progress(); of.IdleSince != 0 {
			p.IdleSince = max(p.IdleSince, of.IdleSince)
		} else if !of.Ended {
			p.IdleSince = 0
			break
		}
	}
	return p
}

// facts returns the inputs of a stage, but for a dimension.
func (s *stage) facts() []*stage {
	if _, ok := s.op.(*operator.TemporalJoin); ok {
		return s.inputs[:planner.DimensionPort]
	}
	return s.inputs
}
