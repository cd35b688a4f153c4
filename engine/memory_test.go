package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestAJobFailsAtItsStateSizeAndResumesWhole(t *testing.T) {
	t.Parallel()
	s := newServer(t, t.TempDir())
	defer s.close()
	s.run("CREATE TABLE t (n INT) APPEND ONLY")
	s.run("SET 'state.max-size' = '32 KB'")
	s.run("CREATE MATERIALIZED VIEW v AS SELECT md5(n::text) AS hash, count(*) AS copies FROM t GROUP BY 1")
	s.run("RESET 'state.max-size'")
	s.run("CREATE MATERIALIZED VIEW free AS SELECT md5(n::text) AS hash, count(*) AS copies FROM t GROUP BY 1")
	s.run("INSERT INTO t SELECT generate_series(1, 4000)")
	failed := func() {
		t.Helper()
		err := s.engine.Wait(t.Context())
		require.Error(t, err)
		assert.Regexp(t, `the state of job "v" takes \d+ KB on disk, and state.max-size is 32 KB`, err.Error())
		assert.Equal(t, sqlerr.ConfigurationLimitExceeded, sqlerr.From(err).Code)
	}
	failed()
	assert.Equal(t, []string{"4000"}, s.run("SELECT count(*) FROM free"), "the limit is one job's")

	s.close()
	s.open()
	failed()
	s.run("RESUME JOB v") // A session that has set nothing lifts no limit.
	failed()

	s.run("SET 'state.max-size' = '0'")
	s.run("RESUME JOB v")
	s.run("INSERT INTO t SELECT generate_series(3001, 5000)")
	s.close()
	s.open()
	s.run("FLUSH")
	assert.Equal(t, []string{"5000 6000"}, s.run("SELECT count(*), sum(copies) FROM v"))
}

func TestReplacedRowsDoNotCountAsState(t *testing.T) {
	t.Parallel()
	s := newServer(t, t.TempDir(), "state.max-size=24 KB")
	defer s.close()
	s.run("CREATE TABLE t (id INT, n INT) APPEND ONLY")
	s.run("CREATE TABLE nowhere (id INT PRIMARY KEY, latest TEXT) WITH ('connector' = 'blackhole')")
	s.run("INSERT INTO nowhere SELECT id, max(n + 100 || md5(id || ' ' || n)) FROM t GROUP BY id")
	for round := range 20 { // Each replaces over 3 KB that do not compress.
		s.run("INSERT INTO t SELECT generate_series(1, 100), %d", round)
		s.run("FLUSH")
	}
	assert.Equal(t, []string{"running"}, s.run("SELECT state FROM asof.jobs"))
}

func TestOperatorsShareTheMemoryLimitAndGiveItBack(t *testing.T) {
	t.Parallel()
	s := newServer(t, t.TempDir(), "state.memory-limit=64 MB")
	defer s.close()
	const caches = "SELECT limit_bytes, used_bytes > 0, used_bytes < limit_bytes * 1.5 FROM asof.memory WHERE part = 'caches'"
	s.run("CREATE TABLE t (n INT) APPEND ONLY")
	s.run("SET 'execution.batch-size' = 100")
	s.run("CREATE MATERIALIZED VIEW v AS SELECT count(*) AS groups FROM (SELECT DISTINCT repeat('x', 4000) || n FROM t) AS d")
	s.run("INSERT INTO t SELECT generate_series(1, 5000)")
	assert.Equal(t, []string{"5000"}, s.run("SELECT groups FROM v"))
	assert.Equal(t, []string{"8388608 t t"}, s.run(caches), "the keys alone take 20 MB")

	s.run("DROP MATERIALIZED VIEW v")
	assert.Equal(t, []string{"4999"}, s.run("SELECT n FROM t ORDER BY repeat('x', 4000) || n + 10000 OFFSET 4998")[:1])
	assert.Equal(t, []string{"8388608 f t"}, s.run(caches))
}
