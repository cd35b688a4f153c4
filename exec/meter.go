package exec

import (
	"sync/atomic"

	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/planner"
)

// meter adds up the rows that a node of the plan has given in this attempt, and
// the time that all goroutines have spent in it.
type meter struct{ rows, nanos atomic.Int64 }

// lap charges the time since a moment, and returns the present one.
func (m *meter) lap(since operator.Moment) operator.Moment {
	now := operator.Now()
	m.nanos.Add(int64(now - since))
	return now
}

type meteredTransform struct {
	operator.Transform
	meter
}

func (t *meteredTransform) Apply(b *operator.Batch) {
	began := operator.Now()
	t.Transform.Apply(b)
	t.lap(began)
	t.rows.Add(int64(b.Len))
}

// meteredNode is where a node of the plan runs.
type meteredNode struct {
	node  planner.Node
	meter *meter
	// stage is nil for a transform.
	stage *stage
}

// lowerMetered is lower, and notes which meter is the node's.
func (j *Job) lowerMetered(node planner.Node) (*stage, error) {
	s, err := j.lower(node)
	if err != nil {
		return nil, err
	}
	n := meteredNode{node: node, meter: &s.meter, stage: s}
	if last := len(s.transforms) - 1; last >= 0 {
		t := &meteredTransform{Transform: s.transforms[last]}
		s.transforms[last], n.meter, n.stage = t, &t.meter, nil
	}
	j.nodes = append(j.nodes, n)
	return s, nil
}
