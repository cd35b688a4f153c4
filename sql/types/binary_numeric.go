package types

import "bytes"

// A binary numeric is four 16-bit words and then its digits in base 10,000. The
// words are the count of digits, the power of the first, a sign, and the scale.
const (
	numericPositive         = 0x0000
	numericNegative         = 0x4000
	numericNaN              = 0xC000
	numericInfinity         = 0xD000
	numericNegativeInfinity = 0xF000
)

var specialSigns = map[Special]uint16{NaN: numericNaN, Infinity: numericInfinity, NegativeInfinity: numericNegativeInfinity}

// appendBinaryNumeric converts a number's output text.
func appendBinaryNumeric(dst, text []byte) []byte {
	if special := SpecialOf(text); special != Finite {
		return be.AppendUint16(be.AppendUint16(be.AppendUint32(dst, 0), specialSigns[special]), 0)
	}
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	// group returns the base-10,000 digit of a power.
	group := func(power int) (d uint16) {
		for place := 4*power + 3; place >= 4*power; place-- {
			switch d *= 10; {
			case place >= 0 && place < len(whole):
				d += uint16(whole[len(whole)-1-place] - '0')
			case place < 0 && -place <= len(fraction):
				d += uint16(fraction[-place-1] - '0')
			}
		}
		return d
	}
	first, last := (len(whole)-1)/4, -(len(fraction)+3)/4
	for first >= last && group(first) == 0 {
		first--
	}
	if first < last {
		return be.AppendUint64(dst, uint64(len(fraction)))
	}
	for group(last) == 0 {
		last++
	}
	sign := numericPositive
	if negative {
		sign = numericNegative
	}
	for _, word := range [...]int{first - last + 1, first, sign, len(fraction)} {
		dst = be.AppendUint16(dst, uint16(word))
	}
	for power := first; power >= last; power-- {
		dst = be.AppendUint16(dst, group(power))
	}
	return dst
}

// binaryNumericText returns input text for a binary numeric. As in Postgres, digits beyond its scale are cut off.
func binaryNumericText(data []byte) (text []byte, ok bool) {
	if len(data) < 8 || len(data) != 8+2*int(be.Uint16(data)) {
		return nil, false
	}
	first, sign, scale, digits := int(int16(be.Uint16(data[2:]))), be.Uint16(data[4:]), int(be.Uint16(data[6:])), data[8:]
	for special, code := range specialSigns {
		if sign == code {
			return special.Append(nil), true
		}
	}
	if sign == numericNegative {
		text = append(text, '-')
	} else if sign != numericPositive || scale > MaxNumericScale {
		return nil, false
	}
	point := 0
	for power := max(first, 0); power >= -(scale+3)/4; power-- {
		var d uint16
		if at := 2 * (first - power); at >= 0 && at < len(digits) {
			d = be.Uint16(digits[at:])
		}
		if d > 9999 {
			return nil, false
		}
		if text = append(text, '0'+byte(d/1000), '0'+byte(d/100%10), '0'+byte(d/10%10), '0'+byte(d%10)); power == 0 {
			text = append(text, '.')
			point = len(text)
		}
	}
	return text[:point+scale], true
}
