//go:build interop

package interop

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/interop/peers"
)

// A capture is one connector's settings, and what a table needs to read its topic.
type capture struct {
	name     string
	schemas  bool
	settings map[string]string
	options  string
	// rounded selects the columns that Debezium does not write exactly, as it rounds them.
	rounded string
}

const asDoubles = `, c_wide::float8::text::numeric(38,10) AS c_wide, c_numeric::float8::text::numeric AS c_numeric`

var captures = []capture{
	{name: "precise", schemas: true},
	{name: "precise_bare", options: ", 'debezium-json.decimal-encoding' = 'base64'"},
	{name: "string", schemas: true, settings: map[string]string{"decimal.handling.mode": "string", "time.precision.mode": "isostring"}},
	{name: "string_bare", settings: map[string]string{"decimal.handling.mode": "string"}, options: ", 'debezium-json.decimal-encoding' = 'string'"},
	{name: "double", schemas: true, settings: map[string]string{"decimal.handling.mode": "double"}, rounded: asDoubles},
	{name: "double_bare", settings: map[string]string{"decimal.handling.mode": "double"}, rounded: asDoubles},
	{
		name: "counted_intervals", schemas: true, settings: map[string]string{"interval.handling.mode": "numeric"},
		rounded: `, make_interval(secs => extract(epoch FROM c_interval - date_trunc('month', c_interval))
			+ (12 * extract(year FROM c_interval) + extract(month FROM c_interval)) * 365.25 / 12 * 86400) AS c_interval`,
	},
}

// testCopies keeps a copy of one table from each capture, and compares them with it after every step.
func (s *site) testCopies(t *testing.T) {
	const table = "every_type"
	ctx, asof := t.Context(), startServer(t)
	_, err := textRows(ctx, s.postgres.Addr(), everyTypeSetup(table))
	require.NoError(t, err)
	for _, c := range captures {
		// By default Debezium drops truncates, and writes an interval as a count of microseconds.
		settings := map[string]string{"skipped.operations": "none", "interval.handling.mode": "string"}
		maps.Copy(settings, c.settings)
		topic := c.name + ".public." + table
		require.NoError(t, s.kafka.CreateTopic(ctx, topic, 3))
		require.NoError(t, s.debezium.Capture(ctx, c.name, table, c.schemas, settings))
		asof.run(t, fmt.Sprintf(`
			CREATE TABLE changes_%s (%s) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
				'scan.startup.mode' = 'earliest-offset', 'format' = 'debezium-json'%s);
			CREATE MATERIALIZED VIEW copy_%[1]s AS SELECT * FROM changes_%[1]s;`, c.name, everyTypeColumns(), s.kafka.Addr, topic, c.options))
	}
	compare := func(step string) {
		for _, c := range captures {
			// Of two columns with one name, textRows keeps the later.
			want, err := textRows(ctx, s.postgres.Addr(), "SELECT *"+c.rounded+" FROM "+table+" ORDER BY id")
			require.NoError(t, err)
			asof.awaitRows(t, "SELECT * FROM copy_"+c.name+" ORDER BY id", want, c.name+", after "+step)
		}
	}
	compare("the snapshot")
	for _, step := range everyTypeSteps(table) {
		_, err := textRows(ctx, s.postgres.Addr(), step.script)
		require.NoError(t, err, step.name)
		compare(step.name)
	}
	require.Empty(t, asof.run(t, "SELECT * FROM asof.dead_letters;"))

	for _, c := range captures {
		records, err := s.read(ctx, c.name+".public."+table, 0)
		require.NoError(t, err)
		for _, part := range []string{`"c_jsonb":"__debezium_unavailable_value"`, `"c_ints":[95,95,`, `"op":"t"`} {
			assert.True(t, slices.ContainsFunc(records, func(r *kgo.Record) bool { return bytes.Contains(r.Value, []byte(part)) }), "%s never wrote %s", c.name, part)
		}
		assert.Equal(t, c.schemas, bytes.HasPrefix(records[0].Value, []byte(`{"schema":`)), c.name)
	}
}

// awaitRows returns once a query gives the wanted rows.
func (s *server) awaitRows(t *testing.T, query string, want []map[string]string, when string) {
	t.Helper()
	await(t, func(ctx context.Context) error {
		got, err := textRows(ctx, s.Addr, query)
		if err != nil {
			return err
		}
		if len(got) != len(want) {
			return fmt.Errorf("%s: there are %d rows, not %d", when, len(got), len(want))
		}
		for i := range want {
			for _, row := range []map[string]string{want[i], got[i]} {
				for name := range row {
					x, hasGot := got[i][name]
					if y, hasWant := want[i][name]; x != y || hasGot != hasWant {
						return fmt.Errorf("%s: %s of row %d is %.200q, not %.200q", when, name, i, x, y)
					}
				}
			}
		}
		return nil
	}, func() string {
		jobs, _ := psql(t, s.Addr, `\x`+"\nSELECT * FROM asof.jobs; SELECT * FROM asof.dead_letters LIMIT 3;")
		return jobs
	})
}

// testChangesThroughFlink has Flink copy the changes of a table from one topic to
// another, in each format. It parses every value and writes it anew.
func (s *site) testChangesThroughFlink(t *testing.T) {
	const columns = `id BIGINT, name STRING, credit DECIMAL(12,2), ratio DOUBLE, ok BOOLEAN, photo BYTES, born DATE,
		seen TIMESTAMP(6), changed TIMESTAMP_LTZ(3), tags ARRAY<STRING>, home ROW<city STRING, zip INT>`
	formats := []string{"debezium", "canal", "maxwell"}
	topic := func(name, format, more string) string {
		return fmt.Sprintf(`CREATE TABLE %s_%s (%s%s) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%s',
			'topic' = '%[1]s_%[2]s', 'scan.startup.mode' = 'earliest-offset', 'format' = '%[2]s-json'`, name, format, columns, more, s.kafka.Addr)
	}
	const key = ", PRIMARY KEY (id) NOT ENFORCED"
	asof, flink, inserts := startServer(t), "", ""
	asof.run(t, "CREATE TABLE people ("+columns+key+");")
	for _, f := range formats {
		require.NoError(t, s.kafka.CreateTopic(t.Context(), "ours_"+f, 1))
		require.NoError(t, s.kafka.CreateTopic(t.Context(), "theirs_"+f, 1))
		asof.run(t, topic("ours", f, "")+");"+topic("theirs", f, key)+"); INSERT INTO ours_"+f+" SELECT * FROM people;")
		flink += topic("ours", f, "") + ", 'scan.bounded.mode' = 'latest-offset');\n" + topic("theirs", f, "") + ");\n"
		inserts += "INSERT INTO theirs_" + f + " SELECT * FROM ours_" + f + "; "
	}
	asof.run(t, strings.ReplaceAll(`
		INSERT INTO people VALUES (1, 'Zoë "Z"', -100.50, 0.1, true, '\x00ff', '1969-12-31', '2026-01-02 10:11:12.123456', '2026-01-02 10:11:12.123+02', '{a,NULL}', '(Oslo,150)');
		INSERT INTO people (id) VALUES (2), (3), (4);
		UPDATE people SET credit = 7, name = 'two' WHERE id = 2;
		UPDATE people SET id = 5 WHERE id = 3;
		DELETE FROM people WHERE id = 4;`, ";", "; FLUSH;"))

	_, err := peers.RunFlink(t.Context(), t.TempDir(), peers.FlinkJob{
		Script: flink + "EXECUTE STATEMENT SET BEGIN " + inserts + "END;\n", Settings: map[string]string{"parallelism.default": "1"},
	})
	require.NoError(t, err)
	want, err := textRows(t.Context(), asof.Addr, "SELECT * FROM people ORDER BY id")
	require.NoError(t, err)
	require.Len(t, want, 3)
	for _, f := range formats {
		got, err := textRows(t.Context(), asof.Addr, "SELECT * FROM theirs_"+f+" ORDER BY id")
		require.NoError(t, err, f)
		assert.Equal(t, want, got, f)
	}
}
