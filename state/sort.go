package state

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	// radixRun is the fewest words that are sorted by radix, not by insertion.
	radixRun = 48
	// Keys that agree for wordDepth bytes are compared whole.
	wordDepth = 64
	// prefetchRun is how many records are touched at once, so that their cache misses overlap.
	prefetchRun = 32
)

// sorter orders a run of changelog records by key, and marks those that a later
// one replaces. It compares keys eight bytes at a time, as numbers held beside
// their offsets, so most of the work never touches the records.
type sorter struct {
	records      []byte
	items, spare []item
	touched      byte
}

type item struct {
	word       uint64 // the key's bytes at the depth being sorted, padded with zeros
	start, end uint32 // of the key
	set        bool
	replaced   bool
}

// load lists the records, and returns false if they include a range deletion.
func (s *sorter) load(records []byte) bool {
	s.records, s.items = records, s.items[:0]
	for at := 0; at < len(records); {
		kind := records[at]
		if kind == kindDeleteRange {
			return false
		}
		var key []byte
		key, at = readField(records, at+1)
		s.items = append(s.items, item{start: uint32(at - len(key)), end: uint32(at), set: kind == kindSet})
		if kind == kindSet {
			_, at = readField(records, at)
		}
	}
	s.spare = slices.Grow(s.spare[:0], len(s.items))
	return true
}

func (s *sorter) key(it item) []byte { return s.records[it.start:it.end] }

func (s *sorter) prefetch(from int) {
	var touched byte
	for _, it := range s.items[from:min(from+prefetchRun, len(s.items))] {
		touched |= s.records[it.start-1] | s.records[min(int(it.end)+32, len(s.records)-1)]
	}
	s.touched = touched
}

// sort orders items whose keys, padded with zeros, agree before depth. It is stable.
func (s *sorter) sort(items []item, depth int) {
	if depth >= wordDepth {
		slices.SortStableFunc(items, func(a, b item) int { return bytes.Compare(s.key(a), s.key(b)) })
		for i := 1; i < len(items); i++ {
			items[i-1].replaced = bytes.Equal(s.key(items[i-1]), s.key(items[i]))
		}
		return
	}
	var varying uint64
	sorted, longer := true, false
	for i := range items {
		it := &items[i]
		rest := s.records[min(int(it.start)+depth, int(it.end)):it.end]
		if len(rest) >= 8 {
			it.word, longer = binary.BigEndian.Uint64(rest), longer || len(rest) > 8
		} else {
			var padded [8]byte
			copy(padded[:], rest)
			it.word = binary.BigEndian.Uint64(padded[:])
		}
		varying |= it.word ^ items[0].word
		sorted = sorted && (i == 0 || items[i-1].word <= it.word)
	}
	switch {
	case sorted:
	case len(items) < radixRun:
		insertWords(items)
	default:
		s.sortWords(items, varying)
	}
	if depth += 8; !longer {
		depth = wordDepth
	}
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].word == items[start].word {
			end++
		}
		if end-start > 1 {
			s.sort(items[start:end], depth)
		}
	}
}

func insertWords(items []item) {
	for i, it := range items {
		for ; i > 0 && items[i-1].word > it.word; i-- {
			items[i] = items[i-1]
		}
		items[i] = it
	}
}

// sortWords is a radix sort on the bytes of the words that have a varying bit.
func (s *sorter) sortWords(items []item, varying uint64) {
	from, to := items, s.spare[:len(items)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int32
		for i := range from {
			next[byte(from[i].word>>shift)]++
		}
		var total int32
		for b, n := range next {
			next[b], total = total, total+n
		}
		for i := range from {
			b := byte(from[i].word >> shift)
			to[next[b]] = from[i]
			next[b]++
		}
		from, to = to, from
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
}
