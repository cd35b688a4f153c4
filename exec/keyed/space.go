// Package keyed holds an operator's state: in memory while it fits, and in the
// job's store at a checkpoint or when it does not.
//
// An operator has one Space, with a Table, a Map or Bags for each kind of thing
// that it keeps. It calls Begin before each batch. Nothing is evicted between two
// calls, so slots, pointers and borrowed bytes last until the next. A failure of
// the store sticks, and makes keys look absent: check Err before rows leave.
//
// Only the job's goroutine may use a Space.
package keyed

import (
	"slices"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// ErrBadState is the error for stored bytes that are not what was written.
var ErrBadState = sqlerr.New(sqlerr.DataCorrupted, "the stored state of an operator is damaged")

// Config says where a Space is and what it may use.
type Config struct {
	// Store is not called unless the Space is Durable or has to spill.
	Store   func() (*state.Store, error)
	Durable bool
	// Prefix starts all of its keys in the store.
	Prefix []byte
	// Memory is the most that it keeps in memory, and Share, if not nil, may allow it less.
	Memory int64
	Share  *memory.Share
	// TTL is the age at which the keys of an Expiring table are given up, or 0.
	TTL time.Duration
}

// Space is tables that share a part of a store and an amount of memory. They
// are told apart by the order in which they are made.
type Space struct {
	config Config
	store  *state.Store
	tables []*Table
	// tick counts the calls of Begin. wall is the time of the last in milliseconds, and began that of the first.
	tick        uint32
	wall, began int64
	err         error
	key, value  []byte
}

// NewSpace returns a Space with no tables. It reads nothing before the first
// Begin, by when the job has checked that the stored state is this operator's.
func NewSpace(c Config) *Space { return &Space{config: c} }

// Begin starts a batch at a time of the wall clock, in microseconds. If memory
// is full, it evicts the keys that were used longest ago.
func (s *Space) Begin(wall int64) error {
	if s.wall = wall / 1000; s.tick == 0 {
		s.began = s.wall
		s.open()
	}
	s.tick = max(s.tick+1, 1)
	for _, t := range s.tables {
		t.measure()
		t.keys.compact(t.entries)
	}
	if allowed := s.allowed(); s.Stats().Bytes > allowed {
		for s.needStore() && s.Stats().Bytes > allowed/2 {
			for _, t := range s.tables {
				t.evictOlderHalf()
			}
		}
		s.config.Share.Hold(s.Stats().Bytes)
	}
	return s.err
}

// allowed tells the process's budget what the Space holds, and returns how much it may.
func (s *Space) allowed() int64 {
	return min(s.config.Memory, max(s.config.Share.Hold(s.Stats().Bytes), memory.WorthSpilling))
}

// open loads a job's state, as far as it fills three quarters of the memory.
func (s *Space) open() {
	if !s.config.Durable || !s.needStore() {
		return
	}
	for _, t := range s.tables {
		t.open()
	}
	const run = 256
	for more := true; more && s.err == nil && s.Stats().Bytes < s.allowed()/4*3; {
		more = false
		for _, t := range s.tables {
			t.warm(run)
			more = more || t.cold != nil
		}
	}
}

// WriteBack puts in the store all that has changed.
func (s *Space) WriteBack() error {
	if s.tick != 0 && s.needStore() {
		for _, t := range s.tables {
			t.writeBack()
		}
	}
	return s.err
}

// Err returns the first failure.
func (s *Space) Err() error { return s.err }

// Stats says how large a Space is.
type Stats struct {
	// Keys counts those in memory and on disk, and Bytes only the memory.
	Keys, Bytes int64
}

// Stats returns the size of the Space.
func (s *Space) Stats() (total Stats) {
	for _, t := range s.tables {
		total.Keys, total.Bytes = total.Keys+t.count, total.Bytes+t.bytes
	}
	return total
}

func (s *Space) needStore() bool {
	if s.store == nil && s.err == nil {
		s.store, s.err = s.config.Store()
	}
	return s.err == nil
}

func (s *Space) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Each table has two keyspaces: one for its keys, and one that holds only their count.
func (s *Space) prefixes() (keys, count []byte) {
	n := byte(2 * len(s.tables))
	return slices.Concat(s.config.Prefix, []byte{n}), slices.Concat(s.config.Prefix, []byte{n + 1})
}
