package raw

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

type sample struct {
	typ           types.Type
	options       connector.Options
	record, value string
}

var samples = []sample{
	{Text, nil, "Zoë\n", "Zoë\n"},
	{Text, nil, "", ""},
	{Text, connector.Options{"charset": "ISO-8859-1"}, "Zo\xeb", "Zoë"},
	{Text, connector.Options{"charset": "UTF-16"}, "\xfe\xff\x00a", "a"},
	{Text, connector.Options{"line-delimiter": `\n`}, "a\n", "a"},
	{Bytea, nil, "\x00\xff", `\x00ff`},
	{Bool, nil, "\x01", "t"},
	{Int2, nil, "\xff\xfe", "-2"},
	{Int4, connector.Options{"endianness": "little-endian"}, "\x01\x01\x00\x00", "257"},
	{Int8, nil, "\x00\x00\x00\x01\x00\x00\x00\x00", "4294967296"},
	{types.Of(types.Float4), nil, "\x3f\xc0\x00\x00", "1.5"},
	{Float8, nil, "\xc0\x04\x00\x00\x00\x00\x00\x00", "-2.5"},
	{types.Of(types.JSONB), nil, `{"a": 1}`, `{"a": 1}`},
}

func (s sample) codec(t *testing.T) *codec {
	spec := Spec(Column("v", s.typ))
	spec.Options, spec.Env.MaxRecordSize = s.options, 100
	c, err := newCodec(spec)
	require.NoError(t, err)
	return c
}

func decode(c *codec, records ...string) *vector.Batch {
	b := new(vector.Batch)
	c.Decode(append(Records(records...), format.Record{}), b)
	return b
}

func TestEachTypeIsReadAndWritten(t *testing.T) {
	for _, s := range samples {
		c := s.codec(t)
		assert.Equal(t, []string{s.value}, Rows(decode(c, s.record)))
		b := Batch([]connector.Column{c.column}, []string{s.value}, []string{"NULL"})
		records := c.Encode(b, b.Cols, "")
		assert.Equal(t, s.record, string(records.Bytes(0)))
		assert.True(t, records.IsNull(1))
	}
	assert.Equal(t, []string{"a", "", "b"}, Rows(decode(samples[4].codec(t), "a\n\nb\n")))
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	for _, s := range []sample{
		{Int4, nil, "12", "has 2 bytes, and a raw integer has 4"},
		{Text, nil, "\xeb", "'raw.charset'"},
		{Text, connector.Options{"charset": "US-ASCII"}, "\xeb", "'raw.charset'"},
		{Bytea, nil, string(make([]byte, 101)), "limits.record-size"},
	} {
		b := decode(s.codec(t), s.record)
		require.Len(t, b.Rejects, 1)
		assert.ErrorContains(t, b.Rejects[0].Err, s.value)
	}
	c := samples[2].codec(t)
	b := Batch([]connector.Column{c.column}, []string{"a\nb"}, []string{"NULL"}, []string{"€"}, []string{"ë"})
	assert.Equal(t, "\xeb\n", string(c.Encode(b, b.Cols, "\n").Data))
	assert.Len(t, b.Failures, 3)

	_, err := newCodec(Spec(Column("a", Text), Column("b", Text)))
	assert.ErrorContains(t, err, "exactly one physical column")
	_, err = newCodec(Spec(Column("a", types.Of(types.Date))))
	assert.ErrorContains(t, err, "cannot hold")
}

// FuzzDecode checks that whatever is read can be written and read again.
func FuzzDecode(f *testing.F) {
	for i, s := range samples {
		f.Add(uint8(i), s.record)
	}
	f.Fuzz(func(t *testing.T, i uint8, record string) {
		c := samples[int(i)%len(samples)].codec(t)
		b := decode(c, record)
		c.maxRecord = 1 << 30
		records := c.Encode(b, b.Cols, "")
		for row, want := range Rows(b) {
			require.Equal(t, []string{want}, Rows(decode(c, string(records.Bytes(row)))))
		}
	})
}
