// Package state keeps keyed state in Pebble. The store is a cache with no
// write-ahead log: what makes it durable is the changelog that it hands out.
package state

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/batchrepr"
)

const (
	// smallFeed is the most that is applied on the writing goroutine for a snapshot.
	smallFeed = 32 << 10
	// maxBacklog is how many full segments may wait for Pebble before writes do.
	maxBacklog = 2
)

var errClosed = errors.New("the state store is closed")

// Store is an ordered map of bytes. One goroutine at a time calls its methods,
// except where one says otherwise.
//
// A write is an append to buf. Once appended, bytes never change, so the
// changelog and Pebble share them. Pebble is fed in order by a chain of
// background steps, and a read first waits for the chain and feeds the rest.
type Store struct {
	db *database

	buf   []byte // records
	fed   int    // how much of buf has been handed to Pebble
	count uint32 // the records in buf[fed:]
	start int64  // the changelog position of the first record in buf

	segmentSize int // how many bytes of records are gathered before they go to Pebble
	maxReplayed int // how many are held for Load
	limit       int // the length of buf at which a write has more to do

	log       Changelog
	logged    int // how much of buf has been handed to it
	threshold int64
	due       int64 // the position at which it is next told to store

	backlog  chan struct{} // a token for each full segment that Pebble has yet to take
	last     chan struct{} // closed when the latest background step ends; nil if known to be
	applied  atomic.Int64  // Pebble has every record before this position
	replayed *replayed
	exports  atomic.Int64
	scratch  []byte
	closed   bool

	// compactions are those that a Range has started.
	compactions    sync.WaitGroup
	compactionsEnd context.Context
	endCompactions context.CancelFunc
}

// OpenScratch returns an empty store with no changelog, in a new folder under
// dir. Once the store is closed and its snapshots are released the folder is
// removed, and so is dir if that leaves it empty.
func OpenScratch(dir string, o Options) (*Store, error) {
	return Open(dir, o, nil)
}

// Open is like OpenScratch, but starts from an image if there is one. It also
// removes the folders that dead processes left under dir.
func Open(dir string, o Options, from *Origin) (*Store, error) {
	db, err := openDatabase(dir, o, from)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, backlog: make(chan struct{}, maxBacklog), segmentSize: int(o.Memory.Segment()), maxReplayed: int(o.Memory.Replay())}
	if from != nil {
		s.start = from.Position
		s.applied.Store(from.Position)
	}
	s.reset(0)
	return s, nil
}

// Set gives key a value. It copies both.
func (s *Store) Set(key, value []byte) {
	s.buf = appendField(appendField(append(s.buf, kindSet), key), value)
	s.wrote(1)
}

// Delete removes key, if it is there.
func (s *Store) Delete(key []byte) {
	s.buf = appendField(append(s.buf, kindDelete), key)
	s.wrote(1)
}

// DeleteRange removes the keys from start up to end, which must not be nil.
func (s *Store) DeleteRange(start, end []byte) {
	if end == nil {
		s.db.fail(errors.New("a range to delete has no end"))
	}
	if string(start) < string(end) {
		s.buf = appendField(appendField(append(s.buf, kindDeleteRange), start), end)
		s.wrote(1)
	}
}

// Get returns a copy of the value of key.
func (s *Store) Get(key []byte) (value []byte, ok bool, err error) {
	if err := s.settle(); err != nil {
		return nil, false, err
	}
	return s.db.get(s.db.pebble, key)
}

// Scan calls fn, in order, for the keys from start up to end; nil is no bound.
// The arguments are borrowed for the call. It may write, and the scan does not
// see those writes. An error from fn ends the scan and is returned as it is.
func (s *Store) Scan(start, end []byte, fn func(key, value []byte) error) error {
	if err := s.settle(); err != nil {
		return err
	}
	return s.db.scan(s.db.pebble, start, end, fn)
}

// Snapshot returns the state after all writes so far, without waiting for Pebble.
func (s *Store) Snapshot() *Snapshot {
	if s.closed {
		return &Snapshot{}
	}
	view := newView(s.db)
	if len(s.buf)-s.fed <= smallFeed && s.idle() {
		s.feedNow()
		view.take()
	} else {
		s.feedLater(view.take)
	}
	return newSnapshot(view)
}

// Err returns the store's first failure, after which writes are lost and reads
// fail. Any goroutine may call it.
func (s *Store) Err() error { return s.db.err() }

// Close ends the use of the store. Snapshots stay valid until they are released.
func (s *Store) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	s.EndReplay()
	s.wait()
	if s.endCompactions != nil {
		s.endCompactions()
		s.compactions.Wait()
	}
	s.reset(0)
	return s.db.release()
}

// PrefixEnd returns the least key above all that start with prefix, or nil if
// there is none.
func PrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(prefix[:i:i], prefix[i]+1)
		}
	}
	return nil
}

func (s *Store) wrote(records uint32) {
	s.count += records
	if len(s.buf) >= s.limit {
		s.overflow()
	}
}

// overflow tells the changelog what is due, and hands on a full buffer, waiting if Pebble is behind.
func (s *Store) overflow() {
	if s.closed {
		s.reset(0)
		return
	}
	if s.log != nil && s.Position() >= s.due {
		s.hand(true)
		s.due = s.Position() + s.threshold
		s.setLimit()
	}
	if len(s.buf) >= s.segmentSize {
		s.backlog <- struct{}{}
		s.feedLater(func() { <-s.backlog })
		s.roll()
	}
}

// roll gives the rest of the buffer, all of it fed, to the changelog, and starts another.
func (s *Store) roll() {
	size := len(s.buf)
	if size == 0 {
		s.setLimit()
		return
	}
	s.hand(false)
	s.start += int64(size)
	s.reset(min(size+size/4, s.segmentSize+s.segmentSize/64))
}

func (s *Store) reset(room int) {
	s.buf = make([]byte, 0, room)
	s.fed, s.logged, s.count = 0, 0, 0
	s.setLimit()
}

func (s *Store) setLimit() {
	if s.limit = s.segmentSize; s.log != nil {
		s.limit = int(min(int64(s.segmentSize), s.due-s.start))
	}
}

// Position returns how many bytes of changelog the writes so far amount to.
func (s *Store) Position() int64 { return s.start + int64(len(s.buf)) }

// feedLater has Pebble take the records that it lacks in the background, and then calls then.
func (s *Store) feedLater(then func()) {
	records, count := s.buf[s.fed:], s.count
	s.fed, s.count = len(s.buf), 0
	s.feed(records, count, then)
}

// feed adds a step for the records before the present position. Steps sort their
// records side by side, and give them to Pebble in order.
func (s *Store) feed(records []byte, count uint32, then func()) {
	before, done, end := s.last, make(chan struct{}), s.Position()
	s.last = done
	go func() {
		defer close(done)
		table, err := s.db.sorted(records)
		if before != nil {
			<-before
		}
		switch {
		case count == 0 || s.db.check(err) != nil:
		case table != "":
			s.applyThrough(end, s.db.pebble.Ingest(context.Background(), []string{table}))
		default: // Pebble may keep a large batch, so it gets a copy
			s.applyThrough(end, s.db.apply(append(make([]byte, batchrepr.HeaderLen, batchrepr.HeaderLen+len(records)), records...), count))
		}
		then()
	}()
}

// feedNow has Pebble take the records that it lacks. No background step may be running.
func (s *Store) feedNow() {
	if s.count == 0 {
		return
	}
	if len(s.buf)-s.fed > smallFeed {
		s.feedLater(func() {})
		s.wait()
		return
	}
	// Pebble copies so small a batch into its memtable, so the memory can be used again.
	s.scratch = append(append(s.scratch[:0], make([]byte, batchrepr.HeaderLen)...), s.buf[s.fed:]...)
	if s.Err() == nil {
		s.applyThrough(s.Position(), s.db.apply(s.scratch, s.count))
	}
	s.fed, s.count = len(s.buf), 0
}

// applyThrough notes the outcome of giving Pebble the records up to end.
func (s *Store) applyThrough(end int64, err error) {
	if s.db.check(err) == nil {
		s.applied.Store(end)
	}
}

func (s *Store) settle() error {
	if s.closed {
		return errClosed
	}
	s.wait()
	s.feedNow()
	return s.Err()
}

func (s *Store) wait() {
	if s.last != nil {
		<-s.last
		s.last = nil
	}
}

func (s *Store) idle() bool {
	select {
	case <-s.last:
		s.last = nil
	default:
	}
	return s.last == nil
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}
