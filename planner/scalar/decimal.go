package scalar

import (
	"bytes"

	"github.com/asofdb/asof/sql/types"
)

// Postgres has one numeric type, whose values carry their scale. Where the
// types of the operands settle the scale of a result, and bound it to 38 digits,
// it is a Decimal here, which prints the same and is computed in integers. Such
// a result has room for every value, so these rows cannot overflow.
var (
	decimalAdd      = &Function{Name: "+", Kernel: "decimal_add", Total: true}
	decimalSubtract = &Function{Name: "-", Kernel: "decimal_subtract", Total: true}
	decimalMultiply = &Function{Name: "*", Kernel: "decimal_multiply", Total: true}
	decimalModulo   = &Function{Name: "%", Kernel: "int_modulo"}
	decimalRound    = &Function{Name: "round", Kernel: "cast", Total: true}
)

// decimalFor returns the Decimal that holds every value of t, if there is one.
func decimalFor(t types.Type) (types.Type, bool) {
	switch t.Kind {
	case int2:
		return types.DecimalOf(5, 0), true
	case int4:
		return types.DecimalOf(10, 0), true
	case int8:
		return types.DecimalOf(19, 0), true
	}
	return t, t.Kind == types.Decimal
}

// decimalWith returns the Decimal with these digits before and after its point.
func decimalWith(whole, scale int32) (types.Type, bool) {
	t := types.DecimalOf(int(max(max(whole, 0)+scale, 1)), int(scale))
	return t, t.Precision <= types.MaxPrecision
}

// decimalUnion returns the Decimal that holds the values of all of list, with
// spare more digits before its point.
func decimalUnion(list []Expr, spare int32) (types.Type, bool) {
	var whole, scale int32
	for _, e := range list {
		t := e.Type()
		if t.Kind != types.Decimal {
			return t, false
		}
		whole, scale = max(whole, t.Precision-t.Scale), max(scale, t.Scale)
	}
	return decimalWith(whole+spare, scale)
}

// exactNumber reads a number as the smallest Decimal that keeps all the digits
// written, or else as a Numeric.
func exactNumber(written []byte) (*Const, error) {
	digits, err := types.AppendNumeric(nil, written)
	if err != nil {
		return nil, err
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(digits, "-0"), []byte("."))
	t, ok := decimalWith(int32(len(whole)), int32(len(fraction)))
	if !ok || types.SpecialOf(digits) != types.Finite {
		return &Const{Value: types.Value{Bytes: digits}, T: types.Of(numeric)}, nil
	}
	v, err := types.Parse(t, digits)
	return &Const{Value: v, T: t}, err
}

func widenAll(list []Expr, t types.Type) {
	for i, e := range list {
		list[i] = widen(e, t)
	}
}

func scaledComparison(c *Call) (bool, error) {
	t, ok := decimalUnion(c.Args, 0)
	if ok {
		widenAll(c.Args, t)
	}
	return ok, nil
}

func scaledSum(c *Call) (bool, error) {
	t, ok := decimalUnion(c.Args, 1)
	if !ok {
		return false, nil
	}
	widenAll(c.Args, t)
	if c.T = t; c.Func.Name == "+" {
		c.Func = decimalAdd
	} else {
		c.Func = decimalSubtract
	}
	return true, nil
}

func scaledProduct(c *Call) (bool, error) {
	x, y := c.Args[0].Type(), c.Args[1].Type()
	t, ok := decimalWith(x.Precision-x.Scale+y.Precision-y.Scale, x.Scale+y.Scale)
	if !ok || x.Kind != types.Decimal || y.Kind != types.Decimal {
		return false, nil
	}
	for i, arg := range c.Args {
		c.Args[i] = widen(arg, types.DecimalOf(int(t.Precision), int(arg.Type().Scale)))
	}
	c.Func, c.T = decimalMultiply, t
	return true, nil
}

func scaledRemainder(c *Call) (bool, error) {
	t, ok := decimalUnion(c.Args, 0)
	if !ok || t.Layout() != types.IntLayout {
		return false, nil
	}
	widenAll(c.Args, t)
	c.Func, c.T = decimalModulo, t
	return true, nil
}

func scaledRound(c *Call) (bool, error) {
	var scale int64
	if len(c.Args) == 2 {
		digits, ok := c.Args[1].(*Const)
		if !ok || digits.Value.Null {
			return false, nil
		}
		scale = digits.Value.Int
	}
	from := c.Args[0].Type()
	if from.Kind != types.Decimal || scale < 0 || scale > types.MaxPrecision {
		return false, nil
	}
	t, ok := decimalWith(from.Precision-from.Scale+1, int32(scale))
	if ok {
		c.Func, c.T = decimalRound, t
	}
	return ok, nil
}
