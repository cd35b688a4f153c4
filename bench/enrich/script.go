package enrich

import (
	"fmt"
	"strings"
)

const setInterval = `SET 'execution.checkpointing.interval' = `

const settings = `SET 'parallelism.default' = '2';
` + setInterval + `'10 s';

`

// ordersTable takes the key's columns, any further columns, and the options.
const ordersTable = `CREATE TABLE orders (
  order_id BIGINT,
%s  sku STRING,
  channel STRING,
  quantity INT,
  amount DECIMAL(12, 2),
  order_time TIMESTAMP_LTZ(3),
%s  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH (
  %s
);

`

// dimensionTable takes the name, the first columns, the key, and the connector's options.
//
// The watermark trails the rows' time because Flink joins a fact once the
// watermark equals its time, when a version of that time may still come.
const dimensionTable = `CREATE TABLE %s (
%s  name STRING,
  tier STRING,
  country STRING,
  updated_at TIMESTAMP_LTZ(3),
  WATERMARK FOR updated_at AS updated_at - INTERVAL '1' SECOND,
  PRIMARY KEY (%s) NOT ENFORCED
) WITH (
  %s,
  'format' = 'debezium-json',
  'debezium-json.timestamp-format.standard' = 'ISO-8601'
);

`

// insert takes the columns, the connector's options, the format and the query.
const insert = `CREATE TABLE enriched (
  %s
) WITH (
  %s,
  'format' = '%s'
);

INSERT INTO enriched
%s;
`

const joinColumns = `order_id BIGINT,
  amount DECIMAL(12, 2),
  order_time TIMESTAMP_LTZ(3),
  name STRING,
  tier STRING,
  country STRING`

const chainedJoin = `SELECT o.order_id, o.amount, o.order_time, c.name, a.tier, b.country
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id
LEFT JOIN accounts FOR SYSTEM_TIME AS OF o.order_time AS a ON c.account_id = a.id
LEFT JOIN branches FOR SYSTEM_TIME AS OF o.order_time AS b ON a.branch_id = b.id`

var jsonOrders = options("format", "json", "json.timestamp-format.standard", "ISO-8601")

// script returns what both engines run. source gives an input's connector options.
func (d Data) script(source func(input string) string, ordersFormat, sink string) string {
	key := d.spec.Shape.keyColumns()
	var names, equalities []string
	for _, c := range key {
		names, equalities = append(names, c.name), append(equalities, fmt.Sprintf("o.customer_%s = c.%[1]s", c.name))
	}
	var extras string
	if d.spec.Shape == Wide {
		extras = declare("", extraColumns)
	}
	text := settings + fmt.Sprintf(ordersTable, declare("customer_", key), extras, source(orders)+",\n  "+ordersFormat)
	for _, dimension := range d.spec.dimensions() {
		first := declare("", key)
		if dimension.link != "" {
			first += declare("", []column{{dimension.link, "BIGINT"}})
		}
		text += fmt.Sprintf(dimensionTable, dimension.table, first, strings.Join(names, ", "), source(dimension.table))
	}

	switch {
	case d.query != nil:
		return text + fmt.Sprintf(insert, d.query.columns, sink, d.query.format, d.query.sql)
	case d.spec.Shape == Chained:
		return text + fmt.Sprintf(insert, joinColumns, sink, "json", chainedJoin)
	}
	asOf := "o.order_time"
	if d.spec.latest {
		asOf = "PROCTIME()"
	}
	return text + fmt.Sprintf(insert, joinColumns, sink, "json", fmt.Sprintf(`SELECT o.order_id, o.amount, o.order_time, c.name, c.tier, c.country
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF %s AS c ON %s`, asOf, strings.Join(equalities, " AND ")))
}

// declare writes a line of a CREATE TABLE for each column.
func declare(prefix string, columns []column) string {
	var lines strings.Builder
	for _, c := range columns {
		fmt.Fprintf(&lines, "  %s%s %s,\n", prefix, c.name, c.sqlType)
	}
	return lines.String()
}

// FileScript returns the job that reads the data set and writes the directory output.
func (d Data) FileScript(output string) string {
	in := func(dir string) string { return options("connector", "filesystem", "path", dir) }
	return d.script(func(input string) string { return in(d.dir(input)) }, jsonOrders, in(output))
}

// A kafkaJob reads the orders and the customers from a broker, and writes a topic there.
type kafkaJob struct {
	broker, ordersTopic, ordersFormat, output string
	// guarantee is the sink's.
	guarantee string
	// bounded ends the job at the end that the inputs have when it starts.
	bounded bool
}

func (d Data) kafkaScript(job kafkaJob) string {
	topic := func(name string, more ...string) string {
		return options(append([]string{"connector", "kafka", "topic", name, "properties.bootstrap.servers", job.broker}, more...)...)
	}
	scan := []string{"scan.startup.mode", "earliest-offset"}
	if job.bounded {
		scan = append(scan, "scan.bounded.mode", "latest-offset")
	}
	source := func(input string) string {
		if input == orders {
			input = job.ordersTopic
		}
		return topic(input, scan...)
	}
	return d.script(source, job.ordersFormat, topic(job.output,
		"sink.delivery-guarantee", job.guarantee,
		"sink.transactional-id-prefix", job.output,
		"properties.batch.size", "262144",
		// Flink's default is an hour, which is more than a stock broker allows.
		"properties.transaction.timeout.ms", "900000"))
}

// options writes keys and values, given in turn, as the body of a WITH clause.
func options(pairs ...string) string {
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		lines = append(lines, fmt.Sprintf("'%s' = '%s'", pairs[i], strings.ReplaceAll(pairs[i+1], "'", "''")))
	}
	return strings.Join(lines, ",\n  ")
}
