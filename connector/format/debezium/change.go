package debezium

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// decoding is the state of one call of Decode. A row is added to the batch in
// two steps: an image fills its physical columns, and finish the rest.
type decoding struct {
	spec  *format.Spec
	batch *vector.Batch
	event event
	names [len(metadataKeys)][]byte // the text metadata of event

	value       *scan.Scanner
	envelopes   [2]*scan.Fields // by depth
	source      *scan.Fields
	valueSchema schemaReader
	messageKey  messageKey

	row      *image
	metadata []metadataColumn
	// key reads only the primary key, into keyColumns. It is nil without one.
	key        *image
	keyColumns []*vector.Vector
	keyInBatch []*vector.Vector // the batch's columns that match keyColumns
	keyBytes   []byte
}

type metadataColumn struct {
	at, key int // in the batch, and in metadataKeys
	column  *connector.Column
}

func newDecoding(d *decoder) *decoding {
	spec := &d.spec
	state := &decoding{
		spec: spec, value: scan.New(spec.Env), source: sourceFields(d),
		envelopes:   [2]*scan.Fields{envelopeFields(d), envelopeFields(d)},
		valueSchema: schemaReader{cache: &d.schemas},
		messageKey:  messageKey{scanner: scan.New(spec.Env), schema: schemaReader{cache: &d.schemas}},
		row:         newImage(spec, spec.Columns, spec.Read),
	}
	for at, c := range spec.Read {
		if key := slices.Index(metadataKeys[:], spec.Columns[c].Metadata); key >= 0 {
			state.metadata = append(state.metadata, metadataColumn{at: at, key: key, column: &spec.Columns[c]})
		}
	}
	if len(spec.Key) > 0 {
		// Beside a key, a before image may hold nulls in columns that allow none.
		nullable := slices.Clone(spec.Columns)
		for i := range nullable {
			nullable[i].NotNull = false
		}
		state.key = newImage(spec, nullable, spec.Key)
		for _, k := range spec.Key {
			v := vector.New(spec.Columns[k].Type)
			state.keyColumns = append(state.keyColumns, v)
			state.key.into(k, v)
		}
	}
	return state
}

func (d *decoding) begin(b *vector.Batch) {
	d.batch, d.keyInBatch = b, d.keyInBatch[:0]
	for _, c := range d.spec.Read {
		if v := b.AddColumn(d.spec.Columns[c].Type); d.spec.Columns[c].Metadata == "" {
			d.row.into(c, v)
		}
	}
	for _, k := range d.spec.Key {
		d.keyInBatch = append(d.keyInBatch, b.Cols[slices.Index(d.spec.Read, k)])
	}
}

func (d *decoding) end() {
	d.batch = nil
	d.value.Shrink()
	d.messageKey.scanner.Shrink()
}

// dropUnfinished removes what the columns hold past the batch's last row.
func (d *decoding) dropUnfinished() {
	for _, v := range d.batch.Cols {
		v.Truncate(d.batch.Len)
	}
	d.event.afterRead = false
}

// record adds the rows of one record. After an error the caller takes them back.
func (d *decoding) record(r *format.Record) error {
	if err := d.readEvent(r.Value); err != nil {
		return err
	}
	e := &d.event
	change := vector.Change{Time: r.Time}
	if e.changed.known {
		change.Time = e.changed.micros
	}
	if e.afterRead && (e.tombstone || e.op != 'c' && e.op != 'r' && e.op != 'u') {
		d.dropUnfinished()
	}
	switch {
	case e.tombstone:
		return d.tombstone(r, change)
	case e.op == 'r':
		change.Phase = e.phase
		return d.addAfter(vector.Insert, change)
	case e.op == 'c':
		return d.addAfter(vector.Insert, change)
	case e.op == 'u' && d.key != nil:
		return d.updateByKey(change)
	case e.op == 'd' && d.key != nil:
		return d.deleteByKey(r, change)
	case e.op == 'u', e.op == 'd':
		return d.retract(r, change)
	case e.op == 't':
		for _, v := range d.batch.Cols {
			v.AppendNull()
		}
		change.Kind = vector.Truncate
		d.batch.Changes = append(d.batch.Changes, change)
		d.batch.Len++
		return nil
	case e.op == 'm':
		return nil
	}
	return sqlerr.New(sqlerr.DataException, `the record is not a Debezium event: it has no field "op"`).
		Hint("If each record is a plain row, use the format 'json'.")
}

// finish completes a row whose physical columns are filled.
func (d *decoding) finish(kind vector.ChangeKind, change vector.Change) error {
	e := &d.event
	for _, m := range d.metadata {
		var x types.Value
		switch m.key {
		case metaChanged:
			x.Int, x.Null = e.changed.micros, !e.changed.known
		case metaIngested:
			x.Int, x.Null = e.ingested.micros, !e.ingested.known
		default:
			x.Bytes, x.Null = d.names[m.key], !e.hasName[m.key]
		}
		if err := format.AppendMetadata(d.batch.Cols[m.at], m.column, metadataType(m.key), x); err != nil && !e.tombstone {
			return err
		}
	}
	change.Kind = kind
	d.batch.Changes = append(d.batch.Changes, change)
	d.batch.Len++
	return nil
}

func (d *decoding) addAfter(kind vector.ChangeKind, change vector.Change) error {
	e := &d.event
	if e.after == 0 {
		return sqlerr.New(sqlerr.DataException, `a Debezium event with op "%c" has no row in "after"`, e.op)
	}
	if !e.afterRead {
		_, e.afterErr = d.row.read(d.value, e.after, e.depth, d.batch.Len, e.schema)
	}
	if e.afterErr != nil {
		return e.afterErr
	}
	return d.finish(kind, change)
}

// addKey adds a row that has keyColumns and is otherwise NULL.
func (d *decoding) addKey(kind vector.ChangeKind, change vector.Change) error {
	for i, v := range d.keyInBatch {
		v.Append(d.keyColumns[i].Value(0))
	}
	for at, v := range d.batch.Cols {
		if v.Len() == d.batch.Len && d.spec.Columns[d.spec.Read[at]].Metadata == "" {
			v.AppendNull()
		}
	}
	return d.finish(kind, change)
}

func (d *decoding) readKey(s *scan.Scanner, i, depth int, schema *schema) error {
	for _, v := range d.keyColumns {
		v.Truncate(0)
	}
	_, err := d.key.read(s, i, depth, 0, schema)
	return err
}

func (d *decoding) updateByKey(change vector.Change) error {
	e := &d.event
	if e.before == 0 || e.after == 0 || e.afterErr != nil {
		return d.addAfter(vector.Insert, change)
	}
	if err := d.readKey(d.value, e.before, e.depth, e.schema); err != nil {
		return keyNotInBefore(err)
	}
	d.keyBytes, _ = vector.AppendKey(d.keyBytes[:0], d.keyColumns, 0)
	n := len(d.keyBytes)
	if d.keyBytes, _ = vector.AppendKey(d.keyBytes, d.keyInBatch, d.batch.Len); bytes.Equal(d.keyBytes[:n], d.keyBytes[n:]) {
		return d.addAfter(vector.Insert, change)
	}
	d.dropUnfinished()
	if err := d.addKey(vector.UpdateBefore, change); err != nil {
		return err
	}
	return d.addAfter(vector.UpdateAfter, change)
}

func keyNotInBefore(err error) error {
	cause := sqlerr.From(err)
	cause.Message = `in "before": ` + cause.Message
	if cause.Code == sqlerr.NotNullViolation {
		return cause.Hint("Declare the PRIMARY KEY that the source table has, or give that table REPLICA IDENTITY FULL.")
	}
	return cause
}

func (d *decoding) deleteByKey(r *format.Record, change vector.Change) error {
	if e := &d.event; e.before != 0 {
		if err := d.readKey(d.value, e.before, e.depth, e.schema); err != nil {
			return keyNotInBefore(err)
		}
	} else if found, err := d.readMessageKey(r.Key); err != nil {
		return err
	} else if !found {
		return sqlerr.New(sqlerr.DataException, `a Debezium delete has the primary key neither in "before" nor in the message's key`)
	}
	return d.addKey(vector.Delete, change)
}

// tombstone deletes by the message's key. One that does not hold the table's
// key gives no row, and leaves the work to the delete that came before it.
func (d *decoding) tombstone(r *format.Record, change vector.Change) error {
	if d.key == nil {
		return nil
	}
	if found, err := d.readMessageKey(r.Key); !found || err != nil {
		return err
	}
	return d.addKey(vector.Delete, change)
}

// retract handles an update or a delete in a table with no key, where a row can
// only be taken back by repeating all of it.
func (d *decoding) retract(r *format.Record, change vector.Change) error {
	e := &d.event
	if e.before == 0 || e.op == 'd' && d.onlyKeyIsFilled(r.Key) {
		return errPartialBefore
	}
	_, err := d.row.read(d.value, e.before, e.depth, d.batch.Len, e.schema)
	missing := d.row.reader.Missing()
	switch {
	case e.op == 'd' && missing > 0, err != nil && sqlerr.From(err).Code == sqlerr.NotNullViolation:
		return errPartialBefore
	case err != nil:
		return err
	case e.op == 'd':
		return d.finish(vector.Delete, change)
	}
	if err := d.finish(vector.UpdateBefore, change); err != nil {
		return err
	}
	if err := d.addAfter(vector.UpdateAfter, change); err != nil {
		return err
	}
	if missing > d.row.reader.Missing() {
		return errPartialBefore
	}
	return nil
}

var errPartialBefore = sqlerr.New(sqlerr.DataException,
	`"before" does not hold the whole old row: declare the table's PRIMARY KEY, or give the source table REPLICA IDENTITY FULL`)
