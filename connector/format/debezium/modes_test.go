package debezium_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// mode returns the records of a file in testdata/modes, as JsonConverter writes
// them with schemas or without.
func mode(t testing.TB, name string, schemas bool) (records []format.Record) {
	text, err := os.ReadFile("testdata/modes/" + name + ".jsonl")
	require.NoError(t, err)
	type entry struct {
		Key, Value json.RawMessage
		Headers    map[string]string
	}
	var first entry
	wrap := func(schema, payload []byte) []byte {
		if !schemas || payload == nil {
			return payload
		}
		return fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, schema, payload)
	}
	for line := range strings.Lines(string(text)) {
		var e entry
		if require.NoError(t, json.Unmarshal([]byte(line), &e)); first.Key == nil {
			first = e
			continue
		}
		headers := format.Headers{}
		for key, value := range e.Headers {
			headers = append(headers, format.Header{Key: []byte(key), Value: []byte(value)})
		}
		records = append(records, format.Record{Key: wrap(first.Key, e.Key), Value: wrap(first.Value, e.Value), Headers: &headers, Time: vector.NoTime})
	}
	return records
}

var (
	jsonb, uuid, numeric = types.Of(types.JSONB), types.Of(types.UUID), types.Of(types.Numeric)
	date, clock, stamp   = types.Of(types.Date), types.Of(types.Time), types.Of(types.Timestamp)
	zoned, interval      = types.Of(types.Timestamptz), types.Of(types.Interval)
	textMap              = types.MapOf(Text, Text)
)

// kinds has the columns of testdata/modes/kinds.sql, and what Postgres shows for its first row.
var kinds = []struct {
	name string
	typ  types.Type
	want string
}{
	{"id", Int4, "1"},
	{"c_decimal", types.DecimalOf(12, 2), "-123.40"},
	{"c_numeric", numeric, "3.14159"},
	{"c_money", types.DecimalOf(19, 2), "12.34"},
	{"c_bytea", Bytea, `\x00fbff10`},
	{"c_date", date, "2026-01-02"},
	{"c_time", clock, "10:11:12.123456"},
	{"c_time3", Scaled(types.Time, 3), "10:11:12.123"},
	{"c_timetz", clock, "08:11:12.5"},
	{"c_ts", stamp, "2026-01-02 10:11:12.123456"},
	{"c_ts3", Scaled(types.Timestamp, 3), "2026-01-02 10:11:12.123"},
	{"c_tstz", zoned, "2026-01-02 08:11:12.123456+00"},
	// As a number, its 14 months are 426.125 days.
	{"c_interval", interval, "10150:54:53.211"},
	{"c_json", Text, `{"b": 1,  "a": 2}`},
	{"c_jsonb", jsonb, `{"a": null, "b": [1, 2.50]}`},
	{"c_uuid", uuid, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	{"c_enum", Text, "green"},
	{"c_bit", Bool, "t"},
	{"c_bits", Text, "0100000011"},
	{"c_varbit", Text, "101"}, // Debezium loses its leading zero.
	{"c_hstore", textMap, textOf(textMap, "a", "1", "b", "NULL")},
	{"c_point", types.RowOf(types.Column{Name: "x", Type: Float8}, types.Column{Name: "y", Type: Float8}), "(1.5,2)"},
	{"c_ints", types.ArrayOf(Int4), "{1,NULL}"},
	{"c_longs", types.ArrayOf(Int8), "{2}"},
	{"c_floats", types.ArrayOf(Float8), "{0.5,NaN}"},
	{"c_texts", types.ArrayOf(Text), `{a,NULL,""}`},
	{"c_byteas", types.ArrayOf(Bytea), `{"\\x00fbff"}`},
	{"c_decimals", types.ArrayOf(types.DecimalOf(6, 2)), "{1.50,-0.01}"},
	{"c_numerics", types.ArrayOf(numeric), "{1.5,100}"},
	{"c_dates", types.ArrayOf(date), "{2026-01-02}"},
	{"c_times", types.ArrayOf(Scaled(types.Time, 3)), "{10:11:12.123}"},
	{"c_stamps", types.ArrayOf(Scaled(types.Timestamp, 3)), `{"2026-01-02 10:11:12.123"}`},
	{"c_zoned", types.ArrayOf(zoned), `{"2026-01-02 08:11:12.123456+00"}`},
	{"c_uuids", types.ArrayOf(uuid), "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"},
	{"c_jsons", types.ArrayOf(jsonb), `{"{\"a\": 1}"}`},
	{"c_bools", types.ArrayOf(Bool), "{t,f}"},
}

// textOf returns the text of a map of text, given its keys and values in order.
func textOf(t types.Type, items ...string) string {
	var value []byte
	for _, item := range items {
		value = types.AppendItem(value, Text, types.Value{Bytes: []byte(item), Null: item == "NULL"})
	}
	return string(types.AppendText(nil, t, types.Value{Bytes: value}))
}

func kindsSpec(options connector.Options) format.Spec {
	var columns []connector.Column
	for _, k := range kinds {
		columns = append(columns, Column(k.name, k.typ))
	}
	spec := keyed(columns...)
	spec.Options = options
	return spec
}

// cells returns the columns of a row that are not NULL.
func cells(spec format.Spec, b *vector.Batch, row int) map[string]string {
	all := map[string]string{}
	for i, v := range b.Cols {
		if !v.IsNull(row) {
			all[spec.Columns[i].Name] = string(types.AppendText(nil, v.Type, v.Value(row)))
		}
	}
	return all
}

func unchanged(spec format.Spec, change vector.Change) string {
	var names []string
	for i, c := range spec.Columns {
		if change.Unchanged != nil && change.Unchanged.Get(i) {
			names = append(names, strings.TrimPrefix(c.Name, "c_"))
		}
	}
	return strings.Join(names, " ")
}

func TestEveryModeGivesWhatPostgresHeld(t *testing.T) {
	for _, c := range []struct {
		name    string
		options connector.Options
		// digits is the precision that all times are written in, if there is one.
		digits int32
		// differs has what this mode writes more or less exactly than the stock one.
		differs map[string]string
		special bool // it can write a numeric that is not finite
		// placeholders lists the unchanged columns that it does not write as null.
		placeholders string
	}{
		{name: "stock", placeholders: "bytea json jsonb hstore ints longs texts byteas dates uuids jsons"},
		{
			name: "strings", options: connector.Options{"binary-encoding": "hex", "decimal-encoding": "string"}, special: true,
			differs:      map[string]string{"c_interval": "1 year 2 mons -3 days -04:05:06.789"},
			placeholders: "numeric bytea json jsonb hstore ints longs texts uuids jsons",
		},
		{
			name: "connect", options: connector.Options{"binary-encoding": "base64-url-safe"}, digits: 3, special: true,
			differs:      map[string]string{"c_time": "10:11:12.123", "c_ts": "2026-01-02 10:11:12.123", "c_numerics": "{1.5,100.0}"},
			placeholders: "json jsonb hstore ints longs texts uuids jsons",
		},
		{
			name: "nanos", options: connector.Options{"binary-encoding": "base64"}, digits: 9,
			placeholders: "json jsonb hstore ints longs texts dates uuids jsons",
		},
		{
			name: "micros", options: connector.Options{"unavailable-value-placeholder": "left out, as it is large"}, digits: 6,
			placeholders: "bytea json jsonb hstore ints longs texts byteas dates uuids jsons",
		},
	} {
		for _, schemas := range []bool{true, false} {
			t.Run(fmt.Sprint(c.name, "/schemas=", schemas), func(t *testing.T) {
				spec, want := kindsSpec(connector.Options{"infinity": "clamp", "decimal-encoding": "base64"}), map[string]string{}
				for i, k := range kinds {
					if want[k.name] = k.want; !schemas && c.digits != 0 {
						spec.Columns[i].Type = withDigits(k.typ, c.digits)
					}
				}
				maps.Copy(spec.Options, c.options)
				if maps.Copy(want, c.differs); !schemas {
					want["c_bits"], want["c_varbit"] = "AwE=", "BQ=="
				}
				b := decode(t, spec, mode(t, c.name, schemas)[:7]...)
				require.Empty(t, b.Rejects)
				assert.Equal(t, want, cells(spec, b, 0))
				for row, end := range map[int]string{1: "9999-12-31", 2: "0001-01-01", 4: "9999-12-31", 5: "0001-01-01"} {
					for _, column := range []string{"c_date", "c_ts", "c_ts3", "c_tstz"} {
						assert.Regexp(t, "^"+end, cells(spec, b, row)[column], "%s of row %d", column, row)
					}
				}
				if c.special {
					for row, special := range []string{"Infinity", "-Infinity", "NaN"} {
						assert.Equal(t, special, cells(spec, b, 1+row)["c_numeric"])
					}
				}
				assert.Equal(t, map[string]string{"id": "20", "c_enum": "red"}, cells(spec, b, 6))
				assert.Equal(t, c.placeholders, unchanged(spec, b.Changes[6]))

				delete(spec.Options, "infinity")
				b = decode(t, spec, mode(t, c.name, schemas)[:7]...)
				require.Len(t, b.Rejects, 4)
				assert.ErrorContains(t, b.Rejects[0].Err, "infinite")
			})
		}
	}
}

func withDigits(t types.Type, digits int32) types.Type {
	switch t.Kind {
	case types.Array:
		return types.ArrayOf(withDigits(t.Elem(), digits))
	case types.Time, types.Timestamp:
		t.Scale = digits
	}
	return t
}

func TestBytesThatAreAStringAreNeverGuessed(t *testing.T) {
	b := decode(t, keyed(Column("id", Int4), Column("c_bytea", Bytea)), mode(t, "strings", true)[0])
	require.Len(t, b.Rejects, 1)
	assert.ErrorContains(t, b.Rejects[0].Err, "set 'debezium-json.binary-encoding'")
}

func rekey(from, to int64) *vector.Rekey {
	ids := []*vector.Vector{{Type: Int4, Ints: []int64{from, to}}}
	keys := new(vector.Rekey)
	keys.Old, _ = vector.AppendKey(nil, ids, 0)
	keys.New, _ = vector.AppendKey(nil, ids, 1)
	return keys
}

func TestTheHalvesOfAKeyChangeNameBothKeys(t *testing.T) {
	spec := keyed(Column("id", Int4), Column("c_jsonb", jsonb))
	for _, schemas := range []bool{true, false} {
		records := mode(t, "stock", schemas)[7:]
		b := decode(t, spec, records...)
		require.Equal(t, []string{"-D 20|NULL", "-D 20|NULL", "+I 21|NULL", "-T NULL|NULL"}, Rows(b))
		for row, want := range []*vector.Rekey{rekey(20, 21), nil, rekey(20, 21), nil} {
			assert.Equal(t, want, b.Changes[row].Rekey)
		}
		assert.Equal(t, "jsonb", unchanged(spec, b.Changes[2]))

		(*records[0].Headers)[0].Value = []byte("Struct{id=21}")
		assert.Equal(t, new(vector.Rekey), decode(t, spec, records[0]).Changes[0].Rekey)
	}
}

func TestFlattenedRowsAreKnownByTheirMarks(t *testing.T) {
	spec := keyed(Column("id", Int4), Column("c_ts3", Scaled(types.Timestamp, 3)), Column("c_json", Text),
		Metadata("source.database", Text), Metadata("source.table", Text))
	for _, schemas := range []bool{true, false} {
		b := decode(t, spec, mode(t, "rewritten", schemas)...)
		const rest = "|NULL|NULL|postgres|kinds"
		require.Equal(t, []string{
			`+I 1|2026-01-02 10:11:12.123|{"b": 1,  "a": 2}|postgres|kinds`, "+I 4" + rest, "+I 14" + rest, "-D 14" + rest, "+I 15" + rest, "+I 20" + rest,
		}, Rows(b))
		assert.Equal(t, []vector.Change{
			{Phase: vector.Snapshot, Time: 1798184059836000},
			{Phase: vector.SnapshotLast, Time: 1798184059836000},
			{Existed: true, Time: 1798184061956000},
			{Kind: vector.Delete, Time: 1798184061957000, Rekey: rekey(14, 15)},
			{Time: 1798184061957000, Rekey: rekey(14, 15)},
			{Existed: true, Time: 1798184061990000, Unchanged: &vector.Bitmap{1 << 2}},
		}, b.Changes)
	}
}

func TestFlattenedRowsWithNoMarksNeedTheOption(t *testing.T) {
	for _, schemas := range []bool{true, false} {
		spec, records := keyed(Column("id", Int4), Column("c_date", date)), mode(t, "flattened", schemas)
		b := decode(t, spec, records[0])
		require.Len(t, b.Rejects, 1)
		assert.Contains(t, sqlerr.OneLine(b.Rejects[0].Err), "'debezium-json.flattened' = 'true'")

		spec.Options = connector.Options{"flattened": "true"}
		b = decode(t, spec, records...)
		require.Equal(t, []string{"+I 1|2026-01-02", "-D 14|NULL", "+I 15|NULL"}, Rows(b))
		assert.Equal(t, rekey(14, 15), b.Changes[1].Rekey)
		assert.Equal(t, rekey(14, 15), b.Changes[2].Rekey)
	}
}
