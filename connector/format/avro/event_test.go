package avro_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// envelopeOf returns a schema as Confluent's converter makes one for Debezium.
func envelopeOf(fields ...string) string {
	return `{"type":"record","name":"Envelope","namespace":"shop.public.customers","fields":[
		{"name":"before","type":["null",` + recordOf("Value", fields...) + `],"default":null},
		{"name":"after","type":["null","Value"],"default":null},
		{"name":"source","type":{"type":"record","name":"Source","namespace":"io.debezium.connector.postgresql","fields":[
			{"name":"ts_ms","type":"long"},
			{"name":"snapshot","type":[{"type":"string","connect.name":"io.debezium.data.Enum"},"null"],"default":"false"},
			{"name":"table","type":"string","default":"customers"},
			{"name":"lsn","type":["null","long"],"default":null}]}},
		{"name":"transaction","type":["null",` + recordOf("event.block", "id", `"string"`) + `],"default":null},
		{"name":"op","type":"string"},
		{"name":"ts_ms","type":["null","long"],"default":null}]}`
}

func (r registered) event(op, before, after string) format.Record {
	return r.record(fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"ts_ms":5,"lsn":77},"ts_ms":6}`, op, before, after))
}

func keyed(key []byte, r format.Record) format.Record {
	r.Key = key
	return r
}

func (s *site) customers(more ...connector.Column) format.Spec {
	spec := s.spec(append([]connector.Column{Column("id", Int4), notNull("name", Text)}, more...)...)
	spec.Key = []int{0}
	return spec
}

var customer = []string{"id", `"int"`, "name", `"string"`}

func TestEventsChangeAKeyedTable(t *testing.T) {
	s := newSite(t)
	r, key := s.register(envelopeOf(customer...)), s.register(recordOf("Key", "id", `"int"`))
	b := decodeAs(t, avro.Debezium, s.customers(),
		r.record(`{"op":"r","after":{"id":1,"name":"a"},"source":{"ts_ms":4,"snapshot":"last"}}`),
		r.event("u", `null`, `{"id":1,"name":"b"}`),
		r.event("u", `{"id":1,"name":"b"}`, `{"id":2,"name":"b"}`),
		r.event("d", `{"id":2,"name":""}`, `null`),
		keyed(key.raw(3).Value, format.Record{}),
		keyed(s.register(`"long"`).raw(4).Value, format.Record{}),
		keyed([]byte(`{"id":5}`), format.Record{}),
		keyed(s.register(recordOf("Key", "other", `"int"`)).raw(6).Value, format.Record{}),
		r.event("t", `null`, `null`),
		r.event("m", `null`, `null`),
		r.event("x", `null`, `null`),
		r.event("c", `null`, `null`),
		keyed(key.raw().Value, format.Record{}),
		key.raw(1),
		s.register(`"int"`).raw(1))
	expect(t, b, "+I 1|a", "+I 1|b", "-U 1|NULL", "+U 2|b", "-D 2|NULL", "-D 3|NULL", "-D 4|NULL", "-D 5|NULL", "-T NULL|NULL",
		`error: field "op"`, `error: no row in "after"`, "error: in the message's key", "error: is not a Debezium event", "error: is not a record")
	assert.Equal(t, []vector.Change{{Phase: vector.SnapshotLast, Time: 4000}, {Existed: true, Time: 5000}}, b.Changes[:2])
}

func TestEventsWithoutAKeyNeedTheWholeOldRow(t *testing.T) {
	s := newSite(t)
	r := s.register(envelopeOf("id", `"int"`, "name", `"string"`, "price", decimal(5, 2)))
	key := s.register(recordOf("Key", "id", `"int"`)).raw(1).Value
	spec := s.customers()
	spec.Key = nil
	whole, filled := `{"id":1,"name":"a","price":"\u0000"}`, `{"id":1,"name":"","price":"\u0000"}`
	expect(t, decodeAs(t, avro.Debezium, spec,
		r.event("u", whole, filled), keyed(key, r.event("d", whole, `null`)),
		keyed(key, r.event("d", filled, `null`)), keyed([]byte(`{"id":1}`), r.event("d", filled, `null`)), r.event("u", `null`, whole)),
		"-U 1|a", "+U 1|", "-D 1|a", "error: REPLICA IDENTITY FULL", "error: REPLICA IDENTITY FULL", "error: REPLICA IDENTITY FULL")
}

func TestEventsGiveMetadata(t *testing.T) {
	s := newSite(t)
	spec := s.customers(Metadata("source.timestamp", types.Of(types.Timestamp)), Metadata("ingestion-timestamp", types.Of(types.Timestamp)),
		Metadata("source.table", Text), Metadata("source.database", Text), Metadata("source.properties", types.MapOf(Text, Text)))
	expect(t, decodeAs(t, avro.Debezium, spec, s.register(envelopeOf(customer...)).event("c", `null`, `{"id":1,"name":"a"}`)),
		`+I 1|a|1970-01-01 00:00:00.005|1970-01-01 00:00:00.006|customers|NULL|{"lsn": "77", "snapshot": "false", "table": "customers", "ts_ms": "5"}`)
}

func TestUnchangedLargeValuesAreMarked(t *testing.T) {
	s := newSite(t)
	const placeholder = "__debezium_unavailable_value"
	var numbers []string
	for _, c := range placeholder {
		numbers = append(numbers, fmt.Sprint(c))
	}
	r := s.register(envelopeOf("id", `"int"`, "name", `"string"`, "raw", `"bytes"`, "doc", connect("string", "io.debezium.data.Json"),
		"tags", arrayOf(`"string"`), "counts", arrayOf(`"int"`), "more", arrayOf(`"string"`)))
	spec := s.customers(Column("raw", Bytea), Column("doc", jsonb), Column("tags", types.ArrayOf(Text)), Column("counts", types.ArrayOf(Int4)), Column("more", jsonb))
	after := fmt.Sprintf(`{"id":1,"name":%[1]q,"raw":%[1]q,"doc":%[1]q,"tags":[%[1]q],"counts":[%[2]s],"more":[%[1]q]}`, placeholder, strings.Join(numbers, ","))
	b := decodeAs(t, avro.Debezium, spec, r.event("u", `null`, after))
	expect(t, b, "+I 1|NULL|NULL|NULL|NULL|NULL|NULL")
	assert.Equal(t, &vector.Bitmap{0b1111110}, b.Changes[0].Unchanged)
}

func TestEventsShowTheSourceTablesShape(t *testing.T) {
	s := newSite(t)
	old, wider := s.register(envelopeOf(customer...)), s.register(envelopeOf("id", `"long"`, "name", `"string"`, "price", nullOr(decimal(5, 2))))
	b := decodeAs(t, avro.Debezium, s.customers(),
		wider.event("d", `{"id":1,"name":"","price":null}`, `null`), old.event("c", `null`, `{"id":1,"name":"a"}`),
		old.event("c", `null`, `{"id":2,"name":"b"}`), wider.event("c", `null`, `{"id":3,"name":"c","price":null}`))
	assert.Equal(t, []vector.Shape{
		{Record: 1, Fields: []vector.Field{{Name: "id", Type: Int4}, {Name: "name", Type: Text}}},
		{Record: 3, Fields: []vector.Field{{Name: "id", Type: Int8}, {Name: "name", Type: Text}, {Name: "price", Type: types.DecimalOf(5, 2)}}},
	}, b.Shapes)
}

func TestFlattenedRowsAreEventsToo(t *testing.T) {
	s := newSite(t)
	r := s.register(recordOf("Value", "id", `"int"`, "name", nullOr(`"string"`), "__deleted", nullOr(`"string"`), "__source_ts_ms", `"long"`))
	b := decodeAs(t, avro.Debezium, s.customers(),
		r.record(`{"id":1,"name":"a","__deleted":"false","__source_ts_ms":2}`), r.record(`{"id":1,"name":null,"__deleted":"true","__source_ts_ms":3}`))
	expect(t, b, "+I 1|a", "-D 1|NULL")
	assert.EqualValues(t, 3000, b.Changes[1].Time)
}

func TestEventsInThePlainFormatNameTheRightOne(t *testing.T) {
	s := newSite(t)
	event := s.register(envelopeOf(customer...)).event("c", `null`, `{"id":1,"name":"a"}`)
	expect(t, decode(t, s.customers(), event), "error: Use the format 'debezium-avro-confluent'")
}

func TestChangesAreWrittenAsFlinkWritesThem(t *testing.T) {
	s := newSite(t)
	spec := s.customers()
	in := Batch(spec.Columns, []string{"1", "a"}, []string{"1", "a"}, []string{"1", "b"}, []string{"1", "b"}, []string{"NULL", "NULL"})
	for _, kind := range []vector.ChangeKind{vector.Insert, vector.UpdateBefore, vector.UpdateAfter, vector.Delete, vector.Truncate} {
		in.Changes = append(in.Changes, vector.Change{Kind: kind})
	}
	records := encode(t, avro.Debezium, spec, in)
	require.Empty(t, in.Failures)
	for i, want := range []string{
		`{"before":null,"after":{"id":1,"name":"a"},"op":"c"}`, `{"before":{"id":1,"name":"a"},"after":null,"op":"d"}`,
		`{"before":null,"after":{"id":1,"name":"b"},"op":"c"}`, `{"before":{"id":1,"name":"b"},"after":null,"op":"d"}`,
		`{"before":null,"after":null,"op":"t"}`,
	} {
		assert.JSONEq(t, want, s.read(records[i].Value))
	}
	expect(t, decodeAs(t, avro.Debezium, spec, records...), "+I 1|a", "-D 1|NULL", "+I 1|b", "-D 1|NULL", "-T NULL|NULL")

	spec.Options["schema"] = recordOf("E", "op", `"string"`, "ts_ms", nullOr(`"long"`), "after", `[`+recordOf("V", customer...)+`,"null"]`, "before", nullOr(`"V"`))
	assert.JSONEq(t, `{"op":"c","ts_ms":null,"after":{"id":1,"name":"a"},"before":null}`, s.read(encode(t, avro.Debezium, spec, in)[0].Value))
}
