//go:build interop

package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

const hadoopCatalog = `'connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = 'warehouse', 'catalog-database' = 'shop'`

func TestJavaIceberg(t *testing.T) {
	java, err := peers.StartJavaIceberg(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(java.Stop)
	t.Run("DeletesRows", func(t *testing.T) { applyJavasDeletes(newLake(t, java)) })
	t.Run("ReadsUpserts", func(t *testing.T) { upsertForJava(newLake(t, java)) })
	if runsLongTests() {
		t.Run("MaintainsATable", func(t *testing.T) { followJavasMaintenance(newLake(t, java)) })
	}
}

func (l *lake) java(action, table, args string) []string {
	l.t.Helper()
	return l.ask("%s file://%s/warehouse/shop/%s %s", action, l.dir, table, args)
}

func applyJavasDeletes(l *lake) {
	l.Query(`CREATE TABLE items (id INT, name TEXT) WITH (` + hadoopCatalog + `);
		INSERT INTO items VALUES (1, 'a'), (2, 'b');
		CREATE TABLE keyed (id INT PRIMARY KEY, name TEXT) WITH (` + hadoopCatalog + `, 'catalog-table' = 'items', 'streaming' = 'true');
		CREATE MATERIALIZED VIEW mirror AS SELECT * FROM keyed`)
	file := l.java("append", "items", "3 c 4 d 5 b 6 f")[0]
	for _, change := range [][2]string{
		{"delete-position", file + " 1"}, {"delete-equal", "name b"}, {"append", "2 b 4 again"}, {"delete-equal", "id 1"},
		{"delete-position", file + " 3"}, {"compact", ""}, {"delete-equal", "id 3"},
	} {
		l.java(change[0], "items", change[1])
		want := l.java("read", "items", "")
		l.expect(`SELECT * FROM items`, want...)
		l.expect(`FLUSH; SELECT * FROM mirror`, want...)
	}
	l.expect(`SELECT name FROM items`, "b", "again")
}

func upsertForJava(l *lake) {
	l.Query(`CREATE TABLE input (id INT, region TEXT, name TEXT, PRIMARY KEY (id, region));
		CREATE TABLE flat (id INT, region TEXT, name TEXT, PRIMARY KEY (id, region)) WITH (` + hadoopCatalog + `);
		CREATE TABLE parted (id INT, region TEXT, name TEXT, PRIMARY KEY (id, region)) WITH (` + hadoopCatalog + `,
			'sink.partitioning' = 'region, bucket(2, id)', 'streaming' = 'true');
		CREATE JOB to_flat AS INSERT INTO flat SELECT * FROM input;
		CREATE JOB to_parted AS INSERT INTO parted SELECT * FROM input;
		CREATE MATERIALIZED VIEW mirror AS SELECT * FROM parted`)
	for _, change := range []string{
		`INSERT INTO input VALUES (1, 'eu', 'a'), (2, 'eu', 'b'), (3, 'us', 'c'), (4, 'us', NULL)`,
		`UPDATE input SET name = 'x' WHERE id < 3; UPDATE input SET name = 'y' WHERE id = 1`,
		`DELETE FROM input WHERE id = 2`,
		`UPDATE input SET region = 'eu' WHERE id = 3; INSERT INTO input VALUES (2, 'eu', 'back'), (9, 'eu', 'brief'); DELETE FROM input WHERE id = 9`,
	} {
		want := l.Query(change + `; FLUSH; SELECT * FROM input`)
		for _, table := range []string{"flat", "parted"} {
			assert.ElementsMatch(l.t, want, l.java("read", table, ""), change)
			l.expect(`SELECT * FROM `+table, want...)
		}
		l.expect(`SELECT * FROM mirror`, want...)
	}
}

func followJavasMaintenance(l *lake) {
	l.Query(`CREATE TABLE items (id INT, name TEXT) WITH (` + hadoopCatalog + `, 'streaming' = 'true');
		CREATE TABLE input (id INT, name TEXT) WITH (` + hadoopCatalog + `, 'streaming' = 'true');
		INSERT INTO input VALUES (1, 'a');
		CREATE JOB fill AS INSERT INTO items SELECT * FROM input;
		CREATE MATERIALIZED VIEW seen AS SELECT * FROM items;
		FLUSH`)
	first := l.java("current", "items", "")[0]
	l.java("append", "items", "2 b")
	l.java("compact", "items", "")
	l.Query(`FLUSH`)
	l.java("expire", "items", "")
	l.expect(`INSERT INTO input VALUES (3, 'c'); FLUSH; SELECT * FROM seen`, "1 a", "2 b", "3 c")
	l.refuses(`SELECT * FROM items /*+ OPTIONS('start-snapshot-id' = '`+first+`') */`, "snapshot "+first+" of shop.items has expired")
	last := l.java("current", "items", "")[0]
	l.java("roll-back", "items", "")
	l.refuses(`FLUSH JOB seen`, "snapshot "+last+" of shop.items is not an ancestor")
}
