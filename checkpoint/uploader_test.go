package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// These tests run on a simulated clock.

func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// writer sets new keys to values of 1,000 bytes, and remembers them.
type writer map[string]string

func (w writer) write(s *Series, keys int) {
	for range keys {
		key := fmt.Sprint(len(w))
		w[key] = strings.Repeat(key[len(key)-1:], 1000)
		set(s, key, w[key])
	}
}

func (w writer) requireRestored(t *testing.T, s *Series) {
	t.Helper()
	requireNoOrphans(t, s)
	s, _ = open(t, s.config)
	require.Equal(t, map[string]string(w), committed(t, s))
}

// eager returns a config that uploads each 1,000 bytes as soon as they are written.
func eager() Config {
	return with(with(testConfig(vfs.NewMem()), config.PreemptivePersistThreshold, 1000), config.PersistDelay, "0ms")
}

func TestUploadsStartBeforeACheckpointAndAreBatchedByDelayAndSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(with(testConfig(vfs.NewMem()), config.PreemptivePersistThreshold, 3000))
		s, _ := open(t, with(with(c, config.PersistDelay, "50ms"), config.PersistSizeThreshold, 9000))
		w := writer{}
		w.write(s, 2)
		pass(time.Minute)
		require.Equal(t, 0, r.count(r.created, ".log"), "below the pre-emptive threshold")

		w.write(s, 1)
		pass(49 * time.Millisecond)
		w.write(s, 3)
		require.Equal(t, 0, r.count(r.created, ".log"), "within the delay")
		pass(time.Millisecond)
		require.Equal(t, 1, r.count(r.created, ".log"), "one file for both requests")

		w.write(s, 9)
		synctest.Wait()
		require.Equal(t, 2, r.count(r.created, ".log"), "at the size, with no delay")

		w.write(s, 4)
		began := time.Now()
		commit(t, s, Contents{})
		require.Zero(t, time.Since(began), "a commit does not wait out the delay")
		require.Equal(t, 3, r.count(r.created, ".log"))

		set(s, "uploaded but never named", string(filler(10_000)))
		synctest.Wait()
		w.requireRestored(t, s)
	})
}

func TestASlowUploadIsOvertakenAndThenDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(with(eager(), config.UploadTimeout, "3s"))
		s, _ := open(t, c)
		r.onSegments(func(_ context.Context, n int) error { // neither heeds its context
			<-time.After([]time.Duration{time.Minute, time.Second}[n-1])
			return nil
		})
		w, began := writer{}, time.Now()
		w.write(s, 1)
		commit(t, s, Contents{})
		require.Equal(t, 4*time.Second, time.Since(began))
		pass(time.Minute)
		require.Empty(t, unneeded(files(t, c), s.retained))
		w.requireRestored(t, s)
	})
}

func TestUploadsSlowerThanTheTimeoutStillComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(eager())
		s, _ := open(t, c)
		r.onSegments(func(context.Context, int) error { <-time.After(time.Minute); return nil })
		w, began := writer{}, time.Now()
		w.write(s, 1)
		commit(t, s, Contents{})
		require.Equal(t, time.Minute, time.Since(began))
		require.Equal(t, 3, r.count(r.created, ".log"))
		w.requireRestored(t, s)
	})
}

func TestAFailingUploadIsRetriedAsThePolicySaysAndThenByTheNextCheckpoint(t *testing.T) {
	for policy, attempts := range map[string]int{config.RetryFixed: 4, config.RetryNone: 1} {
		synctest.Test(t, func(t *testing.T) {
			c, r := remote(with(with(testConfig(vfs.NewMem()), config.RetryAttempts, 4), config.RetryDelay, "2s"))
			s, _ := open(t, with(c, config.RetryPolicy, policy))
			r.onSegments(func(context.Context, int) error {
				return sqlerr.New(sqlerr.InvalidAuthorization, "refused").Hint("Check the key.")
			})
			w, began := writer{}, time.Now()
			w.write(s, 1)
			_, err := s.Cut().Commit(t.Context(), Contents{})
			require.ErrorContains(t, err, "could not write mock://jobs/1/data/")
			require.Equal(t, sqlerr.InvalidAuthorization, sqlerr.From(err).Code)
			require.Equal(t, "Check the key.", sqlerr.From(err).HintText)
			require.Equal(t, attempts, r.count(r.created, ".log"))
			require.Equal(t, time.Duration(attempts-1)*2*time.Second, time.Since(began))

			r.onSegments(nil)
			w.write(s, 1)
			commit(t, s, Contents{})
			w.requireRestored(t, s)
		})
	}
}

func TestACheckpointThatTimesOutGivesUpItsHungUploads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(eager())
		s, _ := open(t, c)
		r.onSegments(func(ctx context.Context, _ int) error { return hang(ctx) })
		w := writer{}
		w.write(s, 8)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := s.Cut().Commit(ctx, Contents{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		r.onSegments(nil)
		commit(t, s, Contents{})
		w.requireRestored(t, s)
	})
}

func TestThreadsAndTheInFlightLimitBoundUploads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(with(with(eager(), config.UploadThreads, 2), config.InFlightLimit, 4500))
		s, _ := open(t, with(c, config.RetryPolicy, config.RetryNone))
		gate := make(chan error)
		r.onSegments(func(context.Context, int) error { return <-gate })
		w := writer{}
		w.write(s, 4)
		synctest.Wait()
		require.Equal(t, 2, r.count(r.created, ".log"))
		require.False(t, s.Backlogged())
		w.write(s, 1)
		require.True(t, s.Backlogged())
		gate <- nil
		<-s.Drained()
		require.False(t, s.Backlogged())
		close(gate)
		commit(t, s, Contents{})

		// What storage has refused counts too, and is tried again though no checkpoint asks.
		refused := errors.New("refused")
		r.onSegments(func(context.Context, int) error { return refused })
		w.write(s, 5)
		pass(time.Minute)
		require.True(t, s.Backlogged())
		require.ErrorIs(t, s.AwaitRoom(t.Context()), refused)
		synctest.Wait()
		r.onSegments(nil)
		pass(backlogRetry)
		require.False(t, s.Backlogged())
		require.NoError(t, s.AwaitRoom(t.Context()))
		commit(t, s, Contents{})
		w.requireRestored(t, s)
	})
}

// peakDeletes makes each deletion of a segment take a second, and counts the most at once.
func peakDeletes(r *remoteStorage) *int {
	var now, peak int
	r.locked(func() {
		r.onDelete = func(_ context.Context, name string) error {
			if kindOf(name) == kindSegment {
				r.locked(func() { now++; peak = max(peak, now) })
				<-time.After(time.Second)
				r.locked(func() { now-- })
			}
			return nil
		}
	})
	return &peak
}

func TestUnusedUploadsAreDeletedByAsManyThreadsAsAreSet(t *testing.T) {
	for _, threads := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			c, r := remote(with(eager(), config.DiscardThreads, threads))
			s, _ := open(t, c)
			peak := peakDeletes(r)
			writer{}.write(s, 10)
			synctest.Wait()
			requireNoOrphans(t, s)
			require.Equal(t, threads, *peak)
		})
	}
}

func TestOldFilesAreDeletedInParallelUnlessThatIsOff(t *testing.T) {
	for parallel, want := range map[bool]int{false: 1, true: parallelDeletes} {
		synctest.Test(t, func(t *testing.T) {
			c, r := remote(with(with(eager(), config.ParallelCleaning, parallel), config.CheckpointsRetained, 1))
			s, _ := open(t, c)
			peak := peakDeletes(r)
			writer{}.write(s, 20)
			commit(t, s, Contents{})
			<-s.Due()
			commit(t, s, Contents{})
			requireNoOrphans(t, s)
			require.Equal(t, want, *peak)
		})
	}
}

// Every setting is drawn, and drawn again at each restart, while storage is slow, hangs and fails.
func TestNoSettingOrFaultOfStorageChangesWhatIsRestored(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			t.Log("seed", seed)
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(values ...any) any { return values[random.IntN(len(values))] }
			base, r := remote(testConfig(vfs.NewMem()))
			base.BackupDir = "/backup"
			want := map[string]string{}
			for range 3 {
				c := with(base, config.ChangelogEnabled, pick(true, true, false))
				c = with(with(c, config.Incremental, pick(true, false)), config.ChangelogCompression, pick(true, false))
				c = with(with(c, config.InlineThreshold, pick(0, 300, 5000)), config.PreemptivePersistThreshold, pick(1, 700, 5000))
				c = with(with(c, config.PersistDelay, pick("0ms", "1s")), config.MaterializeSize, pick(1, 3000, "1mb"))
				c = with(with(c, config.InFlightLimit, pick(1, "1mb")), config.CheckpointsRetained, pick(1, 3))
				c = with(with(c, config.LocalBackup, pick(true, false)), config.ChangelogBasePath, pick("", "/a", "/b"))
				s, _ := open(t, with(c, config.CacheIdleTimeout, pick("0ms", "1min")))
				require.Equal(t, want, committed(t, s))
				var calls atomic.Uint64
				r.locked(func() {
					r.onCreate = func(ctx context.Context, name string) error {
						switch roll := rand.New(rand.NewPCG(seed, calls.Add(1))).IntN(8); {
						case roll == 0:
							return errors.New("the answer was lost")
						case roll == 1 && kindOf(name) == kindSegment:
							return hang(ctx)
						case roll == 2 && !inManifestFolder(strings.TrimPrefix(name, "jobs/1/")):
							<-time.After(1500 * time.Millisecond)
						}
						return nil
					}
				})
				churn := func() {
					for range random.IntN(6) {
						key := fmt.Sprint(random.IntN(20))
						want[key] = string(filler(1 + random.IntN(400)))
						set(s, key, want[key])
					}
				}
				for range 12 {
					churn()
					p := s.Cut()
					atCut := fmt.Sprint(want)
					churn()
					pass(time.Duration(random.IntN(2000)) * time.Millisecond)
					ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
					if _, err := p.Commit(ctx, Contents{}); err == nil {
						require.Equal(t, atCut, fmt.Sprint(committed(t, s)))
						other, _ := importFrom(t, s)
						require.Equal(t, atCut, fmt.Sprint(committed(t, other)))
						require.NoError(t, other.Close())
					}
					cancel()
				}
				r.onSegments(nil)
				commit(t, s, Contents{})
				requireNoOrphans(t, s)
			}
		})
	}
}

// importFrom restores the last checkpoint of a series on remoteStorage into another.
func importFrom(t *testing.T, s *Series) (*Series, *Contents) {
	pin, c := s.Pin(), testConfig(vfs.NewMem())
	defer pin.Release()
	c.StorageOptions = s.config.StorageOptions
	return importInto(t, c, "copy", strings.Replace(pin.Location(), "mock://", "/checkpoints/", 1))
}

func TestCloseLetsASentWriteLandBeforeItIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(eager())
		s, _ := open(t, c)
		var dropped atomic.Bool
		r.onSegments(func(ctx context.Context, _ int) error {
			select {
			case <-ctx.Done():
				dropped.Store(true)
			case <-time.After(200 * time.Millisecond):
			}
			return ctx.Err()
		})
		writer{}.write(s, 3)
		pass(100 * time.Millisecond)
		require.NoError(t, s.Close())
		require.False(t, dropped.Load())
		requireNoOrphans(t, s)
	})
}
