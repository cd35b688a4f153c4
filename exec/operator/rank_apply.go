package operator

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// An item of a Rank's bag is a row's sort key, what breaks its ties, its stored
// form, and the length of that key. Ties go by arrival if the input is append-only, and else by the row.
const orderLengthSize = 4

func (r *Rank) appendItem(dst, order []byte, row []*vector.Vector, i int) []byte {
	if dst = append(dst, order...); r.appendOnly {
		r.arrivals++
		arrival := r.arrivals
		if r.plan.NewestFirst {
			arrival = ^arrival
		}
		dst = binary.BigEndian.AppendUint64(dst, arrival)
	}
	return binary.BigEndian.AppendUint32(vector.AppendRow(dst, row, i), uint32(len(order)))
}

// measuredPrefix returns the start of an item whose length is in its last bytes.
func measuredPrefix(item []byte) []byte {
	return item[:binary.BigEndian.Uint32(item[len(item)-orderLengthSize:])]
}

func (r *Rank) rowOf(item []byte) []byte {
	row := item[len(measuredPrefix(item)) : len(item)-orderLengthSize]
	if r.appendOnly {
		return row[arrivalSize:]
	}
	return row
}

type rankedItem struct {
	item []byte
	rank int64
}

// rankTouch is a partition whose ranked rows may have changed.
type rankTouch struct {
	slot keyed.Slot
	// cause is the last row that touched it, which in a single Rank is its new row.
	cause int
	// Its ranked rows were before[from:to].
	from, to int
}

// runLength returns how many partitions, up to most, have about a few batches of ranked rows.
func (r *Rank) runLength(most int) int {
	return int(min(max(4*int64(r.batchSize)/r.plan.Last, 1), int64(most)))
}

// apply applies rows of a batch until they or the room for their effect run out.
func (r *Rank) apply(in *Batch) {
	r.touched, r.before = r.touched[:0], r.before[:0]
	for r.next < in.Len && len(r.before) < 4*r.batchSize {
		start, end := r.next, min(r.next+r.runLength(prefetchRun), in.Len)
		if in.Kind(end-1) == vector.UpdateBefore {
			end++
		}
		keys, hashes := *in.Cols[len(r.columns)], *in.Cols[len(r.columns)+1]
		keys.Offsets, hashes.Ints = keys.Offsets[start:end+1], hashes.Ints[start:end]
		r.slots, r.added = r.partitions.AddAll(&keys, &hashes, r.slots[:0], r.added[:0])
		r.prefetch(in, start)
		for i, slot := range r.slots {
			r.applyRow(in, start+i, slot)
		}
		r.next = end
	}
	for run := range slices.Chunk(r.touched, prefetchRun) {
		r.slots, r.wanted = r.slots[:0], r.wanted[:0]
		for _, t := range run {
			r.slots, r.wanted = append(r.slots, t.slot), append(r.wanted, in.Cols[len(r.columns)].Bytes(t.cause))
		}
		r.prefetchPartitions()
		r.items.Prefetch(r.wanted)
		for _, t := range run {
			p := r.partitions.At(t.slot)
			if p.touch = 0; r.single {
				r.replace(p, in, t.cause)
			} else {
				r.compare(p, t)
			}
		}
	}
}

// prefetchPartitions reads the values of slots, in loops whose cache misses overlap.
func (r *Rank) prefetchPartitions() {
	read := 0
	for _, slot := range r.slots {
		p := r.partitions.At(slot)
		read += len(p.data) + p.touch
	}
	for _, slot := range r.slots {
		if data := r.partitions.At(slot).data; len(data) > 0 {
			read += int(data[0]) + int(data[len(data)-1])
		}
	}
	r.read = read
}

// prefetch reads what the rows from start on will.
func (r *Rank) prefetch(in *Batch, start int) {
	if r.prefetchPartitions(); r.single {
		return
	}
	keys, orders := in.Cols[len(r.columns)], in.Cols[len(r.columns)+2]
	r.wanted = r.wanted[:0]
	for i, slot := range r.slots {
		if p := r.partitions.At(slot); !r.appendOnly || !p.full || r.beats(orders.Bytes(start+i), p.data[:p.split]) {
			r.wanted = append(r.wanted, keys.Bytes(start+i))
		}
	}
	r.items.Prefetch(r.wanted)
}

func (r *Rank) applyRow(in *Batch, i int, slot keyed.Slot) {
	p, orders := r.partitions.At(slot), in.Cols[len(r.columns)+2]
	if p.done {
		r.dropAfterClose(p, in, i)
		return
	}
	order := orders.Bytes(i)
	ranked := !p.full || r.beats(order, p.data[:p.split])
	if ranked && r.single && p.touch != 0 {
		ranked = r.beats(order, orders.Bytes(r.touched[p.touch-1].cause))
	}
	switch {
	case !ranked && r.appendOnly:
		r.out.Filtered++
		return
	case ranked && (r.single || r.plan.Emit == planner.EmitChanges):
		r.touch(p, slot, i)
	}
	if r.plan.Emit != planner.EmitChanges {
		r.schedule(p, slot, in, i)
	}
	if r.single {
		return
	}
	key := r.partitions.Key(slot)
	r.scratch = r.appendItem(r.scratch[:0], order, in.Cols[:len(r.columns)], i)
	r.items.Add(key, r.scratch, signOf(in.Kind(i)))
	if r.plan.Emit != planner.EmitChanges {
		r.partitions.Changed(slot)
		if p.credit--; p.credit < 0 {
			p.credit = r.review(p, key, nil)
		}
	}
}

// beats reports whether a row may be ranked when the last that is has another sort key.
func (r *Rank) beats(order, last []byte) bool {
	c := bytes.Compare(order, last)
	return c < 0 || c == 0 && (r.plan.NewestFirst || !r.appendOnly || r.plan.Function != rowNumber)
}

func (r *Rank) touch(p *rankPartition, slot keyed.Slot, cause int) {
	if p.touch != 0 {
		r.touched[p.touch-1].cause = cause
		return
	}
	t := rankTouch{slot: slot, cause: cause, from: len(r.before)}
	if r.partitions.Changed(slot); !r.single {
		r.review(p, r.partitions.Key(slot), &r.before)
	}
	t.to = len(r.before)
	r.touched = append(r.touched, t)
	p.touch = len(r.touched)
}

// replace makes row i the one of a partition of a single Rank.
func (r *Rank) replace(p *rankPartition, in *Batch, i int) {
	order := in.Cols[len(r.columns)+2].Bytes(i)
	r.scratch = vector.AppendRow(append(r.scratch[:0], order...), in.Cols[:len(r.columns)], i)
	switch old, row := p.data[p.split:], r.scratch[len(order):]; {
	case r.plan.Emit != planner.EmitChanges:
	case !p.full:
		r.out.add(vector.Insert, row, 1, i)
	case !bytes.Equal(old, row):
		r.out.add(vector.UpdateBefore, old, 1, i)
		r.out.add(vector.UpdateAfter, row, 1, i)
	}
	p.data, p.split, p.full = append(p.data[:0], r.scratch...), uint32(len(order)), true
}

// ranker numbers the rows of a partition as they pass.
type ranker struct {
	rows, rank int64
	order      []byte
}

func (k *ranker) next(function string, order []byte) int64 {
	switch k.rows++; {
	case function != rowNumber && k.rows > 1 && bytes.Equal(order, k.order):
	case function == "dense_rank":
		k.rank++
	default:
		k.rank = k.rows
	}
	k.order = order
	return k.rank
}

// review goes through the ranked rows of a partition, and lists those from First on
// if asked. It notes where they end, drops what can never be ranked again, and returns their number.
func (r *Rank) review(p *rankPartition, key []byte, list *[]rankedItem) (kept int64) {
	var k ranker
	var last rankedItem
	r.surplus = r.surplus[:0]
items:
	for item, count := range r.items.From(key, nil) {
		for ; count > 0; count-- {
			switch rank := k.next(r.plan.Function, measuredPrefix(item)); {
			case rank <= r.plan.Last:
				if last, kept = (rankedItem{item, rank}), kept+1; list != nil && rank >= r.plan.First {
					*list = append(*list, last)
				}
			case r.appendOnly:
				r.surplus = append(r.surplus, item)
			default:
				break items
			}
		}
	}
	for _, item := range r.surplus {
		r.items.Add(key, item, -1)
	}
	if p.full = last.rank == r.plan.Last || kept >= r.plan.Last && r.plan.Function != "dense_rank"; p.full {
		p.data = append(p.data[:0], measuredPrefix(last.item)...)
		p.split = uint32(len(p.data))
	}
	return kept
}

// byPlace reports whether a row's partition and rank are its key in the output.
func (r *Rank) byPlace() bool {
	return r.plan.Function == rowNumber && (r.plan.Numbered || r.plan.First == r.plan.Last)
}

// compare gives the changes to a partition's ranked rows since it was touched.
func (r *Rank) compare(p *rankPartition, t rankTouch) {
	r.after = r.after[:0]
	if r.review(p, r.partitions.Key(t.slot), &r.after) == 0 {
		r.partitions.Delete(t.slot)
	}
	before, after := r.before[t.from:t.to], r.after
	give := func(kind vector.ChangeKind, x rankedItem) { r.out.add(kind, r.rowOf(x.item), x.rank, t.cause) }
	for len(before) > 0 || len(after) > 0 {
		var order int
		switch {
		case len(after) == 0:
			order = -1
		case len(before) == 0:
			order = 1
		case !r.byPlace():
			order = bytes.Compare(before[0].item, after[0].item)
		}
		switch {
		case order < 0:
			give(vector.Delete, before[0])
		case order > 0:
			give(vector.Insert, after[0])
		case r.plan.Numbered && before[0].rank != after[0].rank, !bytes.Equal(r.rowOf(before[0].item), r.rowOf(after[0].item)):
			give(vector.UpdateBefore, before[0])
			give(vector.UpdateAfter, after[0])
		}
		if order <= 0 {
			before = before[1:]
		}
		if order >= 0 {
			after = after[1:]
		}
	}
}
