package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/exec"
)

// patient is a join over topics of two partitions, which a test makes ill. Its
// orders are those of customer 1, 2, 3 in turn: one is emitted, one filtered and one unmatched.
type patient struct {
	*server
	t      *testing.T
	broker *broker.Broker
	client *kgo.Client
	placed int
}

const (
	early = "2026-01-01 10:00:00"
	noon  = "2026-01-01 12:00:00"
	late  = "2026-01-01 14:00:00"
)

func newPatient(t *testing.T) *patient {
	t.Parallel()
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	p := &patient{server: newServer(t, t.TempDir(), "execution.checkpointing.interval=20 ms"), t: t, broker: b}
	t.Cleanup(p.crash)
	p.client = p.producer()
	created, err := kadm.NewClient(p.client).CreateTopics(t.Context(), 2, 1, nil, "orders", "customers", "enriched")
	require.NoError(t, errors.Join(err, created.Error()))
	p.customer(0, 1, "gold", early)
	p.customer(1, 2, "tin", early)
	return p
}

func (p *patient) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(p.broker.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	require.NoError(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

func (p *patient) produce(topic string, partition int32, value string) {
	require.NoError(p.t, p.client.ProduceSync(p.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr())
}

func (p *patient) customer(partition int32, id int, tier, at string) {
	p.produce("customers", partition, fmt.Sprintf(`{"id":%d,"tier":%q,"at":%q}`, id, tier, at))
}

func (p *patient) orders(partition int32, n int) {
	for range n {
		p.produce("orders", partition, fmt.Sprintf(`{"customer":%d,"at":%q}`, p.placed%3+1, noon))
		p.placed++
	}
}

func (p *patient) on(topic string) string {
	return fmt.Sprintf(`connector = 'kafka', topic = '%s', format = 'json', 'properties.bootstrap.servers' = '%s'`, topic, p.broker.Addr())
}

func (p *patient) define(maxWait, onError string) {
	p.run(`CREATE TABLE orders (customer INT, at TIMESTAMP(3), WATERMARK FOR at AS at) WITH (%s, 'on-error' = '%s');
		CREATE TABLE customers (id INT PRIMARY KEY, tier TEXT, at TIMESTAMP(3), WATERMARK FOR at AS at) WITH (%s, 'join.max-wait' = '%s');
		CREATE TABLE enriched (customer INT, tier TEXT) WITH (%s)`, p.on("orders"), onError, p.on("customers"), maxWait, p.on("enriched"))
}

func (p *patient) start(maxWait, onError string) {
	p.define(maxWait, onError)
	p.run(`INSERT INTO enriched SELECT o.customer, c.tier FROM orders o
		JOIN customers FOR SYSTEM_TIME AS OF o.at c ON o.customer = c.id WHERE c.tier = 'gold'`)
}

// refuse has the broker answer one kind of request for a partition with an error that may pass.
func (p *patient) refuse(key kmsg.Key, topic string, err *kerr.Error, partitions ...int32) *kfake.FaultHandle {
	return p.broker.Cluster().Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: topic, Partitions: partitions, Err: err, Count: -1})
}

// shows waits until "state | waiting_for | last_error" matches and the job has
// these counts. At every look on the way, the counts must add up.
func (p *patient) shows(pattern string, want exec.Counts) {
	p.t.Helper()
	counts := fmt.Sprint(want.Read, want.Emitted, want.Filtered, want.Unmatched, want.Waiting, want.DeadLetters, want.Skipped)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
		row := strings.SplitN(p.run(`SELECT read = emitted + filtered + unmatched + waiting + dead_letters + skipped,
			'|', read, emitted, filtered, unmatched, waiting, dead_letters, skipped, '|', state, '|', waiting_for, '|', last_error FROM asof.jobs`)[0], " | ", 3)
		require.Equal(p.t, "t", row[0], "the counts do not add up: %s", row)
		if row[1] == counts && regexp.MustCompile(pattern).MatchString(row[2]) {
			p.t.Log(row[2])
			return
		}
		require.True(p.t, time.Now().Before(deadline), "want %s and %s, got %s", counts, pattern, row[1:])
	}
}

// joined returns the counts of n orders that have all left the join.
func joined(n int64) exec.Counts {
	return exec.Counts{Read: n, Emitted: n / 3, Filtered: n / 3, Unmatched: n / 3}
}

const healthy = `^running \| new records in orders \| NULL$`

func (p *patient) partitionShows(want, name string) {
	p.until(want, "SELECT state, position, end_position, lag, watermark FROM asof.sources WHERE partition = '"+name+"'")
}

func TestDiagnosesALoadingDimension(t *testing.T) {
	p := newPatient(t)
	p.customer(1, 4, "tin", early)
	p.orders(0, 6)
	loaded := make(chan struct{})
	cluster := p.broker.Cluster()
	customers := cluster.TopicInfo("customers").TopicID
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.(*kmsg.FetchRequest).Topics[0].TopicID == customers {
			cluster.SleepControl(func() {
				select {
				case <-loaded:
				case <-t.Context().Done():
				}
			})
		}
		return nil, nil, false
	})
	p.start("0 s", "dead-letter")
	p.shows(`^running \| customers is loading: at offset 0 of 3, with customers/1 furthest behind \| NULL$`, exec.Counts{Read: 6, Waiting: 6})
	p.partitionShows("behind 0 2 2 NULL", "customers/1")
	close(loaded)
	p.shows(healthy, joined(6))
	p.partitionShows("caught up 2 2 0 "+early, "customers/1")
}

func TestDiagnosesAQuietDimension(t *testing.T) {
	p := newPatient(t)
	p.orders(0, 6)
	p.start("forever", "dead-letter")
	held := `^running \| the watermark of customers is at ` + early + `, and a fact of ` + noon + ` waits for it without limit \('join.max-wait'\)`
	p.shows(held+` \| NULL$`, exec.Counts{Read: 6, Waiting: 6})
	p.customer(0, 5, "tin", late)
	p.shows(held+`; customers/1 holds the watermark back, at `+early+` \| NULL$`, exec.Counts{Read: 6, Waiting: 6})
	p.customer(1, 6, "tin", late)
	p.shows(healthy, joined(6))
}

func TestDiagnosesAPartitionOfFactsThatCannotBeFetched(t *testing.T) {
	p := newPatient(t)
	p.orders(0, 3)
	p.orders(1, 6)
	fault := p.refuse(kmsg.Fetch, "orders", kerr.KafkaStorageError, 1)
	p.run("SET 'execution.flush.unreachable-timeout' = '10 s'")
	p.start("0 s", "dead-letter")
	const cause = `orders/1 is stuck at offset 0 of 6: .*KAFKA_STORAGE_ERROR`
	p.shows(`^running \| orders cannot be read: `+cause+`.* \| `+cause, joined(3))
	p.partitionShows("stuck 0 6 6 NULL", "orders/1")
	p.partitionShows("caught up 3 3 0 "+noon, "orders/0")

	p.run("SET 'execution.flush.unreachable-timeout' = '50 ms'")
	for _, statement := range []string{"FLUSH", "SELECT count(*) FROM orders"} {
		_, err := p.try("%s", statement)
		require.Regexp(t, cause, err, statement)
	}
	fault.Remove()
	p.shows(healthy, joined(9))
}

func TestDiagnosesAPartitionBehindAnOpenTransaction(t *testing.T) {
	for topic, pattern := range map[string]string{
		"customers": `customers is loading: customers/1 is stuck at offset 1`,
		"orders":    `new records in orders; orders/1 is stuck at offset 0`,
	} {
		t.Run(topic, func(t *testing.T) {
			p := newPatient(t)
			p.orders(0, 3)
			open := p.producer(kgo.TransactionalID("slow"), kgo.TransactionTimeout(10*time.Minute))
			require.NoError(t, open.BeginTransaction())
			require.NoError(t, open.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Value: []byte("{}")}).FirstErr())
			p.start("0 s", "dead-letter")
			counts := joined(3)
			if topic == "customers" {
				counts = exec.Counts{Read: 3, Waiting: 3}
			}
			p.shows(`^running \| `+pattern+`, behind a producer's open transaction \| NULL$`, counts)
			p.partitionShows("uncommitted", topic+"/1")
			require.NoError(t, open.EndTransaction(t.Context(), kgo.TryAbort))
			p.shows(healthy, joined(3))
		})
	}
}

func TestDiagnosesASilentPartitionThatKeepsWindowsOpen(t *testing.T) {
	p := newPatient(t)
	p.orders(0, 3)
	p.define("0 s", "dead-letter")
	p.run(`CREATE MATERIALIZED VIEW hourly AS SELECT window_end, count(*)
		FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(at), INTERVAL '1' HOUR)) GROUP BY window_start, window_end EMIT ON WINDOW CLOSE`)
	p.until("new records in orders; orders/1 holds the watermark back, having had no record", "SELECT waiting_for FROM asof.jobs")
}

func TestDiagnosesADeadBroker(t *testing.T) {
	p := newPatient(t)
	p.orders(0, 6)
	p.start("0 s", "dead-letter")
	p.run("FLUSH")
	p.shows(healthy, joined(6))
	p.broker.Close()
	address := regexp.QuoteMeta(p.broker.Addr())
	p.shows(`^running \| (orders|customers) cannot be read: .*`+address+`.* \| .*`+address, joined(6))
	p.partitionShows("unknown 6 6 0", "orders/0")
}

func TestDiagnosesABlockedSink(t *testing.T) {
	p := newPatient(t)
	p.run("SET 'execution.outbox.max-size' = '1'")
	p.start("0 s", "dead-letter")
	p.run("FLUSH")
	fault := p.refuse(kmsg.Produce, "enriched", kerr.NotEnoughReplicas)
	p.orders(0, 1)
	one := exec.Counts{Read: 1, Emitted: 1}
	p.shows(`^running \| enriched (is taking the output more slowly than it comes|cannot be written)`, one)
	p.orders(1, 5)
	const cause = `.*stopped acknowledging records for topic "enriched"`
	p.shows(`^running \| enriched cannot be written: `+cause+` \| `+cause, one)
	p.partitionShows("behind 0 5 5", "orders/1")
	fault.Remove()
	p.shows(healthy, joined(6))
}

func TestDiagnosesAPoisonedRecord(t *testing.T) {
	poison := func(t *testing.T, topic, onError string) *patient {
		p := newPatient(t)
		p.orders(0, 3)
		p.start("0 s", onError)
		p.run("FLUSH; PAUSE JOB enriched")
		p.orders(0, 3)
		p.produce(topic, 0, "{poison")
		p.run("RESUME JOB enriched")
		return p
	}
	plus := func(c exec.Counts, letters, skipped int64) exec.Counts {
		c.Read, c.DeadLetters, c.Skipped = c.Read+letters+skipped, letters, skipped
		return c
	}
	t.Run("a fact that is kept", func(t *testing.T) {
		p := poison(t, "orders", "dead-letter")
		p.shows(healthy, plus(joined(6), 1, 0))
		p.until("orders orders/0 offset 6 {poison", "SELECT source, position, payload_text FROM asof.dead_letters")
	})
	for topic, offset := range map[string]string{"orders": "6", "customers": "1"} {
		t.Run("that fails the job in "+topic, func(t *testing.T) {
			p := poison(t, topic, "fail")
			p.until(`failed t bad record in "`+topic+`" at `+topic+`/0 offset `+offset,
				"SELECT state, read = emitted + filtered + unmatched + waiting + dead_letters + skipped, last_error FROM asof.jobs")
			require.Equal(t, []string{"unknown t"}, p.run("SELECT state, position <= %s FROM asof.sources WHERE partition = '%s/0'", offset, topic))
			p.run("RESUME JOB enriched SKIP RECORD")
			p.shows(`^running \| new records in orders \|`, plus(joined(6), 0, 1))
		})
	}
}

func TestCountsTheFactsThatWaitInAUnion(t *testing.T) {
	p := newPatient(t)
	p.define("forever", "dead-letter")
	p.run(`SET 'execution.batch-size' = '1'; SET 'parallelism.default' = '1'; SET 'execution.checkpointing.interval' = '1 h';
		INSERT INTO enriched SELECT o.customer, c.tier FROM (SELECT * FROM orders UNION ALL SELECT * FROM orders) o
		JOIN customers FOR SYSTEM_TIME AS OF o.at c ON o.customer = c.id; FLUSH`)
	p.orders(0, 60)
	p.until("t t", "SELECT j.waiting > q.waiting, j.read = j.waiting FROM asof.jobs j, asof.joins q WHERE q.waiting >= 4")
}
