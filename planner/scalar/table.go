package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The kinds, under their short names in Postgres, to keep a row on a line.
const (
	boolean     = types.Bool
	int2        = types.Int2
	int4        = types.Int4
	int8        = types.Int8
	float4      = types.Float4
	float8      = types.Float8
	numeric     = types.Numeric
	text        = types.Text
	bytea       = types.Bytea
	date        = types.Date
	time        = types.Time
	timestamp   = types.Timestamp
	timestamptz = types.Timestamptz
	interval    = types.Interval
	jsonb       = types.JSONB
	uuid        = types.UUID
	array       = types.Array
	record      = types.Row
	mapping     = types.Map
)

// families is the table of functions and operators, in the order of the reference page.
var families = []family{
	{"Comparisons and conditions", conditionEntries(), conditionNotes},
	{"Numbers", numberEntries(), ""},
	{"Text and bytes", textEntries(), ""},
	{"Dates and times", datetimeEntries(), ""},
	{"JSON", jsonEntries(), ""},
	{"Arrays, rows and maps", arrayEntries(), ""},
	{"Aggregate functions", aggregateEntries(), aggregateNotes},
	{"Window functions", windowEntries(), windowNotes},
	{"Set-returning functions", setEntries(), setNotes},
}

func numberEntries() []entry {
	return []entry{describe("+ - * / % ^, abs(x), round(x), round(x, digits)", "Arithmetic", numberRows()...)}
}

func textEntries() []entry {
	return []entry{describe("||, LIKE, ILIKE, lower(s), upper(s), length(s)", "Text", textRows()...)}
}

func datetimeEntries() []entry {
	return []entry{describe("+ - * /, now(), PROCTIME(), TO_TIMESTAMP_LTZ(n, 3)", "Arithmetic and the clock", datetimeRows()...)}
}

// Operators on two kinds of float are listed, where those on two kinds of
// integer are not, because they make real + integer a double precision.
var floatPairs = [][2]types.Kind{{float4, float4}, {float4, float8}, {float8, float4}, {float8, float8}}

func numberRows() []*Function {
	rows := []*Function{
		row("+", "numeric_add", numeric, numeric, numeric).refinedBy(scaledSum),
		row("-", "numeric_subtract", numeric, numeric, numeric).refinedBy(scaledSum),
		row("*", "numeric_multiply", numeric, numeric, numeric).refinedBy(scaledProduct),
		row("/", "numeric_divide", numeric, numeric, numeric),
		row("%", "numeric_modulo", numeric, numeric, numeric).refinedBy(scaledRemainder),
		row("^", "numeric_power", numeric, numeric, numeric),
		row("^", "float_power", float8, float8, float8),
		row("+", "identity", numeric, numeric).total().refinedBy(sameType),
		row("-", "numeric_negate", numeric, numeric).total().refinedBy(sameType),
		row("abs", "numeric_abs", numeric, numeric).total().refinedBy(sameType),
		row("round", "numeric_round", numeric, numeric).refinedBy(scaledRound),
		row("round", "numeric_round", numeric, numeric, int4).refinedBy(scaledRound),
		row("round", "float_round", float8, float8).total(),
	}
	for _, k := range []types.Kind{int2, int4, int8} {
		rows = append(rows,
			row("+", "int_add", k, k, k),
			row("-", "int_subtract", k, k, k),
			row("*", "int_multiply", k, k, k),
			row("/", "int_divide", k, k, k),
			row("%", "int_modulo", k, k, k),
			row("+", "identity", k, k).total(),
			row("-", "int_negate", k, k),
			row("abs", "int_abs", k, k),
		)
	}
	for _, pair := range floatPairs {
		k := max(pair[0], pair[1])
		rows = append(rows,
			row("+", "float_add", k, pair[:]...),
			row("-", "float_subtract", k, pair[:]...),
			row("*", "float_multiply", k, pair[:]...),
			row("/", "float_divide", k, pair[:]...),
		)
	}
	for _, k := range []types.Kind{float4, float8} {
		rows = append(rows,
			row("+", "identity", k, k).total(),
			row("-", "float_negate", k, k).total(),
			row("abs", "float_abs", k, k).total(),
		)
	}
	return rows
}

func datetimeRows() []*Function {
	rows := []*Function{
		row("+", "date_add", date, date, int4),
		row("+", "date_add", date, int4, date),
		row("-", "date_subtract", date, date, int4),
		row("-", "int_subtract", int4, date, date).total(),
		row("+", "date_at_time", timestamp, date, time),
		row("+", "date_at_time", timestamp, time, date).refinedBy(swapped),
		row("+", "timestamp_add", timestamp, date, interval).refinedBy(fromMidnight),
		row("+", "timestamp_add", timestamp, interval, date).refinedBy(fromMidnight),
		row("-", "timestamp_subtract", timestamp, date, interval).refinedBy(fromMidnight),
		row("+", "time_add", time, time, interval).total(),
		row("+", "time_add", time, interval, time).total().refinedBy(swapped),
		row("-", "time_subtract", time, time, interval).total(),
		row("-", "time_difference", interval, time, time).total(),
		row("+", "interval_add", interval, interval, interval),
		row("-", "interval_subtract", interval, interval, interval),
		row("-", "interval_negate", interval, interval),
		row("*", "interval_multiply", interval, interval, float8),
		row("*", "interval_multiply", interval, float8, interval).refinedBy(swapped),
		row("/", "interval_divide", interval, interval, float8),
		row("now", "now", timestamptz).total().volatile(),
		row("current_timestamp", "now", timestamptz).total().volatile(),
		row("proctime", "now", timestamptz).total().volatile().refinedBy(inMilliseconds),
	}
	for _, k := range []types.Kind{timestamp, timestamptz} {
		rows = append(rows,
			row("+", "timestamp_add", k, k, interval),
			row("+", "timestamp_add", k, interval, k).refinedBy(swapped),
			row("-", "timestamp_subtract", k, k, interval),
			row("-", "timestamp_difference", interval, k, k).total(),
		)
	}
	for _, k := range []types.Kind{int4, int8, float8} {
		rows = append(rows, row("to_timestamp_ltz", "from_epoch", timestamptz, k, int4).refinedBy(epochUnit))
	}
	return rows
}

func textRows() []*Function {
	rows := []*Function{
		row("||", "concatenate", text, anyKind, text).total(),
		row("||", "concatenate", text, text, anyKind).total(),
		row("~~*", "ilike", boolean, text, text),
		row("lower", "lower", text, text).total(),
		row("upper", "upper", text, text).total(),
	}
	for _, k := range []types.Kind{text, bytea} {
		rows = append(rows,
			row("||", "concatenate", k, k, k).total(),
			row("~~", "like", boolean, k, k),
			row("like_escape", "like_escape", k, k, k),
			row("length", "length", int4, k).total(),
		)
	}
	return rows
}

// swapped lets a commutative operator share the kernel of its mirror image.
func swapped(c *Call) (bool, error) {
	c.Args[0], c.Args[1] = c.Args[1], c.Args[0]
	return true, nil
}

// fromMidnight turns the sum of a date and an interval into a timestamp's.
func fromMidnight(c *Call) (bool, error) {
	if c.Args[1].Type().Kind == date {
		c.Args[0], c.Args[1] = c.Args[1], c.Args[0]
	}
	c.Args[0] = widen(c.Args[0], c.T)
	return true, nil
}

func sameType(c *Call) (bool, error) {
	c.T = c.Args[0].Type()
	return true, nil
}

func inMilliseconds(c *Call) (bool, error) {
	c.T.Scale = 3
	return true, nil
}

func epochUnit(c *Call) (bool, error) {
	if unit, ok := c.Args[1].(*Const); !ok || unit.Value.Null || unit.Value.Int != 0 && unit.Value.Int != 3 {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "the precision of to_timestamp_ltz must be the constant 0 or 3").
			Hint("Write 0 for seconds since 1970, or 3 for milliseconds.")
	}
	return inMilliseconds(c)
}
