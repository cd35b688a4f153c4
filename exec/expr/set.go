package expr

import (
	"math/big"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Set is a set-returning function, which gives the results for one row at a time.
// The arguments that its methods get are not NULL.
type Set interface {
	// Check returns the error that the function has for row i. Any goroutine may call it.
	Check(args []*vector.Vector, i int) error
	// Start moves to the first result for a row that Check has passed. It borrows args.
	Start(args []*vector.Vector, i int)
	// More reports whether a result is left.
	More() bool
	// Next takes a result, which is borrowed until the next call.
	Next() types.Value
}

// NewSet returns the function of a name whose first argument and result have the given types.
func NewSet(name string, first, result types.Type) (Set, error) {
	switch name {
	case "generate_series":
		if result.IsTimestamp() {
			return new(timeSeries), nil
		} else if result.IsInteger() {
			return new(integerSeries), nil
		}
		return new(numericSeries), nil
	case "unnest":
		return &unnested{of: first, result: result}, nil
	case "jsonb_array_elements", "jsonb_array_elements_text":
		return &jsonParts{name: name, of: types.JSONArray, result: result}, nil
	case "jsonb_each", "jsonb_each_text", "jsonb_object_keys":
		return &jsonParts{name: name, of: types.JSONObject, result: result}, nil
	}
	return nil, sqlerr.New(sqlerr.InternalError, "function %s has no kernel", name)
}

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

type integerSeries struct {
	next, last, step int64
	overflowed       bool
}

func (*integerSeries) Check(args []*vector.Vector, i int) error {
	if len(args) > 2 && args[2].Ints[i] == 0 {
		return errZeroStep
	}
	return nil
}

func (s *integerSeries) Start(args []*vector.Vector, i int) {
	if *s = (integerSeries{next: args[0].Ints[i], last: args[1].Ints[i], step: 1}); len(args) > 2 {
		s.step = args[2].Ints[i]
	}
}

func (s *integerSeries) More() bool {
	return !s.overflowed && (s.next == s.last || s.next < s.last == (s.step > 0))
}

func (s *integerSeries) Next() types.Value {
	x := s.next
	s.next += s.step
	s.overflowed = s.next > x != (s.step > 0)
	return types.Value{Int: x}
}

// timeSeries has only the sign of its step in the integerSeries.
type timeSeries struct {
	integerSeries
	by types.IntervalValue
}

func (*timeSeries) Check(args []*vector.Vector, i int) error {
	if types.CompareInterval(args[2].Wides[i], types.Wide{}) == 0 {
		return errZeroStep
	}
	return nil
}

func (s *timeSeries) Start(args []*vector.Vector, i int) {
	s.integerSeries.Start(args[:2], i)
	s.by, s.step = args[2].Wides[i].Interval(), int64(types.CompareInterval(args[2].Wides[i], types.Wide{}))
}

func (s *timeSeries) Next() types.Value {
	x := s.next
	next, err := shiftTimestamp(x, s.by, 1)
	s.next, s.overflowed = next, err != nil
	return types.Value{Int: x}
}

// numericSeries counts in units of the greatest scale of its arguments. The
// first result has the scale that it was given, and the rest that of a sum.
type numericSeries struct {
	next, last, step       *big.Int
	scale, shown, sumScale int32
}

func (*numericSeries) Check(args []*vector.Vector, i int) error {
	for k, arg := range args {
		what := [...]string{"start value", "stop value", "step size"}[k]
		if special := types.SpecialOf(arg.Bytes(i)); special == types.NaN {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", what)
		} else if special != types.Finite {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", what)
		}
	}
	if len(args) > 2 && isZero(args[2].Bytes(i)) {
		return errZeroStep
	}
	return nil
}

func (s *numericSeries) Start(args []*vector.Vector, i int) {
	first, last, step := readLarge(args[0].Bytes(i)), readLarge(args[1].Bytes(i)), largeNumeric{unscaled: big.NewInt(1)}
	if len(args) > 2 {
		step = readLarge(args[2].Bytes(i))
	}
	s.scale, s.shown, s.sumScale = max(first.scale, last.scale, step.scale), first.scale, max(first.scale, step.scale)
	s.next, s.last, s.step = first.at(s.scale), last.at(s.scale), step.at(s.scale)
}

func (s *numericSeries) More() bool { return s.next.Cmp(s.last) != s.step.Sign() }

func (s *numericSeries) Next() types.Value {
	// What lies between two Numerics is one.
	x, _ := types.FromUnscaled(types.Of(types.Numeric), types.Rescale(s.next, s.scale, s.shown), s.shown)
	s.next, s.shown = new(big.Int).Add(s.next, s.step), s.sumScale
	return x
}

// unnested gives a map's entries, or an array's elements in all its dimensions.
type unnested struct {
	of, result types.Type
	items      types.Items
	flat       []byte
}

func (*unnested) Check([]*vector.Vector, int) error { return nil }

func (u *unnested) Start(args []*vector.Vector, i int) {
	if u.items = args[0].Bytes(i); u.of.Kind == types.Array && u.of.Elem().Kind == types.Array {
		u.flat = u.flat[:0]
		eachElement(u.of, u.items, func(x types.Value) bool {
			u.flat = types.AppendItem(u.flat, u.result, x)
			return true
		})
		u.items = u.flat
	}
}

func (u *unnested) More() bool { return u.items.More() }

func (u *unnested) Next() types.Value {
	if u.of.Kind == types.Array {
		return u.items.Next(u.result)
	}
	entry := u.items
	return types.Value{Bytes: entry[:len(u.items.Raw())+len(u.items.Raw())]}
}

// jsonParts gives the elements of an array, or of an object the keys or, as rows, the keys with their values.
type jsonParts struct {
	name   string
	of     types.JSONKind
	result types.Type
	inside types.JSONValues
	row    []byte
}

func (p *jsonParts) Check(args []*vector.Vector, i int) error {
	kind, what := types.JSON(args[0].Bytes(i)).Kind(), "a scalar"
	switch {
	case kind == p.of:
		return nil
	case p.result.Kind == types.Row:
		what = "a non-object"
	case kind >= types.JSONArray:
		what = "an " + kind.String()
	}
	if p.of == types.JSONArray {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot extract elements from %s", what)
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot call %s on %s", p.name, what)
}

func (p *jsonParts) Start(args []*vector.Vector, i int) {
	p.inside = types.JSON(args[0].Bytes(i)).Inside()
}

func (p *jsonParts) More() bool { return p.inside.More() }

func (p *jsonParts) Next() types.Value {
	first := p.inside.Next()
	if p.of == types.JSONArray {
		return jsonPart(first, p.result)
	}
	value := p.inside.Next()
	if p.result.Kind != types.Row {
		return jsonPart(first, p.result)
	}
	t := p.result.Item(1)
	p.row = types.AppendItem(types.AppendBytesItem(p.row[:0], first.Text()), t, jsonPart(value, t))
	return types.Value{Bytes: p.row}
}

// jsonPart returns j as a jsonb or as a text.
func jsonPart(j types.JSON, t types.Type) types.Value {
	switch {
	case t.Kind == types.JSONB:
		return types.Value{Bytes: j}
	case j.Kind() == types.JSONNull:
		return types.Null
	}
	return types.Value{Bytes: j.Text()}
}
