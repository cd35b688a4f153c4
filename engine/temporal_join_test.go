package engine

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/state/memory"
)

// shop is one case of the property test: Kafka topics of orders and of
// Debezium changes, a stored table of regions, and views that join them.
type shop struct {
	*server
	oracle
	t          *rapid.T
	kafka      *kgo.Client
	topic      string
	partitions int32
	queries    []query
	want       [][]string // by query
	orders     []order
	answered   int
	// clock is the time that changes and orders are drawn around.
	clock int64
}

func drawSettings(t *rapid.T) []string {
	return []string{
		fmt.Sprint("execution.batch-size=", rapid.SampledFrom([]int{1, 2, 7, 2048}).Draw(t, "batch size")),
		fmt.Sprint("parallelism.default=", rapid.SampledFrom([]int{1, 2, 5}).Draw(t, "workers")),
		fmt.Sprint("execution.checkpointing.interval=", rapid.SampledFrom([]string{"1 ms", "1 h"}).Draw(t, "interval")),
		fmt.Sprint("state.changelog.periodic-materialize.max-size=", rapid.SampledFrom([]string{"200", "1 GB"}).Draw(t, "changelog")),
	}
}

// Batch size, workers, memory, checkpoints, restarts and crashes must not change a result.
func TestJoinsAgreeWithTheOracle(t *testing.T) {
	b, err := broker.Start(broker.Config{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer b.Close()
	kafka, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	require.NoError(t, err)
	defer kafka.Close()
	root, cases := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		cases++
		dir := fmt.Sprint(root, "/", cases)
		defer os.RemoveAll(dir)
		s := &shop{t: t, kafka: kafka, topic: fmt.Sprint("shop", cases), server: &server{t: t, config: Config{DataDir: dir + "/data", FileRoot: dir}}}
		s.start()
		defer s.close()
		s.create(b.Addr())
		for range rapid.IntRange(1, 4).Draw(t, "rounds") {
			// Nothing but the gate orders the two topics, and a restart may come anywhere.
			for _, act := range []func(){s.changeCustomers, s.changeRegions, s.placeOrders} {
				act()
				s.maybeRestart()
			}
			s.run("FLUSH")
			s.answerOrders()
		}
		s.check()
	})
}

func (s *shop) create(address string) {
	s.regions, s.partitions = map[regionKey]string{}, rapid.Int32Range(1, 3).Draw(s.t, "partitions")
	_, err := kadm.NewClient(s.kafka).CreateTopics(context.Background(), s.partitions, 1, nil, s.topic+"-orders", s.topic+"-customers")
	require.NoError(s.t, err)
	s.run(`
		CREATE TABLE orders (id INT, customer BIGINT, amount INT, placed TIMESTAMP_LTZ(3), WATERMARK FOR placed AS placed)
		WITH (connector = 'kafka', topic = '%[1]s-orders', properties.bootstrap.servers = '%[2]s', format = 'json');
		CREATE TABLE customers (
			id INT PRIMARY KEY, credit INT, zone INT, country TEXT,
			changed TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL, WATERMARK FOR changed AS changed)
		WITH (connector = 'kafka', topic = '%[1]s-customers', properties.bootstrap.servers = '%[2]s', format = 'debezium-json',
			join.max-wait = '1 h', join.empty-dimension = 'join');
		CREATE TABLE regions (country TEXT, zone INT, name TEXT, PRIMARY KEY (country, zone))`, s.topic, address)
	for i, eventTime := range []bool{true, rapid.Bool().Draw(s.t, "event time")} {
		flip := func(label string) bool { return rapid.Bool().Draw(s.t, label) }
		q := query{eventTime, flip("left"), flip("condition"), flip("chained"), flip("filter")}
		s.queries, s.want = append(s.queries, q), append(s.want, nil)
		s.run("CREATE MATERIALIZED VIEW v%d AS %s", i, q.sql())
	}
}

func (s *shop) drawTime() int64 {
	s.clock += rapid.Int64Range(0, 2).Draw(s.t, "tick")
	return 1_000_000 + s.clock + rapid.Int64Range(-6, 3).Draw(s.t, "disorder")
}

func (s *shop) drawRegion() regionKey {
	return regionKey{rapid.SampledFrom([]string{"DE", "FR"}).Draw(s.t, "country"), rapid.Int64Range(1, 2).Draw(s.t, "zone")}
}

func (s *shop) produce(records []*kgo.Record) {
	require.NoError(s.t, s.kafka.ProduceSync(context.Background(), records...).FirstErr())
}

func (s *shop) changeCustomers() {
	var records []*kgo.Record
	for range rapid.IntRange(0, 25).Draw(s.t, "changes") {
		region := s.drawRegion()
		c := customerChange{time: s.drawTime(), row: customer{
			id: rapid.Int64Range(0, 5).Draw(s.t, "id"), credit: rapid.Int64Range(0, 99).Draw(s.t, "credit"),
			zone: region.zone, country: region.country,
		}}
		op, before := "u", "null"
		after := fmt.Sprintf(`{"id":%d,"credit":%d,"zone":%d,"country":%q}`, c.row.id, c.row.credit, c.row.zone, c.row.country)
		switch rapid.IntRange(0, 5).Draw(s.t, "kind") {
		case 4:
			c.deleted, op, before, after = true, "d", fmt.Sprintf(`{"id":%d}`, c.row.id), "null"
		case 5: // The key changes, to one of the same partition.
			old := c.row.id + int64(s.partitions)
			before = fmt.Sprintf(`{"id":%d}`, old)
			s.log = append(s.log, customerChange{row: customer{id: old}, deleted: true, time: c.time})
		}
		s.log = append(s.log, c)
		records = append(records, &kgo.Record{
			Topic: s.topic + "-customers", Partition: int32(c.row.id) % s.partitions,
			Value: fmt.Appendf(nil, `{"before":%s,"after":%s,"source":{"ts_ms":%d},"op":%q}`, before, after, c.time, op),
		})
	}
	s.produce(records)
}

func (s *shop) changeRegions() {
	for range rapid.IntRange(0, 2).Draw(s.t, "region changes") {
		key := s.drawRegion()
		if rapid.IntRange(0, 3).Draw(s.t, "delete region") == 3 {
			delete(s.regions, key)
			s.run("DELETE FROM regions WHERE country = '%s' AND zone = %d", key.country, key.zone)
			continue
		}
		s.regions[key] = fmt.Sprint("region", len(s.log), len(s.orders))
		s.run("INSERT INTO regions VALUES ('%s', %d, '%s')", key.country, key.zone, s.regions[key])
	}
}

func (s *shop) placeOrders() {
	var records []*kgo.Record
	for range rapid.IntRange(0, 40).Draw(s.t, "orders") {
		f := order{
			id: int64(len(s.orders)), customer: rapid.Int64Range(0, 6).Draw(s.t, "customer"),
			amount: rapid.Int64Range(0, 99).Draw(s.t, "amount"), time: s.drawTime() - rapid.Int64Range(0, s.clock).Draw(s.t, "age"),
		}
		key, placed := fmt.Sprint(f.customer), time.UnixMilli(f.time).UTC().Format(`"2006-01-02 15:04:05.000Z"`)
		switch rapid.IntRange(0, 20).Draw(s.t, "oddity") {
		case 18:
			f.customer, key = null, "null"
		case 19:
			f.time, placed = null, "null"
		case 20: // It would be a real key if it were cut down to fit.
			f.customer += 1 << 32
			key = fmt.Sprint(f.customer)
		}
		s.orders = append(s.orders, f)
		records = append(records, &kgo.Record{
			Topic: s.topic + "-orders", Partition: int32(f.amount) % s.partitions,
			Value: fmt.Appendf(nil, `{"id":%d,"customer":%s,"amount":%d,"placed":%s}`, f.id, key, f.amount, placed),
		})
	}
	s.produce(records)
}

func (s *shop) maybeRestart() {
	switch rapid.IntRange(0, 7).Draw(s.t, "restart") {
	case 6:
		s.close()
	case 7:
		s.crash()
	default:
		return
	}
	s.start()
}

// start opens the engine with room for none of the dimensions' keys, for a few, or for all.
func (s *shop) start() {
	s.config.Memory = memory.WithCaches(rapid.SampledFrom([]int64{1, 4 << 10, 1 << 30}).Draw(s.t, "memory"))
	s.open(drawSettings(s.t)...)
}

func (s *shop) answerOrders() {
	for i, q := range s.queries {
		for _, f := range s.orders[s.answered:] {
			if row, ok := s.answer(q, f); ok {
				s.want[i] = append(s.want[i], row)
			}
		}
	}
	s.answered = len(s.orders)
}

func (s *shop) check() {
	for i, q := range s.queries {
		require.Equal(s.t, s.want[i], s.run("SELECT * FROM v%d ORDER BY id", i), q.sql())
	}
	for i, status := range s.engine.Jobs() {
		require.EqualValues(s.t, len(s.orders), status.Read)
		require.EqualValues(s.t, len(s.want[i]), status.Emitted)
		require.Equal(s.t, status.Read, status.Emitted+status.Filtered+status.Unmatched)
	}
	// A one-off query sees the dimensions as they are now.
	s.want, s.answered = make([][]string, len(s.queries)), 0
	s.answerOrders()
	q := s.queries[1].sql()
	require.Equal(s.t, strings.Join(s.want[1], "\n"), strings.Join(s.run("%s ORDER BY 1", q), "\n"), q)
}
