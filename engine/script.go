package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// scriptStep is the record that a script's nth statement with a lasting effect
// has been applied: a format version, and a digest of its tokens.
type scriptStep struct {
	key   string
	value []byte
}

const scriptStepFormat = 1

func newScriptStep(n int, stmt sql.Statement) *scriptStep {
	digest := sha256.Sum256([]byte(stmt.Canonical))
	return &scriptStep{key: fmt.Sprint("script/", n), value: append([]byte{scriptStepFormat}, digest[:]...)}
}

// lasting leaves out ALTER USER, which is harmless to repeat, so that a script of it alone can replace a lost password.
func lasting(stmt ast.Statement) bool {
	switch stmt.(type) {
	case *ast.CreateTable, *ast.CreateView, *ast.CreateMaterializedView, *ast.CreateJob, *ast.Drop, *ast.Insert, *ast.Update, *ast.Delete,
		*ast.StatementSet, *ast.PauseJob, *ast.ResumeJob, *ast.StopJob, *ast.CreateSavepoint, *ast.CreateUser, *ast.DropUser:
		return true
	}
	return false
}

// RunScript is Execute for a script that may have run here before. Statements
// with a lasting effect are applied once, and must not have changed since. The
// others run again.
func (s *Session) RunScript(ctx context.Context, text string, w result.Writer) error {
	return s.engine.masked(w, func(w result.Writer) error { return s.runScript(ctx, text, w) })
}

func (s *Session) runScript(ctx context.Context, text string, w result.Writer) error {
	statements, err := s.parseScript(text)
	if err != nil {
		return err
	}
	records, err := s.engine.tables.Records()
	if err != nil {
		return err
	}
	steps, lastApplied := make([]*scriptStep, len(statements)), -1
	n := 0
	for i, stmt := range statements {
		if !lasting(stmt.AST) {
			continue
		}
		n++
		steps[i] = newScriptStep(n, stmt)
		if applied, ok := records[steps[i].key]; ok {
			d := codec.NewDecoder("the record of an applied statement", applied)
			if d.Version(scriptStepFormat); d.Err() != nil {
				return located(d.Err(), stmt)
			}
			if lastApplied = i; !bytes.Equal(applied, steps[i].value) {
				shown, _ := MaskScript(stmt.Canonical, 0)
				return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
					"statement %d has changed since it was applied in this data directory: %.80s", i+1, shown).
					At(stmt.Pos).Hint("Put it back as it was and add new statements at the end, or use another --data-dir.")
			}
		}
	}
	for i, stmt := range statements {
		if steps[i] != nil && i <= lastApplied {
			if s.startsJob(stmt.AST) {
				s.useUpRecoveryPath()
			}
			continue
		}
		err := s.runStep(ctx, stmt, steps[i], w)
		if err == nil {
			continue
		}
		if code := sqlerr.From(err).Code; i < lastApplied && (code == sqlerr.UndefinedTable || code == sqlerr.UndefinedObject) {
			notify(w, fmt.Sprintf("skipping statement %d, which names something that a later one has dropped", i+1))
			continue
		}
		return located(err, stmt)
	}
	return nil
}

// parseScript parses a text that nothing follows.
func (s *Session) parseScript(text string) ([]sql.Statement, error) {
	statements, err := s.parse(text)
	for _, stmt := range statements {
		if set, ok := stmt.AST.(*ast.StatementSet); ok && set.Open {
			return nil, errOpenSet.At(stmt.Pos)
		}
		if needsClient(stmt.AST) {
			return nil, errNeedsClient.At(stmt.Pos)
		}
	}
	return statements, err
}

// startsJob reports whether a statement that is skipped has created a job.
func (s *Session) startsJob(stmt ast.Statement) bool {
	switch stmt.(type) {
	case *ast.CreateJob, *ast.CreateMaterializedView, *ast.StatementSet:
		return true
	}
	plan, err := s.plan(s.engine.catalog.Load(), stmt)
	return err == nil && plan != nil && !plan.OneOff
}

// runStep commits a step together with its statement if that writes to the
// catalog or a stored table, and otherwise straight after it.
func (s *Session) runStep(ctx context.Context, stmt sql.Statement, step *scriptStep, w result.Writer) error {
	s.step = step
	defer func() { s.step = nil }()
	if err := s.execute(ctx, stmt, w); err != nil || s.step == nil {
		return err
	}
	return s.commit(context.WithoutCancel(ctx), func(*tables.Tx) error { return nil })
}

// Check plans a script as if on an empty data directory, and runs nothing. It
// writes only notices and the output of EXPLAIN.
func Check(text string, config Config, w result.Writer) error {
	e := newEngine(config)
	return e.masked(w, func(w result.Writer) error { return e.NewSession().check(text, w) })
}

func (s *Session) check(text string, w result.Writer) error {
	c := s.engine.catalog.Load()
	statements, err := s.parseScript(text)
	if err != nil {
		return err
	}
	return each(statements, func(stmt sql.Statement) error {
		plan, err := s.plan(c, stmt.AST)
		if err != nil {
			return err
		}
		if plan != nil && plan.OneOff {
			notify(w, c.notices(plan)...)
			return nil
		}
		switch n := stmt.AST.(type) {
		case *ast.Explain:
			return s.explain(c, n, w)
		case *ast.Set:
			return s.set(n, w)
		case *ast.Reset:
			return s.reset(n, w)
		case *ast.EndStatementSet:
			return errNoOpenSet
		case *ast.CreateTable, *ast.CreateView, *ast.CreateMaterializedView, *ast.CreateJob, *ast.Insert, *ast.StatementSet, *ast.Drop:
			ch, err := s.planChange(c, stmt)
			if err != nil {
				return err
			}
			c = c.after(ch)
			notify(w, ch.notices...)
		}
		return nil
	})
}
