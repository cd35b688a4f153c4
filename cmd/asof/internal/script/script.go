// Package script runs a SQL file to the end of its jobs, with no server.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/asofdb/asof/cmd/asof/internal/terminal"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/sql/sqlerr"
)

// ErrDeadLetters is the outcome of a run that is done but has dead letters, which it has printed.
var ErrDeadLetters = errors.New("done, but with dead letters")

const progressInterval = 250 * time.Millisecond

// Check plans a script and runs nothing.
func Check(source terminal.Source, cfg engine.Config, screen *terminal.Screen) error {
	if err := source.CheckEncoding(); err != nil {
		return err
	}
	return source.Locate(engine.Check(source.Text, cfg, results(source, screen)))
}

// Run runs a script and waits for its jobs. When ctx ends they stop after a
// last checkpoint, which is no failure unless statements were left unrun. With
// no data directory in cfg it uses a temporary one, and unless the checkpoints
// are kept elsewhere, releases what the jobs hold in other systems.
func Run(ctx context.Context, source terminal.Source, cfg engine.Config, screen *terminal.Screen) (err error) {
	if err := source.CheckEncoding(); err != nil {
		return err
	}
	resumable := cfg.DataDir != "" || config.CheckpointDir.Get(cfg.Settings) != ""
	if cfg.DataDir == "" {
		if cfg.DataDir, err = os.MkdirTemp("", "asof-run-"); err != nil {
			return err
		}
		defer os.RemoveAll(cfg.DataDir)
	}
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return err
	}
	hideProgress := showProgress(e, screen)
	err = runToEnd(ctx, e, source, screen)
	// A job that failed may well be the reason that stopping fails, so only the first error is told.
	ctx = context.WithoutCancel(ctx)
	var letters terminal.DeadLetters
	err = cmp.Or(err, e.Stop(ctx), e.NewSession().Execute(ctx, terminal.DeadLettersQuery, &letters))
	hideProgress()
	if !resumable {
		err = cmp.Or(err, e.Dismantle(ctx))
	}
	err = cmp.Or(e.Err(), err, e.Close())
	if letters.Count == 0 {
		return err
	}
	fmt.Fprint(screen.Stderr(), letters.String())
	return cmp.Or(err, ErrDeadLetters)
}

func runToEnd(ctx context.Context, e *engine.Engine, source terminal.Source, screen *terminal.Screen) error {
	if err := e.NewSession().RunScript(ctx, source.Text, results(source, screen)); err != nil {
		if ctx.Err() != nil {
			return sqlerr.New(sqlerr.QueryCanceled, "stopped before the end of %s", source.Name)
		}
		return source.Locate(err)
	}
	if err := e.Wait(ctx); ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	return nil
}

func results(source terminal.Source, screen *terminal.Screen) *terminal.Results {
	return &terminal.Results{Stdout: screen.Stdout(), Stderr: screen.Stderr(), Source: source}
}

// showProgress keeps the status line up to date until hide is called.
func showProgress(e *engine.Engine, screen *terminal.Screen) (hide func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				screen.Status(progress(e.Jobs()))
			case <-done:
				screen.Status("")
				return
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func progress(jobs []engine.JobStatus) string {
	parts := make([]string, len(jobs))
	for i, job := range jobs {
		parts[i] = fmt.Sprintf("%s %s: %d read, %d emitted", job.Name, job.State, job.Read, job.Emitted)
		if job.DeadLetters > 0 {
			parts[i] += ", " + terminal.Count(job.DeadLetters, "dead letter")
		}
		if why := cmp.Or(job.WaitingFor, job.LastError); why != "" {
			parts[i] += " (" + why + ")"
		}
	}
	return strings.Join(parts, "; ")
}
