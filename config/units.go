package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
)

// unit is a multiplier and its names. The first name is the one that is written.
type unit struct {
	factor int64
	names  []string
}

// Both lists run from the largest unit to the smallest. The empty name is the
// unit of a bare number.
var (
	durationUnits = []unit{
		{int64(24 * time.Hour), []string{"d", "day", "days"}},
		{int64(time.Hour), []string{"h", "hour", "hours"}},
		{int64(time.Minute), []string{"min", "m", "minute", "minutes"}},
		{int64(time.Second), []string{"s", "sec", "secs", "second", "seconds"}},
		{int64(time.Millisecond), []string{"ms", "", "milli", "millis", "millisecond", "milliseconds"}},
		{int64(time.Microsecond), []string{"µs", "us", "micro", "micros", "microsecond", "microseconds"}},
		{1, []string{"ns", "nano", "nanos", "nanosecond", "nanoseconds"}},
	}
	sizeUnits = []unit{
		{1 << 40, []string{"TB", "t", "TiB", "tebibytes"}},
		{1 << 30, []string{"GB", "g", "GiB", "gibibytes"}},
		{1 << 20, []string{"MB", "m", "MiB", "mebibytes"}},
		{1 << 10, []string{"KB", "k", "KiB", "kibibytes"}},
		{1, []string{"B", "", "bytes"}},
	}
)

// ParseDuration reads a whole number and a unit, such as "5 s", "100ms" or
// "1 d". A bare number is milliseconds.
func ParseDuration(text string) (time.Duration, error) {
	n, err := parseUnits(text, durationUnits, "duration", "Write a whole number and one of ms, s, min, h or d, such as '5 s'.")
	return time.Duration(n), err
}

// ParseSize reads a whole number and a unit, such as "20 KB". A KB is 1024
// bytes, and a bare number is bytes.
func ParseSize(text string) (int64, error) {
	return parseUnits(text, sizeUnits, "size", "Write a whole number and one of B, KB, MB, GB or TB, such as '20 KB'.")
}

// FormatDuration writes d in the largest unit that holds it exactly.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0 s"
	}
	return formatUnits(int64(d), durationUnits)
}

// FormatSize writes a number of bytes in the largest unit that holds it exactly.
func FormatSize(bytes int64) string { return formatUnits(bytes, sizeUnits) }

func parseUnits(text string, units []unit, what, hint string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	rest := strings.TrimLeft(trimmed, "0123456789")
	digits, name := trimmed[:len(trimmed)-len(rest)], strings.TrimSpace(rest)
	i := slices.IndexFunc(units, func(u unit) bool {
		return slices.ContainsFunc(u.names, func(n string) bool { return strings.EqualFold(n, name) })
	})
	if digits == "" || i < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is not a %s", text, what).Hint("%s", hint)
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n > math.MaxInt64/units[i].factor {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is too large a %s", text, what)
	}
	return n * units[i].factor, nil
}

func formatUnits(n int64, units []unit) string {
	i := slices.IndexFunc(units, func(u unit) bool { return u.factor == 1 || n != 0 && n%u.factor == 0 })
	return fmt.Sprintf("%d %s", n/units[i].factor, units[i].names[0])
}
