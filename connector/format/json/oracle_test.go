package json_test

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/sql/types"
)

// The oracle's names have no case, so that only exact matches count.
var oracleSpec = Spec(Column("1", Int8), Column("2_2_2_2_2_2_2_2_2_2", Text), Column("3", types.DecimalOf(12, 2)))

// expected decodes a record by encoding/json and math/big. It returns "!" for a
// reject, and "?" where their rules are not the format's.
func expected(record []byte) string {
	record = bytes.TrimPrefix(record, []byte("\ufeff"))
	if !stdjson.Valid(record) || !utf8.Valid(record) {
		return "!"
	}
	var fields map[string]stdjson.RawMessage
	switch first := bytes.TrimSpace(record)[0]; {
	case first == '[', bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")) > 200:
		return "?"
	case first != '{' || stdjson.Unmarshal(record, &fields) != nil:
		return "!"
	}
	var cells []string
	for _, c := range oracleSpec.Columns {
		cell, verdict := expectedCell(c.Type, fields[c.Name])
		if verdict != "" {
			return verdict
		}
		cells = append(cells, cell)
	}
	return "=" + strings.Join(cells, "|")
}

var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

func expectedCell(t types.Type, raw []byte) (cell, verdict string) {
	switch {
	case raw == nil || string(raw) == "null":
		return "NULL", ""
	case t == Text && raw[0] != '"':
		return string(raw), ""
	case t == Text:
		switch {
		case stdjson.Unmarshal(raw, &cell) != nil || strings.ContainsRune(cell, utf8.RuneError):
			return "", "?"
		case strings.ContainsRune(cell, 0):
			return "", "!"
		}
		return cell, ""
	case raw[0] == '"' || hugeExponent.Match(raw):
		return "", "?"
	}
	x, ok := new(big.Rat).SetString(string(raw))
	switch {
	case !ok, t == Int8 && (!x.IsInt() || !x.Num().IsInt64()):
		return "", "!"
	case t == Int8:
		return x.Num().String(), ""
	}
	switch cell = x.FloatString(2); {
	case cell == "-0.00":
		return "0.00", ""
	case len(strings.TrimPrefix(cell, "-")) > 13:
		return "", "!"
	}
	return cell, ""
}

// agree decodes the records in one batch, so that each meets what the ones before have left.
func agree(t require.TestingT, d format.Decoder, records ...string) {
	b := decode(d, records...)
	got := make([]string, len(records))
	for i, row := range Rows(b) {
		got[b.Records[i]] += "=" + row
	}
	for _, r := range b.Rejects {
		got[r.Record] += "!"
		require.True(t, utf8.ValidString(r.Err.Error()) && !strings.ContainsRune(r.Err.Error(), 0), "%q", r.Err)
	}
	for i, record := range records {
		if want := expected([]byte(record)); want != "?" {
			require.Equal(t, want, got[i], "%q", record)
		}
	}
}

func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	const usual = `{"1":123456789,"2_2_2_2_2_2_2_2_2_2":"text","x":[1,{"y":null}],"3":-12.5}`
	for _, seed := range []string{usual, `{"3":1e2, "1":1.0}`, `{"2_2_2_2_2_2_2_2_2_2":"\u00e9\ud83d\ude00é\\"}`, `[{"1":true},{}]`, `{"x":false}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record string) {
		agree(t, newDecoder(t, oracleSpec), usual, record, record, usual)
	})
}

var (
	spaces  = rapid.SampledFrom([]string{"", "", "", "", " ", "\t\r\n"})
	numbers = rapid.StringMatching(`-?(0|[1-9][0-9]{0,19})(\.[0-9]{1,3})?([eE][-+]?[0-9])?`)
	strs    = rapid.StringMatching(`"([ -!#-\[\]-~]{1,12}|[é日😀]|\\["\\/bfnrt]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude00){0,5}"`)
	names   = rapid.SampledFrom([]string{`"1"`, `"\u0031"`, `"2_2_2_2_2_2_2_2_2_2"`, `"2_2_2_2_2_2_2_2_2_3"`, `"3"`, `"33"`, `""`})
)

func drawValue(t *rapid.T, depth int) string {
	switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case kind == 0:
		return rapid.SampledFrom([]string{"null", "true", "false"}).Draw(t, "literal")
	case kind == 1:
		return strs.Draw(t, "string")
	case kind == 2 && depth < 3:
		return drawNested(t, "[]", depth+1)
	case kind == 3 && depth < 3:
		return drawNested(t, "{}", depth+1)
	case kind == 4:
		return numbers.Draw(t, "number")
	}
	return fmt.Sprint(rapid.Int32().Draw(t, "integer"))
}

func drawNested(t *rapid.T, brackets string, depth int) string {
	space := func() string { return spaces.Draw(t, "space") }
	items := make([]string, rapid.IntRange(0, 4).Draw(t, "items"))
	for i := range items {
		if brackets == "{}" {
			items[i] = space() + names.Draw(t, "name") + space() + ":"
		}
		items[i] += space() + drawValue(t, depth) + space()
	}
	return brackets[:1] + strings.Join(items, ",") + space() + brackets[1:]
}

func TestRandomAndDamagedRecordsAgreeWithTheStandardLibrary(t *testing.T) {
	d := newDecoder(t, oracleSpec)
	rapid.Check(t, func(t *rapid.T) {
		var records []string
		for range 10 {
			whole := drawNested(t, "{}", 0)
			for range 5 {
				at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
				damage := rapid.SampledFrom([]string{"", `"`, `\`, ",", ":", "{", "}", "]", "0", ".", "e", "-", " ", "\x00", "\x1f", "\xc3"}).Draw(t, "damage")
				records = append(records, whole, whole[:at]+damage+whole[at+1:], whole, whole[:at]+damage+whole[at:], whole[:at])
			}
		}
		agree(t, d, records...)
	})
}

// Each value comes after one like it, which is when the decoder takes its short cuts.
func TestShortCutsAgreeWithParsingEachValueAlone(t *testing.T) {
	timestamps := rapid.StringMatching(`(1969-12-31|2026-01-01)[ T](23:59|24:00)(:(00|59|60|5)(\.(0|5|999|9995|999999|9999996)?)?)?(Z|\+01|-00:30)?`)
	decimals := rapid.StringMatching(`-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?`)
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]types.Type{
			Scaled(types.Timestamptz, 0), Scaled(types.Timestamptz, 3), Scaled(types.Timestamptz, 9),
			Float8, types.DecimalOf(18, 9), types.DecimalOf(18, 0), types.DecimalOf(18, 17),
		}).Draw(t, "type")
		texts, layout := decimals, `{"v":%s}`
		if typ.IsTimestamp() {
			texts, layout = timestamps, `{"v":"%s"}`
		}
		var records, want []string
		for _, text := range rapid.SliceOfN(texts, 40, 40).Draw(t, "texts") {
			records = append(records, fmt.Sprintf(layout, text))
			if x, err := types.Parse(typ, []byte(text)); err == nil {
				want = append(want, string(types.AppendText(nil, typ, x)))
			}
		}
		d, err := json.Format.NewDecoder(Spec(Column("v", typ)))
		require.NoError(t, err)
		require.Equal(t, want, Rows(decode(d, records...)))
	})
}

// generic decodes JSON into maps, slices and exact numbers. It reports false if
// the text has something that a jsonb cannot hold, or that encoding/json replaces.
func generic(text []byte) (x any, ok bool) {
	d := stdjson.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if d.Decode(&x) != nil || hugeExponent.Match(text) || unheld.Match(text) {
		return nil, false
	}
	var exact func(x any) any
	exact = func(x any) any {
		switch x := x.(type) {
		case stdjson.Number:
			r, _ := new(big.Rat).SetString(string(x))
			return [1]string{r.RatString()}
		case []any:
			for i := range x {
				x[i] = exact(x[i])
			}
		case map[string]any:
			for k := range x {
				x[k] = exact(x[k])
			}
		}
		return x
	}
	return exact(x), true
}

var unheld = regexp.MustCompile(`\\u(0000|[dD][89a-fA-F])`)

// What is read into a nested column and written again is, to encoding/json, the same value.
func FuzzNestedValuesAgreeWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{"b":[1.50,"\u00e9\n",{"b":null,"a":1e2}],"":[],"b":[true]}`, `[{"k":{}},null,{}]`, `{"a":[1,]}`, `"x"`} {
		f.Add(seed)
	}
	jsonb := types.Of(types.JSONB)
	f.Fuzz(func(t *testing.T, value string) {
		record := []byte(`{"1":` + value + `}`)
		valid := stdjson.Valid(record) && utf8.Valid(record)
		want, comparable := generic(record)
		comparable = comparable && stdjson.Valid([]byte(value)) && strings.Count(value, "[")+strings.Count(value, "{") < 190
		for _, typ := range []types.Type{jsonb, types.MapOf(Text, types.ArrayOf(jsonb)), types.ArrayOf(types.MapOf(Text, jsonb)), basket} {
			spec := Spec(Column("1", typ))
			b := decode(newDecoder(t, spec), string(record))
			require.True(t, valid || b.Len == 0, "%s took invalid JSON", typ)
			require.True(t, !valid || !comparable || typ != jsonb || b.Len == 1, "jsonb refused valid JSON: %v", b.Rejects)
			if len(Rows(b)) == 1 && comparable && typ != basket && (typ == jsonb || !pairs.MatchString(value)) {
				e, err := json.Format.NewEncoder(spec)
				require.NoError(t, err)
				got, _ := generic(e.Encode(b, b.Cols, "").Bytes(0))
				require.Equal(t, want, got, "%s", typ)
			}
		}
	})
}

// pairs finds what may be a map written as an array, which is written back as an object.
var pairs = regexp.MustCompile(`^\s*\[\s*\]|[\[,]\s*\[`)
