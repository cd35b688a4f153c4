package accumulate

import (
	"math/big"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/sql/types"
)

// moments is the exact count, sum and sum of squares of some numbers. The sum is
// in units of base^-scale, and the squares in the square of that.
type moments struct {
	n                             int64
	nans, infinities, negInfinity int64
	sum, squares                  big.Int
	scale                         int64
}

func (m *moments) addSpecial(special types.Special, sign int64) {
	switch m.n += sign; special {
	case types.NaN:
		m.nans += sign
	case types.Infinity:
		m.infinities += sign
	default:
		m.negInfinity += sign
	}
}

// special returns what kind of number the sum is.
func (m *moments) special() types.Special {
	switch {
	case m.nans > 0 || m.infinities > 0 && m.negInfinity > 0:
		return types.NaN
	case m.infinities > 0:
		return types.Infinity
	case m.negInfinity > 0:
		return types.NegativeInfinity
	}
	return types.Finite
}

// adder adds to moments in one base, with no allocation once it is warm.
type adder struct{ x, square big.Int }

// add adds sign times a.x, which has a scale. widen multiplies a number by a power of the base.
func (a *adder) add(m *moments, scale, sign int64, squares bool, widen func(x *big.Int, by int64)) {
	if by := scale - m.scale; by > 0 {
		widen(&m.sum, by)
		widen(&m.squares, 2*by)
		m.scale = scale
	} else if by < 0 {
		widen(&a.x, -by)
	}
	op := (*big.Int).Add
	if m.n += sign; sign < 0 {
		op = (*big.Int).Sub
	}
	if op(&m.sum, &m.sum, &a.x); squares {
		op(&m.squares, &m.squares, a.square.Mul(&a.x, &a.x))
	}
	if m.sum.Sign() == 0 && m.squares.Sign() == 0 {
		m.scale = 0
	}
}

// variance returns it as a fraction, whose numerator is in the units of the squares.
func (m *moments) variance(s statistic) (numerator, denominator *big.Int) {
	n := big.NewInt(m.n)
	numerator = new(big.Int).Mul(n, &m.squares)
	return numerator.Sub(numerator, new(big.Int).Mul(&m.sum, &m.sum)), n.Mul(n, big.NewInt(s.degrees(m.n)))
}

func (m *moments) save(e *codec.Encoder) {
	saveInts(e, m.n, m.nans, m.infinities, m.negInfinity, m.scale)
	for _, x := range []*big.Int{&m.sum, &m.squares} {
		e.Bytes(x.Bytes())
		e.Bool(x.Sign() < 0)
	}
}

func (m *moments) load(d *codec.Decoder) {
	loadInts(d, &m.n, &m.nans, &m.infinities, &m.negInfinity, &m.scale)
	for _, x := range []*big.Int{&m.sum, &m.squares} {
		if x.SetBytes(d.Bytes()); d.Bool() {
			x.Neg(x)
		}
	}
}

func (m *moments) size() int { return 8 * (cap(m.sum.Bits()) + cap(m.squares.Bits())) }
