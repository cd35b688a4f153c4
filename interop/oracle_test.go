//go:build interop

package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// snapshotTime is the time of a snapshot row, which has always been valid.
const snapshotTime = math.MinInt64

type customer struct {
	name, tier  string
	credit      int64 // cents
	memberSince time.Time
}

// A version is what a transaction made of one key. A nil row is a delete.
type version struct {
	time int64 // the commit time, cut to milliseconds as in source.ts_ms
	row  *customer
}

type order struct {
	customer *int64
	amount   int64 // cents
	time     int64 // milliseconds
}

// An oracle knows what the test did, and from that alone what must come out.
type oracle struct {
	versions map[int64][]version // by customer, in the order of commits
	orders   []order             // by id
}

// at returns the customer in force at t, or nil.
func (o *oracle) at(id, t int64) *customer {
	var row *customer
	for _, v := range o.versions[id] {
		if v.time <= t {
			row = v.row
		}
	}
	return row
}

// expected returns the output row of an order, in the form of parseOutput.
func (o *oracle) expected(id int) map[string]any {
	const layout = "2006-01-02 15:04:05.999999"
	placed := o.orders[id]
	row := map[string]any{
		"order_id":    hundredths(int64(id) * 100),
		"amount":      hundredths(placed.amount),
		"order_time":  time.UnixMilli(placed.time).UTC().Format(layout) + "Z",
		"customer_id": nil, "name": nil, "tier": nil, "credit": nil, "member_since": nil,
	}
	if placed.customer == nil {
		return row
	}
	row["customer_id"] = hundredths(*placed.customer * 100)
	if c := o.at(*placed.customer, placed.time); c != nil {
		row["name"], row["tier"] = c.name, c.tier
		row["credit"], row["member_since"] = hundredths(c.credit), c.memberSince.Format(layout)
	}
	return row
}

// A number is an exact value as a fraction in lowest terms, whatever its spelling.
type number string

func hundredths(n int64) number { return number(big.NewRat(n, 100).RatString()) }

// parseOutput returns a row's order id and its fields.
func parseOutput(t *testing.T, value []byte) (int, map[string]any) {
	var row map[string]any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&row), "%s", value)
	for name, field := range row {
		if text, ok := field.(json.Number); ok {
			exact, ok := new(big.Rat).SetString(text.String())
			require.True(t, ok, "%s", value)
			row[name] = number(exact.RatString())
		}
	}
	var id int
	_, err := fmt.Sscan(fmt.Sprint(row["order_id"]), &id)
	require.NoError(t, err, "%s", value)
	return id, row
}

// check requires that output holds every order once, rightly enriched.
func (o *oracle) check(t *testing.T, output []*kgo.Record) {
	seen := make([]bool, len(o.orders))
	matched := 0
	for _, record := range output {
		id, row := parseOutput(t, record.Value)
		require.True(t, 0 <= id && id < len(seen), "no such order: %s", record.Value)
		require.False(t, seen[id], "order %d came out twice", id)
		seen[id] = true
		var history []version
		if placed := o.orders[id]; placed.customer != nil {
			history = o.versions[*placed.customer]
		}
		require.Equal(t, o.expected(id), row, "order at %d, versions %v", o.orders[id].time, history)
		if row["name"] != nil {
			matched++
		}
	}
	require.Equal(t, len(o.orders), len(output), "orders were lost")
	require.True(t, 0 < matched && matched < len(output), "the test needs both hits and misses")
	t.Logf("%d orders came out once each, %d of them with a customer", len(output), matched)
}

// testOracle leaves asof out. It shows that the oracle's versions are those in
// Debezium's log, so that a wrong row in another test is asof's doing.
func (s *site) testOracle(t *testing.T) {
	shop := s.openShop(t, "oracle", false)
	shop.trade(t)()
	shop.close(t)

	type entry struct {
		time int64
		name string // empty for a delete
	}
	want, changes, deletes := map[int64][]entry{}, 0, 0
	for id, versions := range shop.versions {
		for _, v := range versions {
			e := entry{time: v.time}
			if v.row != nil {
				e.name = v.row.name
			} else {
				deletes++
			}
			want[id] = append(want[id], e)
			changes++
		}
	}
	require.Positive(t, deletes)

	var records []*kgo.Record
	await(t, func(ctx context.Context) (err error) {
		// A tombstone follows each delete.
		records, err = s.read(ctx, shop.customersTopic(), changes+deletes)
		return err
	}, func() string { return "Debezium has not logged every change" })
	got := map[int64][]entry{}
	for _, record := range records {
		if record.Value == nil {
			continue
		}
		var key struct{ ID int64 }
		var value struct {
			Op     string
			After  struct{ Name string }
			Source struct {
				Time int64 `json:"ts_ms"`
			}
		}
		require.NoError(t, json.Unmarshal(record.Key, &key))
		require.NoError(t, json.Unmarshal(record.Value, &value))
		if value.Op == "r" {
			value.Source.Time = snapshotTime
		}
		got[key.ID] = append(got[key.ID], entry{value.Source.Time, value.After.Name})
	}
	require.Equal(t, want, got)

	// Only a partition that ends after the last order lets that order through.
	ends := map[int32]bool{}
	for _, record := range records {
		ends[record.Partition] = strings.Contains(string(record.Value), fmt.Sprintf(`"ts_ms":%d,`, shop.lastCommit))
	}
	require.Equal(t, map[int32]bool{0: true, 1: true, 2: true}, ends)
}

// read returns a topic's committed records, and fails if they are too few.
func (s *site) read(ctx context.Context, topic string, atLeast int) ([]*kgo.Record, error) {
	var records []*kgo.Record
	err := s.kafka.ReadCommitted(ctx, topic, func(r *kgo.Record) error {
		records = append(records, r)
		return nil
	})
	if err == nil && len(records) < atLeast {
		err = fmt.Errorf("%s has %d records, not %d", topic, len(records), atLeast)
	}
	return records, err
}
