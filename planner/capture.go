package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// firstParameter is the least index of a parameter: a column that stands, in a
// subquery, for a value of the query around it. None is left in a finished plan.
const firstParameter = 1 << 24

// capture gives a subquery the columns of the query around it, as parameters.
type capture struct {
	b      *binder
	names  scope
	parent *capture
	// Each of params stands for one of values, which are over the outer row.
	params []int
	values []scalar.Expr
}

// resolveOutwards looks for a column in names, and then in each query around them.
func resolveOutwards(ref *ast.ColumnRef, names scope, outer *capture) (scalar.Expr, error) {
	value, err := names.Resolve(ref)
	if outer == nil || !isUnknownName(ref, err) {
		return value, err
	}
	value, outerErr := resolveOutwards(ref, outer.names, outer.parent)
	switch {
	case isUnknownName(ref, outerErr):
		return nil, err
	case outerErr != nil:
		return nil, outerErr
	}
	i := indexOfExpr(outer.values, value)
	if i < 0 {
		i = len(outer.values)
		outer.values, outer.params = append(outer.values, value), append(outer.params, firstParameter+outer.b.parameters)
		outer.b.parameters++
	}
	return &scalar.Column{Index: outer.params[i], T: value.Type()}, nil
}

// isUnknownName reports whether err says that a scope has nothing called as ref starts.
func isUnknownName(ref *ast.ColumnRef, err error) bool {
	if err == nil {
		return false
	}
	code := sqlerr.From(err).Code
	return code == sqlerr.UndefinedTable || code == sqlerr.UndefinedColumn && ref.Table.Name == ""
}

func isParameter(column int) bool { return column >= firstParameter }

func hasParameter(e scalar.Expr) bool { return slices.ContainsFunc(scalar.Columns(e), isParameter) }

// inner binds a query whose outer columns come from a capture, which may be nil.
func (b *binder) inner(stmt *ast.Select, outer *capture) (selection, error) {
	saved := b.surroundings
	defer func() { b.surroundings = saved }()
	b.outer, b.lateral, b.nested = outer, outer, true
	return b.query(stmt)
}
