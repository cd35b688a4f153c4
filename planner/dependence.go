package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// dependence joins a subquery to the rows around it, whose values it may use as
// parameters. No subquery is run once for each row: lift moves what uses a
// parameter into the join, and where it cannot, spread runs the subquery for all
// the parameters' values at once.
type dependence struct {
	b     *binder
	outer Node
	// Each of params stands for one of values, which are over the outer row.
	params []int
	values []scalar.Expr
	pos    sqlerr.Pos
	// source has the rows that the values are taken from. The outer row starts with its columns.
	source Node
}

func (b *binder) dependence(outer Node, params []int, values []scalar.Expr, pos sqlerr.Pos) dependence {
	return dependence{b, outer, params, values, pos, outer}
}

// after returns d for the same rows with more columns.
func (d dependence) after(outer Node) dependence {
	d.outer = outer
	return d
}

// rowTest returns a condition on a row of a subquery, or nil for none.
type rowTest func(row []scalar.Expr) (scalar.Expr, error)

// lifted is a subquery as a node without parameters, and expressions over it that may have some.
type lifted struct {
	node Node
	// The subquery's rows are the outputs of those that meet the conditions.
	outputs, conditions []scalar.Expr
	// padded is set if node has at most one row that meets match, and a row of NULLs stands in for none.
	padded bool
	match  []scalar.Expr
}

// lifted returns the subquery with its expressions over the joined row.
func (d dependence) lifted(subquery Node) (lifted, error) {
	l, err := d.lift(subquery)
	if err != nil {
		return l, err
	}
	restate := func(e scalar.Expr) scalar.Expr { return d.bind(shift(e, len(d.outer.Props().Columns)), d.values) }
	l.outputs, l.conditions, l.match = mapExprs(l.outputs, restate), mapExprs(l.conditions, restate), mapExprs(l.match, restate)
	return l, nil
}

// bind puts values in place of the parameters.
func (d dependence) bind(e scalar.Expr, values []scalar.Expr) scalar.Expr {
	return scalar.Substitute(e, func(c *scalar.Column) scalar.Expr {
		if i := slices.Index(d.params, c.Index); i >= 0 {
			return values[i]
		}
		return c
	})
}

// pair joins the outer rows with a node.
func (d dependence) pair(kind JoinKind, right Node, on []scalar.Expr) (Node, error) {
	if !d.b.oneOff && slices.ContainsFunc(on, scalar.Volatile) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot match a subquery's rows by a volatile value, such as the present time").
			At(d.pos).Hint("Two rows must match, or not, for as long as both are there.")
	}
	return d.b.newJoin(kind, d.outer, right, on), nil
}

// exists joins to find out whether a subquery has a row that passes a test. For a
// MarkJoin it returns the answer, and for the others a condition that is still to be applied, or nil.
func (d dependence) exists(subquery Node, kind JoinKind, test rowTest) (Node, scalar.Expr, error) {
	l, err := d.lifted(subquery)
	if err != nil {
		return nil, nil, err
	}
	condition, err := test(l.outputs)
	if err != nil {
		return nil, nil, err
	}
	conditions := append(l.conditions, scalar.Conjuncts(condition)...)
	if l.padded {
		found := scalar.IsTrue(scalar.And(append(conditions, scalar.Bool(true))))
		if kind == AntiJoin {
			found = scalar.Not(found)
		}
		n, err := d.pair(LeftJoin, l.node, l.match)
		return n, found, err
	}
	n, err := d.pair(kind, l.node, conditions)
	if err != nil || kind != MarkJoin {
		return n, nil, err
	}
	return n, n.Props().reference(len(n.Props().Columns) - 1), nil
}

// row joins each outer row with the subquery's rows that also meet on, or with
// NULLs, and returns their values. on is over the outer columns and then the subquery's.
func (d dependence) row(subquery Node, on ...scalar.Expr) (Node, []scalar.Expr, error) {
	l, err := d.lifted(subquery)
	if err != nil {
		return nil, nil, err
	}
	width := len(d.outer.Props().Columns)
	whole := append(d.outer.Props().references(), l.outputs...)
	conditions := append(l.conditions, mapExprs(on, func(e scalar.Expr) scalar.Expr { return inline(e, whole) })...)
	present := scalar.And(conditions)
	if !l.padded {
		in := l.node.Props()
		l.node = newProject(l.node, append(in.references(), scalar.Bool(true)), append(in.names(), "present"))
		l.match, present = conditions, shift(l.node.Props().reference(len(in.Columns)), width)
	}
	n, err := d.pair(LeftJoin, l.node, l.match)
	return n, mapExprs(l.outputs, func(e scalar.Expr) scalar.Expr {
		if c, ok := e.(*scalar.Column); present == nil || !l.padded && ok && sideOf(c, width) == rightSide {
			return e
		}
		return scalar.If(present, e, scalar.Null(e.Type()))
	}), err
}

// join is an inner or left LATERAL join. Only a left one has conditions.
func (d dependence) join(subquery Node, kind JoinKind, on []scalar.Expr) (Node, error) {
	var n Node
	var row []scalar.Expr
	var err error
	if kind == LeftJoin {
		n, row, err = d.row(subquery, on...)
	} else {
		n, row, err = d.inner(subquery)
	}
	if err != nil {
		return nil, err
	}
	for _, value := range row {
		if err := checkRepeatable(n, value, d.pos); err != nil {
			return nil, err
		}
	}
	outer := d.outer.Props()
	return newProject(n, append(outer.references(), row...), append(outer.names(), subquery.Props().names()...)), nil
}

func (d dependence) inner(subquery Node) (Node, []scalar.Expr, error) {
	l, err := d.lifted(subquery)
	if err != nil {
		return nil, nil, err
	}
	if !l.padded {
		n, err := d.pair(InnerJoin, l.node, l.conditions)
		return n, l.outputs, err
	}
	n, err := d.pair(LeftJoin, l.node, l.match)
	if err == nil {
		n, err = d.b.plainFilter(n, l.conditions, d.pos)
	}
	return n, l.outputs, err
}

// reads reports whether e has one of the parameters.
func (d dependence) reads(e scalar.Expr) bool {
	return slices.ContainsFunc(scalar.Columns(e), func(c int) bool { return slices.Contains(d.params, c) })
}

// reaches reports whether n or a node below it has one of the parameters.
func (d dependence) reaches(n Node) bool {
	return len(d.params) > 0 && (slices.ContainsFunc(expressions(n), d.reads) || slices.ContainsFunc(n.Inputs(), d.reaches))
}
