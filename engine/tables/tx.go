package tables

import (
	"context"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/state"
)

// Tx is a transaction, for one goroutine and for the length of Update's function.
// It sees its own changes. Once a method has failed, so does the transaction.
type Tx struct {
	store   *Store
	state   *state.Store
	before  *state.Snapshot
	time    int64
	headers map[uint64]*header // of the tables that it touched; nil for one that it dropped
	journal journal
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
		tx.err = fn(tableWriter{tx, t, tx.headers[t.ID]})
	}
	return tx.err
}

func (tx *Tx) finish(ctx context.Context) error {
	if tx.err != nil {
		return tx.err
	}
	for id, h := range tx.headers {
		if h != nil && h.next > 0 {
			tx.set(spaceKey(id, spaceHeader), h.encode())
		}
	}
	return ctx.Err()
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
	for d := codec.NewDecoder("a journal", j.keys.Data); d.More(); {
		key := d.Bytes()
		if value, ok, _ := to.Get(key); ok {
			store.Set(key, value)
		} else {
			store.Delete(key)
		}
	}
	for _, prefix := range j.prefixes {
		_ = to.Scan(prefix, state.PrefixEnd(prefix), func(key, value []byte) error {
			store.Set(key, value)
			return nil
		})
	}
}
