package storage_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/checkpoint/storage/storagetest"
	"github.com/asofdb/asof/sqltests/simdisk"
)

func TestLocalKeepsTheContract(t *testing.T) {
	t.Parallel()
	storagetest.Contract(t, t.TempDir(), storage.Options{})
}

func TestAnObjectSurvivesACrashEvenInFoldersThatWereNeverSynced(t *testing.T) {
	disk := simdisk.New()
	require.NoError(t, disk.MkdirAll("/data/checkpoints/a", 0o700))
	s := storage.Local(disk, "/data/checkpoints")
	for _, content := range []string{"first", "after the folder was removed"} {
		require.NoError(t, s.Create(t.Context(), "a/b/c", storagetest.Content(content)))
		storagetest.RequireObject(t, storage.Local(disk.Synced(), "/data/checkpoints"), "a/b/c", content)
		for _, name := range []string{"a/b/c", "a/b", "a"} {
			require.NoError(t, s.Delete(t.Context(), name))
		}
	}
}
