package process

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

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
