package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// rowIDName labels the RowID column in a plan. No statement can refer to it.
const rowIDName = "(row id)"

// Update plans an UPDATE of a stored table.
func (p Planner) Update(stmt *ast.Update) (*Plan, error) {
	b := &binder{Planner: p, oneOff: true}
	b.noteHints(stmt.Hints)
	t, rows, id, err := b.storedRows(stmt.Table, stmt.Where, "update")
	if err != nil {
		return nil, err
	}
	assigned := make([]scalar.Expr, len(t.Columns))
	for _, set := range stmt.Set {
		i, err := t.lookUpWritable(set.Column)
		if err != nil {
			return nil, err
		}
		if assigned[i] != nil {
			return nil, sqlerr.New(sqlerr.SyntaxError, "multiple assignments to same column %q", set.Column.Name).At(set.Column.Pos)
		}
		it, err := bindValue(set.Value, b.clause("UPDATE", rows.scope))
		if err != nil {
			return nil, err
		}
		if assigned[i], err = assign(it, t.Columns[i]); err != nil {
			return nil, err
		}
	}
	exprs, names := []scalar.Expr{id}, []string{rowIDName}
	for _, i := range t.Physical() {
		if assigned[i] == nil {
			assigned[i] = rows.scope[i].value
		}
		exprs, names = append(exprs, assigned[i]), append(names, t.Columns[i].Name)
	}
	node, exprs, err := b.joinSubqueries(rows.node, exprs)
	if err != nil {
		return nil, err
	}
	return b.finish(newProject(node, exprs, names), t, "update "+t.Name)
}

// Delete plans a DELETE from a stored table.
func (p Planner) Delete(stmt *ast.Delete) (*Plan, error) {
	b := &binder{Planner: p, oneOff: true}
	b.noteHints(stmt.Hints)
	t, rows, id, err := b.storedRows(stmt.Table, stmt.Where, "delete from")
	if err != nil {
		return nil, err
	}
	return b.finish(newProject(rows.node, []scalar.Expr{id}, []string{rowIDName}), t, "delete from "+t.Name)
}

// storedRows returns the table of an UPDATE or a DELETE, the rows that it
// changes, and their RowID.
func (b *binder) storedRows(ref *ast.TableRef, where ast.Expr, verb string) (t *Table, rows relation, id scalar.Expr, err error) {
	switch t, err = b.table(ref, asTarget); {
	case err != nil:
	case t.Kind == ConnectorTable:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot %s connector table %q", verb, t.Name).At(ref.Pos).
			Hint("UPDATE and DELETE work on stored tables, which have no 'connector' option.")
	case t.Kind != StoredTable:
		err = readOnly(t, ref.Pos)
	case t.AppendOnly:
		err = sqlerr.New(sqlerr.WrongObjectType, "cannot %s append-only table %q", verb, t.Name).At(ref.Pos).
			Hint("It was declared APPEND ONLY, so it takes only INSERT.")
	}
	if err != nil {
		return nil, relation{}, nil, err
	}
	withID := *t
	withID.Columns = append(slices.Clone(t.Columns),
		TableColumn{Name: rowIDName, Spelling: rowIDName, Type: types.Of(types.Int8), NotNull: true, Metadata: RowID, Virtual: true})
	if rows, err = b.source(&withID, ref); err != nil {
		return nil, relation{}, nil, err
	}
	id, rows.scope = rows.scope[len(t.Columns)].value, rows.scope[:len(t.Columns)]
	rows.node, err = b.where(rows, where)
	return t, rows, id, err
}
