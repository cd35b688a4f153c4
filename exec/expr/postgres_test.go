package expr_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var rewrite = flag.String("rewrite", "", "take the results in testdata from the Postgres 15 (C locale) at this `URL`")

const arrow = "  => "

// A line of a file in testdata is an expression over the sample table, an arrow,
// and what Postgres gives: the type and each row's value or !SQLSTATE. Rows that
// are all alike are written once, and an error in every row has no type.
func TestExpressionsAgreeWithPostgres(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			if *rewrite != "" {
				rewriteFromPostgres(t, file)
			}
			// Sets of rows have a word for each 64, so try less, just that, and more.
			batches := []*vector.Batch{sampleBatch(t, sampleRows, inOrder), sampleBatch(t, 64, inOrder), sampleBatch(t, 131, inOrder)}
			for i, line := range readLines(t, file) {
				if !isCase(line) {
					continue
				}
				text, want, _ := strings.Cut(line, arrow)
				for _, b := range batches {
					if got := evaluate(t, text, b); got != want {
						t.Errorf("%s:%d: %s\n got %s\nwant %s", file, i+1, text, got, want)
						break
					}
				}
			}
		})
	}
}

func readLines(t *testing.T, file string) []string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.Split(string(data), "\n")
}

func isCase(line string) bool { return line != "" && line[0] != '#' }

func evaluate(t *testing.T, text string, b *vector.Batch) string {
	e, err := bind(text)
	if err != nil {
		failure := sqlerr.From(err)
		assert.NotZero(t, failure.Pos, "%s: the error has no position", text)
		return "!" + string(failure.Code)
	}
	rewind(b)
	out := mustCompile(t, e).Eval(b)
	require.Equal(t, e.Type(), out.Type, text)
	require.Equal(t, b.Len, out.Len(), text)
	results := make([]string, b.Len)
	for i := range results {
		if results[i] = null; !out.IsNull(i) {
			results[i] = show(types.AppendText(nil, out.Type, out.Value(i)))
		}
	}
	for _, failure := range slices.Backward(b.Failures) {
		assert.True(t, out.IsNull(int(failure.Row)), "%s: a failed row is not NULL", text)
		assert.True(t, scalar.CanFail(e), "%s: failed, though it cannot", text)
		results[failure.Row] = "!" + string(sqlerr.From(failure.Err).Code)
	}
	assert.Equal(t, results[:b.Len-sampleRows], results[sampleRows:], "%s: equal rows differ", text)
	return summary(e.Type().OID(), results[:sampleRows])
}

func show(text []byte) string {
	if len(text) == 0 {
		return "''"
	}
	return strings.ReplaceAll(string(text), "\n", `\n`)
}

var typeNames = map[uint32]string{
	16: "bool", 17: "bytea", 20: "int8", 21: "int2", 23: "int4", 25: "text", 700: "float4", 701: "float8", 1043: "text",
	1082: "date", 1083: "time", 1114: "timestamp", 1184: "timestamptz", 1186: "interval", 1700: "numeric",
	114: "json", 3802: "jsonb", 2950: "uuid", 2249: "record", 2287: "record[]", 1000: "bool[]", 1001: "bytea[]", 1005: "int2[]",
	1007: "int4[]", 1016: "int8[]", 1009: "text[]", 1015: "text[]", 1021: "float4[]", 1022: "float8[]", 1231: "numeric[]",
	1182: "date[]", 1183: "time[]", 1115: "timestamp[]", 1185: "timestamptz[]", 1187: "interval[]", 2951: "uuid[]", 3807: "jsonb[]",
}

func summary(oid uint32, results []string) string {
	if alike := slices.Compact(slices.Clone(results)); len(alike) == 1 {
		results = alike
	}
	if !slices.ContainsFunc(results, func(s string) bool { return s[0] != '!' }) {
		return strings.Join(results, " | ")
	}
	return typeNames[oid] + ": " + strings.Join(results, " | ")
}

func rewriteFromPostgres(t *testing.T, file string) {
	conn, err := pgconn.Connect(t.Context(), *rewrite)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	setup := "SET timezone = 'UTC'; CREATE TEMP TABLE sample AS SELECT id"
	for _, c := range sample {
		setup += fmt.Sprintf(", nullif((ARRAY['%s'])[id], '%s')::%s AS %s", strings.Join(c.values[:], "', '"), null, c.t, c.name)
	}
	_, err = conn.Exec(t.Context(), fmt.Sprintf("%s FROM generate_series(1, %d) AS id", setup, sampleRows)).ReadAll()
	require.NoError(t, err)

	lines := readLines(t, file)
	for i, line := range lines {
		if text, _, _ := strings.Cut(line, arrow); isCase(line) {
			lines[i] = text + arrow + askPostgres(t, conn, text)
		}
	}
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644))
}

func askPostgres(t *testing.T, conn *pgconn.PgConn, text string) string {
	var oid uint32
	results := make([]string, sampleRows)
	for i := range results {
		answers, err := conn.Exec(t.Context(), fmt.Sprintf("SELECT %s FROM sample WHERE id = %d", text, i+1)).ReadAll()
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			results[i] = "!" + failure.Code
			continue
		}
		require.NoError(t, err)
		oid, results[i] = answers[0].FieldDescriptions[0].DataTypeOID, null
		if value := answers[0].Rows[0][0]; value != nil {
			results[i] = show(value)
		}
	}
	return summary(oid, results)
}
