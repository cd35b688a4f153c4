package checkpoint

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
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
