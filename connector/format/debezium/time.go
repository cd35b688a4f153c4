package debezium

import (
	"bytes"
	"math"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func isTemporal(t types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Time || t.Kind == types.Interval || t.IsTimestamp()
}

// count appends a number to a column of dates, times or intervals. Its unit comes
// from the schema, or else from the declared type, and never from its size.
func (c *Converter) count(v *vector.Vector, l Logical, n int64) error {
	t := v.Type
	unit, from := declaredUnit(t)
	if l.kind == count {
		// MySQL's TIME is a length of time, which may be negative or over a day.
		if unit = l.unit; l.origin != from && (l.origin != midnight || from != noOrigin) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the message's schema says that it is %s",
				[...]string{epoch: "a date or a timestamp", midnight: "a time of day", noOrigin: "an interval"}[l.origin])
		}
	}
	if t.Kind == types.Interval {
		if unit != format.Microseconds {
			var ok bool
			if n, ok = unit.Micros(n); !ok {
				return sqlerr.New(sqlerr.IntervalFieldOverflow, "interval out of range")
			}
		}
		v.Wides = append(v.Wides, types.IntervalValue{Micros: n}.Wide())
		return nil
	}
	x, ok := unit.Value(t, n)
	if from == epoch && (!ok || unit == format.Nanoseconds) {
		if sign := infinite(n, unit); sign != 0 {
			return c.infinity(v, sign)
		}
	}
	if !ok {
		return outOfRange(t, unit, l.kind != count)
	}
	v.Ints = append(v.Ints, x)
	return nil
}

// infinite returns the sign of a count that stands for one of Postgres's
// infinities, or 0. A snapshot and the log write different dates.
func infinite(n int64, unit format.Unit) int {
	var signs [2][2]int64 // negative, positive
	switch unit {
	case format.Days:
		signs = [2][2]int64{{-625821272, -2147472691}, {-622191234, -2147472692}}
	case format.Milliseconds:
		signs = [2][2]int64{{-9223372036832400, -9223372036832400000}, {9223372036825200, 9223372036825200000}}
	default:
		signs = [2][2]int64{{-9223372036832400000, math.MinInt64}, {9223372036825200000, math.MaxInt64}}
	}
	switch n {
	case signs[0][0], signs[0][1]:
		return -1
	case signs[1][0], signs[1][1]:
		return 1
	}
	return 0
}

func (c *Converter) infinity(v *vector.Vector, sign int) error {
	if !c.clamp {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "it stands for an infinite timestamp or date, which is outside the years 1 to 9999").
			Hint("Set '%s.%s' = 'clamp' to read it as the first or last moment of those years.", c.name, infinity.Key)
	}
	micros := int64(types.MaxTimestamp)
	if sign < 0 {
		micros = types.MinTimestamp
	}
	x, _ := format.Microseconds.Value(v.Type, micros)
	v.Ints = append(v.Ints, x)
	return nil
}

// timeText appends a string to a column of dates, times or intervals.
func (c *Converter) timeText(v *vector.Vector, text []byte) error {
	if t := v.Type; t.Kind == types.Date || t.IsTimestamp() {
		switch string(text) {
		case "infinity", "+294247-01-10T04:00:25.2Z", "+292278994-08-16Z", "-5877611-06-21Z":
			return c.infinity(v, 1)
		case "-infinity", "-290308-12-21T19:59:27.6Z", "+292269055-12-02Z", "-5877611-06-22Z":
			return c.infinity(v, -1)
		}
		if len(text) == len("2006-01-02Z") {
			text = bytes.TrimSuffix(text, []byte("Z"))
		}
	}
	return json.AppendValue(v, scan.Value{Kind: scan.String, Text: text})
}

func declaredUnit(t types.Type) (format.Unit, origin) {
	from := epoch
	switch t.Kind {
	case types.Date:
		return format.Days, epoch
	case types.Interval:
		return format.Microseconds, noOrigin
	case types.Time:
		from = midnight
	}
	switch {
	case t.Scale <= 3:
		return format.Milliseconds, from
	case t.Scale <= 6:
		return format.Microseconds, from
	}
	return format.Nanoseconds, from
}

func outOfRange(t types.Type, unit format.Unit, declared bool) error {
	span := "the years 1 to 9999"
	if t.Kind == types.Time {
		span = "a day"
	}
	if !declared || t.Kind == types.Date {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "as %s it is outside %s", unit, span)
	}
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "the declared precision %d means %s, and that is outside %s", t.Scale, unit, span).
		Hint("Declare the source column's precision: 0 to 3 means milliseconds, 4 to 6 microseconds, and 7 to 9 nanoseconds.")
}
