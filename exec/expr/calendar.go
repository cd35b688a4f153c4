package expr

import (
	"math"
	"math/big"
	"strconv"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var calendarBuilders = map[string]builder{
	"extract":          typed(extract),
	"date_part":        typed(datePart),
	"date_trunc":       typed(dateTrunc),
	"date_bin":         strict(toSlot(dateBin)),
	"timezone":         typed(atTimeZone),
	"age":              strict(binary(func(x, y int64) (types.Wide, error) { return calendar.Age(x, y).Wide(), nil })),
	"from_seconds":     strict(unary(fromSeconds)),
	"make_date":        strict(toSlot(makeDate)),
	"make_time":        strict(toSlot(makeTime)),
	"make_timestamp":   typed(makeTimestamp),
	"make_interval":    strict(toSlot(makeInterval)),
	"justify_hours":    strict(unary(justify(true, false))),
	"justify_days":     strict(unary(justify(false, true))),
	"justify_interval": strict(unary(justify(true, true))),
}

func (x operand) interval(i int) types.IntervalValue { return x.Wides[i&x.mask].Interval() }

// fields reads the fields of a call's second argument that its first names.
type fields struct {
	kind  types.Kind
	units *memo[calendar.Unit]
}

func fieldsOf(c *scalar.Call) fields {
	k := c.Args[1].Type().Kind
	return fields{k, memoOf(func(name string) (calendar.Unit, error) { return calendar.FieldOf(name, k) })}
}

// of returns a field of row i of x, without its point.
func (f fields) of(u calendar.Unit, x operand, i int) types.Wide {
	switch f.kind {
	case types.Interval:
		return u.OfInterval(x.interval(i))
	case types.Date:
		return types.WideOf(u.OfDate(x.int(i)))
	case types.Time:
		return types.WideOf(u.OfClock(x.int(i)))
	}
	return types.WideOf(u.OfTimestamp(x.int(i)))
}

// extract gives a Decimal if the binder knew the field, and otherwise a Numeric.
func extract(c *scalar.Call) kernel {
	fs := fieldsOf(c)
	if c.T.Kind == types.Decimal {
		u, err := fs.units.get(c.Args[0].(*scalar.Const).Value.Bytes)
		return toSlot(func(args []operand, i int) (int64, error) { return int64(fs.of(u, args[1], i).Lo), err })
	}
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		u, err := fs.units.get(args[0].bytes(i))
		if err != nil {
			return dst, err
		}
		value := fs.of(u, args[1], i)
		if u != calendar.Julian || fs.kind == types.Date {
			return types.AppendWideDecimal(dst, value, u.Scale(fs.kind)), nil
		}
		_, clock := types.SplitTimestamp(args[1].int(i))
		fraction, scale := numericDivide.large(largeInteger(clock), largeInteger(types.MicrosPerDay))
		return appendLarge(dst, new(big.Int).Add(fraction, types.Rescale(value.Big(), 0, scale)), scale)
	})
}

func largeInteger(n int64) largeNumeric { return readLarge(strconv.AppendInt(nil, n, 10)) }

// datePart adds the parts of a result in Postgres's order, to round as it does.
func datePart(c *scalar.Call) kernel {
	const second, daySeconds = types.MicrosPerSecond, types.MicrosPerDay / types.MicrosPerSecond
	fs := fieldsOf(c)
	return toSlot(func(args []operand, i int) (float64, error) {
		u, err := fs.units.get(args[0].bytes(i))
		if err != nil {
			return 0, err
		}
		n, unit := int64(fs.of(u, args[1], i).Lo), types.Pow10(u.Scale(fs.kind))
		switch {
		case u == calendar.Epoch && fs.kind == types.Interval:
			v := args[1].interval(i)
			return float64(v.Micros)/second + 365.25*daySeconds*float64(v.Months/12) + 30*daySeconds*float64(v.Months%12) + daySeconds*float64(v.Days), nil
		case u == calendar.Julian && fs.kind != types.Date:
			_, clock := types.SplitTimestamp(args[1].int(i))
			return float64(n) + (float64(clock/second)+float64(clock%second)/second)/daySeconds, nil
		case u == calendar.Second || u == calendar.Millisecond:
			return float64((n-n%second)/unit) + float64(n%second)/float64(unit), nil
		}
		return float64(n) / float64(unit), nil
	})
}

func precisionsOf(c *scalar.Call) *memo[calendar.Unit] {
	return memoOf(func(name string) (calendar.Unit, error) { return calendar.PrecisionOf(name, c.T.Kind) })
}

func dateTrunc(c *scalar.Call) kernel {
	units, zones := precisionsOf(c), memoOf(calendar.FindZone)
	if c.T.Kind == types.Interval {
		return toSlot(func(args []operand, i int) (types.Wide, error) {
			u, err := units.get(args[0].bytes(i))
			return u.TruncateInterval(args[1].interval(i)).Wide(), err
		})
	}
	return toSlot(func(args []operand, i int) (_ int64, err error) {
		var zone calendar.Zone
		if len(args) > 2 {
			if zone, err = zones.get(args[2].bytes(i)); err != nil {
				return 0, err
			}
		}
		u, err := units.get(args[0].bytes(i))
		if err != nil {
			return 0, err
		}
		instant := args[1].int(i)
		local := zone.Local(instant)
		if u < calendar.Day { // The offset stays, even if the clocks changed within the hour.
			return checkTimestamp(u.Truncate(local)-local+instant, true)
		}
		return checkTimestamp(zone.Instant(u.Truncate(local)), local >= types.MinTimestamp)
	})
}

var (
	errMonthlyBins = sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years").Hint("Use date_trunc.")
	errStride      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	errZoneDays    = sqlerr.New(sqlerr.InvalidParameterValue, "interval time zone must not include months or days")
)

func dateBin(args []operand, i int) (int64, error) {
	by, origin := args[0].interval(i), args[2].int(i)
	switch stride, ok := by.Span().Int64(); {
	case by.Months != 0:
		return 0, errMonthlyBins
	case !ok:
		return 0, errIntervalRange
	case stride <= 0:
		return 0, errStride
	default:
		return checkTimestamp(addInts(origin, calendar.Floor(args[1].int(i)-origin, stride)))
	}
}

func atTimeZone(c *scalar.Call) kernel {
	convert, shift := calendar.Zone.Instant, subtractInts
	if c.T.Kind == types.Timestamp {
		convert, shift = calendar.Zone.Local, addInts
	}
	if c.Args[0].Type().Kind == types.Interval {
		return binary(func(ahead types.Wide, micros int64) (int64, error) {
			v := ahead.Interval()
			if v.Months != 0 || v.Days != 0 {
				return 0, errZoneDays
			}
			return checkTimestamp(shift(micros, v.Micros-v.Micros%types.MicrosPerSecond))
		})
	}
	zones := memoOf(calendar.FindZone)
	return toSlot(func(args []operand, i int) (int64, error) {
		zone, err := zones.get(args[0].bytes(i))
		if err != nil {
			return 0, err
		}
		return checkTimestamp(convert(zone, args[1].int(i)), true)
	})
}

// fromSeconds rounds from the start of 2000, as Postgres does.
func fromSeconds(seconds float64) (int64, error) {
	const year2000 = 946684800
	micros := math.RoundToEven((seconds - year2000) * types.MicrosPerSecond)
	return checkTimestamp(int64(micros)+year2000*types.MicrosPerSecond, math.Abs(micros) < 1e18)
}

func makeDate(args []operand, i int) (int64, error) {
	year, month, day := int(args[0].int(i)), int(args[1].int(i)), int(args[2].int(i))
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > types.DaysIn(year, month) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return types.DateOf(year, month, day), nil
}

func makeTime(args []operand, i int) (int64, error) {
	hour, minute, micros := args[0].int(i), args[1].int(i), math.RoundToEven(args[2].float(i)*types.MicrosPerSecond)
	clock := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if uint64(hour) > 24 || uint64(minute) > 59 || !(micros >= 0 && micros <= types.MicrosPerMinute) || clock > types.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, args[2].float(i))
	}
	return clock, nil
}

func makeTimestamp(*scalar.Call) kernel {
	zones := memoOf(func(name string) (calendar.Zone, error) {
		if name != "" && (name[0] == '+' || name[0] == '-') {
			return calendar.FindISOZone(name)
		}
		return calendar.FindZone(name)
	})
	return toSlot(func(args []operand, i int) (int64, error) {
		date, err := makeDate(args, i)
		if err != nil {
			return 0, err
		}
		clock, err := makeTime(args[3:], i)
		var zone calendar.Zone
		if err == nil && len(args) > 6 {
			zone, err = zones.get(args[6].bytes(i))
		}
		if err != nil {
			return 0, err
		}
		return checkTimestamp(zone.Instant(date*types.MicrosPerDay+clock), true)
	})
}

func makeInterval(args []operand, i int) (types.Wide, error) {
	part := func(n int) int64 { return intOr(args, n, i, 0) }
	var seconds float64
	if len(args) > 6 {
		seconds = math.RoundToEven(args[6].float(i) * types.MicrosPerSecond)
	}
	micros, ok := addInts(part(4)*types.MicrosPerHour+part(5)*types.MicrosPerMinute, int64(seconds))
	return checkInterval(12*part(0)+part(1), 7*part(2)+part(3), micros, ok && fitsInt64(seconds))
}

// justify carries 24 hours into a day, 30 days into a month, or both, and gives
// the parts that it carries between one sign.
func justify(hours, months bool) func(types.Wide) (types.Wide, error) {
	return func(x types.Wide) (types.Wide, error) {
		v := x.Interval()
		m, d, micros := int64(v.Months), int64(v.Days), v.Micros
		if months {
			m, d = 0, d+30*m
		}
		if hours {
			d, micros = d+micros/types.MicrosPerDay, micros%types.MicrosPerDay
			if sign := truth(d > 0) - truth(d < 0); sign*micros < 0 {
				d, micros = d-sign, micros+sign*types.MicrosPerDay
			}
		}
		if months {
			m, d = d/30, d%30
		}
		return checkInterval(m, d, micros, true)
	}
}
