package operator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// storedRows returns a vector of b's that has the stored form of each row of columns.
func storedRows(b *Batch, columns []*vector.Vector) *vector.Vector {
	rows := b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		rows.Data = vector.AppendRow(rows.Data, columns, i)
		rows.EndBytes()
	}
	return rows
}

// sortKeys returns a vector of b's whose bytes are in the order of its rows.
func sortKeys(b *Batch, order []planner.SortKey) *vector.Vector {
	keys := b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		for _, k := range order {
			keys.Data = vector.AppendSortKey(keys.Data, b.Cols[k.Column], i, k.Descending, k.NullsFirst)
		}
		keys.EndBytes()
	}
	return keys
}

func ascending(columns []int) []planner.SortKey {
	order := make([]planner.SortKey, len(columns))
	for i, c := range columns {
		order[i].Column = c
	}
	return order
}

// sorter orders rows by keys of which none is a prefix of another, and ties by
// arrival. Once the rows outgrow its memory they all go to the store, which sorts them on disk.
type sorter struct {
	env Env
	// top is how many of the first rows are needed, or -1. No row from cutoff on is, if that is set.
	top    int64
	cutoff []byte

	rows    []sortedRow
	arena   []byte
	size    int64
	arrived uint64
	// allowed is what share said when arena was made.
	share   *memory.Share
	allowed int64

	store *state.Store
	// prefix is that of the keys in the store, and cursor where reading them goes on.
	prefix, cursor []byte
	sorted         bool
}

// sortedRow has a key, the number of its arrival, and from split on a row.
type sortedRow struct {
	// head is the first bytes of data, which decide most comparisons.
	head  [2]uint64
	data  []byte
	split int
}

const (
	arrivalSize   = 8
	sortedRowSize = 48
	arenaSize     = 64 << 10
	// trimSlack is how many rows come, at least, between two trims.
	trimSlack = 64
)

// sorters tells apart those that share a store.
var sorters atomic.Uint64

func (s *sorter) add(key, row []byte) error {
	if s.cutoff != nil && bytes.Compare(key, s.cutoff) >= 0 {
		return nil
	}
	s.arrived++
	if s.store != nil {
		s.arena = binary.BigEndian.AppendUint64(append(append(s.arena[:0], s.prefix...), key...), s.arrived)
		s.store.Set(s.arena, row)
		return nil
	}
	size := len(key) + arrivalSize + len(row)
	if size > cap(s.arena) {
		s.arena = make([]byte, 0, max(size, min(int(s.size), arenaSize)))
		if s.share == nil {
			s.share = s.env.Account.Share(memory.OnHeap)
		}
		s.allowed = min(s.env.Memory, max(s.share.Hold(s.size), memory.WorthSpilling))
	}
	r := sortedRow{data: append(binary.BigEndian.AppendUint64(append(s.arena, key...), s.arrived), row...), split: size - len(row)}
	var head [16]byte
	copy(head[:], r.data[:r.split])
	r.head = [2]uint64{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:])}
	s.rows, s.arena, s.size = append(s.rows, r), r.data[size:], s.size+int64(size+sortedRowSize)
	if s.top >= 0 && int64(len(s.rows)-min(s.env.BatchSize, trimSlack))/2 > s.top {
		s.trim()
	}
	if s.size > s.allowed {
		return s.spill()
	}
	return nil
}

func (s *sorter) sort() {
	slices.SortFunc(s.rows, func(a, b sortedRow) int {
		switch {
		case a.head[0] != b.head[0]:
			return cmp.Compare(a.head[0], b.head[0])
		case a.head[1] != b.head[1]:
			return cmp.Compare(a.head[1], b.head[1])
		}
		return bytes.Compare(a.data[:a.split], b.data[:b.split])
	})
}

// trim drops the rows that cannot come first.
func (s *sorter) trim() {
	s.sort()
	first := s.rows[s.top]
	s.cutoff = bytes.Clone(first.data[:first.split-arrivalSize])
	s.rows, s.size = slices.Delete(s.rows, int(s.top), len(s.rows)), 0
	for i, r := range s.rows {
		s.rows[i].data, s.size = bytes.Clone(r.data), s.size+int64(len(r.data)+sortedRowSize)
	}
}

func (s *sorter) spill() (err error) {
	if s.store, err = s.env.Store(); err != nil {
		return err
	}
	s.prefix = binary.BigEndian.AppendUint64(Keyspace("sorted rows"), sorters.Add(1))
	for _, r := range s.rows {
		s.arena = append(append(s.arena[:0], s.prefix...), r.data[:r.split]...)
		s.store.Set(s.arena, r.data[r.split:])
	}
	s.rows, s.size, s.cursor = nil, 0, s.prefix
	s.share.Hold(0)
	return nil
}

// next returns a batch of rows, and their keys, which are the caller's. No row may be added after it.
func (s *sorter) next() (keys, rows [][]byte, err error) {
	if !s.sorted {
		s.sort()
		s.sorted = true
	}
	if s.cursor != nil {
		keys, rows, err = scanSome(s.store, &s.cursor, state.PrefixEnd(s.prefix), s.env.BatchSize)
		for i, key := range keys {
			keys[i] = key[len(s.prefix) : len(key)-arrivalSize]
		}
		return keys, rows, err
	}
	n := min(s.env.BatchSize, len(s.rows))
	keys, rows = make([][]byte, n), make([][]byte, n)
	for i, r := range s.rows[:n] {
		keys[i], rows[i] = r.data[:r.split-arrivalSize], r.data[r.split:]
	}
	s.rows = s.rows[n:]
	return keys, rows, nil
}

// drained reports whether next has given every row.
func (s *sorter) drained() bool { return s.sorted && len(s.rows) == 0 && s.cursor == nil }
