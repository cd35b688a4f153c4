package accumulate

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

func newBits(s Spec) Accumulator {
	switch all := s.Function == "bit_and"; {
	case s.Function == "bit_xor":
		return &foldedInts{fold: func(x, y int64) int64 { return x ^ y }}
	case s.Retracts:
		return &bitCounts{all: all}
	case all:
		return &foldedInts{fold: func(x, y int64) int64 { return x & y }}
	}
	return &foldedInts{fold: func(x, y int64) int64 { return x | y }}
}

// foldedInts combines values of the int layout two at a time. It can take one back only if fold undoes itself.
type foldedInts struct {
	states[foldedInt]
	fold func(x, y int64) int64
}

type foldedInt struct{ n, value int64 }

func (f *foldedInts) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	v := args[0]
	for i, slot := range slots {
		if v.IsNull(int(rows[i])) {
			continue
		}
		s, x := &f.of[slot], v.Ints[rows[i]]
		if *s != (foldedInt{}) {
			x = f.fold(s.value, x)
		}
		s.n, s.value = s.n+sign, x
	}
}

func (f *foldedInts) Result(slot int32, out *vector.Vector) error {
	if s := f.of[slot]; s.n > 0 {
		out.Ints = append(out.Ints, s.value)
	} else {
		out.AppendNull()
	}
	return nil
}

func (f *foldedInts) Save(e *codec.Encoder, slot int32) { saveInts(e, f.of[slot].n, f.of[slot].value) }
func (f *foldedInts) Load(d *codec.Decoder, slot int32) {
	loadInts(d, &f.of[slot].n, &f.of[slot].value)
}

// bitCounts is bit_and or bit_or, from how many values have each bit.
type bitCounts struct {
	states[bitCount]
	all bool
}

type bitCount struct {
	n    int64
	ones [64]int64
}

func (c *bitCounts) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	for i, slot := range slots {
		if args[0].IsNull(int(rows[i])) {
			continue
		}
		s, x := &c.of[slot], args[0].Ints[rows[i]]
		s.n += sign
		for bit := range s.ones {
			s.ones[bit] += sign * (x >> bit & 1)
		}
	}
}

func (c *bitCounts) Result(slot int32, out *vector.Vector) error {
	s := &c.of[slot]
	if s.n <= 0 {
		out.AppendNull()
		return nil
	}
	var x int64
	for bit, ones := range s.ones {
		if ones >= s.n || ones > 0 && !c.all {
			x |= 1 << bit
		}
	}
	out.Ints = append(out.Ints, x)
	return nil
}

func (c *bitCounts) Save(e *codec.Encoder, slot int32) {
	e.Int(c.of[slot].n)
	saveInts(e, c.of[slot].ones[:]...)
}

func (c *bitCounts) Load(d *codec.Decoder, slot int32) {
	s := &c.of[slot]
	s.n = d.Int()
	for bit := range s.ones {
		s.ones[bit] = d.Int()
	}
}
