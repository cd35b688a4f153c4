package enrich

import (
	"fmt"
	"strings"
)

const setInterval = `SET 'execution.checkpointing.interval' = `

// script is what both engines run. Its verbs are each table's connector
// options, and after the first, the orders' format.
//
// The customers' watermark trails their time because Flink joins a fact once
// the watermark equals its time, when a version of that time may still come.
const script = inputs + joinScript

const inputs = `SET 'parallelism.default' = '2';
` + setInterval + `'10 s';

CREATE TABLE orders (
  order_id BIGINT,
  customer_id BIGINT,
  sku STRING,
  channel STRING,
  quantity INT,
  amount DECIMAL(12, 2),
  order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH (
  %s,
  %s
);

CREATE TABLE customers (
  id BIGINT,
  name STRING,
  tier STRING,
  country STRING,
  updated_at TIMESTAMP_LTZ(3),
  WATERMARK FOR updated_at AS updated_at - INTERVAL '1' SECOND,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  %s,
  'format' = 'debezium-json',
  'debezium-json.timestamp-format.standard' = 'ISO-8601'
);

`

const joinScript = `CREATE TABLE enriched (
  order_id BIGINT,
  amount DECIMAL(12, 2),
  order_time TIMESTAMP_LTZ(3),
  name STRING,
  tier STRING,
  country STRING
) WITH (
  %s,
  'format' = 'json'
);

INSERT INTO enriched
SELECT o.order_id, o.amount, o.order_time, c.name, c.tier, c.country
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;
`

var jsonOrders = options("format", "json", "json.timestamp-format.standard", "ISO-8601")

// FileScript returns the job that reads the data set and writes the directory output.
func (d Data) FileScript(output string) string {
	in := func(dir string) string { return options("connector", "filesystem", "path", dir) }
	if q := d.query; q != nil {
		sink := in(output) + ",\n  " + options("format", q.format)
		return fmt.Sprintf(inputs+queryScript, in(d.dir(orders)), jsonOrders, in(d.dir(customers)), q.columns, sink, q.sql)
	}
	return fmt.Sprintf(script, in(d.dir(orders)), jsonOrders, in(d.dir(customers)), in(output))
}

// kafkaScript returns the job that reads what Data.Load wrote to a broker, up
// to its end, and writes the topic output exactly once.
func kafkaScript(broker, ordersTopic, ordersFormat, output string) string {
	topic := func(name string, more ...string) string {
		return options(append([]string{"connector", "kafka", "topic", name, "properties.bootstrap.servers", broker}, more...)...)
	}
	bounded := []string{"scan.startup.mode", "earliest-offset", "scan.bounded.mode", "latest-offset"}
	return fmt.Sprintf(script, topic(ordersTopic, bounded...), ordersFormat, topic(customers, bounded...), topic(output,
		"sink.delivery-guarantee", "exactly-once",
		"sink.transactional-id-prefix", output,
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
