package tables

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

func put(s *Store, key string) error {
	return s.Update(ctx, func(tx *Tx) error {
		tx.Put(key, []byte("x"))
		return nil
	})
}

// failedStore returns one with the record "before", whose state has failed on a disk that is still full.
func failedStore(t *testing.T, checkpoints vfs.FS) (s *Store, full *atomic.Bool) {
	c, full := testConfig(checkpoints), new(atomic.Bool)
	c.State.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpCreate {
			return syscall.ENOSPC
		}
		return nil
	}))
	s, err := Open(ctx, c)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() }) // Its state may have failed.
	require.NoError(t, put(s, "before"))
	full.Store(true)
	require.ErrorIs(t, s.series.Load().State().Export(func(state.Image) error { return nil }), syscall.ENOSPC)
	return s, full
}

func TestStoreGoesOnOnceAFullDiskHasRoom(t *testing.T) {
	s, full := failedStore(t, vfs.NewMem())
	require.Equal(t, sqlerr.DiskFull, sqlerr.From(put(s, "refused")).Code)
	_, err := s.Source(versioned()).(connector.Trimming).Horizon()
	require.Equal(t, sqlerr.DiskFull, sqlerr.From(err).Code)

	full.Store(false)
	records, err := s.Records()
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{"before": []byte("x")}, records)
	require.NoError(t, put(s, "after"))
}

func TestMendingDoesNotTakeTheStoreBackFromASuccessor(t *testing.T) {
	checkpoints := vfs.NewMem()
	old, full := failedStore(t, checkpoints)
	successor, err := Open(ctx, testConfig(checkpoints))
	require.NoError(t, err)
	full.Store(false)
	require.ErrorIs(t, put(old, "late"), checkpoint.ErrFenced)
	require.NoError(t, put(successor, "after"))
	require.NoError(t, successor.Close())
}
