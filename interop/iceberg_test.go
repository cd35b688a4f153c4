//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

// lake is an asof server, and another program with Iceberg tables in the same directory.
type lake struct {
	*process.Client
	t    *testing.T
	dir  string
	peer *peers.Driver
}

func newLake(t *testing.T, peer *peers.Driver) *lake {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return &lake{Client: process.Serve(t, dir).Connect(), t: t, dir: dir, peer: peer}
}

func (l *lake) ask(format string, args ...any) []string {
	l.t.Helper()
	out, err := l.peer.Ask(fmt.Sprintf(format, args...))
	require.NoError(l.t, err)
	return out
}

func (l *lake) expect(query string, rows ...string) {
	l.t.Helper()
	assert.ElementsMatch(l.t, rows, l.Query(query), query)
}

func (l *lake) refuses(query, message string) {
	l.t.Helper()
	_, err := l.Try(query)
	assert.ErrorContains(l.t, err, message, query)
}

const sqliteCatalog = `'connector' = 'iceberg', 'catalog-type' = 'sql', 'catalog-name' = 'lake', 'uri' = 'sqlite:///catalog.db',
	'warehouse' = 'warehouse', 'catalog-database' = 'shop'`

func newPythonLake(t *testing.T, python *peers.Driver) *lake {
	l := newLake(t, python)
	l.ask(`catalog = SqlCatalog("lake", uri="sqlite:///%[1]s/catalog.db", warehouse="file://%[1]s/warehouse")
catalog.create_namespace("shop")
pair = pa.schema([("id", pa.int32()), ("name", pa.string())])`, l.dir)
	return l
}

func TestPyiceberg(t *testing.T) {
	python, err := peers.StartPyiceberg(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(python.Stop)
	for name, test := range map[string]func(*lake){
		"ChangesATableThatIsStreamed": streamPyicebergsChanges, "AgreesOnEveryType": exchangeEveryType,
		"PartitionsArePruned": prunePartitions, "RESTCatalog": useRESTCatalog, "S3": useS3,
	} {
		t.Run(name, func(t *testing.T) { test(newPythonLake(t, python)) })
	}
}

func streamPyicebergsChanges(l *lake) {
	first := l.ask(`t = catalog.create_table("shop.items", pair)
t.append(rows(t, (1, "a"), (2, "b"), (3, "c")))
out = [t.current_snapshot().snapshot_id, t.current_snapshot().timestamp_ms]`)
	with := ` WITH (` + sqliteCatalog + `, 'catalog-table' = 'items', 'streaming' = 'true'`
	l.Query(`CREATE TABLE keyed (id INT PRIMARY KEY, name TEXT)` + with + `);
		CREATE TABLE strict (id INT, name TEXT)` + with + `);
		CREATE TABLE lenient (id INT, name TEXT)` + with + `,
			'streaming-skip-delete-snapshots' = 'true', 'streaming-skip-overwrite-snapshots' = 'true');
		CREATE TABLE bounded (id BIGINT, name TEXT) WITH (` + sqliteCatalog + `, 'catalog-table' = 'items');
		CREATE MATERIALIZED VIEW mirror AS SELECT * FROM keyed;
		CREATE MATERIALIZED VIEW appends AS SELECT * FROM lenient;
		CREATE MATERIALIZED VIEW failing AS SELECT * FROM strict;
		CREATE TABLE facts (id INT);
		CREATE MATERIALIZED VIEW joined AS SELECT f.id, k.name FROM facts f LEFT JOIN keyed FOR SYSTEM_TIME AS OF PROCTIME() k ON f.id = k.id`)
	agree := func(change string) {
		l.t.Helper()
		want := l.ask("%s\nout = show(t, selected_fields=tuple(t.schema().find_column_name(i) for i in (1, 2)))", change)
		l.expect(`FLUSH JOB mirror; SELECT * FROM mirror`, want...)
	}
	agree(`t.append(rows(t, (4, "d")))`)
	l.expect(`INSERT INTO facts VALUES (4); FLUSH JOB joined; SELECT * FROM joined`, "4 d")
	l.expect(`FLUSH JOB failing; SELECT count(*) FROM failing`, "4")
	agree(`t.overwrite(rows(t, (2, "B")), overwrite_filter="id == 2")`)
	l.refuses(`FLUSH JOB failing`, "has the operation 'overwrite'")
	agree(`t.delete("id == 4")`)
	agree(`t.delete("id == 1")`)
	l.expect(`INSERT INTO facts VALUES (1), (2); FLUSH JOB joined; SELECT * FROM joined`, "4 d", "1 NULL", "2 B")
	l.expect(`SELECT * FROM bounded`, "2 B", "3 c")

	// The name goes to a new column, and the jobs keep to the old one.
	agree(`from pyiceberg.types import LongType, StringType
t.update_schema().rename_column("name", "title").update_column("id", LongType()).commit()
t.update_schema().add_column("name", StringType()).commit()
t.update_schema().move_first("name").commit()
t.append(rows(t, ("new", 5, "e")))`)
	l.expect(`SELECT * FROM mirror`, "2 B", "3 c", "5 e")
	l.expect(`FLUSH JOB appends; SELECT * FROM appends`, "1 a", "2 b", "3 c", "4 d", "2 B", "5 e")
	l.expect(`SELECT * FROM bounded`, "2 NULL", "3 NULL", "5 new")
	l.expect(`SELECT * FROM bounded /*+ OPTIONS('snapshot-id' = '`+first[0]+`') */`, "1 a", "2 b", "3 c")
	l.expect(`SELECT * FROM bounded /*+ OPTIONS('as-of-timestamp' = '`+first[1]+`') */`, "1 a", "2 b", "3 c")
	l.refuses(`SELECT * FROM strict`, `column "id" is declared as integer, and is long`)
	agree(`t.overwrite(rows(t, (None, 3, "C"), (None, 6, "f")))`)

	// A file that was written without field ids.
	l.ask(`import pyarrow.parquet as pq
pq.write_table(pa.table({"name": ["g"], "id": pa.array([7], pa.int32())}), "%[1]s/plain.parquet")
catalog.create_table("shop.added", pair).add_files(["file://%[1]s/plain.parquet"])`, l.dir)
	l.expect(`SELECT * FROM bounded /*+ OPTIONS('catalog-table' = 'added') */`, "7 g")
}

const (
	icebergColumns = `(b BOOLEAN, i INT, l BIGINT, f REAL, d DOUBLE PRECISION, small NUMERIC(5,2), mid NUMERIC(18,3), wide NUMERIC(30,4),
		s TEXT, y BYTEA, dt DATE, tm TIME, ts TIMESTAMP, tz TIMESTAMPTZ, u UUID, list INT[], r ROW<x INT, tags TEXT[]>)`
	icebergValues = `(true, -1, 5000000000, 1.5, 2.25, -1.25, 123456789012.345, -12345678901234567890.1234, 'é', '\x01', '1969-12-31',
		'10:00:00.5', '2026-01-02 03:04:05.000006', '2026-01-02 03:04:05Z', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{1,NULL,3}', '(1,"{a,b}")')`
)

func exchangeEveryType(l *lake) {
	l.Query(`CREATE TABLE typed ` + icebergColumns + ` WITH (` + sqliteCatalog + `);
		CREATE TABLE stored ` + icebergColumns)
	for _, table := range []string{"typed", "stored"} {
		l.Query(`INSERT INTO ` + table + ` VALUES ` + icebergValues + `; INSERT INTO ` + table + ` (list, r) VALUES ('{}', '(,)'), (NULL, NULL)`)
	}
	nulls := strings.Repeat("NULL ", 15)
	assert.ElementsMatch(l.t, []string{
		`True -1 5000000000 1.5 2.25 -1.25 123456789012.345 -12345678901234567890.1234 é b'\x01' 1969-12-31 10:00:00.500000 ` +
			`2026-01-02 03:04:05.000006 2026-01-02 03:04:05+00:00 a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 [1, None, 3] {'x': 1, 'tags': ['a', 'b']}`,
		nulls + `[] {'x': None, 'tags': None}`, nulls + "NULL NULL",
	}, l.ask(`t = catalog.load_table("shop.typed"); out = show(t)`))
	l.ask(`t.overwrite(t.scan().to_arrow())`)
	l.expect(`SELECT * FROM typed`, l.Query(`SELECT * FROM stored`)...)

	l.ask(`m = catalog.create_table("shop.maps", pa.schema([("m", pa.map_(pa.string(), pa.list_(pa.int32())))]))
m.append(rows(m, ([("z", [1, 2]), ("a", None)],), ([],)))`)
	l.expect(`CREATE TABLE maps (m MAP<TEXT, INT[]>) WITH (`+sqliteCatalog+`); SELECT m['z'] FROM maps`, "{1,2}", "NULL")
	l.Query(`INSERT INTO maps SELECT * FROM maps; FLUSH`)
	assert.ElementsMatch(l.t, []string{"[('z', [1, 2]), ('a', None)]", "[('a', None), ('z', [1, 2])]", "[]", "[]"}, l.ask(`out = show(m)`))
}

func prunePartitions(l *lake) {
	l.Query(`CREATE TABLE events (id INT, region TEXT, at TIMESTAMPTZ, price NUMERIC(6,2)) WITH (` + sqliteCatalog + `,
			'sink.partitioning' = 'region, day(at), bucket(4, id), truncate(100, price)');
		INSERT INTO events VALUES (1, 'eu', '2026-01-01 10:00Z', 1.5), (2, 'us/east', '2026-01-02 10:00Z', -1.5), (3, NULL, NULL, NULL)`)
	assert.Equal(l.t, []string{"2", "1", "3"}, l.ask(`t = catalog.load_table("shop.events")
t.append(t.scan(row_filter="id == 2").to_arrow())
out = [t.scan(row_filter=f).to_arrow()["id"][0] for f in ("region == 'us/east'", "at < '2026-01-02T00:00:00+00:00'", "id == 3")]`))
	assert.Equal(l.t, []string{"3"}, l.ask(`out = [len({str(task.file.partition) for task in t.scan().plan_files()})]`),
		"both writers put the row in the same partition")
	l.expect(`SELECT id FROM events WHERE region = 'us/east'`, "2", "2")

	for _, file := range l.ask(`out = [task.file.file_path for task in t.scan(row_filter="id > 1").plan_files()]`) {
		require.NoError(l.t, os.Remove(strings.TrimPrefix(file, "file://")))
	}
	for _, condition := range []string{`region = 'eu'`, `at < '2026-01-02 00:00Z'`, `id IN (1, 7)`, `2 > id`, `price >= 1.00`} {
		l.expect(`SELECT id FROM events WHERE `+condition, "1")
	}
	l.refuses(`SELECT id FROM events`, "no such file")
}

// exchangeRows has each side read what the other appends, through a table that asof creates.
func exchangeRows(l *lake, name, options string) {
	l.Query(`CREATE TABLE shared (id INT, name TEXT) WITH (` + options + `, 'catalog-table' = 'shared', 'streaming' = 'true');
		CREATE TABLE input (id INT, name TEXT) WITH (` + hadoopCatalog + `, 'streaming' = 'true');
		INSERT INTO input VALUES (1, 'a');
		CREATE JOB fill AS INSERT INTO shared SELECT * FROM input;
		CREATE MATERIALIZED VIEW seen AS SELECT * FROM shared;
		FLUSH`)
	l.ask(`t = catalog.load_table("%s.shared"); t.append(rows(t, (2, "b")))`, name)
	l.expect(`INSERT INTO input VALUES (3, 'c'); FLUSH; SELECT * FROM seen`, "1 a", "2 b", "3 c")
	assert.Equal(l.t, []string{"1 a", "2 b", "3 c", "fill 1", "None None", "fill 2"},
		l.ask(`out = show(t) + [f"{s.summary.get('asof.job')} {s.summary.get('asof.epoch')}" for s in t.snapshots()]`))
}

func useRESTCatalog(l *lake) {
	options := `'connector' = 'iceberg', 'catalog-type' = 'rest', 'catalog-database' = 'other', 'uri' = '` +
		l.ask(`out = [serve_rest(catalog, "open-sesame")]`)[0] + `'`
	exchangeRows(l, "other", options+`, 'credential' = 'asof:open-sesame'`)
	assert.NotContains(l.t, l.Query(`SHOW CREATE TABLE shared`)[0], "open-sesame")
	l.refuses(`SELECT * FROM shared /*+ OPTIONS('catalog-table' = 'absent') */`, "no such table as other.absent")
	l.Query(`CREATE TABLE bare (id INT) WITH (` + options + `, 'catalog-table' = 'shared')`)
	l.expect(`SELECT count(*) FROM bare /*+ OPTIONS('token' = 'issued') */`, "3")
	l.refuses(`SELECT * FROM bare`, "status 401")
	l.refuses(`SELECT * FROM bare /*+ OPTIONS('credential' = 'asof:mistaken') */`, "gave no token")
}

func useS3(l *lake) {
	server, err := peers.StartSeaweedFS(l.t.Context(), l.t.TempDir())
	require.NoError(l.t, err)
	l.t.Cleanup(server.Stop)
	reach := fmt.Sprintf(`'s3.endpoint' = '%s', 's3.access-key-id' = '%s', 's3.secret-access-key' = '%s', 'client.region' = 'us-east-1'`,
		server.Endpoint(), peers.SeaweedAccessKey, peers.SeaweedSecretKey)
	l.ask(`catalog = SqlCatalog("lake", uri="sqlite:///%s/catalog.db", **{%s})`, l.dir, strings.ReplaceAll(reach, " = ", ": "))
	reach += `, 's3.path-style-access' = 'true'`
	bucket := "s3://" + peers.SeaweedBucket
	exchangeRows(l, "shop", strings.Replace(sqliteCatalog, `= 'warehouse'`, `= '`+bucket+`/sql'`, 1)+", "+reach)
	l.expect(`CREATE TABLE direct (id INT PRIMARY KEY, name TEXT) WITH (
			'connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '`+bucket+`/hadoop', `+reach+`);
		INSERT INTO direct SELECT * FROM input; FLUSH; INSERT INTO direct VALUES (1, 'z'); SELECT * FROM direct`, "1 z", "3 c")
}

func TestIcebergCatalogInPostgres(t *testing.T) {
	pg, err := peers.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(pg.Stop)
	conn, err := pg.Connect(t.Context())
	require.NoError(t, err)
	defer conn.Close(t.Context())
	l, c := newLake(t, nil), conn.Config()
	l.Query(fmt.Sprintf(`CREATE TABLE t (id INT) WITH ('connector' = 'iceberg', 'catalog-type' = 'sql', 'catalog-name' = 'lake',
		'warehouse' = 'warehouse', 'uri' = 'postgresql://%s:%s@%s/%s')`, c.User, c.Password, pg.Addr(), c.Database))
	l.refuses(`SELECT * FROM t`, "no such table")
	l.expect(`INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); SELECT * FROM t`, "1", "2")
	var location string
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT metadata_location FROM iceberg_tables WHERE table_name = 't'`).Scan(&location))
	assert.Contains(t, location, "/metadata/00002-")
}
