package engine

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkBytesPerKey reports what a key of a dimension takes in memory, and in a savepoint.
func BenchmarkBytesPerKey(b *testing.B) {
	for _, shape := range []struct {
		name, keyType, key string
		// digests is how many times 32 hex digits each row has.
		digests, versions int
	}{
		{"bigint", "BIGINT", "n", 1, 1},
		{"bigint-3-versions", "BIGINT", "n", 1, 3},
		{"text-key", "TEXT", "md5(n::text)", 1, 1},
		{"long-row", "BIGINT", "n", 8, 1},
	} {
		b.Run(shape.name, func(b *testing.B) {
			s, keys := newServer(b, b.TempDir()), *benchKeys
			defer s.close()
			var note []string
			for i := range shape.digests {
				note = append(note, "md5(concat(n, '/', v, '/', "+strconv.Itoa(i)+"))")
			}
			s.run(`CREATE TABLE written (id %[1]s, note TEXT, since TIMESTAMP(3)) WITH (%[2]s);
				CREATE TABLE dimension (id %[1]s PRIMARY KEY, note TEXT, since TIMESTAMP(3), WATERMARK FOR since AS since)
				WITH (%[2]s, 'source.monitor-interval' = '1 h');
				CREATE TABLE facts (id %[1]s, placed TIMESTAMP(3), WATERMARK FOR placed AS placed) APPEND ONLY;
				CREATE TABLE nowhere (note TEXT) WITH ('connector' = 'blackhole')`,
				shape.keyType, `'connector' = 'filesystem', 'path' = 'dimension', 'format' = 'json'`)
			s.run(`INSERT INTO written SELECT %s, %s, TIMESTAMP '2026-01-01' + v * INTERVAL '1 s'
				FROM generate_series(1::bigint, %d) AS k(n), generate_series(1, %d) AS g(v)`, shape.key, strings.Join(note, " || "), keys, shape.versions)
			s.run(`CREATE JOB j AS INSERT INTO nowhere SELECT d.note FROM facts f JOIN dimension FOR SYSTEM_TIME AS OF f.placed d ON f.id = d.id; FLUSH`)
			require.Equal(b, []string{strconv.Itoa(keys)}, s.run(`SELECT resident_keys FROM asof.joins`))
			held, err := strconv.ParseFloat(s.run(`SELECT bytes FROM asof.joins`)[0], 64)
			require.NoError(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(held/float64(keys), "memory-B/key")
			b.ReportMetric(float64(bytesUnder(s.run(`STOP JOB j WITH SAVEPOINT`)[0], ""))/float64(keys), "savepoint-B/key")
		})
	}
}
