package operator

import (
	"bytes"
	"maps"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// move is the half of a key change that has come first.
//
// Debezium writes a key change as a delete and an insert, each in its own key's
// partition, and the insert may leave out values that only the deleted row has.
// If the delete comes first, its row is kept for the insert. If the insert does,
// it takes the old key's row as it stands, and the delete later checks that no
// change to those values was still on its way.
type move struct {
	inserted bool
	// row is the deleted one, or the one that the insert took values from.
	row []byte
	// taken marks those values among the decoded columns.
	taken vector.Bitmap
}

// rekeyed returns the key change that row i of b is half of, or nil.
func rekeyed(b *Batch, i int) *vector.Rekey {
	if len(b.Changes) == 0 || b.Changes[i].Rekey == nil || len(b.Changes[i].Rekey.New) == 0 {
		return nil
	}
	return b.Changes[i].Rekey
}

// moveOut takes in the delete at row i of b, which removes row.
func (c *carrier) moveOut(b *Batch, i int, row []byte) error {
	key := string(rekeyed(b, i).New)
	m := c.moves[key]
	if !m.inserted {
		c.moves[key] = move{row: bytes.Clone(row)}
		return nil
	}
	delete(c.moves, key)
	if row == nil || m.row == nil {
		return nil
	}
	both := &c.batch
	both.Reset()
	if err := decodeInto(both, [][]byte{row, m.row}, c.columns); err != nil {
		return err
	}
	for decoded, at := range c.output {
		column := both.Cols[at : at+1]
		if m.taken.Get(decoded) && !bytes.Equal(vector.AppendRow(nil, column, 0), vector.AppendRow(nil, column, 1)) {
			return c.refuse(b, i, sqlerr.New(sqlerr.DataException,
				"the row's key has changed, and the new key, read first from another partition, was given an older value of %q", c.scan.Columns[at].Name).
				Hint("Give the table REPLICA IDENTITY FULL in Postgres, or its topic one partition."))
		}
	}
	return nil
}

// moveIn takes in the insert at row i of b, and returns the row that it replaces,
// or nil. Given a key, current returns its row.
func (c *carrier) moveIn(b *Batch, i int, current func(key []byte) ([]byte, error)) (row []byte, err error) {
	keys := rekeyed(b, i)
	if m, ok := c.moves[string(keys.New)]; ok && !m.inserted {
		delete(c.moves, string(keys.New))
		return m.row, nil
	}
	m := move{inserted: true}
	if incomplete(b, i) {
		row, err = current(keys.Old)
		m.row, m.taken = bytes.Clone(row), slices.Clone(*b.Changes[i].Unchanged)
	}
	c.moves[string(keys.New)] = m
	return row, err
}

func (c *carrier) save(e *codec.Encoder) {
	e.Count(len(c.moves))
	for _, key := range slices.Sorted(maps.Keys(c.moves)) {
		m := c.moves[key]
		e.Text(key)
		e.Bool(m.inserted)
		e.Bytes(m.row)
		e.Count(len(m.taken))
		for _, word := range m.taken {
			e.Uint(word)
		}
	}
}

func (c *carrier) restore(d *codec.Decoder) {
	for range d.Count() {
		key, m := d.Text(), move{inserted: d.Bool()}
		if row := d.Bytes(); len(row) > 0 {
			m.row = bytes.Clone(row)
		}
		for range d.Count() {
			m.taken = append(m.taken, d.Uint())
		}
		c.moves[key] = m
	}
}
