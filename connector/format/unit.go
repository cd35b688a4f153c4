package format

import "github.com/asofdb/asof/sql/types"

// Unit is what a number counts when it stands for a date, a time or a length
// of time. Its value is its length in nanoseconds.
type Unit int64

// The units.
const (
	Nanoseconds  Unit = 1
	Microseconds Unit = 1e3
	Milliseconds Unit = 1e6
	Seconds      Unit = 1e9
	Days         Unit = 86400e9
)

func (u Unit) String() string {
	return map[Unit]string{
		Nanoseconds: "nanoseconds", Microseconds: "microseconds", Milliseconds: "milliseconds", Seconds: "seconds", Days: "days",
	}[u]
}

// Micros converts n of u to microseconds. It fails if that many from the start
// of 1970 is outside the years 1 to 9999.
func (u Unit) Micros(n int64) (micros int64, ok bool) {
	if u == Nanoseconds {
		micros = n / 1000
		return micros + n%1000/500, true
	}
	// The estimate keeps the product from overflowing.
	factor := int64(u) / 1000
	if estimate := float64(n) * float64(factor); estimate < -1e18 || estimate > 1e18 {
		return 0, false
	}
	micros = n * factor
	return micros, micros >= types.MinTimestamp && micros <= types.MaxTimestamp
}

// Value returns what n of u stands for as a Time, counted from midnight, or as
// a Date or a timestamp, counted from the start of 1970. It fails outside t's range.
func (u Unit) Value(t types.Type, n int64) (x int64, ok bool) {
	micros, ok := u.Micros(n)
	switch t.Kind {
	case types.Date:
		date, _ := types.SplitTimestamp(micros)
		return date, ok
	case types.Time:
		return types.RoundMicros(micros, t.Scale), ok && micros >= 0 && micros <= types.MicrosPerDay
	}
	return types.RoundTimestamp(micros, t.Scale), ok
}
