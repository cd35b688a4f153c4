package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// savepoint copies a checkpoint of a job, which runs on meanwhile.
func (s *Session) savepoint(ctx context.Context, j *job, w result.Writer) error {
	location, err := s.save(ctx, j, func(attempt *exec.Job) (*checkpoint.Pin, error) { return attempt.Pin(ctx, s.patience()) })
	if err != nil {
		return err
	}
	return writeRows(w, "CREATE SAVEPOINT", columnsOf(types.Text, "path"), [][]types.Value{texts(location)})
}

// stopWithSavepoint leaves no output after the savepoint. If it fails, the job goes on.
func (s *Session) stopWithSavepoint(ctx context.Context, j *job, w result.Writer) error {
	var drained *exec.Job
	location, err := s.save(ctx, j, func(attempt *exec.Job) (*checkpoint.Pin, error) {
		drained = attempt
		pin, err := attempt.Drain(ctx, s.patience())
		if errors.Is(err, exec.ErrUndrained) {
			warn(w, "job %q %v; they are kept in the savepoint", j.name, err)
			if err = attempt.Pause(ctx); err == nil {
				return attempt.Pin(ctx, s.patience())
			}
		}
		return pin, err
	})
	if err == nil {
		err = s.stopUntilResumed(ctx, j, w)
	}
	if err != nil {
		if drained != nil {
			j.carryOn(context.WithoutCancel(ctx), drained)
		}
		return err
	}
	return writeRows(w, "STOP JOB", columnsOf(types.Text, "path"), [][]types.Value{texts(location)})
}

var notInFolderName = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

func (s *Session) save(ctx context.Context, j *job, pinOf func(*exec.Job) (*checkpoint.Pin, error)) (string, error) {
	dir, err := s.location(config.SavepointDir)
	if err != nil {
		return "", err
	}
	pin, live, err := j.pin(ctx, pinOf)
	if err != nil {
		return "", err
	}
	defer pin.Release()
	if !live && j.unpublished() {
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "job %q has output that is not known to be published", j.name).
			Hint("A savepoint holds no output. RESUME JOB first, or start the new job from a path in asof.checkpoints.")
	}
	name := notInFolderName.ReplaceAllString(j.name, "_")
	location := storage.Join(s.engine.place(dir, "savepoints"), fmt.Sprintf("savepoint-%.64s-%s", name, strings.ToLower(rand.Text()[:10])))
	return location, pin.Savepoint(ctx, location)
}

// pin returns the checkpoint that pinOf takes of a live attempt, or the last
// one of a job that has none and will not restart by itself.
func (j *job) pin(ctx context.Context, pinOf func(*exec.Job) (*checkpoint.Pin, error)) (pin *checkpoint.Pin, live bool, err error) {
	for {
		changed := j.engine.jobsChanged.wait()
		switch now := j.now(); {
		case now.live():
			if pin, err = pinOf(now.attempt); err == nil {
				return pin, true, nil
			} else if !errors.Is(err, exec.ErrOver) {
				return nil, true, fmt.Errorf("job %q %w", j.name, err)
			}
		case now.state == restarting:
			return nil, false, sqlerr.From(fmt.Errorf("job %q is restarting: %w", j.name, now.lastErr)).Hint("Try again, or STOP JOB first.")
		case now.state != starting:
			if j.withSeries(func(series *checkpoint.Series) { pin = series.Pin() }); pin == nil {
				return nil, false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the last checkpoint of job %q cannot be restored: %v", j.name, now.lastErr).
					Hint("To go on from a savepoint or an older checkpoint, SET '%s' and CREATE OR REPLACE JOB.", config.RecoveryPath.Name())
			}
			return pin, false, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		}
	}
}

// unpublished reports whether the job's last checkpoint holds output.
func (j *job) unpublished() (holds bool) {
	j.withSeries(func(series *checkpoint.Series) {
		retained := series.Retained()
		holds = len(retained) > 0 && retained[len(retained)-1].OutboxBytes > 0
	})
	return holds
}
