package process

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestServeRefusesToListenBeyondLoopbackWithoutAPassword(t *testing.T) {
	t.Parallel()
	// The test holds the port, so the server could not bind it even if it tried.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer held.Close()
	p := Run(t, 1, t.TempDir(), "serve", "--listen", fmt.Sprint("0.0.0.0:", held.Addr().(*net.TCPAddr).Port))
	require.Regexp(t, `(?s)refusing to listen.*ASOF_PASSWORD`, p.Stderr())
}

func TestFirstPasswordIsAskedForAndCanBeReplacedOffline(t *testing.T) {
	dir := directory(t, "reset.sql", "ALTER USER asof PASSWORD 'second-password'")
	t.Setenv("ASOF_PASSWORD", "")
	require.Contains(t, Run(t, 2, dir, "serve", "--listen", "127.0.0.1:0").Stderr(), "ASOF_PASSWORD cannot be empty")
	t.Setenv("ASOF_PASSWORD", "first-password")
	logIn := func(p *Process, password string) error {
		conn, err := pgconn.Connect(t.Context(), "postgres://asof:"+password+"@"+p.Addr+"/asof?sslmode=disable")
		if err == nil {
			t.Cleanup(func() { _ = conn.Conn().Close() })
		}
		return err
	}
	p := Serve(t, dir)
	require.NoError(t, logIn(p, "first-password"))
	p.Terminate()

	Run(t, 0, dir, "run", "--data-dir", "asof-data", "reset.sql")
	p = Serve(t, dir, "--log-format", "json")
	require.ErrorContains(t, logIn(p, "first-password"), "28P01")
	require.NoError(t, logIn(p, "second-password"))
	p.Terminate()

	require.NotContains(t, p.Stderr(), "-password")
	var messages []string
	for line := range strings.Lines(p.Stderr()) {
		var entry struct{ Msg, Error string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		messages = append(messages, entry.Msg+": "+entry.Error)
	}
	require.Regexp(t, `ASOF_PASSWORD is ignored.*serving SQL.*password authentication failed for user "asof".*stopping.*stopped: $`, strings.Join(messages, "|"))
}
