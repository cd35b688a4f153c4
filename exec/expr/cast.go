package expr

import (
	"strconv"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// cast builds a cast. Only an explicit one cuts text short.
func cast(explicit bool) builder {
	return func(c *scalar.Call, args []node) node {
		from := c.Args[0].Type()
		if sameBits(from, c.T) {
			return args[0]
		}
		return strict(castKernel(from, c.T, explicit))(c, args)
	}
}

// sameBits reports whether a cast leaves every slot as it is.
func sameBits(from, to types.Type) bool {
	switch {
	case from.IsInteger() && to.IsInteger(), from.Layout() == types.FloatLayout && to.Layout() == types.FloatLayout:
		return from.Kind <= to.Kind
	case from.IsNested():
		return from.EachPart(to, sameBits)
	case isScaled(from) && to.Kind == types.Decimal:
		return from.Layout() == to.Layout() && from.Scale == to.Scale && digitsOf(from) <= to.Precision
	case from.Kind == types.Text && to.Kind == types.Text:
		return to.Precision == 0 || from.Precision > 0 && from.Precision <= to.Precision
	case from.IsTimestamp() && to.IsTimestamp(), from.Kind == types.Time && to.Kind == types.Time:
		return min(from.Scale, 6) <= to.Scale
	}
	return from == to
}

// castKernel covers every pair of types that the binder allows.
func castKernel(from, to types.Type, explicit bool) kernel {
	switch {
	case to.Kind == types.Text:
		return toText(from, to, explicit)
	case from.Kind == types.Text:
		return fromText(to)
	case from.Kind == types.JSONB:
		return castJSON(to)
	case from.IsNested():
		return castNested(from, to, explicit)
	case from.Kind == types.Bool || to.Kind == types.Bool:
		return unary(func(x int64) (int64, error) { return truth(x != 0), nil })
	case from.Kind == types.Time && to.Kind == types.Interval:
		return unary(func(clock int64) (types.Wide, error) { return types.IntervalValue{Micros: clock}.Wide(), nil })
	case from.Kind == types.Interval:
		return unary(func(x types.Wide) (int64, error) {
			_, clock := types.SplitTimestamp(x.Interval().Micros)
			return types.RoundMicros(clock, to.Scale), nil
		})
	case from.Kind == types.Date:
		return unary(func(date int64) (int64, error) { return date * types.MicrosPerDay, nil })
	case from.Kind == types.Time:
		return unary(func(clock int64) (int64, error) { return types.RoundMicros(clock, to.Scale), nil })
	case from.IsTimestamp():
		return fromTimestamp(to)
	}
	return castNumber(from, to)
}

func fromTimestamp(to types.Type) kernel {
	return unary(func(micros int64) (int64, error) {
		switch date, clock := types.SplitTimestamp(micros); to.Kind {
		case types.Date:
			return date, nil
		case types.Time:
			return types.RoundMicros(clock, to.Scale), nil
		}
		return types.RoundTimestamp(micros, to.Scale), nil
	})
}

func toText(from, to types.Type, explicit bool) kernel {
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		start := len(dst)
		if from.Kind == types.Bool {
			dst = strconv.AppendBool(dst, args[0].int(i) != 0)
		} else {
			dst = types.AppendText(dst, from, args[0].value(i))
		}
		if explicit {
			return dst[:start+len(types.ClipText(dst[start:], to))], nil
		}
		kept, err := types.FitText(dst[start:], to)
		return dst[:start+len(kept)], err
	})
}

// fromText reads a value from text, or from a Numeric, which is held as its text.
func fromText(to types.Type) kernel {
	parse := func(args []operand, i int) (types.Value, error) { return types.Parse(to, args[0].bytes(i)) }
	switch to.Layout() {
	case types.IntLayout:
		return toSlot(func(args []operand, i int) (int64, error) {
			v, err := parse(args, i)
			return v.Int, err
		})
	case types.FloatLayout:
		return toSlot(func(args []operand, i int) (float64, error) {
			v, err := parse(args, i)
			return v.Float, err
		})
	case types.WideLayout:
		return toSlot(func(args []operand, i int) (types.Wide, error) {
			v, err := parse(args, i)
			return v.Wide, err
		})
	}
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		return types.AppendParsed(dst, to, args[0].bytes(i))
	})
}

// tryCast gives NULL where a cast would fail.
func tryCast(c *scalar.Call) kernel { return quietly(castKernel(c.Args[0].Type(), c.T, true)) }

func quietly(k kernel) kernel {
	return func(f *frame, args []operand, out *vector.Vector) {
		f.quiet = true
		k(f, args, out)
		f.quiet = false
	}
}

// exactCast gives NULL unless the result casts back to an equal of the argument.
func exactCast(c *scalar.Call) kernel {
	from, forward := c.Args[0].Type(), tryCast(c)
	switch {
	case from.IsInteger() && isScaled(c.T): // No digit is rounded away.
		return forward
	case from.Kind == types.Interval: // The cast would ignore days, and wrap round the clock.
		return quietly(unary(func(x types.Wide) (int64, error) {
			clock, ok := x.Interval().Span().Int64()
			if !ok || clock < 0 || clock > types.MicrosPerDay || types.RoundMicros(clock, c.T.Scale) != clock {
				return 0, errIntervalRange
			}
			return clock, nil
		}))
	}
	backward, order := quietly(castKernel(c.T, from, true)), orderingOf(from)
	return func(f *frame, args []operand, out *vector.Vector) {
		forward(f, args, out)
		back := perRow(f.b.NewVector(from))
		back.Nulls.Union(out.Nulls)
		backward(f, append(f.stack, perRow(out))[len(f.stack):], back.Vector)
		for i := range f.b.Len {
			if back.null(i) || order(args[0], i, back, i) != 0 {
				out.Nulls.Set(i)
			}
		}
	}
}
