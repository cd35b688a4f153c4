package versions

import (
	"errors"
	"math"

	"github.com/asofdb/asof/state"
)

// Budget is an index's share of the process's memory.
type Budget interface {
	// Hold takes note of the bytes in use, and returns the most that may be.
	Hold(bytes int64) (allowed int64)
}

// spilled is what an index needs once its table is only a cache of the store.
//
// A key in the table has all its versions there, but for the one excerpt. Every
// write has gone to the store, so evicting a key costs nothing.
type spilled struct {
	// known has the hash of each key, and the salted hash of each that has a delete.
	// It may have others. While a pass rebuilds it, it holds only for the keys that were passed.
	known      filter
	hasDeletes bool
	// recent has the salted hashes of the keys whose writes a cursor may not see yet.
	recent    filter
	unsettled bool
	// writes counts those to the store, by which a history that was read is known to be current.
	writes int

	// count is that of all keys, and removed of those that have gone since known was built.
	count, removed int
	// bytes is about the most that all keys would take in the table, or unmeasured.
	bytes int64
	pass  pass

	cache
	// reading serves the index's own goroutine, and h and rows are its scratch space.
	reading stored
	h       history
	rows    []byte
}

const (
	unmeasured = math.MaxInt64 / 2
	// mostRecent keeps it cheap to clear the recent filter.
	mostRecent = 512 << 10
)

var errFull = errors.New("the index is out of memory")

// Spilled reports whether some keys may be only on disk. Lookup then needs a Reader.
func (x *Index) Spilled() bool { return x.spilled != nil }

// Err returns the failure of a read from disk, after which the index's answers are worthless.
func (x *Index) Err() error {
	if x.err == nil && x.spilled != nil {
		x.err = x.spilled.reading.err
	}
	return x.err
}

// Beside counts memory that goes with the index against its budget.
func (x *Index) Beside(bytes int64) { x.beside = bytes }

// Expect gives a restored index the count of its keys, which one that has not loaded them all lacks.
func (x *Index) Expect(keys int) {
	if x.spilled != nil {
		x.spilled.count = keys
	}
}

// footprint returns the memory that the index has taken, in use or not.
func (x *Index) footprint() int64 { return x.taken + x.Size() - x.live }

// fits tells the budget what the index holds, and reports whether it may.
func (x *Index) fits() bool {
	if x.config.Budget == nil {
		return true
	}
	// What is beside the table cannot be evicted, and must not leave it nothing.
	allowed := x.config.Budget.Hold(x.footprint())
	x.allowed = max(allowed, x.beside+allowed/4)
	return x.footprint() <= x.allowed
}

// Trim brings the index within its budget. It must follow each batch of changes
// or lookups, and it ends the use of the rows that they returned.
func (x *Index) Trim() {
	s := x.spilled
	switch fits := x.fits(); {
	case x.Err() != nil || x.walk.started:
	case s != nil && !s.pass.running && 2*(s.bytes+x.beside) < x.allowed:
		x.reload()
	case s != nil:
		x.dropExcerpt()
		x.resizeFilter()
		x.admit()
		x.evict()
		s.absent = nil
		s.reading.close()
		x.disk.Tend()
	case !fits && x.taken > 0:
		x.spill()
	case !x.sweep.running && x.sparse():
		x.repack()
		x.fits()
	}
}

// spill makes the table a cache. That starts empty, since its memory can be given back only as a whole.
func (x *Index) spill() {
	if x.store == nil {
		if x.err = x.openScratch(); x.err != nil {
			return
		}
	}
	s := newSpilled(x.allowed - x.beside)
	s.count, s.bytes = x.keys, 0
	for slot, used := range x.slots {
		if used != 0 {
			key, versions := x.entry(slot)
			h := hash(key)
			s.known.add(h)
			for _, v := range versions {
				if s.bytes += weight(key, len(x.row(v))); v.deleted() {
					s.addDelete(h)
				}
			}
		}
	}
	if x.sweep.running { // The expiry is that of the keys passed so far.
		x.sweep, x.expiry = sweep{}, Beginning
	}
	x.reset()
	x.spilled, x.err = s, x.disk.Settle()
	x.fits()
}

func newSpilled(allowed int64) *spilled {
	return &spilled{
		known: newFilter(filterSize(allowed)), recent: newFilter(min(allowed/64, mostRecent)),
		cache: newCache(allowed), bytes: unmeasured,
	}
}

func filterSize(allowed int64) int64 { return max(allowed/8, 8) }

// resizeFilter starts a new filter if the budget has become much more or less than the old one was made for.
func (x *Index) resizeFilter() {
	s, size := x.spilled, filterSize(x.allowed-x.beside)
	if s.known.size() > 4*size || s.known.size() < size/4 && !s.known.sharp() {
		s.known.memory.free()
		s.known = newFilter(size)
		x.startPass(true)
	}
}

func (s *spilled) close() {
	s.reading.close()
	s.known.memory.free()
	s.recent.memory.free()
}

// openScratch gives an index that had no store one, with all that it holds.
func (x *Index) openScratch() error {
	store, err := x.config.Disk()
	if err != nil {
		return err
	}
	x.store, x.disk = store, store.Range(x.config.Prefix, state.PrefixEnd(x.config.Prefix))
	for slot, used := range x.slots {
		if used != 0 {
			key, versions := x.entry(slot)
			for _, v := range versions {
				x.write(key, v.time, x.row(v))
			}
		}
	}
	return nil
}

// reload fills the table from the store. If that does not fit, it leaves the
// index spilled, with a pass under way that finds out what keys there are.
func (x *Index) reload() {
	store, watcher, count := x.store, x.watcher, x.Keys()
	x.Close()
	x.store, x.watcher, x.expiry = nil, nil, math.MaxInt64
	err := store.Load(x.config.Prefix, state.PrefixEnd(x.config.Prefix), func(writes []state.Write) error {
		if err := x.load(writes); err != nil || x.fits() || x.taken == 0 {
			return err
		}
		return errFull
	})
	if x.store, x.watcher = store, watcher; errors.Is(err, errFull) {
		x.reset()
		x.spilled, err = newSpilled(x.allowed-x.beside), x.disk.Settle()
		x.spilled.count = count
		x.startPass(true)
	}
	x.err = err
	x.fits()
}

// wrote takes note of a write to the store.
func (x *Index) wrote(h uint64) {
	s := x.spilled
	if s.recent.added > 2*len(s.recent.words) {
		x.settle()
	}
	s.recent.add(salted(h))
	s.unsettled = true
	s.writes++
}

// settle lets cursors see every write. It is costly for a store that is being
// loaded, which would rather gather its writes and ingest them as tables.
func (x *Index) settle() {
	s := x.spilled
	if !s.unsettled {
		return
	}
	s.reading.close()
	s.reading.fail(x.disk.Settle())
	if s.unsettled = false; s.recent.added > len(s.recent.words)/4 {
		s.recent.clear()
	}
}

// Ready must come between a change to the index and the next use of a Reader.
func (x *Index) Ready() error {
	if x.spilled != nil {
		x.dropExcerpt()
		x.settle()
	}
	return x.Err()
}

// mayHave is false only for a key with no versions.
func (s *spilled) mayHave(key []byte, h uint64) bool { return s.known.mayHave(h) || s.unknown(key) }

func (s *spilled) addDelete(h uint64) {
	s.known.add(salted(h))
	s.hasDeletes = true
}

// unknown reports whether a key is one that the filter has yet to learn of.
func (s *spilled) unknown(key []byte) bool { return s.pass.rebuilding && !s.pass.passed(key) }

// counted takes note of a key that has come (1) or gone (-1).
func (s *spilled) counted(key []byte, n int) {
	s.count += n
	if s.pass.passed(key) {
		s.pass.count += n
	}
	if n < 0 {
		s.removed++
	}
}

// leastGarbage is how many bytes of erased versions are not worth a compaction.
const leastGarbage = 256 << 10

// Reclaim frees the disk space of erased versions, once they outweigh the rest.
// It returns false if it has to be called again, as a compaction is still running.
func (x *Index) Reclaim() bool {
	size := x.live
	if x.spilled != nil {
		size = x.spilled.bytes
	}
	if x.disk == nil || x.erased <= max(size, leastGarbage) || x.Pruning() {
		return true
	}
	if x.disk.Compact() {
		x.erased = 0
	}
	return x.erased == 0
}
