package calendar

import (
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	monthNames  = strings.Fields("January February March April May June July August September October November December")
	dayNames    = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
	romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

	errIntervalTemplate = sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				Hint("An interval has no day of the week, name of a month, era or zone.")
)

// moment is a timestamp or an interval, in fields.
type moment struct {
	year, month, day, yearDay, date, clock int64
	interval, zoned                        bool
}

func momentOf(micros int64) moment {
	date, clock := types.SplitTimestamp(micros)
	y, m, d := types.SplitDate(date)
	return moment{year: int64(y), month: int64(m), day: int64(d), yearDay: date - types.DateOf(y, 1, 1) + 1, date: date, clock: clock}
}

// AppendTimestamp writes a timestamp, which if zoned is in UTC.
func (t *Template) AppendTimestamp(dst []byte, micros int64, zoned bool) []byte {
	m := momentOf(micros)
	m.zoned = zoned
	for i := range t.pieces {
		dst = m.append(dst, &t.pieces[i])
	}
	return dst
}

// AppendInterval writes an interval.
func (t *Template) AppendInterval(dst []byte, v types.IntervalValue) ([]byte, error) {
	months, days := int64(v.Months), int64(v.Days)
	m := moment{year: months / 12, month: months % 12, day: days, yearDay: 30*months + days, clock: v.Micros, interval: true}
	for i := range t.pieces {
		switch p := &t.pieces[i]; p.part {
		case era, monthName, dayName, weekDay, isoWeekDay, zoneName, zoneHours, zoneMinutes, zoneOffset:
			return dst, errIntervalTemplate
		case isoYear, isoYearDay, isoYearWeek, julian:
			return dst, sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported for an interval", p.text).Hint("Use YYYY, WW or DDD.")
		default:
			dst = m.append(dst, p)
		}
	}
	return dst, nil
}

func (m *moment) number(p *piece) int64 {
	switch p.part {
	case hour24:
		return Hour.OfClock(m.clock)
	case hour12:
		if hour := Hour.OfClock(m.clock) % 12; hour != 0 {
			return hour
		}
		return 12
	case minute:
		return Minute.OfClock(m.clock)
	case second:
		return m.clock / types.MicrosPerSecond % 60
	case fraction:
		return m.clock % types.MicrosPerSecond / types.Pow10(int32(6-p.width))
	case daySeconds:
		return m.clock / types.MicrosPerSecond
	case year, groupedYear:
		return m.year
	case isoYear:
		return ISOYear.OfDate(m.date)
	case century:
		if m.interval {
			return m.year / 100
		}
		return Century.OfDate(m.date)
	case quarter:
		return (m.month-1)/3 + 1
	case month:
		return m.month
	case day:
		return m.day
	case yearDay:
		return m.yearDay
	case isoYearDay:
		return 7*(Week.OfDate(m.date)-1) + weekday(m.date) + 1
	case weekDay:
		return DayOfWeek.OfDate(m.date) + 1
	case isoWeekDay:
		return weekday(m.date) + 1
	case monthWeek:
		return (m.day-1)/7 + 1
	case yearWeek:
		return (m.yearDay-1)/7 + 1
	case isoYearWeek:
		return Week.OfDate(m.date)
	case julian:
		return m.date + julian1970
	}
	return 0 // the minutes of UTC's offset
}

// appendPadded writes n with at least width digits.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for ; width > 1 && n < types.Pow10(int32(width-1)); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func (m *moment) appendNumber(dst []byte, p *piece) []byte {
	n, width := m.number(p), p.width
	switch p.part {
	case year, isoYear:
		if width < 4 {
			n %= types.Pow10(int32(width))
		}
	case groupedYear:
		dst, n, width = append(strconv.AppendInt(dst, n/1000, 10), ','), n%1000, 3
	case quarter:
		if m.month == 0 {
			return dst
		}
	}
	if n < 0 && (p.part == day || p.part == yearDay || p.part == yearWeek || p.part == fraction || p.part == groupedYear) {
		width-- // In these, a minus takes the place of a digit.
	} else if n > 0 && p.part == hour12 && m.clock <= -types.MicrosPerHour {
		width++ // Postgres leaves room for a minus.
	}
	if p.unpadded && p.part != fraction && p.part != groupedYear && p.part != zoneMinutes {
		width = 0
	}
	if dst = appendPadded(dst, n, width); p.ordinal == "" {
		return dst
	}
	suffix := "th"
	if n = max(n, -n); n/10%10 != 1 && n%10 < 4 {
		suffix = [...]string{"th", "st", "nd", "rd"}[n%10]
	}
	return appendCased(dst, suffix, p.ordinal)
}

// appendCased writes a name in capitals, in small letters or as it is, as the keyword is written.
func appendCased(dst []byte, name, keyword string) []byte {
	for i := range len(name) {
		c := name[i]
		if isLetter(c) && keyword[0] >= 'a' {
			c |= 0x20
		} else if isLetter(c) && keyword[1] < 'a' {
			c &^= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

func appendName(dst []byte, name string, p *piece) []byte {
	dst = appendCased(dst, name[:min(len(name), p.width)], p.text)
	for n := len(name); n < p.width && !p.unpadded; n++ {
		dst = append(dst, ' ')
	}
	return dst
}

// markers returns the two names of a meridiem or an era, with periods if the keyword has them.
func (p *piece) markers() []string {
	names := meridiems
	if p.part == era {
		names = eras
	}
	return names[len(p.text)-2 : len(p.text)]
}

var meridiems, eras = []string{"AM", "PM", "A.M.", "P.M."}, []string{"AD", "BC", "A.D.", "B.C."}

func (m *moment) append(dst []byte, p *piece) []byte {
	switch p.part {
	case literal, separator:
		return append(dst, p.text...)
	case meridiem:
		return appendCased(dst, p.markers()[max(Hour.OfClock(m.clock)%24/12, 0)], p.text)
	case era:
		return appendCased(dst, p.markers()[0], p.text)
	case monthName:
		return appendName(dst, monthNames[m.month-1], p)
	case dayName:
		return appendName(dst, dayNames[weekday(m.date)], p)
	case romanMonth:
		switch {
		case m.month > 0:
			return appendName(dst, romanMonths[m.month-1], p)
		case m.month < 0 || m.year < 0:
			return appendName(dst, romanMonths[(12+m.month)%12], p)
		case m.year > 0:
			return appendName(dst, romanMonths[11], p)
		}
		return dst
	case zoneName:
		if m.zoned {
			dst = appendCased(dst, "UTC", p.text)
		}
		return dst
	case zoneHours, zoneOffset:
		if p.unpadded && p.part == zoneOffset {
			return append(dst, "+0"...)
		}
		return append(dst, "+00"...)
	}
	return m.appendNumber(dst, p)
}
