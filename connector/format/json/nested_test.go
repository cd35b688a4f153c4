package json_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

var (
	line   = types.RowOf(types.Column{Name: "sku", Type: Text}, types.Column{Name: "qty", Type: Int4})
	basket = types.RowOf(types.Column{Name: "lines", Type: types.ArrayOf(line)}, types.Column{Name: "tags", Type: types.MapOf(Text, Int8)})
)

func TestNestedValuesAreRead(t *testing.T) {
	for typ, cases := range map[types.Type]map[string]string{
		types.Of(types.UUID): {`"A0EEBC999C0B4EF8BB6D6BB9BD380A11"`: "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", `"a0"`: "!type uuid", `1`: "!it is a number"},
		types.Of(types.JSONB): {`{"bb":1e1,"a":[ ]}`: `{"a": [], "bb": 10}`, `"{\u0041}"`: `"{A}"`, `null`: "NULL",
			`"\u0000"`: "!0x00", `["\u0000"]`: "!Unicode escape"},
		types.ArrayOf(Int4): {`[]`: "{}", `[ 1 , null,"3" ]`: "{1,NULL,3}", `[1,"x"]`: `!field "v": element 2: cannot read "x" as integer`,
			`{}`: "!it is an object", `"[1]"`: "!it is a string", `[1,]`: "!invalid JSON", `["x" 2]`: "!invalid JSON"},
		types.MapOf(Int4, Text): {`{"10":"a","9":null,"10":"b"}`: `{"9": null, "10": "b"}`, `[[2,"a"],[null,"b"]]`: `{"2": "a", "null": "b"}`,
			`{}`: "{}", `{"x":1}`: `!cannot read the key "x" as integer`, `[[1]]`: "!pairs", `[[]]`: "!pairs", `[[1,2,3]]`: "!pairs", `[1]`: "!pairs"},
		line: {`{"QTY":2,"other":[{}],"sku":"a b"}`: `("a b",2)`, `{}`: "(,)", `{"qty":"x","qty":1}`: "(,1)", `[]`: "!it is an array"},
		basket: {`{"lines":[{"sku":"a"},null],"tags":{"k":1}}`: `("{""(a,)"",NULL}","{""k"": 1}")`,
			`{"lines":[{},{"qty":1.5}]}`: `!field "v": field "lines": element 2: field "qty": cannot read 1.5`,
			`{"tags":{"k":[]}}`:          `!field "tags": key "k": cannot read [] as bigint`},
	} {
		for value, want := range cases {
			check(t, Spec(Column("v", typ)), `{"v":`+value+`}`, want)
		}
	}
}

func TestOptionsApplyAtEveryDepth(t *testing.T) {
	spec := Spec(Column("v", types.ArrayOf(types.RowOf(types.Column{Name: "at", Type: types.Of(types.Timestamp)}))))
	spec.Options = connector.Options{"timestamp-unit": "s", "fail-on-missing-field": "true"}
	check(t, spec, `{"v":[{"at":60}]}`, `{"(\"1970-01-01 00:01:00\")"}`)
	check(t, spec, `{"v":[{}]}`, `!field "at" is missing`)
	spec.Options = connector.Options{"timestamp-format.standard": "ISO-8601", "encode.ignore-null-fields": "true"}
	assert.Equal(t, []string{`{"v":[{"at":"2026-01-01T00:00:00"},{},null]}`}, encode(t, spec, "", []string{`{(2026-01-01),(),NULL}`}))
	spec.Env.MaxNesting = 2
	check(t, spec, `{"v":[{}]}`, "!limits.nesting-depth")
}

func TestNestedValuesAreWrittenAsTheyWereRead(t *testing.T) {
	spec := Spec(Column("b", basket), Column("j", types.Of(types.JSONB)), Column("m", types.MapOf(Bool, types.ArrayOf(Bytea))))
	const record = `{"b":{"lines":[{"sku":"\"","qty":null},null],"tags":{}},"j":{"a":[1.50,", "]},"m":{"false":[],"true":["AA=="]}}`
	b := decode(newDecoder(t, spec), record)
	e, err := json.Format.NewEncoder(spec)
	require.NoError(t, err)
	assert.Equal(t, record, string(e.Encode(b, b.Cols, "").Bytes(0)))
}

func TestNullKeysAreWrittenAsTheOptionSays(t *testing.T) {
	for mode, want := range map[string]string{"FAIL": "", "DROP": `{"m":{"a":2}}`, "LITERAL": `{"m":{"a":2,"none":1}}`} {
		spec := Spec(Column("m", types.MapOf(Text, Int4)))
		spec.Options = connector.Options{"map-null-key.mode": mode, "map-null-key.literal": "none"}
		b := decode(newDecoder(t, spec), `{"m":[[null,1],["a",2]]}`, `{"m":{}}`)
		e, err := json.Format.NewEncoder(spec)
		require.NoError(t, err)
		out := e.Encode(b, b.Cols, "")
		assert.Equal(t, []string{want, `{"m":{}}`}, []string{string(out.Bytes(0)), string(out.Bytes(1))})
		assert.Equal(t, mode == "FAIL", len(b.Failures) == 1)
	}
}

func TestAConverterCanBeGivenForEachPart(t *testing.T) {
	lengths := func(v *vector.Vector, x scan.Value) error {
		v.Ints = append(v.Ints, int64(len(x.Text)))
		return nil
	}
	v := vector.New(types.ArrayOf(line))
	x := scan.Value{Kind: scan.Array, Text: []byte(`[{"sku":"a","qty":"500"}]`)}
	require.NoError(t, json.Nested(v.Type, json.Nested(line, nil, lengths))(v, x))
	require.NoError(t, json.AppendValue(v, x))
	assert.Equal(t, []string{`{"(a,3)"}`, `{"(a,500)"}`}, Rows(&vector.Batch{Len: 2, Cols: []*vector.Vector{v}}))
	assert.ErrorContains(t, json.AppendValue(v, scan.Value{Kind: scan.Array, Text: []byte(`[{]`)}), "invalid JSON")
}

func TestHostileRecordsAreRefusedInBoundedMemory(t *testing.T) {
	numeric := types.Of(types.Numeric)
	spec := Spec(Column("j", types.Of(types.JSONB)), Column("a", types.ArrayOf(numeric)), Column("m", types.MapOf(Text, numeric)), Column("n", numeric))
	spec.Env.MaxRecordSize = 1 << 20
	for record, reason := range map[string]string{
		`{"j":"` + strings.Repeat("x", 8<<20) + `"}`:                   "limits.record-size",
		`{"j":` + strings.Repeat("[", 1e6):                             "limits.nesting-depth",
		`{"skipped":` + strings.Repeat(`{"a":`, 1e5):                   "limits.nesting-depth",
		`{"j":[` + strings.Repeat("1e99999,", 1e3) + `1]}`:             "far larger",
		`{"a":[` + strings.Repeat("1e99999,", 1e5) + `1]}`:             "far larger",
		`{"m":{` + strings.Repeat(`"k":1e99999,`, 5e4) + `"k":1}}`:     "far larger",
		`[` + strings.Repeat(`{"n":1e99999},`, 5e4) + `{"n":1e99999}]`: "far larger",
	} {
		d, records, b := newDecoder(t, spec), Records(record), new(vector.Batch)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		d.Decode(records, b)
		runtime.ReadMemStats(&after)
		require.Len(t, b.Rejects, 1, reason)
		assert.ErrorContains(t, b.Rejects[0].Err, reason)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(6<<20), record[:20])
	}
}
