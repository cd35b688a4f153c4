package expr

import (
	"math"
	"time"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const yearsHint = "Dates and timestamps cover the years 1 to 9999."

var (
	errDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range").Hint(yearsHint)
	errTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range").Hint(yearsHint)
	errIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

func checkTimestamp(micros int64, ok bool) (int64, error) {
	if !ok || micros < types.MinTimestamp || micros > types.MaxTimestamp {
		return 0, errTimestampRange
	}
	return micros, nil
}

func addDays(date, days int64) (int64, error) {
	if date += days; date < types.MinDate || date > types.MaxDate {
		return 0, errDateRange
	}
	return date, nil
}

func dateAtTime(date, clock int64) (int64, error) {
	return checkTimestamp(date*types.MicrosPerDay+clock, true)
}

// shiftTime moves a time round the clock, forward or back as sign says.
func shiftTime(sign int64) func(int64, types.Wide) (int64, error) {
	return func(clock int64, by types.Wide) (int64, error) {
		_, clock = types.SplitTimestamp(clock + sign*(by.Interval().Micros%types.MicrosPerDay))
		return clock, nil
	}
}

func timeDifference(x, y int64) (types.Wide, error) {
	return types.IntervalValue{Micros: x - y}.Wide(), nil
}

func timestampDifference(x, y int64) (types.Wide, error) {
	return types.IntervalValue{Days: int32((x - y) / types.MicrosPerDay), Micros: (x - y) % types.MicrosPerDay}.Wide(), nil
}

// shiftTimestamps adds an interval, or subtracts it, as sign says. A constant one
// of fixed length, as in a watermark, takes one addition.
func shiftTimestamps(sign int64) kernel {
	general := binary(func(micros int64, by types.Wide) (int64, error) { return shiftTimestamp(micros, by.Interval(), sign) })
	return func(f *frame, args []operand, out *vector.Vector) {
		by := args[1].Wides[0].Interval()
		span := by.Span()
		if !args[1].constant() || by.Months != 0 || !span.Fits(types.MaxNarrowPrecision) {
			general(f, args, out)
			return
		}
		xs, mask, step := args[0].Ints, args[0].mask, sign*int64(span.Lo)
		dst := sized[int64](out, f.b.Len)
		for i := range dst {
			dst[i] = xs[i&mask] + step
			if uint64(dst[i]-types.MinTimestamp) > types.MaxTimestamp-types.MinTimestamp {
				f.fail(out, i, errTimestampRange)
			}
		}
	}
}

// shiftTimestamp applies the months first, ending no later than the last day of
// the new month, and then the rest.
func shiftTimestamp(micros int64, by types.IntervalValue, sign int64) (int64, error) {
	if by.Months != 0 {
		date, clock := types.SplitTimestamp(micros)
		year, month, day := types.SplitDate(date)
		months := 12*year + month - 1 + int(sign)*int(by.Months)
		if year, month = months/12, months%12+1; year < 1 || year > 9999 {
			return 0, errTimestampRange
		}
		micros = types.DateOf(year, month, min(day, types.DaysIn(year, month)))*types.MicrosPerDay + clock
		by.Months = 0
	}
	return checkTimestamp(by.Span().Mul(types.WideOf(sign)).Add(types.WideOf(micros)).Int64())
}

func checkInterval(months, days, micros int64, ok bool) (types.Wide, error) {
	v := types.IntervalValue{Months: int32(months), Days: int32(days), Micros: micros}
	if !ok || int64(v.Months) != months || int64(v.Days) != days {
		return types.Wide{}, errIntervalRange
	}
	return v.Wide(), nil
}

// intervalSum applies op to each part of two intervals.
func intervalSum(op checkedOp) func(x, y types.Wide) (types.Wide, error) {
	return func(x, y types.Wide) (types.Wide, error) {
		a, b := x.Interval(), y.Interval()
		months, _ := op(int64(a.Months), int64(b.Months))
		days, _ := op(int64(a.Days), int64(b.Days))
		micros, ok := op(a.Micros, b.Micros)
		return checkInterval(months, days, micros, ok)
	}
}

func negateInterval(x types.Wide) (types.Wide, error) {
	v := x.Interval()
	return checkInterval(-int64(v.Months), -int64(v.Days), -v.Micros, v.Micros != math.MinInt64)
}

func multiplyInterval(x types.Wide, factor float64) (types.Wide, error) {
	v := x.Interval()
	return spill(float64(float64(v.Months)*factor), float64(float64(v.Days)*factor), float64(float64(v.Micros)*factor))
}

func divideInterval(x types.Wide, divisor float64) (types.Wide, error) {
	if divisor == 0 {
		return types.Wide{}, errDivisionByZero
	}
	v := x.Interval()
	return spill(float64(v.Months)/divisor, float64(v.Days)/divisor, float64(v.Micros)/divisor)
}

// spill makes an interval of parts that have fractions, moving each fraction
// into the next smaller part and rounding where Postgres does. The conversions
// to float64 keep a compiler from fusing operations, which would round otherwise.
func spill(months, days, micros float64) (types.Wide, error) {
	const daySeconds = types.MicrosPerDay / types.MicrosPerSecond
	sixPlaces := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	wholeMonths, wholeDays := math.Trunc(months), math.Trunc(days)
	monthDays := sixPlaces((months - wholeMonths) * 30)
	seconds := sixPlaces((days - wholeDays + monthDays - math.Trunc(monthDays)) * daySeconds)
	extraDays := math.Trunc(seconds / daySeconds)
	seconds -= float64(extraDays * daySeconds)
	micros = math.RoundToEven(micros + float64(seconds*types.MicrosPerSecond))
	wholeDays += extraDays + math.Trunc(monthDays)
	return checkInterval(int64(wholeMonths), int64(wholeDays), int64(micros), fitsInt64(wholeMonths) && fitsInt64(wholeDays) && fitsInt64(micros))
}

func fitsInt64(x float64) bool { return x >= math.MinInt64 && x < 1<<63 }

// fromEpoch reads a count of seconds or milliseconds, as its second argument says.
func fromEpoch(c *scalar.Call) kernel {
	millis := types.Pow10(3 - int32(c.Args[1].(*scalar.Const).Value.Int))
	if c.Args[0].Type().IsInteger() {
		return unary(func(n int64) (int64, error) { return checkTimestamp(multiplyInts(n, 1000*millis)) })
	}
	return unary(func(n float64) (int64, error) {
		n = math.Round(n * float64(millis))
		micros, ok := multiplyInts(int64(n), 1000)
		return checkTimestamp(micros, ok && fitsInt64(n))
	})
}

// now reads the clock once for a batch, however often an expression asks.
func now(c *scalar.Call, _ []node) node {
	unit := types.Pow10(6 - c.T.Scale)
	return func(f *frame, _ vector.Bitmap) operand {
		if f.now == 0 {
			f.now = time.Now().UnixMicro()
		}
		out := f.b.NewVector(c.T)
		out.Ints = append(out.Ints, f.now-f.now%unit)
		switch date, clock := types.SplitTimestamp(out.Ints[0]); c.T.Kind {
		case types.Date:
			out.Ints[0] = date
		case types.Time:
			out.Ints[0] = clock
		case types.Int8:
			out.Ints[0] /= types.MicrosPerSecond
		}
		return operand{out, 0}
	}
}
