package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/kafka/broker"
)

// market is a broker with orders in two partitions, and rates.
type market struct {
	t      *testing.T
	addr   string
	client *kgo.Client
}

func newMarket(t *testing.T) *market {
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	_, err = kadm.NewClient(client).CreateTopics(t.Context(), 2, 1, nil, "orders", "rates")
	require.NoError(t, err)
	m := &market{t: t, addr: b.Addr(), client: client}
	m.produce("rates", 0, `{"currency":"EUR","rate":1,"since":"2020-01-01 01:00:00"}`)
	m.produce("rates", 0, `{"currency":"EUR","rate":2,"since":"2020-01-01 05:00:00"}`)
	return m
}

func (m *market) produce(topic string, partition int32, value string) {
	require.NoError(m.t, m.client.ProduceSync(m.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr())
}

func (m *market) order(partition int32, id int, clock string) {
	m.produce("orders", partition, fmt.Sprintf(`{"id":%d,"currency":"EUR","placed":"2020-01-01 %s:00"}`, id, clock))
}

// tryMember edits the job's script by pairs of old and new text.
func (m *market) tryMember(edits ...string) (*server, error) {
	s := newServer(m.t, m.t.TempDir(), "execution.group=g", "execution.checkpointing.interval=20ms")
	m.t.Cleanup(s.close)
	script := strings.NewReplacer(edits...).Replace(`
CREATE TABLE orders (id INT, currency TEXT, placed TIMESTAMP(3), WATERMARK FOR placed AS placed)
WITH ('topic' = 'orders', KAFKA, 'format' = 'json', 'scan.watermark.idle-timeout' = '1 h');
CREATE TABLE rates (currency TEXT PRIMARY KEY, rate INT, since TIMESTAMP(3), WATERMARK FOR since AS since)
WITH ('topic' = 'rates', KAFKA, 'format' = 'json', 'join.history' = '60 min', 'join.max-wait' = '0 s');
CREATE TABLE priced (id INT, rate INT) WITH ('topic' = 'priced', KAFKA, 'format' = 'json');
CREATE TABLE letters (payload TEXT, headers MAP<TEXT, BYTEA> METADATA VIRTUAL) WITH ('topic' = 'g.dead-letters', KAFKA, 'format' = 'raw');
CREATE JOB j AS INSERT INTO priced SELECT o.id, r.rate FROM orders o LEFT JOIN rates FOR SYSTEM_TIME AS OF o.placed r ON o.currency = r.currency`)
	_, err := s.try("%s", strings.ReplaceAll(script, "KAFKA", "'connector' = 'kafka', 'properties.bootstrap.servers' = '"+m.addr+"'"))
	return s, err
}

func (m *market) member(edits ...string) *server {
	s, err := m.tryMember(edits...)
	require.NoError(m.t, err)
	return s
}

func (m *market) await(what string, reached func() bool) {
	m.t.Helper()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(time.Minute); !reached(); <-tick.C {
		require.True(m.t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

func (m *market) awaitRows(s *server, query string, want ...string) {
	m.t.Helper()
	m.await(fmt.Sprint(query, " to give ", want), func() bool { return slices.Equal(s.run("%s", query), want) })
}

const countHeld = "SELECT count(*) FROM asof.sources WHERE source = 'orders'"

func TestGroupKeepsHistoryForItsSlowestPartition(t *testing.T) {
	for name, edits := range map[string][]string{"UntilItCatchesUp": nil, "UntilItIsIdle": {"'1 h'", "'100 ms'"}} {
		t.Run(name, func(t *testing.T) {
			m := newMarket(t)
			a, b := m.member(edits...), m.member(edits...)
			m.awaitRows(a, countHeld, "1")
			m.awaitRows(b, countHeld, "1")
			m.order(0, 1, "12:00")
			m.order(1, 2, "02:30")
			m.awaitRows(a, "SELECT * FROM priced ORDER BY id", "1 2", "2 1")
			if edits == nil {
				// Alone, the member that holds the first partition would have its horizon at 11:00.
				m.order(0, 3, "02:00")
				m.awaitRows(a, "SELECT * FROM priced WHERE id = 3", "3 1")
				m.order(1, 4, "12:00")
			}
			m.await("history to be dropped", func() bool {
				m.order(0, 5, "02:00")
				return len(a.run("SELECT 1 FROM letters WHERE convert_from(headers['reason'], 'UTF8') LIKE '%%too late%%'")) > 0
			})
			require.Equal(t, []string{"0"}, a.run("SELECT count(*) FROM priced WHERE id = 5 AND rate IS DISTINCT FROM 1"))
		})
	}
}

func TestMembersMayDifferOnlyInHowTheyReachTheirTables(t *testing.T) {
	m := newMarket(t)
	a := m.member()
	a.run("FLUSH")
	for aspect, edits := range map[string][]string{
		"its query":                    {"o.id, r.rate", "o.id, -r.rate"},
		"the table of its facts":       {"FOR placed AS placed", "FOR placed AS placed - INTERVAL '1' SECOND"},
		"the tables of its dimensions": {"'60 min'", "'61 min'"},
		"the table that it writes":     {"'priced'", "'elsewhere'"},
	} {
		_, err := m.tryMember(edits...)
		require.EqualError(t, err, `cannot work in group "g": the members of group "g" run a job that differs in `+aspect)
	}
	b := m.member("JOB j AS INSERT INTO", "JOB other AS\n insert  into", "'60 min'", "'1 h'", "'orders',", "'orders', 'properties.client.id' = 'b',")
	m.awaitRows(b, countHeld, "1")
}

type renamedBalancer struct {
	kgo.GroupBalancer
	name string
}

func (b renamedBalancer) ProtocolName() string { return b.name }

func TestGroupOfAnotherKindRefusesAMember(t *testing.T) {
	for protocol, want := range map[string]string{
		"asof-2-abc": `the members of group "g" speak version 2 of the group protocol, and this process version 1`,
		"range":      `consumer group "g" is in use by something else`,
	} {
		m, joined := newMarket(t), make(chan struct{}, 8)
		other, err := kgo.NewClient(kgo.SeedBrokers(m.addr), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("orders"),
			kgo.Balancers(renamedBalancer{kgo.RangeBalancer(), protocol}),
			kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined <- struct{}{} }))
		require.NoError(t, err)
		t.Cleanup(other.Close)
		<-joined
		_, err = m.tryMember()
		require.ErrorContains(t, err, want)
	}
}

func TestGroupRefusesASinkInAnotherCluster(t *testing.T) {
	other := newMarket(t)
	_, err := newMarket(t).tryMember("'priced', KAFKA", "'priced', 'connector' = 'kafka', 'properties.bootstrap.servers' = '"+other.addr+"'")
	require.ErrorContains(t, err, "and no transaction covers both")
}

func TestGroupStartsWhereItsFirstMemberWasCreated(t *testing.T) {
	m := newMarket(t)
	m.order(0, 1, "02:00")
	latest := []string{"'orders',", "'orders', 'scan.startup.mode' = 'latest-offset',"}
	// This one never joins, since it cannot read its dimension.
	m.member(append(latest, "'rates', KAFKA, 'format' = 'json'", "'rates', KAFKA, 'format' = 'debezium-json'")...)
	m.order(0, 2, "02:00")
	b := m.member(latest...)
	b.run("FLUSH")
	require.Equal(t, []string{"2 1"}, b.run("SELECT * FROM priced"))
}

func TestGroupReadsNewPartitionsAndTopics(t *testing.T) {
	m := newMarket(t)
	a := m.member("'topic' = 'orders'", "'topic-pattern' = 'orders.*'")
	m.awaitRows(a, countHeld, "2")
	admin := kadm.NewClient(m.client)
	_, err := admin.CreateTopic(t.Context(), 1, 1, nil, "orders-2")
	require.NoError(t, err)
	_, err = admin.UpdatePartitions(t.Context(), 3, "orders")
	require.NoError(t, err)
	m.order(2, 1, "02:00")
	m.produce("orders-2", 0, `{"id":2,"currency":"EUR","placed":"2020-01-01 06:00:00"}`)
	m.awaitRows(a, "SELECT * FROM priced ORDER BY id", "1 1", "2 2")
}

func TestDeadLetterThatIsTooLargeIsCut(t *testing.T) {
	m := newMarket(t)
	m.produce("orders", 0, strings.Repeat("x", 5000))
	a := m.member("'priced',", "'priced', 'properties.max.request.size' = '2000',")
	a.run("FLUSH")
	require.Equal(t, []string{"t 5000"}, a.run("SELECT length(payload) BETWEEN 1000 AND 2000, convert_from(headers['size'], 'UTF8') FROM letters"))
}
