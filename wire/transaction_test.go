package wire

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestWritesAreHiddenUntilCommitAndGoneAfterRollback(t *testing.T) {
	f := serveEngine(t)
	c, other := f.client(createAccounts, fillAccounts), f.client()
	const before, after = "1,ann 2,bo 3,cy", "1,al 4,bo"
	for _, end := range []string{"ROLLBACK", "END"} {
		require.Equal(t, before, c.rows(allAccounts))
		c.run("BEGIN; INSERT INTO accounts VALUES (1, 'al'); UPDATE accounts SET id = 4 WHERE id = 2; DELETE FROM accounts WHERE name = 'cy'")
		require.Equal(t, "T", c.status())
		require.Equal(t, after, c.rows(allAccounts))
		require.Equal(t, before, other.rows(allAccounts))
		c.run(end)
	}
	require.Equal(t, after, other.rows(allAccounts))
	c.run("BEGIN; DELETE FROM accounts")
	require.NoError(t, c.Close(t.Context()))
	require.Equal(t, "UPDATE 2", other.run("UPDATE accounts SET balance = 0"), "an open transaction holds no lock")
}

// The oracle is a second table, on which each statement commits alone.
func TestTransactionDoesWhatItsStatementsDoAlone(t *testing.T) {
	f := serveEngine(t, "execution.batch-size=2")
	c, alone := f.client(), f.client()
	for seed, definition := range []string{"(k int PRIMARY KEY, v int)", "(k int, v int)", "(k int PRIMARY KEY, v int) APPEND ONLY"} {
		c.run("DROP TABLE IF EXISTS a; DROP TABLE IF EXISTS b; CREATE TABLE a " + definition + "; CREATE TABLE b " + definition)
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		for range 25 {
			c.run("BEGIN")
			var done []string
			for range 6 {
				k, v := random.IntN(6), random.IntN(6)
				form := []string{
					"INSERT INTO %%[1]s VALUES (%d, %d)", "INSERT INTO %%[1]s VALUES (%d, 0), (%d, 1)", "UPDATE %%[1]s SET k = %d WHERE k = %d",
					"UPDATE %%[1]s SET v = v + %d WHERE k <= %d", "DELETE FROM %%[1]s WHERE k IN (%d, %d)", "UPDATE %%[1]s SET k = 5 - k + %d * %d * 0",
				}[random.IntN(6)]
				statement := fmt.Sprintf(form, k, v)
				tag, err := c.Exec(t.Context(), fmt.Sprintf(statement, "a"))
				wantTag, wantErr := alone.Exec(t.Context(), fmt.Sprintf(statement, "b"))
				require.Equal(t, wantErr == nil, err == nil, "%s: %v, alone %v", statement, err, wantErr)
				if err != nil {
					c.run("ROLLBACK; BEGIN")
					for _, earlier := range done {
						c.run(fmt.Sprintf(earlier, "a"))
					}
					continue
				}
				done = append(done, statement)
				require.Equal(t, wantTag, tag, statement)
				require.Equal(t, alone.rows("TABLE b ORDER BY 1, 2"), c.rows("TABLE a ORDER BY 1, 2"), done)
				require.Equal(t, alone.rows("SELECT v FROM b WHERE k = $1 ORDER BY 1", k), c.rows("SELECT v FROM a WHERE k = $1 ORDER BY 1", k), done)
			}
			c.run("COMMIT")
			require.Equal(t, alone.rows("TABLE b ORDER BY 1, 2"), alone.rows("TABLE a ORDER BY 1, 2"), done)
		}
	}
}

func TestSecondToCommitAChangeToARowFails(t *testing.T) {
	f := serveEngine(t)
	c, other := f.client(createAccounts, fillAccounts), f.client()
	for _, next := range []string{"COMMIT", allAccounts} {
		c.run("BEGIN; INSERT INTO accounts VALUES (9, 'new'); UPDATE accounts SET name = 'lost' WHERE id = 1")
		other.run("UPDATE accounts SET balance = 0 WHERE id = 2")
		require.Equal(t, "0.00", c.rows("SELECT balance FROM accounts WHERE id = 2"), "each statement sees what has been committed")
		other.run("UPDATE accounts SET balance = 0 WHERE id = 1")
		requireCode(t, sqlerr.SerializationFailure, c.try(next))
		c.run("ROLLBACK")
		require.Equal(t, "1,ann 2,bo 3,cy", c.rows(allAccounts))
	}
	c.run("BEGIN; INSERT INTO accounts VALUES (9, 'new')")
	other.run("DROP TABLE accounts")
	requireCode(t, sqlerr.UndefinedTable, c.try("COMMIT"))
	require.Equal(t, "I", c.status())
}

func TestQueryNeverSeesHalfATransaction(t *testing.T) {
	f := serveEngine(t)
	reader := f.client("CREATE TABLE a (n int); CREATE TABLE b (n int); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)")
	var writers errgroup.Group
	for range 3 {
		c := f.client()
		writers.Go(func() error {
			for committed := 0; committed < 15; {
				err := c.try("BEGIN; UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; COMMIT")
				if err == nil {
					committed++
				} else if !assert.ErrorContains(t, err, "40001") || c.try("ROLLBACK") != nil {
					return err
				}
			}
			return nil
		})
	}
	for range 50 {
		require.Equal(t, "1", reader.rows("SELECT count(DISTINCT n) FROM (TABLE a UNION ALL TABLE b) AS t"))
	}
	require.NoError(t, writers.Wait())
	require.Equal(t, "45 45", reader.rows("TABLE a UNION ALL TABLE b"))
}

func TestFailedTransactionTakesOnlyItsEnd(t *testing.T) {
	c := serveEngine(t).client(createAccounts, "SET application_name = 'before'")
	for _, bad := range []string{"SELEC", "SELECT 1 / 0", "SAVEPOINT a", "\xff"} {
		c.run("BEGIN; SET application_name = 'inside'; " + fillAccounts)
		require.Error(t, c.try(bad))
		require.Equal(t, "E", c.status())
		requireCode(t, sqlerr.InFailedSQLTransaction, c.try("SELECT 1"))
		requireCode(t, sqlerr.InFailedSQLTransaction, c.try("SELECT $1::int", 1))
		require.Equal(t, "ROLLBACK", c.run("COMMIT"))
		require.Empty(t, c.rows(allAccounts))
		require.Equal(t, "before", c.rows("SHOW application_name"))
	}
}

func TestDefinitionsTakeEffectAtOnceAndTheirRollbackIsAnError(t *testing.T) {
	f := serveEngine(t)
	c := f.client("BEGIN", createAccounts, fillAccounts, "CREATE TABLE scratch (a int)", "INSERT INTO scratch VALUES (1)", "DROP TABLE scratch",
		"CREATE MATERIALIZED VIEW v AS SELECT name FROM accounts WHERE id = 1")
	require.Equal(t, []string{"CREATE TABLE takes effect at once, and ROLLBACK cannot undo it"}, c.notices)
	require.Empty(t, f.client().rows(allAccounts))
	c.run("COMMIT")
	require.Equal(t, "ann", c.rows("TABLE v"))

	c.run("BEGIN; DELETE FROM accounts; DROP MATERIALIZED VIEW v")
	require.Contains(t, requireCode(t, sqlerr.FeatureNotSupported, c.try("ROLLBACK")).Message, "except for its DROP MATERIALIZED VIEW")
	require.Equal(t, "I", c.status())
	require.Equal(t, "1,ann 2,bo 3,cy", c.rows(allAccounts))
}

func TestTransactionRefusesWhatItCannotHonour(t *testing.T) {
	c := serveEngine(t, "limits.transaction-size=64 KB").client(createAccounts, fillAccounts, "CREATE MATERIALIZED VIEW v AS TABLE accounts",
		"CREATE MATERIALIZED VIEW w AS SELECT id FROM v", "CREATE TABLE sink (id bigint) WITH (connector = 'blackhole')", "CREATE TABLE facts (id bigint, at AS PROCTIME()) APPEND ONLY")
	const write = "BEGIN; DELETE FROM accounts WHERE id = 1; "
	for text, code := range map[string]sqlerr.Code{
		write + "TABLE w": sqlerr.ActiveSQLTransaction,
		write + "FLUSH":   sqlerr.ActiveSQLTransaction,
		write + "SELECT * FROM facts f JOIN accounts FOR SYSTEM_TIME AS OF f.at a ON a.id = f.id": sqlerr.FeatureNotSupported,
		write + "INSERT INTO accounts VALUES (7, repeat('x', 70000))":                             sqlerr.ProgramLimitExceeded,
		"BEGIN; INSERT INTO sink VALUES (1)":                                                      sqlerr.ActiveSQLTransaction,
		"BEGIN ISOLATION LEVEL REPEATABLE READ":                                                   sqlerr.FeatureNotSupported,
		"BEGIN READ ONLY; DELETE FROM accounts":                                                   sqlerr.ReadOnlySQLTransaction,
		"BEGIN; SET TRANSACTION READ ONLY; DROP TABLE sink":                                       sqlerr.ReadOnlySQLTransaction,
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY; COPY accounts FROM STDIN":          sqlerr.ReadOnlySQLTransaction,
	} {
		requireCode(t, code, c.try(text))
		c.run("ROLLBACK; RESET ALL")
	}
	require.Equal(t, "1 2 3", c.rows("TABLE w ORDER BY 1"))
}

func TestCursorReadsOneMomentInParts(t *testing.T) {
	c := serveEngine(t, "execution.batch-size=2", "limits.cursors=2").client(createAccounts, fillAccounts)
	requireCode(t, sqlerr.NoActiveSQLTransaction, c.try("DECLARE c CURSOR FOR TABLE accounts"))
	c.run("BEGIN; INSERT INTO accounts VALUES (4, 'di'), (5, 'ed')")
	c.run("DECLARE c CURSOR FOR SELECT name FROM accounts WHERE id > $1", 0)
	c.run("DECLARE held NO SCROLL CURSOR WITH HOLD FOR SELECT id FROM accounts; DELETE FROM accounts")
	require.Equal(t, "ann", c.rows("FETCH c"))
	require.Equal(t, "MOVE 2", c.run("MOVE FORWARD 2 IN c"))
	require.Equal(t, "di ed", c.rows("FETCH 10 FROM c"))
	require.Empty(t, c.rows("FETCH ALL FROM c"))
	c.run("COMMIT")
	requireCode(t, sqlerr.InvalidCursorName, c.try("FETCH c"))
	require.Equal(t, "1 2 3 4 5", c.rows("FETCH ALL held"))
	requireCode(t, sqlerr.DuplicateCursor, c.try("DECLARE held CURSOR WITH HOLD FOR SELECT 1"))
	requireCode(t, sqlerr.ProgramLimitExceeded, c.try("BEGIN; DECLARE a CURSOR WITH HOLD FOR SELECT 1; DECLARE b CURSOR FOR SELECT 1"))
	c.run("ROLLBACK; CLOSE held")
	requireCode(t, sqlerr.InvalidCursorName, c.try("CLOSE a"))
}
