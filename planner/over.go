package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (c clause) window(e *ast.Call) (scalar.Expr, error) {
	within := c.b.clause("a window function or its window", c.names, scalar.Aggregate)
	spec, args, err := within.call(e)
	if err != nil {
		return nil, err
	}
	d := deferred{pos: e.Pos, call: OverCall{AggregateCall: spec}}
	for _, p := range e.Over.PartitionBy {
		value, err := within.bind(p)
		if err != nil {
			return nil, err
		}
		d.partition = append(d.partition, args.add(value))
	}
	if d.order, err = args.addOrder(e.Over.OrderBy, within); err != nil {
		return nil, err
	}
	if last := len(d.order) - 1; last >= 0 {
		d.byArrival = c.names.isProctime(e.Over.OrderBy[last].Expr, args[d.order[last].Column])
	}
	if d.call.Frame, err = bindFrame(e.Over.Frame, d.order, &args); err != nil {
		return nil, err
	}
	return c.b.standIn(scalar.Window, d, args, spec.Type), nil
}

func hasOffset(kind ast.BoundKind) bool { return kind == ast.Preceding || kind == ast.Following }

// byValue reports whether a bound of the frame names columns.
func (f Frame) byValue(b FrameBound) bool { return f.Unit == ast.RangeFrame && hasOffset(b.Kind) }

func bindFrame(written *ast.Frame, order []SortKey, args *arguments) (Frame, error) {
	if written == nil {
		return Frame{End: FrameBound{Kind: ast.CurrentRow}}, nil
	}
	if written.Unit == ast.GroupsFrame && len(order) == 0 {
		return Frame{}, sqlerr.New(sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause").At(written.Pos).Hint("Add one to OVER.")
	}
	var bounds [2]FrameBound
	for i, bound := range []ast.Bound{written.Start, written.End} {
		var err error
		switch bounds[i].Kind = bound.Kind; {
		case !hasOffset(bound.Kind):
		case written.Unit == ast.RangeFrame:
			bounds[i], err = rangeBound(bound, order, args)
		default:
			if bounds[i].Offset, err = rowCount(bound.Offset, "a frame's offset", sqlerr.InvalidFrameOffset); err == nil && bounds[i].Offset < 0 {
				err = sqlerr.New(sqlerr.NullValueNotAllowed, "a frame's offset must not be null").At(bound.Offset.Position())
			}
		}
		if err != nil {
			return Frame{}, err
		}
	}
	return Frame{Unit: written.Unit, Start: bounds[0], End: bounds[1]}, nil
}

func rangeBound(bound ast.Bound, order []SortKey, args *arguments) (FrameBound, error) {
	pos := bound.Offset.Position()
	if len(order) != 1 {
		return FrameBound{}, sqlerr.New(sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column").
			At(pos).Hint("Order by one value, or count ROWS.")
	}
	key := (*args)[order[0].Column]
	offset, err := rangeOffset(bound.Offset, key.Type())
	if err != nil {
		return FrameBound{}, err
	}
	if key.Type().IsInteger() {
		// The bound may be beyond the key's own type.
		if key, err = scalar.Assign(key, types.DecimalOf(len("9223372036854775807"), 0), "RANGE", pos); err != nil {
			return FrameBound{}, err
		}
	}
	op := "+"
	if (bound.Kind == ast.Preceding) != order[0].Descending {
		op = "-"
	}
	moved, err := scalar.Apply(op, pos, key, offset)
	if err != nil {
		return FrameBound{}, err
	}
	both, err := scalar.CommonType("RANGE", pos, []scalar.Expr{key, moved})
	if err != nil {
		return FrameBound{}, err
	}
	return FrameBound{Kind: bound.Kind, Key: args.add(both[0]), Offset: int64(args.add(both[1]))}, nil
}

// rangeOffset binds a constant distance between two values of a type.
func rangeOffset(e ast.Expr, key types.Type) (scalar.Expr, error) {
	offset, err := scalar.Bind(e, constantsOnly("RANGE"))
	if err != nil {
		return nil, err
	}
	var want types.Kind
	switch key.Kind {
	case types.Int2, types.Int4, types.Int8:
		if t := offset.Type(); t.IsInteger() || t.Kind == types.Unknown {
			want = types.Int8
		}
	case types.Float4, types.Float8:
		want = types.Float8
	case types.Decimal, types.Numeric:
		want = types.Numeric
	case types.Date, types.Timestamp, types.Timestamptz, types.Interval:
		want = types.Interval
	}
	unsupported := sqlerr.New(sqlerr.FeatureNotSupported, "RANGE with this offset is not supported for column type %s", key.Kind).At(e.Position()).
		Hint("Order by a number or a timestamp, and give a constant number or interval.")
	if want == types.Unknown {
		return nil, unsupported
	}
	if offset.Type().Kind == types.Unknown {
		if offset, err = scalar.Assign(offset, types.Of(want), "RANGE", e.Position()); err != nil {
			return nil, err
		}
	}
	c, ok := offset.(*scalar.Const)
	switch {
	case !ok || (c.T.Kind == types.Interval) != (want == types.Interval) || c.T.Kind == types.Text:
		return nil, unsupported
	case c.Value.Null:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "a frame's offset must not be null").At(e.Position())
	case types.AppendText(nil, c.T, c.Value)[0] == '-':
		return nil, sqlerr.New(sqlerr.InvalidFrameOffset, "invalid preceding or following size in window function").At(e.Position()).
			Hint("It must not be negative.")
	}
	return offset, nil
}

// addWindows adds a node for each window of the draft's window functions.
func (b *binder) addWindows(d *draft) error {
	calls := b.standIns(scalar.Window, d.values()...)
	var needed []scalar.Expr
	for _, call := range calls {
		needed = append(needed, call.Args...)
	}
	node, columns, err := b.compute(d.node, needed, d.pos)
	if err != nil {
		return err
	}
	var windows []Over
	var standIns [][]scalar.Expr
	for _, call := range calls {
		spec := b.deferred[call.Func]
		own := Over{Partition: spec.partition, Order: spec.order, Calls: []OverCall{spec.call}, byArrival: spec.byArrival, pos: spec.pos}.
			moved(lookUpIn(columns))
		columns = columns[len(call.Args):]
		i := slices.IndexFunc(windows, func(w Over) bool { return slices.Equal(w.Partition, own.Partition) && slices.Equal(w.Order, own.Order) })
		if i < 0 {
			windows, standIns = append(windows, own), append(standIns, []scalar.Expr{call})
		} else {
			windows[i].Calls, standIns[i] = append(windows[i].Calls, own.Calls...), append(standIns[i], call)
		}
	}
	first := len(node.Props().Columns)
	for _, w := range windows {
		node = w.over(node)
	}
	d.node = node
	d.settle(slices.Concat(standIns...), between(first, len(node.Props().Columns)))
	return nil
}

func errWindowInJob(n *Over) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "a job or a materialized view can use a window function only for top-N or de-duplication").At(n.pos).
		Hint("Select one row_number(), rank() or dense_rank() in a subquery, and bound it in the WHERE just outside, as in rn <= 10. A one-off query can use any.")
}
