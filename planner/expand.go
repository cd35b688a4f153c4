package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// addSets evaluates the set-returning functions of a select list, the innermost first.
func (b *binder) addSets(d *draft) error {
	for _, it := range slices.Concat(d.lists()...) {
		if scalar.Contains(it.value, b.choosesSets) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in CASE or COALESCE").At(it.pos).
				Hint("Move the function to FROM, with LATERAL.")
		}
	}
	for {
		calls := b.innermostSets(d.values())
		if len(calls) == 0 {
			return nil
		}
		var n Expand
		var standIns []scalar.Expr
		for _, call := range calls {
			n.Sets, standIns = append(n.Sets, SetCall{Function: call.Func.Name, Args: call.Args, Type: call.T}), append(standIns, call)
		}
		expanded, err := b.expand(n, d.node, d.pos)
		if err != nil {
			return err
		}
		d.node = expanded
		d.settle(standIns, between(len(expanded.Pass), len(expanded.Columns)))
	}
}

func (b *binder) choosesSets(e scalar.Expr) bool {
	c, ok := e.(*scalar.Call)
	return ok && (c.Func.Name == "CASE" || c.Func.Name == "COALESCE") && len(b.standIns(scalar.Set, c)) > 0
}

func (b *binder) innermostSets(exprs []scalar.Expr) (found []*scalar.Call) {
	for _, call := range b.standIns(scalar.Set, exprs...) {
		inner := b.innermostSets(call.Args)
		if len(inner) == 0 {
			inner = []*scalar.Call{call}
		}
		found = append(found, inner...)
	}
	return found
}

// expand puts n over an input, all of whose columns it passes on.
func (b *binder) expand(n Expand, input Node, pos sqlerr.Pos) (_ *Expand, err error) {
	for i, set := range n.Sets {
		if input, n.Sets[i].Args, err = b.joinSubqueries(input, set.Args); err != nil {
			return nil, err
		}
	}
	for _, arg := range expressions(&n) {
		if err := checkRepeatable(input, arg, pos); err != nil {
			return nil, err
		}
	}
	n.Pass = upTo(len(input.Props().Columns))
	return n.over(input), nil
}

// joinFunction joins each row with the results of a function of it.
func (b *binder) joinFunction(e *ast.Join, left relation, f *ast.TableFunction) (relation, error) {
	saved := b.outer
	b.outer = b.lateral
	right, err := b.tableFunction(left, f, e.Kind == ast.LeftJoin)
	b.outer = saved
	if err != nil {
		return relation{}, err
	}
	if err := checkJoinable(e, left.scope, right.scope); err != nil {
		return relation{}, err
	}
	names, conditions, err := b.joinConditions(e, left.scope, right.scope)
	if err != nil || isTrue(e.On) {
		return relation{right.node, names}, err
	}
	node, err := b.filter(right.node, conditions, e.Pos)
	return relation{node, names}, err
}

// tableFunction adds a function's results to the rows of left, and names only those.
func (b *binder) tableFunction(left relation, e *ast.TableFunction, outer bool) (relation, error) {
	name := e.Call.Name.Name
	c := b.clause("functions in FROM", left.scope)
	var n Node
	var first int
	var err error
	if scalar.ClassOf(name) == scalar.Set {
		n, first, err = c.setInFrom(left.node, e, outer)
	} else {
		n, first, err = c.valueInFrom(left.node, e)
	}
	if err != nil {
		return relation{}, err
	}
	alias := cmp.Or(e.Alias.Name, name)
	r := relationOf(n, alias)
	r.scope = r.scope[first:]
	switch only := len(r.scope) == 1 || len(r.scope) == 2 && e.Ordinality; {
	case strings.HasPrefix(name, "jsonb_array_elements"):
		// Postgres names the column, and also takes the alias for it.
		r.scope[0].name, r.scope[0].nickname = "value", alias
	case only && r.scope[0].name == name:
		r.scope[0].name = alias
	}
	for i := range r.scope {
		// A row's fields keep the spelling that their records have, and queries fold it.
		if r.scope[i].name != alias {
			r.scope[i].name = strings.ToLower(r.scope[i].name)
		}
	}
	return r.renamed(alias, e.Columns)
}

func (c clause) setInFrom(input Node, e *ast.TableFunction, outer bool) (Node, int, error) {
	if err := checkModifiers(e.Call, scalar.Set); err != nil {
		return nil, 0, err
	}
	calls := []*ast.Call{e.Call}
	if e.Call.Name.Name == "unnest" && len(e.Call.Args) > 1 {
		calls = nil
		for _, arg := range e.Call.Args {
			calls = append(calls, &ast.Call{Pos: e.Call.Pos, Name: e.Call.Name, Args: []ast.Expr{arg}})
		}
	}
	n := Expand{Ordinality: e.Ordinality, Outer: outer}
	for _, written := range calls {
		call, err := scalar.BindCall(written, c)
		if err != nil {
			return nil, 0, err
		}
		n.Sets = append(n.Sets, SetCall{Function: call.Func.Name, Args: call.Args, Type: call.T, Spread: call.T.Kind == types.Row})
	}
	expanded, err := c.b.expand(n, input, e.Pos)
	if err != nil {
		return nil, 0, err
	}
	return expanded, len(expanded.Pass), nil
}

// valueInFrom takes any other function for one that gives one row.
func (c clause) valueInFrom(input Node, e *ast.TableFunction) (Node, int, error) {
	value, err := c.bind(e.Call)
	if err != nil {
		return nil, 0, err
	}
	input, values, err := c.b.joinSubqueries(input, []scalar.Expr{value})
	if err != nil {
		return nil, 0, err
	}
	in := input.Props()
	exprs, names := append(in.references(), scalar.Resolved(values[0])), append(in.names(), e.Call.Name.Name)
	if e.Ordinality {
		exprs, names = append(exprs, scalar.Bigint(1)), append(names, "ordinality")
	}
	return newProject(input, exprs, names), len(in.Columns), checkRepeatable(input, values[0], e.Pos)
}
