package planner

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

var pendingAggregates = strings.Fields(`count sum avg min max bool_and bool_or every array_agg string_agg json_agg jsonb_agg
	stddev stddev_pop stddev_samp variance var_pop var_samp listagg`)

// Pending refuses a statement that has a part which the binder would ignore.
func Pending(stmt ast.Statement) (err error) {
	ast.Inspect(stmt, func(n ast.Node) bool {
		if what := unbound(n); what != "" && err == nil {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported yet", what).
				At(n.Position()).Hint("Select the rows, and do this part in the client.")
		}
		return err == nil
	})
	return err
}

func unbound(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Select:
		switch {
		case n.With != nil:
			return "WITH"
		case n.Set != nil:
			return n.Set.Op.String()
		case n.Values != nil:
			return "VALUES as a query"
		case n.Distinct:
			return "SELECT DISTINCT"
		case n.GroupBy != nil || n.Having != nil:
			return "grouping"
		}
	case *ast.Call:
		if n.Star || n.Distinct || n.OrderBy != nil || n.Filter != nil || n.Over != nil || slices.Contains(pendingAggregates, n.Name.Name) {
			return "an aggregate or window function"
		}
	case *ast.SubqueryExpr:
		return "a subquery in an expression"
	case *ast.TableRef:
		if n.Columns != nil {
			return "a list of column aliases"
		}
	case *ast.Subquery:
		if n.Columns != nil || n.Lateral {
			return "LATERAL or a list of column aliases"
		}
	case *ast.TableFunction, *ast.TimeWindows:
		return "a function in FROM"
	case *ast.CreateView:
		return "CREATE VIEW"
	case *ast.CreateMaterializedView:
		if n.EmitOnClose {
			return "EMIT ON WINDOW CLOSE"
		}
	}
	return ""
}
