package slt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/asofdb/asof/sql/sqlerr"
)

// mismatch is the failure that a rewrite can mend: actual belongs under "----".
type mismatch struct{ expected, actual []string }

func (m *mismatch) Error() string {
	same := 0
	for same < len(m.expected) && same < len(m.actual) && m.expected[same] == m.actual[same] {
		same++
	}
	return fmt.Sprintf("the result differs from its line %d on\nexpected (%d lines):\n%s\nactual (%d lines):\n%s",
		same+1, len(m.expected), indent(m.expected), len(m.actual), indent(m.actual))
}

func indent(lines []string) string { return "    " + strings.Join(lines, "\n    ") }

// show writes a value as a file does. A nil value is NULL.
func show(value []byte) string {
	switch {
	case value == nil:
		return nullText
	case len(value) == 0:
		return emptyText
	}
	return string(value)
}

// unshow undoes show.
func unshow(text string) []byte {
	switch text {
	case nullText:
		return nil
	case emptyText:
		return []byte{}
	}
	return []byte(text)
}

// layOut sorts rows, as text, and returns their lines. A line that would be
// blank, and so end the record, becomes (empty).
func layOut(rows [][]string, mode sortMode) []string {
	if mode == valueSort {
		rows = slices.Collect(slices.Chunk(slices.Concat(rows...), 1))
	}
	if mode == rowSort || mode == valueSort {
		rows = slices.SortedFunc(slices.Values(rows), slices.Compare)
	}
	var lines []string
	for _, row := range rows {
		for line := range strings.SplitSeq(strings.Join(row, " "), "\n") {
			if strings.TrimSpace(line) == "" {
				line = emptyText
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// compareWords takes any run of white space as equal to any other.
func compareWords(expected, actual []string) error {
	if slices.EqualFunc(expected, actual, func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }) {
		return nil
	}
	return &mismatch{expected, actual}
}

func compareExactly(expected, actual []string) error {
	if slices.Equal(expected, actual) {
		return nil
	}
	return &mismatch{expected, actual}
}

// describe is the text that patterns are matched against.
func describe(message, hint string) string {
	if hint == "" {
		return message
	}
	return message + "\nHINT: " + hint
}

// checkFailure compares the outcome of SQL with the error that r expects.
// Losing the connection never passes, nor does an internal error unless r names
// its code. conceal is applied to the error's text first.
func (r *record) checkFailure(outcome error, conceal func(string) string) error {
	if outcome == nil {
		return errors.New("expected an error, but it succeeded")
	}
	var e *pgconn.PgError
	if !errors.As(outcome, &e) || e.Severity != "ERROR" || e.Code == string(sqlerr.InternalError) && r.failure.code == "" {
		return outcome
	}
	text := conceal(describe(e.Message, e.Hint))
	switch {
	case r.failure.code != "" && r.failure.code != e.Code:
		return fmt.Errorf("expected SQLSTATE %s, but got %s: %s", r.failure.code, e.Code, text)
	case r.failure.pattern != nil && !r.failure.pattern.MatchString(text):
		return fmt.Errorf("expected an error that matches %s, but got %s: %s", r.failure.pattern, e.Code, text)
	case r.to > r.from:
		return compareExactly(r.expected, strings.Split(strings.TrimSpace(text), "\n"))
	}
	return nil
}
