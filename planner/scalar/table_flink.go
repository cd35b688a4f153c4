package scalar

import (
	"maps"
	"slices"

	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/pattern"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const flinkNotes = "Where Flink and Postgres give one name two meanings, it has Postgres's: see `CONCAT`, `GREATEST`, `LOG` and `REGEXP_REPLACE` above.\n" +
	"The session's zone is UTC. A format has Java's letters `y`, `M`, `d`, `D`, `E`, `a`, `H`, `h`, `m`, `s`, `S`, `X` and `Z`, and is by\n" +
	"default `yyyy-MM-dd HH:mm:ss`. A pattern has Java's syntax without lookaround, back references or possessive quantifiers."

// FieldFunctions has the field that each of Flink's functions such as YEAR(t) gives.
var FieldFunctions = map[string]calendar.Unit{
	"year": calendar.Year, "quarter": calendar.Quarter, "month": calendar.Month, "week": calendar.Week, "dayofyear": calendar.DayOfYear,
	"dayofmonth": calendar.Day, "dayofweek": calendar.DayOfWeek, "hour": calendar.Hour, "minute": calendar.Minute, "second": calendar.Second,
}

func flinkEntries() []entry {
	days := []types.Kind{date, timestamp, timestamptz}
	entries := []entry{
		describe("DATE_FORMAT(t, format)", "A timestamp, or text that holds one, as text",
			each([]types.Kind{timestamp, timestamptz, text}, func(k types.Kind) []*Function {
				return []*Function{row("date_format", "write_java", text, k, text).refinedBy(formattedTimestamp)}
			})...),
		describe("FROM_UNIXTIME(seconds, format)", "Seconds since 1970 as text", row("from_unixtime", "write_java", text, int8, text).refinedBy(javaTemplate).optional(1)...),
		describe("UNIX_TIMESTAMP(s, format), UNIX_TIMESTAMP()", "The reverse, or NULL if `s` does not fit; with no arguments, volatile: the present",
			append(row("unix_timestamp", "read_java", int8, text, text).refinedBy(javaTemplate).optional(1), clockRow("unix_timestamp", int8))...),
		describe("TO_TIMESTAMP(s), TO_TIMESTAMP(s, format), TO_DATE(s)", "What `s` shows, or NULL if it does not fit. A literal that is a number is taken as seconds",
			row("to_timestamp", "try_cast", timestamp, text).total().refinedBy(inMilliseconds), row("to_date", "try_cast", date, text).total()),
		describe("CONVERT_TZ(s, from, to)", "A local time, as text, in another zone; here `GMT+08:00` is ahead of UTC", row("convert_tz", "convert_tz", text, text, text, text)),
		describe("YEAR(t), QUARTER(t), MONTH(t), WEEK(t), DAYOFYEAR(t), DAYOFMONTH(t), DAYOFWEEK(t), HOUR(t), MINUTE(t), SECOND(t)", "A field; Sunday is day 1",
			each(slices.Sorted(maps.Keys(FieldFunctions)), func(name string) []*Function {
				return onTimestamps(func(k types.Kind) *Function { return row(name, "date_field", int8, k).total() })
			})...),
		describe("FLOOR(t TO unit), CEIL(t TO unit)", "The start of a unit, at or before `t`, or at or after it; a week starts on Sunday",
			each(days, func(k types.Kind) []*Function {
				return append(alias("ceiling", row("ceil", "date_floor", k, k, text).refinedBy(knownUnit)), row("floor", "date_floor", k, k, text).refinedBy(knownUnit))
			})...),
		describe("TIMESTAMPADD(unit, n, t)", "`t` moved by `n` units", each(days, func(k types.Kind) []*Function {
			return []*Function{row("timestampadd", "timestampadd", k, text, int8, k).refinedBy(addedUnit)}
		})...),
		describe("TIMESTAMPDIFF(unit, a, b)", "How many whole units there are from `a` to `b`",
			onTimestamps(func(k types.Kind) *Function {
				return row("timestampdiff", "timestampdiff", int4, text, k, k).refinedBy(knownUnit)
			})...),
		describe("INSTR(s, part), LOCATE(part, s, start)", "Where `part` first is, or 0; `start` is optional",
			append(row("locate", "position", int4, text, text, int4).total().refinedBy(swapped).optional(1), row("instr", "position", int4, text, text).total())...),
		describe("SPLIT_INDEX(s, separator, n)", "Field `n`, counted from 0, or NULL", row("split_index", "split_index", text, text, text, int4).total()),
		describe("REGEXP(s, p)", "Whether `s` has a match", row("regexp", "regexp_like", boolean, text, text).refinedBy(javaPattern)),
		describe("REGEXP_EXTRACT(s, p, group)", "A group of the first match, by default all of it, or NULL",
			row("regexp_extract", "regexp_extract", text, text, text, int4).refinedBy(javaPattern).optional(1)...),
		describe("TO_BASE64(s), FROM_BASE64(s)", "Text in base 64, and back", row("to_base64", "to_base64", text, text).total(), row("from_base64", "from_base64", text, text)),
		describe("TRUNCATE(x, digits), RAND()", "`trunc` and `random`",
			append(row("truncate", "numeric_trunc", numeric, numeric, int4).total().optional(1), row("rand", "random", float8).total().volatile())...),
		describe("ARRAY_CONTAINS(a, x)", "Whether `a` has `x`, which may be NULL", row("array_contains", "array_has", boolean, array, anyElement).total()),
		describe("ARRAY_JOIN(a, separator, null_text)", "`array_to_string`", row("array_join", "array_to_string", text, array, text, text).optional(1)...),
		describe("MAP_KEYS(m), MAP_VALUES(m)", "The keys in order, or their values",
			row("map_keys", "map_side", array, mapping).total().refinedBy(sideOfMap(0)), row("map_values", "map_side", array, mapping).total().refinedBy(sideOfMap(1))),
	}
	for _, e := range entries {
		for _, f := range e.rows {
			f.extra()
		}
	}
	return entries
}

func javaTemplate(c *Call) (bool, error) {
	template, _ := constantText(c, 1)
	_, err := calendar.NewJavaTemplate(template)
	return true, err
}

func formattedTimestamp(c *Call) (bool, error) {
	if c.Args[0].Type().Kind == text {
		c.Args[0] = attempt(c.Args[0], types.Of(timestamp))
	}
	return javaTemplate(c)
}

func javaPattern(c *Call) (bool, error) {
	source, _ := constantText(c, 1)
	_, err := pattern.CompileJava(source)
	return true, err
}

// LengthUnit returns the unit in a call of FLOOR, CEIL, TIMESTAMPADD or TIMESTAMPDIFF.
func LengthUnit(c *Call) (calendar.Unit, error) {
	name, ok := constantText(c, slices.Index(c.Func.Args, text))
	if !ok {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the unit of %s must be a constant", c.Func.Name).Hint("Write a word such as HOUR or DAY.")
	}
	return calendar.PrecisionOf(name, timestamp)
}

func knownUnit(c *Call) (bool, error) {
	_, err := LengthUnit(c)
	return true, err
}

// addedUnit makes a date a timestamp, if less than days are added to it.
func addedUnit(c *Call) (bool, error) {
	u, err := LengthUnit(c)
	if c.T.Kind == date && u < calendar.Day {
		c.T = types.Of(timestamp)
		c.Args[2] = widen(c.Args[2], c.T)
	}
	return true, err
}

func sideOfMap(side int) func(*Call) (bool, error) {
	return func(c *Call) (bool, error) {
		c.T = types.ArrayOf(c.Args[0].Type().Item(side))
		return true, nil
	}
}
