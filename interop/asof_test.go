//go:build interop

package interop

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sqltests/process"
)

// checkpointInterval is short, so that a kill often falls inside a checkpoint.
const checkpointInterval = 250 * time.Millisecond

func TestMain(m *testing.M) { process.Main(m) }

// A server is asof serve on one data directory, across restarts.
type server struct {
	*process.Process
	dir string
}

func startServer(t *testing.T) *server {
	s := &server{dir: t.TempDir()}
	s.start(t)
	return s
}

// start starts a new process once the last one has ended.
func (s *server) start(t *testing.T) {
	s.Process = process.Serve(t, s.dir,
		"--set", fmt.Sprintf("execution.checkpointing.interval=%dms", checkpointInterval.Milliseconds()))
}

// run returns what psql prints for a script, which must succeed.
func (s *server) run(t *testing.T, script string) string {
	t.Helper()
	printed, err := psql(t, s.Addr, script)
	require.NoError(t, err, printed)
	return printed
}
