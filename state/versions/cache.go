package versions

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// cache is how a spilled index chooses the keys in its table.
//
// A hand goes round the slots, and evicts the keys that no fact has asked for
// since it last came by. While the table is full only a sample of the keys that
// facts miss is let in: a hot key is soon among them, and cold ones cost little.
type cache struct {
	// asked has a bit for each slot's share of its hash, which keys may have in common.
	asked []atomic.Uint32
	hand  int
	full  bool

	mu     sync.Mutex
	offers []*offer

	// excerpt is the key of which the table has only a part, if partial is set.
	excerpt []byte
	partial bool
	// absent has the keys that Fetch did not find on disk.
	absent map[string]bool
	order  []int32
}

// offer is histories that a Reader has read.
type offer struct {
	writes int // of the index, at that time
	keys   Keys
	ends   []int // of each key's versions in h
	h      history
	rows   []byte
}

var offers = sync.Pool{New: func() any { return new(offer) }}

func (o *offer) reset(writes int) {
	*o = offer{writes: writes, keys: Keys{append(o.keys.Offsets[:0], 0), o.keys.Data[:0]}, ends: o.ends[:0], h: o.h[:0], rows: o.rows[:0]}
}

const (
	// admitOneIn is the share of missed keys that a full table takes in.
	admitOneIn = 16
	// slack is how far a batch may take the index past its budget.
	slack = 2 << 20
)

func newCache(allowed int64) cache {
	return cache{asked: make([]atomic.Uint32, min(max(allowed/512, 1), 1<<(64-refBits)/32))}
}

// bit takes a hash or a slot.
func (c *cache) bit(h uint64) (word *atomic.Uint32, mask uint32) {
	i := h >> refBits * uint64(32*len(c.asked)) >> (64 - refBits)
	return &c.asked[i/32], 1 << (i % 32)
}

// touch is safe for concurrent use.
func (c *cache) touch(h uint64) {
	if word, mask := c.bit(h); word.Load()&mask == 0 {
		word.Or(mask)
	}
}

// wanted returns the size of the index, or if its slots are about to double, what it will be then.
func (x *Index) wanted() int64 {
	if x.keys > len(x.slots)/16*9 {
		return x.Size() + 8*int64(len(x.slots))
	}
	return x.Size()
}

// evict makes room. It leaves some of the budget for blocks that are free, but of another size than the next one needed.
func (x *Index) evict() {
	s, target := x.spilled, x.allowed-x.allowed/16
	if x.taken > 0 && x.footprint() > x.allowed+slack {
		x.reset()
	}
	for x.keys > 0 && x.wanted() > target {
		// Going through the slots in order would crowd the keys together ahead of the hand.
		s.hand = (s.hand + (len(x.slots)/1024*633 | 1)) & (len(x.slots) - 1)
		if x.slots[s.hand] == 0 {
			continue
		}
		if word, mask := s.bit(x.slots[s.hand]); word.Load()&mask != 0 {
			word.And(^mask)
		} else {
			x.drop(s.hand)
		}
	}
	s.full = x.wanted() > target-target/8
	x.fits()
}

// drop takes a key out of the table, and leaves it in the store.
func (x *Index) drop(slot int) {
	_, versions := x.entry(slot)
	for _, v := range versions {
		x.releaseRow(v)
	}
	x.remove(slot)
}

func (x *Index) dropExcerpt() {
	if s := x.spilled; s.partial {
		s.partial = false
		if slot, versions := x.find(s.excerpt, hash(s.excerpt)); versions != nil {
			x.drop(slot)
		}
	}
}

// insert puts a history from the store in the table, unless that has the key.
func (x *Index) insert(key []byte, hashed uint64, h history, rows []byte) {
	slot, versions := x.find(key, hashed)
	if versions != nil || len(h) == 0 {
		return
	}
	x.add(slot, key, hashed, x.newVersion(h[0].time, rows[h[0].start:h[0].end]))
	if len(h) > 1 {
		slot, _ = x.find(key, hashed)
		versions = x.resize(slot, len(h))
		for i, v := range h[1:] {
			versions[i+1] = x.newVersion(v.time, rows[v.start:v.end])
		}
	}
}

// admit takes in what Readers have offered.
func (x *Index) admit() {
	s := x.spilled
	for _, o := range s.offers {
		start := 0
		for i, end := range o.ends {
			if o.writes == s.writes {
				x.insert(o.keys.At(i), hash(o.keys.At(i)), o.h[start:end], o.rows)
			}
			start = end
		}
		offers.Put(o)
		x.evict()
	}
	s.offers = slices.Delete(s.offers, 0, len(s.offers))
}

// need is find for a key that may be on disk. Of a long history it gives only
// the versions around a time. It may evict any other key.
func (x *Index) need(key []byte, h uint64, time int64) (slot int, versions []version) {
	s := x.spilled
	if s == nil {
		return x.find(key, h)
	}
	x.dropExcerpt()
	if x.Size() > x.allowed+slack/2 {
		x.evict()
	}
	if slot, versions = x.find(key, h); versions != nil || !s.mayHave(key, h) || s.absent[string(key)] || !x.choose(key, h) {
		return slot, versions
	}
	var short bool
	if s.h, s.rows, short = s.reading.whole(s.h[:0], s.rows[:0]); !short {
		s.h, s.rows = s.reading.excerpt(time, s.h, s.rows)
		s.excerpt, s.partial = append(s.excerpt[:0], key...), true
	}
	x.insert(key, h, s.h, s.rows)
	return x.find(key, h)
}

// choose readies the index's own cursor for a key. It returns false after a failure.
func (x *Index) choose(key []byte, h uint64) bool {
	s := x.spilled
	if s.recent.mayHave(salted(h)) {
		x.settle()
	}
	if !s.reading.open(x.disk, x.config.Prefix) {
		return false
	}
	s.reading.choose(key)
	return true
}

// Fetch reads the keys that a batch of changes will need from disk, in their
// order there. It leaves out those for which updates is true, if Update can do without.
func (x *Index) Fetch(keys Keys, updates func(i int) bool) {
	s := x.spilled
	if s == nil {
		return
	}
	x.dropExcerpt()
	s.order = s.order[:0]
	for i := range keys.Len() {
		key := keys.At(i)
		if h := hash(key); s.mayHave(key, h) && (!updates(i) || !x.writesBlind(key, h)) {
			if _, versions := x.find(key, h); versions == nil {
				s.order = append(s.order, int32(i))
			}
		}
	}
	slices.SortFunc(s.order, func(a, b int32) int { return bytes.Compare(keys.At(int(a)), keys.At(int(b))) })
	for n, i := range s.order {
		key := keys.At(int(i))
		if n > 0 && bytes.Equal(key, keys.At(int(s.order[n-1]))) {
			continue
		}
		h := hash(key)
		if x.Size() > x.allowed+slack/4 || !x.choose(key, h) {
			return
		}
		var short bool
		if s.h, s.rows, short = s.reading.whole(s.h[:0], s.rows[:0]); short && len(s.h) == 0 {
			if s.absent == nil {
				s.absent = map[string]bool{}
			}
			s.absent[string(key)] = true
		}
		x.insert(key, h, s.h, s.rows)
	}
}

// writesBlind reports whether a key has no delete that a write could cancel, and very likely exists.
func (x *Index) writesBlind(key []byte, h uint64) bool {
	s := x.spilled
	if x.watcher != nil || s.unknown(key) || s.hasDeletes && s.known.mayHave(salted(h)) {
		return false
	}
	return s.known.sharp() && s.known.mayHave(h)
}

// Update is Put for a key that its source says exists. If that is on disk, it is
// mostly not read. Should the source and the filter both be wrong, Keys is short
// by one until the next pass of Prune.
func (x *Index) Update(key []byte, time int64, row []byte) {
	if s := x.spilled; s != nil && time >= x.horizon {
		x.dropExcerpt()
		h := hash(key)
		if _, versions := x.find(key, h); versions == nil && x.writesBlind(key, h) && !s.absent[string(key)] {
			x.write(key, time, row)
			x.supersede(time)
			return
		}
	}
	x.Put(key, time, row)
}

// latest is the time around which a key's newest versions are.
const latest = math.MaxInt64
