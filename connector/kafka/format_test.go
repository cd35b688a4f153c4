package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// witness is a format that fills every column with what it was told. Its shape
// starts at the last record, and with changes each row leaves its last column unchanged.
type witness struct {
	format.Spec
	changes bool
}

func witnessFormat(name string, changes bool) format.Format {
	return format.Format{Name: name, Changes: changes, ReadsHeaders: true,
		NewDecoder: func(s format.Spec) (format.Decoder, error) { return witness{s, changes}, nil }}
}

func (w witness) Decode(records []format.Record, b *vector.Batch) {
	for range w.Read {
		b.AddColumn(types.Of(types.Text))
	}
	for i, r := range records {
		header, _ := r.Headers.Get("h")
		for _, v := range b.Cols {
			v.Append(types.Value{Bytes: fmt.Appendf(nil, "%s/%t/%s", w.Topic, w.IsKey, header)})
		}
		if w.changes {
			unchanged := new(vector.Bitmap)
			unchanged.Set(len(w.Read) - 1)
			b.Changes = append(b.Changes, vector.Change{Unchanged: unchanged})
		}
		b.Records, b.Len = append(b.Records, int32(i)), b.Len+1
	}
	b.Shapes = []vector.Shape{{Record: int32(len(records) - 1), Fields: []vector.Field{{Name: w.Columns[0].Name}}}}
}

var witnesses = format.Set{json.Format, witnessFormat("plain", false), witnessFormat("changing", true)}

func textColumns(names ...string) (columns []connector.Column) {
	for _, name := range names {
		columns = append(columns, connector.Column{Name: name, Type: types.Of(types.Text)})
	}
	return columns
}

func (s *scan) batch() *vector.Batch {
	c, err := s.Read(s.ctx)
	require.NoError(s, err)
	defer c.Release()
	b := new(vector.Batch)
	c.Decode(b)
	return b
}

func TestFormatsAreGivenTopicSideAndHeaders(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	record := func(values ...string) *kgo.Record {
		r := &kgo.Record{Topic: "t", Key: []byte("k"), Value: []byte("v")}
		for _, value := range values {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: "h", Value: []byte(value)})
		}
		return r
	}
	f.produce(record("a"), record(), record("b", "c"))
	def := f.upsertTable("key.format", "plain", "value.format", "plain", "value.fields-include", "EXCEPT_KEY")
	def.Columns = textColumns("k", "v")
	upsert := f.source(UpsertConnector(witnesses), def)
	require.Equal(t, []string{"+I t/true/a t/false/a", "+I t/true/ t/false/", "+I t/true/c t/false/c"}, f.start(upsert, reading(0, 1)).drain())
	require.Equal(t, "v", f.start(upsert, reading(0, 1)).batch().Shapes[0].Fields[0].Name, "the shape is the value's")

	def.Key, def.Options = nil, pairs(def.Options, "key.fields", "k", "topic", "", "topic-pattern", "t")
	require.Equal(t, []string{"/true/a /false/a", "/true/ /false/", "/true/c /false/c"},
		f.start(f.source(Connector(witnesses), def), reading(0, 1)).drain())
}

func TestShapesAndUnchangedColumnsKeepTheirNumbers(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed(`{"k":`, "rejected for its key", `{"k":"x"}`, "v")
	def := f.table("format", "changing", "key.format", "json", "key.fields", "k", "value.fields-include", "EXCEPT_KEY")
	def.Columns = slices.Concat([]connector.Column{metadata("offset", types.Int8)}, textColumns("k", "unread", "v"))
	b := f.start(f.source(Connector(witnesses), def), reading(0, 1, 3)).batch()
	require.Equal(t, "+I 1 x t/false/", show(b, 0))
	require.Equal(t, []int32{1}, b.Records)
	require.Equal(t, int32(1), b.Shapes[0].Record)
	for column, want := range []bool{false, false, true} {
		require.Equal(t, want, b.Changes[0].Unchanged.Get(column))
	}
}
