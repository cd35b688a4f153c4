package operator

import (
	"bytes"
	"iter"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// window is one partition: the rows of columns from start up to end, in their order.
type window struct {
	columns    []*vector.Vector
	order      []planner.SortKey
	start, end int
	// groups has the first row of each run of peers, and then end.
	groups []int
	a, b   []byte
}

// rows yields each row with the number of its group.
func (w *window) rows() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for group := range len(w.groups) - 1 {
			for row := w.groups[group]; row < w.groups[group+1]; row++ {
				if !yield(row, group) {
					return
				}
			}
		}
	}
}

// frameRows is the rows from first up to end.
type frameRows struct{ first, end int }

// frames yields each row with its frame. Neither end of that ever moves back.
func (w *window) frames(frame planner.Frame) iter.Seq2[int, frameRows] {
	return func(yield func(int, frameRows) bool) {
		first, end := w.start, w.start
		for row, group := range w.rows() {
			first, end = w.bound(frame.Unit, frame.Start, row, group, 0, first), w.bound(frame.Unit, frame.End, row, group, 1, end)
			if !yield(row, frameRows{first, max(first, end)}) {
				return
			}
		}
	}
}

// bound returns the first row that is at a bound, or if past is 1, after it. It was last at from.
func (w *window) bound(unit planner.FrameUnit, b planner.FrameBound, row, group, past, from int) int {
	switch {
	case b.Kind == planner.UnboundedPreceding:
		return w.start
	case b.Kind == planner.UnboundedFollowing:
		return w.end
	case unit == planner.RangeFrame && b.Kind != planner.CurrentRow:
		k := w.order[0]
		w.a = vector.AppendSortKey(w.a[:0], w.columns[b.Offset], row, k.Descending, k.NullsFirst)
		for ; from < w.end; from++ {
			if w.b = vector.AppendSortKey(w.b[:0], w.columns[b.Key], from, k.Descending, k.NullsFirst); bytes.Compare(w.b, w.a) >= past {
				break
			}
		}
		return from
	}
	offset := int(min(b.Offset, int64(w.end)))
	if b.Kind == planner.Preceding {
		offset = -offset
	}
	if unit == planner.RowsFrame {
		return min(max(row+offset+past, w.start), w.end)
	}
	return w.groups[min(max(group+offset+past, 0), len(w.groups)-1)]
}
