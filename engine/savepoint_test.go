package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	shopTables = `
		CREATE TABLE tiers (id INT PRIMARY KEY, tier TEXT, since TIMESTAMP, WATERMARK FOR since AS since);
		CREATE TABLE orders (id INT, customer INT, placed TIMESTAMP) APPEND ONLY;
		CREATE TABLE out (id INT, tier TEXT) WITH (connector = 'filesystem', path = 'out', format = 'json');
		INSERT INTO tiers VALUES (1, 'gold', '2026-01-01'), (2, 'free', '2026-06-01')`
	enrich = `INSERT INTO out SELECT o.id, t.tier FROM orders o
		JOIN tiers FOR SYSTEM_TIME AS OF o.placed t ON o.customer = t.id`
)

func newShop(t *testing.T, settings ...string) *server {
	s := newServer(t, t.TempDir(), settings...)
	t.Cleanup(s.close)
	s.run(shopTables)
	return s
}

func (s *server) order(id int) { s.run("INSERT INTO orders VALUES (%d, 1, '2026-02-01')", id) }

// output flushes the jobs and returns what they have published.
func (s *server) output() string {
	s.run("FLUSH")
	return strings.Join(s.run("SELECT * FROM out ORDER BY id"), ", ")
}

func (s *server) fails(want, format string, args ...any) {
	_, err := s.try(format, args...)
	require.ErrorContains(s.t, err, want)
}

func TestAJobGoesOnFromAMovedSavepointAtAnotherParallelism(t *testing.T) {
	s := newShop(t, "parallelism.default=1", "execution.checkpointing.interval=1 h")
	s.run("CREATE JOB old AS %s", enrich)
	s.order(1)
	s.run("FLUSH")
	path := s.run("STOP JOB old WITH SAVEPOINT")[0]
	require.Equal(t, []string{"stopped"}, s.run("SELECT state FROM asof.jobs"))
	s.order(2)

	moved := filepath.Join(s.config.FileRoot, "moved")
	require.NoError(t, os.Rename(path, moved))
	s.run("SET parallelism.default = 4; SET execution.state-recovery.path = 'moved'; CREATE JOB new AS %s", enrich)
	require.Equal(t, []string{""}, s.run("SHOW execution.state-recovery.path"))
	s.run("DROP JOB old")
	require.Equal(t, "1 gold, 2 gold", s.output())

	// Without a claim the job needs the savepoint no longer.
	require.NoError(t, os.RemoveAll(moved))
	s.close()
	s.open()
	s.order(3)
	require.Equal(t, "1 gold, 2 gold, 3 gold", s.output())
}

func TestOnlyAClaimedSavepointIsDeleted(t *testing.T) {
	s := newShop(t)
	s.run("CREATE JOB j AS %s", enrich)
	s.run("SET execution.checkpointing.savepoint-dir = 'kept'")
	path := s.run("CREATE SAVEPOINT FOR JOB j")[0]
	require.Equal(t, "kept", filepath.Base(filepath.Dir(path)))
	s.run("SET execution.state-recovery.path = '%s'; CREATE OR REPLACE JOB j AS %s", path, enrich)
	require.DirExists(t, path)

	own := s.run("SELECT path FROM asof.checkpoints WHERE job = 'j' ORDER BY id DESC LIMIT 1")[0]
	s.run("SET execution.state-recovery.claim-mode = 'CLAIM'")
	s.fails("a job of this server owns", "SET execution.state-recovery.path = '%s'; CREATE JOB k AS %s", own, enrich)
	s.run("SET execution.state-recovery.path = '%s'; CREATE OR REPLACE JOB j AS %s", path, enrich)
	require.NoDirExists(t, path)
	s.order(1)
	require.Equal(t, "1 gold", s.output())
}

func TestASavepointKeepsWaitingFactsAndTheJobRunsOn(t *testing.T) {
	s := newShop(t)
	forever := strings.Replace(enrich, "tiers FOR", "tiers /*+ OPTIONS('join.max-wait' = 'forever') */ FOR", 1)
	s.run("SET execution.flush.unreachable-timeout = '100 ms'; CREATE JOB j AS %s", forever)
	s.run("INSERT INTO orders VALUES (1, 1, '2026-02-01'), (2, 1, '2026-07-01')")
	require.Equal(t, "1 gold", s.output())
	s.run("CREATE SAVEPOINT FOR JOB j")
	require.Equal(t, []string{"running 1"}, s.run("SELECT state, waiting FROM asof.jobs"))

	r, err := s.try("STOP JOB j WITH SAVEPOINT")
	require.NoError(t, err)
	require.Contains(t, r.notices[0], "they are kept in the savepoint")
	s.run("SET execution.state-recovery.path = '%s'", r.rows[0])
	s.fails("it holds waiting facts", "CREATE JOB k AS %s", strings.Replace(forever, "o.id,", "o.customer,", 1))
	s.run("CREATE JOB k AS %s", forever)
	s.run("INSERT INTO tiers VALUES (1, 'iron', '2026-06-15'), (2, 'free', '2026-08-01')")
	require.Equal(t, "1 gold, 2 iron", s.output())
}

func TestReplacingAJobCutsALongWaitShort(t *testing.T) {
	s := newShop(t)
	patient := strings.Replace(enrich, "tiers FOR", "tiers /*+ OPTIONS('join.max-wait' = '1 h') */ FOR", 1)
	s.run("SET execution.flush.unreachable-timeout = '4 s'; CREATE JOB j AS %s", patient)
	s.run("INSERT INTO orders VALUES (1, 1, '2026-07-01')")
	require.NoError(t, s.session.settle(t.Context(), s.engine.catalog.Load().running("j").job))
	s.run("CREATE OR REPLACE JOB j AS %s", strings.Replace(patient, "t.tier", "upper(t.tier)", 1))
	s.order(2)
	require.Equal(t, "1 gold, 2 GOLD", s.output())
}

// The older checkpoint still holds an epoch that the old run has published since.
func TestAnOlderCheckpointIsUsedOnlyWhenToldAndSettlesItsOutput(t *testing.T) {
	s := newShop(t, "execution.checkpointing.interval=1 h", "execution.checkpointing.num-retained=10")
	s.run("CREATE JOB j AS %s", enrich)
	s.order(1)
	s.run("FLUSH; STOP JOB j")
	older := s.run("SELECT path FROM asof.checkpoints WHERE job = 'j' AND outbox_bytes > 0")[0]
	latest := s.run("SELECT path FROM asof.checkpoints WHERE job = 'j' ORDER BY id DESC LIMIT 1")[0]
	require.NotEqual(t, older, latest)
	require.NoError(t, os.WriteFile(latest, []byte("damaged"), 0o600))
	s.fails(filepath.Base(latest), "RESUME JOB j")
	s.fails("cannot be restored", "CREATE OR REPLACE JOB j AS %s", enrich)

	s.run("SET execution.state-recovery.path = '%s'", older)
	s.fails("this job writes elsewhere", "CREATE JOB k AS %s", strings.Replace(enrich, "out", "out /*+ OPTIONS('path' = 'other') */", 1))
	s.run("CREATE OR REPLACE JOB j AS %s", enrich)
	s.order(2)
	require.Equal(t, "1 gold, 2 gold", s.output())
}

func TestSQLReachesNoSavepointOutsideTheFileRoot(t *testing.T) {
	s, outside := newShop(t), t.TempDir()
	s.run("CREATE JOB j AS %s", enrich)
	s.fails("outside", "SET execution.checkpointing.savepoint-dir = '%s'; CREATE SAVEPOINT FOR JOB j", outside)
	s.fails("outside", "SET execution.state-recovery.path = '%s'; CREATE JOB k AS %s", outside, enrich)
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestAServerComesBackFromItsCheckpointDirectoryAlone(t *testing.T) {
	checkpoints := "execution.checkpointing.dir=" + t.TempDir()
	s := newShop(t, checkpoints, "state.changelog.periodic-materialize.max-size=100")
	s.run("CREATE JOB j AS %s; CREATE MATERIALIZED VIEW v AS SELECT id FROM orders", enrich)
	s.order(1)
	s.run("FLUSH")
	s.order(2)
	s.crash()
	require.NoError(t, os.RemoveAll(s.config.DataDir))
	s.open(checkpoints)
	s.order(3)
	require.Equal(t, "1 gold, 2 gold, 3 gold", s.output())
	require.Equal(t, []string{"1", "2", "3"}, s.run("SELECT id FROM v ORDER BY id"))
	require.Equal(t, []string{"1 gold", "2 free"}, s.run("SELECT id, tier FROM tiers ORDER BY id"))
}

func TestALostCatalogNeverStartsEmpty(t *testing.T) {
	s := newShop(t)
	s.run("CREATE JOB j AS %s", enrich)
	s.close()
	checkpoints := filepath.Join(s.config.DataDir, "checkpoints")
	require.NoError(t, os.RemoveAll(filepath.Join(checkpoints, "tables")))
	for range 2 {
		require.ErrorContains(t, s.tryOpen(), "tables")
	}
	jobs, err := os.ReadDir(filepath.Join(checkpoints, "jobs"))
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(jobs, os.DirEntry.IsDir))
}
