package debezium

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
)

// Encoding reads events as one Kafka Connect converter writes them, for the
// Builder that says what they mean. Its methods are about the record last opened.
type Encoding interface {
	// Bind is called for an image before its first Read, and whenever its Out has changed.
	Bind(to *Image)
	// Open checks a record's whole value, which is not empty, and describes it in
	// e. It may call Builder.ReadBefore and Builder.ReadAfter on the way.
	Open(r *format.Record, e *Event) error
	// Read appends a value to each of an image's columns, and counts those that
	// have no field, which get NULL. A NULL in a column that is NotNull or in the
	// Key is a sqlerr.NotNullViolation. After an error the columns may be uneven.
	// The part is Before or After, and the event has it.
	Read(part Part, to *Image) (missing int, err error)
	// ReadKey is like Read for the key of a record, which is not empty and may not
	// have been opened. It reports whether the key has all of the image's columns.
	ReadKey(r *format.Record, to *Image) (found bool, err error)
	// OnlyKeyInBefore reports whether Before is what Postgres's default replica
	// identity gives: the fields of the record's key, and beside them only nulls
	// and the zero values that stand in for them in NOT NULL columns.
	OnlyKeyInBefore(r *format.Record) bool
	// Fields returns the source table's columns, or nil if the record does not show
	// them. read is set after a Read of a whole row, and otherwise only a schema
	// can show them. It is called for each record that has an After, and so should
	// return the same slice for as long as they stay the same.
	Fields(read bool) []vector.Field
}

// Part is one of the rows of an event.
type Part uint8

// The parts.
const (
	Before Part = iota
	After
)

// Images is how many images a Builder has.
const Images = 3

const (
	rowImage = iota // the batch
	keyImage        // the primary key alone
	oldImage        // a Before, for the values that After leaves out
)

// Image is a set of columns that a row is read into.
type Image struct {
	// ID is below Images, so that an Encoding can keep a reader for each.
	ID int
	// Columns is Spec.Columns, but for which of them are NotNull.
	Columns []connector.Column
	// Read lists the physical columns to fill, and Key those that must have values.
	Read, Key []int
	// Out has the vector of each of those at its index in Columns.
	Out []*vector.Vector
	// Rows is how many rows the vectors have before a Read.
	Rows int
}

func newImage(id int, spec *format.Spec, read []int) *Image {
	m := &Image{ID: id, Columns: slices.Clone(spec.Columns), Key: spec.Key, Out: make([]*vector.Vector, len(spec.Columns))}
	for _, c := range read {
		if spec.Columns[c].Metadata == "" {
			m.Read = append(m.Read, c)
		}
	}
	if id == rowImage {
		return m
	}
	// Beside a key, a Before may hold nulls in columns that allow none.
	for i := range m.Columns {
		m.Columns[i].NotNull = false
	}
	for _, c := range m.Read {
		m.Out[c] = vector.New(m.Columns[c].Type)
	}
	return m
}

// emptied takes the last row out of an image that has vectors of its own.
func (m *Image) emptied() *Image {
	for _, c := range m.Read {
		m.Out[c].Truncate(0)
	}
	return m
}
