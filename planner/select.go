package planner

import (
	"cmp"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// selection is a bound query whose select list is still to be computed, so that
// an INSERT can give its literals the types of their columns.
type selection struct {
	node  Node
	items []item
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

func (b *binder) query(stmt *ast.Select) (selection, error) {
	b.noteHints(stmt.Hints)
	from := relation{node: &Values{ID: "values", Rows: [][]scalar.Expr{{}}}}
	var err error
	if stmt.From != nil {
		if from, err = b.from(stmt.From); err != nil {
			return selection{}, err
		}
	}
	var result selection
	if result.items, err = b.selectList(stmt.Items, from); err != nil {
		return selection{}, err
	}
	if result.node, err = from.filter(stmt.Where); err != nil {
		return selection{}, err
	}
	return b.orderAndLimit(stmt, result, from.scope)
}

func (b *binder) from(e ast.TableExpr) (relation, error) {
	switch e := e.(type) {
	case *ast.TableRef:
		t, err := b.table(e, asSource)
		if err != nil {
			return relation{}, err
		}
		if e.AsOf != nil {
			return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "FOR SYSTEM_TIME AS OF is supported only on the right side of a join").
				At(e.AsOf.Position()).Hint("Write FROM facts JOIN %s FOR SYSTEM_TIME AS OF time ON condition.", e.Name)
		}
		return b.source(t, e)
	case *ast.Subquery:
		inner, err := b.query(e.Query)
		if err != nil {
			return relation{}, err
		}
		node := inner.project()
		names := make(scope, len(inner.items))
		for i, column := range node.references() {
			names[i] = binding{table: e.Alias.Name, name: inner.items[i].name, value: column, proctime: inner.items[i].proctime}
		}
		return relation{node, names}, nil
	case *ast.Join:
		return b.join(e)
	}
	return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "this kind of FROM item is not supported").At(e.Position())
}

func (b *binder) selectList(list []ast.SelectItem, from relation) ([]item, error) {
	var items []item
	for _, entry := range list {
		if star, ok := entry.Expr.(*ast.Star); ok {
			all, err := from.scope.expand(star)
			if err != nil {
				return nil, err
			}
			items = append(items, all...)
		} else {
			value, err := scalar.Bind(entry.Expr, from.scope)
			if err != nil {
				return nil, err
			}
			name := cmp.Or(entry.Alias.Name, scalar.ColumnName(entry.Expr))
			items = append(items, item{name, value, entry.Pos, from.scope.isProctime(entry.Expr, value)})
		}
		if err := b.checkWidth(len(items), "select lists", entry.Pos); err != nil {
			return nil, err
		}
	}
	for _, it := range items {
		if err := from.checkRepeatable(it.value, it.pos); err != nil {
			return nil, err
		}
	}
	return items, nil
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

// filter applies a WHERE clause, which may be nil.
func (r relation) filter(where ast.Expr) (Node, error) {
	if where == nil {
		return r.node, nil
	}
	condition, err := bindCondition(where, r.scope, "WHERE")
	if err != nil {
		return nil, err
	}
	if err := r.checkRepeatable(condition, where.Position()); err != nil {
		return nil, err
	}
	return newFilter(r.node, condition), nil
}

func bindCondition(e ast.Expr, names scalar.Scope, clause string) (scalar.Expr, error) {
	value, err := scalar.Bind(e, names)
	if err != nil {
		return nil, err
	}
	return scalar.Condition(value, clause, e.Position())
}

// checkRepeatable refuses an expression that would give a retraction another
// value than it gave the row.
func (r relation) checkRepeatable(e scalar.Expr, pos sqlerr.Pos) error {
	if r.node.Props().Stream == types.AppendOnly || !scalar.Volatile(e) {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot use a volatile value, such as the present time, on rows that can change").
		At(pos).Hint("An update or a delete would not match the row that it takes back. Leave out the expression, or the computed column that holds it.")
}
