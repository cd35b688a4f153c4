package types

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Input and output are compared with Postgres's in exec/expr/testdata.

func TestTheCalendarAgreesWithGoOnEveryDay(t *testing.T) {
	for date := int64(MinDate); date <= MaxDate; date++ {
		y, m, d := time.Unix(date*86400, 0).UTC().Date()
		year, month, day := SplitDate(date)
		if year != y || month != int(m) || day != d || DateOf(y, int(m), d) != date || d > DaysIn(y, int(m)) {
			require.Failf(t, "wrong date", "day %d is %d-%d-%d", date, y, m, d)
		}
	}
	assert.Equal(t, "0001-01-01 00:00:00", string(AppendTimestamp(nil, MinTimestamp)))
	assert.Equal(t, "9999-12-31 23:59:59.999999", string(AppendTimestamp(nil, MaxTimestamp)))
}

func TestTimestampsAgreeWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64Range(MinTimestamp+MicrosPerDay, MaxTimestamp-MicrosPerDay).Draw(t, "micros")
		moment := time.UnixMicro(micros).UTC()
		require.Equal(t, moment.Format("2006-01-02 15:04:05.999999"), string(AppendTimestamp(nil, micros)))
		zone := time.FixedZone("", 60*rapid.IntRange(-900, 900).Draw(t, "offset"))
		got, err := ParseTimestamp(moment.In(zone).AppendFormat(nil, time.RFC3339Nano), true)
		require.NoError(t, err)
		require.Equal(t, micros, got)
	})
}

func TestTheFastTimestampPathAgreesWithTheGeneralOne(t *testing.T) {
	for _, valid := range []string{"2024-02-29T23:59:59.123456+05:30", "0001-01-01 00:00:00Z", "9999-12-31 23:59:59.99999949"} {
		for i := range len(valid) {
			for c := range 256 {
				changed := []byte(valid)
				changed[i] = byte(c)
				for _, text := range [][]byte{changed, changed[:i+1]} {
					want, wantErr := scanDatetime(text, Timestamptz)
					got, err := ParseTimestamp(text, true)
					if got != want || (err == nil) != (wantErr == nil) {
						require.Failf(t, "paths differ", "%q: %d, %v against %d, %v", text, got, err, want, wantErr)
					}
				}
			}
		}
	}
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.IntRange(1, MaxPrecision).Draw(t, "precision")
		scale := rapid.IntRange(0, precision).Draw(t, "scale")
		text := rapid.StringMatching(`-?[0459]{1,30}(\.[0459]{1,30})?(e-?[0-9])?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(scale) // rounds halves away from zero
		if strings.Trim(want, "-0.") == "" {
			want = strings.TrimPrefix(want, "-")
		}
		whole, _, _ := strings.Cut(strings.TrimLeft(want, "-0"), ".")

		numeric, err := AppendNumeric(nil, []byte(text))
		require.NoError(t, err)
		unscaled, ownScale := Unscaled(numeric)
		decimal := DecimalOf(precision, scale)
		built, buildErr := FromUnscaled(decimal, unscaled, ownScale)
		parsed, err := Parse(decimal, []byte(text))
		if len(whole) > precision-scale {
			require.ErrorContains(t, err, "numeric field overflow")
			require.ErrorContains(t, buildErr, "numeric field overflow")
			return
		}
		require.NoError(t, err)
		require.Equal(t, want, string(AppendText(nil, decimal, parsed)))
		require.Equal(t, parsed, built)
		rounded, _ := new(big.Rat).SetString(want)
		require.Equal(t, exact.Cmp(rounded), CompareNumeric(numeric, []byte(want)))
	})
}

func TestFromUnscaledBoundsItsWork(t *testing.T) {
	v, err := FromUnscaled(Of(Numeric), big.NewInt(-12), -2)
	require.NoError(t, err)
	assert.Equal(t, "-1200", string(v.Bytes))
	for _, scale := range []int32{1 << 30, -1 << 30} {
		_, err = FromUnscaled(DecimalOf(10, 2), big.NewInt(1), scale)
		assert.ErrorIs(t, err, ErrNumericOverflow)
	}
}

func TestAnyInputGivesAValueThatReadsBackOrAnError(t *testing.T) {
	pieces := strings.Split("0|1|9|12|2026|99999999999999999999|-|+|.|:|/| |e|T|Z|P|D|day|ago|jan|pm|nan|inf|\\|\\x|\xff|\x00|2026-01-31|10:00", "|")
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), 30, 30).Draw(t, "inputs") {
			text := strings.Join(parts, "")
			for k := Bool; k <= Interval; k++ {
				typ := Of(k)
				if k == Decimal {
					typ = DecimalOf(10, 2)
				}
				v, err := Parse(typ, []byte(text))
				if err != nil {
					require.Equal(t, "22", string(sqlerr.From(err).Code[:2]), "%s %q", typ, text)
					require.NoError(t, CheckText([]byte(err.Error())))
					continue
				}
				again, err := Parse(typ, AppendText(nil, typ, v))
				require.NoError(t, err, "%s %q", typ, text)
				require.Zero(t, Compare(typ, v, again), "%s %q", typ, text)
			}
		}
	})
}

func TestTextMustBeUTF8WithNoNUL(t *testing.T) {
	for text, culprit := range map[string]string{"a\xffb": "0xff", "\uFFFD\x00": "0x00", "é\xc3": "0xc3"} {
		_, err := Parse(Of(Text), []byte(text))
		require.ErrorContains(t, err, culprit)
		assert.Equal(t, sqlerr.CharacterNotInRepertoire, sqlerr.From(err).Code)
	}
}

func TestWireDescriptions(t *testing.T) {
	for typ, want := range map[Type][3]int{
		Of(Int4):                      {23, 4, -1},
		DecimalOf(12, 2):              {1700, -1, 786438},
		Of(Numeric):                   {1700, -1, -1},
		{Kind: Text, Precision: 10}:   {1043, -1, 14},
		{Kind: Timestamptz, Scale: 3}: {1184, 8, 3},
		{Kind: Timestamp, Scale: 9}:   {1114, 8, -1},
	} {
		assert.Equal(t, want, [3]int{int(typ.OID()), int(typ.Size()), int(typ.Modifier())}, typ)
	}
}

var (
	scratch = make([]byte, 0, 64)
	// hot has what a codec does for each value.
	hot = map[string]func(){
		"ParseTimestamp":        func() { _, _ = ParseTimestamp([]byte("2026-01-31 10:00:00.123"), false) },
		"ParseTimestamp/offset": func() { _, _ = ParseTimestamp([]byte("2026-01-31T10:00:00.123+02:00"), true) },
		"ParseTimestamp/nanos":  func() { _, _ = ParseTimestamp([]byte("2026-01-31T10:00:00.123456789Z"), true) },
		"ParseDate":             func() { _, _ = ParseDate([]byte("2026-01-31")) },
		"ParseTime":             func() { _, _ = ParseTime([]byte("10:00:00.5")) },
		"ParseNarrowDecimal":    func() { _, _ = ParseNarrowDecimal([]byte("1234.56"), DecimalOf(12, 2)) },
		"ParseWideDecimal":      func() { _, _ = ParseWideDecimal([]byte("-1.234567e20"), DecimalOf(38, 10)) },
		"AppendTimestamp":       func() { AppendTimestamp(scratch, 1769853600123000) },
		"AppendNarrowDecimal":   func() { AppendNarrowDecimal(scratch, 123456, 2) },
		"AppendWideDecimal":     func() { AppendWideDecimal(scratch, WidePow10(37), 10) },
	}
)

func TestHotPathsDoNotAllocate(t *testing.T) {
	for name, run := range hot {
		assert.Zero(t, testing.AllocsPerRun(10, run), name)
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for name, run := range hot {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}
