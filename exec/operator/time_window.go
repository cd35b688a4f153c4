package operator

import (
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var errWindowRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range").
	Hint("A window must start and end in the years 1 to 9999.")

// Windows puts the rows of a batch in their time windows.
type Windows struct {
	plan *planner.TimeWindows
	// bounds is the type of the columns that it adds.
	bounds types.Type
}

// NewWindows returns the transform for a node.
func NewWindows(plan *planner.TimeWindows) *Windows {
	return &Windows{plan: plan, bounds: plan.Columns[len(plan.Columns)-1].Type}
}

// PerRow returns the most windows that a row is in.
func (w *Windows) PerRow() int64 {
	if w.plan.Step > 0 {
		return w.plan.Size / w.plan.Step
	}
	return (w.plan.Size-1)/w.plan.Slide + 1
}

// lastStart returns that of the latest window to start by a time.
func (w *Windows) lastStart(time int64) int64 {
	past := (time - w.plan.Offset%w.plan.Slide) % w.plan.Slide
	if past < 0 {
		past += w.plan.Slide
	}
	return time - past
}

// Apply implements Transform.
func (w *Windows) Apply(b *Batch) {
	if b.Len == 0 {
		return
	}
	starts, ends := b.NewVector(w.bounds), b.NewVector(w.bounds)
	if w.PerRow() == 1 {
		w.tumble(b, starts, ends)
	} else {
		w.multiply(b, starts, ends)
	}
	addWindowColumns(b, starts, ends)
}

// addWindowColumns adds the bounds and the time of each row's window, and drops the rows where those are not timestamps.
func addWindowColumns(b *Batch, starts, ends *vector.Vector) {
	const millisecond = 1000
	last := b.NewVector(ends.Type)
	last.Resize(b.Len)
	for i, end := range ends.Ints {
		if last.Ints[i] = end - millisecond; starts.Ints[i] < types.MinTimestamp || end > types.MaxTimestamp || end < starts.Ints[i] {
			b.Fail(i, errWindowRange)
		}
	}
	b.Cols = append(b.Cols, starts, ends, last)
	b.DropFailed()
}

func (w *Windows) tumble(b *Batch, starts, ends *vector.Vector) {
	times, keep := b.Cols[w.plan.Time], b.Selection()
	// Rows come nearly in order, so most are in the window of the one before, and need no division.
	var start, end int64
	for i, time := range times.Ints {
		if times.IsNull(i) {
			continue
		}
		if time < start || time >= end {
			start = w.lastStart(time)
			if end = start + w.plan.Size; time-start >= w.plan.Size {
				continue
			}
		}
		keep, starts.Ints, ends.Ints = append(keep, int32(i)), append(starts.Ints, start), append(ends.Ints, end)
	}
	b.Filtered += int64(b.Len - len(keep))
	b.Keep(keep)
}

// multiply repeats each row for each of its windows. An update stays one if it keeps its time.
func (w *Windows) multiply(b *Batch, starts, ends *vector.Vector) {
	times := b.Cols[w.plan.Time]
	rows := make([]int32, 0, b.Len*int(w.PerRow()))
	for i := 0; i < b.Len; i++ {
		first, time := i, times.Ints[i]
		if b.Kind(i) == vector.UpdateBefore {
			if time == times.Ints[i+1] && times.IsNull(i) == times.IsNull(i+1) {
				i++
			} else {
				b.Changes[i].Kind, b.Changes[i+1].Kind = vector.Delete, vector.Insert
			}
		}
		if times.IsNull(i) {
			b.Filtered += int64(1 + i - first)
			continue
		}
		for start, end := range w.of(time) {
			for r := first; r <= i; r++ {
				rows, starts.Ints, ends.Ints = append(rows, int32(r)), append(starts.Ints, start), append(ends.Ints, end)
			}
		}
	}
	repeatRows(b, rows)
}

// of yields the windows of a time, in order.
func (w *Windows) of(time int64) func(yield func(start, end int64) bool) {
	return func(yield func(start, end int64) bool) {
		p, last := w.plan, w.lastStart(time)
		if p.Step > 0 {
			for n := (time-last)/p.Step + 1; n <= p.Size/p.Step && yield(last, last+n*p.Step); {
				n++
			}
			return
		}
		for n := (p.Size - 1 - (time - last)) / p.Slide; n >= 0 && yield(last-n*p.Slide, last-n*p.Slide+p.Size); {
			n--
		}
	}
}

// repeatRows replaces the rows of b with the given ones, which may repeat.
func repeatRows(b *Batch, rows []int32) {
	for c, src := range b.Cols {
		b.Cols[c] = b.NewVector(src.Type)
		b.Cols[c].Gather(src, rows)
	}
	b.Changes, b.Records, b.Len = picked(b.Changes, rows), picked(b.Records, rows), len(rows)
}

func picked[T any](from []T, rows []int32) []T {
	if len(from) == 0 {
		return from
	}
	to := make([]T, len(rows))
	for i, r := range rows {
		to[i] = from[r]
	}
	return to
}

// TimeWindows runs Windows where a row is in several, on pieces of a batch that are small enough to be multiplied.
type TimeWindows struct {
	Passive
	windows *Windows
	piece   int
	queue   Backlog
	// next is the first row of queue[0] that has not left.
	next    int
	batches Batches
}

// NewTimeWindows returns the operator for windows.
func NewTimeWindows(windows *Windows, env Env) *TimeWindows {
	return &TimeWindows{windows: windows, piece: int(max(1, int64(env.BatchSize)/windows.PerRow()))}
}

// Push implements Operator.
func (t *TimeWindows) Push(_ int, b *Batch) error {
	t.queue.Push(b)
	return nil
}

// Pull implements Operator.
func (t *TimeWindows) Pull(Inputs) (*Batch, error) {
	if len(t.queue) == 0 || t.queue[0].Len <= t.piece {
		return t.queue.Pop(), nil
	}
	b, out := t.queue[0], t.batches.Get()
	end := min(t.next+t.piece, b.Len)
	if b.Kind(end-1) == vector.UpdateBefore {
		end++
	}
	out.AppendRows(&b.Batch, vector.Span(t.next, end))
	out.Seen, out.Origin = b.Seen, b.Origin.share()
	if t.next = end; end == b.Len {
		out.Watermark, t.next = b.Watermark, 0
		t.queue.Pop().Release()
	}
	return out, nil
}

// Complete implements Operator.
func (t *TimeWindows) Complete(b *Batch) { t.windows.Apply(b) }

// Tend implements Operator.
func (t *TimeWindows) Tend(in Inputs) Status { return t.queue.Status(in) }

// Close implements Operator.
func (t *TimeWindows) Close() { t.queue.Release() }
