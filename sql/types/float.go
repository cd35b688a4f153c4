package types

import (
	"cmp"
	"math"
	"math/big"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
)

func parseFloat(text []byte, k Kind) (float64, error) {
	n, ok := scanNumeral(text)
	if !ok {
		switch special := parseSpecial(text); special {
		case Finite:
			return 0, errSyntax(sqlerr.InvalidTextRepresentation, k.String(), text)
		case NaN:
			return math.NaN(), nil
		default:
			return math.Inf(int(special)), nil
		}
	}
	f, err := strconv.ParseFloat(string(trimSpace(text)), 8*int(Of(k).Size()))
	if err != nil || f == 0 && n.firstSignificant() < n.len() {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s is out of range for type %s", quote(text), k)
	}
	return f, nil
}

// appendFloat appends the fewest digits that read back as f.
func appendFloat(dst []byte, f float64, k Kind) []byte {
	bits, plainBelow, smallest, exactBelow := 64, 1e15, 1e-4, float64(1<<53)
	if k == Float4 {
		bits, plainBelow, smallest, exactBelow = 32, 1e6, float64(float32(1e-4)), 1<<24
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return NaN.Append(dst)
	case math.IsInf(f, 0):
		return Special(math.Copysign(1, f)).Append(dst)
	case size == 0 || size >= smallest && size < plainBelow:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	case size < exactBelow:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	text := strconv.AppendFloat(nil, f, 'e', -1, bits)
	for digits := 1; !nearest(text, f, bits); digits++ {
		text = strconv.AppendFloat(text[:0], f, 'e', digits, bits)
	}
	return append(dst, text...)
}

// nearest reports whether text is nearer to f than to any other float. Go's
// shortest form of a large value may lie halfway, and Postgres's never does.
func nearest(text []byte, f float64, bits int) bool {
	written, _ := new(big.Rat).SetString(string(text))
	for _, side := range []float64{math.Inf(-1), math.Inf(1)} {
		next := math.Nextafter(f, side)
		if bits == 32 {
			next = float64(math.Nextafter32(float32(f), float32(side)))
		}
		if math.IsInf(next, 0) {
			continue
		}
		halfway := new(big.Rat).SetFloat64(f / 2)
		if written.Cmp(halfway.Add(halfway, new(big.Rat).SetFloat64(next/2))) != cmp.Compare(f, next) {
			return false
		}
	}
	return true
}

// CompareFloat orders floats as SQL does: NaN equals itself and is greatest.
func CompareFloat(a, b float64) int { return cmp.Compare(-b, -a) }
