package operator

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/accumulate"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// groups is the state of an Aggregate.
//
// A group's key is its closing time, if it has one; then as a stored row the key
// columns whose equal values are identical; then the sort keys of the others. A
// sort key does not tell 1.0 from 1.00, so those columns are output by any_value.
type groups struct {
	*keyed.Table
	bags    *keyed.Bags
	columns []types.Type
	// closing is an input column, or -1. plain and spelled are input columns too.
	closing        int
	plain, spelled []int
	plainTypes     []types.Type
	// plainOutput has the output column of each of plain.
	plainOutput []int
	calls       []groupCall
	// rows counts the rows of each group, if they can be taken back.
	rows     []int64
	retracts bool
	// blank is the stored form of a group that has had no rows.
	blank []byte

	encoder             codec.Encoder
	bagKey, stored      []byte
	args                []*vector.Vector
	keys                [][]byte
	someSlots, someRows []int32
}

type groupCall struct {
	accumulate.Call
	filter, output int
}

func newGroups(plan *planner.Aggregate, space *keyed.Space, kind keyed.Kind) (*groups, error) {
	in := plan.Input.Props()
	g := &groups{columns: plan.Types(), closing: -1, retracts: in.Stream != types.AppendOnly}
	g.Table, g.bags = keyed.NewTable(space, kind, g), keyed.NewBags(space, bytes.Compare)
	if kind == keyed.Timed {
		g.closing = plan.Close.Column
	}
	calls := map[int]planner.AggregateCall{}
	for output, c := range plan.Keys {
		if t := in.Columns[c].Type; accumulate.HasSpellings(t) {
			g.spelled = append(g.spelled, c)
			calls[output] = planner.AggregateCall{Function: "any_value", Args: []int{c}, Filter: -1, Type: t}
		} else {
			g.plain, g.plainTypes, g.plainOutput = append(g.plain, c), append(g.plainTypes, t), append(g.plainOutput, output)
		}
	}
	for i, call := range plan.Calls {
		calls[len(plan.Keys)+i] = call
	}
	for output := range g.columns {
		if call, ok := calls[output]; ok {
			shelf := accumulate.Shelf{Bags: g.bags, Key: func(slot int32) []byte { return g.keyOfBag(output, slot) }}
			c, err := accumulate.NewCall(call, in.Types(), g.retracts, shelf)
			if err != nil {
				return nil, err
			}
			g.calls = append(g.calls, groupCall{Call: c, filter: call.Filter, output: output})
		}
	}
	g.Reset(0)
	g.blank = g.Append(nil, 0)
	return g, nil
}

func (g *groups) keyOfBag(output int, slot keyed.Slot) []byte {
	g.bagKey = append(binary.AppendUvarint(g.bagKey[:0], uint64(output)), g.Key(slot)...)
	return g.bagKey
}

// prepare adds each row's key, and then its hash, as columns. Workers call it.
func (g *groups) prepare(b *Batch) {
	keys, hashes := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Int8))
	width := len(b.Cols)
	for _, c := range g.plain {
		b.Cols = append(b.Cols, b.Cols[c])
	}
	for i := range b.Len {
		if g.closing >= 0 {
			keys.Data = keyed.AppendTime(keys.Data, b.Cols[g.closing].Ints[i])
		}
		keys.Data = vector.AppendRow(keys.Data, b.Cols[width:], i)
		for _, c := range g.spelled {
			keys.Data = vector.AppendSortKey(keys.Data, b.Cols[c], i, false, false)
		}
		keys.EndBytes()
	}
	keyed.Hashes(hashes, keys)
	b.Cols = append(b.Cols[:width], keys, hashes)
}

// find is AddAll for a batch that has been prepared.
func (g *groups) find(b *Batch, slots []keyed.Slot, added []int32) ([]keyed.Slot, []int32) {
	return g.AddAll(b.Cols[len(b.Cols)-2], b.Cols[len(b.Cols)-1], slots, added)
}

// add gives row rows[i] of b to slots[i], or takes it back.
func (g *groups) add(b *Batch, slots []keyed.Slot, rows []int32, sign int64) {
	if g.retracts {
		for _, slot := range slots {
			g.rows[slot] += sign
		}
	}
	for _, call := range g.calls {
		g.args = g.args[:0]
		for _, c := range call.Columns {
			g.args = append(g.args, b.Cols[c])
		}
		if call.filter < 0 {
			call.Add(slots, rows, g.args, sign)
			continue
		}
		g.someSlots, g.someRows = g.someSlots[:0], g.someRows[:0]
		for i, r := range rows {
			if isTrue(b.Cols[call.filter], int(r)) {
				g.someSlots, g.someRows = append(g.someSlots, slots[i]), append(g.someRows, r)
			}
		}
		call.Add(g.someSlots, g.someRows, g.args, sign)
	}
}

// appendRows appends the row of each slot to out, which has the output's columns. It fails those that have no value.
func (g *groups) appendRows(out *vector.Batch, slots []keyed.Slot) error {
	g.keys, g.args = g.keys[:0], g.args[:0]
	for _, slot := range slots {
		key := g.Key(slot)
		if g.closing >= 0 {
			key = key[keyed.TimeSize:]
		}
		g.keys = append(g.keys, key)
	}
	for _, c := range g.plainOutput {
		g.args = append(g.args, out.Cols[c])
	}
	if err := vector.DecodeRows(g.keys, g.plainTypes, g.args); err != nil {
		return err
	}
	for _, call := range g.calls {
		v := out.Cols[call.output]
		for i, slot := range slots {
			if err := call.Result(slot, v); err != nil {
				out.Fail(out.Len+i, err)
				v.AppendNull()
			}
			if len(v.Data) > math.MaxInt32 {
				return errGroupsTooLarge
			}
		}
	}
	out.Len += len(slots)
	return nil
}

// empty reports whether all that a group was given has been taken back. Its
// count of rows alone does not say so, since a retraction can come before its row.
func (g *groups) empty(slot keyed.Slot) bool {
	if g.rows[slot] != 0 {
		return false
	}
	g.stored = g.Append(g.stored[:0], slot)
	return slices.Equal(g.stored, g.blank)
}

// drop frees a group.
func (g *groups) drop(slot keyed.Slot) {
	for _, call := range g.calls {
		if call.Shelved {
			g.bags.Drop(g.keyOfBag(call.output, slot))
		}
	}
	g.Delete(slot)
}

// Reset implements keyed.Values.
func (g *groups) Reset(slot keyed.Slot) {
	if g.retracts {
		if int(slot) == len(g.rows) {
			g.rows = append(g.rows, 0)
		}
		g.rows[slot] = 0
	}
	for _, call := range g.calls {
		call.Reset(slot)
	}
}

// Append implements keyed.Values.
func (g *groups) Append(dst []byte, slot keyed.Slot) []byte {
	if g.encoder.Data = dst; g.retracts {
		g.encoder.Int(g.rows[slot])
	}
	for _, call := range g.calls {
		call.Save(&g.encoder, slot)
	}
	return g.encoder.Data
}

// Load implements keyed.Values.
func (g *groups) Load(slot keyed.Slot, stored []byte) error {
	d := codec.NewDecoder("the state of a group", stored)
	if g.retracts {
		g.rows[slot] = d.Int()
	}
	for _, call := range g.calls {
		call.Load(d, slot)
	}
	return d.Finish()
}

// Size implements keyed.Values.
func (g *groups) Size(slot keyed.Slot) (size int) {
	for _, call := range g.calls {
		size += call.Size(slot)
	}
	return size
}
