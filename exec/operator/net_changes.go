package operator

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// netChanges replaces the changes in b with what they come to. A row that is
// given and taken back goes, and a delete and an insert of one key become an
// update. What is left is in an order in which no two live rows share either of
// the edge's keys, whatever order it came in.
func netChanges(b *Batch, edge *planner.Properties) {
	if !slices.ContainsFunc(b.Changes, func(c vector.Change) bool { return c.Kind.Removes() }) {
		return
	}
	n := netting{b: b}
	removed, added := n.cancel()
	if len(edge.Key) > 0 || edge.Single {
		n.pair(removed, added, edge)
	} else {
		n.give(vector.Delete, removed...)
		n.give(vector.Insert, added...)
	}
	for c, src := range b.Cols {
		b.Cols[c] = b.NewVector(src.Type)
		b.Cols[c].Gather(src, n.rows)
	}
	if records := slices.Clone(b.Records); len(records) > 0 {
		b.Records = b.Records[:0]
		for _, row := range n.rows {
			b.Records = append(b.Records, records[row])
		}
	}
	b.Len, b.Changes = len(n.rows), b.Changes[:0]
	for _, kind := range n.kinds {
		b.Changes = append(b.Changes, vector.Change{Kind: kind, Time: vector.NoTime})
	}
}

// netting gathers the rows of b that stay, in their new order.
type netting struct {
	b     *Batch
	rows  []int32
	kinds []vector.ChangeKind
}

func (n *netting) give(kind vector.ChangeKind, rows ...int32) {
	for _, row := range rows {
		n.rows, n.kinds = append(n.rows, row), append(n.kinds, kind)
	}
}

// cancel returns the rows that no equal row of the other sign undoes.
func (n *netting) cancel() (removed, added []int32) {
	b := n.b
	first, net := n.firstEqual(storedRows(b, b.Cols)), n.zeros(b.Len)
	for i := range b.Len {
		net[first[i]] += signOf(b.Kind(i))
	}
	for i := range b.Len {
		sign := signOf(b.Kind(i))
		if net[first[i]]*sign <= 0 {
			continue
		}
		if net[first[i]] -= sign; sign < 0 {
			removed = append(removed, int32(i))
		} else {
			added = append(added, int32(i))
		}
	}
	return removed, added
}

// pair gives the deletes, then the updates, and then the inserts.
func (n *netting) pair(removed, added []int32, edge *planner.Properties) {
	successor := n.counterparts(removed, added, edge.Key)
	paired := n.zeros(n.b.Len)
	var updated []int32
	for _, old := range removed {
		if next := successor[old]; next < 0 || paired[next] != 0 {
			n.give(vector.Delete, old)
		} else {
			updated, paired[next] = append(updated, old), 1
		}
	}
	// holder has, for a new row, the old one that has its spare key and so must go first.
	var holder []int64
	if spare := edge.SpareKey(); len(spare) > 0 {
		holder = n.counterparts(added, updated, spare)
	}
	const waiting, given = 1, 2
	stage := n.zeros(n.b.Len)
	var chain []int32
	for _, old := range updated {
		at := int64(old)
		for chain = chain[:0]; at >= 0 && stage[at] == 0; {
			stage[at], chain = waiting, append(chain, int32(at))
			if at = -1; holder != nil {
				at = holder[successor[chain[len(chain)-1]]]
			}
		}
		if at >= 0 && stage[at] == waiting && int32(at) != chain[len(chain)-1] {
			// The rows have traded places, so one of them has to leave and come back.
			n.give(vector.Delete, int32(at))
			stage[at], paired[successor[at]] = given, 0
		}
		for _, row := range slices.Backward(chain) {
			if stage[row] != given {
				n.give(vector.UpdateBefore, row)
				n.give(vector.UpdateAfter, int32(successor[row]))
				stage[row] = given
			}
		}
	}
	for _, row := range added {
		if paired[row] == 0 {
			n.give(vector.Insert, row)
		}
	}
}

// counterparts returns, by row number, for each of rows the one of others that has the same values in columns, or -1.
func (n *netting) counterparts(rows, others []int32, columns []int) []int64 {
	first := n.firstEqual(sortKeys(n.b, ascending(columns)))
	byFirst, found := n.zeros(n.b.Len), n.zeros(n.b.Len)
	for _, row := range others {
		byFirst[first[row]] = int64(row) + 1
	}
	for _, row := range rows {
		found[row] = byFirst[first[row]] - 1
	}
	return found
}

// firstEqual returns, for each row, the first that has the same bytes.
func (n *netting) firstEqual(v *vector.Vector) []int64 {
	first, slots := n.zeros(n.b.Len), n.zeros(2<<bits.Len(uint(n.b.Len)))
	mask := uint64(len(slots) - 1)
	for i := range first {
		at := xxh3.Hash(v.Bytes(i)) & mask
		for slots[at] != 0 && !bytes.Equal(v.Bytes(int(slots[at]-1)), v.Bytes(i)) {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			slots[at] = int64(i) + 1
		}
		first[i] = slots[at] - 1
	}
	return first
}

func (n *netting) zeros(count int) []int64 {
	v := n.b.NewVector(types.Of(types.Int8))
	v.Resize(count)
	clear(v.Ints)
	return v.Ints
}

// signOf returns what a change adds to the count of its row.
func signOf(kind vector.ChangeKind) int64 {
	if kind.Removes() {
		return -1
	}
	return 1
}
