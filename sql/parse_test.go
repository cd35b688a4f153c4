package sql

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestStatementsKeepTheirOwnText(t *testing.T) {
	const text = "-- first\n SELECT ';' /* in */ , 2 -- after\n;;\n/*+ a */ SELECT 1 FROM t /*+ OPTIONS(k=1) */; /* last */"
	statements, err := Parse(text, testLimits)
	require.NoError(t, err)
	require.Len(t, statements, 2)
	assert.Equal(t, "SELECT ';' /* in */ , 2", statements[0].Text)
	assert.Equal(t, "select ';' , 2", statements[0].Canonical)
	assert.Equal(t, "/*+ a */ SELECT 1 FROM t /*+ OPTIONS(k=1) */", statements[1].Text)
	assert.Equal(t, "/*+ A */ select 1 from t /*+ OPTIONS ( k = 1 ) */", statements[1].Canonical)
	for _, s := range statements {
		assert.True(t, strings.HasPrefix(text[s.Pos-1:], s.Text))
	}
}

func TestEmptyTextHasNoStatements(t *testing.T) {
	for _, text := range []string{"", " ;; ", "-- nothing"} {
		statements, err := Parse(text, testLimits)
		require.NoError(t, err)
		assert.Empty(t, statements)
	}
}

func TestCanonicalChangesOnlyWithMeaning(t *testing.T) {
	canonical := func(text string) string {
		statements, err := Parse(text, testLimits)
		require.NoError(t, err)
		return statements[0].Canonical
	}
	want := canonical("CREATE TABLE t (orderId INT) WITH ('k' = 'a b')")
	assert.Equal(t, want, canonical("create table t( -- why\n orderId int)with('k'='a b');"))
	assert.NotEqual(t, want, canonical("CREATE TABLE t (orderid INT) WITH ('k' = 'a b')"), "the spelling names a JSON field")
	assert.NotEqual(t, want, canonical("CREATE TABLE t (orderId INT) WITH ('k' = 'a  b')"))
}

func requireLimit(t *testing.T, text string, limits Limits, code sqlerr.Code, message string) {
	t.Helper()
	_, err := Parse(text, limits)
	require.ErrorContains(t, err, message, text[:min(len(text), 40)])
	assert.Equal(t, code, sqlerr.From(err).Code)
	assert.NotZero(t, sqlerr.From(err).Pos)
}

func TestStatementSizeIsForEachStatement(t *testing.T) {
	limits := Limits{StatementSize: len("SELECT 12")}
	statements, err := Parse("SELECT 12; -- a long comment\nSELECT 34", limits)
	require.NoError(t, err)
	assert.Len(t, statements, 2)
	requireLimit(t, "SELECT 1; SELECT 123", limits, sqlerr.ProgramLimitExceeded, "limits.statement-size")
}

func TestNestingIsLimited(t *testing.T) {
	for _, c := range []struct{ before, open, middle, close string }{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "f(", "1", ")"},
		{"SELECT ", "CAST(", "1", " AS int)"},
		{"SELECT ", "a IN (", "1", ")"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		{"", "(", "SELECT 1", ")"},
		{"SELECT ", "(SELECT ", "1", ")"},
		{"SELECT ", "a = ANY (SELECT ", "1", ")"},
		{"SELECT ", "f() FILTER (WHERE ", "1", ")"},
		{"", "WITH a AS (", "SELECT 1", ") TABLE a"},
		{"", "SELECT * FROM (", "SELECT 1", ") t"},
		{"SELECT 1 FROM ", "(", "a JOIN b ON c", ")"},
		{"SELECT 1 FROM a JOIN ", "a JOIN ", "b ON c", " ON c"},
	} {
		nested := func(n int) string {
			return c.before + strings.Repeat(c.open, n) + c.middle + strings.Repeat(c.close, n)
		}
		parseOne[*ast.Select](t, nested(testLimits.Nesting))
		requireLimit(t, nested(testLimits.Nesting+1), testLimits, sqlerr.StatementTooComplex, "limits.nesting-depth")
		requireLimit(t, nested(2*maxNesting), Limits{}, sqlerr.StatementTooComplex, "limits.nesting-depth")
	}
}

func TestChainsAreLimited(t *testing.T) {
	for _, c := range []struct{ before, link, after string }{
		{"SELECT ", "a + ", "a"},
		{"SELECT ", "NOT ", "a"},
		{"SELECT ", "- ", "a"},
		{"SELECT a", "::int", ""},
		{"SELECT a", " IS NULL", ""},
		{"SELECT 1 FROM a", ", a", ""},
		{"SELECT 1", " UNION SELECT 1", ""},
		{"SELECT 1 FROM a", " JOIN a ON b", ""},
	} {
		parseOne[*ast.Select](t, c.before+strings.Repeat(c.link, 1600)+c.after)
		requireLimit(t, c.before+strings.Repeat(c.link, 50_000)+c.after, testLimits, sqlerr.StatementTooComplex, "limits.nesting-depth")
	}
	stacked := "SELECT " + strings.Repeat("(", 10) + "a" + strings.Repeat(strings.Repeat(" + a", 500)+")", 10)
	requireLimit(t, stacked, testLimits, sqlerr.StatementTooComplex, "limits.nesting-depth")
	requireLimit(t, "SELECT a"+strings.Repeat(" OR a", maxPieces), testLimits, sqlerr.StatementTooComplex, "terms and operators")
}

func TestLongListsAreFlat(t *testing.T) {
	assert.Len(t, parseExpr(t, "a = 1"+strings.Repeat(" OR a = 1", 9999)).(*ast.Logical).Args, 10_000)
	assert.Len(t, parseExpr(t, "a IN (1"+strings.Repeat(",1", maxPieces)+")").(*ast.In).List, maxPieces+1)
	assert.Len(t, parseOne[*ast.Insert](t, manyRows(50_000)).Rows, 50_000)
}

func manyRows(n int) string {
	const row = "(12345, -1.5, 'some text', NULL, TIMESTAMP '2026-01-01 10:00:00')"
	return "INSERT INTO t VALUES " + row + strings.Repeat(", "+row, n-1)
}

func TestParseIsSafeForConcurrentUse(t *testing.T) {
	want, err := Parse(hintedInsert, testLimits)
	require.NoError(t, err)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 50 {
				got, err := Parse(hintedInsert, testLimits)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			}
		})
	}
	wg.Wait()
}

func FuzzParse(f *testing.F) {
	for _, text := range slices.Concat(syntaxErrors, mysqlOnly, notBuilt, slices.Sorted(maps.Keys(queryTrees)), []string{
		ordersTable, hintedInsert, manyRows(2), "EXECUTE STATEMENT SET BEGIN " + setBody, "BEGIN STATEMENT SET; " + setBody,
		`SELECT -a::int, E'\x41' || $$b$$, NOT c LIKE d ESCAPE e, f BETWEEN 1 AND 2 FROM (SELECT *) t ORDER BY 1 LIMIT 2; SET a.b = 1`,
	}) {
		f.Add(strings.Replace(text, "§", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		statements, err := Parse(text, testLimits)
		if err != nil {
			var e *sqlerr.Error
			require.ErrorAs(t, err, &e)
			require.True(t, 1 <= e.Pos && int(e.Pos) <= len(text)+1, "position %d", e.Pos)
			require.NotEmpty(t, e.HintText)
			require.NotContains(t, e.Message, "this form of SQL", "the bridge wrote what the converter refuses")
		}
		for _, s := range statements {
			// With its place kept by spaces, the text alone gives the very same statement.
			again, err := Parse(strings.Repeat(" ", int(s.Pos)-1)+s.Text, testLimits)
			require.NoError(t, err)
			require.Equal(t, []Statement{s}, again)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{"values": manyRows(50_000), "join": hintedInsert} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text, testLimits); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
