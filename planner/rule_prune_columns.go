package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// pruneColumns stops decoding, computing, queueing and fetching the columns that
// nothing uses. A dimension's scan stays whole, so that its state serves
// whatever the query is changed to.
func pruneColumns(root Node) Node {
	return exactly(root, upTo(len(root.Props().Columns)))
}

// exactly returns a node that has only the needed columns of n.
func exactly(n Node, needed []int) Node {
	n, kept := prune(n, needed)
	if len(kept) == len(needed) {
		return n
	}
	return arranged(n, positions(needed, kept))
}

// prune returns a node that has the kept columns of n: those needed, and any
// that it must have for its own work.
func prune(n Node, needed []int) (pruned Node, kept []int) {
	switch n := n.(type) {
	case *Scan:
		return n.reading(pick(n.declared, needed), n.Watermark != nil), needed
	case *Filter:
		input, kept := prune(n.Input, union(needed, columnsOf(n.Condition)))
		return newFilter(input, renumber(n.Condition, kept)), kept
	case *Project:
		exprs := pick(n.Exprs, needed)
		input, kept := prune(n.Input, columnsOf(exprs...))
		return newProject(input, renumberAll(exprs, kept), pick(n.names(), needed)), needed
	case *Normalize:
		// Without a key, a row is known by all of its columns.
		if len(n.Key) > 0 {
			kept = union(needed, n.Key)
			return n.over(exactly(n.Input, kept)), kept
		}
	case *TemporalJoin:
		return pruneJoin(*n, needed)
	case *Sort:
		sort := *n
		kept = union(needed, usedBy(func(note func(int) int) { mapKeys(n.Keys, note) }))
		sort.Keys = mapKeys(n.Keys, placeIn(kept))
		return withInputs(&sort, exactly(n.Input, kept)), kept
	case *Limit:
		input, kept := prune(n.Input, needed)
		return withInputs(n, input), kept
	case *Union:
		all := make([]Node, len(n.All))
		for i, input := range n.All {
			all[i] = exactly(input, needed)
		}
		return newUnion(all), needed
	case *Aggregate:
		return pruneAggregate(*n, needed)
	case *Join:
		return prunePairs(n, needed)
	case *Expand:
		return pruneExpand(*n, needed)
	case *TimeWindows, *Sessions, *Rank, *Over:
		return pruneBelow(n, needed)
	}
	return n, upTo(len(n.Props().Columns))
}

// cutAt parts a set into the columns before width, and the others.
func cutAt(set []int, width int) (before, after []int) {
	at := placeIn(set)(width)
	return set[:at:at], set[at:]
}

func pruneAggregate(n Aggregate, needed []int) (Node, []int) {
	_, results := cutAt(needed, len(n.Keys))
	n.Calls = pick(n.Calls, mapColumns(results, func(c int) int { return c - len(n.Keys) }))
	if len(n.Keys) == 0 && len(n.Calls) == 0 {
		return &Values{Properties: Properties{Single: true}, ID: n.ID, Rows: [][]scalar.Expr{{}}}, nil
	}
	used := usedBy(func(note func(int) int) { n.moved(note) })
	return n.moved(placeIn(used)).over(exactly(n.Input, used)), union(upTo(len(n.Keys)), results)
}

func prunePairs(n *Join, needed []int) (Node, []int) {
	width := len(n.Left.Props().Columns)
	if !n.Kind.Pairs() {
		needed, _ = cutAt(needed, width)
	}
	used := union(needed, columnsOf(n.on...))
	left, right := cutAt(used, width)
	pruned := n.with(exactly(n.Left, left), exactly(n.Right, mapColumns(right, func(c int) int { return c - width })), renumberAll(n.on, used))
	if n.Kind.Pairs() {
		return pruned, used
	}
	return pruned, append(left, between(width, len(n.Columns))...)
}

func pruneExpand(n Expand, needed []int) (Node, []int) {
	passed, _ := cutAt(needed, len(n.Pass))
	kept := append(passed, between(len(n.Pass), len(n.Columns))...)
	used := union(pick(n.Pass, passed), columnsOf(expressions(&n)...))
	n.Pass = mapColumns(pick(n.Pass, passed), placeIn(used))
	return n.rewritten(func(e scalar.Expr) scalar.Expr { return renumber(e, used) }).over(exactly(n.Input, used)), kept
}

// pruneBelow prunes a node that gives its input's columns and then its own.
func pruneBelow(n Node, needed []int) (Node, []int) {
	input := n.Inputs()[0]
	width := len(input.Props().Columns)
	passed, own := cutAt(needed, width)
	moved := func(to func(int) int) Node {
		switch n := n.(type) {
		case *TimeWindows:
			windows := *n
			windows.Time = to(n.Time)
			return &windows
		case *Sessions:
			sessions := *n
			sessions.Time, sessions.Partition = to(n.Time), mapColumns(n.Partition, to)
			return &sessions
		case *Rank:
			rank := n.moved(to)
			rank.Numbered = len(own) > 0
			return &rank
		}
		over := n.(*Over).moved(to)
		return &over
	}
	used := union(passed, usedBy(func(note func(int) int) { moved(note) }))
	pruned := withInputs(moved(placeIn(used)), exactly(input, used))
	return pruned, append(used, between(width, width+len(pruned.Props().Columns)-len(used))...)
}

func pruneJoin(n TemporalJoin, needed []int) (Node, []int) {
	kept := union(needed, columnsOf(n.FactKey...), columnsOf(n.Time, n.Condition))
	in := n.Fact.Props()
	width := len(in.Columns)
	// A retraction must be told from those of other facts, which may have got other versions.
	if in.Stream != types.AppendOnly && len(in.Key) > 0 {
		kept = union(kept, in.Key)
	} else if in.Stream != types.AppendOnly {
		kept = union(kept, upTo(width))
	}
	facts, _ := slices.BinarySearch(kept, width)
	var fetch []int
	for _, c := range kept[facts:] {
		fetch = append(fetch, n.Fetch[c-width])
	}
	n.Fetch = fetch
	n.FactKey, n.Time, n.Condition = renumberAll(n.FactKey, kept), renumber(n.Time, kept), renumber(n.Condition, kept)
	return n.over(exactly(n.Fact, kept[:facts])), kept
}
