package expr

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// outcomes has, for each comparison, a bit each for less, equal and greater.
var outcomes = map[string]int64{"<": 0b001, "=": 0b010, ">": 0b100, "<=": 0b011, ">=": 0b110, "<>": 0b101}

// ordering compares row i of x with row j of y, as -1, 0 or 1. Neither is NULL.
type ordering func(x operand, i int, y operand, j int) int

func orderingOf(t types.Type) ordering {
	switch layout := t.Layout(); {
	case layout == types.IntLayout:
		return func(x operand, i int, y operand, j int) int { return cmp.Compare(x.int(i), y.int(j)) }
	case layout == types.FloatLayout:
		return slotOrdering(types.CompareFloat)
	case t.Kind == types.Interval:
		return slotOrdering(types.CompareInterval)
	case layout == types.WideLayout:
		return slotOrdering(types.Wide.Cmp)
	case t.Kind == types.JSONB, t.IsNested():
		return func(x operand, i int, y operand, j int) int { return types.Compare(t, x.value(i), y.value(j)) }
	case t.Kind == types.Numeric:
		return func(x operand, i int, y operand, j int) int { return types.CompareNumeric(x.bytes(i), y.bytes(j)) }
	}
	return func(x operand, i int, y operand, j int) int { return bytes.Compare(x.bytes(i), y.bytes(j)) }
}

func slotOrdering[T slot](order func(a, b T) int) ordering {
	return func(x operand, i int, y operand, j int) int {
		return order(slots[T](x.Vector)[i&x.mask], slots[T](y.Vector)[j&y.mask])
	}
}

func compare(c *scalar.Call) kernel {
	outcome, t := outcomes[c.Func.Name], c.Args[0].Type()
	if t.Layout() == types.IntLayout {
		return func(f *frame, args []operand, out *vector.Vector) {
			xs, ys, xMask, yMask := args[0].Ints, args[1].Ints, args[0].mask, args[1].mask
			dst := sized[int64](out, f.b.Len)
			for i := range dst {
				x, y := xs[i&xMask], ys[i&yMask]
				dst[i] = outcome >> ((truth(x >= y) + truth(x > y)) & 3) & 1
			}
		}
	}
	order := orderingOf(t)
	return toSlot(func(args []operand, i int) (int64, error) {
		return outcome >> (order(args[0], i, args[1], i) + 1) & 1, nil
	})
}

func distinct(c *scalar.Call, args []node) node {
	order := orderingOf(c.Args[0].Type())
	return func(f *frame, skip vector.Bitmap) operand {
		x, y, out := args[0](f, skip), args[1](f, skip), f.b.NewVector(c.T)
		dst := sized[int64](out, f.b.Len)
		for i := range dst {
			if x.null(i) || y.null(i) || skip.Get(i) {
				dst[i] = truth(x.null(i) != y.null(i))
			} else {
				dst[i] = truth(order(x, i, y, i) != 0)
			}
		}
		return perRow(out)
	}
}

// member builds IN over constants, as a binary search.
func member(c *scalar.Call, args []node) node {
	t := c.Args[0].Type()
	var values []types.Value
	for _, item := range c.Args[1:] {
		if v := item.(*scalar.Const).Value; !v.Null {
			values = append(values, v)
		}
	}
	slices.SortFunc(values, func(a, b types.Value) int { return types.Compare(t, a, b) })
	set, order, hasNull := perRow(vector.New(t)), orderingOf(t), len(values) < len(c.Args)-1
	for _, v := range values {
		set.Append(v)
	}
	return strict(func(f *frame, args []operand, out *vector.Vector) {
		dst := sized[int64](out, f.b.Len)
		for i := range dst {
			if out.IsNull(i) {
				continue
			}
			_, found := sort.Find(len(values), func(j int) int { return order(args[0], i, set, j) })
			if dst[i] = truth(found); hasNull && !found {
				out.Nulls.Set(i)
			}
		}
	})(c, args[:1])
}

// extreme builds GREATEST or LEAST, which keeps a value if it compares as sign.
func extreme(sign int) builder {
	return lenient(func(c *scalar.Call) kernel {
		order := orderingOf(c.T)
		return toValue(func(args []operand, i int) types.Value {
			best := args[0]
			for _, x := range args[1:] {
				if best.null(i) || !x.null(i) && order(x, i, best, i) == sign {
					best = x
				}
			}
			return best.value(i)
		})
	})
}
