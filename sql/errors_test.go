package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	syntaxErrors = []string{
		"§SELEC 1", "SELECT 1 +§", "SELECT 1 +§; SELECT 2", "SELECT 1; SELECT (1§", "SELECT 1§)", "SELECT a, §FROM t",
		"SELECT FROM §WHERE", "SELECT * FROM§", "SELECT * FROM t WHERE§", "SELECT * FROM §order", "SELECT a b §c", "SELECT 1 + §*",
		"SELECT a = b §= c", "SELECT a LIKE b §IN (c)", "SELECT a IS DISTINCT FROM b §IS NULL", "SELECT a IS §1",
		"SELECT a BETWEEN b §OR c", "SELECT a BETWEEN b IS §NULL AND c", "SELECT a IN (§)", "SELECT CASE a §END",
		"SELECT CASE WHEN a THEN b§", "SELECT CAST(a §int)", "SELECT a::§", "SELECT f(a,§)", "SELECT §DEFAULT",
		"SELECT 1 ORDER §a", "SELECT 1 GROUP §a", "SELECT 1 ORDER BY a NULLS§", "SELECT 1 LIMIT 1 §LIMIT 2", "SELECT 1 FROM (t§)",
		"SELECT 1 FROM a JOIN b c §FOR SYSTEM_TIME AS OF x ON y", "SELECT 1 FROM a FOR SYSTEM_TIME §OF x",
		"INSERT INTO t VALUES (1), §(1, 2)", "INSERT INTO t VALUES (DEFAULT §+ 1)", "UPDATE t SET a §1",
		"CREATE §TABEL t (a int)", "CREATE TABLE t (a int,§)", "CREATE TABLE t (a§)", "CREATE TABLE t (§user text)",
		"CREATE TABLE t (a int) WITH ('a' = 'b' §'c' = 'd')", "CREATE JOB j AS §SELECT 1", "CREATE TEMP §JOB j",
		"SELECT DISTINCT §FROM t", "SELECT count(DISTINCT §*)", "SELECT count(DISTINCT§)", "SELECT 1 UNION§", "SELECT 1 LIMIT 1 §UNION SELECT 2",
		"(SELECT 1 LIMIT 1) §LIMIT 2", "(SELECT 1 ORDER BY 1) §ORDER BY 1", "(SELECT 1 OFFSET 1) §OFFSET 1", "§WITH a AS (TABLE t) (WITH b AS (TABLE t) TABLE b)",
		"VALUES (§DEFAULT)", "INSERT INTO t VALUES (§DEFAULT) LIMIT 1", "INSERT INTO t VALUES ((VALUES (§DEFAULT)))", "SELECT EXISTS (§1)",
		"SELECT §ANY (a)", "SELECT 1 FROM LATERAL §t", "SELECT 1 FROM §count(*)", "SELECT 1 FROM TABLE(§t)", "SELECT f() OVER (ROWS 1§)",
		"SELECT 1 FROM tumble(t §PARTITION BY a, b, c)", "SELECT 1 FROM tumble(DATA => t, §b, c)", "CREATE MATERIALIZED VIEW v AS TABLE t EMIT §CHANGES",
		"SET a§", "SET §'' = 1", "SHOW§", "DROP TABLE§", "EXPLAIN §FLUSH", "EXPLAIN §EXPLAIN SELECT 1",
	}
	mysqlOnly = []string{
		"SELECT 5 DIV §2", "SELECT 5 MOD §2", "SELECT a XOR §b", "SELECT a REGEXP §'b'", "SELECT 'a' §'b'", "SELECT a AS §'b'",
		"SELECT SQL_NO_CACHE a §b", "SELECT §BINARY a", "SELECT a + INTERVAL §1 DAY", "SELECT a §:= 1", "SELECT CURRENT_DATE§()",
		"SELECT a::int§(11)", "SELECT 1 LIMIT 1§, 2", "SELECT 1 FROM a JOIN b§", "SELECT 1 FROM a CROSS JOIN b §ON c",
		"SELECT 1 FROM a x §STRAIGHT_JOIN b", "SELECT 1 FROM a USE §INDEX (i)", "SELECT 1 FROM a AS OF §TIMESTAMP b",
		"SELECT 1 FROM a x §LOCK IN SHARE MODE", "INSERT §t VALUES (1)", "INSERT §IGNORE INTO t VALUES (1)", "INSERT INTO t §SET a = 1",
		"INSERT INTO t §VALUE (1)", "INSERT INTO t VALUES (§)", "INSERT INTO t VALUES (1) §ON DUPLICATE KEY UPDATE a = 1",
		"§REPLACE INTO t VALUES (1)", "UPDATE a§, b SET c = 1", "UPDATE t SET a = 1 §LIMIT 1", "DELETE FROM t §ORDER BY a",
		"SELECT 1 GROUP BY a §DESC", "SELECT 1 GROUP BY a §WITH ROLLUP", "VALUES §ROW(1)", "SELECT group_concat(a §SEPARATOR ',')",
		"DELETE §t FROM t", "CREATE TABLE t (a int §AUTO_INCREMENT)", "CREATE TABLE t (a int) §ENGINE = InnoDB",
	}
	notBuilt = []string{
		"SELECT f(a §=> 1)", "SELECT §s.f(1)", "§WITH RECURSIVE a AS (SELECT 1) SELECT 1", "WITH a AS (SELECT 1) §INSERT INTO t TABLE a",
		"WITH a AS (§DELETE FROM t) SELECT 1", "SELECT 1 GROUP BY §ROLLUP (a)", "SELECT 1 GROUP BY a, §CUBE (b)", "SELECT 1 GROUP BY §()",
		"SELECT 1 GROUP BY §GROUPING SETS (a)", "SELECT §GROUPING(a)", "SELECT 1 GROUP BY §TUMBLE(ts, INTERVAL '1' DAY)",
		"SELECT mode() §WITHIN GROUP (ORDER BY a)", "SELECT lag(a) §IGNORE NULLS OVER ()", "SELECT lag(a §IGNORE NULLS) OVER ()",
		"SELECT sum(a) OVER (ROWS 1 PRECEDING §EXCLUDE TIES)", "SELECT 1 WINDOW w AS (ORDER BY §(SELECT 1))",
		"SELECT 1 FROM t §MATCH_RECOGNIZE (PATTERN (a))", "SELECT 1 FROM §ROWS FROM (f(1))", "SELECT 1 FROM f(1) AS t §(a int)",
		"SELECT 1 FROM §s.f(1)", "SELECT 1 FROM t §EMIT ON WINDOW CLOSE", "CREATE VIEW v AS SELECT 1 §WITH CHECK OPTION",
		"CREATE §RECURSIVE VIEW v (a) AS SELECT 1",
		"SELECT (r).§*", "SELECT f(t.§*)", `SELECT a §COLLATE "de_DE"`,
		"SELECT a BETWEEN §SYMMETRIC b AND c", "SELECT a §IS NORMALIZED",
		"SELECT treat(a §AS int)", "SELECT §x'1f'", "SELECT §U&'a'", "SELECT §N'a'", "SELECT §FROM t",
		"SELECT a §INTO t", "SELECT 1 FROM t §FOR UPDATE", "SELECT 1 FETCH FIRST ROW §WITH TIES", "SELECT 1 ORDER BY a §USING <",
		"SELECT 1 FROM §a.b.c",
		"SELECT 1 FROM (a JOIN b ON c) §d", "SELECT 1 FROM (SELECT 1) §FOR SYSTEM_TIME AS OF a", "SELECT 1 FROM t §TABLESAMPLE SYSTEM (1)",
		"INSERT INTO t §DEFAULT VALUES", "INSERT INTO t VALUES (1) §ON CONFLICT DO NOTHING", "INSERT INTO t SELECT 1 §RETURNING a",
		"INSERT §OVERWRITE t SELECT 1", "UPDATE t SET a = 1 §FROM u", "DELETE FROM t §USING u", "DELETE FROM t §RETURNING *",
		"BEGIN §ISOLATION LEVEL SERIALIZABLE", "COPY t FROM §'file'", "ROLLBACK §TO a", "§SAVEPOINT a", "FETCH §PRIOR FROM c",
		"DECLARE c §SCROLL CURSOR FOR SELECT 1", "COPY t FROM STDIN §WHERE a", "§ALTER TABLE t ADD a int", "§EXECUTE prepared",
		"CREATE §OR REPLACE TABLE t (a int)", "CREATE §INDEX i ON t (a)", "DROP §SCHEMA s", "DROP TABLE a§, b",
		"CREATE TABLE t §AS SELECT 1", "CREATE TABLE t (a int §DEFAULT 1)", "CREATE TABLE t (a int, CONSTRAINT c §UNIQUE (a))",
		"CREATE TABLE t (a int) §PARTITIONED BY (a)", "SET §LOCAL a = 1", "SHOW §FUNCTIONS",
		"EXPLAIN ANALYZE §INSERT INTO t VALUES (1)", "EXPLAIN ANALYZE §VERBOSE SELECT 1", "EXPLAIN (ANALYZE, §BUFFERS) SELECT 1",
		"EXPLAIN (§COSTS OFF) SELECT 1", "EXPLAIN §DELETE FROM t",
	}
)

func TestBadSQLIsASyntaxError(t *testing.T) {
	for _, text := range syntaxErrors {
		requireError(t, sqlerr.SyntaxError, text)
	}
}

func TestMySQLIsASyntaxError(t *testing.T) {
	for _, text := range mysqlOnly {
		requireError(t, sqlerr.SyntaxError, text)
	}
}

func TestValidSQLThatIsNotBuiltIsRefused(t *testing.T) {
	for _, text := range notBuilt {
		assert.Contains(t, requireError(t, sqlerr.FeatureNotSupported, text).Message, "is not supported yet")
	}
}

func TestSyntaxErrorsSayWhatToDo(t *testing.T) {
	e := requireError(t, sqlerr.SyntaxError, "§SELCT 1")
	assert.Equal(t, `syntax error at or near "SELCT"`, e.Message)
	assert.Equal(t, "Perhaps you meant SELECT.", e.HintText)
	assert.Contains(t, requireError(t, sqlerr.SyntaxError, "CREATE TABLE t (§offset int)").HintText, "OFFSET is a reserved word")
	assert.Equal(t, "syntax error at end of input", requireError(t, sqlerr.SyntaxError, "SELECT 1 +§").Message)
}

func TestErrorsDoNotRepeatStrings(t *testing.T) {
	for _, text := range []string{"CREATE TABLE t (a int) WITH ('password' §'hunter2')", "SET password = §'hunter2"} {
		e := requireError(t, sqlerr.SyntaxError, text)
		assert.NotContains(t, e.Message+e.HintText, "hunter2")
	}
}
