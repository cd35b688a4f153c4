package state

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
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
// kept but not changed. They come when a buffer is full, and then the function
// may block to slow the writer, or at a Cut. An error fails the store.
type Changelog func(position int64, records []byte, full bool) error

// Record sends all later writes to log.
func (s *Store) Record(log Changelog) {
	s.Cut().Release()
	s.reset(0)
	s.log = log
}

// Cut hands the changelog all writes so far, and returns the state after them.
func (s *Store) Cut() *Snapshot {
	snapshot := s.Snapshot()
	if !s.closed {
		s.roll(false)
	}
	return snapshot
}

// Replay applies records from a changelog, or none if any is malformed.
func (s *Store) Replay(records []byte) error {
	var count uint32
	for rest := records; len(rest) > 0; count++ {
		kind, key, value, n := readRecord(rest)
		if n == 0 || kind == kindDeleteRange && string(key) >= string(value) {
			return ErrBadRecord
		}
		rest = rest[n:]
	}
	s.buf = append(s.buf, records...)
	s.wrote(count)
	return nil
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

// Image is a copy of a store's files. It has every write before Position and
// may have some later ones. No write depends on what it overwrites, so replaying
// the changelog from Position to any point after the copy was made gives
// exactly the state at that point.
type Image struct {
	Position int64
	Files    []File
}

// File is one file of an Image.
type File struct {
	Name string
	Size int64
	// CopyTo writes out the content.
	CopyTo func(io.Writer) error
}

// Immutable reports whether the name stands for the same content in all later
// images of the store, and of a store that is opened from this image.
func (f File) Immutable() bool { return strings.HasSuffix(f.Name, ".sst") }

// Export calls fn with an image of the store, valid for the call, while writes
// go on. Any goroutine may call it, one at a time and before Close.
func (s *Store) Export(fn func(Image) error) error {
	image := Image{Position: s.applied.Load()}
	fs, dir := s.db.fs, s.db.fs.PathJoin(s.db.dir, "export")
	defer func() { _ = fs.RemoveAll(dir) }() // at worst it goes with the store's folder
	err := s.db.pebble.Flush()
	if err == nil {
		err = s.db.pebble.Checkpoint(dir)
	}
	if err := s.db.check(err); err != nil {
		return err
	}
	names, err := fs.List(dir)
	if err != nil {
		return s.db.check(err)
	}
	slices.Sort(names)
	for _, name := range names {
		path := fs.PathJoin(dir, name)
		info, err := fs.Stat(path)
		if err != nil {
			return s.db.check(err)
		}
		image.Files = append(image.Files, File{Name: name, Size: info.Size(), CopyTo: func(w io.Writer) error {
			f, err := fs.Open(path)
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.CopyBuffer(w, io.LimitReader(f, info.Size()), make([]byte, min(info.Size()+1, 256<<10)))
			return err
		}})
	}
	return fn(image)
}
