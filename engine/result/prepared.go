package result

import (
	"context"
	"io"

	"github.com/asofdb/asof/sql/types"
)

// Statement describes a prepared statement.
type Statement struct {
	Text       string
	Parameters []types.Type
	// OIDs has each parameter's type as the client declared it, or else as it was inferred.
	OIDs []uint32
	// Returns is set if the statement has a result, which then has Columns.
	Returns bool
	Columns []types.Column
}

// Portal describes a statement that has its arguments, or a cursor.
type Portal struct {
	*Statement
	// Binary says which columns the client wants in the binary format. It is empty for none.
	Binary []bool
}

// Status says where a session stands, by the protocol's letter for it.
type Status byte

// The values of Status.
const (
	Idle              Status = 'I'
	InTransaction     Status = 'T'
	FailedTransaction Status = 'E'
)

// Copier is a Writer whose client can take part in COPY.
type Copier interface {
	Writer
	// CopyIn asks for the data, which ends with io.EOF if the client sends it all.
	// The reader is valid until ctx or the statement ends.
	CopyIn(ctx context.Context, binary bool, columns int) io.Reader
	// CopyOut announces data, which CopyData then sends, a row at a time. An
	// empty batch of Rows sends it on its way, and Complete ends it.
	CopyOut(binary bool, columns int) error
	CopyData(row []byte)
}
