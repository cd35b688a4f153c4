package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// specOf takes options as key=value, with spaces between.
func specOf(options string, columns ...connector.Column) format.Spec {
	spec := Spec(columns...)
	spec.Options = connector.Options{}
	for option := range strings.FieldsSeq(options) {
		key, value, _ := strings.Cut(option, "=")
		spec.Options[key] = value
	}
	return spec
}

func decode(t require.TestingT, spec format.Spec, records ...string) *vector.Batch {
	d, err := Format.NewDecoder(spec)
	require.NoError(t, err)
	b := new(vector.Batch)
	d.Decode(Records(records...), b)
	return b
}

// check wants rows with "/" between them, or after "!" a part of the one error.
func check(t *testing.T, b *vector.Batch, want, input string) {
	t.Helper()
	if cause, bad := strings.CutPrefix(want, "!"); !bad {
		assert.Empty(t, b.Rejects, input)
		assert.Equal(t, want, strings.Join(Rows(b), "/"), input)
	} else if assert.Len(t, b.Rejects, 1, input) {
		assert.Contains(t, sqlerr.OneLine(b.Rejects[0].Err), cause, input)
		assert.Empty(t, Rows(b), input)
	}
}

func TestMessagesAreCutAsTheOptionsSay(t *testing.T) {
	for _, c := range [][3]string{
		{"", `1,a b`, "1|a b"},
		{"", "\ufeff 1 , a \r\n", "1| a "},
		{"", "1,a\n\n\"2\",\"b\n,\"\"\" ", "1|a/2|b\n,\""},
		{"", `1,5" disk`, `1|5" disk`},
		{"", `,`, "NULL|"},
		{"", "", ""},
		{"", `1,a,`, "1|a"},
		{"", `ID,Name`, ""},
		{"", `name,id`, "!another order"},
		{"header=false", `id,name`, `!cannot read "id"`},
		{"", `1,a,b`, "!'csv.ignore-trailing-unmappable'"},
		{"", `1`, "!'csv.fail-on-missing-columns'"},
		{"", "1\ta", `!'csv.field-delimiter' = '\t'`},
		{"", `1,"a`, "!never closed"},
		{"", `1,"a"b`, "!follows a closing quote"},
		{"", "1,a\nx,b", `!field "id": cannot read "x" as integer`},
		{"", "2147483648,a", "!out of range"},
		{"", "1,\xe9", "!not UTF-8"},
		{"", "1,a\x00", "!0x00"},
		{"", "n/a,a", "!set 'csv.null-literal'"},
		{"allow-trailing-comma=false", `1,a,`, "!more than 2 fields"},
		{"ignore-trailing-unmappable=true", `1,a,b,"c`, "1|a"},
		{"fail-on-missing-columns=false", `1`, "1|NULL"},
		{`field-delimiter=\t`, "1\ta,b", "1|a,b"},
		{`field-delimiter=\u0001`, "1\x01a", "1|a"},
		{"quote-character='", `1,'a,''"'`, `1|a,'"`},
		{"disable-quote-character=true", `1,"a`, `1|"a`},
		{`escape-character=\ null-literal=\N`, `\N,a\,\n\\N`, "NULL|a,\n\\N"},
		{"null-literal=-", "-,-\n\"-\",\"-\"", "NULL|NULL/NULL|-"},
		{"empty-string-as-null=true", `1,""`, "1|NULL"},
		{"trim-spaces=true", "1,  a b \n2, \" c\"", "1|a b/2| c"},
		{"allow-comments=true", "# \"x\n1,#a", "1|#a"},
	} {
		check(t, decode(t, specOf(c[0], Column("id", Int4), Column("name", Text)), c[1]), c[2], c[1])
	}
}

func TestOnlyWhatIsReadOrRequiredIsChecked(t *testing.T) {
	spec := specOf("", Column("id", Int4), Column("n", Int4), Column("s", Text))
	spec.Key, spec.Read = []int{0}, []int{2}
	check(t, decode(t, spec, "1,x,a"), "a", "")
	check(t, decode(t, spec, ",1,a"), "!part of the primary key", "")
	spec.Env.MaxRecordSize = 4
	check(t, decode(t, spec, "1,1,a"), "!limits.record-size", "")
}

func TestBadOptionsAreRefused(t *testing.T) {
	for options, want := range map[string]string{
		"field-delimiter=;;": "'csv.field-delimiter'", "quote-character=,": "'csv.quote-character'", "null-literal=a,b": "'csv.null-literal'",
		"quote-character=' disable-quote-character=true": "cannot be set with", "skip-rows=-1": "'csv.skip-rows'",
		"escape-character=": "'csv.escape-character'", "array-element-delimiter=": "'csv.array-element-delimiter'",
	} {
		_, err := Format.NewDecoder(specOf(options, Column("n", Int4)))
		assert.ErrorContains(t, err, want)
	}
}

var (
	texts = types.ArrayOf(Text)
	point = types.RowOf(types.Column{Name: "x", Type: Int4}, types.Column{Name: "s", Type: Text})

	// samples has a value of each type in Postgres's text, and as it is written.
	samples = []struct {
		typ            types.Type
		value, written string
	}{
		{Bool, "t", "true"},
		{Int8, "-9223372036854775808", "-9223372036854775808"},
		{Float8, "1.5e+300", "1.5e+300"},
		{types.DecimalOf(10, 2), "-1000.50", "-1000.50"},
		{types.DecimalOf(30, 2), "100000000000000000000.00", "100000000000000000000.00"},
		{types.Of(types.Numeric), "NaN", "NaN"},
		{Text, "", `""`},
		{Text, `a,"b"`, `"a,""b"""`},
		{Bytea, `\x00ff`, "AP8="},
		{types.Of(types.Date), "2026-01-31", "2026-01-31"},
		{types.Of(types.Time), "10:00:00.25", "10:00:00.25"},
		{types.Of(types.Timestamp), "2026-01-31 10:00:00.25", "2026-01-31 10:00:00.25"},
		{types.Of(types.Timestamptz), "2026-01-31 10:00:00+00", "2026-01-31 10:00:00Z"},
		{types.Of(types.Interval), "1 day", "1 day"},
		{types.Of(types.UUID), "00112233-4455-6677-8899-aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff"},
		{types.Of(types.JSONB), `[1]`, `[1]`},
		{types.ArrayOf(Int4), "{1,NULL,3}", "1;;3"},
		{texts, "{}", `""`},
		{texts, "{a,b}", "a;b"},
		{texts, "{a;b,NULL}", `"[""a;b"",null]"`},
		{texts, `{""}`, `"[""""]"`},
		{point, "(1,a)", "1;a"},
		{types.ArrayOf(point), `{"(1,a)"}`, `"[{""x"":1,""s"":""a""}]"`},
	}
)

func encode(t require.TestingT, spec format.Spec, rows ...[]string) (records []string, b *vector.Batch) {
	e, err := Format.NewEncoder(spec)
	require.NoError(t, err)
	b = Batch(spec.Columns, rows...)
	v := e.Encode(b, b.Cols, "")
	for row := range b.Len {
		records = append(records, string(v.Bytes(row)))
	}
	return records, b
}

func TestEachTypeIsWrittenAndReadBack(t *testing.T) {
	for _, s := range samples {
		records, _ := encode(t, specOf("", Column("v", s.typ)), []string{s.value})
		assert.Equal(t, []string{s.written}, records)
		for _, options := range []string{"null-literal=nil", "null-literal=nil decimal-separator=,", "null-literal=0 field-delimiter=-"} {
			spec := specOf(options, Column("v", s.typ))
			records, _ = encode(t, spec, []string{s.value}, []string{"NULL"})
			check(t, decode(t, spec, records...), s.value+"/NULL", records[0])
		}
	}
	check(t, decode(t, specOf("", Column("a", texts), Column("b", Bytea), Column("c", texts)), `"{a,NULL}",\x00,[x];y`), `{a,NULL}|\x00|{[x],y}`, "")
	check(t, decode(t, specOf("", Column("p", point)), "1;a;b"), "!does not have 2 items", "")
	m := specOf("", Column("m", types.MapOf(Text, Int4)))
	records, _ := encode(t, m, Rows(decode(t, m, `{"a":1}`)))
	assert.Equal(t, []string{`"{""a"":1}"`}, records)
}

func TestAValueThatCannotBeWrittenFailsItsRow(t *testing.T) {
	records, b := encode(t, specOf("disable-quote-character=true", Column("s", Text)), []string{"a,b"}, []string{`"c`}, []string{""})
	assert.Equal(t, []string{"", `"c`, ""}, records)
	require.Len(t, b.Failures, 2)
	assert.ErrorContains(t, b.Failures[0].Err, "holds the delimiter")
}

var dialects = []string{
	"", "null-literal=a trim-spaces=true allow-comments=true", `escape-character=\ null-literal=\N`, "field-delimiter=§ quote-character='",
	`escape-character=\ disable-quote-character=true field-delimiter=\t`,
}

func TestAnyTextIsReadAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options := rapid.SampledFrom(dialects).Draw(t, "options")
		spec := specOf(options, Column("x", Text), Column("y", Text))
		value := rapid.StringOfN(rapid.RuneFrom([]rune("aNn,\"'\\\r\n\t #§¨")), 0, 12, -1)
		row := []string{value.Draw(t, "x"), value.Draw(t, "y")}
		records, _ := encode(t, spec, row)
		require.Equal(t, []string{row[0] + "|" + row[1]}, Rows(decode(t, spec, records...)), records)
		if options == "" && !strings.Contains(records[0], "\r\n") {
			theirs, err := stdcsv.NewReader(strings.NewReader(records[0])).Read()
			require.NoError(t, err)
			require.Equal(t, row, theirs)
		}
	})
}

func TestAHeaderThatIsInDoubtIsAnError(t *testing.T) {
	for _, c := range [][3]string{
		{"", "name,town\na,b\n", "may be a header or data; set 'csv.header'"},
		{"header=true", "name,town\na,b\n", `no field for column "city"`},
		{"header=true fail-on-missing-columns=false", "name,town\na,b\n", "a|NULL"},
		{"header=false", "name,town\n", "name|town"},
		{"header=true", "a,b\n", "no row at its start has the name of a column"},
		{"", "name\na\n", "a|NULL"},
		{"fail-on-missing-columns=true", "name\na\n", "'csv.fail-on-missing-columns' is set"},
		{"", "Name,City,NAME\n", `two fields for column "name"`},
		{"", "Name,City,name\na,b,c\n", "c|b"},
		{"", "a,b\nc,name;city\n", "a|b c|name;city"},
		{"empty-rows=read", "a,b\n,\n", "a|b |"},
		{"skip-rows=3", "a,b\n", "has fewer lines"},
	} {
		spec := specOf(c[0], Column("name", Text), Column("city", Text))
		f, err := framing(spec)
		require.NoError(t, err)
		layout, err := f.Inspect([]byte(c[1]), true)
		if err != nil {
			assert.ErrorContains(t, err, c[2])
			continue
		}
		d, err := layout.Decoder(spec)
		require.NoError(t, err)
		b := new(vector.Batch)
		d.Decode(Records(Split(t, layout, []byte(c[1][layout.Start:]), 1)...), b)
		assert.Equal(t, c[2], strings.Join(Rows(b), " "), c[1])
	}
}

// FuzzFields checks the splitter's contract in every dialect, and the fields of
// the plain one against encoding/csv, on whatever that accepts.
func FuzzFields(f *testing.F) {
	for i, text := range []string{"a,b\r\n\n\"c\"\"\n\",\n,", "# \"\n \"a\n\" , b", "a\\\nb,\"\\\"\"", "'a\n'§'b'¨§'", "\t\n", "12345678,12345678,1,2,3,4,5"} {
		f.Add([]byte(text), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, text []byte, dialect, window uint8) {
		options := dialects[int(dialect)%len(dialects)]
		s, err := newSettings(specOf(options).Options)
		require.NoError(t, err)
		var ours [][]string
		for _, record := range Split(t, &s.dialect, text, int(window)) {
			var (
				f   fields
				row []string
			)
			if f.cut(&s.dialect, []byte(record), len(record)+1) == nil {
				require.True(t, f.unusual || utf8.ValidString(record) && !strings.ContainsRune(record, 0))
				for i := range f.count() {
					row = append(row, strings.ReplaceAll(string(f.at(i)), "\r\n", "\n")) // as encoding/csv does
				}
			}
			ours = append(ours, row)
		}
		r := stdcsv.NewReader(bytes.NewReader(text))
		r.FieldsPerRecord = -1
		if theirs, err := r.ReadAll(); err == nil && options == "" {
			blank := func(row []string) bool { return len(row) == 1 && format.IsBlank([]byte(row[0])) }
			require.Equal(t, fmt.Sprintf("%q", slices.DeleteFunc(theirs, blank)), fmt.Sprintf("%q", slices.DeleteFunc(ours, blank)))
		}
	})
}

// FuzzDecode checks that whatever is read can be written and read again.
func FuzzDecode(f *testing.F) {
	for i, s := range samples {
		f.Add(uint8(i), s.written+",x")
	}
	f.Fuzz(func(t *testing.T, sample uint8, record string) {
		spec := specOf("null-literal=nil header=false", Column("v", samples[int(sample)%len(samples)].typ), Column("s", Text))
		b := decode(t, spec, record)
		e, err := Format.NewEncoder(spec)
		require.NoError(t, err)
		again := decode(t, spec, string(e.Encode(b, b.Cols, "\n").Data))
		require.Empty(t, again.Rejects)
		require.Equal(t, Rows(b), Rows(again))
	})
}

func orders() (format.Spec, []format.Record) {
	var records []string
	for i := range 1024 {
		records = append(records, fmt.Sprintf("%d,%d,%d.25,EUR,web-shop-%d,2026-01-01 10:00:%02d.123", 1e9+i, i*7919, i, i%7, i%60))
	}
	return specOf("", Column("id", Int8), Column("customer", Int4), Column("amount", types.DecimalOf(12, 2)), Column("currency", Text),
		Column("channel", Text), Column("at", Scaled(types.Timestamp, 3))), Records(records...)
}

func TestTheSteadyStateDoesNotAllocate(t *testing.T) {
	spec, records := orders()
	records[0].Value = []byte(`"1",2.0," 3","a""",,2026/01/01 10:00`)
	d, err := Format.NewDecoder(spec)
	require.NoError(t, err)
	e, err := Format.NewEncoder(spec)
	require.NoError(t, err)
	b := new(vector.Batch)
	assert.LessOrEqual(t, testing.AllocsPerRun(3, func() {
		b.Reset()
		d.Decode(records, b)
		e.Encode(b, b.Cols, "\n")
	}), 0.0)
	assert.Equal(t, len(records), b.Len)
}

func BenchmarkDecode(b *testing.B) {
	spec, records := orders()
	d, _ := Format.NewDecoder(spec)
	batch := new(vector.Batch)
	PerRow(b, len(records), func() {
		batch.Reset()
		d.Decode(records, batch)
	})
}

func BenchmarkEncode(b *testing.B) {
	spec, records := orders()
	d, _ := Format.NewDecoder(spec)
	e, _ := Format.NewEncoder(spec)
	rows, out := new(vector.Batch), new(vector.Batch)
	d.Decode(records, rows)
	PerRow(b, len(records), func() {
		out.Reset()
		out.Len = rows.Len
		e.Encode(out, rows.Cols, "\n")
	})
}
