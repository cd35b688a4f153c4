package planner

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// View plans the job that keeps a materialized view, and defines the view.
func (p Planner) View(stmt *ast.CreateMaterializedView) (*Plan, *Table, error) {
	b := &binder{Planner: p, onClose: stmt.EmitOnClose}
	root, view, err := b.define(stmt.Name, stmt.Columns, stmt.Query)
	if err != nil {
		return nil, nil, err
	}
	plan, err := b.finish(root, nil, "materialized view "+view.Name)
	if err != nil {
		return nil, nil, err
	}
	props := plan.Root.Props()
	view.Kind, view.Key, view.AppendOnly, view.Query = MaterializedView, props.Key, props.Stream == types.AppendOnly, stmt.Query
	if column := watermarkedColumn(plan.Root); column >= 0 {
		view.Watermark = &Watermark{Column: column, Expr: view.value(column)}
		for _, scan := range plan.Scans() {
			view.Policy.IdleTimeout, view.idleTimeoutGiven = min(view.Policy.IdleTimeout, scan.Table.Policy.IdleTimeout), true
		}
	}
	if stmt.EmitOnClose && (!view.AppendOnly || !closes(plan.Root)) {
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "EMIT ON WINDOW CLOSE needs a query whose rows are final once a watermark has passed").
			At(stmt.Query.Pos).Hint("%s", closingHint)
	}
	return plan, view, nil
}

// watermarkedColumn returns the first column of appended rows that their watermark is about, or -1.
func watermarkedColumn(n Node) int {
	if n.Props().Stream != types.AppendOnly {
		return -1
	}
	return slices.IndexFunc(n.Props().Columns, func(c Column) bool { return c.Watermarked })
}

const closingHint = "Group by window_start and window_end of a window on the WATERMARK column of an append-only table."

// closes reports whether a watermark lets rows leave n or a node below it.
func closes(n Node) bool { return emitsOnClose(n) || slices.ContainsFunc(n.Inputs(), closes) }

// PlainView defines a view that is only a name for a query. It also returns the relations that the query names.
func (p Planner) PlainView(stmt *ast.CreateView) (*Table, []*Table, error) {
	b := &binder{Planner: p, oneOff: true}
	_, view, err := b.define(stmt.Name, stmt.Columns, stmt.Query)
	if err != nil {
		return nil, nil, err
	}
	view.Kind, view.Query = View, stmt.Query
	return view, b.relations, nil
}

// define binds the query of a view, and gives the view its name and columns.
func (b *binder) define(name ast.TableName, columns []ast.Ident, query *ast.Select) (Node, *Table, error) {
	if err := CheckSchema(name); err != nil {
		return nil, nil, err
	}
	result, err := b.query(query)
	if err != nil {
		return nil, nil, err
	}
	if n := len(result.items); len(columns) > n {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified").At(columns[n].Pos).
			Hint("Name no more columns than the query has.")
	}
	for i, name := range columns {
		result.items[i].name, result.items[i].pos = name.Name, name.Pos
	}
	root := result.project()
	view := &Table{Name: name.Name.Name, Policy: defaultPolicy}
	for i, c := range root.Columns {
		if view.column(c.Name) >= 0 {
			return nil, nil, duplicateColumn(c.Name, result.items[i].pos).Hint("Give it another name with AS.")
		}
		view.Columns = append(view.Columns, TableColumn{Name: c.Name, Spelling: c.Name, Type: c.Type})
	}
	return root, view, nil
}
