package faults

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/checkpoint"
)

// A sleeper is a client whose server freezes at a point: that op and all later
// ones on the disk wait for the thaw. Its clocks run on, as they would.
type sleeper struct {
	*client
	at             point
	asleep         atomic.Bool
	frozen, thawed chan struct{}
}

func (s *site) sleeper(at point) *sleeper {
	old := &sleeper{at: at, frozen: make(chan struct{}), thawed: make(chan struct{})}
	old.client = s.client("a", func(p point) error {
		// Nobody else can see its cache, and a wait there may hold a lock that all engines in this process share.
		if old.reach(p); old.asleep.Load() && !p.under("/machines/a/state-cache") {
			<-old.thawed
		}
		return nil
	})
	if s.broker == nil {
		return old
	}
	// Until the freeze all requests are the sleeper's. Later ones are not held, since most are its successor's.
	cluster := s.broker.Cluster()
	cluster.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if !old.asleep.Load() && old.reach(old.client.at(op{"kafka", kmsg.NameForKey(r.Key())})) {
			cluster.SleepControl(func() { <-old.thawed })
		}
		return nil, nil, false
	})
	return old
}

func (s *sleeper) reach(p point) bool {
	if p == s.at {
		s.asleep.Store(true)
		s.hurried.Store(true)
		close(s.frozen)
	}
	return p == s.at
}

// shared reports whether another process could see or be seen by an op. What
// is written to an open file shows only once a name leads to it.
func shared(p point) bool {
	if p.is("kafka") {
		return p.target != "ApiVersions" && p.target != "Metadata"
	}
	return p.under(checkpointDir, outputDir) && !p.is("write", "sync")
}

func receive[T any](t *testing.T, c <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		require.FailNow(t, "still waiting for "+what)
	}
	return value
}

// replace freezes a server, has another take over, and thaws the first: at
// once, or when the second has left all that the first knew beyond retention.
func replace(s *site, at point, long bool) (struck bool) {
	t, old := s.t, s.sleeper(at)
	thaw := sync.OnceFunc(func() { close(old.thawed) })
	// The old client stops at the step that it is in when it freezes. taking is that step.
	var turn sync.Mutex
	var taking int
	answer, gone := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(gone)
		var err error
		for err == nil && old.step() < len(script) {
			turn.Lock()
			asleep := old.asleep.Load()
			if !asleep {
				taking = old.step()
			}
			if turn.Unlock(); asleep {
				break
			}
			err = old.advance()
		}
		answer <- err
	}()
	t.Cleanup(func() {
		thaw()
		<-gone
		_ = old.stop() // It has been replaced.
	})
	select {
	case <-old.frozen:
	case <-gone:
		if !old.asleep.Load() {
			require.NoError(t, <-answer)
			return false
		}
	}
	turn.Lock()
	step := taking
	turn.Unlock()

	successor := s.client("b", nil)
	successor.resume(min(step, len(script)-2))
	applied, err := successor.applied()
	require.NoError(t, err)
	if long {
		successor.outlastRetention()
	}

	thaw()
	if err := receive(t, answer, "the old server to answer"); err == nil && script[step].applied != "" {
		require.True(t, applied, "the old server has acknowledged a statement that its successor does not have")
	}
	survivor, machine := successor, "b"
	if old.engine != nil {
		select {
		case <-old.engine.Fenced():
			require.ErrorIs(t, old.engine.Err(), checkpoint.ErrFenced)
			_, err := old.query("CREATE TABLE too_late (n INT)")
			require.Error(t, err)
			_ = old.stop()
		case <-successor.engine.Fenced():
			// One that froze before it had claimed anything is the later of the two.
			require.Equal(t, start, script[step].name, "the wrong server has stopped: %v", successor.engine.Err())
			_ = successor.stop()
			survivor, machine = old.client, "a"
			survivor.next.Store(successor.next.Load())
			survivor.unsure = true
		case <-time.After(patience):
			require.FailNow(t, "both servers are still running")
		}
	}
	survivor.runTo(len(script))
	s.requireRestartCleansUp(machine)
	return true
}

// outlastRetention goes on to the script's last rows, and then writes more
// checkpoints than are retained, so that the names which an old server would use next are free again.
func (c *client) outlastRetention() {
	c.runTo(max(c.step(), lastOrders))
	for i := range 4 {
		// Setting a customer to what it is changes no result.
		_, err := c.query(fmt.Sprintf("UPDATE customers SET tier = tier WHERE id = %d; FLUSH", 6*i+1))
		require.NoError(c.site.t, err)
	}
}

func TestFrozenServerIsReplacedAtEveryOperation(t *testing.T) {
	for _, sink := range []string{"files", "kafka"} {
		build := func(t *testing.T) *site {
			s := newSite(t, newDisk())
			if sink == "kafka" {
				s.writeToKafka()
			}
			return s
		}
		s := build(t)
		rehearsal := s.sleeper(point{})
		rehearsal.runTo(len(script))
		points := sample(rehearsal.trace.where(shared))
		for i, name := range []string{"briefly", "past retention"} {
			t.Run(sink+"/"+name, func(t *testing.T) {
				strike(t, share(points, i, 2), func(t *testing.T, at point) bool { return replace(build(t), at, i == 1) })
			})
		}
	}
}
