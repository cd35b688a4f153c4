package accumulate

import (
	"math/big"
	"math/bits"
	"strconv"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	errBigintRange   = sqlerr.New(sqlerr.NumericValueOutOfRange, "bigint out of range")
	errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// total is the sum or the mean of integers or Decimals.
type total struct {
	states[sum192]
	mean        bool
	scale       int32
	text, count []byte
}

// sum192 is a count, and a sum that no number of 128-bit values can overflow.
type sum192 struct {
	n       int64
	lo, mid uint64
	hi      int64
}

func (s *sum192) add(x types.Wide, sign int64) {
	if sign < 0 {
		x = x.Neg()
	}
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, x.Lo, 0)
	s.mid, carry = bits.Add64(s.mid, uint64(x.Hi), carry)
	s.hi, s.n = s.hi+x.Hi>>63+int64(carry), s.n+sign
}

func (t *total) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	v := args[0]
	if len(v.Wides) > 0 {
		for i, slot := range slots {
			if !v.IsNull(int(rows[i])) {
				t.of[slot].add(v.Wides[rows[i]], sign)
			}
		}
		return
	}
	for i, slot := range slots {
		if !v.IsNull(int(rows[i])) {
			t.of[slot].add(types.WideOf(v.Ints[rows[i]]), sign)
		}
	}
}

func (t *total) Result(slot int32, out *vector.Vector) error {
	s := &t.of[slot]
	sum := types.Wide{Hi: int64(s.mid), Lo: s.lo}
	switch x, fits := sum.Int64(); {
	case s.n <= 0:
		out.AppendNull()
		return nil
	case out.Type.Layout() == types.WideLayout: // The planner has seen to it that it fits.
		out.Wides = append(out.Wides, sum)
		return nil
	case out.Type.Kind == types.Int8 && !fits:
		return errBigintRange
	case out.Type.Kind == types.Int8:
		out.Ints = append(out.Ints, x)
		return nil
	case s.hi == sum.Hi>>63 && sum.Fits(types.MaxPrecision):
		t.text = types.AppendWideDecimal(t.text[:0], sum, t.scale)
	default:
		large := types.Wide{Hi: s.hi, Lo: s.mid}.Big()
		v, err := numericOf(large.Add(large.Lsh(large, 64), new(big.Int).SetUint64(s.lo)), t.scale)
		if t.text = v; err != nil {
			return err
		}
	}
	if !t.mean {
		out.AppendBytes(t.text)
		return nil
	}
	t.count = strconv.AppendInt(t.count[:0], s.n, 10)
	data, err := expr.AppendQuotient(out.Data, t.text, t.count)
	return endBytes(out, data, err)
}

func (t *total) Save(e *codec.Encoder, slot int32) {
	s := &t.of[slot]
	saveInts(e, s.n, int64(s.lo), int64(s.mid), s.hi)
}

func (t *total) Load(d *codec.Decoder, slot int32) {
	t.of[slot] = sum192{n: d.Int(), lo: uint64(d.Int()), mid: uint64(d.Int()), hi: d.Int()}
}

// intervalTotal is the sum or the mean of intervals.
type intervalTotal struct {
	states[intervalSum]
	mean bool
}

type intervalSum struct {
	n, months, days int64
	micros          types.Wide
}

func (t *intervalTotal) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	for i, slot := range slots {
		if !args[0].IsNull(int(rows[i])) {
			s, x := &t.of[slot], args[0].Wides[rows[i]].Interval()
			s.n, s.months, s.days = s.n+sign, s.months+sign*int64(x.Months), s.days+sign*int64(x.Days)
			s.micros = s.micros.Add(types.WideOf(x.Micros).Mul(types.WideOf(sign)))
		}
	}
}

func (t *intervalTotal) Result(slot int32, out *vector.Vector) (err error) {
	s := &t.of[slot]
	if s.n <= 0 {
		out.AppendNull()
		return nil
	}
	micros, fits := s.micros.Int64()
	sum := types.IntervalValue{Months: int32(s.months), Days: int32(s.days), Micros: micros}
	if !fits || int64(sum.Months) != s.months || int64(sum.Days) != s.days {
		return errIntervalRange
	}
	result := sum.Wide()
	if t.mean {
		if result, err = expr.DivideInterval(result, float64(s.n)); err != nil {
			return err
		}
	}
	out.Wides = append(out.Wides, result)
	return nil
}

func (t *intervalTotal) Save(e *codec.Encoder, slot int32) {
	s := &t.of[slot]
	saveInts(e, s.n, s.months, s.days, s.micros.Hi, int64(s.micros.Lo))
}

func (t *intervalTotal) Load(d *codec.Decoder, slot int32) {
	t.of[slot] = intervalSum{n: d.Int(), months: d.Int(), days: d.Int(), micros: types.Wide{Hi: d.Int(), Lo: uint64(d.Int())}}
}
