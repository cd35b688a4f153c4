//go:build interop

package interop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/postgres"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// churnTable defines a table that churn can change, as either connector takes it.
func churnTable(options connector.Options) connector.Table {
	return connector.Table{Name: "churned", Key: []int{0}, Options: options, Columns: []connector.Column{
		{Name: "id", Type: types.Of(types.Int8)}, {Name: "c_int4", Type: types.Of(types.Int4)}, {Name: "c_text", Type: types.Of(types.Text)},
	}}
}

func (db *database) cdcOptions(table string) connector.Options {
	return connector.Options{"hostname": "127.0.0.1", "port": strconv.Itoa(db.Port()), "username": "postgres", "database-name": "postgres", "table-name": table}
}

func (db *database) jdbcOptions(table string) connector.Options {
	return connector.Options{"url": "jdbc:postgresql://" + db.Addr() + "/postgres", "username": "postgres", "table-name": table}
}

// A replica applies the chunks of churnTable in the plainest way.
type replica struct {
	t    *testing.T
	rows map[int64][2]string
	at   connector.Partition
	// copying is set if the last row was from a snapshot that is not complete, and midway by MidTransaction.
	copying, midway bool
}

func (r *replica) read(reader connector.Reader) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	chunk, err := reader.Read(ctx)
	require.NoError(r.t, err)
	defer chunk.Release()
	require.GreaterOrEqual(r.t, chunk.After().Offset, r.at.Offset)
	require.False(r.t, r.midway && chunk.Len() == 0, "an empty chunk would end the transaction")
	var b vector.Batch
	chunk.Decode(&b)
	require.Empty(r.t, b.Rejects)
	r.at, r.midway = chunk.After(), b.MidTransaction
	var before [2]string
	for i, change := range b.Changes {
		id := b.Cols[0].Ints[i]
		r.copying = change.Phase == vector.Snapshot
		if change.Kind != vector.UpdateAfter {
			before = r.rows[id]
		}
		switch change.Kind {
		case vector.Truncate:
			clear(r.rows)
		case vector.Delete, vector.UpdateBefore:
			delete(r.rows, id)
		default:
			row := [2]string{"NULL", "NULL"}
			for c, v := range b.Cols[1:] {
				if change.Unchanged != nil && change.Unchanged.Get(c+1) {
					row[c] = before[c]
					require.NotEmpty(r.t, row[c], "row %d has no value to carry forward", id)
				} else if !v.IsNull(i) {
					row[c] = string(types.AppendText(nil, v.Type, v.Value(i)))
				}
			}
			r.rows[id] = row
		}
	}
}

func (r *replica) readToEnd(reader connector.Reader) {
	ends, err := reader.Ends(r.t.Context())
	require.NoError(r.t, err)
	for r.at.Offset < ends[0].Offset || r.midway {
		r.read(reader)
	}
}

func (r *replica) lines() (lines []string) {
	for _, id := range slices.Sorted(maps.Keys(r.rows)) {
		lines = append(lines, fmt.Sprint(id, " ", r.rows[id][0], " ", r.rows[id][1]))
	}
	return lines
}

// testEveryPosition closes the reader after every few chunks, and changes the table before it opens the next.
func (db *database) testEveryPosition(t *testing.T) {
	const rows = 150
	db.sql(t, fmt.Sprintf(`CREATE TABLE stepped (id bigint PRIMARY KEY, c_int4 int, c_text text); ALTER TABLE stepped ALTER c_text SET STORAGE EXTERNAL;
		INSERT INTO stepped SELECT i, i, repeat(md5(i::text), 70) FROM generate_series(1, %d) i`, rows))
	source, err := postgres.CDC.Source(churnTable(db.cdcOptions("stepped")), connector.Env{})
	require.NoError(t, err)
	spec := connector.ReadSpec{Job: "stepped", Reader: "r", Columns: []int{0, 1, 2}, BatchSize: 8}
	starts, err := source.Start(t.Context(), spec)
	require.NoError(t, err)
	r, rng := &replica{t: t, rows: map[int64][2]string{}, at: starts[0]}, seeded(t)
	step := func(do func(connector.Reader)) {
		reader, err := source.Open(spec, []connector.Partition{r.at})
		require.NoError(t, err)
		defer reader.Close()
		do(reader)
		reader.Commit([]connector.Partition{r.at})
	}
	resumed := 0
	for chunks := 2; r.at.Offset == starts[0].Offset; chunks += 2 {
		step(func(reader connector.Reader) {
			for i := rng.IntN(chunks); i >= 0 && r.at.Offset == starts[0].Offset; i-- {
				r.read(reader)
			}
		})
		db.sql(t, churn(rng, "stepped", rows)+churn(rng, "stepped", rows))
		if resumed++; resumed == 2 {
			db.sql(t, "CREATE TEMP TABLE kept AS SELECT * FROM stepped WHERE id > 3; TRUNCATE stepped; INSERT INTO stepped SELECT * FROM kept")
		}
	}
	require.Greater(t, resumed, 3)
	step(r.readToEnd)
	requireSameRows(t, db.sql(t, "SELECT * FROM stepped ORDER BY id"), r.lines(), "after the copy")

	// A change that came twice would have no value to carry, since its old key is gone.
	db.sql(t, "UPDATE stepped SET id = -id - 1 WHERE id < 60")
	pieces := 0
	for r.midway = true; r.midway; pieces++ {
		step(r.read)
	}
	require.Greater(t, pieces, 2)
	requireSameRows(t, db.sql(t, "SELECT * FROM stepped ORDER BY id"), r.lines(), "after a large transaction")

	// A position that the slot has been confirmed past cannot be read from.
	db.awaitTrue(t, "SELECT NOT active FROM pg_replication_slots WHERE slot_name LIKE 'asof_stepped%'")
	reader, err := source.Open(spec, starts)
	require.NoError(t, err)
	_, err = reader.Read(t.Context())
	reader.Close()
	require.ErrorContains(t, err, "is confirmed up to")
	for range 2 {
		require.NoError(t, source.(connector.Holding).Drop(t.Context(), spec, starts))
	}
	require.Empty(t, db.slots(t, "stepped"))
}

// BenchmarkPostgres measures the connectors alone, with Postgres on the same machine.
func BenchmarkPostgres(b *testing.B) {
	const rows = 500_000
	db := startDatabase(b)
	db.sql(b, fmt.Sprintf("CREATE TABLE big (id bigint PRIMARY KEY, c_int4 int, c_text text); INSERT INTO big SELECT i, i, md5(i::text) FROM generate_series(1, %d) i", rows))
	source, err := postgres.CDC.Source(churnTable(db.cdcOptions("big")), connector.Env{})
	require.NoError(b, err)
	// read returns the batches of a snapshot, or if change is set, times those of that change instead.
	read := func(b *testing.B, change string) (batches []*vector.Batch) {
		spec := connector.ReadSpec{Job: "big", Reader: "r", Columns: []int{0, 1, 2}, BatchSize: 2048}
		starts, err := source.Start(b.Context(), spec)
		require.NoError(b, err)
		reader, err := source.Open(spec, starts)
		require.NoError(b, err)
		drain := func() {
			for n := 0; n < rows; n += batches[len(batches)-1].Len {
				chunk, err := reader.Read(b.Context())
				require.NoError(b, err)
				batches = append(batches, new(vector.Batch))
				chunk.Decode(batches[len(batches)-1])
				chunk.Release()
			}
		}
		if change != "" {
			b.StopTimer()
			drain()
			db.sql(b, change)
			b.StartTimer()
		}
		drain()
		reader.Close()
		require.NoError(b, source.(connector.Holding).Drop(b.Context(), spec, starts))
		return batches
	}
	write := func(b *testing.B, key []int) {
		b.StopTimer()
		db.sql(b, "DROP TABLE IF EXISTS written")
		batches, def := read(b, ""), churnTable(db.jdbcOptions("written"))
		def.Key = key
		writer := openWriter(b, def, "run")
		_, err := writer.Recover(b.Context(), connector.Recovery{})
		require.NoError(b, err)
		b.StartTimer()
		require.NoError(b, writer.Publish(b.Context(), connector.Output{Epoch: 1, Data: epochOf(b, writer, batches...)}))
		db.sql(b, "DELETE FROM asof_progress")
	}
	for _, c := range []struct {
		name string
		run  func(*testing.B)
	}{
		{"Snapshot", func(b *testing.B) { read(b, "") }},
		{"Append", func(b *testing.B) { write(b, nil) }},
		{"Upsert", func(b *testing.B) { write(b, []int{0}) }},
		{"Changes", func(b *testing.B) { read(b, "UPDATE big SET c_int4 = c_int4 + 1") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for range b.N {
				c.run(b)
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
