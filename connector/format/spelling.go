package format

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	decimalSeparator   = connector.Option{Key: "decimal-separator", Values: []string{".", ","}}
	thousandsSeparator = connector.Option{Key: "thousands-separator", Values: []string{",", ".", " ", "'"}}
	dateOrder          = connector.Option{Key: "date-order", Values: []string{"DMY", "MDY", "YMD"}}
	twoDigitYearStart  = connector.Option{Key: "two-digit-year-start"}
	spreadsheetDates   = connector.Option{Key: "spreadsheet-dates", Values: []string{"1900", "1904"}}

	// TimestampUnit says what a number in a timestamp column counts. A Spelling
	// follows it, but a format lists it apart from SpellingOptions.
	TimestampUnit = connector.Option{Key: "timestamp-unit", Values: []string{"s", "ms", "us", "ns"}}

	// SpellingOptions is for every format that reads numbers and dates from text.
	SpellingOptions = []connector.Option{decimalSeparator, thousandsSeparator, dateOrder, twoDigitYearStart, spreadsheetDates}
)

// Spelling reads numbers, dates and timestamps as people write them. It reads
// what can mean only one thing, and refuses the rest with the option that would
// settle it. It is safe for concurrent use.
type Spelling struct {
	format             string
	decimal, thousands byte // 0 if not said
	doubtPoints        bool
	order              string
	firstYear          int
	dayZero            int64 // the date that a spreadsheet counts from, or 0
	unit               Unit
}

// NewSpelling reads SpellingOptions and TimestampUnit from the options of the named format.
func NewSpelling(format string, opts connector.Options) (*Spelling, error) {
	s := &Spelling{
		format: format, order: dateOrder.Get(opts),
		decimal: (decimalSeparator.Get(opts) + "\x00")[0], thousands: (thousandsSeparator.Get(opts) + "\x00")[0],
		dayZero: map[string]int64{"1900": types.DateOf(1899, 12, 30), "1904": types.DateOf(1904, 1, 1)}[spreadsheetDates.Get(opts)],
		unit:    map[string]Unit{"s": Seconds, "ms": Milliseconds, "us": Microseconds, "ns": Nanoseconds}[TimestampUnit.Get(opts)],
	}
	switch s.thousands {
	case '.':
		s.decimal = cmp.Or(s.decimal, ',')
	case ',':
		s.decimal = cmp.Or(s.decimal, '.')
	}
	if s.thousands != 0 && s.thousands == s.decimal {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s and %s must differ", s.name(decimalSeparator), s.name(thousandsSeparator))
	}
	if text, ok := opts[twoDigitYearStart.Key]; ok {
		if s.firstYear, _ = strconv.Atoi(text); s.firstYear < 1000 || s.firstYear > 9900 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value '%s' for option %s", text, s.name(twoDigitYearStart)).
				Hint("Give the earliest year that two digits can stand for, such as 1970.")
		}
	}
	return s, nil
}

func (s *Spelling) name(o connector.Option) string { return "'" + s.format + "." + o.Key + "'" }

// DoubtingPoints returns a copy of s for text that may come from where a point
// parts thousands. Unless an option settles it, the copy refuses 1.234.
func (s *Spelling) DoubtingPoints() *Spelling {
	c := *s
	c.doubtPoints = true
	return &c
}

// DecimalSeparator returns the character before the fraction of a number.
func (s *Spelling) DecimalSeparator() byte { return cmp.Or(s.decimal, '.') }

// ReadsPoints reports whether digits with one point among them are always just that decimal.
func (s *Spelling) ReadsPoints() bool { return s.decimal == '.' || s.decimal == 0 && !s.doubtPoints }

// Spelled reports whether a Spelling reads values of type t.
func Spelled(t types.Type) bool {
	switch t.Kind {
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Decimal, types.Numeric,
		types.Date, types.Timestamp, types.Timestamptz:
		return true
	}
	return false
}

// Append adds the value of text to v, whose type is Spelled. A timestamp with an
// offset is moved to UTC, for both kinds. On an error nothing is added.
func (s *Spelling) Append(v *vector.Vector, text []byte) error {
	text = bytes.TrimSpace(text)
	if t := v.Type; t.Kind == types.Date || t.IsTimestamp() {
		x, err := s.datetime(t, text)
		if err == nil {
			v.Ints = append(v.Ints, x)
		}
		return err
	}
	return s.appendNumber(v, text)
}

// cutDigits splits text after the digits at its start.
func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}
