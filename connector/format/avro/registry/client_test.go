package registry_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/avro/registry"
	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	first = registry.ID{0, 0, 0, 0, 1}
	guid  = registry.ID{1, 0xab}
)

const password = "s3cr:t,word"

var basic = "Basic " + base64.StdEncoding.EncodeToString([]byte("ada:"+password))

func start(t *testing.T, opts ...srfake.Option) *srfake.Registry {
	r := srfake.New(opts...)
	t.Cleanup(r.Close)
	r.SeedSchema("s", 1, 1, sr.Schema{Schema: `"int"`})
	return r
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, opts connector.Options) *registry.Client {
	_, err := opts.Check(registry.Options)
	require.NoError(t, err)
	c, err := registry.New(opts, "avro.", connector.Env{})
	require.NoError(t, err)
	return c
}

func fetch(t *testing.T, opts connector.Options) error {
	texts, err := open(t, opts).Fetch(first)
	if err == nil {
		assert.Equal(t, []string{`"int"`}, texts)
	}
	return err
}

func withUser(address string) string {
	return strings.Replace(address, "://", "://ada:"+url.QueryEscape(password)+"@", 1)
}

func assertKeepsSecrets(t *testing.T, err error) {
	for _, secret := range []string{"s3cr", "ada", basic[6:]} {
		assert.NotContains(t, sqlerr.OneLine(err), secret)
	}
}

func TestCredentialsMayBeSpelledInEveryWayThatFlinkTakes(t *testing.T) {
	address, info := start(t, srfake.WithAuth(basic)).URL(), "ada:"+password
	for _, opts := range []connector.Options{
		{"url": address, "basic-auth.credentials-source": "USER_INFO", "basic-auth.user-info": info},
		{"schema-registry.url": address, "basic-auth.user-info": info, "properties.basic.auth.user.info": "out:ranked"},
		{"url": address, "properties.schema.registry.basic.auth.user.info": info},
		{"url": address, "properties": "basic.auth.credentials.source:USER_INFO, basic.auth.user.info: '" + info + "'"},
		{"url": withUser(address)},
	} {
		assert.NoError(t, fetch(t, opts), opts)
	}
	address = start(t, srfake.WithAuth("Bearer abc")).URL()
	assert.NoError(t, fetch(t, connector.Options{"url": address, "bearer-auth.credentials-source": "STATIC_TOKEN", "bearer-auth.token": "abc"}))
	assert.True(t, sqlerr.NeedsPerson(fetch(t, connector.Options{"url": address, "bearer-auth.token": "other"})))
}

func TestATokenMayComeFromAnIssuer(t *testing.T) {
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "ada" || secret != "s3cr" || r.FormValue("scope") != "read" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
			return
		}
		fmt.Fprint(w, `{"access_token":"issued","token_type":"Bearer","expires_in":600}`)
	})
	r := start(t, srfake.WithAuth("Bearer issued"))
	r.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, "lsrc-1", r.Header.Get("target-sr-cluster"))
		return false
	})
	opts := connector.Options{
		"url": r.URL(), "bearer-auth.credentials-source": "OAUTHBEARER", "properties.bearer.auth.issuer.endpoint.url": issuer,
		"properties.bearer.auth.client.id": "ada", "properties.bearer.auth.client.secret": "s3cr",
		"properties.bearer.auth.scope": "read", "properties.bearer.auth.logical.cluster": "lsrc-1",
	}
	require.NoError(t, fetch(t, opts))
	opts["properties.bearer.auth.client.secret"] = "s3cr, but wrong"
	err := fetch(t, opts)
	assert.Equal(t, sqlerr.InvalidAuthorization, sqlerr.From(err).Code)
	assert.ErrorContains(t, err, "invalid_client")
	assertKeepsSecrets(t, err)
}

func TestEachFailureHasItsSortAndShowsNoCredential(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   sqlerr.Code
	}{
		{500, `{"error_code":50001,"message":"store failed for ` + password + ` in ` + basic + `"}`, sqlerr.ConnectionFailure},
		{503, `<html>ada:` + password, sqlerr.ConnectionFailure},
		{429, ``, sqlerr.ConnectionFailure},
		{401, `{"error_code":401,"message":"ada is unknown"}`, sqlerr.InvalidAuthorization},
		{403, `{"error_code":40301,"message":"ada is denied"}`, sqlerr.InvalidAuthorization},
		{404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, sqlerr.ObjectNotInPrerequisiteState},
		{404, `<html>`, sqlerr.ObjectNotInPrerequisiteState},
		{200, `<html>`, sqlerr.ObjectNotInPrerequisiteState},
		{200, `{}`, sqlerr.ObjectNotInPrerequisiteState},
		{404, `{"error_code":40403,"message":"Schema not found"}`, sqlerr.UndefinedObject},
		{200, `{"schema":"message M {}","schemaType":"PROTOBUF"}`, sqlerr.DataException},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		for _, id := range []registry.ID{first, guid} {
			_, err := open(t, connector.Options{"url": withUser(address)}).Fetch(id)
			require.Error(t, err)
			assert.Equal(t, c.want, sqlerr.From(err).Code, "%d %s: %v", c.status, c.body, err)
			assertKeepsSecrets(t, err)
		}
	}
}

func TestARegistryFromBeforeGUIDsKnowsNone(t *testing.T) {
	r := start(t)
	r.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "guids") {
			http.NotFound(w, r)
			return true
		}
		return false
	})
	_, err := open(t, connector.Options{"url": r.URL()}).Fetch(guid)
	assert.EqualError(t, err, "the schema registry does not know schema ab000000-0000-0000-0000-000000000000")
}

func TestTheNextURLIsTriedInAnOutage(t *testing.T) {
	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	failing := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	assert.NoError(t, fetch(t, connector.Options{"url": dropping + ", " + failing + "," + start(t).URL()}))
	err := fetch(t, connector.Options{"url": withUser(dropping)})
	assert.True(t, sqlerr.Transient(err), err)
	assertKeepsSecrets(t, err)
}

func TestRequestsMayGoThroughAProxy(t *testing.T) {
	behind := serve(t, http.NotFound)
	proxy, err := url.Parse(serve(t, start(t).Handler().ServeHTTP))
	require.NoError(t, err)
	assert.NoError(t, fetch(t, connector.Options{"url": behind, "properties.proxy.host": proxy.Hostname(), "properties.proxy.port": proxy.Port()}))
}

func TestBothSidesOfTLSAreChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(start(t).Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	// The server's own certificate does for the client's too.
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	trusted, own := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "client.pem")
	require.NoError(t, os.WriteFile(trusted, certificate, 0o600))
	require.NoError(t, os.WriteFile(own, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...), 0o600))

	opts := connector.Options{"url": server.URL}
	err = fetch(t, opts)
	assert.True(t, sqlerr.NeedsPerson(err), err)
	assert.Contains(t, sqlerr.OneLine(err), "avro.ssl.truststore.location")
	opts["ssl.truststore.location"] = trusted + ".missing"
	assert.True(t, sqlerr.NeedsPerson(fetch(t, opts)))
	opts["ssl.truststore.location"] = trusted
	assert.Error(t, fetch(t, opts))
	opts["properties.schema.registry.ssl.keystore.location"] = own
	assert.NoError(t, fetch(t, opts))
}

func TestRegistering(t *testing.T) {
	r := start(t)
	number, err := open(t, connector.Options{"url": r.URL()}).Register("new", `"long"`)
	require.NoError(t, err)
	assert.EqualValues(t, 2, number)

	refusal := 0
	r.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if refusal != 0 && strings.HasSuffix(r.URL.Path, "/versions") {
			w.WriteHeader(refusal)
			fmt.Fprintf(w, `{"error_code":%d,"message":"READER_FIELD_MISSING_DEFAULT_VALUE"}`, refusal)
			return true
		}
		return false
	})
	_, err = open(t, connector.Options{"url": r.URL(), "properties.auto.register.schemas": "false"}).Register("new", `"string"`)
	assert.True(t, sqlerr.NeedsPerson(err), err)

	refusal = http.StatusConflict
	_, err = open(t, connector.Options{"url": r.URL()}).Register("new", `"string"`)
	assert.True(t, sqlerr.NeedsPerson(err), err)
	assert.Regexp(t, `subject "new".*READER_FIELD_MISSING_DEFAULT_VALUE.*'avro.schema'`, sqlerr.OneLine(err))

	refusal = http.StatusForbidden
	number, err = open(t, connector.Options{"url": r.URL()}).Register("new", `"long"`)
	require.NoError(t, err)
	assert.EqualValues(t, 2, number)
	_, err = open(t, connector.Options{"url": r.URL()}).Register("new", `"string"`)
	assert.Equal(t, sqlerr.InvalidAuthorization, sqlerr.From(err).Code)
}

func TestBadOptionsAreNamedButNotShown(t *testing.T) {
	const address = "http://127.0.0.1:1"
	for _, c := range []struct {
		opts connector.Options
		want string
	}{
		{connector.Options{"url": "ada:s3cr@127.0.0.1:1"}, "'avro.url'"},
		{connector.Options{"url": "http://ada:s3cr%zz@127.0.0.1"}, "'avro.url'"},
		{connector.Options{"url": "http://ada:1/s3cr@127.0.0.1"}, "'avro.url'"},
		{connector.Options{"url": "http://ada:1,s3cr@127.0.0.1"}, "'avro.url'"},
		{connector.Options{"url": address, "basic-auth.user-info": "s3cr"}, "'user:password'"},
		{connector.Options{"url": address, "basic-auth.credentials-source": "USER_INFO"}, "missing option 'avro.basic-auth.user-info'"},
		{connector.Options{"url": address, "basic-auth.user-info": "ada:s3cr", "bearer-auth.token": "s3cr"}, "cannot be used together"},
		{connector.Options{"url": address, "bearer-auth.token": "s3cr\n"}, "line break"},
		{connector.Options{"url": address, "bearer-auth.credentials-source": "OAUTHBEARER"}, "issuer.endpoint.url"},
		{connector.Options{"url": address, "properties": "basic.auth.user.info:ada:a,s3cr:b"}, "'avro.properties'"},
		{connector.Options{"url": address, "properties.proxy.host": "127.0.0.1"}, "proxy.port"},
	} {
		_, err := registry.New(c.opts, "avro.", connector.Env{})
		require.Error(t, err, c.opts)
		assert.Contains(t, sqlerr.OneLine(err), c.want)
		assertKeepsSecrets(t, err)
	}
}
