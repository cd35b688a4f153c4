package accumulate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var errOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")

// floats is any statistic of floats that are never taken back. It rounds at each
// step as Postgres does, which keeps the spread by Youngs and Cramer's method.
type floats struct {
	states[floatMoments]
	statistic
	// single is set if the sum is a real.
	single bool
}

type floatMoments struct {
	n int64
	// deviations is the sum of the squares of the distances from the mean.
	sum, deviations float64
	overflowed      bool
}

func (f *floats) Add(slots, rows []int32, args []*vector.Vector, _ int64) {
	v := args[0]
	for i, slot := range slots {
		switch s, r := &f.of[slot], int(rows[i]); {
		case v.IsNull(r):
		case f.mean || f.spread:
			s.observe(v.Floats[r])
		default:
			s.add(v.Floats[r], f.single)
		}
	}
}

func infinite(x float64) bool { return math.Abs(x) > math.MaxFloat64 }

func (s *floatMoments) add(x float64, single bool) {
	sum := s.sum + x
	if s.n++; s.n == 1 {
		sum = x // It may be -0.
	} else if single {
		sum = float64(float32(s.sum) + float32(x))
	}
	s.overflowed, s.sum = s.overflowed || infinite(sum) && !infinite(s.sum) && !infinite(x), sum
}

func (s *floatMoments) observe(x float64) {
	before := s.sum
	if s.n, s.sum = s.n+1, s.sum+x; s.n == 1 {
		s.deviations = x * 0 // NaN, unless x is finite
		return
	}
	// The conversion keeps a compiler from fusing the operations, which would round otherwise.
	n := float64(s.n)
	distance := float64(x*n) - s.sum
	if s.deviations += distance * distance / (n * (n - 1)); infinite(s.sum) || infinite(s.deviations) {
		s.overflowed, s.deviations = s.overflowed || !infinite(before) && !infinite(x), math.NaN()
	}
}

func (f *floats) Result(slot int32, out *vector.Vector) error {
	s := &f.of[slot]
	x := s.sum
	switch {
	case s.overflowed:
		return errOverflow
	case f.degrees(s.n) <= 0:
		out.AppendNull()
		return nil
	case f.mean:
		x /= float64(s.n)
	case f.spread:
		if x = math.Abs(s.deviations) / float64(f.degrees(s.n)); f.root {
			x = math.Sqrt(x)
		}
	}
	out.Floats = append(out.Floats, x)
	return nil
}

func (f *floats) Save(e *codec.Encoder, slot int32) {
	s := &f.of[slot]
	saveInts(e, s.n, int64(math.Float64bits(s.sum)), int64(math.Float64bits(s.deviations)))
	e.Bool(s.overflowed)
}

func (f *floats) Load(d *codec.Decoder, slot int32) {
	f.of[slot] = floatMoments{
		n: d.Int(), sum: math.Float64frombits(uint64(d.Int())), deviations: math.Float64frombits(uint64(d.Int())), overflowed: d.Bool(),
	}
}

// exactFloats is any statistic of floats that may be taken back. Its sums are
// exact, so a result depends only on the values that are left.
type exactFloats struct {
	states[binaryMoments]
	statistic
	adder adder
}

type binaryMoments struct {
	moments
	negativeZeros int64
}

func (f *exactFloats) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	for i, slot := range slots {
		switch s, x := &f.of[slot], args[0].Floats[rows[i]]; {
		case args[0].IsNull(int(rows[i])):
		case math.IsNaN(x):
			s.addSpecial(types.NaN, sign)
		case infinite(x):
			s.addSpecial(types.Special(math.Copysign(1, x)), sign)
		case x == 0:
			if s.n += sign; math.Signbit(x) {
				s.negativeZeros += sign
			}
		default:
			const mantissaBits = 53
			fraction, exponent := math.Frexp(x)
			mantissa := int64(fraction * (1 << mantissaBits))
			zeros := bits.TrailingZeros64(uint64(mantissa))
			f.adder.x.SetInt64(mantissa >> zeros)
			f.adder.add(&s.moments, int64(mantissaBits-exponent-zeros), sign, f.spread, widenBinary)
		}
	}
}

func widenBinary(x *big.Int, by int64) { x.Lsh(x, uint(by)) }

func (f *exactFloats) Result(slot int32, out *vector.Vector) error {
	s := &f.of[slot]
	var x float64
	switch special := s.special(); {
	case f.degrees(s.n) <= 0:
		out.AppendNull()
		return nil
	case special == types.NaN || special != types.Finite && f.spread:
		x = math.NaN()
	case special != types.Finite:
		x = math.Inf(int(special))
	case s.negativeZeros == s.n && f.statistic == statistic{}:
		x = math.Copysign(0, -1)
	default:
		if x = f.finite(&s.moments, out.Type); infinite(x) {
			return errOverflow
		}
	}
	out.Floats = append(out.Floats, x)
	return nil
}

func (f *exactFloats) finite(m *moments, t types.Type) float64 {
	if f.spread {
		numerator, denominator := m.variance(f.statistic)
		variance, _ := new(big.Rat).SetFrac(numerator, denominator.Lsh(denominator, uint(2*m.scale))).Float64()
		if variance = max(variance, 0); f.root {
			return math.Sqrt(variance)
		}
		return variance
	}
	exact := new(big.Float).SetInt(&m.sum)
	if exact.SetMantExp(exact, -int(m.scale)); t.Kind == types.Float4 {
		sum, _ := exact.Float32()
		return float64(sum)
	}
	sum, _ := exact.Float64()
	if f.mean {
		return sum / float64(m.n)
	}
	return sum
}

func (f *exactFloats) Save(e *codec.Encoder, slot int32) {
	f.of[slot].save(e)
	e.Int(f.of[slot].negativeZeros)
}

func (f *exactFloats) Load(d *codec.Decoder, slot int32) {
	f.of[slot].load(d)
	f.of[slot].negativeZeros = d.Int()
}

func (f *exactFloats) Size(slot int32) int { return f.states.Size(slot) + f.of[slot].size() }
