package file_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/asofdb/asof/connector"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/sql/types"
)

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func encoded(e encoding.Encoding, text string) string {
	text, _ = e.NewEncoder().String(text)
	return text
}

const (
	cleanCSV = "order_id,name,amount,day\n1,Zoë,1234.5,2026-03-04\n2,\"a, \"\"b\"\"\",-5,2026-01-31\n"
	first    = `{"order_id":1,"name":"Zoë","amount":1234.5,"day":"2026-03-04"}`
	second   = `{"order_id":2,"name":"a, \"b\"","amount":-5,"day":"2026-01-31"}`
)

var cleanRows = []string{"1|Zoë|1234.50|2026-03-04", `2|a, "b"|-5.00|2026-01-31`}

func indented(object, by string) string {
	return by + strings.NewReplacer("{", "{\n  "+by, `,"`, ",\n  "+by+`"`, "}", "\n"+by+"}").Replace(object)
}

// savedFiles holds one table as people save it. Each gives the clean rows under its
// options. Without them it gives an error that holds the refusal.
var savedFiles = func() []savedFile {
	swap := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	semicolons := swap(cleanCSV, ", ", ", ", ",", ";")
	jsonLines := first + "\n" + second + "\n"
	array := "[\n" + indented(first, "  ") + ",\n" + indented(second, "  ") + "\n]\n"
	rows := cleanCSV[strings.Index(cleanCSV, "\n")+1:]
	files := []savedFile{
		{format: "csv", text: rows},
		{format: "csv", text: swap(rows, ", ", ", ", ",", "\t")},
		{format: "csv", text: swap(rows, ", ", ", ", ",", ", ")},
		{"csv", rows + ",,,\n", "csv.empty-rows=skip", "set 'csv.empty-rows'"},
		{"csv", "Orders,,,\n,,,\n" + rows, "csv.skip-rows=2", "set 'csv.skip-rows'"},
		{"csv", "Exported,today\n" + rows, "csv.skip-rows=1", "set 'csv.skip-rows'"},
		{format: "csv", text: semicolons},
		{format: "csv", text: swap(cleanCSV, ", ", ", ", ",", "|")},
		{format: "csv", text: "sep=:\r\n" + swap(cleanCSV, ", ", ", ", ",", ":")},
		{format: "csv", text: "Orders of March\n\nName,ACME\nExported,2026-04-01,,\n,,,\n" + cleanCSV + ",,,\n,,,\n"},
		{format: "csv", text: swap(cleanCSV, "order_id,name", "Order ID ,NAME")},
		{format: "csv", text: swap(cleanCSV, ", ", ", ", ",", ", ")},
		{format: "csv", text: swap(cleanCSV, "\n", ",,\n")},
		{format: "csv", text: "\"day\",\"\",extra,amount,name,order_id\n2026-03-04,,x,1234.5,Zoë,\"1\"\n2026-01-31,,,(5),\"a, \"\"b\"\"\",2.0\n"},
		{format: "csv", text: swap(cleanCSV, "\n2", "\n\ufefforder_id,name,amount,day\n2")},
		{"csv", swap(cleanCSV, "order_id", "no"), "csv.ignore-first-line=true", `no field for column "order_id", and no column is named "no"`},
		{"csv", "a,b,c,d\n" + rows, "csv.ignore-first-line=true", "set 'csv.ignore-first-line'"},
		{"csv", "7,title,1,2026-01-01\n" + cleanCSV, "csv.skip-rows=1", "set 'csv.skip-rows'"},
		{"csv", swap(cleanCSV, "\n2", "\n# note\n2"), "csv.allow-comments=true", "only 1 of its fields"},
		{"csv", swap(cleanCSV, ", ", ", ", ",", "§"), "csv.field-delimiter=§", "csv.field-delimiter"},
		{"csv", swap(cleanCSV, `""b""`, `\"b\"`), `csv.escape-character=\`, "set 'csv.escape-character'"},
		{"csv", swap(semicolons, "1234.5", "1.234,5"), "csv.thousands-separator=.", "'csv.thousands-separator' = '.'"},
		{"csv", swap(semicolons, "-5", "-5.000"), "csv.decimal-separator=.", "may part thousands"},
		{"csv", swap(cleanCSV, "2026-03-04", "04/03/2026"), "csv.date-order=DMY", "set 'csv.date-order'"},
		{"csv", encoded(charmap.Windows1252, cleanCSV), "source.charset=windows-1252", "set 'source.charset'"},
		{format: "json", text: "[" + first + "," + second + "]"},
		{format: "json", text: "[" + first + "]\n[]\n[" + second + "]\n"},
		{format: "json", text: "[" + first + ",\n " + second + ",\n]"},
		{format: "json", text: first + second},
		{format: "json", text: indented(first, "") + "\n" + indented(second, "")},
		{format: "json", text: swap(jsonLines, "order_id", "ORDER_ID", "-5", `"-5"`)},
		{"json", swap(jsonLines, "2026-03-04", "3/4/2026"), "json.date-order=MDY", "set 'json.date-order'"},
		{"json", swap(jsonLines, "1234.5", `"1234,5"`), "json.decimal-separator=,", "'json.decimal-separator' = ','"},
	}
	for _, f := range []savedFile{{format: "csv", text: cleanCSV}, {format: "json", text: jsonLines}, {format: "json", text: array}} {
		for _, f.text = range []string{
			f.text, "\ufeff" + f.text, swap(f.text, "\n", "\r\n"), swap(f.text, "\n", "\r"), swap(f.text, "\n", "\n \n\n"), strings.TrimSpace(f.text),
			zipped(f.text), zipped(f.text[:40]) + zipped(f.text[40:]),
			encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), f.text),
			encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), f.text),
			zipped(encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), f.text)),
		} {
			files = append(files, f)
		}
	}
	return files
}()

type savedFile struct{ format, text, option, refusal string }

func (f *fixture) describeOrders(format, option string) {
	f.table.Columns = []connector.Column{
		Column("order_id", Int4), Column("name", Text), Column("amount", types.DecimalOf(12, 2)), Column("day", types.Of(types.Date)),
	}
	f.table.Options = connector.Options{"path": "data", "format": format}
	if key, value, ok := strings.Cut(option, "="); ok {
		f.table.Options[key] = value
	}
}

// readInSteps reads with a new reader for each chunk.
func (f *fixture) readInSteps() (got result, err error) {
	positions, err := f.start()
	for ended := false; !ended && err == nil; {
		ended, err = f.read(positions, 1, &got)
	}
	return got, err
}

func TestFilesAsPeopleSaveThemGiveTheCleanRowsOrNameTheCause(t *testing.T) {
	f := newFixture(t)
	for _, saved := range savedFiles {
		f.put("a", saved.text)
		f.describeOrders(saved.format, saved.option)
		for _, f.batchSize = range []int{1, 1000} {
			got, err := f.readInSteps()
			assert.NoError(t, err, saved.text)
			assert.Equal(t, result{rows: cleanRows}, got, saved.text)
		}
		if saved.refusal != "" {
			f.describeOrders(saved.format, "")
			got, err := f.readInSteps()
			assert.Contains(t, fmt.Sprint(err, got.rejects), saved.refusal, saved.text)
		}
	}
}

func TestSpacesAndEmptyRowsAreKeptWhereTheyMayBeData(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][3]string{
		{"1, a,2,2026-01-01\n", "", "1| a|2.00|2026-01-01"},
		{"1, a,,\n", "", "1| a|NULL|NULL"},
		{"\"\",,,\n", "", "NULL||NULL|NULL"},
		{",,,\n", "csv.empty-rows=read", "NULL||NULL|NULL"},
		{"order_id,name,amount,day\n,,,\n", "csv.empty-rows=read", "NULL||NULL|NULL"},
	} {
		f.put("a", c[0])
		f.describeOrders("csv", c[1])
		assert.Equal(t, result{rows: c[2:]}, f.readAll(), c[0])
	}
}

func TestDamagedJSONCostsOnlyItsOwnRecord(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"[\n {\"n\":1},\n {\"n\":\"x\n },\n {\"n\":2}\n]":                    "invalid JSON",
		"[\n {\"n\":1},\n {\"n\":7,\n {\"n\":2}\n]":                          "invalid JSON",
		"[\n {\"n\":1},\n  \"in\": [\n   {\"n\":7}\n  ]\n },\n {\"n\":2}\n]": "invalid JSON",
		"// saved today\n[\n {\"n\":1},\n {\"n\":2}\n]":                      "invalid JSON",
		"{\"n\":7,\n{\"n\":1}\n{\"n\":2}\n":                                  "invalid JSON",
		`[{"n":1},{"n":2},`:                                                  "cut short",
		`[{"n":1},{"n":2},{"n":7}`:                                           "cut short",
		`[{"n":1},{"n":2},{"n":`:                                             "invalid JSON",
	} {
		f.put("a", text)
		got := f.readAll()
		assert.Equal(t, []string{"1", "2"}, got.rows, text)
		if assert.Len(t, got.rejects, 1, text) {
			assert.Contains(t, got.rejects[0][1], want, text)
		}
	}
}

func TestQuotedLineBreaksCrossChunksAndKeepTheLineCount(t *testing.T) {
	f := newFixture(t)
	f.table.Options["format"], f.table.Columns = "csv", []connector.Column{Column("n", Int4), Column("s", Text)}
	long := strings.Repeat("x,\n\"", 100_000)
	quoted := `"` + strings.ReplaceAll(long, `"`, `""`) + `"`
	f.put("a", "s,n\n"+quoted+",1\n"+quoted+",2\nz,bad\n")
	for limit, rows := range map[int][]string{1 << 20: {"1|" + long, "2|" + long}, 1000: nil} {
		f.env.MaxRecordSize = limit
		got, err := f.readInSteps()
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(rows, got.rows))
		require.Len(t, got.rejects, 3-len(rows))
		assert.Equal(t, "data/a, line 200004, byte 1000014", got.rejects[len(got.rejects)-1][0])
	}
}

func TestADamagedGzipFileIsAnError(t *testing.T) {
	f := newFixture(t)
	whole := zipped(lines(All(5000)...))
	for text, want := range map[string]string{whole[:len(whole)-1]: "cut short", whole[:len(whole)/2]: "cut short", whole[:len(whole)-8] + "12345678": "checksum"} {
		f.put("a", text)
		got, err := f.readInSteps()
		assert.ErrorContains(t, err, want)
		assert.Empty(t, got.rejects, "no half line is passed on")
	}
}

func TestABombIsRefusedAtOnceAndInLittleMemory(t *testing.T) {
	f := newFixture(t)
	f.env.MaxRecordSize = 1 << 20
	endless := strings.Repeat(zipped(strings.Repeat("x", 1<<20)), 64)
	for _, c := range [][3]string{{"json", `{"n":"`, "\"}\n{\"n\":1}\n"}, {"json", `[{"n":"`, `"},{"n":1}]`}, {"csv", "n\n\"", "\n2\"\n1\n"}} {
		f.table.Options["format"] = c[0]
		f.put("a", zipped(c[1])+endless+zipped(c[2]))
		positions, err := f.start()
		require.NoError(t, err)
		var got result
		_, err = f.read(positions, 2, &got)
		require.NoError(t, err)
		require.Len(t, got.rejects, 1)
		assert.Contains(t, got.rejects[0][1], "limits.record-size")
		assert.Less(t, positions[0].Offset, positions[0].Stop/4)

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = f.read(positions, 1<<30, &got)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		assert.Equal(t, []string{"1"}, got.rows)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20))
	}
}

func TestAFileRewrittenAsItIsReadIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.batchSize = 1
	f.put("a", lines(1, 2))
	positions, err := f.start()
	require.NoError(t, err)
	s, spec := f.source()
	r, err := s.Open(spec, positions)
	require.NoError(t, err)
	defer r.Close()
	_, err = r.Read(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.path("a"), []byte(lines(70, 80)), 0o666))
	_, err = r.Read(t.Context())
	assert.ErrorContains(t, err, "was replaced")
}

// FuzzFile checks that no content makes reading panic or stall, and that batch
// sizes and restarts change nothing.
func FuzzFile(f *testing.F) {
	for _, saved := range savedFiles {
		f.Add(saved.format == "csv", saved.text)
	}
	x := newFixture(f)
	f.Fuzz(func(t *testing.T, csv bool, text string) {
		x.TestingT, x.env.MaxRecordSize = t, 100
		x.describeOrders(map[bool]string{true: "csv", false: "json"}[csv], "")
		x.put("a", text)
		x.batchSize = 1000
		want, err := x.readInSteps()
		x.batchSize = 1
		got, again := x.readInSteps()
		if require.Equal(t, err == nil, again == nil); err == nil {
			require.Equal(t, want, got)
		}
	})
}
