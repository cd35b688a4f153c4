// Package avro reads and writes Avro whose schemas are in a registry.
package avro

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Confluent is the format 'avro-confluent'.
var Confluent = format.Format{Name: "avro-confluent", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format avro-confluent is not supported")
}}

// Debezium is the format 'debezium-avro-confluent'.
var Debezium = format.Format{Name: "debezium-avro-confluent", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format debezium-avro-confluent is not supported")
}}
