package versions

import (
	"bytes"
	"encoding/binary"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// pastKey sorts after every time that follows a key in the store.
const pastKey = "\xff\xff\xff\xff\xff\xff\xff\xff\x01"

func appendTime(dst []byte, time int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(time)^1<<63)
}

func storedTime(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }

func malformed() error {
	return sqlerr.New(sqlerr.DataCorrupted, "the state of a dimension has a malformed entry")
}

// stored steps through the versions in a store, for one goroutine.
type stored struct {
	cursor *state.Cursor
	prefix []byte
	// The version that it stands at, borrowed until it moves. A delete has an empty row.
	key, row []byte
	time     int64

	// A move for one key stays between first and limit.
	first, limit, target []byte
	err                  error
}

func (s *stored) open(in *state.Range, prefix []byte) bool {
	if s.cursor == nil && s.err == nil {
		s.prefix = prefix
		s.cursor, s.err = in.NewCursor()
	}
	return s.err == nil
}

func (s *stored) close() {
	if s.cursor != nil {
		s.fail(s.cursor.Close())
		s.cursor = nil
	}
}

func (s *stored) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// parse takes in the outcome of a move.
func (s *stored) parse(moved bool) bool {
	if !moved {
		s.fail(s.cursor.Err())
		return false
	}
	key, row := s.cursor.Key(), s.cursor.Value()
	split := len(key) - 8
	if len(row) == 0 {
		split--
	}
	if split < len(s.prefix) || len(row) > MaxRowSize || len(row) == 0 && key[len(key)-1] != 0 {
		s.fail(malformed())
		return false
	}
	s.key, s.time, s.row = key[len(s.prefix):split], storedTime(key[split:]), row
	return true
}

// from moves to the first version of the first key at or after key. Then step moves on, from key to key too.
func (s *stored) from(key []byte) bool {
	s.first = append(append(s.first[:0], s.prefix...), key...)
	return s.parse(s.cursor.SeekGE(s.first, nil))
}

func (s *stored) step() bool { return s.parse(s.cursor.Next(nil)) }

// choose names the key that oldest, before and next stay within.
func (s *stored) choose(key []byte) {
	s.first = append(append(s.first[:0], s.prefix...), key...)
	s.limit = append(append(s.limit[:0], s.first...), pastKey...)
}

func (s *stored) within(moved bool) bool {
	return s.parse(moved) && bytes.Equal(s.key, s.first[len(s.prefix):])
}

func (s *stored) oldest() bool { return s.within(s.cursor.SeekGE(s.first, s.limit)) }

func (s *stored) next() bool { return s.within(s.cursor.Next(s.limit)) }

// inForce moves to the last version at or before time.
func (s *stored) inForce(time int64) bool {
	s.target = append(appendTime(append(s.target[:0], s.first...), time), 1)
	return s.within(s.cursor.SeekLT(s.target, s.first))
}

// previous moves to the version before the present one.
func (s *stored) previous() bool {
	s.target = append(s.target[:0], s.cursor.Key()...)
	return s.within(s.cursor.SeekLT(s.target, s.first))
}

// history is some of a key's versions, oldest first, with their rows in a buffer of its user's.
type history []copied

type copied struct {
	time       int64
	start, end int
}

// copy adds the version that s stands at to a history.
func (s *stored) copy(h history, rows []byte) (history, []byte) {
	return append(h, copied{s.time, len(rows), len(rows) + len(s.row)}), append(rows, s.row...)
}

// A history that passes either of these is long. It is read in parts, and not cached.
const (
	longVersions = 256
	longBytes    = 256 << 10
)

// whole appends the chosen key's history to h, and returns false if it is long.
func (s *stored) whole(h history, rows []byte) (_ history, _ []byte, short bool) {
	versions, size := len(h), len(rows)
	for ok := s.oldest(); ok; ok = s.next() {
		if len(h)-versions == longVersions || len(rows)-size > longBytes {
			return h[:versions], rows[:size], false
		}
		h, rows = s.copy(h, rows)
	}
	return h, rows, true
}

// excerpt appends the two versions of the chosen key up to a time, and the two
// after. No rule for a change at that time looks any further.
func (s *stored) excerpt(time int64, h history, rows []byte) (history, []byte) {
	ok := s.inForce(time) && s.previous() || s.oldest()
	for later := 0; ok && later < 2; ok = s.next() {
		if s.time > time {
			later++
		}
		h, rows = s.copy(h, rows)
	}
	return h, rows
}
