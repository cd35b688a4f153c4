package wire

import (
	"crypto/tls"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/sql/sqlerr"
)

// serveWithPassword starts a server at which the user tester has the password "pencil".
func serveWithPassword(t *testing.T, settings ...string) *fixture {
	verifier, err := auth.NewVerifier("pencil")
	require.NoError(t, err)
	f := serve(t, settings...)
	f.users.Replace([]auth.Account{{User: auth.User{ID: 1, Name: "tester"}, Verifier: verifier}})
	return f
}

// writeCertificate makes a new one in dir, and returns the settings that name it.
func writeCertificate(t *testing.T, dir string) []string {
	id := keystoretest.New(t, "127.0.0.1", nil)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cert"), []byte(id.CertificatePEM()), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "key"), []byte(id.KeyPEM(t)), 0o600))
	return []string{"tls.certificate=" + dir + "/cert", "tls.key=" + dir + "/key"}
}

func (f *fixture) try(options string) error {
	c, err := pgconn.Connect(f.t.Context(), f.url(options))
	if err == nil {
		require.Equal(f.t, "off", c.ParameterStatus("is_superuser"))
		require.NoError(f.t, c.Close(f.t.Context()))
	}
	return err
}

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	f := serveWithPassword(t)
	require.NoError(t, f.try("sslmode=disable&password=pencil&max_protocol_version=latest"))
	require.ErrorContains(t, f.try("sslmode=disable&password=pen"), "SQLSTATE 28P01")
	require.ErrorContains(t, f.try("sslmode=disable&password=pencil&user=nobody"), "SQLSTATE 28P01")
}

func TestNothingButALoginIsAnsweredBeforeIt(t *testing.T) {
	f := serveWithPassword(t)
	for _, m := range []string{"Q\x00\x00\x00\x09rows\x00", "p\x7f\xff\xff\xff", "p\x00\x00\x00\x03", "p\x00\x00\x00\x04", "p\x00\x00\x00\x06a\x00", "p\x00\x00\x00\x0bpencil\x00"} {
		c := f.dial()
		c.send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "tester"}})
		c.write(m)
		require.Equal(t, []string{"AuthenticationSASL", "FATAL 08P01", "closed"}, c.replies(), "%q", m)
	}
}

func TestTLSIsRequiredBoundAndRenewed(t *testing.T) {
	dir := t.TempDir()
	f := serveWithPassword(t, writeCertificate(t, dir)...)
	verified := "password=pencil&channel_binding=require&sslmode=verify-full&sslrootcert=" + dir + "/cert"
	require.NoError(t, f.try(verified))
	require.ErrorContains(t, f.try("password=pen&sslmode=require"), "SQLSTATE 28P01")
	require.Contains(t, requireCode(t, sqlerr.InvalidAuthorization, f.try("password=pencil&sslmode=disable")).Hint, "sslmode")

	require.NoError(t, os.WriteFile(dir+"/key", []byte("half written"), 0o600))
	require.NoError(t, f.try(verified))
	writeCertificate(t, dir)
	require.NoError(t, f.try(verified))

	optional := serveWithPassword(t, append(writeCertificate(t, dir), "tls.required=false")...)
	require.NoError(t, optional.try("password=pencil&sslmode=disable"))
}

func TestPlainBytesAfterTheRequestForTLSAreRefused(t *testing.T) {
	c := serve(t, writeCertificate(t, t.TempDir())...).dial()
	c.send(&pgproto3.SSLRequest{}, &pgproto3.Query{String: "rows"})
	require.Equal(t, []string{"FATAL 08P01", "closed"}, c.replies())
}

func TestShutdownReachesAClientWithTLS(t *testing.T) {
	f := serve(t, writeCertificate(t, t.TempDir())...)
	stalled, c := f.dial(), f.dial()
	for _, c := range []*rawClient{stalled, c} {
		c.send(&pgproto3.SSLRequest{})
		_, err := io.ReadFull(c, make([]byte, 1))
		require.NoError(t, err)
	}
	c.Conn = tls.Client(c.Conn, &tls.Config{InsecureSkipVerify: true})
	c.frontend = pgproto3.NewFrontend(c.Conn, c.Conn)
	c.send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "tester"}})
	require.Equal(t, []string{"AuthenticationOk", "ReadyForQuery"}, c.replies())
	require.NoError(t, f.Close())
	require.Equal(t, []string{"FATAL 57P01", "closed"}, c.replies())
}

func TestUnusableCertificateStopsTheStart(t *testing.T) {
	for _, keys := range [][]string{{"tls.key"}, {"tls.certificate"}, {"tls.key", "tls.certificate"}} {
		settings := config.Defaults()
		for _, key := range keys {
			_, err := settings.Set(key, filepath.Join(t.TempDir(), "missing"), config.AtStartup)
			require.NoError(t, err)
		}
		_, err := Listen(Config{Listen: "127.0.0.1:0", Settings: settings, Log: slog.New(slog.DiscardHandler)})
		require.ErrorContains(t, err, "tls.certificate and tls.key")
	}
}
