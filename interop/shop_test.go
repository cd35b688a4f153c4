//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Customers have ids below keySpace, and at first half of those are in use.
	// It is small, so that a key is often deleted and used again.
	keySpace = 200

	customerPartitions = 3
	orderPartitions    = 2
	outputPartitions   = 7

	// Trading takes a step every stepEvery, and at least minSteps of them.
	stepEvery = 20 * time.Millisecond
	minSteps  = 200
)

// A shop is a table of customers in Postgres, which Debezium captures, and a
// topic of orders. Its oracle records all that happens to both. While it
// trades, only its topics' names may be used.
type shop struct {
	*site
	oracle
	name       string
	schemas    bool
	conn       *pgx.Conn
	random     *rand.Rand
	steps      int
	lastCommit int64
}

// openShop fills a table, and starts its capture with a snapshot.
func (s *site) openShop(t *testing.T, name string, schemas bool) *shop {
	ctx, seed := t.Context(), rand.Uint64()
	t.Logf("seed %d", seed)
	conn, err := s.postgres.Connect(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	sh := &shop{
		site: s, oracle: oracle{versions: map[int64][]version{}},
		name: name, schemas: schemas, conn: conn, random: rand.New(rand.NewPCG(seed, 0)),
	}
	_, err = conn.Exec(ctx, "CREATE TABLE "+sh.table()+` (
		id bigint PRIMARY KEY, name text NOT NULL, tier text, credit numeric(12,2), member_since timestamp)`)
	require.NoError(t, err)
	for id := int64(0); id < keySpace; id += 2 {
		require.NoError(t, sh.put(ctx, id))
		sh.versions[id][0].time = snapshotTime
	}
	require.NoError(t, s.kafka.CreateTopic(ctx, sh.customersTopic(), customerPartitions))
	require.NoError(t, s.kafka.CreateTopic(ctx, sh.ordersTopic(), orderPartitions))
	require.NoError(t, s.kafka.CreateTopic(ctx, sh.outputTopic(), outputPartitions))
	require.NoError(t, s.debezium.Capture(ctx, name, sh.table(), schemas))
	return sh
}

func (s *shop) table() string          { return s.name + "_customers" }
func (s *shop) customersTopic() string { return s.name + ".public." + s.table() }
func (s *shop) ordersTopic() string    { return s.name + ".orders" }
func (s *shop) outputTopic() string    { return s.name + ".enriched" }

// trade changes customers and sends orders in the background, to all the
// partitions that the topic has now. Call stop to end that.
func (s *shop) trade(t *testing.T) (stop func()) {
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr), kgo.DefaultProduceTopic(s.ordersTopic()),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.UnknownTopicRetries(-1), kgo.MaxBufferedRecords(1<<20))
	require.NoError(t, err)
	var sent kgo.FirstErrPromise
	var failure error
	var running sync.WaitGroup
	stopped, end := context.WithCancel(context.Background())
	running.Go(func() {
		tick := time.NewTicker(stepEvery)
		defer tick.Stop()
		for n := 0; failure == nil && (n < minSteps || stopped.Err() == nil); n++ {
			<-tick.C
			failure = s.step(t.Context(), func(value []byte) {
				producer.Produce(t.Context(), &kgo.Record{Value: value}, sent.Promise())
			})
		}
	})
	t.Cleanup(func() {
		end()
		running.Wait()
		producer.Close()
	})
	return func() {
		end()
		running.Wait()
		require.NoError(t, failure)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.NoError(t, producer.Flush(ctx))
		require.NoError(t, sent.Err())
	}
}

// step commits one change and sends orders. They reach Kafka before the change
// does, so the join must wait for it.
func (s *shop) step(ctx context.Context, send func([]byte)) error {
	id, other := s.pick(true), s.pick(false)
	var err error
	switch s.steps++; s.steps % 8 {
	case 1:
		err = s.put(ctx, other)
	case 3:
		err = s.commit(ctx, map[int64]*customer{id: nil}, "DELETE FROM %s WHERE id = $1", id)
	case 5:
		err = s.commit(ctx, map[int64]*customer{id: nil, other: s.live(id)}, "UPDATE %s SET id = $2 WHERE id = $1", id, other)
	default:
		err = s.put(ctx, id)
	}
	if err != nil {
		return err
	}
	place := func(customer *int64, at int64) {
		o := order{customer: customer, amount: s.random.Int64N(100_000), time: at}
		value, failed := json.Marshal(map[string]any{
			"order_id": len(s.orders), "customer_id": customer, "amount": json.Number(decimal(o.amount)),
			"order_time": time.UnixMilli(at).UTC().Format("2006-01-02 15:04:05.000Z"),
		})
		err = errors.Join(err, failed)
		s.orders = append(s.orders, o)
		send(value)
	}
	now := s.lastCommit
	for _, key := range []int64{id, other} { // On both sides of the change, to the millisecond.
		place(&key, now-1)
		place(&key, now)
	}
	for range 10 {
		place(new(s.random.Int64N(keySpace)), now-s.random.Int64N(2000))
	}
	// One is late and older than the snapshot, and one has no customer.
	place(new(s.random.Int64N(keySpace)), now-time.Hour.Milliseconds())
	place(nil, now)
	return err
}

// close updates every customer after the last order, which takes the watermark
// of each partition past all orders.
func (s *shop) close(t *testing.T) {
	for lastOrder := s.lastCommit; s.lastCommit <= lastOrder; {
		rows := map[int64]*customer{}
		for id := range s.versions {
			if row := s.live(id); row != nil {
				closed := *row
				closed.tier = "closed"
				rows[id] = &closed
			}
		}
		require.NoError(t, s.commit(t.Context(), rows, "UPDATE %s SET tier = 'closed'"))
	}
}

// live returns a customer as Postgres has it now, or nil.
func (s *shop) live(id int64) *customer {
	if versions := s.versions[id]; len(versions) > 0 {
		return versions[len(versions)-1].row
	}
	return nil
}

// pick returns a random id that is in use, or one that is not.
func (s *shop) pick(inUse bool) int64 {
	for {
		if id := s.random.Int64N(keySpace); (s.live(id) != nil) == inUse {
			return id
		}
	}
}

// put inserts or updates a customer, with a name that no other write has.
func (s *shop) put(ctx context.Context, id int64) error {
	row := &customer{
		name:        fmt.Sprintf(`Zoë "%d" \ %d`, id, s.steps),
		tier:        []string{"basic", "silver", "gold"}[s.random.IntN(3)],
		credit:      s.random.Int64N(2e11) - 1e11,
		memberSince: time.UnixMicro(s.random.Int64N(2e15) - 3e14).UTC(),
	}
	return s.commit(ctx, map[int64]*customer{id: row}, `INSERT INTO %s VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id)
		DO UPDATE SET name = $2, tier = $3, credit = $4, member_since = $5`,
		id, row.name, row.tier, decimal(row.credit), row.memberSince)
}

// commit runs a statement on the table, which it names as %s, and tells the
// oracle that it made these rows at the commit time that Postgres reports.
func (s *shop) commit(ctx context.Context, rows map[int64]*customer, statement string, args ...any) error {
	var transaction uint32
	statement = fmt.Sprintf(statement, s.table()) + " RETURNING pg_current_xact_id()::xid"
	if err := s.conn.QueryRow(ctx, statement, args...).Scan(&transaction); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	var committed time.Time
	if err := s.conn.QueryRow(ctx, "SELECT pg_xact_commit_timestamp($1)", transaction).Scan(&committed); err != nil {
		return err
	}
	s.lastCommit = committed.UnixMilli()
	for id, row := range rows {
		s.versions[id] = append(s.versions[id], version{s.lastCommit, row})
	}
	return nil
}

func decimal(cents int64) string {
	if cents < 0 {
		return "-" + decimal(-cents)
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}
