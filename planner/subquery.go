package planner

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// subquery is a bound query in an expression. The arguments of its stand-in are
// the values to compare, for ANY, and then one for each of params.
type subquery struct {
	// kind is ScalarSubquery, ExistsSubquery or AnySubquery. The others are written with these.
	kind   ast.SubqueryKind
	node   Node
	params []int
	// counted is set if a scalar subquery's columns are how many rows it had, and the value.
	counted bool
	// op compares for ANY, and negated turns its result round.
	op      string
	negated bool
}

func (c clause) subquery(e *ast.SubqueryExpr) (scalar.Expr, error) {
	b := c.b
	outer := &capture{b: b, names: c.names, parent: b.outer}
	result, err := b.inner(e.Query, outer)
	if err != nil {
		return nil, err
	}
	s := &subquery{kind: e.Kind, node: result.project(), params: outer.params}
	standIn := func(t types.Type, compared ...scalar.Expr) scalar.Expr {
		d := deferred{pos: e.Pos, subquery: s}
		d.call.Function = "subquery"
		return b.standIn(scalar.Scalar, d, append(compared, outer.values...), t)
	}
	switch e.Kind {
	case ast.ExistsSubquery:
		s.node = result.node
		return standIn(types.Of(types.Bool)), nil
	case ast.AnySubquery, ast.AllSubquery:
		compared, err := c.compared(e, s)
		if err != nil {
			return nil, err
		}
		if e.Kind == ast.AllSubquery {
			return scalar.Not(standIn(types.Of(types.Bool), compared...)), nil
		}
		return standIn(types.Of(types.Bool), compared...), nil
	}
	if len(result.items) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column").At(e.Pos).Hint("Write a subquery for each, or join it in FROM.")
	}
	if b.subqueryNames == nil {
		b.subqueryNames = map[*ast.SubqueryExpr]string{}
	}
	b.subqueryNames[e] = result.items[0].name
	t := s.node.Props().Columns[0].Type
	switch {
	case e.Kind == ast.ArraySubquery:
		input, columns, err := b.compute(result.node, valuesOf(result.items), e.Pos)
		if err != nil {
			return nil, err
		}
		t = types.ArrayOf(t)
		s.kind = ast.ScalarSubquery
		s.node = b.newAggregate(input, nil, []AggregateCall{{Function: "array_agg", Args: columns, Filter: -1, Order: result.order, Type: t}})
		return scalar.Coalesce(standIn(t), &scalar.Const{T: t}), nil
	case !s.node.Props().Single:
		s.counted = true
		s.node = b.newAggregate(s.node, nil, []AggregateCall{count(), {Function: "any_value", Args: []int{0}, Filter: -1, Type: t}})
	}
	return standIn(t), nil
}

// refuseRowSubquery refuses (a, b) = (SELECT x, y ...), where a subquery of several columns is no mistake.
func refuseRowSubquery(e *ast.Binary) error {
	row, isRow := e.Left.(*ast.Constructor)
	s, isSubquery := e.Right.(*ast.SubqueryExpr)
	if !isRow || row.Kind != types.Row || len(row.Items) < 2 || !isSubquery || s.Kind != ast.ScalarSubquery {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "comparing a row with a subquery is not supported").At(e.Pos).
		Hint("Write ANY before the subquery, or use IN.")
}

func count(args ...int) AggregateCall {
	return AggregateCall{Function: "count", Args: args, Filter: -1, Type: types.Of(types.Int8)}
}

// columnName is scalar.ColumnName for an expression that has been bound.
func (b *binder) columnName(e ast.Expr) string { return scalar.ColumnName(e, b.subqueryNames) }

// compared binds the left side of ANY or ALL, and makes s the ANY that decides it:
// x op ALL (q) is false where NOT (x op y) for any y.
func (c clause) compared(e *ast.SubqueryExpr, s *subquery) ([]scalar.Expr, error) {
	s.kind, s.op, s.negated = ast.AnySubquery, e.Op, e.Kind == ast.AllSubquery
	if s.op == "<>" {
		s.op, s.negated = "=", !s.negated
	} else if strings.HasPrefix(s.op, "!~~") {
		s.op, s.negated = s.op[1:], !s.negated
	}
	written := []ast.Expr{e.Operand}
	if row, ok := e.Operand.(*ast.Constructor); ok && row.Kind == types.Row {
		written = row.Items
	}
	if width := len(s.node.Props().Columns); width != len(written) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery has %d columns, and is compared with %d values", width, len(written)).At(e.Pos).
			Hint("Select one column for each value.")
	}
	values := make([]scalar.Expr, len(written))
	for i, operand := range written {
		var err error
		if values[i], err = c.bind(operand); err != nil {
			return nil, err
		}
	}
	_, err := s.compare(values, s.node.Props().references(), e.Pos)
	return values, err
}

// compare returns the test of ANY for one row of the subquery.
func (s *subquery) compare(values, row []scalar.Expr, pos sqlerr.Pos) (test scalar.Expr, err error) {
	o := operands{}
	var sides [2]ast.Expr
	var equalities []ast.Expr
	for i := range values {
		equalities = append(equalities, &ast.Binary{Pos: pos, Op: s.op, Left: o.add(values[i], pos), Right: o.add(row[i], pos)})
	}
	for i, list := range [][]scalar.Expr{values, row} {
		whole := &ast.Constructor{Pos: pos, Kind: types.Row}
		for _, value := range list {
			whole.Items = append(whole.Items, o.add(value, pos))
		}
		sides[i] = whole
	}
	var written ast.Expr = &ast.Binary{Pos: pos, Op: s.op, Left: sides[0], Right: sides[1]}
	if len(values) == 1 {
		written = equalities[0]
	} else if s.op == "=" {
		written = &ast.Logical{Pos: pos, Op: ast.And, Args: equalities}
	}
	if test, err = bindCondition(written, o, "ANY or ALL"); err == nil && s.negated {
		test = scalar.Not(test)
	}
	return test, err
}

// settleSubqueries joins those that are left in a draft.
func (b *binder) settleSubqueries(d *draft) error {
	node, values, err := b.joinSubqueries(d.node, d.values())
	if err != nil {
		return err
	}
	d.node = node
	for _, list := range d.lists() {
		for i := range list {
			list[i].value, values = values[0], values[1:]
		}
	}
	return nil
}

// joinSubqueries adds columns to n for the subqueries in exprs, and restates exprs over them.
func (b *binder) joinSubqueries(n Node, exprs []scalar.Expr) (Node, []scalar.Expr, error) {
	if len(b.deferred) == 0 {
		return n, exprs, nil
	}
	var joined, results []scalar.Expr
	var replace func(e scalar.Expr) (scalar.Expr, error)
	replace = func(e scalar.Expr) (_ scalar.Expr, err error) {
		call, d := b.asStandIn(e, scalar.Scalar)
		if call == nil {
			return nil, nil
		}
		if i := indexOfExpr(joined, e); i >= 0 {
			return results[i], nil
		}
		args := slices.Clone(call.Args)
		for i := range args {
			if args[i], err = scalar.Rewrite(args[i], replace); err != nil {
				return nil, err
			}
		}
		var result scalar.Expr
		if n, result, err = b.joinSubquery(n, d, args); err != nil {
			return nil, err
		}
		joined, results = append(joined, e), append(results, result)
		return result, b.checkSize(n, d.pos)
	}
	exprs = slices.Clone(exprs)
	for i, e := range exprs {
		var err error
		if exprs[i], err = scalar.Rewrite(e, replace); err != nil {
			return nil, nil, err
		}
	}
	return n, exprs, nil
}

// split parts a stand-in's arguments into the values to compare and those of the parameters.
func (s *subquery) split(args []scalar.Expr) (compared, values []scalar.Expr) {
	at := len(args) - len(s.params)
	return args[:at], args[at:]
}

// test returns what a row of the subquery must meet to count for EXISTS or ANY.
func (s *subquery) test(compared []scalar.Expr, pos sqlerr.Pos) rowTest {
	return func(row []scalar.Expr) (scalar.Expr, error) {
		if s.kind == ast.ExistsSubquery {
			return nil, nil
		}
		return s.compare(compared, row, pos)
	}
}

func (b *binder) joinSubquery(n Node, d deferred, args []scalar.Expr) (Node, scalar.Expr, error) {
	s := d.subquery
	compared, values := s.split(args)
	on := b.dependence(n, s.params, values, d.pos)
	if s.kind == ast.ScalarSubquery {
		n, row, err := on.row(s.node)
		if err != nil {
			return nil, nil, err
		} else if s.counted {
			return n, scalar.OnlyRow(row[0], row[1]), nil
		}
		return n, row[0], nil
	}
	test := s.test(compared, d.pos)
	n, found, err := on.exists(s.node, MarkJoin, test)
	if err != nil || s.kind == ast.ExistsSubquery {
		return n, found, err
	}
	// With no match, ANY is NULL if some comparison was.
	var unknown scalar.Expr
	if len(compared) == 1 && s.op == "=" {
		var counts []scalar.Expr
		if n, counts, err = on.after(n).row(b.newAggregate(s.node, nil, []AggregateCall{count(), count(0)})); err == nil {
			some, _ := scalar.Apply(">", d.pos, counts[0], scalar.Bigint(0)) // It exists for two bigints.
			nulls, _ := scalar.Apply(">", d.pos, counts[0], counts[1])
			unknown = scalar.And([]scalar.Expr{some, scalar.Or(nulls, scalar.IsNull(compared[0]))})
		}
	} else {
		n, unknown, err = on.after(n).exists(s.node, MarkJoin, func(row []scalar.Expr) (scalar.Expr, error) {
			comparison, err := test(row)
			if err != nil {
				return nil, err
			}
			return scalar.IsNull(comparison), nil
		})
	}
	if err != nil {
		return nil, nil, err
	}
	return n, scalar.Or(found, scalar.If(unknown, scalar.Null(found.Type()), scalar.Bool(false))), nil
}

// filterBySubquery applies one condition that has a subquery in it.
func (b *binder) filterBySubquery(n Node, condition scalar.Expr, pos sqlerr.Pos) (Node, error) {
	kind, whole := SemiJoin, condition
	if inner := scalar.Negated(condition); inner != nil {
		kind, whole = AntiJoin, inner
	}
	var err error
	var left []scalar.Expr
	call, d := b.asStandIn(whole, scalar.Scalar)
	if s := d.subquery; call != nil && (s.kind == ast.ExistsSubquery || s.kind == ast.AnySubquery && kind == SemiJoin) {
		var args []scalar.Expr
		if n, args, err = b.joinSubqueries(n, call.Args); err != nil {
			return nil, err
		}
		compared, values := s.split(args)
		var rest scalar.Expr
		n, rest, err = b.dependence(n, s.params, values, d.pos).exists(s.node, kind, s.test(compared, d.pos))
		left = scalar.Conjuncts(rest)
	} else {
		n, left, err = b.joinSubqueries(n, []scalar.Expr{condition})
	}
	if err != nil {
		return nil, err
	}
	if err := b.checkSize(n, pos); err != nil {
		return nil, err
	}
	return b.plainFilter(n, left, pos)
}
