package accumulate

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

type count struct{ states[int64] }

func (c *count) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	if len(args) == 0 || len(args[0].Nulls) == 0 {
		for _, slot := range slots {
			c.of[slot] += sign
		}
		return
	}
	for i, slot := range slots {
		if !args[0].IsNull(int(rows[i])) {
			c.of[slot] += sign
		}
	}
}

func (c *count) Result(slot int32, out *vector.Vector) error {
	out.Ints = append(out.Ints, max(c.of[slot], 0))
	return nil
}

func (c *count) Save(e *codec.Encoder, slot int32) { e.Int(c.of[slot]) }
func (c *count) Load(d *codec.Decoder, slot int32) { c.of[slot] = d.Int() }

// truths is bool_and or bool_or, from how many values are false and how many true.
type truths struct {
	states[[2]int64]
	all bool
}

func (t *truths) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	for i, slot := range slots {
		if r := int(rows[i]); !args[0].IsNull(r) {
			t.of[slot][args[0].Ints[r]&1] += sign
		}
	}
}

func (t *truths) Result(slot int32, out *vector.Vector) error {
	switch someFalse, someTrue := t.of[slot][0] > 0, t.of[slot][1] > 0; {
	case !someFalse && !someTrue:
		out.AppendNull()
	case t.all && !someFalse || !t.all && someTrue:
		out.Ints = append(out.Ints, 1)
	default:
		out.Ints = append(out.Ints, 0)
	}
	return nil
}

func (t *truths) Save(e *codec.Encoder, slot int32) { saveInts(e, t.of[slot][:]...) }
func (t *truths) Load(d *codec.Decoder, slot int32) { loadInts(d, &t.of[slot][0], &t.of[slot][1]) }
