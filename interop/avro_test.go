//go:build interop

package interop

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/interop/peers"
)

// An avroSite is asof with a broker and a registry. The peer here is the other
// Avro library, so those two are the embedded ones.
type avroSite struct {
	asof     *server
	broker   string
	registry *srfake.Registry
}

func TestAvro(t *testing.T) {
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	s := &avroSite{asof: startServer(t), broker: b.Addr(), registry: srfake.New()}
	t.Cleanup(s.registry.Close)
	t.Run("JavasRecordsAreReadAcrossASchemaChange", s.testJavaWrites)
	t.Run("JavaReadsOurRecords", s.testJavaReads)
	t.Run("DebeziumsEventsMeanWhatTheyDoInJSON", s.testDebeziumEvents)
}

func (s *avroSite) options(topic, format string) string {
	return fmt.Sprintf(`'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
		'format' = '%s', '%[3]s.url' = '%s'`, topic, s.broker, format, s.registry.URL())
}

func convertAvro(t *testing.T, requests ...peers.AvroRequest) []peers.AvroAnswer {
	answers, err := peers.ConvertAvro(t.Context(), requests)
	require.NoError(t, err)
	require.Len(t, answers, len(requests))
	return answers
}

// frame registers an answer's schema, and puts its id before the datum.
func (s *avroSite) frame(t *testing.T, subject string, a peers.AvroAnswer) []byte {
	id, _, err := s.registry.RegisterSchema(subject, sr.Schema{Schema: a.Schema})
	require.NoError(t, err)
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), a.Output...)
}

func (s *avroSite) client(t *testing.T, opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(s.broker), kgo.AllowAutoTopicCreation())...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

const (
	ordersV1 = `{"type":"record","name":"Order","namespace":"shop","fields":[
		{"name":"id","type":"int"},
		{"name":"buyer","type":"string"},
		{"name":"dropped","type":{"type":"map","values":{"type":"array","items":"double"}}},
		{"name":"weight","type":"float"},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}},
		{"name":"placed","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[{"name":"sku","type":"string"}]}}}]}`
	// The fields move, widen, change their names, come and go.
	ordersV2 = `{"type":"record","name":"Order","namespace":"shop","fields":[
		{"name":"state","type":{"type":"enum","name":"State","symbols":["OPEN","PAID"]},"default":"OPEN"},
		{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[
			{"name":"count","type":["int","null"],"default":1},{"name":"sku","type":"string"}]}}},
		{"name":"customer","aliases":["buyer"],"type":["string","null"]},
		{"name":"id","type":"long"},
		{"name":"weight","type":"double"},
		{"name":"price","type":{"type":"fixed","name":"Price","size":4,"logicalType":"decimal","precision":9,"scale":3}},
		{"name":"placed","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"token","type":["null",{"type":"string","logicalType":"uuid"}],"default":null},
		{"name":"due","type":["null",{"type":"int","logicalType":"date"}],"default":null},
		{"name":"extra","type":{"type":"map","values":["null","long","string","Line"]},"default":{}}]}`
)

func (s *avroSite) testJavaWrites(t *testing.T) {
	write := func(schema, text string) peers.AvroRequest {
		return peers.AvroRequest{Action: peers.AvroWrite, Schema: schema, Input: []byte(text)}
	}
	answers := convertAvro(t,
		write(ordersV1, `{"id":1,"buyer":"Zoë 😀","dropped":{"a":[1,2],"b":[]},"weight":0.5,"price":"\u00cf\u00c7","placed":1767261600250,"lines":[{"sku":"a"},{"sku":"b"}]}`),
		write(ordersV2, `{"state":"PAID","lines":[{"count":{"int":3},"sku":"c"}],"customer":{"string":"Ada"},"id":9007199254740993,"weight":1e-300,
			"price":"\u0000\u000009","placed":-1,"token":{"string":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},"due":{"int":20454},
			"extra":{"n":{"long":1},"s":{"string":"1"},"none":null,"line":{"shop.Line":{"count":null,"sku":"d"}}}}`),
		write(ordersV1, `{"id":-3,"buyer":"","dropped":{},"weight":-2,"price":"\u0000","placed":253402300799999,"lines":[]}`),
		write(ordersV2, `{"state":"OPEN","lines":[],"customer":null,"id":4,"weight":0,"price":"\u00ff\u00ff\u00ff\u00ff","placed":0,"token":null,"due":null,"extra":{}}`),
	)
	client := s.client(t)
	read := func(topic, more string, answers []peers.AvroAnswer) string {
		for _, answer := range answers {
			record := &kgo.Record{Topic: topic, Value: s.frame(t, topic+"-value", answer)}
			require.NoError(t, client.ProduceSync(t.Context(), record).FirstErr())
		}
		return s.asof.run(t, fmt.Sprintf(`
			CREATE TABLE %s (id bigint, buyer text, weight double precision, price numeric(9,3), placed timestamptz,
				lines ARRAY<ROW<sku text, count int>>, state text, token uuid, due date, extra jsonb) WITH (%s%s);
			SELECT * FROM %[1]s ORDER BY id;`, topic, s.options(topic, "avro-confluent"), more))
	}
	const want = `-3||-2|0.000|9999-12-31 23:59:59.999+00|{}||||
1|Zoë 😀|0.5|-123.450|2026-01-01 10:00:00.25+00|{"(a,)","(b,)"}||||
4||0|-0.001|1970-01-01 00:00:00+00|{}|OPEN|||{}
9007199254740993|Ada|1e-300|12.345|1969-12-31 23:59:59.999999+00|{"(c,3)"}|PAID|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|2026-01-01|` +
		`{"n": 1, "s": "1", "line": {"sku": "d", "count": null}, "none": null}` + "\n"
	assert.Equal(t, want, read("upgraded", "", []peers.AvroAnswer{answers[0], answers[2], answers[1], answers[3]}))
	// A return to the old schema takes declared columns away.
	assert.Equal(t, want, read("mixed", ", 'schema-change' = 'ignore'", answers))
}

func (s *avroSite) testJavaReads(t *testing.T) {
	s.asof.run(t, `
		CREATE TABLE written (id int NOT NULL, flag boolean, big bigint, ratio real, price numeric(5,2), wide numeric(38,1), loose numeric,
			name text, raw bytea, day date, clock time(3), fine time, stamp timestamp(3), zoned timestamptz, token uuid, doc jsonb,
			list int[], pairs MAP<text, double precision>, point ROW<x int, tags text[]>
		) WITH (`+s.options("written", "avro-confluent")+`);
		INSERT INTO written VALUES (1, true, -9223372036854775808, 0.5, -1.28, 1234567890123456789012345678901234567.8, 1.500,
			'Zoë', 'ab', '1969-12-31', '10:11:12.123', '00:00:00.000001', '2026-01-02 10:11:12.123', '1900-01-01 02:00:00.000001+02',
			'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":1}', '{1,NULL}', '{"k": 2.5}', '(7,{t})');
		INSERT INTO written (id) VALUES (2);`)

	var requests []peers.AvroRequest
	registered, ok := s.registry.GetSchema("written-value", 1)
	require.True(t, ok)
	client := s.client(t, kgo.ConsumeTopics("written"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for len(requests) < 2 {
		fetches := client.PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			require.Equal(t, binary.BigEndian.AppendUint32([]byte{0}, uint32(registered.ID)), record.Value[:5])
			requests = append(requests, peers.AvroRequest{Action: peers.AvroRead, Schema: registered.Schema.Schema, Input: record.Value[5:]})
		}
	}
	var shown []string
	for _, answer := range convertAvro(t, requests...) {
		shown = append(shown, string(answer.Output))
	}
	assert.ElementsMatch(t, []string{
		`{"id": 1, "flag": true, "big": -9223372036854775808, "ratio": 0.5, "price": -1.28, "wide": 1234567890123456789012345678901234567.8, ` +
			`"loose": "1.500", "name": "Zoë", "raw": "ab", "day": "1969-12-31", "clock": "10:11:12.123", "fine": "00:00:00.000001", ` +
			`"stamp": "2026-01-02T10:11:12.123Z", "zoned": "1900-01-01T00:00:00.000001Z", "token": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", ` +
			`"doc": "{\"a\": 1}", "list": [1, null], "pairs": {"k": 2.5}, "point": {"x": 7, "tags": ["t"]}}`,
		`{"id": 2, "flag": null, "big": null, "ratio": null, "price": null, "wide": null, "loose": null, "name": null, "raw": null, "day": null, ` +
			`"clock": null, "fine": null, "stamp": null, "zoned": null, "token": null, "doc": null, "list": null, "pairs": null, "point": null}`,
	}, shown)
}
