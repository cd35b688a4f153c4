package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	ice "github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// parquetReader reads some fields of a file, holding a page of each at a time.
type parquetReader struct {
	object  *object
	file    *file.Reader
	data    *dataFile
	nodes   []*node
	columns []*column
	// row is the next row of the file, and left the rest of its row group.
	row, left int64
	nextGroup int
}

// node is a field as one file has it.
type node struct {
	field
	// columns are the leaves below it. With none, the file lacks the field, and it is constant.
	columns  []*column
	constant types.Value
	inside   []*node
	// witness tells if a struct is NULL when none of its wanted fields is in the file.
	witness *column
	// def is the level at which it is not NULL, and rep the depth of the lists around it.
	def, rep int16
}

func (c *connection) openParquet(ctx context.Context, m *metadata, data *dataFile, fields []field) (*parquetReader, error) {
	if data.format != ice.ParquetFile {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s is in the format %s, and only Parquet is supported", data.path, data.format)
	}
	o, err := c.files.open(ctx, data.path)
	if err != nil {
		return nil, err
	}
	r := &parquetReader{object: o, data: data}
	err = r.guarded(func() (err error) {
		properties := parquet.NewReaderProperties(nil)
		properties.BufferedStreamEnabled, properties.BufferSize = true, 64<<10
		if o.closer == nil {
			properties.BufferSize = int64(min(4<<20, 64<<20/max(1, len(fields))))
		}
		if r.file, err = file.NewParquetReader(io.NewSectionReader(o, 0, data.size), file.WithReadProps(properties)); err != nil {
			return err
		}
		if r.file.NumRows() != data.rows {
			return sqlerr.New(sqlerr.DataCorrupted, "%s has %d rows, and its manifest says %d", data.path, r.file.NumRows(), data.rows)
		}
		var mapping []ice.MappedField
		root := r.file.MetaData().Schema.Root()
		if root.NumFields() > 0 && root.Field(0).FieldID() < 0 {
			if err := json.Unmarshal([]byte(m.Properties["schema.name-mapping.default"]), &mapping); err != nil {
				return sqlerr.New(sqlerr.BadFileFormat, "%s has no field ids, and the table has no valid name mapping", data.path)
			}
		}
		r.nodes, err = r.match(fields, root, mapping, 0, 0)
		return err
	})
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *parquetReader) guarded(decode func() error) error {
	err := decoding(r.data.path, decode)
	if failure := r.object.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

// match finds fields among the children of a group, which has the given levels.
func (r *parquetReader) match(fields []field, group *schema.GroupNode, mapping []ice.MappedField, def, rep int16) (nodes []*node, err error) {
	for _, f := range fields {
		n := &node{field: f, constant: r.data.constant(f.id), def: def, rep: rep}
		for i := range group.NumFields() {
			child, id, inner := group.Field(i), int(group.Field(i).FieldID()), []ice.MappedField(nil)
			for _, mapped := range mapping {
				if mapped.FieldID != nil && (slices.Contains(mapped.Names, child.Name()) || group.NumFields() == 1 &&
					group.RepetitionType() == parquet.Repetitions.Repeated) {
					id, inner = *mapped.FieldID, mapped.Fields
				}
			}
			if id == f.id {
				if err := r.attach(n, child, inner); err != nil {
					return nil, err
				}
				break
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (r *parquetReader) attach(n *node, stored schema.Node, mapping []ice.MappedField) (err error) {
	mismatch := sqlerr.New(sqlerr.DatatypeMismatch, "column %q of %s cannot be read as %s", n.path, r.data.path, n.typ).
		Hint("If the Iceberg column was widened, declare it with the new type.")
	if stored.RepetitionType() == parquet.Repetitions.Optional {
		n.def++
	}
	group, nested := stored.(*schema.GroupNode)
	if nested != n.typ.IsNested() || stored.RepetitionType() == parquet.Repetitions.Repeated {
		return mismatch
	} else if !nested {
		if n.columns = []*column{r.addColumn(stored, n.typ)}; !readable(n.columns[0].desc, n.typ) {
			return mismatch
		}
		return nil
	}
	def, rep := n.def, n.rep
	if n.typ.Kind != types.Row {
		if group, nested = group.Field(0).(*schema.GroupNode); !nested || group.RepetitionType() != parquet.Repetitions.Repeated {
			return mismatch
		}
		def, rep = def+1, rep+1
	}
	if n.inside, err = r.match(n.parts, group, mapping, def, rep); err != nil {
		return err
	}
	for _, part := range n.inside {
		if n.columns = append(n.columns, part.columns...); len(part.columns) == 0 && n.typ.Kind != types.Row {
			return mismatch
		}
	}
	if len(n.columns) == 0 {
		for stored.Type() == schema.Group {
			stored = stored.(*schema.GroupNode).Field(0)
		}
		n.witness = r.addColumn(stored, types.Of(types.Bytea))
		switch n.witness.desc.PhysicalType() {
		case parquet.Types.Float, parquet.Types.Double:
			n.witness.typ = types.Of(types.Float8)
		case parquet.Types.Boolean, parquet.Types.Int32, parquet.Types.Int64, parquet.Types.Int96:
			n.witness.typ = types.Of(types.Int8)
		}
		n.columns = []*column{n.witness}
	}
	return nil
}

func (r *parquetReader) addColumn(stored schema.Node, t types.Type) *column {
	for i, desc := range r.file.MetaData().Schema.Columns() {
		if desc.SchemaNode() == stored {
			r.columns = append(r.columns, &column{index: i, desc: desc, typ: t, values: vector.New(t)})
		}
	}
	return r.columns[len(r.columns)-1]
}

// seek skips the row groups before a row. It leaves r.row at or before it.
func (r *parquetReader) seek(row int64) error {
	return r.guarded(func() error {
		for ; r.nextGroup < r.file.NumRowGroups() && r.row+r.file.RowGroup(r.nextGroup).NumRows() <= row; r.nextGroup++ {
			r.row += r.file.RowGroup(r.nextGroup).NumRows()
		}
		return nil
	})
}

// read replaces b with up to limit rows. It gives none only at the end of the file.
func (r *parquetReader) read(limit int, b *vector.Batch) error {
	b.Reset()
	return r.guarded(func() error {
		for ; r.left <= 0 && r.row < r.data.rows; r.nextGroup++ {
			group := r.file.RowGroup(r.nextGroup)
			r.left = group.NumRows()
			for _, c := range r.columns {
				if r.left == 0 {
					break
				}
				if err := c.open(group); err != nil {
					return err
				}
			}
		}
		b.Len = int(min(int64(limit), r.left))
		r.row, r.left = r.row+int64(b.Len), r.left-int64(b.Len)
		// Fields share nothing, and decompressing them is most of the cost of a row.
		var fields errgroup.Group
		for _, n := range r.nodes {
			v := b.AddColumn(n.typ)
			fields.Go(func() error { return decoding(r.data.path, func() error { return n.read(b.Len, v) }) })
		}
		return fields.Wait()
	})
}

func (n *node) read(rows int, v *vector.Vector) error {
	if len(n.columns) > 0 && !n.typ.IsNested() {
		return n.columns[0].read(rows, v)
	}
	for range rows {
		if len(n.columns) == 0 {
			v.Append(n.constant)
		} else if n.skipBelow(n.def) {
			v.AppendNull()
		} else {
			v.Data = n.appendItems(v.Data)
			v.EndBytes()
		}
	}
	for _, c := range n.columns {
		if c.err != nil {
			return c.err
		}
	}
	return nil
}

// skipBelow consumes the next value if it is not defined as far as def.
func (n *node) skipBelow(def int16) bool {
	if n.columns[0].level() >= def {
		return false
	}
	for _, c := range n.columns {
		c.take()
	}
	return true
}

// appendItems appends the items of the next value of a nested field, which is not NULL.
func (n *node) appendItems(dst []byte) []byte {
	list := n.typ.Kind != types.Row
	if list && n.skipBelow(n.def+1) {
		return dst
	}
	for more := n.witness != nil; more; more = n.witness.continues(n.rep + 1) {
		n.witness.take()
	}
	for more := true; more; more = list && n.columns[0].continues(n.rep+1) {
		for _, part := range n.inside {
			switch {
			case len(part.columns) == 0:
				dst = types.AppendItem(dst, part.typ, part.constant)
			case !part.typ.IsNested():
				dst = types.AppendItem(dst, part.typ, part.columns[0].take())
			case part.skipBelow(part.def):
				dst = types.AppendNullItem(dst)
			default:
				opened, start := types.OpenItem(dst)
				dst = types.CloseItem(part.appendItems(opened), start)
			}
		}
	}
	return dst
}

func (r *parquetReader) close() {
	for _, c := range r.columns {
		c.close()
	}
	r.object.close()
}

// scan calls visit with each batch of a file's rows.
func (c *connection) scan(ctx context.Context, m *metadata, data *dataFile, fields []field, visit func(*vector.Batch)) error {
	r, err := c.openParquet(ctx, m, data, fields)
	if err != nil {
		return err
	}
	defer r.close()
	var b vector.Batch
	for r.row < data.rows {
		if err := cmp.Or(ctx.Err(), r.read(4096, &b)); err != nil {
			return err
		}
		visit(&b)
	}
	return nil
}
