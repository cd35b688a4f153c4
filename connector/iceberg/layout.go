package iceberg

import (
	"context"
	"slices"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// layout is how the declared columns are written to one version of the table.
type layout struct {
	*connection
	m      *metadata
	schema *ice.Schema
	fields []field
	// rows partitions the data files, and keys the equality deletes.
	rows, keys partitioner
}

func (c *connection) layout(m *metadata) (l *layout, err error) {
	if m.FormatVersion != 2 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s is in version %d of Iceberg's format, and only version 2 can be written", c.table, m.FormatVersion)
	}
	l = &layout{connection: c, m: m, schema: m.schema(m.SchemaID)}
	if l.fields, err = (binder{table: c.table, m: m, ids: map[string]int{}, writing: true}).bind("", c.declared(), l.schema.Fields()); err != nil {
		return nil, err
	}
	if err := c.checkRequired(l.fields, l.schema.Fields(), func(i int) bool { return c.Columns[i].NotNull || slices.Contains(c.Key, i) }); err != nil {
		return nil, err
	}
	if l.rows, err = newPartitioner(m, m.spec(m.SpecID), l.fields); err != nil || !c.keyed() {
		return l, err
	}
	for i := range m.Specs {
		if reachesKey(m, &m.Specs[i], idsOf(pick(l.fields, c.Key))) {
			l.keys, err = newPartitioner(m, &m.Specs[i], l.fields)
			return l, err
		}
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "upserts into %s would miss a key's rows in other partitions", c.table).
		Hint("The table needs one partition spec, over columns of the primary key, or an unpartitioned spec among its own.")
}

// checkRequired refuses a required field for which a row may have no value.
func (t *table) checkRequired(fields []field, stored []ice.NestedField, neverNull func(int) bool) error {
	for _, s := range stored {
		i := slices.IndexFunc(fields, func(f field) bool { return f.id == s.ID })
		if s.Required && (i < 0 || !neverNull(i)) {
			return sqlerr.New(sqlerr.NotNullViolation, "field %q of the Iceberg table %s is required, and could be written as NULL", s.Name, t).
				Hint("Declare the column, as NOT NULL. A field inside a column has to be optional.")
		}
		if i >= 0 {
			kind := fields[i].typ.Kind
			if err := t.checkRequired(fields[i].parts, partsOf(s.Type, kind), func(i int) bool { return kind == types.Map && i == 0 }); err != nil {
				return err
			}
		}
	}
	return nil
}

// write stores a batch of changes as files that no snapshot names yet. An
// upsert deletes every key that it touches, and writes the last row of each.
// With an error it returns the files that it did store.
func (l *layout) write(ctx context.Context, b *vector.Batch) (written []ice.DataFile, err error) {
	rows := vector.Span(0, b.Len)
	if l.keyed() {
		key, seen, last := []byte(nil), map[string]struct{}{}, []int32(nil)
		keyCols := pick(b.Cols, l.Key)
		for _, row := range slices.Backward(rows) {
			key = appendKey(key[:0], keyCols, int(row))
			if _, ok := seen[string(key)]; !ok {
				seen[string(key)], last = struct{}{}, append(last, row)
			}
		}
		slices.Reverse(last)
		for _, part := range l.keys.divide(b.Cols, last) {
			f, err := l.writeFile(ctx, ice.EntryContentEqDeletes, l.keys.spec, part, pick(l.fields, l.Key), keyCols)
			if err != nil {
				return written, err
			}
			written = append(written, f)
		}
		rows = slices.DeleteFunc(last, func(row int32) bool { return b.Kind(int(row)).Removes() })
	}
	for _, part := range l.rows.divide(b.Cols, rows) {
		f, err := l.writeFile(ctx, ice.EntryContentData, l.rows.spec, part, l.fields, b.Cols)
		if err != nil {
			return written, err
		}
		written = append(written, f)
	}
	return written, nil
}

func (l *layout) writeFile(ctx context.Context, content ice.ManifestEntryContent, spec *ice.PartitionSpec, part *partition,
	fields []field, cols []*vector.Vector,
) (ice.DataFile, error) {
	data, err := encodeParquet(codecOf(l.m), fields, l.schema.Fields(), cols, part.rows)
	if err != nil {
		return nil, err
	}
	path := under(l.m.folder("data"), uuid.NewString()+".parquet")
	entry, err := ice.NewDataFileBuilder(*spec, content, path, ice.ParquetFile, part.values, nil, nil, int64(len(part.rows)), int64(len(data)))
	if err != nil {
		return nil, err
	}
	if content == ice.EntryContentEqDeletes {
		entry.EqualityFieldIDs(idsOf(fields))
	}
	if err := addStatistics(entry, fields, l.schema.Fields(), cols, part.rows); err != nil {
		return nil, err
	}
	return entry.Build(), l.files.create(ctx, path, data)
}
