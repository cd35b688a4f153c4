package state

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// runLength is how many writes Load passes at once, and runBytes about the most that it copies for them.
	runLength = 1024
	runBytes  = 256 << 10
)

// replayed is the state as it was at some point, and the records after that. Pebble takes
// longer to sort those than a reader takes to go through them, so Load has them
// in the meantime.
type replayed struct {
	// origin, unlike a snapshot, does not step through the tables that Pebble has taken since.
	origin *pebble.Iterator
	chunks [][]byte
	size   int
	end    int64       // the position after them
	ranges [][2][]byte // those that they delete
}

// Replay applies records from a changelog, or none if any is malformed. It keeps
// them, so they must not change. It is for a store that does not record yet.
func (s *Store) Replay(records []byte) error {
	var count uint32
	var ranges [][2][]byte
	for rest := records; len(rest) > 0; count++ {
		kind, key, value, n := readRecord(rest)
		if n == 0 || kind == kindDeleteRange && string(key) >= string(value) {
			return ErrBadRecord
		}
		if rest = rest[n:]; kind == kindDeleteRange {
			ranges = append(ranges, [2][]byte{key, value})
		}
	}
	if s.closed || count == 0 {
		return nil
	}
	if r := s.replayed; r == nil || r.end != s.Position() || r.size > s.maxReplayed {
		s.EndReplay()
		if s.replayed = s.present(); s.replayed == nil {
			return nil // Err says why
		}
	}
	direct := len(records) >= ingestSize
	if !direct {
		s.buf, s.count = append(s.buf, records...), s.count+count
	}
	if direct || len(s.buf) >= s.segmentSize {
		s.feedLater(func() {})
		s.roll()
	}
	if direct {
		s.start += int64(len(records))
		s.feed(records, count, func() {})
	}
	r := s.replayed
	r.chunks, r.size, r.end, r.ranges = append(r.chunks, records), r.size+len(records), s.Position(), append(r.ranges, ranges...)
	return nil
}

// present returns the state with no records after it, or nil if the store has failed.
func (s *Store) present() *replayed {
	if s.settle() != nil {
		return nil
	}
	origin, err := s.db.pebble.NewIter(nil)
	if err != nil {
		s.db.fail(err)
		return nil
	}
	return &replayed{origin: origin, end: s.Position()}
}

// EndReplay frees the records that make Load fast after a Replay.
func (s *Store) EndReplay() {
	if s.replayed != nil {
		_ = s.db.check(s.replayed.origin.Close()) // it is the store's failure
		s.replayed = nil
	}
}

// Write gives a key a value, or deletes it.
type Write struct {
	Key, Value []byte
	Deletes    bool
}

// Load calls fn with runs of writes that, made in order, give the keys from
// start up to end. It is for building a copy of them, and much faster at that
// than Scan. The writes are borrowed for the call, and fn must not use the store.
func (s *Store) Load(start, end []byte, fn func([]Write) error) error {
	r := s.replayed
	if r == nil || r.end != s.Position() || slices.ContainsFunc(r.ranges, func(deleted [2][]byte) bool {
		return string(deleted[1]) > string(start) && (end == nil || string(deleted[0]) < string(end))
	}) {
		if r = s.present(); r == nil {
			return s.settle()
		}
		defer r.origin.Close()
	}
	iter, err := r.origin.Clone(pebble.CloneOptions{IterOptions: bounds(start, end)})
	if err != nil {
		return s.db.check(err)
	}
	if err := s.db.load(iter, fn); err != nil {
		return err
	}
	run := make([]Write, 0, runLength)
	for _, records := range r.chunks {
		for len(records) > 0 {
			kind, key, value, n := readRecord(records)
			if records = records[n:]; kind == kindDeleteRange || string(key) < string(start) || end != nil && string(key) >= string(end) {
				continue
			}
			if run = append(run, Write{key, value, kind == kindDelete}); len(run) == runLength {
				if err := fn(run); err != nil {
					return err
				}
				run = run[:0]
			}
		}
	}
	return errors.Join(fn(run), s.Err())
}

// copiedRun is writes with the memory that they point into.
type copiedRun struct {
	writes []Write
	data   []byte
}

var errStopped = errors.New("the reader has stopped")

// load scans on another goroutine, so that Pebble and fn each have a core.
func (d *database) load(iter *pebble.Iterator, fn func([]Write) error) error {
	const ahead = 8
	full, free, stop := make(chan *copiedRun, ahead), make(chan *copiedRun, ahead), make(chan struct{})
	for range ahead - 1 {
		free <- new(copiedRun)
	}
	var scanErr error
	go func() {
		defer close(full)
		run := new(copiedRun)
		scanErr = d.visit(iter, func(key, value []byte) error {
			at := len(run.data)
			run.data = append(append(run.data, key...), value...) // if it moves, earlier writes keep the old memory
			run.writes = append(run.writes, Write{Key: run.data[at : at+len(key)], Value: run.data[at+len(key):]})
			if len(run.writes) < runLength && len(run.data) < runBytes {
				return nil
			}
			full <- run
			select {
			case run = <-free:
				run.writes, run.data = run.writes[:0], run.data[:0]
				return nil
			case <-stop:
				return errStopped
			}
		})
		if scanErr == nil {
			full <- run
		}
	}()
	var err error
	for run := range full {
		if err != nil {
			continue
		}
		if err = fn(run.writes); err == nil {
			free <- run
		} else {
			close(stop)
		}
	}
	if err != nil {
		return err
	}
	return scanErr
}
