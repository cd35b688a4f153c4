package scan

import "math/bits"

func (s *Scanner) number(i int) int {
	b := s.Buf
	if b[i] == '-' {
		i++
	}
	if b[i] == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if b[i] == '.' {
		i = s.digits(i + 1)
	}
	if b[i]|0x20 == 'e' {
		if i++; b[i] == '+' || b[i] == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *Scanner) digits(start int) int {
	for i := start; ; i += 8 {
		if n := leadingDigits(Word(s.Buf, i)); n < 8 {
			if i+n == start {
				return s.Expected(start, "a digit")
			}
			return i + n
		}
	}
}

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// leadingDigits counts the digits at the start of w. A carry or a borrow only
// starts at a byte that is no digit, and so spoils only the bytes after it.
func leadingDigits(w uint64) int {
	return bits.TrailingZeros64(((w+(0x7f-'9')*ones)|(w-'0'*ones))&highs) >> 3
}

// digitsValue returns the number that the first n bytes of w spell, up to 8 digits.
func digitsValue(w uint64, n int) int64 {
	half := uint(32-4*n) & 63
	w = w << half << half & (0x0f * ones)
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32)
}

var powersOfTen = [19]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Int reads a number at i that is written as a whole one of up to 18 digits.
// For anything else it returns an end of 0, and records no fault.
func Int(b []byte, i int) (x int64, end int) {
	negative := b[i] == '-'
	if negative {
		i++
	}
	end = i
	for n := 8; n == 8 && end-i <= 16; end += n {
		w := Word(b, end)
		n = leadingDigits(w)
		x = x*powersOfTen[n] + digitsValue(w, n)
	}
	if uint(end-i-1) >= 18 || b[i] == '0' && end > i+1 {
		return 0, 0
	}
	if c := b[end]; c == '.' || c|0x20 == 'e' {
		return 0, 0
	}
	if negative {
		x = -x
	}
	return x, end
}

// Int is the function Int for a value that a Scanner returned. It may fail for any other.
func (v Value) Int() (x int64, ok bool) {
	if v.Kind != Number || cap(v.Text)-len(v.Text) < padding {
		return 0, false
	}
	x, end := Int(v.Text[:cap(v.Text)], 0)
	return x, end == len(v.Text)
}
