package console

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/sql/sqlerr"
)

var privatePaths = []string{"/", "/main.js", "/metrics", "/api/jobs"}

func TestOnlyReadingRequestsForThisServerAreAnswered(t *testing.T) {
	f := serve(t, "http.allowed-hosts=Asof.example, other.example:80")
	for status, cases := range map[int][][]string{
		http.StatusOK: {
			{}, {"Host: localhost:9"}, {"Host: [::1]:5455"}, {"Host: ASOF.example."}, {"Host: other.example:443"},
			{"Origin: " + f.URL(), "Sec-Fetch-Site: same-origin"}, {"Sec-Fetch-Site: none"},
		},
		http.StatusMisdirectedRequest: {{"Host: stranger.example"}, {"Host: localhost.example"}, {"Host: 127.0.0.1.example"}, {"Host: sub.asof.example"}},
		http.StatusForbidden: {
			{"Origin: http://stranger.example"}, {"Origin: null"}, {"Origin: http://127.0.0.1:1"},
			{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"}, {"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe"},
		},
	} {
		for _, headers := range cases {
			for _, path := range append(privatePaths, "/healthz") {
				a := f.ask("GET "+path, headers...)
				assert.Equal(t, status, a.status, "%s %q", path, headers)
				assert.Equal(t, contentPolicy, a.header.Get("Content-Security-Policy"))
				assert.Equal(t, "nosniff", a.header.Get("X-Content-Type-Options"))
			}
		}
	}
	require.Contains(t, f.ask("GET /", "Host: stranger.example").body, "http.allowed-hosts")
	link := []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}
	require.Equal(t, http.StatusOK, f.ask("GET /", link...).status)
	require.Equal(t, http.StatusForbidden, f.ask("GET /api/jobs", link...).status)
	for _, method := range []string{"POST", "PUT", "DELETE", "OPTIONS"} {
		require.Equal(t, http.StatusMethodNotAllowed, f.ask(method+" /api/jobs").status)
	}
	require.Equal(t, http.StatusNotFound, f.ask("GET /server.go").status)
}

func TestALoginIsNeededOnceThereAreUsers(t *testing.T) {
	f := serve(t)
	f.run("CREATE USER root SUPERUSER PASSWORD 'r'; CREATE USER ada PASSWORD 'a'")
	for _, path := range privatePaths {
		for _, login := range [][]string{nil, {"Login: ada r"}, {"Login: ada "}, {"Login: nobody a"}} {
			a := f.ask("GET "+path, login...)
			require.Equal(t, http.StatusUnauthorized, a.status, "%s %q", path, login)
			require.Contains(t, a.header.Get("WWW-Authenticate"), "Basic")
		}
		require.Equal(t, http.StatusOK, f.ask("GET "+path, "Login: ada a").status)
	}
	require.Equal(t, "ok\n", f.ask("GET /healthz").body)
	f.run("DROP USER ada")
	require.Equal(t, http.StatusUnauthorized, f.ask("GET /", "Login: ada a").status)
}

func TestNobodyIsLetInFromOutsideWithoutUsers(t *testing.T) {
	cfg := Config{Listen: "0.0.0.0:0", Settings: config.Defaults(), Users: new(auth.Users)}
	_, err := Listen(cfg)
	require.Equal(t, sqlerr.InvalidAuthorization, sqlerr.From(err).Code)

	w := httptest.NewRecorder()
	newGuard(cfg, nil, true).loggedIn(http.NotFoundHandler()).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	require.Equal(t, http.StatusUnauthorized, w.Code)
}

func TestACertificateTurnsOnHTTPS(t *testing.T) {
	id := keystoretest.New(t, "127.0.0.1", nil)
	pair := filepath.Join(t.TempDir(), "pair.pem")
	require.NoError(t, os.WriteFile(pair, []byte(id.CertificatePEM()+id.KeyPEM(t)), 0o600))
	f := serve(t, "tls.certificate="+pair, "tls.key="+pair)
	roots := x509.NewCertPool()
	roots.AddCert(id.Certificate)
	f.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	require.True(t, strings.HasPrefix(f.URL(), "https://"))
	require.Equal(t, "ok\n", f.ask("GET /healthz").body)
	require.Equal(t, http.StatusMisdirectedRequest, f.ask("GET /healthz", "Host: stranger.example").status)

	// The server answers 400 and hangs up, which may overtake the answer.
	if plain, err := f.client.Get(strings.Replace(f.URL(), "https", "http", 1) + "/healthz"); err == nil {
		defer plain.Body.Close()
		require.Equal(t, http.StatusBadRequest, plain.StatusCode)
	}
}

func TestTheNamesInTheCertificateAreOurs(t *testing.T) {
	g := guard{tls: &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return &tls.Certificate{Leaf: &x509.Certificate{DNSNames: []string{"*.asof.example"}}}, nil
	}}}
	require.True(t, g.ours("one.asof.example"))
	require.False(t, g.ours("asof.example"))
	require.False(t, g.ours(""))
}
