package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Session is one connection's settings and history. It runs one statement at a time.
type Session struct {
	engine   *Engine
	user     auth.User
	settings *config.Settings
	// writes counts the session's writes to stored tables. written has its value
	// at the last write to each table, and settled when each view last caught up.
	writes           int
	written, settled map[uint64]int
	// step, in a script, is the record to commit with the statement that is running.
	step *scriptStep
	// measured, under EXPLAIN ANALYZE, is where the query leaves what it did.
	measured *exec.Detail
	// openSet gathers the INSERTs of a statement set that a client sends in pieces.
	openSet   *ast.StatementSet
	setFailed bool

	// tx is nil while each statement commits on its own.
	tx           *transaction
	statements   map[string]*prepared
	preparedSize int64
	portals      map[string]*portal
	// copier is the client of the running statement, if it can take part in COPY.
	copier result.Copier
}

// NewSession returns a session with the server's settings, which may do anything.
func (e *Engine) NewSession() *Session {
	return &Session{
		engine: e, user: auth.Trusted(auth.FirstUser), settings: e.config.Settings.Clone(), written: map[uint64]int{}, settled: map[uint64]int{},
		statements: map[string]*prepared{}, portals: map[string]*portal{},
	}
}

// Execute runs the statements of text in order, until one fails. Outside a
// transaction, each commits on its own. Positions in an error are in text.
func (s *Session) Execute(ctx context.Context, text string, w result.Writer) error {
	statements, err := s.read(text)
	if err != nil {
		s.setFailed = true
		s.Fail(w)
		return err
	}
	err = each(statements, func(stmt sql.Statement) error {
		return s.perform(ctx, w, func(ctx context.Context, w result.Writer) error { return s.execute(ctx, stmt, w) })
	})
	if err != nil {
		return err
	}
	return s.Sync(ctx, w)
}

func (s *Session) parse(text string) ([]sql.Statement, error) {
	return sql.Parse(text, s.limits())
}

func (s *Session) limits() sql.Limits {
	return sql.Limits{StatementSize: int(config.StatementSize.Get(s.settings)), Nesting: config.NestingDepth.Get(s.settings)}
}

func each(statements []sql.Statement, run func(sql.Statement) error) error {
	for _, stmt := range statements {
		if err := run(stmt); err != nil {
			return located(err, stmt)
		}
	}
	return nil
}

// located points an error that has no place of its own at its statement.
func located(err error, stmt sql.Statement) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return sqlerr.From(err).At(stmt.Pos)
}

func (s *Session) planner(c *catalog) planner.Planner {
	return planner.Planner{Catalog: c, Natives: s.postgresCatalog(c), MaxColumns: config.MaxColumns.Get(s.settings)}
}

// plan plans a statement that reads or writes rows, and returns nil for any other.
func (s *Session) plan(c *catalog, stmt ast.Statement) (*planner.Plan, error) {
	p := s.planner(c)
	switch n := stmt.(type) {
	case *ast.Select:
		return p.Query(n)
	case *ast.Insert:
		return p.Insert(n)
	case *ast.Update:
		return p.Update(n)
	case *ast.Delete:
		return p.Delete(n)
	}
	return nil, nil
}

func (s *Session) execute(ctx context.Context, stmt sql.Statement, w result.Writer) error {
	if err := cmp.Or(context.Cause(ctx), s.engine.Err(), s.refuseIfFailed(stmt.AST), s.permit(stmt.AST)); err != nil {
		return err
	}
	c := s.engine.catalog.Load()
	known := s.findLookup(c, stmt)
	if known != nil && s.openSet == nil {
		if ran, err := s.lookUp(ctx, c, known, stmt, w); ran {
			return err
		}
	}
	stmt, err := s.parsed(stmt)
	if err != nil {
		return err
	}
	if set, ok := stmt.AST.(*ast.StatementSet); s.openSet != nil || ok && set.Open {
		return s.gather(ctx, stmt, w)
	}
	plan, err := s.planAndKeep(c, stmt)
	if err != nil {
		return err
	}
	if w, err = s.admit(stmt.AST, plan, w); err != nil {
		return err
	}
	if plan != nil && plan.OneOff {
		return s.runOnce(ctx, c, stmt.AST, plan, w)
	}
	if known, err := s.executeForClient(ctx, stmt, w); known {
		return err
	}
	switch n := stmt.AST.(type) {
	case *ast.CreateTable, *ast.CreateView, *ast.CreateMaterializedView, *ast.CreateJob, *ast.Insert, *ast.StatementSet, *ast.Drop:
		return s.ddl(ctx, stmt, w)
	case *ast.EndStatementSet:
		return errNoOpenSet
	case *ast.CreateUser, *ast.AlterUser, *ast.DropUser:
		return s.changeUsers(ctx, n, w)
	case *ast.PauseJob:
		return s.control(ctx, n.Name, w, s.pause)
	case *ast.ResumeJob:
		return s.resume(ctx, n, w)
	case *ast.StopJob:
		if n.WithSavepoint {
			return s.control(ctx, n.Name, w, s.stopWithSavepoint)
		}
		return s.control(ctx, n.Name, w, s.stop)
	case *ast.CreateSavepoint:
		return s.control(ctx, n.Job, w, s.savepoint)
	case *ast.PurgeDeadLetters:
		return s.purge(ctx, n, w)
	case *ast.Flush:
		return s.flush(ctx, n, w)
	case *ast.Explain:
		if n.Analyze {
			return s.analyze(ctx, c, n, w)
		}
		return s.explain(c, n, w)
	case *ast.Set:
		return s.set(n, w)
	case *ast.Reset:
		return s.reset(n, w)
	case *ast.Show:
		return s.show(n, w)
	case *ast.ShowCreate:
		return showCreate(c, n, w)
	case *ast.ShowTables:
		return showTables(c, n, w)
	case *ast.ShowJobs:
		return s.showJobs(ctx, c, w)
	}
	return fmt.Errorf("engine: no way to run %T", stmt.AST)
}

// commit runs the transaction that makes a statement take effect.
func (s *Session) commit(ctx context.Context, fn func(*tables.Tx) error) error {
	step := s.step
	err := s.engine.update(ctx, func(tx *tables.Tx) error {
		if step != nil {
			tx.Put(step.key, step.value)
		}
		return fn(tx)
	})
	if err == nil {
		s.step = nil
	}
	return err
}

func (s *Session) set(stmt *ast.Set, w result.Writer) error {
	s.settings = s.settings.Clone() // A statement that is still running keeps the old ones.
	notice, err := s.settings.Set(stmt.Key, stmt.Value, config.InSession)
	if err != nil {
		e := sqlerr.From(err)
		if e.Code == sqlerr.InvalidParameterValue {
			return e.At(stmt.ValuePos)
		}
		return e.At(stmt.KeyPos)
	}
	if notice != "" {
		notify(w, notice)
	}
	return w.Complete("SET")
}

func (s *Session) reset(stmt *ast.Reset, w result.Writer) error {
	server := s.engine.config.Settings
	s.settings = s.settings.Clone()
	if stmt.Key == "" {
		s.settings = server.Clone()
	} else if err := s.settings.Reset(stmt.Key, server); err != nil {
		return sqlerr.From(err).At(stmt.KeyPos)
	}
	return w.Complete("RESET")
}

func notify(w result.Writer, messages ...string) {
	for _, message := range messages {
		w.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", message))
	}
}

func warn(w result.Writer, format string, args ...any) {
	w.Notice(sqlerr.New(sqlerr.Warning, format, args...))
}
