-- Gives each order its customer's tier as of the order's time.
-- Customer 1 turns gold at 11:00, customer 2 is deleted at 12:00, and there is no customer 3.
--
--   asof run examples/enrich.sql

CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'examples/data/orders.json', 'format' = 'json');

CREATE TABLE customers (
  id BIGINT, tier STRING,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'examples/data/customers.json', 'format' = 'debezium-json');

-- To write files, use ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json').
CREATE TABLE enriched (order_id BIGINT, amount DECIMAL(12,2), tier STRING) WITH ('connector' = 'print');

CREATE JOB enrich AS INSERT INTO enriched
SELECT o.order_id, o.amount, c.tier
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;

-- Prints:
-- +I[100, 9.50, free]
-- +I[101, 40.00, basic]
-- +I[102, 20.00, gold]
-- +I[103, 5.00, null]
-- +I[104, 12.00, null]
