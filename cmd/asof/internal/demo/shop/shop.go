// Package shop is the demo's outside world: it writes customer changes, as
// Debezium would, and orders to Kafka, and reads the enriched orders back.
package shop

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	customersTopic = "shop.public.customers"
	ordersTopic    = "orders"
	enrichedTopic  = "enriched"

	orderInterval   = 250 * time.Millisecond
	ordersPerChange = 4
	timeLayout      = "2006-01-02 15:04:05.000Z"
)

var (
	names = []string{"Ada", "Bruno", "Chiyo", "Dmitri", "Esi"}
	tiers = []string{"bronze", "silver", "gold"}
)

// Shop holds the customers' tiers. A customer's id is its index in names, plus one.
type Shop struct {
	client *kgo.Client
	tiers  []int
	orders int
	lsn    int
}

// Open creates the topics and writes the snapshot of the customers.
func Open(ctx context.Context, broker string) (*Shop, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(250*time.Millisecond))
	if err != nil {
		return nil, err
	}
	s := &Shop{client: client, tiers: make([]int, len(names))}
	if err := s.stock(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("setting up the demo's topics: %w", err)
	}
	return s, nil
}

func (s *Shop) stock(ctx context.Context) error {
	for _, topic := range []string{customersTopic, ordersTopic, enrichedTopic} {
		if _, err := kadm.NewClient(s.client).CreateTopic(ctx, 1, 1, nil, topic); err != nil {
			return err
		}
	}
	var snapshot []*kgo.Record
	for c := range names {
		s.tiers[c] = c % len(tiers)
		marker := "true"
		if c == len(names)-1 {
			marker = "last"
		}
		snapshot = append(snapshot, s.change(c, "r", marker, time.Now()))
	}
	return s.client.ProduceSync(ctx, snapshot...).FirstErr()
}

// Close releases the connections.
func (s *Shop) Close() { s.client.Close() }

// Trade places orders and changes tiers until ctx ends. It prints each change.
func (s *Shop) Trade(ctx context.Context, out io.Writer) error {
	ticker := time.NewTicker(orderInterval)
	defer ticker.Stop()
	for {
		if err := s.client.ProduceSync(ctx, s.step(time.Now(), out)...).FirstErr(); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// step returns an order and, now and then, a change of tier that comes just after it.
func (s *Shop) step(now time.Time, out io.Writer) []*kgo.Record {
	s.orders++
	c, cents := rand.IntN(len(names)), 500+rand.IntN(20000)
	records := []*kgo.Record{{Topic: ordersTopic, Value: fmt.Appendf(nil,
		`{"order_id":%d,"customer_id":%d,"amount":%d.%02d,"order_time":%q}`, s.orders, c+1, cents/100, cents%100, now.UTC().Format(timeLayout))}}
	if s.orders%ordersPerChange != 1 {
		return records
	}
	// The order is printed after the change, yet must show the tier from before it.
	now = now.Add(time.Millisecond)
	old := s.tiers[c]
	s.tiers[c] = (old + 1) % len(tiers)
	fmt.Fprintf(out, "-- %s %s goes from %s to %s\n", now.UTC().Format(timeLayout), names[c], tiers[old], tiers[s.tiers[c]])
	return append(records, s.change(c, "u", "false", now))
}

// change is Debezium's message for a Postgres table with the default replica identity, without its schema.
func (s *Shop) change(c int, op, snapshot string, at time.Time) *kgo.Record {
	s.lsn++
	return &kgo.Record{
		Topic: customersTopic,
		Key:   fmt.Appendf(nil, `{"id":%d}`, c+1),
		Value: fmt.Appendf(nil, `{"before":null,"after":{"id":%d,"name":%q,"tier":%q},`+
			`"source":{"connector":"postgresql","name":"shop","ts_ms":%d,"snapshot":%q,"db":"shop","schema":"public","table":"customers","lsn":%d},`+
			`"op":%q,"ts_ms":%[4]d}`, c+1, names[c], tiers[s.tiers[c]], at.UnixMilli(), snapshot, s.lsn, op),
	}
}

// Watch prints each enriched order once it is committed, until ctx ends. It may run beside Trade.
func (s *Shop) Watch(ctx context.Context, out io.Writer) error {
	s.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{enrichedTopic: {0: kgo.NewOffset().AtStart()}})
	for {
		fetches := s.client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if _, err := fmt.Fprintf(out, "%s\n", record.Value); err != nil {
				return err
			}
		}
	}
}
