package avro_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const (
	variableDecimal = `{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
		"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}],"connect.name":"io.debezium.data.VariableScaleDecimal"}`
	suit     = `{"type":"enum","name":"Suit","symbols":["CLUBS","HEARTS"]}`
	duration = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	id       = "00112233-4455-6677-8899-aabbccddeeff"
	idBytes  = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
)

var point = recordOf("Point", "x", `"int"`, "y", nullOr(`"string"`))

type parts = []any

// valueCases gives a value as Avro's JSON or as its bytes, and what a column makes of it.
var valueCases = []struct {
	schema string
	value  any
	column types.Type
	want   string
}{
	{`"boolean"`, `true`, Bool, "t"},
	{`"boolean"`, `false`, Text, "false"},
	{`"boolean"`, parts{"\x02"}, Bool, "error: neither 0 nor 1"},
	{`"boolean"`, `true`, Int4, "error: Avro's boolean cannot be read as integer. Declare it as boolean."},
	{`"int"`, `-2147483648`, Int4, "-2147483648"},
	{`"int"`, `7`, Int8, "7"},
	{`"int"`, `7`, Float8, "7"},
	{`"int"`, `7`, types.DecimalOf(5, 2), "7.00"},
	{`"int"`, `1`, Bool, "t"},
	{`"int"`, `32768`, Int2, "error: out of range for type smallint"},
	{`"int"`, parts{1 << 31}, Int8, "error: more than 32 bits"},
	{`"long"`, `-9223372036854775808`, Int8, "-9223372036854775808"},
	{`"long"`, `9223372036854775807`, Text, "9223372036854775807"},
	{`"long"`, `2147483648`, Int4, "error: out of range for type integer"},
	{`"long"`, parts{strings.Repeat("\xff", 9) + "\x02"}, Int8, "error: more than 64 bits"},
	{`"float"`, `0.1`, float4, "0.1"},
	{`"float"`, `0.5`, Float8, "0.5"},
	{`"double"`, `0.1`, float4, "0.1"},
	{`"double"`, `1e300`, float4, "error: out of range"},
	{`"double"`, `1.005`, types.DecimalOf(5, 2), "1.01"},
	{`"double"`, `"NaN"`, Float8, "NaN"},
	{`"double"`, `1.5`, Int4, "error: not a whole number"},
	{`"string"`, `"plain and longer than a word"`, Text, "plain and longer than a word"},
	{`"string"`, `"żółć"`, types.Type{Kind: types.Text, Precision: 4}, "żółć"},
	{`"string"`, `"abcde"`, types.Type{Kind: types.Text, Precision: 4}, "error: too long"},
	{`"string"`, parts{9, "1234567\x009"}, Text, "error: 0x00"},
	{`"string"`, parts{2, "a\xff"}, Text, "error: 0xff"},
	{`"string"`, `"ab"`, Bytea, `\x6162`},
	{`"string"`, `"12.345"`, types.DecimalOf(5, 2), "12.35"},
	{`"string"`, `"2026-01-01T12:00:00+02:00"`, types.Of(types.Timestamp), "2026-01-01 10:00:00"},
	{`"string"`, `"{\"b\":1,\"a\":2}"`, jsonb, `{"a": 2, "b": 1}`},
	{`"bytes"`, parts{2, "\x00\xff"}, Bytea, `\x00ff`},
	{`"bytes"`, `"ab"`, Text, "ab"},
	{`{"type":"fixed","name":"F","size":2}`, `"ab"`, Bytea, `\x6162`},
	{suit, `"HEARTS"`, Text, "HEARTS"},
	{suit, parts{2}, Text, "error: an enum has no symbol 2"},

	{decimal(9, 2), parts{2, "\xcf\xc7"}, types.DecimalOf(9, 2), "-123.45"},
	{decimal(9, 2), parts{2, "09"}, types.DecimalOf(30, 2), "123.45"},
	{decimal(9, 2), parts{2, "09"}, types.DecimalOf(9, 1), "123.5"},
	{decimal(9, 2), parts{2, "09"}, types.DecimalOf(4, 2), "error: overflow"},
	{decimal(9, 2), parts{2, "09"}, Text, "123.45"},
	{decimal(9, 2), parts{2, "09"}, Float8, "123.45"},
	{decimal(9, 2), parts{1, "\x64"}, Int4, "1"},
	{decimal(9, 2), parts{0}, types.DecimalOf(9, 2), "error: no digits"},
	{decimal(60, 1), parts{17, "\x01" + strings.Repeat("\x00", 16)}, numeric, "34028236692093846346337460743176821145.6"},
	{`{"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":9,"scale":1}`, parts{"\xff\xff\xff\xfe"}, types.DecimalOf(9, 1), "-0.2"},
	{logical("bytes", "big-decimal"), parts{4, 2, "09", 3}, numeric, "12.345"},
	{variableDecimal, parts{-2, 1, "\x07"}, numeric, "700"},
	{variableDecimal, parts{1 << 30, 1, "\x07"}, numeric, "error: overflow"},
	{`{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"3"}}`, parts{2, "09"}, numeric, "12.345"},

	{logical("int", "date"), parts{-1}, date, "1969-12-31"},
	{logical("int", "date"), parts{1}, types.Of(types.Timestamp), "1970-01-02 00:00:00"},
	{logical("int", "date"), parts{2932896}, date, "9999-12-31"},
	{logical("int", "date"), parts{2932897}, date, "error: outside the years 1 to 9999"},
	{logical("int", "time-millis"), parts{3600_500}, types.Of(types.Time), "01:00:00.5"},
	{logical("long", "time-micros"), parts{-1}, types.Of(types.Time), "error: outside a day"},
	{logical("long", "time-micros"), parts{1}, date, "error: cannot be read as date"},
	{logical("long", "timestamp-millis"), parts{-1}, Scaled(types.Timestamp, 3), "1969-12-31 23:59:59.999"},
	{logical("long", "timestamp-millis"), parts{1600}, Scaled(types.Timestamp, 0), "1970-01-01 00:00:02"},
	{logical("long", "timestamp-millis"), parts{1500}, Int8, "1500"},
	{logical("long", "timestamp-millis"), parts{1 << 62}, Scaled(types.Timestamp, 3), "error: outside the years"},
	{logical("long", "timestamp-micros"), parts{1}, types.Of(types.Timestamptz), "1970-01-01 00:00:00.000001+00"},
	{logical("long", "timestamp-nanos"), parts{2000}, types.Of(types.Timestamptz), "1970-01-01 00:00:00.000002+00"},
	{logical("long", "local-timestamp-millis"), parts{1}, types.Of(types.Timestamp), "1970-01-01 00:00:00.001"},
	{logical("long", "local-timestamp-micros"), parts{1}, types.Of(types.Timestamp), "1970-01-01 00:00:00.000001"},
	{logical("long", "local-timestamp-nanos"), parts{1000}, types.Of(types.Timestamp), "1970-01-01 00:00:00.000001"},
	{logical("long", "made-up"), parts{5}, Int8, "5"},
	{`"long"`, `1500`, Scaled(types.Timestamp, 3), "1970-01-01 00:00:01.5"},
	{`"long"`, `1500`, types.Of(types.Timestamp), "error: does not say what the number counts"},
	{duration, parts{"\x0e\x00\x00\x00\x03\x00\x00\x00\xdc\x05\x00\x00"}, interval, "1 year 2 mons 3 days 00:00:01.5"},
	{logical("string", "uuid"), parts{36, id}, uuid, id},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, parts{idBytes}, uuid, id},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, parts{idBytes}, Text, id},

	{connect("long", "io.debezium.time.MicroTimestamp"), parts{253402300799_000000}, Scaled(types.Timestamp, 3), "9999-12-31 23:59:59"},
	{connect("long", "io.debezium.time.Timestamp"), parts{1}, types.Of(types.Timestamp), "1970-01-01 00:00:00.001"},
	{connect("long", "io.debezium.time.NanoTime"), parts{1000}, types.Of(types.Time), "00:00:00.000001"},
	{connect("int", "io.debezium.time.Date"), parts{20454}, date, "2026-01-01"},
	{connect("long", "io.debezium.time.MicroDuration"), parts{90_000000}, interval, "00:01:30"},
	{connect("long", "io.debezium.time.MicroTimestamp"), parts{9223372036825200000}, types.Of(types.Timestamp), "error: 'avro-confluent.infinity'"},
	{connect("string", "io.debezium.time.ZonedTimestamp"), `"2026-01-01T10:00:00.5Z"`, types.Of(types.Timestamptz), "2026-01-01 10:00:00.5+00"},
	{connect("string", "io.debezium.data.Json"), `"[1,2]"`, jsonb, "[1, 2]"},
	{`{"type":"bytes","connect.name":"io.debezium.data.Bits","connect.parameters":{"length":"4"}}`, parts{1, "\x05"}, Text, "0101"},

	{`["null","int"]`, `null`, Int4, "NULL"},
	{`["int","null"]`, `null`, Int4, "NULL"},
	{`["int","null"]`, `3`, Int4, "3"},
	{`["int"]`, `3`, Int4, "3"},
	{`["int","null"]`, parts{2}, Int4, "error: a union has no branch 2"},
	{`["int","null"]`, parts{"\x80\x00", 3}, Int4, "3"},
	{`["int","null","string"]`, `null`, Text, "NULL"},
	{`["int","null","string"]`, `"4"`, Int4, "4"},
	{`["int","null","string"]`, `"4"`, jsonb, `"4"`},
	{`["int","null","string"]`, `4`, jsonb, `4`},
	{`["int","boolean"]`, `4`, Int4, "4"},

	{arrayOf(nullOr(`"int"`)), `[1,null,3]`, types.ArrayOf(Int8), "{1,NULL,3}"},
	{arrayOf(`"int"`), parts{-2, 2, 1, 2, 1, 3, 0}, types.ArrayOf(Int4), "{1,2,3}"},
	{arrayOf(arrayOf(`"string"`)), `[["a"],["b c"]]`, types.ArrayOf(types.ArrayOf(Text)), `{{a},{"b c"}}`},
	{arrayOf(decimal(9, 2)), parts{1, 2, "09", 0}, types.ArrayOf(types.DecimalOf(9, 3)), "{123.450}"},
	{arrayOf(`"int"`), `[]`, Text, "[]"},
	{arrayOf(`"int"`), `[1]`, Int4, "error: Declare it as integer[]."},
	{mapOf(`"long"`), parts{3, 1, "b", 1, 1, "a", 2, 1, "b", 3, 0}, types.MapOf(Text, Int4), `{"a": 2, "b": 3}`},
	{mapOf(`"long"`), `{"12":1}`, types.MapOf(Int4, Text), `{"12": "1"}`},
	{arrayOf(recordOf("MapEntry", "key", `"int"`, "value", `"string"`)), `[{"key":2,"value":"a"}]`, types.MapOf(Int4, Text), `{"2": "a"}`},
	{point, `{"x":1,"y":"a"}`, types.RowOf(field("Y", Text), field("z", Int4), field("x", Int8)), "(a,,1)"},
	{point, `{"x":70000,"y":"a"}`, types.RowOf(field("x", Int2)), `error: field "v": field "x": `},
	{arrayOf(point), `[{"x":1,"y":null},{"x":2,"y":"b"}]`, types.ArrayOf(types.RowOf(field("y", Text))), "{(),(b)}"},
	{point, `{"x":1,"y":"\""}`, Text, `{"x":1,"y":"\""}`},
	{recordOf("All", "when", logical("long", "timestamp-millis"), "b", `"bytes"`, "d", decimal(5, 2), "m", mapOf(suit), "j", connect("string", "io.debezium.data.Json")),
		parts{1, 1, "\xff", 1, "\x01", 1, 1, "k", 0, 0, 2, "{}"}, jsonb,
		`{"b": "/w==", "d": 0.01, "j": {}, "m": {"k": "CLUBS"}, "when": "1970-01-01T00:00:00.001+00:00"}`},
	{recordOf("List", "n", `"int"`, "next", `["null","List"]`), parts{1, 1, 2, 0}, jsonb, `{"n": 1, "next": {"n": 2, "next": null}}`},
}

// valueRecord returns a record of a case's value, as the field v, between two others.
func valueRecord(s *site, schema string, value any) format.Record {
	r := s.register(recordOf("R", "first", `"string"`, "v", schema, "last", `"int"`))
	if text, ok := value.(string); ok {
		return r.record(`{"first":"a","v":` + text + `,"last":9}`)
	}
	return r.raw(append(append(parts{1, "a"}, value.(parts)...), 9)...)
}

func TestValuesAreReadAsTheirColumnsTypes(t *testing.T) {
	s := newSite(t)
	for _, c := range valueCases {
		t.Run(c.schema[:min(len(c.schema), 50)]+" as "+c.column.String(), func(t *testing.T) {
			record, want := valueRecord(s, c.schema, c.value), c.want
			if strings.HasPrefix(want, "error: ") {
				expect(t, decode(t, s.spec(Column("v", c.column)), record), want)
				return
			}
			expect(t, decode(t, s.spec(Column("last", Int4), Column("v", c.column)), record, record), "9|"+want, "9|"+want)
			expect(t, decode(t, s.spec(Column("last", Int4)), record), "9")
			records, wanted := []format.Record{}, []string{want}
			for size := 5; size < len(record.Value); size++ {
				records, wanted = append(records, format.Record{Value: record.Value[:size]}), append(wanted, "error: does not fit its Avro schema")
			}
			expect(t, decode(t, s.spec(Column("v", c.column)), append(records, record)...), wanted...)
		})
	}
}

// Inside an array no value takes a short cut.
func TestShortCutsAgreeWithReaders(t *testing.T) {
	s := newSite(t)
	for _, c := range valueCases {
		direct := valueRecord(s, c.schema, c.value)
		value := direct.Value[7 : len(direct.Value)-1]
		alone := decode(t, s.spec(Column("v", c.column)), direct)
		inside := decode(t, s.spec(Column("v", types.ArrayOf(c.column))), valueRecord(s, arrayOf(c.schema), parts{1, value, 0}))
		if assert.Equal(t, alone.Len, inside.Len, c.schema) && alone.Len == 1 {
			assert.Equal(t, types.AppendItem(nil, c.column, alone.Cols[0].Value(0)), inside.Cols[0].Bytes(0), c.schema)
		}
	}
}

func TestTheSchemaMayChangeFromRecordToRecord(t *testing.T) {
	s := newSite(t)
	v1 := s.register(recordOf("R", "id", `"int"`, "Name", `"string"`, "gone", arrayOf(point)))
	v2 := s.register(`{"type":"record","name":"R","fields":[{"name":"tier","type":["string","null"]},
		{"name":"label","aliases":["name"],"type":"string"},{"name":"id","type":"long"}]}`)
	old := v1.record(`{"id":1,"Name":"a","gone":[{"x":1,"y":"z"}]}`)
	b := decode(t, s.spec(Column("id", Int8), Column("name", Text), Column("tier", Text)),
		old, format.Record{}, v2.record(`{"tier":"gold","label":"b","id":2}`), old, old)
	expect(t, b, "1|a|NULL", "2|b|gold", "1|a|NULL", "1|a|NULL")
	assert.Equal(t, []int32{0, 2, 3, 4}, b.Records)
	first := []vector.Field{{Name: "id", Type: Int4}, {Name: "name", Type: Text}, {Name: "gone"}}
	second := []vector.Field{{Name: "tier", Type: Text}, {Name: "name", Type: Text}, {Name: "id", Type: Int8}}
	assert.Equal(t, []vector.Shape{{Fields: first}, {Record: 2, Fields: second}, {Record: 3, Fields: first}}, b.Shapes)
}

func TestTheOptionSchemaGivesAliasesDefaultsAndMeanings(t *testing.T) {
	s := newSite(t)
	spec := s.spec(Column("name", Text), notNull("tier", Text), Column("at", types.Of(types.Timestamp)), Column("price", types.DecimalOf(5, 2)),
		Column("p", types.RowOf(field("x", Int4), field("z", types.ArrayOf(Int4)))), Column("other", Text))
	spec.Options["schema-registry.schema"] = `{"type":"record","name":"R","namespace":"n","fields":[
		{"name":"name","aliases":["label"],"type":"string"},
		{"name":"unread","type":` + suit + `},
		{"name":"tier","type":["Suit","null"],"default":"HEARTS"},
		{"name":"at","type":` + logical("long", "timestamp-micros") + `},
		{"name":"price","type":` + decimal(5, 2) + `,"default":"09"},
		{"name":"p","type":["null",{"type":"record","name":"Point","fields":[{"name":"z","type":` + arrayOf(`"int"`) + `,"default":[4]}]}]}]}`
	record := s.register(recordOf("R", "label", `"string"`, "at", `"long"`, "p", point)).record(`{"label":"a","at":5,"p":{"x":1,"y":null}}`)
	expect(t, decode(t, spec, record), "a|HEARTS|1970-01-01 00:00:00.000005|123.45|(1,{4})|NULL")
}

func TestColumnsThatNeedValuesAreCheckedEvenIfNotRead(t *testing.T) {
	s := newSite(t)
	r := s.register(recordOf("R", "a", nullOr(`"int"`), "b", `"int"`))
	records := []format.Record{r.record(`{"a":null,"b":1}`), r.record(`{"a":1,"b":2}`), s.register(recordOf("R", "b", `"int"`)).raw(3)}
	spec := s.spec(notNull("a", Int4), Column("b", Int4))
	expect(t, decode(t, spec, records...), "1|2", `error: field "a" is null, but its column is NOT NULL`, `error: field "a" is missing`)
	spec.Read = []int{1}
	expect(t, decode(t, spec, records...), "2", `error: field "a" is null`, `error: field "a" is missing`)
}

func TestIgnoringCaseMustBeUnambiguous(t *testing.T) {
	s := newSite(t)
	record := s.register(recordOf("R", "ab", `"int"`, "AB", `"int"`)).raw(1, 2)
	expect(t, decode(t, s.spec(Column("AB", Int4), Column("Ab", Int4)), record), "2|1")
	expect(t, decode(t, s.spec(Column("Ab", Int4)), record), "error: more than one has when case is ignored")
}

func TestAWholeRecordMayBeAUnionOrOneValue(t *testing.T) {
	s := newSite(t)
	union := s.register(`["null",` + recordOf("A", "a", `"int"`) + `,` + recordOf("B", "b", `"int"`) + `]`)
	bare := s.register(`"long"`).raw(7)
	expect(t, decode(t, s.spec(Column("a", Int4), Column("b", Int4)), union.raw(0), union.raw(1, 5), union.raw(2, 6), union.raw(3), bare),
		"5|NULL", "NULL|6", "error: no branch 3", "error: the schema is one long, not a record, and there are 2 columns")
	expect(t, decode(t, s.spec(Column("id", Int8)), bare), "7")
}

func TestTheIdMayBeANumberAGUIDOrAHeader(t *testing.T) {
	s := newSite(t)
	r := s.register(recordOf("R", "a", `"int"`, "b", `"string"`))
	found, _ := s.GetSchema("subject1", 1)
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(found.GUID, "-", ""))
	require.NoError(t, err)
	// This datum starts as an id would.
	datum := r.datum(`{"a":0,"b":"text"}`)
	inHeader := func(name string, id []byte) format.Record {
		return format.Record{Value: datum, Headers: &format.Headers{{Key: []byte("other")}, {Key: []byte(name), Value: id}}}
	}
	prefixed := r.raw(datum)
	prefixed.Headers = inHeader("__key_schema_id", guid).Headers
	spec := s.spec(Column("b", Text))
	expect(t, decode(t, spec, r.raw(datum), format.Record{Value: append(guid[:17:17], datum...)},
		inHeader("__value_schema_id", guid), inHeader("__value_schema_id", r.prefix), prefixed,
		inHeader("__value_schema_id", guid[:9]), format.Record{Value: []byte(`{"a":1}`)}, format.Record{Value: []byte{}}, r.raw(datum, 0)),
		"text", "text", "text", "text", "text",
		"error: header __value_schema_id is not", "error: It looks like JSON", "error: not Avro in Confluent's framing", "error: 1 bytes are left")
	spec.IsKey = true
	expect(t, decode(t, spec, inHeader("__key_schema_id", guid)), "text")
}

func TestASchemaMayReferToOthers(t *testing.T) {
	s := newSite(t)
	s.register(`{"type":"enum","name":"Suit","namespace":"cards","symbols":["CLUBS","HEARTS"]}`)
	suits := sr.SchemaReference{Name: "cards.Suit", Subject: "subject1", Version: 1}
	s.register(recordOf("cards.Card", "suit", `"Suit"`), suits)
	r := s.register(recordOf("Hand", "card", `"cards.Card"`, "trump", `"cards.Suit"`), sr.SchemaReference{Name: "cards.Card", Subject: "subject2", Version: 1}, suits)
	expect(t, decode(t, s.spec(Column("card", jsonb), Column("trump", Text)), r.raw(1, 0)), `{"suit": "HEARTS"}|CLUBS`)
}

func TestAWritersFaultyDefaultsAndDecimalsDoNotMatter(t *testing.T) {
	s := newSite(t)
	r := s.register(`{"type":"record","name":"R","fields":[{"name":"a","type":"string","default":null},{"name":"d","type":{"type":"bytes",
		"logicalType":"decimal","precision":3,"scale":-2,"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"-2"}}}]}`)
	expect(t, decode(t, s.spec(Column("a", Text), Column("d", numeric)), r.raw(1, "x", 1, "\x05"), s.register(`{"type":"nothing"}`).raw()),
		"x|500", "error: is not valid Avro")
}

func TestBadOptionsAreRefusedWithoutAskingTheRegistry(t *testing.T) {
	for want, options := range map[string]map[string]string{
		"missing option 'avro-confluent.url'": {"url": ""},
		"is not an Avro schema":               {"schema": `{"type":"record"}`},
		"does not fit the table":              {"schema": `"int"`},
	} {
		spec := Spec(Column("a", Int4), Column("b", Int4))
		spec.Topic, spec.Options = "t", map[string]string{"url": "http://127.0.0.1:1"}
		for key, value := range options {
			spec.Options[key] = value
		}
		_, err := avro.Confluent.NewDecoder(spec)
		assert.ErrorContains(t, err, want)
		_, err = avro.Confluent.NewEncoder(spec)
		assert.ErrorContains(t, err, want)
	}
}
