package checkpoint

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
)

// tree lists the files under a directory.
func tree(t testing.TB, disk vfs.FS, dir string) (paths []string) {
	names, err := disk.List(dir)
	if err != nil {
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if info, err := disk.Stat(path.Join(dir, name)); err == nil && info.IsDir() {
			paths = append(paths, tree(t, disk, path.Join(dir, name))...)
		} else {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}

func last(s *Series) Info {
	retained := s.Retained()
	return retained[len(retained)-1]
}

// materialize takes checkpoints until one has adopted a materialization. The series must start one at once.
func materialize(t testing.TB, s *Series) {
	commit(t, s, Contents{})
	<-s.Due()
	commit(t, s, Contents{})
}

func TestCompressionShrinksTheChangelogAndMayChangeAcrossARestart(t *testing.T) {
	c, w, written := testConfig(vfs.NewMem()), writer{}, map[bool]int64{}
	for _, compressed := range []bool{true, false, true} {
		s, _ := open(t, with(c, config.ChangelogCompression, compressed))
		w.write(s, 1200)
		commit(t, s, Contents{})
		written[compressed] = last(s).BytesWritten
		w.requireRestored(t, s)
	}
	require.Greater(t, written[false], int64(1_200_000))
	require.Less(t, written[true], written[false]/10)
}

func TestTheBuffersSetTheSizeOfWrites(t *testing.T) {
	c, r := remote(with(with(testConfig(vfs.NewMem()), config.WriteBufferSize, 300), config.UploadBufferSize, 7000))
	s, _ := open(t, c)
	w := writer{}
	w.write(s, 20)
	commit(t, s, Contents{Outbox: []Output{{1, filler(10_000)}}})
	require.Equal(t, 7000, r.count(r.largestWrite, ".log"))
	require.Equal(t, 300, r.count(r.largestWrite, ".blob"))
}

func TestWhatIsBelowTheInlineThresholdNeedsNoFile(t *testing.T) {
	for threshold, want := range map[int]int{0: 3, 499: 3, 600: 0} {
		c := with(testConfig(vfs.NewMem()), config.InlineThreshold, threshold)
		s, _ := open(t, c)
		set(s, "a", string(filler(500)))
		commit(t, s, Contents{Parts: []Part{{"p", "", filler(500)}}, Outbox: []Output{{1, filler(500)}}})
		require.NoError(t, s.Close())
		require.Len(t, files(t, c), 1+want)
	}
}

func TestWithNoChangelogEveryCheckpointIsAMaterialization(t *testing.T) {
	c, w := testConfig(vfs.NewMem()), writer{}
	for _, enabled := range []bool{true, false, true, false} {
		c, created := countCreates(with(c, config.ChangelogEnabled, enabled))
		s, _ := open(t, c)
		for range 3 {
			w.write(s, 2)
			commit(t, s, Contents{})
			require.Equal(t, enabled, last(s).ChangelogBytes > 0)
		}
		number := last(s).Number
		require.Equal(t, number, commit(t, s, Contents{}), "an idle checkpoint writes nothing")
		p := s.Cut()
		set(s, "after the cut", "x")
		_, err := p.Commit(t.Context(), Contents{Confirmed: 1})
		require.NoError(t, err)
		require.Equal(t, map[bool][2]int{true: {3, 0}, false: {0, 3}}[enabled], [2]int{created(".log"), created(".base")})
		w.requireRestored(t, s)
	}
}

func TestMaterializationsShareTablesOnlyIfIncremental(t *testing.T) {
	for incremental, want := range map[bool]int{true: 3, false: 1 + 2 + 3} {
		c := with(with(testConfig(vfs.NewMem()), config.MaterializeSize, 1), config.InlineThreshold, "20kb")
		c, created := countCreates(with(c, config.Incremental, incremental))
		s, _ := open(t, c)
		w := writer{}
		for range 3 {
			w.write(s, 1)
			materialize(t, s)
		}
		require.Equal(t, want, created(".file"))
		w.requireRestored(t, s)
	}
}

func TestTheChangelogGoesToItsBasePathWhichMayChangeAcrossARestart(t *testing.T) {
	disk, w := vfs.NewMem(), writer{}
	c := testConfig(disk)
	var s *Series
	for i, base := range []string{"/logs/a", "/logs/b", "", "/logs/a/"} {
		s, _ = open(t, with(c, config.ChangelogBasePath, base))
		w.write(s, 1)
		commit(t, s, Contents{})
		require.Len(t, tree(t, disk, "/logs"), []int{1, 2, 2, 3}[i])
		require.NoError(t, s.Close())
	}
	logs := tree(t, disk, "/logs/a")
	require.Equal(t, path.Dir(logs[0]), path.Dir(logs[1]))
	orphan := path.Join(path.Dir(tree(t, disk, "/logs/b")[0]), "1-99.log")
	require.NoError(t, disk.Link(logs[0], orphan))

	s, _ = open(t, c)
	pin := s.Pin()
	require.NoError(t, pin.Savepoint(t.Context(), "/savepoint"))
	pin.Release()
	w.requireRestored(t, s)
	require.NotContains(t, tree(t, disk, "/logs"), orphan)

	require.NoError(t, Remove(t.Context(), c))
	require.Empty(t, tree(t, disk, "/logs"))
	s, _ = importInto(t, c, "jobs/2", "/savepoint")
	require.Equal(t, map[string]string(w), committed(t, s))
}

func TestRecoveryTakesTablesFromTheLocalBackupIfTheirDigestsMatch(t *testing.T) {
	c, r := remote(with(with(testConfig(vfs.NewMem()), config.MaterializeSize, 1), config.InlineThreshold, "20kb"))
	c.BackupDir = "/backup"
	local, w := c.State.FS, writer{}
	downloads := func(c Config) bool {
		before := r.count(r.read, ".file")
		s, _ := open(t, c)
		require.Equal(t, map[string]string(w), committed(t, s))
		require.NoError(t, s.Close())
		return r.count(r.read, ".file") > before
	}
	s, _ := open(t, c)
	w.write(s, 5)
	materialize(t, s)
	require.NoError(t, s.Close())
	require.Len(t, tree(t, local, "/backup/jobs/1"), 1)
	require.False(t, downloads(c))
	require.True(t, downloads(with(c, config.RecoverFromLocal, false)))

	file, err := local.OpenReadWrite(tree(t, local, "/backup")[0], vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("damage"), 10)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	require.True(t, downloads(c))
	require.False(t, downloads(c), "the download has mended the backup")

	elsewhere := with(c, config.LocalBackupDirs, "/one,/two")
	require.False(t, downloads(elsewhere))
	require.Empty(t, tree(t, local, "/backup"))
	require.Len(t, append(tree(t, local, "/one"), tree(t, local, "/two")...), 1)
	require.True(t, downloads(with(elsewhere, config.LocalBackup, false)))
	require.Empty(t, tree(t, local, "/"))

	require.True(t, downloads(c))
	require.NoError(t, Remove(t.Context(), c))
	require.Empty(t, tree(t, local, "/"))
}

func TestDownloadedSegmentsAreKeptUntilTheyHaveBeenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(with(testConfig(vfs.NewMem()), config.CacheIdleTimeout, "1min"))
		s, _ := open(t, c)
		w := writer{}
		w.write(s, 5)
		commit(t, s, Contents{})
		require.NoError(t, s.Close())
		for i, idle := range []time.Duration{0, 59 * time.Second, 59 * time.Second, time.Minute} {
			pass(idle)
			if i == 3 {
				require.Empty(t, tree(t, c.State.FS, "/"))
			}
			before := r.count(r.read, ".log")
			s, _ = open(t, c)
			require.Equal(t, map[string]string(w), committed(t, s))
			require.NoError(t, s.Close())
			require.Equal(t, i == 0 || i == 3, r.count(r.read, ".log") > before)
		}
	})
}

func TestRetainedDescribesAsManyCheckpointsAsAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := remote(with(testConfig(vfs.NewMem()), config.CheckpointsRetained, 3))
		s, _ := open(t, c)
		r.onSegments(func(context.Context, int) error { <-time.After(time.Second / 2); return nil })
		for range 5 {
			set(s, "k", strings.Repeat("v", 995)) // a record of 1,000 bytes
			commit(t, s, Contents{Outbox: []Output{{1, filler(40)}}})
		}
		retained := s.Retained()
		require.Len(t, retained, 3)
		manifest := int64(len(readRaw(t, s.folder, numberedName(6, kindManifest))))
		require.InDelta(t, 1000+envelopeSize+manifest, retained[2].BytesWritten, 2)
		require.Equal(t, Info{
			Number: 6, Location: "mock://jobs/1/manifests/00000000000000000006.manifest", Completed: time.Now().UTC(),
			Duration: time.Second / 2, BytesWritten: retained[2].BytesWritten, ChangelogBytes: 5000, OutboxBytes: 40,
		}, retained[2])
		requireNoOrphans(t, s)

		s, _ = open(t, with(c, config.CheckpointsRetained, 2))
		require.Equal(t, retained[1], s.Retained()[0])
		require.Equal(t, retained[2].Completed, last(s).Completed)
		requireNoOrphans(t, s)
	})
}
