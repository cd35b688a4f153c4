package json_test

import (
	stdjson "encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/sql/types"
)

func encode(t require.TestingT, spec format.Spec, suffix string, rows ...[]string) []string {
	e, err := json.Format.NewEncoder(spec)
	require.NoError(t, err)
	b := Batch(spec.Columns, rows...)
	out := e.Encode(b, b.Cols, suffix)
	require.Empty(t, b.Failures)
	records := make([]string, out.Len())
	for i := range records {
		records[i] = string(out.Bytes(i))
	}
	return records
}

func TestEveryTypeIsWrittenAndReadBack(t *testing.T) {
	for typ, cases := range map[types.Type]map[string]string{
		Bool:                        {"t": `true`, "f": `false`, "NULL": `null`},
		Int8:                        {"0": `0`, "100000000": `100000000`, "-9223372036854775808": `-9223372036854775808`},
		types.Of(types.Float4):      {"0.1": `0.1`, "NaN": `"NaN"`},
		Float8:                      {"1e+300": `1e+300`, "-Infinity": `"-Infinity"`},
		types.DecimalOf(12, 2):      {"-0.50": `-0.50`},
		types.DecimalOf(38, 10):     {"0.0000000001": `0.0000000001`},
		types.Of(types.Numeric):     {"1.500": `1.500`, "NaN": `"NaN"`},
		Text:                        {"": `""`, "é/\x7f": "\"é/\x7f\"", "a\"\\\n\x01": `"a\"\\\n\u0001"`},
		Bytea:                       {`\x00ff10ff`: `"AP8Q/w=="`},
		types.Of(types.Date):        {"0001-02-03": `"0001-02-03"`},
		types.Of(types.Time):        {"10:00:00.25": `"10:00:00.25"`},
		types.Of(types.Timestamp):   {"2026-01-01 10:00:00.25": `"2026-01-01 10:00:00.25"`},
		types.Of(types.Timestamptz): {"1969-01-01 10:00:00+00": `"1969-01-01 10:00:00Z"`},
		types.Of(types.Interval):    {"1 mon 02:00:00": `"1 mon 02:00:00"`},
	} {
		spec := Spec(Column("v", typ))
		for value, want := range cases {
			record := encode(t, spec, "", []string{value})[0]
			assert.Equal(t, `{"v":`+want+`}`, record)
			check(t, spec, record, value)
		}
	}
}

func TestOptionsShapeTheOutput(t *testing.T) {
	spec := Spec(Column(`a "long" Name, é`, Int4), Column("at", types.Of(types.Timestamptz)))
	rows := [][]string{{"1", "NULL"}, {"NULL", "2026-01-01 10:00:00"}, {"NULL", "NULL"}}
	assert.Equal(t, []string{
		`{"a \"long\" Name, é":1,"at":null}` + "\n",
		`{"a \"long\" Name, é":null,"at":"2026-01-01 10:00:00Z"}` + "\n",
		`{"a \"long\" Name, é":null,"at":null}` + "\n",
	}, encode(t, spec, "\n", rows...))

	spec.Options = connector.Options{"encode.ignore-null-fields": "true", "timestamp-format.standard": "iso-8601"}
	assert.Equal(t, []string{`{"a \"long\" Name, é":1}`, `{"at":"2026-01-01T10:00:00Z"}`, `{}`}, encode(t, spec, "", rows...))
}

func TestTheStandardLibraryReadsWhatIsWritten(t *testing.T) {
	spec := Spec(Column("n", Int8), Column("s", Text))
	texts := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z ]{0,20}["\\\n]?`))
	rapid.Check(t, func(t *rapid.T) {
		rows := make([][]string, 50)
		for i := range rows {
			rows[i] = []string{strconv.FormatInt(rapid.Int64().Draw(t, "n"), 10), strings.ReplaceAll(texts.Draw(t, "s"), "\x00", "")}
		}
		for i, record := range encode(t, spec, "", rows...) {
			var got struct {
				N stdjson.Number
				S string
			}
			require.NoError(t, stdjson.Unmarshal([]byte(record), &got), record)
			require.Equal(t, rows[i], []string{got.N.String(), got.S})
		}
	})
}

func TestEveryGroupOfFourDigitsIsWrittenInEveryPlace(t *testing.T) {
	var rows [][]string
	var want []string
	for n := range int64(10000) {
		for _, x := range []int64{n, n * 10001, n*1e12 + n*1e8} {
			text := strconv.FormatInt(x, 10)
			rows, want = append(rows, []string{text}), append(want, `{"n":`+text+`}`)
		}
	}
	assert.Equal(t, want, encode(t, Spec(Column("n", Int8)), "", rows...))
}

func TestTimestampsAreWrittenAsTheirTextForm(t *testing.T) {
	spec := Spec(Column(strings.Repeat("long", 30), types.Of(types.Timestamp)))
	rapid.Check(t, func(t *rapid.T) {
		var rows [][]string
		var want []string
		base := rapid.Int64Range(types.MinTimestamp, types.MaxTimestamp-1e8).Draw(t, "base")
		for range 20 {
			micros := base + rapid.Int64Range(0, 1e8).Draw(t, "offset")
			micros -= micros % types.Pow10(rapid.Int32Range(0, 7).Draw(t, "zeros"))
			text := time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.999999")
			rows, want = append(rows, []string{text}), append(want, `{"`+spec.Columns[0].Name+`":"`+text+`"}`)
		}
		require.Equal(t, want, encode(t, spec, "", rows...))
	})
}
