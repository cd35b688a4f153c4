package process

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector/kafka/broker"
)

var killSeed = flag.Uint64("seed", 0, "the seed of the tests that kill; 0 picks one")

func seeded(t *testing.T) *rand.Rand {
	seed := cmp.Or(*killSeed, rand.Uint64())
	t.Logf("-seed=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// linger lets a random time of less than limit pass, to choose the moment of a kill.
func linger(r *rand.Rand, limit time.Duration) { time.Sleep(time.Duration(r.Int64N(int64(limit)))) }

func TestKilledServerEnrichesEveryOrderExactlyOnce(t *testing.T) {
	r, dir := seeded(t), t.TempDir()
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	k, s, kills := createShopTopics(t, b.Addr()), newShop(r), 0
	kill := func(p *Process) {
		p.Kill()
		require.Equal(t, -1, p.Wait(), "the server ended by itself")
		kills++
	}

	// The orders that are there when the job is created survive a kill straight after.
	k.produce(s.snapshot(50_000, false), s.place(2000))
	p := Serve(t, dir)
	p.Connect().Query(k.sql(", 'properties.transaction.timeout.ms' = '4000'"))
	kill(p)

	// The snapshot grows until five kills have caught the job behind it. Its end is
	// not yet written, so the load cannot be over at any of them.
	for caught := 0; caught < 5; {
		require.Less(t, s.customers, 2_000_000, "the job was seldom seen loading")
		k.produce(s.snapshot(50_000, false), s.place(2000))
		p = Serve(t, dir)
		c, target, keys := p.Connect(), s.customers-10_000-r.IntN(40_000), 0
		until(t, "the load to go on", func() bool {
			if rows := c.Query("SELECT keys FROM asof.joins"); len(rows) > 0 {
				keys, err = strconv.Atoi(rows[0])
				require.NoError(t, err)
			}
			return keys >= target
		})
		if kill(p); keys < s.customers {
			caught++
		}
	}
	require.Zero(t, k.written(), "no order may be joined during the load")
	k.produce(s.snapshot(1000, true))

	var changing atomic.Bool
	stop := k.trade(s, &changing)
	flowing := func() *Process {
		changing.Store(true)
		p := Serve(t, dir)
		c := p.Connect()
		// The first commit may only settle what the last process left.
		for range 2 {
			before := k.stable()
			until(t, "output", func() bool { return jobShows(c, "state = 'running'") && k.stable() > before })
		}
		return p
	}
	// atCommit kills the server when its next commit reaches the broker, which then gets it or not.
	atCommit := func(arrives bool) {
		p := flowing()
		b.Cluster().ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			b.Cluster().DropControl()
			if p.Kill(); arrives {
				return nil, nil, false
			}
			return nil, errors.New("the commit is lost"), true
		})
		p.Wait()
		kill(p)
	}
	whileFlowing := func() {
		p := flowing()
		linger(r, 300*time.Millisecond)
		kill(p)
	}
	whileQueued := func() {
		p := flowing()
		changing.Store(false)
		c := p.Connect()
		until(t, "orders to queue", func() bool { return jobShows(c, "waiting >= 500 AND waiting_for LIKE '%watermark%'") })
		linger(r, 100*time.Millisecond)
		kill(p)
	}
	whileStarting := func() {
		p := Start(t, dir, "serve", "--listen", "127.0.0.1:0")
		linger(r, 300*time.Millisecond)
		kill(p)
	}
	pastTheTimeout := func() {
		atCommit(false)
		// With no server running, only the timeout can end the open transaction.
		until(t, "the transaction to time out", func() bool { return k.stable() == k.written() })
	}
	moments := slices.Concat(
		slices.Repeat([]func(){whileFlowing}, 7), slices.Repeat([]func(){whileQueued}, 4), slices.Repeat([]func(){whileStarting}, 3),
		slices.Repeat([]func(){func() { atCommit(true) }, func() { atCommit(false) }}, 2), []func(){pastTheTimeout})
	r.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] })
	for _, moment := range moments {
		moment()
	}
	stop()

	k.requireExactlyOnce(Serve(t, dir).Connect(), s)
	t.Logf("%d kills, %d customers, %d orders, %d malformed", kills, s.customers, len(s.orders), len(s.malformed))
}

func TestKilledRunWritesEveryOrderExactlyOnce(t *testing.T) {
	r := seeded(t)
	s := newShop(r)
	customers, orders := s.snapshot(50_000, true), []*kgo.Record(nil)
	for range 300 {
		customers, orders = append(customers, s.changes()...), append(orders, s.place(1000)...)
	}
	lines := func(records []*kgo.Record) string {
		var text strings.Builder
		for _, record := range records {
			text.Write(record.Value) // A tombstone leaves a blank line.
			text.WriteByte('\n')
		}
		return text.String()
	}
	at := func(path string) string { return "'connector' = 'filesystem', 'path' = '" + path + "'" }
	dir := directory(t, "s.sql", shopSQL(at("orders"), at("customers"), at("out")), "customers/all.json", lines(customers),
		"orders/a.json", lines(orders[:len(orders)/3]), "orders/b.json", lines(orders[len(orders)/3:]))
	out := filepath.Join(dir, "out")
	require.NoError(t, os.Mkdir(out, 0o755))
	files := func() int {
		return len(slices.DeleteFunc(names(t, out), func(name string) bool { return name[0] == '.' }))
	}

	// Tiny batches and a tiny outbox keep the job from ending before it is killed.
	run := []string{"run", "--data-dir", "data", "s.sql"}
	slowly := append(slices.Clone(run), "--set", "execution.batch-size=4", "--set", "execution.outbox.max-size=64KB")
	for i := range 9 {
		before, p := files(), Start(t, dir, slowly...)
		if i%3 == 0 {
			linger(r, 200*time.Millisecond)
		} else {
			until(t, "a new file", func() bool { return files() > before })
			linger(r, 30*time.Millisecond)
		}
		p.Kill()
		require.Equal(t, -1, p.Wait(), "the run ended by itself")
	}
	require.Less(t, len(published(t, out)), len(s.orders))

	require.Contains(t, Run(t, 3, dir, run...).Stderr(), fmt.Sprintf("%d dead letters", len(s.malformed)))
	sameLines(t, "enriched orders", s.enriched(), published(t, out))
	require.Len(t, names(t, out), files(), "staged files are left")
	sameLines(t, "dead letters", s.malformed, Serve(t, dir, "--data-dir", "data").Connect().Query("SELECT payload_text FROM asof.dead_letters"))
}

func TestKilledServerKeepsEveryAcknowledgedInsert(t *testing.T) {
	r, dir := seeded(t), t.TempDir()
	p := Serve(t, dir)
	p.Connect().Query(`SET 'execution.checkpointing.interval' = '10 ms';
		CREATE TABLE t (n INT) APPEND ONLY;
		CREATE MATERIALIZED VIEW v AS SELECT -n AS m FROM t`)

	// Each statement inserts n and -n. Writer w counts up from w in steps of writers.
	const writers = 3
	var kept []string
	for round := range 8 {
		var count atomic.Int64
		unanswered := make(chan [2]int, writers)
		for w := range writers {
			c := p.Connect()
			go func() {
				first := 1 + round*10_000_000 + w
				for n := first; ; n += writers {
					if _, err := c.Try(fmt.Sprintf("INSERT INTO t VALUES (%d), (-%[1]d)", n)); err != nil {
						unanswered <- [2]int{first, n}
						return
					}
					count.Add(1)
				}
			}()
		}
		until(t, "inserts", func() bool { return count.Load() >= 20 })
		linger(r, 200*time.Millisecond)
		p.Kill()

		p = Serve(t, dir)
		c := p.Connect()
		table := c.Query("SELECT n FROM t")
		for range writers {
			span := <-unanswered
			for n := span[0]; n <= span[1]; n += writers {
				// The statement that got no answer may have happened, but only whole.
				if n < span[1] || slices.Contains(table, strconv.Itoa(n)) {
					kept = append(kept, strconv.Itoa(n), strconv.Itoa(-n))
				}
			}
		}
		sameLines(t, "the table's rows", kept, table)
		sameLines(t, "the view's rows", kept, c.Query("FLUSH; SELECT m FROM v"))
	}
}
