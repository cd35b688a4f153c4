package process

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func TestServeHasAnHTTPSideUnlessItIsOff(t *testing.T) {
	t.Parallel()
	first, second := Serve(t, t.TempDir()), Serve(t, t.TempDir())
	require.NotEqual(t, first.Console(), second.Console())
	require.Equal(t, "ok\n", get(t, first.Console()+"/healthz"))
	first.Connect().Query("CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
	require.Contains(t, get(t, first.Console()+"/metrics"), `asof_job_state{job_name="v",state="running"} 1`)
	first.Terminate()

	off := Serve(t, t.TempDir(), "--http", "off")
	off.Terminate()
	require.NotContains(t, off.Stdout(), "console")
}

func TestServeRefusesAnHTTPAddressThatIsTakenOrOpenToAll(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for address, want := range map[string]string{taken.Addr().String(): "cannot serve HTTP", "0.0.0.0:0": "no password is set", "5455": "cannot listen"} {
		require.Contains(t, Run(t, 1, t.TempDir(), "serve", "--listen", "127.0.0.1:0", "--http", address).Stderr(), want)
	}
}
