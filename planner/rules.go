package planner

// rules make a plan cheaper, in this order. None changes the root's columns or
// its rows, though one may spare an expression a row on which it would fail.
var rules = []func(Node) Node{
	pushDownFilters,
	pruneColumns,
	dropIdentityProjections,
}
