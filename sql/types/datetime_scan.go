package types

import (
	"bytes"
	"math"
	"slices"

	"github.com/asofdb/asof/sql/sqlerr"
)

type datetimeFault uint8

const (
	noFault datetimeFault = iota
	badSyntax
	badField
	badYear
	badOffset
	badZone
	ambiguous
)

// datetimeScanner reads the less common spellings of dates and times. It keeps
// its first fault, and what it returns after one means nothing.
type datetimeScanner struct {
	rest  []byte
	fault datetimeFault
}

// scanDatetime reads [date] [time] [zone] and returns the parts that kind has.
func scanDatetime(text []byte, kind Kind) (int64, error) {
	s := datetimeScanner{rest: trimSpace(text)}
	if _, word := cutSign(s.rest); kind != Time && isWord(word, "infinity") {
		return 0, badYear.error(text, kind)
	}
	if kind != Time && isWord(s.rest, "epoch") {
		return 0, nil
	}
	var date, clock int64
	if digits, rest := cutDigits(s.rest); kind != Time || len(digits) == 4 && bytes.Count(rest, []byte("-")) >= 2 {
		date = s.date()
		s.skipSpace()
	}
	if s.take('t') || kind == Time || isDigit(s.peek()) {
		clock = s.clock()
	}
	offset := s.zone(date*MicrosPerDay + clock)
	s.skipSpace()
	s.require(!s.takeWord("bc"), badYear)
	s.takeWord("ad")
	s.require(len(s.rest) == 0, badSyntax)

	result := date*MicrosPerDay + clock
	switch kind {
	case Date:
		result = date
	case Time:
		result = clock
	case Timestamptz:
		result -= offset
	}
	if result == MaxTimestamp+1 && bytes.Contains(text, []byte("59.999999")) {
		result-- // Like RoundTimestamp, a longer fraction does not round out of 9999.
	}
	s.require(result >= MinTimestamp && result <= MaxTimestamp, badYear)
	if s.fault != noFault {
		return 0, s.fault.error(text, kind)
	}
	return result, nil
}

func (f datetimeFault) error(text []byte, kind Kind) error {
	name, example := "timestamp", "2026-01-31 10:00:00"
	switch kind {
	case Date:
		name, example = "date", "2026-01-31"
	case Time:
		name, example = "time", "10:00:00"
	case Timestamptz:
		name = kind.String()
	}
	switch f {
	case badField:
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %s", quote(text))
	case badYear:
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range: %s", name, quote(text)).
			Hint("Dates and timestamps cover the years 1 to 9999.")
	case badOffset:
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: %s", quote(text))
	case badZone:
		return sqlerr.New(sqlerr.InvalidParameterValue, "time zone not recognized in %s", quote(text)).
			Hint("Write an offset such as +02:00, or a name such as Europe/Berlin.")
	case ambiguous:
		return errSyntax(sqlerr.InvalidDatetimeFormat, name, text).
			Hint("The order of day, month and year is ambiguous. Write the whole year first, as in %s.", example)
	}
	return errSyntax(sqlerr.InvalidDatetimeFormat, name, text).Hint("Write it like %s.", example)
}

func (s *datetimeScanner) require(ok bool, fault datetimeFault) {
	if !ok && s.fault == noFault {
		s.fault = fault
	}
}

func (s *datetimeScanner) peek() byte {
	if len(s.rest) == 0 {
		return 0
	}
	return lower(s.rest[0])
}

func (s *datetimeScanner) skip(n int) { s.rest = s.rest[n:] }

func (s *datetimeScanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.skip(1)
	return true
}

func (s *datetimeScanner) takeWord(word string) bool {
	letters, _ := cutWhile(s.rest, isLetter)
	if !isWord(letters, word) {
		return false
	}
	s.skip(len(word))
	return true
}

func (s *datetimeScanner) skipSpace() {
	for isSpace(s.peek()) || s.peek() == ',' {
		s.skip(1)
	}
}

// number reads digits, and says how many there were.
func (s *datetimeScanner) number() (value, width int) {
	for ; isDigit(s.peek()); width++ {
		value = min(value*10+int(s.peek()-'0'), math.MaxInt32)
		s.skip(1)
	}
	s.require(width > 0, badSyntax)
	return value, width
}

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdayNames = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

// name reads one of names or its first three letters, and returns its place from 1, or 0.
func (s *datetimeScanner) name(names []string) int {
	return 1 + slices.IndexFunc(names, func(name string) bool { return s.takeWord(name) || s.takeWord(name[:3]) })
}

// dateSeparator steps over what lies between two parts of a date.
func (s *datetimeScanner) dateSeparator() {
	if !s.take('-') && !s.take('/') && !s.take('.') {
		s.skipSpace()
	}
}

func (s *datetimeScanner) date() int64 {
	if s.name(weekdayNames) > 0 {
		s.skipSpace()
	}
	var year, day, width int
	month := s.name(monthNames)
	if month > 0 { // January 31, 2026
		s.dateSeparator()
		day, _ = s.number()
		s.dateSeparator()
		year, width = s.number()
	} else if year, width = s.number(); width == 8 { // 20260131
		year, month, day = year/10000, year/100%100, year%100
	} else {
		s.require(width < 8, badField)
		s.dateSeparator()
		month = s.name(monthNames)
		named := month > 0
		if !named {
			month, _ = s.number()
		}
		s.dateSeparator()
		var lastWidth int
		if day, lastWidth = s.number(); named && width <= 2 { // 31 Jan 2026
			year, day, width = day, year, lastWidth
		}
	}
	s.require(width > 2, ambiguous)
	s.require(year > 0 && month >= 1 && month <= 12 && day >= 1 && day <= DaysIn(year, month), badField)
	s.require(year <= 9999, badYear)
	return DateOf(year, month, day)
}

func (s *datetimeScanner) clock() int64 {
	var minute, second int
	hour, width := s.number()
	switch {
	case s.take(':'):
		if minute, _ = s.number(); s.take(':') {
			second, _ = s.number()
		} else if s.peek() == '.' {
			hour, minute, second = 0, hour, minute
		}
	case width == 6:
		hour, minute, second = hour/10000, hour/100%100, hour%100
	case width == 4:
		hour, minute = hour/100, hour%100
	default:
		s.require(false, badSyntax)
	}
	var fraction int64
	if s.take('.') {
		digits, _ := cutDigits(s.rest)
		s.skip(len(digits))
		fraction = fractionMicros(digits)
	}
	s.skipSpace()
	if pm := s.takeWord("pm"); pm || s.takeWord("am") {
		s.require(hour <= 12, badField)
		if hour %= 12; pm {
			hour += 12
		}
	}
	micros := int64((hour*60+minute)*60+second)*MicrosPerSecond + fraction
	s.require(hour <= 24 && minute <= 59 && second <= 60 && micros <= MicrosPerDay, badField)
	return micros
}

// fractionMicros rounds the fraction of a second through a float, as Postgres does.
func fractionMicros(digits []byte) int64 {
	return int64(math.RoundToEven(fractionOf(digits) * MicrosPerSecond))
}

// fractionOf returns the number that has these digits after its point.
func fractionOf(digits []byte) float64 {
	x, n := leadingDigits(digits[:min(len(digits), 15)], 0)
	return float64(x) / float64(Pow10(int32(n)))
}

// zone reads a time zone, if there is one, and returns how far ahead of UTC it
// is when its clocks show local.
func (s *datetimeScanner) zone(local int64) int64 {
	s.skipSpace()
	if s.peek() == '+' || s.peek() == '-' {
		return s.offset()
	}
	if s.takeWord("z") || s.takeWord("utc") || s.takeWord("gmt") || s.takeWord("zulu") {
		return 0
	}
	name, _ := cutWhile(s.rest, func(c byte) bool {
		return isLetter(c) || isDigit(c) || c == '/' || c == '_' || c == '-' || c == '+'
	})
	if bytes.IndexByte(name, '/') <= 0 || !isLetter(name[0]) {
		return 0
	}
	s.skip(len(name))
	place, ok := FindPlace(string(name))
	if s.require(ok, badZone); !ok {
		return 0
	}
	return OffsetWhenClocksShow(place, local)
}

// offset reads a sign and then HH, HHMM, HH:MM or HH:MM:SS.
func (s *datetimeScanner) offset() int64 {
	negative := s.take('-')
	s.require(negative || s.take('+'), badSyntax)
	var minute, second int
	hour, width := s.number()
	if s.take(':') {
		if minute, _ = s.number(); s.take(':') {
			second, _ = s.number()
		}
	} else if width > 2 {
		hour, minute = hour/100, hour%100
	}
	s.require(hour <= 15 && minute <= 59 && second <= 59, badOffset)
	micros := int64((hour*60+minute)*60+second) * MicrosPerSecond
	if negative {
		return -micros
	}
	return micros
}
