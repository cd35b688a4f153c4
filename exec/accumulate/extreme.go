package accumulate

import (
	"bytes"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// newExtreme returns max if order is 1, and min if it is -1.
func newExtreme(t types.Type, order int) Accumulator {
	switch {
	case t.Layout() != types.IntLayout:
		return &chosen{t: t, order: order}
	case order > 0:
		return &foldedInts{fold: func(x, y int64) int64 { return max(x, y) }}
	}
	return &foldedInts{fold: func(x, y int64) int64 { return min(x, y) }}
}

// chosen keeps one of the values: the first if order is 0, or else the extreme.
// Of equal extremes, such as 1.0 and 1.00, it keeps the last, as Postgres does.
type chosen struct {
	states[choice]
	t     types.Type
	order int
	item  []byte
}

type choice struct {
	value types.Value
	made  bool
}

func (c *chosen) Add(slots, rows []int32, args []*vector.Vector, _ int64) {
	for i, slot := range slots {
		s := &c.of[slot]
		if s.made && c.order == 0 {
			continue
		}
		if x := args[0].Value(int(rows[i])); !x.Null && (!s.made || types.Compare(c.t, x, s.value)*c.order >= 0) {
			x.Bytes = append(s.value.Bytes[:0], x.Bytes...)
			s.value, s.made = x, true
		}
	}
}

func (c *chosen) value(slot int32) types.Value {
	if s := &c.of[slot]; s.made {
		return s.value
	}
	return types.Null
}

func (c *chosen) Result(slot int32, out *vector.Vector) error {
	out.Append(c.value(slot))
	return nil
}

func (c *chosen) Save(e *codec.Encoder, slot int32) {
	c.item = types.AppendItem(c.item[:0], c.t, c.value(slot))
	e.Bytes(c.item)
}

func (c *chosen) Load(d *codec.Decoder, slot int32) {
	item := types.Items(bytes.Clone(d.Bytes()))
	if x := item.Next(c.t); !x.Null {
		c.of[slot] = choice{value: x, made: true}
	}
}

func (c *chosen) Size(slot int32) int { return c.states.Size(slot) + cap(c.of[slot].value.Bytes) }
