package keyed

import (
	"encoding/binary"
	"time"
)

const (
	// sweepsPerTTL bounds how long a key outlives its time.
	sweepsPerTTL = 8
	// slotsPerKey is how many slots cost as much to look at as one stored key.
	slotsPerKey = 16
)

// sweep is a pass over the keys of a table, first those in memory and then the rest.
type sweep struct {
	// start is when the pass is to begin, in milliseconds.
	start int64
	slot  int
	// key is where the pass goes on in the store, or nil before it gets there.
	key []byte
}

// Expired does a bounded share of looking for keys that have outlived the TTL,
// and lists up to limit. The caller deletes them before the next call, which reuses the list.
func (t *Table) Expired(limit int) []Slot {
	t.listed = t.listed[:0]
	if wait, ever := t.NextExpiry(t.space.wall * 1000); !ever || wait > 0 {
		return nil
	}
	s, ttl := &t.sweep, t.space.config.TTL.Milliseconds()
	expired := func(written int64) bool {
		if written == 0 { // It was written before the job had a TTL.
			written = t.space.began
		}
		return t.space.wall-written >= ttl
	}
	if s.key == nil {
		for end := min(s.slot+slotsPerKey*limit, len(t.entries)); s.slot < end && len(t.listed) < limit; s.slot++ {
			if e := &t.entries[s.slot]; e.flags&live != 0 && expired(e.written) {
				t.listed = append(t.listed, Slot(s.slot))
			}
		}
		if s.slot < len(t.entries) {
			return t.listed
		}
		if !t.allResident() {
			s.key = t.cold
		}
	} else {
		s.key = t.scanCold(s.key, limit, func(key []byte, h uint32, stored []byte) {
			if written, _ := binary.Uvarint(stored); expired(int64(written)) {
				t.listed = append(t.listed, t.load(key, h, stored))
			}
		})
	}
	if s.key == nil {
		*s = sweep{start: t.space.wall + max(ttl/sweepsPerTTL, 1)}
	}
	return t.listed
}

// NextExpiry says how long after a time of the wall clock Expired has work to do, if ever.
func (t *Table) NextExpiry(wall int64) (wait time.Duration, ever bool) {
	return time.Duration(max(0, t.sweep.start*1000-wall)) * time.Microsecond, t.expiring && t.count > 0
}
