// Drives node-postgres with its default settings. Arguments: HOST:PORT, and whether that is asof.
'use strict';
const { deepStrictEqual: same, rejects } = require('node:assert');
const net = require('node:net');
const pg = require('pg');
const Cursor = require('pg-cursor');

const [addr, asof] = process.argv.slice(2);
const url = `postgres://postgres@${addr}/postgres`;
const client = new pg.Client(url);
const rows = async (text, ...values) => (await client.query({ text, values, rowMode: 'array' })).rows;

async function ddl() {
  await client.query('CREATE TABLE js_items (id int PRIMARY KEY, name text); CREATE VIEW js_names AS SELECT name FROM js_items');
  same((await client.query('INSERT INTO js_items VALUES ($1, $2)', [1, 'one'])).rowCount, 1);
  same(await rows('SELECT * FROM js_names'), [['one']]);
}

async function types() {
  const values = {
    boolean: true, smallint: -7, integer: 70000, bigint: '-9223372036854775808', real: 1.5, 'double precision': -0.1,
    'numeric(12,2)': '-1234.50', numeric: '12345678901234567890.000100', text: "it's é😀", 'varchar(5)': '',
    bytea: Buffer.from([0, 255]), date: new Date(1999, 11, 31), time: '23:59:59.999999', timestamp: new Date(1969, 6, 20, 20, 17, 40, 5),
    timestamptz: new Date('2026-01-02T03:04:05.678+02:00'), jsonb: { a: [1, null, 'x'] }, uuid: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
    'integer[]': [1, null, 3], 'text[]': ['a "b"', '', null, 'NULL'], 'integer[][]': [[1, 2], [3, 4]],
  };
  const names = Object.keys(values), want = Object.values(values), nulls = want.map(() => null);
  await client.query(`CREATE TABLE js_types (${names.map((name, i) => `c${i} ${name}`)})`);
  for (const row of [want, nulls]) {
    await client.query(`INSERT INTO js_types VALUES (${names.map((_, i) => `$${i + 1}`)})`, row);
  }
  same(await rows('SELECT * FROM js_types ORDER BY c0'), [want, nulls]);
  for (const [i, value] of want.entries()) {
    same(await rows(`SELECT count(*) FROM js_types WHERE c${i} = $1`, value), [['1']], names[i]);
  }
  const [[interval]] = await rows('SELECT $1::interval', '1 month -3 days 4 seconds');
  same({ ...interval }, { months: 1, days: -3, seconds: 4 });
  same(await rows('SELECT $1::interval::text', interval), [['1 mon -3 days +00:00:04']]);
}

async function batches() {
  await client.query('BEGIN');
  for (let id = 2; id <= 500; id++) {
    await client.query({ name: 'insert', text: 'INSERT INTO js_items VALUES ($1, $2)', values: [id, `n${id}`] });
  }
  await client.query('COMMIT');
  const pool = new pg.Pool({ connectionString: url });
  const found = await Promise.all([2, 3, 4].map((id) => pool.query('SELECT name FROM js_items WHERE id = $1', [id])));
  same(found.map((result) => result.rows[0].name), ['n2', 'n3', 'n4']);
  await pool.end();
  const cursor = client.query(new Cursor('SELECT id FROM js_items WHERE id > $1 ORDER BY id', [495]));
  same(await cursor.read(3), [{ id: 496 }, { id: 497 }, { id: 498 }]);
  same(await cursor.read(3), [{ id: 499 }, { id: 500 }]);
  await cursor.close();
}

async function failures() {
  await client.query('BEGIN; DELETE FROM js_items');
  await rejects(rows('SELECT nme FROM js_items WHERE id = $1', 1), { code: '42703', position: '8' });
  await rejects(rows('SELECT 1'), { code: '25P02' });
  await client.query('ROLLBACK');
  await rejects(rows('SELECT name FROM js_items WHERE id = $1', 'one'), { code: '22P02' });
  same(await rows('SELECT count(*) FROM js_items'), [['500']]);
}

async function cancellation() {
  const slow = 'SELECT count(*) FROM js_items a, js_items b, js_items c, js_items d WHERE a.id + b.id + c.id + d.id > $1';
  // The driver's own call for this is not public, so its connection sends the request.
  const timer = setTimeout(() => {
    const connection = new pg.Connection({ stream: new net.Socket() });
    connection.on('error', () => {}).on('connect', () => connection.cancel(client.processID, client.secretKey));
    connection.connect(client.port, client.host);
  }, 200);
  await rejects(rows(slow, 0), { code: '57014' });
  clearTimeout(timer);
  await client.query('SET statement_timeout = 200');
  await rejects(rows(slow, 0), { code: '57014', message: /statement timeout/ });
  await client.query('RESET statement_timeout');
}

async function subscription() {
  await client.query('CREATE MATERIALIZED VIEW js_count AS SELECT count(*) FROM js_items');
  await client.query('DECLARE changes CURSOR WITH HOLD FOR SUBSCRIBE js_count');
  same(await rows('FETCH 100 changes'), [['+I', '500']]);
  await rows('DELETE FROM js_items WHERE id = $1', 1);
  same(await rows('FETCH 100 changes'), [['-D', '500'], ['+I', '499']]);
}

(async () => {
  await client.connect();
  for (const part of [ddl, types, batches, failures, cancellation, ...(asof === 'true' ? [subscription] : [])]) {
    await part();
    console.log(part.name);
  }
  await client.end();
})();
