package console

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shop has five orders: two hits, a miss of each of two kinds, and a dead letter.
const shop = `CREATE TABLE orders (customer INT, n INT, at TIMESTAMP, WATERMARK FOR at AS at) APPEND ONLY;
	CREATE TABLE customers (id INT PRIMARY KEY, tier TEXT, at TIMESTAMP, WATERMARK FOR at AS at);
	INSERT INTO customers VALUES (1, 'gold', '1970-01-01');
	CREATE MATERIALIZED VIEW v AS SELECT 1 / n AS share, tier FROM orders o JOIN customers FOR SYSTEM_TIME AS OF o.at ON customer = id;
	INSERT INTO orders SELECT *, TIMESTAMP '1970-01-01 00:01' FROM (VALUES (1, 1), (1, 1), (2, 1), (NULL, 1), (1, 0)) AS o; FLUSH`

// sample returns the value of the one sample of a metric whose labels have this in them.
func sample(t *testing.T, page, name, label string) string {
	t.Helper()
	found := regexp.MustCompile(`(?m)^asof_`+name+`\{.*`+label+`.*\} (\S+)$`).FindAllStringSubmatch(page, -1)
	require.Len(t, found, 1, "%s %s in\n%s", name, label, page)
	return found[0][1]
}

func TestMetricsCountWhatTheJobHasDone(t *testing.T) {
	f := serve(t)
	f.run(shop)
	page := f.ask("GET /metrics").body
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
	require.Contains(t, page, "\ngo_goroutines ")
	for _, c := range [][3]string{
		{"job_state", "running", "1"}, {"job_state", "failed", "0"}, {"job_answering", "", "1"}, {"job_unreachable", "", "0"},
		{"job_read_total", `job_name="v"`, "5"}, {"job_rows_total", "emitted", "2"}, {"job_rows_total", "unmatched", "2"},
		{"job_rows_total", "dead_letter", "1"}, {"job_waiting_rows", "", "0"}, {"checkpoints_total", "failed", "0"},
		{"join_hits_total", "", "3"}, {"join_misses_total", "null_key", "1"}, {"join_misses_total", "no_version", "1"},
		{"join_misses_total", "condition", "0"}, {"join_keys", "", "1"}, {"join_gate_closed", "", "0"},
		{"source_lag", `source="orders"`, "0"}, {"source_stuck_partitions", `source="orders"`, "0"}, {"source_watermark_seconds", `source="orders"`, "60"},
	} {
		assert.Equal(t, c[2], sample(t, page, c[0], c[1]), c)
	}
	require.NotEqual(t, "0", sample(t, page, "checkpoints_total", "completed"))

	manual, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`# TYPE (asof_\w+)`).FindAllStringSubmatch(page, -1) {
		assert.True(t, strings.Contains(string(manual), "`"+name[1]+"`"), "%s is not in the manual", name[1])
	}

	f.run("STOP JOB v; RESUME JOB v; INSERT INTO orders VALUES (1, 1, '1970-01-01'); FLUSH")
	page = f.ask("GET /metrics").body
	require.Equal(t, "1", sample(t, page, "job_read_total", ""), "a counter starts again with the job")
	require.Equal(t, "1", sample(t, page, "join_hits_total", ""))
	require.EqualValues(t, 6, f.overview("v").Job.Read)
}

func TestThePageIsSentThePlanWithItsRows(t *testing.T) {
	f := serve(t)
	require.Nil(t, f.overview("").Job)
	f.run(shop)
	require.Nil(t, f.overview("absent").Job)
	job := f.overview("").Job
	var nodes []string
	for _, n := range job.Nodes {
		nodes = append(nodes, fmt.Sprint(strings.Fields(n.Title)[0], " ", n.Parent, n.Port, n.Rows))
	}
	require.Equal(t, []string{"Project -1 0 2", "Inner 0 0 3", "Scan 1 0 5", "Scan 1 1 1"}, nodes)
	require.NotEmpty(t, job.Checkpoints)
	require.Contains(t, job.Letters[0].Reason, "division by zero")

	f.run("STOP JOB v")
	require.Len(t, f.overview("v").Job.Letters, 1)
}

func TestThePageIsSentOnlyPartOfALongList(t *testing.T) {
	f := serve(t)
	require.NoError(t, os.Mkdir(filepath.Join(f.dir, "in"), 0o700))
	for i := range 37 {
		record := "\x00\xff\u202eé" + strings.Repeat("x", 5000) + "\n"
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, "in", fmt.Sprint(i)), []byte(record), 0o600))
	}
	f.run(`CREATE TABLE t (n INT) WITH (connector = 'filesystem', path = 'in', format = 'json');
		CREATE MATERIALIZED VIEW v AS SELECT n FROM t; FLUSH`)
	job := f.overview("v").Job
	source := job.Nodes[len(job.Nodes)-1].Source
	require.GreaterOrEqual(t, source.Count, 37)
	require.Len(t, source.Partitions, shownPartitions)
	require.Len(t, job.Letters, shownLetters)
	require.EqualValues(t, 37, job.Letters[0].Number)
	require.EqualValues(t, 28, job.Letters[9].Number)
	require.Equal(t, `\x00\xff\u202eé`+strings.Repeat("x", shownPayload-7)+"…", job.Letters[0].Payload)

	f.run("PURGE DEAD LETTERS FOR JOB v THROUGH 35; FLUSH")
	require.Len(t, f.overview("v").Job.Letters, 2)
}

func TestConnectionsBeyondTheLimitAreClosed(t *testing.T) {
	f := serve(t, "limits.connections=1")
	dial := func() net.Conn {
		c, err := net.Dial("tcp", strings.TrimPrefix(f.URL(), "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { c.Close() })
		return c
	}
	first := dial()
	for range spareConnections {
		dial()
	}
	extra := dial()
	require.NoError(t, extra.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err := extra.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	fmt.Fprint(first, "GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n")
	reply, err := io.ReadAll(first)
	require.NoError(t, err)
	require.Contains(t, string(reply), http.StatusText(http.StatusOK))
}

func TestTheHealthCheckFailsOnceAnotherProcessHasTakenOver(t *testing.T) {
	checkpoints := t.TempDir()
	f := serve(t, "execution.checkpointing.dir="+checkpoints)
	require.Equal(t, http.StatusOK, f.ask("GET /healthz").status)
	successor := serve(t, "execution.checkpointing.dir="+checkpoints)
	require.Error(t, f.session.Execute(t.Context(), "CREATE TABLE t (n INT)", discard{}))
	a := f.ask("GET /healthz")
	require.Equal(t, http.StatusServiceUnavailable, a.status)
	require.Equal(t, "stopping\n", a.body)
	require.Equal(t, http.StatusOK, successor.ask("GET /healthz").status)
}
