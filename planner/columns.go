package planner

import (
	"reflect"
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
	return move(e, placeIn(kept))
}

func renumberAll(exprs []scalar.Expr, kept []int) []scalar.Expr {
	return mapExprs(exprs, func(e scalar.Expr) scalar.Expr { return renumber(e, kept) })
}

// between returns the columns from first up to, but without, end.
func between(first, end int) []int {
	return mapColumns(upTo(end-first), func(c int) int { return first + c })
}

func mapColumns(columns []int, to func(int) int) []int {
	var mapped []int
	for _, c := range columns {
		mapped = append(mapped, to(c))
	}
	return mapped
}

func mapKeys(keys []SortKey, to func(int) int) []SortKey {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Column = to(keys[i].Column)
	}
	return keys
}

func mapExprs(exprs []scalar.Expr, f func(scalar.Expr) scalar.Expr) []scalar.Expr {
	mapped := make([]scalar.Expr, len(exprs))
	for i, e := range exprs {
		mapped[i] = f(e)
	}
	return mapped
}

// lookUpIn returns the function that takes i to columns[i].
func lookUpIn(columns []int) func(int) int { return func(i int) int { return columns[i] } }

// replaceColumns is scalar.Substitute, but leaves parameters as they are.
func replaceColumns(e scalar.Expr, by func(*scalar.Column) scalar.Expr) scalar.Expr {
	return scalar.Substitute(e, func(c *scalar.Column) scalar.Expr {
		if isParameter(c.Index) {
			return c
		}
		return by(c)
	})
}

// move rewrites e for a row whose columns are in other places.
func move(e scalar.Expr, to func(int) int) scalar.Expr {
	return replaceColumns(e, func(c *scalar.Column) scalar.Expr { return &scalar.Column{Index: to(c.Index), T: c.T} })
}

func shift(e scalar.Expr, by int) scalar.Expr { return move(e, func(c int) int { return c + by }) }

// inline rewrites e, which is over some values, as over what they are made of.
func inline(e scalar.Expr, values []scalar.Expr) scalar.Expr {
	return replaceColumns(e, func(c *scalar.Column) scalar.Expr { return values[c.Index] })
}

func sameExpr(a, b scalar.Expr) bool { return reflect.DeepEqual(a, b) }

func indexOfExpr(list []scalar.Expr, e scalar.Expr) int {
	return slices.IndexFunc(list, func(other scalar.Expr) bool { return sameExpr(other, e) })
}

// placeIn returns the function that takes a column to its place in a set.
func placeIn(set []int) func(int) int {
	return func(c int) int {
		i, _ := slices.BinarySearch(set, c)
		return i
	}
}

// usedBy returns the set of columns that restate passes through the function that it is given.
func usedBy(restate func(note func(int) int)) []int {
	var used []int
	restate(func(c int) int {
		used = append(used, c)
		return c
	})
	return union(used)
}
