package mysql

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/connector/format/shape"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// decoding is the state of one call of Decode.
type decoding struct {
	message
	spec                                      *format.Spec
	timeField, ddlField, typesField, ownField int
	include                                   [2]filter
	metadata                                  []metadataColumn

	batch  *vector.Batch
	change vector.Change
	own    bool // the message is the producer's own

	// physical lists the columns that are read from rows, and out has their
	// vectors in the batch, by column.
	physical []int
	out      []*vector.Vector
	row      *json.RowReader
	// old reads "old" into oldValues, and oldNames tells a null in it from no field.
	old       *json.RowReader
	oldValues []*vector.Vector
	oldNames  *scan.Fields
	key       []*vector.Vector // of out
	keyBytes  []byte

	shapes  shape.Log
	names   shape.Names
	columns typedColumns
	fields  []vector.Field // that the message shows, or nil
}

func newDecoding(dec *decoder) *decoding {
	spec, dialect := &dec.spec, dec.dialect
	d := &decoding{
		message: message{dialect: dialect, scanner: scan.New(spec.Env)}, spec: spec,
		include: [2]filter{{pattern: dec.include[databaseField]}, {pattern: dec.include[tableField]}},
		out:     make([]*vector.Vector, len(spec.Columns)), oldValues: make([]*vector.Vector, len(spec.Columns)),
	}
	for _, name := range []string{"database", "table", "type", "data", "old"} {
		d.field(name)
	}
	d.timeField, d.ddlField = d.field(dialect.TimeField), d.field(dialect.DDLField)
	d.typesField, d.ownField = d.field(dialect.TypesField), d.field(dialect.OwnField)

	nullable, names := slices.Clone(spec.Columns), make([]string, len(spec.Columns))
	for i, c := range spec.Columns {
		if nullable[i].NotNull, names[i] = false, c.Name; c.Metadata != "" {
			names[i] = "\x00" + c.Name // No field is this column's.
		}
	}
	d.row, d.old, d.oldNames = json.NewRowReader(spec.Columns, spec.Read, spec.Key), json.NewRowReader(nullable, spec.Read, nil), scan.NewFields(names...)
	for at, i := range spec.Read {
		c := &spec.Columns[i]
		if m := slices.IndexFunc(dialect.Metadata, func(m Metadata) bool { return m.Key == c.Metadata }); m >= 0 {
			from := dialect.Metadata[m]
			d.metadata = append(d.metadata, metadataColumn{column: c, at: at, field: d.field(from.Field), value: vector.New(from.Type)})
			continue
		}
		convert := d.converter(*c, c.NotNull || slices.Contains(spec.Key, i))
		d.physical, d.oldValues[i] = append(d.physical, i), vector.New(c.Type)
		d.row.Convert(i, convert)
		d.old.Convert(i, convert)
		d.old.Into(i, d.oldValues[i])
	}
	return d
}

func (d *decoding) begin(b *vector.Batch) {
	d.batch, d.key = b, d.key[:0]
	for _, c := range d.spec.Read {
		d.out[c] = b.AddColumn(d.spec.Columns[c].Type)
	}
	for _, c := range d.physical {
		d.row.Into(c, d.out[c])
	}
	for _, k := range d.spec.Key {
		d.key = append(d.key, d.out[k])
	}
}

// record adds the rows of one record. After an error the caller takes them back.
func (d *decoding) record(r *format.Record) error {
	if d.fields = nil; len(r.Value) == 0 {
		return nil
	}
	if ok, err := d.open(r.Value); !ok || err != nil {
		return err
	}
	action, err := d.action()
	if action == Ignore || err != nil {
		return err
	}
	changed, err := d.time(d.timeField)
	if err != nil {
		return err
	}
	if d.change, d.own = (vector.Change{Time: r.Time}), d.has(d.ownField); !changed.Null {
		d.change.Time = changed.Int
	}
	for i := range d.metadata {
		if err := d.read(&d.metadata[i]); err != nil {
			return err
		}
	}
	switch action {
	case Truncate:
		return d.truncate()
	case Snapshot:
		d.change.Phase = vector.Snapshot
	}
	return d.rows(action)
}

func (d *decoding) action() (Action, error) {
	if !d.has(typeField) {
		return 0, sqlerr.New(sqlerr.DataException, `the record is not a message of %s: it has no field "type"`, d.dialect.Producer).
			Hint("If each record is a plain row, use the format 'json'.")
	}
	for field := range d.include {
		if f := &d.include[field]; f.pattern != nil && !f.takes(d.value(field).Text) {
			return Ignore, nil
		}
	}
	action := d.dialect.Actions[string(d.value(typeField).Text)]
	switch {
	case action != Truncate && string(d.value(d.ddlField).Text) == "true":
		return Ignore, nil
	case action == 0:
		return 0, sqlerr.New(sqlerr.DataException, `field "type" is %s, which is not a type of message that %s writes`, d.excerpt(typeField), d.dialect.Producer)
	}
	return action, nil
}

func (d *decoding) truncate() error {
	switch {
	case len(d.key) == 0:
		return sqlerr.New(sqlerr.DataException, "a truncate does not say which rows it takes back, and the table has no primary key").
			Hint("Declare a PRIMARY KEY.")
	case slices.ContainsFunc(d.spec.Key, func(k int) bool { return d.spec.Columns[k].Metadata != "" }):
		return sqlerr.New(sqlerr.DataException, "a truncate would delete the rows of every source table, since the primary key has a metadata column")
	}
	for _, v := range d.batch.Cols {
		v.AppendNull()
	}
	d.change.Kind = vector.Truncate
	d.batch.Changes = append(d.batch.Changes, d.change)
	d.batch.Len++
	return nil
}

// rows adds the changes of each row in "data".
func (d *decoding) rows(action Action) (err error) {
	s, data, old := d.scanner, d.at[dataField], d.at[oldField]
	if !d.dialect.Lists {
		_, err = d.addRow(action, data, old, 1)
		return err
	}
	if data == 0 || s.Buf[data] != '[' || action == Update && old != 0 && s.Buf[old] != '[' {
		return sqlerr.New(sqlerr.DataException, `in a message of %s, "data" and "old" must be arrays of rows`, d.dialect.Producer)
	}
	if action != Update {
		old = 0
	}
	for data, old = d.nextElement(data), d.nextElement(old); data != 0; data = d.nextElement(data) {
		if data, err = d.addRow(action, data, old, 2); err != nil {
			return err
		}
		if old != 0 {
			old = d.nextElement(s.Skip(old, 2))
		}
	}
	return nil
}

// nextElement goes from the bracket of a valid array, or the end of an element,
// to the start of the next. It returns 0 after the last, and for 0.
func (d *decoding) nextElement(i int) int {
	s := d.scanner
	if i == 0 {
		return 0
	}
	if i = s.Space(i); s.Buf[i] != ']' {
		i = s.Space(i + 1)
	}
	if s.Buf[i] == ']' {
		return 0
	}
	return i
}

// addRow adds the changes of the row at data, and returns its end.
func (d *decoding) addRow(action Action, data, old, depth int) (end int, err error) {
	if data == 0 || d.scanner.Buf[data] != '{' {
		return 0, sqlerr.New(sqlerr.DataException, `a message of %s with type %s has no row in "data"`, d.dialect.Producer, d.excerpt(typeField))
	}
	kind := vector.Insert
	if action == Delete {
		kind = vector.Delete
	}
	d.change.Existed = action == Update
	end, err = d.readRow(data, depth, kind)
	if action != Delete {
		d.noteShape(data, depth, err == nil)
	}
	switch {
	case err != nil:
		return 0, err
	case action != Update:
		return end, nil
	case old != 0 && d.scanner.Buf[old] == '{':
		return end, d.update(data, old, depth)
	case len(d.key) == 0:
		return 0, sqlerr.New(sqlerr.DataException, `an update has no row in "old", and the table has no primary key`).Hint("Declare a PRIMARY KEY.")
	}
	return end, nil
}

func (d *decoding) readRow(i, depth int, kind vector.ChangeKind) (end int, err error) {
	b := d.batch
	if end, err = d.row.Read(d.scanner, i, depth, b.Len); err != nil {
		return 0, err
	}
	for _, m := range d.metadata {
		c := *m.column
		c.NotNull = c.NotNull || slices.Contains(d.key, b.Cols[m.at])
		if err := format.AppendMetadata(b.Cols[m.at], &c, m.value.Type, m.value.Value(0)); err != nil {
			return 0, err
		}
	}
	d.change.Kind = kind
	b.Changes = append(b.Changes, d.change)
	b.Len++
	return end, nil
}

// update turns the batch's last row, which was read from data, into an update.
// With a key that stays the same, it is one already.
func (d *decoding) update(data, old, depth int) error {
	s, b, last := d.scanner, d.batch, d.batch.Len-1
	at, i := d.oldNames.First(s, old, depth)
	for ; at.Index != scan.End; at, i = d.oldNames.Next(s, at, s.Skip(i, depth+1), depth) {
		d.oldNames.Claim(at)
	}
	if len(d.key) > 0 && !slices.ContainsFunc(d.spec.Key, d.oldNames.Has) {
		return nil
	}
	for _, c := range d.physical {
		d.oldValues[c].Truncate(0)
	}
	if _, err := d.old.Read(s, old, depth, 0); err != nil {
		return fmt.Errorf(`in "old": %w`, err)
	}
	d.keyBytes, _ = vector.AppendKey(d.keyBytes[:0], d.key, last)
	for _, c := range d.physical {
		if d.oldNames.Has(c) {
			d.out[c].Truncate(last)
			d.out[c].Append(d.oldValues[c].Value(0))
		}
	}
	n, whole := len(d.keyBytes), false
	if d.keyBytes, whole = vector.AppendKey(d.keyBytes, d.key, last); !whole {
		return sqlerr.New(sqlerr.NotNullViolation, `in "old": a column of the primary key is null`)
	}
	kind := vector.UpdateAfter
	if b.Changes[last].Kind = vector.UpdateBefore; n > 0 && bytes.Equal(d.keyBytes[:n], d.keyBytes[n:]) {
		for _, v := range b.Cols {
			v.Truncate(last)
		}
		b.Len, b.Changes, kind = last, b.Changes[:last], vector.Insert
	}
	_, err := d.readRow(data, depth, kind)
	return err
}
