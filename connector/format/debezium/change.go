package debezium

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// record adds the rows of one record. After an error the caller takes them back.
func (b *Builder) record(r *format.Record) error {
	e := &b.event
	e.Reset()
	b.opened, b.afterRead, b.beforeRead = false, false, false
	if e.Tombstone = len(r.Value) == 0; !e.Tombstone {
		if err := b.encoding.Open(r, e); err != nil {
			return err
		}
		b.opened = true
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
	if b.time = r.Time; e.changed.known {
		b.time = e.changed.micros
	}
	switch {
	case e.Tombstone:
		return b.tombstone(r)
	case e.op == 'r':
		err := b.addAfter(vector.Insert)
		if err == nil {
			b.last().Phase = e.phase
		}
		return err
	case e.op == 'c':
		err := b.addAfter(vector.Insert)
		if err == nil {
			b.markRekey(r, oldKeyHeader)
		}
		return err
	case e.op == 'u' && b.key != nil:
		return b.updateByKey()
	case e.op == 'd' && b.key != nil:
		return b.deleteByKey(r)
	case e.op == 'u', e.op == 'd':
		return b.retract(r)
	case e.op == 't':
		return b.truncate()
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

func (b *Builder) addAfter(kind vector.ChangeKind) error {
	if !b.event.HasAfter {
		return sqlerr.New(sqlerr.DataException, `a Debezium event with op "%c" has no row in "after"`, b.event.op)
	}
	if !b.afterRead {
		b.readAfter()
	}
	if b.afterErr != nil {
		return b.afterErr
	}
	if !b.toast.in(b.row, b.batch.Len) {
		return b.finish(kind)
	}
	unchanged, err := b.replacePlaceholders()
	if err == nil {
		err = b.finish(kind)
	}
	if err == nil {
		b.last().Unchanged = unchanged
	}
	return err
}

// addKey adds a row that has keyColumns and is otherwise NULL.
func (b *Builder) addKey(kind vector.ChangeKind) error {
	for i, v := range b.keyInBatch {
		if b.keyColumns[i].IsNull(0) {
			return b.errLeftOut(b.spec.Key[i])
		}
		v.Append(b.keyColumns[i].Value(0))
	}
	for _, c := range b.row.Read {
		if v := b.row.Out[c]; v.Len() == b.batch.Len {
			v.AppendNull()
		}
	}
	return b.finish(kind)
}

func (b *Builder) updateByKey() error {
	if e := &b.event; !e.HasBefore || !e.HasAfter {
		return b.addAfter(vector.Insert)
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
		return b.addAfter(vector.Insert)
	}
	b.dropUnfinished()
	if err := b.addKey(vector.UpdateBefore); err != nil {
		return err
	}
	return b.addAfter(vector.UpdateAfter)
}

// sameKey reports whether the unfinished row has the key in keyColumns.
func (b *Builder) sameKey() bool {
	b.keyBytes, _ = vector.AppendKey(b.keyBytes[:0], b.keyColumns, 0)
	n := len(b.keyBytes)
	b.keyBytes, _ = vector.AppendKey(b.keyBytes, b.keyInBatch, b.batch.Len)
	return bytes.Equal(b.keyBytes[:n], b.keyBytes[n:])
}

func (b *Builder) readKeyInBefore() error {
	if !b.beforeRead || b.event.Flat {
		b.ReadBefore()
	}
	if b.beforeErr == nil {
		return nil
	}
	cause := *sqlerr.From(b.beforeErr)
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

func (b *Builder) deleteByKey(r *format.Record) error {
	if b.event.HasBefore {
		if err := b.readKeyInBefore(); err != nil {
			return err
		}
	} else if found, err := b.readMessageKey(r); err != nil {
		return err
	} else if !found {
		return sqlerr.New(sqlerr.DataException, `a Debezium delete has the primary key neither in "before" nor in the message's key`)
	}
	err := b.addKey(vector.Delete)
	if err == nil {
		b.markRekey(r, newKeyHeader)
	}
	return err
}

// tombstone deletes by the message's key. One that does not hold the table's
// key gives no row, and leaves the work to the delete that came before it. A
// flattened topic may have no such delete.
func (b *Builder) tombstone(r *format.Record) error {
	if b.key == nil {
		return nil
	}
	found, err := b.readMessageKey(r)
	switch {
	case found:
		if err = b.addKey(vector.Delete); err == nil && b.flattened == "true" {
			b.markRekey(r, newKeyHeader)
		}
	case err == nil && b.flattened == "true":
		return sqlerr.New(sqlerr.DataException, "the key of a tombstone does not have the columns of the primary key").
			Hint("Declare the PRIMARY KEY that the messages' keys have.")
	}
	return err
}

func (b *Builder) truncate() error {
	if b.key == nil {
		return sqlerr.New(sqlerr.DataException, "a truncate does not say which rows it takes back, and the table has no primary key").
			Hint("Declare a PRIMARY KEY.")
	}
	for _, v := range b.batch.Cols {
		v.AppendNull()
	}
	b.add(vector.Truncate)
	return nil
}

// retract handles an update or a delete in a table with no key, where a row can
// only be taken back by repeating all of it.
func (b *Builder) retract(r *format.Record) error {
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
		return b.finish(vector.Delete)
	}
	if err := b.finish(vector.UpdateBefore); err != nil {
		return err
	}
	if err := b.addAfter(vector.UpdateAfter); err != nil {
		return err
	}
	if missing > b.afterMissing {
		return errPartialBefore
	}
	return nil
}

var errPartialBefore = sqlerr.New(sqlerr.DataException,
	`"before" does not hold the whole old row: declare the table's PRIMARY KEY, or give the source table REPLICA IDENTITY FULL`)
