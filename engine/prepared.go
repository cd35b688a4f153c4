package engine

import (
	"cmp"
	"context"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// prepared is a statement that has been parsed, and whose types are settled.
// Unless it is a lookup, it is planned each time that it runs. Its AST is nil if its text was empty.
type prepared struct {
	result.Statement
	parsed sql.Statement
}

// preparedTexts is how many statements of the greatest size a connection may keep prepared.
const preparedTexts = 4

// weight is about the memory of a statement, counted in bytes of text.
func (p *prepared) weight() int64 { return int64(256 + len(p.Text) + len(p.Parameters)) }

// Prepare parses and describes one statement. The empty name is that of the
// unnamed statement, which is replaced. An oid of 0 leaves a type to be inferred.
func (s *Session) Prepare(ctx context.Context, name, text string, oids []uint32) error {
	if name == "" {
		s.CloseStatement(name)
	} else if s.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	p, err := s.prepare(ctx, text, oids)
	if err != nil {
		return s.engine.secrets.Error(err)
	}
	if limit := preparedTexts * max(config.StatementSize.Get(s.settings), 1<<20); s.preparedSize+p.weight()+int64(len(name)) > limit {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the prepared statements of one connection may have at most %s, %d times %s",
			config.FormatSize(limit), preparedTexts, config.StatementSize.Name()).Hint("Close those that are no longer needed.")
	}
	s.statements[name] = p
	s.preparedSize += p.weight() + int64(len(name))
	return nil
}

func (s *Session) prepare(ctx context.Context, text string, oids []uint32) (*prepared, error) {
	statements, err := s.read(text)
	p := &prepared{Statement: result.Statement{Text: text}}
	switch {
	case err != nil:
		s.setFailed = true
		return nil, err
	case len(statements) > 1:
		return nil, sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement").At(statements[1].Pos).
			Hint("Send each statement on its own.")
	case len(statements) == 1:
		p.parsed = statements[0]
	}
	if len(p.parsed.Arguments) > 0 && !takesParameters(p.parsed.AST) {
		return nil, errKeptParameter
	}
	if err := cmp.Or(s.refuseIfFailed(p.parsed.AST), p.declare(oids)); err != nil {
		return nil, err
	}
	if p.Columns, err = s.describe(ctx, p.parsed); err == nil && p.settle() {
		p.Columns, err = s.describe(ctx, p.parsed)
	}
	if err != nil {
		s.setFailed = true
		return nil, located(err, p.parsed)
	}
	p.Returns = p.Columns != nil
	return p, nil
}

// declare gives the parameters the types that the client has named.
func (p *prepared) declare(oids []uint32) error {
	arguments := p.parsed.Arguments
	n := max(len(oids), len(arguments))
	p.Parameters, p.OIDs = make([]types.Type, n), make([]uint32, n)
	copy(p.OIDs, oids)
	for i, oid := range p.OIDs {
		t, ok := types.ByOID(oid)
		used := i < len(arguments) && arguments[i] != nil
		switch {
		case !ok:
			return sqlerr.New(sqlerr.FeatureNotSupported, "parameter $%d has the type with oid %d, which is not supported", i+1, oid).
				Hint("Send it as text with no type, or as one of those in docs/types.md.")
		case used:
			arguments[i].State, arguments[i].Type = ast.Awaited, t
		case t.Kind == types.Unknown:
			return sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1).Hint("The statement does not use it.")
		}
		p.Parameters[i] = t
	}
	return nil
}

// settle takes the types that planning has inferred, or text. It reports whether
// a parameter may have been read as another type in some place.
func (p *prepared) settle() (doubtful bool) {
	for i, arg := range p.parsed.Arguments {
		if p.Parameters[i].Kind != types.Unknown {
			continue
		}
		if doubtful = doubtful || arg.Uses > 1; arg.Type.Kind == types.Unknown {
			arg.Type = types.Of(types.Text)
		}
		p.Parameters[i], p.OIDs[i] = arg.Type, arg.Type.OID()
	}
	return doubtful
}

// Statement describes a prepared statement. What it returns must not be changed.
func (s *Session) Statement(name string) (*result.Statement, error) {
	p := s.statements[name]
	if p == nil {
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	}
	// The columns of a FETCH are those of whichever cursor has the name now.
	if fetch, ok := p.parsed.AST.(*ast.Fetch); ok && !fetch.Move && s.portals[fetch.Cursor.Name] != nil {
		p.Columns = s.portals[fetch.Cursor.Name].Columns
		p.Returns = p.Columns != nil
	}
	return &p.Statement, nil
}

// CloseStatement forgets a prepared statement, if there is one. Its portals go on.
func (s *Session) CloseStatement(name string) {
	if p := s.statements[name]; p != nil {
		s.preparedSize -= p.weight() + int64(len(name))
		delete(s.statements, name)
	}
}

func (s *Session) closeNamedStatements() {
	for name := range s.statements {
		if name != "" {
			s.CloseStatement(name)
		}
	}
}

func (s *Session) deallocate(stmt *ast.Deallocate, w result.Writer) error {
	if stmt.Name.Name == "" {
		s.closeNamedStatements()
		return w.Complete("DEALLOCATE ALL")
	}
	if _, err := s.Statement(stmt.Name.Name); err != nil {
		return err
	}
	s.CloseStatement(stmt.Name.Name)
	return w.Complete("DEALLOCATE")
}

func (s *Session) discardAll(w result.Writer) error {
	if s.Status() != result.Idle {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.closeNamedStatements()
	s.closePortals(func(p *portal) bool { return p.cursor != nil })
	if err := s.reset(&ast.Reset{}, &describer{}); err != nil {
		return err
	}
	return w.Complete("DISCARD ALL")
}

// Bind makes a portal of a statement and an argument of the type of each of its
// parameters. The portal keeps the slices.
func (s *Session) Bind(name, statement string, arguments []types.Value, binary []bool) error {
	if _, err := s.Statement(statement); err != nil {
		return err
	}
	p := s.statements[statement]
	if err := s.refuseIfFailed(p.parsed.AST); err != nil {
		return err
	}
	if name == "" {
		s.ClosePortal(name)
	}
	described := p.Statement
	return s.addPortal(name, &portal{Portal: result.Portal{Statement: &described, Binary: binary}, parsed: p.parsed, arguments: arguments})
}

// Run executes a portal, or goes on with it, for at most limit rows if that is
// positive. It calls nothing on w for an empty statement. The changes wait for
// Sync, unless last says that Sync is what follows.
func (s *Session) Run(ctx context.Context, name string, limit int64, last bool, w result.Writer) (suspended bool, err error) {
	p, err := s.portal(name)
	if err != nil || p.cursor == nil && p.parsed.AST == nil {
		return false, err
	}
	if !last {
		s.begin()
	}
	err = s.perform(ctx, w, func(ctx context.Context, w result.Writer) (err error) {
		suspended, err = s.run(ctx, p, limit, promised{w, p.Statement})
		return err
	})
	if err != nil && p.parsed.AST != nil {
		err = located(err, p.parsed)
	}
	return suspended, err
}

func (s *Session) run(ctx context.Context, p *portal, limit int64, w result.Writer) (suspended bool, err error) {
	if s.Status() == result.FailedTransaction && p.cursor != nil {
		return false, errFailedTransaction
	}
	if p.cursor == nil {
		if p.spent {
			return false, p.again(w)
		}
		p.spent = true
		for i, arg := range p.parsed.Arguments {
			if arg != nil {
				arg.State, arg.Value = ast.Given, p.arguments[i]
			}
		}
		if limit <= 0 || !p.Returns {
			return false, s.execute(ctx, p.parsed, w)
		}
		if p.cursor, err = s.openCursor(ctx, p.parsed, w); err != nil {
			return false, err
		}
	}
	if err := w.Columns(p.cursor.columns); err != nil {
		return false, err
	}
	n, err := p.cursor.fetch(ctx, limit, w)
	if err != nil || !p.cursor.ended {
		return err == nil, err
	}
	return false, w.Complete(p.cursor.tagFor(n))
}

// again answers for a portal that has run to its end.
func (p *portal) again(w result.Writer) error {
	if !p.Returns {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the portal has already run").Hint("Bind the statement again.")
	}
	return w.Complete("SELECT 0")
}

// Close ends the session. What it has not committed is dropped.
func (s *Session) Close() {
	s.tx = nil
	s.closePortals(func(*portal) bool { return true })
}
