//go:build interop

package interop

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (db *database) testEveryTypeCopied(t *testing.T) {
	for _, identity := range []string{"default", "full"} {
		table, asof := "every_"+identity, startServer(t)
		db.sql(t, everyTypeSetup(table)+"ALTER TABLE "+table+" REPLICA IDENTITY "+identity)
		// The user's own settings must not change how values are read.
		db.sql(t, "CREATE ROLE "+table+" LOGIN SUPERUSER; ALTER ROLE "+table+" SET DateStyle = 'SQL, DMY'; ALTER ROLE "+table+" SET TimeZone = 'Asia/Kolkata';"+
			"ALTER ROLE "+table+" SET IntervalStyle = iso_8601; ALTER ROLE "+table+" SET bytea_output = escape; ALTER ROLE "+table+" SET extra_float_digits = -5")
		asof.sql("CREATE TABLE source (" + everyTypeColumns() + ")" + cdcWith(db.Port(), table, ", 'username' = '"+table+"'") +
			"CREATE MATERIALIZED VIEW mirror AS SELECT * FROM source")
		db.requireCopy(t, asof, "mirror", table, "the snapshot")
		for _, step := range everyTypeSteps(table) {
			db.sql(t, step.script)
			db.requireCopy(t, asof, "mirror", table, step.name)
			db.requireCopy(t, asof, "source", table, "a one-off query after "+step.name)
			if identity == "default" && step.name == "large values" {
				asof.killAndStart(t)
			}
		}
		require.Len(t, db.slots(t, "mirror"), 1, "a one-off query makes no slot")
		asof.sql("DROP MATERIALIZED VIEW mirror")
		require.Empty(t, db.slots(t, "mirror"))
	}
}

// slots lists the slots of the jobs whose names start so.
func (db *database) slots(t *testing.T, job string) []string {
	return db.sql(t, "SELECT slot_name FROM pg_replication_slots WHERE slot_name LIKE 'asof_"+job+"%' OR temporary")
}

// churn returns a transaction of random changes to a table with the columns id,
// c_int4 and c_text. Keys move both ways, and large values are mostly left alone.
func churn(rng *rand.Rand, table string, ids int) string {
	var script string
	for range 1 + rng.IntN(4) {
		id, other := rng.IntN(ids), rng.IntN(ids)
		switch rng.IntN(7) {
		case 0:
			script += fmt.Sprintf("DELETE FROM %s WHERE id = %d;", table, id)
		case 1:
			script += fmt.Sprintf("INSERT INTO %s (id, c_int4) VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET c_int4 = NULL;", table, id, other)
		case 2, 3:
			script += fmt.Sprintf("DELETE FROM %[1]s WHERE id = %[3]d; UPDATE %[1]s SET id = %[3]d WHERE id = %[2]d;", table, id, other)
		case 4:
			script += fmt.Sprintf("UPDATE %s SET c_text = repeat(md5('%d'), 70) WHERE id = %d;", table, other, id)
		default:
			script += fmt.Sprintf("UPDATE %s SET c_int4 = %d WHERE id BETWEEN %d AND %d;", table, other, id, id+rng.IntN(5))
		}
	}
	return script
}

func (db *database) testCopyUnderFire(t *testing.T) {
	const rows = 6000
	var others string
	for _, c := range everyType {
		others += ", " + c.name
	}
	db.sql(t, everyTypeSetup("fire")+fmt.Sprintf(`INSERT INTO fire SELECT i %s FROM generate_series(4, %d) i JOIN fire ON id = i %% 3 + 1;
		UPDATE fire SET c_text = repeat(md5(id::text), 70) WHERE id %% 10 = 0`, others, rows))
	rng, writes := seeded(t), seeded(t)
	stop := db.keepWriting(t, func() string { return churn(writes, "fire", rows) })
	valve, asof := db.startValve(t, 500<<10), startServer(t)
	asof.sql("SET 'execution.batch-size' = '100'; CREATE TABLE source (" + everyTypeColumns() + ")" + cdcWith(valve.port, "fire", "") +
		"CREATE MATERIALIZED VIEW fire AS SELECT * FROM source")

	// The view shows what is checkpointed, so each kill leaves a part of the snapshot behind.
	copied := 0
	for kill := range 3 {
		<-valve.shut
		await(t, func(context.Context) error {
			if now := len(asof.sql("SELECT id FROM fire")); now > copied+100 {
				copied = now
				return nil
			}
			return fmt.Errorf("the view still has about %d rows", copied)
		}, asof.Stderr)
		require.Less(t, copied, rows*3/4, "the snapshot is under way")
		asof.Kill()
		if kill == 1 {
			db.Crash()
			require.NoError(t, db.Start(t.Context()))
		}
		valve.limit.Add(200 << 10)
		if kill == 2 {
			valve.open()
		}
		asof.start(t)
		asof.AwaitStderr("the snapshot goes on after an interruption")
	}
	for kill := range 5 {
		if kill == 2 {
			db.sql(t, "LOCK fire; CREATE TEMP TABLE kept AS SELECT * FROM fire WHERE id % 3 > 0; TRUNCATE fire; INSERT INTO fire SELECT * FROM kept")
		}
		time.Sleep(time.Duration(rng.Int64N(int64(3 * checkpointInterval))))
		asof.killAndStart(t)
	}
	asof.sql("FLUSH")

	// A paused job is behind, and must not keep Postgres from shutting down.
	asof.sql("PAUSE JOB fire")
	db.sql(t, "UPDATE fire SET c_int2 = 1 WHERE id = (SELECT min(id) FROM fire)")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, db.Shutdown(ctx))
	asof.sql("RESUME JOB fire")
	assert.Contains(t, asof.awaitJob(t, "fire", "last_error LIKE '%Postgres at%' AND state = 'running'"), "Postgres at 127.0.0.1")
	require.NoError(t, db.Start(t.Context()))
	asof.sql("FLUSH")
	db.Crash()
	require.NoError(t, db.Start(t.Context()))
	asof.sql("FLUSH")
	require.Greater(t, stop(), 100)
	db.requireCopy(t, asof, "fire", "fire", "in the end")
	db.sql(t, "TRUNCATE fire;"+insertEveryType("fire", 5))
	asof.killAndStart(t)
	db.requireCopy(t, asof, "fire", "fire", "after a truncate")
	asof.sql("DROP MATERIALIZED VIEW fire")
}

func (db *database) testWholeTransactions(t *testing.T) {
	// Each transaction gives all rows one value, in many chunks. A fact that saw
	// half of one would find a newer value in the first row than a later fact finds in the last.
	const rows = 2000
	db.sql(t, fmt.Sprintf("CREATE TABLE rounds (id int PRIMARY KEY, round int); INSERT INTO rounds SELECT generate_series(1, %d), 0", rows))
	asof := startServer(t)
	client := asof.Connect()
	client.Query(`SET 'execution.batch-size' = '16'; CREATE TABLE facts (n int, id int, pt AS PROCTIME()) APPEND ONLY;
		CREATE TABLE rounds (id int PRIMARY KEY NOT ENFORCED, round int)` + cdcWith(db.Port(), "rounds", "") + `
		CREATE MATERIALIZED VIEW seen AS SELECT f.n, r.round FROM facts f JOIN rounds FOR SYSTEM_TIME AS OF f.pt r ON r.id = f.id`)
	writer, facts := db.session(t), 0
	const rounds = 25
	for round := 1; round <= rounds; round++ {
		// The facts are sent while the transaction commits and arrives.
		updating := writer.Exec(t.Context(), fmt.Sprintf("UPDATE rounds SET round = %d WHERE id <= %d; UPDATE rounds SET round = %[1]d WHERE id > %[2]d", round, rows/2))
		for range 20 {
			client.Query(fmt.Sprintf("INSERT INTO facts VALUES (%d, 1), (%d, %d)", facts, facts+1, rows))
			facts += 2
		}
		require.NoError(t, updating.Close())
	}
	client.Query(fmt.Sprintf("INSERT INTO facts VALUES (%d, 1); FLUSH", facts))
	seen, last := client.Query("SELECT round FROM seen ORDER BY n"), 0
	require.Len(t, seen, facts+1)
	for n, text := range seen {
		var round int
		_, err := fmt.Sscan(text, &round)
		require.NoError(t, err)
		require.GreaterOrEqual(t, round, last, "fact %d saw half of a transaction", n)
		require.GreaterOrEqual(t, round, n/40, "fact %d missed a transaction that committed before it", n)
		last = round
	}
	require.Equal(t, rounds, last)
	client.Query("DROP MATERIALIZED VIEW seen")
}

func (db *database) testVersionsByCommitTime(t *testing.T) {
	db.sql(t, `CREATE SCHEMA "Shop"; CREATE TABLE "Shop"."Tiers" ("Id" int PRIMARY KEY, tier text); INSERT INTO "Shop"."Tiers" VALUES (1, 'old')`)
	asof := startServer(t)
	asof.sql(`CREATE TABLE facts (n int, id int, at timestamptz) APPEND ONLY;
		CREATE TABLE tiers (id int PRIMARY KEY NOT ENFORCED, tier text, op_ts timestamptz METADATA VIRTUAL, row_kind text METADATA VIRTUAL,
		  database_name text METADATA VIRTUAL, schema_name text METADATA VIRTUAL, table_name text METADATA VIRTUAL, WATERMARK FOR op_ts AS op_ts)` +
		cdcWith(db.Port(), "Tiers", ", 'schema-name' = 'Shop'") + `CREATE MATERIALIZED VIEW versions AS
		SELECT n, tier, op_ts, row_kind, database_name, schema_name, table_name FROM facts f LEFT JOIN tiers FOR SYSTEM_TIME AS OF f.at t ON t.id = f.id`)
	commit := func(script string) string {
		db.sql(t, script)
		return db.sql(t, "SELECT timestamp FROM pg_last_committed_xact()")[0]
	}
	updated := commit(`UPDATE "Shop"."Tiers" SET tier = 'new'`)
	deleted := commit(`DELETE FROM "Shop"."Tiers"`)
	asof.sql(fmt.Sprintf(`INSERT INTO facts VALUES (1, 1, '1960-01-01'), (2, 1, timestamptz '%[1]s' - interval '0.000001 seconds'), (3, 1, '%[1]s'),
		(4, 1, timestamptz '%[2]s' - interval '0.000001 seconds'), (5, 1, '%[2]s'); FLUSH`, updated, deleted))
	old, current := " old 1970-01-01 00:00:00+00 +I postgres Shop Tiers", " new "+updated+" +U postgres Shop Tiers"
	require.Equal(t, []string{"1" + old, "2" + old, "3" + current, "4" + current, "5" + strings.Repeat(" NULL", 6)}, asof.sql("SELECT * FROM versions ORDER BY n"))
	asof.sql("DROP MATERIALIZED VIEW versions")
}

func (db *database) testOpenTransaction(t *testing.T) {
	db.sql(t, "CREATE TABLE pending (id int PRIMARY KEY, note text)")
	asof := startServer(t)
	asof.sql("CREATE TABLE source (id int PRIMARY KEY NOT ENFORCED, note text)" + cdcWith(db.Port(), "pending", "") +
		"CREATE MATERIALIZED VIEW pending AS SELECT * FROM source; FLUSH")
	// Postgres flushes the whole pages of an open transaction, so its log ends in half a record.
	open := db.session(t)
	require.NoError(t, open.Exec(t.Context(), "BEGIN; INSERT INTO pending SELECT i, repeat('x', 1000) FROM generate_series(1, 100) i").Close())
	db.awaitTrue(t, "SELECT pg_current_wal_insert_lsn() - pg_current_wal_flush_lsn() < 8192")
	db.requireCopy(t, asof, "pending", "pending", "while it is open")
	require.NoError(t, open.Exec(t.Context(), "COMMIT").Close())
	db.requireCopy(t, asof, "pending", "pending", "after its commit")
	asof.sql("DROP MATERIALIZED VIEW pending")
}

func (db *database) testPartitions(t *testing.T) {
	db.sql(t, `CREATE TABLE parts (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
		CREATE TABLE parts_low PARTITION OF parts FOR VALUES FROM (0) TO (10);
		CREATE TABLE parts_high (note text, id int NOT NULL); ALTER TABLE parts ATTACH PARTITION parts_high FOR VALUES FROM (10) TO (20);
		CREATE TABLE bystander (id int PRIMARY KEY, note text); CREATE PUBLICATION wide FOR TABLE parts, bystander;
		INSERT INTO parts VALUES (1, 'a'), (2, 'b'), (11, 'c')`)
	asof := startServer(t)
	asof.sql("CREATE TABLE source (id int PRIMARY KEY NOT ENFORCED, note text)" + cdcWith(db.Port(), "parts", ", 'schema-change' = 'fail'") + `
		CREATE MATERIALIZED VIEW parts AS SELECT * FROM source;
		CREATE MATERIALIZED VIEW parts_wide AS SELECT * FROM source /*+ OPTIONS('debezium.publication.name' = 'wide') */`)
	for _, script := range []string{
		"UPDATE parts SET note = 'd' WHERE id IN (1, 11); INSERT INTO bystander VALUES (5, 'not ours')",
		"UPDATE parts SET id = 12 WHERE id = 2",
		"CREATE TABLE parts_new PARTITION OF parts FOR VALUES FROM (20) TO (30); INSERT INTO parts VALUES (21, 'e')",
		"TRUNCATE bystander",
		"INSERT INTO parts VALUES (3, 'f'); TRUNCATE parts_high; INSERT INTO parts VALUES (13, 'g')",
		"TRUNCATE parts; INSERT INTO parts VALUES (4, 'h')",
	} {
		db.sql(t, script)
		db.requireCopy(t, asof, "parts", "parts", script)
		db.requireCopy(t, asof, "parts_wide", "parts", script)
	}

	// The log has the row of a new partition while the catalog still knows of none.
	slow := db.session(t)
	committing := slow.Exec(t.Context(), `SET synchronous_commit = on;
		CREATE TABLE parts_late PARTITION OF parts FOR VALUES FROM (30) TO (40); INSERT INTO parts VALUES (31, 'i')`)
	db.awaitTrue(t, "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	db.awaitTrue(t, "SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE 'SELECT 1 FROM pg_locks%'")
	db.sql(t, fmt.Sprintf("SELECT pg_cancel_backend(%d)", slow.PID()))
	require.NoError(t, committing.Close())
	db.requireCopy(t, asof, "parts_wide", "parts", "after a slow commit")
	require.Equal(t, 2, strings.Count(asof.Stderr(), "the table is copied again"), "once for each view")
	asof.sql("DROP MATERIALIZED VIEW parts; DROP MATERIALIZED VIEW parts_wide")
	require.Equal(t, []string{"wide"}, db.sql(t, "SELECT pubname FROM pg_publication_tables WHERE tablename = 'parts_low'"))
}

func (db *database) testKeyless(t *testing.T) {
	db.sql(t, `CREATE TABLE bag (n int, note text); ALTER TABLE bag REPLICA IDENTITY FULL, ALTER note SET STORAGE EXTERNAL;
		INSERT INTO bag SELECT i / 2, repeat('x', 3000) FROM generate_series(1, 200) i`)
	valve, asof := db.startValve(t, 200<<10), startServer(t)
	asof.sql("SET 'execution.batch-size' = '10'; CREATE TABLE source (n int, note text)" + cdcWith(valve.port, "bag", "") +
		"CREATE MATERIALIZED VIEW bag AS SELECT * FROM source")
	<-valve.shut
	asof.awaitJob(t, "bag", "read > 0")
	asof.sql("PAUSE JOB bag")
	valve.open()
	db.sql(t, "DELETE FROM bag WHERE n = 1")
	asof.killAndStart(t)
	asof.sql("RESUME JOB bag; CREATE MATERIALIZED VIEW bag_some AS SELECT n, length(note) FROM source WHERE n > 3")
	for _, script := range []string{
		"SELECT", "UPDATE bag SET n = 0 WHERE n < 5", "DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag)",
		"INSERT INTO bag SELECT 7, 'alike' FROM generate_series(1, 35); TRUNCATE bag; INSERT INTO bag VALUES (7, 'alike'), (NULL, NULL)", "TRUNCATE bag",
	} {
		db.sql(t, script)
		db.requireCopy(t, asof, "bag", "bag", script)
		db.requireCopy(t, asof, "bag_some", "(SELECT n, length(note) FROM bag WHERE n > 3) want", script)
	}
	asof.sql("DROP MATERIALIZED VIEW bag; DROP MATERIALIZED VIEW bag_some")
}

func (db *database) testSchemaChanges(t *testing.T) {
	db.sql(t, "CREATE TABLE altered (id int PRIMARY KEY, n int, note text)")
	asof := startServer(t)
	asof.sql("CREATE TABLE source (id int PRIMARY KEY NOT ENFORCED, n int, note text)" + cdcWith(db.Port(), "altered", "") + `
		CREATE MATERIALIZED VIEW altered AS SELECT * FROM source;
		CREATE MATERIALIZED VIEW altered_latest AS SELECT * FROM source /*+ OPTIONS('scan.startup.mode' = 'latest-offset') */; FLUSH`)
	// Neither job has had a row from which to learn the columns.
	db.sql(t, "ALTER TABLE altered DROP note; INSERT INTO altered VALUES (1, 1)")
	for _, job := range []string{"altered", "altered_latest"} {
		assert.Contains(t, asof.awaitJob(t, job, "state = 'failed'"), `the column "note" is gone`)
	}
	asof.sql("DROP MATERIALIZED VIEW altered_latest; RESUME JOB altered SKIP RECORD")
	db.sql(t, "ALTER TABLE altered ADD extra text, ALTER n TYPE bigint; INSERT INTO altered VALUES (2, 2, 'x'), (3, 1e10, 'y'), (4, 4, 'z')")
	assert.Regexp(t, `public.altered change 2 of the transaction at \w+/\w+: column "n": value "10000000000" is out of range`,
		asof.awaitJob(t, "altered", "state = 'failed' AND last_error LIKE '%bad record%'"))
	asof.sql("RESUME JOB altered SKIP RECORD; FLUSH")
	require.Equal(t, []string{"1 1 NULL", "2 2 NULL", "4 4 NULL"}, asof.sql("SELECT * FROM altered ORDER BY id"))
	asof.sql("DROP MATERIALIZED VIEW altered")
}
