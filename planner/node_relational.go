package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// emit says how a node gives its rows unless a watermark closes them.
func (b *binder) emit() Emit {
	if b.oneOff {
		return EmitAtEnd
	}
	return EmitChanges
}

// closing returns the one of some columns that the watermark closes first, if the plan is to wait for that.
func (b *binder) closing(input Node, among []int) (first Closing, ok bool) {
	if !b.onClose || input.Props().Stream != types.AppendOnly {
		return first, false
	}
	for _, i := range among {
		if c := input.Props().Columns[i]; c.closes && (!ok || c.closesAfter < first.After) {
			first, ok = Closing{Column: i, After: c.closesAfter}, true
		}
	}
	return first, ok
}

// timeless returns columns that the watermark says nothing about.
func timeless(columns []Column) []Column {
	plain := make([]Column, len(columns))
	for i, c := range columns {
		plain[i] = Column{Name: c.Name, Type: c.Type}
	}
	return plain
}

// heldUntilClose returns the columns of rows that leave when their group closes,
// by when the watermark has passed every time in them but their window's.
func heldUntilClose(columns []Column, group []int) []Column {
	held := timeless(columns)
	for _, i := range group {
		if columns[i].closes {
			held[i] = columns[i]
		}
	}
	return held
}

func (b *binder) newAggregate(input Node, keys []int, calls []AggregateCall) *Aggregate {
	n := Aggregate{ID: b.unique("aggregate"), Keys: keys, Calls: calls, Emit: b.emit()}
	if closing, ok := b.closing(input, keys); ok {
		n.Emit, n.Close = EmitOnClose, closing
	}
	return n.over(input)
}

func (n Aggregate) over(input Node) *Aggregate {
	in := input.Props()
	n.Input, n.Properties = input, Properties{Single: len(n.Keys) == 0}
	if !n.Single {
		n.Key = upTo(len(n.Keys))
	}
	switch {
	case n.Emit == EmitOnClose:
		n.Columns = pick(heldUntilClose(in.Columns, n.Keys), n.Keys)
	case n.Emit == EmitChanges && len(n.Calls) == 0 && in.Stream == types.AppendOnly:
		// Each distinct row leaves as it first comes.
		n.Columns = pick(in.Columns, n.Keys)
	case n.Emit == EmitChanges:
		n.Stream = types.Retracting
		fallthrough
	default:
		n.Columns = timeless(pick(in.Columns, n.Keys))
	}
	for _, call := range n.Calls {
		n.Columns = append(n.Columns, Column{Name: call.format(in.names()), Type: call.Type})
	}
	return &n
}

// windowColumns returns what a kind of window adds to a row. A start does not close if longest is 0.
func windowColumns(time Column, longest int64) []Column {
	const millisecond = 1000
	t := time.Type
	if t.Scale < 3 {
		t.Scale = 3
	}
	return []Column{
		{Name: "window_start", Type: t, closes: time.Watermarked && longest > 0, closesAfter: longest},
		{Name: "window_end", Type: t, closes: time.Watermarked},
		{Name: "window_time", Type: t, Watermarked: time.Watermarked, closes: time.Watermarked, closesAfter: millisecond},
	}
}

func (n TimeWindows) over(input Node) *TimeWindows {
	in := input.Props()
	n.Input, n.Properties = input, Properties{Stream: in.Stream}
	n.Columns = slices.Concat(in.Columns, windowColumns(in.Columns[n.Time], n.Size))
	if n.Size <= n.Slide && n.Step == 0 {
		n.Key, n.spareKey, n.Single = in.Key, in.spareKey, in.Single
	} else if len(in.Key) > 0 {
		n.Key = append(slices.Clone(in.Key), len(in.Columns)+1)
	}
	return &n
}

func (n Sessions) over(input Node) *Sessions {
	in := input.Props()
	n.Input, n.Properties = input, *in
	added := windowColumns(in.Columns[n.Time], 0)
	if n.Emit != EmitOnClose {
		added = timeless(added)
	}
	n.Columns = append(timeless(in.Columns), added...)
	if n.Emit == EmitChanges {
		n.Stream = types.Retracting
	}
	return &n
}

func newUnion(all []Node) *Union {
	n := &Union{All: all}
	n.Columns = slices.Clone(all[0].Props().Columns)
	for _, input := range all {
		n.Stream = max(n.Stream, input.Props().Stream)
		for i, c := range input.Props().Columns {
			if c.Name = n.Columns[i].Name; c != n.Columns[i] {
				n.Columns[i] = Column{Name: c.Name, Type: c.Type}
			}
		}
	}
	return n
}

func (n Expand) over(input Node) *Expand {
	in := input.Props()
	n.Input, n.Properties = input, Properties{Stream: in.Stream, Columns: pick(in.Columns, n.Pass)}
	for _, set := range n.Sets {
		if !set.Spread {
			n.Columns = append(n.Columns, Column{Name: set.Function, Type: set.Type})
			continue
		}
		for _, f := range set.Type.Fields() {
			n.Columns = append(n.Columns, Column{Name: f.Name, Type: f.Type})
		}
	}
	if n.Ordinality {
		if key := positions(in.Key, n.Pass); key != nil || in.Single {
			n.Key = append(key, len(n.Columns))
		}
		n.Columns = append(n.Columns, Column{Name: "ordinality", Type: types.Of(types.Int8)})
	}
	return &n
}

func (n Rank) over(input Node) *Rank {
	in := input.Props()
	n.Input, n.Properties = input, *in
	keepsFirst := n.Function == rowNumber && len(n.Order) == 0 && !n.NewestFirst && in.Stream == types.AppendOnly
	switch {
	case n.Emit == EmitOnClose && slices.Contains(n.Partition, n.Close.Column):
		n.Columns = heldUntilClose(in.Columns, n.Partition)
	case n.Emit == EmitChanges && !keepsFirst:
		n.Columns, n.Stream = timeless(in.Columns), types.Retracting
	}
	if n.Numbered {
		n.Columns = append(slices.Clone(n.Columns), Column{Name: n.Function, Type: types.Of(types.Int8)})
	}
	switch {
	case n.Function != rowNumber:
	case n.First == n.Last:
		n.Key, n.spareKey, n.Single = n.Partition, in.Key, in.Single || len(n.Partition) == 0
	case n.Numbered:
		n.Key, n.spareKey = append(slices.Clone(n.Partition), len(in.Columns)), in.Key
	}
	return &n
}

func (n Over) over(input Node) *Over {
	in := input.Props()
	n.Input, n.Properties = input, *in
	n.Columns = timeless(in.Columns)
	for _, call := range n.Calls {
		n.Columns = append(n.Columns, Column{Name: call.format(in.names()), Type: call.Type})
	}
	return &n
}

// arranged returns some columns of n.
func arranged(n Node, columns []int) *Project {
	return newProject(n, pick(n.Props().references(), columns), pick(n.Props().names(), columns))
}

// expressions returns those that a node evaluates.
func expressions(n Node) []scalar.Expr {
	switch n := n.(type) {
	case *Filter:
		return []scalar.Expr{n.Condition}
	case *Project:
		return n.Exprs
	case *Values:
		return slices.Concat(n.Rows...)
	case *Join:
		return n.on
	case *TemporalJoin:
		return slices.DeleteFunc(append([]scalar.Expr{n.Time, n.Condition}, n.FactKey...), func(e scalar.Expr) bool { return e == nil })
	case *Expand:
		var args []scalar.Expr
		for _, set := range n.Sets {
			args = append(args, set.Args...)
		}
		return args
	}
	return nil
}

// The methods below restate a node's fields for an input whose columns have moved.

func (c AggregateCall) moved(to func(int) int) AggregateCall {
	c.Args, c.Order = mapColumns(c.Args, to), mapKeys(c.Order, to)
	if c.Filter >= 0 {
		c.Filter = to(c.Filter)
	}
	return c
}

func (c OverCall) moved(to func(int) int) OverCall {
	c.AggregateCall = c.AggregateCall.moved(to)
	for _, bound := range []*FrameBound{&c.Frame.Start, &c.Frame.End} {
		if c.Frame.byValue(*bound) {
			bound.Offset, bound.Key = int64(to(int(bound.Offset))), to(bound.Key)
		}
	}
	return c
}

func (n Aggregate) moved(to func(int) int) Aggregate {
	n.Keys, n.Calls = mapColumns(n.Keys, to), slices.Clone(n.Calls)
	for i, call := range n.Calls {
		n.Calls[i] = call.moved(to)
	}
	if n.Emit == EmitOnClose {
		n.Close.Column = to(n.Close.Column)
	}
	return n
}

func (n Rank) moved(to func(int) int) Rank {
	n.Partition, n.Order = mapColumns(n.Partition, to), mapKeys(n.Order, to)
	if n.Emit == EmitOnClose {
		n.Close.Column = to(n.Close.Column)
	}
	return n
}

func (n Over) moved(to func(int) int) Over {
	n.Partition, n.Order, n.Calls = mapColumns(n.Partition, to), mapKeys(n.Order, to), slices.Clone(n.Calls)
	for i, call := range n.Calls {
		n.Calls[i] = call.moved(to)
	}
	return n
}

func (n Expand) rewritten(f func(scalar.Expr) scalar.Expr) Expand {
	n.Sets = slices.Clone(n.Sets)
	for i, set := range n.Sets {
		n.Sets[i].Args = mapExprs(set.Args, f)
	}
	return n
}
