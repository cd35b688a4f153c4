package planner

// Entry is a node of a plan, in the words of EXPLAIN.
type Entry struct {
	Node    Node
	Title   string
	Details []string
	// Parent is the index of the entry that takes this one's rows, or -1 for the root, and Port is where.
	Parent, Port int
}

// Outline lists the nodes of the plan, each before its inputs.
func (p *Plan) Outline() []Entry {
	e := explainer{oneOff: p.OneOff}
	var entries []Entry
	var visit func(n Node, parent, port int)
	visit = func(n Node, parent, port int) {
		title, details := e.describe(n)
		index := len(entries)
		entries = append(entries, Entry{Node: n, Title: title, Details: details, Parent: parent, Port: port})
		for port, input := range n.Inputs() {
			visit(input, index, port)
		}
	}
	visit(p.Root, -1, 0)
	return entries
}
