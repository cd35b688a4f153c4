//go:build interop

package interop

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// psql's parameters are its variables, and its batches are statements joined by \;.
const psqlScript = `
CREATE TABLE psql_items (id int PRIMARY KEY, name text);
\copy psql_items FROM STDIN WITH (FORMAT csv, HEADER)
id,name
1,"a,b"
2,
\.
\set name 'it''s'
BEGIN \; INSERT INTO psql_items VALUES (3, :'name') \; INSERT INTO psql_items SELECT n FROM generate_series(4, 500) AS n \; COMMIT;
\copy (SELECT * FROM psql_items WHERE id < 4 ORDER BY id) TO STDOUT
SELECT true, 1::int2, 1.5::real, 1.50, '\x00'::bytea, date '2026-01-02', interval '1 day', '{"a":1}'::jsonb, ARRAY['a b'];
SELECT id, name FROM psql_items WHERE id = $1 \gdesc
\set ON_ERROR_STOP 0
\set VERBOSITY sqlstate
BEGIN;
DELETE FROM psql_items;
SELECT 1 / 0;
SELECT 1;
COMMIT;
\set FETCH_COUNT 2
SELECT id FROM psql_items WHERE id > 497 ORDER BY id;
`

const psqlOutput = `1	a,b
2	\N
3	it's
t|1|1.5|1.50|\x00|2026-01-02|1 day|{"a": 1}|{"a b"}
id|integer
name|text
ERROR:  22012
ERROR:  25P02
498
499
500
`

func checkPsql(t *testing.T, addr string, isAsof bool) {
	printed, err := psql(t, addr, psqlScript)
	require.NoError(t, err, printed)
	require.Equal(t, psqlOutput, printed)

	slow := "SELECT count(*) FROM psql_items a, psql_items b, psql_items c, psql_items d WHERE a.id + b.id + c.id + d.id > 0"
	interruptPsql(t, addr, slow, func(*bufio.Scanner) { time.Sleep(300 * time.Millisecond) })
	if !isAsof {
		return
	}
	// psql flushes only full buffers to a pipe, so each row is given a wide column.
	printed, err = psql(t, addr, "CREATE MATERIALIZED VIEW psql_count AS SELECT count(*), repeat('x', 70000) FROM psql_items")
	require.NoError(t, err, printed)
	interruptPsql(t, addr, "COPY (SUBSCRIBE psql_count) TO STDOUT", func(words *bufio.Scanner) {
		words.Buffer(nil, 1<<20)
		words.Split(bufio.ScanWords)
		var seen []string
		for len(seen) < 8 && words.Scan() {
			if seen = append(seen, words.Text()[:min(3, len(words.Text()))]); len(seen) == 2 {
				printed, err := psql(t, addr, "DELETE FROM psql_items WHERE id = 1")
				require.NoError(t, err, printed)
			}
		}
		require.Equal(t, strings.Fields("+I 500 xxx -D 500 xxx +I 499"), seen)
	})
}

// interruptPsql presses Ctrl-C in a statement, once meanwhile has returned.
func interruptPsql(t *testing.T, addr, statement string, meanwhile func(stdout *bufio.Scanner)) {
	path, err := peers.PostgresTool("psql")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--no-psqlrc", "--set=VERBOSITY=sqlstate", `--command=\warn connected`, "--command="+statement, "postgres://postgres@"+addr+"/postgres")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // It has failed, as it should.
	}()
	messages := bufio.NewScanner(stderr)
	require.True(t, messages.Scan())
	meanwhile(bufio.NewScanner(stdout))
	// psql would never get to the error if it were blocked on a full pipe.
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	// The first press may come before the statement has reached the server.
	go func() {
		for ctx.Err() == nil && cmd.Process.Signal(os.Interrupt) == nil {
			time.Sleep(time.Second)
		}
	}()
	for messages.Scan() && !strings.Contains(messages.Text(), "ERROR") {
		continue
	}
	require.Contains(t, messages.Text(), "57014")
}
