package types

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The bytes of an Array, a Row or a Map are its items in order, with no count
// and nothing between them. They are stored in checkpoints. An item is a uvarint
// n+1 and then n bytes, or the byte 0 for NULL. By the item's layout, those are:
//
//	int     the zigzag value, little-endian, without its high zero bytes
//	float   as an int, of its IEEE 754 bits
//	wide    Lo and then Hi, eight bytes each, little-endian
//	bytes   the value's own
//
// A Row has an item for every field. A Map has each key followed by its value,
// with the keys distinct and ascending, and a NULL key last.

// AppendItem appends v, which is of type t and may be NULL, to a nested value.
func AppendItem(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return AppendNullItem(dst)
	}
	switch t.Layout() {
	case IntLayout:
		return AppendIntItem(dst, v.Int)
	case FloatLayout:
		return AppendIntItem(dst, int64(math.Float64bits(v.Float)))
	case WideLayout:
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(dst, 17), v.Wide.Lo), uint64(v.Wide.Hi))
	}
	return AppendBytesItem(dst, v.Bytes)
}

// AppendNullItem appends a NULL of any type.
func AppendNullItem(dst []byte) []byte { return append(dst, 0) }

// AppendIntItem appends an item of the int layout.
func AppendIntItem(dst []byte, x int64) []byte {
	z := uint64(x<<1 ^ x>>63)
	n := (bits.Len64(z) + 7) / 8
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(n+1)), z)
	return dst[:len(dst)-8+n]
}

// AppendBytesItem appends an item of the bytes layout.
func AppendBytesItem(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
}

// OpenItem starts an item of the bytes layout that is built in place. The caller
// appends its bytes, and then gives start to CloseItem.
func OpenItem(dst []byte) (_ []byte, start int) { return append(dst, 0), len(dst) + 1 }

// CloseItem ends the item whose bytes are dst[start:]. It may move them.
func CloseItem(dst []byte, start int) []byte {
	var head [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(head[:], uint64(len(dst)-start)+1)
	if dst[start-1] = head[0]; n > 1 {
		dst = slices.Insert(dst, start, head[1:n]...)
	}
	return dst
}

// AppendParsedItem appends the item that Parse makes of text.
func AppendParsedItem(dst []byte, t Type, text []byte) ([]byte, error) {
	if t.Layout() != BytesLayout {
		v, err := Parse(t, text)
		return AppendItem(dst, t, v), err
	}
	dst, start := OpenItem(dst)
	dst, err := AppendParsed(dst, t, text)
	return CloseItem(dst, start), err
}

// Items is the bytes of a nested value, or what is left of them to read.
type Items []byte

// More reports whether an item is left.
func (s Items) More() bool { return len(s) > 0 }

// Count returns how many items are left. A Map has two for each entry.
func (s Items) Count() (n int) {
	for ; s.More(); n++ {
		s.Raw()
	}
	return n
}

// Raw takes the next item as it is encoded, fit to append to another value.
func (s *Items) Raw() []byte {
	from := *s
	s.take()
	return from[:len(from)-len(*s)]
}

func (s *Items) take() (content []byte, null bool) {
	b := *s
	if len(b) == 0 {
		return nil, true
	}
	size, n := uint64(b[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(b)
	}
	end := n + int(max(size, 1)-1)
	*s = b[end:]
	return b[n:end:end], size == 0
}

// Next takes the next item, which is of type t. Its bytes are borrowed. Past
// the last item it returns NULL.
func (s *Items) Next(t Type) Value {
	b, null := s.take()
	layout := t.Layout()
	switch {
	case null:
		return Null
	case layout == BytesLayout:
		return Value{Bytes: b}
	case layout == WideLayout:
		return Value{Wide: Wide{Lo: binary.LittleEndian.Uint64(b), Hi: int64(binary.LittleEndian.Uint64(b[8:]))}}
	}
	var z uint64
	for i, c := range b {
		z |= uint64(c) << (8 * i & 63)
	}
	x := int64(z>>1) ^ -int64(z&1)
	if layout == FloatLayout {
		return Value{Float: math.Float64frombits(uint64(x))}
	}
	return Value{Int: x}
}

// At returns the i'th item left, counting from 0, or NULL if there is none.
func (s Items) At(i int64, t Type) Value {
	if i < 0 {
		return Null
	}
	for ; i > 0 && s.More(); i-- {
		s.take()
	}
	return s.Next(t)
}

// Lookup returns the value of key in a Map of type t, or NULL if it has none.
func (s Items) Lookup(t Type, key Value) Value {
	for s.More() {
		if compareNullsLast(t.Key(), s.Next(t.Key()), key) == 0 {
			return s.Next(t.Elem())
		}
		s.take()
	}
	return Null
}

// mapSorter is the scratch space of FinishMap.
type mapSorter struct {
	copied  []byte
	entries []int32 // where each starts in copied
}

var mapSorters = sync.Pool{New: func() any { return new(mapSorter) }}

// FinishMap makes a Map of type t from dst[start:], which holds keys and their
// values in any order. Of equal keys, the last wins.
func FinishMap(dst []byte, start int, t Type) []byte {
	key := t.Key()
	if keysAscend(dst[start:], key) {
		return dst
	}
	m := mapSorters.Get().(*mapSorter)
	defer mapSorters.Put(m)
	m.copied, m.entries = append(m.copied[:0], dst[start:]...), m.entries[:0]
	for s := Items(m.copied); s.More(); s.take() {
		m.entries = append(m.entries, int32(len(m.copied)-len(s)))
		s.take()
	}
	byKey := func(a, b int32) int {
		return compareNullsLast(key, Items(m.copied[a:]).At(0, key), Items(m.copied[b:]).At(0, key))
	}
	slices.SortStableFunc(m.entries, byKey)
	dst = dst[:start]
	for i, at := range m.entries {
		if i+1 == len(m.entries) || byKey(at, m.entries[i+1]) != 0 {
			s := Items(m.copied[at:])
			dst = append(append(dst, s.Raw()...), s.Raw()...)
		}
	}
	return dst
}

func keysAscend(s Items, key Type) bool {
	last := s.Next(key)
	for s.take(); s.More(); s.take() {
		next := s.Next(key)
		if compareNullsLast(key, last, next) >= 0 {
			return false
		}
		last = next
	}
	return true
}

// ErrOutgrown is the error for a value that CheckGrowth refuses.
var ErrOutgrown = sqlerr.New(sqlerr.ProgramLimitExceeded, "the value is far larger than its text, once its numbers are written out in full").
	Hint("Read it as text, or its numbers as double precision.")

// CheckGrowth bounds the memory of a value that is being read from text, in
// which a number such as 1e100000 is short. It allows any one Numeric, and any
// amount of numbers that a float could hold.
func CheckGrowth(valueSize, textSize int) error {
	if valueSize > min(64*textSize, 2*textSize+1<<26)+MaxNumericWhole+MaxNumericScale {
		return ErrOutgrown
	}
	return nil
}
