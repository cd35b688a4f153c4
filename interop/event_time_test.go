//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/bench/enrich"
	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

// The rates' watermark trails their time because Flink joins a fact once the watermark equals its time.
const eventTimeTables = `SET 'parallelism.default' = '1';
SET 'execution.checkpointing.interval' = '10 s';
CREATE TABLE sales (id INT, shop STRING, currency INT, amount DECIMAL(8, 2), ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH ('connector' = 'filesystem', 'path' = '%[1]s/sales.json', 'format' = 'json');
CREATE TABLE rates (currency INT, rate INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND, PRIMARY KEY (currency) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = '%[1]s/rates.json', 'format' = 'debezium-json');
`

const converted = `WITH converted AS (SELECT s.shop, s.amount * r.rate AS amount, s.ts
FROM sales AS s JOIN rates FOR SYSTEM_TIME AS OF s.ts AS r ON s.currency = r.currency)
`

const tens = `WITH tens AS (SELECT shop, window_time AS ts, SUM(amount) AS amount
FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY shop, window_start, window_end, window_time)
`

const totalsColumns = "window_start TIMESTAMP(3), window_end TIMESTAMP(3), shop STRING, n BIGINT, kinds BIGINT, total DECIMAL(18, 2), least_large DECIMAL(18, 2), latest TIMESTAMP(3)"

func totalsOver(windows string) string {
	return `SELECT window_start, window_end, shop, COUNT(*), COUNT(DISTINCT amount), SUM(amount), MIN(amount) FILTER (WHERE amount > 20),
MAX(CAST(ts AS TIMESTAMP(3))) FROM TABLE(` + windows + `) GROUP BY window_start, window_end, shop`
}

var eventTimeQueries = []struct{ name, format, columns, sql string }{
	{"tumbling", "json", totalsColumns, totalsOver("TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '30' SECOND)")},
	// Not aggregated: over windows with an offset, Flink 2.2's counts can leave rows out (FLINK-36664).
	{"shifted", "json", "id INT, window_start TIMESTAMP(3), window_end TIMESTAMP(3)",
		"SELECT id, window_start, window_end FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '7' SECOND, INTERVAL '3' SECOND))"},
	{"hopping", "json", totalsColumns, totalsOver("HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '40' SECOND)")},
	{"cumulating", "json", totalsColumns, totalsOver("CUMULATE(TABLE sales, DESCRIPTOR(ts), INTERVAL '20' SECOND, INTERVAL '1' MINUTE)")},
	{"sessions", "json", totalsColumns, totalsOver("SESSION(TABLE sales PARTITION BY shop, DESCRIPTOR(ts), INTERVAL '2' SECOND)")},
	{"enriched", "json", totalsColumns, converted + totalsOver("TUMBLE(TABLE converted, DESCRIPTOR(ts), INTERVAL '30' SECOND)")},
	{"stacked", "json", totalsColumns, tens + totalsOver("TUMBLE(TABLE tens, DESCRIPTOR(ts), INTERVAL '1' MINUTE)")},
	{"assigned", "json", "id INT, window_start TIMESTAMP(3), window_time TIMESTAMP(3)",
		"SELECT id, window_start, window_time FROM TABLE(HOP(TABLE sales, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '6' SECOND))"},
	{"window_top", "json", "window_end TIMESTAMP(3), id INT, place BIGINT", `SELECT window_end, id, place FROM (
SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY amount DESC NULLS LAST, id) AS place
FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '30' SECOND))) AS numbered WHERE place <= 3`},
	{"earliest", "json", "shop STRING, amount DECIMAL(8, 2), ts TIMESTAMP(3)", `SELECT shop, amount, ts FROM (
SELECT *, ROW_NUMBER() OVER (PARTITION BY shop, amount ORDER BY ts) AS place FROM sales) AS numbered WHERE place = 1`},
	{"newest", "debezium-json", "shop STRING, amount DECIMAL(8, 2), ts TIMESTAMP(3)", `SELECT shop, amount, ts FROM (
SELECT *, ROW_NUMBER() OVER (PARTITION BY shop, amount ORDER BY ts DESC) AS place FROM sales) AS numbered WHERE place = 1`},
	{"nearby", "json", "id INT, other_id INT", `SELECT a.id, b.id FROM sales AS a LEFT JOIN sales AS b
ON a.shop = b.shop AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '2' SECOND`},
	{"regrouped", "debezium-json", "n BIGINT, amounts BIGINT, least_amount DECIMAL(8, 2)",
		"SELECT n, COUNT(*), MIN(amount) FROM (SELECT amount, COUNT(*) AS n FROM sales GROUP BY amount) AS counted GROUP BY n"},
}

// No row is behind its watermark, so each query has one right result.
func TestEventTimeScriptsAgreeWithFlink(t *testing.T) {
	if !runsLongTests() {
		t.Skip("runs with FULL=1")
	}
	inputs, theirs, ours := t.TempDir(), t.TempDir(), t.TempDir()
	writeSales(t, inputs)
	_, err := enrich.Asof(process.Binary(t))(t.Context(), eventTimeScript(inputs, ours), t.TempDir())
	require.NoError(t, err)
	_, err = peers.RunFlink(t.Context(), t.TempDir(), peers.FlinkJob{
		Script: eventTimeScript(inputs, theirs), Settings: map[string]string{"taskmanager.memory.network.max": "256m", "taskmanager.memory.network.min": "256m"},
	})
	require.NoError(t, err)
	for _, q := range eventTimeQueries {
		want := tableUnder(t, filepath.Join(theirs, q.name))
		assert.Greater(t, len(want), 10, q.name)
		assert.Equal(t, want, tableUnder(t, filepath.Join(ours, q.name)), q.name)
	}
}

func eventTimeScript(inputs, outputs string) string {
	var tables, inserts strings.Builder
	for _, q := range eventTimeQueries {
		fmt.Fprintf(&tables, "CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = '%s/%[1]s', 'format' = '%[4]s');\n", q.name, q.columns, outputs, q.format)
		// A semicolon at the end of a line would end the set, for Flink's runner.
		fmt.Fprintf(&inserts, "INSERT INTO %s %s\n; ", q.name, q.sql)
	}
	return fmt.Sprintf(eventTimeTables, inputs) + tables.String() + "EXECUTE STATEMENT SET BEGIN\n" + inserts.String() + "END;\n"
}

// writeSales puts times on a coarse grid, so that many fall on the edge of a window or a gap.
func writeSales(t *testing.T, dir string) {
	const tick = 250 * time.Millisecond
	random, start := rand.New(rand.NewPCG(5, 0)), time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	at := func(ticks int) string {
		return start.Add(time.Duration(ticks) * tick).Format("2006-01-02 15:04:05.000")
	}
	var sales, rates []byte
	latest := map[int]string{}
	for i := range 5000 {
		shop, amount := []string{`"a"`, `"b"`, `"c"`, `"d"`, "null"}[random.IntN(5)], fmt.Sprintf("%d.25", random.IntN(100))
		if random.IntN(20) == 0 {
			amount = "null"
		}
		sales = fmt.Appendf(sales, `{"id":%d,"shop":%s,"currency":%d,"amount":%s,"ts":"%s"}`+"\n", i, shop, random.IntN(5), amount, at(i-random.IntN(16)))
		if currency := random.IntN(4); i%20 == 0 {
			row := fmt.Sprintf(`{"currency":%d,"rate":%d,"ts":"%s"}`, currency, 1+random.IntN(9), at(i))
			if before, known := latest[currency]; known {
				rates = fmt.Appendf(rates, `{"op":"u","before":%s,"after":%s}`+"\n", before, row)
			} else {
				rates = fmt.Appendf(rates, `{"op":"c","after":%s}`+"\n", row)
			}
			latest[currency] = row
		}
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sales.json"), sales, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rates.json"), rates, 0o644))
}

// tableUnder counts the rows that the committed files under dir amount to, be they rows or changes.
func tableUnder(t *testing.T, dir string) map[string]int {
	rows := map[string]int{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path[len(dir):], "/.") || strings.Contains(path[len(dir):], "/_") {
			return err
		}
		text, err := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			var record map[string]any
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			if record["op"] == nil {
				record = map[string]any{"after": record}
			}
			rows[fmt.Sprint(record["after"])]++
			rows[fmt.Sprint(record["before"])]--
		}
		return err
	}))
	maps.DeleteFunc(rows, func(row string, n int) bool { return n == 0 || row == fmt.Sprint(nil) })
	return rows
}
