// Package versions is the index of a dimension: for each key, its rows by the
// time from which they hold. Every change is written through to a store, from
// which the index is rebuilt after a restart, and read where memory is short.
package versions

import (
	"bytes"
	"math"
	"slices"

	"github.com/asofdb/asof/state"
)

// Beginning is the time before all others.
const Beginning int64 = math.MinInt64

// Store is where an index keeps its versions. An entry's key is the index's
// prefix, the row's key, and the time as 8 ordered bytes. Its value is the row.
// A delete has a zero byte after the time, and no value.
type Store interface {
	Set(key, value []byte)
	Delete(key []byte)
	Load(start, end []byte, fn func([]state.Write) error) error
}

// Index holds a dimension. Lookup is safe for concurrent use between calls of
// the other methods. Rows are opaque and never empty. No key is a prefix of another.
//
// A version that was superseded before the horizon is gone: Lookup does not
// return it, whether or not Prune has got to it. So what a fact finds never
// depends on how far pruning has come, and discarding a version cannot uncover
// the one before it.
//
// An index that outgrows its budget is spilled: its table is then a cache of the
// store, and gives the same answers. It is resident again once it would fit twice over.
type Index struct {
	table
	config   Config
	store    Store
	storeKey []byte
	prefix   int

	horizon int64
	// expiry is no later than the first time at which a stored version is superseded.
	expiry int64
	sweep  sweep
	walk   walk

	watcher func(key, row []byte, n int)

	disk            *state.Range
	spilled         *spilled // nil while the table has every key
	allowed, beside int64
	// erased is the weight of the versions that have left the store since it was last compacted.
	erased int64
	err    error
}

// Config says where an index keeps its versions.
type Config struct {
	// Store has them under Prefix. If it is nil, they are in memory only until that is full.
	Store  Store
	Prefix []byte
	// Budget is nil for no limit.
	Budget Budget
	// Disk returns Store, or if there is none, one to spill to. It may be nil if Budget is.
	Disk func() (*state.Store, error)
}

// Open loads the index that a store has, or as much as its budget allows.
func Open(c Config) (*Index, error) {
	x := &Index{
		config: c, store: c.Store, storeKey: slices.Clone(c.Prefix), prefix: len(c.Prefix),
		horizon: Beginning, expiry: math.MaxInt64,
	}
	x.reset()
	if c.Store == nil {
		return x, nil
	}
	if c.Disk != nil {
		store, err := c.Disk()
		if err != nil {
			return nil, err
		}
		x.disk = store.Range(c.Prefix, state.PrefixEnd(c.Prefix))
	}
	if x.reload(); x.err != nil {
		x.Close()
		return nil, x.err
	}
	return x, nil
}

// Close frees the index's memory, and with it every row that Lookup returned.
func (x *Index) Close() {
	if x.reset(); x.spilled != nil {
		x.spilled.close()
		x.spilled = nil
	}
}

// Keys returns how many keys have a version, be it a delete.
func (x *Index) Keys() int {
	if x.spilled != nil {
		return max(x.spilled.count, x.keys)
	}
	return x.keys
}

// Resident returns how many of the keys are in memory.
func (x *Index) Resident() int { return x.keys }

// Size returns the bytes of memory in use.
func (x *Index) Size() int64 {
	size := x.live + 8*int64(len(x.slots)) + x.beside
	if s := x.spilled; s != nil {
		size += s.known.size() + s.recent.size() + 4*int64(len(s.asked))
	}
	return size
}

// Has reports whether a key has any history.
func (x *Index) Has(key []byte) bool {
	_, versions := x.need(key, hash(key), latest)
	return versions != nil
}

// Newest returns the time of a key's newest version, which may be a delete, or
// Beginning if it has none.
func (x *Index) Newest(key []byte) int64 {
	if _, versions := x.need(key, hash(key), latest); versions != nil {
		return versions[len(versions)-1].time
	}
	return Beginning
}

// Live reports whether a key's newest version is not a delete.
func (x *Index) Live(key []byte) bool {
	_, versions := x.need(key, hash(key), latest)
	return versions != nil && !versions[len(versions)-1].deleted()
}

// Replaced returns the row that a write of key at time follows, even if that has
// been deleted since. With none before that time it is the first after it, and
// with no version at all, nil. The row is borrowed until the next call.
func (x *Index) Replaced(key []byte, time int64) []byte {
	_, versions := x.need(key, hash(key), time)
	for i := min(max(after(versions, time), 1), len(versions)); i > 0; i-- {
		if !versions[i-1].deleted() {
			return x.row(versions[i-1])
		}
	}
	return nil
}

// Put makes row the key's version from time on, in place of one with the same
// time. If that time lies between a deleted version's and its delete's, as when
// a transaction deletes a row and inserts it again, the delete is cancelled.
func (x *Index) Put(key []byte, time int64, row []byte) {
	h := hash(key)
	slot, versions := x.need(key, h, time)
	if versions == nil {
		x.write(key, time, row)
		x.tell(key, row, 1)
		x.add(slot, key, h, x.newVersion(time, row))
		if s := x.spilled; s != nil {
			s.known.add(h)
			s.counted(key, 1)
			delete(s.absent, string(key))
		}
		return
	}
	i := after(versions, time)
	switch {
	case i > 0 && versions[i-1].deleted() && versions[i-1].time == time:
		i--
		versions = x.cut(slot, i, i+1)
	case i > 0 && i < len(versions) && versions[i].deleted():
		// The deleted version itself, sent again after the key has come back,
		// is a replay, and the gap in the key's history was real.
		if replay := versions[i-1].time == time && i+1 < len(versions); !replay {
			versions = x.cut(slot, i, i+1)
		}
	}
	if i == len(versions) || versions[i].time >= x.horizon {
		x.place(slot, versions, i, time, row)
	}
}

// Delete ends a key's newest version at time, or if that version is later, at its own.
func (x *Index) Delete(key []byte, time int64) {
	if slot, versions := x.need(key, hash(key), latest); versions != nil {
		x.end(slot, versions, len(versions), time)
	}
}

// Truncate deletes every key at time, as if before the versions that it spares had been put.
func (x *Index) Truncate(time int64, spares func(row []byte) bool) {
	if x.spilled != nil {
		x.truncateSpilled(time, spares)
		return
	}
	for slot, s := range x.slots {
		if s == 0 {
			continue
		}
		_, versions := x.entry(slot)
		i := len(versions)
		for i > 0 && (versions[i-1].deleted() || spares(x.row(versions[i-1]))) {
			i--
		}
		if i > 0 {
			x.end(slot, versions, i, time)
		}
	}
}

// Forget removes a key with all its history.
func (x *Index) Forget(key []byte) {
	switch slot, versions := x.need(key, hash(key), latest); {
	case x.spilled != nil && x.spilled.partial:
		x.scan(key, func(found []byte, at *keyScan) bool {
			if bytes.Equal(found, key) {
				x.forgetStored(key, at)
			}
			return false
		})
	case versions != nil:
		x.cut(slot, 0, len(versions))
	}
}

// ForgetAll removes every key, but for those whose first version it spares.
func (x *Index) ForgetAll(spares func(row []byte) bool) {
	if x.spilled != nil {
		x.forgetSpilled(spares)
		return
	}
	for slot := 0; slot < len(x.slots); slot++ {
		// Removing a key may put another in its slot.
		for x.slots[slot] != 0 {
			_, versions := x.entry(slot)
			if spares(x.row(versions[0])) {
				break
			}
			x.cut(slot, 0, len(versions))
		}
	}
	x.shrink()
}

// end deletes versions[i-1] at time, unless it has ended by then or has a delete of its own.
func (x *Index) end(slot int, versions []version, i int, time int64) {
	if time, ok := ending(versions, i, time); ok {
		x.place(slot, versions, i, time, nil)
	}
}

// ending returns when a delete of versions[i-1] at time takes effect, or false if it has none.
func ending(versions []version, i int, time int64) (int64, bool) {
	last := versions[i-1]
	time = max(time, last.time)
	return time, !last.deleted() && (i == len(versions) || !versions[i].deleted() && time < versions[i].time)
}

// place stores a row, or for nil a delete, just before versions[i]. A delete
// always follows the version that it deletes, even at the same time.
func (x *Index) place(slot int, versions []version, i int, time int64, row []byte) {
	key, _ := x.entry(slot)
	x.write(key, time, row)
	x.tell(key, row, 1)
	if i > 0 && versions[i-1].time == time && row != nil {
		i--
		x.tell(key, x.row(versions[i]), -1)
		x.releaseRow(versions[i])
	} else {
		versions = x.resize(slot, len(versions)+1)
		copy(versions[i+1:], versions[i:])
	}
	versions[i] = x.newVersion(time, row)
	x.supersede(expiry(versions))
}

// cut removes versions[from:to] of a key, and returns those that are left.
func (x *Index) cut(slot, from, to int) []version {
	key, versions := x.entry(slot)
	for _, v := range versions[from:to] {
		x.unstore(key, v.time, len(x.row(v)))
		x.tell(key, x.row(v), -1)
		x.releaseRow(v)
	}
	if to-from == len(versions) {
		if x.spilled != nil {
			x.spilled.counted(key, -1)
		}
		x.remove(slot)
		return nil
	}
	copy(versions[from:], versions[to:])
	return x.resize(slot, len(versions)-(to-from))
}

// Watch calls fn with each row that the index holds, and from then on with each
// that comes (1) or goes (-1). The arguments are borrowed, and fn must not use the index.
func (x *Index) Watch(fn func(key, row []byte, n int)) {
	if x.watcher = fn; x.spilled != nil {
		x.scan(nil, func(key []byte, at *keyScan) bool {
			for ; at.valid(); at.advance() {
				x.tell(key, at.row, 1)
			}
			return true
		})
		return
	}
	for slot, s := range x.slots {
		if s != 0 {
			key, versions := x.entry(slot)
			for _, v := range versions {
				x.tell(key, x.row(v), 1)
			}
		}
	}
}

func (x *Index) tell(key, row []byte, n int) {
	if x.watcher != nil && len(row) > 0 {
		x.watcher(key, row, n)
	}
}
