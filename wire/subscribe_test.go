package wire

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

const createTotal = "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(balance) FROM accounts"

func TestCopyOfASubscriptionIsLiveUntilItIsCancelled(t *testing.T) {
	f := serveEngine(t)
	writer, c := f.client(createAccounts, fillAccounts, createTotal), f.client()
	from, to := io.Pipe()
	go func() {
		_, err := c.PgConn().CopyTo(t.Context(), to, "COPY (SUBSCRIBE total) TO STDOUT (FORMAT csv, HEADER)")
		to.CloseWithError(err)
	}()
	lines := bufio.NewScanner(from)
	expect := func(want ...string) {
		for _, line := range want {
			require.True(t, lines.Scan(), lines.Err())
			require.Equal(t, line, lines.Text())
		}
	}
	expect("op,n,sum", "+I,3,60.00")
	writer.run("DELETE FROM accounts WHERE id = 1; FLUSH")
	expect("-D,3,60.00", "+I,2,50.00")
	require.NoError(t, c.PgConn().CancelRequest(t.Context()))
	require.False(t, lines.Scan())
	requireCode(t, sqlerr.QueryCanceled, lines.Err())
	require.Equal(t, "1", c.rows("SELECT 1"))
}

func TestFetchFromASubscriptionGivesWhatThereIs(t *testing.T) {
	f := serveEngine(t, "execution.batch-size=2")
	writer, c := f.client(createAccounts, fillAccounts), f.client("BEGIN", "DECLARE c CURSOR FOR SUBSCRIBE TO accounts")
	require.Equal(t, "+I,1,ann,10.00 +I,2,bo,20.00 +I,3,cy,30.00", c.rows("FETCH 100 c"))
	writer.run("BEGIN; UPDATE accounts SET name = 'al' WHERE id = 1; DELETE FROM accounts WHERE id = 2; INSERT INTO accounts VALUES (4); COMMIT")
	require.Equal(t, "-U,1,ann,10.00", c.rows("FETCH c"))
	require.Equal(t, "+U,1,al,10.00 -D,2,bo,20.00 +I,4,NULL,NULL", c.rows("FETCH ALL c"))
	writer.run("DROP TABLE accounts")
	requireCode(t, sqlerr.UndefinedTable, c.try("FETCH c"))
}

func TestSubscriptionAddsUpToItsViewWhileThatChanges(t *testing.T) {
	f := serveEngine(t, "execution.batch-size=3")
	writer := f.client(createAccounts, "INSERT INTO accounts SELECT n, 'n' || n % 7 FROM generate_series(1, 50) AS n",
		"CREATE MATERIALIZED VIEW v AS SELECT name FROM accounts")
	c := f.client("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE v")
	counts := map[string]int{}
	fetch := func() {
		for change := range strings.FieldsSeq(c.rows("FETCH 4 c")) {
			op, name, _ := strings.Cut(change, ",")
			counts[name] += map[byte]int{'+': 1, '-': -1}[op[0]]
		}
	}
	for i := range 10 {
		fetch()
		writer.run(fmt.Sprintf("UPDATE accounts SET name = 'm%d' WHERE id %% 10 = %d; DELETE FROM accounts WHERE id = %d; FLUSH", i%3, i, i))
	}
	writer.run("INSERT INTO accounts VALUES (0, 'the-end'); FLUSH")
	for counts["the-end"] == 0 {
		fetch()
	}
	for name, n := range counts {
		require.Equal(t, fmt.Sprint(n), writer.rows("SELECT count(*) FROM v WHERE name = $1", name), name)
	}
}

func TestSubscriptionEndsWithItsViewAndRefusesWhatHasNoLog(t *testing.T) {
	c := serveEngine(t).client(createEndless, createAccounts, "CREATE VIEW plain AS TABLE accounts",
		"CREATE TABLE three (n int) WITH (connector = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '3')",
		"CREATE MATERIALIZED VIEW v AS TABLE three")
	require.Equal(t, "+I,1 +I,2 +I,3", c.rows("SUBSCRIBE v"))
	requireCode(t, sqlerr.WrongObjectType, c.try("SUBSCRIBE endless"))
	requireCode(t, sqlerr.WrongObjectType, c.try("SUBSCRIBE plain"))
	requireCode(t, sqlerr.FeatureNotSupported, c.try("SUBSCRIBE (SELECT 1)"))
	requireCode(t, sqlerr.ActiveSQLTransaction, c.try("BEGIN; "+fillAccounts+"; SUBSCRIBE accounts"))
}

func TestClientThatStopsReadingIsCutOffAndHoldsUpNoJob(t *testing.T) {
	const lag = 20 * time.Millisecond
	f := serveEngine(t, "limits.subscription-lag="+lag.String())
	writer := f.client(createAccounts, fillAccounts, "CREATE MATERIALIZED VIEW v AS SELECT id, repeat(name, 2000) FROM accounts")
	deaf := f.login()
	deaf.send(&pgproto3.Query{String: "COPY (SUBSCRIBE v) TO STDOUT"})
	require.Equal(t, "CopyOutResponse", deaf.reply())
	idle := f.client("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE accounts")
	// More than the sockets hold. The view goes on all the same.
	writer.run("INSERT INTO accounts SELECT n, 'abcdefgh' FROM generate_series(1, 1000) AS n; FLUSH")
	for round := 1; ; round++ {
		writer.run("UPDATE accounts SET name = $1 WHERE id = 1", fmt.Sprint(round))
		require.Equal(t, "1000", writer.rows("SELECT count(*) FROM v"))
		time.Sleep(3 * lag) // Being slow is what is tested.
		if err := idle.try("FETCH c"); err != nil {
			require.Contains(t, requireCode(t, sqlerr.ConfigurationLimitExceeded, err).Message, "limits.subscription-lag")
			break
		}
	}
	time.Sleep(25 * lag)
	for reply := "CopyData"; reply != "ERROR 53400"; reply = deaf.reply() {
		require.Equal(t, "CopyData", reply)
	}
	require.Equal(t, []string{"ReadyForQuery"}, deaf.replies())
}
