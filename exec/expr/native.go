package expr

import (
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// native calls a scalar.Native for each row.
func native(c *scalar.Call) kernel {
	n := c.Func.Native
	return func(f *frame, args []operand, out *vector.Vector) {
		values := make([]types.Value, len(args))
		toValue(func(args []operand, i int) types.Value {
			for j, arg := range args {
				values[j] = arg.Value(i & arg.mask)
			}
			if !n.TakesNulls && slices.ContainsFunc(values, func(v types.Value) bool { return v.Null }) {
				return types.Null
			}
			v, err := n.Eval(values)
			if err != nil {
				f.fail(out, i, err)
				return types.Null
			}
			return v
		})(f, args, out)
	}
}
