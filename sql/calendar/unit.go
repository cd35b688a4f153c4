// Package calendar takes dates, times and intervals apart, moves them between
// zones, and reads and writes them by templates.
package calendar

import (
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Unit is a field that extract takes, or a precision of date_trunc.
type Unit uint8

// The units. Those up to Millennium are lengths of time, in rising order.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	ZoneOffset
	Epoch
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	Julian
)

// Postgres looks at no more of a unit's name than this.
const unitNameLength = 10

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for u, names := range [...]string{
		Microsecond: "microseconds us usec usecs usecond useconds", Millisecond: "milliseconds ms msec msecs msecond mseconds",
		Second: "second seconds s sec secs", Minute: "minute minutes m min mins", Hour: "hour hours h hr hrs",
		Day: "day days d", Week: "week weeks w", Month: "month months mon mons", Quarter: "quarter qtr",
		Year: "year years y yr yrs", Decade: "decade decades dec decs", Century: "century centuries c cent",
		Millennium: "millennium millennia mil mils", ZoneOffset: "timezone timezone_hour timezone_minute",
		Epoch: "epoch", DayOfWeek: "dow", ISODayOfWeek: "isodow", DayOfYear: "doy", ISOYear: "isoyear", Julian: "julian j jd",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name[:min(len(name), unitNameLength)]] = Unit(u)
		}
	}
	return byName
}()

const (
	lengthsHint = "The units are microseconds, milliseconds, second, minute, hour, day, week, month, quarter, year, decade, century and millennium."
	fieldsHint  = "The fields include second, minute, hour, day, week, month, quarter, year, dow, isodow, doy, isoyear and epoch."
)

func findUnit(name string, k types.Kind, last Unit, hint string, supported func(Unit) bool) (Unit, error) {
	name = strings.ToLower(name)
	switch u, ok := unitsByName[name[:min(len(name), unitNameLength)]]; {
	case !ok || u > last:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "unit %q not recognized for type %s", name, k).Hint("%s", hint)
	case !supported(u):
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "unit %q not supported for type %s", name, k).Hint("Use a unit that this type has, or cast the value.")
	default:
		return u, nil
	}
}

// FieldOf finds a field that values of kind k have.
func FieldOf(name string, k types.Kind) (Unit, error) {
	return findUnit(name, k, Julian, fieldsHint, func(u Unit) bool {
		switch k {
		case types.Date:
			return u >= Day && u != ZoneOffset
		case types.Time:
			return u <= Hour || u == Epoch
		case types.Interval:
			return u <= Millennium && u != Week || u == Epoch
		}
		return u != ZoneOffset || k == types.Timestamptz
	})
}

// PrecisionOf finds a unit that values of kind k can be truncated to.
func PrecisionOf(name string, k types.Kind) (Unit, error) {
	return findUnit(name, k, ZoneOffset, lengthsHint, func(u Unit) bool { return u != ZoneOffset && (u != Week || k != types.Interval) })
}

// Scale returns how many digits the field has after its point, for kind k.
func (u Unit) Scale(k types.Kind) int32 {
	switch {
	case u == Millisecond:
		return 3
	case u == Second, u == Epoch && k != types.Date:
		return 6
	}
	return 0
}

var (
	unitMicros = [...]int64{1, 1000, types.MicrosPerSecond, types.MicrosPerMinute, types.MicrosPerHour, types.MicrosPerDay, 7 * types.MicrosPerDay}
	unitMonths = [...]int32{Month: 1, Quarter: 3, Year: 12, Decade: 120, Century: 1200, Millennium: 12000}
)

// Length returns one of a unit up to Millennium, in months or else in microseconds.
func (u Unit) Length() types.IntervalValue {
	if u <= Week {
		return types.IntervalValue{Micros: unitMicros[u]}
	}
	return types.IntervalValue{Months: unitMonths[u]}
}
