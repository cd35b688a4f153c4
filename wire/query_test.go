package wire

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestRowsArriveTypedAndTellNullFromEmpty(t *testing.T) {
	reader := serve(t).connect().Exec(t.Context(), "rows; other")
	require.True(t, reader.NextResult())
	rows := reader.ResultReader()
	require.Equal(t, []pgconn.FieldDescription{
		{Name: "name", DataTypeOID: pgtype.TextOID, DataTypeSize: -1, TypeModifier: -1},
		{Name: "amount", DataTypeOID: pgtype.NumericOID, DataTypeSize: -1, TypeModifier: 12<<16 | 2 + 4},
	}, rows.FieldDescriptions())
	for _, want := range [][][]byte{{{}, nil}, {nil, []byte("-0.05")}, {[]byte(strings.Repeat("é", 255)), []byte("12.50")}} {
		require.True(t, rows.NextRow())
		require.Equal(t, want, rows.Values())
	}
	require.False(t, rows.NextRow())
	rest, err := reader.ReadAll()
	require.NoError(t, err)
	require.Len(t, rest, 1)
	require.Equal(t, "OTHER", rest[0].CommandTag.String())
}

func TestPgxWorksInItsSimpleMode(t *testing.T) {
	c, err := pgx.Connect(t.Context(), serve(t).url("sslmode=prefer&default_query_exec_mode=simple_protocol"))
	require.NoError(t, err)
	defer c.Close(t.Context())
	var name string
	var amount *float64
	require.NoError(t, c.QueryRow(t.Context(), "rows").Scan(&name, &amount))
	require.Empty(t, name)
	require.Nil(t, amount)
	require.NoError(t, c.Ping(t.Context()))
}

func TestEachTextGetsItsReplies(t *testing.T) {
	c := serve(t).login()
	for text, want := range map[string][]string{
		"":               {"EmptyQueryResponse"},
		" ; ":            {"EmptyQueryResponse"},
		"a; b":           {"A", "B"},
		"a; fail; b":     {"A", "ERROR 42601"},
		"notice":         {"NOTICE by the way", "WARNING careful", "NOTICE"},
		"a; 'caf\xe9'":   {"ERROR 22021"},
		"\uFFFD is good": {"\uFFFD IS GOO"},
	} {
		c.send(&pgproto3.Query{String: text})
		require.Equal(t, append(want, "ReadyForQuery"), c.replies(), text)
	}
}

func TestErrorPositionCountsCharacters(t *testing.T) {
	e := requireCode(t, sqlerr.SyntaxError, execute(t, serve(t).connect(), "é😀; fail"))
	require.Equal(t, "it failed", e.Message)
	require.Equal(t, "Do better.", e.Hint)
	require.EqualValues(t, 5, e.Position)
}

func TestPositionMayBeAtTheEndButNotBeyond(t *testing.T) {
	for pos, want := range map[sqlerr.Pos]int32{0: 0, 1: 1, 4: 3, 5: 0} {
		require.Equal(t, want, errorResponse("ERROR", &sqlerr.Error{Pos: pos}, "éa").Position)
	}
}

func TestErrorThatQuotesRawBytesStaysWhole(t *testing.T) {
	e := requireCode(t, sqlerr.InternalError, execute(t, serve(t).connect(), "binary"))
	require.Equal(t, "bad record a\uFFFDb\uFFFD", e.Message)
}

func TestQueryOverTheLimitNamesItAndKeepsTheConnection(t *testing.T) {
	c := serve(t, "limits.statement-size=1 KB").connect()
	for _, size := range []int{1025, 8 << 20} {
		e := requireCode(t, sqlerr.ProgramLimitExceeded, execute(t, c, strings.Repeat("x", size)))
		require.Contains(t, e.Message, "limits.statement-size is 1024")
		require.NoError(t, execute(t, c, strings.Repeat("x", 1024)))
	}
}

func TestFunctionCallIsRefusedAndStrayCopyMessagesAreIgnored(t *testing.T) {
	c := serve(t).login()
	c.send(&pgproto3.FunctionCall{}, &pgproto3.CopyDone{}, &pgproto3.Query{String: "a"})
	require.Equal(t, []string{"ERROR 0A000", "ReadyForQuery"}, c.replies())
	require.Equal(t, []string{"A", "ReadyForQuery"}, c.replies())
}

func TestCancelRequestEndsOnlyTheStatement(t *testing.T) {
	f := serve(t, "limits.connections=1")
	c := f.connect()
	for _, statement := range []string{"block", "endless"} {
		reader := c.Exec(t.Context(), statement)
		<-f.started
		require.NoError(t, c.CancelRequest(t.Context()))
		require.Contains(t, requireCode(t, sqlerr.QueryCanceled, reader.Close()).Message, "user request")
		require.NoError(t, execute(t, c, "rows"))
	}
	require.NoError(t, c.CancelRequest(t.Context()))
	require.NoError(t, execute(t, c, "rows"), "a cancel between statements does nothing")
}

func TestCancelRequestNeedsTheKey(t *testing.T) {
	f := serve(t)
	c := f.login()
	c.send(&pgproto3.Query{String: "endless"})
	<-f.started
	wrong := bytes.Clone(c.key.SecretKey)
	wrong[0]++
	canceller := f.dial()
	canceller.send(&pgproto3.CancelRequest{ProcessID: c.key.ProcessID, SecretKey: wrong})
	require.Equal(t, "closed", canceller.reply())
	require.Equal(t, "RowDescription", c.reply())
	// More than the sockets can have held when the request was handled.
	for range 100_000 {
		require.Equal(t, "DataRow", c.reply())
	}
}

func TestClientThatLeavesCancelsItsStatement(t *testing.T) {
	f := serve(t)
	for _, after := range [][]pgproto3.FrontendMessage{nil, {&pgproto3.Terminate{}}, {&pgproto3.Query{String: "block"}, &pgproto3.Sync{}}} {
		c := f.login()
		c.send(&pgproto3.Query{String: "block"})
		<-f.started
		c.send(after...)
		require.NoError(t, c.Close())
		require.ErrorIs(t, <-f.ended, context.Canceled)
	}
	require.NoError(t, f.Close())
	require.Empty(t, f.started, "what was queued behind it never runs")
}

type writeSizes []int

func (w *writeSizes) Write(p []byte) (int, error) {
	*w = append(*w, len(p))
	return len(p), nil
}

func TestLargeBatchIsWrittenInBoundedPieces(t *testing.T) {
	b := vector.Batch{Len: 1000}
	v := b.AddColumn(types.Of(types.Text))
	for range b.Len {
		v.AppendBytes(bytes.Repeat([]byte("x"), 1000))
	}
	var sizes writeSizes
	out := output{to: &sizes}
	require.NoError(t, out.sendRows(&b, nil))
	require.NoError(t, out.flush())
	const rowSize = 1 + 4 + 2 + 4 + 1000
	total := 0
	for _, size := range sizes {
		require.Less(t, size, flushSize+rowSize)
		total += size
	}
	require.Equal(t, b.Len*rowSize, total)
}
