package avro_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// doubling returns a record that takes no bytes and holds 2^levels others.
func doubling(levels int) string {
	schema := recordOf("L0")
	for i := range levels {
		schema = recordOf(fmt.Sprint("L", i+1), "a", schema, "b", fmt.Sprintf(`"L%d"`, i))
	}
	return schema
}

func TestRecordsThatClaimTooMuchAreRefusedInLittleMemory(t *testing.T) {
	s := newSite(t)
	list := recordOf("List", "next", `["null","List"]`)
	longName := `{"type":"enum","name":"E","symbols":["` + strings.Repeat("A", 10_000) + `"]}`
	for _, c := range []struct {
		schema  string
		value   parts
		column  types.Type
		want    string
		skipped bool // it is refused even if no column reads it
	}{
		{`"string"`, parts{1 << 40, "x"}, Text, "claims 1099511627776 bytes", true},
		{`"bytes"`, parts{-1}, Bytea, "claims -1 bytes", true},
		{`{"type":"fixed","name":"F","size":2000000000}`, parts{"x"}, Bytea, "claims 2000000000 bytes", true},
		{arrayOf(`"int"`), parts{1 << 60, 1, 0}, types.ArrayOf(Int4), "claims 1152921504606846976 items", true},
		{arrayOf(`"int"`), parts{-1 << 63, 1, 0}, types.ArrayOf(Int4), "claims 9223372036854775808 items", true},
		{mapOf(`"null"`), parts{1 << 60, 0}, jsonb, "claims 1152921504606846976 items", true},
		{arrayOf(`"null"`), parts{1 << 60, 0}, types.ArrayOf(Int4), "items that take no bytes", true},
		{arrayOf(arrayOf(recordOf("Empty"))), parts{2, 4000, 0, 4000, 0, 0}, jsonb, "items that take no bytes", true},
		{list, parts{strings.Repeat("\x02", 1<<20), 0}, jsonb, "limits.nesting-depth", true},
		{list, parts{strings.Repeat("\x02", 1<<20), 0}, types.RowOf(field("next", Text)), "limits.nesting-depth", true},
		{recordOf("Endless", "a", `"Endless"`, "b", `"Endless"`), nil, jsonb, "limits.nesting-depth", true},
		{doubling(60), nil, jsonb, "grows past", false},
		{arrayOf(longName), parts{1000, make([]byte, 1000), 0}, types.ArrayOf(Text), "grows past", false},
		{arrayOf(variableDecimal), parts{100, strings.Repeat("\xff\xff\x07\x02\x01", 100), 0}, types.ArrayOf(numeric), "grows past", false},
		{decimal(9, 2), parts{1 << 20, strings.Repeat("x", 1<<20)}, numeric, "overflows", false},
		{`"bytes"`, parts{3 << 20, make([]byte, 3<<20)}, Bytea, "limits.record-size", true},
	} {
		record := s.register(recordOf("R", "v", c.schema)).raw(c.value...)
		spec := s.spec(Column("v", c.column))
		spec.Env.MaxRecordSize = 2 << 20
		d, err := avro.Confluent.NewDecoder(spec)
		require.NoError(t, err)
		d.Decode([]format.Record{{Value: record.Value[:5]}}, new(vector.Batch))

		var before, after runtime.MemStats
		b := new(vector.Batch)
		runtime.ReadMemStats(&before)
		d.Decode([]format.Record{record}, b)
		runtime.ReadMemStats(&after)
		expect(t, b, "error: "+c.want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20), c.want)

		if spec.Read = nil; c.skipped {
			expect(t, decode(t, spec, record), "error: "+c.want)
		} else {
			assert.Equal(t, 1, decode(t, spec, record).Len, c.want)
		}
	}
}

// FuzzDecode reads any bytes under each of the value cases' schemas, as a plain
// row and inside an event. A value that is read must be valid, and must be read
// the same with and without short cuts.
func FuzzDecode(f *testing.F) {
	s := newSite(f)
	type subject struct {
		row, event             registered
		direct, nested, events format.Decoder
		json                   format.Decoder
	}
	open := func(of format.Format, spec format.Spec) format.Decoder {
		d, err := of.NewDecoder(spec)
		require.NoError(f, err)
		return d
	}
	var subjects []subject
	for i, c := range valueCases {
		inner := recordOf("Inner", "v", c.schema)
		keyed := s.spec(Column("id", Int4), Column("v", c.column))
		keyed.Key = []int{0}
		subjects = append(subjects, subject{
			row: s.register(inner), event: s.register(envelopeOf("id", `"int"`, "v", c.schema)),
			direct: open(avro.Confluent, s.spec(Column("v", c.column))),
			nested: open(avro.Confluent, s.spec(Column("r", types.RowOf(field("v", c.column))))),
			json:   open(avro.Confluent, s.spec(Column("v", jsonb))),
			events: open(avro.Debezium, keyed),
		})
		subjects[i].nested = prefixed{subjects[i].nested, s.register(recordOf("Outer", "r", inner)).prefix}
		value := valueRecord(s, c.schema, c.value).Value
		f.Add(uint8(i), value[7:len(value)-1])
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		c := subjects[int(which)%len(subjects)]
		run := func(d format.Decoder, r format.Record) *vector.Batch {
			b := new(vector.Batch)
			d.Decode([]format.Record{r}, b)
			Rows(b)
			return b
		}
		run(c.events, c.event.raw(data))
		run(c.events, c.event.raw(0, 1, 7, data, "\x0a\x02\x00\x00\x00\x02u\x00"))
		run(c.json, c.row.raw(data))
		direct, nested := run(c.direct, c.row.raw(data)), run(c.nested, c.row.raw(data))
		require.Equal(t, 1, direct.Len+len(direct.Rejects))
		if direct.Len == 0 || len(data) > 150 { // Longer data may be nested to just the limit.
			require.True(t, nested.Len == 0 || direct.Len == 1, "%v", direct.Rejects)
			return
		}
		require.Empty(t, nested.Rejects)
		v := direct.Cols[0]
		require.Equal(t, types.AppendItem(nil, v.Type, v.Value(0)), nested.Cols[0].Bytes(0))
		if v.Type.Kind == types.Text {
			require.NoError(t, types.CheckText(v.Bytes(0)))
		}
	})
}

// prefixed reads a record under another schema's id.
type prefixed struct {
	format.Decoder
	id []byte
}

func (p prefixed) Decode(records []format.Record, b *vector.Batch) {
	copy(records[0].Value, p.id)
	p.Decoder.Decode(records, b)
}
