package operator

import (
	"slices"

	"github.com/asofdb/asof/exec/accumulate"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// frameAggregate follows a frame with one slot of an accumulator. Rows that
// leave the frame are taken back if they can be, and otherwise the slot starts again.
type frameAggregate struct {
	call planner.OverCall
	accumulate.Accumulator
	removable   bool
	args        []*vector.Vector
	slots, rows []int32
}

func newFrameAggregate(call planner.OverCall, columns []types.Type) (windowFunction, error) {
	spec := accumulate.Spec{Function: call.Function, Type: call.Type}
	for _, c := range call.Args {
		spec.Args = append(spec.Args, columns[c])
	}
	slides := call.Frame.Start.Kind != planner.UnboundedPreceding
	if order := map[string]int{"min": -1, "max": 1}[call.Function]; slides && order != 0 {
		return slidingExtreme(call, order), nil
	}
	// Postgres adds up the floats of each frame afresh, and the order shows in the last digit.
	spec.Retracts = slides && accumulate.Removable(spec) &&
		!slices.ContainsFunc(spec.Args, func(t types.Type) bool { return t.Layout() == types.FloatLayout })
	accumulator, err := accumulate.New(spec)
	return (&frameAggregate{call: call, Accumulator: accumulator, removable: spec.Retracts}).compute, err
}

func (a *frameAggregate) compute(w *window, out *vector.Vector) error {
	a.args = a.args[:0]
	for _, c := range a.call.Args {
		a.args = append(a.args, w.columns[c])
	}
	a.Reset(0)
	held := frameRows{w.start, w.start}
	for row, frame := range w.frames(a.call.Frame) {
		if frame == held && row > w.start {
			if err := appendResult(out, out.Value(row-1)); err != nil {
				return err
			}
			continue
		}
		if frame.first > held.first && (!a.removable || frame.first >= held.end) {
			a.Reset(0)
			held = frameRows{frame.first, frame.first}
		}
		a.add(w, held.first, frame.first, -1)
		a.add(w, held.end, frame.end, 1)
		if err := a.Result(0, out); err != nil {
			return err
		}
		if held = frame; len(out.Data) > mostPartitionBytes {
			return errLargePartition
		}
	}
	return nil
}

func (a *frameAggregate) add(w *window, first, end int, sign int64) {
	a.slots, a.rows = a.slots[:0], a.rows[:0]
	for row := first; row < end; row++ {
		if a.call.Filter < 0 || isTrue(w.columns[a.call.Filter], row) {
			a.slots, a.rows = append(a.slots, 0), append(a.rows, int32(row))
		}
	}
	if len(a.rows) > 0 {
		a.Add(a.slots, a.rows, a.args, sign)
	}
}

// slidingExtreme is max if order is 1, and min if it is -1. It keeps the rows of the frame that no later one beats.
func slidingExtreme(call planner.OverCall, order int) windowFunction {
	return func(w *window, out *vector.Vector) error {
		values, next := w.columns[call.Args[0]], w.start
		var best []int
		for _, frame := range w.frames(call.Frame) {
			for ; next < frame.end; next++ {
				if values.IsNull(next) || call.Filter >= 0 && !isTrue(w.columns[call.Filter], next) {
					continue
				}
				for len(best) > 0 && types.Compare(values.Type, values.Value(next), values.Value(best[len(best)-1]))*order >= 0 {
					best = best[:len(best)-1]
				}
				best = append(best, next)
			}
			for len(best) > 0 && best[0] < frame.first {
				best = best[1:]
			}
			if len(best) == 0 {
				out.AppendNull()
			} else if err := appendResult(out, values.Value(best[0])); err != nil {
				return err
			}
		}
		return nil
	}
}
