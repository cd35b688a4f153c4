// Package storage is where checkpoints are kept: objects that are written once,
// whole, under names with slashes.
package storage

import (
	"context"
	"io"
)

// Storage is an object store. It is safe for concurrent use, by several
// processes too, and what one call did is seen by all later ones.
type Storage interface {
	// Create stores what write produces, atomically and durably. If the name is
	// taken the error is fs.ErrExist. After any other error the object may be
	// there or not, but is never there in part.
	Create(ctx context.Context, name string, write func(io.Writer) error) error
	// Open returns an object and its size. If there is none the error is fs.ErrNotExist.
	Open(ctx context.Context, name string) (io.ReadCloser, int64, error)
	// List returns the last elements of the names directly under folder, sorted.
	// They include folders, and what an interrupted Create left: its object's
	// name with a further suffix that starts with a dot.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes an object, or a folder that is empty. It is no error if
	// there is none. A crash may undo it.
	Delete(ctx context.Context, name string) error
	// Locate returns where an object is, in words for the user.
	Locate(name string) string
}
