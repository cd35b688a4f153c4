package checkpoint

import (
	"bytes"
	"fmt"
	"path"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func testConfig(fs vfs.FS) Config {
	return with(Config{
		Storage: storage.Local(fs, "/checkpoints"), Name: "jobs/1", WorkDir: "/work",
		State: state.Options{FS: vfs.NewMem()}, StorageOptions: storage.Options{FS: fs},
	}, config.InlineThreshold, 100)
}

// with returns c with a setting changed.
func with[T any](c Config, key config.Key[T], value any) Config {
	c.Settings = c.withDefaults().Settings.Clone()
	if _, err := c.Settings.Set(key.Name(), fmt.Sprint(value), config.AtStartup); err != nil {
		panic(err)
	}
	return c
}

func open(t testing.TB, c Config) (*Series, *Contents) {
	t.Helper()
	s, contents, err := Open(t.Context(), c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, contents
}

func commit(t testing.TB, s *Series, c Contents) uint64 {
	t.Helper()
	number, err := s.Cut().Commit(t.Context(), c)
	require.NoError(t, err)
	return number
}

// committed returns the state as of the last checkpoint.
func committed(t testing.TB, s *Series) map[string]string {
	t.Helper()
	snapshot, err := s.Snapshot()
	require.NoError(t, err)
	defer snapshot.Release()
	all := map[string]string{}
	require.NoError(t, snapshot.Scan(nil, nil, func(key, value []byte) error {
		all[string(key)] = string(value)
		return nil
	}))
	return all
}

func set(s *Series, key, value string) { s.State().Set([]byte(key), []byte(value)) }

func filler(n int) []byte { return bytes.Repeat([]byte{byte(n)}, n) }

// files returns the names of a series' objects, but for seals.
func files(t testing.TB, c Config) []string { return filesIn(t, c.withDefaults().folder()) }

func filesIn(t testing.TB, f folder) (all []string) {
	t.Helper()
	for _, sub := range append(f.dataFolders(), manifestFolder) {
		names, err := f.list(t.Context(), sub)
		require.NoError(t, err)
		for _, name := range names {
			if path.Ext(name) != ".seal" {
				all = append(all, path.Join(sub, name))
			}
		}
	}
	return all
}

// requireNoOrphans closes s, and checks that storage has just what its checkpoints need.
func requireNoOrphans(t testing.TB, s *Series) {
	t.Helper()
	require.NoError(t, s.Close())
	stored, present := filesIn(t, s.folder), map[string]bool{}
	require.Empty(t, unneeded(stored, s.retained))
	l, err := s.folder.listManifests(t.Context())
	require.NoError(t, err)
	require.Equal(t, []uint64{l.highest()}, l.seals)
	for _, name := range stored {
		present[name] = true
	}
	for _, c := range s.retained {
		c.refs(func(r ref) { require.True(t, present[r.name], r.name) })
	}
}

func TestRestoresTheLastCheckpointAndNothingAfterIt(t *testing.T) {
	c := testConfig(vfs.NewMem())
	c = with(c, config.MaterializeSize, 1000)
	s, contents := open(t, c)
	require.Nil(t, contents)
	want, last := map[string]string{}, Contents{}
	for i := range 100 {
		key := fmt.Sprint("key", i%37)
		want[key] = string(filler(i + 1))
		set(s, key, want[key])
		if i == 45 {
			s.materializer.work.Wait()
		}
		last = Contents{
			Run: "run", Confirmed: uint64(i), Parts: []Part{{"a", "f", filler(1 + 2*i)}},
			Outbox: []Output{{uint64(i + 1), filler(2*i + 1)}, {uint64(i + 2), filler(2*i + 3)}},
		}
		p := s.Cut()
		set(s, key, "after the cut")
		_, err := p.Commit(t.Context(), last)
		require.NoError(t, err)
		require.Equal(t, want, committed(t, s))
		set(s, key, want[key])
		if i == 50 {
			require.NoError(t, s.Close())
			s, _ = open(t, c)
		}
	}
	set(s, "lost", "x")
	requireNoOrphans(t, s)

	s, contents = open(t, c)
	require.Equal(t, &last, contents)
	require.Equal(t, want, committed(t, s))
	requireNoOrphans(t, s)
}
