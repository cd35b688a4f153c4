package console

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is an engine with its HTTP side.
type fixture struct {
	*Server
	t       *testing.T
	dir     string
	session *engine.Session
	client  *http.Client
}

// serve takes settings as key=value.
func serve(t *testing.T, settings ...string) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	cfg := engine.Config{DataDir: t.TempDir(), FileRoot: f.dir, Settings: config.Defaults(), Log: slog.New(slog.DiscardHandler)}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		_, err := cfg.Settings.Set(key, value, config.AtStartup)
		require.NoError(t, err)
	}
	e, err := engine.Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	f.Server, err = Listen(Config{Listen: "127.0.0.1:0", Settings: cfg.Settings, Users: e.Users(), Log: cfg.Log})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	f.Start(e)
	f.session = e.NewSession()
	return f
}

type discard struct{}

func (discard) Columns([]types.Column) error { return nil }
func (discard) Rows(*vector.Batch) error     { return nil }
func (discard) Complete(string) error        { return nil }
func (discard) Notice(*sqlerr.Error)         {}

func (f *fixture) run(text string) {
	f.t.Helper()
	require.NoError(f.t, f.session.Execute(f.t.Context(), text, discard{}))
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends a request such as "GET /" with headers such as "Host: name".
func (f *fixture) ask(request string, headers ...string) answer {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(f.t.Context(), method, f.URL()+path, nil)
	require.NoError(f.t, err)
	for _, header := range headers {
		switch name, value, _ := strings.Cut(header, ": "); name {
		case "Host":
			r.Host = value
		case "Login":
			user, password, _ := strings.Cut(value, " ")
			r.SetBasicAuth(user, password)
		default:
			r.Header.Set(name, value)
		}
	}
	response, err := f.client.Do(r)
	require.NoError(f.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (f *fixture) overview(job string) (o overview) {
	require.NoError(f.t, json.Unmarshal([]byte(f.ask("GET /api/jobs?job="+job).body), &o))
	return o
}
