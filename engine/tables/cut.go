package tables

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/state"
)

// Readable is a Store, a Tx or a Draft.
type Readable interface{ Cut() *Cut }

// Writer is a Tx or a Draft. The ids of rows come from its own Cut.
type Writer interface {
	Readable
	Insert(t *Def, b *vector.Batch) error
	Replace(t *Def, rowIDs []int64, b *vector.Batch) error
	Delete(t *Def, rowIDs []int64) error
}

// Cut is all the tables at one moment, for a statement that reads them once.
type Cut struct {
	store    *Store
	snapshot *state.Snapshot
	// draft, if set, has changes of which the first steps lie over the snapshot.
	draft *Draft
	steps int
}

// Cut returns a cut whose moment is yet to be taken. The caller releases it.
func (s *Store) Cut() *Cut { return &Cut{store: s} }

// Cut returns the tables as the transaction found them, without its own changes. The caller releases it.
func (tx *Tx) Cut() *Cut { return &Cut{store: tx.store, snapshot: tx.before.Clone()} }

// Take makes the last commit the cut's moment, unless it has one. It comes before any Start of the cut's sources.
func (c *Cut) Take() (err error) {
	if c.snapshot == nil {
		c.snapshot, err = c.store.committed()
	}
	if err == nil && c.draft != nil {
		err = c.draft.check(c.snapshot)
	}
	return err
}

// Source is like the store's, but ends at the cut. Without history it gives the rows that lived then.
// A table that a draft has changed has only its present rows, and cannot be a dimension.
func (c *Cut) Source(t *Def) connector.Source {
	if changes := c.draft.changes(t); changes != nil {
		return &listing{table: t, list: func(emit func(int64, []byte) error) error { return c.listChanged(changes, emit) }}
	}
	return newSource(&source{store: c.store, table: t, cut: c})
}

// Release ends the use of the cut.
func (c *Cut) Release() {
	if c.snapshot != nil {
		c.snapshot.Release()
	}
}

func (c *Cut) listChanged(changes *changes, emit func(id int64, row []byte) error) error {
	prefix := spaceKey(changes.table.ID, spaceLive)
	err := c.snapshot.Scan(prefix, state.PrefixEnd(prefix), func(key, value []byte) error {
		e, err := decodeEntry(value)
		if id := keyOffset(key); err == nil && !changes.hides(id, e.key, c.steps) {
			return emit(id, e.row)
		}
		return err
	})
	if err != nil {
		return err
	}
	return changes.list(c.steps, emit)
}
