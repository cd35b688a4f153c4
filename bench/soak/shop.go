package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/kafka/broker"
)

// The live customers are a window of ids that slides at each tick. Those that enter it are
// created, those that pass its middle are updated, and those that leave it are deleted.
// So the right answer for an order follows from its id, and the right size of the state is constant.
const (
	tickLength     = 250 * time.Millisecond
	liveCustomers  = 10_000
	changesPerTick = 125
	ordersPerTick  = 500
	// The topics are cut at every trimTicks'th tick, to what the last keptTrims such periods wrote.
	trimTicks, keptTrims = 80, 6
)

// oldestAt returns the least live id after a tick's changes. The first tick is 0.
func oldestAt(tick int64) int64 { return (tick + 1) * changesPerTick }

// tierAt returns a customer's tier after a tick, or nothing if there is no such customer then.
func tierAt(id, tick int64) string {
	switch place := id - oldestAt(tick); {
	case place < 0 || place >= liveCustomers:
		return ""
	case place < liveCustomers/2:
		return "gold"
	}
	return "new"
}

// customerOf picks one from the window, or from a little to either side.
func customerOf(order int64) int64 {
	const margin = liveCustomers / 20
	return oldestAt(order/ordersPerTick) - margin + order*7919%(liveCustomers+2*margin)
}

func nameOf(customer int64) string { return "Customer " + strconv.FormatInt(customer, 10) }

// shop writes the orders and the customers' changes, and reads the result.
type shop struct {
	client *kgo.Client
	admin  *kadm.Client
	start  time.Time
	ticks  int64
}

var topics = []string{"orders", "customers", "enriched"}

// openShop creates the topics and the first customers.
func openShop(ctx context.Context, addr string, ticks int64) (*shop, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.ConsumeTopics("enriched"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, err
	}
	s := &shop{client: client, admin: kadm.NewClient(client), start: time.Now(), ticks: ticks}
	created, err := s.admin.CreateTopics(ctx, broker.Partitions, 1, nil, topics...)
	if err = errors.Join(err, created.Error()); err == nil {
		var first []*kgo.Record
		for id := range int64(liveCustomers) {
			first = append(first, s.change("c", id, -1))
		}
		err = client.ProduceSync(ctx, first...).FirstErr()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shop) close() { s.client.Close() }

func (s *shop) timeOf(tick int64) time.Time {
	return s.start.Add(time.Duration(tick) * tickLength).UTC()
}

const timeLayout = "2006-01-02 15:04:05.000Z"

// change returns a Debezium event.
func (s *shop) change(op string, id, tick int64) *kgo.Record {
	row := func(tier string) string { return fmt.Sprintf(`{"id":%d,"name":%q,"tier":%q}`, id, nameOf(id), tier) }
	before, after := "null", "null"
	if op != "c" {
		before = row(tierAt(id, tick-1))
	}
	if op != "d" {
		after = row(tierAt(id, tick))
	}
	return &kgo.Record{
		Topic: "customers", Key: fmt.Appendf(nil, `{"id":%d}`, id),
		Value: fmt.Appendf(nil, `{"before":%s,"after":%s,"source":{"ts_ms":%d},"op":%q}`, before, after, s.timeOf(tick).UnixMilli(), op),
	}
}

// trade writes each tick's changes and then its orders, and deletes old records.
func (s *shop) trade(ctx context.Context) error {
	var ends []kadm.Offsets
	return every(ctx, tickLength, s.ticks, func(tick int64) error {
		var changes, orders []*kgo.Record
		for id := oldestAt(tick - 1); id < oldestAt(tick); id++ {
			changes = append(changes, s.change("d", id, tick), s.change("u", id+liveCustomers/2, tick), s.change("c", id+liveCustomers, tick))
		}
		at := s.timeOf(tick).Add(tickLength / 2).Format(timeLayout)
		for id := tick * ordersPerTick; id < (tick+1)*ordersPerTick; id++ {
			value := fmt.Appendf(nil, `{"order_id":%d,"customer_id":%d,"order_time":%q}`, id, customerOf(id), at)
			orders = append(orders, &kgo.Record{Topic: "orders", Key: strconv.AppendInt(nil, id, 10), Value: value})
		}
		for _, records := range [][]*kgo.Record{changes, orders} {
			if err := s.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
				return err
			}
		}
		if tick%trimTicks != 0 {
			return nil
		}
		listed, err := s.admin.ListEndOffsets(ctx, topics...)
		if ends = append(ends, listed.Offsets()); err != nil || len(ends) <= keptTrims {
			return err
		}
		deleted, err := s.admin.DeleteRecords(ctx, ends[0])
		ends = ends[1:]
		return errors.Join(err, deleted.Error())
	})
}

// check returns once every order has come out, or when one is wrong or repeated.
func (s *shop) check(ctx context.Context) error {
	seen := make([]bool, s.ticks*ordersPerTick)
	for missing := len(seen); missing > 0; {
		fetches := s.client.PollFetches(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("%d orders have not come out: %w", missing, context.Cause(ctx))
		}
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := checkRow(record.Value, seen); err != nil {
				return err
			}
			missing--
		}
	}
	return nil
}

func checkRow(value []byte, seen []bool) error {
	var row struct {
		Order int64  `json:"order_id"`
		Name  string `json:"name"`
		Tier  string `json:"tier"`
	}
	if err := json.Unmarshal(value, &row); err != nil {
		return fmt.Errorf("reading %s: %w", value, err)
	}
	if row.Order < 0 || row.Order >= int64(len(seen)) || seen[row.Order] {
		return fmt.Errorf("%s is a repeat, or was never ordered", value)
	}
	seen[row.Order] = true
	customer := customerOf(row.Order)
	name, tier := "", tierAt(customer, row.Order/ordersPerTick)
	if tier != "" {
		name = nameOf(customer)
	}
	if row.Name != name || row.Tier != tier {
		return fmt.Errorf("%s should have the name %q and the tier %q", value, name, tier)
	}
	return nil
}
