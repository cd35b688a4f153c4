package operator

import (
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
)

// Filter keeps the rows for which a condition is true.
type Filter struct{ condition *expr.Program }

// NewFilter compiles a filter.
func NewFilter(condition scalar.Expr) (*Filter, error) {
	p, err := expr.Compile(condition)
	return &Filter{condition: p}, err
}

// Apply implements Transform.
func (f *Filter) Apply(b *Batch) {
	if b.Len == 0 {
		return
	}
	b.Cols = append(b.Cols, f.condition.Eval(&b.Batch))
	b.DropFailed()
	last := len(b.Cols) - 1
	truth := b.Cols[last]
	b.Cols = b.Cols[:last]
	keep := b.Selection()
	for i := range b.Len {
		if isTrue(truth, i) {
			keep = append(keep, int32(i))
		}
	}
	b.Filtered += int64(b.Len - len(keep))
	b.Keep(keep)
}

func isTrue(v *vector.Vector, i int) bool { return v.Ints[i] != 0 && !v.IsNull(i) }

// Project replaces a batch's columns with the values of expressions.
type Project struct{ exprs programs }

// NewProject compiles a projection.
func NewProject(exprs []scalar.Expr) (*Project, error) {
	p, err := compile(exprs)
	return &Project{exprs: p}, err
}

// Apply implements Transform.
func (p *Project) Apply(b *Batch) {
	if b.Len > 0 {
		p.exprs.replaceColumns(b)
		b.DropFailed()
	}
}

type programs []*expr.Program

func compile(exprs []scalar.Expr) (programs, error) {
	all := make(programs, len(exprs))
	for i, e := range exprs {
		var err error
		if all[i], err = expr.Compile(e); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// appendTo adds the value of each program to b as a column, and returns those columns.
func (all programs) appendTo(b *Batch) []*vector.Vector {
	n := len(b.Cols)
	for _, p := range all {
		v := p.Eval(&b.Batch)
		b.Cols = append(b.Cols, v)
	}
	return b.Cols[n:]
}

func (all programs) replaceColumns(b *Batch) {
	values := all.appendTo(b)
	b.Cols = append(b.Cols[:0], values...)
}
