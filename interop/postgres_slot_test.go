//go:build interop

package interop

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pairColumns = "(id int PRIMARY KEY NOT ENFORCED, note text)"

func (db *database) createPairs(t *testing.T, tables ...string) {
	for _, table := range tables {
		db.sql(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, note text); INSERT INTO "+table+" VALUES (1, 'first')")
	}
}

func (db *database) testSlotMoves(t *testing.T) {
	db.createPairs(t, "quiet", "busy")
	asof := startServer(t)
	asof.sql("CREATE TABLE source " + pairColumns + cdcWith(db.Port(), "quiet", ", 'heartbeat.interval.ms' = '100', 'slot.name' = 'quiet'") +
		"CREATE TABLE output " + pairColumns + jdbcWith(db.Port(), "quiet_copy", "") + "CREATE JOB quiet AS INSERT INTO output SELECT * FROM source; FLUSH")
	db.sql(t, "INSERT INTO busy SELECT generate_series(2, 20000), 'other'")
	written := db.sql(t, "SELECT pg_current_wal_flush_lsn()")[0]
	db.awaitTrue(t, "SELECT confirmed_flush_lsn >= '"+written+"' FROM pg_replication_slots WHERE slot_name = 'quiet'")
	// Postgres lets go of the log once the slot is confirmed past a list of running transactions, as a checkpoint writes.
	db.awaitTrue(t, "CHECKPOINT; SELECT restart_lsn >= '"+written+"' FROM pg_replication_slots WHERE slot_name = 'quiet'")

	// Then both fall silent, though the job writes to the database that it reads and is asked for its end.
	state := func() string {
		return fmt.Sprint(db.sql(t, "SELECT pg_current_wal_insert_lsn()"), asof.sql("FLUSH; SELECT id FROM asof.checkpoints WHERE job = 'quiet' ORDER BY id"))
	}
	before, since := state(), time.Now()
	await(t, func(context.Context) error {
		if now := state(); now != before {
			before, since = now, time.Now()
		}
		if time.Since(since) < 6*checkpointInterval {
			return fmt.Errorf("the log and the checkpoints have reached %s", before)
		}
		return nil
	}, asof.Stderr)

	asof.sql("DROP JOB quiet")
	require.Empty(t, db.sql(t, "SELECT 1 FROM pg_replication_slots WHERE slot_name = 'quiet' UNION SELECT 1 FROM pg_publication WHERE pubname = 'quiet'"))
}

func (db *database) testSlotRetains(t *testing.T) {
	db.createPairs(t, "retained")
	asof := startServer(t)
	asof.sql("CREATE TABLE source " + pairColumns + cdcWith(db.Port(), "retained", "") + `
		CREATE MATERIALIZED VIEW retains_few AS SELECT * FROM source; SET 'execution.checkpointing.num-retained' = '50';
		CREATE MATERIALIZED VIEW retains_many AS SELECT * FROM source; FLUSH`)
	var ends []string
	for id := 2; id < 7; id++ {
		db.sql(t, fmt.Sprintf("INSERT INTO retained VALUES (%d)", id))
		ends = append(ends, db.sql(t, "SELECT pg_current_wal_flush_lsn()")[0])
		asof.sql("FLUSH")
	}
	confirmed := func(job, condition string) string {
		return "SELECT confirmed_flush_lsn " + condition + " FROM pg_replication_slots WHERE slot_name LIKE 'asof_" + job + "%'"
	}
	db.awaitTrue(t, confirmed("retains_few", ">= '"+ends[1]+"'"))
	require.Equal(t, []string{"t"}, db.sql(t, confirmed("retains_many", "< '"+ends[0]+"'")))
	asof.sql("DROP MATERIALIZED VIEW retains_few; DROP MATERIALIZED VIEW retains_many")
}

func (db *database) testSlotOwnership(t *testing.T) {
	db.createPairs(t, "owned")
	asof := startServer(t)
	asof.sql("CREATE TABLE source " + pairColumns + cdcWith(db.Port(), "owned", "") + "CREATE TABLE output " + pairColumns + jdbcWith(db.Port(), "owned_copy", "") +
		"CREATE TABLE nowhere " + pairColumns + jdbcWith(db.Port(), "missing.copy", "") + "CREATE TABLE void " + pairColumns + " WITH ('connector' = 'blackhole')")
	assert.Contains(t, asof.failure(t, "CREATE JOB owner AS INSERT INTO nowhere SELECT * FROM source"), `schema "missing" does not exist`)
	require.Empty(t, db.slots(t, "owner"), "a job that was not created leaves no slot")
	require.Empty(t, db.sql(t, "SELECT 1 FROM pg_publication_tables WHERE tablename = 'owned'"))

	asof.sql("CREATE JOB owner AS INSERT INTO output SELECT * FROM source; FLUSH")
	savepoint := asof.sql("STOP JOB owner WITH SAVEPOINT")[0]
	other := startServer(t)
	assert.Contains(t, other.failure(t, "CREATE TABLE source "+pairColumns+cdcWith(db.Port(), "owned", "")+
		"CREATE TABLE void "+pairColumns+" WITH ('connector' = 'blackhole'); CREATE JOB owner AS INSERT INTO void SELECT * FROM source"),
		`is left from another job named "owner"`)

	db.sql(t, "INSERT INTO owned VALUES (2, 'while it was stopped')")
	asof.sql("SET 'execution.state-recovery.path' = '" + savepoint + "'; CREATE JOB heir AS INSERT INTO output SELECT * FROM source; FLUSH; STOP JOB heir; DROP JOB owner")
	require.Len(t, db.slots(t, "owner"), 1, "the slot has passed to the heir")
	db.sql(t, "DELETE FROM owned WHERE id = 1")
	asof.sql("RESUME JOB heir; FLUSH")
	require.Equal(t, []string{"2 while it was stopped"}, db.sql(t, "SELECT * FROM owned_copy"))
	asof.sql("DROP JOB heir")
	require.Empty(t, db.slots(t, "owner"))

	const named = "INSERT INTO void SELECT * FROM source /*+ OPTIONS('slot.name' = 'shared') */"
	asof.sql("CREATE JOB one AS " + named + "; FLUSH")
	db.awaitTrue(t, "SELECT active FROM pg_replication_slots WHERE slot_name = 'shared'")
	assert.Contains(t, asof.failure(t, "CREATE JOB two AS "+named), `replication slot "shared" is in use by process`)
	asof.sql("STOP JOB one")
	assert.Contains(t, asof.failure(t, "CREATE JOB two AS "+named), `replication slot "shared" is read by job "one"`)
	asof.sql("RESUME JOB one; FLUSH; DROP JOB one")
}

func (db *database) testStartupModes(t *testing.T) {
	db.createPairs(t, "modes")
	db.sql(t, "CREATE PUBLICATION dbz_publication FOR TABLE modes")
	db.sql(t, "SELECT pg_create_logical_replication_slot('flink', 'pgoutput'), pg_create_logical_replication_slot('given', 'pgoutput')")
	db.sql(t, "INSERT INTO modes VALUES (2, 'after the slot')")
	asof := startServer(t)
	asof.sql("CREATE TABLE source " + pairColumns + cdcWith(db.Port(), "modes", ""))
	views := map[string]struct{ options, ids string }{
		"modes_given":     {"'slot.name' = 'given'", "1 2 3"},
		"modes_latest":    {"'debezium.snapshot.mode' = 'never'", "3"},
		"modes_committed": {"'scan.startup.mode' = 'committed-offset', 'slot.name' = 'flink'", "2 3"},
		"modes_snapshot":  {"'scan.startup.mode' = 'snapshot'", "1 2"},
	}
	for name, view := range views {
		asof.sql("CREATE MATERIALIZED VIEW " + name + " AS SELECT * FROM source /*+ OPTIONS(" + view.options + ") */")
	}
	db.sql(t, "INSERT INTO modes VALUES (3, 'after the job')")
	asof.sql("FLUSH")
	asof.awaitJob(t, "modes_snapshot", "state = 'finished'")
	for name, view := range views {
		assert.Equal(t, view.ids, strings.Join(asof.sql("SELECT id FROM "+name+" ORDER BY id; DROP MATERIALIZED VIEW "+name), " "), name)
	}
	require.Empty(t, db.slots(t, "modes"))
	// The slots and the publication that were there before are still there.
	db.sql(t, "SELECT pg_drop_replication_slot('flink'), pg_drop_replication_slot('given'); DROP PUBLICATION dbz_publication")
}

func (db *database) testWrongSetups(t *testing.T) {
	db.createPairs(t, "fine", "nameless", "elsewhere", "hidden")
	db.sql(t, `ALTER TABLE nameless REPLICA IDENTITY NOTHING; CREATE TABLE keyless (id int, note text); CREATE VIEW viewed AS SELECT * FROM fine;
		CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY, note text); CREATE TABLE computed (id int PRIMARY KEY, note text GENERATED ALWAYS AS ('x') STORED);
		CREATE TABLE wider (id int, note text, PRIMARY KEY (id, note)); CREATE TABLE "Cased" (id int PRIMARY KEY); CREATE TABLE narrow (id int PRIMARY KEY, notes text);
		CREATE PUBLICATION other FOR TABLE elsewhere; CREATE PUBLICATION inserts FOR TABLE fine WITH (publish = 'insert'); CREATE PUBLICATION granted FOR TABLE fine, hidden;
		CREATE ROLE blind LOGIN REPLICATION; CREATE ROLE plain LOGIN; CREATE ROLE guest LOGIN REPLICATION; GRANT SELECT ON fine, hidden TO plain, guest;
		ALTER TABLE hidden ENABLE ROW LEVEL SECURITY`)
	db.sql(t, "SELECT pg_create_physical_replication_slot('physical')")
	asof := startServer(t)
	for i, c := range []struct{ table, options, want string }{
		{"absent", "", `table "public"."absent" does not exist in database "postgres"`},
		{"cased", "", `There is a table public."Cased"`},
		{"shard_.*", "", "not a pattern"},
		{"narrow", "", `table public.narrow has no column "note" HINT: Perhaps you meant "notes".`},
		{"viewed", "", "public.viewed is not a table"},
		{"unlogged", "", "ALTER TABLE public.unlogged SET LOGGED"},
		{"computed", "", `column "note" of public.computed is generated`},
		{"wider", "", "the primary key (id) is not a key of public.wider HINT: Declare PRIMARY KEY (id, note)"},
		{"keyless", "", "Give that table a primary key"},
		{"nameless", "", "the replica identity of public.nameless does not cover the key (id)"},
		{"fine", ", 'username' = 'stranger'", `role "stranger" does not exist`},
		{"fine", ", 'username' = 'blind'", `GRANT SELECT ON public.fine TO "blind"`},
		{"fine", ", 'username' = 'plain'", `ALTER ROLE "plain" REPLICATION`},
		{"fine", ", 'username' = 'guest'", "CREATE PUBLICATION name FOR TABLE public.fine"},
		{"hidden", ", 'username' = 'guest', 'debezium.publication.name' = 'granted'", "row-level security"},
		{"fine", ", 'debezium.publication.name' = 'other'", `publication "other" does not have table public.fine`},
		{"fine", ", 'debezium.publication.name' = 'inserts'", "leaves out some kinds of change"},
		{"fine", ", 'debezium.publication.autocreate.mode' = 'disabled'", `publication "dbz_publication" does not exist`},
		{"fine", ", 'slot.name' = 'physical'", "is not a pgoutput slot"},
		{"fine", ", 'slot.name' = 'none', 'scan.startup.mode' = 'committed-offset'", `replication slot "none" does not exist`},
		{"fine", ", 'debezium.database.sslmode' = 'require'", "does not offer TLS"},
	} {
		source := fmt.Sprint("source", i)
		asof.sql("CREATE TABLE " + source + pairColumns + cdcWith(db.Port(), c.table, c.options))
		assert.Contains(t, asof.failure(t, "CREATE MATERIALIZED VIEW wrong AS SELECT * FROM "+source), c.want)
	}
	assert.Contains(t, asof.failure(t, "CREATE TABLE unkeyed (id int)"+cdcWith(db.Port(), "keyless", "")+"CREATE MATERIALIZED VIEW wrong AS SELECT * FROM unkeyed"),
		"ALTER TABLE public.keyless REPLICA IDENTITY FULL")

	open := db.session(t)
	require.NoError(t, open.Exec(t.Context(), "BEGIN; INSERT INTO elsewhere VALUES (2)").Close())
	assert.Contains(t, asof.failure(t, "CREATE TABLE blocked "+pairColumns+cdcWith(db.Port(), "fine", ", 'connect.timeout' = '1 s'")+
		"CREATE MATERIALIZED VIEW wrong AS SELECT * FROM blocked"), fmt.Sprintf("until the open transaction of process %d has ended", open.PID()))
	require.NoError(t, open.Close(t.Context()))

	require.Empty(t, db.slots(t, "wrong"))
	require.Empty(t, db.sql(t, "SELECT pubname FROM pg_publication WHERE pubname LIKE 'asof_wrong%'"))
	db.sql(t, "DELETE FROM nameless; DELETE FROM keyless; SELECT pg_drop_replication_slot('physical')")

	// A user who owns nothing can read through a publication made by another.
	asof.sql("CREATE TABLE granted " + pairColumns + cdcWith(db.Port(), "fine", ", 'username' = 'guest', 'debezium.publication.name' = 'granted'") +
		"CREATE MATERIALIZED VIEW wrong AS SELECT * FROM granted")
	db.sql(t, "INSERT INTO fine VALUES (2, 'second')")
	db.requireCopy(t, asof, "wrong", "fine", "as a guest")
	asof.sql("DROP MATERIALIZED VIEW wrong")
	require.Empty(t, db.slots(t, "wrong"))
}

func (db *database) testLostChanges(t *testing.T) {
	asof := startServer(t)
	for _, c := range []struct {
		name   string
		damage []string
		want   string
	}{
		{"lost_slot", []string{"SELECT pg_drop_replication_slot('lost_slot')"}, `replication slot "lost_slot" is gone`},
		{"lost_place", []string{"INSERT INTO lost_place VALUES (2)", "SELECT pg_replication_slot_advance('lost_place', pg_current_wal_lsn())"}, "is confirmed up to"},
		{"lost_publication", []string{"DROP PUBLICATION lost_publication"}, `publication "lost_publication" has been dropped`},
		{"lost_member", []string{"ALTER PUBLICATION lost_member DROP TABLE lost_member"}, "does not have table"},
		{"lost_table", []string{"DROP TABLE lost_table; CREATE TABLE lost_table (id int PRIMARY KEY, note text)"}, "has been dropped, renamed or replaced"},
		{"lost_identity", []string{"ALTER TABLE lost_identity ALTER note SET NOT NULL; CREATE UNIQUE INDEX by_note ON lost_identity (note);" +
			"ALTER TABLE lost_identity REPLICA IDENTITY USING INDEX by_note; UPDATE lost_identity SET id = 2"}, "did not say which row was changed"},
		{"lost_log", []string{
			"ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()", "INSERT INTO lost_log VALUES (2); SELECT pg_switch_wal()", "CHECKPOINT",
			"INSERT INTO lost_log VALUES (3); SELECT pg_switch_wal()", "CHECKPOINT", "ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()",
		}, "has been invalidated"},
	} {
		db.createPairs(t, c.name)
		asof.sql("CREATE TABLE of_" + c.name + pairColumns + cdcWith(db.Port(), c.name, ", 'slot.name' = '"+c.name+"'") +
			"CREATE MATERIALIZED VIEW " + c.name + " AS SELECT * FROM of_" + c.name + "; FLUSH; STOP JOB " + c.name)
		db.awaitTrue(t, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = '"+c.name+"'")
		for _, script := range c.damage {
			db.sql(t, script)
		}
		_, _ = asof.Connect().Try("RESUME JOB " + c.name) // It may or may not see the failure.
		assert.Contains(t, asof.awaitJob(t, c.name, "state = 'failed'"), c.want)
		asof.sql("DROP MATERIALIZED VIEW " + c.name)
	}
	db.createPairs(t, "lost_live")
	asof.sql("CREATE TABLE of_live " + pairColumns + cdcWith(db.Port(), "lost_live", "") + "CREATE MATERIALIZED VIEW lost_live AS SELECT * FROM of_live; FLUSH")
	db.sql(t, "DROP TABLE lost_live")
	assert.Contains(t, asof.awaitJob(t, "lost_live", "state = 'failed'"), "has been dropped, renamed or replaced")
	asof.sql("DROP MATERIALIZED VIEW lost_live")
	require.Empty(t, db.sql(t, "SELECT slot_name FROM pg_replication_slots WHERE slot_name LIKE '%lost_%'"))
}
