package accumulate

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

// distinct gives an accumulator each value once. It counts their copies in a bag.
type distinct struct {
	Accumulator
	shelf Shelf
	// sizes counts the items of each bag, so that a slot is not empty before its bag is.
	sizes       states[int64]
	item        []byte
	slots, rows []int32
}

func (d *distinct) Reset(slot int32) {
	d.Accumulator.Reset(slot)
	d.sizes.Reset(slot)
}

func (d *distinct) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	d.slots, d.rows = d.slots[:0], d.rows[:0]
	for i, slot := range slots {
		var known bool
		if d.item, known = vector.AppendKey(d.item[:0], args, int(rows[i])); !known {
			continue
		}
		after := d.shelf.Bags.Add(d.shelf.Key(slot), d.item, sign)
		d.sizes.of[slot] += growth(after, sign)
		if after > 0 != (after-sign > 0) {
			d.slots, d.rows = append(d.slots, slot), append(d.rows, rows[i])
		}
	}
	d.Accumulator.Add(d.slots, d.rows, args, sign)
}

// growth returns by how many items a bag has grown, when adding sign to one has left it with a count.
func growth(count, sign int64) int64 {
	switch count {
	case 0:
		return -1
	case sign:
		return 1
	}
	return 0
}

func (d *distinct) Save(e *codec.Encoder, slot int32) {
	d.Accumulator.Save(e, slot)
	e.Int(d.sizes.of[slot])
}

func (d *distinct) Load(decoder *codec.Decoder, slot int32) {
	d.Accumulator.Load(decoder, slot)
	d.sizes.of[slot] = decoder.Int()
}
