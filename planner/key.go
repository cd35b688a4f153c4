package planner

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// keyThrough returns which of exprs carry the columns of their input's key, or
// nil if they do not carry them all.
func keyThrough(exprs []scalar.Expr, key []int) []int {
	sources := make([]int, len(exprs))
	for i, e := range exprs {
		sources[i] = carriedColumn(e)
	}
	return positions(key, sources)
}

// carriedColumn returns the column whose distinct values stay distinct in e, or -1.
func carriedColumn(e scalar.Expr) int {
	switch e := e.(type) {
	case *scalar.Column:
		return e.Index
	case *scalar.Call:
		if e.Func.Name == "CAST" && keepsApart(e.Args[0].Type(), e.T) {
			return carriedColumn(e.Args[0])
		}
	}
	return -1
}

// keepsApart reports whether a cast never turns two values into one. It may fail.
func keepsApart(from, to types.Type) bool {
	const longestInteger = len("-9223372036854775808")
	anyText := to == types.Of(types.Text)
	switch {
	case from.IsInteger() && to.Kind == types.Text:
		return anyText || int(to.Precision) >= longestInteger
	case from.IsInteger():
		return to.IsInteger() || to.Kind == types.Decimal && to.Scale >= 0 || to.Kind == types.Numeric
	case from.Kind == types.Decimal:
		return anyText || to.Kind == types.Decimal && to.Scale >= from.Scale || to.Kind == types.Numeric
	case from.Kind == types.Text:
		return anyText || to.Kind == types.Text && from.Precision > 0 && to.Precision >= from.Precision
	case from.Kind == types.Date:
		return anyText || to.IsTimestamp()
	case from.IsTimestamp():
		return anyText || to.IsTimestamp() && to.Scale >= min(from.Scale, 6)
	}
	return false
}

// identifiedBy reports whether no two rows have the same values of some expressions.
func (p *Properties) identifiedBy(exprs []scalar.Expr) bool {
	return p.Single || keyThrough(exprs, p.Key) != nil || keyThrough(exprs, p.spareKey) != nil
}
