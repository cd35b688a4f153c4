CREATE EXTENSION hstore;
CREATE TYPE colour AS ENUM ('red', 'green');
CREATE TABLE kinds (
  id integer PRIMARY KEY, c_decimal numeric(12,2), c_numeric numeric, c_money money, c_bytea bytea,
  c_date date, c_time time, c_time3 time(3), c_timetz timetz, c_ts timestamp, c_ts3 timestamp(3), c_tstz timestamptz,
  c_interval interval, c_json json, c_jsonb jsonb, c_uuid uuid, c_enum colour, c_bit bit(1), c_bits bit(10), c_varbit varbit,
  c_hstore hstore, c_point point, c_ints integer[], c_longs bigint[], c_floats float8[], c_texts text[], c_byteas bytea[],
  c_decimals numeric(6,2)[], c_numerics numeric[], c_dates date[], c_times time(3)[], c_stamps timestamp(3)[], c_zoned timestamptz[],
  c_uuids uuid[], c_jsons jsonb[], c_bools boolean[]);
INSERT INTO kinds VALUES (1, -123.40, 3.14159, 12.34, '\x00fbff10',
  '2026-01-02', '10:11:12.123456', '10:11:12.123', '10:11:12.5+02', '2026-01-02 10:11:12.123456', '2026-01-02 10:11:12.123', '2026-01-02 10:11:12.123456+02',
  '1 year 2 months -3 days -04:05:06.789', '{"b": 1,  "a": 2}', '{"b": [1, 2.50], "a": null}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'green', B'1', B'0100000011', B'0101',
  'a=>1, b=>NULL', '(1.5,2)', '{1,NULL}', '{2}', '{0.5,NaN}', '{a,NULL,""}', '{"\\x00fbff"}',
  '{1.50,-0.01}', '{1.5,100}', '{2026-01-02}', '{10:11:12.123}', '{"2026-01-02 10:11:12.123"}', '{"2026-01-02 10:11:12.123456+02"}',
  '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', ARRAY['{"a": 1}'::jsonb], '{t,f}');
INSERT INTO kinds (id, c_numeric, c_date, c_time, c_ts, c_ts3, c_tstz) VALUES
  (2, 'Infinity', 'infinity', '24:00:00', 'infinity', 'infinity', 'infinity'),
  (3, '-Infinity', '-infinity', NULL, '-infinity', '-infinity', '-infinity'),
  (4, 'NaN', NULL, NULL, NULL, NULL, NULL);
-- The connectors start here.
INSERT INTO kinds SELECT (kinds #= hstore('id', (id + 10)::text)).* FROM kinds ORDER BY id;
UPDATE kinds SET c_enum = 'red' WHERE id = 14;
UPDATE kinds SET id = 15 WHERE id = 14;
DELETE FROM kinds WHERE id = 15;
DO $$ DECLARE c name; BEGIN FOR c IN SELECT attname FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attstorage <> 'p' LOOP EXECUTE format('ALTER TABLE kinds ALTER %I SET STORAGE EXTERNAL', c); END LOOP; END $$;
INSERT INTO kinds (id, c_numeric, c_bytea, c_json, c_jsonb, c_varbit, c_hstore, c_ints, c_longs, c_floats, c_texts, c_byteas, c_decimals, c_numerics, c_dates, c_times, c_stamps, c_zoned, c_uuids, c_jsons, c_bools) SELECT 20, repeat('7', 5000)::numeric, repeat('y', 2500)::bytea, json_agg(i), jsonb_agg(i), repeat('1', 20000)::varbit, hstore('k', repeat('v', 2500)), array_agg(i), array_agg(i), array_agg(i), array_agg(i::text), array_agg(i::text::bytea), array_agg(i), array_agg(i), array_agg(date '2026-01-02'), array_agg(time '10:00'), array_agg(timestamp '2026-01-02'), array_agg(timestamptz '2026-01-02'), array_agg(md5(i::text)::uuid), array_agg(to_jsonb(i)), array_agg(true) FROM generate_series(1, 2500) AS i;
UPDATE kinds SET c_enum = 'red' WHERE id = 20;
UPDATE kinds SET id = 21 WHERE id = 20;
TRUNCATE kinds;
