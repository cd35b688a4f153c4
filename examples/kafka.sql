-- The join of enrich.sql from Kafka to Kafka, exactly once. It first copies the sample files to topics.
-- Start it on a new broker, since a second run would add the same orders again.
--
--   asof broker &
--   asof run examples/kafka.sql

CREATE TABLE order_file (order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3))
WITH ('connector' = 'filesystem', 'path' = 'examples/data/orders.json', 'format' = 'json');

CREATE TABLE change_file (line STRING)
WITH ('connector' = 'filesystem', 'path' = 'examples/data/customers.json', 'format' = 'raw');

CREATE TABLE change_topic (line STRING)
WITH ('connector' = 'kafka', 'topic' = 'shop.public.customers', 'format' = 'raw', 'sink.partitioner' = 'fixed',
      'properties.bootstrap.servers' = '127.0.0.1:9092');

CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json',
        'properties.bootstrap.servers' = '127.0.0.1:9092');

CREATE JOB copy_orders AS INSERT INTO orders SELECT * FROM order_file;
CREATE JOB copy_changes AS INSERT INTO change_topic SELECT * FROM change_file;
FLUSH;

CREATE TABLE customers (
  id BIGINT, tier STRING,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'kafka', 'topic' = 'shop.public.customers', 'format' = 'debezium-json',
        'properties.bootstrap.servers' = '127.0.0.1:9092');

CREATE TABLE enriched (order_id BIGINT, amount DECIMAL(12,2), tier STRING)
WITH ('connector' = 'kafka', 'topic' = 'enriched', 'format' = 'json',
      'properties.bootstrap.servers' = '127.0.0.1:9092');

CREATE JOB enrich AS INSERT INTO enriched
SELECT o.order_id, o.amount, c.tier
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;

FLUSH;
SELECT * FROM enriched ORDER BY order_id;

-- Without this line the job goes on with new records, until Ctrl-C.
STOP JOB enrich;

-- Prints:
--  order_id | amount | tier
-- ----------+--------+-------
--       100 |   9.50 | free
--       101 |  40.00 | basic
--       102 |  20.00 | gold
--       103 |   5.00 |
--       104 |  12.00 |
-- (5 rows)
