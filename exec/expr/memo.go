package expr

import (
	"hash/maphash"
	"sync/atomic"
)

// memo remembers what the latest texts of an argument were read as: patterns,
// units, zones or templates. So a constant is read once, and a column of a few
// values rarely. It is safe for concurrent use.
type memo[T any] struct {
	read   func(text, option string) (T, error)
	last   atomic.Pointer[reading[T]]
	recent [64]atomic.Pointer[reading[T]]
}

type reading[T any] struct {
	text, option string
	value        T
	err          error
}

var memoSeed = maphash.MakeSeed()

func memoOf[T any](read func(text string) (T, error)) *memo[T] {
	return &memo[T]{read: func(text, _ string) (T, error) { return read(text) }}
}

func (r *reading[T]) of(text, option []byte) bool {
	return r != nil && r.text == string(text) && r.option == string(option)
}

func (m *memo[T]) get(text []byte) (T, error) { return m.getWith(text, nil) }

func (m *memo[T]) getWith(text, option []byte) (T, error) {
	r := m.last.Load()
	if !r.of(text, option) {
		place := &m.recent[maphash.Bytes(memoSeed, text)%uint64(len(m.recent))]
		if r = place.Load(); !r.of(text, option) {
			r = &reading[T]{text: string(text), option: string(option)}
			r.value, r.err = m.read(r.text, r.option)
			place.Store(r)
			m.last.Store(r)
		}
	}
	return r.value, r.err
}
