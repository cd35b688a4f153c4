package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Insert adds the rows of b, which has the table's columns. A row whose key
// exists replaces that key's row, unless the table is append-only.
func (tx *Tx) Insert(t *Def, b *vector.Batch) error {
	return tx.change(t, func(w tableWriter) error {
		in, err := newInput(t, b)
		if err = cmp.Or(err, tx.ctx.Err()); err != nil {
			return err
		}
		var key []byte
		for i := range b.Len {
			if key, err = in.appendKey(key[:0], i); err != nil {
				return err
			}
			id, err := w.find(key)
			switch {
			case err != nil:
				return err
			case id == none:
				w.add(vector.Insert, in.version(i, key))
			case t.AppendOnly:
				return duplicateKey(t).Hint("An APPEND ONLY table cannot replace a row.")
			default:
				old, err := w.live(id)
				if err != nil {
					return err
				}
				w.update(old, in.version(i, key))
			}
		}
		return nil
	})
}

// Delete removes rows by their ids, which came from a source of this transaction.
func (tx *Tx) Delete(t *Def, rowIDs []int64) error {
	return tx.change(t, func(w tableWriter) error {
		for ids := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(rowIDs))), 4096) {
			rows, err := w.changeable(ids)
			if err != nil {
				return err
			}
			for _, old := range rows {
				w.deleteKey(old, vector.Delete)
			}
		}
		return nil
	})
}

// Replace gives the row with each id the values of the same row of b, all at
// once: keys must be unique only when it is done.
//
// In the log, a key that has a row both before and after is one update, whichever
// rows those are. The other updates each go from a key that ends up free to one
// that was free. So the changes can be applied by key in order, and a key that
// stays is never absent on the way.
func (tx *Tx) Replace(t *Def, rowIDs []int64, b *vector.Batch) error {
	return tx.change(t, func(w tableWriter) error {
		in, err := newInput(t, b)
		if err != nil {
			return err
		}
		if len(rowIDs) != b.Len || len(slices.Compact(slices.Sorted(slices.Values(rowIDs)))) != b.Len {
			return sqlerr.New(sqlerr.InternalError, "an update of table %q does not name each of its rows once", t.Name)
		}
		old, err := w.changeable(rowIDs)
		if err != nil {
			return err
		}
		keys := make([][]byte, b.Len)
		for i := range keys {
			if keys[i], err = in.appendKey(nil, i); err != nil {
				return err
			}
		}
		replaced, err := w.pair(old, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			w.update(old[replaced[i]], in.version(i, key))
		}
		return nil
	})
}

// pair returns, for each new key, which of the old rows it replaces in the log.
func (w tableWriter) pair(old []liveRow, keys [][]byte) ([]int, error) {
	replaced, taken := make([]int, len(keys)), make([]bool, len(old))
	holder := map[string]int{} // of the keys that their rows give up; -1 once it is claimed
	for i, key := range keys {
		if replaced[i] = -1; bytes.Equal(key, old[i].key) {
			replaced[i], taken[i] = i, true
		} else {
			holder[string(old[i].key)] = i
		}
	}
	for i, key := range keys {
		if replaced[i] >= 0 {
			continue
		}
		switch j, ok := holder[string(key)]; {
		case !ok:
			if id, err := w.find(key); err != nil {
				return nil, err
			} else if id != none {
				return nil, duplicateKey(w.table)
			}
		case j < 0:
			return nil, duplicateKey(w.table)
		default:
			replaced[i], taken[j] = j, true
		}
		holder[string(key)] = -1
	}
	free := 0
	for i := range replaced {
		if replaced[i] < 0 {
			free += slices.Index(taken[free:], false)
			replaced[i], taken[free] = free, true
		}
	}
	return replaced, nil
}

func duplicateKey(t *Def) *sqlerr.Error {
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", t.Name+"_pkey")
}

// input is a batch on its way into a table.
type input struct {
	table *Def
	cols  []*vector.Vector
	key   []*vector.Vector
	times *vector.Vector
	row   []byte
}

func newInput(t *Def, b *vector.Batch) (*input, error) {
	in := &input{table: t, cols: b.Cols}
	if b.Len == 0 {
		return in, nil
	}
	fits := len(b.Cols) == len(t.Types)
	for c := 0; fits && c < len(b.Cols); c++ {
		fits = b.Cols[c].Type.Layout() == t.Types[c].Layout() && b.Cols[c].Len() >= b.Len
	}
	if !fits {
		return nil, sqlerr.New(sqlerr.InternalError, "rows do not have the columns of table %q", t.Name)
	}
	for _, c := range t.Key {
		in.key = append(in.key, b.Cols[c])
	}
	if t.keepsHistory() {
		if in.times = t.VersionTime(b); len(b.Failures) > 0 {
			return nil, b.Failures[0].Err
		}
	}
	return in, nil
}

// appendKey appends nothing if the table has no key.
func (in *input) appendKey(dst []byte, i int) ([]byte, error) {
	dst, ok := vector.AppendKey(dst, in.key, i)
	if !ok {
		return nil, sqlerr.New(sqlerr.NotNullViolation,
			"null value in the primary key of relation %q violates not-null constraint", in.table.Name)
	}
	return dst, nil
}

// version returns row i as an entry that is valid until the next call. Its peak is its version time.
func (in *input) version(i int, key []byte) entry {
	in.row = vector.AppendRow(in.row[:0], in.cols, i)
	e := entry{death: none, unsettled: none, key: key, row: in.row}
	if in.times != nil {
		if e.peak = in.times.Ints[i]; in.times.IsNull(i) {
			e.peak = vector.NoTime
		}
	}
	return e
}

// tableWriter appends to one table's log.
type tableWriter struct {
	tx     *Tx
	table  *Def
	header *header
}

type liveRow struct {
	id int64
	entry
}

func (w tableWriter) indexKey(key []byte) []byte {
	return append(spaceKey(w.table.ID, spaceIndex), key...)
}

// find returns the id of the row with a key, or none.
func (w tableWriter) find(key []byte) (int64, error) {
	if len(key) == 0 {
		return none, nil
	}
	value, ok, err := w.tx.state.Get(w.indexKey(key))
	if !ok {
		return none, err
	}
	id, _ := binary.Varint(value)
	return id, nil
}

func (w tableWriter) read(space byte, offset int64) (entry, error) {
	value, ok, err := w.tx.state.Get(offsetKey(w.table.ID, space, offset))
	if err != nil {
		return entry{}, err
	}
	if !ok {
		return entry{}, sqlerr.New(sqlerr.InternalError, "table %q has no row %d", w.table.Name, offset)
	}
	return decodeEntry(value)
}

func (w tableWriter) live(id int64) (liveRow, error) {
	e, err := w.read(spaceLive, id)
	return liveRow{id, e}, err
}

// changeable returns the rows that a statement is about to update or delete.
func (w tableWriter) changeable(ids []int64) (rows []liveRow, err error) {
	if w.table.AppendOnly && len(ids) > 0 {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "cannot change the rows of APPEND ONLY table %q", w.table.Name)
	}
	snapshot := w.tx.state.Snapshot()
	defer snapshot.Release()
	rows = make([]liveRow, len(ids))
	key := func(i int) []byte { return offsetKey(w.table.ID, spaceLive, ids[i]) }
	err = seekEach(snapshot, len(ids), key, func(i int, value []byte, ok bool) (err error) {
		if !ok {
			return sqlerr.New(sqlerr.InternalError, "table %q has no row %d", w.table.Name, ids[i])
		}
		rows[i].id = ids[i]
		if rows[i].entry, err = decodeEntry(bytes.Clone(value)); err != nil {
			return err
		}
		return w.tx.ctx.Err()
	})
	return rows, err
}

func (w tableWriter) write(space byte, offset int64, e entry) {
	w.tx.scratch = e.appendTo(w.tx.scratch[:0])
	w.tx.set(offsetKey(w.table.ID, space, offset), w.tx.scratch)
}

// add appends the birth of a row.
func (w tableWriter) add(kind vector.ChangeKind, e entry) {
	e.kind, e.time = kind, w.tx.time
	w.write(spaceLive, w.header.next, e)
	if len(e.key) > 0 {
		w.tx.scratch = binary.AppendVarint(w.tx.scratch[:0], w.header.next)
		w.tx.set(w.indexKey(e.key), w.tx.scratch)
	}
	if w.tx.born != nil {
		w.tx.born[w.table.ID] = append(w.tx.born[w.table.ID], w.header.next)
	}
	w.header.next++
	if w.table.keepsHistory() {
		w.header.newest = max(w.header.newest, e.peak)
	}
}

// update appends the two halves of an update.
func (w tableWriter) update(old liveRow, e entry) {
	switch {
	case !bytes.Equal(old.key, e.key):
		w.deleteKey(old, vector.UpdateBefore)
	case e.peak >= old.peak:
		w.expire(old, w.retract(old, vector.UpdateBefore), e.peak)
	default:
		w.retract(old, vector.UpdateBefore)
		e.unsettled, e.peak = old.id, old.peak
	}
	w.add(vector.UpdateAfter, e)
}

// deleteKey retracts a row and leaves its key with none. In history that takes
// effect at the commit, and never before the versions that it ends.
func (w tableWriter) deleteKey(old liveRow, kind vector.ChangeKind) {
	if len(old.key) > 0 {
		w.tx.delete(w.indexKey(old.key))
	}
	w.expire(old, w.retract(old, kind), max(w.tx.time, old.peak))
}

// retract moves a row among the dead, appends its retraction, and returns that offset.
func (w tableWriter) retract(old liveRow, kind vector.ChangeKind) int64 {
	offset := w.header.next
	w.header.next++
	w.tx.delete(offsetKey(w.table.ID, spaceLive, old.id))
	w.write(spaceDead, old.id, entry{kind: old.kind, time: old.time, death: offset, unsettled: old.unsettled, row: old.row})
	w.write(spaceDead, offset, entry{kind: kind, time: w.tx.time, death: offset, unsettled: none, row: old.row})
	return offset
}

// expire lists a dead row, and with it the unsettled ones before it, for compaction.
func (w tableWriter) expire(old liveRow, retraction, superseded int64) {
	x := expiry{superseded, retraction}
	if !w.table.keepsHistory() {
		x.time = vector.NoTime
	}
	w.tx.set(x.key(w.table.ID), encodeInts(old.id, old.unsettled))
	if w.header.expiring == 0 || x.before(w.header.first) {
		w.header.first = x
	}
	w.header.expiring++
}
