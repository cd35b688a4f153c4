// Package debezium reads the change events that Debezium writes.
package debezium

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// JSON is the format 'debezium-json', as Kafka Connect's JsonConverter writes
// it, with or without schemas.
var JSON = format.Format{
	Name:    "debezium-json",
	Changes: true,
	Options: append([]connector.Option{
		decimalEncoding,
		{Key: "schema-include", Values: connector.Booleans, NoEffect: "a schema is detected in each message"},
		{Key: "timestamp-format.standard", Values: []string{"SQL", "ISO-8601"}, NoEffect: "timestamps are read in either form"},
		{Key: "encode.decimal-as-plain-number", Values: connector.Booleans, NoEffect: "this format is only read"},
		{Key: "encode.ignore-null-fields", Values: connector.Booleans, NoEffect: "this format is only read"},
	}, json.MapOptions...),
	Metadata:   metadataTypes(),
	NewDecoder: newDecoder,
}

var decimalEncoding = connector.Option{Key: "decimal-encoding", Values: []string{"string", "base64"}}

// The metadata of an event. The times come first.
const (
	metaChanged = iota
	metaIngested
	metaDatabase
	metaSchema
	metaTable
)

var metadataKeys = [...]string{
	metaChanged: "source.timestamp", metaIngested: "ingestion-timestamp",
	metaDatabase: "source.database", metaSchema: "source.schema", metaTable: "source.table",
}

func metadataType(key int) types.Type {
	if key < metaDatabase {
		return types.Of(types.Timestamptz)
	}
	return types.Of(types.Text)
}

func metadataTypes() map[string]types.Type {
	all := map[string]types.Type{}
	for i, key := range metadataKeys {
		all[key] = metadataType(i)
	}
	return all
}

type decoder struct {
	spec    format.Spec
	schemas schemaCache
	states  format.Pool[decoding]
}

func newDecoder(spec format.Spec) (format.Decoder, error) {
	for _, k := range spec.Key {
		if c := spec.Columns[k]; c.Metadata != "" {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "metadata column %q cannot be in the primary key", c.Name).
				Hint("A tombstone has no metadata, so it could not say which row to delete.")
		}
	}
	d := &decoder{spec: spec, schemas: schemaCache{columns: spec.Columns}}
	d.states.New = func() *decoding { return newDecoding(d) }
	return d, nil
}

// reads reports whether a column with the given metadata is decoded.
func (d *decoder) reads(key int) bool {
	return slices.ContainsFunc(d.spec.Read, func(c int) bool { return d.spec.Columns[c].Metadata == metadataKeys[key] })
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	state.begin(b)
	for r := range records {
		rows := b.Len
		if err := state.record(&records[r]); err != nil {
			b.Len, b.Changes = rows, b.Changes[:rows]
			state.dropUnfinished()
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(r), Err: err})
		}
		for range b.Len - rows {
			b.Records = append(b.Records, int32(r))
		}
	}
	state.end()
	d.states.Put(state)
}
