package engine

import (
	"context"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	errOpenSet   = sqlerr.New(sqlerr.SyntaxError, "the statement set has no END").Hint("Write END after its last INSERT.")
	errNoOpenSet = sqlerr.New(sqlerr.SyntaxError, "there is no statement set to END").
			Hint("One starts with EXECUTE STATEMENT SET BEGIN. No transaction is open either.")
)

// createSet works out a statement set: a job for each INSERT, all or none.
func (s *Session) createSet(c *catalog, set *ast.StatementSet) (change, error) {
	all := change{tag: "CREATE JOB"}
	for i, insert := range set.Inserts {
		one, err := s.create(c, sql.Statement{AST: insert, Text: set.Texts[i]})
		if err != nil {
			return all, err
		}
		c = c.after(one)
		all.add, all.notices = append(all.add, one.add...), append(all.notices, one.notices...)
	}
	return all, nil
}

// gather takes a piece of a statement set. psql cuts one at its semicolons, and
// goes on after an error, so a set with a bad piece stays open and fails at its END.
func (s *Session) gather(ctx context.Context, stmt sql.Statement, w result.Writer) error {
	piece := new(ast.StatementSet)
	switch n := stmt.AST.(type) {
	case *ast.EndStatementSet:
		return s.endSet(ctx, w)
	case *ast.Insert:
		if len(stmt.Arguments) > 0 {
			s.setFailed = true
			return errKeptParameter
		}
		piece.Inserts, piece.Texts = []*ast.Insert{n}, []string{stmt.Text}
	case *ast.EndTransaction:
		// A set that is left open must not keep the client in its transaction.
		if !n.Commit {
			s.openSet = nil
			return s.endBlock(ctx, false, w)
		}
		s.setFailed = true
		return errOpenSet
	case *ast.StatementSet:
		if s.openSet == nil {
			s.openSet, s.setFailed, piece = new(ast.StatementSet), false, n
			break
		}
		s.setFailed = true
		return errOpenSet
	default:
		s.setFailed = true
		return sqlerr.New(sqlerr.SyntaxError, "a statement set holds only INSERT statements").Hint("Write END to close the set.")
	}
	if _, err := s.createSet(s.engine.catalog.Load(), piece); err != nil {
		s.setFailed = true
		return err
	}
	s.openSet.Inserts, s.openSet.Texts = append(s.openSet.Inserts, piece.Inserts...), append(s.openSet.Texts, piece.Texts...)
	return w.Complete("STATEMENT SET")
}

func (s *Session) endSet(ctx context.Context, w result.Writer) error {
	set := s.openSet
	if s.openSet = nil; s.setFailed || len(set.Inserts) == 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no job was started: the statement set is empty, or a statement in it has failed").
			Hint("Correct the set and send all of it again.")
	}
	w, err := s.admit(set, nil, w)
	if err != nil {
		return err
	}
	if err := s.ddl(ctx, sql.Statement{AST: set}, w); err != nil {
		e := sqlerr.From(err)
		e.Pos = 0 // It is in a text that was sent earlier.
		return e
	}
	return nil
}
