package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const (
	rowGroupRows = 1 << 20
	// dictionarySize is where a column gives up its dictionary. A larger one misses the cache at each row.
	dictionarySize = 128 << 10
)

// codecOf returns the compression that a table asks for, or else one that is quick to read.
func codecOf(m *metadata) compress.Compression {
	switch strings.ToLower(m.Properties["write.parquet.compression-codec"]) {
	case "zstd":
		return compress.Codecs.Zstd
	case "gzip":
		return compress.Codecs.Gzip
	case "uncompressed":
		return compress.Codecs.Uncompressed
	}
	return compress.Codecs.Snappy
}

// shredder takes the values of a field apart into the levels and values of its leaf columns.
type shredder struct {
	typ      types.Type
	optional bool
	inside   []*shredder
	// leaves are the shredders below it that have none inside, which use the rest.
	leaves   []*shredder
	def, rep []int16
	values   *vector.Vector
}

// newShredder also returns the field's part of the Parquet schema.
func newShredder(f field, stored ice.NestedField) (*shredder, schema.Node, error) {
	s, repetition, id := &shredder{typ: f.typ, optional: !stored.Required}, parquet.Repetitions.Required, int32(f.id)
	if s.optional {
		repetition = parquet.Repetitions.Optional
	}
	if !f.typ.IsNested() {
		s.leaves, s.values = []*shredder{s}, vector.New(f.typ)
		physical, logical, size := parquetType(stored.Type)
		node, err := schema.NewPrimitiveNodeLogical(stored.Name, repetition, logical, physical, size, id)
		return s, node, err
	}
	var nodes schema.FieldList
	for _, part := range f.parts {
		inside, node, err := newShredder(part, byID(partsOf(stored.Type, f.typ.Kind), part.id))
		if err != nil {
			return nil, nil, err
		}
		s.inside, s.leaves, nodes = append(s.inside, inside), append(s.leaves, inside.leaves...), append(nodes, node)
	}
	if f.typ.Kind == types.Row {
		node, err := schema.NewGroupNode(stored.Name, repetition, nodes, id)
		return s, node, err
	}
	name, logical := "list", schema.NewListLogicalType()
	if f.typ.Kind == types.Map {
		name, logical = "key_value", schema.MapLogicalType{}
	}
	repeated, err := schema.NewGroupNode(name, parquet.Repetitions.Repeated, nodes, -1)
	if err != nil {
		return nil, nil, err
	}
	node, err := schema.NewGroupNodeLogical(stored.Name, repetition, schema.FieldList{repeated}, logical, id)
	return s, node, err
}

func byID(fields []ice.NestedField, id int) ice.NestedField {
	return fields[slices.IndexFunc(fields, func(f ice.NestedField) bool { return f.ID == id })]
}

func parquetType(stored ice.Type) (physical parquet.Type, logical schema.LogicalType, size int) {
	plain := schema.NoLogicalType{}
	switch t := natural(stored); t.Kind {
	case types.Bool:
		return parquet.Types.Boolean, plain, -1
	case types.Int4:
		return parquet.Types.Int32, plain, -1
	case types.Int8:
		return parquet.Types.Int64, plain, -1
	case types.Float4:
		return parquet.Types.Float, plain, -1
	case types.Float8:
		return parquet.Types.Double, plain, -1
	case types.Date:
		return parquet.Types.Int32, schema.DateLogicalType{}, -1
	case types.Time:
		return parquet.Types.Int64, schema.NewTimeLogicalType(false, schema.TimeUnitMicros), -1
	case types.Timestamp, types.Timestamptz:
		return parquet.Types.Int64, schema.NewTimestampLogicalType(t.Kind == types.Timestamptz, schema.TimeUnitMicros), -1
	case types.Text:
		return parquet.Types.ByteArray, schema.StringLogicalType{}, -1
	case types.UUID:
		return parquet.Types.FixedLenByteArray, schema.UUIDLogicalType{}, 16
	case types.Decimal:
		if logical = schema.NewDecimalLogicalType(t.Precision, t.Scale); t.Precision <= 9 {
			return parquet.Types.Int32, logical, -1
		} else if t.Precision <= types.MaxNarrowPrecision {
			return parquet.Types.Int64, logical, -1
		}
		return parquet.Types.FixedLenByteArray, logical, types.WidePow10(t.Precision).Big().BitLen()/8 + 1
	}
	return parquet.Types.ByteArray, plain, -1
}

// add takes a value whose parent is defined to the level def, inside depth lists, of which it repeats the rep'th.
func (s *shredder) add(v types.Value, def, rep, depth int16) {
	if s.optional && !v.Null {
		def++
	}
	items := types.Items(v.Bytes)
	switch {
	case v.Null, s.inside != nil && s.typ.Kind != types.Row && !items.More():
		for _, leaf := range s.leaves {
			leaf.def, leaf.rep = append(leaf.def, def), append(leaf.rep, rep)
		}
	case s.inside == nil:
		s.def, s.rep = append(s.def, def), append(s.rep, rep)
		s.values.Append(v)
	case s.typ.Kind == types.Row:
		for _, part := range s.inside {
			part.add(items.Next(part.typ), def, rep, depth)
		}
	default:
		for ; items.More(); rep = depth + 1 {
			for _, part := range s.inside {
				part.add(items.Next(part.typ), def+1, rep, depth+1)
			}
		}
	}
}

func each[T any](n int, value func(int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// flush writes a leaf's column of a row group, and empties it.
func (s *shredder) flush(to file.ColumnChunkWriter) (err error) {
	v, n := s.values, s.values.Len()
	switch w := to.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = w.WriteBatch(each(n, func(i int) bool { return v.Ints[i] != 0 }), s.def, s.rep)
	case *file.Int32ColumnChunkWriter:
		_, err = w.WriteBatch(each(n, func(i int) int32 { return int32(v.Ints[i]) }), s.def, s.rep)
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(v.Ints, s.def, s.rep)
	case *file.Float32ColumnChunkWriter:
		_, err = w.WriteBatch(each(n, func(i int) float32 { return float32(v.Floats[i]) }), s.def, s.rep)
	case *file.Float64ColumnChunkWriter:
		_, err = w.WriteBatch(v.Floats, s.def, s.rep)
	case *file.ByteArrayColumnChunkWriter:
		_, err = w.WriteBatch(each(n, func(i int) parquet.ByteArray { return v.Bytes(i) }), s.def, s.rep)
	case *file.FixedLenByteArrayColumnChunkWriter:
		_, err = w.WriteBatch(each(n, func(i int) parquet.FixedLenByteArray {
			if s.typ.Kind == types.UUID {
				return v.Bytes(i)
			}
			x := wideOf(s.typ, v.Value(i))
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(x.Hi)), x.Lo)[16-w.Descr().TypeLength():]
		}), s.def, s.rep)
	}
	err = errors.Join(err, to.Close())
	s.def, s.rep = s.def[:0], s.rep[:0]
	v.Reset(s.typ)
	return err
}

// encodeParquet returns a file of some rows of cols, which are the given fields among those stored.
func encodeParquet(codec compress.Compression, fields []field, stored []ice.NestedField, cols []*vector.Vector, rows []int32) ([]byte, error) {
	var shredders []*shredder
	var nodes schema.FieldList
	for _, f := range fields {
		s, node, err := newShredder(f, byID(stored, f.id))
		if err != nil {
			return nil, err
		}
		shredders, nodes = append(shredders, s), append(nodes, node)
	}
	root, err := schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(codec), parquet.WithDictionaryPageSizeLimit(dictionarySize))
	w, err := file.NewParquetWriterWithError(&out, root, file.WithWriterProps(properties))
	if err != nil {
		return nil, err
	}
	for rows := range slices.Chunk(rows, rowGroupRows) {
		group, err := w.AppendRowGroupChecked()
		if err != nil {
			return nil, err
		}
		for i, s := range shredders {
			for _, row := range rows {
				s.add(cols[i].Value(int(row)), 0, 0, 0)
			}
			for _, leaf := range s.leaves {
				column, err := group.NextColumn()
				if err == nil {
					err = leaf.flush(column)
				}
				if err != nil {
					return nil, err
				}
			}
		}
		if err := group.Close(); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

// longestBound keeps long values out of manifests.
const longestBound = 64

// addStatistics records the counts and bounds by which readers skip a file.
func addStatistics(to *ice.DataFileBuilder, fields []field, stored []ice.NestedField, cols []*vector.Vector, rows []int32) error {
	counts, nulls, lower, upper := map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for i, f := range fields {
		if f.typ.IsNested() {
			continue
		}
		order, low, high, missing, bounded := f.typ, types.Null, types.Null, int64(0), f.typ.Kind != types.UUID
		if order.Kind == types.JSONB {
			order = types.Of(types.Text)
		}
		for _, row := range rows {
			switch v := cols[i].Value(int(row)); {
			case v.Null:
				missing++
			case math.IsNaN(v.Float), order.Layout() == types.FloatLayout && v.Float == 0: // Iceberg orders these its own way.
				bounded = false
			case low.Null:
				low, high = v, v
			case types.Compare(order, v, high) > 0:
				high = v
			case types.Compare(order, v, low) < 0:
				low = v
			}
		}
		counts[f.id], nulls[f.id] = int64(len(rows)), missing
		if bounded && !low.Null && max(len(low.Bytes), len(high.Bytes)) <= longestBound {
			var lowErr, highErr error
			t := byID(stored, f.id).Type
			lower[f.id], lowErr = literal(t, f.typ, low).MarshalBinary()
			upper[f.id], highErr = literal(t, f.typ, high).MarshalBinary()
			if err := cmp.Or(lowErr, highErr); err != nil {
				return err
			}
		}
	}
	to.ValueCounts(counts).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper)
	return nil
}
