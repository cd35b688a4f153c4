package wire

import (
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
)

func encoded(t testing.TB, messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, m := range messages {
		var err error
		data, err = m.Encode(data)
		require.NoError(t, err)
	}
	return data
}

// FuzzMessages sends any bytes after a login. The answers must be well-formed
// and free of internal errors, and another connection must go on working.
func FuzzMessages(f *testing.F) {
	server := serveEngine(f, "limits.statement-size=4 KB", "limits.transaction-size=1 MB", "statement_timeout=1 s")
	bystander := server.client("CREATE TABLE t (k int PRIMARY KEY, n numeric, a text[], r ROW<j jsonb, d date>)")
	numeric, array := "\x00\x01\x00\x00\x00\x00\x00\x02\x00\x07", "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x19\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01a"
	row := "\x00\x00\x00\x02\x00\x00\x0e\xda\x00\x00\x00\x02\x011\x00\x00\x04\x3a\xff\xff\xff\xff"
	for _, seed := range [][]pgproto3.FrontendMessage{
		{
			&pgproto3.Parse{Name: "s", Query: "INSERT INTO t VALUES ($1, $2, $3, $4)", ParameterOIDs: []uint32{21}}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 1}, []byte(numeric), []byte(array), []byte(row)}},
			&pgproto3.Execute{}, &pgproto3.Flush{}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{},
		},
		{
			&pgproto3.Query{String: "BEGIN; DECLARE c CURSOR FOR TABLE t"}, &pgproto3.Parse{Query: "FETCH 2 c"},
			&pgproto3.Bind{DestinationPortal: "p", ResultFormatCodes: []int16{1}}, &pgproto3.Execute{Portal: "p", MaxRows: 1},
			&pgproto3.Close{ObjectType: 'P', Name: "c"}, &pgproto3.Execute{Portal: "p"}, &pgproto3.Sync{}, &pgproto3.Query{String: "COMMIT"},
		},
		{&pgproto3.Query{String: "COPY t (k, a) FROM STDIN CSV"}, &pgproto3.CopyData{Data: []byte("2,\"{a,b}\"\n")}, &pgproto3.CopyDone{}, &pgproto3.Query{String: "COPY t TO STDOUT BINARY"}},
		{&pgproto3.Query{String: "COPY t (k, n) FROM STDIN"}, &pgproto3.CopyData{Data: []byte("\\063\t\\N\n\\.\n")}, &pgproto3.CopyFail{Message: "no"}},
		{&pgproto3.Query{String: "COPY t (k) FROM STDIN BINARY"}, &pgproto3.CopyData{Data: []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x04abcd\xff\xff")}, &pgproto3.CopyDone{}},
	} {
		f.Add(encoded(f, seed...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c := (&fixture{Server: server.Server, t: t}).login()
		require.NoError(t, c.SetDeadline(time.Now().Add(time.Minute)))
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			_, _ = c.Write(data) // The server may have hung up.
			_ = c.Conn.(*net.TCPConn).CloseWrite()
		}()
		for reply := ""; reply != "closed"; {
			reply = c.reply()
			require.NotContains(t, []string{"ERROR XX000", "FATAL XX000"}, reply)
		}
		<-sent
		require.NoError(t, execute(t, bystander.PgConn(), "SELECT 1"))
	})
}

func TestHalfSentAndMalformedMessagesHoldUpNobodyElse(t *testing.T) {
	f := serveEngine(t)
	bystander := f.client(createAccounts, fillAccounts)
	whole := encoded(t, &pgproto3.Parse{Query: "DELETE FROM accounts WHERE id = $1"}, &pgproto3.Bind{Parameters: [][]byte{[]byte("1")}}, &pgproto3.Execute{}, &pgproto3.Flush{})
	for cut := 1; cut <= len(whole); cut += 3 {
		f.login().write(string(whole[:cut]))
	}
	for _, m := range []string{"P\x00\x00\x00\x05a", "B\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x01\x7f\xff\xff\xff", "E\x00\x00\x00\x05\x00", "D\x00\x00\x00\x04", "S\x00\x00\x00\x05x"} {
		c := f.login()
		c.write(m)
		require.Equal(t, []string{"FATAL 08P01", "closed"}, c.replies(), "%q", m)
	}
	require.Equal(t, "UPDATE 3", bystander.run("UPDATE accounts SET balance = 0"))
}
