package debezium

import (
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
	time  int64 // of its change
	// opened is set if the Encoding has accepted the record's value.
	opened bool
	// afterRead is set if After is in the batch already, or afterErr says why not.
	afterRead    bool
	afterMissing int
	afterErr     error
	// beforeRead is set if the key of Before is in keyColumns, or beforeErr says why not.
	beforeRead bool
	beforeErr  error

	row, old *Image
	// key is nil in a table without one.
	key                    *Image
	keyColumns, keyInBatch []*vector.Vector // of key and of row, in the key's order
	keyBytes               []byte
	headerKey              *headerKey // nil until it is needed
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
			if b.opened && b.event.HasAfter { // The cause may be a change of schema.
				b.shapes.Note(batch, r, b.encoding.Fields(false))
			}
		} else if batch.Len > rows && !batch.Changes[batch.Len-1].Kind.Removes() {
			b.shapes.Note(batch, r, b.encoding.Fields(true))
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

// ReadBefore is like ReadAfter, for the key in Before.
func (b *Builder) ReadBefore() bool {
	if b.beforeRead = b.key != nil; b.beforeRead {
		_, b.beforeErr = b.encoding.Read(Before, b.key.emptied())
	}
	return b.beforeRead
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

// finish completes a row whose physical columns are filled.
func (b *Builder) finish(kind vector.ChangeKind) error {
	for i := range b.metadata {
		m := &b.metadata[i]
		if err := format.AppendMetadata(b.batch.Cols[m.at], m.column, m.typ, m.value(&b.event)); err != nil && !b.event.Tombstone {
			return err
		}
	}
	b.add(kind)
	return nil
}

func (b *Builder) add(kind vector.ChangeKind) {
	b.batch.Changes = append(b.batch.Changes, vector.Change{})
	b.batch.Len++
	change := b.last()
	change.Kind, change.Time, change.Existed = kind, b.time, kind == vector.Insert && b.event.op == 'u'
}

func (b *Builder) last() *vector.Change { return &b.batch.Changes[b.batch.Len-1] }
