package types

import (
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
)

// ParseNarrowDecimal reads a Decimal of up to 18 digits, rounded to t's scale.
func ParseNarrowDecimal(text []byte, t Type) (int64, error) {
	digits := text
	if len(digits) > 0 && digits[0] == '-' {
		digits = digits[1:]
	}
	if len(digits) <= MaxNarrowPrecision {
		x, whole := leadingDigits(digits, 0)
		end, scale := whole, 0
		if whole < len(digits) && digits[whole] == '.' {
			x, scale = leadingDigits(digits[whole+1:], x)
			end += 1 + scale
		}
		if end == len(digits) && whole > 0 && scale <= int(t.Scale) && whole <= int(t.Precision-t.Scale) {
			if len(digits) < len(text) {
				x = -x
			}
			return x * Pow10(t.Scale-int32(scale)), nil
		}
	}
	w, err := ParseWideDecimal(text, t)
	return int64(w.Lo), err
}

// leadingDigits adds the digits at the start of b to the end of x, and counts them.
func leadingDigits(b []byte, x int64) (int64, int) {
	for i, c := range b {
		if c -= '0'; c > 9 {
			return x, i
		}
		x = x*10 + int64(c)
	}
	return x, len(b)
}

// ParseWideDecimal reads a Decimal of up to 38 digits, rounded to t's scale.
func ParseWideDecimal(text []byte, t Type) (Wide, error) {
	n, ok := scanNumeral(text)
	if !ok {
		if special := parseSpecial(text); special != Finite {
			return Wide{}, errNotFinite(t, special)
		}
		return Wide{}, errSyntax(sqlerr.InvalidTextRepresentation, "numeric", text)
	}
	first, end := n.firstSignificant(), len(n.whole)+n.exponent+int(t.Scale)
	if first == n.len() {
		return Wide{}, nil
	}
	if end-first > int(t.Precision) {
		return Wide{}, DecimalOverflow(t)
	}
	var w Wide
	for i := first; i < end; {
		run := min(end-i, MaxNarrowPrecision)
		var x int64
		for stop := i + run; i < stop; i++ {
			x = x*10 + int64(n.digit(i)-'0')
		}
		w = w.Mul(widePowers[run]).Add(WideOf(x))
	}
	if n.digit(end) >= '5' {
		if w = w.Add(WideOf(1)); !w.Fits(t.Precision) {
			return Wide{}, DecimalOverflow(t)
		}
	}
	if n.negative {
		w = w.Neg()
	}
	return w, nil
}

// DecimalOverflow returns the error for a value with too many digits for t.
func DecimalOverflow(t Type) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		Hint("A value of type %s must round to an absolute value less than 10^%d.", t, t.Precision-t.Scale)
}

func errNotFinite(t Type, s Special) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "type %s cannot hold %s", t, specialNames[s]).
		Hint("Use numeric with no precision, or double precision.")
}

// numeral is the text of a number, taken apart.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func scanNumeral(text []byte) (n numeral, ok bool) {
	b := trimSpace(text)
	n.negative, b = cutSign(b)
	n.whole, b = cutDigits(b)
	if len(b) > 0 && b[0] == '.' {
		n.fraction, b = cutDigits(b[1:])
	}
	if len(b) > 0 && b[0]|0x20 == 'e' {
		negative, rest := cutSign(b[1:])
		var digits []byte
		if digits, b = cutDigits(rest); len(digits) == 0 {
			return n, false
		}
		for _, c := range digits {
			n.exponent = min(n.exponent*10+int(c-'0'), 1<<30)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, len(b) == 0 && n.len() > 0
}

func (n *numeral) len() int { return len(n.whole) + len(n.fraction) }

// digit returns the i'th digit written, or '0' beyond either end.
func (n *numeral) digit(i int) byte {
	switch {
	case i < 0 || i >= n.len():
		return '0'
	case i < len(n.whole):
		return n.whole[i]
	}
	return n.fraction[i-len(n.whole)]
}

// firstSignificant returns the index of the first digit that is not 0, or len.
func (n *numeral) firstSignificant() int {
	i := 0
	for i < n.len() && n.digit(i) == '0' {
		i++
	}
	return i
}

// AppendNarrowDecimal appends x / 10^scale, with scale digits after the point.
func AppendNarrowDecimal(dst []byte, x int64, scale int32) []byte {
	var buf [MaxPrecision + 3]byte
	u, i := uint64(x), len(buf)
	if x < 0 {
		u = -u
	}
	if scale > 0 {
		for range scale {
			i--
			buf[i], u = '0'+byte(u%10), u/10
		}
		i--
		buf[i] = '.'
	}
	for u >= 100 {
		i -= 2
		putPair(buf[i:], uint32(u%100))
		u /= 100
	}
	if u >= 10 {
		i -= 2
		putPair(buf[i:], uint32(u))
	} else {
		i--
		buf[i] = '0' + byte(u)
	}
	if x < 0 {
		i--
		buf[i] = '-'
	}
	return append(dst, buf[i:]...)
}

// AppendWideDecimal appends w / 10^scale, with scale digits after the point.
func AppendWideDecimal(dst []byte, w Wide, scale int32) []byte {
	if x, ok := w.Int64(); ok {
		return AppendNarrowDecimal(dst, x, scale)
	}
	var buf [40]byte
	high, low := w.Abs().QuoRem(1e19)
	digits := buf[:0]
	if high.Lo == 0 {
		digits = strconv.AppendUint(digits, low, 10)
	} else {
		digits = strconv.AppendUint(digits, high.Lo, 10)
		digits = digits[:len(digits)+19]
		for i := range 19 {
			digits[len(digits)-1-i], low = '0'+byte(low%10), low/10
		}
	}
	return appendScaled(dst, w.Hi < 0, digits, int(scale))
}

// appendScaled appends digits with a point before the last scale of them.
func appendScaled(dst []byte, negative bool, digits []byte, scale int) []byte {
	if negative {
		dst = append(dst, '-')
	}
	whole := max(len(digits)-scale, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[:whole]...)
	if scale == 0 {
		return dst
	}
	dst = append(dst, '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}
