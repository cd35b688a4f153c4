package scalar

import (
	"slices"
	"strings"
)

// Conjuncts returns the conditions that e joins with AND, or none if e is nil.
func Conjuncts(e Expr) []Expr {
	if e == nil {
		return nil
	}
	c, ok := e.(*Call)
	if !ok || c.Func != andForm {
		return []Expr{e}
	}
	var list []Expr
	for _, arg := range c.Args {
		list = append(list, Conjuncts(arg)...)
	}
	return list
}

// And joins conditions, to be evaluated in order. It returns nil for none.
func And(list []Expr) Expr {
	switch len(list) {
	case 0:
		return nil
	case 1:
		return list[0]
	}
	return andForm.call(boolType, slices.Clone(list)...)
}

// Columns returns the columns that e reads, in rising order, each once.
func Columns(e Expr) []int {
	var columns []int
	anyNode(e, func(e Expr) bool {
		if c, ok := e.(*Column); ok {
			columns = append(columns, c.Index)
		}
		return false
	})
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Substitute returns e with each column replaced by an expression of its type.
func Substitute(e Expr, replace func(*Column) Expr) Expr {
	switch e := e.(type) {
	case *Column:
		return replace(e)
	case *Call:
		args := make([]Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = Substitute(arg, replace)
		}
		return e.Func.call(e.T, args...)
	}
	return e
}

// CanFail reports whether some row might make e fail.
func CanFail(e Expr) bool {
	return anyNode(e, func(e Expr) bool {
		c, ok := e.(*Call)
		switch {
		case !ok || c.Func.Total:
			return false
		case c.Func.Name == explicitCast.Name:
			return castCanFail(c)
		case c.Func.Kernel == "like" || c.Func.Kernel == "ilike":
			// Only an escape at the end of the pattern is an error.
			pattern, constant := c.Args[1].(*Const)
			return !constant || len(pattern.Value.Bytes) > 0 && pattern.Value.Bytes[len(pattern.Value.Bytes)-1] == '\\'
		}
		return true
	})
}

// Volatile reports whether e may give different results for the same row.
func Volatile(e Expr) bool {
	return anyNode(e, func(e Expr) bool {
		c, ok := e.(*Call)
		return ok && c.Func.Volatile
	})
}

// Random reports whether e is volatile other than by the clock.
func Random(e Expr) bool {
	return anyNode(e, func(e Expr) bool {
		c, ok := e.(*Call)
		return ok && strings.HasPrefix(c.Func.Kernel, "random")
	})
}

// IsProctime reports whether e is PROCTIME().
func IsProctime(e Expr) bool {
	c, ok := e.(*Call)
	return ok && c.Func.Name == "proctime"
}

// anyNode visits e and what is below it until test is true.
func anyNode(e Expr, test func(Expr) bool) bool {
	if test(e) {
		return true
	}
	c, ok := e.(*Call)
	return ok && slices.ContainsFunc(c.Args, func(arg Expr) bool { return anyNode(arg, test) })
}
