package state

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func scratch(t testing.TB, o Options) *Store {
	s, err := OpenScratch(t.TempDir(), o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

type scanner interface {
	Scan(start, end []byte, fn func(key, value []byte) error) error
}

func requireHolds(t testing.TB, want map[string]string, s scanner) {
	t.Helper()
	got := map[string]string{}
	require.NoError(t, s.Scan(nil, nil, func(key, value []byte) error {
		got[string(key)] = string(value)
		return nil
	}))
	require.True(t, maps.Equal(want, got), "want %d keys, got %d or other values", len(want), len(got))
}

// churn makes n random writes to both s and model.
func churn(s *Store, model map[string]string, random *rand.Rand, n int) {
	for range n {
		key := fmt.Sprint("prefix/", random.IntN(3), "/", random.IntN(8000))
		if random.IntN(5) == 0 {
			s.Delete([]byte(key))
			delete(model, key)
			continue
		}
		model[key] = fmt.Sprint(random.Uint64(), strings.Repeat("v", random.IntN(600)))
		s.Set([]byte(key), []byte(model[key]))
	}
}

func TestReadsSnapshotsAndReplayAgreeWithAMapAtEveryBatchSize(t *testing.T) {
	for _, lookups := range []bool{false, true} {
		cache := NewCache(8 << 20)
		defer cache.Close()
		s, replica := scratch(t, Options{Lookups: lookups, Cache: cache}), scratch(t, Options{Cache: cache})
		s.Record(func(position int64, records []byte, _ bool) {
			require.Equal(t, replica.Position(), position)
			require.NoError(t, replica.Replay(records))
		}, 3<<20)
		random, model := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		snapshots := map[*Snapshot]map[string]string{}
		for round, n := range []int{0, 1, 50, 3000, 12_000, 2, 50_000, 500, 12_000, 12_000, 3} {
			churn(s, model, random, n)
			switch round % 3 {
			case 0:
				snapshots[s.Cut()] = maps.Clone(model)
			case 1:
				s.Set([]byte("k"), []byte{byte(round)})
				model["k"] = string([]byte{byte(round)})
				value, ok, err := s.Get([]byte("k"))
				require.NoError(t, err)
				require.True(t, ok)
				require.Equal(t, []byte{byte(round)}, value)
			case 2:
				s.DeleteRange([]byte("prefix/1/"), PrefixEnd([]byte("prefix/1/")))
				maps.DeleteFunc(model, func(key, _ string) bool { return strings.HasPrefix(key, "prefix/1/") })
				snapshots[s.Snapshot()] = maps.Clone(model)
			}
		}
		s.Cut().Release()
		requireHolds(t, model, s)
		requireHolds(t, model, replica)
		require.NoError(t, s.Close())
		for snapshot, want := range snapshots {
			requireHolds(t, want, snapshot)
			snapshot.Release()
		}
	}
}

func TestSorterKeepsTheLastWriteOfEachKeyInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		prefix := bytes.Repeat([]byte{byte(random.IntN(2))}, rapid.IntRange(0, 70).Draw(t, "prefix"))
		longest := rapid.IntRange(1, 20).Draw(t, "longest")
		var records []byte
		last := map[string]string{}
		for i := range 1 + random.IntN(2000) {
			key := slices.Clone(prefix)
			for range random.IntN(longest) {
				key = append(key, []byte{0, 0, 0, 0, 1, 0xff}[random.IntN(6)])
			}
			last[string(key)] = fmt.Sprint(i)
			records = appendField(appendField(append(records, kindSet), key), []byte(last[string(key)]))
		}
		var s sorter
		require.True(t, s.load(records))
		s.sort(s.items, 0)
		var keys []string
		for _, it := range s.items {
			if !it.replaced {
				value, _ := readField(records, int(it.end))
				require.Equal(t, last[string(s.key(it))], string(value))
				keys = append(keys, string(s.key(it)))
			}
		}
		require.Equal(t, slices.Sorted(maps.Keys(last)), keys)
	})
}

func linked(image Image) *Origin {
	return &Origin{Position: image.Position, Fill: func(dir string) error {
		for _, f := range image.Files {
			if err := vfs.LinkOrCopy(vfs.Default, f.Path, vfs.Default.PathJoin(dir, f.Name)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func TestAFrozenImageHasNoLaterWrite(t *testing.T) {
	s := scratch(t, Options{})
	random, model := rand.New(rand.NewPCG(5, 6)), map[string]string{}
	churn(s, model, random, 12_000)
	frozen, want := s.Freeze(), maps.Clone(model)
	defer frozen.Release()
	churn(s, model, random, 100)
	requireHolds(t, model, s)
	require.NoError(t, frozen.Use(func(image Image) error {
		restored, err := Open(t.TempDir(), Options{}, linked(image))
		require.NoError(t, err)
		requireHolds(t, want, restored)
		return restored.Close()
	}))
}

func TestAnImageTakenDuringWritesPlusTheChangelogIsTheState(t *testing.T) {
	s := scratch(t, Options{})
	var log []byte
	s.Record(func(_ int64, records []byte, _ bool) { log = append(log, records...) }, 1<<30)
	random, model := rand.New(rand.NewPCG(3, 4)), map[string]string{}
	churn(s, model, random, 45_000)
	var restored *Store
	exported := make(chan error)
	go func() {
		exported <- s.Export(func(image Image) (err error) {
			restored, err = Open(t.TempDir(), Options{}, linked(image))
			return err
		})
	}()
	for _, n := range []int{10, 10_000, 100, 10_000} {
		churn(s, model, random, n)
		s.Cut().Release()
	}
	require.NoError(t, <-exported)
	require.NoError(t, restored.Replay(log[restored.Position():]))
	requireHolds(t, model, restored)
	require.NoError(t, restored.Close())
}

func TestOverwrittenValuesAreCompactedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, value := scratch(t, Options{Lookups: true}), make([]byte, ingestSize)
		for range 20 {
			s.Set([]byte("key"), value)
			s.Cut().Release()
			synctest.Wait()
		}
		require.NoError(t, s.Export(func(image Image) error {
			require.Less(t, len(slices.DeleteFunc(image.Files, func(f File) bool { return !f.Immutable() })), 8)
			return nil
		}))
	})
}

func TestTheFolderGoesWithTheLastReader(t *testing.T) {
	fs, dir := vfs.Default, t.TempDir()
	folders := func() []string {
		names, err := fs.List(dir)
		require.NoError(t, err)
		return names
	}
	require.NoError(t, fs.MkdirAll(fs.PathJoin(dir, folderPrefix+"left-by-a-dead-process", "data"), 0o700))
	s, err := OpenScratch(dir, Options{})
	require.NoError(t, err)
	for _, key := range []string{"a", "b", "c", "d"} {
		s.Set([]byte(key), nil)
	}
	snapshot := s.Snapshot()
	it, err := snapshot.NewIterator([]byte("b"), []byte("d"))
	require.NoError(t, err)
	snapshot.Release()
	snapshot.Release()
	require.NoError(t, s.Close())
	require.ErrorIs(t, snapshot.Wait(), errReleased)
	_, _, err = s.Get([]byte("a"))
	require.ErrorIs(t, err, errClosed)

	other, err := OpenScratch(dir, Options{})
	require.NoError(t, err)
	require.Len(t, folders(), 2)
	require.NoError(t, other.Close())

	require.True(t, it.Next())
	require.Equal(t, "b", string(it.Key()))
	require.True(t, it.SeekGE([]byte("bb")))
	require.Equal(t, "c", string(it.Key()))
	require.False(t, it.Next())
	require.NoError(t, it.Close())
	require.NoDirExists(t, dir)
}

func TestAFullDiskAtAnyWriteIsReportedAndNothingHangs(t *testing.T) {
	value := make([]byte, ingestSize)
	for limit := int32(0); ; limit++ {
		var writes atomic.Int32
		fs := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			switch op.Kind {
			case errorfs.OpCreate, errorfs.OpFileWrite, errorfs.OpLink, errorfs.OpRename, errorfs.OpMkdirAll:
				if writes.Add(1) > limit {
					return syscall.ENOSPC
				}
			}
			return nil
		}))
		s, err := OpenScratch("/work", Options{FS: fs})
		full := writes.Load() > limit
		if err == nil {
			for _, size := range []int{10, len(value), 10} {
				s.Set([]byte("key"), value[:size])
				s.Cut().Release()
			}
			_, _, _ = s.Get([]byte("key"))
			err = s.Export(func(image Image) error { return image.Files[0].CopyTo(io.Discard) })
			_, _, getErr := s.Get([]byte("key"))
			require.Equal(t, err, getErr)
			require.Equal(t, err, s.Err())
			full = writes.Load() > limit
			require.NoError(t, s.Close())
		}
		if !full {
			require.NoError(t, err)
			return
		}
		require.Error(t, err, "write %d", limit)
		require.Equal(t, sqlerr.DiskFull, sqlerr.From(err).Code, "write %d: %v", limit, err)
	}
}

func TestChangesAreDueAtEachThresholdSinceTheLastCut(t *testing.T) {
	s := scratch(t, Options{})
	var due []int64
	s.Record(func(position int64, records []byte, isDue bool) {
		if isDue {
			due = append(due, (position+int64(len(records)))>>20)
		}
	}, 5<<20)
	for i := 1; i <= 19; i++ {
		s.Set(nil, make([]byte, 1<<20))
		if i == 12 {
			s.Cut().Release()
		}
	}
	require.Equal(t, []int64{5, 10, 17}, due)
}

func TestPrefixEnd(t *testing.T) {
	prefix := []byte{1, 2, 0xff}
	require.Equal(t, []byte{1, 3}, PrefixEnd(prefix))
	require.Equal(t, []byte{1, 2, 0xff}, prefix)
	require.Nil(t, PrefixEnd([]byte{0xff, 0xff}))
	require.Nil(t, PrefixEnd(nil))
}

const goldenChangelog = "\x01\x01a\x02xy" + "\x00\x01b" + "\x0f\x01c\x01d"

func TestChangelogBytes(t *testing.T) {
	s := scratch(t, Options{})
	var log []byte
	s.Record(func(_ int64, records []byte, _ bool) { log = records }, 1<<30)
	s.Set([]byte("a"), []byte("xy"))
	s.Delete([]byte("b"))
	s.DeleteRange([]byte("c"), []byte("d"))
	s.DeleteRange([]byte("d"), []byte("c"))
	s.Cut().Release()
	require.Equal(t, goldenChangelog, string(log))
}

func TestEmptyKeysAndValuesWorkInALargeBatch(t *testing.T) {
	s, model := scratch(t, Options{Lookups: true}), map[string]string{"": "x", "empty": ""}
	s.Set(nil, []byte("x"))
	s.Set([]byte("empty"), nil)
	churn(s, model, rand.New(rand.NewPCG(5, 6)), 12_000)
	requireHolds(t, model, s)
}
