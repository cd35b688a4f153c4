package calendar

import "github.com/asofdb/asof/sql/types"

// julian1970 is the Julian day of 1970-01-01.
const julian1970 = 2440588

// weekday counts from 0 for Monday.
func weekday(date int64) int64 { return (date%7 + 10) % 7 }

// isoWeek returns the year of the Thursday in a date's week, and which of its weeks that is.
func isoWeek(date int64) (year int, week int64) {
	thursday := date - weekday(date) + 3
	year, _, _ = types.SplitDate(thursday)
	return year, (thursday-types.DateOf(year, 1, 1))/7 + 1
}

// OfClock returns a field up to Hour, or Epoch, of a length of time. Like the
// other fields, it is multiplied by ten to the power of its Scale.
func (u Unit) OfClock(micros int64) int64 {
	switch u {
	case Epoch:
		return micros
	case Hour:
		return micros / types.MicrosPerHour
	case Minute:
		return micros / types.MicrosPerMinute % 60
	}
	return micros % types.MicrosPerMinute
}

// OfTimestamp returns a field of a timestamp. Of Julian, it gives the whole days.
func (u Unit) OfTimestamp(micros int64) int64 {
	date, clock := types.SplitTimestamp(micros)
	switch {
	case u == Epoch:
		return micros
	case u <= Hour:
		return u.OfClock(clock)
	}
	return u.OfDate(date)
}

// OfDate returns a field of a date.
func (u Unit) OfDate(date int64) int64 {
	year, month, day := types.SplitDate(date)
	switch u {
	case Day:
		return int64(day)
	case Week:
		_, week := isoWeek(date)
		return week
	case Month:
		return int64(month)
	case Quarter:
		return int64(month+2) / 3
	case Year:
		return int64(year)
	case Decade:
		return int64(year) / 10
	case Century:
		return int64(year+99) / 100
	case Millennium:
		return int64(year+999) / 1000
	case Epoch:
		return date * (types.MicrosPerDay / types.MicrosPerSecond)
	case DayOfWeek:
		return (weekday(date) + 1) % 7
	case ISODayOfWeek:
		return weekday(date) + 1
	case DayOfYear:
		return date - types.DateOf(year, 1, 1) + 1
	case ISOYear:
		year, _ = isoWeek(date)
		return int64(year)
	case Julian:
		return date + julian1970
	}
	return 0 // the offset of UTC
}

// OfInterval returns a field of an interval. For Epoch, a year is 365.25 days.
func (u Unit) OfInterval(v types.IntervalValue) types.Wide {
	switch months := int64(v.Months); {
	case u == Epoch:
		const beyondTwelveMonths = 5*types.MicrosPerDay + 6*types.MicrosPerHour
		return v.Span().Add(types.WideOf(months / 12).Mul(types.WideOf(beyondTwelveMonths)))
	case u <= Hour:
		return types.WideOf(u.OfClock(v.Micros))
	case u == Day:
		return types.WideOf(int64(v.Days))
	case u == Month:
		return types.WideOf(months % 12)
	case u == Quarter:
		return types.WideOf(months%12/3 + 1)
	default:
		return types.WideOf(months / int64(unitMonths[u]))
	}
}

// Floor returns the greatest multiple of step, which is positive, that is at most x.
func Floor(x, step int64) int64 {
	if rest := x % step; rest < 0 {
		return x - rest - step
	}
	return x - x%step
}

// Truncate returns the start of the unit that holds a timestamp. The first
// decade starts before types.MinTimestamp.
func (u Unit) Truncate(micros int64) int64 {
	if u <= Day {
		return Floor(micros, unitMicros[u])
	}
	date, _ := types.SplitTimestamp(micros)
	if u == Week {
		return (date - weekday(date)) * types.MicrosPerDay
	}
	year, month, _ := types.SplitDate(date)
	months := 12*year + month - 1
	if u >= Century { // These start with a year that ends in 1.
		months -= (months - 12) % int(unitMonths[u])
	} else if months -= months % int(unitMonths[u]); months < 12 {
		return types.MinTimestamp - 1
	}
	return types.DateOf(months/12, months%12+1, 1) * types.MicrosPerDay
}

// TruncateInterval drops the parts of v that are smaller than the unit.
func (u Unit) TruncateInterval(v types.IntervalValue) types.IntervalValue {
	switch {
	case u < Day:
		v.Micros -= v.Micros % unitMicros[u]
		return v
	case u == Day:
		return types.IntervalValue{Months: v.Months, Days: v.Days}
	}
	return types.IntervalValue{Months: v.Months - v.Months%unitMonths[u]}
}

// Age subtracts timestamps field by field. A borrowed month is as long as that
// of the earlier timestamp.
func Age(later, earlier int64) types.IntervalValue {
	if later < earlier {
		v := Age(earlier, later)
		return types.IntervalValue{Months: -v.Months, Days: -v.Days, Micros: -v.Micros}
	}
	toDate, toClock := types.SplitTimestamp(later)
	fromDate, fromClock := types.SplitTimestamp(earlier)
	toYear, toMonth, toDay := types.SplitDate(toDate)
	year, month, day := types.SplitDate(fromDate)
	months, days, micros := 12*(toYear-year)+toMonth-month, toDay-day, toClock-fromClock
	if micros < 0 {
		days, micros = days-1, micros+types.MicrosPerDay
	}
	if days < 0 {
		months, days = months-1, days+types.DaysIn(year, month)
	}
	return types.IntervalValue{Months: int32(months), Days: int32(days), Micros: micros}
}
