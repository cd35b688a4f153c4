package expr

import (
	"github.com/asofdb/asof/sql/types"
)

// AppendQuotient appends x / y as the operator gives it. Both are finite Numerics, and y is not zero.
func AppendQuotient(dst, x, y []byte) ([]byte, error) {
	if a, ok := readSmall(x); ok {
		if b, ok := readSmall(y); ok {
			if result, scale, ok := numericDivide.small(a, b); ok {
				return types.AppendWideDecimal(dst, result, scale), nil
			}
		}
	}
	result, scale := numericDivide.large(readLarge(x), readLarge(y))
	return appendLarge(dst, result, scale)
}

// DivideInterval returns x / divisor as the operator gives it.
func DivideInterval(x types.Wide, divisor float64) (types.Wide, error) {
	return divideInterval(x, divisor)
}
