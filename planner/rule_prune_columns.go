package planner

import "slices"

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
	props, at := n.Props(), positions(needed, kept)
	return newProject(n, pick(props.references(), at), pick(props.names(), at))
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
		return pruneSort(*n, needed)
	case *Limit:
		input, kept := prune(n.Input, needed)
		return withInput(n, input), kept
	}
	return n, upTo(len(n.Props().Columns))
}

func pruneJoin(n TemporalJoin, needed []int) (Node, []int) {
	kept := union(needed, columnsOf(n.FactKey...), columnsOf(n.Time, n.Condition))
	width := len(n.Fact.Props().Columns)
	facts, _ := slices.BinarySearch(kept, width)
	var fetch []int
	for _, c := range kept[facts:] {
		fetch = append(fetch, n.Fetch[c-width])
	}
	n.Fetch = fetch
	n.FactKey, n.Time, n.Condition = renumberAll(n.FactKey, kept), renumber(n.Time, kept), renumber(n.Condition, kept)
	return n.over(exactly(n.Fact, kept[:facts])), kept
}

func pruneSort(n Sort, needed []int) (Node, []int) {
	keys := make([]int, len(n.Keys))
	for i, k := range n.Keys {
		keys[i] = k.Column
	}
	kept := union(needed, keys)
	n.Keys = slices.Clone(n.Keys)
	for i, at := range positions(keys, kept) {
		n.Keys[i].Column = at
	}
	return withInput(&n, exactly(n.Input, kept)), kept
}
