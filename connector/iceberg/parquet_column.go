package iceberg

import (
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// column reads one leaf column of a Parquet file.
type column struct {
	index int
	desc  *schema.Column
	typ   types.Type
	// page appends up to n entries of the present page: their levels to def and
	// rep, and the values of those that have one to a vector. Made by open.
	page  func(n int, def, rep []int16, to *vector.Vector) (int, error)
	chunk file.ColumnChunkReader

	// A column inside a nested one is taken an entry at a time, from these.
	def, rep     []int16
	values       *vector.Vector
	entry, value int
	err          error
}

// pageReader is what Arrow's typed column readers have in common.
type pageReader[T any] interface {
	ReadBatchInPage(n int64, values []T, def, rep []int16) (int64, int, error)
}

func pages[T any](r pageReader[T], put func(*vector.Vector, []T)) func(int, []int16, []int16, *vector.Vector) (int, error) {
	var scratch []T
	return func(n int, def, rep []int16, to *vector.Vector) (int, error) {
		scratch = slices.Grow(scratch[:0], n)[:n]
		entries, values, err := r.ReadBatchInPage(int64(n), scratch, def, rep)
		put(to, scratch[:values])
		return int(entries), err
	}
}

func putInts[T int32 | int64](v *vector.Vector, values []T) {
	base := v.Len()
	if v.Resize(base + len(values)); v.Type.Layout() == types.WideLayout {
		for i, x := range values {
			v.Wides[base+i] = types.WideOf(int64(x))
		}
		return
	}
	out := v.Ints[base:]
	for i, x := range values {
		out[i] = int64(x)
	}
}

func putFloats[T float32 | float64](v *vector.Vector, values []T) {
	for _, x := range values {
		v.Floats = append(v.Floats, float64(x))
	}
}

func putBools(v *vector.Vector, values []bool) {
	for _, x := range values {
		bit := int64(0)
		if x {
			bit = 1
		}
		v.Ints = append(v.Ints, bit)
	}
}

func putBytes[T ~[]byte](v *vector.Vector, values []T) {
	switch v.Type.Layout() {
	case types.WideLayout:
		for _, x := range values {
			v.Wides = append(v.Wides, wideFromBytes(x))
		}
	case types.IntLayout:
		for _, x := range values {
			v.Ints = append(v.Ints, narrowed(wideFromBytes(x)))
		}
	default:
		for _, x := range values {
			v.AppendBytes(x)
		}
	}
}

// putInt96 reads the timestamps of files that came from Hive: nanoseconds of a Julian day.
func putInt96(v *vector.Vector, values []parquet.Int96) {
	const julianEpoch, day = 2440588, 86400e6
	for _, x := range values {
		v.Ints = append(v.Ints, (int64(binary.LittleEndian.Uint32(x[8:]))-julianEpoch)*day+int64(binary.LittleEndian.Uint64(x[:]))/1000)
	}
}

// putTimes is putInts for a column whose unit may not be the microsecond.
func putTimes[T int32 | int64](desc *schema.Column) func(*vector.Vector, []T) {
	timed, ok := desc.LogicalType().(interface{ TimeUnit() schema.TimeUnitType })
	if !ok || timed.TimeUnit() == schema.TimeUnitMicros {
		return putInts[T]
	}
	millis := timed.TimeUnit() == schema.TimeUnitMillis
	return func(v *vector.Vector, values []T) {
		for _, value := range values {
			x := int64(value)
			if millis {
				x = min(max(x, math.MinInt64/1000), math.MaxInt64/1000) * 1000
			} else if x /= 1000; value%1000 < 0 {
				x--
			}
			v.Ints = append(v.Ints, x)
		}
	}
}

// readable reports whether a Parquet column can fill a vector of type t.
func readable(desc *schema.Column, t types.Type) bool {
	if decimal, ok := desc.LogicalType().(schema.DecimalLogicalType); ok || t.Kind == types.Decimal {
		return ok && t.Kind == types.Decimal && decimal.Scale() == t.Scale
	}
	switch desc.PhysicalType() {
	case parquet.Types.Boolean:
		return t.Kind == types.Bool
	case parquet.Types.Int32, parquet.Types.Int64:
		return t.Layout() == types.IntLayout && t.Kind != types.Bool
	case parquet.Types.Int96:
		return t.IsTimestamp()
	case parquet.Types.Float:
		return t.Layout() == types.FloatLayout
	case parquet.Types.Double:
		return t.Kind == types.Float8
	}
	return t.Layout() == types.BytesLayout && !t.IsNested() && (t.Kind != types.UUID || desc.TypeLength() == 16)
}

// open moves to the start of a row group.
func (c *column) open(group *file.RowGroupReader) (err error) {
	c.close()
	if c.chunk, err = group.Column(c.index); err != nil {
		return err
	}
	c.def, c.entry = c.def[:0], 0
	switch r := c.chunk.(type) {
	case *file.BooleanColumnChunkReader:
		c.page = pages(r, putBools)
	case *file.Int32ColumnChunkReader:
		c.page = pages(r, putTimes[int32](c.desc))
	case *file.Int64ColumnChunkReader:
		c.page = pages(r, putTimes[int64](c.desc))
	case *file.Int96ColumnChunkReader:
		c.page = pages(r, putInt96)
	case *file.Float32ColumnChunkReader:
		c.page = pages(r, putFloats[float32])
	case *file.Float64ColumnChunkReader:
		c.page = pages(r, putFloats[float64])
	case *file.ByteArrayColumnChunkReader:
		c.page = pages(r, putBytes[parquet.ByteArray])
	case *file.FixedLenByteArrayColumnChunkReader:
		c.page = pages(r, putBytes[parquet.FixedLenByteArray])
	}
	return nil
}

func (c *column) close() {
	if c.chunk != nil {
		_ = c.chunk.Close() // It only gives back memory.
		c.chunk = nil
	}
}

// read fills v, which is empty, with the next n rows of a column that is not repeated.
func (c *column) read(n int, v *vector.Vector) error {
	c.def = slices.Grow(c.def[:0], n)[:n]
	for done := 0; done < n; {
		got, err := c.page(n-done, c.def[done:], nil, v)
		if done += got; got == 0 || err != nil {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	if v.Len() < n {
		spread(v, c.def, c.desc.MaxDefinitionLevel())
	}
	return nil
}

// spread moves the values of v to the rows whose level is present, and makes the others NULL.
func spread(v *vector.Vector, def []int16, present int16) {
	dense := v.Len()
	for row, level := range def {
		if level != present {
			v.Nulls.Set(row)
		}
	}
	if v.Type.Layout() == types.BytesLayout {
		v.Offsets = slices.Grow(v.Offsets, len(def)-dense)[:len(def)+1]
		for row := len(def); row > dense; row-- {
			if v.Offsets[row] = v.Offsets[dense]; def[row-1] == present {
				dense--
			}
		}
		return
	}
	v.Resize(len(def))
	spreadFixed(v.Ints, dense, def, present)
	spreadFixed(v.Floats, dense, def, present)
	spreadFixed(v.Wides, dense, def, present)
}

func spreadFixed[T any](values []T, dense int, def []int16, present int16) {
	var zero T
	for row := len(values) - 1; row >= dense; row-- {
		if values[row] = zero; def[row] == present {
			dense--
			values[row] = values[dense]
		}
	}
}

// more reports whether the row group has another entry, whose levels are then at c.entry.
func (c *column) more() bool {
	if c.entry < len(c.def) {
		return true
	}
	const n = 1024
	c.def, c.rep, c.entry, c.value = slices.Grow(c.def[:0], n)[:n], slices.Grow(c.rep[:0], n)[:n], 0, 0
	c.values.Reset(c.typ)
	got, err := c.page(n, c.def, c.rep, c.values)
	c.def, c.err = c.def[:got], cmp.Or(c.err, err)
	return got > 0
}

// level returns the definition level of the next entry, which must exist.
func (c *column) level() int16 {
	if !c.more() {
		c.err = cmp.Or(c.err, io.ErrUnexpectedEOF)
		return -1
	}
	return c.def[c.entry]
}

// continues reports whether the next entry repeats a list at least as deep as rep.
func (c *column) continues(rep int16) bool { return c.more() && c.rep[c.entry] >= rep }

// take consumes an entry. Its bytes are borrowed until the next call.
func (c *column) take() types.Value {
	present := c.level() == c.desc.MaxDefinitionLevel()
	if c.entry++; !present {
		return types.Null
	}
	c.value++
	return c.values.Value(c.value - 1)
}
