//go:build interop

package interop

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/postgres"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (db *database) requireSameTables(t *testing.T, want, got, when string) {
	t.Helper()
	requireSameRows(t, db.sql(t, "SELECT * FROM "+want+" ORDER BY 1"), db.sql(t, "SELECT * FROM "+got+" ORDER BY 1"), got+" after "+when)
}

func (db *database) testEveryTypeWritten(t *testing.T) {
	db.sql(t, everyTypeSetup("typed")+"CREATE TABLE typed_like (LIKE typed INCLUDING ALL); CREATE TABLE typed_log (LIKE typed);"+
		"CREATE TABLE typed_behind (LIKE typed); CREATE VIEW typed_view AS SELECT * FROM typed_behind")
	asof, columns := startServer(t), " ("+everyTypeColumns()+")"
	unkeyed := columns[:len(columns)-len(", PRIMARY KEY (id) NOT ENFORCED)")] + ")"
	asof.sql("CREATE TABLE changes" + columns + cdcWith(db.Port(), "typed", "") + "CREATE TABLE scanned" + columns + jdbcWith(db.Port(), "typed", "") +
		"CREATE TABLE made" + columns + jdbcWith(db.Port(), "typed_made", "") + "INSERT INTO made SELECT * FROM changes;" +
		"CREATE TABLE alike" + columns + jdbcWith(db.Port(), "public.typed_like", ", 'sink.delivery-guarantee' = 'at-least-once'") + "INSERT INTO alike SELECT * FROM changes;" +
		"CREATE TABLE copied" + unkeyed + jdbcWith(db.Port(), "typed_log", "") + "INSERT INTO copied SELECT * FROM scanned;" +
		"CREATE TABLE viewed" + unkeyed + jdbcWith(db.Port(), "typed_view", "") + "INSERT INTO viewed SELECT * FROM scanned; FLUSH")
	db.requireSameTables(t, "typed", "typed_log", "a scan")
	db.requireSameTables(t, "typed", "typed_view", "a scan")
	for _, step := range everyTypeSteps("typed") {
		db.sql(t, step.script)
		db.requireCopy(t, asof, "scanned", "typed", step.name)
		db.requireSameTables(t, "typed", "typed_made", step.name)
		db.requireSameTables(t, "typed", "typed_like", step.name)
	}
	asof.sql("DROP JOB made; DROP JOB alike")

	db.sql(t, "CREATE TYPE spot AS (x int, label text); CREATE TABLE nested (id int, s spot, m jsonb, grid int[][], c char(3), b bit(3))")
	asof.sql("CREATE TABLE nested (id int, s ROW<x int, label text>, m MAP<text, int>, grid int[][], c text, b text)" + jdbcWith(db.Port(), "nested", "") +
		`INSERT INTO nested VALUES (1, '(1,"a b")', '{"k": 2}', '{{1,2},{3,4}}', 'abc', '101')`)
	assert.Equal(t, []string{`1 (1,"a b") {"k": 2} {{1,2},{3,4}} abc 101`}, db.sql(t, "SELECT * FROM nested"))
	assert.Equal(t, []string{`a b 2 abc 101`}, asof.sql("SELECT (s).label, m['k'], c, b FROM nested"))
}

func (db *database) testSinkKilled(t *testing.T) {
	asof, rng := startServer(t), seeded(t)
	asof.sql("CREATE TABLE facts (n int, k int) APPEND ONLY; CREATE TABLE appended (n int, k int)" + jdbcWith(db.Port(), "appended", "") +
		"CREATE TABLE upserted (k int PRIMARY KEY NOT ENFORCED, n int)" + jdbcWith(db.Port(), "upserted", "") +
		"INSERT INTO appended SELECT * FROM facts; INSERT INTO upserted SELECT k, n FROM facts")
	// Each commit takes a while, so that many kills fall inside a transaction, some too late to stop it.
	db.sql(t, `CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON appended INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.k = 0) EXECUTE FUNCTION dawdle()`)
	const keys = 50
	written, watcher := 0, db.session(t)
	for kill := range 12 {
		values := ""
		for k := range keys {
			values += fmt.Sprintf(", (%d, %d)", written, k)
			written++
		}
		asof.sql("INSERT INTO facts VALUES " + values[1:])
		switch kill % 3 {
		case 0:
			time.Sleep(time.Duration(rng.Int64N(int64(2 * checkpointInterval))))
		default:
			for deadline, committing := time.Now().Add(8*checkpointInterval), false; !committing && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
				committing = len(watcher.ExecParams(t.Context(), "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'", nil, nil, nil, nil).Read().Rows) > 0
			}
		}
		if kill == 7 {
			db.Crash()
			require.NoError(t, db.Start(t.Context()))
			watcher = db.session(t)
			continue
		}
		asof.killAndStart(t)
	}
	asof.sql("FLUSH")
	db.requireSameTables(t, fmt.Sprintf("(SELECT n, n %% %d FROM generate_series(0, %d) n) want", keys, written-1), "appended", "the kills")
	db.requireSameTables(t, fmt.Sprintf("(SELECT n %% %d, n FROM generate_series(%d, %d) n) want", keys, written-keys, written-1), "upserted", "the kills")

	db.sql(t, "DELETE FROM asof_progress WHERE job = 'appended'; UPDATE asof_progress SET epoch = 0 WHERE job = 'upserted'")
	asof.sql("INSERT INTO facts VALUES (-1, -1)")
	assert.Contains(t, asof.awaitJob(t, "appended", "state = 'failed'"), "has lost the job's marker")
	assert.Contains(t, asof.awaitJob(t, "upserted", "state = 'failed'"), "at epoch 0, behind its checkpoint")
	assert.Empty(t, db.sql(t, "SELECT n FROM appended WHERE n < 0 UNION SELECT n FROM upserted WHERE n < 0"))
}

func openWriter(t testing.TB, def connector.Table, run string) connector.Writer {
	sink, err := postgres.JDBC.Sink(def, connector.Env{})
	require.NoError(t, err)
	spec := connector.WriteSpec{Job: "direct", Run: run}
	require.NoError(t, sink.Prepare(t.Context(), spec))
	writer, err := sink.Open(spec)
	require.NoError(t, err)
	t.Cleanup(writer.Close)
	return writer
}

func epochOf(t testing.TB, writer connector.Writer, batches ...*vector.Batch) []byte {
	for _, b := range batches {
		writer.Encode(b)
		_, err := writer.Write(t.Context(), b)
		require.NoError(t, err)
	}
	data, err := writer.Cut()(t.Context())
	require.NoError(t, err)
	return data
}

func (db *database) testSinkFencing(t *testing.T) {
	def := connector.Table{Options: db.jdbcOptions("fenced"), Columns: []connector.Column{{Name: "n", Type: types.Of(types.Int8)}}}
	def.Options["sink.progress-table"] = "fenced_progress"
	old, successor := openWriter(t, def, "run"), openWriter(t, def, "run")
	var outputs []connector.Output
	for epoch := range uint64(2) {
		b := &vector.Batch{Len: 1}
		b.AddColumn(types.Of(types.Int8)).Append(types.Value{Int: int64(epoch + 1)})
		outputs = append(outputs, connector.Output{Epoch: epoch + 1, Data: epochOf(t, old, b)})
	}
	_, err := old.Recover(t.Context(), connector.Recovery{})
	require.NoError(t, err)
	require.NoError(t, old.Publish(t.Context(), outputs[0]))
	require.True(t, sqlerr.Transient(old.Publish(t.Context(), outputs[0])), "an epoch is published once")

	// The old writer hangs in the middle of its second epoch, with the marker locked.
	blocker := db.session(t)
	require.NoError(t, blocker.Exec(t.Context(), "BEGIN; LOCK fenced").Close())
	hung := make(chan error)
	go func() { hung <- old.Publish(t.Context(), outputs[1]) }()
	db.awaitTrue(t, "SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
	published, err := successor.Recover(t.Context(), connector.Recovery{Pending: outputs})
	require.NoError(t, err)
	require.EqualValues(t, 1, published)
	require.ErrorContains(t, <-hung, "terminating connection")
	require.NoError(t, blocker.Close(t.Context()))
	require.ErrorContains(t, old.Publish(t.Context(), outputs[1]), "was changed by something else")
	require.NoError(t, successor.Publish(t.Context(), outputs[1]))
	require.Equal(t, []string{"1", "2"}, db.sql(t, "SELECT n FROM fenced ORDER BY n"))
	require.Equal(t, []string{"direct 2"}, db.sql(t, "SELECT job, epoch FROM fenced_progress"))
}

func (db *database) testRefusedRows(t *testing.T) {
	db.sql(t, "CREATE DOMAIN short AS varchar(3); CREATE TABLE picky (id int PRIMARY KEY, note short UNIQUE DEFERRABLE INITIALLY DEFERRED CHECK (note <> 'bad'))")
	asof := startServer(t)
	asof.sql("CREATE TABLE stored (id int PRIMARY KEY, note text); CREATE TABLE picky " + pairColumns + jdbcWith(db.Port(), "picky", "") + "INSERT INTO picky SELECT * FROM stored")
	assert.Contains(t, asof.failure(t, "INSERT INTO picky VALUES (8, 'ok'), (9, 'bad')"), "table public.picky refuses the row (9, bad)")
	assert.Empty(t, db.sql(t, "SELECT * FROM picky"))

	asof.sql("INSERT INTO stored VALUES (1, 'a'), (2, 'bad')")
	assert.Contains(t, asof.awaitJob(t, "picky", "state = 'failed'"), "refuses the row (2, bad): new row for relation")
	db.sql(t, "ALTER TABLE picky DROP CONSTRAINT picky_note_check")
	asof.sql("RESUME JOB picky; FLUSH; INSERT INTO stored VALUES (3, 'long'), (4, 'b'), (5, 'a'), (6, 'c')")
	failure := asof.awaitJob(t, "picky", "state = 'failed' AND last_error LIKE '%long%'")
	const create = "CREATE TABLE public.asof_refused_picky (job text, refused_at timestamptz, reason text, change text, fields text)"
	require.Contains(t, failure, create)
	db.sql(t, create)
	asof.sql("RESUME JOB picky; FLUSH")
	assert.Equal(t, []string{"1 a", "2 bad", "4 b", "6 c"}, db.sql(t, "SELECT * FROM picky ORDER BY id"))
	assert.Equal(t, []string{"picky write 3\tlong value too", "picky write 5\ta duplicate"},
		db.sql(t, "SELECT job, change, fields, left(reason, 9) FROM asof_refused_picky ORDER BY fields"))
}

func (db *database) testWrongSinks(t *testing.T) {
	db.createPairs(t, "closed", "half_open")
	db.sql(t, `CREATE TABLE loose (id int, note text); CREATE TABLE slim (id int PRIMARY KEY); CREATE ROLE clerk LOGIN; CREATE SCHEMA locked;
		GRANT USAGE ON SCHEMA locked TO clerk; GRANT ALL ON half_open TO clerk; ALTER TABLE half_open SET SCHEMA locked`)
	asof := startServer(t)
	asof.sql("CREATE TABLE stored (id int PRIMARY KEY, note text)")
	for i, c := range []struct{ table, options, want string }{
		{"loose", "", `table public.loose has no primary key or unique index on ("id")`},
		{"slim", "", `table public.slim has no column "note"`},
		{"closed", ", 'username' = 'clerk'", `GRANT SELECT, INSERT, UPDATE, DELETE ON public.closed TO "clerk"`},
		{"locked.fresh", ", 'username' = 'clerk'", `run CREATE TABLE IF NOT EXISTS locked.fresh ("id" integer NOT NULL, "note" text, PRIMARY KEY ("id"))`},
		{"locked.half_open", ", 'username' = 'clerk'", `table "locked".asof_progress does not exist and cannot be created`},
	} {
		assert.Contains(t, asof.failure(t, fmt.Sprintf("CREATE TABLE t%d %s %s INSERT INTO t%[1]d SELECT * FROM stored", i, pairColumns, jdbcWith(db.Port(), c.table, c.options))), c.want)
	}
}

func (db *database) testScanKilled(t *testing.T) {
	db.sql(t, `CREATE TABLE scanned (region text, id int, note text, PRIMARY KEY (region, id)); CREATE VIEW unordered AS SELECT * FROM scanned;
		INSERT INTO scanned SELECT E'it''s \\ ' || i % 3, i, repeat('x', 100) FROM generate_series(1, 3000) i`)
	valve, asof := db.startValve(t, 100<<10), startServer(t)
	asof.sql("SET 'execution.batch-size' = '50'; CREATE TABLE keyed (id int, note text)" + jdbcWith(valve.port, "scanned", "") +
		"CREATE TABLE unordered (id int, note text)" + jdbcWith(valve.port, "unordered", "") +
		"CREATE TABLE output (id int, note text)" + jdbcWith(db.Port(), "scanned_copy", "") +
		"CREATE JOB keyed AS INSERT INTO output SELECT * FROM keyed; CREATE MATERIALIZED VIEW stuck AS SELECT * FROM unordered")
	asof.awaitJob(t, "stuck", "read > 0")
	asof.sql("STOP JOB stuck")
	db.awaitTrue(t, "SELECT count(*) BETWEEN 1 AND 2999 FROM scanned_copy")
	valve.open()
	asof.killAndStart(t)
	asof.awaitJob(t, "keyed", "state = 'finished'")
	db.requireSameTables(t, "(SELECT id, note FROM scanned) want", "scanned_copy", "the kill")
	_, _ = asof.Connect().Try("RESUME JOB stuck") // It may or may not see the failure.
	assert.Contains(t, asof.awaitJob(t, "stuck", "state = 'failed'"), "without a key there is no telling which rows those were")
	asof.sql("DROP MATERIALIZED VIEW stuck")

	assert.Equal(t, []string{"7", "8"}, asof.sql(`SELECT id FROM keyed /*+ OPTIONS('scan.partition.column' = 'id',
		'scan.partition.lower-bound' = '7', 'scan.partition.upper-bound' = '8') */ ORDER BY id`))
	assert.Equal(t, []string{"1", "1"}, asof.sql("SELECT 1 FROM unordered LIMIT 2"))
	asof.sql("CREATE TABLE lookup " + pairColumns + jdbcWith(db.Port(), "scanned", "") + `CREATE TABLE facts (id int, pt AS PROCTIME()) APPEND ONLY;
		CREATE MATERIALIZED VIEW looked_up AS SELECT f.id, length(note) FROM facts f JOIN lookup FOR SYSTEM_TIME AS OF f.pt l ON l.id = f.id;
		INSERT INTO facts VALUES (3000), (3001); FLUSH`)
	assert.Equal(t, []string{"3000 100"}, asof.sql("SELECT * FROM looked_up"))
}

func (db *database) testOneSnapshot(t *testing.T) {
	db.sql(t, "CREATE TABLE ticking (id int PRIMARY KEY, n int); INSERT INTO ticking VALUES (1, 0)")
	asof, writer := startServer(t), db.session(t)
	asof.sql("CREATE TABLE scanned (id int, n int)" + jdbcWith(db.Port(), "ticking", "") +
		"CREATE TABLE captured (id int PRIMARY KEY, n int)" + cdcWith(db.Port(), "ticking", ""))
	var stop atomic.Bool
	written := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && !stop.Load(); time.Sleep(time.Millisecond) {
			err = writer.Exec(t.Context(), "UPDATE ticking SET n = n + 1").Close()
		}
		written <- err
	}()
	for range 5 {
		for _, table := range []string{"scanned", "captured"} {
			assert.Equal(t, []string{"t"}, asof.sql(fmt.Sprintf("SELECT a.n = b.n AND b.n = c.n FROM %[1]s a, %[1]s b, %[1]s c", table)))
		}
	}
	stop.Store(true)
	require.NoError(t, <-written)
}
