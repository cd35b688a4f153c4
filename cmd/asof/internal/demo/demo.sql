CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '1' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json',
        'properties.bootstrap.servers' = '${BROKER}', 'scan.startup.mode' = 'earliest-offset');

CREATE TABLE customers (
  id BIGINT, name STRING, tier STRING,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'kafka', 'topic' = 'shop.public.customers', 'format' = 'debezium-json',
        'properties.bootstrap.servers' = '${BROKER}', 'scan.startup.mode' = 'earliest-offset');

CREATE TABLE enriched (
  order_id BIGINT, order_time TIMESTAMP_LTZ(3), amount DECIMAL(12,2), name STRING, tier STRING
) WITH ('connector' = 'kafka', 'topic' = 'enriched', 'format' = 'json',
        'properties.bootstrap.servers' = '${BROKER}');

-- Each order gets the tier that its customer had when it was placed.
INSERT INTO enriched
SELECT o.order_id, o.order_time, o.amount, c.name, c.tier FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;

CREATE MATERIALIZED VIEW gold_orders AS
SELECT o.order_id, o.order_time, o.amount, c.name FROM orders AS o
JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id
WHERE c.tier = 'gold';
