package state

import (
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

var errReleased = errors.New("the state snapshot is released")

// view is a Pebble snapshot that Snapshots and Iterators share. It is taken
// once Pebble has been fed up to it, and holds the database open.
type view struct {
	db     *database
	ready  chan struct{}
	pebble *pebble.Snapshot
	refs   atomic.Int32
	moment uint64
}

var moments atomic.Uint64

// newView returns a view with one reference, which take gives up.
func newView(db *database) *view {
	db.refs.Add(1)
	v := &view{db: db, ready: make(chan struct{}), moment: moments.Add(1)}
	v.refs.Store(2) // the other is the first Snapshot's
	return v
}

func (v *view) take() {
	v.pebble = v.db.pebble.NewSnapshot()
	close(v.ready)
	v.release()
}

func (v *view) release() {
	if v.refs.Add(-1) > 0 {
		return
	}
	if err := errors.Join(v.pebble.Close(), v.db.release()); err != nil {
		v.db.log.Warn("could not close a state store", "error", err)
	}
}

// Snapshot is a store's state at one moment. Any goroutines may use it until
// it is released, even after the store is closed.
type Snapshot struct{ view atomic.Pointer[view] }

func newSnapshot(v *view) *Snapshot {
	s := new(Snapshot)
	s.view.Store(v)
	return s
}

func (s *Snapshot) await() (*view, error) {
	v := s.view.Load()
	if v == nil {
		return nil, errReleased
	}
	<-v.ready
	return v, v.db.err()
}

// Wait returns once the snapshot can be read without delay, or cannot be read.
func (s *Snapshot) Wait() error {
	_, err := s.await()
	return err
}

// Moment returns a number that only the snapshot and its clones have, or 0 once it is released.
func (s *Snapshot) Moment() uint64 {
	if v := s.view.Load(); v != nil {
		return v.moment
	}
	return 0
}

// Clone returns a snapshot of the same moment that is released on its own.
func (s *Snapshot) Clone() *Snapshot {
	v := s.view.Load()
	if v != nil {
		v.refs.Add(1)
	}
	return newSnapshot(v)
}

// Release ends the use of the snapshot. Calling it again does nothing.
func (s *Snapshot) Release() {
	if v := s.view.Swap(nil); v != nil {
		v.release()
	}
}

// Get is as for a Store.
func (s *Snapshot) Get(key []byte) (value []byte, ok bool, err error) {
	v, err := s.await()
	if err != nil {
		return nil, false, err
	}
	return v.db.get(v.pebble, key)
}

// Scan is as for a Store.
func (s *Snapshot) Scan(start, end []byte, fn func(key, value []byte) error) error {
	v, err := s.await()
	if err != nil {
		return err
	}
	return v.db.scan(v.pebble, start, end, fn)
}

// Iterator steps through keys in order, for one goroutine. It stays valid
// until it is closed, even after its snapshot is released.
type Iterator struct {
	view    *view
	iter    *pebble.Iterator
	started bool
}

// NewIterator returns an iterator that stands before the keys from start up to
// end; nil is no bound.
func (s *Snapshot) NewIterator(start, end []byte) (*Iterator, error) {
	v, err := s.await()
	if err != nil {
		return nil, err
	}
	iter, err := v.pebble.NewIter(bounds(start, end))
	if err != nil {
		return nil, v.db.check(err)
	}
	v.refs.Add(1)
	return &Iterator{view: v, iter: iter}, nil
}

// Next moves to the next key. It returns false at the end, or after a failure
// that Close reports.
func (it *Iterator) Next() bool {
	if !it.started {
		it.started = true
		return it.iter.First()
	}
	return it.iter.Next()
}

// SeekGE moves to the first key at or above key, and returns as Next does.
func (it *Iterator) SeekGE(key []byte) bool {
	it.started = true
	return it.iter.SeekGE(key)
}

// Key returns the present key, borrowed until the iterator moves.
func (it *Iterator) Key() []byte { return it.iter.Key() }

// Value returns the present value, borrowed until the iterator moves.
func (it *Iterator) Value() []byte { return it.iter.Value() }

// Close ends the use of the iterator, and returns its failure if it had one.
func (it *Iterator) Close() error {
	if it.iter == nil {
		return nil
	}
	err := it.view.db.check(it.iter.Close())
	it.iter = nil
	it.view.release()
	return err
}

// Err returns the failure that stopped the iterator, or the store's.
func (it *Iterator) Err() error { return it.view.db.check(it.iter.Error()) }
