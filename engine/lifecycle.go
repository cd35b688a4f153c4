package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// control runs a statement about one job under the DDL lock, once the job is not restoring.
func (s *Session) control(ctx context.Context, name ast.Ident, w result.Writer, run func(context.Context, *job, result.Writer) error) error {
	unlock, err := s.engine.lockDDL(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	j, err := s.engine.catalog.Load().job(name)
	if err != nil {
		return err
	}
	if _, err := j.started(ctx); err != nil {
		return err
	}
	return run(ctx, j, w)
}

// amend stores a change to what the user asks of a job.
func (s *Session) amend(ctx context.Context, j *job, change func(*asked)) error {
	amended := j.record
	amended.settings, amended.skips = maps.Clone(amended.settings), slices.Clone(amended.skips)
	change(&amended.asked)
	settings, err := s.engine.jobSettings(amended)
	if err != nil {
		return err
	}
	err = s.commit(ctx, func(tx *tables.Tx) error {
		tx.Put(amended.key(), amended.encode())
		return nil
	})
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.asked = amended.asked
	j.settings.Store(settings)
	return nil
}

// pause keeps a job in memory, reading nothing. Its view and its output stand still.
func (s *Session) pause(ctx context.Context, j *job, w result.Writer) error {
	now := j.now()
	if now.state != running && now.state != restarting {
		notify(w, fmt.Sprintf("job %q is %s, so there is nothing to pause", j.name, now.state))
		return w.Complete("PAUSE JOB")
	}
	if err := s.amend(ctx, j, func(a *asked) { a.wish = toPause }); err != nil {
		return err
	}
	if now.state != running || j.setPace(now.attempt, func() error { return now.attempt.Pause(ctx) }) != nil {
		j.restart() // The next attempt starts paused.
	}
	return w.Complete("PAUSE JOB")
}

// setPace has a live attempt follow the job's wish, and shows that in the job's state.
func (j *job) setPace(attempt *exec.Job, follow func() error) error {
	if err := follow(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.engine.jobsChanged.raise()
	defer j.mu.Unlock()
	if j.attempt != attempt || !j.live() {
		return exec.ErrOver
	}
	if j.state = running; j.wish == toPause {
		j.state = paused
	}
	return nil
}

func (s standing) live() bool { return s.state == running || s.state == paused }

// restart gives a job a new attempt at once.
func (j *job) restart() {
	j.abort()
	j.start(nil)
}

// carryOn undoes a drain, as far as the job is wished to run.
func (j *job) carryOn(ctx context.Context, attempt *exec.Job) {
	follow := attempt.Resume
	if j.wished() == toPause {
		follow = attempt.Pause
	}
	if err := j.setPace(attempt, func() error { return follow(ctx) }); err != nil && !errors.Is(err, exec.ErrOver) {
		j.restart()
	}
}

// stop ends a job's attempt after a last checkpoint, and frees its memory.
func (s *Session) stop(ctx context.Context, j *job, w result.Writer) error {
	if err := s.stopUntilResumed(ctx, j, w); err != nil {
		return err
	}
	return w.Complete("STOP JOB")
}

func (s *Session) stopUntilResumed(ctx context.Context, j *job, w result.Writer) error {
	if j.now().state == ended {
		notify(w, fmt.Sprintf("job %q has finished, so there is nothing to stop", j.name))
		return nil
	}
	if err := s.amend(ctx, j, func(a *asked) { a.wish = toStop }); err != nil {
		return err
	}
	if err := j.stopWithin(ctx, s.patience()); err != nil {
		warn(w, "%v", err)
	}
	if j.become(stopped, nil, nil); j.unpublished() {
		warn(w, "job %q has output that may not be published until RESUME JOB", j.name)
	}
	return nil
}

// resume has a job go on that is paused, stopped or has failed. It reports a failure to restore.
func (s *Session) resume(ctx context.Context, stmt *ast.ResumeJob, w result.Writer) error {
	var resumed *job
	err := s.control(ctx, stmt.Name, w, func(ctx context.Context, j *job, w result.Writer) error {
		resumed = j
		return s.wake(ctx, j, stmt.SkipRecord, w)
	})
	if err != nil {
		return err
	}
	now, err := resumed.started(ctx)
	if err != nil {
		return err
	}
	if now.state == failed {
		return resumed.failure(now)
	}
	return w.Complete("RESUME JOB")
}

func (s *Session) wake(ctx context.Context, j *job, skip bool, w result.Writer) error {
	now := j.now()
	var at *exec.RecordError
	if skip && (now.state != failed || !errors.As(now.lastErr, &at)) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "job %q has not failed at a record, so there is none to skip", j.name).
			Hint("asof.jobs shows its state and its last error.")
	}
	if now.state == running || now.state == ended {
		notify(w, fmt.Sprintf("job %q is %s, so there is nothing to resume", j.name, now.state))
		return nil
	}
	err := s.amend(ctx, j, func(a *asked) {
		a.wish = toRun
		// A job whose dead letters are full takes a higher limit that the session has set.
		limit, set := s.settings.Changed(s.engine.config.Settings)[config.DeadLetterSize.Name()]
		if set && now.state == failed && config.DeadLetterSize.Get(s.settings) > config.DeadLetterSize.Get(j.settings.Load()) {
			a.settings[config.DeadLetterSize.Name()] = limit
		}
		if now.state == failed && s.raisesStateSize(j) {
			a.settings[config.StateSize.Name()] = config.FormatSize(config.StateSize.Get(s.settings))
		}
		if skip {
			a.skips = append(a.skips, at.Place)
		}
	})
	switch {
	case err != nil:
		return err
	case skip && at.SchemaChange:
		notify(w, fmt.Sprintf("the change of schema at %s is accepted, and that record is kept", at.Position))
	case skip:
		notify(w, fmt.Sprintf("skipping the record at %s", at.Position))
	}
	if now.state != paused || j.setPace(now.attempt, func() error { return now.attempt.Resume(ctx) }) != nil {
		j.restart()
	}
	return nil
}
