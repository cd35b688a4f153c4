package expr

import (
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// builder makes the node for a call from those of its arguments.
type builder func(c *scalar.Call, args []node) node

// kernel fills out with a row for each of the batch. It is given out empty,
// except that the rows that need no value are already NULL. The slots of the
// arguments hold anything in those rows.
type kernel func(f *frame, args []operand, out *vector.Vector)

// strict builds a function that is NULL wherever an argument is.
func strict(k kernel) builder { return typed(func(*scalar.Call) kernel { return k }) }

// typed is strict for a kernel that depends on the types of the call.
func typed(choose func(c *scalar.Call) kernel) builder { return calling(choose, true) }

// lenient is typed for a kernel that decides for itself what a NULL argument means.
func lenient(choose func(c *scalar.Call) kernel) builder { return calling(choose, false) }

func calling(choose func(c *scalar.Call) kernel, strict bool) builder {
	return func(c *scalar.Call, args []node) node {
		k, null := choose(c), constantOf(c.T, types.Null)
		return func(f *frame, skip vector.Bitmap) operand {
			base, allNull := len(f.stack), false
			out := f.b.NewVector(c.T)
			out.Nulls.Union(skip)
			for _, arg := range args {
				x := arg(f, skip)
				if f.stack = append(f.stack, x); strict {
					out.Nulls.Union(x.Nulls)
					allNull = allNull || x.constant() && x.null(0)
				}
			}
			result := null
			if !allNull {
				k(f, f.stack[base:], out)
				result = perRow(out)
			}
			f.stack = f.stack[:base]
			return result
		}
	}
}

func identity(_ *scalar.Call, args []node) node { return args[0] }

// slot is what a layout of fixed width holds for each row.
type slot interface{ int64 | float64 | types.Wide }

func slots[T slot](v *vector.Vector) []T {
	if p, ok := any(&v.Ints).(*[]T); ok {
		return *p
	}
	if p, ok := any(&v.Floats).(*[]T); ok {
		return *p
	}
	return *any(&v.Wides).(*[]T)
}

// sized gives v n rows and returns their slots.
func sized[T slot](v *vector.Vector, n int) []T {
	v.Resize(n)
	return slots[T](v)
}

// unary applies op to every slot, so op must not panic on any value.
func unary[A, R slot](op func(A) (R, error)) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		xs, mask, dst := slots[A](args[0].Vector), args[0].mask, sized[R](out, f.b.Len)
		for i := range dst {
			var err error
			if dst[i], err = op(xs[i&mask]); err != nil {
				f.fail(out, i, err)
			}
		}
	}
}

// binary applies op to every pair of slots, so op must not panic on any values.
func binary[A, B, R slot](op func(A, B) (R, error)) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		xs, ys, dst := slots[A](args[0].Vector), slots[B](args[1].Vector), sized[R](out, f.b.Len)
		xMask, yMask := args[0].mask, args[1].mask
		for i := range dst {
			var err error
			if dst[i], err = op(xs[i&xMask], ys[i&yMask]); err != nil {
				f.fail(out, i, err)
			}
		}
	}
}

// toSlot calls op for each row that needs a value.
func toSlot[R slot](op func(args []operand, i int) (R, error)) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		dst := sized[R](out, f.b.Len)
		for i := range dst {
			if out.IsNull(i) {
				continue
			}
			var err error
			if dst[i], err = op(args, i); err != nil {
				f.fail(out, i, err)
			}
		}
	}
}

// toBytes calls op for each row that needs a value. op returns dst, with the
// value appended, and on failure with anything appended.
func toBytes(op func(dst []byte, args []operand, i int) ([]byte, error)) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		for i := range f.b.Len {
			var err error
			if !out.IsNull(i) {
				out.Data, err = op(out.Data, args, i)
			}
			f.endBytes(out, i, err)
		}
	}
}

// toValue calls op for each row that needs a value, which may be of any layout, or NULL.
func toValue(op func(args []operand, i int) types.Value) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		for i := range f.b.Len {
			x := types.Null
			if !out.IsNull(i) {
				x = op(args, i)
			}
			if len(out.Data)+len(x.Bytes) > mostBytes {
				f.fail(out, i, errTooLong)
				x = types.Null
			}
			out.Append(x)
		}
	}
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
