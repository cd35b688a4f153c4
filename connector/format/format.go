// Package format holds the contracts between a connector, which moves bytes,
// and a format, which turns them into rows and back.
package format

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Format is one value of the 'format' option.
type Format struct {
	Name string
	// Changes is set if records carry updates and deletes.
	Changes bool
	// ReadsHeaders is set if the decoder looks at Record.Headers. For any other
	// format a connector may leave them out.
	ReadsHeaders bool
	// Options lists the format's options, without its name in front.
	Options []connector.Option
	// Metadata gives the type of each metadata key that the format can fill.
	Metadata map[string]types.Type
	// NewDecoder and NewEncoder check the spec. The second is nil for a format
	// that is only read.
	NewDecoder func(Spec) (Decoder, error)
	NewEncoder func(Spec) (Encoder, error)
	// Framing says how records lie in a file. If it is nil they are JSON values.
	Framing func(Spec) (*Framing, error)
}

// Spec describes the rows of a format.
type Spec struct {
	// Columns holds the physical columns that a record has, then or among them
	// the format's own metadata columns, with no "value." before their keys.
	Columns []connector.Column
	// Key lists the columns of the primary key.
	Key []int
	// Read lists the columns to decode, in rising order. Of a changing table
	// with a key, it includes the key.
	Read []int
	// Options has the format's name removed from the front of each key.
	Options connector.Options
	Env     connector.Env
	// Topic is the Kafka topic of the records, if the table has exactly one.
	Topic string
	// IsKey is set if the records are the keys of messages, and not their values.
	IsKey bool
}

// Record is one message or line.
type Record struct {
	// Key is nil if there is none. A nil Value is a tombstone.
	Key, Value []byte
	// Time is when the log took the record, in microseconds since 1970, or vector.NoTime.
	Time int64
	// Headers is nil if there are none. It is a pointer to keep a Record small.
	Headers *Headers
}

// Header is a named value that travels beside a record. A nil Value is null.
type Header struct{ Key, Value []byte }

// Headers lists a record's headers in order. A key may be repeated.
type Headers []Header

// Get returns the value of the last header with the given key. h may be nil.
func (h *Headers) Get(key string) (value []byte, ok bool) {
	if h != nil {
		for _, header := range slices.Backward(*h) {
			if string(header.Key) == key {
				return header.Value, true
			}
		}
	}
	return nil, false
}

// Decoder reads records. It is safe for concurrent use.
type Decoder interface {
	// Decode fills b, which is empty, as connector.Chunk.Decode does, with the
	// columns of Spec.Read. A record gives any number of rows; b.Records says
	// which gave each. Only a format with Changes sets b.Changes, and only such
	// a format looks at Key and Time. Any other gives no row for a tombstone.
	// Change.Unchanged numbers the columns as they lie in b.Cols.
	Decode(records []Record, b *vector.Batch)
}

// Encoder writes rows. It is safe for concurrent use.
type Encoder interface {
	// Encode returns a bytea vector, taken from b, with one record for each of
	// b's rows, each followed by suffix. It reads cols, which match Spec.Columns.
	// A row that cannot be written is marked with b.Fail and gets an empty record.
	Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector
}
