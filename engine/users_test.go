package engine

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

// as returns the server with the session of another user.
func (s *server) as(name, password string) *server {
	user, ok := s.engine.Users().Check(name, password)
	require.True(s.t, ok, "%s cannot log in", name)
	return &server{t: s.t, engine: s.engine, session: s.engine.SessionOf(user)}
}

func (s *server) refuses(code sqlerr.Code, format string, args ...any) (message string) {
	_, err := s.try(format, args...)
	require.Error(s.t, err, format)
	require.Equal(s.t, code, sqlerr.From(err).Code, "%s: %v", format, err)
	return sqlerr.OneLine(err)
}

func TestUsersOutliveTheDataDirectoryAsVerifiers(t *testing.T) {
	dir := t.TempDir()
	s := &server{t: t, config: Config{DataDir: dir + "/data", FirstPassword: "first-password"}}
	s.open("execution.checkpointing.dir=" + dir + "/checkpoints")
	const script = "CREATE USER ada PASSWORD 'second-password'"
	require.NoError(t, s.session.RunScript(t.Context(), script, new(results)))
	require.NoError(t, s.session.RunScript(t.Context(), script, new(results)))
	s.run("ALTER USER asof PASSWORD 'third-password'")
	s.close()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		require.NotContains(t, string(data), "-password", path)
		return err
	}))

	require.NoError(t, os.RemoveAll(dir+"/data"))
	s.open("execution.checkpointing.dir=" + dir + "/checkpoints")
	defer s.close()
	_, ok := s.engine.Users().Check("asof", "first-password")
	require.False(t, ok, "the first password applies only once")
	s.as("asof", "third-password")
	require.Equal(t, []string{"ada f", "asof t"}, s.as("ada", "second-password").run("SELECT * FROM asof.users"))
}

func TestReadOnlyUserChangesNothingAndSeesNoSecret(t *testing.T) {
	s := newServer(t, t.TempDir(), "s3.secret-key=hidden-key")
	defer s.close()
	s.run(`CREATE USER root SUPERUSER PASSWORD 'r'; CREATE USER ada PASSWORD 'a';
		CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW v AS SELECT n FROM t;
		CREATE TABLE sink (n INT) WITH ('connector' = 'blackhole');
		CREATE TABLE files (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
		CREATE TABLE pg (n INT) WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://127.0.0.1/db', 'table-name' = 't',
			'username' = 'u', 'password' = 'hidden-password')`)
	ada := s.as("ada", "a")
	const hinted = "files /*+ OPTIONS('path' = 'other') */"
	for _, statement := range []string{
		"INSERT INTO t VALUES (2)", "UPDATE t SET n = 2", "DELETE FROM t", "INSERT INTO sink SELECT n FROM t", "DROP TABLE t CASCADE",
		"CREATE TABLE u (n INT)", "CREATE TEMPORARY TABLE u (n INT)", "CREATE VIEW u AS SELECT 1", "CREATE MATERIALIZED VIEW u AS SELECT n FROM t",
		"CREATE JOB j AS INSERT INTO sink SELECT n FROM t", "EXECUTE STATEMENT SET BEGIN INSERT INTO sink SELECT n FROM t",
		"PAUSE JOB v", "RESUME JOB v", "STOP JOB v", "CREATE SAVEPOINT FOR JOB v", "PURGE DEAD LETTERS FOR JOB v", "FLUSH",
		"CREATE USER eve PASSWORD 'e'", "ALTER USER ada SUPERUSER", "ALTER USER CURRENT_USER PASSWORD 'b'", "DROP USER root",
		"SET parallelism.default = 1024", "SET 'state.savepoints.dir' = 'x'", "SET 'EXECUTION.state-recovery.path' = 'x'",
		"SELECT * FROM " + hinted, "EXPLAIN SELECT * FROM " + hinted, "SELECT (SELECT max(n) FROM " + hinted + ")",
		"WITH w AS (SELECT * FROM " + hinted + ") SELECT 1 UNION SELECT n FROM w", "SELECT 1; DELETE FROM t",
	} {
		ada.refuses(sqlerr.InsufficientPrivilege, "%s", statement)
	}
	require.Equal(t, []string{"1", "1"}, ada.run("SET application_name = 'a'; RESET ALL; SELECT n FROM t; SELECT n FROM v"))
	shown := ada.run("SHOW CREATE TABLE pg; SHOW ALL; SHOW s3.secret-key; SELECT * FROM asof.settings; EXPLAIN SELECT * FROM pg; SHOW JOBS; SHOW TABLES")
	for _, row := range shown {
		require.NotContains(t, row, "hidden-")
	}
}

func TestOpenSessionsFollowTheirUser(t *testing.T) {
	s := newServer(t, t.TempDir())
	defer s.close()
	s.run("CREATE USER root SUPERUSER PASSWORD 'r'; CREATE USER ada SUPERUSER PASSWORD 'a'")
	ada := s.as("ada", "a")
	ada.run("CREATE TABLE t (n INT); ALTER USER CURRENT_USER NOSUPERUSER")
	ada.refuses(sqlerr.InsufficientPrivilege, "DROP TABLE t")
	s.run("DROP USER ada; CREATE USER ada SUPERUSER PASSWORD 'b'")
	ada.refuses(sqlerr.InvalidAuthorization, "SELECT 1")
}

func TestErrorsDoNotQuoteAUsersPassword(t *testing.T) {
	s := newServer(t, t.TempDir())
	defer s.close()
	for _, text := range []string{
		"CREATE USER ada PASSWORD hunter2", `ALTER USER ada WITH PASSWORD "hunter2"`, "CREATE USER ada PASSWORD 'it'hunter2''",
		"CREATE USER ada\nPASSWORD\n'hunter2' hunter2", "CREATE USER ada PASWORD 'hunter2'", "CREATE USER ada PASSWORD 'hunter2",
	} {
		require.NotContains(t, s.refuses(sqlerr.SyntaxError, "%s", text), "hunter2")
		shown, _ := MaskScript(text, 0)
		require.NotContains(t, shown, "hunter2")
	}
}
