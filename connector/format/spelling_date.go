package format

import (
	"bytes"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (s *Spelling) datetime(t types.Type, text []byte) (int64, error) {
	switch count := isCount(text, s.DecimalSeparator()); {
	case count && s.unit != 0 && t.Kind != types.Date:
		return s.sinceEpoch(t, text)
	case count && s.dayZero != 0:
		return s.sinceDayZero(t, text)
	case count:
		if x, err := parseDatetime(t, text); err == nil {
			return x, nil // 20260131
		}
		advice := s.name(spreadsheetDates) + " if it is a spreadsheet's count of days"
		if t.Kind != types.Date {
			advice = s.name(TimestampUnit) + " if it counts from 1970, or " + advice
		}
		return 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, "a number does not say what unit it is in; set %s", advice)
	}
	var room [64]byte
	text, err := s.yearFirst(room[:0], text)
	if err != nil {
		return 0, err
	}
	return parseDatetime(t, text)
}

func parseDatetime(t types.Type, text []byte) (int64, error) {
	if t.Kind == types.Date {
		return types.ParseDate(text)
	}
	micros, err := types.ParseTimestamp(text, true)
	return types.RoundTimestamp(micros, t.Scale), err
}

// isCount reports whether text is digits, with perhaps a minus and a fraction.
func isCount(text []byte, decimal byte) bool {
	whole, rest := cutDigits(bytes.TrimPrefix(text, []byte("-")))
	if len(rest) > 0 && rest[0] == decimal {
		_, rest = cutDigits(rest[1:])
	}
	return len(whole) > 0 && len(rest) == 0
}

// scaled returns a count times 10^scale, rounded.
func (s *Spelling) scaled(count []byte, scale int) (n int64, ok bool) {
	var room [64]byte
	plain, _ := respell(room[:0], count, s.DecimalSeparator(), 0)
	wide, err := types.ParseWideDecimal(plain, types.DecimalOf(types.MaxPrecision, scale))
	n, ok = wide.Int64()
	return n, ok && err == nil
}

func (s *Spelling) sinceEpoch(t types.Type, count []byte) (int64, error) {
	scale := 0
	for u := s.unit; u > Microseconds; u /= 10 {
		scale++
	}
	n, fits := s.scaled(count, scale)
	if micros, ok := min(s.unit, Microseconds).Value(t, n); fits && ok {
		return micros, nil
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "as %s since 1970 it is outside the years 1 to 9999", s.unit).
		Hint("Check %s.", s.name(TimestampUnit))
}

// sinceDayZero reads days and their fraction to the millisecond, which is all
// that a spreadsheet keeps. Those that count from 1900 take it for a leap year,
// and so disagree about the days before its March.
func (s *Spelling) sinceDayZero(t types.Type, count []byte) (int64, error) {
	const scale, day = 11, 1e11
	if n, fits := s.scaled(count, scale); fits && n >= 0 && s.dayZero+n/day >= types.DateOf(1900, 3, 1) {
		millis := (s.dayZero+n/day)*86400e3 + (n%day*864+5e5)/1e6
		if x, ok := Milliseconds.Value(t, millis); ok {
			return x, nil
		}
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "as a spreadsheet's count of days it is outside March 1900 to 9999").
		Hint("Check %s.", s.name(spreadsheetDates))
}

// yearFirst rewrites a date that does not start with its whole year, and returns
// any other text as it is.
func (s *Spelling) yearFirst(dst, text []byte) ([]byte, error) {
	first, rest := cutDigits(text)
	if len(first) == 0 || len(first) > 2 {
		return text, nil
	}
	second, rest, named := cutDatePart(rest)
	third, rest, word := cutDatePart(rest)
	if len(second) == 0 || word || len(third) == 0 || len(third) > 2 && (named || len(third) != 4) {
		return text, nil
	}
	year, month, day := third, second, first
	switch {
	case s.order == "YMD" && len(third) <= 2:
		year, day = first, third
	case s.order == "MDY" && !named:
		month, day = first, second
	case s.order == "" || s.order == "YMD":
		return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "the order of its day, month and year is not known; set %s", s.name(dateOrder)).
			Hint("Set it to 'DMY' for dates like 31/01/2026, or to 'MDY' for dates like 01/31/2026.")
	}
	if len(year) == 4 {
		dst = append(dst, year...)
	} else if s.firstYear == 0 {
		return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "its year does not say which century it is in; set %s", s.name(twoDigitYearStart)).
			Hint("Set it to the earliest year that two digits can stand for, such as 1970.")
	} else {
		short, _ := strconv.Atoi(string(year))
		dst = strconv.AppendInt(dst, int64(s.firstYear+(short-s.firstYear%100+100)%100), 10)
	}
	dst = append(append(append(append(dst, '-'), month...), '-'), day...)
	if _, err := types.ParseDate(dst); err != nil {
		return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "there is no such date when %s is '%s'", s.name(dateOrder), s.order)
	}
	return append(dst, rest...), nil
}

// cutDatePart takes a separator and then digits, or with named, letters.
func cutDatePart(text []byte) (part, rest []byte, named bool) {
	if rest = bytes.TrimLeft(text, "/.- "); len(rest) == len(text) || len(text)-len(rest) > 2 {
		return nil, text, false
	}
	i := 0
	for i < len(rest) && rest[i]|0x20-'a' < 26 {
		i++
	}
	if i > 0 {
		return rest[:i], rest[i:], true
	}
	part, rest = cutDigits(rest)
	return part, rest, false
}
