package exec

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// Create starts a new run of a plan. It resolves where each input begins and
// checkpoints that, so a crash from then on loses nothing. The series is nil
// for a one-off plan.
func Create(ctx context.Context, spec Spec, series *checkpoint.Series) (*Job, error) {
	return Adopt(ctx, spec, series, nil)
}

// Adopt is Create for a run that goes on from where another was: from a
// savepoint or a checkpoint, whose state the series holds. The plan may differ
// from that run's wherever no state is lost by it. What is new in it starts afresh.
func Adopt(ctx context.Context, spec Spec, series *checkpoint.Series, from *checkpoint.Contents) (*Job, error) {
	j := newJob(spec, series)
	j.run = strings.ToLower(rand.Text()[:16])
	if err := j.begin(ctx, from); err != nil {
		j.Abandon(context.WithoutCancel(ctx))
		return nil, err
	}
	return j, nil
}

// Restore goes on with a run from its last checkpoint, whose state the series holds.
func Restore(spec Spec, series *checkpoint.Series, from *checkpoint.Contents) (*Job, error) {
	j := newJob(spec, series)
	j.run = from.Run
	if err := j.restore(from); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *Job) begin(ctx context.Context, from *checkpoint.Contents) error {
	if err := j.build(); err != nil {
		return err
	}
	if from == nil {
		from = new(checkpoint.Contents)
	}
	was, saved, err := savedMembership(from.Parts)
	if err != nil {
		return err
	}
	fit := j.match(saved)
	if len(fit.unclaimed) > 0 && !config.IgnoreUnclaimedState.Get(j.spec.Settings) {
		return mismatch("the query has no use for the state of %s", quoted(fit.unclaimed)).
			Hint("Keep the tables and their aliases as they were, or to discard that state, SET '%s' = 'true'.", config.IgnoreUnclaimedState.Name())
	}
	if err := checkNewState(j.spec.Plan.Root, fit.missing); err != nil {
		return err
	}
	if err := j.restoreParts(fit); err != nil {
		return err
	}
	for _, id := range fit.unclaimed {
		for _, prefix := range [][]byte{operator.Keyspace(id), operator.ParkingKeyspace(id), operator.RecallKeyspace(id)} {
			j.store.DeleteRange(prefix, state.PrefixEnd(prefix))
		}
	}
	if err := j.startSources(ctx, fit.missing); err != nil {
		return err
	}
	if j.sink != nil && j.share == nil {
		if err := j.spec.Sink.Prepare(ctx, j.writeSpec()); err != nil {
			return wrap(err, "cannot write to %q", j.spec.Plan.Target.Name)
		}
	}
	if len(from.Outbox) > 0 {
		if err := j.settleOutbox(ctx, from); err != nil {
			return wrap(err, "cannot publish the output that the checkpoint holds")
		}
	}
	if err := j.move(ctx, was, from.Run); err != nil {
		return err
	}
	j.shedFacts()
	j.name, j.destination, j.finished = j.spec.Name, j.spec.Destination, false
	return j.commit(ctx, j.cut())
}

// startSources resolves where the sources with the given ids begin. Facts are
// cut before dimensions, so a dimension has every row that its facts may need.
func (j *Job) startSources(ctx context.Context, ids []string) error {
	start := func(now func(*source) bool) error {
		for _, stage := range j.stages {
			if s := stage.source; s != nil && !s.started && now(s) && slices.Contains(ids, s.plan.ID) {
				if err := j.startSource(ctx, stage); err != nil {
					return s.named(err)
				}
			}
		}
		return nil
	}
	err := start(func(s *source) bool { return !s.plan.Dimension && !s.input.Stored })
	if err == nil && j.spec.Cut != nil {
		err = j.spec.Cut(ctx)
	}
	if err == nil {
		err = start(func(s *source) bool { return !s.plan.Dimension })
	}
	if err != nil {
		return err
	}
	return start(func(*source) bool { return true })
}

func (j *Job) startSource(ctx context.Context, stage *stage) (err error) {
	s := stage.source
	var starts []connector.Partition
	twin := slices.IndexFunc(j.sources, func(twin *source) bool { return twin.plan == s.input.SameCutAs && twin.started })
	switch sharing, shares := s.input.Source.(connector.Sharing); {
	case twin < 0:
		starts, err = s.input.Source.Start(ctx, s.spec)
	case shares:
		starts, err = sharing.StartWith(ctx, j.sources[twin].input.Source)
	default:
		starts = j.sources[twin].positions()
	}
	if err != nil {
		return err
	}
	s.started = true
	s.begin(starts)
	trimming, ok := s.input.Source.(connector.Trimming)
	if !ok || !s.plan.History {
		return nil
	}
	horizon, err := trimming.Horizon()
	if err == nil {
		stage.next.op.(*operator.TemporalJoin).LimitHistory(horizon)
	}
	return err
}

// settleOutbox publishes, in the name of the run that wrote it, whatever part
// of a checkpoint's output that run did not. The job still has that run's summary.
func (j *Job) settleOutbox(ctx context.Context, from *checkpoint.Contents) error {
	if j.destination != j.spec.Destination {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "it is for %s, and this job writes elsewhere", j.destination).
			Hint("Start from a savepoint, which holds no output, or keep the destination for now.")
	}
	writer, err := j.spec.Sink.Open(connector.WriteSpec{Job: j.name, Run: from.Run})
	if err != nil {
		return err
	}
	defer writer.Close()
	r := connector.Recovery{Confirmed: from.Confirmed, CheckClaim: j.series.CheckClaim, Settling: true}
	for _, out := range from.Outbox {
		r.Pending = append(r.Pending, connector.Output(out))
	}
	published, err := writer.Recover(ctx, r)
	for _, out := range r.Pending {
		if err == nil && out.Epoch > published {
			err = writer.Publish(ctx, out)
		}
	}
	return err
}

func (j *Job) restore(from *checkpoint.Contents) (err error) {
	if j.summary, err = summaryOf(from.Parts); err != nil {
		return err
	}
	if j.finished && len(from.Outbox) == 0 && !unpurged(from.Parts, j.spec.Purged) {
		return nil // There is nothing left to do, so no dimension is loaded.
	}
	if err := j.checkMembership(from.Parts); err != nil {
		return err
	}
	if err := j.build(); err != nil {
		return err
	}
	fit := j.match(from.Parts)
	if odd := slices.Concat(fit.unclaimed, fit.missing); len(odd) > 0 {
		return mismatch("the checkpoint and the job do not both have %s", quoted(odd))
	}
	if err := j.restoreParts(fit); err != nil {
		return err
	}
	j.shedFacts()
	if j.sink != nil {
		j.sink.outbox.restore(from)
	}
	j.checkpoints.confirmed, j.checkpoints.epoch = from.Confirmed, from.Confirmed+uint64(len(from.Outbox))
	return j.retain()
}

// fit is how the parts of a checkpoint go with those of a job.
type fit struct {
	kept []checkpoint.Part
	// unclaimed has the ids that only the checkpoint has, and missing those that only the job has.
	unclaimed, missing []string
}

func (j *Job) match(saved []checkpoint.Part) fit {
	var f fit
	for _, part := range saved {
		if j.parts[part.ID] == nil {
			f.unclaimed = append(f.unclaimed, part.ID)
		} else {
			f.kept = append(f.kept, part)
		}
	}
	for id := range j.parts {
		if !slices.ContainsFunc(saved, func(p checkpoint.Part) bool { return p.ID == id }) {
			f.missing = append(f.missing, id)
		}
	}
	return f
}

func (j *Job) restoreParts(f fit) error {
	for _, saved := range f.kept {
		if want := j.parts[saved.ID].Fingerprint(); saved.Fingerprint != want {
			return mismatch("the state of %q cannot be kept: it is for %s, and the query needs %s", saved.ID, saved.Fingerprint, want).
				Hint("To start that part afresh, give its table another alias and SET '%s' = 'true'.", config.IgnoreUnclaimedState.Name())
		}
	}
	for _, saved := range f.kept {
		if err := j.parts[saved.ID].Restore(saved.Data); err != nil {
			return err
		}
	}
	return j.purge(j.spec.Purged)
}

func mismatch(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...)
}

func quoted(ids []string) string { return `"` + strings.Join(ids, `", "`) + `"` }

// wrap says what was being done when err happened.
func wrap(err error, format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
