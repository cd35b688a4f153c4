package keyed

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/asofdb/asof/exec/vector"
)

// Slot numbers a key while it is in memory. Slots are small and are used
// again, so they can index plain slices.
type Slot = int32

// Absent is the slot of a key that is not there.
const Absent Slot = -1

// Values is what the owner of a Table keeps for each slot.
type Values interface {
	// Reset empties a slot. It is at most one above the highest so far.
	Reset(slot Slot)
	// Load fills an empty slot from what Append wrote, which is borrowed.
	Load(slot Slot, stored []byte) error
	Append(dst []byte, slot Slot) []byte
	// Size returns about how many bytes of memory a slot takes.
	Size(slot Slot) int
}

// Kind says how the keys of a Table come to an end, other than by Delete.
type Kind uint8

// The kinds of table.
const (
	Lasting Kind = iota
	// Expiring keys are listed by Expired once the Space's TTL has passed since they changed.
	Expiring
	// Timed keys start with what AppendTime writes, and Due lists them in that order.
	Timed
)

// Table is a set of keys, each with a slot.
//
// A key is in memory, in the store, or both. Memory is right if it has the key.
// A delete goes to the store at once, so otherwise the store is right. It is not
// asked about a key below cold, since all of those are in memory.
type Table struct {
	space            *Space
	values           Values
	prefix, countKey []byte
	expiring         bool

	// index is open-addressed. A cell has a key's hash above its slot plus one.
	index   []uint64
	entries []entry
	keys    arena
	free    []Slot
	// dirty lists the slots that the store may lack, and changed those to be measured again.
	dirty, changed []Slot
	// cold is nil if every key is in memory.
	cold []byte

	count, storedCount, bytes int64
	timeline                  *timeline
	sweep                     sweep
	// drained is the slot at which Due goes on, in a table that is not Timed.
	drained int
	listed  []Slot
	touched uint64
}

type entry struct {
	offset int
	// written is when the key last changed, in milliseconds, if it may expire.
	written      int64
	length, size uint32
	used         uint32
	flags        uint8
}

const (
	live uint8 = 1 << iota
	inStore
	isDirty
	inDirty
	inChanged
	// overhead is about what a key takes beside its bytes and its value.
	overhead = 64
)

// NewTable adds a table to s. With nil values it is only a set.
func NewTable(s *Space, kind Kind, values Values) *Table {
	if values == nil {
		values = noValues{}
	}
	t := &Table{space: s, values: values, expiring: kind == Expiring && s.config.TTL > 0, index: make([]uint64, 16)}
	if kind == Timed {
		t.timeline = &timeline{byTime: map[int64]*instant{}}
	}
	t.prefix, t.countKey = s.prefixes()
	s.tables = append(s.tables, t)
	return t
}

type noValues struct{}

func (noValues) Reset(Slot)                       {}
func (noValues) Load(Slot, []byte) error          { return nil }
func (noValues) Append(dst []byte, _ Slot) []byte { return dst }
func (noValues) Size(Slot) int                    { return 0 }

var seed = maphash.MakeSeed()

func hash(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

// Hashes fills an integer vector with the hashes that AddAll needs. Any goroutine may call it.
func Hashes(out, keys *vector.Vector) {
	out.Resize(keys.Len())
	for i := range out.Ints {
		out.Ints[i] = int64(hash(keys.Bytes(i)))
	}
}

// Len returns how many keys there are, in memory or not.
func (t *Table) Len() int64 { return t.count }

// Key returns the key of a slot, borrowed until the next Begin.
func (t *Table) Key(slot Slot) []byte { return t.keys.of(&t.entries[slot]) }

// Find returns the slot of a key, or Absent.
func (t *Table) Find(key []byte) Slot { return t.find(key, hash(key)) }

// Add returns the slot of a key, and whether it had to be added.
func (t *Table) Add(key []byte) (slot Slot, added bool) { return t.add(key, hash(key)) }

// AddAll is Add for each of keys, and faster. It appends their slots to slots,
// and the numbers of the rows whose keys it had to add to added.
func (t *Table) AddAll(keys, hashes *vector.Vector, slots []Slot, added []int32) ([]Slot, []int32) {
	const run = 64
	for start := 0; start < len(hashes.Ints); start += run {
		some := hashes.Ints[start:min(start+run, len(hashes.Ints))]
		t.prefetch(some)
		for i, h := range some {
			slot, isNew := t.add(keys.Bytes(start+i), uint32(h))
			if slots = append(slots, slot); isNew {
				added = append(added, int32(start+i))
			}
		}
	}
	return slots, added
}

// prefetch reads what the probes will, in loops whose cache misses overlap.
func (t *Table) prefetch(hashes []int64) {
	const cachedCells = 1 << 13
	if len(t.index) <= cachedCells {
		return
	}
	mask, touched := int64(len(t.index)-1), uint64(0)
	for _, h := range hashes {
		touched += t.index[h&mask]
	}
	for _, h := range hashes {
		if cell := t.index[h&mask]; int64(cell>>32) == h {
			if e := &t.entries[uint32(cell)-1]; e.length > 0 {
				touched += uint64(t.keys.data[e.offset])
			}
		}
	}
	t.touched = touched
}

// Changed says that the value of a slot has changed, or will before the next Begin.
func (t *Table) Changed(slot Slot) {
	t.markDirty(slot)
	if e := &t.entries[slot]; e.flags&inChanged == 0 {
		e.flags, t.changed = e.flags|inChanged, append(t.changed, slot)
	}
}

func (t *Table) markDirty(slot Slot) {
	e := &t.entries[slot]
	if e.flags&inDirty == 0 && t.space.config.Durable {
		e.flags, t.dirty = e.flags|inDirty, append(t.dirty, slot)
	}
	if e.flags |= isDirty; t.expiring {
		e.written = t.space.wall
	}
}

// Delete removes the key of a slot.
func (t *Table) Delete(slot Slot) {
	if t.entries[slot].flags&inStore != 0 {
		t.space.store.Delete(t.storeKey(t.Key(slot)))
	}
	t.count--
	t.forget(slot)
}

func (t *Table) resident(key []byte, h uint32) Slot {
	mask := uint32(len(t.index) - 1)
	for i := h & mask; t.index[i] != 0; i = (i + 1) & mask {
		if cell := t.index[i]; uint32(cell>>32) == h && bytes.Equal(key, t.Key(Slot(cell)-1)) {
			return Slot(cell) - 1
		}
	}
	return Absent
}

func (t *Table) find(key []byte, h uint32) Slot {
	slot := t.resident(key, h)
	if slot != Absent {
		t.entries[slot].used = t.space.tick
	} else if t.cold != nil {
		return t.fetch(key, h)
	}
	return slot
}

func (t *Table) add(key []byte, h uint32) (slot Slot, added bool) {
	if slot = t.find(key, h); slot != Absent {
		return slot, false
	}
	slot = t.admit(key, h)
	t.count++
	t.markDirty(slot)
	t.resize(slot)
	return slot, true
}

// admit gives an empty slot to a key that is not in memory.
func (t *Table) admit(key []byte, h uint32) (slot Slot) {
	if n := len(t.free); n > 0 {
		slot, t.free = t.free[n-1], t.free[:n-1]
	} else {
		slot, t.entries = Slot(len(t.entries)), append(roomy(t.entries, 1), entry{})
		t.values.Reset(slot)
	}
	e := &t.entries[slot]
	*e = entry{offset: t.keys.add(key), length: uint32(len(key)), used: t.space.tick, flags: e.flags | live}
	if 2*len(t.entries) > len(t.index) {
		old := t.index
		t.index = make([]uint64, 2*len(old))
		for _, cell := range old {
			if cell != 0 {
				t.place(cell)
			}
		}
	}
	t.place(uint64(h)<<32 | uint64(slot+1))
	if t.timeline != nil {
		t.timeline.add(TimeOf(key), slot)
	}
	return slot
}

// roomy makes room for n more by doubling, which copies a large slice less often than append does.
func roomy[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, len(s)+n)
}

func (t *Table) place(cell uint64) {
	mask := uint32(len(t.index) - 1)
	i := uint32(cell>>32) & mask
	for t.index[i] != 0 {
		i = (i + 1) & mask
	}
	t.index[i] = cell
}

// forget takes a key out of memory.
func (t *Table) forget(slot Slot) {
	e, key, mask := &t.entries[slot], t.Key(slot), uint32(len(t.index)-1)
	hole := hash(key) & mask
	for Slot(t.index[hole]) != slot+1 {
		hole = (hole + 1) & mask
	}
	// A later cell of the run moves into the hole unless its probe starts after that.
	for i := (hole + 1) & mask; t.index[i] != 0; i = (i + 1) & mask {
		if home := uint32(t.index[i] >> 32); (i-home)&mask >= (i-hole)&mask {
			t.index[hole], hole = t.index[i], i
		}
	}
	if t.index[hole] = 0; t.timeline != nil {
		t.timeline.remove(TimeOf(key), slot)
	}
	t.bytes, t.keys.garbage = t.bytes-int64(e.size), t.keys.garbage+len(key)
	*e = entry{flags: e.flags & (inDirty | inChanged)}
	t.values.Reset(slot)
	t.free = append(t.free, slot)
}

func (t *Table) measure() {
	for _, slot := range t.changed {
		e := &t.entries[slot]
		if e.flags &^= inChanged; e.flags&live != 0 {
			t.resize(slot)
		}
	}
	t.changed = t.changed[:0]
}

func (t *Table) resize(slot Slot) {
	e := &t.entries[slot]
	size := overhead + e.length + uint32(min(t.values.Size(slot), 1<<31))
	t.bytes, e.size = t.bytes+int64(size)-int64(e.size), size
}
