package process

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/connector/kafka/broker"
)

// OutliveServers tests that a job goes on exactly once when its server is lost,
// moved or replaced, with checkpoints under an empty location. The settings, as
// KEY=VALUE, say how to reach it.
func OutliveServers(t *testing.T, location string, settings ...string) {
	for name, test := range map[string]func(*site){
		"AServerComesBackWithoutItsDataDirectory": (*site).loseTheDataDirectory,
		"ASavepointMovesAJobToAnotherServer":      (*site).moveBySavepoint,
		"AFrozenServerThatWasReplacedStopsItself": (*site).freezeAndReplace,
	} {
		t.Run(name, func(t *testing.T) {
			b, err := broker.Start(broker.Config{})
			require.NoError(t, err)
			t.Cleanup(b.Close)
			s := &site{
				t: t, location: storage.Join(location, name), files: t.TempDir(),
				topics: createShopTopics(t, b.Addr()), shop: newShop(rand.New(rand.NewPCG(1, 2))),
			}
			for _, setting := range settings {
				s.flags = append(s.flags, "--set", setting)
			}
			s.topics.produce(s.shop.snapshot(5000, true), s.shop.place(1000), s.shop.changes())
			test(s)
		})
	}
}

// A site is what outlives a server: its broker, its storage and the files that it wrote.
type site struct {
	t               *testing.T
	location, files string
	flags           []string
	topics          *shopTopics
	shop            *shop
}

// serve starts a server with an empty data directory. Its state is soon materialized.
func (s *site) serve(checkpoints string) *Process {
	return Serve(s.t, s.t.TempDir(), append(slices.Clone(s.flags), "--file-root", s.files,
		"--set", "execution.checkpointing.dir="+storage.Join(s.location, checkpoints),
		"--set", "execution.checkpointing.savepoint-dir="+storage.Join(s.location, "savepoints"),
		"--set", "state.changelog.periodic-materialize.max-size=64KB")...)
}

func (s *site) verify(location string) {
	p := Run(s.t, 0, s.t.TempDir(), append([]string{"checkpoint", "verify", location}, s.flags...)...)
	require.Regexp(s.t, `^sound: \d+ checkpoint`, p.Stdout())
}

func (s *site) awaitMaterialization(c *Client) {
	until(s.t, "a materialization", func() bool {
		return len(c.Query("SELECT id FROM asof.checkpoints WHERE job = 'enriched' AND materialized_bytes > 0")) > 0
	})
}

func (s *site) loseTheDataDirectory() {
	first := s.serve("checkpoints")
	c := first.Connect()
	c.Query(s.topics.sql("") + `CREATE TABLE t (n INT); INSERT INTO t VALUES (1);
		CREATE MATERIALIZED VIEW tenfold AS SELECT n * 10 AS m FROM t; FLUSH`)
	s.awaitMaterialization(c)
	s.topics.produce(s.shop.place(1000), s.shop.changes())
	c.Query("INSERT INTO t VALUES (2)")
	first.Kill()
	require.NoError(s.t, os.RemoveAll(first.cmd.Dir))
	s.verify(storage.Join(s.location, "checkpoints"))

	s.topics.produce(s.shop.place(1000))
	c = s.serve("checkpoints").Connect()
	require.Equal(s.t, []string{"1", "2"}, c.Query("SELECT n FROM t ORDER BY n"))
	require.Equal(s.t, []string{"10", "20", "30"}, c.Query("INSERT INTO t VALUES (3); SELECT m FROM tenfold ORDER BY m"))
	s.topics.requireExactlyOnce(c, s.shop)
}

func (s *site) moveBySavepoint() {
	s.topics.produce(s.shop.lastChanges())
	first := s.serve("checkpoints")
	c := first.Connect()
	c.Query(s.topics.sql("") + "FLUSH")
	s.awaitMaterialization(c)
	savepoint := c.Query("STOP JOB enriched WITH SAVEPOINT")[0]
	require.True(s.t, strings.HasPrefix(savepoint, storage.Join(s.location, "savepoints")+"/"), savepoint)
	c.Query("DROP JOB enriched")
	first.Terminate()
	s.verify(savepoint)

	s.topics.produce(s.shop.place(1000))
	c = s.serve("elsewhere").Connect()
	c.Query("SET 'parallelism.default' = '3'; SET 'execution.state-recovery.claim-mode' = 'CLAIM';" +
		"SET 'execution.state-recovery.path' = '" + savepoint + "';" + s.topics.sql(""))
	s.topics.requireExactlyOnce(c, s.shop)
	Run(s.t, 1, s.t.TempDir(), append([]string{"checkpoint", "verify", savepoint}, s.flags...)...)
}

func (s *site) freezeAndReplace() {
	out := filepath.Join(s.files, "out")
	old := s.serve("checkpoints")
	old.Connect().Query(s.topics.sql("") + `
		CREATE TABLE filed (id BIGINT, tier TEXT) WITH ('connector' = 'filesystem', 'path' = '` + out + `', 'format' = 'json');
		INSERT INTO filed SELECT o.id, c.tier FROM orders AS o
		LEFT JOIN customers FOR SYSTEM_TIME AS OF o.placed AS c ON o.customer = c.id`)
	var changing atomic.Bool
	changing.Store(true)
	stop := s.topics.trade(s.shop, &changing)
	// Each file is a checkpoint, so five more are well past the two that are retained.
	flow := func() {
		rows, files := s.topics.stable(), len(names(s.t, out))
		until(s.t, "output", func() bool { return s.topics.stable() > rows+500 && len(names(s.t, out)) > files+5 })
	}
	flow()
	old.Signal(syscall.SIGSTOP)

	successor := s.serve("checkpoints")
	flow()
	old.Signal(syscall.SIGCONT)
	require.Equal(s.t, 1, old.Wait())
	require.Regexp(s.t, `(?m)^ERROR: this process has stopped itself: another process has taken over .*checkpoints`, old.Stderr())
	flow()
	stop()

	s.topics.requireExactlyOnce(successor.Connect(), s.shop)
	successor.Terminate()
	sameLines(s.t, "filed orders", s.shop.enriched(), published(s.t, out))
	require.Empty(s.t, slices.DeleteFunc(names(s.t, out), func(name string) bool { return name[0] != '.' }), "staged files are left")
	s.verify(storage.Join(s.location, "checkpoints"))
}
