package tables

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/state"
)

// Tx is a transaction, for one goroutine and for the length of Update's function.
// It sees its own changes. Once a method has failed, so does the transaction.
type Tx struct {
	ctx     context.Context
	store   *Store
	state   *state.Store
	before  *state.Snapshot
	time    int64
	headers map[uint64]*header // of the tables that it touched; nil for one that it dropped
	journal journal
	// born, unless nil, lists the ids of the rows added to each table.
	born    map[uint64][]int64
	scratch []byte
	err     error
}

// Put stores a catalog record.
func (tx *Tx) Put(key string, value []byte) { tx.set(recordKey(key), value) }

// Remove deletes a catalog record, if there is one.
func (tx *Tx) Remove(key string) { tx.delete(recordKey(key)) }

// NewID returns a number above 0 that no committed transaction was ever given,
// nor any other since the store was opened.
func (tx *Tx) NewID() uint64 {
	tx.store.lastID++
	tx.set(metaKey, encodeMeta(tx.store.lastID))
	return tx.store.lastID
}

// DropTable deletes a table's rows and history.
func (tx *Tx) DropTable(id uint64) {
	prefix := tableKey(id)
	tx.headers[id] = nil
	tx.journal.prefixes = append(tx.journal.prefixes, prefix)
	tx.state.DeleteRange(prefix, state.PrefixEnd(prefix))
}

func (tx *Tx) set(key, value []byte) {
	tx.journal.keys.Bytes(key)
	tx.state.Set(key, value)
}

func (tx *Tx) delete(key []byte) {
	tx.journal.keys.Bytes(key)
	tx.state.Delete(key)
}

// change calls fn with a table's header, which is written when the transaction ends.
func (tx *Tx) change(t *Def, fn func(w tableWriter) error) error {
	if tx.err == nil && tx.headers[t.ID] == nil {
		var h header
		h, tx.err = readHeader(tx.state, t.ID)
		tx.headers[t.ID] = &h
	}
	if tx.err == nil {
		tx.err = tx.store.series.Load().AwaitRoom(tx.ctx)
	}
	if tx.err == nil {
		tx.err = fn(tableWriter{tx, t, tx.headers[t.ID]})
	}
	return tx.err
}

func (tx *Tx) finish() error {
	if tx.err != nil {
		return tx.err
	}
	for id, h := range tx.headers {
		if h != nil && h.next > 0 {
			tx.set(spaceKey(id, spaceHeader), h.encode())
		}
	}
	return tx.ctx.Err()
}

// journal lists what a transaction wrote. Writes go straight to the state store,
// so that a large transaction needs memory only for its keys.
type journal struct {
	keys     codec.Encoder
	prefixes [][]byte
}

// undo gives all that was written its value in a snapshot. It can fail only if
// the store has, and then no later commit succeeds.
func (j *journal) undo(store *state.Store, to *state.Snapshot) {
	var keys [][]byte
	for d := codec.NewDecoder("a journal", j.keys.Data); d.More(); {
		keys = append(keys, d.Bytes())
	}
	slices.SortFunc(keys, bytes.Compare)
	_ = seekEach(to, len(keys), func(i int) []byte { return keys[i] }, func(i int, value []byte, ok bool) error {
		if ok {
			store.Set(keys[i], value)
		} else {
			store.Delete(keys[i])
		}
		return nil
	})
	for _, prefix := range j.prefixes {
		_ = to.Scan(prefix, state.PrefixEnd(prefix), func(key, value []byte) error {
			store.Set(key, value)
			return nil
		})
	}
}

// seekEach looks up n keys with one iterator. For keys in rising order that is
// many times faster than a Get for each. The value is borrowed.
func seekEach(in *state.Snapshot, n int, key func(i int) []byte, fn func(i int, value []byte, ok bool) error) (err error) {
	it, err := in.NewIterator(nil, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	for i := 0; i < n && err == nil; i++ {
		if want := key(i); it.SeekGE(want) && bytes.Equal(it.Key(), want) {
			err = fn(i, it.Value(), true)
		} else if err = it.Err(); err == nil {
			err = fn(i, nil, false)
		}
	}
	return err
}
