package operator

import (
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// windowFunction appends its result for each row of a partition to out.
type windowFunction func(w *window, out *vector.Vector) error

func newWindowFunction(call planner.OverCall, columns []types.Type) (windowFunction, error) {
	switch call.Function {
	case rowNumber:
		return byPlace(func(w *window, row, _ int) types.Value { return types.Value{Int: int64(row - w.start + 1)} }), nil
	case "rank":
		return byPlace(func(w *window, _, group int) types.Value {
			return types.Value{Int: int64(w.groups[group] - w.start + 1)}
		}), nil
	case "dense_rank":
		return byPlace(func(_ *window, _, group int) types.Value { return types.Value{Int: int64(group + 1)} }), nil
	case "percent_rank":
		return byPlace(func(w *window, _, group int) types.Value {
			return types.Value{Float: float64(w.groups[group]-w.start) / float64(max(w.end-w.start-1, 1))}
		}), nil
	case "cume_dist":
		return byPlace(func(w *window, _, group int) types.Value {
			return types.Value{Float: float64(w.groups[group+1]-w.start) / float64(w.end-w.start)}
		}), nil
	case "ntile":
		return ntile(call.Args[0]), nil
	case "lag":
		return neighbor(call.Args, -1), nil
	case "lead":
		return neighbor(call.Args, 1), nil
	case "first_value", "last_value", "nth_value":
		return inFrame(call), nil
	}
	return newFrameAggregate(call, columns)
}

func appendResult(out *vector.Vector, x types.Value) error {
	if len(out.Data)+len(x.Bytes) > mostPartitionBytes {
		return errLargePartition
	}
	out.Append(x)
	return nil
}

func byPlace(result func(w *window, row, group int) types.Value) windowFunction {
	return func(w *window, out *vector.Vector) error {
		for row, group := range w.rows() {
			if err := appendResult(out, result(w, row, group)); err != nil {
				return err
			}
		}
		return nil
	}
}

// ntile takes its number of parts from the first row that has one, and as in Postgres, starts counting there.
func ntile(arg int) windowFunction {
	return func(w *window, out *vector.Vector) error {
		first := w.start
		for ; first < w.end && w.columns[arg].IsNull(first); first++ {
			out.AppendNull()
		}
		if first == w.end {
			return nil
		}
		parts, rows := w.columns[arg].Ints[first], int64(w.end-w.start)
		if parts <= 0 {
			return sqlerr.New(sqlerr.InvalidNtileArgument, "argument of ntile must be greater than zero")
		}
		size, larger := rows/parts, rows%parts
		for i := range int64(w.end - first) {
			if i < larger*(size+1) {
				out.Ints = append(out.Ints, i/(size+1)+1)
			} else {
				out.Ints = append(out.Ints, (i-larger)/size+1)
			}
		}
		return nil
	}
}

func neighbor(args []int, direction int64) windowFunction {
	return byPlace(func(w *window, row, _ int) types.Value {
		distance := types.Value{Int: 1}
		if len(args) > 1 {
			distance = w.columns[args[1]].Value(row)
		}
		switch at := int64(row) + direction*distance.Int; {
		case distance.Null:
		case at >= int64(w.start) && at < int64(w.end):
			return w.columns[args[0]].Value(int(at))
		case len(args) > 2:
			return w.columns[args[2]].Value(row)
		}
		return types.Null
	})
}

func inFrame(call planner.OverCall) windowFunction {
	return func(w *window, out *vector.Vector) error {
		for row, frame := range w.frames(call.Frame) {
			at := frame.first
			if call.Function == "last_value" {
				at = frame.end - 1
			} else if len(call.Args) > 1 {
				n := w.columns[call.Args[1]].Value(row)
				if !n.Null && n.Int <= 0 {
					return sqlerr.New(sqlerr.InvalidNthValueArgument, "argument of nth_value must be greater than zero")
				}
				at += int(n.Int) - 1 // NULL counts as 0, which is before the frame.
			}
			if at < frame.first || at >= frame.end {
				out.AppendNull()
			} else if err := appendResult(out, w.columns[call.Args[0]].Value(at)); err != nil {
				return err
			}
		}
		return nil
	}
}
