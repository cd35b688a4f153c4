package checkpoint

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/checkpoint/storage/storagetest"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// runSteps takes the short job from one step to another, with nothing left running between them.
func runSteps(t testing.TB, s *Series, from, to int) {
	t.Helper()
	for step := from; step <= to; step++ {
		writeStep(s, step)
		commit(t, s, stepContents(step))
		s.materializer.work.Wait()
	}
}

func importInto(t testing.TB, c Config, name, location string) (*Series, *Contents) {
	t.Helper()
	c.Name = name
	s, contents, err := Import(t.Context(), c, location)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, contents
}

func TestASavepointOfAPinnedCheckpointStandsAloneAndCanBeMoved(t *testing.T) {
	fs := vfs.NewMem()
	c := jobConfig(fs)
	s, _ := open(t, c)
	require.Nil(t, s.Pin())
	runSteps(t, s, 1, 5)
	pin := s.Pin()
	runSteps(t, s, 6, 20)
	s.cleaner.work.Wait()
	require.NoError(t, pin.Savepoint(t.Context(), "/savepoints/one"))
	require.ErrorContains(t, pin.Savepoint(t.Context(), "/savepoints/one"), "not empty")

	fromPin, contents := importInto(t, c, "jobs/2", pin.Location())
	require.Equal(t, stepContents(5), *contents)
	require.Equal(t, stepState(5), committed(t, fromPin))
	pin.Release()
	pin.Release()
	requireNoOrphans(t, s)
	require.NoError(t, Remove(t.Context(), c))

	require.NoError(t, fs.Rename("/savepoints/one", "/moved"))
	verified, err := Verify(t.Context(), "/moved", c.StorageOptions)
	require.NoError(t, err)
	require.Equal(t, 1, verified.Checkpoints)
	s, contents = importInto(t, c, "jobs/3", "/moved")
	require.Equal(t, Contents{Run: "run", Parts: stepContents(5).Parts, Confirmed: 7}, *contents)
	require.Empty(t, s.Retained())
	runSteps(t, s, 6, 6)
	requireNoOrphans(t, s)

	require.NoError(t, Dispose(t.Context(), "/moved", c.StorageOptions))
	_, err = fs.Stat("/moved")
	require.Error(t, err)
	s, contents = open(t, s.config)
	require.Equal(t, stepContents(6), *contents)
	require.Equal(t, stepState(6), committed(t, s))
}

func TestASavepointThatFailsLeavesNothing(t *testing.T) {
	for failAt := int32(1); ; failAt++ {
		var ops atomic.Int32
		disk := vfs.NewMem()
		c := jobConfig(disk)
		c.StorageOptions.FS = errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != errorfs.OpRemove && ops.Add(1) == failAt {
				return syscall.ENOSPC
			}
			return nil
		}))
		s, _ := open(t, c)
		runSteps(t, s, 1, 5)
		err := s.Pin().Savepoint(t.Context(), "/savepoint")
		require.NoError(t, s.Close())
		if ops.Load() < failAt {
			require.NoError(t, err)
			return
		}
		require.Equal(t, sqlerr.DiskFull, sqlerr.From(err).Code, err)
		require.ErrorContains(t, err, "/savepoint")
		require.Empty(t, tree(t, disk, "/savepoint"))
	}
}

func TestDisposingOfACheckpointSparesTheOthersOfItsSeries(t *testing.T) {
	disk := vfs.NewMem()
	c := jobConfig(disk)
	s, _ := open(t, c)
	runSteps(t, s, 1, 6)
	retained := s.Retained()
	require.NoError(t, s.Close())
	require.NoError(t, Dispose(t.Context(), retained[0].Location, c.StorageOptions))
	require.Empty(t, unneeded(files(t, c), s.retained[1:]))
	_, err := Verify(t.Context(), retained[1].Location, c.StorageOptions)
	require.NoError(t, err)
	require.NoError(t, Dispose(t.Context(), "/checkpoints/jobs/1", c.StorageOptions))
	require.Empty(t, tree(t, disk, "/"))
}

func TestCheckpointsTheChangelogAndSavepointsGoToS3(t *testing.T) {
	server := storagetest.StartS3(t)
	const bucket = "s3://" + storagetest.Bucket
	c := with(jobConfig(vfs.NewMem()), config.ChangelogBasePath, bucket+"/logs")
	for _, setting := range server.Settings() {
		key, value, _ := strings.Cut(setting, "=")
		_, err := c.Settings.Set(key, value, config.AtStartup)
		require.NoError(t, err)
	}
	c.StorageOptions = StorageOptions(c.Settings)
	require.Equal(t, server.Options, c.StorageOptions.S3)
	var err error
	c.Storage, err = storage.Open(bucket+"/checkpoints", c.StorageOptions)
	require.NoError(t, err)

	s, _ := open(t, c)
	runSteps(t, s, 1, 5)
	require.NoError(t, s.Pin().Savepoint(t.Context(), bucket+"/savepoints/one"))
	require.NoError(t, s.Close())
	s, _ = open(t, c)
	require.Equal(t, stepState(5), committed(t, s))
	for name, location := range map[string]string{"jobs/2": bucket + "/savepoints/one", "jobs/3": last(s).Location} {
		_, err := Verify(t.Context(), location, c.StorageOptions)
		require.NoError(t, err)
		other, _ := importInto(t, c, name, location)
		require.Equal(t, stepState(5), committed(t, other))
	}
	requireNoOrphans(t, s)
}
