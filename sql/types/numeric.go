package types

import (
	"bytes"
	"cmp"
	"math/big"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The most digits that a Numeric has before its point, and after it.
const (
	MaxNumericWhole = 131072
	MaxNumericScale = 16383
)

// Special says whether a Numeric is a number. The values are in sort order.
type Special int8

// The special values.
const (
	NegativeInfinity Special = -1
	Finite           Special = 0
	Infinity         Special = 1
	NaN              Special = 2
)

var specialNames = map[Special]string{NegativeInfinity: "-Infinity", Infinity: "Infinity", NaN: "NaN"}

// ErrNumericOverflow is the error for a value beyond what a Numeric holds.
var ErrNumericOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")

// SpecialOf classifies the bytes of a Numeric.
func SpecialOf(numeric []byte) Special {
	switch last := numeric[len(numeric)-1]; {
	case last == 'N':
		return NaN
	case last != 'y':
		return Finite
	case numeric[0] == '-':
		return NegativeInfinity
	}
	return Infinity
}

// Append appends the bytes of a Numeric that is not finite.
func (s Special) Append(dst []byte) []byte { return append(dst, specialNames[s]...) }

func parseSpecial(text []byte) Special {
	text = trimSpace(text)
	negative, word := cutSign(text)
	switch {
	case isWord(text, "nan"):
		return NaN
	case !isWord(word, "inf") && !isWord(word, "infinity"):
		return Finite
	case negative:
		return NegativeInfinity
	}
	return Infinity
}

// AppendNumeric reads a Numeric from text and appends its bytes to dst.
func AppendNumeric(dst, text []byte) ([]byte, error) {
	n, ok := scanNumeral(text)
	if !ok {
		if special := parseSpecial(text); special != Finite {
			return special.Append(dst), nil
		}
		return dst, errSyntax(sqlerr.InvalidTextRepresentation, "numeric", text)
	}
	first, point := n.firstSignificant(), len(n.whole)+n.exponent
	zero := first == n.len()
	if n.len()-point > MaxNumericScale || !zero && point-first > MaxNumericWhole {
		return dst, ErrNumericOverflow
	}
	if n.negative && !zero {
		dst = append(dst, '-')
	}
	if zero || first >= point {
		first = point
		dst = append(dst, '0')
	}
	for i := first; i < point; i++ {
		dst = append(dst, n.digit(i))
	}
	if point < n.len() {
		dst = append(dst, '.')
	}
	for i := point; i < n.len(); i++ {
		dst = append(dst, n.digit(i))
	}
	return dst, nil
}

// TrimNumeric returns the bytes of a Numeric without the zeros that end its fraction.
func TrimNumeric(numeric []byte) []byte {
	if bytes.IndexByte(numeric, '.') < 0 {
		return numeric
	}
	return bytes.TrimSuffix(bytes.TrimRight(numeric, "0"), []byte("."))
}

// Unscaled takes the bytes of a finite Numeric apart: it is x / 10^scale.
func Unscaled(numeric []byte) (x *big.Int, scale int32) {
	whole, fraction, _ := bytes.Cut(numeric, []byte("."))
	x, _ = new(big.Int).SetString(string(whole)+string(fraction), 10)
	return x, int32(len(fraction))
}

// FromUnscaled returns unscaled / 10^scale as a Numeric, or as a Decimal
// rounded to t's scale. The scale may be negative.
func FromUnscaled(t Type, unscaled *big.Int, scale int32) (Value, error) {
	// A digit takes less than 4 bits, so this refuses only what is too long
	// anyway, and bounds the work.
	if scale > MaxNumericScale || scale < -MaxNumericWhole || unscaled.BitLen() > 4*(MaxNumericWhole+MaxNumericScale) {
		return Value{}, ErrNumericOverflow
	}
	if t.Kind == Numeric {
		if scale < 0 {
			unscaled, scale = Rescale(unscaled, scale, 0), 0
		}
		negative, digits := cutSign(unscaled.Append(nil, 10))
		if len(digits)-int(scale) > MaxNumericWhole {
			return Value{}, ErrNumericOverflow
		}
		return Value{Bytes: appendScaled(nil, negative, digits, int(scale))}, nil
	}
	w, ok := wideFromBig(Rescale(unscaled, scale, t.Scale))
	switch {
	case !ok || !w.Fits(t.Precision):
		return Value{}, DecimalOverflow(t)
	case t.Layout() == WideLayout:
		return Value{Wide: w}, nil
	}
	return Value{Int: int64(w.Lo)}, nil
}

// Rescale converts an unscaled value from one scale to another, with halves
// rounded away from zero. It does not change x, but may return it.
func Rescale(x *big.Int, from, to int32) *big.Int {
	if from == to {
		return x
	}
	power := big.NewInt(10)
	power.Exp(power, big.NewInt(int64(max(to-from, from-to))), nil)
	if to > from {
		return power.Mul(power, x)
	}
	return RoundedQuotient(x, power)
}

// RoundedQuotient returns x / y with halves rounded away from zero.
func RoundedQuotient(x, y *big.Int) *big.Int {
	q, r := new(big.Int).QuoRem(x, y, new(big.Int))
	if r.Lsh(r, 1).CmpAbs(y) >= 0 {
		q.Add(q, big.NewInt(int64(x.Sign()*y.Sign())))
	}
	return q
}

// CompareNumeric orders the bytes of two Numerics by value. NaN is greatest.
func CompareNumeric(a, b []byte) int {
	if x, y := SpecialOf(a), SpecialOf(b); x != Finite || y != Finite {
		return cmp.Compare(x, y)
	}
	switch x, y := a[0] == '-', b[0] == '-'; {
	case x && y:
		a, b = b[1:], a[1:]
	case x:
		return -1
	case y:
		return 1
	}
	aWhole, aFraction, _ := bytes.Cut(a, []byte("."))
	bWhole, bFraction, _ := bytes.Cut(b, []byte("."))
	if c := cmp.Or(cmp.Compare(len(aWhole), len(bWhole)), bytes.Compare(aWhole, bWhole)); c != 0 {
		return c
	}
	return bytes.Compare(bytes.TrimRight(aFraction, "0"), bytes.TrimRight(bFraction, "0"))
}
