package debezium_test

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// keyed returns a spec whose first column is its key.
func keyed(columns ...connector.Column) format.Spec {
	spec := Spec(columns...)
	spec.Key = []int{0}
	return spec
}

func newDecoder(t require.TestingT, spec format.Spec) format.Decoder {
	d, err := debezium.JSON.NewDecoder(spec)
	require.NoError(t, err)
	return d
}

func decode(t require.TestingT, spec format.Spec, records ...format.Record) *vector.Batch {
	b := new(vector.Batch)
	newDecoder(t, spec).Decode(records, b)
	return b
}

// check decodes one message. A want that starts with "!" is part of a reject's
// reason, and any other lists rows with "; " between them.
func check(t require.TestingT, spec format.Spec, key, value, want string) {
	b := decode(t, spec, format.Record{Key: []byte(key), Value: []byte(value)})
	if reason, rejected := strings.CutPrefix(want, "!"); !rejected {
		assert.Empty(t, b.Rejects, value)
		assert.Equal(t, want, strings.Join(Rows(b), "; "), "%s %s", key, value)
	} else if assert.Empty(t, Rows(b), value) && assert.Len(t, b.Rejects, 1, value) {
		assert.ErrorContains(t, b.Rejects[0].Err, reason, value)
	}
}

func TestEventsOfAKeyedTable(t *testing.T) {
	spec := keyed(Column("id", Int4), connector.Column{Name: "v", Type: Text, NotNull: true})
	for value, want := range map[string]string{
		`{"op":"c","after":{"v":"a","id":1}}`:                              "+I 1|a",
		`{"before":{"id":1,"v":null},"after":{"id":1,"v":"b"},"op":"u"}`:   "+I 1|b",
		`{"after":{"id":2,"v":"b"},"op":"u","before":{"id":1,"v":"a"}}`:    "-U 1|NULL; +U 2|b",
		`{"before":{"id":1,"v":[]},"after":{"id":"bad"},"op":"d"}`:         "-D 1|NULL",
		`{"before":null,"op":"d"}`:                                         "-D 9|NULL",
		`{"op":"t"}`:                                                       "-T NULL|NULL",
		`{"after":{"id":1,"v":"a"},"op":"m"}`:                              "",
		`{"after":{"id":1,"v":"a"},"after":{"id":2,"v":"b"},"op":"c"}`:     "+I 2|b",
		`{"schema":"public","after":{"id":1,"v":"a"},"op":"c"}`:            "+I 1|a",
		`{"schema":null,"payload":{"after":{"id":1,"v":"a"},"op":"c"}}`:    "+I 1|a",
		`{"payload":{"after":{"id":1,"v":"a"},"op":"c"}}`:                  "+I 1|a",
		`{"schema":null,"payload":null}`:                                   "-D 9|NULL",
		`null`:                                                             "-D 9|NULL",
		`{"id":1,"v":"a"}`:                                                 `!it has no field "op"`,
		`{"after":{"id":1,"v":"a"},"op":"x"}`:                              `!"op" of a Debezium event is "x"`,
		`{"after":null,"op":"u"}`:                                          `!op "u" has no row in "after"`,
		`{"after":"{}","op":"c"}`:                                          "!must be an object or null",
		`{"after":{"id":1,"v":null},"op":"c"}`:                             "!NOT NULL",
		`{"before":{"id":null},"op":"d"}`:                                  `!in "before": field "id" is null`,
		`{"before":{"v":"a"},"after":{"id":1,"v":"b"},"op":"u"}`:           `!in "before": field "id" is missing`,
		`{"after":{"id":1,"v":"a"},"op":"c","x":tru}`:                      "!invalid JSON at byte 40",
		`{"after":{"id":1,"v":"a"},"op":"c","source":{"ts_ms":"x"}}`:       `!field "source.ts_ms" is "x"`,
		`{"schema":{"fields":1},"payload":{"op":"t"}}`:                     "!not a Kafka Connect schema",
		`{"after":{"id":1,"v":["__debezium_unavailable_value"]},"op":"u"}`: "+I 1|NULL",
	} {
		check(t, spec, `{"id":9}`, value, want)
	}
	check(t, spec, ``, `{"op":"d"}`, "!neither in")
}

func TestATombstoneDeletesByTheMessagesKey(t *testing.T) {
	const dated = `{"type":"struct","fields":[{"name":"io.debezium.time.Date","field":"id"}]}`
	for key, want := range map[string]string{
		`{"region":"x","id":1000}`:                    "-D 1970-01-01 00:00:01",
		`{"schema":` + dated + `,"payload":{"id":1}}`: "-D 1970-01-02 00:00:00",
		`{"payload":{"id":1},"schema":` + dated + `}`: "-D 1970-01-02 00:00:00",
		`{"schema":null,"payload":"x","id":2000}`:     "-D 1970-01-01 00:00:02",
		`3000`: "-D 1970-01-01 00:00:03",
		`{"schema":{"name":"io.debezium.time.Date"},"payload":2}`: "-D 1970-01-03 00:00:00",
		`{"other":1}`:  "",
		``:             "",
		`Struct{id=1}`: "!in the message's key: invalid JSON",
		`{"id":true}`:  `!in the message's key: field "id"`,
	} {
		check(t, keyed(Column("id", Scaled(types.Timestamp, 3))), key, "", want)
	}

	pair := Spec(Column("a", Int4), Column("v", Text), Column("b", Text))
	pair.Key = []int{2, 0}
	check(t, pair, `{"a":1,"b":"x"}`, "", "-D 1|NULL|x")
	check(t, pair, "", `{"before":{"a":1,"b":"x"},"after":{"a":1,"b":"y","v":"v"},"op":"u"}`, "-U 1|NULL|x; +U 1|v|y")
}

func TestATableWithNoKeyRetractsWholeRows(t *testing.T) {
	const partial = "!declare the table's PRIMARY KEY, or give the source table REPLICA IDENTITY FULL"
	for value, want := range map[string]string{
		`{"after":{"id":1,"v":"b"},"before":{"id":1,"v":"a"},"op":"u"}`: "-U 1|a; +U 1|b",
		`{"before":{"id":1},"after":{"id":2},"op":"u"}`:                 "-U 1|NULL; +U 2|NULL",
		`{"before":{"id":1,"v":"a"},"op":"d"}`:                          "-D 1|a",
		``:                                                              "",
		`{"before":{"id":1,"v":"a"},"after":{"id":"x"},"op":"u"}`: `!field "id"`,
		`{"before":null,"after":{"id":1,"v":"b"},"op":"u"}`:       partial,
		`{"before":{"id":1},"after":{"id":1,"v":"b"},"op":"u"}`:   partial,
		`{"before":{"id":1},"op":"d"}`:                            partial,
		`{"op":"t"}`:                                              "!the table has no primary key",
		`{"before":{"id":1,"v":""},"op":"d"}`:                     partial,
	} {
		check(t, Spec(Column("id", Int4), Column("v", Text)), `{"id":1}`, value, want)
	}
	check(t, Spec(Column("id", Int4), Column("v", Text)), "", `{"before":{"id":1,"v":null},"op":"d"}`, "-D 1|NULL")
}

func TestChangesCarryTheirTimeAndPhase(t *testing.T) {
	for fields, want := range map[string]vector.Change{
		`"op":"c","ts_ms":1`: {Time: 77},
		`"op":"c","source":{"ts_ms":5,"ts_us":null,"snapshot":"last"}`: {Time: 5000},
		`"op":"r","source":{"ts_us":5123,"ts_ms":5,"snapshot":true}`:   {Time: 5123, Phase: vector.Snapshot},
		`"op":"r","source":{"ts_ms":0,"snapshot":null}`:                {Time: 0, Phase: vector.Snapshot},
		`"op":"r","source":null`:                                       {Time: 77, Phase: vector.Snapshot},
		`"op":"r","source":{"snapshot":"first_in_data_collection"}`:    {Time: 77, Phase: vector.Snapshot},
		`"op":"r","source":{"snapshot":"last_in_data_collection"}`:     {Time: 77, Phase: vector.SnapshotLast},
		`"op":"r","source":{"snapshot":"false"}`:                       {Time: 77, Phase: vector.SnapshotLast},
		`"op":"r","source":{"snapshot":false}`:                         {Time: 77, Phase: vector.SnapshotLast},
		`"op":"r","source":{"snapshot":"incremental"}`:                 {Time: 77},
	} {
		b := decode(t, keyed(Column("id", Int4)), format.Record{Value: []byte(`{"after":{"id":1},` + fields + `}`), Time: 77})
		assert.Equal(t, []vector.Change{want}, b.Changes, fields)
	}
}

func TestMetadataComesFromTheEvent(t *testing.T) {
	changed := Metadata("source.timestamp", Scaled(types.Timestamptz, 3))
	changed.NotNull = true
	spec := Spec(changed, Column("id", Int4), Metadata("ingestion-timestamp", types.Of(types.Timestamp)),
		Metadata("source.database", Text), Metadata("source.schema", Text), Metadata("source.table", Text))
	spec.Key = []int{1}
	const rest = `"source":{"ts_us":1999,"db":"d","schema":"s","table":"t\u00e9"},"ts_ms":2000}`
	check(t, spec, "", `{"op":"c","after":{"id":1},`+rest, "+I 1970-01-01 00:00:00.001+00|1|1970-01-01 00:00:02|d|s|té")
	check(t, spec, "", `{"op":"d","before":{"id":1},`+rest, "-D 1970-01-01 00:00:00.001+00|1|1970-01-01 00:00:02|d|s|té")
	check(t, spec, `{"id":1}`, "", "-D NULL|1|NULL|NULL|NULL|NULL")
	check(t, spec, "", `{"op":"c","after":{"id":1}}`, "!metadata 'source.timestamp' is null")

	spec.Key = []int{1, 5}
	_, err := debezium.JSON.NewDecoder(spec)
	assert.ErrorContains(t, err, "cannot be in the primary key")
}

// wrap returns an insert of one field v, with a schema if field says anything of it.
func wrap(field, value string) string {
	event := `{"after":{"v":` + value + `},"op":"c"}`
	if field == "" {
		return event
	}
	return `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{` + field + `,"field":"v"}]}]},"payload":` + event + `}`
}

func decimalSchema(scale int) string {
	return fmt.Sprintf(`"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"%d"}`, scale)
}

func TestUnitsComeFromTheSchemaOrTheDeclaredPrecision(t *testing.T) {
	named := func(name string) string { return `"name":"io.debezium.time.` + name + `"` }
	for _, c := range []struct {
		typ                types.Type
		field, value, want string
	}{
		{Scaled(types.Timestamp, 0), "", "1600", "+I 1970-01-01 00:00:02"},
		{Scaled(types.Timestamp, 4), "", "1500", "+I 1970-01-01 00:00:00.0015"},
		{Scaled(types.Timestamp, 9), "", "2000", "+I 1970-01-01 00:00:00.000002"},
		{Scaled(types.Timestamp, 3), "", "253402300799999", "+I 9999-12-31 23:59:59.999"},
		{Scaled(types.Timestamp, 3), "", "1767348672123456", "!the declared precision 3 means milliseconds"},
		{Scaled(types.Timestamp, 6), "", "9223372036825200000", "!infinite timestamp"},
		{Scaled(types.Time, 3), "", "36672123456", "!the declared precision 3 means milliseconds, and that is outside a day"},
		{Scaled(types.Timestamp, 3), named("MicroTimestamp"), "1767348672123456", "+I 2026-01-02 10:11:12.123"},
		{Scaled(types.Timestamp, 6), named("Timestamp"), "1767348672123", "+I 2026-01-02 10:11:12.123"},
		{Scaled(types.Timestamp, 6), named("NanoTimestamp"), "1767348672123456789", "+I 2026-01-02 10:11:12.123457"},
		{Scaled(types.Timestamp, 6), named("IsoTimestamp"), `"2026-01-02T10:11:12Z"`, "+I 2026-01-02 10:11:12"},
		{types.Of(types.Date), named("Timestamp"), "-1", "+I 1969-12-31"},
		{types.Of(types.Time), named("NanoTime"), "1000000000", "+I 00:00:01"},
		{Scaled(types.Timestamp, 6), named("MicroTime"), "1", "!a time of day"},
		{Int8, named("MicroTimestamp"), "12", "+I 12"},
	} {
		check(t, Spec(Column("v", c.typ)), "", wrap(c.field, c.value), c.want)
	}
}

func TestDecimalsAreNeverGuessed(t *testing.T) {
	money := types.DecimalOf(6, 2)
	for _, c := range []struct {
		typ                          types.Type
		encoding, field, value, want string
	}{
		{money, "", "", `"1234"`, "!'debezium-json.decimal-encoding' to 'string' or 'base64'"},
		{money, "", "", `12.5`, "+I 12.50"},
		{money, "string", "", `"1234"`, "+I 1234.00"},
		{money, "base64", "", `"z8c="`, "+I -123.45"},
		{money, "base64", "", `""`, "!no digits"},
		{money, "base64", "", `"12.5"`, "!not base64"},
		{money, "base64", "", `"f/////8="`, "!overflow"},
		{money, "base64", `"type":"string"`, `"1234"`, "+I 1234.00"},
		{money, "string", decimalSchema(3), `"MDk="`, "+I 12.35"},
		{money, "", "", `{"value":"MDk=","scale":4}`, "+I 1.23"},
		{money, "", "", `{"scale":4}`, "!needs a number"},
		{types.Of(types.Numeric), "base64", "", `"MDk="`, "!where the decimal point is"},
		{types.Of(types.Numeric), "", "", `{"scale":2147483647,"value":"MDk="}`, "!overflow"},
		{Int8, "", decimalSchema(0), `"MDk="`, "+I 12345"},
		{Float8, "", decimalSchema(2), `"MDk="`, "+I 123.45"},
		{Text, "", decimalSchema(2), `"MDk="`, "+I 123.45"},
		{money, "", `"name":"org.apache.kafka.connect.data.Decimal"`, `"MDk="`, "!no scale"},
	} {
		spec := Spec(Column("v", c.typ))
		spec.Options = connector.Options{"decimal-encoding": c.encoding}
		check(t, spec, "", wrap(c.field, c.value), c.want)
	}
}

func TestDecimalsOfAnyLengthAgreeWithBigArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 18).Draw(t, "length")
		digits, scale := rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, "digits"), rapid.IntRange(-3, 45).Draw(t, "scale")
		x := new(big.Int).SetBytes(digits)
		if digits[0] >= 0x80 {
			x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*n)))
		}
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", x, -scale))
		check(t, Spec(Column("v", types.Of(types.Numeric))), "",
			wrap(decimalSchema(scale), `"`+base64.StdEncoding.EncodeToString(digits)+`"`), "+I "+want.FloatString(max(scale, 0)))
	})
}

func TestTheSchemaMayChangeFromMessageToMessage(t *testing.T) {
	spec := Spec(Column("v", types.DecimalOf(9, 3)))
	spec.Options = connector.Options{"decimal-encoding": "base64"}
	two, one := wrap(decimalSchema(2), `"MDk="`), wrap(decimalSchema(1), `"MDk="`)
	schema, payload, _ := strings.Cut(one[1:len(one)-1], `,"payload":`)
	b := decode(t, spec, Records(two, two, one, wrap("", `"MDk="`), two, `{"payload":`+payload+","+schema+"}")...)
	assert.Equal(t, []string{"+I 123.450", "+I 123.450", "+I 1234.500", "+I 12.345", "+I 123.450", "+I 1234.500"}, Rows(b))
}
