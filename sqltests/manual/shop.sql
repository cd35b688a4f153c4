-- The tables that the manual's examples assume. A page gets those that it uses and does not create.

CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), country TEXT, items ARRAY<ROW<sku TEXT, quantity INT>>,
  order_time TIMESTAMP_LTZ(3), WATERMARK FOR order_time AS order_time
) APPEND ONLY;
INSERT INTO orders VALUES
  (100, 1, 9.50, 'NL', ARRAY[ROW('tea', 2)], '2026-01-01 10:00'), (101, 1, 20, 'DE', ARRAY[ROW('pot', 1)], '2026-01-01 12:00');

CREATE TABLE customers (id BIGINT PRIMARY KEY, tier TEXT, changed_at TIMESTAMP_LTZ(3), WATERMARK FOR changed_at AS changed_at);
INSERT INTO customers VALUES (1, 'free', '2026-01-01 09:00');
INSERT INTO customers VALUES (1, 'gold', '2026-01-01 11:00');

CREATE TABLE enriched (order_id BIGINT, amount DECIMAL(12,2), tier TEXT)
WITH ('connector' = 'filesystem', 'path' = 'enriched', 'format' = 'json');

CREATE TABLE revenue (minute TIMESTAMP_LTZ(3), country TEXT, orders BIGINT, total DECIMAL(38,2))
WITH ('connector' = 'filesystem', 'path' = 'revenue', 'format' = 'json');

CREATE TABLE shipments (order_id BIGINT, carrier TEXT, ship_time TIMESTAMP_LTZ(3), WATERMARK FOR ship_time AS ship_time) APPEND ONLY;
INSERT INTO shipments VALUES (100, 'post', '2026-01-01 13:00');

CREATE TABLE sales (country TEXT, sku TEXT, total DECIMAL(12,2));
INSERT INTO sales VALUES ('NL', 'tea', 9.50), ('DE', 'pot', 20);

CREATE TABLE quotes (currency TEXT, rate DECIMAL(12,6), quoted_at TIMESTAMP(3), WATERMARK FOR quoted_at AS quoted_at) APPEND ONLY;
INSERT INTO quotes VALUES ('USD', 0.91, '2026-01-01 09:00'), ('USD', 0.92, '2026-01-01 11:00');

CREATE TABLE prices (sku TEXT PRIMARY KEY, price DECIMAL(12,2), since TIMESTAMP(3), WATERMARK FOR since AS since);
INSERT INTO prices VALUES ('tea', 4.75, '2025-12-01 00:00');
