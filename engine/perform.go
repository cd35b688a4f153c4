package engine

import (
	"context"
	"errors"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")

// perform runs one statement of a client: within statement_timeout, with secrets
// masked, and so that an error fails the transaction.
func (s *Session) perform(ctx context.Context, w result.Writer, run func(context.Context, result.Writer) error) error {
	s.copier, _ = w.(result.Copier)
	err := s.engine.masked(w, func(w result.Writer) error { return s.timed(ctx, w, run) })
	if err != nil {
		s.Fail(w)
	}
	return err
}

func (s *Session) timed(ctx context.Context, w result.Writer, run func(context.Context, result.Writer) error) error {
	limit := config.StatementTimeout.Get(s.settings)
	if limit == 0 {
		return run(ctx, w)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(errTimeout) }).Stop()
	err := run(ctx, w)
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errTimeout) {
		return errTimeout
	}
	return err
}

// executeForClient runs the statements that are about the connection itself.
func (s *Session) executeForClient(ctx context.Context, stmt sql.Statement, w result.Writer) (known bool, err error) {
	switch n := stmt.AST.(type) {
	case *ast.Begin:
		return true, s.beginBlock(n, w)
	case *ast.SetTransaction:
		return true, s.setTransaction(n, w)
	case *ast.EndTransaction:
		return true, s.endBlock(ctx, n.Commit, w)
	case *ast.EndStatementSet:
		if s.Status() != result.Idle {
			return true, s.endBlock(ctx, true, w)
		}
	case *ast.Declare:
		return true, s.declare(ctx, stmt, n, w)
	case *ast.Fetch:
		return true, s.fetch(ctx, n, w)
	case *ast.CloseCursor:
		return true, s.closeCursor(n, w)
	case *ast.Deallocate:
		return true, s.deallocate(n, w)
	case *ast.DiscardAll:
		return true, s.discardAll(w)
	case *ast.Subscribe:
		return true, s.subscribe(ctx, n, w)
	case *ast.Copy:
		return true, s.copy(ctx, stmt, n, w)
	}
	return false, nil
}

var errNeedsClient = sqlerr.New(sqlerr.FeatureNotSupported, "transactions, cursors, COPY and SUBSCRIBE need a connection to asof serve").
	Hint("In a script, each statement commits on its own. Read and write files through tables with the filesystem connector.")

// needsClient reports whether a statement has no place in a script, which can be resumed after any statement.
func needsClient(stmt ast.Statement) bool {
	switch stmt.(type) {
	case *ast.Begin, *ast.SetTransaction, *ast.EndTransaction, *ast.Declare, *ast.Fetch, *ast.CloseCursor, *ast.Deallocate, *ast.DiscardAll,
		*ast.Copy, *ast.Subscribe:
		return true
	}
	return false
}
