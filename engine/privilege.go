package engine

import (
	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// SessionOf returns a session that can do what a user may, at the time of each statement.
func (e *Engine) SessionOf(user auth.User) *Session {
	s := e.NewSession()
	s.user = user
	return s
}

// permit refuses a statement that the session's user may not run. It comes before
// planning, which already hands a hint's options to a connector.
func (s *Session) permit(stmt ast.Statement) error {
	user, exists := s.engine.Users().Current(s.user)
	switch {
	case !exists:
		return sqlerr.New(sqlerr.InvalidAuthorization, "user %q has been dropped", s.user.Name)
	case user.Admin:
		return nil
	}
	denied := sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: user %q can only read", user.Name)
	if set, ok := stmt.(*ast.Set); ok && config.ShapesJobs(set.Key) {
		return denied.At(set.KeyPos).Hint("Only an administrator can change the settings of jobs and queries.")
	}
	if !readsOnly(stmt) {
		return denied.Hint("An administrator can run this, or ALTER USER ... SUPERUSER.")
	}
	var err error
	ast.Inspect(stmt, func(n ast.Node) bool {
		// Other options could name another file or topic, or send the table's password to another server.
		if table, ok := n.(*ast.TableRef); ok && len(table.Options) > 0 {
			err = denied.At(table.Options[0].Pos).Hint("Only an administrator can override a table's options.")
		}
		return err == nil
	})
	return err
}

// readsOnly lists the statements that change nothing outside their session. One that is not listed needs an administrator.
func readsOnly(stmt ast.Statement) bool {
	switch n := stmt.(type) {
	case *ast.Select, *ast.Show, *ast.ShowCreate, *ast.ShowTables, *ast.ShowJobs, *ast.Set, *ast.Reset,
		*ast.Begin, *ast.SetTransaction, *ast.EndTransaction, *ast.EndStatementSet,
		*ast.Subscribe, *ast.Declare, *ast.Fetch, *ast.CloseCursor, *ast.Deallocate, *ast.DiscardAll:
		return true
	case *ast.Copy:
		return !n.From
	case *ast.Explain:
		return readsOnly(n.Statement)
	}
	return false
}
