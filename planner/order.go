package planner

import (
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// orderAndLimit applies ORDER BY, LIMIT and OFFSET below the select list.
func (b *binder) orderAndLimit(stmt *ast.Select, s selection, names scope) (selection, error) {
	if !b.oneOff {
		return s, refuseOrder(stmt)
	}
	count, err := rowCount(stmt.Limit, "LIMIT", sqlerr.InvalidRowCountInLimit)
	if err != nil {
		return selection{}, err
	}
	offset, err := rowCount(stmt.Offset, "OFFSET", sqlerr.InvalidRowCountInOffset)
	if err != nil {
		return selection{}, err
	}
	offset = max(offset, 0)
	if len(stmt.OrderBy) > 0 {
		sort := &Sort{Top: -1}
		if count >= 0 && count <= math.MaxInt64-offset {
			sort.Top = count + offset
		}
		if s, err = s.sorted(sort, stmt.OrderBy, names); err != nil {
			return selection{}, err
		}
	}
	if count >= 0 || offset > 0 {
		s.node = withInput(&Limit{Offset: offset, Count: count}, s.node)
	}
	return s, nil
}

func refuseOrder(stmt *ast.Select) error {
	refuse := func(clause string, pos sqlerr.Pos) error {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported in a job or a materialized view", clause).
			At(pos).Hint("Their input has no last row. Use %s in a query on the result.", clause)
	}
	switch {
	case len(stmt.OrderBy) > 0:
		return refuse("ORDER BY", stmt.OrderBy[0].Pos)
	case stmt.Limit != nil:
		return refuse("LIMIT", stmt.Limit.Position())
	case stmt.Offset != nil:
		return refuse("OFFSET", stmt.Offset.Position())
	}
	return nil
}

// sorted adds a column for each key that is not one already, and sorts. An item
// of the select list that is a key takes its value from that column.
func (s selection) sorted(sort *Sort, order []ast.OrderItem, names scope) (selection, error) {
	exprs, labels := s.node.Props().references(), s.node.Props().names()
	items := slices.Clone(s.items)
	for _, o := range order {
		key, err := s.sortKey(o.Expr, names)
		if err != nil {
			return selection{}, err
		}
		key = scalar.Resolved(key)
		at := slices.IndexFunc(exprs, func(e scalar.Expr) bool { return sameExpr(e, key) })
		if at < 0 {
			at = len(exprs)
			exprs, labels = append(exprs, key), append(labels, "sort_key_"+strconv.Itoa(len(sort.Keys)+1))
		}
		for i, it := range s.items {
			if sameExpr(it.value, key) {
				items[i].value = &scalar.Column{Index: at, T: key.Type()}
			}
		}
		sort.Keys = append(sort.Keys, SortKey{Column: at, Descending: o.Desc, NullsFirst: o.NullsFirst})
	}
	return selection{withInput(sort, newProject(s.node, exprs, labels)), items}, nil
}

// sortKey reads an item of ORDER BY as Postgres does: a number is a place in the
// select list, and a bare name is looked for there before it is among the inputs.
func (s selection) sortKey(e ast.Expr, names scope) (scalar.Expr, error) {
	switch e := e.(type) {
	case *ast.Literal:
		n, err := strconv.ParseInt(e.Text, 10, 32)
		if e.Kind != ast.Number || err != nil {
			return nil, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in ORDER BY").At(e.Pos).
				Hint("Order by a column's name, without single quotes, or by its position.")
		}
		if n < 1 || int(n) > len(s.items) {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "ORDER BY position %d is not in select list", n).At(e.Pos).
				Hint("The positions are 1 to %d.", len(s.items))
		}
		return s.items[n-1].value, nil
	case *ast.ColumnRef:
		var found scalar.Expr
		for _, it := range s.items {
			if e.Table.Name != "" || it.name != e.Column.Name {
				continue
			}
			if found != nil && !sameExpr(found, it.value) {
				return nil, sqlerr.New(sqlerr.AmbiguousColumn, "ORDER BY %q is ambiguous", it.name).At(e.Pos).
					Hint("Order by the column's position, or name its table.")
			}
			found = it.value
		}
		if found != nil {
			return found, nil
		}
	}
	return scalar.Bind(e, names)
}

func sameExpr(a, b scalar.Expr) bool { return reflect.DeepEqual(a, b) }

// rowCount returns the argument of LIMIT or OFFSET, or -1 if it is absent or NULL.
func rowCount(e ast.Expr, clause string, negative sqlerr.Code) (int64, error) {
	if e == nil {
		return -1, nil
	}
	value, err := scalar.Bind(e, scope{})
	if err != nil {
		return 0, err
	}
	if t := value.Type(); !t.IsInteger() {
		if value, err = scalar.Assign(value, types.Of(types.Int8), clause, e.Position()); err != nil {
			if failure := sqlerr.From(err); failure.Code != sqlerr.DatatypeMismatch {
				return 0, failure
			}
			return 0, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", clause, t.Kind).At(e.Position())
		}
	}
	c, ok := value.(*scalar.Const)
	switch {
	case !ok:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "argument of %s must be an integer constant", clause).At(e.Position()).
			Hint("Write the number itself.")
	case c.Value.Null:
		return -1, nil
	case c.Value.Int < 0:
		return 0, sqlerr.New(negative, "%s must not be negative", clause).At(e.Position())
	}
	return c.Value.Int, nil
}
