package scalar

import (
	"slices"

	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const datetimeNotes = "The units are `microseconds`, `milliseconds`, `second`, `minute`, `hour`, `day`, `week`, `month`, `quarter`, `year`, `decade`,\n" +
	"`century` and `millennium`. The fields are those, and `epoch`, `dow`, `isodow`, `doy`, `isoyear`, `julian` and `timezone`.\n\n" +
	"A zone is a place such as `Europe/Berlin`, a common abbreviation such as `UTC`, `CET` or `PST`, or an offset. As in Postgres, the\n" +
	"text `'UTC+3'` or `'+03'` is three hours *behind* UTC, and `INTERVAL '3 hours'` is ahead."

func onTimestamps(build func(k types.Kind) *Function) []*Function {
	return []*Function{build(timestamp), build(timestamptz)}
}

func datetimeEntries() []entry {
	return []entry{
		describe("date + n, date - n, date - date", "Arithmetic in days",
			row("+", "date_add", date, date, int4), row("+", "date_add", date, int4, date),
			row("-", "date_subtract", date, date, int4), row("-", "int_subtract", int4, date, date).total()),
		describe("date + time", "That time of that day",
			row("+", "date_at_time", timestamp, date, time), row("+", "date_at_time", timestamp, time, date).refinedBy(swapped)),
		describe("t + interval, t - interval", "A date, timestamp or time moved; months go first, and stop at the end of a short one", shiftRows()...),
		describe("t - t", "The time between two timestamps in days and hours, or between two times",
			append(onTimestamps(func(k types.Kind) *Function { return row("-", "timestamp_difference", interval, k, k).total() }),
				row("-", "time_difference", interval, time, time).total())...),
		describe("age(a, b), age(t)", "The time from `b` to `a` in years, months and days. `age(t)` is volatile: from `t` to the start of today",
			each(timestamps, func(k types.Kind) []*Function {
				return []*Function{row("age", "age", interval, k, k).total(), row("age", "age", interval, k).total().volatile().refinedBy(untilToday)}
			})...),
		describe("i + i, i - i, -i, i * x, i / x", "Arithmetic on intervals",
			row("+", "interval_add", interval, interval, interval), row("-", "interval_subtract", interval, interval, interval),
			row("-", "interval_negate", interval, interval), row("/", "interval_divide", interval, interval, float8),
			row("*", "interval_multiply", interval, interval, float8), row("*", "interval_multiply", interval, float8, interval).refinedBy(swapped)),
		describe("justify_hours(i), justify_days(i), justify_interval(i)", "`i` with 24 hours as a day, 30 days as a month, or both",
			each([]string{"justify_hours", "justify_days", "justify_interval"}, func(name string) []*Function { return []*Function{row(name, name, interval, interval)} })...),
		describe("extract(field FROM t), date_part('field', t)", "A field of a date, time, timestamp or interval",
			each([]types.Kind{date, time, timestamp, timestamptz, interval}, func(k types.Kind) []*Function {
				return []*Function{
					row("extract", "extract", numeric, text, k).refinedBy(scaledField), row("date_part", "date_part", float8, text, k).refinedBy(dateAsTimestamp),
				}
			})...),
		describe("date_trunc('unit', t), date_trunc('unit', t, zone)", "The start of the unit that holds `t`; an interval without its smaller parts",
			append(onTimestamps(func(k types.Kind) *Function { return row("date_trunc", "date_trunc", k, text, k) }),
				row("date_trunc", "date_trunc", timestamptz, text, timestamptz, text), row("date_trunc", "date_trunc", interval, text, interval))...),
		describe("date_bin(stride, t, origin)", "The start of the bin that holds `t`, where one starts at `origin`",
			onTimestamps(func(k types.Kind) *Function { return row("date_bin", "date_bin", k, interval, k, k) })...),
		describe("t AT TIME ZONE zone, timezone(zone, t)", "What the zone's clocks show at a `timestamptz`, or when they show a `timestamp`",
			each([]types.Kind{text, interval}, func(k types.Kind) []*Function {
				return []*Function{row("timezone", "timezone", timestamp, k, timestamptz), row("timezone", "timezone", timestamptz, k, timestamp)}
			})...),
		describe("date(t)", "`t::date`", each([]types.Kind{text, date, timestamp, timestamptz}, func(k types.Kind) []*Function {
			return []*Function{row("date", "explicit_cast", date, k)}
		})...),
		describe("make_date(y, m, d), make_time(h, m, s)", "A date or time from its fields",
			row("make_date", "make_date", date, int4, int4, int4), row("make_time", "make_time", time, int4, int4, float8)),
		describe("make_timestamp(y, m, d, h, m, s), make_timestamptz(y, m, d, h, m, s, zone)", "A timestamp from its fields; the zone is optional",
			append(row("make_timestamptz", "make_timestamp", timestamptz, int4, int4, int4, int4, int4, float8, text).optional(1),
				row("make_timestamp", "make_timestamp", timestamp, int4, int4, int4, int4, int4, float8))...),
		describe("make_interval(years, months, weeks, days, hours, mins, secs)", "An interval; each part is optional, and may be named, as in `days => 3`",
			row("make_interval", "make_interval", interval, int4, int4, int4, int4, int4, int4, float8).optional(7)...),
		describe("to_timestamp(seconds)", "The instant that many seconds after the start of 1970", row("to_timestamp", "from_seconds", timestamptz, float8)),
		describe("TO_TIMESTAMP_LTZ(n, 0), TO_TIMESTAMP_LTZ(n, 3)", "Flink: the same from seconds or milliseconds, to the millisecond",
			each([]types.Kind{int4, int8, float8}, func(k types.Kind) []*Function {
				return []*Function{row("to_timestamp_ltz", "from_epoch", timestamptz, k, int4).extra().refinedBy(epochUnit)}
			})...),
		describe("now(), CURRENT_TIMESTAMP, clock_timestamp(), statement_timestamp(), transaction_timestamp(), PROCTIME()", "Volatile: the present instant",
			slices.Concat(clockRow("current_timestamp", timestamptz, int4).optional(1), []*Function{
				clockRow("now", timestamptz), clockRow("clock_timestamp", timestamptz), clockRow("statement_timestamp", timestamptz),
				clockRow("transaction_timestamp", timestamptz), clockRow("proctime", timestamptz).extra().refinedBy(inMilliseconds),
			})...),
		describe("CURRENT_DATE, LOCALTIME, LOCALTIMESTAMP", "Volatile: the present in UTC",
			slices.Concat([]*Function{currentDate}, clockRow("localtime", time, int4).optional(1), clockRow("localtimestamp", timestamp, int4).optional(1))...),
	}
}

func shiftRows() []*Function {
	rows := []*Function{
		row("+", "timestamp_add", timestamp, date, interval).refinedBy(fromMidnight),
		row("+", "timestamp_add", timestamp, interval, date).refinedBy(fromMidnight),
		row("-", "timestamp_subtract", timestamp, date, interval).refinedBy(fromMidnight),
		row("+", "time_add", time, time, interval).total(),
		row("+", "time_add", time, interval, time).total().refinedBy(swapped),
		row("-", "time_subtract", time, time, interval).total(),
	}
	for _, k := range timestamps {
		rows = append(rows,
			row("+", "timestamp_add", k, k, interval),
			row("+", "timestamp_add", k, interval, k).refinedBy(swapped),
			row("-", "timestamp_subtract", k, k, interval),
		)
	}
	return rows
}

var currentDate = clockRow("current_date", date)

func clockRow(name string, returns types.Kind, precision ...types.Kind) *Function {
	return row(name, "now", returns, precision...).total().volatile().refinedBy(withPrecision)
}

func withPrecision(c *Call) (bool, error) {
	if len(c.Args) == 0 {
		return true, nil
	}
	digits, ok := c.Args[0].(*Const)
	if !ok || digits.Value.Null || digits.Value.Int < 0 {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "the precision of %s must be a constant from 0 to 6", c.Func.Name)
	}
	c.T.Scale = int32(min(digits.Value.Int, 6))
	return true, nil
}

func untilToday(c *Call) (bool, error) {
	c.Args = slices.Insert(c.Args, 0, widen(currentDate.call(types.Of(date)), types.Of(c.Func.Args[0])))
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

func dateAsTimestamp(c *Call) (bool, error) {
	if c.Args[1].Type().Kind == date {
		c.Args[1] = widen(c.Args[1], types.Of(timestamp))
	}
	return true, nil
}

// scaledField makes a field that is named by a constant a Decimal, if 18 digits hold it.
func scaledField(c *Call) (bool, error) {
	name, ok := constantText(c, 0)
	k := c.Args[1].Type().Kind
	u, err := calendar.FieldOf(name, k)
	switch {
	case !ok || err != nil || u == calendar.Julian || u == calendar.Epoch && k == interval:
	case u == calendar.Epoch:
		c.T = types.DecimalOf(12+int(u.Scale(k)), int(u.Scale(k)))
	default:
		c.T = types.DecimalOf(10, int(u.Scale(k)))
	}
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
