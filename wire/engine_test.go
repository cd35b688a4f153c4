package wire

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/engine"
)

// serveEngine is serve with a real engine, on a disk in memory.
func serveEngine(t testing.TB, settings ...string) *fixture {
	s := settingsOf(t, settings...)
	e, err := engine.Open(t.Context(), engine.Config{DataDir: "/data", FS: vfs.NewMem(), Settings: s})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	server, err := Listen(Config{Listen: "127.0.0.1:0", Settings: s, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	server.Start(func(auth.User) Session { return e.NewSession() })
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return &fixture{Server: server, t: t}
}

// client is pgx with its default settings.
type client struct {
	*pgx.Conn
	t       testing.TB
	notices []string
}

func (f *fixture) client(statements ...string) *client {
	cfg, err := pgx.ParseConfig(f.url("sslmode=disable"))
	require.NoError(f.t, err)
	c := &client{t: f.t}
	cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Message) }
	c.Conn, err = pgx.ConnectConfig(f.t.Context(), cfg)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = c.Close(context.Background()) })
	for _, text := range statements {
		c.run(text)
	}
	return c
}

func (c *client) try(text string, args ...any) error {
	_, err := c.Exec(c.t.Context(), text, args...)
	return err
}

func (c *client) run(text string, args ...any) (tag string) {
	c.t.Helper()
	result, err := c.Exec(c.t.Context(), text, args...)
	require.NoError(c.t, err, text)
	return result.String()
}

// rows gives a result as text: a comma between values and a space between rows.
func (c *client) rows(text string, args ...any) string {
	c.t.Helper()
	rows, err := c.Query(c.t.Context(), text, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, args...)...)
	require.NoError(c.t, err, text)
	var lines []string
	for rows.Next() {
		var values []string
		for _, v := range rows.RawValues() {
			if v == nil {
				v = []byte("NULL")
			}
			values = append(values, string(v))
		}
		lines = append(lines, strings.Join(values, ","))
	}
	require.NoError(c.t, rows.Err(), text)
	return strings.Join(lines, " ")
}

func (c *client) status() string { return string(c.PgConn().TxStatus()) }

const (
	createAccounts = "CREATE TABLE accounts (id bigint PRIMARY KEY, name text, balance numeric(12,2))"
	fillAccounts   = "INSERT INTO accounts VALUES (1, 'ann', 10), (2, 'bo', 20), (3, 'cy', 30)"
	allAccounts    = "SELECT id, name FROM accounts ORDER BY id"
	// A table whose scan takes far longer than any test.
	createEndless = "CREATE TABLE endless (n bigint) WITH (connector = 'datagen', 'number-of-rows' = '9000000000000', 'rows-per-second' = '100000')"
	neverEnds     = "SELECT n FROM endless WHERE n IS NULL"
)
