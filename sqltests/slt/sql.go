package slt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// connect returns the connection of the next SQL record, opening it on first use.
func (r *runner) connect(ctx context.Context) (*pgconn.PgConn, error) {
	if c := r.clients[r.next]; c != nil {
		return c, nil
	}
	cfg, err := pgconn.ParseConfig("postgres://slt@" + r.addr + "/asof?sslmode=disable")
	if err != nil {
		return nil, err
	}
	cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		r.notices = append(r.notices, r.conceal(n.Severity+": "+describe(n.Message, n.Hint)))
	}
	c, err := pgconn.ConnectConfig(ctx, cfg)
	if err == nil {
		r.clients[r.next] = c
	}
	return c, err
}

// outcome is the result of the last statement in a text.
type outcome struct {
	columns int
	rows    [][]string
	tag     pgconn.CommandTag
}

func execute(ctx context.Context, c *pgconn.PgConn, text string) (outcome, error) {
	var last outcome
	results := c.Exec(ctx, text)
	for results.NextResult() {
		reader := results.ResultReader()
		last = outcome{columns: len(reader.FieldDescriptions())}
		for reader.NextRow() {
			row := make([]string, last.columns)
			for i, value := range reader.Values() {
				row[i] = show(value)
			}
			last.rows = append(last.rows, row)
		}
		last.tag, _ = reader.Close() // results.Close repeats the error.
	}
	return last, results.Close()
}

func (r *runner) runSQL(ctx context.Context, rec *record) error {
	text, err := r.substitute(rec.body)
	if err != nil {
		return err
	}
	c, err := r.connect(ctx)
	if err != nil {
		return err
	}
	r.notices = nil
	got, err := execute(ctx, c, text)
	var refusal *pgconn.PgError
	switch {
	case rec.failure != nil:
		return rec.checkFailure(err, r.conceal)
	case errors.As(err, &refusal):
		return fmt.Errorf("%s %s: %s", refusal.Severity, refusal.Code, describe(refusal.Message, refusal.Hint))
	case err != nil:
		return err
	case rec.directive == "statement":
		if rec.count >= 0 && got.tag.RowsAffected() != rec.count {
			return fmt.Errorf("expected a count of %d, but got %q", rec.count, got.tag)
		}
		return nil
	case got.columns != rec.columns:
		return fmt.Errorf("expected %d columns, but got %d", rec.columns, got.columns)
	}
	return compareWords(rec.expected, r.actual(rec, got.rows))
}

func (r *runner) checkNotice(rec *record) error {
	if slices.ContainsFunc(r.notices, rec.pattern.MatchString) {
		return nil
	}
	return fmt.Errorf("no notice matches among %q", r.notices)
}
