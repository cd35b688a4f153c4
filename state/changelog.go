package state

import (
	"encoding/binary"
	"errors"
)

// A changelog is a run of records, each a kind and then fields that follow
// their length as a uvarint. Pebble's batches have the same form.
const (
	kindDelete      = 0  // key
	kindSet         = 1  // key, value
	kindDeleteRange = 15 // start, end
)

// ErrBadRecord is returned for bytes that are not a changelog.
var ErrBadRecord = errors.New("a changelog record is malformed")

// Changelog receives a store's writes, in order and in whole records, on the
// writing goroutine. A position counts the bytes before it. The records may be
// kept but not changed. It is told when enough has gathered to be worth storing.
type Changelog func(position int64, records []byte, due bool)

// Record sends all later writes to log. They are due once they amount to
// threshold bytes since the last that were, or since a Cut.
func (s *Store) Record(log Changelog, threshold int64) {
	s.Cut().Release()
	s.reset(0)
	s.log, s.threshold, s.due = log, threshold, s.Position()+threshold
	s.setLimit()
}

// Cut hands the changelog all writes so far, and returns the state after them.
func (s *Store) Cut() *Snapshot {
	snapshot := s.Snapshot()
	if !s.closed {
		s.due = s.Position() + s.threshold
		s.roll()
	}
	return snapshot
}

// hand gives the changelog the records that it lacks.
func (s *Store) hand(due bool) {
	if records := s.buf[s.logged:len(s.buf):len(s.buf)]; s.log != nil && len(records) > 0 && s.Err() == nil {
		s.log(s.Position()-int64(len(records)), records, due)
	}
	s.logged = len(s.buf)
}

// readRecord returns the first record of b and its length, which is 0 if it is malformed.
func readRecord(b []byte) (kind byte, key, value []byte, n int) {
	kind = b[0]
	key, n = readField(b, 1)
	switch {
	case n == 0 || kind == kindDelete:
	case kind == kindSet || kind == kindDeleteRange:
		value, n = readField(b, n)
	default:
		n = 0
	}
	return kind, key, value, n
}

func readField(b []byte, at int) (field []byte, end int) {
	if at < len(b) && b[at] < 0x80 && at+1+int(b[at]) <= len(b) {
		end = at + 1 + int(b[at])
		return b[at+1 : end], end
	}
	size, n := binary.Uvarint(b[at:])
	if n <= 0 || n > binary.MaxVarintLen32 || size > uint64(len(b)-at-n) {
		return nil, 0
	}
	end = at + n + int(size)
	return b[at+n : end], end
}
