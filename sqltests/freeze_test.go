package sqltests

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
)

var (
	freeze = flag.String("freeze", "", "write the frozen data of this folder of upgrade/, such as v2, before testing it")
	force  = flag.Bool("force", false, "let -freeze replace frozen data")
)

// vacant fails if data is frozen at dir already.
func vacant(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is frozen: start another version, or if no release has written this one, add FORCE=1", dir)
	}
	return nil
}

func freezeVersion(t *testing.T, version string) {
	frozen := filepath.Join(version, "frozen")
	if !*force {
		require.NoError(t, vacant(frozen))
	}
	written := writeVersion(t, version)
	require.NoError(t, os.RemoveAll(frozen))
	copyFiles(t, written, frozen)
}

// writeVersion has this build run a version's scripts, and returns the directory
// that they leave. The README of upgrade/ says what is in it.
func writeVersion(t *testing.T, version string) string {
	s := newSite(t, "")
	// The first half leaves materializations, and the second a changelog on top of them.
	s.set("state.changelog.enabled", "false")
	s.runScript(filepath.Join(version, "script.sql"))
	s.runSLT(filepath.Join(version, "write.slt"))
	s.set("state.changelog.enabled", "true")
	s.config.FS = unpublishing{vfs.Default}
	s.broker.Cluster().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "enriched", Err: kerr.TopicAuthorizationFailed, Count: -1})
	s.runSLT(filepath.Join(version, "write_unpublished.slt"))
	s.broker.Close()

	savepoints, err := filepath.Glob(s.path("data/savepoints/*"))
	require.NoError(t, err)
	require.Len(t, savepoints, 1)
	require.NoError(t, os.Rename(savepoints[0], s.path("savepoint")))
	copyFiles(t, s.path("data/checkpoints/"+seriesOf(t, s.path("data/checkpoints"), "enrich")), s.path("checkpoint"))
	return s.dir
}

// unpublishing is a disk on which a file sink can stage its output, but not publish it.
type unpublishing struct{ vfs.FS }

func (u unpublishing) Rename(from, to string) error {
	if strings.HasPrefix(filepath.Base(to), "part-") {
		return fs.ErrPermission
	}
	return u.FS.Rename(from, to)
}

// seriesOf returns the folder of a job's checkpoints.
func seriesOf(t *testing.T, dir, job string) string {
	found, err := checkpoint.Inspect(t.Context(), dir, storage.Options{})
	require.NoError(t, err)
	i := slices.IndexFunc(found, func(d checkpoint.Description) bool { return jobOf(d) == job })
	require.GreaterOrEqual(t, i, 0, "there is no job %s", job)
	return found[i].Series
}

// copyFiles copies what git would keep: no empty directories, links or times. It
// fails if a file names the place that it is copied from.
func copyFiles(t *testing.T, from, to string) {
	require.NoError(t, fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if filepath.IsAbs(from) && bytes.Contains(content, []byte(filepath.Dir(from))) {
			return fmt.Errorf("%s holds the path at which it was written", name)
		}
		target := filepath.Join(to, name)
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, 0o644))
	}))
}

func TestFreezingRefusesAVersionThatIsFrozen(t *testing.T) {
	require.ErrorContains(t, vacant("upgrade/v1/frozen"), "FORCE=1")
	require.NoError(t, vacant("upgrade/v0/frozen"))
}
