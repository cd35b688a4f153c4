package planner

import (
	"math"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

func (b *binder) newJoin(kind JoinKind, left, right Node, on []scalar.Expr) *Join {
	return Join{ID: b.unique("pairs"), Kind: kind, Emit: b.emit()}.with(left, right, on)
}

// keepsLeftWhole reports whether every row of the result has a row of the left.
func (k JoinKind) keepsLeftWhole() bool { return k != RightJoin && k != FullJoin }

func (k JoinKind) keepsRightWhole() bool { return k == InnerJoin || k == RightJoin }

// Pairs reports whether the result has the columns of both sides.
func (k JoinKind) Pairs() bool { return k <= FullJoin }

// with returns a copy of n on other inputs and conditions.
func (n Join) with(left, right Node, on []scalar.Expr) *Join {
	n = Join{ID: n.ID, Kind: n.Kind, Emit: n.Emit, Left: left, Right: right, on: on}
	l, r := left.Props(), right.Props()
	var rest []scalar.Expr
	for _, c := range on {
		if a, b, nullsEqual := joinKey(c, len(l.Columns)); a != nil {
			n.LeftKey, n.RightKey, n.NullsEqual = append(n.LeftKey, a), append(n.RightKey, b), append(n.NullsEqual, nullsEqual)
		} else {
			rest = append(rest, c)
		}
	}
	n.Condition = scalar.And(rest)
	appended := l.Stream == types.AppendOnly && r.Stream == types.AppendOnly
	if n.Emit != EmitAtEnd {
		if n.Emit = EmitChanges; appended {
			n.Interval = findInterval(on, l.Columns, r.Columns)
		}
		if n.Interval != nil {
			n.Emit = EmitOnClose
		}
	}
	if n.Emit == EmitChanges && (!appended || n.Kind != InnerJoin && n.Kind != SemiJoin) {
		n.Stream = types.Retracting
	}
	n.Columns = n.columns()
	n.findKey()
	return &n
}

func (n *Join) columns() []Column {
	l, r := n.Left.Props().Columns, n.Right.Props().Columns
	all := timeless(slices.Concat(l, r))
	if in := n.Interval; in != nil {
		for at, was := range map[int]Column{in.LeftTime: l[in.LeftTime], len(l) + in.RightTime: r[in.RightTime]} {
			// Padding would make the time NULL.
			if at < len(l) && n.Kind.keepsLeftWhole() || at >= len(l) && n.Kind.keepsRightWhole() {
				all[at] = was
			}
		}
	}
	switch {
	case n.Kind.Pairs():
		return all
	case n.Kind == MarkJoin:
		return append(all[:len(l)], Column{Name: "matched", Type: types.Of(types.Bool)})
	}
	return all[:len(l)]
}

func (n *Join) findKey() {
	l, r := n.Left.Props(), n.Right.Props()
	moved := func(key []int) []int { return mapColumns(key, func(c int) int { return c + len(l.Columns) }) }
	switch {
	case n.Kind == FullJoin:
	case !n.Kind.Pairs(), n.Kind.keepsLeftWhole() && r.identifiedBy(n.RightKey):
		n.Key, n.spareKey, n.Single = l.Key, l.spareKey, l.Single
		if n.Kind == InnerJoin && l.identifiedBy(n.LeftKey) && len(n.spareKey) == 0 {
			n.spareKey = moved(r.Key)
		}
	case n.Kind.keepsRightWhole() && l.identifiedBy(n.LeftKey):
		n.Key, n.spareKey, n.Single = moved(r.Key), moved(r.spareKey), r.Single
	case (l.Single || len(l.Key) > 0) && (r.Single || len(r.Key) > 0):
		n.Key = slices.Concat(l.Key, moved(r.Key))
	}
}

// side says whose columns an expression over a joined row reads.
type side uint8

const (
	leftSide side = 1 << iota
	rightSide
	bothSides = leftSide | rightSide
)

// sideOf takes a parameter for both sides, so that nothing is built on one.
func sideOf(e scalar.Expr, leftWidth int) (s side) {
	for _, c := range scalar.Columns(e) {
		switch {
		case isParameter(c):
			return bothSides
		case c < leftWidth:
			s |= leftSide
		default:
			s |= rightSide
		}
	}
	return s
}

// joinKey returns the key of each side, if a condition equates the two, or else nil.
func joinKey(condition scalar.Expr, leftWidth int) (left, right scalar.Expr, nullsEqual bool) {
	left, right, nullsEqual = scalar.SameOperands(condition)
	if !nullsEqual {
		var ok bool
		if left, right, ok = scalar.EqualityOperands(condition); !ok {
			return nil, nil, false
		}
	}
	if sideOf(left, leftWidth) == rightSide {
		left, right = right, left
	}
	if sideOf(left, leftWidth) != leftSide || sideOf(right, leftWidth) != rightSide || scalar.Volatile(condition) {
		return nil, nil, false
	}
	right = shift(right, -leftWidth)
	if nullsEqual {
		return left, right, true
	}
	if a, b, err := scalar.JoinKey(left, right); err == nil {
		return a, b, false
	}
	if b, a, err := scalar.JoinKey(right, left); err == nil {
		return a, b, false
	}
	return nil, nil, false
}

// shapesJoin reports whether a condition is a key of a join, or a bound in time.
func shapesJoin(condition scalar.Expr, leftWidth int) bool {
	key, _, _ := joinKey(condition, leftWidth)
	return key != nil || timeBound(condition, leftWidth) != nil
}

// findInterval returns the bounds that conditions put on two times that the watermarks are about, or nil.
func findInterval(conditions []scalar.Expr, left, right []Column) *Interval {
	var found []*Interval
	for _, c := range conditions {
		bound := timeBound(c, len(left))
		if bound == nil || !left[bound.LeftTime].followsWatermark() || !right[bound.RightTime].followsWatermark() {
			continue
		}
		i := slices.IndexFunc(found, func(f *Interval) bool { return f.LeftTime == bound.LeftTime && f.RightTime == bound.RightTime })
		if i < 0 {
			found = append(found, bound)
		} else {
			found[i].Lower, found[i].Upper = max(found[i].Lower, bound.Lower), min(found[i].Upper, bound.Upper)
		}
	}
	for _, f := range found {
		if f.Lower != math.MinInt64 && f.Upper != math.MaxInt64 {
			return f
		}
	}
	return nil
}

func (c Column) followsWatermark() bool { return c.Watermarked || c.closes && c.closesAfter == 0 }

// timeBound reads a comparison of a timestamp of each side. An open end is the least or greatest int64.
func timeBound(condition scalar.Expr, leftWidth int) *Interval {
	op, a, b := scalar.Comparison(condition)
	if op == "" {
		return nil
	}
	left, leftShift := scalar.Shifted(a)
	right, rightShift := scalar.Shifted(b)
	if left == nil || right == nil || !left.T.IsTimestamp() || !right.T.IsTimestamp() {
		return nil
	}
	atLeast, atMost := op[0] != '>', op[0] != '<'
	if left.Index > right.Index {
		left, right, leftShift, rightShift, atLeast, atMost = right, left, rightShift, leftShift, atMost, atLeast
	}
	if left.Index >= leftWidth || sideOf(right, leftWidth) != rightSide {
		return nil
	}
	bound := &Interval{LeftTime: left.Index, RightTime: right.Index - leftWidth, Lower: math.MinInt64, Upper: math.MaxInt64}
	if atLeast {
		bound.Lower = leftShift - rightShift
	}
	if atMost {
		bound.Upper = leftShift - rightShift
	}
	return bound
}
