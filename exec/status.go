package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// Counts accounts for every fact. In a plan that makes at most one row of each,
// Read is the sum of the others. A bad record of a dimension counts as read too.
type Counts struct {
	Read, Emitted, Filtered, Unmatched, Waiting, DeadLetters, Skipped, Late int64
}

// Status describes a job at one moment.
type Status struct {
	Counts
	// WaitingFor says in one sentence why there is no output, if there is a reason.
	WaitingFor string
	// Outage is why a source or the sink cannot be reached at present.
	Outage error
	Joins  []operator.JoinStats
	// StateKeys counts the entries that aggregates, joins and ranks keep, and StateBytes the memory of those not on disk.
	StateKeys, StateBytes int64
}

// Status returns how the job stands, or how it stood when Run returned.
func (j *Job) Status(ctx context.Context) (status Status, err error) {
	if err = j.call(ctx, func() { status = j.status() }); errors.Is(err, ErrOver) {
		return j.final(), nil
	}
	return status, err
}

// final is the status of a job that is over. One that failed may have done so in the
// middle of a batch, and has the counts of the checkpoint that it will go on from.
func (j *Job) final() Status {
	status := j.last
	status.WaitingFor, status.Outage = "", nil
	if j.failure != nil && j.series != nil {
		status.Counts = j.checkpoints.counts
	}
	return status
}

func (j *Job) status() Status {
	status := Status{Counts: j.counts}
	if status.Waiting = 0; j.share != nil {
		status.Waiting = int64(len(j.share.letters))
	}
	for _, s := range j.stages {
		if join, ok := s.op.(*operator.TemporalJoin); ok {
			stats := join.Stats()
			status.Joins, status.Waiting = append(status.Joins, stats), status.Waiting+stats.Waiting
			continue
		}
		if !s.ofDimension {
			status.Waiting += s.status.Waiting
		}
		if stateful, ok := s.op.(operator.Stateful); ok {
			size := stateful.StateSize()
			status.StateKeys, status.StateBytes = status.StateKeys+size.Keys, status.StateBytes+size.Bytes
		}
	}
	status.WaitingFor, status.Outage = j.waitingFor()
	return status
}

// waitingFor names the obstacle that is nearest to the sink.
func (j *Job) waitingFor() (string, error) {
	if err := j.checkpoints.outage.err; err != nil {
		return "a checkpoint to succeed", err
	}
	if j.series != nil && j.series.Backlogged() {
		return "the changelog to be uploaded", nil
	}
	if j.sink != nil {
		if err := j.sink.outbox.state().outage.err; err != nil {
			return fmt.Sprintf("%s cannot be written: %v", j.spec.Plan.Target.Name, err), err
		}
		if j.sink.outbox.full() || j.stages[len(j.stages)-1].status.Full {
			return j.spec.Plan.Target.Name + " is taking the output more slowly than it comes", nil
		}
	}
	for _, s := range j.sources {
		if err := s.outage.err; err != nil && !s.ended() {
			return fmt.Sprintf("%s cannot be read: %v", s.plan.Table.Name, err), err
		}
	}
	if j.share != nil {
		if words := j.awaitedShare(); words != "" {
			return words, nil
		}
	}
	for i := len(j.stages) - 1; i >= 0; i-- {
		if s := j.stages[i]; s.status.Hold != operator.NotHeld {
			return s.dimension().explainHold(s.status), nil
		}
	}
	for _, s := range j.stages {
		if s.status.Parked > 0 {
			return fmt.Sprintf("the keys of %s facts to arrive in %s ('join.miss-wait')", grouped(s.status.Parked), s.dimension().plan.Table.Name), nil
		}
	}
	if j.sink != nil && j.sink.outbox.state().published < j.checkpoints.epoch {
		return "its output to be published to " + j.spec.Plan.Target.Name, nil
	}
	return j.awaitedRecords(), nil
}

// awaitedRecords names the tables of facts, if every one has been read to its end.
func (j *Job) awaitedRecords() string {
	var names []string
	for _, s := range j.sources {
		switch {
		case s.plan.Dimension || s.ended():
		case s.asked == 0 || !s.hasReached(s.latest):
			return ""
		case !slices.Contains(names, s.plan.Table.Name):
			names = append(names, s.plan.Table.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "new records in " + strings.Join(names, " or ") + j.heldFacts()
}

// explainHold says why a dimension holds a fact.
func (s *source) explainHold(held operator.Status) string {
	name := s.plan.Table.Name
	var read, total, most int64
	var furthest string
	for _, end := range s.latest {
		p := s.byName[end.Start.Name]
		behind := p.behind(end.Offset)
		read, total = read+p.Offset, total+p.Offset+behind
		if behind > most {
			most, furthest = behind, p.Name
		}
	}
	if reader, ok := s.reader.(connector.Explaining); ok && held.Hold == operator.HeldAtGate {
		if words := reader.Explain(); words != "" {
			return name + " is loading: " + words
		}
	}
	switch uncommitted := s.uncommitted(); {
	case held.Hold == operator.HeldAtGate && most > 0 && uncommitted != "":
		return name + " is loading: " + uncommitted
	case held.Hold == operator.HeldAtGate && most > 0:
		return fmt.Sprintf("%s is loading: at offset %s of %s, with %s furthest behind", name, grouped(read), grouped(total), furthest)
	case held.Hold == operator.HeldAtGate && s.midTransaction:
		return name + " is in the middle of a transaction"
	case held.Hold == operator.HeldAtGate && s.guard.empty():
		return name + " has never had a record; if it is rightly empty, give it 'join.empty-dimension' = 'join'"
	case held.Hold == operator.HeldAtGate && s.guard.open:
		return name + " is in the middle of its producer's snapshot"
	case held.Hold == operator.HeldAtGate:
		return name + " has been asked for its latest changes"
	}
	watermark := "has not started"
	if s.watermark != vector.NoTime {
		watermark = fmt.Sprintf("is at %s", types.AppendTimestamp(nil, s.watermark))
	}
	limit := "without limit"
	if wait := s.plan.Table.Policy.MaxWait; wait != planner.Forever {
		limit = fmt.Sprintf("for at most %s", wait)
	}
	return fmt.Sprintf("the watermark of %s %s, and a fact of %s waits for it %s ('join.max-wait')%s",
		name, watermark, types.AppendTimestamp(nil, held.Time), limit, s.straggler())
}

// grouped writes a number with commas between its thousands.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
