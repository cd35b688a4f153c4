// Package avro reads and writes Avro whose schemas are in a registry.
package avro

import (
	"cmp"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro/registry"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	confluentName = "avro-confluent"
	debeziumName  = "debezium-avro-confluent"
)

// Confluent is the format 'avro-confluent'.
var Confluent = format.Format{
	Name: confluentName,
	// Kafka Connect writes Debezium's types in plain rows too.
	Options: slices.Concat(options, slices.DeleteFunc(slices.Clone(debezium.Options), func(o connector.Option) bool {
		return o.Key != "infinity"
	})),
	Framing:      format.OnlyInMessages,
	ReadsHeaders: true,
	NewDecoder:   newDecoder,
	NewEncoder:   newEncoder,
}

// Debezium is the format 'debezium-avro-confluent'.
var Debezium = format.Format{
	Name:         debeziumName,
	Changes:      true,
	Options:      slices.Concat(options, debezium.Options),
	Metadata:     debezium.Metadata,
	Framing:      format.OnlyInMessages,
	ReadsHeaders: true,
	NewDecoder:   newEventDecoder,
	NewEncoder:   newEventEncoder,
}

var options = slices.Concat(registry.Options, []connector.Option{
	{Key: "subject"}, {Key: "schema-registry.subject"},
	{Key: "schema"}, {Key: "schema-registry.schema"},
})

// settings is a format's options, checked.
type settings struct {
	// prefix is what stands before their keys in a table's definition.
	prefix   string
	registry *registry.Client
	// subject is empty if neither an option nor a topic gives one.
	subject string
	// schema is the option of that name, or nil.
	schema     *node
	schemaText string
}

func parseSettings(name string, spec format.Spec) (_ *settings, err error) {
	s, side := &settings{prefix: name + "."}, "-value"
	if spec.IsKey {
		s.prefix, side = "key."+s.prefix, "-key"
	}
	get := func(key string) string { return cmp.Or(spec.Options[key], spec.Options["schema-registry."+key]) }
	if s.registry, err = registry.New(spec.Options, s.prefix, spec.Env); err != nil {
		return nil, err
	}
	if s.subject = get("subject"); s.subject == "" && spec.Topic != "" {
		s.subject = spec.Topic + side
	}
	if s.subject == "." || s.subject == ".." {
		return nil, connector.Option{Key: s.prefix + "subject"}.Invalid(s.subject)
	}
	if s.schemaText = get("schema"); s.schemaText == "" {
		return s, nil
	}
	if s.schema, err = parseSchema(s.schemaText); err == nil {
		err = s.schema.encodeDefaults(map[*node]bool{})
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option '%sschema' is not an Avro schema: %v", s.prefix, err)
	}
	return s, nil
}

// unfit returns the error for an option 'schema' that does not suit the table.
func (s *settings) unfit(why error) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "option '%sschema' does not fit the table: %w", s.prefix, why)
}
