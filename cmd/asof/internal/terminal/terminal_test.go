package terminal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var idAndName = []types.Column{{Name: "id", Type: types.Of(types.Int4)}, {Name: "name", Type: types.Of(types.Text)}}

func batch(columns []types.Column, rows ...[]types.Value) *vector.Batch {
	b := &vector.Batch{Len: len(rows)}
	for c, column := range columns {
		v := b.AddColumn(column.Type)
		for _, row := range rows {
			v.Append(row[c])
		}
	}
	return b
}

func TestQueriesPrintAsPsqlDoes(t *testing.T) {
	var stdout, stderr strings.Builder
	r := Results{Stdout: &stdout, Stderr: &stderr}
	require.NoError(t, r.Columns(idAndName))
	require.NoError(t, r.Rows(batch(idAndName,
		[]types.Value{{Int: 7}, types.TextValue("東京\nx")},
		[]types.Value{{Int: 1000}, types.Null},
		[]types.Value{types.Null, types.TextValue("\x1b[2J")})))
	require.NoError(t, r.Complete("SELECT 3"))
	r.Notice(sqlerr.New(sqlerr.Warning, "careful").Hint("Mind it."))
	require.NoError(t, r.Complete("CREATE TABLE"))
	require.NoError(t, r.Columns(idAndName))
	require.NoError(t, r.Complete("SELECT 0"))
	require.Equal(t, `  id  |  name
------+---------
    7 | 東京   +
      | x
 1000 |
      | \x1b[2J
(3 rows)

 id | name
----+------
(0 rows)

`, stdout.String())
	require.Equal(t, "WARNING: careful\nHINT: Mind it.\n", stderr.String())
}

func TestLongResultIsPrintedAsItComesUnderOneHeader(t *testing.T) {
	var stdout strings.Builder
	r := Results{Stdout: &stdout}
	require.NoError(t, r.Columns(idAndName))
	row := batch(idAndName, []types.Value{{Int: 1}, types.TextValue("a")})
	for range pageRows + 1 {
		require.NoError(t, r.Rows(row))
	}
	require.Equal(t, pageRows+2, strings.Count(stdout.String(), "\n"))
	require.NoError(t, r.Complete(""))
	require.Equal(t, " id | name\n----+------\n"+strings.Repeat("  1 | a\n", pageRows+1)+"(10001 rows)\n\n", stdout.String())
}

func TestErrorShowsItsPlace(t *testing.T) {
	bad := sqlerr.New(sqlerr.SyntaxError, "bad")
	at := func(text string, offset int) string {
		return Error(Source{"f.sql", text}.Locate(bad.At(sqlerr.Pos(offset + 1))))
	}
	require.Equal(t, "f.sql:2:6: ERROR: bad (SQLSTATE 42601)\n        '東' x y\n             ^\n", at("a;\r\n\t'東' x y\r\nb", 11))
	require.Equal(t, "f.sql:1:7: ERROR: bad (SQLSTATE 42601)\n    SELECT\n          ^\n", at("SELECT\n\n", 8))
	require.Equal(t, fmt.Sprintf("f.sql:1:501: ERROR: bad (SQLSTATE 42601)\n    ...%s...\n%s^\n", strings.Repeat("x", 160), strings.Repeat(" ", 87)),
		at(strings.Repeat("x", 1000), 500))
	require.Equal(t, "ERROR: bad (SQLSTATE 42601)\n", at("a", 5))
	require.Equal(t, "ERROR: job j: bad (SQLSTATE 42601)\nHINT: Try.\n", Error(fmt.Errorf("job j: %w", bad.At(1).Hint("Try."))))
	require.Equal(t, "ERROR: plain\n", Error(errors.New("plain")))
}

func TestSourceLosesItsByteOrderMarkAndMustBeUTF8(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.sql")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF'\uFFFD'"), 0o644))
	s, err := ReadSource(path)
	require.NoError(t, err)
	require.Equal(t, "'\uFFFD'", s.Text)
	require.NoError(t, s.CheckEncoding())
	require.Contains(t, Error(Source{"f.sql", "\n'caf\xe9'"}.CheckEncoding()), `f.sql:2:5: ERROR: invalid byte sequence for encoding "UTF8": 0xe9`)
}

func TestStatusFitsTheTerminalAndMakesWayForOutput(t *testing.T) {
	var out strings.Builder
	s := &Screen{stdout: &out, stderr: &out, width: func() int { return 6 }}
	s.Status("working")
	_, err := io.WriteString(s.Stdout(), "row\n")
	require.NoError(t, err)
	s.Status("again")
	s.Status("")
	require.Equal(t, "worki\r\x1b[Krow\nagain\r\x1b[K", out.String())
}

func TestStatusStaysOutOfFiles(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer file.Close()
	NewScreen(file, file).Status("working")
	info, err := file.Stat()
	require.NoError(t, err)
	require.Zero(t, info.Size())
}

func TestDeadLettersAreCountedAndTheFirstShown(t *testing.T) {
	text := types.Column{Type: types.Of(types.Text)}
	columns := []types.Column{text, text, text, text, {Type: types.Of(types.Bytea)}}
	letter := []types.Value{types.TextValue("j"), types.TextValue("orders"), types.TextValue("0:4"), types.TextValue("not JSON"), types.TextValue("{\x00")}
	var d DeadLetters
	for range 4 {
		require.NoError(t, d.Rows(batch(columns, letter, letter)))
	}
	require.Equal(t, "8 dead letters:\n"+strings.Repeat("  job j, orders at 0:4: not JSON\n    {\\x00\n", 5)+"  and 3 more, in asof.dead_letters\n", d.String())
}
