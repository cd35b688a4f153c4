package ast

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Parameter is $1, $2 and so on. All those of one number share an Argument.
type Parameter struct {
	Pos      sqlerr.Pos
	Number   int
	Argument *Argument
}

// Argument is what a parameter stands for. Whoever prepares the statement
// fills it in before each planning, and a plan keeps no link to it.
type Argument struct {
	State ArgumentState
	// Type is Unknown until it is declared, or planning infers it.
	Type  types.Type
	Value types.Value
	// Uses counts the places where the parameter is written.
	Uses int
}

// ArgumentState says how much is known of an Argument.
type ArgumentState uint8

// The states of an Argument.
const (
	Absent  ArgumentState = iota // the statement was not prepared
	Awaited                      // it is planned only to learn its types
	Given
	Deferred // it has a type, and the plan is for any value of that
)

// Access is READ ONLY or READ WRITE, if either was written.
type Access uint8

// The values of Access.
const (
	SameAccess Access = iota
	ReadOnly
	ReadWrite
)

// Begin is BEGIN or START TRANSACTION.
type Begin struct {
	Pos    sqlerr.Pos
	Access Access
}

// SetTransaction is SET TRANSACTION, or with Default, SET SESSION CHARACTERISTICS AS TRANSACTION.
type SetTransaction struct {
	Pos     sqlerr.Pos
	Access  Access
	Default bool
}

// EndTransaction is COMMIT or ROLLBACK. A bare END is an EndStatementSet.
type EndTransaction struct {
	Pos    sqlerr.Pos
	Commit bool
}

// Declare is DECLARE Name CURSOR FOR Query, which is a *Select or a *Subscribe.
type Declare struct {
	Pos   sqlerr.Pos
	Name  Ident
	Hold  bool
	Query Statement
}

// Fetch is FETCH, or MOVE. Count is positive, and the greatest int64 for ALL.
type Fetch struct {
	Pos    sqlerr.Pos
	Cursor Ident
	Count  int64
	Move   bool
}

// CloseCursor is CLOSE. Cursor is zero for ALL.
type CloseCursor struct {
	Pos    sqlerr.Pos
	Cursor Ident
}

// Deallocate is DEALLOCATE. Name is zero for ALL.
type Deallocate struct {
	Pos  sqlerr.Pos
	Name Ident
}

// DiscardAll is DISCARD ALL.
type DiscardAll struct{ Pos sqlerr.Pos }

// Copy is COPY Table (Columns) FROM STDIN if From is set, and else COPY (Query)
// TO STDOUT. Query is a *Select or a *Subscribe; Table is then set if the
// statement named a table and no columns.
type Copy struct {
	Pos     sqlerr.Pos
	From    bool
	Table   *TableRef
	Columns []Ident
	Query   Statement
	Options []CopyOption
}

// Subscribe is SUBSCRIBE [TO] Table.
type Subscribe struct {
	Pos   sqlerr.Pos
	Table *TableRef
}

// CopyOption is an option of COPY under its present name, in lower case. One
// that was written with no value has "true". Columns holds "*" for all of them.
type CopyOption struct {
	Pos     sqlerr.Pos
	Name    string
	Value   string
	Columns []string
}

func (e *Parameter) Position() sqlerr.Pos      { return e.Pos }
func (s *Begin) Position() sqlerr.Pos          { return s.Pos }
func (s *SetTransaction) Position() sqlerr.Pos { return s.Pos }
func (s *EndTransaction) Position() sqlerr.Pos { return s.Pos }
func (s *Declare) Position() sqlerr.Pos        { return s.Pos }
func (s *Fetch) Position() sqlerr.Pos          { return s.Pos }
func (s *CloseCursor) Position() sqlerr.Pos    { return s.Pos }
func (s *Deallocate) Position() sqlerr.Pos     { return s.Pos }
func (s *DiscardAll) Position() sqlerr.Pos     { return s.Pos }
func (s *Copy) Position() sqlerr.Pos           { return s.Pos }
func (s *Subscribe) Position() sqlerr.Pos      { return s.Pos }

func (*Parameter) expr()           {}
func (*Begin) statement()          {}
func (*SetTransaction) statement() {}
func (*EndTransaction) statement() {}
func (*Declare) statement()        {}
func (*Fetch) statement()          {}
func (*CloseCursor) statement()    {}
func (*Deallocate) statement()     {}
func (*DiscardAll) statement()     {}
func (*Copy) statement()           {}
func (*Subscribe) statement()      {}
