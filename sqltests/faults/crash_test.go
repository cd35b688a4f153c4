package faults

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A wreck is what a crash leaves.
type wreck struct {
	at   point
	keep int // the percentage of unsynced data that has survived
	disk *disk
	step int
	// seen has the output that a reader may have taken before the crash.
	seen map[string]string
}

func (w wreck) String() string { return fmt.Sprintf("%v:keep%d", w.at, w.keep) }

// wrecks runs a client, and returns what a crash just before each of its writes
// and syncs would leave. Of those that leave the very same, it returns the first.
func wrecks(s *site, keeps []int, run func(*client)) (all []wreck) {
	var mu sync.Mutex
	var c *client
	known, writes, r := map[[sha256.Size]byte]bool{}, 0, rand.New(rand.NewPCG(rand.Uint64(), 0))
	c = s.client("a", func(p point) error {
		if p.reads() {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		writes++
		for _, keep := range keeps {
			w := wreck{at: p, keep: keep, seen: s.published()}
			// The client goes on meanwhile, and the disk must be from within one step.
			for w.disk == nil || w.step != c.step() {
				w.step = c.step()
				w.disk = s.disk.crash(keep, r)
			}
			if sum := sha256.Sum256(fmt.Append(nil, w.step, w.seen, w.disk.files("/"))); !known[sum] {
				known[sum], all = true, append(all, w)
			}
		}
		return nil
	})
	run(c)
	s.t.Logf("%d writes and syncs, %d different wrecks", writes, len(all))
	return all
}

func (w wreck) finish(c *client) {
	c.resume(min(w.step, len(script)-2))
	c.runTo(len(script))
	s := c.site
	s.requireExactOutput()
	published := s.published()
	for name, content := range w.seen {
		require.Equal(s.t, content, published[name], "a reader has seen %s", name)
	}
	require.Empty(s.t, s.orphans("a"))
}

func recoverFrom(t *testing.T, w wreck) { w.finish(newSite(t, w.disk).client("a", nil)) }

func TestCrashAtEveryWriteAndSync(t *testing.T) {
	sweep(t, wrecks(newSite(t, newDisk()), []int{0, 50}, func(c *client) { c.runTo(len(script)) }), recoverFrom)
}

// The first crash is the one that leaves most to recover: a durable checkpoint whose output is not yet published.
func TestCrashAtEveryWriteAndSyncOfARecovery(t *testing.T) {
	s := newSite(t, newDisk())
	var first wreck
	s.client("a", func(p point) error {
		if p.is("rename") && p.under(outputDir) && first.disk == nil {
			first = wreck{step: p.step, disk: s.disk.crash(100, rand.New(rand.NewPCG(0, 0)))}
		}
		return nil
	}).runTo(len(script))
	second := wrecks(newSite(t, first.disk), []int{0}, first.finish)
	sweep(t, slices.DeleteFunc(second, func(w wreck) bool { return w.step > first.step && !full }), recoverFrom)
}
