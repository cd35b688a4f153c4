package scalar

import (
	"slices"

	"github.com/asofdb/asof/sql/types"
)

const numberNotes = "Where a function takes both, an integer is taken as `float8`. The last digit of a `float8` root, power, logarithm or\n" +
	"angle may differ from Postgres's, which depends on its C library."

// Operators on two kinds of float are listed, where those on two kinds of
// integer are not, because they make real + integer a double precision.
var floatPairs = [][2]types.Kind{{float4, float4}, {float4, float8}, {float8, float4}, {float8, float8}}

func numberEntries() []entry {
	return []entry{
		describe("a + b, a - b, a * b, -a, +a", "Overflow is an error", slices.Concat(
			arithmetic("+", "add", scaledSum), arithmetic("-", "subtract", scaledSum), arithmetic("*", "multiply", scaledProduct),
			signRows("-", "negate"), each([]types.Kind{int2, int4, int8, float4, float8}, func(k types.Kind) []*Function {
				return []*Function{row("+", "identity", k, k).total()}
			}), []*Function{row("+", "identity", numeric, numeric).total().refinedBy(sameType)})...),
		describe("a / b", "The quotient; that of integers is cut towards zero", arithmetic("/", "divide", nil)...),
		describe("div(a, b)", "The quotient, cut towards zero", row("div", "numeric_div", numeric, numeric, numeric)),
		describe("a % b, mod(a, b)", "The remainder, with the sign of `a`", alias("mod",
			append(onIntegers("%", "int_modulo"), row("%", "numeric_modulo", numeric, numeric, numeric).refinedBy(scaledRemainder))...)...),
		describe("abs(x), @ x", "`x` without its sign", alias("@", signRows("abs", "abs")...)...),
		describe("sign(x)", "-1, 0 or 1", totals(onFractions("sign"))...),
		describe("round(x), round(x, digits)", "The nearest; halves go away from zero, but those of a `float8` to the even neighbour",
			append(row("round", "numeric_round", numeric, numeric, int4).refinedBy(scaledRound).optional(1), row("round", "float_round", float8, float8).total())...),
		describe("trunc(x), trunc(x, digits)", "Cut towards zero", totals(append(onFractions("trunc"), row("trunc", "numeric_trunc", numeric, numeric, int4)))...),
		describe("floor(x), ceil(x), ceiling(x)", "The whole number below or above", totals(slices.Concat(onFractions("floor"), alias("ceiling", onFractions("ceil")...)))...),
		describe("a ^ b, power(a, b), pow(a, b)", "`a` to the power `b`", each([]string{"^", "power", "pow"}, func(name string) []*Function {
			return []*Function{row(name, "numeric_power", numeric, numeric, numeric), row(name, "float_power", float8, float8, float8)}
		})...),
		describe("sqrt(x), |/ x, cbrt(x), ||/ x", "The square or cube root",
			slices.Concat(onFractions("sqrt"), alias("||/", onFloat("cbrt")...), []*Function{row("|/", "float_sqrt", float8, float8)})...),
		describe("exp(x), ln(x)", "The power of e, and its reverse", each([]string{"exp", "ln"}, onFractions)...),
		describe("log(x), log10(x), log(base, x)", "The logarithm, to base 10 unless one is given; Flink's `LOG(x)` is `ln(x)`",
			append(alias("log10", onFractions("log")...), row("log", "numeric_log", numeric, numeric, numeric))...),
		describe("sin(x), cos(x), tan(x), cot(x), asin(x), acos(x), atan(x), atan2(y, x)", "In radians",
			append(each([]string{"sin", "cos", "tan", "cot", "asin", "acos", "atan"}, onFloat), row("atan2", "float_atan2", float8, float8, float8).total())...),
		describe("pi(), degrees(x), radians(x)", "π, and an angle in the other unit",
			append(each([]string{"degrees", "radians"}, onFloat), row("pi", "pi", float8).total())...),
		describe("gcd(a, b), lcm(a, b)", "The greatest common divisor and least common multiple of integers",
			slices.Concat(onIntegers("gcd", "int_gcd")[1:], onIntegers("lcm", "int_lcm")[1:])...),
		describe("scale(x), min_scale(x), trim_scale(x)", "How many digits follow the point, how many need to, and `x` with only those",
			row("scale", "numeric_scale", int4, numeric).total(), row("min_scale", "numeric_min_scale", int4, numeric).total(),
			row("trim_scale", "numeric_trim_scale", numeric, numeric).total()),
		describe("width_bucket(x, low, high, count)", "Which of `count` equal buckets holds `x`; 0 or `count + 1` outside them. It stays right where Postgres 15 rounds or overflows",
			row("width_bucket", "float_bucket", int4, float8, float8, float8, int4), row("width_bucket", "numeric_bucket", int4, numeric, numeric, numeric, int4)),
		describe("a & b, a | b, a # b, ~a, a << n, a >> n", "Bitwise and, or, exclusive or, not, and shifts", totals(each(integers, func(k types.Kind) []*Function {
			return []*Function{
				row("&", "bit_and", k, k, k), row("|", "bit_or", k, k, k), row("#", "bit_xor", k, k, k), row("~", "bit_not", k, k),
				row("<<", "shift_left", k, k, int4), row(">>", "shift_right", k, k, int4),
			}
		}))...),
		describe("random()", "Volatile: a value from 0 up to 1", row("random", "random", float8).total().volatile()),
	}
}

func totals(rows []*Function) []*Function {
	for _, f := range rows {
		f.total()
	}
	return rows
}

func onIntegers(name, kernel string) []*Function {
	return each(integers, func(k types.Kind) []*Function { return []*Function{row(name, kernel, k, k, k)} })
}

func onFloat(name string) []*Function { return []*Function{row(name, "float_"+name, float8, float8)} }

func onFractions(name string) []*Function {
	return append(onFloat(name), row(name, "numeric_"+name, numeric, numeric))
}

func arithmetic(operator, verb string, refine func(*Call) (bool, error)) []*Function {
	rows := append(onIntegers(operator, "int_"+verb), row(operator, "numeric_"+verb, numeric, numeric, numeric).refinedBy(refine))
	for _, pair := range floatPairs {
		rows = append(rows, row(operator, "float_"+verb, max(pair[0], pair[1]), pair[:]...))
	}
	return rows
}

// signRows returns the overloads of a function that changes only a sign.
func signRows(name, verb string) []*Function {
	rows := []*Function{row(name, "numeric_"+verb, numeric, numeric).total().refinedBy(sameType)}
	for _, k := range integers {
		rows = append(rows, row(name, "int_"+verb, k, k))
	}
	for _, k := range floats {
		rows = append(rows, row(name, "float_"+verb, k, k).total())
	}
	return rows
}
