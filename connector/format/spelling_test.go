package format_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

var (
	money = types.DecimalOf(12, 2)
	date  = types.Of(types.Date)
	stamp = types.Of(types.Timestamp)
)

// spellings has options as key=value|key=value, and after "!" a part of an error.
var spellings = []struct {
	options    string
	typ        types.Type
	text, want string
}{
	{"", money, " 1234.5\u00a0", "1234.50"},
	{"", money, "1.2345E+3", "1234.50"},
	{"", money, "\u22125.25", "-5.25"},
	{"", money, "(5.25)", "-5.25"},
	{"", money, "5.25-", "-5.25"},
	{"", money, "(-5)", "!invalid input syntax"},
	{"", money, "12 kg", "!invalid input syntax"},
	{"", money, "12,5", "!only with 'csv.decimal-separator' = ','"},
	{"", money, "1,234", "!'csv.thousands-separator' = ',', or else 'csv.decimal-separator' = ','"},
	{"", money, "1.234,5", "!'csv.thousands-separator' = '.' and 'csv.decimal-separator' = ','"},
	{"", money, "1'234", "!'csv.thousands-separator' = ''''"},
	{"", Float8, "NaN", "NaN"},
	{"", types.Of(types.Numeric), "1.500", "1.500"},
	{"", Int4, "12.0", "12"},
	{"", Int4, "1.2e3", "1200"},
	{"", Int4, "12.5", "!not a whole number"},
	{"", Int2, "4e4", "!out of range"},
	{"", Int4, "15.000", "!may part thousands"},
	{"decimal-separator=.", Int4, "15.000", "15"},
	{"thousands-separator=.", Int4, "15.000", "15000"},
	{"thousands-separator=.", money, "-1.234.567,8", "-1234567.80"},
	{"thousands-separator=.", money, "12.5", "!'csv.decimal-separator' = '.'"},
	{"thousands-separator=.", money, "0.125", "!'csv.decimal-separator' = '.'"},
	{"thousands-separator=,", money, "12,34,567.8", "1234567.80"},
	{"thousands-separator=,", money, "1,23", "!'csv.decimal-separator' = ','"},
	{"thousands-separator= |decimal-separator=,", money, "1\u202f234,5", "1234.50"},
	{"decimal-separator=,", money, "1.234", "!only with"},

	{"", date, "2026/01/31", "2026-01-31"},
	{"", date, "31 Jan 2026", "2026-01-31"},
	{"", date, "20260131", "2026-01-31"},
	{"", date, "31/01/2026", "!set 'csv.date-order'"},
	{"", date, "46053", "!set 'csv.spreadsheet-dates'"},
	{"", stamp, "1769853600", "!set 'csv.timestamp-unit'"},
	{"", stamp, "2026-01-31T10:00:00+02:00", "2026-01-31 08:00:00"},
	{"date-order=dmy", date, "03.04.2026", "2026-04-03"},
	{"date-order=DMY", date, "2026-03-04", "2026-03-04"},
	{"date-order=MDY", stamp, "3/4/2026 1:05 PM", "2026-03-04 13:05:00"},
	{"date-order=MDY", date, "31/01/2026", "!no such date when 'csv.date-order' is 'MDY'"},
	{"date-order=MDY", date, "3/4/26", "!set 'csv.two-digit-year-start'"},
	{"date-order=MDY|two-digit-year-start=1950", date, "3/4/49", "2049-03-04"},
	{"date-order=DMY|two-digit-year-start=1950", date, "4-Mar-50", "1950-03-04"},
	{"date-order=YMD|two-digit-year-start=2000", date, "26/03/04", "2026-03-04"},
	{"spreadsheet-dates=1900", date, "46023", "2026-01-01"},
	{"spreadsheet-dates=1904", date, "44561", "2026-01-01"},
	{"spreadsheet-dates=1900|decimal-separator=,", stamp, "46023,4270833333", "2026-01-01 10:15:00"},
	{"spreadsheet-dates=1900", date, "60", "!outside March 1900"},
	{"timestamp-unit=s", stamp, "-0.25", "1969-12-31 23:59:59.75"},
	{"timestamp-unit=s", stamp, "1769853600000", "!outside the years"},
}

func spelling(options string) (*format.Spelling, error) {
	opts := connector.Options{}
	for option := range strings.SplitSeq(options, "|") {
		key, value, _ := strings.Cut(option, "=")
		opts[key] = value
	}
	return format.NewSpelling("csv", opts)
}

func TestASpellingIsReadOrNamesItsOption(t *testing.T) {
	for _, c := range spellings {
		s, err := spelling(c.options)
		require.NoError(t, err)
		b := &vector.Batch{Len: 1}
		err = s.Append(b.AddColumn(c.typ), []byte(c.text))
		if cause, refused := strings.CutPrefix(c.want, "!"); refused {
			assert.ErrorContains(t, err, cause, c.text)
		} else if assert.NoError(t, err, c.text) {
			assert.Equal(t, []string{c.want}, Rows(b), c.text)
		}
	}
	_, err := spelling("decimal-separator=,|thousands-separator=,")
	assert.ErrorContains(t, err, "must differ")
	_, err = spelling("two-digit-year-start=70")
	assert.ErrorContains(t, err, "invalid value '70'")
}

// FuzzSpelling checks that no option-free reading differs from Postgres's.
func FuzzSpelling(f *testing.F) {
	for i, c := range spellings {
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		c := spellings[int(i)%len(spellings)]
		s, err := spelling(c.options)
		require.NoError(t, err)
		v := vector.New(c.typ)
		if s.Append(v, []byte(text)) != nil {
			require.Zero(t, v.Len())
			return
		}
		require.Equal(t, 1, v.Len())
		typ := c.typ
		if typ.IsTimestamp() {
			typ.Kind = types.Timestamptz
		}
		if want, err := types.Parse(typ, []byte(text)); err == nil && c.options == "" {
			require.Equal(t, string(types.AppendText(nil, typ, want)), string(types.AppendText(nil, typ, v.Value(0))))
		}
	})
}
