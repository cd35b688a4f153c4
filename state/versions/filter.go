package versions

import "math/bits"

// filter is a Bloom filter of hashes. The four bits of one are in the same word,
// so a test misses the processor's cache once.
type filter struct {
	memory region
	words  []uint64
	added  int
}

func newFilter(size int64) filter {
	words := int(max(size/8, 1))
	memory := newRegion(8 * words)
	return filter{memory: memory, words: view[uint64](memory.bytes, words)}
}

func (f *filter) place(h uint64) (word *uint64, mask uint64) {
	i, _ := bits.Mul64(h, uint64(len(f.words)))
	return &f.words[i], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (f *filter) add(h uint64) {
	if word, mask := f.place(h); *word&mask != mask {
		*word |= mask
		f.added++
	}
}

func (f *filter) mayHave(h uint64) bool {
	word, mask := f.place(h)
	return *word&mask == mask
}

// sharp reports whether the filter is wrong about one absent hash in a hundred, or fewer.
func (f *filter) sharp() bool { return f.added <= 5*len(f.words) }

func (f *filter) size() int64 { return 8 * int64(len(f.words)) }

func (f *filter) clear() {
	clear(f.words)
	f.added = 0
}

// salted returns a second hash of a key, as good as independent of h.
func salted(h uint64) uint64 {
	h *= 0x9e3779b97f4a7c15
	return h ^ h>>32
}
