package operator

import (
	"slices"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// outputBytes ends a batch early whose rows are long, where one input row can be in all of them.
const outputBytes = 8 << 20

// Expand joins each row with the results of set-returning functions of it. An
// update leaves as deletes and then inserts, since its halves may differ in number.
type Expand struct {
	Passive
	plan      *planner.Expand
	columns   []types.Type
	args      programs
	sets      []expandedSet
	batchSize int
	batches   Batches

	queue Backlog
	// row is the one of queue[0] that is being expanded, and given how many results it has had.
	row     int
	given   int64
	sources []int32
}

type expandedSet struct {
	expr.Set
	// A prepared batch has the arguments in these columns.
	from, to int
	// width is how many columns a result takes, and spread whether they are its fields.
	width  int
	spread bool
	// null is set if an argument of the present row is NULL.
	null bool
}

// NewExpand returns the operator for a node.
func NewExpand(plan *planner.Expand, env Env) (Operator, error) {
	e := &Expand{plan: plan, columns: plan.Types(), batchSize: env.BatchSize}
	for _, call := range plan.Sets {
		args, err := compile(call.Args)
		if err != nil {
			return nil, err
		}
		s := expandedSet{from: len(plan.Input.Props().Columns) + len(e.args), width: 1, spread: call.Spread}
		if s.Set, err = expr.NewSet(call.Function, call.Args[0].Type(), call.Type); err != nil {
			return nil, err
		}
		if s.to = s.from + len(args); s.spread {
			s.width = len(call.Type.Fields())
		}
		e.args, e.sets = append(e.args, args...), append(e.sets, s)
	}
	return e, nil
}

func anyNull(columns []*vector.Vector, i int) bool {
	return slices.ContainsFunc(columns, func(v *vector.Vector) bool { return v.IsNull(i) })
}

// Prepare implements Operator. It adds the arguments to b, and rejects the rows that a function refuses.
func (e *Expand) Prepare(_ int, b *Batch) {
	if b.Len == 0 {
		return
	}
	e.args.appendTo(b)
	for _, s := range e.sets {
		args := b.Cols[s.from:s.to]
		for i := range b.Len {
			if anyNull(args, i) {
				continue
			}
			if err := s.Check(args, i); err != nil {
				b.Fail(i, err)
			}
		}
	}
	b.DropFailed()
}

// Push implements Operator.
func (e *Expand) Push(_ int, b *Batch) error {
	e.queue.Push(b)
	return nil
}

// Pull implements Operator.
func (e *Expand) Pull(Inputs) (*Batch, error) {
	if len(e.queue) == 0 {
		return nil, nil
	}
	in, out := e.queue[0], e.batches.Get()
	out.Seen, out.Origin = in.Seen, in.Origin.share()
	for _, t := range e.columns {
		out.AddColumn(t)
	}
	e.sources = e.sources[:0]
	for size := 0; e.row < in.Len && len(e.sources) < e.batchSize && size < outputBytes; {
		if e.given == 0 {
			e.start(in)
		}
		if !e.more() && (e.given > 0 || !e.plan.Outer) {
			e.row, e.given = e.row+1, 0
			continue
		}
		e.sources = append(e.sources, int32(e.row))
		size += e.give(out.Cols[len(e.plan.Pass):])
		for _, c := range e.plan.Pass {
			if v := in.Cols[c]; len(v.Data) > 0 {
				size += len(v.Bytes(e.row))
			}
		}
	}
	e.pass(in, out)
	if e.row == in.Len {
		out.Watermark, e.row = in.Watermark, 0
		e.queue.Pop().Release()
	}
	return out, nil
}

func (e *Expand) start(in *Batch) {
	for k := range e.sets {
		s := &e.sets[k]
		if s.null = anyNull(in.Cols[s.from:s.to], e.row); !s.null {
			s.Start(in.Cols[s.from:s.to], e.row)
		}
	}
}

func (s *expandedSet) more() bool { return !s.null && s.More() }

func (e *Expand) more() bool {
	for k := range e.sets {
		if e.sets[k].more() {
			return true
		}
	}
	return false
}

// give appends the next result of each set to columns, and returns about their size.
func (e *Expand) give(columns []*vector.Vector) (size int) {
	e.given++
	ordinal := types.Null
	for k := range e.sets {
		s, x := &e.sets[k], types.Null
		if s.more() {
			x, ordinal = s.Next(), types.Value{Int: e.given}
		}
		if fields := types.Items(x.Bytes); s.spread {
			for _, v := range columns[:s.width] {
				v.Append(fields.Next(v.Type))
			}
		} else {
			columns[0].Append(x)
		}
		columns, size = columns[s.width:], size+len(x.Bytes)
	}
	if e.plan.Ordinality {
		columns[0].Append(ordinal)
	}
	return size
}

// pass gives each row of out what it has from its source.
func (e *Expand) pass(in, out *Batch) {
	if out.Len = len(e.sources); out.Len == 0 {
		return
	}
	for i, c := range e.plan.Pass {
		out.Cols[i].Gather(in.Cols[c], e.sources)
	}
	for _, row := range e.sources {
		if len(in.Records) > 0 {
			out.Records = append(out.Records, in.Records[row])
		}
		if len(in.Changes) > 0 {
			out.Changes = append(out.Changes, plainChange(in.Kind(int(row)).Removes()))
		}
	}
}

// plainChange returns a delete or an insert.
func plainChange(removes bool) vector.Change {
	if removes {
		return vector.Change{Kind: vector.Delete, Time: vector.NoTime}
	}
	return vector.Change{Kind: vector.Insert, Time: vector.NoTime}
}

// Tend implements Operator.
func (e *Expand) Tend(in Inputs) Status { return e.queue.Status(in) }

// Close implements Operator.
func (e *Expand) Close() { e.queue.Release() }
