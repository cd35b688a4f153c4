package expr

import (
	"errors"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// node evaluates one part of an expression for every row of a batch.
//
// The rows in skip are those that do not need this part, because a CASE, a
// COALESCE, an AND or an OR has gone another way. They must not fail, and what
// they hold in the result means nothing. So a branch needs no copy of its rows,
// and every vector keeps the numbering of the batch.
//
// The vector of the result has the layout of the part's type, but may bear
// another type: a cast that changes no bits returns its argument.
type node func(f *frame, skip vector.Bitmap) operand

// operand is a vector, or one value that stands for every row. Row i is at i&mask.
type operand struct {
	*vector.Vector
	mask int
}

func perRow(v *vector.Vector) operand { return operand{v, -1} }

func constantOf(t types.Type, value types.Value) operand {
	v := vector.New(t)
	v.Append(value)
	return operand{v, 0}
}

func (x operand) constant() bool          { return x.mask == 0 }
func (x operand) null(i int) bool         { return x.IsNull(i & x.mask) }
func (x operand) int(i int) int64         { return x.Ints[i&x.mask] }
func (x operand) bytes(i int) []byte      { return x.Bytes(i & x.mask) }
func (x operand) value(i int) types.Value { return x.Value(i & x.mask) }

// frame is the state of one call of Eval. Its scratch vectors come from the batch.
type frame struct {
	b *vector.Batch
	// stack holds the arguments of the calls in progress. It starts out in room.
	stack []operand
	room  [16]operand
	// subject is the value that the innermost "with" has evaluated.
	subject operand
	// quiet makes a failure a plain NULL.
	quiet bool
	// now is the time, once something has asked for it.
	now int64
}

// errNull is what an op returns in place of an error to make its row NULL.
var errNull = errors.New("NULL")

// fail marks row i, unless it is NULL in out already: then its arguments were
// NULL or it is skipped, and the failure came from whatever their slots held.
func (f *frame) fail(out *vector.Vector, i int, err error) {
	if out.IsNull(i) {
		return
	}
	if out.Nulls.Set(i); !f.quiet && !errors.Is(err, errNull) {
		f.b.Fail(i, err)
	}
}

// mostBytes keeps a vector well within what its 32-bit offsets can address.
const mostBytes = 1 << 30

var errTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "the values of an expression take more than 1 GiB in one batch")

// endBytes closes row i of out, which is in the bytes layout, or fails it.
func (f *frame) endBytes(out *vector.Vector, i int, err error) {
	if err == nil && len(out.Data) > mostBytes {
		err = errTooLong
	}
	if err != nil {
		out.Data = out.Data[:out.Offsets[i]]
		f.fail(out, i, err)
	}
	out.EndBytes()
}

// rowSet returns a copy of rows that has a word for every row of the batch.
func (f *frame) rowSet(rows vector.Bitmap) vector.Bitmap {
	set := &f.b.NewVector(types.Of(types.Bool)).Nulls
	set.Set(f.b.Len - 1)
	set.Clear(f.b.Len - 1)
	set.Union(rows)
	return *set
}

// choices returns a number for each row, set to first.
func (f *frame) choices(first int) []int64 {
	choice := sized[int64](f.b.NewVector(types.Of(types.Int8)), f.b.Len)
	for i := range choice {
		choice[i] = int64(first)
	}
	return choice
}

// pick builds a vector that has, in each row, the value of the branch chosen for it.
func (f *frame) pick(t types.Type, choice []int64, branches []operand, skip vector.Bitmap) operand {
	out := f.b.NewVector(t)
	out.Nulls.Union(skip)
	for i, c := range choice {
		if branches[c].null(i) {
			out.Nulls.Set(i)
		}
	}
	switch t.Layout() {
	case types.IntLayout:
		pickSlots[int64](out, choice, branches)
	case types.FloatLayout:
		pickSlots[float64](out, choice, branches)
	case types.WideLayout:
		pickSlots[types.Wide](out, choice, branches)
	case types.BytesLayout:
		for i, c := range choice {
			if !out.IsNull(i) {
				out.Data = append(out.Data, branches[c].bytes(i)...)
			}
			f.endBytes(out, i, nil)
		}
	}
	return perRow(out)
}

func pickSlots[T slot](out *vector.Vector, choice []int64, branches []operand) {
	dst := sized[T](out, len(choice))
	for i, c := range choice {
		x := branches[c]
		dst[i] = slots[T](x.Vector)[i&x.mask]
	}
}
