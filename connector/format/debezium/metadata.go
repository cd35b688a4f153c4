package debezium

import (
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/types"
)

type metadataKey struct {
	name string
	typ  types.Type
	// from lists the attributes that only this key needs.
	from  []Attribute
	value func(*Event) types.Value
}

const propertiesKey = "source.properties"

var propertiesType = types.MapOf(types.Of(types.Text), types.Of(types.Text))

var metadataKeys = []metadataKey{
	{"source.timestamp", types.Of(types.Timestamptz), nil, func(e *Event) types.Value { return e.changed.value() }},
	{"ingestion-timestamp", types.Of(types.Timestamptz), []Attribute{ingestedMillis, ingestedMicros}, func(e *Event) types.Value { return e.ingested.value() }},
	nameKey("source.database", databaseName),
	nameKey("source.schema", schemaName),
	nameKey("source.table", tableName),
	{propertiesKey, propertiesType, nil, (*Event).propertyMap},
	{"schema", types.Of(types.Text), nil, func(e *Event) types.Value { return types.Value{Bytes: e.Schema, Null: e.Schema == nil} }},
}

func nameKey(name string, a Attribute) metadataKey {
	return metadataKey{name, types.Of(types.Text), []Attribute{a}, func(e *Event) types.Value { return e.valueOf(e.names[a-databaseName]) }}
}

func (s stamp) value() types.Value { return types.Value{Int: s.micros, Null: !s.known} }

func (e *Event) valueOf(s span) types.Value {
	return types.Value{Bytes: e.text[s.from:s.to], Null: !s.valid}
}

func (e *Event) propertyMap() types.Value {
	e.properties = types.FinishMap(e.properties, 0, propertiesType)
	return types.Value{Bytes: e.properties, Null: len(e.properties) == 0}
}

// Metadata is the format.Format.Metadata of Debezium's events in any encoding.
var Metadata = func() map[string]types.Type {
	all := map[string]types.Type{}
	for _, key := range metadataKeys {
		all[key.name] = key.typ
	}
	return all
}()

// metadataColumn is one that is read.
type metadataColumn struct {
	*metadataKey
	at     int // in the batch
	column *connector.Column
}

func metadataColumns(spec *format.Spec) (columns []metadataColumn) {
	for at, c := range spec.Read {
		if i := slices.IndexFunc(metadataKeys, func(key metadataKey) bool { return key.name == spec.Columns[c].Metadata }); i >= 0 {
			columns = append(columns, metadataColumn{&metadataKeys[i], at, &spec.Columns[c]})
		}
	}
	return columns
}

// Attribute returns what a field means, or NoAttribute if nothing needs it. Its
// path is like "op" or "source.ts_ms". In a flat row only names that start with
// two underscores, like "__deleted", are attributes.
func (b *Builder) Attribute(path string) Attribute {
	a := Attribute(max(0, slices.IndexFunc(attributes[:], func(paths []string) bool { return slices.Contains(paths, path) })))
	if a >= ingestedMillis && !slices.ContainsFunc(b.metadata, func(m metadataColumn) bool { return slices.Contains(m.from, a) }) {
		return NoAttribute
	}
	return a
}

// ReadsProperties reports whether Event.AddProperty is wanted.
func (b *Builder) ReadsProperties() bool {
	return slices.ContainsFunc(b.metadata, func(m metadataColumn) bool { return m.name == propertiesKey })
}
