// Package result is how the engine hands the outcome of statements to a client.
package result

import (
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Writer receives the outcome of each statement in a text: for a query, Columns
// and any number of Rows; then, for every statement that succeeds, Complete.
// Calls never overlap. An error from the writer ends the statement.
type Writer interface {
	Columns(columns []types.Column) error
	// Rows borrows b until it returns. An empty batch says that the next may be long in coming.
	Rows(b *vector.Batch) error
	// Complete gives Postgres's command tag, such as "SELECT 3".
	Complete(tag string) error
	// Notice passes on a message that is no failure. It is a warning if its code is sqlerr.Warning.
	Notice(notice *sqlerr.Error)
}
