package faults

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// full is set to strike every repetition of an operation, where else a few stand for the rest.
var full = !slices.Contains([]string{"", "0"}, os.Getenv("ASOF_FULL"))

func TestMain(m *testing.M) {
	// Thousands of short-lived engines make garbage of their buffers. What they
	// allocate during a collection counts as live, so the heap needs a limit as well.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(2 << 30)
	m.Run()
}

// An op is something that a process asks of the disk, S3 or the broker.
type op struct{ kind, target string }

func (o op) is(kinds ...string) bool { return slices.Contains(kinds, o.kind) }

func (o op) under(dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(o.target+"/", dir+"/") })
}

func (o op) reads() bool { return o.is("open", "list", "stat") }

// varying matches the random ids and the counters in a name.
var varying = regexp.MustCompile(`[a-z2-7]{16}|[A-Z2-7]{10,}|\d+`)

// A point names an op in a way that holds from run to run, though goroutines
// interleave differently: the step under way, what is done, and the how-manieth time.
type point struct {
	step int
	op
	nth int
}

func (p point) String() string {
	return fmt.Sprintf("%d:%s:%s:%s:%d", p.step, script[p.step].name, p.kind, strings.ReplaceAll(strings.Trim(p.target, "/"), "/", ">"), p.nth)
}

// A trace turns a process's ops into points.
type trace struct {
	mu     sync.Mutex
	counts map[point]int
	points []point
}

func (t *trace) add(step int, o op) point {
	p := point{step: step, op: op{o.kind, varying.ReplaceAllString(o.target, "N")}}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[point]int{}
	}
	t.counts[p]++
	p.nth = t.counts[p]
	t.points = append(t.points, p)
	return p
}

// where returns the points that match.
func (t *trace) where(match func(point) bool) []point {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.points), func(p point) bool { return !match(p) })
}

// sample returns the middle one of the points of each op, or in a full run all.
func sample(points []point) (chosen []point) {
	if full {
		return points
	}
	byOp := map[string][]point{}
	for _, p := range points {
		byOp[p.target+p.kind] = append(byOp[p.target+p.kind], p)
	}
	for _, o := range slices.Sorted(maps.Keys(byOp)) {
		chosen = append(chosen, byOp[o][len(byOp[o])/2])
	}
	return chosen
}

// share returns the points that fall to variant i of n, or in a full run all.
func share(points []point, i, n int) (chosen []point) {
	for at, p := range points {
		if full || at%n == i {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// sweep runs a test for each item. Many run at once, since each is often idle.
func sweep[T fmt.Stringer](t *testing.T, items []T, test func(*testing.T, T)) {
	require.NotEmpty(t, items)
	var all errgroup.Group
	all.SetLimit(24)
	for _, item := range items {
		all.Go(func() error {
			t.Run(item.String(), func(t *testing.T) { test(t, item) })
			return nil
		})
	}
	require.NoError(t, all.Wait())
}

// strike sweeps over points. A test reports whether its run came to the point,
// which one in the background may not, but most must.
func strike(t *testing.T, points []point, test func(*testing.T, point) (struck bool)) {
	var runs, struck atomic.Int64
	sweep(t, points, func(t *testing.T, p point) {
		runs.Add(1)
		if test(t, p) {
			struck.Add(1)
		}
	})
	t.Logf("struck at %d of %d points", struck.Load(), runs.Load())
	if int(runs.Load()) == len(points) {
		require.Greater(t, int(struck.Load()), len(points)/2)
	}
}
