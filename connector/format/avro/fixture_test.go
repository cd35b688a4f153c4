package avro_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	library "github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	numeric  = types.Of(types.Numeric)
	jsonb    = types.Of(types.JSONB)
	uuid     = types.Of(types.UUID)
	date     = types.Of(types.Date)
	interval = types.Of(types.Interval)
	float4   = types.Of(types.Float4)
)

// site is a registry, with another library to write and read records.
type site struct {
	testing.TB
	*srfake.Registry
	subjects int
}

func newSite(t testing.TB, opts ...srfake.Option) *site {
	s := &site{TB: t, Registry: srfake.New(opts...)}
	t.Cleanup(s.Close)
	return s
}

// registered is a schema and the bytes that name it.
type registered struct {
	testing.TB
	text   string
	prefix []byte
}

func (s *site) register(text string, references ...sr.SchemaReference) registered {
	s.subjects++
	id, _, err := s.RegisterSchema(fmt.Sprint("subject", s.subjects), sr.Schema{Schema: text, References: references})
	require.NoError(s, err)
	return registered{s, text, binary.BigEndian.AppendUint32([]byte{0}, uint32(id))}
}

// datum encodes Avro's JSON, in which unions need no tags.
func (r registered) datum(text string) []byte {
	schema, err := library.Parse(r.text)
	require.NoError(r, err)
	var value any
	require.NoError(r, schema.DecodeJSON([]byte(text), &value, library.TaggedUnions()), text)
	encoded, err := schema.Encode(value)
	require.NoError(r, err)
	return encoded
}

func (r registered) record(text string) format.Record { return r.raw(r.datum(text)) }

// raw joins bytes, strings and numbers, which are written as Avro's longs.
func (r registered) raw(parts ...any) format.Record {
	value := append([]byte{}, r.prefix...)
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			value = binary.AppendVarint(value, int64(part))
		case string:
			value = append(value, part...)
		case []byte:
			value = append(value, part...)
		}
	}
	return format.Record{Value: value, Time: vector.NoTime}
}

// read returns a record as Avro's JSON, without the tags of unions.
func (s *site) read(record []byte) string {
	client, err := sr.NewClient(sr.URLs(s.URL()))
	require.NoError(s, err)
	require.Zero(s, record[0])
	found, err := client.SchemaByID(s.Context(), int(binary.BigEndian.Uint32(record[1:])))
	require.NoError(s, err)
	schema, err := library.Parse(found.Schema)
	require.NoError(s, err)
	var value any
	rest, err := schema.Decode(record[5:], &value, library.TaggedUnions())
	require.NoError(s, err)
	require.Empty(s, rest)
	text, err := schema.EncodeJSON(value)
	require.NoError(s, err)
	return string(text)
}

func (s *site) spec(columns ...connector.Column) format.Spec {
	spec := Spec(columns...)
	spec.Topic, spec.Options = "topic", connector.Options{"url": s.URL()}
	return spec
}

// recordOf returns the schema of a record, given names and types by turns.
func recordOf(name string, fields ...string) string {
	var list []string
	for i := 0; i < len(fields); i += 2 {
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%s}`, fields[i], fields[i+1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))
}

func logical(typ, name string) string              { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, typ, name) }
func connect(typ, name string) string              { return fmt.Sprintf(`{"type":%q,"connect.name":%q}`, typ, name) }
func arrayOf(items string) string                  { return `{"type":"array","items":` + items + `}` }
func mapOf(values string) string                   { return `{"type":"map","values":` + values + `}` }
func nullOr(typ string) string                     { return `["null",` + typ + `]` }
func field(name string, t types.Type) types.Column { return types.Column{Name: name, Type: t} }

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func notNull(name string, t types.Type) connector.Column {
	return connector.Column{Name: name, Type: t, NotNull: true}
}

func decodeAs(t testing.TB, f format.Format, spec format.Spec, records ...format.Record) *vector.Batch {
	d, err := f.NewDecoder(spec)
	require.NoError(t, err)
	b := new(vector.Batch)
	d.Decode(records, b)
	return b
}

func decode(t testing.TB, spec format.Spec, records ...format.Record) *vector.Batch {
	return decodeAs(t, avro.Confluent, spec, records...)
}

// outcome returns the rows of b, and then each reject's reason after "error: ".
func outcome(b *vector.Batch) []string {
	lines := Rows(b)
	for _, r := range b.Rejects {
		lines = append(lines, "error: "+sqlerr.OneLine(r.Err))
	}
	return lines
}

// expect checks rows exactly, and errors for a part of their text.
func expect(t testing.TB, b *vector.Batch, want ...string) {
	t.Helper()
	got := outcome(b)
	for i := range min(len(got), len(want)) {
		if part, ok := strings.CutPrefix(want[i], "error: "); ok && strings.HasPrefix(got[i], "error: ") && strings.Contains(got[i], part) {
			got[i] = want[i]
		}
	}
	require.Equal(t, want, got)
}
