package wire

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func (c *client) copyIn(text, data string) error {
	_, err := c.PgConn().CopyFrom(c.t.Context(), iotest.HalfReader(strings.NewReader(data)), text)
	return err
}

func (c *client) copyOut(text string) string {
	var out strings.Builder
	_, err := c.PgConn().CopyTo(c.t.Context(), &out, text)
	require.NoError(c.t, err, text)
	return out.String()
}

func TestCopyWritesPostgresFormatsAndReadsThemBack(t *testing.T) {
	c := serveEngine(t).client("CREATE TABLE t (n int, s text, twice AS n * 2)")
	c.run(`INSERT INTO t VALUES (1, E'a\tb\\\n'), (2, ''), (NULL, NULL), (4, 'say "a,b"')`)
	rows := c.rows("TABLE t")
	for options, want := range map[string]string{
		"":                                "1\ta\\tb\\\\\\n\n2\t\n\\N\t\\N\n4\tsay \"a,b\"\n",
		"WITH DELIMITER AS ',' NULL 'no'": "1,a\\tb\\\\\\n\n2,\nno,no\n4,say \"a\\,b\"\n",
		"CSV HEADER":                      "n,s\n1,\"a\tb\\\n\"\n2,\"\"\n,\n4,\"say \"\"a,b\"\"\"\n",
		`(FORMAT csv, ESCAPE '\')`:        "1,\"a\tb\\\\\n\"\n2,\"\"\n,\n4,\"say \\\"a,b\\\"\"\n",
		"(FORMAT binary)":                 "",
	} {
		data := c.copyOut("COPY t TO STDOUT " + options)
		if want != "" {
			require.Equal(t, want, data)
		}
		c.run("DELETE FROM t")
		require.NoError(t, c.copyIn("COPY t FROM STDIN "+options, data))
		require.Equal(t, rows, c.rows("TABLE t"), options)
	}
	require.Equal(t, "\"8\"\n", c.copyOut("COPY (SELECT twice FROM t WHERE n = 4) TO STDOUT (FORMAT csv, FORCE_QUOTE *)"))
}

func TestCopyReadsEscapesMarkersAndColumnLists(t *testing.T) {
	c := serveEngine(t).client(createAccounts)
	require.NoError(t, c.copyIn("COPY accounts (name, id) FROM STDIN", "\\101\\x42\\q\t1\r\n\\\\N\t2\n\\.\n"))
	require.NoError(t, c.copyIn("COPY accounts (id, name) FROM STDIN (FORMAT csv, HEADER match, FORCE_NULL (name), FORCE_NOT_NULL (name))", "id,name\n3,\"\"\n4,"))
	n, err := c.CopyFrom(t.Context(), pgx.Identifier{"accounts"}, []string{"id", "balance"}, pgx.CopyFromRows([][]any{{5, 1.005}, {6, nil}}))
	require.NoError(t, err)
	require.EqualValues(t, 2, n)
	require.Equal(t, `1,ABq,NULL 2,\N,NULL 3,NULL,NULL 4,,NULL 5,NULL,1.01 6,NULL,NULL`, c.rows("TABLE accounts ORDER BY id"))
}

func TestBadCopyNamesItsLineAndWritesNothing(t *testing.T) {
	c := serveEngine(t, "limits.record-size=1 KB", "limits.transaction-size=1 MB", "execution.batch-size=1").client(createAccounts)
	const text, csv = "COPY accounts (id, name) FROM STDIN", "COPY accounts (id, name) FROM STDIN CSV"
	for _, tc := range []struct {
		statement, data string
		code            sqlerr.Code
		says            string
	}{
		{text, "1\ta\nx\tb\n" + strings.Repeat("3\tc\n", 100_000), sqlerr.InvalidTextRepresentation, "COPY accounts, line 2, column id"},
		{text, "1\ta\n2\n", sqlerr.BadFileFormat, `line 2: missing data for column "name"`},
		{text, "1\ta\tb\n", sqlerr.BadFileFormat, "extra data"},
		{text, "\\N\ta\n", sqlerr.NotNullViolation, "line 1"},
		{text, "1\t\\377\n", sqlerr.CharacterNotInRepertoire, "column name"},
		{text, "1\ta\n\\.\n2\tb\n", sqlerr.BadFileFormat, "after the end-of-copy marker"},
		{text, strings.Repeat("1\t"+strings.Repeat("x", 1000)+"\n", 2000), sqlerr.ProgramLimitExceeded, "limits.transaction-size"},
		{csv, "1,\"a\n", sqlerr.BadFileFormat, "unterminated"},
		{csv, "1,\"" + strings.Repeat("a\n", 1000), sqlerr.ProgramLimitExceeded, "limits.record-size"},
		{text + " BINARY", "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00", sqlerr.BadFileFormat, "unexpected EOF"},
		{text + " (QUOTE '\"')", "", sqlerr.FeatureNotSupported, "only in CSV mode"},
		{text + " (DELIMITER 'n')", "", sqlerr.InvalidParameterValue, "delimiter"},
		{text + " (ON_ERROR ignore)", "", sqlerr.SyntaxError, "not recognized"},
	} {
		require.Contains(t, requireCode(t, tc.code, c.copyIn(tc.statement, tc.data)).Message, tc.says)
		require.Empty(t, c.rows(allAccounts))
	}
}

func TestCopyEndsWhenItsClientGivesUpCancelsOrLeaves(t *testing.T) {
	f := serveEngine(t)
	other := f.client(createAccounts)
	start := func() *rawClient {
		c := f.login()
		c.send(&pgproto3.Parse{Query: "COPY accounts (id) FROM STDIN"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{})
		require.Equal(t, []string{"ParseComplete", "BindComplete", "CopyInResponse"}, []string{c.reply(), c.reply(), c.reply()})
		c.send(&pgproto3.CopyData{Data: []byte("1\n")})
		return c
	}
	c := start()
	c.send(&pgproto3.CopyFail{Message: "enough"}, &pgproto3.Sync{})
	require.Equal(t, []string{"ERROR 57014", "ReadyForQuery"}, c.replies())

	c = start()
	c.write("d\x00\x00\x00\x082")
	f.dial().send(&pgproto3.CancelRequest{ProcessID: c.key.ProcessID, SecretKey: c.key.SecretKey})
	require.Equal(t, "ERROR 57014", c.reply())
	c.write("\n3\n")
	c.send(&pgproto3.CopyDone{}, &pgproto3.Sync{})
	require.Equal(t, []string{"ReadyForQuery"}, c.replies())

	c = start()
	c.send(&pgproto3.Query{String: "SELECT 1"})
	require.Equal(t, []string{"FATAL 08P01", "closed"}, c.replies())

	c = start()
	require.NoError(t, c.Conn.(interface{ CloseWrite() error }).CloseWrite())
	require.Equal(t, "closed", c.reply())
	require.Empty(t, other.rows(allAccounts))

	c = start()
	c.send(&pgproto3.CopyDone{}, &pgproto3.Sync{})
	require.Equal(t, []string{"COPY 1", "ReadyForQuery"}, c.replies())
}
