package expr

import (
	"maps"
	"math"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// builders has a row for each name in scalar.Function.Kernel.
var builders = func() map[string]builder {
	all := map[string]builder{}
	for _, family := range []map[string]builder{
		coreBuilders, mathBuilders, textBuilders, byteBuilders, patternBuilders, calendarBuilders,
		templateBuilders, jsonBuilders, arrayBuilders, flinkBuilders,
	} {
		maps.Copy(all, family)
	}
	return all
}()

var coreBuilders = map[string]builder{
	"and":      connective(0),
	"or":       connective(1),
	"not":      strict(unary(func(x int64) (int64, error) { return x ^ 1, nil })),
	"is_null":  test(operand.null),
	"is_true":  test(func(x operand, i int) bool { return !x.null(i) && x.int(i) == 1 }),
	"is_false": test(func(x operand, i int) bool { return !x.null(i) && x.int(i) == 0 }),
	"case":     choose,
	"coalesce": coalesce,
	"greatest": extreme(1),
	"least":    extreme(-1),
	"raise":    raise,
	"with":     with,
	"subject":  subject,
	"identity": identity,
	"native":   lenient(native),

	"compare":  typed(compare),
	"distinct": distinct,
	"in":       member,

	"cast":          cast(false),
	"explicit_cast": cast(true),
	"try_cast":      typed(tryCast),
	"exact_cast":    typed(exactCast),

	"int_add":      typed(intBinary(addInts)),
	"int_subtract": typed(intBinary(subtractInts)),
	"int_multiply": typed(intBinary(multiplyInts)),
	"int_divide":   typed(intDivide),
	"int_modulo":   strict(binary(intModulo)),
	"int_negate":   typed(intUnary(func(x int64) int64 { return -x })),
	"int_abs":      typed(intUnary(func(x int64) int64 { return max(x, -x) })),

	"float_add":      typed(floatBinary(addFloats)),
	"float_subtract": typed(floatBinary(subtractFloats)),
	"float_multiply": typed(floatBinary(multiplyFloats)),
	"float_divide":   typed(floatBinary(divideFloats)),
	"float_power":    typed(floatBinary(floatPower)),
	"float_negate":   strict(unary(func(x float64) (float64, error) { return -x, nil })),
	"float_abs":      strict(unary(func(x float64) (float64, error) { return math.Abs(x), nil })),
	"float_round":    strict(unary(func(x float64) (float64, error) { return math.RoundToEven(x), nil })),

	"decimal_add":      typed(decimalBinary(narrowSum(1), types.Wide.Add)),
	"decimal_subtract": typed(decimalBinary(narrowSum(-1), types.Wide.Sub)),
	"decimal_multiply": typed(decimalBinary(narrowProduct, types.Wide.Mul)),

	"numeric_add":      strict(numericAdd.kernel()),
	"numeric_subtract": strict(numericSubtract.kernel()),
	"numeric_multiply": strict(numericMultiply.kernel()),
	"numeric_divide":   strict(numericDivide.kernel()),
	"numeric_modulo":   strict(numericModulo.kernel()),
	"numeric_power":    strict(toBytes(numericPower)),
	"numeric_negate":   typed(negateExact),
	"numeric_abs":      typed(absExact),
	"numeric_round":    strict(toBytes(numericRound)),

	"date_add":             strict(binary(addDays)),
	"date_subtract":        strict(binary(func(date, days int64) (int64, error) { return addDays(date, -days) })),
	"date_at_time":         strict(binary(dateAtTime)),
	"time_add":             strict(binary(shiftTime(1))),
	"time_subtract":        strict(binary(shiftTime(-1))),
	"time_difference":      strict(binary(timeDifference)),
	"timestamp_add":        strict(shiftTimestamps(1)),
	"timestamp_subtract":   strict(shiftTimestamps(-1)),
	"timestamp_difference": strict(binary(timestampDifference)),
	"interval_add":         strict(binary(intervalSum(addInts))),
	"interval_subtract":    strict(binary(intervalSum(subtractInts))),
	"interval_negate":      strict(unary(negateInterval)),
	"interval_multiply":    strict(binary(multiplyInterval)),
	"interval_divide":      strict(binary(divideInterval)),
	"from_epoch":           typed(fromEpoch),
	"now":                  now,

	"construct":    lenient(construct),
	"item":         typed(item),
	"slice":        strict(toBytes(slice)),
	"lookup":       typed(lookup),
	"compare_rows": typed(compareRows),
	"any":          quantifier(1),
	"all":          quantifier(0),
	"each":         func(*scalar.Call, []node) node { return columnNode(0) },
}
