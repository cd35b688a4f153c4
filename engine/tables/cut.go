package tables

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/state"
)

// Cut is all the tables at one moment, for a statement that reads them once.
type Cut struct {
	store    *Store
	snapshot *state.Snapshot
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
	return err
}

// Source is like the store's, but ends at the cut. Without history it gives the rows that lived then.
func (c *Cut) Source(t *Def) connector.Source {
	return newSource(&source{store: c.store, table: t, cut: c})
}

// Release ends the use of the cut.
func (c *Cut) Release() {
	if c.snapshot != nil {
		c.snapshot.Release()
	}
}
