-- Converts each order at the rate of its time, and sums the euros of each hour.
--
--   asof run examples/revenue.sql

CREATE TABLE orders (
  order_id BIGINT, amount DECIMAL(12,2), currency STRING, order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'examples/data/orders.json', 'format' = 'json');

-- With a primary key, each line of the file is a new version of its currency's row.
CREATE TABLE rates (
  currency STRING, euros DECIMAL(6,2), quoted_at TIMESTAMP_LTZ(3),
  WATERMARK FOR quoted_at AS quoted_at, PRIMARY KEY (currency) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'examples/data/rates.csv', 'format' = 'csv');

CREATE VIEW converted AS
SELECT o.order_time, CAST(o.amount * r.euros AS DECIMAL(12,2)) AS euros
FROM orders AS o
JOIN rates FOR SYSTEM_TIME AS OF o.order_time AS r ON r.currency = o.currency;

SELECT window_start, count(*) AS orders, sum(euros) AS euros
FROM TABLE(TUMBLE(TABLE converted, DESCRIPTOR(order_time), INTERVAL '1' HOUR))
GROUP BY window_start, window_end
ORDER BY window_start;

-- Prints:
--       window_start      | orders | euros
-- ------------------------+--------+-------
--  2026-01-01 10:00:00+00 |      2 | 45.50
--  2026-01-01 11:00:00+00 |      2 | 24.00
--  2026-01-01 12:00:00+00 |      1 | 12.00
-- (3 rows)
