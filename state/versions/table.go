package versions

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// table is an open-addressed hash table from keys to their versions, with no
// pointers in it. A slot is the top bits of a key's hash, which decide where
// the slot belongs, over the ref of the key's entry. An entry is one block:
//
//	the key's length, the number of versions   two uint32s
//	the key                                    padded to a word
//	the versions, oldest first                 with room up to a power of two
type table struct {
	arena
	memory region
	slots  []uint64
	keys   int
}

// version is a row from a time on, or with no row, a delete.
type version struct {
	time int64
	row  uint64 // the length over the ref
}

// MaxRowSize is the size of the largest row that an index can hold.
const MaxRowSize = 1<<(64-refBits) - 1

const (
	headerSize  = 8
	versionSize = 16
	firstSlots  = 64
)

func (v version) deleted() bool { return v.row == 0 }

var seed = maphash.MakeSeed()

func hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

// home returns where a hash, or a slot, belongs.
func (t *table) home(h uint64) int {
	i, _ := bits.Mul64(h&^refMask, uint64(len(t.slots)))
	return int(i)
}

func (t *table) next(i int) int { return (i + 1) & (len(t.slots) - 1) }

// candidate returns the first slot from i on that is empty or may be for h.
func (t *table) candidate(i int, h uint64) int {
	for s := t.slots[i]; s != 0 && (s^h)>>refBits != 0; s = t.slots[i] {
		i = t.next(i)
	}
	return i
}

// find returns the slot of a key and its versions, or the empty slot where it
// would go. The versions can be changed in place until the next resize.
func (t *table) find(key []byte, h uint64) (slot int, versions []version) {
	for i := t.candidate(t.home(h), h); ; i = t.candidate(t.next(i), h) {
		if t.slots[i] == 0 {
			return i, nil
		}
		if k, versions := t.entry(i); bytes.Equal(k, key) {
			return i, versions
		}
	}
}

func (t *table) entry(slot int) (key []byte, versions []version) {
	b := t.at(ref(t.slots[slot] & refMask))
	header := view[uint32](b, 2)
	size := int(header[0])
	return b[headerSize : headerSize+size], view[version](b[headerSize+(size+7)&^7:], int(header[1]))
}

func entrySize(keySize, versions int) int {
	return headerSize + (keySize+7)&^7 + versionSize<<bits.Len(uint(versions-1))
}

// add fills the empty slot that find returned, with a first version.
func (t *table) add(slot int, key []byte, h uint64, v version) {
	r := t.allocate(entrySize(len(key), 1))
	b := t.at(r)
	header := view[uint32](b, 2)
	header[0], header[1] = uint32(len(key)), 1
	copy(b[headerSize:], key)
	t.slots[slot] = h&^refMask | uint64(r)
	_, versions := t.entry(slot)
	versions[0] = v
	if t.keys++; t.keys > len(t.slots)/8*5 {
		t.rehash(2 * len(t.slots))
	}
}

// resize gives a key n versions, at least one, keeping the first ones.
func (t *table) resize(slot, n int) []version {
	key, versions := t.entry(slot)
	r := ref(t.slots[slot] & refMask)
	if from, to := entrySize(len(key), len(versions)), entrySize(len(key), n); from != to {
		old := r
		r = t.allocate(to)
		copy(t.at(r), t.at(old)[:min(from, to)])
		t.release(old, from)
		t.slots[slot] = t.slots[slot]&^refMask | uint64(r)
	}
	view[uint32](t.at(r), 2)[1] = uint32(n)
	_, versions = t.entry(slot)
	return versions
}

// remove drops a key, whose rows are already released. Later slots move back
// to close the gap, so the slot may then hold another key.
func (t *table) remove(slot int) {
	key, versions := t.entry(slot)
	t.release(ref(t.slots[slot]&refMask), entrySize(len(key), len(versions)))
	t.keys--
	mask := len(t.slots) - 1
	for i := t.next(slot); t.slots[i] != 0; i = t.next(i) {
		if (i-t.home(t.slots[i]))&mask >= (i-slot)&mask {
			t.slots[slot], slot = t.slots[i], i
		}
	}
	t.slots[slot] = 0
}

func (t *table) rehash(size int) {
	memory, slots := t.memory, t.slots
	t.memory = newRegion(8 * size)
	t.slots = view[uint64](t.memory.bytes, size)
	for _, s := range slots {
		if s == 0 {
			continue
		}
		i := t.home(s)
		for t.slots[i] != 0 {
			i = t.next(i)
		}
		t.slots[i] = s
	}
	memory.free()
}

// newVersion copies a row into the arena. An empty row makes a delete.
func (t *table) newVersion(time int64, row []byte) version {
	if len(row) == 0 {
		return version{time: time}
	}
	r := t.allocate(len(row))
	copy(t.at(r), row)
	return version{time: time, row: uint64(len(row))<<refBits | uint64(r)}
}

func (t *table) row(v version) []byte {
	if v.deleted() {
		return nil
	}
	return t.at(ref(v.row & refMask))[:v.row>>refBits]
}

func (t *table) releaseRow(v version) {
	if !v.deleted() {
		t.release(ref(v.row&refMask), int(v.row>>refBits))
	}
}

// sparse reports whether most of the table's memory is free.
func (t *table) sparse() bool { return t.taken > 4*t.live+firstPage }

// repack moves the keys to new memory, and gives the old back.
func (t *table) repack() {
	old := *t
	*t = table{}
	t.rehash(max(firstSlots, 1<<bits.Len(uint(2*old.keys))))
	for from, s := range old.slots {
		if s == 0 {
			continue
		}
		key, versions := old.entry(from)
		h := hash(key)
		slot, _ := t.find(key, h)
		t.add(slot, key, h, version{})
		moved := t.resize(slot, len(versions))
		for i, v := range versions {
			moved[i] = t.newVersion(v.time, old.row(v))
		}
	}
	old.close()
	old.memory.free()
}

// reset empties the table and gives its memory back.
func (t *table) reset() {
	t.close()
	t.memory.free()
	*t = table{}
	t.rehash(firstSlots)
}

// after returns the index of the first version later than time.
func after(versions []version, time int64) int {
	lo, hi := 0, len(versions)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); versions[mid].time <= time {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}
