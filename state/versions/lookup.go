package versions

import "runtime"

// Keys is a list of keys: key i is Data[Offsets[i]:Offsets[i+1]].
type Keys struct {
	Offsets []uint32
	Data    []byte
}

// Len returns the number of keys.
func (k Keys) Len() int { return len(k.Offsets) - 1 }

// At returns key i.
func (k Keys) At(i int) []byte { return k.Data[k.Offsets[i]:k.Offsets[i+1]] }

// Group is how many keys are fetched from memory together: enough to keep the
// processor's loads overlapping, and few enough to stay in its first cache.
const Group = 128

// Lookup sets rows[i] to the version of key i in force at times[i], or to nil.
// With no times it takes each key's version at the Beginning. The rows are
// borrowed until the index next changes. The index must not be spilled.
//
// A probe misses the cache three times: on the slot, the entry and the row. Each
// is done for a whole group in a loop of loads that do not depend on each other,
// so that the misses overlap.
func (x *Index) Lookup(keys Keys, times []int64, rows [][]byte) {
	var hashes [Group]uint64
	for start := 0; start < len(rows); start += Group {
		group := rows[start:min(start+Group, len(rows))]
		x.warm(keys, start, hashes[:len(group)])
		for i := range group {
			time := Beginning
			if times != nil {
				time = times[start+i]
			}
			_, versions := x.find(keys.At(start+i), hashes[i])
			group[i] = x.inForce(versions, time)
		}
		var touched byte
		for _, row := range group {
			if len(row) > 0 {
				touched += row[0] + row[len(row)-1]
			}
		}
		runtime.KeepAlive(touched)
	}
}

// At is Lookup for one key, but is not for concurrent use, and the index may be
// spilled. The row is borrowed until the next call.
func (x *Index) At(key []byte, time int64) []byte {
	h := hash(key)
	_, versions := x.need(key, h, time)
	if x.spilled != nil {
		x.spilled.touch(h)
	}
	return x.inForce(versions, time)
}

// walk is how far Walk has come: to a slot, or in a spilled index to a key.
type walk struct {
	started bool
	slot    int
	next    []byte
}

// Walk calls fn, until it returns false, with each key's version in force at a
// time. While it reports more, the next call goes on from there, and the index must not change.
func (x *Index) Walk(time int64, fn func(row []byte) bool) (more bool) {
	if x.spilled != nil {
		more = x.walkSpilled(time, fn)
	} else {
		x.walk.slot, more = x.walkResident(time, fn)
	}
	if x.walk.started = more; !more {
		x.walk = walk{}
	}
	return more
}

func (x *Index) walkResident(time int64, fn func(row []byte) bool) (next int, more bool) {
	for slot := x.walk.slot; slot < len(x.slots); slot++ {
		if x.slots[slot] == 0 {
			continue
		}
		_, versions := x.entry(slot)
		if row := x.inForce(versions, time); row != nil && !fn(row) {
			return slot + 1, true
		}
	}
	return len(x.slots), false
}

func (x *Index) inForce(versions []version, time int64) []byte {
	i := after(versions, time)
	if i == 0 || i < len(versions) && versions[i].time < x.horizon {
		return nil
	}
	return x.row(versions[i-1])
}

// Warm brings a Group of keys from start on into the processor's cache, ahead of changes to them.
func (x *Index) Warm(keys Keys, start int) {
	var hashes [Group]uint64
	x.warm(keys, start, hashes[:min(Group, keys.Len()-start)])
}

// warm fills in the hashes of the keys from start on, and loads their slots and entries.
func (x *Index) warm(keys Keys, start int, hashes []uint64) {
	for i := range hashes {
		hashes[i] = hash(keys.At(start + i))
	}
	x.warmHashes(hashes)
}

func (x *Index) warmHashes(hashes []uint64) {
	var touched uint64
	for _, h := range hashes {
		touched += x.slots[x.home(h)]
	}
	var entries [Group]ref
	n := 0
	for _, h := range hashes {
		if s := x.slots[x.candidate(x.home(h), h)]; s != 0 {
			entries[n] = ref(s & refMask)
			n++
		}
	}
	for _, r := range entries[:n] {
		b := x.at(r)
		touched += uint64(b[0] + b[min(47, len(b)-1)])
	}
	runtime.KeepAlive(touched)
}
