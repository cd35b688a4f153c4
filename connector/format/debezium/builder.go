package debezium

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/shape"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Builder turns events into the changes of a table. It is the state of one call
// of Decode at a time.
//
// A row is added to the batch in two steps: the Encoding fills its physical
// columns, and finish the rest.
type Builder struct {
	name      string // of the format
	spec      *format.Spec
	encoding  Encoding
	flattened string
	metadata  []metadataColumn
	toast     toast
	shapes    shape.Log

	batch *vector.Batch
	event Event
	// afterRead is set if After is in the batch already, or afterErr says why not.
	afterRead    bool
	afterMissing int
	afterErr     error

	row, old *Image
	// key is nil in a table without one.
	key                    *Image
	keyColumns, keyInBatch []*vector.Vector // of key and of row, in the key's order
	keyBytes               []byte
}

// Check refuses a spec that no Builder can serve.
func Check(name string, spec format.Spec) error {
	for _, k := range spec.Key {
		if c := spec.Columns[k]; c.Metadata != "" {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "metadata column %q cannot be in the primary key", c.Name).
				Hint("A tombstone has no metadata, so it could not say which row to delete.")
		}
	}
	if flattened.Get(spec.Options) == "true" && len(spec.Key) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "'%s.%s' needs a PRIMARY KEY", name, flattened.Key).
			Hint("A flattened update does not hold the old row, so only a key can say which row it replaces.")
	}
	_, err := placeholderOf(name, spec.Options)
	return err
}

// NewBuilder returns a builder for the format of the given name, and a spec that
// has passed Check. It does not call the encoding before Decode.
func NewBuilder(name string, spec *format.Spec, encoding Encoding) *Builder {
	b := &Builder{
		name: name, spec: spec, encoding: encoding, flattened: flattened.Get(spec.Options),
		metadata: metadataColumns(spec), toast: newToast(spec),
		row: newImage(rowImage, spec, spec.Read), old: newImage(oldImage, spec, spec.Read),
	}
	if len(spec.Key) > 0 {
		b.key = newImage(keyImage, spec, spec.Key)
		for _, k := range spec.Key {
			b.keyColumns = append(b.keyColumns, b.key.Out[k])
		}
	}
	return b
}

// Flat reports whether a value is a flattened row, given whether it has a field
// "__deleted" or "__op".
func (b *Builder) Flat(marked bool) bool {
	return b.flattened == "true" || marked && b.flattened != "false"
}

// Decode is format.Decoder.Decode.
func (b *Builder) Decode(records []format.Record, batch *vector.Batch) {
	b.begin(batch)
	for r := range records {
		rows := batch.Len
		if err := b.record(&records[r]); err != nil {
			batch.Len, batch.Changes = rows, batch.Changes[:rows]
			b.dropUnfinished()
			batch.Rejects = append(batch.Rejects, vector.Reject{Record: int32(r), Err: err})
		} else if batch.Len > rows && !batch.Changes[batch.Len-1].Kind.Removes() {
			b.shapes.Note(batch, r, b.encoding.Fields())
		}
		for range batch.Len - rows {
			batch.Records = append(batch.Records, int32(r))
		}
	}
	b.batch = nil
}

func (b *Builder) begin(batch *vector.Batch) {
	b.batch, b.keyInBatch = batch, b.keyInBatch[:0]
	for _, c := range b.spec.Read {
		b.row.Out[c] = batch.AddColumn(b.spec.Columns[c].Type)
	}
	for _, k := range b.spec.Key {
		b.keyInBatch = append(b.keyInBatch, b.row.Out[k])
	}
	b.encoding.Bind(b.row)
	b.encoding.Bind(b.old)
	if b.key != nil {
		b.encoding.Bind(b.key)
	}
}

// ReadAfter lets Open read After as it meets it, and so save a pass over what
// nearly every event comes to. If that may be of use it calls Encoding.Read and
// returns true.
func (b *Builder) ReadAfter() bool {
	if b.key == nil {
		return false
	}
	if b.afterRead {
		b.dropUnfinished()
	}
	b.readAfter()
	return true
}

func (b *Builder) readAfter() {
	b.afterRead, b.row.Rows = true, b.batch.Len
	b.afterMissing, b.afterErr = b.encoding.Read(After, b.row)
}

// dropUnfinished removes what the columns hold past the batch's last row.
func (b *Builder) dropUnfinished() {
	for _, v := range b.batch.Cols {
		v.Truncate(b.batch.Len)
	}
	b.afterRead = false
}

// record adds the rows of one record. After an error the caller takes them back.
func (b *Builder) record(r *format.Record) error {
	e := &b.event
	e.Reset()
	if b.afterRead, e.Tombstone = false, len(r.Value) == 0; !e.Tombstone {
		if err := b.encoding.Open(r, e); err != nil {
			return err
		}
	}
	if e.err != nil {
		return e.err
	}
	if e.Flat && !e.Tombstone {
		if err := b.unflatten(); err != nil {
			return err
		}
	}
	if b.afterRead && (e.Tombstone || e.Flat || !e.HasAfter || e.op != 'c' && e.op != 'r' && e.op != 'u') {
		b.dropUnfinished()
	}
	change := vector.Change{Time: r.Time}
	if e.changed.known {
		change.Time = e.changed.micros
	}
	switch {
	case e.Tombstone:
		return b.tombstone(r, change)
	case e.op == 'r':
		change.Phase = e.phase
		return b.addAfter(vector.Insert, change)
	case e.op == 'c':
		return b.addAfter(vector.Insert, change)
	case e.op == 'u' && b.key != nil:
		return b.updateByKey(change)
	case e.op == 'd' && b.key != nil:
		return b.deleteByKey(r, change)
	case e.op == 'u', e.op == 'd':
		return b.retract(r, change)
	case e.op == 't':
		return b.truncate(change)
	case e.op == 'm':
		return nil
	}
	return sqlerr.New(sqlerr.DataException, `the record is not a Debezium event: it has no field "op"`).
		Hint("If each record is a plain row, as ExtractNewRecordState leaves it, set '%s.%s' = 'true'.", b.name, flattened.Key)
}

// unflatten describes a flat event as the envelope that it came from.
func (b *Builder) unflatten() error {
	e := &b.event
	if b.key == nil {
		return sqlerr.New(sqlerr.DataException, "the record is a flattened row, and the table has no primary key").Hint("Declare a PRIMARY KEY.")
	}
	if e.deleted {
		e.op = 'd'
	} else if e.op == 0 {
		e.op = 'c'
	}
	e.HasBefore, e.HasAfter = e.op == 'd', e.op != 'd'
	return nil
}

// finish completes a row whose physical columns are filled.
func (b *Builder) finish(kind vector.ChangeKind, change vector.Change) error {
	for _, m := range b.metadata {
		if err := format.AppendMetadata(b.batch.Cols[m.at], m.column, m.typ, m.value(&b.event)); err != nil && !b.event.Tombstone {
			return err
		}
	}
	change.Kind = kind
	b.batch.Changes = append(b.batch.Changes, change)
	b.batch.Len++
	return nil
}

func (b *Builder) addAfter(kind vector.ChangeKind, change vector.Change) (err error) {
	if !b.event.HasAfter {
		return sqlerr.New(sqlerr.DataException, `a Debezium event with op "%c" has no row in "after"`, b.event.op)
	}
	if !b.afterRead {
		b.readAfter()
	}
	if b.afterErr != nil {
		return b.afterErr
	}
	if b.toast.in(b.row, b.batch.Len) {
		if change.Unchanged, err = b.replacePlaceholders(); err != nil {
			return err
		}
	}
	return b.finish(kind, change)
}

// addKey adds a row that has keyColumns and is otherwise NULL.
func (b *Builder) addKey(kind vector.ChangeKind, change vector.Change) error {
	for i, v := range b.keyInBatch {
		v.Append(b.keyColumns[i].Value(0))
	}
	for _, c := range b.row.Read {
		if v := b.row.Out[c]; v.Len() == b.batch.Len {
			v.AppendNull()
		}
	}
	return b.finish(kind, change)
}

func (b *Builder) updateByKey(change vector.Change) error {
	if e := &b.event; !e.HasBefore || !e.HasAfter {
		return b.addAfter(vector.Insert, change)
	}
	if !b.afterRead {
		b.readAfter()
	}
	if b.afterErr != nil {
		return b.afterErr
	}
	if err := b.readKeyInBefore(); err != nil {
		return err
	}
	if slices.ContainsFunc(b.toast.columns, b.keyIsLeftOut) || b.sameKey() {
		return b.addAfter(vector.Insert, change)
	}
	b.dropUnfinished()
	if err := b.addKey(vector.UpdateBefore, change); err != nil {
		return err
	}
	return b.addAfter(vector.UpdateAfter, change)
}

// sameKey reports whether the unfinished row has the key in keyColumns.
func (b *Builder) sameKey() bool {
	b.keyBytes, _ = vector.AppendKey(b.keyBytes[:0], b.keyColumns, 0)
	n := len(b.keyBytes)
	b.keyBytes, _ = vector.AppendKey(b.keyBytes, b.keyInBatch, b.batch.Len)
	return bytes.Equal(b.keyBytes[:n], b.keyBytes[n:])
}

func (b *Builder) readKeyInBefore() error {
	_, err := b.encoding.Read(Before, b.key.emptied())
	if err == nil {
		return nil
	}
	cause := *sqlerr.From(err)
	if !b.event.Flat {
		cause.Message = `in "before": ` + cause.Message
	}
	if cause.Code == sqlerr.NotNullViolation {
		return cause.Hint("Declare the PRIMARY KEY that the source table has, or give that table REPLICA IDENTITY FULL.")
	}
	return &cause
}

// readMessageKey fills keyColumns from a record's key, and reports whether that has them all.
func (b *Builder) readMessageKey(r *format.Record) (found bool, err error) {
	if len(r.Key) == 0 {
		return false, nil
	}
	if found, err = b.encoding.ReadKey(r, b.key.emptied()); err != nil {
		return false, fmt.Errorf("in the message's key: %w", err)
	}
	return found, nil
}

func (b *Builder) deleteByKey(r *format.Record, change vector.Change) error {
	if b.event.HasBefore {
		if err := b.readKeyInBefore(); err != nil {
			return err
		}
	} else if found, err := b.readMessageKey(r); err != nil {
		return err
	} else if !found {
		return sqlerr.New(sqlerr.DataException, `a Debezium delete has the primary key neither in "before" nor in the message's key`)
	}
	return b.addKey(vector.Delete, change)
}

// tombstone deletes by the message's key. One that does not hold the table's
// key gives no row, and leaves the work to the delete that came before it. A
// flattened topic may have no such delete.
func (b *Builder) tombstone(r *format.Record, change vector.Change) error {
	if b.key == nil {
		return nil
	}
	found, err := b.readMessageKey(r)
	switch {
	case found:
		return b.addKey(vector.Delete, change)
	case err == nil && b.flattened == "true":
		return sqlerr.New(sqlerr.DataException, "the key of a tombstone does not have the columns of the primary key").
			Hint("Declare the PRIMARY KEY that the messages' keys have.")
	}
	return err
}

func (b *Builder) truncate(change vector.Change) error {
	if b.key == nil {
		return sqlerr.New(sqlerr.DataException, "a truncate does not say which rows it takes back, and the table has no primary key").
			Hint("Declare a PRIMARY KEY.")
	}
	for _, v := range b.batch.Cols {
		v.AppendNull()
	}
	change.Kind = vector.Truncate
	b.batch.Changes = append(b.batch.Changes, change)
	b.batch.Len++
	return nil
}

// retract handles an update or a delete in a table with no key, where a row can
// only be taken back by repeating all of it.
func (b *Builder) retract(r *format.Record, change vector.Change) error {
	e := &b.event
	if !e.HasBefore || e.op == 'd' && len(r.Key) > 0 && b.encoding.OnlyKeyInBefore(r) {
		return errPartialBefore
	}
	b.row.Rows = b.batch.Len
	missing, err := b.encoding.Read(Before, b.row)
	switch {
	case e.op == 'd' && missing > 0, err != nil && sqlerr.From(err).Code == sqlerr.NotNullViolation:
		return errPartialBefore
	case err != nil:
		return err
	case b.toast.in(b.row, b.batch.Len):
		return errPartialBefore
	case e.op == 'd':
		return b.finish(vector.Delete, change)
	}
	if err := b.finish(vector.UpdateBefore, change); err != nil {
		return err
	}
	if err := b.addAfter(vector.UpdateAfter, change); err != nil {
		return err
	}
	if missing > b.afterMissing {
		return errPartialBefore
	}
	return nil
}

var errPartialBefore = sqlerr.New(sqlerr.DataException,
	`"before" does not hold the whole old row: declare the table's PRIMARY KEY, or give the source table REPLICA IDENTITY FULL`)
