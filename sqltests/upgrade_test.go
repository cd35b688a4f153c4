package sqltests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec"
)

// versions returns the folders of upgrade/.
func versions(t *testing.T) []string {
	found, err := filepath.Glob("upgrade/v*")
	require.NoError(t, err)
	require.NotEmpty(t, found)
	return found
}

func TestFrozenDataOpensWholeAndItsJobsResume(t *testing.T) {
	if *freeze != "" {
		require.Contains(t, versions(t), "upgrade/"+*freeze)
		freezeVersion(t, "upgrade/"+*freeze)
	}
	for _, version := range versions(t) {
		frozen, name := filepath.Join(version, "frozen"), filepath.Base(version)
		t.Run(name+"/digests", func(t *testing.T) {
			for _, location := range []string{"data/checkpoints", "checkpoint", "savepoint"} {
				verified, err := checkpoint.Verify(t.Context(), filepath.Join(frozen, location), storage.Options{})
				require.NoError(t, err)
				require.Positive(t, verified.Checkpoints)
			}
		})
		t.Run(name+"/data directory", func(t *testing.T) { resume(newSite(t, frozen), version) })
		t.Run(name+"/checkpoint directory alone", func(t *testing.T) {
			s := newSite(t, frozen)
			s.config.DataDir = t.TempDir()
			s.set("execution.checkpointing.dir", s.path("data/checkpoints"))
			resume(s, version)
		})
		for _, origin := range []string{"checkpoint", "savepoint"} {
			t.Run(name+"/"+origin, func(t *testing.T) {
				s := newSite(t, frozen)
				s.config.DataDir = t.TempDir()
				require.NoError(t, os.Rename(s.path(origin), s.path("files/origin")))
				s.runSLT(filepath.Join(version, "adopt.slt"))
			})
		}
	}
}

func resume(s *site, version string) {
	s.runScript(filepath.Join(version, "script.sql"))
	s.runSLT(filepath.Join(version, "resume.slt"))
	s.with(func(e *engine.Engine) {
		user, ok := e.Users().Check("root", "first password")
		require.True(s.t, ok && user.Admin)
		user, ok = e.Users().Check("reader", "second password")
		require.True(s.t, ok && !user.Admin)
	})
}

// This says by name what the test above would show as a job that does not start.
func TestFrozenProgramsStillKeepTheirStateUnderTheSameNames(t *testing.T) {
	for _, version := range versions(t) {
		written := writeVersion(t, version)
		require.Equal(t, partsOf(t, filepath.Join(version, "frozen")), partsOf(t, written), "the ids and fingerprints of %s", version)
	}
}

// latest returns the last checkpoint of each job at a site.
func latest(t *testing.T, dir string) map[string]checkpoint.Description {
	found, err := checkpoint.Inspect(t.Context(), filepath.Join(dir, "data/checkpoints"), storage.Options{})
	require.NoError(t, err)
	jobs := map[string]checkpoint.Description{}
	for _, d := range found {
		if name := jobOf(d); name != "" {
			jobs[name] = d
		}
	}
	require.NotEmpty(t, jobs)
	return jobs
}

// jobOf returns "" for a checkpoint of the stored tables.
func jobOf(d checkpoint.Description) (name string) {
	for _, part := range d.Parts {
		if part.ID == "job" {
			name, _, _ = strings.Cut(strings.TrimPrefix(exec.DescribePart(part)[0], "name "), ",")
		}
	}
	return name
}

func partsOf(t *testing.T, dir string) (lines []string) {
	for job, d := range latest(t, dir) {
		for _, part := range d.Parts {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", job, part.ID, part.Fingerprint))
		}
	}
	slices.Sort(lines)
	return lines
}

// Each round gives one more part of every job, or its output, a version from the future.
func TestEveryPartOfACheckpointRefusesANewerFormat(t *testing.T) {
	const future = 99
	frozen := filepath.Join(slices.Max(versions(t)), "frozen")
	jobs := latest(t, frozen)
	for round := 0; ; round++ {
		s, changed := newSite(t, frozen), map[string]string{}
		for job, d := range jobs {
			if round >= len(d.Parts)+min(len(d.Epochs), 1) {
				continue
			}
			s.editCheckpoint(d.Series, func(c *checkpoint.Contents) {
				if round < len(c.Parts) {
					changed[job], c.Parts[round].Data[0] = c.Parts[round].ID, future
				} else {
					changed[job], c.Outbox[0].Data[0] = "the output", future
				}
			})
		}
		if len(changed) == 0 {
			return
		}
		s.config.Log = nil
		s.with(func(e *engine.Engine) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for job, part := range changed {
				err := e.NewSession().Execute(ctx, fmt.Sprintf("RESUME JOB %s; FLUSH JOB %[1]s", job), new(table))
				assert.ErrorContains(t, err, fmt.Sprint("has format version ", future), "%s of job %s", part, job)
			}
		})
	}
}

// editCheckpoint follows the last checkpoint of a series with one that differs from it.
func (s *site) editCheckpoint(name string, edit func(*checkpoint.Contents)) {
	store, err := storage.Open(s.path("data/checkpoints"), storage.Options{})
	require.NoError(s.t, err)
	series, contents, err := checkpoint.Open(s.t.Context(), checkpoint.Config{Storage: store, Name: name, WorkDir: s.path("work")})
	require.NoError(s.t, err)
	if bare := *contents; len(bare.Outbox) > 0 {
		// A series stores an epoch's output once, so it must first forget the one that it has.
		bare.Outbox = nil
		_, err = series.Cut().Commit(s.t.Context(), bare)
		require.NoError(s.t, err)
	}
	edit(contents)
	_, err = series.Cut().Commit(s.t.Context(), *contents)
	require.NoError(s.t, err)
	require.NoError(s.t, series.Close())
}
