package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
)

// A checkpoint directory belongs to the process that last claimed its table
// store. Each job's checkpoints are fenced on their own, which keeps the rows
// right. This claim settles which of two processes gives up.

// claimCheckInterval is how soon a process that writes nothing notices that it has been replaced.
const claimCheckInterval = 2 * time.Second

// Fenced returns a channel that is closed when the engine has stopped itself,
// because it can no longer be sure that the checkpoint directory is its own.
func (e *Engine) Fenced() <-chan struct{} { return e.halted }

// Err returns why the engine has stopped itself, or nil.
func (e *Engine) Err() error {
	select {
	case <-e.halted:
		return context.Cause(e.alive)
	default:
		return nil
	}
}

// halt ends every job at once, with no last checkpoint, and refuses all further statements.
func (e *Engine) halt(cause error) {
	e.halting.Do(func() {
		e.config.Log.Error("stopping", "error", cause)
		e.stopped.Store(true)
		e.end(fmt.Errorf("this process has stopped itself: %w", cause))
		close(e.halted)
	})
}

// noticeFence halts the engine if an error of the table store says that it has been replaced.
func (e *Engine) noticeFence(err error) error {
	if errors.Is(err, checkpoint.ErrFenced) {
		e.halt(err)
	}
	return err
}

func (e *Engine) checkClaim(ctx context.Context) error {
	return e.noticeFence(e.tables.CheckClaim(ctx))
}

// update runs a transaction on the table store.
func (e *Engine) update(ctx context.Context, fn func(*tables.Tx) error) error {
	return e.noticeFence(e.tables.Update(ctx, fn))
}

func (e *Engine) watchClaim(ctx context.Context) {
	ticker := time.NewTicker(claimCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = e.checkClaim(ctx) // Any other error shows at the next write.
		case <-ctx.Done():
			return
		}
	}
}

// recoverable reports whether a job that has failed with err should restart by
// itself. One that was fenced does if this process still has the claim: an old
// one has then taken the job for a moment, and will give up.
func (e *Engine) recoverable(ctx context.Context, err error) bool {
	if errors.Is(err, checkpoint.ErrFenced) {
		return !errors.Is(e.checkClaim(ctx), checkpoint.ErrFenced)
	}
	return exec.Recoverable(err)
}
