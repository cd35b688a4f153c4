// Package json is the format 'json': each record is an object, whose fields are
// a row's columns.
package json

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
)

// Format is the format 'json'.
var Format = format.Format{
	Name: "json",
	Options: slices.Concat([]connector.Option{
		failOnMissingField, timestampFormat, timestampUnit, ignoreNullFields,
		{Key: "encode.decimal-as-plain-number", Values: connector.Booleans, NoEffect: "decimals are always written as plain numbers"},
		{Key: "decode.json-parser.enabled", Values: connector.Booleans, NoEffect: "there is only one JSON parser"},
	}, MapOptions, format.SpellingOptions),
	NewDecoder: newDecoder,
	NewEncoder: newEncoder,
}

var (
	failOnMissingField = connector.Option{Key: "fail-on-missing-field", Default: "false", Values: connector.Booleans}
	timestampFormat    = connector.Option{Key: "timestamp-format.standard", Default: "SQL", Values: []string{"SQL", "ISO-8601"}}
	timestampUnit      = format.TimestampUnit
	ignoreNullFields   = connector.Option{Key: "encode.ignore-null-fields", Default: "false", Values: connector.Booleans}
	mapNullKeyMode     = connector.Option{Key: "map-null-key.mode", Default: "FAIL", Values: []string{"FAIL", "DROP", "LITERAL"}}
	mapNullKeyLiteral  = connector.Option{Key: "map-null-key.literal", Default: "null"}
)

var units = map[string]format.Unit{
	"s": format.Seconds, "ms": format.Milliseconds, "us": format.Microseconds, "ns": format.Nanoseconds,
}

// MapOptions lists the options that Flink gives every JSON format for writing maps.
var MapOptions = []connector.Option{mapNullKeyMode, mapNullKeyLiteral}
