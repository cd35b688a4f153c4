// Package mysql reads the JSON that Canal and Maxwell make of MySQL's binary log.
// In both, "data" holds whole rows and "old" the earlier values of the columns that
// an update changed.
package mysql

import (
	"regexp"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/changelog"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Dialect is what sets one producer's messages apart.
type Dialect struct {
	// Name is the format's, and Producer the name of the program.
	Name, Producer string
	// Actions gives the meaning of each value of the field "type".
	Actions map[string]Action
	// Lists is set if "data" and "old" are arrays of rows.
	Lists bool
	// Strings is set if every value is a string.
	Strings bool
	// TimeField has the time of a change. It and all times in Metadata count Unit.
	TimeField string
	Unit      format.Unit
	// DDLField, if there is one, is true in a message that has no rows.
	DDLField string
	// TypesField, if there is one, gives the MySQL type of each column.
	TypesField string
	// OwnField is one that the producer writes and Flink does not.
	OwnField string
	Metadata []Metadata
	// Output is how changes are written.
	Output changelog.Envelope
}

// Action is what a message does.
type Action uint8

// The actions.
const (
	Insert Action = iota + 1
	Update
	Delete
	Truncate
	Snapshot // inserts rows that were there before the log
	Ignore
)

// Metadata is a key, and the field of a message that has its value.
type Metadata struct {
	Key, Field string
	Type       types.Type
}

var (
	databaseInclude = connector.Option{Key: "database.include"}
	tableInclude    = connector.Option{Key: "table.include"}
	zeroDates       = connector.Option{Key: "zero-dates", Default: "error", Values: []string{"error", "null"}}
)

// Format returns the format of a dialect.
func (d *Dialect) Format() format.Format {
	metadata := map[string]types.Type{}
	for _, m := range d.Metadata {
		metadata[m.Key] = m.Type
	}
	return format.Format{
		Name: d.Name, Changes: true, Metadata: metadata, NewDecoder: d.newDecoder, NewEncoder: d.Output.NewEncoder,
		Options: slices.Concat([]connector.Option{databaseInclude, tableInclude, zeroDates}, changelog.Options),
	}
}

type decoder struct {
	dialect *Dialect
	spec    format.Spec
	// include has the patterns for the database and the table. Nil takes all.
	include [2]*regexp.Regexp
	states  format.Pool[decoding]
}

func (d *Dialect) newDecoder(spec format.Spec) (format.Decoder, error) {
	dec := &decoder{dialect: d, spec: spec}
	for i, o := range []connector.Option{databaseInclude, tableInclude} {
		pattern, ok := spec.Options[o.Key]
		if !ok {
			continue
		}
		_, err := regexp.Compile(pattern)
		if err == nil {
			dec.include[i], err = regexp.Compile(`^(?:` + pattern + `)$`)
		}
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value '%s' for option '%s.%s': %w", pattern, d.Name, o.Key, err).
				Hint("It is a regular expression for the whole name, without lookaround or backreferences.")
		}
	}
	dec.states.New = func() *decoding { return newDecoding(dec) }
	return dec, nil
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	state.begin(b)
	for r := range records {
		rows := b.Len
		if err := state.record(&records[r]); err != nil {
			b.Len, b.Changes = rows, b.Changes[:rows]
			for _, v := range b.Cols {
				v.Truncate(rows)
			}
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(r), Err: err})
		}
		state.shapes.Note(b, r, state.fields)
		for range b.Len - rows {
			b.Records = append(b.Records, int32(r))
		}
	}
	state.batch = nil
	state.scanner.Shrink()
	d.states.Put(state)
}
