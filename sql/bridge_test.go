package sql

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// carry returns what a rule writes for TiDB, without the placeholders' numbers.
func carry(t *testing.T, rule func(*parser), text string) string {
	p := parser{src: text, limits: testLimits}
	l := lexer{src: text}
	p.tokens, p.hints = l.statement(nil, testLimits.StatementSize)
	p.markQueries()
	rule(&p)
	require.True(t, p.atEnd())
	return regexp.MustCompile(`p\d+`).ReplaceAllString(p.carried(mark{}), "p")
}

func TestExpressionRules(t *testing.T) {
	for _, c := range []struct{ rule, text, carried, tree string }{
		{"carryLiteral", `'a'' OR 1' = -1e400`, "p = p", `('a'' OR 1' = (-1e400))`},
		{"carryTypedLiteral", "DATE '2026-01-01'", "p", "('2026-01-01'::date)"},
		{"carryName", `s.t."select" + rank`, "p + p", "(s.t.select + rank)"},
		{"carryValueKeyword", "CURRENT_TIMESTAMP(3) > localtime", "p > p", "(current_timestamp(3) > localtime())"},
		{"carryCall", "pg_catalog.IF(a, left(b, 1), PROCTIME())", "p ( p , p ( p , p ) , p ( ) )", "if(a, left(b, 1), proctime())"},
		{"carryParentheses", "(a + b) * c", "( p + p ) * p", "((a + b) * c)"},
		{"carryCase", "CASE a WHEN 1 THEN b ELSE c END", "case p when p then p else p end", "CASE a WHEN 1 THEN b ELSE c END"},
		{"carryCast", "-1::text::int", "- p collate binary collate binary", "(- ((1::text)::integer))"},
		{"carryCastCall", "CAST(a + b AS int)", "( p + p ) collate binary", "((a + b)::integer)"},
		{"carryOperator", "a || 1 + 2 # b", "p | p + p | p", "((a || (1 + 2)) # b)"},
		{"carryPrefixOperator", "@ a + b || c", "~ ( p + p ) | p", "((@ (a + b)) || c)"},
		{"carryNot", "a = NOT b AND c", "p = ( not p ) and p", "((a = (NOT b)) AND c)"},
		{"carryLogical", "a OR b AND c AND d OR e", "p or p and p and p or p", "(a OR (b AND c AND d) OR e)"},
		{"carryIs", "a = b IS NOT UNKNOWN || c", "( p = p is null ) | p", "(((a = b) IS NOT UNKNOWN) || c)"},
		{"carryDistinct", "a IS DISTINCT FROM b = c", "p <=> ( p = p )", "(a IS DISTINCT FROM (b = c))"},
		{"carryIn", "a = b NOT IN (1, c + 2)::text", "p = ( p in ( p ) ) collate binary", "(a = ((b NOT IN (1, (c + 2)))::text))"},
		{"carryLike", "a NOT ILIKE b || '%' = c", "p like ( p | p ) = p", "((a NOT ILIKE (b || '%')) = c)"},
		{"carryEscape", "a LIKE b || c ESCAPE d || e", "p like ( p | p , p | p )", "(a LIKE (b || c) ESCAPE (d || e))"},
		{"carrySubquery", "((SELECT 1) + 2) * ((SELECT 3))", "( p + p ) * p", "(((SELECT 1) + 2) * (SELECT 3))"},
		{"carryInSubquery", "a + b NOT IN (TABLE t) = c", "( p + p ) collate binary = p", "((NOT ((a + b) = ANY (SELECT * FROM t))) = c)"},
		{"carryQuantified", "a || b = ANY (c) = d", "( p | p ) collate binary = p", "(((a || b) = ANY(c)) = d)"},
		{"carryBetween", "a NOT BETWEEN b < c AND d AND e", "p between ( p < p ) and ( p ) and p", "((a NOT BETWEEN (b < c) AND d) AND e)"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			assert.Equal(t, c.carried, carry(t, (*parser).carryExpr, c.text))
			assert.Equal(t, c.tree, show(parseExpr(t, c.text)))
		})
	}
}

func TestQueryRules(t *testing.T) {
	for _, c := range []struct{ rule, text, carried, tree string }{
		{"carrySelect", "SELECT DISTINCT ON (a) b HAVING c", "select p having p", "SELECT DISTINCT ON (a) b HAVING c"},
		{"carrySelectItem", "SELECT a b, c AS from, d table", "select p as p , p as p , p as p", "SELECT a AS b, c AS from, d AS table"},
		{"carryStar", "SELECT a, *, t.*, s.t.*", "select p , p , p , p", "SELECT a, *, t.*, s.t.*"},
		{"carryGroupBy", "SELECT 1 GROUP BY a, (b, c)", "select p group by p , ( p , p )", "SELECT 1 GROUP BY a, b, c"},
		{
			"carryFrom", "SELECT 1 FROM a, b JOIN c ON x, d", "select p from p , p join p on p , p",
			"SELECT 1 FROM ((a CROSS JOIN (b INNER JOIN c ON x)) CROSS JOIN d)",
		},
		{
			"carryTable", "SELECT 1 FROM f LEFT OUTER JOIN s.d FOR SYSTEM_TIME AS OF f.t - 1 x ON a JOIN e FOR SYSTEM_TIME AS OF PROCTIME() AS y ON b",
			"select p from p join p as of timestamp ( p - p ) on p join p as of timestamp ( p ( ) ) on p",
			"SELECT 1 FROM ((f LEFT JOIN s.d FOR SYSTEM_TIME AS OF (f.t - 1) AS x ON a) INNER JOIN e FOR SYSTEM_TIME AS OF proctime() AS y ON b)",
		},
		{
			"carryJoin", "SELECT 1 FROM a FULL JOIN b ON x CROSS JOIN c NATURAL RIGHT JOIN d",
			"select p from p join p on p join p using ( p ) join p using ( p )",
			"SELECT 1 FROM (((a FULL JOIN b ON x) CROSS JOIN c) NATURAL RIGHT JOIN d)",
		},
		{"carryUsing", "SELECT 1 FROM a INNER JOIN b USING (x, y)", "select p from p join p using ( p )", "SELECT 1 FROM (a INNER JOIN b USING (x, y))"},
		{
			"carryNestedJoins", "SELECT 1 FROM a LEFT JOIN b JOIN c ON x ON y", "select p from p join ( p join p on p ) on p",
			"SELECT 1 FROM (a LEFT JOIN (b INNER JOIN c ON x) ON y)",
		},
		{
			"carryTableParentheses", "SELECT 1 FROM ((SELECT 2)) a, ((SELECT 3 LIMIT 4) b JOIN (SELECT 5) ON x)",
			"select p from p , ( p join p on p )",
			"SELECT 1 FROM ((SELECT 2) AS a CROSS JOIN ((SELECT 3 LIMIT 4) AS b INNER JOIN (SELECT 5) ON x))",
		},
	} {
		t.Run(c.rule, func(t *testing.T) {
			assert.Equal(t, c.carried, carry(t, (*parser).carrySelect, c.text))
			assert.Equal(t, c.tree, showQuery(parseOne[*ast.Select](t, c.text)))
		})
	}
}

func TestWriteRules(t *testing.T) {
	t.Run("carryInserted", func(t *testing.T) {
		const text = "INSERT INTO s.t (a, b) VALUES (1, DEFAULT), (-2, 'x' || 'y')"
		assert.Equal(t, "insert into p ( p ) values ( p )", carry(t, (*parser).carryInsert, text))
		s := parseOne[*ast.Insert](t, text)
		assert.Equal(t, "s.t", showTable(s.Table))
		assert.Equal(t, "a.b", dotted(s.Columns...))
		require.Len(t, s.Rows, 2)
		assert.Equal(t, "1 DEFAULT", printer{}.list(s.Rows[0], 0, " "))
		assert.Equal(t, "(-2) ('x' || 'y')", printer{}.list(s.Rows[1], 0, " "))
	})
	t.Run("carryInsert", func(t *testing.T) {
		const text = "INSERT INTO t (SELECT a FROM u)"
		assert.Equal(t, "insert into p values ( p )", carry(t, (*parser).carryInsert, text))
		s := parseOne[*ast.Insert](t, text)
		assert.Empty(t, s.Columns)
		assert.Equal(t, "SELECT a FROM u", showQuery(s.Query))
	})
	t.Run("carryUpdate", func(t *testing.T) {
		const text = "UPDATE t u SET a = b = c, set = DEFAULT WHERE u.d"
		assert.Equal(t, "update p set p = p = p , p = p where p", carry(t, (*parser).carryUpdate, text))
		s := parseOne[*ast.Update](t, text)
		assert.Equal(t, "t AS u", showTable(s.Table))
		require.Len(t, s.Set, 2)
		assert.Equal(t, "a.set", dotted(s.Set[0].Column, s.Set[1].Column))
		assert.Equal(t, "(b = c) DEFAULT u.d", printer{}.list([]ast.Expr{s.Set[0].Value, s.Set[1].Value, s.Where}, 0, " "))
	})
	t.Run("carryDelete", func(t *testing.T) {
		const text = "DELETE FROM t AS u WHERE a"
		assert.Equal(t, "delete from p where p", carry(t, (*parser).carryDelete, text))
		s := parseOne[*ast.Delete](t, text)
		assert.Equal(t, "t AS u WHERE a", showTable(s.Table)+clause("WHERE", s.Where))
	})
}

func TestConverterRefusesWhatItDoesNotKnow(t *testing.T) {
	for text, want := range map[string]string{
		"select distinct p2":                   "unknown field Distinct",
		"select sql_calc_found_rows p2":        "unknown field CalcFoundRows",
		"select p2 from p3 group by p4 desc":   "unknown field Desc",
		"select p2 from p3 for update":         "unknown field LockInfo",
		"select p2 from p3 use index (p4)":     "unknown field IndexHints",
		"select p2 from p3 as p4":              "unknown field AsName",
		"select p2 from p3 straight_join p4":   "unknown field StraightJoin",
		"select p2 from p3 left join p4 on p5": "unknown kind of join",
		"select p2 from p3 limit 1, 2":         "unknown field Limit",
		"select p2 is not null":                "unknown field Not",
		"select p2 regexp p3":                  "unknown node",
		"select 1":                             "unknown node",
		"select p2 union select p3":            "unknown node",
		"select !p2":                           "unknown operator",
		"select p3":                            "out of order",
		"select p2 + p3":                       "read as another part",
		"select p2 from p3 where p4":           "read twice",
		"select p2 p3 p4":                      "does not take it",
	} {
		func() {
			defer func() {
				f, ok := recover().(failure)
				require.True(t, ok, text)
				assert.Equal(t, sqlerr.FeatureNotSupported, f.err.Code)
				assert.Contains(t, f.err.Message, want, text)
			}()
			c := converter{notes: []any{&ast.Select{}, &ast.SelectItem{}, &ast.ColumnRef{}, &ast.TableRef{}}}
			c.queryText(text)
		}()
	}
}
