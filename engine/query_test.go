package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
)

// watcher calls a function for each batch of a result.
type watcher struct {
	results
	each func()
}

func (w *watcher) Rows(*vector.Batch) error {
	w.each()
	return nil
}

func TestAQueryHasNoTurnWhileItWaitsForItsClientNorOnceItHasEnded(t *testing.T) {
	s := newLookupServer(t, "CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(0, 99); SET 'execution.batch-size' = '10'")
	batches := 0
	require.NoError(t, s.session.Execute(t.Context(), "SELECT n FROM t", &watcher{each: func() {
		require.Zero(t, s.engine.turns.Taken())
		batches++
	}}))
	require.Equal(t, 10, batches)
	_, err := s.try("SELECT sum(1 / n) FROM t")
	require.ErrorContains(t, err, "division by zero")
	require.Zero(t, s.engine.turns.Taken())
}

func TestAScanOfAViewGivesItsLastCheckpointWhetherOrNotItIsListed(t *testing.T) {
	s := newLookupServer(t, `CREATE TABLE t (id int PRIMARY KEY, size int); INSERT INTO t VALUES (1, 1), (2, 2);
		CREATE MATERIALIZED VIEW v AS SELECT id, repeat('x', size) AS filler FROM t`)
	listing := &s.engine.catalog.Load().relation("v").job.listing
	for _, size := range []int{5, mostListed, 7} {
		s.run("UPDATE t SET size = %d WHERE id = 2", size)
		for range 2 {
			require.Equal(t, []string{"1 1", fmt.Sprint("2 ", size)}, s.run("SELECT id, length(filler) FROM v ORDER BY id"))
		}
		require.Less(t, len(listing.last.Load().rows[1]), 100)
	}
}
