package debezium

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// appendCount appends a number to a column of dates, times or intervals. Its unit
// comes from the schema, or else from the declared type, and never from its size.
func appendCount(v *vector.Vector, l logical, number scan.Value) error {
	t := v.Type
	n, err := json.ParseInteger(types.Of(types.Int8), number)
	if err != nil {
		return err
	}
	unit, from := declaredUnit(t)
	if l.unit != 0 {
		if unit = l.unit; l.origin != from {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the message's schema says that it is %s",
				[...]string{epoch: "a date or a timestamp", midnight: "a time of day", noOrigin: "an interval"}[l.origin])
		}
	}
	if t.Kind == types.Interval {
		if unit == format.Nanoseconds {
			n, _ = unit.Micros(n)
		}
		v.Wides = append(v.Wides, types.IntervalValue{Micros: n}.Wide())
		return nil
	}
	x, ok := unit.Value(t, n)
	if !ok {
		return outOfRange(t, n, unit, l.unit == 0)
	}
	v.Ints = append(v.Ints, x)
	return nil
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

func outOfRange(t types.Type, n int64, unit format.Unit, declared bool) error {
	span := "the years 1 to 9999"
	if t.Kind == types.Time {
		span = "a day"
	}
	switch n {
	case 9223372036825200000, -9223372036832400000, 9223372036825200, -9223372036832400:
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "it stands for an infinite timestamp, which is outside %s", span).
			Hint("Declare the column as bigint to read the number.")
	}
	if !declared || t.Kind == types.Date {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "as %s it is outside %s", unit, span)
	}
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "the declared precision %d means %s, and that is outside %s", t.Scale, unit, span).
		Hint("Declare the source column's precision: 0 to 3 means milliseconds, 4 to 6 microseconds, and 7 to 9 nanoseconds.")
}
