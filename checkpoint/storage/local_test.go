package storage

import (
	"errors"
	"io"
	"io/fs"
	"strconv"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func read(t *testing.T, s Storage, name string) string {
	r, size, err := s.Open(t.Context(), name)
	require.NoError(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	require.Len(t, data, int(size))
	return string(data)
}

func TestOfManyCreatorsExactlyOneWins(t *testing.T) {
	dir := t.TempDir()
	errs := make([]error, 8)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { errs[i] = Local(nil, dir).Create(t.Context(), "a/b/c", text(strconv.Itoa(i))) })
	}
	all.Wait()
	s := Local(nil, dir)
	winner := read(t, s, "a/b/c")
	for i, err := range errs {
		if strconv.Itoa(i) == winner {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, fs.ErrExist)
		}
	}
	names, err := s.List(t.Context(), "a/b")
	require.NoError(t, err)
	require.Equal(t, []string{"c"}, names)
}

func TestAFailedCreateLeavesNothing(t *testing.T) {
	s, broken := Local(nil, t.TempDir()), errors.New("broken")
	require.ErrorIs(t, s.Create(t.Context(), "a/b", func(w io.Writer) error {
		return errors.Join(text(string(make([]byte, 1<<20)))(w), broken)
	}), broken)
	_, _, err := s.Open(t.Context(), "a/b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoError(t, s.Delete(t.Context(), "a/b"))
	for _, folder := range []string{"a", "absent"} {
		names, err := s.List(t.Context(), folder)
		require.NoError(t, err)
		require.Empty(t, names)
	}
}

func TestAnObjectSurvivesACrashEvenInFoldersThatWereNeverSynced(t *testing.T) {
	disk := vfs.NewCrashableMem()
	require.NoError(t, disk.MkdirAll("/data/checkpoints/a", 0o700))
	s := Local(disk, "/data/checkpoints")
	for _, content := range []string{"first", "after the folder was removed"} {
		require.NoError(t, s.Create(t.Context(), "a/b/c", text(content)))
		require.Equal(t, content, read(t, Local(disk.CrashClone(vfs.CrashCloneCfg{}), "/data/checkpoints"), "a/b/c"))
		for _, name := range []string{"a/b/c", "a/b", "a"} {
			require.NoError(t, s.Delete(t.Context(), name))
		}
	}
}
