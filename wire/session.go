package wire

import (
	"context"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql/types"
)

// Session runs the statements of one connection, and keeps its prepared
// statements, portals and transaction. Calls never overlap, and each returns
// soon after its ctx ends. Positions in errors are in the statement's text.
type Session interface {
	// Execute runs every statement in text, and calls nothing on w if there is none.
	Execute(ctx context.Context, text string, w result.Writer) error

	// Prepare takes the oids that the client has declared for the first parameters.
	Prepare(ctx context.Context, name, text string, oids []uint32) error
	Statement(name string) (*result.Statement, error)
	CloseStatement(name string)
	// Bind takes a value for each parameter, and keeps the slices.
	Bind(portal, statement string, arguments []types.Value, binary []bool) error
	Portal(name string) (result.Portal, error)
	ClosePortal(name string)
	// Run gives at most limit rows, if that is positive. It calls nothing on w
	// for an empty statement. last says that Sync is what follows.
	Run(ctx context.Context, portal string, limit int64, last bool, w result.Writer) (suspended bool, err error)
	// Sync commits what has run since the last one, unless a transaction block is open.
	Sync(ctx context.Context, w result.Writer) error

	// Fail comes before each error that the client is sent.
	Fail(w result.Writer)
	Status() result.Status
	Close()
}
