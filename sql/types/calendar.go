package types

// Lengths of time in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// The ends of the years 1 to 9999, which dates and timestamps cover.
const (
	MinDate      = -719162
	MaxDate      = 2932896
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (MaxDate+1)*MicrosPerDay - 1
)

// The calendar's arithmetic counts from 0000-03-01, so that a leap day ends its year.
const daysBefore1970 = 719468

// DateOf returns the Date of a day that exists, in the year 1 or later.
func DateOf(year, month, day int) int64 {
	y, m := uint32(year), uint32(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	return int64(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5) + int64(day) - 1 - daysBefore1970
}

// SplitDate is the reverse of DateOf.
func SplitDate(date int64) (year, month, day int) {
	quarters := 4*uint32(date+daysBefore1970) + 3
	century, inCentury := quarters/146097, quarters%146097|3
	y, inYear := 100*century+inCentury/1461, inCentury%1461/4
	m := (5*inYear + 2) / 153
	d := inYear - (153*m+2)/5 + 1
	if m >= 10 {
		return int(y) + 1, int(m) - 9, int(d)
	}
	return int(y), int(m) + 3, int(d)
}

// DaysIn returns the length of a month.
func DaysIn(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// SplitTimestamp returns the Date and the Time of a timestamp.
func SplitTimestamp(micros int64) (date, clock int64) {
	date, clock = micros/MicrosPerDay, micros%MicrosPerDay
	if clock < 0 {
		return date - 1, clock + MicrosPerDay
	}
	return date, clock
}

// RoundMicros rounds a Time or a timestamp to scale digits after the point. It
// is RoundTimestamp, except that within the first day of 1970, where a value
// may be a Time, halves go up.
func RoundMicros(micros int64, scale int32) int64 {
	if uint64(micros) <= MicrosPerDay {
		return roundFrom(0, micros, scale)
	}
	return RoundTimestamp(micros, scale)
}

// RoundTimestamp rounds to scale digits after the point. As in Postgres, halves
// go away from the start of 2000. It never rounds past MaxTimestamp, so the last
// moment of 9999, which often stands for "no end", stays valid.
func RoundTimestamp(micros int64, scale int32) int64 {
	const year2000 = 10957 * MicrosPerDay
	return roundFrom(year2000, micros, scale)
}

func roundFrom(origin, micros int64, scale int32) int64 {
	if scale >= 6 || scale >= 3 && micros%1000 == 0 {
		return micros
	}
	unit := Pow10(6 - scale)
	if micros < origin {
		return origin - (origin-micros+unit/2)/unit*unit
	}
	rounded := origin + (micros-origin+unit/2)/unit*unit
	if rounded > MaxTimestamp && micros <= MaxTimestamp {
		return rounded - unit
	}
	return rounded
}

// AppendDate appends a Date as 2026-01-31.
func AppendDate(dst []byte, date int64) []byte {
	year, month, day := SplitDate(date)
	dst = append(dst, "0000-00-00"...)
	b := dst[len(dst)-10:]
	putPair(b, uint32(year)/100%100)
	putPair(b[2:], uint32(year)%100)
	putPair(b[5:], uint32(month))
	putPair(b[8:], uint32(day))
	return dst
}

// AppendTime appends a Time as 10:00:00.25, with no zeros at the end of the fraction.
func AppendTime(dst []byte, micros int64) []byte {
	seconds, fraction := uint32(uint64(micros)/MicrosPerSecond), uint32(uint64(micros)%MicrosPerSecond)
	dst = append(dst, "00:00:00"...)
	b := dst[len(dst)-8:]
	putPair(b, seconds/3600%100)
	putPair(b[3:], seconds/60%60)
	putPair(b[6:], seconds%60)
	if fraction == 0 {
		return dst
	}
	dst = append(dst, ".000000"...)
	b = dst[len(dst)-6:]
	putPair(b, fraction/10000)
	putPair(b[2:], fraction/100%100)
	putPair(b[4:], fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// AppendTimestamp appends a timestamp as 2026-01-31 10:00:00.25, with no zone.
func AppendTimestamp(dst []byte, micros int64) []byte {
	date, clock := SplitTimestamp(micros)
	return AppendTime(append(AppendDate(dst, date), ' '), clock)
}

// putPair writes x, which is less than 100, as two digits.
func putPair(b []byte, x uint32) {
	tens := x * 103 >> 10
	b[1], b[0] = '0'+byte(x-10*tens), '0'+byte(tens)
}
