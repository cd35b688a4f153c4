-- Keeps the two best customers up to date while a stored table changes.
--
--   asof run examples/leaderboard.sql

CREATE TABLE purchases (id BIGINT PRIMARY KEY, customer TEXT, amount DECIMAL(12,2));

CREATE MATERIALIZED VIEW best AS
SELECT customer, sum(amount) AS total FROM purchases GROUP BY customer ORDER BY total DESC LIMIT 2;

INSERT INTO purchases VALUES (1, 'north', 30), (2, 'south', 25), (3, 'west', 10), (4, 'north', 5);
SELECT * FROM best ORDER BY total DESC;

DELETE FROM purchases WHERE id = 1;
SELECT * FROM best ORDER BY total DESC;

-- A stored table has no end, so the script would run for as long as the view does.
DROP MATERIALIZED VIEW best;

-- Prints:
--  customer | total
-- ----------+-------
--  north    | 35.00
--  south    | 25.00
-- (2 rows)
--
--  customer | total
-- ----------+-------
--  south    | 25.00
--  west     | 10.00
-- (2 rows)
