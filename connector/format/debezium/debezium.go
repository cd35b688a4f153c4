// Package debezium reads and writes Debezium's change events.
//
// Builder and Converter hold what events and their values mean, whatever their
// Encoding. The rest is the encoding of the format 'debezium-json'.
package debezium

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
)

const jsonName = "debezium-json"

// JSON is the format 'debezium-json', as Kafka Connect's JsonConverter writes
// it, with or without schemas.
var JSON = format.Format{
	Name:    jsonName,
	Changes: true,
	Options: slices.Concat(Options, json.MapOptions, []connector.Option{
		decimalEncoding,
		{Key: "schema-include", Values: connector.Booleans, NoEffect: "a schema is detected in each message"},
		{Key: "timestamp-format.standard", Values: []string{"SQL", "ISO-8601"}, NoEffect: "timestamps are read in either form"},
		{Key: "encode.decimal-as-plain-number", Values: connector.Booleans, NoEffect: "this format is only read"},
		{Key: "encode.ignore-null-fields", Values: connector.Booleans, NoEffect: "this format is only read"},
	}),
	Metadata:   Metadata,
	NewDecoder: newDecoder,
}

// Options lists those that a Builder and a Converter read.
var Options = []connector.Option{flattened, infinity, binaryEncoding, placeholder}

var (
	flattened       = connector.Option{Key: "flattened", Values: connector.Booleans}
	infinity        = connector.Option{Key: "infinity", Default: "error", Values: []string{"error", "clamp"}}
	binaryEncoding  = connector.Option{Key: "binary-encoding", Values: []string{"base64", "base64-url-safe", "hex"}}
	placeholder     = connector.Option{Key: "unavailable-value-placeholder", Default: "__debezium_unavailable_value"}
	decimalEncoding = connector.Option{Key: "decimal-encoding", Values: []string{"string", "base64"}}
)

type decoder struct {
	spec    format.Spec
	schemas schemaCache
	states  format.Pool[jsonEncoding]
}

func newDecoder(spec format.Spec) (format.Decoder, error) {
	if err := Check(jsonName, spec); err != nil {
		return nil, err
	}
	d := &decoder{spec: spec, schemas: schemaCache{columns: spec.Columns, flat: flattened.Get(spec.Options) == "true"}}
	d.states.New = func() *jsonEncoding { return newJSONEncoding(d) }
	return d, nil
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	state.builder.Decode(records, b)
	state.value.Shrink()
	state.messageKey.scanner.Shrink()
	d.states.Put(state)
}
