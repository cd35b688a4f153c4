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

// field is a unit in the text of an interval.
type field uint8

const (
	noField field = iota
	yearField
	monthField
	dayField
	hourField
	minuteField
	secondField
	millisecondField
	microsecondField
	weekField
	decadeField
	centuryField
	millenniumField
)

// intervalUnits gives the length of each unit, in one part, and its spellings.
var intervalUnits = [...]struct {
	IntervalValue
	names string
}{
	yearField:        {IntervalValue{Months: 12}, "y yr yrs year years"},
	monthField:       {IntervalValue{Months: 1}, "mon mons month months"},
	dayField:         {IntervalValue{Days: 1}, "d day days"},
	hourField:        {IntervalValue{Micros: MicrosPerHour}, "h hr hrs hour hours"},
	minuteField:      {IntervalValue{Micros: MicrosPerMinute}, "m min mins minute minutes"},
	secondField:      {IntervalValue{Micros: MicrosPerSecond}, "s sec secs second seconds"},
	millisecondField: {IntervalValue{Micros: 1000}, "ms msec msecs msecond mseconds millisecond milliseconds"},
	microsecondField: {IntervalValue{Micros: 1}, "us usec usecs usecond useconds microsecond microseconds"},
	weekField:        {IntervalValue{Days: 7}, "w week weeks"},
	decadeField:      {IntervalValue{Months: 120}, "dec decs decade decades"},
	centuryField:     {IntervalValue{Months: 1200}, "c cent century centuries"},
	millenniumField:  {IntervalValue{Months: 12000}, "mil mils millennium millennia"},
}

var fieldsByName = func() map[string]field {
	fields := map[string]field{}
	for f, unit := range intervalUnits {
		for name := range strings.FieldsSeq(unit.names) {
			fields[name] = field(f)
		}
	}
	return fields
}()

// parseInterval reads an interval in Postgres's, SQL's or ISO 8601's form.
func parseInterval(text []byte) (IntervalValue, error) {
	var s intervalSum
	if rest, iso := bytes.CutPrefix(text, []byte("P")); iso {
		s.readISO(rest)
	} else {
		s.readWords(bytes.ToLower(text))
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
	return v, nil
}

// intervalSum adds up the quantities in the text of an interval.
type intervalSum struct {
	months, days, micros Wide
	seen                 uint // a bit for each field, since none may come twice
	malformed, overflow  bool
}

// add counts an unsigned number of a unit. A fraction spills into smaller
// parts, except that a fraction of years is rounded to months.
func (s *intervalSum) add(negative bool, number []byte, f field) {
	digits, rest := cutDigits(number)
	decimals, rest := cutDigits(bytes.TrimPrefix(rest, []byte(".")))
	if len(rest) > 0 || len(digits)+len(decimals) == 0 || f == noField || s.seen&(1<<f) != 0 {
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
	case f == monthField:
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
func (s *intervalSum) readWords(text []byte) {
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
	unit, ago := secondField, false
	for _, word := range slices.Backward(words) {
		negative, number := cutSign(word)
		number = trimSpace(number)
		switch years, months, both := bytes.Cut(number, []byte("-")); {
		case string(word) == "ago":
			ago = true
		case isLetter(word[0]):
			unit = fieldsByName[string(word)]
			s.malformed = s.malformed || unit == noField
		case bytes.Contains(number, []byte(":")):
			s.readClock(negative, number)
			unit = dayField
		case both:
			s.add(negative, years, yearField)
			s.addBelow(12, negative, months, monthField)
			unit = noField
		default:
			if s.add(negative, number, unit); unit == hourField {
				unit = dayField
			}
		}
	}
	if ago {
		s.months, s.days, s.micros = s.months.Neg(), s.days.Neg(), s.micros.Neg()
	}
}

// addBelow is add for a part that must be less than limit.
func (s *intervalSum) addBelow(limit int64, negative bool, number []byte, f field) {
	whole, width := leadingDigits(number, 0)
	s.overflow = s.overflow || whole >= limit || width > MaxNarrowPrecision
	s.add(negative, number, f)
}

// readClock reads H:M, H:M:S, or M:S if that has a fraction.
func (s *intervalSum) readClock(negative bool, text []byte) {
	parts := bytes.SplitN(text, []byte(":"), 3)
	switch zero := []byte("0"); {
	case len(parts) == 2 && bytes.Contains(parts[1], []byte(".")):
		parts = slices.Insert(parts, 0, zero)
	case len(parts) == 2:
		parts = append(parts, zero)
	}
	s.add(negative, parts[0], hourField)
	s.addBelow(60, negative, parts[1], minuteField)
	s.addBelow(61, negative, parts[2], secondField)
}

// readISO reads what follows the P of P1Y2M3W4DT5H6M7S, or of P0001-02-03T04:05:06.
func (s *intervalSum) readISO(text []byte) {
	date, clock, _ := bytes.Cut(text, []byte("T"))
	if !slices.ContainsFunc(date, isLetter) && !slices.ContainsFunc(clock, isLetter) {
		s.readPositional(date, "-", yearField)
		s.readPositional(clock, ":", hourField)
		return
	}
	s.readDesignated(date, map[byte]field{'Y': yearField, 'M': monthField, 'W': weekField, 'D': dayField})
	s.readDesignated(clock, map[byte]field{'H': hourField, 'M': minuteField, 'S': secondField})
}

// readPositional reads up to three numbers, which count in first and the units after it.
func (s *intervalSum) readPositional(text []byte, separator string, first field) {
	if len(text) == 0 {
		return
	}
	// Postgres would read a long run of digits as all three, with no separators.
	s.malformed = s.malformed || len(text) >= 6 && !bytes.Contains(text, []byte(separator))
	for i, number := range bytes.SplitN(text, []byte(separator), 3) {
		s.add(false, number, first+field(i))
	}
}

func (s *intervalSum) readDesignated(text []byte, units map[byte]field) {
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
