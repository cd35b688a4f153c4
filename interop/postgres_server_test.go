//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/connector/postgres"
	"github.com/asofdb/asof/sql/sqlerr"
)

// testAnotherServer has what needs a server with other settings, or a second cluster.
func (db *database) testAnotherServer(t *testing.T) {
	other, dir := startDatabase(t, "wal_level=replica"), t.TempDir()
	other.createPairs(t, "far")
	other.sql(t, "CREATE ROLE by_password LOGIN SUPERUSER PASSWORD 'open sesame'; CREATE ROLE by_key LOGIN SUPERUSER")
	authority, stranger := keystoretest.New(t, "authority", nil), keystoretest.New(t, "stranger", nil)
	own, client := keystoretest.New(t, "127.0.0.1", authority), keystoretest.New(t, "by_key", authority)
	for name, content := range map[string]string{
		"server.crt": own.CertificatePEM(), "server.key": own.KeyPEM(t), "root.crt": authority.CertificatePEM(),
		"postgresql.auto.conf": "ssl = on\nssl_ca_file = 'root.crt'\n",
		"pg_hba.conf":          "host all postgres 127.0.0.1/32 trust\nhostssl all by_password 127.0.0.1/32 scram-sha-256\nhostssl all by_key 127.0.0.1/32 cert\n",
	} {
		require.NoError(t, other.WriteFile(name, content))
	}
	for name, content := range map[string]string{
		"root.pem": authority.CertificatePEM(), "stranger.pem": stranger.CertificatePEM(), "client.pem": client.CertificatePEM(), "client.key": client.KeyPEM(t),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	require.NoError(t, other.Shutdown(t.Context()))
	require.NoError(t, other.Start(t.Context()))

	asof := &server{dir: dir}
	t.Setenv("PGPASSWORD", "open sesame")
	asof.start(t)
	for i, c := range []struct{ parameters, want string }{
		{"user=by_password&password=open%20sesame", ""},
		{"user=by_password&password=open+sesame&ssl=true&sslrootcert=root.pem", ""},
		{"user=by_password&password=open+sesame&sslmode=verify-ca&sslrootcert=root.pem", ""},
		{"user=by_key&sslmode=require&sslcert=client.pem&sslkey=client.key", ""},
		{"user=by_password&password=shut+sesame&sslmode=require", "password authentication failed"},
		{"user=by_password&sslmode=require", "password authentication failed"},
		{"user=by_password&password=open+sesame&sslmode=disable", "no pg_hba.conf entry"},
		{"user=by_key&sslmode=require", "requires a valid client certificate"},
		{"user=postgres&sslmode=verify-ca&sslrootcert=stranger.pem", "no TLS connection can be made"},
		{"user=postgres&sslmode=verify-full&sslrootcert=../root.pem", "outside the file root"},
	} {
		script := fmt.Sprintf("CREATE TABLE t%d %s WITH ('connector' = 'jdbc', 'table-name' = 'far', 'url' = 'jdbc:postgresql://%s/postgres?%s'); SELECT * FROM t%[1]d",
			i, pairColumns, other.Addr(), c.parameters)
		if c.want == "" {
			assert.Equal(t, []string{"1 first"}, asof.sql(script))
			continue
		}
		failure := asof.failure(t, script)
		assert.Contains(t, failure, c.want, c.parameters)
		assert.NotContains(t, failure, "sesame")
	}
	asof.sql("CREATE TABLE far " + pairColumns + cdcWith(other.Port(), "far", `, 'username' = 'by_password', 'password' = 'open sesame',
		'debezium.database.sslmode' = 'verify-full', 'debezium.database.sslrootcert' = 'root.pem'`))
	assert.Equal(t, []string{"1 first"}, asof.sql("SELECT * FROM far"))
	assert.Contains(t, asof.failure(t, "CREATE MATERIALIZED VIEW far_copy AS SELECT * FROM far"), "has wal_level = replica")
	assert.NotContains(t, asof.Stderr(), "sesame")

	misnamed := keystoretest.New(t, "misnamed", authority)
	require.NoError(t, other.WriteFile("server.crt", misnamed.CertificatePEM()))
	require.NoError(t, other.WriteFile("server.key", misnamed.KeyPEM(t)))
	require.NoError(t, other.Shutdown(t.Context()))
	require.NoError(t, other.Start(t.Context()))
	assert.Contains(t, asof.failure(t, "SELECT * FROM far"), "no TLS connection can be made")
	assert.Equal(t, []string{"1 first"}, asof.sql("SELECT * FROM far /*+ OPTIONS('debezium.database.sslmode' = 'verify-ca') */"))

	db.sql(t, "CREATE TABLE moved (id bigint PRIMARY KEY, c_int4 int, c_text text)")
	spec := connector.ReadSpec{Job: "moved", Reader: "r", BatchSize: 8}
	here, err := postgres.CDC.Source(churnTable(db.cdcOptions("moved")), connector.Env{})
	require.NoError(t, err)
	there, err := postgres.CDC.Source(churnTable(other.cdcOptions("moved")), connector.Env{})
	require.NoError(t, err)
	starts, err := here.Start(t.Context(), spec)
	require.NoError(t, err)
	reader, err := there.Open(spec, starts)
	require.NoError(t, err)
	_, err = reader.Read(t.Context())
	reader.Close()
	assert.ErrorContains(t, err, "is another cluster")
	assert.True(t, sqlerr.NeedsPerson(err))
	assert.ErrorContains(t, there.(connector.Holding).Drop(t.Context(), spec, starts), "is another cluster")
	require.NoError(t, here.(connector.Holding).Drop(t.Context(), spec, starts))
}
