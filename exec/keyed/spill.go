package keyed

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/asofdb/asof/state"
)

// A stored value is a uvarint of when it was written, or 0, and then what Values appends.

func (t *Table) storeKey(key []byte) []byte {
	t.space.key = append(append(t.space.key[:0], t.prefix...), key...)
	return t.space.key
}

func (t *Table) open() {
	stored, _, err := t.space.store.Get(t.countKey)
	t.space.fail(err)
	t.count, _ = binary.Varint(stored)
	if t.storedCount = t.count; t.count > 0 {
		t.cold = []byte{}
	}
}

func (t *Table) write(slot Slot) {
	e, s := &t.entries[slot], t.space
	if e.flags&isDirty != 0 {
		s.value = t.values.Append(binary.AppendUvarint(s.value[:0], uint64(e.written)), slot)
		s.store.Set(t.storeKey(t.Key(slot)), s.value)
		e.flags = e.flags&^isDirty | inStore
	}
}

func (t *Table) writeBack() {
	for _, slot := range t.dirty {
		t.write(slot)
		t.entries[slot].flags &^= inDirty
	}
	t.dirty = t.dirty[:0]
	if t.count != t.storedCount {
		t.space.store.Set(t.countKey, binary.AppendVarint(nil, t.count))
		t.storedCount = t.count
	}
}

// evictOlderHalf evicts the keys that have been unused for at least the mean time.
func (t *Table) evictOlderHalf() {
	var total, n uint64
	for i := range t.entries {
		if e := &t.entries[i]; e.flags&live != 0 {
			total, n = total+uint64(t.space.tick-e.used), n+1
		}
	}
	for i := range t.entries {
		if e := &t.entries[i]; e.flags&live != 0 && uint64(t.space.tick-e.used) >= total/n {
			if key := t.Key(Slot(i)); t.cold == nil || bytes.Compare(key, t.cold) < 0 {
				t.cold = append([]byte{}, key...)
			}
			t.write(Slot(i))
			t.forget(Slot(i))
		}
	}
}

// fetch loads a key that is not in memory, if the store has it.
func (t *Table) fetch(key []byte, h uint32) Slot {
	if t.allResident() || bytes.Compare(key, t.cold) < 0 {
		return Absent
	}
	stored, ok, err := t.space.store.Get(t.storeKey(key))
	if t.space.fail(err); !ok {
		return Absent
	}
	return t.load(key, h, stored)
}

func (t *Table) allResident() bool {
	if t.count == int64(len(t.entries)-len(t.free)) {
		t.cold = nil
	}
	return t.cold == nil
}

func (t *Table) load(key []byte, h uint32, stored []byte) Slot {
	slot := t.admit(key, h)
	written, n := binary.Uvarint(stored)
	if n <= 0 {
		t.space.fail(ErrBadState)
	} else {
		t.space.fail(t.values.Load(slot, stored[n:]))
	}
	e := &t.entries[slot]
	if e.flags |= inStore; t.expiring {
		e.written = int64(written)
	}
	t.resize(slot)
	return slot
}

// warm loads up to n keys from cold on.
func (t *Table) warm(n int) {
	if !t.allResident() {
		t.cold = t.scanCold(t.cold, n, func(key []byte, h uint32, stored []byte) { t.load(key, h, stored) })
	}
}

var errEnough = errors.New("enough keys")

// scanCold looks at n stored keys, and calls fn for those that are not in
// memory. It returns the key to go on from, or nil at the end.
func (t *Table) scanCold(from []byte, n int, fn func(key []byte, h uint32, stored []byte)) (next []byte) {
	err := t.space.store.Scan(bytes.Clone(t.storeKey(from)), state.PrefixEnd(t.prefix), func(key, stored []byte) error {
		if key = key[len(t.prefix):]; n == 0 {
			next = append([]byte{}, key...)
			return errEnough
		}
		n--
		if h := hash(key); t.resident(key, h) == Absent {
			fn(key, h, stored)
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		t.space.fail(err)
	}
	return next
}
