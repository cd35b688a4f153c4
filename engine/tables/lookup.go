package tables

import (
	"encoding/binary"
	"errors"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Lookup is a Source of only the rows with the given keys, which are distinct and made by vector.AppendKey.
func (c *Cut) Lookup(t *Def, keys [][]byte) connector.Source {
	return &listing{table: t, list: func(emit func(int64, []byte) error) error {
		for _, key := range keys {
			id, row, err := c.find(t, key)
			if err == nil && id != none {
				err = emit(id, row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// Get fills b, which is empty, with some columns of the row that has a key, if one does.
func (c *Cut) Get(t *Def, key []byte, columns []int, b *vector.Batch) error {
	id, row, err := c.find(t, key)
	if err == nil && id != none {
		found := chunk{table: t, columns: columns, plain: true, records: []record{{offset: id, end: len(row)}}, data: row}
		found.Decode(b)
	}
	return err
}

// find returns the row with a key, or the id none.
func (c *Cut) find(t *Def, key []byte) (id int64, row []byte, err error) {
	changes := c.draft.changes(t)
	if id, row, decided := changes.find(key, c.steps); decided {
		return id, row, nil
	}
	value, ok, err := c.snapshot.Get(append(spaceKey(t.ID, spaceIndex), key...))
	if !ok {
		return none, nil, err
	}
	if id, _ = binary.Varint(value); changes.hides(id, key, c.steps) {
		return none, nil, nil
	}
	if value, ok, err = c.snapshot.Get(offsetKey(t.ID, spaceLive, id)); !ok {
		return none, nil, errors.Join(err, sqlerr.New(sqlerr.InternalError, "table %q has no row %d", t.Name, id))
	}
	e, err := decodeEntry(value)
	return id, e.row, err
}
