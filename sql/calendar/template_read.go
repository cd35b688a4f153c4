package calendar

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// CheckReadable refuses a template that Read cannot follow.
func (t *Template) CheckReadable() error {
	for _, p := range t.pieces {
		switch p.part {
		case zoneName, zoneOffset, century, groupedYear, romanMonth, monthWeek, yearWeek:
			return sqlerr.New(sqlerr.FeatureNotSupported, "formatting field %q is only supported in to_char", p.text).
				Hint("Read an offset with TZH:TZM, and a date with YYYY, MM and DD, or IYYY, IW and ID.")
		}
	}
	return nil
}

// reader collects the fields of a text. As in Postgres, 0 stands for a field that is not given.
type reader struct {
	rest   []byte
	fields [zoneOffset + 1]int64
	err    error
	// spare counts the spaces that were skipped beyond those that the template has.
	spare                                int
	afterMinus, twelveHours, iso, common bool
	// dropped is how many digits of the microseconds are rounded away.
	dropped int32
	behind  bool
}

func (r *reader) fail(format string, p *piece) {
	if r.err == nil {
		r.err = sqlerr.New(sqlerr.InvalidDatetimeFormat, format, p.text).Hint("The text must follow the template. Put FM before a field whose width varies.")
	}
}

func (r *reader) skipSpaces() {
	for ; len(r.rest) > 0 && isSpace(r.rest[0]); r.spare++ {
		r.rest, r.afterMinus = r.rest[1:], false
	}
}

func (r *reader) skipCharacter() {
	_, width := utf8.DecodeRune(r.rest)
	r.rest, r.afterMinus = r.rest[width:], width > 0 && r.rest[0] == '-'
}

// Read returns the local time that a text shows, and how far its zone is ahead of UTC.
func (t *Template) Read(text []byte) (local, ahead int64, err error) {
	r := reader{rest: text}
	for i := 0; i < len(t.pieces) && len(r.rest) > 0 && r.err == nil; i++ {
		p := &t.pieces[i]
		if !t.exact && (i == 0 || p.part > separator) {
			r.skipSpaces()
		}
		switch {
		case p.part > separator:
			digitNext := i+1 < len(t.pieces) && (t.pieces[i+1].isNumber() || isDigit(t.pieces[i+1].text[0]))
			r.field(p, digitNext && !p.unpadded && p.ordinal == "")
			if r.spare, r.afterMinus = 0, false; !t.exact {
				r.skipSpaces()
			}
		case t.exact:
			r.skipCharacter()
		case p.part == separator && len(r.rest) > 0 && isSeparator(r.rest[0]), p.part == literal && r.spare <= 0:
			r.skipCharacter()
		default:
			r.spare--
		}
	}
	if r.err != nil {
		return 0, 0, r.err
	}
	return r.assemble(text)
}

// number reads an integer. If fixed, it has just width characters.
func (r *reader) number(p *piece, width int, fixed bool) (n int64, length int) {
	s := bytes.TrimLeft(r.rest, " \t\n\r\v\f")
	if fixed && len(s) < width {
		r.fail("source string too short for %q formatting field", p)
	}
	sign, start := int64(1), 0
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		if start = 1; s[0] == '-' {
			sign = -1
		}
	}
	end := start
	for ; end < len(s) && isDigit(s[end]) && (!fixed || end < width); end++ {
		n = min(10*n+int64(s[end]-'0'), math.MaxInt32+1)
	}
	if end == start || fixed && end < width {
		r.fail("invalid value for %q", p)
	} else if n > math.MaxInt32 && r.err == nil {
		r.err = sqlerr.New(sqlerr.DatetimeFieldOverflow, "value for %q in source string is out of range", p.text)
	}
	length = len(r.rest) - len(s) + end
	if r.rest = s[end:]; p.ordinal != "" {
		r.skipCharacter()
		r.skipCharacter()
	}
	return sign * n, length
}

// cutName takes from the start of s one of names, in any case and cut to width
// letters. It returns its place, counted from 1, or 0.
func cutName(s []byte, names []string, width int) (place int64, rest []byte) {
	for i, name := range names {
		if name = name[:min(len(name), width)]; len(s) >= len(name) && bytes.EqualFold(s[:len(name)], []byte(name)) {
			return int64(i + 1), s[len(name):]
		}
	}
	return 0, s
}

func (r *reader) name(p *piece, names []string, width int) (place int64) {
	if place, r.rest = cutName(r.rest, names, width); place == 0 {
		r.fail("invalid value for %q", p)
	}
	return place
}

// nearestTo2020 completes a year that has fewer than four digits.
func nearestTo2020(year int64) int64 {
	switch {
	case year < 70, year >= 100 && year < 520:
		return year + 2000
	case year < 100:
		return year + 1900
	case year < 1000:
		return year + 1000
	}
	return year
}

func (r *reader) field(p *piece, fixed bool) {
	var n int64
	var length int
	slot := p.part
	switch p.part {
	case meridiem, era:
		n = r.name(p, p.markers(), len(p.text)) - 1
	case monthName:
		slot, n = month, r.name(p, monthNames, p.width)
	case dayName:
		slot, n = isoWeekDay, r.name(p, dayNames, p.width)
	case zoneHours:
		if r.behind = r.spare > 0 && r.afterMinus; len(r.rest) > 0 && bytes.IndexByte([]byte("+- "), r.rest[0]) >= 0 {
			r.behind, r.rest = r.rest[0] == '-', r.rest[1:]
		}
		n, _ = r.number(p, p.width, fixed)
	case fraction:
		n, length = r.number(p, p.width, fixed)
		if p.text[0]|0x20 == 'm' {
			length = min(length, 3)
		} else {
			r.dropped = int32(6 - p.width)
		}
		n *= types.Pow10(int32(6 - min(max(length, 1), 6)))
	case year, isoYear:
		if n, length = r.number(p, p.width, fixed); p.width < 4 && length < 4 {
			n = nearestTo2020(n)
		}
		slot = year
	case hour12:
		slot = hour24
		n, _ = r.number(p, p.width, fixed)
	default:
		n, _ = r.number(p, max(p.width, len(p.text)*int(truth(p.width == 0))), fixed)
	}
	switch p.part {
	case hour12, meridiem:
		r.twelveHours = true
	case isoYear, isoYearDay, isoYearWeek, isoWeekDay:
		r.iso = true
	case year, month, monthName, day, yearDay, weekDay:
		r.common = true
	}
	if r.iso && r.common {
		r.fail("invalid combination of date conventions at %q", p)
	}
	if old := r.fields[slot]; old != 0 && old != n && slot != quarter {
		r.fail("conflicting values for %q field in formatting string", p)
	}
	r.fields[slot] = n
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (r *reader) assemble(text []byte) (local, ahead int64, err error) {
	f := &r.fields
	or := func(given, otherwise int64) int64 { return given + otherwise*truth(given == 0) }
	hours, minutes, seconds := or(f[hour24], f[daySeconds]/3600), or(f[minute], f[daySeconds]/60%60), or(f[second], f[daySeconds]%60)
	if r.twelveHours {
		if hours < 1 || hours > 12 {
			return 0, 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hours).Hint("Write HH24 for hours from 0 to 23.")
		}
		hours = hours%12 + 12*f[meridiem]
	}
	if f[year] == 0 && f[yearDay]+f[isoYearDay] != 0 {
		return 0, 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, "cannot calculate day of year without year information")
	}
	date, ok := r.date()
	if !ok || uint64(hours) > 23 || uint64(minutes) > 59 || uint64(seconds) > 59 || uint64(f[fraction]) >= types.MicrosPerSecond {
		return 0, 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %q", text).Hint("The text needs a year from 1 to 9999, and each field in its range.")
	}
	if uint64(f[zoneHours]) > 15 || uint64(f[zoneMinutes]) > 59 {
		return 0, 0, sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: %q", text)
	}
	ahead = (60*f[zoneHours] + f[zoneMinutes]) * types.MicrosPerMinute * (1 - 2*truth(r.behind))
	local = date*types.MicrosPerDay + ((60*hours+minutes)*60+seconds)*types.MicrosPerSecond + f[fraction]
	return types.RoundTimestamp(local, 6-r.dropped), ahead, nil
}

// dateOf returns a date, and whether it exists.
func dateOf(year, month, day int64) (int64, bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > int64(types.DaysIn(int(year), int(month))) {
		return 0, false
	}
	return types.DateOf(int(year), int(month), int(day)), true
}

func (r *reader) date() (date int64, ok bool) {
	f := &r.fields
	newYear, ok := dateOf(f[year], 1, 1)
	firstMonday := newYear + 3 - weekday(newYear+3)
	switch {
	case f[julian] != 0:
		date, ok = f[julian]-julian1970, true
	case f[isoYearWeek] != 0:
		date = firstMonday + 7*(f[isoYearWeek]-1) + max(f[isoWeekDay]-1, 0)
	case f[isoYearDay] != 0:
		date = firstMonday + f[isoYearDay] - 1
	case f[yearDay] != 0 && (f[month] <= 1 || f[day] <= 1):
		date = newYear + f[yearDay] - 1
		ok = ok && Year.OfDate(date) == f[year]
	default:
		date, ok = dateOf(f[year], f[month]+truth(f[month] == 0), f[day]+truth(f[day] == 0))
	}
	return date, ok && f[era] == 0 && date >= types.MinDate && date <= types.MaxDate
}
