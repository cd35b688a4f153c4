package exec

import (
	"fmt"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// graph is a plan cut into stages.
type graph struct {
	// stages has each stage after its inputs. The last one takes the result.
	stages  []*stage
	sources []*source
	sink    *sink
	// parts are the things that a checkpoint saves, by id.
	parts map[string]operator.Checkpointed
}

// stage is a source or an operator, with the transforms that follow it. A
// worker takes a batch through all of a stage, up to the next one's port.
type stage struct {
	source     *source
	op         operator.Operator
	inputs     []*stage
	transforms []operator.Transform
	next       *stage
	port       int
	// status is what op said after the last step.
	status operator.Status
	ports  []operator.Progress
}

func (s *stage) ended() bool {
	if s.source != nil {
		return s.source.ended()
	}
	return s.status.Ended
}

// build makes the job's stages, loading operators' state from its store.
func (j *Job) build() error {
	root, err := j.lower(j.spec.Plan.Root)
	if err != nil {
		return err
	}
	if target := j.spec.Plan.Target; target != nil {
		root.then(operator.NewNotNull(target))
	}
	switch {
	case j.spec.Sink != nil:
		if j.sink, err = newSink(j.spec.Sink, j.writeSpec(), j.pool.window(), j.spec.Settings); err != nil {
			return err
		}
		_, err = j.addOperator("", j.sink, root)
	case j.spec.Rows != nil:
		_, err = j.addOperator("", rows{emit: j.spec.Rows}, root)
	default:
		_, err = j.addOperator(operator.ViewID, operator.NewView(j.spec.Plan.Root.Props(), j.store), root)
	}
	return err
}

// lower returns the stage whose output is that of node.
func (j *Job) lower(node planner.Node) (*stage, error) {
	inputs := make([]*stage, len(node.Inputs()))
	for port, input := range node.Inputs() {
		var err error
		if inputs[port], err = j.lower(input); err != nil {
			return nil, err
		}
	}
	batchSize := config.BatchSize.Get(j.spec.Settings)
	switch n := node.(type) {
	case *planner.Scan:
		return j.addSource(n)
	case *planner.Filter:
		filter, err := operator.NewFilter(n.Condition)
		return inputs[0].then(filter), err
	case *planner.Project:
		project, err := operator.NewProject(n.Exprs)
		return inputs[0].then(project), err
	case *planner.Values:
		return j.addOperator("values", operator.NewValues(n, batchSize))
	case *planner.Sort:
		return j.addOperator("", operator.NewSort(n, batchSize), inputs...)
	case *planner.Limit:
		return j.addOperator("", operator.NewLimit(n), inputs...)
	case *planner.Normalize:
		store, err := j.needStore()
		if err != nil {
			return nil, err
		}
		var op operator.Operator
		if n.Final {
			op, err = operator.NewFinalRows(n, store, batchSize, j.rejectChange)
		} else {
			op, err = operator.NewNormalize(n, store, batchSize, j.rejectChange)
		}
		if err != nil {
			return nil, err
		}
		return j.addOperator(n.ID, op, inputs...)
	case *planner.TemporalJoin:
		c := operator.JoinConfig{QueueRows: 4 * batchSize, Reject: j.rejectVersion, Log: j.spec.Log}
		if j.series != nil {
			c.Store = j.store
		}
		join, err := operator.NewTemporalJoin(n, c)
		if err != nil {
			return nil, err
		}
		return j.addOperator(n.ID, join, inputs...)
	}
	return nil, fmt.Errorf("exec: no operator for %T", node)
}

func (s *stage) then(t operator.Transform) *stage {
	s.transforms = append(s.transforms, t)
	return s
}

func (j *Job) addSource(scan *planner.Scan) (*stage, error) {
	src, err := newSource(scan, j.spec, j.pool.window())
	if err != nil {
		return nil, err
	}
	s := &stage{source: src}
	j.stages, j.sources = append(j.stages, s), append(j.sources, src)
	return s, j.claim(scan.ID, src)
}

// addOperator adds a stage. Its id is empty if it has no state that outlives the attempt.
func (j *Job) addOperator(id string, op operator.Operator, inputs ...*stage) (*stage, error) {
	s := &stage{op: op, inputs: inputs, ports: make([]operator.Progress, len(inputs))}
	for port, input := range inputs {
		input.next, input.port = s, port
	}
	j.stages = append(j.stages, s)
	if part, ok := op.(operator.Checkpointed); ok {
		return s, j.claim(id, part)
	}
	return s, nil
}

// claim reserves an id and its keyspace.
func (j *Job) claim(id string, part operator.Checkpointed) error {
	for other := range j.parts {
		if string(operator.Keyspace(other)) == string(operator.Keyspace(id)) {
			return sqlerr.New(sqlerr.DuplicateObject, "the state of %q would be stored in the same place as that of %q", id, other).
				Hint("Give one of the tables another alias.")
		}
	}
	j.parts[id] = part
	return nil
}

func (j *Job) needStore() (store *state.Store, err error) {
	if j.store == nil {
		j.store, err = j.spec.Scratch()
	}
	return j.store, err
}

// close releases the stages, once no other goroutine of the job runs.
func (j *Job) close() {
	for _, s := range j.stages {
		if s.source != nil {
			s.source.close()
		} else {
			s.op.Close()
		}
	}
	if j.series == nil && j.store != nil {
		if err := j.store.Close(); err != nil {
			j.spec.Log.Warn("could not remove the state of a query", "error", err)
		}
	}
}

// rows hands the result of a one-off query to its caller.
type rows struct {
	operator.Passive
	emit func(*vector.Batch) error
}

func (r rows) Push(_ int, b *operator.Batch) error {
	defer b.Release()
	if b.Len == 0 {
		return nil
	}
	return r.emit(&b.Batch)
}
