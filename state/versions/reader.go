package versions

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
)

// Reader looks up batches of keys in a spilled index. Each goroutine has its
// own, and they may run side by side between calls of the index's methods.
type Reader struct {
	stored
	missed []missed
	// h is the history of the key being read, with its rows in scratch.
	h       history
	scratch []byte
	// found has the rows that are returned.
	found []byte
}

// missed is a key that is not in the table, with the place of its row among those found.
type missed struct {
	i          int
	time       int64
	start, end int
}

// Lookup is as for an Index that is resident, but the rows also end with the
// Reader's next call. The keys that are not cached are read in their order on disk.
func (r *Reader) Lookup(x *Index, keys Keys, times []int64, rows [][]byte) error {
	s := x.spilled
	r.missed = r.missed[:0]
	var hashes [Group]uint64
	for i := range rows {
		if i%Group == 0 {
			x.warm(keys, i, hashes[:min(Group, len(rows)-i)])
		}
		key, h, time := keys.At(i), hashes[i%Group], Beginning
		if times != nil {
			time = times[i]
		}
		_, versions := x.find(key, h)
		if rows[i] = x.inForce(versions, time); versions != nil {
			s.touch(h)
		} else if s.mayHave(key, h) {
			r.missed = append(r.missed, missed{i: i, time: time})
		}
	}
	if r.err = nil; len(r.missed) == 0 || !r.open(x.disk, x.config.Prefix) {
		return r.err
	}
	slices.SortFunc(r.missed, func(a, b missed) int {
		return cmp.Or(bytes.Compare(keys.At(a.i), keys.At(b.i)), cmp.Compare(a.time, b.time))
	})
	r.read(x, keys)
	r.close()
	for _, m := range r.missed {
		if m.end > m.start {
			rows[m.i] = r.found[m.start:m.end:m.end]
		}
	}
	return r.err
}

// read finds the rows of the missed keys, and offers some of their histories to the table.
func (r *Reader) read(x *Index, keys Keys) {
	s, o := x.spilled, offers.Get().(*offer)
	o.reset(s.writes)
	r.found = r.found[:0]
	for rest := r.missed; len(rest) > 0 && r.err == nil; {
		key, n := keys.At(rest[0].i), 1
		for n < len(rest) && bytes.Equal(key, keys.At(rest[n].i)) {
			n++
		}
		r.choose(key)
		short := false
		if (!s.full || rand.IntN(admitOneIn) < n) && len(o.rows) < slack/4 {
			start := len(o.h)
			if o.h, o.rows, short = r.whole(o.h, o.rows); short {
				o.keys.Data, o.ends = append(o.keys.Data, key...), append(o.ends, len(o.h))
				o.keys.Offsets = append(o.keys.Offsets, uint32(len(o.keys.Data)))
				r.answer(rest[:n], o.h[start:], o.rows, x.horizon)
			}
		}
		if !short {
			r.search(rest[:n], x.horizon)
		}
		rest = rest[n:]
	}
	if r.err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offers = append(s.offers, o)
}

// nearby is how many versions take about as long to step over as one seek.
const nearby = 16

// search answers the lookups of the chosen key, which are in order of time, and reads no more than they need.
func (r *Reader) search(lookups []missed, horizon int64) {
	last := lookups[len(lookups)-1].time
	r.h, r.scratch = r.h[:0], r.scratch[:0]
	ok := r.oldest()
	for ; ok && len(r.h) < nearby; ok = r.next() {
		if r.h, r.scratch = r.copy(r.h, r.scratch); r.time > last {
			ok = false
			break
		}
	}
	if !ok {
		r.answer(lookups, r.h, r.scratch, horizon)
		return
	}
	r.h = r.h[:0]
	for i, m := range lookups {
		if i == 0 || len(r.h) == 0 || len(r.h) == 2 && r.h[1].time <= m.time {
			r.h, r.scratch = r.h[:0], r.scratch[:0]
			for ok := r.inForce(m.time); ok; ok = len(r.h) < 2 && r.next() {
				r.h, r.scratch = r.copy(r.h, r.scratch)
			}
		}
		r.answer(lookups[i:i+1], r.h, r.scratch, horizon)
	}
}

// answer takes lookups in order of time, and a history with the version in force for each and the one after.
func (r *Reader) answer(lookups []missed, h history, rows []byte, horizon int64) {
	after, kept := 0, 0
	for i := range lookups {
		m := &lookups[i]
		for after < len(h) && h[after].time <= m.time {
			after++
		}
		switch {
		case after == 0 || after < len(h) && h[after].time < horizon:
		case after == kept:
			m.start, m.end = lookups[i-1].start, lookups[i-1].end
		default:
			m.start, r.found = len(r.found), append(r.found, rows[h[after-1].start:h[after-1].end]...)
			m.end, kept = len(r.found), after
		}
	}
}
