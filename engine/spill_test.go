package engine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/state/memory"
)

// newLargeShop has a dimension of Debezium changes in a directory, and so many bytes for it.
func newLargeShop(t *testing.T, caches int64) *server {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tiers"), 0o700))
	s := &server{t: t, config: Config{DataDir: dir + "/data", FileRoot: dir, Memory: memory.WithCaches(caches)}}
	s.open()
	t.Cleanup(s.close)
	s.run(`
		CREATE TABLE tiers (id INT PRIMARY KEY, tier TEXT, since TIMESTAMP, WATERMARK FOR since AS since)
		WITH (connector = 'filesystem', path = 'tiers', format = 'debezium-json', source.monitor-interval = '10 ms', join.history = '1 d');
		CREATE TABLE orders (id INT, customer INT, placed TIMESTAMP, WATERMARK FOR placed AS placed) APPEND ONLY;
		CREATE TABLE out (id INT, tier TEXT) WITH (connector = 'filesystem', path = 'out', format = 'json')`)
	return s
}

// changeTiers makes one change to each key, in a month of 2020, whose number the tier ends in.
func (s *server) changeTiers(keys int, op string, month time.Month) {
	var text []byte
	at := time.Date(2020, month, 1, 0, 0, 0, 0, time.UTC)
	for id := range keys {
		before, after := "null", fmt.Sprintf(`{"id":%d,"tier":"%d/%d","since":%q}`, id, id, month, at.Format(time.DateTime))
		if op == "d" {
			before, after = after, before
		}
		text = fmt.Appendf(text, `{"before":%s,"after":%s,"source":{"ts_ms":%d},"op":%q}`+"\n", before, after, at.UnixMilli(), op)
	}
	staged := filepath.Join(s.config.FileRoot, "staged")
	require.NoError(s.t, os.WriteFile(staged, text, 0o600))
	require.NoError(s.t, os.Rename(staged, filepath.Join(s.config.FileRoot, "tiers", fmt.Sprintf("%02d.json", month))))
}

func TestADimensionOnDiskGoesThroughRestartsReplacementsAndSavepoints(t *testing.T) {
	const keys, caches = 10_000, 128 << 10
	s := newLargeShop(t, caches)
	s.changeTiers(keys, "c", 1)
	s.changeTiers(keys, "u", 3)
	s.run("CREATE JOB j AS %s", enrich)
	var want []string
	for i, next := range []func(){
		func() {},
		func() { s.close(); s.open() },
		func() { s.crash(); s.open() },
		func() { s.run("CREATE OR REPLACE JOB j AS %s WHERE o.id >= 0", enrich) },
		func() {
			path := s.run("STOP JOB j WITH SAVEPOINT")[0]
			s.run("SET execution.state-recovery.path = '%s'; CREATE JOB new AS %s; DROP JOB j", path, enrich)
		},
	} {
		next()
		customer := 1999 * i
		s.run("INSERT INTO orders VALUES (%d, %d, '2020-02-29 12:00'), (%d, %[2]d, '2020-03-01'), (-1, %[4]d, '2020-03-01')", 2*i, customer, 2*i+1, keys)
		want = append(want, fmt.Sprintf("%d %d/1", 2*i, customer), fmt.Sprintf("%d %d/3", 2*i+1, customer))
		require.Equal(t, strings.Join(want, ", "), s.output())
		require.Equal(t, []string{fmt.Sprint(keys, " t t")}, s.run("SELECT keys, resident_keys < keys / 5, bytes <= %d FROM asof.joins", caches))
	}
	require.Equal(t, []string{fmt.Sprint(keys)},
		s.run("SELECT count(*) FROM tiers FOR SYSTEM_TIME AS OF TIMESTAMP '2020-02-01' WHERE tier = id || '/1'"))
}

func TestKeysThatAreCreatedAndDeletedLeaveNoState(t *testing.T) {
	const keys = 20_000
	for name, caches := range map[string]int64{"resident": 1 << 30, "spilled": 256 << 10} {
		t.Run(name, func(t *testing.T) {
			s := newLargeShop(t, caches)
			s.run("SET 'state.changelog.periodic-materialize.max-size' = '200'; CREATE JOB j AS %s", enrich)
			s.changeTiers(keys, "c", 1)
			s.changeTiers(keys, "d", 3)
			s.run("FLUSH")
			require.Equal(t, []string{fmt.Sprint(keys)}, s.run("SELECT keys FROM asof.joins"))
			require.Eventually(t, func() bool { return tableBytes(s.config.DataDir) > 5*keys }, time.Minute, 10*time.Millisecond)
			s.run("INSERT INTO orders VALUES (1, 1, '2020-04-01')")
			require.Eventually(t, func() bool {
				s.run("FLUSH")
				return s.run("SELECT keys, bytes < 1000 FROM asof.joins")[0] == "0 t" && tableBytes(s.config.DataDir) < keys
			}, time.Minute, 10*time.Millisecond)
			s.crash()
			s.open()
			s.run("FLUSH")
			require.Equal(t, []string{"0"}, s.run("SELECT keys FROM asof.joins"))
		})
	}
}

// tableBytes returns the size of the stores' tables under a directory.
func tableBytes(dir string) int64 { return bytesUnder(dir, ".sst") }

func bytesUnder(dir, suffix string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && strings.HasSuffix(path, suffix) {
			size += info.Size()
		}
		return nil
	})
	return size
}
