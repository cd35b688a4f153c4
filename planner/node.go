package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// The functions here are the only ones that work out Properties. The binder and
// the rules never change a node: they build another with these.

// reading returns a copy of s that outputs the given columns of its table, and
// reads only what they and the watermark, if it is wanted, need.
func (s Scan) reading(declared []int, watermark bool) *Scan {
	t := s.Table
	s.declared, s.Read, s.Watermark = declared, nil, nil
	s.Columns = make([]Column, len(declared))
	s.Output = make([]scalar.Expr, len(declared))
	for i, d := range declared {
		s.Columns[i] = Column{Name: t.Columns[d].Name, Type: t.Columns[d].Type, Watermarked: watermark && d == t.Watermark.Column}
		s.Output[i] = t.value(d)
	}
	if watermark {
		s.Watermark = t.Watermark.Expr
	}
	s.Read = union(columnsOf(s.Output...), columnsOf(s.Watermark))
	s.Output = renumberAll(s.Output, s.Read)
	s.Watermark = renumber(s.Watermark, s.Read)
	s.Key = positions(t.Key, declared)
	return &s
}

func newFilter(input Node, condition scalar.Expr) *Filter {
	return &Filter{Properties: *input.Props(), Input: input, Condition: condition}
}

func newProject(input Node, exprs []scalar.Expr, names []string) *Project {
	in := input.Props()
	n := &Project{Input: input, Exprs: exprs}
	n.Stream, n.Single = in.Stream, in.Single
	n.Columns = make([]Column, len(exprs))
	for i, e := range exprs {
		n.Columns[i] = Column{Name: names[i], Type: e.Type()}
		if c, ok := e.(*scalar.Column); ok && !isParameter(c.Index) {
			n.Columns[i] = in.Columns[c.Index]
			n.Columns[i].Name = names[i]
		}
	}
	if n.Key, n.spareKey = keyThrough(exprs, in.Key), keyThrough(exprs, in.spareKey); n.Key == nil {
		n.Key, n.spareKey = n.spareKey, nil
	}
	return n
}

// over returns a copy of n on another input.
func (n Normalize) over(input Node) *Normalize {
	n.Input, n.Properties = input, *input.Props()
	n.Stream = types.Retracting
	if n.Final {
		n.Stream = types.AppendOnly
	}
	return &n
}

// over returns a copy of n on other facts. If a fact gives at most one row, the
// facts' key is the join's.
func (n TemporalJoin) over(fact Node) *TemporalJoin {
	n.Fact, n.Properties = fact, *fact.Props()
	n.Columns = slices.Clone(n.Columns)
	for _, i := range n.Fetch {
		c := n.Dimension.Props().Columns[i]
		n.Columns = append(n.Columns, Column{Name: c.Name, Type: c.Type})
	}
	if n.RowKey != nil {
		in, own := fact.Props(), positions(n.RowKey, n.Fetch)
		n.Key, n.spareKey, n.Single = nil, nil, false
		if own != nil && (in.Single || len(in.Key) > 0) {
			n.Key = slices.Concat(in.Key, mapColumns(own, func(c int) int { return len(in.Columns) + c }))
		}
	}
	return &n
}

// withInputs returns a copy of n on other inputs with the same types of columns. A dimension stays as it is.
func withInputs(n Node, inputs ...Node) Node {
	if len(inputs) == 0 {
		return n
	}
	switch input := inputs[0]; n := n.(type) {
	case *Filter:
		return newFilter(input, n.Condition)
	case *Project:
		return newProject(input, n.Exprs, n.names())
	case *Normalize:
		return n.over(input)
	case *TemporalJoin:
		return n.over(input)
	case *Sort:
		return &Sort{Properties: *input.Props(), Input: input, Keys: n.Keys, Top: n.Top}
	case *Limit:
		limit := &Limit{Properties: *input.Props(), Input: input, Offset: n.Offset, Count: n.Count}
		limit.Single = limit.Single || n.Count == 1
		return limit
	case *Aggregate:
		return n.over(input)
	case *TimeWindows:
		return n.over(input)
	case *Sessions:
		return n.over(input)
	case *Expand:
		return n.over(input)
	case *Rank:
		return n.over(input)
	case *Over:
		return n.over(input)
	case *Join:
		return n.with(input, inputs[1], n.on)
	}
	return newUnion(inputs)
}

// transform replaces each node by what f makes of it, inputs first. A node with
// inputs is a fresh copy by then. It leaves dimensions alone.
func transform(n Node, f func(Node) Node) Node {
	inputs := slices.Clone(n.Inputs())
	if _, ok := n.(*TemporalJoin); ok {
		inputs = inputs[:DimensionPort]
	}
	for i, input := range inputs {
		inputs[i] = transform(input, f)
	}
	return f(withInputs(n, inputs...))
}

func (p *Properties) names() []string {
	names := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		names[i] = c.Name
	}
	return names
}

// references returns an expression for each column.
func (p *Properties) references() []scalar.Expr {
	exprs := make([]scalar.Expr, len(p.Columns))
	for i := range exprs {
		exprs[i] = p.reference(i)
	}
	return exprs
}

func (p *Properties) reference(column int) scalar.Expr {
	return &scalar.Column{Index: column, T: p.Columns[column].Type}
}
