package format

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Host is what a connector brings to a format.
type Host struct {
	// Metadata lists the connector's own metadata keys.
	Metadata []MetadataKey
	// Options holds the format's options, already checked, without any prefix.
	Options connector.Options
	// Omit lists the physical columns that a record's value leaves out, as
	// indexes into Table.Columns.
	Omit []int
	// Topic and IsKey are passed on in the Spec.
	Topic string
	IsKey bool
}

// Binding shares out a table's columns between its format and its connector.
// It is safe for concurrent use, as are its decoders and encoders.
type Binding struct {
	format Format
	table  connector.Table
	host   Host
	spec   Spec
	places []place // by table column
}

// place says who fills a column. Each index is -1 if it does not apply.
type place struct {
	field int // in Spec.Columns
	key   int // in Host.Metadata
}

// Bind checks the table's metadata keys and their types. A key of the format's
// may be written with or without "value." before it.
func Bind(f Format, t connector.Table, env connector.Env, h Host) (*Binding, error) {
	b := &Binding{format: f, table: t, host: h, spec: Spec{Options: h.Options, Env: env, Topic: h.Topic, IsKey: h.IsKey}}
	for i, c := range t.Columns {
		p := place{field: -1, key: -1}
		if c.Metadata != "" {
			p.key = slices.IndexFunc(h.Metadata, func(m MetadataKey) bool { return m.Key == c.Metadata })
			if err := b.checkMetadata(c, p.key); err != nil {
				return nil, err
			}
		}
		if p.key < 0 && !slices.Contains(h.Omit, i) {
			p.field, c.Metadata = len(b.spec.Columns), strings.TrimPrefix(c.Metadata, "value.")
			b.spec.Columns = append(b.spec.Columns, c)
		}
		b.places = append(b.places, p)
	}
	for _, k := range t.Key {
		if field := b.places[k].field; field >= 0 {
			b.spec.Key = append(b.spec.Key, field)
		} else if f.Changes {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition,
				"format '%s' needs primary key column %q to be in the record's value", f.Name, t.Columns[k].Name)
		}
	}
	return b, nil
}

func (b *Binding) checkMetadata(c connector.Column, key int) error {
	if key >= 0 {
		return CheckMetadata(c, b.host.Metadata[key].Type)
	}
	if from, ok := b.format.Metadata[strings.TrimPrefix(c.Metadata, "value.")]; ok {
		return CheckMetadata(c, from)
	}
	var known []string
	for _, m := range b.host.Metadata {
		known = append(known, m.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(b.format.Metadata)) {
		known = append(known, "value."+key)
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "unknown metadata key '%s' for column %q", c.Metadata, c.Name).
		Suggest(c.Metadata, known)
}

// Stream says which changes the table has.
func (b *Binding) Stream() types.Stream {
	switch {
	case len(b.table.Key) > 0:
		return types.Upserting
	case b.format.Changes:
		return types.Retracting
	}
	return types.AppendOnly
}

// Spec returns the format's side of the table, with no columns to Read.
func (b *Binding) Spec() Spec { return b.spec }

// Check refuses what the format cannot read, whichever columns are asked for.
func (b *Binding) Check() error {
	all := make([]int, len(b.places))
	for i := range all {
		all[i] = i
	}
	_, err := b.NewDecoder(all)
	return err
}

// TableDecoder decodes records into a table's columns, metadata included.
type TableDecoder struct {
	binding *Binding
	decoder Decoder
	read    []int
	// from gives, for each of read, its place among the decoder's columns, or -1.
	from []int
	// moved is set if any of the decoder's columns has another place in read, or none.
	moved bool
}

// NewDecoder returns a decoder of the columns of a connector.ReadSpec.
func (b *Binding) NewDecoder(read []int) (*TableDecoder, error) {
	return b.NewDecoderWith(b.format.NewDecoder, read)
}

// NewDecoderWith is NewDecoder for the records of a file whose Layout has a Decoder.
func (b *Binding) NewDecoderWith(newDecoder func(Spec) (Decoder, error), read []int) (*TableDecoder, error) {
	spec := b.spec
	for i, p := range b.places {
		if p.field >= 0 && (slices.Contains(read, i) || b.format.Changes && slices.Contains(spec.Key, p.field)) {
			spec.Read = append(spec.Read, p.field)
		}
	}
	decoder, err := newDecoder(spec)
	if err != nil {
		return nil, err
	}
	d := &TableDecoder{binding: b, decoder: decoder, read: read}
	for _, i := range read {
		d.from = append(d.from, slices.Index(spec.Read, b.places[i].field))
	}
	for i := range spec.Read {
		d.moved = d.moved || i >= len(d.from) || d.from[i] != i
	}
	return d, nil
}

// Decode does the work of connector.Chunk.Decode. Columns of Host.Omit come out
// NULL, for the connector to replace. The rows of a keyed table in a format
// without changes are inserts at their records' times.
func (d *TableDecoder) Decode(records []Record, meta Metadata, b *vector.Batch) {
	d.decoder.Decode(records, b)
	if bind := d.binding; !bind.format.Changes && len(bind.table.Key) > 0 {
		for _, r := range b.Records {
			b.Changes = append(b.Changes, vector.Change{Time: records[r].Time})
		}
	}
	decoded := len(b.Cols)
	for i, column := range d.read {
		if d.from[i] >= 0 {
			b.Cols = append(b.Cols, b.Cols[d.from[i]])
		} else {
			d.fill(column, meta, b)
		}
	}
	b.Cols = slices.Delete(b.Cols, 0, decoded)
	if d.moved {
		d.renumberUnchanged(b.Changes)
	}
	if len(b.Failures) > 0 {
		b.DropFailed()
		slices.SortStableFunc(b.Rejects, func(x, y vector.Reject) int { return int(x.Record - y.Record) })
		b.Rejects = slices.CompactFunc(b.Rejects, func(x, y vector.Reject) bool { return x.Record == y.Record })
	}
}

// renumberUnchanged turns marks on the decoder's columns into marks on the
// batch's. A decoder may share a bitmap among rows and batches, so none is changed.
func (d *TableDecoder) renumberUnchanged(changes []vector.Change) {
	var last, renumbered *vector.Bitmap
	for row := range changes {
		c := &changes[row]
		if c.Unchanged == nil {
			continue
		}
		if c.Unchanged != last {
			last, renumbered = c.Unchanged, nil
			for i, from := range d.from {
				if from >= 0 && last.Get(from) {
					renumbered = cmp.Or(renumbered, new(vector.Bitmap))
					renumbered.Set(i)
				}
			}
		}
		c.Unchanged = renumbered
	}
}

// fill adds a column that the format does not give.
func (d *TableDecoder) fill(column int, meta Metadata, b *vector.Batch) {
	c, key := &d.binding.table.Columns[column], d.binding.places[column].key
	v := b.AddColumn(c.Type)
	for row, record := range b.Records {
		if key < 0 || b.Kind(row) == vector.Truncate {
			v.AppendNull()
		} else if err := AppendMetadata(v, c, d.binding.host.Metadata[key].Type, meta.Metadata(key, record)); err != nil {
			b.Fail(row, err)
		}
	}
}

// TableEncoder encodes the rows that a sink is given.
type TableEncoder struct {
	encoder Encoder
	from    []int // for each of the encoder's columns, its place in a batch
}

// NewEncoder refuses a format that is only read, and a metadata column that is
// neither writable nor virtual.
func (b *Binding) NewEncoder() (*TableEncoder, error) {
	if b.format.NewEncoder == nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "format '%s' can be read but not written", b.format.Name)
	}
	e, spec := new(TableEncoder), b.spec
	spec.Columns, spec.Key = nil, nil
	for i, c := range b.table.Columns {
		switch p := b.places[i]; {
		case c.Virtual:
		case c.Metadata != "" && (p.key < 0 || !b.host.Metadata[p.key].Writable):
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "metadata '%s' of column %q cannot be written", c.Metadata, c.Name).
				Hint("Declare the column VIRTUAL.")
		case p.field >= 0:
			spec.Columns, e.from = append(spec.Columns, c), append(e.from, b.Written(i))
		}
	}
	for _, k := range b.table.Key {
		if at := slices.Index(e.from, b.Written(k)); at >= 0 && !b.table.Columns[k].Virtual {
			spec.Key = append(spec.Key, at)
		}
	}
	var err error
	if e.encoder, err = b.format.NewEncoder(spec); err != nil {
		return nil, err
	}
	return e, nil
}

// Written returns where a column that is not virtual lies in a sink's batches.
func (b *Binding) Written(column int) int {
	at := 0
	for _, c := range b.table.Columns[:column] {
		if !c.Virtual {
			at++
		}
	}
	return at
}

// Encode is Encoder.Encode over b.Cols, which are the table's writable columns
// and are left as they are.
func (e *TableEncoder) Encode(b *vector.Batch, suffix string) *vector.Vector {
	n := len(b.Cols)
	for _, i := range e.from {
		b.Cols = append(b.Cols, b.Cols[i])
	}
	cols := b.Cols[n:]
	b.Cols = b.Cols[:n]
	return e.encoder.Encode(b, cols, suffix)
}
