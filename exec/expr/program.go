// Package expr evaluates typed expressions over batches, a column at a time.
package expr

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Program is a compiled expression. It never changes, so any number of
// goroutines may use it at once, each on its own batch.
type Program struct {
	root node
	t    types.Type
	// column is the one that the expression consists of, or -1.
	column int
}

// Compile prepares e, and works out the parts of it that are constant. A part
// that fails is no error here: it fails the rows that come to need it.
func Compile(e scalar.Expr) (*Program, error) {
	root, _, err := compile(e)
	if err != nil {
		return nil, err
	}
	p := &Program{root: root, t: e.Type(), column: -1}
	if c, ok := e.(*scalar.Column); ok {
		p.column = c.Index
	}
	return p, nil
}

// Eval returns the value of each row of b, in one of b.Cols or in a vector from
// b.NewVector. A row that has none is marked with b.Fail, and is NULL.
func (p *Program) Eval(b *vector.Batch) *vector.Vector {
	if p.column >= 0 {
		return b.Cols[p.column]
	}
	if b.Len == 0 {
		return b.NewVector(p.t)
	}
	f := frames.Get().(*frame)
	f.b, f.stack = b, f.room[:0]
	failed := len(b.Failures)
	x := p.root(f, nil)
	out := x.Vector
	if x.constant() || out.Type != p.t && slices.Contains(b.Cols, out) {
		out = f.pick(p.t, f.choices(0), append(f.stack, x), nil).Vector
	} else if out.Type != p.t {
		out.Type = p.t
	}
	for _, failure := range b.Failures[failed:] {
		out.Nulls.Set(int(failure.Row))
	}
	*f = frame{}
	frames.Put(f)
	return out
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// Constant evaluates an expression that reads no column.
func Constant(e scalar.Expr) (types.Value, error) {
	if c, ok := e.(*scalar.Const); ok {
		return c.Value, nil
	}
	if len(scalar.Columns(e)) > 0 {
		return types.Value{}, sqlerr.New(sqlerr.InternalError, "an expression that reads a column is not a constant")
	}
	p, err := Compile(e)
	if err != nil {
		return types.Value{}, err
	}
	return p.once()
}

func (p *Program) once() (types.Value, error) {
	b := &vector.Batch{Len: 1}
	out := p.Eval(b)
	if len(b.Failures) > 0 {
		return types.Value{}, b.Failures[0].Err
	}
	return out.Value(0), nil
}

func compile(e scalar.Expr) (n node, constant bool, err error) {
	switch e := e.(type) {
	case *scalar.Column:
		return columnNode(e.Index), false, nil
	case *scalar.Const:
		return constantNode(e.T, e.Value), true, nil
	case *scalar.Call:
		return compileCall(e)
	}
	return nil, false, sqlerr.New(sqlerr.InternalError, "cannot evaluate an expression of type %T", e)
}

func compileCall(c *scalar.Call) (n node, constant bool, err error) {
	build, ok := builders[c.Func.Kernel]
	if !ok {
		return nil, false, sqlerr.New(sqlerr.InternalError, "function %s has no kernel", c.Func.Name)
	}
	args := make([]node, len(c.Args))
	constant = len(args) > 0 && !c.Func.Volatile
	for i, arg := range c.Args {
		var fixed bool
		if args[i], fixed, err = compile(arg); err != nil {
			return nil, false, err
		}
		constant = constant && fixed
	}
	if n = build(c, args); !constant {
		return n, false, nil
	}
	v, failure := (&Program{root: n, t: c.T, column: -1}).once()
	if failure != nil {
		return failingNode(c.T, failure), true, nil
	}
	return constantNode(c.T, v), true, nil
}

func failingNode(t types.Type, err error) node {
	null := constantOf(t, types.Null)
	return func(f *frame, skip vector.Bitmap) operand {
		for i := range f.b.Len {
			if !skip.Get(i) {
				f.b.Fail(i, err)
			}
		}
		return null
	}
}

func constantNode(t types.Type, v types.Value) node {
	x := constantOf(t, v)
	return func(*frame, vector.Bitmap) operand { return x }
}
