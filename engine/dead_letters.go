package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// scanDeadLetters calls fn with the dead letters of the job's last checkpoint that are not purged.
func (j *job) scanDeadLetters(ctx context.Context, fn func(exec.DeadLetter) error) error {
	snapshot, err := j.snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	return exec.ScanDeadLetters(snapshot, j.asked().purged, fn)
}

func deadLetterRows(ctx context.Context, _ *Session, c *catalog, emit func(...types.Value) error) error {
	for _, j := range c.jobs() {
		began := false
		err := j.scanDeadLetters(ctx, func(l exec.DeadLetter) error {
			began = true
			return emit(slices.Concat(texts(j.name, l.Source, l.Position, c.secrets.Text(l.Reason)),
				[]types.Value{{Bytes: l.Payload}}, texts(string(l.Payload)), numbers(int64(l.Number)))...)
		})
		// A job whose state cannot be restored says so in asof.jobs, and hides no other's. One
		// that is only between attempts must not seem to have none.
		if now := j.now(); err != nil && (began || ctx.Err() != nil || now.live() || now.state == restarting || now.state == starting) {
			return err
		}
	}
	return nil
}

// purge deletes a job's dead letters. The catalog says how far, so that it
// holds for a job that does not run too, which frees their space when it next does.
func (s *Session) purge(ctx context.Context, stmt *ast.PurgeDeadLetters, w result.Writer) error {
	return s.control(ctx, stmt.Job, w, func(ctx context.Context, j *job, w result.Writer) error {
		var last, count uint64
		err := j.scanDeadLetters(ctx, func(l exec.DeadLetter) error {
			if l.Number <= stmt.Through {
				last, count = l.Number, count+1
			}
			return nil
		})
		if err == nil && count > 0 {
			err = s.amend(ctx, j, func(a *asked) { a.purged = last })
		}
		if err != nil {
			return err
		}
		switch now := j.now(); {
		case count == 0:
		case now.live():
			if err := now.attempt.Purge(ctx, last); err != nil && !errors.Is(err, exec.ErrOver) {
				return err
			}
		case now.state == ended:
			j.restart()
		}
		return w.Complete(fmt.Sprint("PURGE ", count))
	})
}
