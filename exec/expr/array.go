package expr

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

func cardinality(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	return toSlot(func(args []operand, i int) (n int64, _ error) {
		if t.Kind == types.Map {
			return int64(args[0].items(i).Count() / 2), nil
		}
		eachElement(t, args[0].items(i), func(types.Value) bool {
			n++
			return true
		})
		return n, nil
	})
}

// hasElement reports whether an array has an element equal to x. NULL equals nothing.
func hasElement(t types.Type, items types.Items, x types.Value) bool {
	base := t.Base()
	return !x.Null && !eachElement(t, items, func(y types.Value) bool { return y.Null || types.Compare(base, x, y) != 0 })
}

// containerFirst returns the places of the operands of @>, or of <@.
func containerFirst(c *scalar.Call) (container, part int) {
	if c.Func.Name == "<@" {
		return 1, 0
	}
	return 0, 1
}

func arrayContains(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	container, part := containerFirst(c)
	return toSlot(func(args []operand, i int) (int64, error) {
		return truth(eachElement(t, args[part].items(i), func(x types.Value) bool { return hasElement(t, args[container].items(i), x) })), nil
	})
}

func arrayOverlaps(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	return toSlot(func(args []operand, i int) (int64, error) {
		return truth(!eachElement(t, args[0].items(i), func(x types.Value) bool { return !hasElement(t, args[1].items(i), x) })), nil
	})
}
