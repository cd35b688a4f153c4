package storage_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/checkpoint/storage/storagetest"
)

func TestLocalKeepsTheContract(t *testing.T) {
	t.Parallel()
	storagetest.Contract(t, t.TempDir(), storage.Options{})
}

func TestAnObjectSurvivesACrashEvenInFoldersThatWereNeverSynced(t *testing.T) {
	disk := vfs.NewCrashableMem()
	require.NoError(t, disk.MkdirAll("/data/checkpoints/a", 0o700))
	s := storage.Local(disk, "/data/checkpoints")
	for _, content := range []string{"first", "after the folder was removed"} {
		require.NoError(t, s.Create(t.Context(), "a/b/c", storagetest.Content(content)))
		storagetest.RequireObject(t, storage.Local(disk.CrashClone(vfs.CrashCloneCfg{}), "/data/checkpoints"), "a/b/c", content)
		for _, name := range []string{"a/b/c", "a/b", "a"} {
			require.NoError(t, s.Delete(t.Context(), name))
		}
	}
}
