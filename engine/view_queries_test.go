package engine

// Every query here gives two numbers, g and v, from the relations $1 and $2,
// which do the same. So any of them can be stacked on any other.

const viewTables = `
CREATE TABLE keyed (id INT PRIMARY KEY, g INT, v INT);
CREATE TABLE keyless (g INT, v INT);
CREATE TABLE appended (g INT, v INT) APPEND ONLY;
CREATE TABLE versioned (g INT PRIMARY KEY, v INT, since TIMESTAMP, WATERMARK FOR since AS since) WITH ('join.max-wait' = '0 s');
CREATE TABLE quotes (g INT, v INT, since TIMESTAMP, WATERMARK FOR since AS since) APPEND ONLY;
CREATE TABLE fixed (id INT PRIMARY KEY, g INT, v INT);
CREATE VIEW by_id AS SELECT id AS g, v FROM keyed;
CREATE VIEW by_group AS SELECT g, v FROM keyed;
CREATE VIEW quoted AS SELECT DISTINCT ON (g) * FROM quotes ORDER BY g, since DESC;
CREATE MATERIALIZED VIEW fixed_sums AS SELECT g, sum(v)::int AS v FROM fixed GROUP BY g;
CREATE MATERIALIZED VIEW moving_sums AS SELECT g, count(*) AS v FROM keyless GROUP BY g;
INSERT INTO versioned SELECT n % 4, n % 3, TIMESTAMP '2020-01-01' + n * INTERVAL '1 s' FROM generate_series(1, 10) n;
INSERT INTO quotes SELECT nullif(n % 4, 3), n % 5, TIMESTAMP '2020-01-01' + n * 7 % 11 * INTERVAL '1 s' FROM generate_series(1, 10) n;
INSERT INTO fixed SELECT n, nullif(n % 4, 0), n % 3 FROM generate_series(1, 6) n`

var viewInputs = []string{"by_id", "by_group", "keyless", "appended"}

// timed is $1 with a time in the first seconds of 2020. The dimensions get only later versions.
const timed = `(SELECT g, v, TIMESTAMP '2020-01-01' + abs(v) % 12 * INTERVAL '1 s' AS t FROM $1)`

const windowSecond = `extract(second FROM window_start) + extract(second FROM window_end)`

var viewQueries = []string{
	`SELECT v, g + 1 FROM $1 WHERE v % 3 <> 1 OR g IS NULL`,

	`SELECT g, count(*) FROM $1 GROUP BY g`,
	`SELECT g, sum(v) FROM $1 GROUP BY g HAVING count(v) > 1`,
	`SELECT min(v), max(v) FROM $1 GROUP BY g`,
	`SELECT count(DISTINCT v), avg(g) FILTER (WHERE v > 1) FROM $1`,
	`SELECT g, sum(DISTINCT v) + bool_or(v > 3)::int FROM $1 GROUP BY g`,
	`SELECT g, ascii(md5(string_agg(v::text, ',' ORDER BY v))) % 7 FROM $1 GROUP BY g`,
	`SELECT DISTINCT g, v FROM $1`,

	`SELECT a.g, a.v + b.v FROM $1 a JOIN $2 b ON a.g = b.g`,
	`SELECT a.g, b.v FROM $1 a LEFT JOIN $2 b ON a.v = b.g`,
	`SELECT a.v, b.g FROM $1 a RIGHT JOIN $2 b ON a.g = b.g AND a.v < b.v`,
	`SELECT a.v, b.v FROM $1 a FULL JOIN $2 b ON a.g = b.g AND a.v <> b.v`,
	`SELECT a.g, b.g FROM $1 a CROSS JOIN $2 b WHERE a.v = 1 AND b.v > 3`,
	`SELECT a.g, b.v FROM $1 a LEFT JOIN $1 b ON a.v > b.v + 3`,
	`SELECT a.g, l.v FROM $1 a LEFT JOIN LATERAL (SELECT v FROM $2 WHERE g = a.g ORDER BY v DESC LIMIT 2) l ON true`,

	`SELECT g, v FROM $1 WHERE v IN (SELECT g FROM $2)`,
	`SELECT g, v FROM $1 WHERE v NOT IN (SELECT v FROM $2 WHERE g = 1)`,
	`SELECT g, v FROM $1 a WHERE NOT EXISTS (SELECT 1 FROM $2 WHERE g = a.g AND v > a.v)`,
	`SELECT g, (v = ANY (SELECT v FROM $2 WHERE g <> a.g))::int FROM $1 a`,
	`SELECT g, (SELECT count(*) FROM $2 WHERE g = a.v) FROM $1 a`,
	`SELECT g, v FROM $1 WHERE v >= (SELECT avg(v) FROM $2)`,
	`WITH w AS (SELECT g, max(v) AS v FROM $1 GROUP BY g) SELECT a.g, b.v FROM w a JOIN w b ON a.v = b.g`,

	`SELECT * FROM $1 UNION ALL SELECT * FROM $2 UNION ALL VALUES (1, 1)`,
	`SELECT * FROM $1 UNION SELECT * FROM $2`,
	`SELECT * FROM $1 INTERSECT SELECT v, g FROM $2`,
	`SELECT g, 0 FROM $1 INTERSECT ALL SELECT g, 0 FROM $2`,
	`SELECT * FROM $1 EXCEPT SELECT * FROM $2`,
	`SELECT g, 0 FROM $1 EXCEPT ALL SELECT v, 0 FROM $2`,

	`SELECT g, v FROM $1 ORDER BY v DESC, g LIMIT 3 OFFSET 1`,
	`SELECT DISTINCT ON (g) g, v FROM $1 ORDER BY g, v DESC`,
	`SELECT g, v + n FROM (SELECT *, row_number() OVER (PARTITION BY g ORDER BY v) AS n FROM $1) WHERE n <= 2`,
	`SELECT g, n FROM (SELECT *, row_number() OVER (ORDER BY v, g) AS n FROM $1) WHERE n <= 4`,
	`SELECT g, n FROM (SELECT *, rank() OVER (ORDER BY v DESC) AS n FROM $1) WHERE n <= 3`,
	`SELECT g, v FROM (SELECT *, dense_rank() OVER (PARTITION BY g % 2 ORDER BY v) AS n FROM $1) WHERE n = 2`,

	`WITH w AS ` + timed + ` SELECT ` + windowSecond + `, count(g) FROM tumble(w, t, INTERVAL '2 s') GROUP BY window_start, window_end`,
	`WITH w AS ` + timed + ` SELECT ` + windowSecond + `, max(g) FROM hop(w, t, INTERVAL '1 s', INTERVAL '3 s') GROUP BY window_start, window_end`,
	`WITH w AS ` + timed + ` SELECT ` + windowSecond + `, count(*)
		FROM TABLE(SESSION(TABLE w PARTITION BY g, DESCRIPTOR(t), INTERVAL '1' SECOND)) GROUP BY g, window_start, window_end`,

	`SELECT g, x + n FROM $1 CROSS JOIN unnest(ARRAY[g, v]) WITH ORDINALITY AS u(x, n)`,
	`SELECT g, x FROM $1 LEFT JOIN generate_series(2, v % 4) x ON true`,

	`SELECT f.g, d.v FROM ` + timed + ` f LEFT JOIN versioned FOR SYSTEM_TIME AS OF f.t d ON d.g = f.g`,
	`SELECT f.g, d.g FROM ` + timed + ` f LEFT JOIN versioned FOR SYSTEM_TIME AS OF f.t d ON d.v = f.g AND d.g <> f.v`,
	`SELECT f.g, d.v FROM ` + timed + ` f JOIN quoted /*+ OPTIONS('join.max-wait' = '0 s') */ FOR SYSTEM_TIME AS OF f.t d ON d.g = f.g`,
	`SELECT x, d.v FROM ` + timed + ` f CROSS JOIN unnest(ARRAY[g, v]) AS u(x) JOIN versioned FOR SYSTEM_TIME AS OF f.t d ON d.g = x`,
	`SELECT d.id, f.v FROM $1 f JOIN fixed FOR SYSTEM_TIME AS OF PROCTIME() d ON d.g = f.g`,
	`SELECT f.g, d.g FROM $1 f LEFT JOIN fixed_sums FOR SYSTEM_TIME AS OF PROCTIME() d ON d.v = f.v`,
	// What a fact gets here depends on when it came, but the pair cancels only if its retraction gets the same.
	`SELECT g, sum(n) FROM (SELECT f.g, d.v, count(*) AS n FROM $1 f
		LEFT JOIN moving_sums FOR SYSTEM_TIME AS OF PROCTIME() d ON d.g = f.v GROUP BY 1, 2) GROUP BY g`,
}
