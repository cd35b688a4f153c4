package tables

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Draft is the changes of a transaction that spans statements. It holds no lock:
// it keeps its steps in memory, lays them over the committed tables for its own
// reads, and repeats them in one Tx to commit. Every version that it wrote is
// then in the log, as if the statements had run at that moment.
//
// A row that is changed gets a new id. So a draft is still good exactly when
// each committed row that it updated or deleted still lives, which is checked
// before every read and at the commit.
//
// One goroutine calls its methods, and none after one has failed. It keeps the
// batches that it is given. A Cut is unaffected by later steps.
type Draft struct {
	store *Store
	steps []step
	size  int64

	mu     sync.RWMutex // for tables, and all that is in them
	tables map[uint64]*changes
}

// step is one call of Insert, Replace or Delete.
type step struct {
	table *Def
	ids   []int64
	rows  *vector.Batch
}

// draftIDs is the id of the first row that a draft adds to a table.
const draftIDs = 1 << 62

// changes is what a draft has done to one table. Its times count steps, from 1.
type changes struct {
	mu    *sync.RWMutex
	table *Def
	added []addedRow
	// newest has the last row added with each key, and removed the time at which each committed row went.
	newest  map[string]int
	removed map[int64]int
	// checked is the table's next offset when the removed rows were last seen to live.
	checked int64
}

type addedRow struct {
	cols       []*vector.Vector
	row        int
	born, died int // died is 0 while it lives
	// earlier is the row added before with the same key, or -1, and claimed is when the first of them was.
	earlier, claimed int
}

func (a addedRow) livesAt(time int) bool { return a.born <= time && (a.died == 0 || a.died > time) }

// NewDraft returns a draft with no changes.
func (s *Store) NewDraft() *Draft { return &Draft{store: s, tables: map[uint64]*changes{}} }

// Size returns about how many bytes the draft holds.
func (d *Draft) Size() int64 { return d.size }

// Cut returns a cut with the draft's steps so far over what is committed. The caller releases it.
func (d *Draft) Cut() *Cut { return &Cut{store: d.store, draft: d, steps: len(d.steps)} }

func (d *Draft) check(in getter) error {
	for id, c := range d.tables {
		if len(c.removed) == 0 {
			continue
		}
		h, err := readHeader(in, id)
		if err != nil {
			return err
		}
		if h.next == c.checked {
			continue
		}
		for row := range c.removed {
			if _, lives, err := in.Get(offsetKey(id, spaceLive, row)); err != nil {
				return err
			} else if !lives {
				return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update of table %q", c.table.Name).
					Hint("Another transaction has changed a row that this one updated or deleted. Run the transaction again.")
			}
		}
		c.checked = h.next
	}
	return nil
}

// Insert implements Writer.
func (d *Draft) Insert(t *Def, b *vector.Batch) error { return d.take(step{table: t, rows: b}) }

// Replace implements Writer.
func (d *Draft) Replace(t *Def, rowIDs []int64, b *vector.Batch) error {
	return d.take(step{t, rowIDs, b})
}

// Delete implements Writer.
func (d *Draft) Delete(t *Def, rowIDs []int64) error { return d.take(step{table: t, ids: rowIDs}) }

func (d *Draft) take(s step) error {
	const stepSize, columnSize, rowSize = 256, 192, 128
	d.steps = append(d.steps, s)
	now := len(d.steps)
	c := d.remove(s.table, s.ids, now)
	if d.size += int64(stepSize + rowSize*len(s.ids)); s.rows == nil {
		return nil
	}
	d.size += int64(s.rows.Size() + columnSize*len(s.rows.Cols) + rowSize*s.rows.Len)
	in, err := newInput(s.table, s.rows)
	if err != nil {
		return err
	}
	cut := d.Cut()
	defer cut.Release()
	unique := len(s.table.Key) > 0 && (s.table.AppendOnly || s.ids != nil)
	if unique {
		if err := cut.Take(); err != nil {
			return err
		}
	}
	var key []byte
	for i := range s.rows.Len {
		if key, err = in.appendKey(key[:0], i); err != nil {
			return err
		}
		if unique {
			if id, _, err := cut.find(s.table, key); err != nil {
				return err
			} else if id != none {
				return duplicateKey(s.table)
			}
		}
		c.add(addedRow{cols: s.rows.Cols, row: i, born: now, earlier: -1, claimed: now}, key)
	}
	return nil
}

func (d *Draft) remove(t *Def, ids []int64, now int) *changes {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.tables[t.ID]
	if c == nil {
		c = &changes{mu: &d.mu, table: t, newest: map[string]int{}, removed: map[int64]int{}}
		d.tables[t.ID] = c
	}
	for _, id := range ids {
		if id >= draftIDs {
			c.added[id-draftIDs].died = now
		} else {
			c.removed[id] = now
		}
	}
	return c
}

func (c *changes) add(a addedRow, key []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i, ok := c.newest[string(key)]; ok {
		if a.earlier, a.claimed = i, c.added[i].claimed; c.added[i].died == 0 {
			c.added[i].died = a.born
		}
	}
	if len(key) > 0 {
		c.newest[string(key)] = len(c.added)
	}
	c.added = append(c.added, a)
}

// Forget takes back all that was done to a table, which has been dropped.
func (d *Draft) Forget(t *Def) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.tables, t.ID)
}

// Apply makes the draft's changes in tx.
func (d *Draft) Apply(tx *Tx) error {
	if err := d.check(tx.state); err != nil {
		return err
	}
	// Insert and Replace add one row for each that they are given, in order.
	tx.born = map[uint64][]int64{}
	for _, s := range d.steps {
		if d.tables[s.table.ID] == nil {
			continue
		}
		ids := slices.Clone(s.ids)
		for i, id := range ids {
			if id >= draftIDs {
				ids[i] = tx.born[s.table.ID][id-draftIDs]
			}
		}
		var err error
		switch {
		case s.rows == nil:
			err = tx.Delete(s.table, ids)
		case ids == nil:
			err = tx.Insert(s.table, s.rows)
		default:
			err = tx.Replace(s.table, ids, s.rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// changes returns nil if d is, or has not touched t. The methods for reading allow that.
func (d *Draft) changes(t *Def) *changes {
	if d == nil {
		return nil
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.tables[t.ID]
}

// hides reports whether a committed row had been removed or replaced by a time.
func (c *changes) hides(id int64, key []byte, time int) bool {
	if c == nil {
		return false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	removed, isRemoved := c.removed[id]
	i, isClaimed := c.newest[string(key)]
	return isRemoved && removed <= time || isClaimed && c.added[i].claimed <= time
}

// find returns a key's row at a time, or none, if the draft had by then added one with that key.
func (c *changes) find(key []byte, time int) (id int64, row []byte, decided bool) {
	if c == nil {
		return none, nil, false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	i, ok := c.newest[string(key)]
	if !ok || c.added[i].claimed > time {
		return none, nil, false
	}
	for c.added[i].born > time {
		i = c.added[i].earlier
	}
	if a := c.added[i]; a.livesAt(time) {
		return draftIDs + int64(i), vector.AppendRow(nil, a.cols, a.row), true
	}
	return none, nil, true
}

// list calls emit with the added rows that lived at a time.
func (c *changes) list(time int, emit func(id int64, row []byte) error) error {
	at := func(i int) (addedRow, bool) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		if i == len(c.added) {
			return addedRow{}, false
		}
		return c.added[i], c.added[i].born <= time
	}
	var row []byte
	for i := 0; ; i++ {
		a, ok := at(i)
		if !ok {
			return nil
		}
		if a.livesAt(time) {
			row = vector.AppendRow(row[:0], a.cols, a.row)
			if err := emit(draftIDs+int64(i), row); err != nil {
				return err
			}
		}
	}
}
