//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/sqltests/process"
)

const consoleScript = `
CREATE TABLE orders (id BIGINT, customer BIGINT, amount INT) WITH (${KAFKA}, topic = 'orders');
CREATE TABLE customers (id BIGINT PRIMARY KEY, tier TEXT) WITH (${KAFKA}, topic = 'customers');
CREATE TABLE enriched (id BIGINT, amount INT, tier TEXT) WITH (${KAFKA}, topic = 'enriched');
CREATE JOB enrich AS INSERT INTO enriched SELECT o.id, o.amount, c.tier
  FROM orders o JOIN customers FOR SYSTEM_TIME AS OF PROCTIME() c ON o.customer = c.id;
CREATE MATERIALIZED VIEW revenue_by_tier AS SELECT c.tier, sum(o.amount) AS revenue
  FROM orders o JOIN customers FOR SYSTEM_TIME AS OF PROCTIME() c ON o.customer = c.id WHERE o.amount > 10 GROUP BY c.tier`

// orderRound has 100 orders, of which 2 have no customer and 7 an unknown one.
func orderRound() (records []*kgo.Record) {
	for i := range 100 {
		customer := fmt.Sprint(i * 37)
		if i < 2 {
			customer = "null"
		} else if i < 9 {
			customer = "-1"
		}
		records = append(records, &kgo.Record{Topic: "orders", Partition: int32(i % 2), Value: fmt.Appendf(nil, `{"id":%d,"customer":%s,"amount":%[1]d}`, i, customer)})
	}
	return records
}

func TestConsole(t *testing.T) {
	broker, asof, b := process.Broker(t), startServer(t), startBrowser(t)
	sql := asof.Connect()
	producer := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
		require.NoError(t, err)
		t.Cleanup(client.Close)
		return client
	}
	plain, slow := producer(), producer(kgo.TransactionalID("slow"), kgo.TransactionTimeout(10*time.Minute))
	produce := func(client *kgo.Client, records ...*kgo.Record) {
		require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
	}
	customers := func(partition int32, from, to int) (records []*kgo.Record) {
		for id := from; id < to; id++ {
			records = append(records, &kgo.Record{Topic: "customers", Partition: partition, Value: fmt.Appendf(nil, `{"id":%d,"tier":"t%d"}`, id, id%3)})
		}
		return records
	}
	created, err := kadm.NewClient(plain).CreateTopics(t.Context(), 2, 1, nil, "orders", "customers", "enriched")
	require.NoError(t, errors.Join(err, created.Error()))

	b.open(asof.Console())
	b.sees("main", "No jobs yet")
	b.look("empty")

	t.Log("An open transaction keeps the dimension from loading.")
	produce(plain, customers(0, 0, 3000)...)
	require.NoError(t, slow.BeginTransaction())
	produce(slow, customers(1, 3000, 5000)...)
	produce(plain, orderRound()...)
	sql.Query(strings.ReplaceAll(consoleScript, "${KAFKA}", "connector = 'kafka', format = 'json', 'properties.bootstrap.servers' = '"+broker.Addr+"'"))
	b.sees(".waiting", "customers is loading: customers/1 is stuck at offset 0, behind a producer's open transaction")
	b.sees(".gate", "gate closed 60% loaded offset 3,000 of 5,000 Not yet current · 100 facts wait for it")
	b.sees(".sources", "customers/1 uncommitted 0 2,000 2,000")
	b.sees(".node .name", "^o.id.* customers orders customers enriched$")
	b.look("loading")

	t.Log("The page follows without a reload.")
	require.NoError(t, slow.EndTransaction(t.Context(), kgo.TryCommit))
	b.sees(".join", "5,000 keys .* gate open 100% loaded .* Hit 91 91% Missed: no version 7 7% Missed: ON condition 0 0% Missed: NULL key 2 2%")
	b.sees(".accounts", "100 read Emitted 91 91% Waiting 0 0% Filtered 0 0% Unmatched 9 9%")
	b.sees(".checkpoints", `\d+ \d{4}-\d\d-\d\d [\d:]+ [\d.]+ m?s`)

	trading, stop := context.WithCancel(t.Context())
	var trader sync.WaitGroup
	defer trader.Wait()
	defer stop()
	trader.Go(func() {
		for plain.ProduceSync(trading, orderRound()...).FirstErr() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	})
	produce(plain, &kgo.Record{Topic: "orders", Value: []byte(`{"id":7,"customer":12,"amount":"twelve"}`)})
	b.sees(".letters", `#1 orders orders/0 offset \d+ .*"amount":"twelve"`)
	b.sees(".edge.flowing text", `^([1-9][\d.]*K?/s ?){3}$`)
	b.sees(".tiles", `Read [1-9][\d.]*K?/s Emitted [1-9][\d.]*K?/s Lag \d`)
	b.awaits("document.querySelector('.spark polyline')?.points.length > 10", "^true$")
	b.resize(1280, 748, "light")
	b.look("running")
	b.resize(1280, 1400, "dark")
	b.eval("document.querySelector('nav a:nth-child(2)').click()")
	b.sees("h1, .node .kind", "^revenue_by_tier .*Aggregate.* Materialized view$")
	b.sees(".edge.flowing text", "/s")
	b.sees(".accounts", "Grouped, or held in state")
	b.awaits("((plan) => plan.scrollWidth <= plan.clientWidth)(document.querySelector('.plan .scroll'))", "^true$")
	b.look("view")
	b.resize(420, 1400, "light")
	b.look("narrow")
	stop()

	t.Log("Names and records are text.")
	const markup = `<img src=x onerror=document.title=1><i id=made>`
	b.resize(1280, 1400, "light")
	sql.Query(fmt.Sprintf(`CREATE TABLE "%[1]s" (n INT) WITH (connector = 'kafka', format = 'json', topic = 'markup', 'on-error' = 'fail',
		'properties.bootstrap.servers' = '%[2]s')`, markup, broker.Addr))
	_, err = kadm.NewClient(plain).CreateTopic(t.Context(), 1, 1, nil, "markup")
	require.NoError(t, err)
	sql.Query(fmt.Sprintf(`CREATE MATERIALIZED VIEW "#&%[1]s" AS SELECT n FROM "%[1]s" WHERE n::text <> '%[1]s'`, markup))
	produce(plain, &kgo.Record{Topic: "markup", Value: []byte(markup)}, &kgo.Record{Topic: "orders", Value: []byte(markup)})
	quoted := regexp.QuoteMeta(markup)
	b.sees(".letters", quoted)
	b.sees("nav", quoted+" failed")
	b.eval("document.querySelector('nav a:nth-child(3)').click()")
	b.sees(".title", "^#&"+quoted+" failed$")
	b.sees(".error", `bad record in "`+quoted+`" at markup/0 offset 0`)
	b.sees(".sources", quoted)
	b.sees(".node title", "Filter .*"+quoted)
	require.Equal(t, "0", b.eval("document.querySelectorAll('#made, main img, nav img').length"))
	b.look("failed")
	require.Empty(t, b.complaints())
	for _, url := range b.requested() {
		require.True(t, strings.HasPrefix(url, asof.Console()+"/"), url)
	}
	require.Contains(t, b.eval("document.body.innerHTML = '<i>'"), "TrustedHTML", "the policy lets no string become markup")

	t.Log("The page works behind a login, and says when the server has gone.")
	sql.Query("CREATE USER ada SUPERUSER PASSWORD 'lovelace'")
	b.open(strings.Replace(asof.Console(), "//", "//ada:lovelace@", 1))
	b.sees("#link, .title", "^live enrich running$")
	asof.Kill()
	b.sees("#link", "no answer")
}
