package debezium_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

func TestAFlatRowsColumnsMayHaveTheEnvelopesNames(t *testing.T) {
	spec := keyed(Column("id", Int4), Column("op", Text), Column("after", Text), Column("payload", Text))
	for value, want := range map[string]string{
		`{"id":1,"op":"x","after":{"id":2},"payload":{"op":"t"},"source":3,"__deleted":"false"}`: `+I 1|x|{"id":2}|{"op":"t"}`,
		`{"id":1,"op":"d","after":7,"__deleted":false}`:                                          "+I 1|d|7|NULL",
		`{"id":1,"__deleted":true}`:                                                              "-D 1|NULL|NULL|NULL",
		`{"id":1,"__op":"d"}`:                                                                    "-D 1|NULL|NULL|NULL",
		`{"schema":null,"payload":{"id":1,"__op":"u"}}`:                                          "+I 1|NULL|NULL|NULL",
		`{"id":1,"__deleted":"yes"}`:                                                             `!field "__deleted" is "yes"`,
		`{"__deleted":"true"}`:                                                                   `!field "id" is missing`,
	} {
		check(t, spec, "", value, want)
	}
	spec.Options = connector.Options{"flattened": "true"}
	check(t, spec, "", `{"id":1,"op":"d","payload":{"id":2}}`, `+I 1|d|NULL|{"id":2}`)
	check(t, spec, `{"other":1}`, "", "!does not have the columns of the primary key")
	spec.Options = connector.Options{"flattened": "false"}
	check(t, spec, "", `{"after":{"id":1},"op":"c","__deleted":"true"}`, "+I 1|NULL|NULL|NULL")

	spec.Key, spec.Options = nil, nil
	check(t, spec, "", `{"id":1,"__deleted":"false"}`, "!the table has no primary key")
	spec.Options = connector.Options{"flattened": "true"}
	_, err := debezium.JSON.NewDecoder(spec)
	assert.ErrorContains(t, err, "needs a PRIMARY KEY")
}

func TestAnUnchangedValueIsTakenFromAWholeBefore(t *testing.T) {
	const large, absent = "more than a zero value can hold", "__debezium_unavailable_value"
	update := func(before, after string) string {
		return fmt.Sprintf(`{"before":{"id":1,"v":%s},"after":{"id":1,"v":%q},"op":"u"}`, before, after)
	}
	spec := keyed(Column("id", Int4), connector.Column{Name: "v", Type: Text, NotNull: true})
	b := decode(t, spec, Records(update(`"`+large+`"`, absent), update("null", absent), update(`""`, absent), update(`"`+absent+`"`, absent))...)
	require.Equal(t, []string{"+I 1|" + large, "+I 1|NULL", "+I 1|NULL", "+I 1|NULL"}, Rows(b))
	for row, want := range []string{"", "v", "v", "v"} {
		assert.Equal(t, want, unchanged(spec, b.Changes[row]))
	}

	spec.Key = []int{1}
	check(t, spec, "", update(`"`+large+`"`, absent), "+I 1|"+large)
	check(t, spec, "", `{"after":{"id":1,"v":"`+absent+`"},"op":"u"}`, "!no primary key leads to the value")
	spec.Key = nil
	check(t, spec, "", update(`"`+large+`"`, absent), "-U 1|"+large+"; +U 1|"+large)
	check(t, spec, "", update(`"`+absent+`"`, "new"), "!does not hold the whole old row")
	check(t, spec, "", `{"after":{"id":1,"v":"`+absent+`"},"op":"c"}`, "!no primary key leads to the value")

	spec.Options = connector.Options{"unavailable-value-placeholder": "hex:7a"}
	check(t, spec, "", update(`"a"`, "z"), "-U 1|a; +U 1|a")
	spec.Options = connector.Options{"unavailable-value-placeholder": "hex:z"}
	_, err := debezium.JSON.NewDecoder(spec)
	assert.ErrorContains(t, err, "'debezium-json.unavailable-value-placeholder'")
}

func TestShapesAreReportedWhenTheyChange(t *testing.T) {
	event := func(row string) string { return `{"after":` + row + `,"source":{},"op":"c"}` }
	names := func(record int32, names ...string) vector.Shape {
		shape := vector.Shape{Record: record}
		for _, name := range names {
			shape.Fields = append(shape.Fields, vector.Field{Name: name})
		}
		return shape
	}
	d, b := newDecoder(t, keyed(Column("v", Int4))), new(vector.Batch)
	d.Decode(Records(`{"before":{"v":1},"source":{},"op":"d"}`, event(`{"v":1,"a":1}`), event(`{"v":1, "a":null}`), event(`{"v":1,"a":1,"b":1}`),
		event(`{"v":"bad"}`), `{"after":{"v":1},"op":"c"}`, event(`{"v":1,"a":1,"b":1}`), event(`{"v":1}`), event(`{"v":1,"c":1}`)), b)
	assert.Equal(t, []vector.Shape{names(1, "v", "a"), names(3, "v", "a", "b"), names(7, "v"), names(8, "v", "c")}, b.Shapes)

	b.Reset()
	d.Decode(Records(event(`{"v":1,"c":1}`), wrap(`"type":"int16"`, "1"), wrap(`"type":"int16"`, "1"), wrap(`"type":"int64"`, "1")), b)
	assert.Equal(t, []vector.Shape{
		names(0, "v", "c"), {Record: 1, Fields: []vector.Field{{Name: "v", Type: Int2}}}, {Record: 3, Fields: []vector.Field{{Name: "v", Type: Int8}}},
	}, b.Shapes)
}

func TestTheSchemaAndTheSourceAreMetadata(t *testing.T) {
	spec := keyed(Column("id", Int4), Metadata("schema", Text), Metadata("source.properties", textMap))
	check(t, spec, "", `{"schema":{"type":"struct"},"payload":{"after":{"id":1},"op":"c","source":{"lsn":12,"db":"\u00e9","xmin":null}}}`,
		`+I 1|{"type":"struct"}|`+textOf(textMap, "db", "é", "lsn", "12", "xmin", "NULL"))
	check(t, spec, "", `{"after":{"id":1},"op":"c"}`, "+I 1|NULL|NULL")
}

func TestMySQLsTypes(t *testing.T) {
	bits := `"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"12"}`
	set := `"type":"string","name":"io.debezium.data.EnumSet"`
	for _, c := range []struct {
		typ                types.Type
		field, value, want string
	}{
		{interval, `"name":"io.debezium.time.MicroTime"`, "-3020399000000", "+I -838:59:59"},
		{interval, `"name":"org.apache.kafka.connect.data.Time"`, "1500", "+I 00:00:01.5"},
		{clock, `"name":"io.debezium.time.MicroTime"`, "-1", "!outside a day"},
		{Int2, `"type":"int32","name":"io.debezium.time.Year"`, "2026", "+I 2026"},
		{Bool, `"type":"int16"`, "1", "+I t"},
		{Int4, bits, `"AQg="`, "+I 2049"},
		{Text, bits, `"BQA="`, "+I 000000000101"},
		{Int8, bits, `"AAAAAAAAAAAB"`, "!more than 64 bits"},
		{types.ArrayOf(Text), set, `"a,b c"`, `+I {a,"b c"}`},
		{types.ArrayOf(Text), set, `""`, "+I {}"},
		{Text, set, `"a,b"`, "+I a,b"},
		{types.DecimalOf(20, 0), decimalSchema(0), `"AP//////////"`, "+I 18446744073709551615"},
		{jsonb, `"type":"string","name":"io.debezium.data.Json"`, `"{"`, "!json"},
	} {
		check(t, Spec(Column("v", c.typ)), "", wrap(c.field, c.value), c.want)
	}
}

func TestOversizedAndDeepRecordsAreRefused(t *testing.T) {
	spec := keyed(Column("id", Int4), Column("v", jsonb), Column("n", numeric))
	spec.Env.MaxRecordSize = 1 << 20
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	for _, value := range []string{`{"x":%s}`, `{"after":{"v":%s}}`, `{"source":{"x":%s}}`, `{"schema":{"fields":%s}}`} {
		check(t, spec, "", fmt.Sprintf(value, deep), "!limits.nesting-depth")
	}
	check(t, spec, deep, "", "!limits.nesting-depth")
	check(t, spec, "", `{"after":{"id":1,"v":"`+deep+`"},"op":"c"}`, `!field "v"`)
	check(t, spec, "", `{"after":{"id":1,"n":{"scale":0,"value":"`+strings.Repeat("f", 900_000)+`"}},"op":"c"}`, "!overflows")
	check(t, spec, "", `{"x":"`+strings.Repeat("x", 1<<20)+`"}`, "!limits.record-size")
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	spec, row := kindsSpec(nil), make([]string, len(kinds))
	for i, k := range kinds {
		row[i] = k.want
	}
	b := Batch(spec.Columns, row, row, row, row, strings.Fields(strings.Repeat("NULL ", len(row))))
	b.Changes = []vector.Change{{}, {Kind: vector.UpdateBefore}, {Kind: vector.UpdateAfter}, {Kind: vector.Delete}, {Kind: vector.Truncate}}
	e, err := debezium.JSON.NewEncoder(spec)
	require.NoError(t, err)
	written := e.Encode(b, b.Cols, "")
	require.Empty(t, b.Failures)
	var records []format.Record
	for i := range b.Len {
		records = append(records, format.Record{Value: written.Bytes(i)})
	}
	assert.Regexp(t, `^{"before":null,"after":{"id":1,"c_decimal":-123.40,.*},"op":"c"}$`, string(records[0].Value))
	assert.Equal(t, []string{"-T NULL" + strings.Repeat("|NULL", len(row)-1)}, Rows(decode(t, spec, records[4])))
	spec.Key = nil
	text := strings.Join(row, "|")
	assert.Equal(t, []string{"+I " + text, "-D " + text, "+I " + text, "-D " + text}, Rows(decode(t, spec, records[:4]...)))

	spec.Options = connector.Options{"schema-include": "true"}
	_, err = debezium.JSON.NewEncoder(spec)
	assert.ErrorContains(t, err, "'debezium-json.schema-include' = 'true' can be read but not written")
}

func FuzzEveryTypeKeepsTheBatchWhole(f *testing.F) {
	for _, name := range []string{"stock", "strings", "rewritten"} {
		for _, r := range mode(f, name, false) {
			f.Add(r.Key, r.Value, []byte(`{"id":2}`))
		}
	}
	f.Add([]byte(nil), []byte(`{"schema":{"fields":[{"field":"c_bits","name":"io.debezium.data.Bits","parameters":{"length":"3"}},`+
		`{"field":"c_dates","items":{"name":"io.debezium.time.Timestamp"}}]},"payload":{"id":1,"c_bits":"BQ==","c_dates":[1],"__op":"c"}}`), []byte("2"))
	spec := kindsSpec(connector.Options{"decimal-encoding": "base64", "infinity": "clamp"})
	spec.Columns = append(spec.Columns, Metadata("source.properties", textMap), Metadata("source.table", Text))
	spec.Read = All(len(spec.Columns))
	keyless := spec
	keyless.Key = nil
	decoders, good := []format.Decoder{newDecoder(f, spec), newDecoder(f, keyless)}, mode(f, "stock", false)[0]
	f.Fuzz(func(t *testing.T, key, value, header []byte) {
		headers := &format.Headers{{Key: []byte("__debezium.newkey"), Value: header}, {Key: []byte("__debezium.oldkey"), Value: header}}
		for _, d := range decoders {
			b := new(vector.Batch)
			d.Decode([]format.Record{good, {Key: key, Value: value, Headers: headers}, good}, b)
			rows := Rows(b)
			require.Equal(t, rows[0], rows[len(rows)-1])
			require.EqualValues(t, 2, b.Records[b.Len-1])
			require.LessOrEqual(t, len(rows), 4-2*len(b.Rejects))
		}
	})
}
