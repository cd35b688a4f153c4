package wire

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/sql/sqlerr"
)

// serveUsers is serveEngine with the administrator asof. It returns how to log in.
func serveUsers(t *testing.T) func(user string, parameters ...string) *client {
	s := settingsOf(t)
	e, err := engine.Open(t.Context(), engine.Config{DataDir: "/data", FS: vfs.NewMem(), FileRoot: t.TempDir(), Settings: s, FirstPassword: "pencil"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	server, err := Listen(Config{Listen: "127.0.0.1:0", Settings: s, Log: slog.New(slog.DiscardHandler), Users: e.Users()})
	require.NoError(t, err)
	server.Start(func(user auth.User) Session { return e.SessionOf(user) })
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return func(user string, parameters ...string) *client {
		cfg, err := pgx.ParseConfig("postgres://" + user + ":pencil@" + server.Addr() + "/asof?sslmode=disable")
		require.NoError(t, err)
		for _, parameter := range parameters {
			name, value, _ := strings.Cut(parameter, "=")
			cfg.RuntimeParams[name] = value
		}
		c := &client{t: t}
		cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Message) }
		c.Conn, err = pgx.ConnectConfig(t.Context(), cfg)
		require.NoError(t, err)
		return c
	}
}

func (c *client) setting(key string) (value string) {
	require.NoError(c.t, c.QueryRow(c.t.Context(), "SELECT current_setting($1)", key).Scan(&value))
	return value
}

func TestStartupParametersAreSettings(t *testing.T) {
	logIn := serveUsers(t)
	c := logIn("asof", `options=-c statement_timeout=1min --application-name=lost -cpipeline.name=it's\ mine --execution.batch-size=7`,
		"application_name=app", "timezone=utc", "DateStyle=ISO", "integer_datetimes=on")
	require.Empty(t, c.notices)
	for key, want := range map[string]string{"statement_timeout": "1 min", "application_name": "app", "pipeline.name": "it's mine", "execution.batch-size": "7"} {
		require.Equal(t, want, c.setting(key))
	}
	for _, parameter := range []string{"TimeZone=Asia/Tokyo", "nothing=1", "options=-x", "options=-c", "limits.connections=1"} {
		name, _, _ := strings.Cut(parameter, "=")
		require.Equal(t, []string{`connection parameter "` + name + `" has no effect`}, logIn("asof", parameter).notices)
	}
}

func TestReadOnlyUserWritesByNoPartOfTheProtocol(t *testing.T) {
	logIn := serveUsers(t)
	admin := logIn("asof")
	admin.run(`CREATE USER ada SUPERUSER PASSWORD 'pencil'; CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1);
		CREATE TABLE f (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json')`)
	early := logIn("ada")
	_, err := early.Prepare(t.Context(), "write", "DELETE FROM t WHERE n = $1")
	require.NoError(t, err)
	admin.run("ALTER USER ada NOSUPERUSER")
	requireCode(t, sqlerr.InsufficientPrivilege, early.try("write", 1))

	ada := logIn("ada", "options=-c execution.batch-size=7 -c default_transaction_read_only=off")
	require.Equal(t, []string{`connection parameter "execution.batch-size" has no effect`}, ada.notices)
	require.Equal(t, "off", ada.setting("is_superuser"))
	const hinted = "SELECT * FROM f /*+ OPTIONS('path' = 'other') */"
	for _, text := range []string{
		"COPY t FROM STDIN", "COPY (" + hinted + ") TO STDOUT", "BEGIN; DECLARE c CURSOR FOR " + hinted, "BEGIN READ WRITE; INSERT INTO t VALUES (2)",
	} {
		requireCode(t, sqlerr.InsufficientPrivilege, ada.try(text))
		ada.run("ROLLBACK")
	}
	for _, text := range []string{hinted, "UPDATE t SET n = $1", "EXPLAIN " + hinted} {
		_, err = ada.Prepare(t.Context(), "", text)
		requireCode(t, sqlerr.InsufficientPrivilege, err)
	}
	ada.run("BEGIN; DECLARE c CURSOR FOR SELECT n FROM t; FETCH 1 FROM c; COMMIT")
	tag, err := ada.PgConn().CopyTo(t.Context(), io.Discard, "COPY t TO STDOUT")
	require.NoError(t, err)
	require.EqualValues(t, 1, tag.RowsAffected())

	var name string
	require.NoError(t, ada.QueryRow(t.Context(), "SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND atttypid = $2::oid", "t", 23).Scan(&name))
	require.Equal(t, "n", name)
}
