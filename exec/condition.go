package exec

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// mirrored has, for each comparison that a source can use, the same with its sides swapped.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// conditionsOn returns the parts of a filter over a scan that compare a column
// with constants. There are none if the rows that it drops still have an
// effect, on the watermark or on other rows.
func conditionsOn(scan *planner.Scan, filter scalar.Expr) (conditions []connector.Condition) {
	if scan.Watermark != nil || scan.Stream != types.AppendOnly {
		return nil
	}
	for _, conjunct := range scalar.Conjuncts(filter) {
		call, ok := conjunct.(*scalar.Call)
		if !ok || len(call.Args) < 2 {
			continue
		}
		operator, args := call.Func.Name, call.Args
		if call.Func.Kernel == "in" {
			operator = "="
		} else if _, ok := args[0].(*scalar.Const); ok {
			operator, args = mirrored[operator], []scalar.Expr{args[1], args[0]}
		}
		column, ok := args[0].(*scalar.Column)
		if !ok || mirrored[operator] == "" {
			continue
		}
		read, ok := scan.Output[column.Index].(*scalar.Column)
		if values := constantsLike(column.T, args[1:]); ok && values != nil {
			conditions = append(conditions, connector.Condition{Column: ConnectorColumns(scan)[read.Index], Operator: operator, Values: values})
		}
	}
	return conditions
}

// constantsLike returns the values of exprs, if all are constants that are held as t's values are.
func constantsLike(t types.Type, exprs []scalar.Expr) (values []types.Value) {
	for _, e := range exprs {
		c, ok := e.(*scalar.Const)
		if !ok || c.Value.Null || t.Kind == types.Decimal && c.T != t || c.T.Kind != t.Kind && (!c.T.IsInteger() || !t.IsInteger()) {
			return nil
		}
		values = append(values, c.Value)
	}
	return values
}
