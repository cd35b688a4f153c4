package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sqltests/simdisk"
)

// The short job of these tests takes a checkpoint after each step, and restarts
// once. Between them the steps use every kind of object but a page.
const steps = 8

func stepContents(step int) Contents {
	return Contents{
		Run: "run", Confirmed: uint64(step),
		Parts:  []Part{{"step", "", []byte(strconv.Itoa(step))}, {"queue", "f", filler(101 + step/2)}},
		Outbox: []Output{{uint64(step + 1), filler(97 + step)}, {uint64(step + 2), filler(98 + step)}},
	}
}

func stepState(step int) map[string]string {
	all := map[string]string{}
	for i := 1; i <= step; i++ {
		all[fmt.Sprint("key", i)] = string(filler(30 + i%3*50))
		delete(all, fmt.Sprint("key", i-3))
	}
	return all
}

func writeStep(s *Series, step int) {
	set(s, fmt.Sprint("key", step), string(filler(30+step%3*50)))
	s.State().Delete(fmt.Append(nil, "key", step-3))
}

func jobConfig(fs vfs.FS) Config {
	c := testConfig(fs)
	return with(with(c, config.MaterializeSize, 200), config.RetryPolicy, config.RetryNone)
}

// restoredStep opens the job, checks that it is whole as of some step, and returns that.
func restoredStep(t *testing.T, fs vfs.FS) (*Series, int) {
	t.Helper()
	s, contents := open(t, jobConfig(fs))
	step := 0
	if contents != nil {
		step = int(contents.Confirmed)
		require.Equal(t, stepContents(step), *contents)
	}
	require.Equal(t, stepState(step), committed(t, s))
	return s, step
}

func TestACrashAtAnyWriteLosesNoCheckpointAndLeavesNoOrphan(t *testing.T) {
	type crash struct {
		disk      *simdisk.Disk
		completed int
	}
	var (
		disk      = simdisk.New()
		random    = rand.New(rand.NewPCG(1, 2))
		completed atomic.Int32
		mu        sync.Mutex
		crashes   []crash
	)
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			for _, kept := range []int{0, 50, 100} {
				step := int(completed.Load())
				crashes = append(crashes, crash{disk.Crash(kept, random), step})
			}
		}
		return nil
	}))
	s, _ := open(t, jobConfig(fs))
	for step := 1; step <= steps; step++ {
		writeStep(s, step)
		commit(t, s, stepContents(step))
		completed.Store(int32(step))
		s.materializer.work.Wait()
		s.cleaner.work.Wait()
		if step == steps/2 {
			require.NoError(t, s.Close())
			s, _ = open(t, jobConfig(fs))
			s.cleaner.work.Wait()
		}
	}
	require.NotEmpty(t, s.retained[0].base.name)
	require.NoError(t, s.Close())

	for i, c := range crashes {
		s, step := restoredStep(t, c.disk)
		require.Contains(t, []int{c.completed, c.completed + 1}, step, "crash %d", i)
		requireNoOrphans(t, s)
	}
	t.Log(len(crashes), "crashes")
}

func TestAfterAnErrorAtAnyOperationTheCheckpointIsAbortedAndItsChangesGoIntoTheNext(t *testing.T) {
	for _, outage := range []int32{1, 25} {
		for first := int32(0); ; first++ {
			var ops atomic.Int32
			ops.Store(-1 << 30)
			disk := simdisk.New()
			s, _ := open(t, jobConfig(errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
				if n := ops.Add(1); n > first && n <= first+outage {
					return syscall.ENOSPC
				}
				return nil
			}))))
			ops.Store(0)
			possible, completed := map[int]bool{0: true}, 0
			for step := 1; step <= 5; step++ {
				writeStep(s, step)
				_, err := s.Cut().Commit(t.Context(), stepContents(step))
				s.materializer.work.Wait()
				s.cleaner.work.Wait()
				if err == nil {
					possible, completed = map[int]bool{step: true}, step
				} else {
					require.Equal(t, sqlerr.DiskFull, sqlerr.From(err).Code, err)
					possible[step] = errors.Is(err, ErrInDoubt)
					require.False(t, outage == 1 && possible[step])
					other, restored := restoredStep(t, disk.Copy())
					require.True(t, possible[restored], "operation %d: restored step %d after %v", first, restored, err)
					require.NoError(t, other.Close())
				}
				require.True(t, maps.Equal(stepState(completed), committed(t, s)))
			}
			total := ops.Swap(1 << 30)
			require.NoError(t, s.CheckClaim(t.Context()))
			writeStep(s, 6)
			commit(t, s, stepContents(6))
			require.NoError(t, s.Close())
			s, step := restoredStep(t, disk.Synced())
			require.Equal(t, 6, step)
			requireNoOrphans(t, s)
			if total <= first {
				break
			}
		}
	}
}
