package postgres

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// decoder turns the records of one reader into rows. It is never changed.
type decoder struct {
	*table
	columns   []readColumn
	key       []int // the physical columns of the primary key
	batchSize int
	sizeLimit int
	scratch   format.Pool[decoding]
}

// readColumn is a column of a ReadSpec.
type readColumn struct {
	*connector.Column
	declared int
	inKey    bool
	// metadata is an index into metadataKeys, or -1.
	metadata int
}

func newDecoder(t *table, spec connector.ReadSpec) *decoder {
	d := &decoder{table: t, key: t.physicalKey(), batchSize: max(1, spec.BatchSize), sizeLimit: t.env.MaxRecordSize}
	if d.sizeLimit <= 0 {
		d.sizeLimit = math.MaxInt
	}
	for _, c := range spec.Columns {
		d.columns = append(d.columns, readColumn{
			Column: &t.Columns[c], declared: c, inKey: slices.Contains(t.Key, c), metadata: metadataIndex(t.Columns[c].Metadata),
		})
	}
	d.scratch.New = func() *decoding { return &decoding{decoder: d} }
	return d
}

// decoding is the state of one call of Decode.
type decoding struct {
	*decoder
	images
	batch  *vector.Batch
	record *record
	index  int32
	// shaped is the layout of the last whole row.
	shaped *layout
	text   []byte
}

func (c *chunk) Decode(b *vector.Batch) {
	d := c.decoder.scratch.Get()
	defer c.decoder.scratch.Put(d)
	d.batch, d.shaped = b, nil
	for _, column := range d.columns {
		b.AddColumn(column.Type)
	}
	for i := range c.records {
		d.record, d.index = &c.records[i], int32(i)
		before := b.Len
		if err := d.decode(c.data[d.record.start:d.record.end]); err != nil {
			d.takeBack(before)
			b.Rejects = append(b.Rejects, vector.Reject{Record: d.index, Err: err})
		}
	}
	b.MidTransaction = c.midway
	if last := len(b.Changes) - 1; c.lastOfCopy && last >= 0 && b.Changes[last].Phase == vector.Snapshot {
		b.Changes[last].Phase = vector.SnapshotLast
	}
}

// takeBack removes what was added after the first n rows.
func (d *decoding) takeBack(n int) {
	b := d.batch
	for _, v := range b.Cols {
		v.Truncate(n)
	}
	b.Len, b.Records, b.Changes = n, b.Records[:n], b.Changes[:min(n, len(b.Changes))]
}

func (d *decoding) decode(data []byte) error {
	r := d.record
	switch {
	case r.kind == 0:
		d.noteShape()
		return nil
	case r.kind == truncateMessage:
		for _, v := range d.batch.Cols {
			v.AppendNull()
		}
		d.finish(vector.Truncate, nil)
		return nil
	case r.size > d.sizeLimit:
		return format.TooLarge(int64(r.size), d.sizeLimit)
	}
	if err := d.read(r.kind, data, len(r.layout.names)); err != nil {
		return err
	}
	if r.kind == insertMessage {
		return d.addRow(vector.Insert, d.new)
	}
	keyed := len(d.Key) > 0
	if !r.layout.identified || !keyed && d.oldTag != oldRowTuple {
		return d.unidentified()
	}
	if r.kind == deleteMessage {
		return d.addRow(vector.Delete, d.old)
	}
	d.fillFromOld()
	switch moved := !keyed || d.keyChanged(); {
	case r.removalOnly && moved:
		return d.addRow(vector.Delete, d.old)
	case r.removalOnly:
		return nil
	case !moved:
		return d.addRow(vector.Insert, d.new)
	}
	if err := d.addRow(vector.UpdateBefore, d.old); err != nil {
		return err
	}
	return d.addRow(vector.UpdateAfter, d.new)
}

func (d *decoding) unidentified() error {
	label := d.record.layout.source.label
	return sqlerr.New(sqlerr.DataException, "the replica identity of %s did not say which row was changed", label).
		Hint("Run ALTER TABLE %s REPLICA IDENTITY FULL. %s", label, startAfresh)
}

// fillFromOld completes the new tuple with the large values that only the old one has.
func (d *decoding) fillFromOld() {
	for i, old := range d.old {
		if d.new[i].tag == unchangedValue && old.tag == textValue {
			d.new[i] = old
		}
	}
}

func (d *decoding) keyChanged() bool {
	if d.oldTag == 0 {
		return false
	}
	for _, c := range d.key {
		if at := d.record.layout.from[c]; !bytes.Equal(d.old[at].text, d.new[at].text) {
			return true
		}
	}
	return false
}

// addRow adds a row, or after an error a part of one. Of a keyed row that is removed it reads only the key.
func (d *decoding) addRow(kind vector.ChangeKind, tuple []value) error {
	l := d.record.layout
	if !kind.Removes() {
		d.noteShape()
	}
	keyOnly := kind.Removes() && len(d.Key) > 0
	var unchanged *vector.Bitmap
	for i := range d.columns {
		c, v := &d.columns[i], d.batch.Cols[i]
		switch at := l.from[c.declared]; {
		case c.metadata >= 0:
			if err := format.AppendMetadata(v, c.Column, metadataKeys[c.metadata].Type, d.metadata(c.metadata, kind)); err != nil {
				return err
			}
		case keyOnly && !c.inKey:
			v.AppendNull()
		case at < 0 && (c.NotNull || c.inKey):
			return sqlerr.New(sqlerr.UndefinedColumn, "table %s had no column %q when the change was made, and it is declared NOT NULL", l.source.label, c.Name).
				Hint("If the column was dropped or renamed, declare the table as it is now, and create the job again.")
		case at < 0:
			v.AppendNull() // The job sees from the shape that the column is gone.
		case tuple[at].tag == textValue:
			if err := appendParsed(v, tuple[at].text); err != nil {
				return fmt.Errorf("column %q: %w", c.Name, err)
			}
		case tuple[at].tag == unchangedValue && (c.inKey || len(d.Key) == 0):
			return d.unidentified()
		case tuple[at].tag == unchangedValue:
			if unchanged == nil {
				unchanged = new(vector.Bitmap)
			}
			unchanged.Set(i)
			v.AppendNull()
		case c.NotNull || c.inKey:
			return sqlerr.New(sqlerr.NotNullViolation, "column %q is NULL, and is declared NOT NULL", c.Name)
		default:
			v.AppendNull()
		}
	}
	d.finish(kind, unchanged)
	return nil
}

func (d *decoding) noteShape() {
	l := d.record.layout
	if !d.changing || l == nil || l == d.shaped {
		return
	}
	if d.shaped == nil || !slices.Equal(l.shape, d.shaped.shape) {
		d.batch.Shapes = append(d.batch.Shapes, vector.Shape{Record: d.index, Fields: l.shape})
	}
	d.shaped = l
}

func appendParsed(v *vector.Vector, text []byte) error {
	if v.Type.Layout() != types.BytesLayout {
		x, err := types.Parse(v.Type, text)
		v.Append(x)
		return err
	}
	data, err := types.AppendParsed(v.Data, v.Type, text)
	if err == nil {
		v.Data = data
		v.EndBytes()
	}
	return err
}

func (d *decoding) finish(kind vector.ChangeKind, unchanged *vector.Bitmap) {
	b := d.batch
	b.Len, b.Records = b.Len+1, append(b.Records, d.index)
	if !d.changing {
		return
	}
	change := vector.Change{Kind: kind, Time: d.record.time, Unchanged: unchanged}
	change.Existed = kind == vector.Insert && d.record.kind == updateMessage
	// Rows that are copied again after a truncate hold from its time, and not from the beginning.
	if d.record.copied && d.record.time == 0 {
		change.Phase = vector.Snapshot
	}
	b.Changes = append(b.Changes, change)
}

var rowKinds = [...]string{vector.Insert: "+I", vector.UpdateBefore: "-U", vector.UpdateAfter: "+U", vector.Delete: "-D"}

// metadata returns a value that is valid until the next call.
func (d *decoding) metadata(key int, kind vector.ChangeKind) types.Value {
	var text string
	switch key {
	case metaTime:
		return types.Value{Int: d.record.time}
	case metaTable:
		text = d.record.layout.source.name
	case metaSchema:
		text = d.record.layout.source.schema
	case metaDatabase:
		text = d.server.database
	case metaKind:
		if kind == vector.Insert && d.record.kind == updateMessage {
			kind = vector.UpdateAfter
		}
		text = rowKinds[kind]
	}
	d.text = append(d.text[:0], text...)
	return types.Value{Bytes: d.text}
}
