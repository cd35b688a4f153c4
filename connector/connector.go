// Package connector holds the contracts between a job and the outside systems
// that it reads and writes. Each system has a package of its own below this one.
package connector

import (
	"io"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/sql/types"
)

// Connector is one value of the 'connector' option. Its functions check a table
// and do no I/O. Either is nil if the connector does not go that way.
type Connector struct {
	Name string
	// Check refuses a definition that is wrong whichever way it is used: an
	// unknown option or metadata key, a bad value, a missing key. It returns a
	// notice for each option that it accepts and that has no effect.
	Check  func(Table, Env) (notices []string, err error)
	Source func(Table, Env) (Source, error)
	Sink   func(Table, Env) (Sink, error)
}

// Table is a table's definition, as far as a connector needs it.
type Table struct {
	Name string
	// Columns leaves out the computed ones. A sink is given those that are not
	// Virtual, in this order.
	Columns []Column
	// Key lists the columns of the primary key.
	Key []int
	// Options leaves out 'connector' and those that the engine handles:
	// 'on-error', 'join.*', 'scan.watermark.*'.
	Options Options
}

// Column is a physical or metadata column.
type Column struct {
	// Name is spelled as it was declared.
	Name    string
	Type    types.Type
	NotNull bool
	// Metadata is the key of a metadata column, and empty for a physical one.
	Metadata string
	// Virtual marks a metadata column that is never written.
	Virtual bool
}

// Env is what the process lends to a connector.
type Env struct {
	// FileRoot is the directory that relative paths start from and that no path
	// may leave. If empty, paths are relative to the working directory and free.
	FileRoot string
	// Private has the resolved paths of files and directories that no path may enter.
	Private []string
	// FS is the disk that sinks write to, or nil for the real one.
	FS vfs.FS
	// Stdout is where the print connector writes. It is safe for concurrent use.
	Stdout io.Writer
	Log    *slog.Logger
	// MaxRecordSize and MaxNesting bound a record. Errors name their settings,
	// limits.record-size and limits.nesting-depth.
	MaxRecordSize int
	MaxNesting    int
	// BufferSize, unless it is 0, is about the most that a reader should fetch ahead, or a writer have on its way.
	BufferSize int64
}

// Options is a table's WITH list.
type Options map[string]string
