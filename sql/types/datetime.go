package types

import "encoding/binary"

// ParseTimestamp reads a Timestamp, or with zoned a Timestamptz, to the
// microsecond. As in Postgres, a Timestamp ignores a zone in the text. Nothing is
// allocated unless the text is wrong or names a place.
func ParseTimestamp(text []byte, zoned bool) (micros int64, err error) {
	if len(text) >= 19 && (text[10] == 'T' || text[10] == ' ') {
		date, isDate := isoDate(text)
		clock, rest, isClock := isoClock(text[11:])
		if isDate && isClock && (len(rest) == 0 || len(rest) == 1 && rest[0] == 'Z') {
			return date*MicrosPerDay + clock, nil
		}
		if isDate && isClock && len(rest) > 0 {
			s := datetimeScanner{rest: rest}
			offset := s.offset()
			if micros = date*MicrosPerDay + clock; zoned {
				micros -= offset
			}
			if s.fault == noFault && len(s.rest) == 0 && micros >= MinTimestamp && micros <= MaxTimestamp {
				return micros, nil
			}
		}
	}
	kind := Timestamp
	if zoned {
		kind = Timestamptz
	}
	return scanDatetime(text, kind)
}

// ParseDate reads a Date.
func ParseDate(text []byte) (int64, error) {
	if len(text) == 10 {
		if date, ok := isoDate(text); ok {
			return date, nil
		}
	}
	return scanDatetime(text, Date)
}

// ParseTime reads a Time, to the microsecond.
func ParseTime(text []byte) (int64, error) {
	if len(text) >= 8 {
		if clock, rest, ok := isoClock(text); ok && len(rest) == 0 {
			return clock, nil
		}
	}
	return scanDatetime(text, Time)
}

// isoDate reads a valid YYYY-MM-DD from the first ten bytes of b.
func isoDate(b []byte) (int64, bool) {
	century, ok := digitPair(b[0], b[1])
	year, month, day, valid := digitPairs(b[2:10], '-')
	year += 100 * century
	if !ok || !valid || year == 0 || uint(month-1) > 11 || day == 0 || day > 28 && day > DaysIn(year, month) {
		return 0, false
	}
	return DateOf(year, month, day), true
}

// isoClock reads HH:MM:SS from the first eight bytes of b, and a fraction after
// them, unless that rounds up to a whole second.
func isoClock(b []byte) (micros int64, rest []byte, ok bool) {
	hour, minute, second, ok := digitPairs(b, ':')
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return 0, nil, false
	}
	micros, rest = int64((hour*60+minute)*60+second)*MicrosPerSecond, b[8:]
	if len(rest) == 0 || rest[0] != '.' {
		return micros, rest, true
	}
	fraction, n := leadingDigits(rest[1:], 0)
	if n > 6 {
		fraction = fractionMicros(rest[1 : 1+n])
		return micros + fraction, rest[1+n:], fraction < MicrosPerSecond
	}
	return micros + fraction*Pow10(int32(6-n)), rest[1+n:], true
}

func digitPair(tens, ones byte) (int, bool) {
	return int(tens-'0')*10 + int(ones-'0'), isDigit(tens) && isDigit(ones)
}

// digitPairs reads eight bytes as three two-digit numbers with a separator between them.
func digitPairs(b []byte, separator byte) (first, second, third int, ok bool) {
	// After the XOR a digit is its value and a separator is 0. Adding 0x76 to
	// the one and 0x7f to the other sets the top bit of any byte that is more.
	x := binary.LittleEndian.Uint64(b) ^ (0x3030_00_3030_00_3030 | uint64(separator)*0x01_0000_01_0000)
	ok = (x|(x+0x7676_7f_7676_7f_7676))&0x8080_80_8080_80_8080 == 0
	x = x*10 + x>>8
	return int(byte(x)), int(byte(x >> 24)), int(byte(x >> 48)), ok
}
