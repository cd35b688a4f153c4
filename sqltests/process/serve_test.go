package process

import (
	"encoding/json"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestServeComesBackWithItsTablesAndViews(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := Serve(t, dir)
	p.Connect().Query("CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS SELECT n * 10 AS m FROM t; INSERT INTO t VALUES (1)")
	p.Terminate()

	p = Serve(t, dir)
	p.Connect().Query("INSERT INTO t VALUES (2)")
	p.Kill()

	c := Serve(t, dir).Connect()
	require.Equal(t, []string{"10", "20", "30"}, c.Query("INSERT INTO t VALUES (3); FLUSH; SELECT m FROM v ORDER BY m"))
	require.Equal(t, []string{"asof-data"}, names(t, dir))
}

func TestDataDirectoryHasOneProcess(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "SELECT 1")
	first := Serve(t, dir)
	first.Signal(syscall.SIGSTOP)
	require.Contains(t, Run(t, 1, dir, "serve", "--listen", "127.0.0.1:0").Stderr(), "asof-data")
	require.Contains(t, Run(t, 1, dir, "run", "--data-dir", "asof-data", "s.sql").Stderr(), "asof-data")
	first.Signal(syscall.SIGCONT)
	require.Equal(t, []string{"1"}, first.Connect().Query("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); SELECT n FROM t"))
}

func TestServeOnATakenPortTouchesNoData(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	dir := t.TempDir()
	require.Contains(t, Run(t, 1, dir, "serve", "--listen", taken.Addr().String()).Stderr(), "address already in use")
	require.Empty(t, names(t, dir))
}

func TestServeReachesOnlyItsWorkingDirectoryUnlessTold(t *testing.T) {
	t.Parallel()
	outside := directory(t, "a.json", "{\"n\":42}\n")
	_, err := Serve(t, t.TempDir()).Connect().Try(readFrom(outside))
	require.ErrorContains(t, err, "SQLSTATE 42501")
	require.Equal(t, []string{"42"}, Serve(t, t.TempDir(), "--file-root", outside).Connect().Query(readFrom(outside)))
}

func TestBrokerCreatesTopicsOnDemand(t *testing.T) {
	t.Parallel()
	p := Broker(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(p.Addr), kgo.AllowAutoTopicCreation())
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "new"}).FirstErr())
	topics, err := kadm.NewClient(client).ListTopics(t.Context(), "new")
	require.NoError(t, err)
	require.Len(t, topics["new"].Partitions, 4)
	p.Terminate()
}

func TestDemoShowsEachOrderWithTheTierOfItsTime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := Start(t, dir, "demo", "--listen", "127.0.0.1:0")
	psql := p.AwaitStdout(`psql -h (\S+) -p (\d+) -c '(.*)'\n`)
	p.Addr = net.JoinHostPort(psql[1], psql[2])
	p.AwaitStdout(`"order_id":8,`)
	p.Connect().Query(psql[3])
	require.Contains(t, get(t, p.AwaitStdout(`browser:\s+(http://\S+)\n`)[1]+"/api/jobs"), "gold_orders")
	p.Terminate()
	require.Contains(t, p.Stdout(), "FOR SYSTEM_TIME AS OF")
	require.Empty(t, names(t, dir))
	require.Empty(t, names(t, p.TempDir))

	changes := regexp.MustCompile(`(?m)^-- (\S+ \S+Z) (\w+) goes from (\w+) to (\w+)$`).FindAllStringSubmatch(p.Stdout(), -1)
	parseTime := func(text string) time.Time {
		at, err := time.Parse("2006-01-02 15:04:05Z", text)
		require.NoError(t, err)
		return at
	}
	seen, checked := 0, 0
	for line := range strings.Lines(p.Stdout()) {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var order struct {
			ID         int    `json:"order_id"`
			Time       string `json:"order_time"`
			Name, Tier string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &order))
		seen++
		require.Equal(t, seen, order.ID)
		require.NotEmpty(t, order.Tier, line)
		want := ""
		for _, change := range changes {
			switch {
			case change[2] != order.Name:
			case !parseTime(change[1]).After(parseTime(order.Time)):
				want = change[4]
			case want == "":
				want = change[3]
			}
		}
		if want != "" {
			checked++
			require.Equal(t, want, order.Tier, line)
		}
	}
	require.GreaterOrEqual(t, checked, 2, "orders 1 and 5 are each followed by a change to their customer")
}

func TestDemoEndsAfterItsDuration(t *testing.T) {
	t.Parallel()
	p := Run(t, 0, t.TempDir(), "demo", "--listen", "127.0.0.1:0", "--duration", "8s")
	require.Regexp(t, `\{"order_id":1,.*"name":"\w+","tier":"\w+"\}`, p.Stdout())
	require.Empty(t, p.Stderr())
	require.Empty(t, names(t, p.TempDir))
}
