package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// queryTrees has queries and how their trees print, or "" if as they were written.
var queryTrees = map[string]string{
	"((SELECT ALL 1))": "SELECT 1",
	"SELECT a ORDER BY 1 DESC, b NULLS FIRST, c DESC NULLS LAST, d ASC": "SELECT a ORDER BY 1 DESC NULLS FIRST, b NULLS FIRST, c DESC, d",
	"SELECT a OFFSET 1 + 2 LIMIT ALL":                                   "SELECT a LIMIT NULL OFFSET (1 + 2)",
	"SELECT a OFFSET 2 ROWS FETCH NEXT ROW ONLY":                        "SELECT a LIMIT 1 OFFSET 2",
	"(SELECT a FETCH FIRST 5 ROWS ONLY) ORDER BY b":                     "SELECT a ORDER BY b LIMIT 5",

	"SELECT 1 UNION SELECT 2 INTERSECT ALL SELECT 3 EXCEPT DISTINCT TABLE t": "((SELECT 1) UNION ((SELECT 2) INTERSECT ALL (SELECT 3))) EXCEPT (SELECT * FROM t)",
	"(SELECT 1 LIMIT 1) UNION ALL VALUES (2), (3) ORDER BY 1 LIMIT 2":        "(SELECT 1 LIMIT 1) UNION ALL (VALUES (2), (3)) ORDER BY 1 LIMIT 2",
	"WITH a (x) AS MATERIALIZED (SELECT 1), recursive AS (TABLE a) TABLE a":  "WITH a (x) AS (SELECT 1), recursive AS (SELECT * FROM a) SELECT * FROM a",
	"WITH a AS (SELECT 1) (SELECT 2) UNION (WITH b AS (SELECT 3) SELECT 4)":  "",

	"SELECT DISTINCT a FROM t WHERE b GROUP BY 1, c HAVING d":                        "",
	"SELECT 1 GROUP BY DISTINCT (a, (b, c)), ROW(d, e), rollup":                      "SELECT 1 GROUP BY a, b, c, record<d, e>, rollup",
	"SELECT count(*), f(DISTINCT a, b ORDER BY c) FILTER (WHERE d)":                  "",
	"SELECT count (ALL a), - sum(a) OVER ()::int":                                    "SELECT count(a), (- (sum(a) OVER ()::integer))",
	"SELECT f() OVER (PARTITION BY a, b ORDER BY c ROWS 1 PRECEDING)":                "SELECT f() OVER (PARTITION BY a, b ORDER BY c ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)",
	"SELECT f() OVER (GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)":                   "",
	"SELECT f() OVER (RANGE UNBOUNDED PRECEDING EXCLUDE NO OTHERS)":                  "SELECT f() OVER (RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)",
	"SELECT 1 WINDOW w AS (ROWS CURRENT ROW) ORDER BY f() OVER w":                    "SELECT 1 ORDER BY f() OVER (ROWS BETWEEN CURRENT ROW AND CURRENT ROW)",
	"SELECT f() OVER (v) WINDOW w AS (PARTITION BY a), v AS (w ORDER BY b)":          "SELECT f() OVER (PARTITION BY a ORDER BY b)",
	"SELECT f() OVER w, (SELECT g() OVER w WINDOW w AS ()) WINDOW w AS (ORDER BY a)": "SELECT f() OVER (ORDER BY a), (SELECT g() OVER ())",

	"SELECT EXISTS (SELECT 1), ARRAY(VALUES (2))[1], exists, (values)": "SELECT EXISTS (SELECT 1), ARRAY(VALUES (2))[1], exists, values",
	"SELECT ((SELECT 1) UNION SELECT 2), (((SELECT 1)) LIMIT 1)":       "SELECT ((SELECT 1) UNION (SELECT 2)), (SELECT 1 LIMIT 1)",
	"SELECT a IN ((SELECT 1)), a IN ((SELECT 1), 2)":                   "SELECT (a = ANY (SELECT 1)), (a IN ((SELECT 1), 2))",
	"SELECT (a, b) <> ALL (TABLE t), a = ANY ((SELECT b)::int[])":      "SELECT (record<a, b> <> ALL (SELECT * FROM t)), (a = ANY(((SELECT b)::integer[])))",
	"SELECT a NOT ILIKE SOME (SELECT b), a LIKE ALL (b)":               "SELECT (a !~~* ANY (SELECT b)), (a LIKE ALL(b))",

	"SELECT 1 FROM t u (a), LATERAL (VALUES (a)) AS v (b)":               "SELECT 1 FROM (t AS u (a) CROSS JOIN LATERAL (VALUES (a)) AS v (b))",
	"SELECT 1 FROM ((SELECT 1) UNION SELECT 2) emit":                     "SELECT 1 FROM ((SELECT 1) UNION (SELECT 2)) AS emit",
	"SELECT 1 FROM t FOR SYSTEM_TIME AS OF TIMESTAMP '2026-01-01' u":     "SELECT 1 FROM t FOR SYSTEM_TIME AS OF ('2026-01-01'::timestamp without time zone) AS u",
	"SELECT 1 FROM t CROSS JOIN UNNEST(a) WITH ORDINALITY AS u (b, n)":   "SELECT 1 FROM (t CROSS JOIN unnest(a) WITH ORDINALITY AS u (b, n))",
	"SELECT 1 FROM t LEFT JOIN LATERAL TABLE(pg_catalog.f(a)) u ON true": "SELECT 1 FROM (t LEFT JOIN f(a) AS u ON true)",

	"SELECT 1 FROM TABLE(TUMBLE(TABLE s.t, DESCRIPTOR(ts), a, b)) w":                                             "SELECT 1 FROM tumble(s.t, ts, a, b) AS w",
	"SELECT 1 FROM hop(t, ts, a, b)":                                                                             "",
	"SELECT 1 FROM CUMULATE((SELECT 2), DESCRIPTOR(ts), a, b)":                                                   "SELECT 1 FROM cumulate((SELECT 2), ts, a, b)",
	"SELECT 1 FROM TABLE(SESSION(TABLE t PARTITION BY k, DESCRIPTOR(ts), a))":                                    "SELECT 1 FROM session(t PARTITION BY (k), ts, a)",
	"SELECT 1 FROM session(t PARTITION BY (k, l), ts, a)":                                                        "",
	"SELECT 1 FROM TABLE(HOP(DATA => TABLE t, `OFFSET` => c, SIZE => b, SLIDE => a, TIMECOL => DESCRIPTOR(ts)))": "SELECT 1 FROM hop(t, ts, a, b, c)",
}

func TestQueriesMakeTheTreesThatPostgresWould(t *testing.T) {
	for text, want := range queryTrees {
		assert.Equal(t, pick(want == "", text, want), showQuery(parseOne[*ast.Select](t, text)), text)
	}
}

func TestOnlyPlainValuesAreTheRowsOfAnInsert(t *testing.T) {
	assert.Len(t, parseOne[*ast.Insert](t, "INSERT INTO t (values) (VALUES (DEFAULT), (1))").Rows, 2)
	for _, query := range []string{"VALUES (1) LIMIT 1", "(VALUES (1)) UNION (VALUES (2))", "WITH a AS (SELECT 1) VALUES (1)"} {
		assert.Equal(t, query, showQuery(parseOne[*ast.Insert](t, "INSERT INTO t "+query).Query))
	}
}

func TestContradictoryQueries(t *testing.T) {
	for code, texts := range map[sqlerr.Code][]string{
		sqlerr.DuplicateAlias: {"WITH a AS (SELECT 1), §a AS (SELECT 2) SELECT 3"},
		sqlerr.UndefinedObject: {
			"SELECT f() OVER §w", "SELECT (SELECT f() OVER §w) WINDOW w AS ()", "SELECT 1 WINDOW w AS (§w)", "DELETE FROM t WHERE f() OVER §w",
			"SELECT 1 WINDOW w AS () UNION SELECT 2 ORDER BY f() OVER §w",
		},
		sqlerr.WindowingError: {
			"SELECT 1 WINDOW w AS (), §w AS ()", "SELECT 1 WINDOW w AS (ORDER BY §f() OVER w)",
			"SELECT f() OVER (§w PARTITION BY a) WINDOW w AS ()", "SELECT f() OVER (§w ORDER BY a) WINDOW w AS (ORDER BY b)",
			"SELECT f() OVER (§w) WINDOW w AS (ROWS CURRENT ROW)", "SELECT f() OVER (ROWS §UNBOUNDED FOLLOWING)",
			"SELECT f() OVER (ROWS §1 FOLLOWING)", "SELECT f() OVER (ROWS BETWEEN CURRENT ROW AND §1 PRECEDING)",
			"SELECT f() OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND §UNBOUNDED PRECEDING)",
		},
		sqlerr.UndefinedFunction: {
			"SELECT 1 FROM §hop(t, ts, a)", "SELECT 1 FROM session(t, ts, a, §b)", "SELECT 1 FROM tumble(t, ts, §gap => a)",
			"SELECT 1 FROM tumble(t, ts, a, §size => a)",
		},
	} {
		for _, text := range texts {
			requireError(t, code, text)
		}
	}
}

func TestInspectReachesEveryColumnAtItsPlace(t *testing.T) {
	const text = `EXPLAIN INSERT INTO t WITH w AS (VALUES (a)) SELECT DISTINCT ON (b) f(c ORDER BY d) FILTER (WHERE e)
		OVER (PARTITION BY f ORDER BY g ROWS BETWEEN h PRECEDING AND i FOLLOWING)
		FROM t FOR SYSTEM_TIME AS OF j JOIN unnest(k) ON l, tumble((SELECT m), ts, n), (SELECT o)
		WHERE p IN (SELECT q) GROUP BY r HAVING s UNION SELECT t ORDER BY u LIMIT v OFFSET w`
	var names strings.Builder
	ast.Inspect(parseOne[ast.Statement](t, text), func(n ast.Node) bool {
		if column, ok := n.(*ast.ColumnRef); ok {
			names.WriteByte(text[column.Pos-1])
		}
		return true
	})
	assert.Equal(t, "abcdefghijklmnopqrstuvw", names.String())
}
