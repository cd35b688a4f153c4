package exec

import (
	"context"
	"errors"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/connector"
)

// retain tells the inputs that keep a log for the job how far back a restore may go.
func (j *Job) retain() error {
	if j.series == nil {
		return nil
	}
	retained := j.series.OldestRetained()
	if retained == nil {
		return nil
	}
	for _, s := range j.sources {
		_, holds := s.input.Source.(connector.Holding)
		if holds = holds && s.reader != nil; !holds && s.input.Retain == nil {
			continue
		}
		oldest, err := savedPositions(retained.Parts, s.plan.ID)
		switch {
		case err != nil:
			return err
		case oldest == nil:
		case holds:
			s.reader.Commit(oldest)
		default:
			s.input.Retain(oldest)
		}
	}
	return nil
}

func savedPositions(parts []checkpoint.Part, id string) ([]connector.Partition, error) {
	for _, part := range parts {
		if part.ID == id {
			t := newTracker(false, 0)
			err := restoreTracker(t, id, part.Data)
			return t.positions(), err
		}
	}
	return nil, nil
}

// Abandon releases a new job that will never run, and removes what it has made outside for its readers.
func (j *Job) Abandon(ctx context.Context) {
	j.close()
	for _, s := range j.sources {
		if holding, ok := s.input.Source.(connector.Holding); ok && s.started {
			if err := holding.Drop(ctx, s.spec, s.positions()); err != nil {
				j.spec.Log.Warn("could not remove what was made for a reader", "table", s.plan.Table.Name, "error", err)
			}
		}
	}
}

// Dismantle removes what a run has made outside, once it will never go on:
// what its sink has staged, and what its sources keep for it, except for the
// scans that another run has taken over. The checkpoint is any of that run's, or nil.
func Dismantle(ctx context.Context, spec Spec, from *checkpoint.Contents, takenOver func(scan string) bool) error {
	var parts []checkpoint.Part
	var errs []error
	if from != nil {
		parts = from.Parts
		if staging, ok := spec.Sink.(connector.Staging); ok {
			if err := staging.Discard(ctx, connector.WriteSpec{Job: spec.Name, Run: from.Run}); err != nil {
				errs = append(errs, wrap(err, "cannot clean up %q", spec.Plan.Target.Name))
			}
		}
	}
	for _, scan := range spec.Plan.Scans() {
		holding, ok := spec.Inputs[scan].Source.(connector.Holding)
		if !ok || takenOver(scan.ID) {
			continue
		}
		positions, err := savedPositions(parts, scan.ID)
		if err == nil {
			err = holding.Drop(ctx, readSpec(scan, spec), positions)
		}
		if err != nil {
			errs = append(errs, wrap(err, "cannot clean up %q", scan.Table.Name))
		}
	}
	return errors.Join(errs...)
}
