package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const aggregateNotes = "An aggregate skips NULLs, except those that build an array or a jsonb, and gives NULL over no rows, except `count`. It\ntakes `DISTINCT`, `ORDER BY` and `FILTER (WHERE ...)`, or `OVER`."

func aggregateEntries() []entry {
	bits := func(name string) []*Function { return eachKind(name, int2, int4, int8) }
	extreme := func(name string) []*Function {
		rows := eachKind(name, int2, int4, int8, float4, float8, numeric, text, date, time, timestamp, timestamptz, interval, array)
		for _, f := range rows {
			f.refinedBy(likeArgument)
		}
		return rows
	}
	var spreads []*Function
	for _, name := range []string{"stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"} {
		spreads = append(spreads, statistic(name)...)
	}
	return classed(Aggregate,
		describe("count(*), count(x)", "How many rows, or how many that are not NULL", own("count", int8), own("count", int8, anyValue)),
		describe("sum(x)", "The total: bigint for smaller integers, numeric for bigint",
			append(eachKind("sum", float4, float8, interval), own("sum", int8, int2), own("sum", int8, int4),
				own("sum", numeric, int8).refinedBy(scaledTotal), own("sum", numeric, numeric).refinedBy(scaledTotal))...),
		describe("avg(x)", "The mean", append(statistic("avg"), own("avg", interval, interval))...),
		describe("min(x), max(x)", "The least or greatest", append(extreme("min"), extreme("max")...)...),
		describe("any_value(x)", "One of the values", own("any_value", anyValue, anyValue).extra().refinedBy(likeArgument)),
		describe("bool_and(b), every(b), bool_or(b)", "Whether all are true, or any",
			own("bool_and", boolean, boolean), own("every", boolean, boolean), own("bool_or", boolean, boolean)),
		describe("bit_and(n), bit_or(n), bit_xor(n)", "The bits, combined", append(append(bits("bit_and"), bits("bit_or")...), bits("bit_xor")...)...),
		describe("stddev(x), stddev_samp(x), stddev_pop(x), variance(x), var_samp(x), var_pop(x)", "The spread of a sample, or of a population", spreads...),
		describe("string_agg(s, separator)", "The values, joined", own("string_agg", text, text, text), own("string_agg", bytea, bytea, bytea)),
		describe("array_agg(x)", "The values, as an array", own("array_agg", array, anyValue).refinedBy(func(c *Call) (bool, error) {
			c.T = types.ArrayOf(c.Args[0].Type())
			return true, nil
		})),
		describe("jsonb_agg(x), jsonb_object_agg(key, x)", "The values, as a JSON array or object",
			own("jsonb_agg", jsonb, anyValue), own("jsonb_object_agg", jsonb, anyValue, anyValue)),
	)
}

const windowNotes = "These need `OVER`. A job or a materialized view can use only the first three, and only as [top-N](queries.md#top-n-and-de-duplication)."

func windowEntries() []entry {
	var shifts []*Function
	for _, name := range []string{"lag", "lead"} {
		shifts = append(shifts, own(name, anyValue, anyValue).refinedBy(likeArgument), own(name, anyValue, anyValue, int4).refinedBy(likeArgument),
			own(name, anyValue, anyValue, int4, anyValue).refinedBy(likeArgumentOrDefault))
	}
	return classed(Window,
		describe("row_number(), rank(), dense_rank()", "The row's place in its partition, from 1: with no ties, with gaps after ties, or without",
			own("row_number", int8), own("rank", int8), own("dense_rank", int8)),
		describe("percent_rank(), cume_dist()", "The share of the partition that is before the row, or not after it",
			own("percent_rank", float8), own("cume_dist", float8)),
		describe("ntile(n)", "Which of `n` even parts the row is in", own("ntile", int4, int4)),
		describe("lag(x, n, default), lead(x, n, default)", "`x` of the row `n` before or after; the last two are 1 and NULL if left out", shifts...),
		describe("first_value(x), last_value(x), nth_value(x, n)", "`x` of that row of the frame",
			own("first_value", anyValue, anyValue).refinedBy(likeArgument), own("last_value", anyValue, anyValue).refinedBy(likeArgument),
			own("nth_value", anyValue, anyValue, int4).refinedBy(likeArgument)),
	)
}

const setNotes = "These give rows. They stand in `FROM`, where they can use the columns to their left, or in the select list."

func setEntries() []entry {
	series := []*Function{
		own("generate_series", timestamp, timestamp, timestamp, interval), own("generate_series", timestamptz, timestamptz, timestamptz, interval),
	}
	for _, k := range []types.Kind{int4, int8, numeric} {
		series = append(series, own("generate_series", k, k, k), own("generate_series", k, k, k, k))
	}
	pairs := func(name string, value types.Kind) *Function {
		return own(name, record, jsonb).refinedBy(func(c *Call) (bool, error) {
			c.T = pairOf(types.Of(text), types.Of(value))
			return true, nil
		})
	}
	return classed(Set,
		describe("generate_series(first, last, step)", "The values from `first` to `last`; the step of numbers is 1 if left out", series...),
		describe("unnest(a)", "An array's elements in all its dimensions, or a map's `key` and `value`; in `FROM`, a row's fields are columns",
			own("unnest", anyElement, array).refinedBy(func(c *Call) (bool, error) {
				c.T = c.Args[0].Type().Base()
				return true, nil
			}), own("unnest", record, mapping).refinedBy(func(c *Call) (bool, error) {
				parts := c.Args[0].Type().Fields()
				c.T = pairOf(parts[0].Type, parts[1].Type)
				return true, nil
			})),
		describe("jsonb_array_elements(j), jsonb_array_elements_text(j)", "A JSON array's elements, as `value`",
			own("jsonb_array_elements", jsonb, jsonb), own("jsonb_array_elements_text", text, jsonb)),
		describe("jsonb_each(j), jsonb_each_text(j)", "A JSON object's `key` and `value`", pairs("jsonb_each", jsonb), pairs("jsonb_each_text", text)),
		describe("jsonb_object_keys(j)", "A JSON object's keys", own("jsonb_object_keys", text, jsonb)),
	)
}

// own is a row that an operator of the plan evaluates, which knows it by name.
func own(name string, returns types.Kind, args ...types.Kind) *Function {
	return row(name, name, returns, args...)
}

func classed(class Class, entries ...entry) []entry {
	for _, e := range entries {
		for _, f := range e.rows {
			f.Class = class
		}
	}
	return entries
}

// eachKind returns overloads that give the kind that they take.
func eachKind(name string, kinds ...types.Kind) (rows []*Function) {
	for _, k := range kinds {
		rows = append(rows, own(name, k, k))
	}
	return rows
}

// statistic returns overloads that are exact for exact numbers, and take a Decimal as it is.
func statistic(name string) []*Function {
	return []*Function{
		own(name, numeric, int2), own(name, numeric, int4), own(name, numeric, int8), own(name, float8, float4), own(name, float8, float8),
		own(name, numeric, numeric).refinedBy(func(*Call) (bool, error) { return true, nil }),
	}
}

func likeArgument(c *Call) (bool, error) {
	c.T = c.Args[0].Type()
	return true, nil
}

func likeArgumentOrDefault(c *Call) (bool, error) {
	both, err := CommonType(c.Func.Name, 0, []Expr{c.Args[0], c.Args[2]})
	if err != nil {
		return false, sqlerr.New(sqlerr.UndefinedFunction, "%w", err).Hint("Cast the default to the value's type.")
	}
	c.Args[0], c.Args[2] = both[0], both[1]
	return likeArgument(c)
}

// scaledTotal keeps a sum in a Decimal if that has room for 2^63 values.
func scaledTotal(c *Call) (bool, error) {
	const countDigits = 19
	t, ok := decimalFor(c.Args[0].Type())
	if !ok || t.Precision > types.MaxPrecision-countDigits {
		return false, nil
	}
	c.T = types.DecimalOf(types.MaxPrecision, int(t.Scale))
	return true, nil
}

func pairOf(key, value types.Type) types.Type {
	return types.RowOf(types.Column{Name: "key", Type: key}, types.Column{Name: "value", Type: value})
}
