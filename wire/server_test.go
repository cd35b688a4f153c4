package wire

import (
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestEncryptionIsDeclinedOnceEach(t *testing.T) {
	c := serve(t).dial()
	for _, request := range []pgproto3.FrontendMessage{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		c.send(request)
		answer := make([]byte, 1)
		_, err := io.ReadFull(c, answer)
		require.NoError(t, err)
		require.Equal(t, "N", string(answer))
	}
	c.send(&pgproto3.SSLRequest{})
	require.Equal(t, []string{"FATAL 0A000", "closed"}, c.replies())
}

func TestStartupNegotiatesAndSaysWhatItIgnores(t *testing.T) {
	f := serveEngine(t)
	for _, tc := range []struct {
		version     uint32
		name, value string
		want        []string
	}{
		{3<<16 | 2, "database", "any", []string{"version 3.0 without []", "AuthenticationOk", "ReadyForQuery"}},
		{3<<16 | 9999, "_pq_.new", "on", []string{"version 3.0 without [_pq_.new]", "AuthenticationOk", "ReadyForQuery"}},
		{3 << 16, "_pq_.new", "on", []string{"version 3.0 without [_pq_.new]", "AuthenticationOk", "ReadyForQuery"}},
		{3 << 16, "timezone", "utc", []string{"AuthenticationOk", "ReadyForQuery"}},
		{3 << 16, "TimeZone", "Asia/Tokyo", []string{"AuthenticationOk", `WARNING connection parameter "TimeZone" has no effect`, "ReadyForQuery"}},
		{2 << 16, "database", "any", []string{"FATAL 0A000", "closed"}},
		{4 << 16, "database", "any", []string{"FATAL 0A000", "closed"}},
	} {
		c := f.dial()
		c.send(&pgproto3.StartupMessage{ProtocolVersion: tc.version, Parameters: map[string]string{"user": "tester", tc.name: tc.value}})
		require.Equal(t, tc.want, c.replies())
	}
}

func TestNewerDriverSettlesForOurVersion(t *testing.T) {
	c, err := pgconn.Connect(t.Context(), serve(t).url("sslmode=disable&max_protocol_version=latest&application_name=app"))
	require.NoError(t, err)
	defer c.Close(t.Context())
	require.Equal(t, "app", c.ParameterStatus("application_name"))
	require.Equal(t, "UTC", c.ParameterStatus("TimeZone"))
	require.NoError(t, execute(t, c, "rows"))
}

func TestConnectionLimitNamesItsSettingAndFreesUp(t *testing.T) {
	f := serve(t, "limits.connections=1")
	first := f.login()
	_, err := pgconn.Connect(t.Context(), f.url("sslmode=disable"))
	require.Contains(t, requireCode(t, sqlerr.TooManyConnections, err).Message, "limits.connections is 1")
	first.send(&pgproto3.Terminate{})
	require.Equal(t, "closed", first.reply())
	require.NoError(t, execute(t, f.connect(), "rows"))
}

func TestBadInputEndsOnlyItsOwnConnection(t *testing.T) {
	f := serve(t)
	bystander := f.connect()
	for _, packet := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x04", "\x00\x00\x00\x0c\x00\x03\x00\x00user"} {
		c := f.dial()
		c.write(packet)
		require.Equal(t, []string{"FATAL 08P01", "closed"}, c.replies(), "%q", packet)
	}
	for _, m := range []string{"?\x00\x00\x00\x04", "Q\x00\x00\x00\x03", "Q\xff\xff\xff\xff", "Q\x00\x00\x00\x04", "Q\x00\x00\x00\x06ab", "Q\x00\x00\x00\x08a\x00b\x00"} {
		c := f.login()
		c.write(m)
		require.Equal(t, []string{"FATAL 08P01", "closed"}, c.replies(), "%q", m)
	}
	c := f.login()
	c.send(&pgproto3.Query{String: "a; panic"})
	require.Equal(t, []string{"A", "FATAL XX000", "closed"}, c.replies())
	require.NoError(t, execute(t, bystander, "rows"))
}

func TestCloseTellsEveryClientAndWaitsForStatements(t *testing.T) {
	f := serve(t)
	silent, idle, busy, deaf := f.dial(), f.login(), f.login(), f.login()
	busy.send(&pgproto3.Query{String: "block"})
	deaf.send(&pgproto3.Query{String: "endless"})
	<-f.started
	<-f.started
	require.NoError(t, f.Close())
	require.Len(t, f.ended, 2)
	for _, c := range []*rawClient{silent, idle, busy} {
		require.Equal(t, []string{"FATAL 57P01", "closed"}, c.replies())
	}
}
