package planner

import (
	"math"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

const rowNumber = "row_number"

// newRank completes n. byArrival says that the last of its Order is processing time.
func (b *binder) newRank(n Rank, input Node, byArrival bool) *Rank {
	n.ID, n.Emit = b.unique("rank"), b.emit()
	in := input.Props()
	if last := len(n.Order) - 1; last >= 0 && n.Function == rowNumber {
		n.NewestFirst = n.Order[last].Descending
		if byArrival && in.Stream == types.AppendOnly {
			n.Order = n.Order[:last]
		}
	}
	n.Order = slices.DeleteFunc(slices.Clone(n.Order), func(k SortKey) bool { return slices.Contains(n.Partition, k.Column) })
	if closing, ok := b.closing(input, n.Partition); ok {
		n.Emit, n.Close = EmitOnClose, closing
	} else if b.onClose && in.Stream == types.AppendOnly && n.Last == 1 && len(n.Order) > 0 && !n.Order[0].Descending &&
		in.Columns[n.Order[0].Column].Watermarked {
		n.Emit, n.Close = EmitOnClose, Closing{Column: n.Order[0].Column}
	}
	return n.over(input)
}

// boundRanks turns each ranking function that conditions bound from above into a
// Rank, and returns the conditions that are left.
func (b *binder) boundRanks(n Node, conditions []scalar.Expr) (Node, []scalar.Expr) {
	for _, column := range columnsOf(conditions...) {
		first, last := int64(1), int64(math.MaxInt64)
		var rest []scalar.Expr
		for _, c := range conditions {
			if least, most, ok := rankBounds(c, column); ok {
				first, last = max(first, least), min(last, most)
			} else {
				rest = append(rest, c)
			}
		}
		if last == math.MaxInt64 || isParameter(column) {
			continue
		}
		if first > last {
			first, last, rest = 1, 1, conditions
		}
		if ranked := b.ranked(n, column, first, last); ranked != nil {
			n, conditions = ranked, rest
		}
	}
	return n, conditions
}

// rankBounds reads a comparison of a column with an integer.
func rankBounds(condition scalar.Expr, column int) (least, most int64, ok bool) {
	op, left, right := scalar.Comparison(condition)
	if isConstant(left) {
		op, left, right = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}[op], right, left
	}
	c, isColumn := left.(*scalar.Column)
	limit, isConst := right.(*scalar.Const)
	if !isColumn || !isConst || c.Index != column || !limit.T.IsInteger() || limit.Value.Null {
		return 0, 0, false
	}
	switch n := min(max(limit.Value.Int, 0), math.MaxInt64-1); op {
	case "<":
		return 1, n - 1, true
	case "<=":
		return 1, n, true
	case ">":
		return n + 1, math.MaxInt64, true
	case ">=":
		return n, math.MaxInt64, true
	default:
		return n, n, true
	}
}

// ranked returns n with only the rows whose column is from first to last, if that comes from a ranking function, or else nil.
func (b *binder) ranked(n Node, column int, first, last int64) Node {
	port := 0
	switch n := n.(type) {
	case *Over:
		function := n.Calls[0].Function
		if len(n.Calls) > 1 || column != len(n.Columns)-1 || !slices.Contains([]string{rowNumber, "rank", "dense_rank"}, function) {
			return nil
		}
		return b.newRank(Rank{Partition: n.Partition, Order: n.Order, Function: function, First: first, Last: last, Numbered: true}, n.Input, n.byArrival)
	case *Filter:
	case *Project:
		c, ok := n.Exprs[column].(*scalar.Column)
		if !ok || isParameter(c.Index) {
			return nil
		}
		column = c.Index
	case *Join:
		switch width := len(n.Left.Props().Columns); {
		case column < width && n.Kind.keepsLeftWhole():
		case column >= width && n.Kind.keepsRightWhole():
			port, column = 1, column-width
		default:
			return nil
		}
	default:
		return nil
	}
	inputs := slices.Clone(n.Inputs())
	if inputs[port] = b.ranked(inputs[port], column, first, last); inputs[port] == nil {
		return nil
	}
	return withInputs(n, inputs...)
}
