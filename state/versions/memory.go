package versions

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// hugePage is the size from which memory is mapped outside the Go heap. There
// the collector does not count it when it sets its next goal, which would let
// garbage grow as large as the dimension, and the kernel can use huge pages,
// which spares most probes a page-table walk.
const hugePage = 2 << 20

// region is zeroed memory, aligned for 8-byte words.
type region struct {
	bytes  []byte
	mapped bool
}

func newRegion(size int) region {
	if size >= hugePage {
		b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			adviseHugePages(b)
			return region{bytes: b, mapped: true}
		}
	}
	words := make([]uint64, size/8)
	return region{bytes: unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size)}
}

func (r region) free() {
	if r.mapped {
		_ = unix.Munmap(r.bytes) // It fails only for a range that is not a mapping.
	}
}

// view returns the first n values of b, which is aligned and not empty. T holds no pointers.
func view[T any](b []byte, n int) []T {
	var zero T
	_ = b[:n*int(unsafe.Sizeof(zero))]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}
