package postgres

import (
	"context"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// sifter writes rows of which Postgres has refused some.
//
// By then they are in a checkpoint, and no change to the job can take them back.
// So the way out lies in Postgres: if the target has a table for refused rows
// beside it, they go there, in the same transaction.
type sifter struct {
	*target
	// job is empty for a statement that writes once, which just fails.
	job string
	// aside is the name of the table for refused rows, and hasAside whether it exists.
	aside    string
	hasAside bool
	refused  int
}

// sift writes an output as far as Postgres takes it, and sets the rest aside.
func (t *target) sift(ctx context.Context, out output, job string) (*sifter, error) {
	rows, err := out.rows()
	if err != nil {
		return nil, err
	}
	// A deferred constraint would only say at the commit that some row is wrong.
	if err := t.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
		return nil, err
	}
	row, err := t.row(ctx, "SELECT name, to_regclass(name) IS NOT NULL FROM format('%I.%I', $1::text, $2::text::name) name",
		t.table.schema, "asof_refused_"+t.table.name)
	if err != nil {
		return nil, err
	}
	s := &sifter{target: t, job: job, aside: row[0], hasAside: row[1] == "t" && job != ""}
	return s, s.bisect(ctx, rows)
}

// bisect halves the rows until each part is taken or is one row. The parts keep
// their order, so it also gets through changes that are valid only one by one.
func (s *sifter) bisect(ctx context.Context, rows []outputRow) error {
	if err := s.exec(ctx, "SAVEPOINT part"); err != nil {
		return err
	}
	err := s.write(ctx, rows)
	reason, refused := refusal(err)
	if err == nil {
		return s.exec(ctx, "RELEASE part")
	} else if !refused {
		return err
	}
	if err := s.exec(ctx, "ROLLBACK TO part; RELEASE part"); err != nil {
		return err
	}
	switch len(rows) {
	case 0:
		return err
	case 1:
		return s.setAside(ctx, rows[0], reason)
	}
	if err := s.bisect(ctx, rows[:len(rows)/2]); err != nil {
		return err
	}
	return s.bisect(ctx, rows[len(rows)/2:])
}

func (s *sifter) setAside(ctx context.Context, row outputRow, reason said) error {
	line, change, what := strings.TrimSuffix(string(row.line), "\n"), "write", "row"
	if row.deletes {
		change, what = "delete", "deletion of"
	}
	if s.hasAside {
		s.refused++
		_, err := s.query(ctx, "INSERT INTO "+s.aside+" (job, refused_at, reason, change, fields) VALUES ($1, now(), $2, $3, $4)", s.job, reason.Error(), change, line)
		return err
	}
	err := sqlerr.New(sqlerr.Code(reason.Code), "table %s refuses the %s (%s): %v", s.table.label, what, clip(strings.ReplaceAll(line, "\t", ", ")), reason)
	if s.job == "" {
		return err
	}
	return err.Hint("Change the table so that it takes the row, and RESUME JOB. Or to have such rows set aside, first run in Postgres: "+
		"CREATE TABLE %s (job text, refused_at timestamptz, reason text, change text, fields text).", s.aside)
}
