package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// maxNodes bounds a plan, in which every use of a WITH query or a view is a copy.
const maxNodes = 4000

func errTooComplex(pos sqlerr.Pos) error {
	return sqlerr.New(sqlerr.StatementTooComplex, "the plan would have more than %d operators", maxNodes).At(pos).
		Hint("Each use of a view or a WITH query is planned anew. Keep a part that is used often in a materialized view.")
}

func (b *binder) checkSize(n Node, pos sqlerr.Pos) error {
	if b.size(n) > maxNodes {
		return errTooComplex(pos)
	}
	return nil
}

// size counts the nodes that n has once shared ones are copied, up to just past maxNodes.
func (b *binder) size(n Node) int {
	size, known := b.sizes[n]
	if known {
		return size
	}
	for _, input := range n.Inputs() {
		size += b.size(input)
	}
	if b.sizes == nil {
		b.sizes = map[Node]int{}
	}
	b.sizes[n] = min(size, maxNodes) + 1
	return b.sizes[n]
}

// finish makes a plan of what the binder built, in which nodes may be shared.
func (b *binder) finish(root Node, target *Table, action string) (*Plan, error) {
	if err := b.checkNodes(root); err != nil {
		return nil, err
	}
	keys := *root.Props()
	// A materialized view passes its watermark on to its readers.
	root = b.improved(withWatermarks(b.separated(root), !b.oneOff && target == nil && watermarkedColumn(root) >= 0))
	if b.oneOff && !b.NoRules {
		lookUpKeys(root)
	}
	// Pruning can hide why a key is one.
	if props := root.Props(); len(keys.Key) > 0 {
		props.Key = keys.Key
	}
	return &Plan{Root: root, Target: target, OneOff: b.oneOff, Notices: b.notices, Relations: b.relations, action: action}, nil
}

func (b *binder) improved(root Node) Node {
	if b.NoRules {
		return root
	}
	for _, rule := range rules {
		root = rule(root)
	}
	return root
}

func (b *binder) checkNodes(root Node) (err error) {
	seen := map[Node]bool{}
	walk(root, func(n Node) {
		if over, ok := n.(*Over); ok && !b.oneOff {
			err = errWindowInJob(over)
		}
		if seen[n] && slices.ContainsFunc(expressions(n), scalar.Random) {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "a random value is not supported in rows that the query reads more than once").
				Hint("Each use of a WITH query, and some subqueries, would draw it anew. Insert the rows into a table first.")
		}
		seen[n] = true
	})
	return err
}

// separated copies the plan into a tree, and gives each copy of a node its own state.
func (b *binder) separated(root Node) Node {
	taken := map[string]bool{}
	own := func(id *string) {
		if taken[*id] {
			*id = b.unique(*id)
		}
		taken[*id] = true
	}
	var separate func(Node) Node
	separate = func(n Node) Node {
		switch n := n.(type) {
		case *Scan:
			scan := *n
			own(&scan.ID)
			return &scan
		case *Values:
			values := *n
			own(&values.ID)
			return &values
		case *TemporalJoin:
			own(&n.ID)
			n.Dimension = transform(n.Dimension, separate)
		case *Normalize:
			own(&n.ID)
		case *Aggregate:
			own(&n.ID)
		case *Sessions:
			own(&n.ID)
		case *Join:
			own(&n.ID)
		case *Rank:
			own(&n.ID)
		}
		return n
	}
	return transform(root, separate)
}

// withWatermarks keeps the watermarks of the scans below n only where a node has a use for them.
func withWatermarks(n Node, wanted bool) Node {
	inputs := slices.Clone(n.Inputs())
	switch n := n.(type) {
	case *Scan:
		return n.reading(n.declared, wanted && n.Watermark != nil)
	case *TemporalJoin:
		wanted, inputs = wanted || n.Prunes, inputs[:1]
	}
	wanted = wanted || emitsOnClose(n)
	for i, input := range inputs {
		inputs[i] = withWatermarks(input, wanted)
	}
	return withInputs(n, inputs...)
}

func emitsOnClose(n Node) bool {
	switch n := n.(type) {
	case *Aggregate:
		return n.Emit == EmitOnClose
	case *Sessions:
		return n.Emit == EmitOnClose
	case *Join:
		return n.Emit == EmitOnClose
	case *Rank:
		return n.Emit == EmitOnClose
	}
	return false
}
