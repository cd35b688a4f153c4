package accumulate

import (
	"encoding/binary"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// collected keeps the arguments in a bag, in order, and computes each result
// afresh. A slot's state is how many items its bag has.
//
// An item is its sort key, the arguments as a stored row, and the length of the
// sort key in four bytes. Rows that tie are in the order that they came in if
// they are numbered, and otherwise in that of their arguments.
type collected struct {
	states[int64]
	inner Accumulator
	shelf Shelf
	args  []types.Type
	// order is for the vectors that follow the arguments in a call of Add.
	order              []planner.SortKey
	distinct, numbered bool
	// onlyOne is set if the result is the first value that is not NULL.
	onlyOne bool

	item        []byte
	stored      [][]byte
	values      []*vector.Vector
	slots, rows []int32
}

const sortKeyLength = 4

func (c *collected) Add(slots, rows []int32, args []*vector.Vector, sign int64) {
	for i, slot := range slots {
		r, item := int(rows[i]), c.item[:0]
		if c.onlyOne && args[0].IsNull(r) {
			continue
		}
		for k, key := range c.order {
			item = vector.AppendSortKey(item, args[len(c.args)+k], r, key.Descending, key.NullsFirst)
		}
		if c.numbered {
			item = binary.BigEndian.AppendUint64(item, uint64(c.of[slot]))
		}
		c.item = binary.BigEndian.AppendUint32(vector.AppendRow(item, args[:len(c.args)], r), uint32(len(item)))
		c.of[slot] += growth(c.shelf.Bags.Add(c.shelf.Key(slot), c.item, sign), sign)
	}
}

func (c *collected) Result(slot int32, out *vector.Vector) error {
	const run = 1024
	c.inner.Reset(0)
	var previous []byte
	for item, copies := range c.shelf.Bags.From(c.shelf.Key(slot), nil) {
		end := len(item) - sortKeyLength
		key := item[:binary.BigEndian.Uint32(item[end:])]
		if copies <= 0 || c.distinct && string(key) == string(previous) {
			continue
		}
		if previous = key; c.distinct || c.onlyOne {
			copies = 1
		}
		for range copies {
			c.stored = append(c.stored, item[len(key):end])
		}
		if c.onlyOne {
			break
		}
		if len(c.stored) >= run {
			if err := c.feed(); err != nil {
				return err
			}
		}
	}
	if err := c.feed(); err != nil {
		return err
	}
	return c.inner.Result(0, out)
}

// feed gives the inner accumulator the stored rows that have been gathered.
func (c *collected) feed() error {
	stored := c.stored
	c.stored = c.stored[:0]
	for i, v := range c.values {
		v.Reset(c.args[i])
	}
	if err := vector.DecodeRows(stored, c.args, c.values); err != nil {
		return err
	}
	for len(c.rows) < len(stored) {
		c.slots, c.rows = append(c.slots, 0), append(c.rows, int32(len(c.rows)))
	}
	c.inner.Add(c.slots[:len(stored)], c.rows[:len(stored)], c.values, 1)
	return nil
}

func (c *collected) Save(e *codec.Encoder, slot int32) { e.Int(c.of[slot]) }
func (c *collected) Load(d *codec.Decoder, slot int32) { c.of[slot] = d.Int() }
