package types

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
)

var widePowers = func() (p [MaxPrecision + 1]Wide) {
	p[0] = WideOf(1)
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].Mul(WideOf(10))
	}
	return p
}()

// Pow10 returns 10^n, for n up to MaxNarrowPrecision.
func Pow10(n int32) int64 { return int64(widePowers[n].Lo) }

// WidePow10 returns 10^n, for n up to MaxPrecision.
func WidePow10(n int32) Wide { return widePowers[n] }

// WideOf returns x in 128 bits.
func WideOf(x int64) Wide { return Wide{Hi: x >> 63, Lo: uint64(x)} }

// Int64 returns w, and whether it fits.
func (w Wide) Int64() (int64, bool) { return int64(w.Lo), w.Hi == int64(w.Lo)>>63 }

// Add returns w + x, wrapping around on overflow.
func (w Wide) Add(x Wide) Wide {
	lo, carry := bits.Add64(w.Lo, x.Lo, 0)
	return Wide{Hi: w.Hi + x.Hi + int64(carry), Lo: lo}
}

// Sub returns w - x, wrapping around on overflow.
func (w Wide) Sub(x Wide) Wide {
	lo, borrow := bits.Sub64(w.Lo, x.Lo, 0)
	return Wide{Hi: w.Hi - x.Hi - int64(borrow), Lo: lo}
}

// Mul returns w * x, wrapping around on overflow.
func (w Wide) Mul(x Wide) Wide {
	hi, lo := bits.Mul64(w.Lo, x.Lo)
	return Wide{Hi: int64(hi) + w.Hi*int64(x.Lo) + int64(w.Lo)*x.Hi, Lo: lo}
}

// Neg returns -w.
func (w Wide) Neg() Wide { return Wide{}.Sub(w) }

// Abs returns w without its sign.
func (w Wide) Abs() Wide {
	if w.Hi < 0 {
		return w.Neg()
	}
	return w
}

// Cmp orders w and x as integers.
func (w Wide) Cmp(x Wide) int {
	if w.Hi != x.Hi {
		return cmp.Compare(w.Hi, x.Hi)
	}
	return cmp.Compare(w.Lo, x.Lo)
}

// Fits reports whether w has at most the given number of digits.
func (w Wide) Fits(digits int32) bool {
	a := w.Abs()
	return a.Hi >= 0 && a.Cmp(widePowers[digits]) < 0
}

// QuoRem divides w, taken as unsigned, by d.
func (w Wide) QuoRem(d uint64) (Wide, uint64) {
	hi, rem := uint64(w.Hi)/d, uint64(w.Hi)%d
	lo, rem := bits.Div64(rem, w.Lo, d)
	return Wide{Hi: int64(hi), Lo: lo}, rem
}

// DropDigits returns w / 10^n with halves rounded away from zero. n is from 1
// to MaxPrecision.
func (w Wide) DropDigits(n int32) Wide {
	q := w.Abs().Add(widePowers[n-1].Mul(WideOf(5)))
	for left := n; left > 0; left -= MaxNarrowPrecision {
		q, _ = q.QuoRem(uint64(Pow10(min(left, MaxNarrowPrecision))))
	}
	if w.Hi < 0 {
		q = q.Neg()
	}
	return q
}

// Big returns w as a new big.Int.
func (w Wide) Big() *big.Int {
	x := big.NewInt(w.Hi)
	return x.Add(x.Lsh(x, 64), new(big.Int).SetUint64(w.Lo))
}

// wideFromBig returns x, unless it needs more than 127 bits.
func wideFromBig(x *big.Int) (Wide, bool) {
	if x.BitLen() > 127 {
		return Wide{}, false
	}
	var b [16]byte
	x.FillBytes(b[:])
	w := Wide{Hi: int64(binary.BigEndian.Uint64(b[:])), Lo: binary.BigEndian.Uint64(b[8:])}
	if x.Sign() < 0 {
		w = w.Neg()
	}
	return w, true
}
