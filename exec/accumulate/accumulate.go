// Package accumulate computes aggregate functions, for many groups at once. A
// group is a slot: a small number that indexes each accumulator's own slices.
package accumulate

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Accumulator is the state of one call for each slot.
type Accumulator interface {
	// Reset empties a slot, which must come before any other use of it.
	Reset(slot int32)
	// Add gives row rows[i] of args to slots[i] if sign is 1, and takes it back if that is -1.
	// A row may be taken back before it is given.
	Add(slots, rows []int32, args []*vector.Vector, sign int64)
	// Result appends the value of a slot to out, or fails and appends nothing. It changes no slot.
	Result(slot int32, out *vector.Vector) error
	// Save writes a slot. Once all its rows are taken back, it writes what an empty one does.
	Save(e *codec.Encoder, slot int32)
	Load(d *codec.Decoder, slot int32)
	// Size returns about how many bytes a slot takes.
	Size(slot int32) int
}

// Spec is a call of a function in the table of aggregates.
type Spec struct {
	Function string
	Args     []types.Type
	Type     types.Type
	// Retracts is set if rows will be taken back, which the function must be Removable for.
	// Floats are then added exactly and rounded once, not one by one as Postgres does.
	Retracts bool
}

// Removable reports whether a function can take a row back without knowing the others.
func Removable(s Spec) bool {
	return !slices.Contains([]string{"min", "max", "any_value", "string_agg", "array_agg", "jsonb_agg", "jsonb_object_agg"}, s.Function)
}

// New returns an accumulator with no slots.
func New(s Spec) (Accumulator, error) {
	if s.Retracts && !Removable(s) {
		return nil, fmt.Errorf("accumulate: %s cannot take a row back", s.Function)
	}
	switch s.Function {
	case "count":
		return &count{}, nil
	case "min":
		return newExtreme(s.Args[0], -1), nil
	case "max":
		return newExtreme(s.Args[0], 1), nil
	case "any_value":
		return &chosen{t: s.Args[0]}, nil
	case "bool_and", "every", "bool_or":
		return &truths{all: s.Function != "bool_or"}, nil
	case "bit_and", "bit_or", "bit_xor":
		return newBits(s), nil
	case "string_agg", "array_agg", "jsonb_agg", "jsonb_object_agg":
		return newList(s), nil
	}
	stat, ok := statistics[s.Function]
	if !ok {
		return nil, fmt.Errorf("accumulate: no function %s", s.Function)
	}
	switch t := s.Args[0]; {
	case t.Kind == types.Interval:
		return &intervalTotal{mean: stat.mean}, nil
	case t.Layout() == types.FloatLayout && s.Retracts:
		return &exactFloats{statistic: stat}, nil
	case t.Layout() == types.FloatLayout:
		return &floats{statistic: stat, single: s.Type.Kind == types.Float4}, nil
	case t.Kind == types.Numeric || stat.spread:
		return &numerics{statistic: stat}, nil
	}
	return &total{mean: stat.mean, scale: s.Args[0].Scale}, nil
}

// statistic says which function of a count, a sum and a sum of squares is wanted. The zero value is the sum.
type statistic struct{ mean, spread, sample, root bool }

var statistics = map[string]statistic{
	"sum":         {},
	"avg":         {mean: true},
	"var_pop":     {spread: true},
	"var_samp":    {spread: true, sample: true},
	"variance":    {spread: true, sample: true},
	"stddev_pop":  {spread: true, root: true},
	"stddev_samp": {spread: true, sample: true, root: true},
	"stddev":      {spread: true, sample: true, root: true},
}

// degrees returns the degrees of freedom of n values. Below 1 the statistic is NULL.
func (s statistic) degrees(n int64) int64 {
	if s.sample {
		return n - 1
	}
	return n
}

// states gives an accumulator a value for each slot, which starts as zero.
type states[S any] struct{ of []S }

func (s *states[S]) Reset(slot int32) {
	if missing := int(slot) + 1 - len(s.of); missing > 0 {
		s.of = append(s.of, make([]S, missing)...)
	}
	var zero S
	s.of[slot] = zero
}

func (s *states[S]) Size(slot int32) int { return int(unsafe.Sizeof(s.of[slot])) }

func saveInts(e *codec.Encoder, xs ...int64) {
	for _, x := range xs {
		e.Int(x)
	}
}

func loadInts(d *codec.Decoder, xs ...*int64) {
	for _, x := range xs {
		*x = d.Int()
	}
}
