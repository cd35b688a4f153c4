// Package memory divides the process's memory limit. Buffers get sizes that
// follow from the limit, and the caches of all jobs and queries share one pool.
package memory

import (
	"math"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// Budget is the memory of one process. It is safe for concurrent use. A nil
// Budget gives accounts with no limit, and buffers of their full sizes.
//
// A cache may take whatever the others leave of the pool. Once that is full,
// those that hold least keep what they have and the rest get equal parts. A cache
// gives memory back only on its own goroutine, so the pool can be overdrawn until
// the holders of too much, who are woken, have had their turn.
type Budget struct {
	limit, pool int64
	jobs        atomic.Int64

	mu sync.Mutex
	// holders are the shares that hold anything.
	holders map[*Share]struct{}
	held    [places]int64
	steered *steering
}

// New returns a budget that divides limit bytes.
func New(limit int64) *Budget {
	return &Budget{limit: limit, pool: max(limit-base, 0) / 2, holders: map[*Share]struct{}{}}
}

// WithCaches returns a budget whose caches share pool bytes, and whose buffers have their full sizes.
func WithCaches(pool int64) *Budget {
	b := New(math.MaxInt64)
	b.pool = pool
	return b
}

// Place says where a cache keeps its bytes.
type Place uint8

// The places.
const (
	OnHeap Place = iota
	// OffHeap is mapped memory, which the collector does not see.
	OffHeap
	places
)

// Held returns how much the caches hold in a place.
func (b *Budget) Held(p Place) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held[p]
}

// Used returns how much memory the process has from the system, apart from its program.
func (b *Budget) Used() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) + b.Held(OffHeap)
}

// Account is the shares of one job or query. A nil Account has no limit.
type Account struct {
	budget *Budget
	wake   func()
	shares []*Share
}

// Account opens an account, which is nil if b is. Wake, if not nil, is called when
// one of its shares holds too much. Any goroutine may call it, and it must not block.
func (b *Budget) Account(wake func()) *Account {
	if b == nil {
		return nil
	}
	return &Account{budget: b, wake: wake}
}

// Share is one cache's part of the pool. Only its account's goroutine may use it.
type Share struct {
	account *Account
	place   Place
	held    int64
}

// Share adds a cache that holds nothing yet.
func (a *Account) Share(p Place) *Share {
	if a == nil {
		return nil
	}
	s := &Share{account: a, place: p}
	a.shares = append(a.shares, s)
	return s
}

// Held returns how much the account's caches hold.
func (a *Account) Held() (total int64) {
	if a != nil {
		for _, s := range a.shares {
			total += s.held
		}
	}
	return total
}

// Close gives back all that the account's caches hold.
func (a *Account) Close() {
	if a != nil {
		for _, s := range a.shares {
			s.Hold(0)
		}
	}
}

// Hold records that the cache holds so many bytes, and returns the most that it may
// hold for now. If that is less, the cache is to evict, and call Hold again.
func (s *Share) Hold(bytes int64) (allowed int64) {
	if s == nil {
		return math.MaxInt64
	}
	b := s.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	grew := bytes > s.held
	b.held[s.place] += bytes - s.held
	if bytes != s.held && s.place == OffHeap {
		b.steered.setOffHeap(b.held[OffHeap])
	}
	if s.held = bytes; bytes > 0 {
		b.holders[s] = struct{}{}
	} else {
		delete(b.holders, s)
	}
	allowed = b.level(s)
	if grew && b.held[OnHeap]+b.held[OffHeap] > b.pool {
		for other := range b.holders {
			if other != s && other.held > allowed && other.account.wake != nil {
				other.account.wake()
			}
		}
	}
	return allowed
}

// level returns the most that s can have, if no other share is left with more than that.
func (b *Budget) level(s *Share) (level int64) {
	for {
		left, among := b.pool, int64(1)
		for other := range b.holders {
			switch {
			case other == s:
			case other.held <= level:
				left -= other.held
			default:
				among++
			}
		}
		if left/among <= level {
			return level
		}
		level = left / among
	}
}
