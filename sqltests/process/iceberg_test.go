package process

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const icebergTables = `
	CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = 'lake', 'streaming' = 'true');
	CREATE TABLE copied (n BIGINT) WITH ('connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = 'lake', 'sink.commit-interval' = '1 h')`

// startNumbers returns a directory with a table of one file, and another server that looks at it.
func startNumbers(t *testing.T, rows int) (dir string, observer *Client) {
	dir = t.TempDir()
	observer = Serve(t, t.TempDir(), "--file-root", dir).Connect()
	observer.Query(icebergTables + fmt.Sprintf(`; INSERT INTO numbers SELECT n FROM generate_series(1, %d) AS g(n)`, rows))
	require.Len(t, names(t, filepath.Join(dir, "lake/default_database/numbers/data")), 1)
	return dir, observer
}

func requireCopied(t *testing.T, observer *Client, rows int) {
	t.Helper()
	require.Equal(t, []string{fmt.Sprintf("%[1]d %[1]d 1 %[1]d", rows)}, observer.Query(`SELECT count(*), count(DISTINCT n), min(n), max(n) FROM copied`))
}

func TestKillInsideAnIcebergSplitLosesAndRepeatsNothing(t *testing.T) {
	const rows = 400_000
	r := seeded(t)
	dir, observer := startNumbers(t, rows)
	// So small an outbox makes the job commit every few batches.
	settings := []string{"--set", "execution.outbox.max-size=32kb"}
	p := Serve(t, dir, settings...)
	p.Connect().Query(icebergTables + `; CREATE JOB copying AS INSERT INTO copied SELECT * FROM numbers`)
	versions := func() int {
		found, err := filepath.Glob(filepath.Join(dir, "lake/default_database/copied/metadata/v*.metadata.json"))
		require.NoError(t, err)
		return len(found)
	}
	inside := 0
	for before := 1; inside < 5; before = versions() {
		until(t, "a commit", func() bool { return versions() > before })
		linger(r, 10*time.Millisecond)
		p.Kill()
		copied, err := strconv.Atoi(observer.Query(`SELECT count(*) FROM copied`)[0])
		require.NoError(t, err)
		p = Serve(t, dir, settings...)
		if copied >= rows/2 {
			break
		}
		inside++
	}
	require.Positive(t, inside, "no kill came in the first half of the file")
	p.Connect().Query(`FLUSH`)
	requireCopied(t, observer, rows)
}

func TestKillBetweenACheckpointAndItsIcebergCommitLosesAndRepeatsNothing(t *testing.T) {
	dir, observer := startNumbers(t, 100)
	p := Serve(t, dir, "--set", "execution.checkpointing.interval=10ms")
	c := p.Connect()
	c.Query(icebergTables + `; CREATE JOB copying AS INSERT INTO copied SELECT * FROM numbers /*+ OPTIONS('monitor-interval' = '10 ms') */`)
	held := "0"
	awaitMoreOutput := func() {
		before := held
		until(t, "a checkpoint with more output", func() bool {
			held = c.Query(`SELECT max(outbox_bytes) FROM asof.checkpoints WHERE job = 'copying'`)[0]
			return held != before && held != "NULL"
		})
	}
	awaitMoreOutput()
	observer.Query(`INSERT INTO numbers SELECT n FROM generate_series(101, 200) AS g(n)`)
	awaitMoreOutput()
	p.Kill()
	require.Equal(t, []string{"0"}, observer.Query(`SELECT count(*) FROM copied`))

	p = Serve(t, dir)
	p.Connect().Query(`FLUSH`)
	requireCopied(t, observer, 200)
	require.Len(t, names(t, filepath.Join(dir, "lake/default_database/copied/data")), 1, "both epochs go into one file")

	// A clean stop does not wait out the interval either.
	p.Terminate()
	observer.Query(`INSERT INTO numbers VALUES (201)`)
	p = Serve(t, dir)
	c = p.Connect()
	until(t, "a checkpoint with output", func() bool {
		latest := c.Query(`SELECT outbox_bytes FROM asof.checkpoints WHERE job = 'copying' ORDER BY id DESC LIMIT 1`)
		return len(latest) > 0 && latest[0] != "0"
	})
	p.Terminate()
	requireCopied(t, observer, 201)
}
