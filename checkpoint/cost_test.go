package checkpoint

import (
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
)

// countCreates returns c with storage that counts new objects, and a function
// that gives the count for a suffix.
func countCreates(c Config) (Config, func(suffix string) int) {
	var mu sync.Mutex
	counts := map[string]int{}
	c, h := hook(c)
	h.before = func(name string) error {
		mu.Lock()
		defer mu.Unlock()
		counts[path.Ext(name)]++
		return nil
	}
	return c, func(suffix string) int {
		mu.Lock()
		defer mu.Unlock()
		return counts[suffix]
	}
}

func TestASmallCommitTakesFourSyncsAndAnIdleOneNone(t *testing.T) {
	var syncs atomic.Int32
	s, _ := open(t, testConfig(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync {
			syncs.Add(1)
		}
		return nil
	}))))
	syncs.Store(0)
	set(s, "a", "1")
	contents := Contents{Run: "run", Parts: []Part{{"source", "", []byte("7")}}, Outbox: []Output{{1, []byte("row")}}}
	number := commit(t, s, contents)
	require.EqualValues(t, 4, syncs.Load())
	require.Equal(t, number, commit(t, s, contents))
	require.EqualValues(t, 4, syncs.Load())
	contents.Parts[0].Data[0] = '8'
	require.Equal(t, number+1, commit(t, s, contents))
}

func TestManifestsAndFileCountsStayBoundedOverThousandsOfCommits(t *testing.T) {
	c := testConfig(vfs.NewMem())
	s, _ := open(t, c)
	want := map[string]string{}
	for i := range 3 * maxSegments {
		want[fmt.Sprint(i)] = string(filler(60))
		set(s, fmt.Sprint(i), want[fmt.Sprint(i)])
		number := commit(t, s, Contents{})
		s.materializer.work.Wait()
		require.Less(t, len(readRaw(t, s.folder, numberedName(number, kindManifest))), 400+pageSize*64)
		require.LessOrEqual(t, len(s.draft.segments), maxSegments)
	}
	requireNoOrphans(t, s)
	s, _ = open(t, c)
	require.Equal(t, want, committed(t, s))
}

func TestOutputsAndUnchangedPartsAreStoredOnce(t *testing.T) {
	c, created := countCreates(testConfig(vfs.NewMem()))
	contents := Contents{Run: "run", Parts: []Part{{"queue", "", filler(500)}}}
	for epoch := range uint64(4) {
		s, _ := open(t, c)
		contents.Outbox = append(contents.Outbox, Output{epoch + 1, filler(1000)})
		for i := range 2 {
			set(s, "a", fmt.Sprint(epoch, i))
			commit(t, s, contents)
		}
		require.NoError(t, s.Close())
	}
	require.Equal(t, 1+4, created(".blob"))

	s, _ := open(t, c)
	contents.Run, contents.Outbox = "another", []Output{{1, filler(999)}}
	commit(t, s, contents)
	requireNoOrphans(t, s)
	_, restored := open(t, c)
	require.Equal(t, contents, *restored)
}

func TestMaterializationSharesFilesAndTruncatesTheChangelog(t *testing.T) {
	c := testConfig(vfs.NewMem())
	c = with(c, config.MaterializeSize, 1000)
	want := map[string]string{}
	var tables []ref
	for round := range 3 {
		s, _ := open(t, c)
		want[fmt.Sprint(round)] = string(filler(2000))
		set(s, fmt.Sprint(round), want[fmt.Sprint(round)])
		commit(t, s, Contents{})
		<-s.Due()
		commit(t, s, Contents{})
		last := s.retained[1]
		require.Empty(t, last.segments)
		require.Empty(t, last.tail)
		before := tables
		tables = nil
		for _, f := range last.materialized.files {
			if path.Ext(f.name) == ".sst" {
				tables = append(tables, f.object)
			}
		}
		require.Len(t, tables, round+1)
		require.True(t, slices.Equal(before, tables[:round]))
		requireNoOrphans(t, s)
	}
	s, _ := open(t, c)
	require.Equal(t, want, committed(t, s))
}

func TestMaterializationStartsByTimeButNotWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, created := countCreates(testConfig(vfs.NewMem()))
		c = with(c, config.MaterializeInterval, "1min")
		s, _ := open(t, c)
		set(s, "a", "1")
		commit(t, s, Contents{})
		began := time.Now() // the clock here is simulated
		<-s.Due()
		require.Equal(t, time.Minute, time.Since(began))
		commit(t, s, Contents{})
		select {
		case <-s.Due():
			t.Fatal("an idle series was materialized")
		case <-time.After(time.Hour):
		}
		require.Equal(t, 1, created(".base"))
	})
}

func TestACutBeforeAMaterializationEndsDoesNotAdoptIt(t *testing.T) {
	c := testConfig(vfs.NewMem())
	s, _ := open(t, c)
	set(s, "a", "before")
	p := s.Cut()
	set(s, "a", "after")
	s.State().Snapshot().Release()
	s.materializer.mu.Lock()
	s.materializer.start()
	s.materializer.mu.Unlock()
	<-s.Due()
	_, err := p.Commit(t.Context(), Contents{})
	require.NoError(t, err)
	requireNoOrphans(t, s)
	s, _ = open(t, c)
	require.Equal(t, map[string]string{"a": "before"}, committed(t, s))
}

func TestOldestRetainedSurvivesRestarts(t *testing.T) {
	c := testConfig(vfs.NewMem())
	c = with(c, config.CheckpointsRetained, 3)
	s, _ := open(t, c)
	require.Nil(t, s.OldestRetained())
	for step := 1; step <= 6; step++ {
		commit(t, s, stepContents(step))
		for range 3 {
			require.Equal(t, stepContents(max(1, step-2)).Parts, s.OldestRetained().Parts)
			requireNoOrphans(t, s)
			s, _ = open(t, c)
		}
	}
}

func TestASnapshotOutlivesItsSeriesAndTheNextOpen(t *testing.T) {
	c := testConfig(vfs.NewMem())
	s, _ := open(t, c)
	set(s, "a", "1")
	commit(t, s, Contents{})
	snapshot, err := s.Snapshot()
	require.NoError(t, err)
	defer snapshot.Release()
	abandoned := s.Cut()
	require.NoError(t, s.Close())
	_, err = abandoned.Commit(t.Context(), Contents{})
	require.ErrorIs(t, err, errClosed)

	s, _ = open(t, c)
	set(s, "a", "2")
	commit(t, s, Contents{})
	value, _, err := snapshot.Get([]byte("a"))
	require.NoError(t, err)
	require.Equal(t, "1", string(value))
}
