package checkpoint

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
)

// hookedStorage calls a function around each Create, and fails with its error.
type hookedStorage struct {
	storage.Storage
	before, after func(name string) error
}

func (h *hookedStorage) Create(ctx context.Context, name string, write func(io.Writer) error) (err error) {
	if h.before != nil {
		err = h.before(name)
	}
	if err == nil {
		err = h.Storage.Create(ctx, name, write)
	}
	if err == nil && h.after != nil {
		err = h.after(name)
	}
	return err
}

func hook(c Config) (Config, *hookedStorage) {
	h := &hookedStorage{Storage: c.Storage}
	c.Storage = h
	return c, h
}

func TestAWriterThatWakesAtAnyPointIsFencedAndHarmless(t *testing.T) {
	for _, point := range []string{"before the commit", "before the manifest", "after the manifest"} {
		for _, slept := range []int{0, 1, 6} { // the last is long enough for cleaning to free its number
			fs := vfs.NewMem()
			c, h := hook(jobConfig(fs))
			c = with(c, config.MaterializeSize, "256mb")
			old, _ := open(t, c)
			writeStep(old, 1)
			commit(t, old, stepContents(1))

			var successor *Series
			var step int
			takeOver := func(name string) error {
				if strings.HasSuffix(name, ".manifest") && successor == nil {
					successor, step = restoredStep(t, fs)
					for range slept {
						step++
						writeStep(successor, step)
						commit(t, successor, stepContents(step))
					}
					successor.cleaner.work.Wait()
				}
				return nil
			}
			switch point {
			case "before the commit":
				require.NoError(t, takeOver(".manifest"))
			case "before the manifest":
				h.before = takeOver
			default:
				h.after = takeOver
			}
			writeStep(old, 2)
			_, err := old.Cut().Commit(t.Context(), stepContents(2))
			require.ErrorIs(t, err, ErrFenced)
			require.ErrorIs(t, old.CheckClaim(t.Context()), ErrFenced)
			_, err = old.Cut().Commit(t.Context(), stepContents(3))
			require.ErrorIs(t, err, ErrFenced)
			require.NoError(t, old.Close())

			require.NoError(t, successor.CheckClaim(t.Context()))
			require.NoError(t, successor.Close())
			s, restored := restoredStep(t, fs)
			require.Equal(t, step, restored)
			requireNoOrphans(t, s)
		}
	}
}

func TestOpenTakesOverFromAWriterThatCommitsUnderIt(t *testing.T) {
	fs := vfs.NewMem()
	old, _ := open(t, testConfig(fs))
	c, h := hook(testConfig(fs))
	step := 0
	h.before = func(string) error {
		for i := 0; i < 4 && step < 8; i++ {
			step++
			writeStep(old, step)
			commit(t, old, stepContents(step))
		}
		old.cleaner.work.Wait()
		return nil
	}
	s, contents := open(t, c)
	require.Equal(t, stepContents(8), *contents)
	require.Equal(t, stepState(8), committed(t, s))
	require.ErrorIs(t, old.CheckClaim(t.Context()), ErrFenced)
}

func TestCheckClaimIsNotFooledByItsOwnCommits(t *testing.T) {
	s, _ := open(t, testConfig(vfs.NewMem()))
	checked := make(chan error)
	go func() {
		var err error
		for i := 0; i < 500 && err == nil; i++ {
			err = s.CheckClaim(t.Context())
		}
		checked <- err
	}()
	for i := range 200 {
		commit(t, s, Contents{Confirmed: uint64(i)})
	}
	require.NoError(t, <-checked)
}

func TestListAndRemove(t *testing.T) {
	c := jobConfig(vfs.NewMem())
	for _, c.Name = range []string{"jobs/1", "jobs/10", "tables"} {
		s, _ := open(t, c)
		writeStep(s, 2)
		commit(t, s, stepContents(2))
		require.NoError(t, s.Close())
	}
	names, err := List(t.Context(), c.Storage, "jobs")
	require.NoError(t, err)
	require.Equal(t, []string{"jobs/1", "jobs/10"}, names)

	c.Name = "jobs/1"
	sleeper, _ := open(t, c)
	sleeper.cleaner.work.Wait()
	require.NoError(t, Remove(t.Context(), c))
	require.NoError(t, Remove(t.Context(), c))
	require.ErrorIs(t, sleeper.CheckClaim(t.Context()), ErrFenced)
	names, err = List(t.Context(), c.Storage, "jobs")
	require.NoError(t, err)
	require.Equal(t, []string{"jobs/10"}, names)
	_, contents := open(t, c)
	require.Nil(t, contents)
}

func TestAWriterDoesNotGoOnInASeriesThatWasRemoved(t *testing.T) {
	c, h := hook(testConfig(vfs.NewMem()))
	s, _ := open(t, c)
	commit(t, s, Contents{Confirmed: 1})
	s.cleaner.work.Wait()
	h.before = func(name string) error {
		if kindOf(name) != kindManifest {
			return nil
		}
		return Remove(t.Context(), c)
	}
	_, err := s.Cut().Commit(t.Context(), Contents{Confirmed: 2})
	require.ErrorIs(t, err, ErrFenced)
}

func TestAManifestThatArrivesAfterItsRequestHasFailedIsNotRestored(t *testing.T) {
	disk := vfs.NewMem()
	c, h := hook(testConfig(disk))
	c, _ = remote(c)
	s, _ := open(t, c)
	runSteps(t, s, 1, 1)
	var late string
	h.before = func(name string) error {
		if kindOf(name) != kindManifest || late != "" {
			return nil
		}
		late = name
		return context.DeadlineExceeded
	}
	writeStep(s, 2)
	_, err := s.Cut().Commit(t.Context(), stepContents(2))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, ErrInDoubt)
	require.ErrorIs(t, h.Storage.Create(t.Context(), late, func(io.Writer) error { return nil }), fs.ErrExist)
	require.NoError(t, s.CheckClaim(t.Context()))
	require.NoError(t, s.Close())
	_, step := restoredStep(t, disk)
	require.Equal(t, 1, step)
}
