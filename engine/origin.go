package engine

import (
	"context"
	"fmt"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// origin is where a new job gets its state: nowhere, the location that
// execution.state-recovery.path names, or a checkpoint of the job that it replaces.
//
// The new job has checkpoints of its own before the catalog names it, and the
// old one has made no output since the checkpoint that was taken over. So after
// a crash at any point, whichever of the two the catalog names goes on exactly once.
type origin struct {
	session  *Session
	location string
	// told is set if the location is the setting's.
	told bool

	// change is the one that adds the new jobs.
	change *change

	old     *job
	pin     *checkpoint.Pin
	drained *exec.Job
}

// origin readies the state for the jobs that a change adds. The caller calls finish.
func (s *Session) origin(ctx context.Context, ch *change) (o *origin, err error) {
	o = &origin{session: s, change: ch}
	if len(ch.drop) > 0 {
		o.old = ch.drop[0].job
		was := o.old.asked()
		if was.wish == toPause {
			ch.add[0].wish = toPause
		}
		ch.add[0].skips = was.skips
	}
	if o.location, err = s.location(config.RecoveryPath); err != nil {
		return nil, err
	}
	if o.told = o.location != ""; o.told {
		o.location = s.engine.place(o.location, "")
		ch.notices = append(ch.notices, fmt.Sprintf("job %q goes on from %s; %s applies once, and is now unset",
			ch.add[0].name, o.location, config.RecoveryPath.Name()))
		err = o.prepareTold(ctx, ch)
	} else if o.old != nil {
		ch.add[0].purged = o.old.asked().purged
		err = o.prepareReplacement(ctx)
	}
	if err != nil {
		o.finish(context.WithoutCancel(ctx), err)
		return nil, err
	}
	return o, nil
}

func (o *origin) claims() bool {
	return o.told && config.ClaimMode.Get(o.session.settings) == config.Claim
}

func (o *origin) prepareTold(ctx context.Context, ch *change) error {
	refuse := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, config.RecoveryPath.Name()+" is set, and "+format, args...)
	}
	switch added := ch.add[0]; {
	case len(ch.add) > 1:
		return refuse("holds the state of one job, not of %d", len(ch.add)).Hint("Create the jobs one at a time.")
	case added.kind == ast.MaterializedView && added.job.plan.Root.Props().Stream != types.AppendOnly:
		return refuse("a view of rows that change cannot take over another's rows").Hint("RESET the setting. The view is built from its inputs.")
	case o.claims() && within(o.location, o.session.engine.checkpointDir()):
		return refuse("names a checkpoint that a job of this server owns").Hint("Use the claim mode %s.", config.NoClaim)
	case o.old == nil:
		return nil
	}
	// The old job stands still, or it could clean away the checkpoint that is named.
	if now := o.old.now(); now.live() && now.attempt.Pause(ctx) == nil {
		o.drained = now.attempt
	}
	return nil
}

func (o *origin) prepareReplacement(ctx context.Context) (err error) {
	o.pin, _, err = o.old.pin(ctx, func(attempt *exec.Job) (*checkpoint.Pin, error) {
		o.drained = attempt
		return attempt.Drain(ctx, o.session.patience())
	})
	if err != nil {
		if e := sqlerr.From(err); e.HintText == "" && ctx.Err() == nil {
			return e.Hint("The job has not been replaced, and goes on as it was.")
		}
		return err
	}
	o.location = o.pin.Location()
	return nil
}

// explain says where the state came from that a new job could not take.
func (o *origin) explain(err error) error {
	switch {
	case o.told:
		return fmt.Errorf("cannot start from %s: %w", o.location, err)
	case o.old != nil:
		return fmt.Errorf("cannot replace job %q: %w", o.old.name, err)
	}
	return err
}

// finish disposes of what a new job has taken over or, after an error, puts things back.
func (o *origin) finish(ctx context.Context, err error) {
	s := o.session
	if o.pin != nil {
		o.pin.Release()
	}
	if err != nil {
		if o.drained != nil {
			o.old.carryOn(ctx, o.drained)
		}
		return
	}
	if o.old != nil {
		o.old.abort()
		o.change.warn(o.old.dismantle(ctx, o.change.add[0].job))
		o.old.remove(ctx)
	}
	if o.claims() {
		options := s.engine.storageOptions()
		options.Allow = o.guard(false)
		if err := checkpoint.Dispose(ctx, o.location, options); err != nil {
			s.engine.config.Log.Warn("could not delete what a job has claimed", "path", o.location, "error", err)
		}
	}
	s.useUpRecoveryPath()
}

// useUpRecoveryPath unsets the path once a job has started from it. If it stayed,
// the next CREATE OR REPLACE would go back to it and repeat rows.
func (s *Session) useUpRecoveryPath() {
	_, _ = s.settings.Set(config.RecoveryPath.Name(), "", config.InSession) // The default is a valid value.
	if s.tx != nil {
		_, _ = s.tx.settings.Set(config.RecoveryPath.Name(), "", config.InSession)
	}
}
