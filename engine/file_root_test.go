package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestNoPathLeavesTheFileRootOrEntersTheServersFiles(t *testing.T) {
	top := t.TempDir()
	root := top + "/root"
	for _, name := range []string{"outside/a", "root/a", "root/key.pem"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o700))
		require.NoError(t, os.WriteFile(top+"/"+name, []byte(name+"\n"), 0o600))
	}
	s := newServer(t, root, "tls.key="+root+"/key.pem")
	defer s.close()
	s.run(`CREATE TABLE f (line TEXT) WITH ('connector' = 'filesystem', 'path' = '.', 'format' = 'raw');
		CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS SELECT n FROM t`)
	require.Equal(t, []string{"root/a", "root/a"}, s.run("SELECT * FROM f; SELECT * FROM f /*+ OPTIONS('path' = '**') */"))

	require.NoError(t, os.Symlink("../outside", root+"/out"))
	require.NoError(t, os.Symlink("data", root+"/in"))
	s.refuses(sqlerr.InsufficientPrivilege, "SELECT * FROM f /*+ OPTIONS('path' = 'o*/a') */")
	for _, path := range []string{"../outside", top + "/outside", "file://" + top + "/outside", "out", "out/new", "data", "data/state-cache", "in/new", "key.pem"} {
		for _, statement := range []string{
			"SELECT * FROM f /*+ OPTIONS('path' = '%s') */",
			"SELECT * FROM f /*+ OPTIONS('path' = '%s/*') */",
			"INSERT INTO f /*+ OPTIONS('path' = '%s') */ VALUES ('x')",
			"SET execution.checkpointing.savepoint-dir = '%s'; CREATE SAVEPOINT FOR JOB v",
			"SET execution.state-recovery.path = '%s'; CREATE MATERIALIZED VIEW w AS SELECT n FROM t",
		} {
			s.run("RESET ALL")
			s.refuses(sqlerr.InsufficientPrivilege, statement, path)
		}
	}
	entries, err := os.ReadDir(top + "/outside")
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestLinkInsideASavepointIsNotFollowedOut(t *testing.T) {
	outside := t.TempDir()
	s := newServer(t, t.TempDir(), "execution.checkpointing.data-inline-threshold=0")
	defer s.close()
	s.run(`CREATE TABLE t (n INT) APPEND ONLY; INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW v AS SELECT n FROM t;
		SET execution.checkpointing.savepoint-dir = 'saved'`)
	savepoint := s.run("CREATE SAVEPOINT FOR JOB v")[0]
	require.NoError(t, os.Rename(savepoint+"/data", outside+"/data"))
	require.NoError(t, os.Symlink(outside+"/data", savepoint+"/data"))
	s.run("SET execution.state-recovery.path = '%s'; SET execution.state-recovery.claim-mode = CLAIM", savepoint)
	s.refuses(sqlerr.InsufficientPrivilege, "CREATE MATERIALIZED VIEW w AS SELECT n FROM t")
	entries, err := os.ReadDir(outside + "/data")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
}
