package engine

import (
	"context"
	"fmt"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// portal is a statement with its arguments, from Bind or from DECLARE. As in
// Postgres, both kinds have one namespace. Unless it is held, it ends with its transaction.
type portal struct {
	result.Portal
	parsed    sql.Statement
	arguments []types.Value
	spent     bool
	// cursor is set once rows are taken from it in parts.
	cursor *cursor
	hold   bool
	madeIn *transaction
}

func (s *Session) portal(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name).Hint("A cursor or portal ends with its transaction.")
}

// Portal describes a portal or a cursor.
func (s *Session) Portal(name string) (result.Portal, error) {
	p, err := s.portal(name)
	if err != nil {
		return result.Portal{}, err
	}
	return p.Portal, nil
}

func (s *Session) addPortal(name string, p *portal) error {
	named := len(s.portals)
	if s.portals[""] != nil {
		named--
	}
	switch limit := config.MaxCursors.Get(s.settings); {
	case s.portals[name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	case name != "" && named >= limit:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "too many open cursors: %s is %d", config.MaxCursors.Name(), limit).
			Hint("Close one, or start asof with a higher limit.")
	}
	p.madeIn, s.portals[name] = s.tx, p
	return nil
}

// ClosePortal ends a portal or a cursor, if there is one.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil && p.cursor != nil {
		p.cursor.close()
	}
	delete(s.portals, name)
}

func (s *Session) closePortals(which func(*portal) bool) {
	for name, p := range s.portals {
		if which(p) {
			s.ClosePortal(name)
		}
	}
}

func (s *Session) declare(ctx context.Context, stmt sql.Statement, n *ast.Declare, w result.Writer) (err error) {
	if s.Status() == result.Idle && !n.Hold {
		return sqlerr.New(sqlerr.NoActiveSQLTransaction, "DECLARE CURSOR can only be used in transaction blocks").Hint("Send BEGIN first, or declare it WITH HOLD.")
	}
	p := &portal{hold: n.Hold}
	if err := s.addPortal(n.Name.Name, p); err != nil {
		return err
	}
	stmt.AST = n.Query
	if p.cursor, err = s.openCursor(ctx, stmt, w); err != nil {
		s.ClosePortal(n.Name.Name)
		return err
	}
	p.Statement = &result.Statement{Returns: true, Columns: p.cursor.columns}
	return w.Complete("DECLARE CURSOR")
}

func (s *Session) fetch(ctx context.Context, stmt *ast.Fetch, w result.Writer) error {
	p, err := s.portal(stmt.Cursor.Name)
	if err != nil {
		return err
	}
	if p.cursor == nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "portal %q is not a cursor", stmt.Cursor.Name).Hint("FETCH reads what DECLARE has opened.")
	}
	tag, to := "FETCH", w
	if stmt.Move {
		tag, to = "MOVE", noRows{w}
	} else if err := w.Columns(p.cursor.columns); err != nil {
		return err
	}
	n, err := p.cursor.fetch(ctx, stmt.Count, to)
	if err != nil {
		return err
	}
	return w.Complete(fmt.Sprint(tag, " ", n))
}

type noRows struct{ result.Writer }

func (noRows) Rows(*vector.Batch) error { return nil }

func (s *Session) closeCursor(stmt *ast.CloseCursor, w result.Writer) error {
	if stmt.Cursor.Name == "" {
		s.closePortals(func(p *portal) bool { return p.cursor != nil })
		return w.Complete("CLOSE CURSOR ALL")
	}
	if _, err := s.portal(stmt.Cursor.Name); err != nil {
		return err
	}
	s.ClosePortal(stmt.Cursor.Name)
	return w.Complete("CLOSE CURSOR")
}
