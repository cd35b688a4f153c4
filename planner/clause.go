package planner

import (
	"fmt"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// clause binds the expressions of one clause of a query.
//
// What needs a node of its own (an aggregate, a window function, a set-returning
// function or a subquery) is bound to a stand-in: a call whose arguments are all
// the values that the node needs. A later step adds the node, and puts a column
// in the stand-in's place.
type clause struct {
	b      *binder
	name   string
	names  scope
	allows []scalar.Class
}

func (b *binder) clause(name string, names scope, allows ...scalar.Class) clause {
	return clause{b, name, names, allows}
}

// deferred is what a stand-in stands for. Its columns count the stand-in's arguments.
type deferred struct {
	pos       sqlerr.Pos
	call      OverCall
	partition []int
	order     []SortKey
	byArrival bool
	subquery  *subquery
}

func (b *binder) standIn(class scalar.Class, d deferred, args []scalar.Expr, t types.Type) scalar.Expr {
	// Two stand-ins are the same expression if they have the same description and arguments.
	description := fmt.Sprintf("%v %v %v %p", d.call, d.partition, d.order, d.subquery)
	f := &scalar.Function{Name: d.call.Function, Kernel: description, Class: class}
	if b.deferred == nil {
		b.deferred = map[*scalar.Function]deferred{}
	}
	b.deferred[f] = d
	return &scalar.Call{Func: f, Args: args, T: t}
}

// asStandIn returns e if it is a stand-in of a class. Those of subqueries are Scalar.
func (b *binder) asStandIn(e scalar.Expr, class scalar.Class) (*scalar.Call, deferred) {
	if c, ok := e.(*scalar.Call); ok && c.Func.Class == class {
		if d, ok := b.deferred[c.Func]; ok {
			return c, d
		}
	}
	return nil, deferred{}
}

// standIns returns the outermost stand-ins of a class in some expressions, each once.
func (b *binder) standIns(class scalar.Class, exprs ...scalar.Expr) (found []*scalar.Call) {
	for _, e := range exprs {
		if c, _ := b.asStandIn(e, class); c != nil {
			found = append(found, c)
		} else if c, ok := e.(*scalar.Call); ok {
			found = append(found, b.standIns(class, c.Args...)...)
		}
	}
	var once []*scalar.Call
	for _, c := range found {
		if !slices.ContainsFunc(once, func(o *scalar.Call) bool { return sameExpr(o, c) }) {
			once = append(once, c)
		}
	}
	return once
}

func (c clause) bind(e ast.Expr) (scalar.Expr, error) { return scalar.Bind(e, c) }

func (c clause) condition(e ast.Expr) (scalar.Expr, error) { return bindCondition(e, c, c.name) }

func bindCondition(e ast.Expr, names scalar.Scope, clause string) (scalar.Expr, error) {
	value, err := scalar.Bind(e, names)
	if err != nil {
		return nil, err
	}
	return scalar.Condition(value, clause, e.Position())
}

// Resolve implements scalar.Scope.
func (c clause) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	return resolveOutwards(ref, c.names, c.b.outer)
}

// Extend implements scalar.Extension.
func (c clause) Extend(e ast.Expr) (scalar.Expr, error) {
	if bound, err := c.native(e, c); bound != nil || err != nil {
		return bound, err
	}
	switch e := e.(type) {
	case *ast.SubqueryExpr:
		return c.subquery(e)
	case *ast.Binary:
		return nil, refuseRowSubquery(e)
	case *ast.Call:
		class := scalar.ClassOf(e.Name.Name)
		if class == scalar.Scalar {
			return nil, nil
		}
		if err := checkModifiers(e, class); err != nil {
			return nil, err
		}
		if e.Over != nil {
			class = scalar.Window
		}
		if !slices.Contains(c.allows, class) {
			return nil, c.misplaced(e, class)
		}
		switch class {
		case scalar.Aggregate:
			return c.aggregate(e)
		case scalar.Window:
			return c.window(e)
		}
		call, err := scalar.BindCall(e, c)
		if err != nil {
			return nil, err
		}
		return c.b.standIn(class, deferred{pos: e.Pos, call: OverCall{AggregateCall: plainCall(call)}}, call.Args, call.T), nil
	}
	return nil, nil
}

const inAggregate = "the arguments of an aggregate function"

func (c clause) misplaced(e *ast.Call, class scalar.Class) error {
	code := class.Misplaced()
	if c.name == inAggregate && class == scalar.Window {
		code = sqlerr.GroupingError
	}
	err := sqlerr.New(code, "%s are not allowed in %s", class, c.name).At(e.Pos)
	if c.name == "WHERE" && class == scalar.Aggregate {
		return err.Hint("Put a condition on groups in HAVING.")
	}
	return err.Hint("Compute %s in a subquery in FROM, and use its column.", e.Name.Name)
}

// checkModifiers refuses what a call has, or lacks, against its function's class.
func checkModifiers(e *ast.Call, class scalar.Class) error {
	name := e.Name.Name
	ordered := e.Distinct || len(e.OrderBy) > 0
	switch {
	case class == scalar.Set && (ordered || e.Star || e.Filter != nil || e.Over != nil):
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate or window function", name).At(e.Pos).Hint("Give it only its arguments.")
	case class == scalar.Window && e.Over == nil:
		return sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", name).At(e.Pos).Hint("Add OVER (ORDER BY ...).")
	case name == "count" && len(e.Args) == 0 && !e.Star:
		return sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function").At(e.Pos).Hint("Write count(*).")
	case e.Over != nil && ordered:
		return sqlerr.New(sqlerr.FeatureNotSupported, "DISTINCT and ORDER BY are not supported in the arguments of a window function").At(e.Pos).
			Hint("Put the order in OVER, or remove duplicates in a subquery.")
	case class == scalar.Window && e.Filter != nil:
		return sqlerr.New(sqlerr.FeatureNotSupported, "FILTER is not supported for %s, which is not an aggregate", name).At(e.Pos).
			Hint("Filter the rows in a subquery.")
	}
	return nil
}

func plainCall(call *scalar.Call) AggregateCall {
	return AggregateCall{Function: call.Func.Name, Args: upTo(len(call.Args)), Filter: -1, Type: call.T}
}

// arguments gathers those of a stand-in.
type arguments []scalar.Expr

func (a *arguments) add(e scalar.Expr) int {
	*a = append(*a, scalar.Resolved(e))
	return len(*a) - 1
}

func (a *arguments) addOrder(order []ast.OrderItem, c clause) ([]SortKey, error) {
	var keys []SortKey
	for _, o := range order {
		value, err := c.bind(o.Expr)
		if err != nil {
			return nil, err
		}
		keys = append(keys, SortKey{Column: a.add(value), Descending: o.Desc, NullsFirst: o.NullsFirst})
	}
	return keys, nil
}

// call binds an aggregate or a window function, without its OVER.
func (c clause) call(e *ast.Call) (spec AggregateCall, args arguments, err error) {
	call, err := scalar.BindCall(e, c)
	if err != nil {
		return spec, nil, err
	}
	spec, args = plainCall(call), slices.Clone(call.Args)
	spec.Distinct = e.Distinct
	if spec.Order, err = args.addOrder(e.OrderBy, c); err != nil {
		return spec, nil, err
	}
	if e.Filter != nil {
		c.name = "FILTER"
		condition, err := c.condition(e.Filter)
		if err != nil {
			return spec, nil, err
		}
		spec.Filter = args.add(condition)
	}
	return spec, args, nil
}

// compute returns n with a column, added if need be, for each of exprs.
func (b *binder) compute(n Node, exprs []scalar.Expr, pos sqlerr.Pos) (Node, []int, error) {
	n, exprs, err := b.joinSubqueries(n, exprs)
	if err != nil {
		return nil, nil, err
	}
	all, names := n.Props().references(), n.Props().names()
	width, columns := len(all), make([]int, len(exprs))
	for i, e := range exprs {
		e = scalar.Resolved(e)
		if err := checkRepeatable(n, e, pos); err != nil {
			return nil, nil, err
		}
		if columns[i] = indexOfExpr(all, e); columns[i] < 0 {
			columns[i] = len(all)
			all, names = append(all, e), append(names, scalar.Format(e, names[:width]))
		}
	}
	if len(all) > width {
		n = newProject(n, all, names)
	}
	return n, columns, nil
}

// checkRepeatable refuses an expression that would give a retraction another
// value than it gave the row.
func checkRepeatable(n Node, e scalar.Expr, pos sqlerr.Pos) error {
	if n.Props().Stream == types.AppendOnly || !scalar.Volatile(e) {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot use a volatile value, such as the present time, on rows that can change").
		At(pos).Hint("An update or a delete would not match the row that it takes back. Leave out the expression, or the computed column that holds it.")
}
