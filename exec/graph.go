package exec

import (
	"fmt"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/exec/view"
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
	view    *view.Writer
	// parts are the things that a checkpoint saves, by id.
	parts map[string]operator.Checkpointed
	nodes []meteredNode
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
	// ofDimension is set if the rows end up in the dimension of a temporal join.
	ofDimension bool
	// givesAtEnd is set in a one-off plan, whose operators may give nothing until their inputs have ended.
	givesAtEnd bool
	// status is what op said after the last step.
	status operator.Status
	ports  []operator.Progress
	// meter is that of the source or the operator.
	meter meter
}

func (s *stage) ended() bool {
	if s.source != nil {
		return s.source.ended()
	}
	return s.status.Ended
}

// build makes the job's stages, loading operators' state from its store.
func (j *Job) build() error {
	root, err := j.lowerMetered(j.spec.Plan.Root)
	if err != nil {
		return err
	}
	if target := j.spec.Plan.Target; target != nil {
		root.then(operator.NewNotNull(target))
	}
	switch {
	case j.spec.Sink != nil:
		var to connector.Sink
		if to, err = j.buildShare(); err != nil {
			return err
		}
		if j.sink, err = newSink(to, j.writeSpec(), j.pool.window(), j.outboxLimit); err != nil {
			return err
		}
		_, err = j.addOperator("", j.sink, root)
	case j.spec.Rows != nil:
		_, err = j.addOperator("", rows{emit: j.spec.Rows, turn: &j.turn}, root)
	default:
		if j.view, err = view.NewWriter(j.spec.Plan.Root.Props(), j.store, j.run, j.spec.Feed, config.ViewLogSize.Get(j.spec.Settings)); err != nil {
			return err
		}
		_, err = j.addOperator(view.ID, j.view, root)
	}
	return err
}

// lower returns the stage whose output is that of node.
func (j *Job) lower(node planner.Node) (*stage, error) {
	inputs := make([]*stage, len(node.Inputs()))
	for port, input := range node.Inputs() {
		var err error
		if inputs[port], err = j.lowerMetered(input); err != nil {
			return nil, err
		}
	}
	env := j.env()
	add := func(id string) func(operator.Operator, error) (*stage, error) {
		return func(op operator.Operator, err error) (*stage, error) {
			if err != nil {
				return nil, err
			}
			return j.addOperator(id, op, inputs...)
		}
	}
	switch n := node.(type) {
	case *planner.Scan:
		return j.addSource(n)
	case *planner.Filter:
		if scan, ok := n.Input.(*planner.Scan); ok {
			inputs[0].source.spec.Conditions = conditionsOn(scan, n.Condition)
		}
		filter, err := operator.NewFilter(n.Condition)
		return inputs[0].then(filter), err
	case *planner.Project:
		project, err := operator.NewProject(n.Exprs)
		return inputs[0].then(project), err
	case *planner.Values:
		return add(n.ID)(operator.NewValues(n, env.BatchSize), nil)
	case *planner.Sort:
		return add("")(operator.NewSort(n, env), nil)
	case *planner.Limit:
		return add("")(operator.NewLimit(n), nil)
	case *planner.Union:
		return add("")(operator.NewUnion(len(inputs)), nil)
	case *planner.TimeWindows:
		windows := operator.NewWindows(n)
		if windows.PerRow() == 1 {
			return inputs[0].then(windows), nil
		}
		return add("")(operator.NewTimeWindows(windows, env), nil)
	case *planner.Expand:
		return add("")(operator.NewExpand(n, env))
	case *planner.Over:
		return add("")(operator.NewOver(n, env))
	case *planner.Aggregate:
		return add(n.ID)(operator.NewAggregate(n, env))
	case *planner.Sessions:
		return add(n.ID)(operator.NewSessions(n, env))
	case *planner.Join:
		return add(n.ID)(operator.NewJoin(n, env))
	case *planner.Rank:
		return add(n.ID)(operator.NewRank(n, env))
	case *planner.Normalize:
		store, err := j.needStore()
		if err != nil {
			return nil, err
		}
		if n.Final {
			return add("")(operator.NewFinalRows(n, store, env.BatchSize, env.Reject))
		}
		return add(n.ID)(operator.NewNormalize(n, store, env.BatchSize, env.Reject))
	case *planner.TemporalJoin:
		c := operator.JoinConfig{QueueRows: 4 * env.BatchSize, Account: j.caches, Scratch: env.Store, Reject: j.rejectVersion, Log: env.Log}
		c.Shared = j.spec.Group != nil
		if env.Durable {
			c.Store = j.store
		}
		inputs[planner.DimensionPort].feedDimension()
		return add(n.ID)(operator.NewTemporalJoin(n, c))
	}
	return nil, fmt.Errorf("exec: no operator for %T", node)
}

func (j *Job) env() operator.Env {
	s := j.spec.Settings
	env := operator.Env{
		Store: j.needStore, Durable: j.series != nil, BatchSize: config.BatchSize.Get(s), Memory: config.OperatorCacheSize.Get(s),
		Account: j.caches, Reject: j.rejectChange, Log: j.spec.Log,
	}
	if env.Durable {
		env.TTL = config.StateTTL.Get(s)
	}
	return env
}

// feedDimension marks a stage, and all that feeds it, as on the way to a dimension port.
func (s *stage) feedDimension() {
	s.ofDimension = true
	for _, input := range s.inputs {
		input.feedDimension()
	}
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
	s := &stage{op: op, inputs: inputs, givesAtEnd: j.spec.Plan.OneOff, ports: make([]operator.Progress, len(inputs))}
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
	j.caches.Close()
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
	turn *turn
}

func (r rows) Push(_ int, b *operator.Batch) error {
	defer b.Release()
	if b.Len == 0 {
		return nil
	}
	r.turn.give()
	return r.emit(&b.Batch)
}
