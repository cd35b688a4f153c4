package accumulate

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// numerics is any statistic of exact numbers.
type numerics struct {
	states[numericMoments]
	statistic
	adder adder
}

type numericMoments struct {
	moments
	// scales counts the values of each scale, in rising order. The result's is the greatest.
	scales []scaleCount
}

type scaleCount struct{ scale, n int64 }

func (c *numerics) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	v, x := args[0], &c.adder.x
	for i, slot := range slots {
		s, r, scale := &c.of[slot], int(rows[i]), int64(v.Type.Scale)
		switch {
		case v.IsNull(r):
			continue
		case len(v.Ints) > 0:
			x.SetInt64(v.Ints[r])
		case len(v.Wides) > 0:
			x.Set(v.Wides[r].Big())
		case types.SpecialOf(v.Bytes(r)) != types.Finite:
			s.addSpecial(types.SpecialOf(v.Bytes(r)), sign)
			continue
		default:
			scale = readNumeric(x, v.Bytes(r))
		}
		c.adder.add(&s.moments, scale, sign, c.spread, widenDecimal)
		at, found := slices.BinarySearchFunc(s.scales, scale, func(c scaleCount, scale int64) int { return cmp.Compare(c.scale, scale) })
		if !found {
			s.scales = slices.Insert(s.scales, at, scaleCount{scale: scale})
		}
		if s.scales[at].n += sign; s.scales[at].n == 0 {
			s.scales = slices.Delete(s.scales, at, at+1)
		}
	}
}

func readNumeric(x *big.Int, text []byte) (scale int64) {
	if len(text) > types.MaxNarrowPrecision {
		large, scale := types.Unscaled(text)
		x.Set(large)
		return int64(scale)
	}
	var n int64
	for i, c := range text {
		if c == '.' {
			scale = int64(len(text) - i - 1)
		} else if c != '-' {
			n = 10*n + int64(c-'0')
		}
	}
	if text[0] == '-' {
		n = -n
	}
	x.SetInt64(n)
	return scale
}

func widenDecimal(x *big.Int, by int64) {
	switch {
	case x.Sign() == 0:
	case by <= types.MaxNarrowPrecision:
		x.Mul(x, big.NewInt(types.Pow10(int32(by))))
	default:
		x.Set(types.Rescale(x, 0, int32(by)))
	}
}

func numericOf(unscaled *big.Int, scale int32) ([]byte, error) {
	v, err := types.FromUnscaled(types.Of(types.Numeric), unscaled, scale)
	return v.Bytes, err
}

func (c *numerics) Result(slot int32, out *vector.Vector) error {
	s := &c.of[slot]
	if c.degrees(s.n) <= 0 {
		out.AppendNull()
		return nil
	}
	text, err := c.value(s)
	if err == nil {
		out.AppendBytes(text)
	}
	return err
}

func (c *numerics) value(s *numericMoments) ([]byte, error) {
	if special := s.special(); special != types.Finite && c.spread {
		return types.NaN.Append(nil), nil
	} else if special != types.Finite {
		return special.Append(nil), nil
	}
	var scale int32
	if n := len(s.scales); n > 0 {
		scale = int32(s.scales[n-1].scale)
	}
	if c.spread {
		return c.spreadOf(s, scale)
	}
	sum, err := numericOf(types.Rescale(&s.sum, int32(s.scale), scale), scale)
	if err != nil || !c.mean {
		return sum, err
	}
	return expr.AppendQuotient(nil, sum, strconv.AppendInt(nil, s.n, 10))
}

// spreadOf rounds as Postgres does: the variance as any quotient, and then its root to the same scale.
func (c *numerics) spreadOf(s *numericMoments, scale int32) ([]byte, error) {
	numerator, denominator := s.variance(c.statistic)
	if numerator.Sign() <= 0 {
		return []byte("0"), nil
	}
	scale = min(2*scale, types.MaxNumericScale)
	text, err := numericOf(types.Rescale(numerator, int32(2*s.scale), scale), scale)
	if err != nil {
		return nil, err
	}
	if text, err = expr.AppendQuotient(nil, text, denominator.Append(nil, 10)); err != nil || !c.root {
		return text, err
	}
	variance, scale := types.Unscaled(text)
	root := new(big.Int).Sqrt(types.Rescale(variance, scale, 2*(scale+1)))
	return numericOf(types.Rescale(root, scale+1, scale), scale)
}

func (c *numerics) Save(e *codec.Encoder, slot int32) {
	s := &c.of[slot]
	s.save(e)
	e.Count(len(s.scales))
	for _, count := range s.scales {
		saveInts(e, count.scale, count.n)
	}
}

func (c *numerics) Load(d *codec.Decoder, slot int32) {
	s := &c.of[slot]
	s.load(d)
	for range d.Count() {
		s.scales = append(s.scales, scaleCount{scale: d.Int(), n: d.Int()})
	}
}

func (c *numerics) Size(slot int32) int {
	return c.states.Size(slot) + c.of[slot].size() + 16*cap(c.of[slot].scales)
}
