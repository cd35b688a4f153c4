package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The schemas: one for users, and one of system views.
const (
	UserSchema   = "public"
	SystemSchema = "asof"
)

// binding is a column that a clause can name.
type binding struct {
	// table qualifies the column, and so does schema if the table has no alias.
	// relation is the table's own name.
	schema, table, relation string
	name                    string
	// value is over the columns of the node that the scope goes with.
	value scalar.Expr
	// proctime is set if the column was defined as PROCTIME().
	proctime bool
	// qualifiedOnly is set for a column that USING has merged with another.
	qualifiedOnly bool
	// inKey is set for a column of the table's primary key.
	inKey bool
	// nickname is a second name, which is used if no column has it as its first.
	nickname string
	// refusal, if set, is the answer to any use of the column.
	refusal *sqlerr.Error
}

// isIn reports whether the column is found under a qualifier, which may be empty.
func (b binding) isIn(schema, table ast.Ident) bool {
	if table.Name == "" {
		return !b.qualifiedOnly
	}
	return b.table == table.Name && (schema.Name == "" || b.schema == schema.Name)
}

// scope lists the columns that a clause can name, in the order of SELECT *.
type scope []binding

// tableScope binds a table's columns to values over the table's own indexes.
func tableScope(t *Table, alias string) scope {
	s := make(scope, len(t.Columns))
	for i, c := range t.Columns {
		s[i] = binding{table: alias, relation: t.Name, name: c.Name, value: t.value(i)}
		s[i].proctime = c.Computed != nil && scalar.IsProctime(c.Computed)
		s[i].inKey = slices.Contains(t.Key, i)
		if alias == t.Name {
			s[i].schema = t.SchemaName()
		}
	}
	return s
}

// Resolve implements scalar.Scope.
func (s scope) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	b, err := s.find(ref)
	return b.value, err
}

func (s scope) matching(ref *ast.ColumnRef) scope {
	name := ref.Column.Name
	found := s.where(func(b binding) bool { return b.name == name && b.isIn(ref.Schema, ref.Table) })
	if len(found) == 0 && ref.Table.Name == "" {
		return s.where(func(b binding) bool { return b.nickname == name })
	}
	return found
}

func (s scope) find(ref *ast.ColumnRef) (binding, error) {
	name, found := ref.Column.Name, s.matching(ref)
	switch {
	case len(found) == 0:
		return binding{}, s.undefined(ref)
	case len(found) > 1:
		hint := "Give the columns different names with AS."
		if a, b := found[0].table, found[1].table; a != b && a != "" && b != "" {
			hint = "Write " + a + "." + name + " or " + b + "." + name + "."
		}
		return binding{}, sqlerr.New(sqlerr.AmbiguousColumn, "column reference %q is ambiguous", name).At(ref.Pos).Hint("%s", hint)
	case found[0].refusal != nil:
		return binding{}, found[0].refusal.At(ref.Pos)
	}
	return found[0], nil
}

func (s scope) undefined(ref *ast.ColumnRef) error {
	visible, err := s.within(ref.Schema, ref.Table, ref.Pos)
	if err != nil {
		return err
	}
	name := ref.Column.Name
	missing := sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name)
	if ref.Table.Name != "" {
		missing = sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table.Name, name)
	}
	return missing.At(ref.Pos).Suggest(name, visible.distinct(func(b binding) string { return b.name }))
}

// within returns the columns of a table, or with no table those that need no qualifier.
func (s scope) within(schema, table ast.Ident, pos sqlerr.Pos) (scope, error) {
	if found := s.where(func(b binding) bool { return b.isIn(schema, table) }); len(found) > 0 || table.Name == "" {
		return found, nil
	}
	if aliased := s.where(func(b binding) bool { return b.relation == table.Name }); len(aliased) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "invalid reference to FROM-clause entry for table %q", table.Name).
			At(pos).Hint("Perhaps you meant to call it %q.", aliased[0].table)
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", table.Name).
		At(pos).Suggest(table.Name, s.distinct(func(b binding) string { return b.table }))
}

// isProctime reports whether e, which was bound to value, stands for processing time.
func (s scope) isProctime(e ast.Expr, value scalar.Expr) bool {
	if ref, ok := e.(*ast.ColumnRef); ok {
		b, err := s.find(ref)
		return err == nil && b.proctime
	}
	return scalar.IsProctime(value)
}

func (s scope) where(keep func(binding) bool) scope {
	var kept scope
	for _, b := range s {
		if keep(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

// distinct lists the names that field gives, for a hint.
func (s scope) distinct(field func(binding) string) []string {
	var names []string
	for _, b := range s {
		if name := field(b); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// operands is the scope of an expression that the planner writes itself, around
// values that are bound already.
type operands map[*ast.ColumnRef]scalar.Expr

// add returns a stand-in for value.
func (o operands) add(value scalar.Expr, pos sqlerr.Pos) ast.Expr {
	ref := &ast.ColumnRef{Pos: pos}
	o[ref] = value
	return ref
}

// Resolve implements scalar.Scope.
func (o operands) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) { return o[ref], nil }
