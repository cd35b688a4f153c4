package engine

import (
	"context"

	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// point is a compiled plan that makes one row, of constants or by a key, and only
// filters and projects it. It runs in the session's own goroutine: starting a job
// would take many times as long as the work. Any number of sessions may run it at once.
type point struct {
	// arguments has the types of the plan's deferred arguments, which only its key and its filters read.
	arguments []types.Type
	// scan is nil for a row of constants. keys gives each column of its key, from a row of the arguments.
	scan    *planner.Scan
	keys    []*expr.Program
	columns []int
	steps   []func(b *operator.Batch, arguments []types.Value)
}

var pointBatches, keyBatches operator.Batches

// compilePoint returns nil for any other plan.
func compilePoint(plan *planner.Plan, arguments []types.Type) *point {
	p := &point{arguments: arguments}
	if plan.Target != nil && plan.Target.Kind != planner.StoredTable || !p.add(plan.Root) {
		return nil
	}
	if plan.Target != nil {
		p.then(operator.NewNotNull(plan.Target))
	}
	return p
}

func (p *point) add(node planner.Node) bool {
	switch n := node.(type) {
	case *planner.Values:
		return len(n.Rows) == 1 && p.project(n.Rows[0])
	case *planner.Scan:
		if !readsOneKey(n) {
			return false
		}
		p.scan, p.columns = n, exec.ConnectorColumns(n)
		for _, values := range n.Lookup {
			key, err := expr.Compile(scalar.ArgumentsAsColumns(values[0], 0))
			if p.keys = append(p.keys, key); err != nil {
				return false
			}
		}
		return p.project(n.Output)
	case *planner.Project:
		return p.add(n.Input) && p.project(n.Exprs)
	case *planner.Filter:
		return p.add(n.Input) && p.filter(n)
	case *planner.Limit:
		if n.Offset > 0 || n.Count == 0 || !p.add(n.Input) {
			return false
		}
		p.steps = append(p.steps, func(b *operator.Batch, _ []types.Value) {
			if n.Count > 0 && int64(b.Len) > n.Count {
				b.Keep(vector.Span(0, int(n.Count))) // An append-only view may have been given a key twice.
			}
		})
		return true
	}
	return false
}

func readsOneKey(scan *planner.Scan) bool {
	for _, values := range scan.Lookup {
		if len(values) != 1 {
			return false
		}
	}
	return scan.Lookup != nil
}

func (p *point) then(t operator.Transform) {
	p.steps = append(p.steps, func(b *operator.Batch, _ []types.Value) { t.Apply(b) })
}

func (p *point) project(exprs []scalar.Expr) bool {
	project, err := operator.NewProject(exprs)
	p.then(project)
	return err == nil
}

func (p *point) filter(n *planner.Filter) bool {
	width := len(n.Input.Props().Columns)
	filter, err := operator.NewFilter(scalar.ArgumentsAsColumns(n.Condition, width))
	p.steps = append(p.steps, func(b *operator.Batch, arguments []types.Value) {
		if b.Len > 0 {
			p.addArguments(b, arguments)
			filter.Apply(b)
			b.Cols = b.Cols[:width]
		}
	})
	return err == nil
}

func (p *point) addArguments(b *operator.Batch, arguments []types.Value) {
	for i, t := range p.arguments {
		column := b.AddColumn(t)
		for range b.Len {
			column.Append(arguments[i])
		}
	}
}

// key returns a row of the key's columns, which the caller releases. It reports
// false if a value fails: so does the filter then, but only if the table has a row.
func (p *point) key(arguments []types.Value) (*operator.Batch, bool) {
	b := keyBatches.Get()
	b.Len = 1
	p.addArguments(b, arguments)
	for _, key := range p.keys {
		column := key.Eval(&b.Batch)
		b.Cols = append(b.Cols, column)
	}
	if len(b.Failures) > 0 {
		b.Release()
		return nil, false
	}
	b.Cols = append(b.Cols[:0], b.Cols[len(p.arguments):]...)
	return b, true
}

func (p *point) run(ctx context.Context, from *cut, key *operator.Batch, arguments []types.Value, rows func(*vector.Batch) error) (int64, error) {
	b := pointBatches.Get()
	defer b.Release()
	if p.scan == nil {
		b.Len = 1
	} else if err := p.get(ctx, from, key.Cols, &b.Batch); err != nil {
		return 0, err
	}
	for _, step := range p.steps {
		step(b, arguments)
	}
	switch {
	case len(b.Rejects) > 0:
		return 0, b.Rejects[0].Err
	case b.Len == 0:
		return 0, nil
	}
	return int64(b.Len), rows(&b.Batch)
}

// get fills b with the columns that the scan reads, of the rows that have a key.
func (p *point) get(ctx context.Context, from *cut, key []*vector.Vector, b *vector.Batch) error {
	encoded, whole := vector.AppendKey(nil, key, 0)
	if err := from.take(ctx); err != nil || !whole {
		return err
	}
	o := from.catalog.relation(p.scan.Table.Name)
	if o.stored != nil {
		return from.tables.Get(o.stored, encoded, p.columns, b)
	}
	found := rowChunk{source: newRowSource(p.scan.Table, nil)}
	found.source.spec.Columns = p.scan.Read
	err := o.job.layout().LookUp(from.views[o.job], key, 0, func(row []byte) error {
		found.add(row)
		return nil
	})
	found.Decode(b)
	return err
}
