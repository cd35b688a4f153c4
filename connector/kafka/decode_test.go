package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/types"
)

// produceKeyed writes keys and values to t/0, a second apart. "" stands for null.
func (f *fixture) produceKeyed(kv ...string) {
	orNull := func(s string) []byte {
		if s == "" {
			return nil
		}
		return []byte(s)
	}
	var records []*kgo.Record
	for i := 0; i < len(kv); i += 2 {
		records = append(records, &kgo.Record{Topic: "t", Key: orNull(kv[i]), Value: orNull(kv[i+1]), Timestamp: time.Unix(int64(1+i/2), 0)})
	}
	f.createTopic("t", 1)
	f.produce(records...)
}

func reading(columns ...int) connector.ReadSpec {
	return connector.ReadSpec{Columns: columns, BatchSize: 100}
}

func metadata(key string, kind types.Kind) connector.Column {
	return connector.Column{Name: key, Type: types.Of(kind), Metadata: key, Virtual: true}
}

func TestMetadataColumnsDescribeTheRecord(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 2)
	f.produceIDs(1, 5, 6)
	def := f.table()
	def.Columns = []connector.Column{
		metadata("topic", types.Text), metadata("partition", types.Int4), idColumn, metadata("offset", types.Int8),
		metadata("timestamp", types.Timestamptz), metadata("timestamp-type", types.Text), metadata("leader-epoch", types.Int4),
	}
	require.Equal(t, []string{"t 1 5 0 5000000 CreateTime 0", "t 1 6 1 6000000 CreateTime 0"}, f.scan(def, reading(0, 1, 2, 3, 4, 5, 6)).drain())
	require.Equal(t, []string{"", ""}, f.scan(def, reading()).drain())
}

func TestBadRecordsAreDescribed(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed("", `{"id":1}`, "", `{"id":`, "k", "", "", `{"id":2}`)
	s := f.scan(f.table(), readIDs)
	require.Equal(t, []string{"1", "2"}, s.drain())
	require.Len(t, s.rejects, 1)
	require.Contains(t, s.rejects[0], `t/0 offset 1: {"id":: `)
}

func TestKeyColumnsComeFromTheKey(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed(`{"id":1}`, `{"id":10}`, "", `{"id":20}`, `{"id":"x"}`, `{"id":30}`, `{"id":4}`, `{`, `{"id":5}`, `{"id":50}`)
	def := f.table("key.format", "json", "key.fields", "k_id", "key.fields-prefix", "k_", "value.fields-include", "EXCEPT_KEY")
	def.Columns = []connector.Column{idColumn, {Name: "k_id", Type: idColumn.Type}}
	s := f.scan(def, reading(0, 1))
	require.Equal(t, []string{"10 1", "20 NULL", "50 5"}, s.drain())
	require.Len(t, s.rejects, 2)
	require.Contains(t, s.rejects[0], "in the record's key")
	require.Contains(t, s.rejects[1], "offset 3")

	def.Columns[1].NotNull = true
	require.Equal(t, []string{"1", "5"}, f.scan(def, reading(1)).drain())
}

func TestUpsertRecordsReplaceAndDeleteByKey(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed(
		`{"id":1}`, `{"id":1,"name":"a"}`,
		`{"id":1}`, `{"name":"b"}`,
		"", `{"id":2,"name":"keyless"}`,
		`{"id":1}`, "",
		`{"id":3}`, `{"name":`,
		`{"id":`, "",
		`{"id":4}`, `{"name":"d"}`)
	def := f.upsertTable()
	def.Columns = append(def.Columns, metadata("offset", types.Int8))
	def.Columns[1].NotNull = true
	s := f.start(f.source(UpsertConnector(formats), def), reading(0, 1, 2))
	require.Equal(t, []string{"+I 1 a 0", "+I 1 b 1", "-D 1 NULL 3", "+I 4 d 6"}, s.drain())
	require.Equal(t, []int64{1e6, 2e6, 4e6, 7e6}, s.times)
	require.Len(t, s.rejects, 3)
	require.Contains(t, s.rejects[0], "has no key")
	require.Contains(t, s.rejects[1], "offset 4")
	require.Contains(t, s.rejects[2], `offset 5: {"id":: in the record's key`)
}

func TestDebeziumGetsKeysTimesAndItsMetadata(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed(`{"id":1}`, `{"op":"c","after":{"id":1,"name":"a"},"source":{"ts_ms":500}}`, `{"id":1}`, "")
	def := f.table("format", "debezium-json")
	def.Key = []int{0}
	def.Columns = append(def.Columns, metadata("value.source.timestamp", types.Timestamptz), metadata("source.timestamp", types.Timestamptz))
	s := f.scan(def, reading(0, 1, 2, 3))
	rows := s.drain()
	require.Len(t, rows, 2)
	require.Equal(t, "+I 1 a 500000 500000", rows[0])
	require.Contains(t, rows[1], "-D 1 NULL")
	require.Equal(t, []int64{5e5, 2e6}, s.times)
}
