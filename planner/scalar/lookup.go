package scalar

// Pinned returns the expressions, over no column, one of which a column must
// equal for a condition to hold. They have the column's type, and one is NULL
// if that type has no equal of what was written. The list is nil if the
// condition allows other values too.
func Pinned(condition Expr, column *Column) (values []Expr) {
	c, ok := condition.(*Call)
	if !ok {
		return nil
	}
	switch c.Func {
	case andForm:
		for i := 0; i < len(c.Args) && values == nil; i++ {
			values = Pinned(c.Args[i], column)
		}
		return values
	case orForm:
		for _, arg := range c.Args {
			more := Pinned(arg, column)
			if more == nil {
				return nil
			}
			values = append(values, more...)
		}
		return values
	case inForm:
		return asKeys(asWritten(c.Args[0]), column, c.Args[1:]...)
	}
	left, right, ok := EqualityOperands(c)
	if !ok {
		return nil
	}
	if values = asKeys(left, column, right); values == nil {
		values = asKeys(right, column, left)
	}
	return values
}

func asKeys(operand Expr, column *Column, values ...Expr) []Expr {
	if c, ok := operand.(*Column); !ok || c.Index != column.Index {
		return nil
	}
	keys := make([]Expr, len(values))
	for i, value := range values {
		if Volatile(value) || len(Columns(value)) > 0 {
			return nil
		}
		if keys[i] = value; value.Type() != column.T {
			var err error
			if keys[i], _, err = JoinKey(value, column); err != nil {
				return nil
			}
		}
	}
	return keys
}
