package process

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector/kafka/broker"
)

var killSeed = flag.Uint64("seed", 0, "the seed of the tests that kill; 0 picks one")

func seeded(t *testing.T) *rand.Rand {
	seed := cmp.Or(*killSeed, rand.Uint64())
	t.Logf("-seed=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// linger lets a random time of less than limit pass, to choose the moment of a kill.
func linger(r *rand.Rand, limit time.Duration) { time.Sleep(time.Duration(r.Int64N(int64(limit)))) }

// until polls on the test's goroutine.
func until(t *testing.T, what string, reached func() bool) {
	t.Helper()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !reached(); <-tick.C {
		require.True(t, time.Now().Before(deadline), "still waiting for %s after %s", what, patience)
	}
}

// sameLines is ElementsMatch for long lists.
func sameLines(t *testing.T, what string, want, got []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, line := range want {
		surplus[line]--
	}
	for _, line := range got {
		surplus[line]++
	}
	var wrong []string
	for line, n := range surplus {
		if n != 0 {
			wrong = append(wrong, fmt.Sprintf("%s %+d", line, n))
		}
	}
	slices.Sort(wrong)
	require.Empty(t, wrong[:min(len(wrong), 20)], "%s: want %d, got %d, of which %d differ", what, len(want), len(got), len(wrong))
}

const (
	shopPartitions = 3
	// Only the first customers change, and half of the orders are theirs.
	busyCustomers = 500
	// Orders name customers up to this, whether or not they exist.
	customerRange = 300_000
	// The snapshot is stamped 2026-01-01. Times are multiples of beat, so that many are equal.
	snapshotMillis, beat = 1_767_225_600_000, 50
	changesPerRound      = 20
)

// shop makes up Debezium changes and orders, and is the oracle of their join.
type shop struct {
	rand      *rand.Rand
	now       int64
	customers int
	history   map[int][]tierChange
	orders    []order
	malformed []string
}

// tierChange has no tier if it is a delete.
type tierChange struct {
	at   int64
	tier string
}

type order struct {
	customer int
	at       int64
}

func newShop(r *rand.Rand) *shop {
	return &shop{rand: rand.New(rand.NewPCG(r.Uint64(), 0)), now: snapshotMillis + 60_000, history: map[int][]tierChange{}}
}

// shopSQL joins only on the watermark, so that timing cannot change a result.
func shopSQL(orders, customers, enriched string) string {
	return `SET 'execution.checkpointing.interval' = '25 ms';
CREATE TABLE orders (id BIGINT, customer BIGINT, placed TIMESTAMP_LTZ(3), WATERMARK FOR placed AS placed - INTERVAL '1' MINUTE)
WITH (` + orders + `, 'format' = 'json', 'json.timestamp-unit' = 'ms');
CREATE TABLE customers (
  id BIGINT PRIMARY KEY, tier TEXT,
  changed TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL, WATERMARK FOR changed AS changed
) WITH (` + customers + `, 'format' = 'debezium-json', 'join.max-wait' = 'forever');
CREATE TABLE enriched (id BIGINT, tier TEXT) WITH (` + enriched + `, 'format' = 'json');
INSERT INTO enriched SELECT o.id, c.tier FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.placed AS c ON o.customer = c.id;
`
}

func customerRecord(id int, value []byte) *kgo.Record {
	return &kgo.Record{Topic: "customers", Partition: int32(id % shopPartitions), Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: value}
}

// snapshot adds n customers.
func (s *shop) snapshot(n int, ends bool) (records []*kgo.Record) {
	for i := range n {
		marker := "true"
		if ends && i == n-1 {
			marker = "last"
		}
		records = append(records, customerRecord(s.customers, fmt.Appendf(nil,
			`{"before":null,"after":{"id":%d,"tier":"first-%[1]d"},"source":{"ts_ms":%d,"snapshot":%q},"op":"r"}`,
			s.customers, int64(snapshotMillis), marker)))
		s.customers++
	}
	return records
}

// changes updates, deletes and recreates customers, and moves the watermark of every partition.
func (s *shop) changes() (records []*kgo.Record) {
	for i := range changesPerRound {
		s.now += beat
		id := s.rand.IntN(busyCustomers/shopPartitions)*shopPartitions + i%shopPartitions
		op, tier := "u", "at-"+strconv.FormatInt(s.now, 10)
		if s.tier(id, s.now) == "" {
			op = "c"
		} else if i < changesPerRound-shopPartitions && s.rand.IntN(8) == 0 {
			s.history[id] = append(s.history[id], tierChange{at: s.now})
			records = append(records, customerRecord(id, fmt.Appendf(nil,
				`{"before":{"id":%d,"tier":null},"after":null,"source":{"ts_ms":%d},"op":"d"}`, id, s.now)), customerRecord(id, nil))
			continue
		}
		s.history[id] = append(s.history[id], tierChange{s.now, tier})
		records = append(records, customerRecord(id, fmt.Appendf(nil,
			`{"before":null,"after":{"id":%d,"tier":%q},"source":{"ts_ms":%d},"op":%q}`, id, tier, s.now, op)))
	}
	return records
}

// lastChanges takes the watermark past every order.
func (s *shop) lastChanges() []*kgo.Record { return slices.Concat(s.changes(), s.changes()) }

// place makes n orders, out of order and up to a round of changes ahead. A few are malformed.
func (s *shop) place(n int) (records []*kgo.Record) {
	for range n {
		o := order{customer: s.rand.IntN(customerRange), at: s.now + beat*(changesPerRound-s.rand.Int64N(10*changesPerRound))}
		if s.rand.IntN(2) == 0 {
			o.customer %= busyCustomers
		}
		var value string
		if s.rand.IntN(200) == 0 {
			value = fmt.Sprintf([]string{`{"id":%d,"cust`, `{"id":"no-%d"}`}[s.rand.IntN(2)], len(s.malformed))
			s.malformed = append(s.malformed, value)
		} else {
			value = fmt.Sprintf(`{"id":%d,"customer":%d,"placed":%d}`, len(s.orders), o.customer, o.at)
			s.orders = append(s.orders, o)
		}
		records = append(records, &kgo.Record{Topic: "orders", Partition: s.rand.Int32N(shopPartitions), Value: []byte(value)})
	}
	return records
}

func (s *shop) tier(customer int, at int64) (tier string) {
	if customer < s.customers {
		tier = "first-" + strconv.Itoa(customer)
	}
	for _, change := range s.history[customer] {
		if change.at <= at {
			tier = change.tier
		}
	}
	return tier
}

// enriched returns the records that the join must write.
func (s *shop) enriched() (lines []string) {
	for id, o := range s.orders {
		value := "null"
		if tier := s.tier(o.customer, o.at); tier != "" {
			value = strconv.Quote(tier)
		}
		lines = append(lines, fmt.Sprintf(`{"id":%d,"tier":%s}`, id, value))
	}
	return lines
}

// shopTopics is the test's own view of a broker.
type shopTopics struct {
	t      *testing.T
	addr   string
	client *kgo.Client
	admin  *kadm.Client
}

func createShopTopics(t *testing.T, addr string) *shopTopics {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	k := &shopTopics{t: t, addr: addr, client: client, admin: kadm.NewClient(client)}
	created, err := k.admin.CreateTopics(t.Context(), shopPartitions, 1, nil, "orders", "customers", "enriched")
	require.NoError(t, errors.Join(err, created.Error()))
	return k
}

func (k *shopTopics) sql(sinkOptions string) string {
	on := func(topic string) string {
		return fmt.Sprintf("'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s'", topic, k.addr)
	}
	return shopSQL(on("orders"), on("customers"), on("enriched")+sinkOptions)
}

func (k *shopTopics) produce(records ...[]*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.client.ProduceSync(k.t.Context(), slices.Concat(records...)...).FirstErr())
}

// ends sums the output's offsets, as one of the admin client's methods lists them.
func (k *shopTopics) ends(list func(context.Context, ...string) (kadm.ListedOffsets, error)) (sum int64) {
	offsets, err := list(k.t.Context(), "enriched")
	require.NoError(k.t, errors.Join(err, offsets.Error()))
	offsets.Each(func(o kadm.ListedOffset) { sum += o.Offset })
	return sum
}

func (k *shopTopics) stable() int64  { return k.ends(k.admin.ListCommittedOffsets) }
func (k *shopTopics) written() int64 { return k.ends(k.admin.ListEndOffsets) }

// committed returns the output as a read_committed consumer sees it.
func (k *shopTopics) committed() (lines []string) {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(k.addr), kgo.ConsumeTopics("enriched"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	require.NoError(k.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	// A last record in each partition marks the end, whatever was aborted before it.
	for partition := range int32(shopPartitions) {
		k.produce([]*kgo.Record{{Topic: "enriched", Partition: partition, Key: []byte("end")}})
	}
	for open := shopPartitions; open > 0; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(k.t, fetches.Err())
		for _, record := range fetches.Records() {
			if string(record.Key) == "end" {
				open--
			} else if !record.Attrs.IsControl() {
				lines = append(lines, string(record.Value))
			}
		}
	}
	return lines
}

// requireExactlyOnce lets the job finish, and compares all that it did with the oracle.
func (k *shopTopics) requireExactlyOnce(c *Client, s *shop) {
	k.t.Helper()
	k.produce(s.lastChanges())
	c.Query("FLUSH")
	sameLines(k.t, "enriched orders", s.enriched(), k.committed())
	sameLines(k.t, "dead letters", s.malformed, c.Query("SELECT payload_text FROM asof.dead_letters"))
	require.Equal(k.t, []string{fmt.Sprintf("running %d %d %d 0", len(s.orders)+len(s.malformed), len(s.orders), len(s.malformed))},
		c.Query("SELECT state, read, emitted, dead_letters, waiting FROM asof.jobs WHERE name = 'enriched'"))
}

// trade keeps orders flowing, and changes too while changing is set. It has the shop to itself until stopped.
func (k *shopTopics) trade(s *shop, changing *atomic.Bool) (stop func()) {
	ctx, cancel := context.WithCancel(k.t.Context())
	done := make(chan error, 1)
	go func() {
		tick := time.NewTicker(20 * time.Millisecond)
		defer tick.Stop()
		var err error
		for ; err == nil && ctx.Err() == nil; <-tick.C {
			records := s.place(100)
			if changing.Load() {
				records = append(records, s.changes()...)
			}
			err = k.client.ProduceSync(k.t.Context(), records...).FirstErr()
		}
		done <- err
	}()
	return func() {
		cancel()
		require.NoError(k.t, <-done)
	}
}

// jobShows reports whether the job meets a condition on asof.jobs. It must not have failed.
func jobShows(c *Client, condition string) bool {
	c.t.Helper()
	row := c.Query("SELECT (" + condition + ") IS TRUE, state, last_error FROM asof.jobs WHERE name = 'enriched'")[0]
	require.NotContains(c.t, row[:len("f failed")], "failed", row)
	return row[0] == 't'
}

func TestKilledServerEnrichesEveryOrderExactlyOnce(t *testing.T) {
	r, dir := seeded(t), t.TempDir()
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	k, s, kills := createShopTopics(t, b.Addr()), newShop(r), 0
	kill := func(p *Process) {
		p.Kill()
		require.Equal(t, -1, p.Wait(), "the server ended by itself")
		kills++
	}

	// The orders that are there when the job is created survive a kill straight after.
	k.produce(s.snapshot(50_000, false), s.place(2000))
	p := Serve(t, dir)
	p.Connect().Query(k.sql(", 'properties.transaction.timeout.ms' = '4000'"))
	kill(p)

	// The snapshot grows until five kills have caught the job behind it. Its end is
	// not yet written, so the load cannot be over at any of them.
	for caught := 0; caught < 5; {
		require.Less(t, s.customers, 2_000_000, "the job was seldom seen loading")
		k.produce(s.snapshot(50_000, false), s.place(2000))
		p = Serve(t, dir)
		c, target, keys := p.Connect(), s.customers-10_000-r.IntN(40_000), 0
		until(t, "the load to go on", func() bool {
			if rows := c.Query("SELECT keys FROM asof.joins"); len(rows) > 0 {
				keys, err = strconv.Atoi(rows[0])
				require.NoError(t, err)
			}
			return keys >= target
		})
		if kill(p); keys < s.customers {
			caught++
		}
	}
	require.Zero(t, k.written(), "no order may be joined during the load")
	k.produce(s.snapshot(1000, true))

	var changing atomic.Bool
	stop := k.trade(s, &changing)
	flowing := func() *Process {
		changing.Store(true)
		p := Serve(t, dir)
		c := p.Connect()
		// The first commit may only settle what the last process left.
		for range 2 {
			before := k.stable()
			until(t, "output", func() bool { return jobShows(c, "state = 'running'") && k.stable() > before })
		}
		return p
	}
	// atCommit kills the server when its next commit reaches the broker, which then gets it or not.
	atCommit := func(arrives bool) {
		p := flowing()
		b.Cluster().ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			b.Cluster().DropControl()
			if p.Kill(); arrives {
				return nil, nil, false
			}
			return nil, errors.New("the commit is lost"), true
		})
		p.Wait()
		kill(p)
	}
	whileFlowing := func() {
		p := flowing()
		linger(r, 300*time.Millisecond)
		kill(p)
	}
	whileQueued := func() {
		p := flowing()
		changing.Store(false)
		c := p.Connect()
		until(t, "orders to queue", func() bool { return jobShows(c, "waiting >= 500 AND waiting_for LIKE '%watermark%'") })
		linger(r, 100*time.Millisecond)
		kill(p)
	}
	whileStarting := func() {
		p := Start(t, dir, "serve", "--listen", "127.0.0.1:0")
		linger(r, 300*time.Millisecond)
		kill(p)
	}
	pastTheTimeout := func() {
		atCommit(false)
		// With no server running, only the timeout can end the open transaction.
		until(t, "the transaction to time out", func() bool { return k.stable() == k.written() })
	}
	moments := slices.Concat(
		slices.Repeat([]func(){whileFlowing}, 7), slices.Repeat([]func(){whileQueued}, 4), slices.Repeat([]func(){whileStarting}, 3),
		slices.Repeat([]func(){func() { atCommit(true) }, func() { atCommit(false) }}, 2), []func(){pastTheTimeout})
	r.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] })
	for _, moment := range moments {
		moment()
	}
	stop()

	k.requireExactlyOnce(Serve(t, dir).Connect(), s)
	t.Logf("%d kills, %d customers, %d orders, %d malformed", kills, s.customers, len(s.orders), len(s.malformed))
}

func TestKilledRunWritesEveryOrderExactlyOnce(t *testing.T) {
	r := seeded(t)
	s := newShop(r)
	customers, orders := s.snapshot(50_000, true), []*kgo.Record(nil)
	for range 300 {
		customers, orders = append(customers, s.changes()...), append(orders, s.place(1000)...)
	}
	lines := func(records []*kgo.Record) string {
		var text strings.Builder
		for _, record := range records {
			text.Write(record.Value) // A tombstone leaves a blank line.
			text.WriteByte('\n')
		}
		return text.String()
	}
	at := func(path string) string { return "'connector' = 'filesystem', 'path' = '" + path + "'" }
	dir := directory(t, "s.sql", shopSQL(at("orders"), at("customers"), at("out")), "customers/all.json", lines(customers),
		"orders/a.json", lines(orders[:len(orders)/3]), "orders/b.json", lines(orders[len(orders)/3:]))
	out := filepath.Join(dir, "out")
	require.NoError(t, os.Mkdir(out, 0o755))
	files := func() int {
		return len(slices.DeleteFunc(names(t, out), func(name string) bool { return name[0] == '.' }))
	}

	// Tiny batches and a tiny outbox keep the job from ending before it is killed.
	run := []string{"run", "--data-dir", "data", "s.sql"}
	slowly := append(slices.Clone(run), "--set", "execution.batch-size=4", "--set", "execution.outbox.max-size=64KB")
	for i := range 9 {
		before, p := files(), Start(t, dir, slowly...)
		if i%3 == 0 {
			linger(r, 200*time.Millisecond)
		} else {
			until(t, "a new file", func() bool { return files() > before })
			linger(r, 30*time.Millisecond)
		}
		p.Kill()
		require.Equal(t, -1, p.Wait(), "the run ended by itself")
	}
	require.Less(t, len(published(t, out)), len(s.orders))

	require.Contains(t, Run(t, 3, dir, run...).Stderr(), fmt.Sprintf("%d dead letters", len(s.malformed)))
	sameLines(t, "enriched orders", s.enriched(), published(t, out))
	require.Len(t, names(t, out), files(), "staged files are left")
	sameLines(t, "dead letters", s.malformed, Serve(t, dir, "--data-dir", "data").Connect().Query("SELECT payload_text FROM asof.dead_letters"))
}

func TestKilledServerKeepsEveryAcknowledgedInsert(t *testing.T) {
	r, dir := seeded(t), t.TempDir()
	p := Serve(t, dir)
	p.Connect().Query(`SET 'execution.checkpointing.interval' = '10 ms';
		CREATE TABLE t (n INT) APPEND ONLY;
		CREATE MATERIALIZED VIEW v AS SELECT -n AS m FROM t`)

	// Each statement inserts n and -n. Writer w counts up from w in steps of writers.
	const writers = 3
	var kept []string
	for round := range 8 {
		var count atomic.Int64
		unanswered := make(chan [2]int, writers)
		for w := range writers {
			c := p.Connect()
			go func() {
				first := 1 + round*10_000_000 + w
				for n := first; ; n += writers {
					if _, err := c.Try(fmt.Sprintf("INSERT INTO t VALUES (%d), (-%[1]d)", n)); err != nil {
						unanswered <- [2]int{first, n}
						return
					}
					count.Add(1)
				}
			}()
		}
		until(t, "inserts", func() bool { return count.Load() >= 20 })
		linger(r, 200*time.Millisecond)
		p.Kill()

		p = Serve(t, dir)
		c := p.Connect()
		table := c.Query("SELECT n FROM t")
		for range writers {
			span := <-unanswered
			for n := span[0]; n <= span[1]; n += writers {
				// The statement that got no answer may have happened, but only whole.
				if n < span[1] || slices.Contains(table, strconv.Itoa(n)) {
					kept = append(kept, strconv.Itoa(n), strconv.Itoa(-n))
				}
			}
		}
		sameLines(t, "the table's rows", kept, table)
		sameLines(t, "the view's rows", kept, c.Query("FLUSH; SELECT m FROM v"))
	}
}
