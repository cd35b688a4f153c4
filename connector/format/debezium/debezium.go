// Package debezium reads and writes Debezium's change events.
//
// Builder and Converter hold what events and their values mean, whatever their
// Encoding. The rest is the encoding of the format 'debezium-json'.
package debezium

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/changelog"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const jsonName = "debezium-json"

// JSON is the format 'debezium-json', as Kafka Connect's JsonConverter writes
// it, with or without schemas.
var JSON = format.Format{
	Name:         jsonName,
	Changes:      true,
	ReadsHeaders: true,
	Options:      slices.Concat(Options, changelog.Options, []connector.Option{decimalEncoding, schemaInclude}),
	Metadata:     Metadata,
	NewDecoder:   newDecoder,
	NewEncoder:   newEncoder,
}

// Options lists those that a Builder and a Converter read.
var Options = []connector.Option{flattened, infinity, binaryEncoding, placeholder}

var (
	flattened       = connector.Option{Key: "flattened", Values: connector.Booleans}
	infinity        = connector.Option{Key: "infinity", Default: "error", Values: []string{"error", "clamp"}}
	binaryEncoding  = connector.Option{Key: "binary-encoding", Values: []string{"base64", "base64-url-safe", "hex"}}
	placeholder     = connector.Option{Key: "unavailable-value-placeholder", Default: "__debezium_unavailable_value"}
	schemaInclude   = connector.Option{Key: "schema-include", Values: connector.Booleans, NoEffect: "a schema is detected in each message"}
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

var envelope = changelog.Envelope{
	Insert:    [2]string{`{"before":null,"after":`, `,"op":"c"}`},
	Delete:    [2]string{`{"before":`, `,"after":null,"op":"d"}`},
	Truncate:  `{"before":null,"after":null,"op":"t"}`,
	QuoteJSON: true,
}

func newEncoder(spec format.Spec) (format.Encoder, error) {
	// Each of these would keep the table from reading what it wrote.
	for _, o := range []connector.Option{schemaInclude, flattened, binaryEncoding} {
		if value := o.Get(spec.Options); value != "" && value != "false" && value != "base64" {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a table with '%s.%s' = '%s' can be read but not written", jsonName, o.Key, value).
				Hint("Leave the option out.")
		}
	}
	return envelope.NewEncoder(spec)
}
