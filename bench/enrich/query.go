package enrich

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/asofdb/asof/interop/peers"
)

// A Query is a job other than the plain join, from file to file over the same data.
type Query struct {
	Name string
	// Percent is the share of the orders that it runs on, so that Flink takes about as long for each.
	Percent int
	// columns and format are the sink's, and sql fills it.
	columns, format, sql string
	// oracle returns something to show each order to, and something that then lists the result.
	oracle func() (see func(sale), result func(add func(resultRow)))
}

// Queries lists them.
var Queries = []Query{
	{
		Name: "window", Percent: 30, format: "json", oracle: revenueOracle,
		columns: "window_start TIMESTAMP(3), tier STRING, country STRING, orders BIGINT, amount DECIMAL(18, 2), largest DECIMAL(12, 2)",
		sql: `WITH enriched AS (
  SELECT o.amount, o.order_time, c.tier, c.country
  FROM orders AS o
  LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id
)
SELECT window_start, tier, country, COUNT(*), SUM(amount), MAX(amount)
FROM TABLE(TUMBLE(TABLE enriched, DESCRIPTOR(order_time), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, tier, country`,
	},
	{
		Name: "dedup", Percent: 70, format: "json", oracle: firstOrderOracle,
		columns: "customer_id BIGINT, channel STRING, order_time TIMESTAMP_LTZ(3)",
		sql: `SELECT customer_id, channel, order_time FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY customer_id, channel ORDER BY order_time) AS place FROM orders
) AS numbered WHERE place = 1`,
	},
	{
		Name: "top-n", Percent: 100, format: "debezium-json", oracle: largestOrdersOracle,
		columns: "sku STRING, order_id BIGINT, customer_id BIGINT, amount DECIMAL(12, 2)",
		sql: `SELECT sku, order_id, customer_id, amount FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY sku ORDER BY amount DESC, order_id) AS place FROM orders
) AS numbered WHERE place <= 3`,
	},
}

// A sale is an order as the generator made it, joined to its customer.
type sale struct {
	row
	customer, sku int64
	channel       string
}

// A resultRow has the columns of every query. Those that a query lacks are zero.
type resultRow struct {
	WindowStart instant `json:"window_start"`
	OrderTime   instant `json:"order_time"`
	OrderID     int64   `json:"order_id"`
	CustomerID  int64   `json:"customer_id"`
	Orders      int64
	Amount      money
	Largest     money
	SKU         string
	Channel     string
	// Tier and Country are empty for NULL.
	Tier, Country string
}

type (
	instant int64 // in milliseconds
	money   int64 // in cents
)

func (t *instant) UnmarshalJSON(text []byte) error {
	millis, err := parseMillis(text)
	if err != nil {
		var local time.Time
		local, err = time.Parse(`"2006-01-02 15:04:05"`, string(text))
		millis = local.UnixMilli()
	}
	*t = instant(millis)
	return err
}

func (m *money) UnmarshalJSON(text []byte) error {
	cents, err := parseCents(text)
	*m = money(cents)
	return err
}

// count adds a row if sign is 1, and takes it away if that is -1.
func (a *Answer) count(r *resultRow, sign int64) {
	if r != nil {
		a.Rows += sign
		a.Checksum += uint64(sign) * xxh3.Hash(fmt.Appendf(nil, "%+v", *r))
	}
}

// addResult counts a line of a query's output: a row, or a change to one.
func (a *Answer) addResult(line []byte) error {
	var record struct {
		resultRow
		Before, After *resultRow
		Op            string
	}
	if err := json.Unmarshal(line, &record); err != nil {
		return fmt.Errorf("output row %s: %w", line, err)
	}
	if record.Op == "" {
		record.After = &record.resultRow
	}
	a.count(record.Before, -1)
	a.count(record.After, 1)
	return nil
}

// Open returns the query's share of a data set, with its script and its answer in place of the join's.
func (q Query) Open(spec Spec) (Data, error) {
	spec = spec.Share(q.Percent)
	data, err := Open(spec)
	if err != nil {
		return Data{}, err
	}
	dir, err := peers.Cached(filepath.Join("bench", spec.Name()+"-"+q.Name), func(dir string) error {
		answer, err := q.answer(spec)
		if err != nil {
			return err
		}
		return writeAnswer(dir, answer)
	})
	if err != nil {
		return Data{}, err
	}
	data.query = &q
	data.Answer, err = readAnswer(dir)
	return data, err
}

func (q Query) answer(spec Spec) (answer Answer, err error) {
	see, result := q.oracle()
	_, err = generate(spec, func(string, int) io.Writer { return io.Discard }, see)
	result(func(r resultRow) { answer.count(&r, 1) })
	return answer, err
}

func revenueOracle() (func(sale), func(func(resultRow))) {
	const minute = 60_000
	groups := map[resultRow]resultRow{}
	see := func(o sale) {
		key := resultRow{WindowStart: instant(o.time - o.time%minute), Tier: string(o.text[1]), Country: string(o.text[2])}
		g := cmp.Or(groups[key], key)
		g.Orders, g.Amount, g.Largest = g.Orders+1, g.Amount+money(o.cents), max(g.Largest, money(o.cents))
		groups[key] = g
	}
	return see, func(add func(resultRow)) {
		for _, g := range groups {
			add(g)
		}
	}
}

func firstOrderOracle() (func(sale), func(func(resultRow))) {
	type key struct {
		customer int64
		channel  string
	}
	first := map[key]int64{}
	see := func(o sale) {
		k := key{o.customer, o.channel}
		first[k] = min(o.time, cmp.Or(first[k], o.time))
	}
	return see, func(add func(resultRow)) {
		for k, time := range first {
			add(resultRow{CustomerID: k.customer, Channel: k.channel, OrderTime: instant(time)})
		}
	}
}

func largestOrdersOracle() (func(sale), func(func(resultRow))) {
	tops := map[int64][]sale{}
	see := func(o sale) {
		top := append(tops[o.sku], o)
		slices.SortFunc(top, func(a, b sale) int { return cmp.Or(cmp.Compare(b.cents, a.cents), cmp.Compare(a.orderID, b.orderID)) })
		tops[o.sku] = top[:min(len(top), 3)]
	}
	return see, func(add func(resultRow)) {
		for _, top := range tops {
			for _, o := range top {
				add(resultRow{SKU: fmt.Sprint("SKU-", o.sku), OrderID: o.orderID, CustomerID: o.customer, Amount: money(o.cents)})
			}
		}
	}
}
