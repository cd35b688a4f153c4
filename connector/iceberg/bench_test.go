package iceberg

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/sqltests/process"
)

var shrink = flag.Int("shrink", 1, "divides the size of each benchmark")

const inLake = `'connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = 'lake'`

// backlog commits copies of one file, each of whose rows has 128 random bytes, and returns the size of one.
func backlog(b *testing.B, f fixture, files, rows int) int64 {
	w := f.writer(connector.WriteSpec{})
	l, err := w.layout(f.metadata())
	require.NoError(b, err)
	id, name, distinct := vector.New(types.Of(types.Int8)), vector.New(types.Of(types.Bytea)), min(rows, rowGroupRows)
	noise := make([]byte, 128)
	for i := range distinct {
		_, _ = rand.Read(noise)
		id.Append(types.Value{Int: int64(i)})
		name.AppendBytes(noise)
	}
	part := &partition{rows: each(rows, func(i int) int32 { return int32(i % distinct) })}
	first, err := l.writeFile(b.Context(), ice.EntryContentData, l.rows.spec, part, l.fields, []*vector.Vector{id, name})
	require.NoError(b, err)
	all, path := []ice.DataFile{first}, strings.TrimPrefix(first.FilePath(), "file://")
	for i := 1; i < files; i++ {
		link := fmt.Sprint(path, ".", i)
		require.NoError(b, os.Link(path, link))
		entry, err := ice.NewDataFileBuilder(*l.rows.spec, ice.EntryContentData, link, ice.ParquetFile, nil, nil, nil, first.Count(), first.FileSizeBytes())
		require.NoError(b, err)
		all = append(all, entry.Build())
	}
	require.NoError(b, w.commit(b.Context(), l.m, all, nil, nil))
	return first.FileSizeBytes()
}

// BenchmarkCheckpointsUnderBacklog reports how late the latest 1 s checkpoint
// of a server starts while a job works through a table, and the server's peak memory.
func BenchmarkCheckpointsUnderBacklog(b *testing.B) {
	run := func(b *testing.B, files, rows int) {
		f := newFixture(b)
		f.def.Columns[1].Type = types.Of(types.Bytea)
		size := backlog(b, f, files, rows)
		p := process.Serve(b, f.env.FileRoot, "--set", "execution.checkpointing.num-retained=1000")
		c := p.Connect()
		b.ResetTimer()
		// The hashes make the job slower than its reader, so that splits wait.
		c.Query(`CREATE TABLE items (id BIGINT, name BYTEA) WITH (` + inLake + `, 'streaming' = 'true');
			CREATE TABLE nowhere (id BIGINT, digest TEXT) WITH ('connector' = 'blackhole');
			CREATE JOB digest AS INSERT INTO nowhere SELECT id, md5(md5(md5(md5(md5(md5(md5(md5(name)))))))) FROM items; FLUSH`)
		starts := c.Query(`SELECT extract(epoch FROM completed_at - duration) FROM asof.checkpoints WHERE job = 'digest' ORDER BY id`)
		late, last := 0.0, 0.0
		for i, text := range starts {
			start, err := strconv.ParseFloat(text, 64)
			require.NoError(b, err)
			if i > 0 {
				late = max(late, start-last-1)
			}
			last = start
		}
		b.ReportMetric(1000*late, "ms-late")
		b.ReportMetric(float64(len(starts)), "checkpoints")
		b.ReportMetric(float64(size)/1e6, "MB/file")
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())); err == nil {
			peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			require.NoError(b, err)
			b.ReportMetric(peak/1024, "peak-MiB")
		}
	}
	b.Run("ManySplits", func(b *testing.B) { run(b, 10_000 / *shrink, 1000) })
	b.Run("OneLargeFile", func(b *testing.B) { run(b, 1, 8_000_000 / *shrink) })
}

// BenchmarkFactsAgainstJSON reads every column of the same rows from a table and from JSON files.
func BenchmarkFactsAgainstJSON(b *testing.B) {
	const columns = `(id BIGINT, customer INT, amount NUMERIC(10,2), note TEXT, placed TIMESTAMP_LTZ(3))`
	rows, c := 3_000_000 / *shrink, process.Serve(b, b.TempDir()).Connect()
	c.Query(`CREATE TABLE from_iceberg ` + columns + ` WITH (` + inLake + `);
		CREATE TABLE from_json ` + columns + ` WITH ('connector' = 'filesystem', 'path' = 'json', 'format' = 'json')`)
	const parts = 6
	for part := range parts {
		for _, source := range []string{"iceberg", "json"} {
			c.Query(fmt.Sprintf(`INSERT INTO from_%s SELECT n, n * 7919 %% 100000, n * 31 %% 99999 * 0.01, left(md5(n::text), 16),
				TIMESTAMPTZ '2026-01-01 00:00Z' + n * INTERVAL '7 milliseconds' FROM generate_series(%d::bigint, %d) AS g(n)`,
				source, part*rows/parts+1, (part+1)*rows/parts))
		}
	}
	const query = `SELECT count(*), max(id), sum(customer), sum(amount), max(note), max(placed) FROM from_`
	want := c.Query(query + "json")
	require.Equal(b, strconv.Itoa(rows), strings.Fields(want[0])[0])
	for _, source := range []string{"iceberg", "json"} {
		b.Run(source, func(b *testing.B) {
			best := time.Hour
			for range 5 {
				start := time.Now()
				require.Equal(b, want, c.Query(query+source))
				best = min(best, time.Since(start))
			}
			b.ReportMetric(float64(rows)/best.Seconds(), "rows/s")
		})
	}
}
