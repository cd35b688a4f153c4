package tables

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

func setClock(s *Store, micros int64) { s.now = func() time.Time { return time.UnixMicro(micros) } }

func compact(t *testing.T, s *Store, table *Def) { require.NoError(t, s.Compact(ctx, []*Def{table})) }

func deleteAll(t *testing.T, s *Store, table *Def) {
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		return tx.Delete(table, idsOf(readAll(t, inTx(t, tx).Source(table), present)))
	}))
}

var history = connector.ReadSpec{Dimension: true, History: true}

func TestANewReaderGetsThePresentRowsAndThenEveryChange(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	setClock(s, 100)
	insert(t, s, keyed(), row{1, "a", 0}, row{1, "b", 0})
	at := start(t, s.Source(keyed()), connector.ReadSpec{})
	setClock(s, 200)
	insert(t, s, keyed(), row{1, "c", 0})
	setClock(s, 150) // commit times do not go back with the clock
	deleteAll(t, s, keyed())
	require.Equal(t, []change{
		{vector.Insert, row{1, "b", 0}, 2, 100},
		{vector.UpdateBefore, row{1, "b", 0}, 3, 200},
		{vector.UpdateAfter, row{1, "c", 0}, 4, 200},
		{vector.Delete, row{1, "c", 0}, 5, 200},
	}, read(t, s.Source(keyed()), connector.ReadSpec{BatchSize: 1}, &at, math.MaxInt))
}

func TestAKeyShuffleNeverLosesAKeyThatStays(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	insert(t, s, keyed(), row{1, "a", 0}, row{2, "b", 0}, row{3, "c", 0})
	at := start(t, s.Source(keyed()), history)
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		return tx.Replace(keyed(), []int64{0, 1, 2}, batch(row{2, "a", 0}, row{3, "b", 0}, row{4, "c", 0}))
	}))
	require.Equal(t, []row{{2, "b", 0}, {2, "a", 0}, {3, "c", 0}, {3, "b", 0}, {1, "a", 0}, {4, "c", 0}},
		rowsOf(read(t, s.Source(keyed()), history, &at, math.MaxInt)[3:]))
}

func TestACutKeepsItsMoment(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	insert(t, s, keyed(), row{1, "a", 0}, row{2, "a", 0}, row{1, "b", 0})
	cut := cutOf(t, s)
	at := start(t, cut.Source(keyed()), present)
	deleteAll(t, s, keyed())
	compact(t, s, keyed())
	require.Equal(t, []change{{row: row{2, "a", 0}, id: 1}, {row: row{1, "b", 0}, id: 3}}, read(t, cut.Source(keyed()), present, &at, math.MaxInt))
	require.True(t, at.Ended())
}

func TestATransactionsSourceSeesItsStartFromAnotherGoroutine(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	insert(t, s, keyless(), row{1, "a", 0})
	require.NoError(t, s.Update(ctx, func(tx *Tx) error {
		require.NoError(t, tx.Insert(keyless(), batch(row{2, "b", 0})))
		rows := make(chan []row)
		go func() { rows <- rowsOf(readAll(t, inTx(t, tx).Source(keyless()), connector.ReadSpec{})) }()
		return tx.Insert(keyless(), batch(<-rows...))
	}))
	require.Equal(t, []row{{1, "a", 0}, {2, "b", 0}, {1, "a", 0}}, rowsOf(readAll(t, cutOf(t, s).Source(keyless()), present)))
}

func TestOnlyTheAskedColumnsAreDecoded(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	insert(t, s, keyed(), row{1, "a", 5})
	for _, columns := range [][]int{nil, {2}} {
		spec := connector.ReadSpec{Columns: columns}
		r, err := s.Source(keyed()).Open(spec, []connector.Partition{start(t, s.Source(keyed()), spec)})
		require.NoError(t, err)
		c, err := r.Read(ctx)
		require.NoError(t, err)
		r.Close()
		var b vector.Batch
		c.Decode(&b)
		require.Equal(t, 1, b.Len)
		require.Len(t, b.Cols, len(columns))
		for _, v := range b.Cols {
			require.Equal(t, []int64{5}, v.Ints)
		}
		position, _ := c.Describe(0)
		require.Equal(t, "t, offset 0", position)
	}
}

func TestAReaderWaitsForACommitACancelOrTheStoresClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, testConfig(vfs.NewMem()))
		spec := connector.ReadSpec{Columns: allColumns}
		r, err := s.Source(keyed()).Open(spec, []connector.Partition{start(t, s.Source(keyed()), spec)})
		require.NoError(t, err)
		defer r.Close()
		wake := func(ctx context.Context, by func()) (c connector.Chunk, err error) {
			done := make(chan struct{})
			go func() {
				defer close(done)
				c, err = r.Read(ctx)
			}()
			synctest.Wait()
			by()
			<-done
			return c, err
		}
		canceled, cancel := context.WithCancel(ctx)
		_, err = wake(canceled, cancel)
		require.ErrorIs(t, err, context.Canceled)
		c, err := wake(ctx, func() { insert(t, s, keyed(), row{key: 1}) })
		require.NoError(t, err)
		require.Equal(t, []row{{key: 1}}, rowsOf(decode(t, c)))
		_, err = wake(ctx, func() { require.NoError(t, s.Close()) })
		requireCode(t, sqlerr.AdminShutdown, err)
	})
}

func TestAForeignTrimmedOrDroppedPositionIsAnError(t *testing.T) {
	s, other, spec := open(t, testConfig(vfs.NewMem())), keyed(), connector.ReadSpec{}
	other.ID = 2
	insert(t, s, keyed(), row{1, "a", 0})
	at := start(t, s.Source(keyed()), spec)
	read(t, s.Source(keyed()), spec, &at, 1)
	refused := func(src connector.Source, message string) {
		t.Helper()
		_, err := src.Open(spec, []connector.Partition{at})
		requireCode(t, sqlerr.ObjectNotInPrerequisiteState, err)
		require.ErrorContains(t, err, message)
	}
	refused(s.Source(other), "not one in table")
	refused(open(t, testConfig(vfs.NewMem())).Source(keyed()), "not one in table")

	s.Hold("job", 1, at.Offset)
	insert(t, s, keyed(), row{1, "b", 0})
	compact(t, s, keyed())
	held := at
	require.Len(t, read(t, s.Source(keyed()), spec, &held, 1), 2)
	s.Unhold("job")
	compact(t, s, keyed())
	refused(s.Source(keyed()), "no longer has all its changes from offset 1")

	require.NoError(t, s.Update(ctx, func(tx *Tx) error { tx.DropTable(1); return nil }))
	refused(s.Source(keyed()), "the table was dropped")
	require.Zero(t, storedKeys(t, s, keyed()))
}

func storedKeys(t *testing.T, s *Store, table *Def) (n int) {
	require.NoError(t, s.series.Load().State().Scan(tableKey(table.ID), tableKey(table.ID+1), func(_, _ []byte) error {
		n++
		return nil
	}))
	return n
}

func TestDeletedRowsEndUpCostingNothing(t *testing.T) {
	s := open(t, testConfig(vfs.NewMem()))
	rows := make([]row, compactStep+10)
	for i := range rows {
		rows[i].key = int64(i)
	}
	insert(t, s, keyed(), rows...)
	deleteAll(t, s, keyed())
	compact(t, s, keyed())
	require.Equal(t, 1, storedKeys(t, s, keyed()))
	written := s.series.Load().State().Position()
	compact(t, s, keyed())
	require.Equal(t, written, s.series.Load().State().Position())
}

func TestHistoryIsKeptUntilItIsSupersededBeyondRetention(t *testing.T) {
	s, table := open(t, testConfig(vfs.NewMem())), versioned()
	requireKept := func(horizon int64, want ...string) {
		t.Helper()
		compact(t, s, table)
		var texts []string
		for _, c := range readAll(t, s.Source(table), history) {
			if !c.kind.Removes() {
				texts = append(texts, c.text)
			}
		}
		require.Equal(t, want, texts)
		got, err := s.Source(table).(connector.Trimming).Horizon()
		require.NoError(t, err)
		require.Equal(t, horizon, got)
	}
	setClock(s, 100)
	insert(t, s, table, row{1, "10", 10}, row{1, "20", 20}, row{1, "late", 15}, row{2, "future", 1000})
	requireKept(vector.NoTime, "10", "20", "late", "future")

	table.Retention = 80 * time.Microsecond // the clock caps the newest time, so the horizon is 20
	requireKept(vector.NoTime, "10", "20", "late", "future")
	setClock(s, 101)
	requireKept(21, "20", "late", "future")
	setClock(s, 500) // the version at 20 is still the one in force
	requireKept(21, "20", "late", "future")
	insert(t, s, table, row{1, "30", 30})
	requireKept(31, "future", "30")

	deleteAll(t, s, table) // at 500, though not before the version that it deletes
	requireKept(31, "future", "30")
	setClock(s, 600)
	requireKept(501, "future")

	_, trims := s.Source(keyed()).(connector.Trimming)
	require.False(t, trims)
}
