package operator

import (
	"bytes"
	"errors"
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// encodeKeyed leaves b with two columns: the keys, and the rows. Rows that have a key are timed.
func encodeKeyed(b *Batch, prefix []byte, key []int) {
	if b.Len == 0 {
		return
	}
	columns := make([]*vector.Vector, len(key))
	for i, c := range key {
		columns[i] = b.Cols[c]
	}
	keys, rows := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		keys.Data, _ = vector.AppendKey(append(keys.Data, prefix...), columns, i) // Decoders refuse a NULL key.
		keys.EndBytes()
		if len(key) > 0 {
			rows.Data = appendTimedRow(rows.Data, b, i)
		} else {
			rows.Data = vector.AppendRow(rows.Data, b.Cols, i)
		}
		rows.EndBytes()
	}
	b.Cols = append(b.Cols[:0], keys, rows)
}

// keyedRows is a table's rows by their keys in a store.
type keyedRows struct {
	prefix  []byte
	carrier *carrier
	// get returns a key's row or nil. put replaces that, or given nil, removes it.
	get func(key []byte) ([]byte, error)
	put func(key, row []byte) error
}

// apply makes the change in row i of a batch from encodeKeyed, which is no truncate.
func (r *keyedRows) apply(b *Batch, i int) (err error) {
	key, row := b.Cols[0].Bytes(i), b.Cols[1].Bytes(i)
	switch kind := b.Kind(i); {
	case kind == vector.UpdateBefore: // It is applied with the other half.
		return nil
	case kind == vector.Delete && rekeyed(b, i) != nil:
		if row, err = r.get(key); err == nil {
			err = r.carrier.moveOut(b, i, row)
		}
		return errors.Join(err, r.put(key, nil))
	case kind == vector.Delete:
		return r.put(key, nil)
	case special(b, i):
		row, err = r.carrier.complete(b, i, len(r.prefix), func(key []byte) ([]byte, error) { return r.get(slices.Concat(r.prefix, key)) })
		if err != nil || row == nil {
			return err
		}
	}
	if before := b.Cols[0].Bytes(replaced(b, i)); !bytes.Equal(before, key) {
		if err := r.put(before, nil); err != nil {
			return err
		}
	}
	return r.put(key, row)
}

var errEnough = errors.New("enough rows")

// scanSome returns copies of up to limit entries from a cursor on. It moves the
// cursor past them, or at the end sets it to nil.
func scanSome(store *state.Store, cursor *[]byte, end []byte, limit int) (keys, values [][]byte, err error) {
	err = store.Scan(*cursor, end, func(key, value []byte) error {
		keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(value))
		if len(keys) == limit {
			return errEnough
		}
		return nil
	})
	if *cursor = nil; errors.Is(err, errEnough) {
		*cursor, err = append(bytes.Clone(keys[len(keys)-1]), 0), nil
	}
	return keys, values, err
}

// decodeInto fills b, which has no columns yet, with rows in their stored form.
func decodeInto(b *Batch, rows [][]byte, columns []types.Type) error {
	for _, t := range columns {
		b.AddColumn(t)
	}
	b.Len = len(rows)
	return vector.DecodeRows(rows, columns, b.Cols)
}
