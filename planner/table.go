package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Table checks a definition, except for the options and metadata keys that are
// its connector's. It does not look at the catalog.
func (p Planner) Table(stmt *ast.CreateTable) (t *Table, notices []string, err error) {
	if err := CheckSchema(stmt.Name); err != nil {
		return nil, nil, err
	}
	t = &Table{Comment: stmt.Comment, Name: stmt.Name.Name.Name, AppendOnly: stmt.AppendOnly, Policy: defaultPolicy}
	if o := findOption(stmt.Options, connectorKey); o != nil {
		if o.Value == "" {
			return nil, nil, invalidOption(*o).Hint("Name a connector, or leave the option out for a stored table.")
		}
		if stmt.AppendOnly {
			return nil, nil, sqlerr.New(sqlerr.InvalidTableDefinition, "APPEND ONLY is for stored tables").At(o.Pos).
				Hint("A connector table is append-only if it has no primary key and its format holds plain rows.")
		}
		t.Kind, t.Connector, t.Options, t.Variables = ConnectorTable, o.Value, map[string]string{}, map[string]string{}
	}
	if err := p.checkWidth(len(stmt.Columns), "tables", stmt.Name.Pos); err != nil {
		return nil, nil, err
	}
	for _, define := range []func(*ast.CreateTable) error{t.defineColumns, t.defineComputed, t.defineKey, t.defineWatermark} {
		if err := define(stmt); err != nil {
			return nil, nil, err
		}
	}
	if notices, err = t.applyOptions(stmt.Options); err != nil {
		return nil, nil, err
	}
	return t, notices, nil
}

// CheckSchema refuses a name that is not in the schema of users.
func CheckSchema(name ast.TableName) error {
	switch name.Schema.Name {
	case "", UserSchema:
		return nil
	case SystemSchema, "pg_catalog", "information_schema":
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %q", name.String()).At(name.Pos).
			Hint("The schema %s holds only system views.", name.Schema.Name)
	}
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name.Schema.Name).At(name.Pos).
		Hint("Leave the schema out: all tables are in %s.", UserSchema)
}

func (t *Table) defineColumns(stmt *ast.CreateTable) error {
	for _, def := range stmt.Columns {
		if t.column(def.Name.Name) >= 0 {
			return duplicateColumn(def.Name.Name, def.Name.Pos)
		}
		c := TableColumn{Name: def.Name.Name, Spelling: def.Name.Spelling, Type: def.Type, NotNull: def.NotNull, Comment: def.Comment}
		if m := def.Metadata; m != nil {
			if t.Kind != ConnectorTable {
				return sqlerr.New(sqlerr.InvalidTableDefinition, "stored table %q cannot have the metadata column %q", t.Name, c.Name).
					At(m.Pos).Hint("Metadata comes from a connector. Add a 'connector' option, or make this an ordinary column.")
			}
			if m.Key == "" {
				return sqlerr.New(sqlerr.InvalidTableDefinition, "the metadata key of column %q is empty", c.Name).At(m.Pos)
			}
			c.Metadata, c.Virtual = m.Key, m.Virtual
		}
		t.Columns = append(t.Columns, c)
	}
	if !slices.ContainsFunc(stmt.Columns, func(def ast.ColumnDef) bool { return def.Computed == nil }) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "table %q needs a column that is not computed", t.Name).At(stmt.Name.Pos)
	}
	return nil
}

func (t *Table) defineComputed(stmt *ast.CreateTable) error {
	names := tableScope(t, t.Name)
	for i, def := range stmt.Columns {
		if def.Computed != nil {
			names[i].refusal = sqlerr.New(sqlerr.InvalidTableDefinition, "cannot use computed column %q in another computed column", def.Name.Name).
				Hint("Repeat its expression instead.")
		}
	}
	for i, def := range stmt.Columns {
		if def.Computed == nil {
			continue
		}
		e, err := scalar.Bind(def.Computed, names)
		if err != nil {
			return err
		}
		e = scalar.Resolved(e)
		t.Columns[i].Computed, t.Columns[i].Type = e, e.Type()
	}
	return nil
}

func (t *Table) defineKey(stmt *ast.CreateTable) error {
	if stmt.PrimaryKey == nil {
		return nil
	}
	for _, name := range stmt.PrimaryKey.Columns {
		i, err := t.lookUp(name)
		switch {
		case err != nil:
			return err
		case slices.Contains(t.Key, i):
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in primary key constraint", name.Name).At(name.Pos)
		case t.Columns[i].Computed != nil || t.Columns[i].Metadata != "":
			return sqlerr.New(sqlerr.InvalidTableDefinition, "computed or metadata column %q cannot be in a primary key", name.Name).At(name.Pos)
		}
		t.Key = append(t.Key, i)
		t.Columns[i].NotNull = true
	}
	return nil
}

func (t *Table) defineWatermark(stmt *ast.CreateTable) error {
	w := stmt.Watermark
	if w == nil {
		return nil
	}
	i, err := t.lookUp(w.Column)
	if err != nil {
		return err
	}
	if c := t.Columns[i]; !c.Type.IsTimestamp() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "watermark column %q is of type %s, not a timestamp", c.Name, c.Type).
			At(w.Column.Pos).Hint("Declare a computed column that converts it, and put the watermark on that.")
	}
	if scalar.IsProctime(t.value(i)) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "processing-time column %q cannot have a watermark", w.Column.Name).
			At(w.Column.Pos).Hint("A processing-time join needs no watermark.")
	}
	e, err := scalar.Bind(w.Expr, tableScope(t, t.Name))
	if err != nil {
		return err
	}
	if !e.Type().IsTimestamp() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the watermark is of type %s, not a timestamp", e.Type()).
			At(w.Expr.Position()).Hint("Write, for example, WATERMARK FOR %[1]s AS %[1]s - INTERVAL '5' SECOND.", w.Column.Spelling)
	}
	t.Watermark = &Watermark{Column: i, Expr: e}
	return nil
}

// lookUp returns the index of a column that a statement names.
func (t *Table) lookUp(name ast.Ident) (int, error) {
	i := t.column(name.Name)
	if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, t.Name).
			At(name.Pos).Suggest(name.Name, t.names(upTo(len(t.Columns))))
	}
	return i, nil
}

func duplicateColumn(name string, pos sqlerr.Pos) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name).At(pos)
}
