package accumulate

import (
	"slices"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// Shelf is where a call keeps the values themselves, if it has to.
type Shelf struct {
	// Bags orders its items as bytes.
	Bags *keyed.Bags
	// Key returns the key of the call's bag for a slot, borrowed until it is called again.
	Key func(slot int32) []byte
}

// Call is an aggregate call with its DISTINCT and ORDER BY, but not its FILTER.
type Call struct {
	Accumulator
	// Columns lists the columns of the input that are the args of Add.
	Columns []int
	// Shelved is set if it keeps a bag for each slot, which its owner drops with the slot.
	Shelved bool
}

// NewCall picks the cheapest way to compute a call over an input.
func NewCall(call planner.AggregateCall, input []types.Type, retracts bool, shelf Shelf) (Call, error) {
	spec := Spec{Function: call.Function, Type: call.Type}
	for _, c := range call.Args {
		spec.Args = append(spec.Args, input[c])
	}
	extreme := spec.Function == "min" || spec.Function == "max"
	onlyOne := extreme || spec.Function == "any_value"
	oneSpelling := !slices.ContainsFunc(spec.Args, HasSpellings)
	// Neither the order of the rows nor which of two equal ones is kept can change such a result.
	indifferent := spec.Function == "count" || oneSpelling && (Removable(spec) || extreme)
	if call.Distinct = call.Distinct && !onlyOne; indifferent {
		call.Order = nil
	}
	collects := len(call.Order) > 0 || call.Distinct && !indifferent || retracts && !Removable(spec)
	spec.Retracts = retracts && !collects
	inner, err := New(spec)
	switch {
	case err != nil || !collects && !call.Distinct:
		return Call{Accumulator: inner, Columns: call.Args}, err
	case !collects:
		return Call{Accumulator: &distinct{Accumulator: inner, shelf: shelf}, Columns: call.Args, Shelved: true}, nil
	}
	c := &collected{inner: inner, shelf: shelf, args: spec.Args, distinct: call.Distinct, onlyOne: onlyOne, numbered: !retracts && !call.Distinct}
	order := slices.Clone(call.Order)
	if extreme {
		order = slices.Insert(order, 0, planner.SortKey{Column: call.Args[0], Descending: spec.Function == "max"})
	}
	if !c.numbered {
		for _, arg := range call.Args {
			if !slices.ContainsFunc(order, func(k planner.SortKey) bool { return k.Column == arg }) {
				order = append(order, planner.SortKey{Column: arg})
			}
		}
	}
	columns := slices.Clone(call.Args)
	for _, key := range order {
		columns = append(columns, key.Column)
	}
	for _, t := range c.args {
		c.values = append(c.values, vector.New(t))
	}
	c.order = order
	return Call{Accumulator: c, Columns: columns, Shelved: true}, nil
}

// HasSpellings reports whether two values of a type can be equal and yet differ, as 1.0 and 1.00 do.
func HasSpellings(t types.Type) bool {
	if t.IsNested() {
		return slices.ContainsFunc(t.Fields(), func(f types.Column) bool { return HasSpellings(f.Type) })
	}
	return t.Layout() == types.FloatLayout || t.Kind == types.Numeric || t.Kind == types.Interval || t.Kind == types.JSONB
}
