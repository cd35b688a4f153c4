package view

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

const (
	// Changes are gathered by key up to these bounds, so that a row which changes often is written seldom.
	mostPending     = 8192
	mostPendingSize = 4 << 20
	pageSize        = 32 << 10
	// worthTrimming is how much of the log must be spent for that alone to cause a checkpoint.
	worthTrimming = 1 << 20
)

// Writer is the last operator of a view's job.
//
// The log is worked out from the stored rows, so replaying it always gives
// exactly those. It is trimmed no further than the last completed checkpoint
// reaches: a reader that takes its hold at any later moment starts from there or beyond.
type Writer struct {
	operator.Passive
	layout Layout
	schema string
	store  *state.Store
	feed   *Feed
	// limit is the most bytes of the log that are kept for readers.
	limit int64

	// written is the header in the store, and committed where the last completed checkpoint's log ends.
	header, written header
	committed       int64

	pending     []pendingRow
	byPlace     map[string]int
	pendingSize int
	page        codec.Encoder
}

// pendingRow is what has happened at one place since the last write: a key has a row, or none, or a row occurs more often.
type pendingRow struct {
	place string
	row   []byte
	more  int64
}

// NewWriter goes on with the view that store holds, or starts an empty one.
func NewWriter(rows *planner.Properties, store *state.Store, run string, feed *Feed, limit int64) (*Writer, error) {
	w := &Writer{layout: LayoutOf(rows), schema: rows.Schema(), store: store, feed: feed, limit: limit, byPlace: map[string]int{}}
	data, ok, err := store.Get(storeKey(spaceHeader, nil))
	if ok {
		w.written, err = decodeHeader(data)
	}
	if w.header = w.written; !ok {
		w.header = header{trimmed: 1, next: 1, watermark: vector.NoTime}
	}
	if w.header.run != run {
		w.header.run, w.header.ended = run, false
	}
	if w.committed = w.header.next; err == nil {
		w.writeHeader()
	}
	return w, err
}

// Prepare implements Operator. It leaves b with the key and the stored form of each row.
func (w *Writer) Prepare(_ int, b *operator.Batch) {
	if b.Len == 0 {
		return
	}
	columns := make([]*vector.Vector, len(w.layout.key))
	for i, c := range w.layout.key {
		columns[i] = b.Cols[c]
	}
	keys, rows := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		keys.Data, rows.Data = appendKey(keys.Data, columns, i), vector.AppendRow(rows.Data, b.Cols, i)
		keys.EndBytes()
		rows.EndBytes()
	}
	b.Cols = append(b.Cols[:0], keys, rows)
}

// Push implements Operator.
func (w *Writer) Push(_ int, b *operator.Batch) error {
	defer b.Release()
	if w.layout.appendOnly {
		w.append(b)
		return nil
	}
	for i := range b.Len {
		key, row, removes := b.Cols[0].Bytes(i), b.Cols[1].Bytes(i), b.Kind(i).Removes()
		switch {
		case len(key) == 0 && removes:
			w.at(row).more--
		case len(key) == 0:
			w.at(row).more++
		case removes:
			p := w.at(key)
			p.row = p.row[:0]
		default:
			p := w.at(key)
			w.pendingSize += max(0, len(row)-cap(p.row))
			p.row = append(p.row[:0], row...)
		}
	}
	if len(w.pending) >= mostPending || w.pendingSize >= mostPendingSize {
		return w.writePending()
	}
	return nil
}

func (w *Writer) append(b *operator.Batch) {
	key := offsetKey(spaceRows, 0)
	offset := key[len(key)-8:]
	for i := range b.Len {
		binary.BigEndian.PutUint64(offset, uint64(w.header.next))
		w.store.Set(key, b.Cols[1].Bytes(i))
		if len(w.layout.key) > 0 {
			w.store.Set(append(storeKey(spaceIndex, b.Cols[0].Bytes(i)), offset...), nil)
		}
		w.header.next++
	}
	w.header.watermark = max(w.header.watermark, b.Watermark)
}

func (w *Writer) at(place []byte) *pendingRow {
	i, ok := w.byPlace[string(place)]
	if !ok {
		i, w.pendingSize = len(w.pending), w.pendingSize+len(place)
		w.pending = append(w.pending, pendingRow{place: string(place)})
		w.byPlace[w.pending[i].place] = i
	}
	return &w.pending[i]
}

// writePending reads before it writes, because a read waits for the writes before it.
func (w *Writer) writePending() error {
	keys, stored := make([][]byte, len(w.pending)), make([][]byte, len(w.pending))
	for i, p := range w.pending {
		var err error
		keys[i] = storeKey(spaceRows, []byte(p.place))
		if stored[i], _, err = w.store.Get(keys[i]); err != nil {
			return err
		}
	}
	for i, p := range w.pending {
		value := p.row
		if len(w.layout.key) == 0 {
			value = w.count([]byte(p.place), stored[i], p.more)
		} else if !bytes.Equal(stored[i], value) {
			w.log(change{key: []byte(p.place), before: stored[i], after: value})
		}
		switch {
		case bytes.Equal(stored[i], value):
		case len(value) == 0:
			w.store.Delete(keys[i])
		default:
			w.store.Set(keys[i], value)
		}
	}
	w.turnPage()
	clear(w.byPlace)
	clear(w.pending)
	w.pending, w.pendingSize = w.pending[:0], 0
	return nil
}

// count logs the copies of a row that come or go, and returns what to store. A
// count may be negative, since a row and its retraction can come by different partitions.
func (w *Writer) count(row, stored []byte, more int64) []byte {
	was, _ := binary.Varint(stored)
	for n := max(was, 0); n < was+more; n++ {
		w.log(change{after: row})
	}
	for n := was; n > max(was+more, 0); n-- {
		w.log(change{before: row})
	}
	if was+more == 0 {
		return nil
	}
	return binary.AppendVarint(nil, was+more)
}

func (w *Writer) log(c change) {
	if c.encode(&w.page); len(w.page.Data) >= pageSize {
		w.turnPage()
	}
}

func (w *Writer) turnPage() {
	if len(w.page.Data) > 0 {
		w.header.next += int64(len(w.page.Data))
		w.store.Set(offsetKey(spaceLog, w.header.next), w.page.Data)
		w.page.Data = w.page.Data[:0]
	}
}

// spent returns the offset before which the log can go: no reader needs it, or one is too far behind.
func (w *Writer) spent() int64 {
	if w.layout.appendOnly {
		return w.header.trimmed
	}
	return max(w.header.trimmed, w.feed.passed(w.committed), w.committed-w.limit)
}

// Tend implements Operator.
func (w *Writer) Tend(in operator.Inputs) operator.Status {
	w.feed.idle.Store(in.Ports[0].IdleSince != 0)
	w.header.ended = in.Ports[0].Ended
	return operator.Status{Ended: w.header.ended, Changed: w.spent()-w.header.trimmed >= worthTrimming}
}

// WriteBack implements operator.Caching.
func (w *Writer) WriteBack() error {
	if err := w.writePending(); err != nil {
		return err
	}
	h := &w.header
	if h.watermark != w.written.watermark || h.ended != w.written.ended {
		h.next++
	}
	if spent := w.spent(); spent > h.trimmed {
		w.store.DeleteRange(offsetKey(spaceLog, h.trimmed+1), offsetKey(spaceLog, spent+1))
		h.trimmed = spent
	}
	w.writeHeader()
	return nil
}

func (w *Writer) writeHeader() {
	if w.header != w.written {
		w.store.Set(storeKey(spaceHeader, nil), w.header.encode())
		w.written = w.header
	}
}

// Committed tells the writer that the checkpoint of its last WriteBack has completed.
func (w *Writer) Committed() {
	if w.committed != w.written.next {
		w.committed = w.written.next
		w.feed.Announce()
	}
}

// Close implements Operator.
func (w *Writer) Close() { w.feed.idle.Store(false) }

// Fingerprint implements operator.Checkpointed.
func (w *Writer) Fingerprint() string {
	kind := "changing"
	if w.layout.appendOnly {
		kind = "appended"
	}
	return fmt.Sprintf("%s rows %s with the key in %v", kind, w.schema, w.layout.key)
}

// Save implements operator.Checkpointed. All that there is to save is in the store.
func (w *Writer) Save() []byte { return []byte{formatVersion} }

// Restore implements operator.Checkpointed.
func (w *Writer) Restore(data []byte) error {
	d := codec.NewDecoder("the state of a view", data)
	d.Version(formatVersion)
	return d.Finish()
}
