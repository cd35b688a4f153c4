package iceberg

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/connector"
)

func inEachCatalog(t *testing.T, test func(*testing.T, fixture)) {
	t.Run("hadoop", func(t *testing.T) { test(t, newFixture(t)) })
	t.Run("sql", func(t *testing.T) {
		test(t, newFixture(t, "catalog-type", "sql", "catalog-name", "c", "uri", "sqlite:///catalog.db"))
	})
}

func TestAnEpochIsCommittedOnceWhoeverPublishesIt(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, f fixture) {
		spec := connector.WriteSpec{Job: "fill", Run: "r1"}
		old, successor := f.writer(spec), f.writer(spec)
		assert.Nil(t, f.epoch(old, 0).Data, "no rows, no output")
		outputs := []connector.Output{f.epoch(old, 1, 1), f.epoch(old, 2, 2), f.epoch(old, 3, 4), f.epoch(old, 4, 5)}
		require.ErrorContains(t, old.Publish(t.Context(), outputs[1]), "up to epoch 0, and epoch 2 is next")
		var racing errgroup.Group
		racing.Go(func() error { return old.PublishAll(t.Context(), outputs[:2]) })
		racing.Go(func() error { return successor.PublishAll(t.Context(), outputs) })
		require.NoError(t, racing.Wait())
		require.NoError(t, old.Publish(t.Context(), outputs[2]))

		assert.Equal(t, []string{"1n1", "2n2", "4n4", "5n5"}, f.read())
		assert.Subset(t, f.metadata().current().Summary, map[string]string{"asof.job": "fill", "asof.epoch": "4", "total-records": "4"})
		f.commit(7)
		published, err := f.writer(spec).Recover(t.Context(), claimed)
		require.NoError(t, err)
		assert.EqualValues(t, 4, published)
	})
}

func TestWritersThatRaceAllCommit(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, f fixture) {
		var racing errgroup.Group
		var want []string
		for id := int64(3); id <= 12; id += 3 {
			w := f.writer(connector.WriteSpec{Job: "fill", Run: fmt.Sprint(id)})
			out := f.epoch(w, 1, id)
			want = append(want, fmt.Sprint(id))
			defer func() { assert.Contains(t, f.metadata().Properties, w.markerKey()) }()
			racing.Go(func() error { return w.Publish(t.Context(), out) })
		}
		require.NoError(t, racing.Wait())
		assert.ElementsMatch(t, want, f.read())

		w, stale := f.writer(connector.WriteSpec{}), f.metadata()
		f.commit(1)
		assert.ErrorIs(t, w.commit(t.Context(), stale, nil, nil, nil), errConflict)
	})
}

func TestATableThatCouldNotTakeEveryRowIsRefused(t *testing.T) {
	prepare := func(f fixture) error {
		s, err := Connector.Sink(f.def, f.env)
		require.NoError(t, err)
		return s.Prepare(t.Context(), connector.WriteSpec{})
	}
	f := newFixture(t)
	f.keyed().commit(1)
	require.ErrorContains(t, prepare(f), `field "id" of the Iceberg table default_database.items is required`)
	f = newFixture(t)
	f.with("sink.partitioning", "name").commit(1)
	assert.ErrorContains(t, prepare(f.keyed()), "would miss a key's rows")
}

func TestOutputHasAFixedEncoding(t *testing.T) {
	f := newFixture(t).keyed()
	w := f.writer(connector.WriteSpec{Job: "fill"})
	out := f.epoch(w, 1, -1)
	assert.Equal(t, "\x01\x1dROW<id bigint, name text> [0]\x06\x03\x02\x02\x03n1", string(out.Data))
	_, err := w.decodeOutputs(out.Data[:len(out.Data)-1])
	require.Error(t, err)
	_, err = newFixture(t).writer(connector.WriteSpec{}).decodeOutputs(out.Data)
	assert.ErrorContains(t, err, "other columns or another key")
}
