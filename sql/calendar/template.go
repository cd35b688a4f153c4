package calendar

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// part is what a keyword of a template stands for.
type part uint8

const (
	literal part = iota
	separator
	hour24
	hour12
	minute
	second
	fraction
	daySeconds
	meridiem
	era
	year
	groupedYear
	isoYear
	century
	quarter
	month
	monthName
	romanMonth
	dayName
	day
	yearDay
	isoYearDay
	weekDay
	isoWeekDay
	monthWeek
	yearWeek
	isoYearWeek
	julian
	zoneName
	zoneHours
	zoneMinutes
	zoneOffset
)

// piece is a keyword of a template, or a character that stands for itself.
type piece struct {
	part part
	// text is as written. A name takes its letter case from it.
	text string
	// width is how many digits or letters the value is padded to.
	width int
	// unpadded is set by FM. ordinal is TH or th, if that follows.
	unpadded bool
	ordinal  string
}

func (p piece) isNumber() bool {
	return p.part > separator && !slices.Contains([]part{meridiem, era, monthName, romanMonth, dayName, zoneName, zoneHours, zoneOffset}, p.part)
}

// Template is a format of to_char, to_timestamp or to_date. It never changes.
type Template struct {
	pieces []piece
	// exact is set by FX, and stops a reader from skipping spaces.
	exact bool
}

// keywords has each spelling, the longest first.
var keywords = func() (list []piece) {
	for _, p := range []piece{
		{part: hour24, text: "HH24", width: 2}, {part: hour12, text: "HH12 HH", width: 2}, {part: minute, text: "MI", width: 2}, {part: second, text: "SS", width: 2},
		{part: fraction, text: "FF1", width: 1}, {part: fraction, text: "FF2", width: 2}, {part: fraction, text: "FF3 MS", width: 3},
		{part: fraction, text: "FF4", width: 4}, {part: fraction, text: "FF5", width: 5}, {part: fraction, text: "FF6 US", width: 6},
		{part: daySeconds, text: "SSSSS SSSS"}, {part: meridiem, text: "AM PM A.M. P.M."}, {part: era, text: "AD BC A.D. B.C."},
		{part: year, text: "YYYY", width: 4}, {part: year, text: "YYY", width: 3}, {part: year, text: "YY", width: 2}, {part: year, text: "Y", width: 1},
		{part: isoYear, text: "IYYY", width: 4}, {part: isoYear, text: "IYY", width: 3}, {part: isoYear, text: "IY", width: 2}, {part: isoYear, text: "I", width: 1},
		{part: groupedYear, text: "Y,YYY"}, {part: century, text: "CC", width: 2}, {part: quarter, text: "Q", width: 1}, {part: month, text: "MM", width: 2},
		{part: monthName, text: "MONTH Month", width: 9}, {part: monthName, text: "MON Mon", width: 3}, {part: romanMonth, text: "RM", width: 4},
		{part: dayName, text: "DAY Day", width: 9}, {part: dayName, text: "DY Dy", width: 3}, {part: day, text: "DD", width: 2},
		{part: yearDay, text: "DDD", width: 3}, {part: isoYearDay, text: "IDDD", width: 3}, {part: weekDay, text: "D", width: 1}, {part: isoWeekDay, text: "ID", width: 1},
		{part: monthWeek, text: "W", width: 1}, {part: yearWeek, text: "WW", width: 2}, {part: isoYearWeek, text: "IW", width: 2}, {part: julian, text: "J"},
		{part: zoneName, text: "TZ"}, {part: zoneHours, text: "TZH", width: 2}, {part: zoneMinutes, text: "TZM", width: 2}, {part: zoneOffset, text: "OF"},
	} {
		for p.text = range strings.FieldsSeq(p.text + " " + strings.ToLower(p.text)) {
			list = append(list, p)
		}
	}
	slices.SortStableFunc(list, func(a, b piece) int { return len(b.text) - len(a.text) })
	return list
}()

// cutModifier takes a modifier such as FM, in capitals or in small letters, from the start of s.
func cutModifier(s *string, upper string) (written string) {
	if strings.HasPrefix(*s, upper) || strings.HasPrefix(*s, strings.ToLower(upper)) {
		written, *s = (*s)[:len(upper)], (*s)[len(upper):]
	}
	return written
}

func cutCharacter(s *string) (char string) {
	_, width := utf8.DecodeRuneInString(*s)
	char, *s = (*s)[:width], (*s)[width:]
	return char
}

// CutLiteral takes the next text of a template that stands for itself: one
// character, or all that is in double quotes.
func CutLiteral(s *string) (text string) {
	if strings.HasPrefix(*s, `\"`) {
		cutCharacter(s)
		return cutCharacter(s)
	}
	if text = cutCharacter(s); text != `"` {
		return text
	}
	var quoted strings.Builder
	for char := cutCharacter(s); char != "" && char != `"`; char = cutCharacter(s) {
		if char == `\` && *s != "" {
			char = cutCharacter(s)
		}
		quoted.WriteString(char)
	}
	return quoted.String()
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
}

// NewTemplate reads a template. Any text is one.
func NewTemplate(s string) *Template {
	t := new(Template)
	for s != "" {
		unpadded := cutModifier(&s, "FM") != ""
		translated := !unpadded && cutModifier(&s, "TM") != ""
		if cutModifier(&s, "FX") != "" {
			t.exact = true
			continue
		}
		if i := slices.IndexFunc(keywords, func(p piece) bool { return strings.HasPrefix(s, p.text) }); i >= 0 {
			p := keywords[i]
			s = s[len(p.text):]
			p.unpadded, p.ordinal = unpadded || translated && (p.part == monthName || p.part == dayName), cutModifier(&s, "TH")
			t.pieces = append(t.pieces, p)
			continue
		}
		kind := literal
		if s != "" && s[0] != '"' && isSeparator(s[0]) {
			kind = separator
		}
		for text := CutLiteral(&s); text != ""; {
			t.pieces = append(t.pieces, piece{part: kind, text: cutCharacter(&text)})
		}
	}
	return t
}
