package faults

import (
	"fmt"
	"slices"
	"strings"
)

// A step is what a client does and waits for.
type step struct {
	name, sql string
	// applied is a query that has rows once sql has taken effect. It tells a
	// client that got no answer whether to send sql again. Without one, it always may.
	applied string
}

// The steps that are not SQL.
const (
	start       = "start"
	stop        = "stop"
	materialize = "materialize" // waits until the job's and the tables' state is materialized
	check       = "check"       // compares what SQL can see with the oracle
)

const (
	customers      = 40
	ordersPerRound = 6
	rounds         = 3
)

const join = ` AS INSERT INTO enriched SELECT o.id, c.tier, 60 / o.items
	FROM orders AS o LEFT JOIN customers FOR SYSTEM_TIME AS OF o.placed AS c ON o.customer = c.id`

// An order waits for the next round of customers to move the watermark past it, so no timing can change a result.
var script = []step{
	{name: start},
	{name: "customers", sql: `CREATE TABLE IF NOT EXISTS customers (id INT PRIMARY KEY, tier TEXT, since TIMESTAMP(3), WATERMARK FOR since AS since)
		WITH ('join.max-wait' = 'forever')`},
	{name: "orders", sql: "CREATE TABLE IF NOT EXISTS orders (id INT, customer INT, items INT, placed TIMESTAMP(3)) APPEND ONLY"},
	{name: "sink", sql: "CREATE TABLE IF NOT EXISTS enriched (id INT, tier TEXT, share INT) WITH (${SINK}, 'format' = 'json')"},
	changeCustomers(0),
	{name: "job", sql: "CREATE JOB IF NOT EXISTS enrich" + join},
	placeOrders(0),
	changeCustomers(1),
	placeOrders(1),
	{name: "flush", sql: "FLUSH"},
	{name: materialize},
	{name: stop},
	{name: start},
	changeCustomers(2),
	{name: "flush", sql: "FLUSH"},
	{name: "replace", sql: "CREATE OR REPLACE JOB enrich" + join + " WHERE o.id >= 0"},
	placeOrders(2),
	changeCustomers(3),
	{name: "flush", sql: "FLUSH"},
	{name: check},
	{name: stop},
}

// tier is what a round sets a customer to, or "" if it leaves the customer alone.
func tier(round, customer int) string {
	if round > 0 && customer%(round+1) != 0 {
		return ""
	}
	return fmt.Sprintf("tier-%d-of-%d", round, customer)
}

func changeCustomers(round int) step {
	var rows []string
	for id := range customers {
		if tier := tier(round, id); tier != "" {
			rows = append(rows, fmt.Sprintf("(%d, '%s', '2020-01-01 0%d:00:00')", id, tier, round))
		}
	}
	return step{"change", "INSERT INTO customers VALUES " + strings.Join(rows, ", "),
		fmt.Sprintf("SELECT id FROM customers WHERE tier = '%s'", tier(round, 0))}
}

// order describes an order. In each round the first has no items, and so is a dead letter, and the last no customer.
func order(id int) (round, customer, items int) {
	round, items = id/ordersPerRound, id%ordersPerRound
	if items == ordersPerRound-1 {
		return round, customers, items
	}
	return round, id * 7 % customers, items
}

func placeOrders(round int) step {
	var rows []string
	for id := round * ordersPerRound; id < (round+1)*ordersPerRound; id++ {
		_, customer, items := order(id)
		rows = append(rows, fmt.Sprintf("(%d, %d, %d, '2020-01-01 0%d:30:00')", id, customer, items, round))
	}
	return step{"place", "INSERT INTO orders VALUES " + strings.Join(rows, ", "),
		fmt.Sprintf("SELECT id FROM orders WHERE id = %d", round*ordersPerRound)}
}

// tierAfter is a customer's tier once a round is done.
func tierAfter(round, customer int) string {
	for tier(round, customer) == "" {
		round--
	}
	return tier(round, customer)
}

// wantOutput returns the records that the sink must hold.
func wantOutput() (lines []string) {
	for id := range rounds * ordersPerRound {
		round, customer, items := order(id)
		tier := "null"
		if customer < customers {
			tier = `"` + tierAfter(round, customer) + `"`
		}
		if items > 0 {
			lines = append(lines, fmt.Sprintf(`{"id":%d,"tier":%s,"share":%d}`, id, tier, 60/items))
		}
	}
	return lines
}

// wantRows returns queries, and the rows that they must have.
func wantRows() map[string][]string {
	const orders = rounds * ordersPerRound
	var ids, tiers, letters []string
	for id := range orders {
		ids = append(ids, fmt.Sprint(id))
	}
	for id := range customers {
		tiers = append(tiers, fmt.Sprint(id, " ", tierAfter(rounds, id)))
	}
	for range rounds {
		letters = append(letters, "enrich t")
	}
	return map[string][]string{
		"SELECT id FROM orders ORDER BY id":                                   ids,
		"SELECT id, tier FROM customers ORDER BY id":                          tiers,
		"SELECT job, reason LIKE '%division by zero%' FROM asof.dead_letters": letters,
		"SELECT name, read, emitted, dead_letters FROM asof.jobs":             {fmt.Sprint("enrich ", orders, orders-rounds, rounds)},
	}
}

// lastOrders is the step that places the last orders.
var lastOrders = slices.Index(script, placeOrders(rounds-1))
