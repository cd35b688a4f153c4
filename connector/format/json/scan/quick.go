package scan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// padded is a Scanner's Buf, read without checks of bounds. That is safe because
// a position only ever moves past bytes that were seen not to be zero, so it
// never passes the record's end, and no read goes further beyond a position than
// the padding is long.
type padded struct{ base unsafe.Pointer }

func (p padded) byte(i int) byte { return *(*byte)(unsafe.Add(p.base, i)) }

func (p padded) block(i int) *[16]byte { return (*[16]byte)(unsafe.Add(p.base, i)) }

func (p padded) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p.base, i))[:])
}

// guessKey hashes the text at i as far as its first colon, or 32 bytes.
func guessKey(buf []byte, i int) byte {
	_ = buf[i+padding-1]
	p := padded{unsafe.Pointer(unsafe.SliceData(buf))}
	var hash uint64
	for k := 0; k < padding; k += 8 {
		w := p.word(i + k)
		x := w ^ ':'*ones
		colon := (x - ones) &^ x & highs
		if hash = (hash ^ w&(colon^(colon-1))) * 0x9e3779b97f4a7c15; colon != 0 {
			break
		}
	}
	return byte(hash >> 56)
}

// isAt reports whether the text at i starts with the field's lead.
func (at *Field) isAt(buf []byte, i int) bool {
	_ = buf[i+padding-1]
	p := padded{unsafe.Pointer(unsafe.SliceData(buf))}
	if (p.word(i)&at.masks[0]^at.words[0])|(p.word(i+8)&at.masks[1]^at.words[1]) != 0 {
		return false
	}
	for k, w := range at.rest {
		if p.word(i+16+8*k)&w.mask != w.word {
			return false
		}
	}
	return true
}

// quick goes on from the field at, whose value ended at i, for as long as each
// lead is the one expected and each value is one that its slot takes. It stops
// either at a value, returning its field and true, or before a lead, returning
// the field before and false.
//
// Most of a job's time is spent here. It is one function that calls no other, so
// that its variables stay in registers; a column that has no room is the caller's.
func (f *Fields) quick(buf []byte, at *Field, i int) (*Field, int, bool) {
	_ = buf[i+padding-1]
	p := padded{unsafe.Pointer(unsafe.SliceData(buf))}
	for {
		next := at.next
		if (p.word(i)&next.masks[0]^next.words[0])|(p.word(i+8)&next.masks[1]^next.words[1]) != 0 {
			return at, i, false
		}
		if next.length > 16 {
			for k, w := range next.rest {
				if p.word(i+16+8*k)&w.mask != w.word {
					return at, i, false
				}
			}
		}
		at, i = next, i+next.length
		slot := at.slot
		if slot.object == f.object {
			return at, i, true
		}
		w := p.word(i)
		switch mode := slot.mode; {
		case mode == skip:
			end := i + 1
			switch c := byte(w); {
			case c == '"':
				for {
					w = p.word(end)
					if w = (marked(w) | w) & highs; w == 0 {
						end += 8
					} else if end += bits.TrailingZeros64(w) >> 3; p.byte(end) == '"' {
						break
					} else if p.byte(end) == '\\' && unescapes[p.byte(end+1)] != 0 {
						end += 2
					} else {
						return at, i, true
					}
				}
				end++
			case c-'1' <= 8:
				for n := 8; n == 8; end += n {
					n = leadingDigits(p.word(end))
				}
				if c = p.byte(end); c == '.' || c|0x20 == 'e' {
					return at, i, true
				}
			case uint32(w) == nullWord || uint32(w) == trueWord:
				end += 3
			default:
				return at, i, true
			}
			i = end
			continue

		case mode >= fillInteger && (byte(w)-'0' <= 9 || byte(w) == '-'):
			start := i
			if byte(w) == '-' {
				start++
			}
			x, end, point := int64(0), start, 0
			for {
				w = p.word(end)
				n := leadingDigits(w)
				if x, end = x*powersOfTen[n&15]+digitsValue(w, n), end+n; n == 8 {
					continue
				}
				if p.byte(end) != '.' || point != 0 {
					break
				}
				point, end = end, end+1
			}
			whole, fraction := end-start, 0
			if point != 0 {
				if whole, fraction = point-start, end-point-1; fraction == 0 {
					return at, i, true
				}
			}
			if whole == 0 || whole+fraction > 18 || p.byte(start) == '0' && whole > 1 || p.byte(end)|0x20 == 'e' {
				return at, i, true
			}
			v := slot.Out
			if mode == fillFloat {
				// Both numbers are exact, so their quotient is correctly rounded.
				n := len(v.Floats)
				if x >= 1<<53 || n == cap(v.Floats) {
					return at, i, true
				}
				v.Floats = v.Floats[:n+1]
				v.Floats[n], i = float64(x)/float64(powersOfTen[fraction]*int64(1-2*(start-i))), end
				break
			}
			n := len(v.Ints)
			if fraction > slot.scale || n == cap(v.Ints) || mode == fillInteger && x > slot.limit {
				return at, i, true
			}
			if mode == fillDecimal {
				if int64(whole) > slot.limit {
					return at, i, true
				}
				x *= powersOfTen[slot.scale-fraction]
			}
			if start > i {
				x = -x
			}
			v.Ints = v.Ints[:n+1]
			v.Ints[n], i = x, end

		case byte(w) == '"' && mode == fillText:
			end := i + 1
			for ; ; end += 8 {
				w = p.word(end)
				if w = (marked(w) | w) & highs; w != 0 {
					break
				}
			}
			if end += bits.TrailingZeros64(w) >> 3; p.byte(end) != '"' {
				return at, i, true
			}
			v, size := slot.Out, end-i-1
			used, n := len(v.Data), len(v.Offsets)
			if int64(size) > slot.limit || cap(v.Data)-used < size+16 || n == cap(v.Offsets) {
				return at, i, true
			}
			out := padded{unsafe.Pointer(&v.Data[:used+1][used])}
			for k := 0; k < size; k += 16 {
				block := *p.block(i + 1 + k)
				*out.block(k) = block
			}
			v.Data, v.Offsets = v.Data[:used+size], v.Offsets[:n+1]
			v.Offsets[n], i = uint32(used+size), end+1

		case byte(w) == '"' && mode == fillTimestamp:
			if p.word(i+1) != slot.minuteText[0] || p.word(i+9) != slot.minuteText[1] || p.byte(i+17) != ':' {
				return at, i, true
			}
			tens, units := p.byte(i+18)-'0', p.byte(i+19)-'0'
			if tens > 5 || units > 9 {
				return at, i, true
			}
			x, end := slot.minute+int64(10*tens+units)*1e6, i+20
			if p.byte(end) == '.' {
				w = p.word(end + 1)
				n := leadingDigits(w)
				if n == 0 || n > slot.scale {
					return at, i, true
				}
				x, end = x+digitsValue(w, n)*powersOfTen[6-n], end+1+n
			}
			if p.byte(end) == 'Z' {
				end++
			}
			v := slot.Out
			n := len(v.Ints)
			if p.byte(end) != '"' || n == cap(v.Ints) {
				return at, i, true
			}
			v.Ints = v.Ints[:n+1]
			v.Ints[n], i = x, end+1

		case mode == fillBool && (uint32(w) == trueWord || w&(1<<40-1) == falseWord):
			v, x := slot.Out, int(w>>4&1) // the bit in which t and f differ
			n := len(v.Ints)
			if n == cap(v.Ints) {
				return at, i, true
			}
			v.Ints = v.Ints[:n+1]
			v.Ints[n], i = int64(x), i+5-x

		default:
			return at, i, true
		}
		slot.object, slot.spelling = f.object, at.spelling
		f.met++
	}
}
