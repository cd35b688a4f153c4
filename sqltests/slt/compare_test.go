package slt

import (
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestRowsAreSortedAsText(t *testing.T) {
	rows := [][]string{{"9", "b"}, {"10", "c"}, {"9", "a"}}
	require.Equal(t, []string{"10 c", "9 a", "9 b"}, layOut(rows, rowSort))
	require.Equal(t, []string{"10", "9", "9", "a", "b", "c"}, layOut(rows, valueSort))
	require.Equal(t, []string{"9 b", "10 c", "9 a"}, layOut(rows, noSort))
}

func TestValueWithLineBreaksTakesSeveralLines(t *testing.T) {
	require.Equal(t, []string{"a", "(empty)", "  b 1"}, layOut([][]string{{"a\n\n  b", "1"}}, noSort))
}

func TestQueriesIgnoreSpacingAndNothingElse(t *testing.T) {
	require.NoError(t, compareWords([]string{" 1\t a "}, []string{"1 a"}))
	require.NoError(t, compareWords(nil, nil))
	for _, actual := range [][]string{nil, {"1a"}, {"1 A"}, {"1", "a"}, {"1 a", "1 a"}} {
		require.Error(t, compareWords([]string{"1 a"}, actual))
	}
	require.ErrorContains(t, compareExactly([]string{"x", "1  a"}, []string{"x", "1 a"}), "from its line 2")
}

func TestOnlyTheExpectedErrorPasses(t *testing.T) {
	missing := &pgconn.PgError{Severity: "ERROR", Code: "42P01", Message: "no such table", Hint: "Create it."}
	internal := &pgconn.PgError{Severity: "ERROR", Code: "XX000", Message: "a bug"}
	for _, tc := range []struct {
		text    string
		outcome error
		passes  bool
	}{
		{"\nX", missing, true},
		{"\nX", nil, false},
		{"\nX", io.EOF, false},
		{"\nX", internal, false},
		{"\nX", &pgconn.PgError{Severity: "FATAL", Code: "57P01"}, false},
		{"(XX000)\nX", internal, true},
		{"(42P01)\nX", missing, true},
		{"(42703)\nX", missing, false},
		{"such t.ble\nX", missing, true},
		{"HINT: Create\nX", missing, true},
		{"(42P01) column\nX", missing, false},
		{"\nX\n----\nno such table\nHINT: Create it.", missing, true},
		{"\nX\n----\nno such table", missing, false},
		{"\nX\n----", missing, false},
	} {
		records, err := parseText("statement error " + tc.text)
		require.NoError(t, err)
		require.Equal(t, tc.passes, records[0].checkFailure(tc.outcome, strings.Clone) == nil, "%q against %v", tc.text, tc.outcome)
	}
}
