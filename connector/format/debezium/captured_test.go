package debezium_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// captured returns the records of testdata, whose README has the SQL that made them.
func captured(t testing.TB, name string) []format.Record {
	lines := func(part string) []string {
		text, err := os.ReadFile("testdata/" + name + "." + part + ".jsonl")
		require.NoError(t, err)
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	records := Records(lines("values")...)
	for i, key := range lines("keys") {
		if records[i].Key, records[i].Time = []byte(key), int64(i); len(records[i].Value) == 0 {
			records[i].Value = nil
		}
	}
	return records
}

func everything() format.Spec {
	spec := keyed(Column("id", Int8), Column("c_bool", Bool), Column("c_int2", Int2), Column("c_int4", Int4), Column("c_int8", Int8),
		Column("c_float4", types.Of(types.Float4)), Column("c_float8", Float8), Column("c_dec", types.DecimalOf(12, 2)),
		Column("c_wide", types.DecimalOf(38, 10)), Column("c_numeric", types.Of(types.Numeric)), Column("c_text", Text), Column("c_bytea", Bytea),
		Column("c_date", types.Of(types.Date)), Column("c_time", types.Of(types.Time)), Column("c_time3", Scaled(types.Time, 3)),
		Column("c_ts3", Scaled(types.Timestamp, 3)), Column("c_ts", types.Of(types.Timestamp)), Column("c_tstz", types.Of(types.Timestamptz)),
		Column("c_interval", types.Of(types.Interval)))
	spec.Options = connector.Options{"decimal-encoding": "base64"}
	return spec
}

func TestCapturedEventsGiveWhatPostgresHeld(t *testing.T) {
	nulls := func(n int) string { return strings.Repeat("|NULL", n) }
	// Debezium counts a month as 365.25 / 12 days.
	first := `+I 1|t|12|123456|1234567890123|1.5|2.25|123.45|1234567890123456789012345678.0123456789|3.14159|Ada "A" é\|\x00ff10|2026-01-02|` +
		`10:11:12.123456|10:11:12.123|2026-01-02 10:11:12.123|2026-01-02 10:11:12.123456|2026-01-02 08:11:12.123456+00|10303:05:06.789`
	fourth := `|t|1|2|3|0.1|0.1|0.00|1.0000000000|100|new|\xdeadbeef|2026-03-04|01:02:03|01:02:03|2026-03-04 01:02:03|` +
		`2026-03-04 01:02:03|2026-03-04 01:02:03+00|36:00:00`
	want := []string{
		first,
		`+I 2|f|-32768|-2147483648|-9223372036854775808|-3.4e+38|1e-300|-123.45|-0.0000000001|-12345678901234567890.12345678901234567890123456789||\x|` +
			`1969-12-31|00:00:00|23:59:59.999|1969-12-31 23:59:59.999|9999-12-31 23:59:59.999999|1900-01-01 00:00:00+00|-24:00:01`,
		"+I 3" + nulls(18),
		"+I 4" + fourth,
		strings.NewReplacer("|123.45|", "|999.99|", `Ada "A" é\`, "updated").Replace(first),
		"-D 4" + nulls(18), "-D 4" + nulls(18), "+I 5" + fourth,
		"-D 2" + nulls(18), "-D 2" + nulls(18),
		"+I 7" + nulls(9) + "|" + strings.Repeat("x", 2500) + `|\x` + strings.Repeat("79", 2500) + nulls(7),
		"+I 7|NULL|NULL|1" + nulls(15),
	}
	for _, name := range []string{"bare", "schemas"} {
		t.Run(name, func(t *testing.T) {
			b := decode(t, everything(), captured(t, name)...)
			require.Equal(t, want, Rows(b))
			assert.Equal(t, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12}, b.Records)
			require.Len(t, b.Rejects, 1)
			assert.ErrorContains(t, b.Rejects[0].Err, `field "c_date": cannot read -2147472692 as date: it stands for an infinite`)
			assert.Equal(t, &vector.Bitmap{1<<10 | 1<<11}, b.Changes[11].Unchanged)

			for row, phase := range []vector.Phase{vector.Snapshot, vector.Snapshot, vector.SnapshotLast, vector.Live} {
				assert.Equal(t, phase, b.Changes[row].Phase)
			}
			assert.Equal(t, time.Date(2026, 12, 25, 5, 51, 42, 584781000, time.UTC).UnixMicro(), b.Changes[5].Time)
			assert.EqualValues(t, 6, b.Changes[6].Time, "a tombstone has its record's time")
		})
	}
}

func TestCapturedEventsNeedAKeyUnderTheDefaultReplicaIdentity(t *testing.T) {
	spec := everything()
	spec.Key = nil
	for _, name := range []string{"bare", "schemas"} {
		b := decode(t, spec, captured(t, name)[4:7]...)
		assert.Empty(t, Rows(b))
		require.Len(t, b.Rejects, 2, "the update and the delete")
		for _, r := range b.Rejects {
			assert.Regexp(t, "PRIMARY KEY.*REPLICA IDENTITY FULL", r.Err.Error())
		}
	}
}

func TestCapturedPlaceholdersMatterOnlyInColumnsThatAreRead(t *testing.T) {
	update := captured(t, "schemas")[12]
	assert.Equal(t, []string{"+I 7|1"}, Rows(decode(t, keyed(Column("id", Int8), Column("c_int4", Int4)), update)))
	for _, typ := range []types.Type{Bytea, Text} {
		b := decode(t, keyed(Column("id", Int8), Column("c_bytea", typ)), update)
		require.Equal(t, []string{"+I 7|NULL"}, Rows(b))
		assert.Equal(t, &vector.Bitmap{1 << 1}, b.Changes[0].Unchanged)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	bare, wrapped := captured(t, "bare"), captured(t, "schemas")
	for _, records := range [][]format.Record{bare, wrapped} {
		testAllocations(t, slices.Concat(records[2:10], records[:1], records[11:]))
	}
}

func testAllocations(t *testing.T, records []format.Record) {
	spec := everything()
	spec.Columns = append(spec.Columns, Metadata("source.table", Text), Metadata("source.timestamp", Scaled(types.Timestamptz, 3)))
	spec.Read = All(len(spec.Columns))
	d, b := newDecoder(t, spec), new(vector.Batch)
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		b.Reset()
		d.Decode(records, b)
	}))
	assert.Equal(t, len(records), b.Len)
}

func BenchmarkDecode(b *testing.B) {
	spec := keyed(Column("id", Int8), Column("name", Text), Column("tier", Text), Column("country", Text), Column("updated_at", Scaled(types.Timestamp, 3)))
	const row = `{"id":123456,"name":"Customer 123456","tier":"silver","country":"DE","updated_at":1767348672123}`
	for _, name := range []string{"bare", "schemas", "whole"} {
		update := string(captured(b, strings.Replace(name, "whole", "bare", 1))[4].Value)
		update = update[:strings.Index(update, `{"id":1,`)] + row + update[strings.Index(update, `,"source":`):]
		if name == "whole" { // As with REPLICA IDENTITY FULL and a timestamptz.
			update = strings.ReplaceAll(strings.Replace(update, "null", row, 1), "1767348672123", `"2026-01-02T10:11:12.123000Z"`)
		}
		records := make([]string, 256)
		for i := range records {
			records[i] = update
		}
		b.Run(name, func(b *testing.B) {
			d, in, batch := newDecoder(b, spec), Records(records...), new(vector.Batch)
			PerRow(b, len(in), func() {
				batch.Reset()
				d.Decode(in, batch)
			})
			require.Equal(b, len(in), batch.Len)
		})
	}
}

func FuzzDecodeKeepsTheBatchWhole(f *testing.F) {
	for _, r := range append(captured(f, "bare")[:11], captured(f, "schemas")[5:8]...) {
		f.Add(r.Key, r.Value)
	}
	f.Add([]byte(`1`), []byte(`{"payload":{"before":{"id":1},"after":{"id":2},"op":"u"},"schema":null}`))
	keyless := everything()
	keyless.Key = nil
	decoders := []format.Decoder{newDecoder(f, everything()), newDecoder(f, keyless)}
	good := captured(f, "bare")[2]
	f.Fuzz(func(t *testing.T, key, value []byte) {
		for _, d := range decoders {
			b := new(vector.Batch)
			d.Decode([]format.Record{good, {Key: key, Value: value}, good}, b)
			rows := Rows(b)
			require.Equal(t, "+I 3"+strings.Repeat("|NULL", 18), rows[0])
			require.Equal(t, rows[0], rows[len(rows)-1])
			require.LessOrEqual(t, len(rows), 4-2*len(b.Rejects))
		}
	})
}
