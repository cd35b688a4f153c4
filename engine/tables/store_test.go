package tables

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sqltests/simdisk"
)

func requireRecords(t *testing.T, s *Store, want map[string][]byte) {
	t.Helper()
	records, err := s.Records()
	require.NoError(t, err)
	require.Equal(t, want, records)
}

func TestWhatIsAcknowledgedSurvivesACrash(t *testing.T) {
	disk := simdisk.New()
	s := open(t, testConfig(disk))
	var id uint64
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		id = tx.NewID()
		tx.Put("kept", []byte("1"))
		tx.Put("removed", []byte("2"))
		tx.Remove("removed")
		requireRecords(t, s, map[string][]byte{})
		return tx.Insert(keyed(), batch(row{1, "a", 0}))
	}))
	s = open(t, testConfig(disk.Synced()))
	requireRecords(t, s, map[string][]byte{"kept": []byte("1")})
	require.Equal(t, []row{{1, "a", 0}}, rowsOf(readAll(t, cutOf(t, s).Source(keyed()), present)))
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		require.Greater(t, tx.NewID(), id)
		return nil
	}))
}

func TestAFailedCommitIsNeverSeen(t *testing.T) {
	for failAt := int32(1); ; failAt++ {
		var ops atomic.Int32
		ops.Store(1 << 30)
		disk := simdisk.New()
		s := open(t, testConfig(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != errorfs.OpRemove && ops.Add(1) == failAt {
				return syscall.EIO
			}
			return nil
		}))))
		other := keyed()
		other.ID = 2
		insert(t, s, keyed(), row{1, "old", 0})
		insert(t, s, other, row{9, "other", 0})
		ops.Store(0)
		err := s.Update(ctx, func(tx *Tx) error {
			tx.Put("record", nil)
			tx.DropTable(other.ID)
			return tx.Insert(keyed(), batch(row{1, "failed", 0}, row{2, "failed", 0}))
		})
		if ops.Swap(1<<30) < failAt {
			require.NoError(t, err)
			require.Greater(t, failAt, int32(5))
			return
		}
		requireCode(t, sqlerr.IOError, err)
		check := func(want ...row) {
			for _, s := range []*Store{s, open(t, testConfig(disk.Synced()))} {
				requireRecords(t, s, map[string][]byte{})
				require.Equal(t, want, rowsOf(readAll(t, cutOf(t, s).Source(keyed()), present)))
				require.Equal(t, []row{{9, "other", 0}}, rowsOf(readAll(t, cutOf(t, s).Source(other), present)))
			}
		}
		check(row{1, "old", 0})
		insert(t, s, keyed(), row{2, "new", 0})
		check(row{1, "old", 0}, row{2, "new", 0})
	}
}

func TestATransactionThatIsCanceledPanicsOrIgnoresAnErrorChangesNothing(t *testing.T) {
	s, table := open(t, testConfig(vfs.NewMem())), keyed()
	table.AppendOnly = true
	canceled, cancel := context.WithCancel(ctx)
	require.ErrorIs(t, s.Update(canceled, func(tx *Tx) error {
		cancel()
		return tx.Insert(table, batch(row{key: 1}))
	}), context.Canceled)
	require.Panics(t, func() {
		_ = s.Update(ctx, func(tx *Tx) error { panic(fmt.Sprint(tx.Insert(table, batch(row{key: 2})))) })
	})
	requireCode(t, sqlerr.UniqueViolation, s.Update(ctx, func(tx *Tx) error {
		_ = tx.Insert(table, batch(row{key: 3}, row{key: 3}))
		return nil
	}))
	insert(t, s, table, row{key: 3})
	require.Equal(t, []row{{key: 3}}, rowsOf(readAll(t, s.Source(table), connector.ReadSpec{})))
}

func TestBadChangesAreRefused(t *testing.T) {
	s, appendOnly := open(t, testConfig(vfs.NewMem())), keyed()
	appendOnly.AppendOnly = true
	insert(t, s, keyed(), row{key: 1})
	null := batch(row{key: 2})
	null.Cols[0].Nulls.Set(0)
	requireCode(t, sqlerr.NotNullViolation, s.Update(ctx, func(tx *Tx) error { return tx.Insert(keyed(), null) }))
	requireCode(t, sqlerr.UniqueViolation, s.Update(ctx, func(tx *Tx) error { return tx.Insert(appendOnly, batch(row{key: 1})) }))
	requireCode(t, sqlerr.WrongObjectType, s.Update(ctx, func(tx *Tx) error { return tx.Delete(appendOnly, []int64{0}) }))
	requireCode(t, sqlerr.InternalError, s.Update(ctx, func(tx *Tx) error { return tx.Delete(keyed(), []int64{7}) }))
	requireCode(t, sqlerr.InternalError, s.Update(ctx, func(tx *Tx) error { return tx.Insert(keyed(), &vector.Batch{Len: 1}) }))
	require.NoError(t, s.Close())
	requireCode(t, sqlerr.AdminShutdown, s.Update(ctx, func(*Tx) error { return nil }))
}

func TestWaitingStatementsShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var manifests atomic.Int32
		s := open(t, testConfig(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpLink && strings.Contains(op.Path, ".manifest") {
				manifests.Add(1)
			}
			return nil
		}))))
		manifests.Store(0)
		const others = 20
		results, refused := make(chan error), errors.New("refused")
		require.NoError(t, s.Update(ctx, func(*Tx) error {
			for i := range int64(others) {
				go func() {
					results <- s.Update(ctx, func(tx *Tx) error {
						if err := tx.Insert(keyed(), batch(row{key: i})); err != nil || i != 7 {
							return err
						}
						return refused
					})
				}()
			}
			synctest.Wait()
			return nil
		}))
		var errs []error
		for range others {
			if err := <-results; err != nil {
				errs = append(errs, err)
			}
		}
		require.Equal(t, []error{refused}, errs)
		require.EqualValues(t, 1, manifests.Load())
		rows := rowsOf(readAll(t, cutOf(t, s).Source(keyed()), present))
		require.Len(t, rows, others-1)
		require.NotContains(t, rows, row{key: 7})
	})
}

func TestALargeStatementFailsOnceTooMuchWaitsForStorage(t *testing.T) {
	var full atomic.Bool
	c := testConfig(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && full.Load() {
			return syscall.ENOSPC
		}
		return nil
	})))
	c.Settings = config.Defaults()
	for key, value := range map[string]string{
		config.PreemptivePersistThreshold.Name(): "1kb", config.InFlightLimit.Name(): "4kb", config.RetryPolicy.Name(): config.RetryNone,
	} {
		_, err := c.Settings.Set(key, value, config.AtStartup)
		require.NoError(t, err)
	}
	s, written := open(t, c), 0
	load := func(tx *Tx) (err error) {
		for written = 0; written < 100 && err == nil; written++ {
			err = tx.Insert(keyed(), batch(row{key: int64(written), text: strings.Repeat("x", 1000)}))
		}
		return err
	}
	full.Store(true)
	requireCode(t, sqlerr.DiskFull, s.Update(ctx, load))
	require.Less(t, written, 10)
	require.Empty(t, readAll(t, cutOf(t, s).Source(keyed()), present))
	full.Store(false)
	require.NoError(t, s.Update(ctx, load))
	require.Len(t, readAll(t, cutOf(t, s).Source(keyed()), present), 100)
}

func TestStoredBytes(t *testing.T) {
	const table = "t\x00\x00\x00\x00\x00\x00\x00\x01"
	const zeros = "\x00\x00\x00\x00\x00\x00\x00"
	s := open(t, testConfig(vfs.NewMem()))
	setClock(s, 10)
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		tx.Put("name", []byte{byte(tx.NewID())})
		return tx.Insert(versioned(), batch(row{1, "a", 2}, row{1, "b", 3}))
	}))
	got := map[string]string{}
	require.NoError(t, s.series.Load().State().Scan(nil, nil, func(key, value []byte) error {
		got[string(key)] = string(value)
		return nil
	}))
	const a, b, key = "\x06\x02\x02\x02a\x02\x04", "\x06\x02\x02\x02b\x02\x06", "\x80\x00\x00\x00\x00\x00\x00\x01"
	const noTime = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	require.Equal(t, map[string]string{
		"m":                          "\x01\x01",
		"rname":                      "\x01",
		table + "h":                  "\x06\x00\x06" + noTime + "\x02\x06\x02",
		table + "d" + zeros + "\x00": "\x00\x14\x02\x01\x00\x00" + a,
		table + "d" + zeros + "\x01": "\x01\x14\x02\x01\x00\x00" + a,
		table + "l" + zeros + "\x02": "\x02\x14\x01\x01\x06\x08" + key + b,
		table + "k" + key:            "\x04",
		table + "x\x80\x00\x00\x00\x00\x00\x00\x03" + zeros + "\x01": "\x00\x01",
	}, got)
}

func BenchmarkInsert(b *testing.B) {
	for _, size := range []int{1, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c := testConfig(nil)
			c.Storage, c.WorkDir, c.State.FS = storage.Local(nil, b.TempDir()), b.TempDir(), nil
			s, rows, key := open(b, c), make([]row, size), int64(0)
			for b.Loop() {
				for i := range rows {
					key++
					rows[i] = row{key, "a name of some length", key}
				}
				insert(b, s, keyed(), rows...)
			}
		})
	}
}
