package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
)

// A set of columns is a slice of their indexes, in rising order.

// upTo returns the first n columns.
func upTo(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

func union(lists ...[]int) []int {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// columnsOf returns the columns that some expressions read. Any may be nil.
func columnsOf(exprs ...scalar.Expr) []int {
	var all []int
	for _, e := range exprs {
		if e != nil {
			all = append(all, scalar.Columns(e)...)
		}
	}
	return union(all)
}

// readsOnlyFirst reports whether e reads none but the first n columns.
func readsOnlyFirst(n int, e scalar.Expr) bool {
	return !slices.ContainsFunc(scalar.Columns(e), func(c int) bool { return c >= n })
}

// positions returns where each of columns is in a list, or nil if one is missing.
func positions(columns, in []int) []int {
	var at []int
	for _, c := range columns {
		i := slices.Index(in, c)
		if i < 0 {
			return nil
		}
		at = append(at, i)
	}
	return at
}

func pick[T any](all []T, columns []int) []T {
	picked := make([]T, len(columns))
	for i, c := range columns {
		picked[i] = all[c]
	}
	return picked
}

// renumber rewrites e, which may be nil, for a row that has only the kept columns.
func renumber(e scalar.Expr, kept []int) scalar.Expr {
	if e == nil {
		return nil
	}
	return scalar.Substitute(e, func(c *scalar.Column) scalar.Expr {
		i, _ := slices.BinarySearch(kept, c.Index)
		return &scalar.Column{Index: i, T: c.T}
	})
}

func renumberAll(exprs []scalar.Expr, kept []int) []scalar.Expr {
	renumbered := make([]scalar.Expr, len(exprs))
	for i, e := range exprs {
		renumbered[i] = renumber(e, kept)
	}
	return renumbered
}
