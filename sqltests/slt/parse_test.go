package slt

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func parseText(text string) ([]*record, error) { return parse("f.slt", strings.Split(text, "\n")) }

func TestRecordsKeepTheirLinesAndOptions(t *testing.T) {
	records, err := parseText(`# A comment.
connection other
statement count 2 retry 3 backoff 50ms
DELETE
FROM t

query IT rowsort
SELECT
----
1 a
# not a comment

statement error
BAD
----
first

third


produce t partition=2 keyed timestamp=2026-01-01T10:00:00.5Z
k => v`)
	require.NoError(t, err)
	require.Len(t, records, 5)
	require.Equal(t, "other", records[0].target)
	require.Equal(t, &record{
		directive: "statement", line: 3, body: []string{"DELETE", "FROM t"}, from: 5, to: 5,
		count: 2, attempts: 3, backoff: 50 * time.Millisecond, partition: -1,
	}, records[1])
	require.Equal(t, &record{
		directive: "query", line: 7, body: []string{"SELECT"}, expected: []string{"1 a", "# not a comment"}, from: 8, to: 11,
		count: -1, columns: 2, sort: rowSort, attempts: 1, partition: -1,
	}, records[2])
	require.Equal(t, []string{"first", "", "third"}, records[3].expected)
	require.EqualValues(t, 2, records[4].partition)
	require.True(t, records[4].keyed)
	require.Equal(t, time.Date(2026, 1, 1, 10, 0, 0, 5e8, time.UTC), records[4].timestamp)
}

func TestErrorHeaderTellsCodeFromPatternFromRetry(t *testing.T) {
	for header, want := range map[string]struct {
		code, pattern string
		attempts      int
	}{
		"statement error":                            {"", "", 1},
		"statement error (42P01)":                    {"42P01", "", 1},
		"query error (?i)primary   key":              {"", "(?i)primary key", 1},
		"query error (42P01) missing":                {"42P01", "missing", 1},
		"query error retry later":                    {"", "retry later", 1},
		"statement error (55000) retry 2 backoff 1s": {"55000", "", 2},
	} {
		records, err := parseText(header + "\nSQL")
		require.NoError(t, err, header)
		r, pattern := records[0], ""
		if r.failure.pattern != nil {
			pattern = r.failure.pattern.String()
		}
		require.Equal(t, []any{want.code, want.pattern, want.attempts}, []any{r.failure.code, pattern, r.attempts}, header)
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"sleep 1s":                           `unknown directive "sleep"`,
		"statement\nX":                       "want ok, count N or error",
		"statement ok":                       "needs at least one line",
		"statement ok\nX\n----\n1":           "takes no ---- block",
		"statement count x\nX":               "not a whole number",
		"statement ok rowsort\nX":            `unexpected "rowsort"`,
		"statement error (\nX":               "missing closing )",
		"statement error a\nX\n----\nb":      "not both",
		"query rowsort\nX":                   "a capital letter for each column",
		"query I rowsrot\nX":                 `unexpected "rowsrot"`,
		"query I retry 3\nX":                 "want retry N backoff",
		"query I retry 0 backoff 1s\nX":      "at least 1",
		"query I retry 1 backoff soon\nX":    "invalid duration",
		"control substitution maybe":         "want substitution on|off",
		"topic t":                            "a number of partitions",
		"produce t timestamp=yesterday\nX":   "cannot parse",
		"produce t retry 2 backoff 1ms\nX":   `unexpected "retry"`,
		"restart now":                        `unexpected "now"`,
		"consume t keyed=no\n----\nanything": `unexpected "keyed=no"`,
	} {
		_, err := parseText("\n" + text)
		require.ErrorContains(t, err, "f.slt:2: ", text)
		require.ErrorContains(t, err, want, text)
	}
}
