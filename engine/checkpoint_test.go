package engine

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

// until repeats a query of one value until that contains want.
func (s *server) until(want, query string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		got := strings.Join(s.run("%s", query), ", ")
		if strings.Contains(got, want) || time.Now().After(deadline) {
			require.Contains(s.t, got, want, query)
			return
		}
	}
}

// The eager job is the clock: it checkpoints several times while the other must not.
func TestTheIntervalAndTheMinimumPauseHoldBackAllButAnAwaitedCheckpoint(t *testing.T) {
	for _, setting := range []string{"interval", "min-pause"} {
		t.Run(setting, func(t *testing.T) {
			s := newShop(t, "execution.checkpointing.interval=1 ms")
			s.run(`CREATE TABLE soon (id INT) WITH (connector = 'filesystem', path = 'soon', format = 'json');
				CREATE JOB eager AS INSERT INTO soon SELECT id FROM orders`)
			s.run("SET 'execution.checkpointing.%s' = '1 h'; CREATE JOB held AS %s", setting, enrich)
			s.order(1)
			require.Equal(t, "1 gold", s.output())
			for i, ids := range []string{"1, 2", "1, 2, 3", "1, 2, 3, 4"} {
				s.order(i + 2)
				s.until(ids[len(ids)-1:], "SELECT emitted FROM asof.jobs WHERE name = 'held'")
				s.until(ids, "SELECT id FROM soon ORDER BY id")
			}
			require.Equal(t, []string{"1 gold"}, s.run("SELECT * FROM out"))
			require.Equal(t, "1 gold, 2 gold, 3 gold, 4 gold", s.output())
		})
	}
}

// stallingFS holds up the data files of jobs' checkpoints, from when stalled is set until resume is closed.
type stallingFS struct {
	vfs.FS
	stalled atomic.Bool
	resume  chan struct{}
}

func (fs *stallingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if _, rest, _ := strings.Cut(name, "/checkpoints/jobs/"); strings.Contains(rest, "/data/") && fs.stalled.Load() {
		<-fs.resume
	}
	return fs.FS.Create(name, category)
}

func TestACheckpointIsAbortedAtItsTimeoutAndItsChangesGoIntoTheNext(t *testing.T) {
	dir, disk := t.TempDir(), &stallingFS{FS: vfs.Default, resume: make(chan struct{})}
	s := &server{t: t, config: Config{DataDir: dir + "/data", FileRoot: dir, FS: disk}}
	s.open("execution.checkpointing.interval=1 ms", "execution.checkpointing.data-inline-threshold=2kb")
	t.Cleanup(s.close)
	resume := sync.OnceFunc(func() { close(disk.resume) })
	defer resume()
	s.run("%s; SET execution.checkpointing.timeout = '1 s'; CREATE JOB j AS %s", shopTables, enrich)

	disk.stalled.Store(true)
	s.run("INSERT INTO tiers VALUES (3, '%s', '2026-01-01')", strings.Repeat("x", 3000))
	s.until("it took longer than execution.checkpointing.timeout, which is 1 s", "SELECT last_error FROM asof.jobs")
	require.Equal(t, []string{"running"}, s.run("SELECT state FROM asof.jobs"))
	resume()
	s.run("FLUSH")
	s.crash()
	s.open()
	s.run("INSERT INTO orders VALUES (1, 3, '2026-02-01')")
	require.Equal(t, "1 "+strings.Repeat("x", 3000), s.output())
}
