package versions

import (
	"encoding/binary"
	"math/bits"
)

// ref is the address of a block in an arena: a page number, then an offset in
// words. Zero is no block.
type ref uint64

const (
	offsetBits = 20
	refBits    = 36
	refMask    = 1<<refBits - 1

	// Pages double from this size to 8 MiB, the most that an offset can span.
	firstPage = 16 << 10
)

// arena hands out blocks from a few large pages. A freed block goes on the
// list of its size, linked through its first word.
type arena struct {
	pages []region
	used  int // bytes given out from the last page
	free  [256]ref
	// live is the bytes of the blocks in use, and taken of those and the free ones.
	live, taken int64
}

// class returns the free list for a size, and the size of that list's blocks:
// every multiple of 8 up to 512, and then four steps to each doubling.
func class(size int) (list, rounded int) {
	if size <= 512 {
		list = (size + 7) / 8
		return list, list * 8
	}
	shift := bits.Len(uint(size-1)) - 3
	steps := (size-1)>>shift + 1
	return 32 + 4*shift + steps, steps << shift
}

// at returns the memory from r to the end of its page.
func (a *arena) at(r ref) []byte {
	return a.pages[r>>offsetBits].bytes[r&(1<<offsetBits-1)*8:]
}

// allocate returns a block of at least size bytes, which is more than zero.
func (a *arena) allocate(size int) ref {
	list, size := class(size)
	a.live += int64(size)
	if r := a.free[list]; r != 0 {
		a.free[list] = ref(binary.LittleEndian.Uint64(a.at(r)))
		return r
	}
	if n := len(a.pages); n == 0 || a.used+size > len(a.pages[n-1].bytes) {
		// A page's first word is left out, so that no block is at ref 0.
		a.pages = append(a.pages, newRegion(max(firstPage<<min(n, 9), size+8)))
		a.used = 8
	}
	r := ref(len(a.pages)-1)<<offsetBits | ref(a.used/8)
	a.used += size
	a.taken += int64(size)
	return r
}

// release takes back a block that was allocated with the same size.
func (a *arena) release(r ref, size int) {
	list, size := class(size)
	a.live -= int64(size)
	binary.LittleEndian.PutUint64(a.at(r), uint64(a.free[list]))
	a.free[list] = r
}

func (a *arena) close() {
	for _, p := range a.pages {
		p.free()
	}
	*a = arena{}
}
