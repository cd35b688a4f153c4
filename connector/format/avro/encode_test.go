package avro_test

import (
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

func encode(t testing.TB, f format.Format, spec format.Spec, b *vector.Batch) (records []format.Record) {
	e, err := f.NewEncoder(spec)
	require.NoError(t, err)
	out := e.Encode(b, b.Cols, "")
	for row := range b.Len {
		records = append(records, format.Record{Value: out.Bytes(row), Time: vector.NoTime})
	}
	return records
}

// everyType has columns, and two rows of them beside one of NULLs.
func everyType() (columns []connector.Column, rows [][]string) {
	rows = make([][]string, 3)
	for _, c := range []struct {
		name      string
		typ       types.Type
		low, high string
	}{
		{"bool", Bool, "f", "t"},
		{"int2", Int2, "-32768", "32767"},
		{"int4", Int4, "-2147483648", "2147483647"},
		{"int8", Int8, "-9223372036854775808", "9223372036854775807"},
		{"float4", float4, "-Infinity", "0.1"},
		{"float8", Float8, "NaN", "1e+300"},
		{"narrow", types.DecimalOf(5, 2), "-1.28", "1.28"},
		{"wide", types.DecimalOf(38, 0), "-" + strings.Repeat("9", 38), "0"},
		{"numeric", numeric, "NaN", "1.500"},
		{"text", Text, "", strings.Repeat("é", 100)},
		{"bytea", Bytea, `\x`, `\x00ff`},
		{"date", date, "0001-01-01", "9999-12-31"},
		{"millis", Scaled(types.Time, 3), "00:00:00", "23:59:59.999"},
		{"micros", types.Of(types.Time), "00:00:00.000001", "24:00:00"},
		{"stamp", Scaled(types.Timestamp, 3), "0001-01-01 00:00:00", "1969-12-31 23:59:59.999"},
		{"zoned", types.Of(types.Timestamptz), "1969-12-31 23:59:59.999999+00", "9999-12-31 23:59:59.999999+00"},
		{"span", interval, "-1 mons +2 days", "00:00:00.000001"},
		{"doc", jsonb, "null", `{"a": [1]}`},
		{"id", uuid, id, id},
		{"list", types.ArrayOf(types.ArrayOf(date)), "{}", "{{2026-01-01,NULL}}"},
		{"pairs", types.MapOf(Int4, Text), "{}", `{"2": null, "10": "a"}`},
		{"a", types.RowOf(field("b", types.RowOf(field("c", Int4)))), "()", "(\"(1)\")"},
		{"a_b", types.RowOf(field("d", Text)), "()", "(x)"},
	} {
		columns = append(columns, Column(c.name, c.typ))
		rows[0], rows[1], rows[2] = append(rows[0], c.low), append(rows[1], c.high), append(rows[2], "NULL")
	}
	return columns, rows
}

func TestEveryTypeComesBackAsItWasWritten(t *testing.T) {
	s := newSite(t)
	columns, rows := everyType()
	spec, in := s.spec(columns...), Batch(columns, rows...)
	records := encode(t, avro.Confluent, spec, in)
	require.Empty(t, in.Failures)
	expect(t, decode(t, spec, records...), Rows(in)...)
	for _, r := range records {
		assert.NotEmpty(t, s.read(r.Value))
	}
}

func TestATablesSchemaIsTheOneThatFlinkDerives(t *testing.T) {
	s := newSite(t)
	spec := s.spec(Column("id", Int8), notNull("at", Scaled(types.Timestamp, 3)), Column("p", types.RowOf(field("x", types.DecimalOf(5, 0)))))
	spec.Key, spec.IsKey = []int{0}, true
	encode(t, avro.Confluent, spec, Batch(spec.Columns, []string{"1", "2026-01-01", "NULL"}))
	found, ok := s.GetSchema("topic-key", 1)
	require.True(t, ok)
	assert.JSONEq(t, `{"type":"record","name":"org.apache.flink.avro.generated.record","fields":[
		{"name":"id","type":"long"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"p","default":null,"type":["null",{"type":"record","name":"org.apache.flink.avro.generated.record_p","fields":[
			{"name":"x","default":null,"type":["null",{"type":"bytes","logicalType":"decimal","precision":5,"scale":0}]}]}]}]}`, found.Schema.Schema)
}

func TestValuesAreWrittenAsTheOptionSchemaSays(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		column        types.Type
		value, schema string
		want          any // the bytes, or a part of the error
	}{
		{Int4, "NULL", `["int","null"]`, parts{1}},
		{Int4, "3", `["int","null"]`, parts{0, 3}},
		{Int4, "NULL", `"int"`, "the schema does not allow"},
		{Int8, "3", `["string","long"]`, parts{1, 3}},
		{Int8, "2147483648", `"int"`, "out of range"},
		{Int4, "2", `"double"`, parts{"\x00\x00\x00\x00\x00\x00\x00\x40"}},
		{Float8, "1e300", `"float"`, "out of range"},
		{Text, "HEARTS", suit, parts{1}},
		{Text, "SPADES", suit, "not a symbol"},
		{Bytea, `\x01`, `{"type":"fixed","name":"F","size":2}`, "has 1 bytes"},
		{uuid, id, `{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, parts{idBytes}},
		{types.DecimalOf(5, 2), "-123.45", decimal(9, 2), parts{2, "\xcf\xc7"}},
		{types.DecimalOf(5, 2), "-1.28", `{"type":"fixed","name":"F","size":3,"logicalType":"decimal","precision":5,"scale":2}`, parts{"\xff\xff\x80"}},
		{numeric, "-1.275", decimal(9, 2), parts{1, "\x80"}},
		{numeric, "1000", decimal(5, 2), "out of range"},
		{numeric, "NaN", decimal(5, 2), "out of range"},
		{Int4, "128", decimal(5, 0), parts{2, "\x00\x80"}},
		{numeric, "12.345", variableDecimal, parts{3, 2, "09"}},
		{numeric, "12.345", logical("bytes", "big-decimal"), parts{4, 2, "09", 3}},
		{types.Of(types.Timestamp), "1969-12-31 23:59:59.9999", logical("long", "timestamp-millis"), parts{-1}},
		{types.Of(types.Timestamp), "1970-01-01 00:00:01", connect("long", "io.debezium.time.NanoTimestamp"), parts{1_000_000_000}},
		{types.Of(types.Timestamp), "9999-01-01", logical("long", "timestamp-nanos"), "out of range"},
		{types.Of(types.Timestamptz), "2026-01-01 10:00:00", `"string"`, parts{20, "2026-01-01T10:00:00Z"}},
		{interval, "1 mon 2 days 00:00:00.003", duration, parts{"\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00"}},
		{interval, "-1 day", duration, "out of range"},
		{types.RowOf(field("y", Text), field("x", Int4)), "(a,2)", point, parts{2, 1, 1, "a"}},
		{types.ArrayOf(Int4), "{1,NULL}", arrayOf(`"int"`), "the schema does not allow"},
	} {
		spec := s.spec(Column("v", c.column))
		spec.Options["subject"] = "any"
		spec.Options["schema"] = `{"type":"record","name":"R","fields":[{"name":"a","type":"string","default":"d"},
			{"name":"v","type":` + c.schema + `},{"name":"z","type":["int","null"]}]}`
		in := Batch(spec.Columns, []string{c.value})
		record := encode(t, avro.Confluent, spec, in)[0]
		if want, ok := c.want.(parts); !ok {
			require.Len(t, in.Failures, 1, c.schema)
			assert.ErrorContains(t, in.Failures[0].Err, c.want.(string))
			assert.Empty(t, record.Value)
		} else if assert.Empty(t, in.Failures, c.schema) {
			assert.Equal(t, registered{}.raw(append(append(parts{1, "d"}, want...), 1)...).Value, record.Value[5:], c.schema)
		}
	}
}

func TestAKeyMayBeOneBareValue(t *testing.T) {
	s := newSite(t)
	spec := s.spec(Column("id", Text))
	spec.Options["schema"] = `"string"`
	assert.Equal(t, `"k"`, s.read(encode(t, avro.Confluent, spec, Batch(spec.Columns, []string{"k"}))[0].Value))
}

func TestATableThatCannotBeWrittenIsRefusedAtOnce(t *testing.T) {
	s := newSite(t)
	for want, change := range map[string]func(*format.Spec){
		"missing option 'avro-confluent.subject'":  func(spec *format.Spec) { spec.Topic = "" },
		`"a b" cannot be the name`:                 func(spec *format.Spec) { spec.Columns[0].Name = "a b" },
		`no field for column "a"`:                  func(spec *format.Spec) { spec.Options["schema"] = recordOf("R", "b", `"int"`) },
		"integer cannot be written as Avro's enum": func(spec *format.Spec) { spec.Options["schema"] = recordOf("R", "a", nullOr(suit)) },
		`"b": it has neither a column nor a default`: func(spec *format.Spec) {
			spec.Options["schema"] = recordOf("R", "a", `"int"`, "b", `"int"`)
		},
	} {
		spec := s.spec(Column("a", Int4))
		change(&spec)
		_, err := avro.Confluent.NewEncoder(spec)
		assert.ErrorContains(t, err, want)
	}
}
