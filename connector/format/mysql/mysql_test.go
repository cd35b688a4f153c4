package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/canal"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/maxwell"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// table is a format and a spec.
type table struct {
	format format.Format
	format.Spec
}

// keyed returns a table whose first column is its key.
func keyed(f format.Format, columns ...connector.Column) table {
	spec := Spec(columns...)
	spec.Key = []int{0}
	return table{f, spec}
}

func (tb table) decoder(t require.TestingT) format.Decoder {
	d, err := tb.format.NewDecoder(tb.Spec)
	require.NoError(t, err)
	return d
}

func (tb table) decode(t *testing.T, values ...string) *vector.Batch {
	b := new(vector.Batch)
	tb.decoder(t).Decode(Records(values...), b)
	return b
}

// check decodes each message. A want that starts with "!" is part of a reject's
// reason, and any other lists rows with "; " between them.
func (tb table) check(t *testing.T, wants map[string]string) {
	t.Helper()
	for value, want := range wants {
		b := tb.decode(t, value)
		if reason, rejected := strings.CutPrefix(want, "!"); !rejected {
			assert.Empty(t, b.Rejects, value)
			assert.Equal(t, want, strings.Join(Rows(b), "; "), value)
		} else if assert.Empty(t, Rows(b), "%.200s", value) && assert.Len(t, b.Rejects, 1, "%.200s", value) {
			assert.ErrorContains(t, b.Rejects[0].Err, reason, "%.200s", value)
		}
	}
}

// flat returns a message with all the fields that Canal writes.
func flat(kind, data, old string) string {
	return `{"data":` + data + `,"database":"shop","es":1767261600000,"gtid":"","id":6,"isDdl":false,` +
		`"mysqlType":{"id":"int(10) unsigned","v":"varchar(20)"},"old":` + old + `,"pkNames":["id"],"sql":"",` +
		`"sqlType":{"id":4,"v":12},"table":"items","ts":1767261600072,"type":"` + kind + `"}`
}

func daemon(kind, rest string) string {
	return `{"database":"shop","table":"items","type":"` + kind + `","ts":1767261600,"xid":7,"commit":true,"primary_key_columns":["id"],` + rest + `}`
}

var canalMessages = map[string]string{
	flat("INSERT", `[{"id":"1","v":"a"}, {"id":"2","v":null} ]`, "null"):                "+I 1|a; +I 2|NULL",
	flat("INSERT", `[{"id":"1","v":"a"}]`, "[null]"):                                    "+I 1|a",
	flat("INSERT", `[ ]`, "null"):                                                       "",
	flat("UPDATE", `[{"id":"1","v":"b"},{"id":"3","v":"c"}]`, `[{"v":"a"},{"id":"2"}]`): "+I 1|b; -U 2|c; +U 3|c",
	flat("UPDATE", `[{"id":"1","v":"b"}]`, `[{"id":"1","v":"a"}]`):                      "+I 1|b",
	flat("UPDATE", `[{"id":"1","v":"b"}]`, "null"):                                      "+I 1|b",
	flat("DELETE", `[{"id":"1","v":"b"}]`, "null"):                                      "-D 1|b",
	`{"data":null,"isDdl":true,"sql":"TRUNCATE items","type":"TRUNCATE"}`:               "-T NULL|NULL",
	`{"data":null,"isDdl":true,"sql":"ALTER TABLE items ADD w int","type":"ANYTHING"}`:  "",
	`{"data":null,"isDdl":false,"type":"QUERY"}`:                                        "",
	`null`: "",
	flat("INSERT", `[{"id":"1","v":"a"},{"id":"x"}]`, "null"): `!field "id": cannot read "x"`,
	flat("UPDATE", `[{"id":"1","v":"b"}]`, `[{"id":null}]`):   "!primary key is null",
	flat("UPDATE", `[{"id":"1","v":"b"}]`, `[{"id":"x"}]`):    `!in "old": field "id"`,
	flat("INSERT", `{"id":"1"}`, "null"):                      "!must be arrays of rows",
	flat("INSERT", `[1]`, "null"):                             `!has no row in "data"`,
	flat("insert", `[{"id":"1"}]`, "null"):                    `!field "type" is "insert"`,
	`{"data":[{"id":"1"}],"es":"soon","type":"INSERT"}`:       `!field "es" is "soon"`,
	`{"id":1}`: `!not a message of Canal`,
	`[]`:       "!invalid JSON at byte 1",
}

var maxwellMessages = map[string]string{
	daemon("insert", `"data":{"id":1,"v":"a"}`):                  "+I 1|a",
	daemon("update", `"data":{"id":1,"v":"b"},"old":{"v":null}`): "+I 1|b",
	daemon("update", `"old":{"ID":1},"data":{"id":2,"v":"b"}`):   "-U 1|b; +U 2|b",
	daemon("delete", `"data":{"id":2,"v":"b"}`):                  "-D 2|b",
	daemon("bootstrap-start", `"data":{}`):                       "",
	daemon("bootstrap-insert", `"data":{"id":1,"v":"a"}`):        "+I 1|a",
	daemon("bootstrap-complete", `"data":{}`):                    "",
	`{"type":"table-alter","old":{},"ts":1767261600000}`:         "",
	daemon("insert", `"data":[]`):                                `!has no row in "data"`,
	`{"type":"insert","data":{"id":1},"ts":1767261600000}`:       "!not a count of seconds",
}

func TestMessagesOfAKeyedTable(t *testing.T) {
	keyed(canal.JSON, Column("id", Int4), Column("v", Text)).check(t, canalMessages)
	keyed(maxwell.JSON, Column("id", Int4), Column("v", Text)).check(t, maxwellMessages)
}

func TestInOldAbsentIsUnchangedAndNullIsNull(t *testing.T) {
	spec := Spec(Column("id", Int4), Column("v", Text))
	table{canal.JSON, spec}.check(t, map[string]string{
		flat("UPDATE", `[{"id":"1","v":"b"},{"id":"2","v":"c"}]`, `[{"v":null},{}]`): "-U 1|NULL; +U 1|b; -U 2|c; +U 2|c",
		flat("UPDATE", `[{"id":"1","v":"b"},{"id":"2","v":"c"}]`, `[{"v":"a"}]`):     `!no row in "old"`,
		`{"isDdl":true,"type":"TRUNCATE"}`:                                           "!the table has no primary key",
	})
	table{maxwell.JSON, spec}.check(t, map[string]string{
		daemon("update", `"data":{"id":1,"v":null},"old":{"v":"a","other":1}`): "-U 1|a; +U 1|NULL",
		daemon("update", `"data":{"id":1,"v":"b"}`):                            `!no row in "old"`,
	})
}

func TestChangesCarryTheirTimeAndPhase(t *testing.T) {
	const at = 1767261600_000000
	b := keyed(canal.JSON, Column("id", Int4)).decode(t, flat("DELETE", `[{"id":"1"}]`, "null"), `{"data":[{"id":"1"}],"type":"INIT"}`)
	assert.Equal(t, []vector.Change{{Kind: vector.Delete, Time: at}, {Phase: vector.Snapshot, Time: vector.NoTime}}, b.Changes)
	b = keyed(maxwell.JSON, Column("id", Int4)).decode(t, daemon("bootstrap-insert", `"data":{"id":1}`), daemon("insert", `"data":{"id":1}`))
	assert.Equal(t, []vector.Change{{Phase: vector.Snapshot, Time: at}, {Time: at}}, b.Changes)
}

func TestOnlyTheIncludedTablesAreRead(t *testing.T) {
	tb := keyed(maxwell.JSON, Column("id", Int4))
	tb.Options = connector.Options{"database.include": "shop|store", "table.include": `items_\d+`}
	message := func(database, table, id string) string {
		return fmt.Sprintf(`{"database":%q,"table":%q,"type":"insert","data":{"id":%s}}`, database, table, id)
	}
	b := tb.decode(t, message("shop", "items_1", "1"), message("shop", "items_1x", `"bad"`), message("shops", "items_1", "3"), message("store", "items_22", "4"))
	assert.Empty(t, b.Rejects)
	assert.Equal(t, []string{"+I 1", "+I 4"}, Rows(b))

	tb.Options = connector.Options{"table.include": "a)(b"}
	_, err := tb.format.NewDecoder(tb.Spec)
	assert.ErrorContains(t, err, "'maxwell-json.table.include'")
}

func TestMetadataComesFromTheMessage(t *testing.T) {
	zoned, names := Scaled(types.Timestamptz, 3), types.ArrayOf(Text)
	keyed(canal.JSON, Column("id", Int4), Metadata("database", Text), Metadata("table", Text), Metadata("pk-names", names),
		Metadata("event-timestamp", zoned), Metadata("ingestion-timestamp", zoned)).check(t, map[string]string{
		flat("INSERT", `[{"id":"1"}]`, "null"): "+I 1|shop|items|{id}|2026-01-01 10:00:00+00|2026-01-01 10:00:00.072+00",
		`{"data":[{"id":1}],"type":"DELETE"}`:  "-D 1|NULL|NULL|NULL|NULL|NULL",
		`{"pkNames":1,"type":"DELETE"}`:        `!field "pkNames"`,
	})
	codes := types.MapOf(Text, Int4)
	b := keyed(canal.JSON, Column("id", Int4), Metadata("sql-type", codes)).decode(t, flat("INSERT", `[{"id":"1"}]`, "null"))
	assert.EqualValues(t, 12, types.Items(b.Cols[1].Bytes(0)).Lookup(codes, types.Value{Bytes: []byte("v")}).Int)

	// Shards of one table may share ids.
	shards := keyed(maxwell.JSON, Column("id", Int4), Metadata("table", Text), Metadata("primary-key-columns", names), Metadata("ingestion-timestamp", zoned))
	shards.Key = []int{0, 1}
	shards.check(t, map[string]string{
		daemon("update", `"data":{"id":2},"old":{"id":1}`): "-U 1|items|{id}|2026-01-01 10:00:00+00; +U 2|items|{id}|2026-01-01 10:00:00+00",
		`{"type":"insert","data":{"id":1}}`:                "!metadata 'table' is null",
	})
}

func TestValuesAreReadAsEachProducerWritesThem(t *testing.T) {
	for _, c := range []struct {
		typ                  types.Type
		canal, maxwell, want string
	}{
		{Bool, `"1"`, "1", "t"},
		{types.DecimalOf(20, 0), `"18446744073709551615"`, "18446744073709551615", "18446744073709551615"},
		{Float8, `"1.5E10"`, "1.5E10", "15000000000"},
		{Bytea, `"\u0000ÿA"`, `"AP9B"`, `\x00ff41`},
		{types.Of(types.Timestamp), `"2026-01-02 10:11:12.5"`, `"2026-01-02 10:11:12.500000"`, "2026-01-02 10:11:12.5"},
		{types.Of(types.Interval), `"-838:59:59"`, `"-838:59:59"`, "-838:59:59"},
		{types.Of(types.JSONB), `"{\"a\": [1]}"`, `{"a":[1]}`, `{"a": [1]}`},
		{types.ArrayOf(Text), `"a,b"`, `["a","b"]`, "{a,b}"},
		{types.ArrayOf(Int4), `"[1, 2]"`, `[1,2]`, "{1,2}"},
		{types.RowOf(types.Column{Name: "a", Type: Int4}), `"{\"a\": 1}"`, `{"a":1}`, "(1)"},
	} {
		spec := Spec(Column("v", c.typ))
		table{canal.JSON, spec}.check(t, map[string]string{flat("INSERT", `[{"v":`+c.canal+`}]`, "null"): "+I " + c.want})
		table{maxwell.JSON, spec}.check(t, map[string]string{daemon("insert", `"data":{"v":`+c.maxwell+`}`): "+I " + c.want})

		for _, f := range []format.Format{canal.JSON, maxwell.JSON} {
			e, err := f.NewEncoder(spec)
			require.NoError(t, err)
			b := Batch(spec.Columns, []string{c.want}, []string{c.want})
			b.Changes = []vector.Change{{Kind: vector.UpdateBefore}, {Kind: vector.UpdateAfter}}
			written := e.Encode(b, b.Cols, "\n")
			table{f, spec}.check(t, map[string]string{string(written.Bytes(0)): "-D " + c.want, string(written.Bytes(1)): "+I " + c.want})
		}
	}
}

func TestZeroDatesAreNullOnlyIfAsked(t *testing.T) {
	tb := table{maxwell.JSON, Spec(Column("d", types.Of(types.Date)), Column("t", types.Of(types.Timestamp)))}
	zeros := daemon("insert", `"data":{"d":"2026-01-00","t":"0000-00-00 00:00:00"}`)
	tb.check(t, map[string]string{zeros: "!zero dates"})
	tb.Options = connector.Options{"zero-dates": "null"}
	tb.check(t, map[string]string{zeros: "+I NULL|NULL"})
	tb.Columns[1].NotNull = true
	tb.check(t, map[string]string{zeros: "!zero dates"})
}

func TestShapesComeFromTheProducersOwnMessages(t *testing.T) {
	insert := flat("INSERT", `[{"id":"1"}]`, "null")
	b := keyed(canal.JSON, Column("id", Int4)).decode(t, insert, `{"data":[{"id":1}],"type":"INSERT"}`,
		strings.Replace(insert, `"id":"int(10) unsigned","v":"varchar(20)"`, `"v":"text","id":"bigint"`, 1), strings.Replace(insert, "varchar(20)", "decimal(6,2)", 1))
	assert.Equal(t, []vector.Shape{
		{Fields: []vector.Field{{Name: "id", Type: Int8}, {Name: "v", Type: Text}}},
		{Record: 3, Fields: []vector.Field{{Name: "id", Type: Int8}, {Name: "v", Type: types.DecimalOf(6, 2)}}},
	}, b.Shapes)

	b = keyed(maxwell.JSON, Column("id", Int4)).decode(t, daemon("insert", `"data":{"id":1,"v":1}`), `{"data":{"id":1},"type":"insert"}`,
		daemon("update", `"data":{"id":1,"v":2},"old":{"id":2}`), daemon("insert", `"data":{"id":1}`))
	assert.Equal(t, []vector.Shape{{Fields: []vector.Field{{Name: "id"}, {Name: "v"}}}, {Record: 3, Fields: []vector.Field{{Name: "id"}}}}, b.Shapes)
}

func TestOversizedAndDeepRecordsAreRefused(t *testing.T) {
	for _, f := range []format.Format{canal.JSON, maxwell.JSON} {
		tb := keyed(f, Column("id", Int4))
		tb.Env.MaxRecordSize = 1 << 20
		tb.check(t, map[string]string{
			`{"data":` + strings.Repeat("[", 500_000):    "!limits.nesting-depth",
			`{"x":"` + strings.Repeat("x", 1<<20) + `"}`: "!limits.record-size",
		})
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	columns := []connector.Column{Column("id", Int4), Column("v", Text), Metadata("table", Text)}
	for message, f := range map[string]format.Format{
		flat("UPDATE", `[{"id":"1","v":"b"}]`, `[{"id":"2"}]`):     canal.JSON,
		daemon("update", `"data":{"id":1,"v":"b"},"old":{"id":2}`): maxwell.JSON,
	} {
		tb := keyed(f, columns...)
		tb.Options = connector.Options{"table.include": "it.*"}
		d, records, b := tb.decoder(t), Records(message, message), new(vector.Batch)
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			b.Reset()
			d.Decode(records, b)
		}), f.Name)
		assert.Equal(t, 4, b.Len)
	}
}

func fuzz(f *testing.F, of format.Format, seeds map[string]string, good string) {
	for seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Add([]byte(strings.Replace(good, `"v":`, `"b":"AP9B","j":"[1]","a":"1,2","d":"0000-00-00","v":`, 1)))
	tb := keyed(of, Column("id", Int4), Column("v", Text), Column("b", Bytea), Column("j", types.Of(types.JSONB)),
		Column("a", types.ArrayOf(Int4)), Column("d", types.Of(types.Date)), Metadata("table", Text), Metadata("ingestion-timestamp", types.Of(types.Timestamp)))
	tb.Options = connector.Options{"zero-dates": "null"}
	keyless := tb
	keyless.Key = nil
	decoders := []format.Decoder{tb.decoder(f), keyless.decoder(f)}
	f.Fuzz(func(t *testing.T, value []byte) {
		for _, d := range decoders {
			b := new(vector.Batch)
			d.Decode(Records(good, string(value), good), b)
			rows := Rows(b)
			require.Equal(t, rows[0], rows[len(rows)-1])
			require.EqualValues(t, 2, b.Records[b.Len-1])
			require.True(t, len(b.Rejects) == 0 || len(rows) == 2)
		}
	})
}

func FuzzCanalKeepsTheBatchWhole(f *testing.F) {
	fuzz(f, canal.JSON, canalMessages, flat("INSERT", `[{"id":"1","v":"a"}]`, "null"))
}

func FuzzMaxwellKeepsTheBatchWhole(f *testing.F) {
	fuzz(f, maxwell.JSON, maxwellMessages, daemon("insert", `"data":{"id":1,"v":"a"}`))
}
