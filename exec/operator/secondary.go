package operator

import (
	"math"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state/versions"
)

// secondary finds a dimension's rows by columns that are not its key. It follows
// the index, from which it is built again after a restart. Only the job's goroutine uses it.
type secondary struct {
	index    *versions.Index
	columns  []types.Type
	nullable bool
	// decoded has a vector for each column of the join's key, by dimension column, and parts has them in the key's order.
	decoded, parts []*vector.Vector
	scratch        []byte

	byValue map[string]holders
	// bytes is about what byValue takes, which counts against the index's budget.
	bytes int64
	// most is the greatest number of holders that a value has had.
	most int
	// arrived, if set, is told the value of each new version.
	arrived func(value []byte)
	err     error
}

// holders counts, for each primary key, its versions that have one value. Most values have one holder.
type holders struct {
	first  string
	count  int
	others map[string]int
}

func (h holders) len() int { return min(h.count, 1) + len(h.others) }

// size is about the memory of a value's holders.
func (h holders) size(value []byte) int64 {
	if h.len() == 0 {
		return 0
	}
	size := 88 + len(value) + len(h.first) + len(h.others)*(48+len(h.first))
	if h.others != nil {
		size += 256
	}
	return int64(size)
}

func (h *holders) add(key []byte, n int) {
	switch _, other := h.others[string(key)]; {
	case h.count > 0 && h.first == string(key):
		h.count += n
	case h.count == 0 && !other:
		h.first, h.count = string(key), n
	case h.others == nil:
		h.others = map[string]int{string(key): n}
	default:
		if h.others[string(key)] += n; h.others[string(key)] == 0 {
			delete(h.others, string(key))
		}
	}
}

func newSecondary(index *versions.Index, columns []types.Type, key []int, nullable bool) *secondary {
	s := &secondary{index: index, columns: columns, nullable: nullable, decoded: make([]*vector.Vector, len(columns)), byValue: map[string]holders{}}
	for _, c := range key {
		s.decoded[c] = vector.New(columns[c])
		s.parts = append(s.parts, s.decoded[c])
	}
	index.Watch(s.follow)
	return s
}

// valueOf returns a stored row's join key, which is borrowed until the next call, or false if a part is NULL.
func (s *secondary) valueOf(row []byte) (value []byte, ok bool) {
	for _, v := range s.parts {
		v.Reset(v.Type)
	}
	if err := vector.DecodeRows([][]byte{row}, s.columns, s.decoded); err != nil {
		s.err = err
		return nil, false
	}
	s.scratch, ok = appendJoinKey(s.scratch[:0], s.parts, 0, s.nullable)
	return s.scratch, ok
}

func (s *secondary) follow(key, row []byte, n int) {
	value, ok := s.valueOf(row)
	if !ok {
		return
	}
	h := s.byValue[string(value)]
	before := h.size(value)
	h.add(key, n)
	s.bytes += h.size(value) - before
	if s.index.Beside(s.bytes); h.len() == 0 {
		delete(s.byValue, string(value))
		return
	}
	s.byValue[string(value)], s.most = h, max(s.most, h.len())
	if n > 0 && s.arrived != nil {
		s.arrived(value)
	}
}

// each calls fn, until it returns false, with the versions in force at a time that have a value.
func (s *secondary) each(value []byte, time int64, fn func(row []byte) bool) {
	visit := func(key string) bool {
		row := s.index.At([]byte(key), time)
		if row == nil {
			return true
		}
		own, ok := s.valueOf(row)
		return !ok || string(own) != string(value) || fn(row)
	}
	h := s.byValue[string(value)]
	if h.count > 0 && !visit(h.first) {
		return
	}
	for key := range h.others {
		if !visit(key) {
			return
		}
	}
}

// has reports whether a version in force at a time has a value.
func (s *secondary) has(value []byte, time int64) (found bool) {
	s.each(value, time, func([]byte) bool {
		found = true
		return false
	})
	return found
}

// live reports whether a key's newest version has a value.
func (s *secondary) live(value []byte) bool { return s.has(value, math.MaxInt64) }
