package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestEachLimitAdmitsItsValueAndNamesItselfPastIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := Serve(t, dir, "--set", "limits.statement-size=2 KB", "--set", "limits.nesting-depth=10", "--set", "limits.record-size=100",
		"--set", "limits.columns=4", "--set", "limits.connections=1")
	c := p.Connect()
	nested := func(n int, open, inner, closing string) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(closing, n)
	}
	// reading returns a query of a file that holds one record.
	reading := func(name, record string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(record+"\n"), 0o600))
		c.Query("CREATE TABLE " + name + " (n INT) WITH (connector = 'filesystem', format = 'json', path = '" + name + "')")
		return "SELECT n FROM " + name
	}
	padded := func(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }
	c.Query("CREATE TABLE pair (a INT, b INT); CREATE TABLE triple (c INT, d INT, e INT)")
	for _, limit := range []struct{ name, within, past string }{
		{"statement-size", padded("SELECT 1", 2048), padded("SELECT 1", 2049)},
		{"nesting-depth", "SELECT " + nested(5, "(", "1", ")"), "SELECT " + nested(11, "(", "1", ")")},
		{"nesting-depth", reading("shallow", nested(10, `{"x":`, "1", "}")), reading("deep", nested(11, `{"x":`, "1", "}"))},
		{"record-size", reading("small", padded(`{"n":1`, 99)+"}"), reading("large", padded(`{"n":1`, 100)+"}")},
		{"columns", "SELECT 1, 2, 3, 4", "SELECT 1, 2, 3, 4, 5"},
		{"columns", "SELECT * FROM pair, pair AS again", "SELECT * FROM pair, triple"},
		{"columns", "VALUES (1, 2, 3, 4)", "VALUES (1, 2, 3, 4, 5)"},
		{"columns", "CREATE TABLE four (a INT, b INT, c INT, d INT)", "CREATE TABLE five (a INT, b INT, c INT, d INT, e INT)"},
		{"columns", "CREATE MATERIALIZED VIEW v AS SELECT *, 1 AS f FROM triple", "CREATE MATERIALIZED VIEW w AS SELECT *, 1 AS f, 2 AS g FROM triple"},
	} {
		c.Query(limit.within)
		_, err := c.Try(limit.past)
		require.ErrorContains(t, err, "limits."+limit.name, limit.past)
		require.ErrorContains(t, err, "SQLSTATE 54")
	}
	_, err := pgconn.Connect(t.Context(), "postgres://postgres@"+p.Addr+"/postgres?sslmode=disable")
	require.ErrorContains(t, err, "limits.connections")
}

func TestTheLimitsHaveTheirDocumentedDefaults(t *testing.T) {
	t.Parallel()
	require.Equal(t, []string{
		"limits.columns 1600", "limits.connections 500", "limits.cursors 100", "limits.nesting-depth 200", "limits.record-size 16 MB",
		"limits.statement-size 16 MB", "limits.subscription-lag 1 min", "limits.transaction-size 1 GB",
	}, Serve(t, t.TempDir()).Connect().Query("SELECT name, value FROM asof.settings WHERE name LIKE 'limits.%' ORDER BY name"))
}
