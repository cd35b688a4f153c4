-- The job that every pod of statefulset.yaml runs.

CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'orders', 'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'json');

CREATE TABLE customers (
  id BIGINT PRIMARY KEY, tier TEXT,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at
) WITH ('connector' = 'kafka', 'topic' = 'customers', 'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'debezium-json');

CREATE TABLE enriched (order_id BIGINT, tier TEXT)
WITH ('connector' = 'kafka', 'topic' = 'enriched', 'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'json');

CREATE JOB enrich AS INSERT INTO enriched
SELECT o.order_id, c.tier
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;
