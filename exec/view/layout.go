// Package view keeps the rows and the change log of a materialized view in its
// job's store, and reads them as of that job's last checkpoint.
package view

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// ID is that of a view's rows in its job.
const ID = "view"

// The rows of an append-only view are its log, and an offset numbers them. Any
// other view has a log beside its rows, whose offsets count bytes from 1. A row
// that has no key is its own. Numbers in keys are big-endian.
//
//	h               the header
//	r offset        an appended row
//	k key offset    nothing: finds appended rows by their key
//	r key           the row with a key
//	r row           how often a row with no key occurs
//	l end           a page of the log, which ends at that offset
const (
	formatVersion = 2

	spaceHeader = 'h'
	spaceRows   = 'r'
	spaceIndex  = 'k'
	spaceLog    = 'l'
)

var keyspace = operator.Keyspace(ID)

func storeKey(space byte, rest []byte) []byte { return slices.Concat(keyspace, []byte{space}, rest) }

func offsetKey(space byte, offset int64) []byte {
	return binary.BigEndian.AppendUint64(storeKey(space, nil), uint64(offset))
}

// keyOffset returns the offset that ends a key.
func keyOffset(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// Layout says how a view's rows are stored.
type Layout struct {
	types      []types.Type
	key        []int
	appendOnly bool
}

// LayoutOf returns the layout for the result of a plan.
func LayoutOf(rows *planner.Properties) Layout {
	return Layout{types: rows.Types(), key: rows.Key, appendOnly: rows.Stream == types.AppendOnly}
}

// entry returns the row that a changing view has under a key, and how often it occurs.
func (l Layout) entry(key, value []byte) (row []byte, copies int64) {
	if len(l.key) > 0 {
		return value, 1
	}
	copies, _ = binary.Varint(value)
	return key, max(copies, 0)
}

func appendKey(dst []byte, columns []*vector.Vector, i int) []byte {
	for _, v := range columns {
		dst = vector.AppendSortKey(dst, v, i, false, false)
	}
	return dst
}

// header is what is known of a view as a whole.
type header struct {
	run string
	// The log has the changes from offset trimmed up to next.
	trimmed, next int64
	// A change to these two takes an offset of its own, so that readers wait for it.
	watermark int64
	ended     bool
}

func (h header) encode() []byte {
	var e codec.Encoder
	e.Uint(formatVersion)
	e.Text(h.run)
	e.Int(h.trimmed)
	e.Int(h.next)
	e.Int(h.watermark)
	e.Bool(h.ended)
	return e.Data
}

func decodeHeader(data []byte) (header, error) {
	d := codec.NewDecoder("the header of a view", data)
	d.Version(formatVersion)
	h := header{d.Text(), d.Int(), d.Int(), d.Int(), d.Bool()}
	return h, d.Finish()
}

func readHeader(from *state.Snapshot) (header, error) {
	data, ok, err := from.Get(storeKey(spaceHeader, nil))
	if err == nil && !ok {
		err = sqlerr.New(sqlerr.DataCorrupted, "the view's checkpoint does not hold its rows in a form that this asof reads").
			Hint("Drop the view and create it again.")
	}
	if err != nil {
		return header{}, err
	}
	return decodeHeader(data)
}

// change is an entry of the log. An update has both rows.
type change struct{ key, before, after []byte }

func (c change) encode(e *codec.Encoder) {
	e.Bytes(c.key)
	e.Bytes(c.before)
	e.Bytes(c.after)
}

// decodeChange returns the first change of a page, and the rest.
func decodeChange(page []byte) (c change, rest []byte, err error) {
	for _, field := range []*[]byte{&c.key, &c.before, &c.after} {
		n, size := binary.Uvarint(page)
		if size <= 0 || n > uint64(len(page)-size) {
			return c, nil, errBadLog
		}
		*field, page = page[size:size+int(n)], page[size+int(n):]
	}
	return c, page, nil
}

var errBadLog = sqlerr.New(sqlerr.DataCorrupted, "the change log of a view is malformed")

// place returns where the changed row is among the view's.
func (c change) place() []byte {
	switch {
	case len(c.key) > 0:
		return c.key
	case len(c.after) > 0:
		return c.after
	}
	return c.before
}

var errEnough = errors.New("the scan has all that it needs")

// scan calls fn with the keys of a space from start on, less their prefix, until it returns errEnough.
func scan(from *state.Snapshot, space byte, start []byte, fn func(key, value []byte) error) (whole bool, err error) {
	prefix := storeKey(space, nil)
	err = from.Scan(start, state.PrefixEnd(prefix), func(key, value []byte) error { return fn(key[len(prefix):], value) })
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return true, err
}

// Scan calls fn with each row of a view, in stored form and borrowed.
func (l Layout) Scan(from *state.Snapshot, fn func(row []byte) error) error {
	if _, err := readHeader(from); err != nil {
		return err
	}
	_, err := scan(from, spaceRows, storeKey(spaceRows, nil), func(key, value []byte) (err error) {
		if l.appendOnly {
			return fn(value)
		}
		for row, n := l.entry(key, value); n > 0 && err == nil; n-- {
			err = fn(row)
		}
		return err
	})
	return err
}

// LookUp is Scan for the rows whose key is row i of some columns. It reads no others.
func (l Layout) LookUp(from *state.Snapshot, columns []*vector.Vector, i int, fn func(row []byte) error) error {
	if _, err := readHeader(from); err != nil {
		return err
	}
	get := func(key []byte) error {
		row, ok, err := from.Get(storeKey(spaceRows, key))
		if !ok {
			return err
		}
		return fn(row)
	}
	key := appendKey(nil, columns, i)
	if !l.appendOnly {
		return get(key)
	}
	_, err := scan(from, spaceIndex, storeKey(spaceIndex, key), func(entry, _ []byte) error {
		if offset, ok := bytes.CutPrefix(entry, key); ok {
			return get(offset)
		}
		return errEnough
	})
	return err
}
