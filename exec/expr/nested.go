package expr

import (
	"sync"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

func (x operand) items(i int) types.Items { return x.bytes(i) }

// construct builds ARRAY, ROW and MAP.
func construct(c *scalar.Call) kernel {
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		start := len(dst)
		for k, x := range args {
			dst = types.AppendItem(dst, c.T.Item(k), x.value(i))
		}
		if c.T.Kind == types.Map {
			dst = types.FinishMap(dst, start, c.T)
		}
		return dst, nil
	})
}

// item takes an element or a field by its place, counted from 1.
func item(c *scalar.Call) kernel {
	return toValue(func(args []operand, i int) types.Value { return args[0].items(i).At(args[1].int(i)-1, c.T) })
}

func lookup(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	return toValue(func(args []operand, i int) types.Value { return args[0].items(i).Lookup(t, args[1].value(i)) })
}

func slice(dst []byte, args []operand, i int) ([]byte, error) {
	items := args[0].items(i)
	for place := int64(1); items.More() && place <= args[2].int(i); place++ {
		if raw := items.Raw(); place >= args[1].int(i) {
			dst = append(dst, raw...)
		}
	}
	return dst, nil
}

// compareRows compares field by field, and is NULL if a NULL leaves the answer open.
func compareRows(c *scalar.Call) kernel {
	outcome, t := outcomes[c.Func.Name], c.Args[0].Type()
	equality := c.Func.Name == "=" || c.Func.Name == "<>"
	return toSlot(func(args []operand, i int) (_ int64, open error) {
		x, y := args[0].items(i), args[1].items(i)
		for _, f := range t.Fields() {
			if a, b := x.Next(f.Type), y.Next(f.Type); a.Null || b.Null {
				if open = errNull; !equality {
					break
				}
			} else if order := types.Compare(f.Type, a, b); order != 0 {
				return outcome >> (order + 1) & 1, nil
			}
		}
		return outcome >> 1 & 1, open
	})
}

// An inner frame has a row for each element, entry or row inside the values of an
// outer frame's batch, so that ordinary nodes can work on them. Its batch's
// Records says which outer row each came from.
var innerFrames = sync.Pool{New: func() any { return &frame{b: new(vector.Batch)} }}

func newInnerFrame() *frame {
	inner := innerFrames.Get().(*frame)
	inner.b.Reset()
	inner.stack = inner.room[:0]
	return inner
}

// adopt fails the outer rows that have a failed row in inner.
func (f *frame) adopt(inner *frame, out *vector.Vector) {
	for _, failure := range inner.b.Failures {
		f.fail(out, int(inner.b.Records[failure.Row]), failure.Err)
	}
}

func columnNode(index int) node {
	return func(f *frame, _ vector.Bitmap) operand { return perRow(f.b.Cols[index]) }
}

// castNested casts each part of a nested value.
func castNested(from, to types.Type, explicit bool) kernel {
	casts := make([]node, len(from.Fields()))
	for k := range casts {
		casts[k] = cast(explicit)(&scalar.Call{Args: []scalar.Expr{&scalar.Column{T: from.Item(k)}}, T: to.Item(k)}, []node{columnNode(k)})
	}
	return func(f *frame, args []operand, out *vector.Vector) {
		inner := newInnerFrame()
		defer innerFrames.Put(inner)
		b := inner.b
		for _, part := range from.Fields() {
			b.AddColumn(part.Type)
		}
		for i := range f.b.Len {
			for items := args[0].items(i); !out.IsNull(i) && items.More(); b.Len++ {
				for _, v := range b.Cols {
					v.Append(items.Next(v.Type))
				}
				b.Records = append(b.Records, int32(i))
			}
		}
		for k := 0; k < len(casts) && b.Len > 0; k++ {
			part := casts[k](inner, nil)
			inner.stack = append(inner.stack, part)
		}
		f.adopt(inner, out)
		next := 0
		for i := range f.b.Len {
			start := len(out.Data)
			for ; next < b.Len && int(b.Records[next]) == i; next++ {
				for k, part := range inner.stack {
					out.Data = types.AppendItem(out.Data, to.Item(k), part.value(next))
				}
			}
			if to.Kind == types.Map {
				out.Data = types.FinishMap(out.Data, start, to)
			}
			f.endBytes(out, i, nil)
		}
	}
}

// quantifier builds ANY, which the first true decides, or ALL, which the first false does.
func quantifier(decisive int64) builder {
	return func(c *scalar.Call, args []node) node {
		t, test := c.Args[1].Type(), args[2]
		return lenient(func(*scalar.Call) kernel {
			return func(f *frame, args []operand, out *vector.Vector) {
				args[1].addNullsTo(&out.Nulls, f.b.Len)
				inner := f.spread(t, args[0], args[1], out)
				defer innerFrames.Put(inner)
				dst := sized[int64](out, f.b.Len)
				for i := range dst {
					dst[i] = decisive ^ 1
				}
				if inner.b.Len == 0 {
					return
				}
				results := test(inner, nil)
				f.adopt(inner, out)
				for j, i := range inner.b.Records {
					if !results.null(j) && results.int(j) == decisive {
						dst[i] = decisive
					}
				}
				for j, i := range inner.b.Records {
					if results.null(j) && dst[i] != decisive {
						out.Nulls.Set(int(i))
					}
				}
			}
		})(c, args[:2])
	}
}

// spread returns an inner frame whose column has the elements of arrays, and
// whose subject has beside each the value of its row.
func (f *frame) spread(t types.Type, value, arrays operand, out *vector.Vector) *frame {
	inner := newInnerFrame()
	b := inner.b
	elements, size := b.AddColumn(t.Base()), 0
	for i := range f.b.Len {
		if out.IsNull(i) {
			continue
		}
		eachElement(t, arrays.items(i), func(x types.Value) bool {
			if !value.constant() && len(value.Data) > 0 {
				size += len(value.bytes(i))
			}
			if size > mostBytes {
				f.fail(out, i, errTooLong)
				return false
			}
			elements.Append(x)
			b.Records = append(b.Records, int32(i))
			return true
		})
	}
	if b.Len, inner.subject = len(b.Records), value; !value.constant() {
		inner.subject = perRow(b.NewVector(value.Type))
		inner.subject.Gather(value.Vector, b.Records)
	}
	return inner
}

// eachElement visits the elements of an array in all its dimensions, and reports
// whether visit returned true for every one.
func eachElement(t types.Type, items types.Items, visit func(types.Value) bool) bool {
	for elem := t.Elem(); items.More(); {
		x := items.Next(elem)
		if elem.Kind == types.Array && !eachElement(elem, x.Bytes, visit) || elem.Kind != types.Array && !visit(x) {
			return false
		}
	}
	return true
}
