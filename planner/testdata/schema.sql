CREATE TABLE orders (
  order_id BIGINT, customer_id INT, sku STRING, quantity INT, amount DECIMAL(12,2),
  order_time TIMESTAMP_LTZ(3), ship_time TIMESTAMP(3),
  kafka_offset BIGINT METADATA FROM 'offset' VIRTUAL, arrived AS PROCTIME(),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'kafka', 'format' = 'json', 'properties.sasl.password' = 'hunter2');

CREATE TABLE clicks (
  customer_id BIGINT, millis BIGINT, url STRING, clicked AS TO_TIMESTAMP_LTZ(millis, 3),
  WATERMARK FOR clicked AS clicked
) WITH ('connector' = 'kafka', 'format' = 'json', 'on-error' = 'skip');

CREATE TABLE customers (
  id BIGINT, loaded AS PROCTIME(), tier STRING, country STRING, zone INT, credit INT, per_zone AS credit / zone,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'kafka', 'format' = 'debezium-json');

CREATE TABLE audit (who STRING, what STRING, logged TIMESTAMP_LTZ(3) METADATA FROM 'timestamp')
WITH ('connector' = 'kafka', 'format' = 'debezium-json');

CREATE TABLE regions (name TEXT, zone INT, country TEXT, PRIMARY KEY (country, zone));

CREATE TABLE prices (
  sku TEXT PRIMARY KEY, price NUMERIC(8,2), doubled AS price * 2, since TIMESTAMP(3), WATERMARK FOR since AS since
) WITH ('join.max-wait' = 'forever');

CREATE TABLE payments (id INT, sku TEXT, paid_at TIMESTAMP(3)) APPEND ONLY;

CREATE TABLE splits (total INT, parts INT, share AS total / parts, whole AS parts = 1);

CREATE TABLE notes (id INT, body TEXT);

CREATE TABLE enriched (
  order_id BIGINT NOT NULL, tier STRING, written TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
  kafka_offset BIGINT METADATA FROM 'offset' VIRTUAL, shout AS tier || '!'
) WITH ('connector' = 'kafka', 'format' = 'json');

CREATE TABLE tiers (id DECIMAL(20,0), tier STRING, PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'upsert-kafka', 'value.format' = 'json');

CREATE TABLE scores (id DOUBLE PRECISION, PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'upsert-kafka', 'value.format' = 'json');

CREATE TABLE console (a STRING, b STRING) WITH ('connector' = 'print');

CREATE MATERIALIZED VIEW paid AS SELECT id, sku FROM payments;
