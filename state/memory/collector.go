package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// steering keeps the Go runtime's soft limit at what the mapped caches leave of the limit.
type steering struct {
	mu      sync.Mutex
	limit   int64
	offHeap int64
	// needed is what the runtime could not give back after the last collection, and some room to allocate in.
	needed  int64
	stopped bool
}

// Steer has the collector work to keep the whole process within the limit, until
// stop is called. It does nothing if the runtime has a limit already, as from GOMEMLIMIT.
//
// A runtime whose limit is below what is live collects without pause. So the limit
// gives way then: a process that needs more than it was given grows, and keeps its speed.
func (b *Budget) Steer() (stop func()) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return func() {}
	}
	s := &steering{limit: b.limit}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.steered = s
	s.setOffHeap(b.held[OffHeap])
	s.watch()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopped = true
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

func (s *steering) setOffHeap(bytes int64) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Setting the limit stops the world, so small changes wait.
		if s.offHeap == 0 || max(bytes-s.offHeap, s.offHeap-bytes) > s.limit/64 {
			s.offHeap = bytes
			s.apply()
		}
	}
}

func (s *steering) apply() {
	if !s.stopped {
		debug.SetMemoryLimit(max(s.limit-s.offHeap, s.needed))
	}
}

// watch has collected called after the next collection.
func (s *steering) watch() { runtime.AddCleanup(new(*byte), (*steering).collected, s) }

func (s *steering) collected() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	live, overhead := value(0), value(1)-value(2)-value(3)-value(4)
	needed := overhead + live + max(live/4, 16*mb)

	s.mu.Lock()
	defer s.mu.Unlock()
	binds := max(needed, s.needed) > s.limit-s.offHeap
	if s.needed = needed; binds {
		s.apply()
	}
	if !s.stopped {
		s.watch()
	}
}
