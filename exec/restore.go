package exec

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Create starts a new run of a plan. It resolves where each input begins and
// checkpoints that, so a crash from then on loses nothing. The series is nil
// for a one-off plan.
func Create(ctx context.Context, spec Spec, series *checkpoint.Series) (*Job, error) {
	j := newJob(spec, series)
	j.run = strings.ToLower(rand.Text()[:16])
	if err := j.create(ctx); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *Job) create(ctx context.Context) error {
	if err := j.build(); err != nil {
		return err
	}
	// Facts are cut before dimensions, so a dimension has every row that its facts may need.
	for _, dimensions := range []bool{false, true} {
		for _, s := range j.sources {
			if s.plan.Dimension != dimensions {
				continue
			}
			starts, err := s.input.Source.Start(ctx, s.spec)
			if err != nil {
				return s.named(err)
			}
			s.begin(starts)
		}
	}
	for _, s := range j.stages {
		if join, ok := s.op.(*operator.TemporalJoin); ok {
			if trimming, ok := s.dimension().input.Source.(connector.Trimming); ok {
				join.LimitHistory(trimming.Horizon())
			}
		}
	}
	if j.sink != nil {
		if err := j.spec.Sink.Prepare(ctx, j.writeSpec()); err != nil {
			return wrap(err, "cannot write to %q", j.spec.Plan.Target.Name)
		}
	}
	return j.commit(ctx, j.cut())
}

// Restore goes on from a checkpoint, whose state the series holds.
func Restore(spec Spec, series *checkpoint.Series, from *checkpoint.Contents) (*Job, error) {
	j := newJob(spec, series)
	j.run = from.Run
	if err := j.restore(from); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *Job) restore(from *checkpoint.Contents) error {
	if i := slices.IndexFunc(from.Parts, func(p checkpoint.Part) bool { return p.ID == jobID }); i >= 0 {
		if err := j.parts[jobID].Restore(from.Parts[i].Data); err != nil {
			return err
		}
	}
	if j.finished && len(from.Outbox) == 0 {
		return nil // There is nothing left to do, so no dimension is loaded.
	}
	if err := j.build(); err != nil {
		return err
	}
	restored := map[string]bool{}
	for _, saved := range from.Parts {
		part := j.parts[saved.ID]
		if part == nil {
			return mismatch("it has state for %q, which the job does not have", saved.ID)
		}
		if want := part.Fingerprint(); saved.Fingerprint != want {
			return mismatch("%q was saved for %s, and is now for %s", saved.ID, saved.Fingerprint, want)
		}
		if err := part.Restore(saved.Data); err != nil {
			return err
		}
		restored[saved.ID] = true
	}
	for id, part := range j.parts {
		if part != nil && !restored[id] {
			return mismatch("it has no state for %q", id)
		}
	}
	if j.sink != nil {
		j.sink.outbox.restore(from)
	}
	j.checkpoints.confirmed, j.checkpoints.epoch = from.Confirmed, from.Confirmed+uint64(len(from.Outbox))
	return j.retain()
}

func mismatch(format string, args ...any) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the checkpoint does not fit the job: "+format, args...)
}

// wrap says what was being done when err happened.
func wrap(err error, format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

const (
	jobID     = "job"
	jobFormat = 1
)

// totals is the part of a checkpoint that is about the job as a whole.
type totals struct{ *Job }

func (totals) Fingerprint() string { return "" }

func (t totals) fields() []*int64 {
	c := &t.counts
	return []*int64{&c.Read, &c.Emitted, &c.Filtered, &c.Unmatched, &c.DeadLetters, &c.Skipped}
}

func (t totals) Save() []byte {
	var e codec.Encoder
	e.Uint(jobFormat)
	e.Bool(t.finished)
	for _, field := range t.fields() {
		e.Int(*field)
	}
	return e.Data
}

func (t totals) Restore(data []byte) error {
	d := codec.NewDecoder("the state of a job", data)
	d.Version(jobFormat)
	t.finished = d.Bool()
	for _, field := range t.fields() {
		*field = d.Int()
	}
	return d.Finish()
}
