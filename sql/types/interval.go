package types

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Field is a unit in the qualifier of an interval, such as DAY TO SECOND.
type Field uint8

// The fields.
const (
	NoField Field = iota
	Year
	Month
	Day
	Hour
	Minute
	Second
	millisecond
	microsecond
	week
	decade
	century
	millennium
)

// intervalUnits gives the length of each unit, in one part, and its spellings.
var intervalUnits = [...]struct {
	IntervalValue
	names string
}{
	Year:        {IntervalValue{Months: 12}, "y yr yrs year years"},
	Month:       {IntervalValue{Months: 1}, "mon mons month months"},
	Day:         {IntervalValue{Days: 1}, "d day days"},
	Hour:        {IntervalValue{Micros: MicrosPerHour}, "h hr hrs hour hours"},
	Minute:      {IntervalValue{Micros: MicrosPerMinute}, "m min mins minute minutes"},
	Second:      {IntervalValue{Micros: MicrosPerSecond}, "s sec secs second seconds"},
	millisecond: {IntervalValue{Micros: 1000}, "ms msec msecs msecond mseconds millisecond milliseconds"},
	microsecond: {IntervalValue{Micros: 1}, "us usec usecs usecond useconds microsecond microseconds"},
	week:        {IntervalValue{Days: 7}, "w week weeks"},
	decade:      {IntervalValue{Months: 120}, "dec decs decade decades"},
	century:     {IntervalValue{Months: 1200}, "c cent century centuries"},
	millennium:  {IntervalValue{Months: 12000}, "mil mils millennium millennia"},
}

var fieldsByName = func() map[string]Field {
	fields := map[string]Field{}
	for f, unit := range intervalUnits {
		for name := range strings.FieldsSeq(unit.names) {
			fields[name] = Field(f)
		}
	}
	return fields
}()

// FieldNamed returns the unit that has a name in lower case, or NoField.
func FieldNamed(name string) Field { return fieldsByName[name] }

// ParseInterval reads an interval in Postgres's, SQL's or ISO 8601's form. first
// and last are the ends of its qualifier, or NoField. A number with no unit
// counts in last, and what is finer than last is dropped.
func ParseInterval(text []byte, first, last Field) (IntervalValue, error) {
	var s intervalSum
	if rest, iso := bytes.CutPrefix(text, []byte("P")); iso {
		s.readISO(rest)
	} else {
		s.readWords(bytes.ToLower(text), first, last)
	}
	if s.malformed || s.seen == 0 {
		return IntervalValue{}, errSyntax(sqlerr.InvalidDatetimeFormat, "interval", text).
			Hint("Write it like '1 day 2 hours' or '02:30:00'.")
	}
	micros, fits := s.micros.Int64()
	v := IntervalValue{Months: int32(s.months.Lo), Days: int32(s.days.Lo), Micros: micros}
	if s.overflow || !fits || WideOf(int64(v.Months)) != s.months || WideOf(int64(v.Days)) != s.days {
		return IntervalValue{}, sqlerr.New(sqlerr.IntervalFieldOverflow, "interval field value out of range: %s", quote(text))
	}
	switch last {
	case Year:
		v = IntervalValue{Months: v.Months / 12 * 12}
	case Month:
		v = IntervalValue{Months: v.Months}
	case Day:
		v.Micros = 0
	case Hour, Minute:
		v.Micros -= v.Micros % intervalUnits[last].Micros
	}
	return v, nil
}

// intervalSum adds up the quantities in the text of an interval.
type intervalSum struct {
	months, days, micros Wide
	seen                 uint // a bit for each Field, since none may come twice
	malformed, overflow  bool
}

// add counts an unsigned number of a unit. A fraction spills into smaller
// parts, except that a fraction of years is rounded to months.
func (s *intervalSum) add(negative bool, number []byte, f Field) {
	digits, rest := cutDigits(number)
	decimals, rest := cutDigits(bytes.TrimPrefix(rest, []byte(".")))
	if len(rest) > 0 || len(digits)+len(decimals) == 0 || f == NoField || s.seen&(1<<f) != 0 {
		s.malformed = true
	}
	s.seen |= 1 << f
	whole, err := strconv.ParseInt("0"+string(digits), 10, 64)
	s.overflow = s.overflow || err != nil
	fraction := fractionOf(decimals)
	if negative {
		whole, fraction = -whole, -fraction
	}
	unit := intervalUnits[f]
	var months, days, micros float64
	switch {
	case f == Month:
		days = fraction * 30
	case unit.Months > 0:
		months = math.RoundToEven(fraction * float64(unit.Months))
	case unit.Days > 0:
		days = fraction * float64(unit.Days)
	default:
		micros = fraction * float64(unit.Micros)
	}
	days, partOfDay := math.Modf(days)
	micros, partOfMicro := math.Modf(micros + partOfDay*MicrosPerDay)
	if math.Abs(partOfMicro) > 0.5 {
		micros += math.Copysign(1, partOfMicro)
	}
	total := func(size int64, spill float64) Wide { return WideOf(whole).Mul(WideOf(size)).Add(WideOf(int64(spill))) }
	s.months = s.months.Add(total(int64(unit.Months), months))
	s.days = s.days.Add(total(int64(unit.Days), days))
	s.micros = s.micros.Add(total(unit.Micros, micros))
}

// readWords goes from right to left, since a unit follows its number.
func (s *intervalSum) readWords(text []byte, first, last Field) {
	const mostWords = 25
	var words [][]byte
	for {
		_, text = cutWhile(text, func(c byte) bool { return isSpace(c) || c == '@' || c == ',' })
		if len(text) == 0 {
			break
		}
		word, rest := cutWhile(text, isLetter)
		if len(word) == 0 {
			_, rest = cutSign(text)
			_, rest = cutWhile(rest, isSpace)
			_, rest = cutWhile(rest, func(c byte) bool { return isDigit(c) || c == '.' || c == ':' || c == '-' })
			word = text[:len(text)-len(rest)]
		}
		if len(word) == 0 || len(words) == mostWords {
			s.malformed = true
			return
		}
		words, text = append(words, word), rest
	}
	unit, ago := last, false
	if unit == NoField {
		unit = Second
	}
	for _, word := range slices.Backward(words) {
		negative, number := cutSign(word)
		number = trimSpace(number)
		switch years, months, both := bytes.Cut(number, []byte("-")); {
		case string(word) == "ago":
			ago = true
		case isLetter(word[0]):
			unit = FieldNamed(string(word))
			s.malformed = s.malformed || unit == NoField
		case bytes.Contains(number, []byte(":")):
			s.readClock(negative, number, first == Minute && last == Second)
			unit = Day
		case both:
			s.add(negative, years, Year)
			s.addBelow(12, negative, months, Month)
			unit = NoField
		default:
			if s.add(negative, number, unit); unit == Hour {
				unit = Day
			}
		}
	}
	if ago {
		s.months, s.days, s.micros = s.months.Neg(), s.days.Neg(), s.micros.Neg()
	}
}

// addBelow is add for a part that must be less than limit.
func (s *intervalSum) addBelow(limit int64, negative bool, number []byte, f Field) {
	whole, width := leadingDigits(number, 0)
	s.overflow = s.overflow || whole >= limit || width > MaxNarrowPrecision
	s.add(negative, number, f)
}

// readClock reads H:M, H:M:S, or M:S if that has a fraction or is asked for.
func (s *intervalSum) readClock(negative bool, text []byte, minutesFirst bool) {
	parts := bytes.SplitN(text, []byte(":"), 3)
	switch zero := []byte("0"); {
	case len(parts) == 2 && (minutesFirst || bytes.Contains(parts[1], []byte("."))):
		parts = slices.Insert(parts, 0, zero)
	case len(parts) == 2:
		parts = append(parts, zero)
	}
	s.add(negative, parts[0], Hour)
	s.addBelow(60, negative, parts[1], Minute)
	s.addBelow(61, negative, parts[2], Second)
}

// readISO reads what follows the P of P1Y2M3W4DT5H6M7S.
func (s *intervalSum) readISO(text []byte) {
	date, clock, _ := bytes.Cut(text, []byte("T"))
	s.readDesignated(date, map[byte]Field{'Y': Year, 'M': Month, 'W': week, 'D': Day})
	s.readDesignated(clock, map[byte]Field{'H': Hour, 'M': Minute, 'S': Second})
}

func (s *intervalSum) readDesignated(text []byte, units map[byte]Field) {
	for len(text) > 0 && !s.malformed {
		word, rest := cutWhile(text, func(c byte) bool { return !isLetter(c) })
		if len(rest) == 0 {
			s.malformed = true
			return
		}
		negative, number := cutSign(word)
		s.add(negative, number, units[rest[0]])
		text = rest[1:]
	}
}

// appendInterval writes v as 1 year 2 mons -3 days +04:05:06.7.
func appendInterval(dst []byte, v IntervalValue) []byte {
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && !negative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, n := range [...]int32{v.Months / 12, v.Months % 12, v.Days} {
		if n == 0 {
			continue
		}
		begin(n < 0)
		if dst = fmt.Appendf(dst, "%d %s", n, [...]string{"year", "mon", "day"}[i]); n != 1 {
			dst = append(dst, 's')
		}
	}
	if v.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(v.Micros < 0)
	micros := uint64(v.Micros)
	if v.Micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	return fmt.Appendf(dst, "%02d%s", micros/MicrosPerHour, AppendTime(nil, int64(micros%MicrosPerHour))[2:])
}
