//go:build interop

package interop

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// A database is a Postgres of the tests of postgres-cdc and jdbc, which may restart it.
type database struct{ *peers.Postgres }

func startDatabase(t testing.TB, settings ...string) *database {
	// Without autovacuum, only the tests write to the log.
	p, err := peers.StartPostgres(context.Background(), append([]string{"autovacuum=off"}, settings...)...)
	require.NoError(t, err)
	t.Cleanup(p.Stop)
	return &database{p}
}

func TestPostgres(t *testing.T) {
	// A session that turns synchronous_commit on stays between its commit in the log and its becoming visible.
	db := startDatabase(t, "synchronous_standby_names=absent", "synchronous_commit=local")
	t.Run("CopyOfEveryTypeEqualsTheTable", db.testEveryTypeCopied)
	t.Run("CopySurvivesKillsAndRestartsUnderWrites", db.testCopyUnderFire)
	t.Run("ReaderGoesOnFromAnyPosition", db.testEveryPosition)
	t.Run("FactsSeeNoHalfTransaction", db.testWholeTransactions)
	t.Run("FactsGetTheVersionOfTheirTime", db.testVersionsByCommitTime)
	t.Run("OpenTransactionHoldsNoFact", db.testOpenTransaction)
	t.Run("SlotMovesWhileTheTableIsQuiet", db.testSlotMoves)
	t.Run("SlotKeepsTheOldestRetainedCheckpoint", db.testSlotRetains)
	t.Run("SlotEndsWithItsLastJob", db.testSlotOwnership)
	t.Run("StartupModes", db.testStartupModes)
	t.Run("PartitionsAreOneTable", db.testPartitions)
	t.Run("TableWithoutAKey", db.testKeyless)
	t.Run("SchemaChanges", db.testSchemaChanges)
	t.Run("WrongSetupsAreNamed", db.testWrongSetups)
	t.Run("SinkWritesEveryType", db.testEveryTypeWritten)
	t.Run("SinkIsExactlyOnceUnderKills", db.testSinkKilled)
	t.Run("SinkFencesAnOldWriter", db.testSinkFencing)
	t.Run("SinkNamesWhatIsWrong", db.testWrongSinks)
	t.Run("ScanGoesOnAfterAKill", db.testScanKilled)
	t.Run("AQueryReadsOneSnapshotOfATable", db.testOneSnapshot)
	t.Run("AnotherServer", db.testAnotherServer)
	if !runsLongTests() {
		return
	}
	t.Run("LostChangesAreNamed", db.testLostChanges)
	t.Run("SinkHasAWayPastRefusedRows", db.testRefusedRows)
}

func (db *database) connect(ctx context.Context) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, "postgres://postgres@"+db.Addr()+"/postgres?sslmode=disable")
}

// session returns a connection that lasts until the end of the test.
func (db *database) session(t testing.TB) *pgconn.PgConn {
	conn, err := db.connect(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// sql runs a script, and returns the rows of its last statement as process.Client does.
func (db *database) sql(t testing.TB, script string) (rows []string) {
	t.Helper()
	conn, err := db.connect(context.Background())
	require.NoError(t, err)
	defer conn.Close(context.Background())
	results, err := conn.Exec(context.Background(), script).ReadAll()
	require.NoError(t, err, script)
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return rows
}

// awaitTrue waits until a query of one boolean gives true.
func (db *database) awaitTrue(t *testing.T, query string) {
	t.Helper()
	await(t, func(context.Context) error {
		if rows := db.sql(t, query); len(rows) != 1 || rows[0] != "t" {
			return fmt.Errorf("%s gives %q", query, rows)
		}
		return nil
	}, func() string { return "" })
}

// cdcWith returns the WITH clause of a postgres-cdc table. Further options start with a comma.
func cdcWith(port int, table, more string) string {
	user := ", 'username' = 'postgres'"
	if strings.Contains(more, "'username'") {
		user = ""
	}
	return fmt.Sprintf(` WITH ('connector' = 'postgres-cdc', 'hostname' = '127.0.0.1', 'port' = '%d', 'database-name' = 'postgres',
		'table-name' = '%s'%s%s);`, port, table, user, more)
}

// jdbcWith is cdcWith for jdbc.
func jdbcWith(port int, table, more string) string {
	user := ", 'username' = 'postgres'"
	if strings.Contains(more, "'username'") {
		user = ""
	}
	return fmt.Sprintf(` WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://127.0.0.1:%d/postgres', 'table-name' = '%s'%s%s);`, port, table, user, more)
}

func (s *server) sql(script string) []string { return s.Connect().Query(script) }

// failure returns the message and the hint of a script that must fail.
func (s *server) failure(t *testing.T, script string) string {
	t.Helper()
	_, err := s.Connect().Try(script)
	var refused *pgconn.PgError
	require.ErrorAs(t, err, &refused, script)
	return refused.Message + " HINT: " + refused.Hint
}

// awaitJob waits until a condition holds in a job's row of asof.jobs, and returns its last error.
func (s *server) awaitJob(t *testing.T, job, condition string) (lastError string) {
	t.Helper()
	client := s.Connect()
	await(t, func(context.Context) error {
		rows := client.Query(fmt.Sprintf("SELECT last_error FROM asof.jobs WHERE name = '%s' AND %s", job, condition))
		if len(rows) == 0 {
			return fmt.Errorf("job %s is not %s", job, condition)
		}
		lastError = rows[0]
		return nil
	}, func() string { return strings.Join(client.Query("SELECT * FROM asof.jobs"), "\n") })
	return lastError
}

func (s *server) killAndStart(t *testing.T) {
	s.Kill()
	s.start(t)
}

// requireCopy requires a view to hold, after a flush, what a table holds in Postgres.
func (db *database) requireCopy(t *testing.T, asof *server, view, table, when string) {
	t.Helper()
	asof.sql("FLUSH")
	requireSameRows(t, db.sql(t, "SELECT * FROM "+table+" ORDER BY 1, 2"), asof.sql("SELECT * FROM "+view+" ORDER BY 1, 2"), when)
}

// requireSameRows shows only the first difference, since the rows are many and may be long.
func requireSameRows(t *testing.T, want, got []string, when string) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			t.Fatalf("%s: row %d of %d differs\nwant %.900s\ngot  %.900s", when, i, len(want), want[i], got[i])
		}
	}
	require.Equal(t, len(want), len(got), "%s: the number of rows", when)
}

func seeded(t *testing.T) *rand.Rand {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// keepWriting runs the scripts that next returns, through outages and conflicts,
// until stop is called. That returns how many succeeded.
func (db *database) keepWriting(t *testing.T, next func() string) (stop func() int) {
	quit, done := make(chan struct{}), make(chan struct{})
	succeeded := 0
	go func() {
		defer close(done)
		var conn *pgconn.PgConn
		for {
			select {
			case <-quit:
				if conn != nil {
					_ = conn.Close(context.Background())
				}
				return
			case <-t.Context().Done():
				return
			case <-time.After(5 * time.Millisecond):
			}
			if conn == nil || conn.IsClosed() {
				conn, _ = db.connect(t.Context())
			} else if conn.Exec(t.Context(), next()).Close() == nil {
				succeeded++
			}
		}
	}()
	return func() int {
		close(quit)
		<-done
		return succeeded
	}
}
