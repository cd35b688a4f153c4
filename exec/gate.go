package exec

import (
	"cmp"
	"slices"

	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/planner"
)

// A join's dimension is one source, or for a plain view, a query over some.

// sources returns those that feed a stage.
func (s *stage) sources() (all []*source) {
	if s.source != nil {
		return []*source{s.source}
	}
	for _, input := range s.inputs {
		all = append(all, input.sources()...)
	}
	return all
}

// dimensions returns the sources that feed a join's second port.
func (s *stage) dimensions() []*source { return s.inputs[planner.DimensionPort].sources() }

// dimension returns the least current of them.
func (s *stage) dimension() *source {
	current := func(s *source) operator.Moment {
		if s.ended() {
			return operator.Eventually
		}
		return s.current
	}
	return slices.MinFunc(s.dimensions(), func(a, b *source) int { return cmp.Compare(current(a), current(b)) })
}

// askDimension sees to it that a join's dimension becomes current as of a moment.
func (j *Job) askDimension(join *stage, m operator.Moment) {
	for _, s := range join.dimensions() {
		j.wakeAt(s.askBy(m))
	}
}

// currency says how current an operator's output is: as its least current
// input, once it has passed on all that it was given.
func (s *stage) currency() (current operator.Moment, midTransaction bool) {
	if s.status.Ended {
		return operator.Eventually, false
	}
	current, midTransaction = operator.Eventually, s.status.Oldest != 0 || s.status.Unsaved
	for _, input := range s.inputs {
		if p := input.progress(); !p.Ended {
			current, midTransaction = min(current, p.Current), midTransaction || p.MidTransaction
		}
	}
	if midTransaction || current == operator.Eventually || s.givesAtEnd {
		return 0, true
	}
	return current, false
}
