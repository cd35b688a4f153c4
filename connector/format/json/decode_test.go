package json_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func newDecoder(t testing.TB, spec format.Spec) format.Decoder {
	d, err := json.Format.NewDecoder(spec)
	require.NoError(t, err)
	return d
}

// decode uses a batch that has room already, as a job's batches do.
func decode(d format.Decoder, values ...string) *vector.Batch {
	b := new(vector.Batch)
	for range 3 {
		v := b.NewVector(Text)
		v.Ints, v.Floats, v.Offsets, v.Data = make([]int64, 64), make([]float64, 64), make([]uint32, 64), make([]byte, 512)
	}
	b.Reset()
	d.Decode(Records(values...), b)
	return b
}

// check decodes a record twice, to meet both the first sight of its fields and
// their prediction. A want that starts with "!" is part of a reject's reason.
func check(t *testing.T, spec format.Spec, record, want string) {
	t.Helper()
	b := decode(newDecoder(t, spec), record, record)
	if reason, rejected := strings.CutPrefix(want, "!"); !rejected {
		assert.Empty(t, b.Rejects, record)
		assert.Equal(t, []string{want, want}, Rows(b), record)
	} else if assert.Empty(t, Rows(b), record) && assert.Len(t, b.Rejects, 2, record) {
		assert.ErrorContains(t, b.Rejects[0].Err, reason, record)
		assert.ErrorContains(t, b.Rejects[1].Err, reason, record)
		assert.NotEqual(t, sqlerr.InternalError, sqlerr.From(b.Rejects[0].Err).Code, record)
	}
}

func TestValuesAreReadAsTheirColumnsType(t *testing.T) {
	for typ, cases := range map[types.Type]map[string]string{
		Bool: {`true`: "t", `false`: "f", `"TRUE"`: "t", `0`: "f", `2`: "!boolean", `[]`: "!it is an array"},
		Int2: {`32767`: "32767", `-32768`: "-32768", `32768`: "!out of range", `-32769`: "!out of range"},
		Int4: {`0`: "0", `-0`: "0", `"12"`: "12", `1.0`: "1", `1e3`: "1000", `"-2.50e1"`: "-25", `null`: "NULL",
			`1.5`: "!not a whole number", `1e-1`: "!not a whole number", `true`: "!it is a boolean", `""`: "!invalid input", `1e99`: "!out of range"},
		Int8: {`12345678`: "12345678", `1234567890123456`: "1234567890123456", `999999999999999999`: "999999999999999999",
			`9223372036854775807`: "9223372036854775807", `-9223372036854775808`: "-9223372036854775808",
			`9223372036854775808`: "!out of range", `18446744073709551617`: "!out of range"},
		Float8:                 {`0.1`: "0.1", `-1E300`: "-1e+300", `"NaN"`: "NaN", `"-Infinity"`: "-Infinity", `1e999`: "!out of range"},
		types.Of(types.Float4): {`0.1`: "0.1", `1e39`: "!out of range"},
		types.DecimalOf(5, 2): {`1`: "1.00", `-0.5`: "-0.50", `999.99`: "999.99", `1.005`: "1.01", `"12.3"`: "12.30", `1e2`: "100.00",
			`1000`: "!overflow", `999.995`: "!overflow", `18446744073709551616`: "!overflow", `"1,5"`: "!json.decimal-separator"},
		types.DecimalOf(18, 18): {`0.123456789012345678`: "0.123456789012345678", `1`: "!overflow"},
		types.DecimalOf(38, 10): {`1234567890123456789012345678.0123456789`: "1234567890123456789012345678.0123456789"},
		types.Of(types.Numeric): {`1.500`: "1.500", `1e3`: "1000", `"NaN"`: "NaN", `"x"`: "!invalid input"},
		Text: {`""`: "", `"é日本😀"`: "é日本😀", `"a\"\\\/\n\u00e9\ud83d\ude00"`: "a\"\\/\né😀", `12.50`: "12.50", `true`: "true",
			`{"a": [1, "\n"]}`: `{"a": [1, "\n"]}`, `"\ud83d"`: "!surrogate", `"\ude00\ud83d"`: "!surrogate", `"a\u0000"`: "!0x00"},
		{Kind: types.Text, Precision: 2}: {`"ab"`: "ab", `"éé"`: "éé", `"abc"`: "!too long"},
		Bytea:                            {`"AP8Q"`: `\x00ff10`, `"AA=="`: `\x00`, `"AA"`: `\x00`, `""`: `\x`, `"*"`: "!not base64", `1234`: "!it is a number"},
		types.Of(types.Date):             {`"2026-01-02"`: "2026-01-02", `"2026-02-30"`: "!out of range", `20260102`: "!it is a number"},
		Scaled(types.Time, 3):            {`"10:11:12.1236"`: "10:11:12.124"},
		Scaled(types.Timestamp, 3): {`"2026-01-02 10:00:00"`: "2026-01-02 10:00:00", `"2026-01-02T10:00:00.2506"`: "2026-01-02 10:00:00.251",
			`"2026-01-02T10:00:00+02:00"`: "2026-01-02 08:00:00", `"2026-01-02T10:00:00\u002b02:00"`: "2026-01-02 08:00:00",
			`1767348000`: "!json.timestamp-unit", `"soon"`: "!soon"},
		types.Of(types.Timestamptz): {`"2026-01-02 10:00:00.123456789Z"`: "2026-01-02 10:00:00.123457+00"},
		types.Of(types.Interval):    {`"1 day 02:00:00"`: "1 day 02:00:00", `5`: "!it is a number"},
	} {
		for value, want := range cases {
			check(t, Spec(Column("v", typ)), `{"v":`+value+`}`, want)
		}
	}
}

func TestATimestampOwesNothingToTheOneBefore(t *testing.T) {
	for _, seconds := range []string{"5+01", "05+01", "05-00:30", "60", "59.9999996", "59.9996", "05Z"} {
		d := newDecoder(t, Spec(Column("v", Scaled(types.Timestamp, 3))))
		rows := Rows(decode(d, `{"v":"2026-01-01 10:59:`+seconds+`"}`, `{"v":"2026-01-01 10:59:07.25"}`))
		assert.Equal(t, "2026-01-01 10:59:07.25", rows[len(rows)-1], seconds)
	}
}

func TestNumbersAreTimestampsOnlyInTheUnitGiven(t *testing.T) {
	for _, c := range [][3]string{
		{"s", "1767348000.25", "2026-01-02 10:00:00.25"},
		{"ms", "1767348000", "1970-01-21 10:55:48"},
		{"ms", `"-1"`, "1969-12-31 23:59:59.999"},
		{"us", "253402300799999999", "9999-12-31 23:59:59.999999"},
		{"ns", "1767348000000001600", "2026-01-02 10:00:00.000002"},
		{"s", `"2026-01-02"`, "2026-01-02 00:00:00"},
		{"s", "1767348000000", "!as seconds since 1970 it is outside"},
		{"s", "1e30", "!outside"},
	} {
		spec := Spec(Column("v", types.Of(types.Timestamp)))
		spec.Options = connector.Options{"timestamp-unit": c[0]}
		check(t, spec, `{"v":`+c[1]+`}`, c[2])
	}
}

func TestFieldsAreMatchedByName(t *testing.T) {
	spec := Spec(Column("orderId", Int4), Column("né", Text), Column("a_name_longer_than_two_words", Int4))
	for record, want := range map[string]string{
		`{}`: "NULL|NULL|NULL",
		`{"a_name_longer_than_two_words":3,"né":"x","orderId":1}`: "1|x|3",
		`{"a_name_longer_than_two_wordz":3}`:                      "NULL|NULL|NULL",
		"\ufeff { \"orderId\" :\t1 ,\r\n\"n\\u00e9\": \"x\" } ":   "1|x|NULL",
		`{"x":{"orderId":2},"y":[{}],"\ud800":"\ud800"}`:          "NULL|NULL|NULL",
		`{"ORDERID":1,"NÉ":"x"}`:                                  "1|x|NULL",
		`{"orderid":"bad","ORDERID":2,"orderId":1,"OrderID":3}`:   "1|NULL|NULL",
		`{"orderid":1,"ORDERID":2}`:                               "!more than one is when case is ignored",
		`{"orderid":1,"ORDERID":2,"orderid":3}`:                   "!more than one is when case is ignored",
		`{"orderId":null,"né":"x","orderId":2,"né":null}`:         "2|NULL|NULL",
		`{"orderId":"bad","orderId":2}`:                           "2|NULL|NULL",
		`{"orderId":"bad"}`:                                       `!field "orderId": cannot read "bad" as integer: invalid input syntax`,
	} {
		check(t, spec, record, want)
	}

	twins := Spec(Column("id", Int4), Column("ID", Int4))
	check(t, twins, `{"Id":3,"ID":2}`, "NULL|2")
	twins.Read = []int{0}
	check(t, twins, `{"ID":2}`, "NULL")
}

func TestRequiredColumnsAreEnforcedEvenIfNotRead(t *testing.T) {
	spec := Spec(Column("id", Int4), connector.Column{Name: "n", Type: Text, NotNull: true}, Column("v", Int4))
	spec.Key = []int{0}
	for _, read := range [][]int{{0, 1, 2}, {2}, nil} {
		spec.Read = read
		check(t, spec, `{"n":""}`, `!field "id" is missing, but its column is part of the primary key`)
		check(t, spec, `{"id":1,"n":null}`, `!field "n" is null, but its column is NOT NULL`)
	}
	check(t, spec, `{"id":1,"n":null,"n":"x"}`, "")

	spec.Options = connector.Options{"fail-on-missing-field": "TRUE"}
	check(t, spec, `{"id":1,"n":"","v":null}`, "")
	check(t, spec, `{"id":1,"n":""}`, `!field "v" is missing, and 'fail-on-missing-field' is set`)
}

func TestMalformedRecordsAreRejectedWithThePlace(t *testing.T) {
	spec := Spec(Column("v", Int4))
	spec.Env = connector.Env{MaxNesting: 3, MaxRecordSize: 30}
	for record, want := range map[string]string{
		``:                                "!byte 1: expected a value, found the end of the record",
		`{"v":1`:                          "!byte 7: expected ',' or '}', found the end",
		`{"v":1,}`:                        `!byte 8: expected a field name in double quotes, found "}"`,
		`{"v":01}`:                        "!byte 7: expected ',' or '}'",
		`{"v":1}{"v":2}`:                  "!byte 8: expected the end of the record",
		`{"v":"x","w":[1,]}`:              "!byte 17: expected a value",
		`{"w":"\x"}`:                      "!byte 7: expected a valid escape",
		"{\"w\":\"a\tb\"}":                "!byte 8: expected an escape in place of a control character",
		"{\"w\":\"é\xe9\"}":               "!byte 9: 0xe9 is not valid UTF-8",
		"{\"v\":1}\x00":                   "!byte 8: expected the end of the record",
		`12`:                              "!a row must be a JSON object, but this is a number",
		`[{"v":1},null]`:                  "!a row must be a JSON object, but this is null",
		`{"w":[[]]}`:                      "NULL",
		`{"w":[[[]]]}`:                    "!more than 3 levels deep (limits.nesting-depth)",
		`{"w":"0123456789012345678901"}`:  "NULL",
		`{"w":"01234567890123456789012"}`: "!record of 31 bytes is over the limit of 30 (limits.record-size)",
	} {
		check(t, spec, record, want)
	}
}

func TestDeepNestingNeedsNoStack(t *testing.T) {
	spec := Spec(Column("v", Int4))
	spec.Env.MaxNesting = 1 << 30
	check(t, spec, `{"w":`+strings.Repeat("[", 2<<20)+strings.Repeat("]", 2<<20)+`,"v":1}`, "1")
}

func TestRowsNameTheirRecords(t *testing.T) {
	records := Records(`{"a":"x","b":1}`, `{"a":"lost","b":"bad"}`, ``, `[{"b":2}, {"a":"y"}]`, `[]`, `[{"a":null},{"b":[]}]`, `{"a":"z","b":3}`)
	records[2].Value = nil
	b := new(vector.Batch)
	newDecoder(t, Spec(Column("a", Text), Column("b", Int4))).Decode(records, b)
	assert.Equal(t, []string{"x|1", "NULL|2", "y|NULL", "z|3"}, Rows(b))
	assert.Equal(t, []int32{0, 3, 3, 6}, b.Records)
	require.Len(t, b.Rejects, 2)
	assert.Equal(t, []int32{1, 5}, []int32{b.Rejects[0].Record, b.Rejects[1].Record})
}

func TestMoreNamesThanAreRememberedStillMatch(t *testing.T) {
	d := newDecoder(t, Spec(Column("a", Int4), Column("b", Int4)))
	var records, want []string
	for i := range 3000 {
		records = append(records, fmt.Sprintf(`{"k%d":0,%s"a":%d,"B":1,"j%d":0}`, i, strings.Repeat(" ", i%300), i, i))
		want = append(want, fmt.Sprintf("%d|1", i))
	}
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() { assert.Equal(t, want, Rows(decode(d, records...))) })
	}
	wg.Wait()
}

func TestOtherSpellingsAreReadOrNameTheirOption(t *testing.T) {
	date, amount, stamp := types.Of(types.Date), types.DecimalOf(12, 3), types.Of(types.Timestamp)
	for _, c := range []struct {
		typ                         types.Type
		value, option, choice, want string
	}{
		{date, `"03/04/2026"`, "date-order", "DMY", "2026-04-03"},
		{stamp, `"03-04-2026 10:00"`, "date-order", "MDY", "2026-03-04 10:00:00"},
		{date, `46023`, "spreadsheet-dates", "1900", "2026-01-01"},
		{stamp, `"1767348000"`, "timestamp-unit", "s", "2026-01-02 10:00:00"},
		{amount, `"1,5"`, "decimal-separator", ",", "1.500"},
		{types.ArrayOf(amount), `["1,234.5", 1.234]`, "thousands-separator", ",", "{1234.500,1.234}"},
	} {
		spec, record := Spec(Column("v", c.typ)), `{"v":`+c.value+`}`
		check(t, spec, record, "!'json."+c.option+"'")
		spec.Options = connector.Options{c.option: c.choice}
		check(t, spec, record, c.want)
	}
	german := Spec(Column("a", amount), Column("b", amount))
	german.Options = connector.Options{"thousands-separator": "."}
	check(t, german, `{"a":"1.234","b":1.234}`, "1234.000|1.234")
}
