package planner

import (
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// CopyFrom finds the table of a COPY FROM, and where each field of a line is among its Writable columns.
func (p Planner) CopyFrom(stmt *ast.Copy) (t *Table, fields []int, err error) {
	switch t, err = (&binder{Planner: p}).table(stmt.Table, asTarget); {
	case err != nil:
		return nil, nil, err
	case t.Kind == ConnectorTable:
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot copy to connector table %q", t.Name).At(stmt.Table.Pos).
			Hint("Use INSERT, or copy to a stored table that a job reads.")
	case t.Kind != StoredTable:
		return nil, nil, readOnly(t, stmt.Table.Pos)
	}
	w := insertion{table: t, stmt: &ast.Insert{Columns: stmt.Columns}}
	if err := w.findColumns(); err != nil {
		return nil, nil, err
	}
	writable := t.Writable()
	for _, c := range w.columns {
		fields = append(fields, slices.Index(writable, c))
	}
	return t, fields, nil
}
