package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Insert plans an INSERT. The plan is continuous if it writes to a connector
// table what it reads from a table, and one-off otherwise.
func (p Planner) Insert(stmt *ast.Insert) (*Plan, error) {
	b := &binder{Planner: p}
	b.noteHints(stmt.Hints)
	t, err := b.table(stmt.Table, asTarget)
	if err != nil {
		return nil, err
	}
	w := insertion{table: t, stmt: stmt}
	switch t.Kind {
	case ConnectorTable:
		if w.acceptsChanges, err = p.Catalog.AcceptsChanges(t); err != nil {
			return nil, sqlerr.From(err).At(stmt.Table.Pos)
		}
	case MaterializedView, SystemView, View:
		return nil, readOnly(t, stmt.Table.Pos)
	}
	if err := w.findColumns(); err != nil {
		return nil, err
	}
	b.oneOff = t.Kind != ConnectorTable || stmt.Query == nil || !p.readsTable(stmt.Query)
	b.onClose = !b.oneOff && !w.acceptsChanges
	var root Node
	if stmt.Query == nil {
		root, err = w.values(b)
	} else {
		root, err = w.query(b)
	}
	if err != nil {
		return nil, err
	}
	return b.finish(root, t, "insert into "+t.Name)
}

// readsTable reports whether a query names a relation before it ends or fails.
func (p Planner) readsTable(q *ast.Select) bool {
	trial := &binder{Planner: p, oneOff: true}
	_, _ = trial.query(q) // The real binding reports the error.
	return len(trial.relations) > 0
}

func readOnly(t *Table, pos sqlerr.Pos) error {
	err := sqlerr.New(sqlerr.WrongObjectType, "cannot change %s %q", t.Kind, t.Name).At(pos)
	if t.Kind != SystemView {
		return err.Hint("Write to the tables that it reads.")
	}
	return err
}

// insertion is an INSERT being bound.
type insertion struct {
	table          *Table
	stmt           *ast.Insert
	acceptsChanges bool
	// columns holds the table's column for each value of a row.
	columns []int
}

func (w *insertion) findColumns() error {
	if len(w.stmt.Columns) == 0 {
		w.columns = w.table.Writable()
	}
	for _, name := range w.stmt.Columns {
		i, err := w.table.lookUpWritable(name)
		if err != nil {
			return err
		}
		if slices.Contains(w.columns, i) {
			return duplicateColumn(name.Name, name.Pos)
		}
		w.columns = append(w.columns, i)
	}
	return nil
}

func (t *Table) lookUpWritable(name ast.Ident) (int, error) {
	i, err := t.lookUp(name)
	if err == nil && (t.Columns[i].Computed != nil || t.Columns[i].Virtual) {
		err = sqlerr.New(sqlerr.GeneratedAlways, "cannot write to column %q", name.Name).At(name.Pos).
			Hint("It is computed or VIRTUAL, so leave it out.")
	}
	return i, err
}

// row returns a value for each writable column. Those left out are NULL, and so
// is an item with no value.
func (w *insertion) row(items []item) ([]scalar.Expr, error) {
	t := w.table
	if n := len(w.columns); len(items) > n {
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(items[n].pos).
			Hint("The target columns are: %s.", commas(t.names(w.columns)))
	}
	if n := len(items); len(w.stmt.Columns) > n {
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(w.stmt.Columns[n].Pos).
			Hint("Give a value for each column that is named.")
	}
	given := make([]item, len(t.Columns))
	for i, it := range items {
		given[w.columns[i]] = it
	}
	var row []scalar.Expr
	for _, i := range t.Writable() {
		value, err := assign(given[i], t.Columns[i])
		if err != nil {
			return nil, err
		}
		row = append(row, value)
	}
	return row, nil
}

// bindValue binds an entry of VALUES or SET. DEFAULT gives an item with no value.
func bindValue(e ast.Expr, names scalar.Scope) (it item, err error) {
	it.pos = e.Position()
	if _, isDefault := e.(*ast.Default); !isDefault {
		it.value, err = scalar.Bind(e, names)
	}
	return it, err
}

func assign(it item, to TableColumn) (scalar.Expr, error) {
	if it.value == nil {
		return &scalar.Const{Value: types.Null, T: to.Type}, nil
	}
	return scalar.Assign(it.value, to.Type, to.Name, it.pos)
}

func (w *insertion) values(b *binder) (Node, error) {
	n := &Values{ID: "values"}
	for _, c := range pick(w.table.Columns, w.table.Writable()) {
		n.Columns = append(n.Columns, Column{Name: c.Name, Type: c.Type})
	}
	for _, written := range w.stmt.Rows {
		items := make([]item, len(written))
		for i, e := range written {
			var err error
			if items[i], err = bindValue(e, nativesOnly{b.clause("VALUES", nil)}); err != nil {
				return nil, err
			}
		}
		row, err := w.row(items)
		if err != nil {
			return nil, err
		}
		n.Rows = append(n.Rows, row)
	}
	return n, nil
}

func (w *insertion) query(b *binder) (Node, error) {
	result, err := b.query(w.stmt.Query)
	if err != nil {
		return nil, err
	}
	row, err := w.row(result.items)
	if err != nil {
		return nil, err
	}
	w.columns = w.columns[:len(result.items)]
	if !b.oneOff {
		if err := b.checkNodes(result.node); err != nil {
			return nil, err
		}
		if err := w.checkJob(result.node.Props(), row); err != nil {
			return nil, err
		}
	}
	return newProject(result.node, row, w.table.names(w.table.Writable())), nil
}

// checkJob refuses a job that could write no row, or whose changes the sink
// could not follow. The row to write is over the columns of props.
func (w *insertion) checkJob(props *Properties, row []scalar.Expr) error {
	t, pos := w.table, w.stmt.Table.Pos
	for _, i := range t.Writable() {
		if c := t.Columns[i]; c.NotNull && !slices.Contains(w.columns, i) {
			return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q is NOT NULL, and the query gives it no value", c.Name, t.Name).
				At(pos).Hint("Add it to the select list.")
		}
	}
	switch {
	case props.Stream == types.AppendOnly:
		return nil
	case !w.acceptsChanges:
		return sqlerr.New(sqlerr.FeatureNotSupported, "table %q takes only inserts, and the query's rows can change", t.Name).At(pos).
			Hint("Write to a table that takes updates and deletes, such as one with 'connector' = 'upsert-kafka', or read an append-only table. An aggregate gives only inserts if it is grouped by a window on the WATERMARK column.")
	case len(t.Key) == 0, props.identifiedBy(pick(row, positions(t.Key, t.Writable()))):
		return nil
	}
	// If two rows shared the sink's key, taking one back would delete the other.
	hint := "Its rows can change, so the table that it reads needs a primary key, which every subquery must keep."
	if len(props.Key) > 0 {
		hint = "Its rows can change, so the key must include, unchanged: " + commas(pick(props.names(), props.Key)) + "."
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "the primary key of %q is not known to be unique in the query's result", t.Name).
		At(pos).Hint("%s", hint)
}
