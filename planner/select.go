package planner

import (
	"cmp"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// selection is a bound query whose select list is still to be computed, so that
// an INSERT or a UNION can give its literals their types.
type selection struct {
	node  Node
	items []item
	// order is the query's ORDER BY, over the columns of node.
	order []SortKey
}

// item is a column of a selection. Its value is over the selection's node.
type item struct {
	name     string
	value    scalar.Expr
	pos      sqlerr.Pos
	proctime bool
}

func (s selection) project() *Project {
	exprs, names := make([]scalar.Expr, len(s.items)), make([]string, len(s.items))
	for i, it := range s.items {
		exprs[i], names[i] = scalar.Resolved(it.value), it.name
	}
	return newProject(s.node, exprs, names)
}

// draft is a query on its way from FROM to the select list. Each step adds
// nodes, and restates the expressions over the last.
type draft struct {
	node Node
	pos  sqlerr.Pos
	// having holds one item at most.
	items, having, distinctOn, orderBy []item
}

// lists returns the clauses whose expressions are still to be evaluated.
func (d *draft) lists() [][]item { return [][]item{d.items, d.having, d.distinctOn, d.orderBy} }

func (d *draft) values() []scalar.Expr { return valuesOf(slices.Concat(d.lists()...)) }

func valuesOf(items []item) []scalar.Expr {
	values := make([]scalar.Expr, len(items))
	for i, it := range items {
		values[i] = it.value
	}
	return values
}

// restate replaces the parts of the expressions for which replace returns another.
func (d *draft) restate(replace func(e scalar.Expr, pos sqlerr.Pos) (scalar.Expr, error)) error {
	for _, list := range d.lists() {
		for i, it := range list {
			var err error
			if list[i].value, err = scalar.Rewrite(it.value, func(e scalar.Expr) (scalar.Expr, error) { return replace(e, it.pos) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle puts a column of the draft's node in place of each of exprs.
func (d *draft) settle(exprs []scalar.Expr, columns []int) {
	references := d.node.Props().references()
	// No error can come of it.
	_ = d.restate(func(e scalar.Expr, _ sqlerr.Pos) (scalar.Expr, error) {
		if i := indexOfExpr(exprs, e); i >= 0 {
			return references[columns[i]], nil
		}
		return nil, nil
	})
}

func (b *binder) query(stmt *ast.Select) (selection, error) {
	b.noteHints(stmt.Hints)
	if b.queries++; b.queries > maxNodes {
		return selection{}, errTooComplex(stmt.Pos)
	}
	saved := b.commonTables
	defer func() { b.commonTables = saved }()
	if err := b.with(stmt.With); err != nil {
		return selection{}, err
	}
	var d *draft
	var err error
	if stmt.Set != nil || stmt.Values != nil {
		d, err = b.combination(stmt)
	} else {
		d, err = b.simple(stmt)
	}
	if err != nil {
		return selection{}, err
	}
	result, err := b.arrange(stmt, d)
	if err != nil {
		return selection{}, err
	}
	return result, b.checkSize(result.node, stmt.Pos)
}

// simple binds a query that has a select list, up to its DISTINCT.
func (b *binder) simple(stmt *ast.Select) (*draft, error) {
	from := relation{node: b.unit()}
	var err error
	if stmt.From != nil {
		if from, err = b.from(stmt.From); err != nil {
			return nil, err
		}
	}
	d := &draft{pos: stmt.Pos}
	list := b.clause("the select list", from.scope, scalar.Aggregate, scalar.Window, scalar.Set)
	if d.items, err = list.selectList(stmt.Items); err != nil {
		return nil, err
	}
	if d.node, err = b.where(from, stmt.Where); err != nil {
		return nil, err
	}
	if stmt.Having != nil {
		having, err := b.clause("HAVING", from.scope, scalar.Aggregate).condition(stmt.Having)
		if err != nil {
			return nil, err
		}
		d.having = []item{{value: having, pos: stmt.Having.Position()}}
	}
	if err := d.bindOrder(stmt, list); err != nil {
		return nil, err
	}
	if err := b.group(d, stmt.GroupBy, from.scope); err != nil {
		return nil, err
	}
	if err := b.addWindows(d); err != nil {
		return nil, err
	}
	return d, b.addSets(d)
}

// unit returns one row of no columns.
func (b *binder) unit() *Values {
	return &Values{Properties: Properties{Single: true}, ID: b.unique("values"), Rows: [][]scalar.Expr{{}}}
}

func (c clause) selectList(list []ast.SelectItem) ([]item, error) {
	var items []item
	for _, entry := range list {
		if star, ok := entry.Expr.(*ast.Star); ok {
			all, err := c.names.expand(star)
			if err != nil {
				return nil, err
			}
			items = append(items, all...)
		} else {
			it, err := c.item(entry.Expr)
			if err != nil {
				return nil, err
			}
			it.name, it.pos = cmp.Or(entry.Alias.Name, c.b.columnName(entry.Expr)), entry.Pos
			items = append(items, it)
		}
		if err := c.b.checkWidth(len(items), "select lists", entry.Pos); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c clause) item(e ast.Expr) (item, error) {
	value, err := c.bind(e)
	if err != nil {
		return item{}, err
	}
	return item{value: value, pos: e.Position(), proctime: c.names.isProctime(e, value)}, nil
}

func (s scope) expand(star *ast.Star) ([]item, error) {
	if len(s) == 0 && star.Table.Name == "" {
		return nil, sqlerr.New(sqlerr.SyntaxError, "SELECT * with no tables specified is not valid").At(star.Pos).Hint("Add a FROM clause.")
	}
	visible, err := s.within(star.Schema, star.Table, star.Pos)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(visible, func(b binding) bool { return b.refusal != nil }); i >= 0 {
		return nil, visible[i].refusal.At(star.Pos)
	}
	items := make([]item, len(visible))
	for i, b := range visible {
		items[i] = item{b.name, b.value, star.Pos, b.proctime}
	}
	return items, nil
}
