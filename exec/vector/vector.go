// Package vector holds rows as typed columns, and encodes them for state.
package vector

import (
	"slices"

	"github.com/asofdb/asof/sql/types"
)

// Vector is one column of a batch. Of its slices, only those of its type's
// layout are in use. A NULL row has a slot too, whose content means nothing.
type Vector struct {
	Type   types.Type
	Nulls  Bitmap
	Ints   []int64
	Floats []float64
	Wides  []types.Wide
	// Row i of the bytes layout is Data[Offsets[i]:Offsets[i+1]].
	Offsets []uint32
	Data    []byte
}

// New returns an empty vector. Code that runs per batch uses Batch.NewVector.
func New(t types.Type) *Vector {
	v := new(Vector)
	v.Reset(t)
	return v
}

// Reset empties v and gives it a type, keeping its memory.
func (v *Vector) Reset(t types.Type) {
	v.Type, v.Nulls = t, v.Nulls[:0]
	v.Ints, v.Floats, v.Wides = v.Ints[:0], v.Floats[:0], v.Wides[:0]
	v.Offsets, v.Data = append(v.Offsets[:0], 0), v.Data[:0]
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	return len(v.Ints) + len(v.Floats) + len(v.Wides) + len(v.Offsets) - 1
}

// Size returns about how many bytes the rows take.
func (v *Vector) Size() int {
	return 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Wides) + 4*len(v.Offsets) + len(v.Data)
}

// Resize gives a fixed-width vector n rows. New ones hold leftovers until set.
func (v *Vector) Resize(n int) {
	switch v.Type.Layout() {
	case types.IntLayout:
		v.Ints = resize(v.Ints, n)
	case types.FloatLayout:
		v.Floats = resize(v.Floats, n)
	case types.WideLayout:
		v.Wides = resize(v.Wides, n)
	case types.BytesLayout:
		panic("vector: Resize of a variable-width vector")
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s, max(0, n-len(s)))[:n] }

// Truncate drops the rows from n on, and any bytes not yet closed by EndBytes.
func (v *Vector) Truncate(n int) {
	v.Nulls.Truncate(n)
	if v.Type.Layout() != types.BytesLayout {
		v.Resize(n)
		return
	}
	v.Offsets = v.Offsets[:n+1]
	v.Data = v.Data[:v.Offsets[n]]
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls.Get(i) }

// Bytes returns row i of the bytes layout, borrowed from v.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]] }

// AppendBytes adds a row to the bytes layout.
func (v *Vector) AppendBytes(b []byte) {
	v.Data = append(v.Data, b...)
	v.EndBytes()
}

// EndBytes makes a row of what was appended to Data since the last row.
func (v *Vector) EndBytes() { v.Offsets = append(v.Offsets, uint32(len(v.Data))) }

// AppendNull adds a NULL row.
func (v *Vector) AppendNull() { v.Append(types.Null) }

// Append adds a row.
func (v *Vector) Append(x types.Value) {
	if x.Null {
		v.Nulls.Set(v.Len())
	}
	switch v.Type.Layout() {
	case types.IntLayout:
		v.Ints = append(v.Ints, x.Int)
	case types.FloatLayout:
		v.Floats = append(v.Floats, x.Float)
	case types.WideLayout:
		v.Wides = append(v.Wides, x.Wide)
	case types.BytesLayout:
		v.AppendBytes(x.Bytes)
	}
}

// Value returns row i. Its bytes are borrowed from v.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return types.Null
	}
	switch v.Type.Layout() {
	case types.IntLayout:
		return types.Value{Int: v.Ints[i]}
	case types.FloatLayout:
		return types.Value{Float: v.Floats[i]}
	case types.WideLayout:
		return types.Value{Wide: v.Wides[i]}
	default:
		return types.Value{Bytes: v.Bytes(i)}
	}
}

// Gather appends the given rows of src, which has v's layout and is not v.
func (v *Vector) Gather(src *Vector, rows []int32) {
	if len(src.Nulls) > 0 {
		base := v.Len()
		for i, r := range rows {
			if src.Nulls.Get(int(r)) {
				v.Nulls.Set(base + i)
			}
		}
	}
	switch v.Type.Layout() {
	case types.IntLayout:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case types.FloatLayout:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case types.WideLayout:
		v.Wides = gather(v.Wides, src.Wides, rows)
	case types.BytesLayout:
		for _, r := range rows {
			v.AppendBytes(src.Bytes(int(r)))
		}
	}
}

func gather[T any](dst, src []T, rows []int32) []T {
	base := len(dst)
	dst = resize(dst, base+len(rows))
	out := dst[base:]
	for i, r := range rows {
		out[i] = src[r]
	}
	return dst
}
