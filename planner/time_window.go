package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// maxWindowsPerRow bounds how many windows one row may be in.
const maxWindowsPerRow = 100_000

func (b *binder) timeWindows(e *ast.TimeWindows) (relation, error) {
	input, err := b.from(e.Input)
	if err != nil {
		return relation{}, err
	}
	var values []scalar.Expr
	for _, name := range append([]ast.Ident{e.Time}, e.PartitionBy...) {
		value, err := input.scope.Resolve(&ast.ColumnRef{Pos: name.Pos, Column: name})
		if err != nil {
			return relation{}, err
		}
		values = append(values, value)
	}
	if t := values[0].Type(); !t.IsTimestamp() {
		return relation{}, sqlerr.New(sqlerr.DatatypeMismatch, "%s needs a timestamp, and %q is of type %s", strings.ToUpper(e.Function), e.Time.Name, t.Kind).
			At(e.Time.Pos).Hint("Name a timestamp column. A computed column or a subquery can make one.")
	}
	node, columns, err := b.compute(input.node, values, e.Time.Pos)
	if err != nil {
		return relation{}, err
	}
	first := len(node.Props().Columns)
	if node, err = b.windowNode(e, node, columns[0], columns[1:]); err != nil {
		return relation{}, err
	}
	alias := e.Alias.Name
	if len(input.scope) > 0 {
		alias = cmp.Or(alias, input.scope[0].table)
	}
	added := relationOf(node, alias).scope[first:]
	// The columns of an earlier window give way to the new ones.
	names := input.scope.where(func(old binding) bool {
		return !slices.ContainsFunc(added, func(b binding) bool { return b.name == old.name })
	})
	for i := range names {
		names[i].schema, names[i].table, names[i].inKey = "", alias, false
	}
	return relation{node, append(names, added...)}.renamed(alias, e.Columns)
}

func (b *binder) windowNode(e *ast.TimeWindows, input Node, time int, partition []int) (Node, error) {
	required := 2
	if e.Function == "tumble" || e.Function == "session" {
		required = 1
	}
	lengths := make([]int64, required+1)
	for i, arg := range e.Args {
		var err error
		if lengths[i], err = windowLength(arg, i < required); err != nil {
			return nil, err
		}
	}
	size := lengths[required-1]
	n := TimeWindows{Time: time, Size: size, Slide: lengths[0], Offset: lengths[required]}
	switch {
	case e.Function == "session":
		sessions := Sessions{ID: b.unique("sessions"), Partition: union(partition), Time: time, Gap: size, Emit: b.emit()}
		if in := input.Props(); b.onClose && in.Stream == types.AppendOnly && in.Columns[time].Watermarked {
			sessions.Emit = EmitOnClose
		}
		return sessions.over(input), nil
	case size/lengths[0] > maxWindowsPerRow:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row would be in %d windows, and the most is %d", size/lengths[0], maxWindowsPerRow).
			At(e.Args[0].Position()).Hint("Use a longer step, or shorter windows.")
	case e.Function != "cumulate":
	case size%lengths[0] != 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the size of CUMULATE must be a whole number of its steps").At(e.Args[1].Position()).
			Hint("The step comes first, and then the size.")
	default:
		n.Slide, n.Step = size, lengths[0]
	}
	return n.over(input), nil
}

// windowLength binds a constant interval, and returns it in microseconds.
func windowLength(e ast.Expr, positive bool) (int64, error) {
	value, err := scalar.Bind(e, scope{})
	if err == nil && value.Type().Kind == types.Unknown {
		value, err = scalar.Assign(value, types.Of(types.Interval), "window", e.Position())
	}
	if err != nil {
		return 0, err
	}
	micros, ok := scalar.FixedLength(value)
	switch {
	case !ok:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "a window's length must be a constant interval with no months or years").At(e.Position()).
			Hint("Write one such as INTERVAL '5' MINUTE. For calendar months, GROUP BY date_trunc('month', time).")
	case positive && micros <= 0 || micros%1000 != 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "a window's length must be a positive, whole number of milliseconds").At(e.Position()).
			Hint("Write one such as INTERVAL '5' MINUTE.")
	}
	return micros, nil
}
