package types

// Value is one value, for the places that are not per row: constants, options
// and tests. Its type is known from elsewhere, and says which field holds it.
type Value struct {
	Null  bool
	Int   int64
	Float float64
	Wide  Wide
	Bytes []byte
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// TextValue returns s as a Text.
func TextValue(s string) Value { return Value{Bytes: []byte(s)} }

// Wide is 128 bits: a two's-complement integer for a Decimal, or an Interval.
type Wide struct {
	Hi int64
	Lo uint64
}

// IntervalValue is an Interval taken apart. As in Postgres the parts are kept
// separate, since a month has no fixed length.
type IntervalValue struct {
	Months, Days int32
	Micros       int64
}

// Wide packs v.
func (v IntervalValue) Wide() Wide {
	return Wide{Hi: v.Micros, Lo: uint64(uint32(v.Months))<<32 | uint64(uint32(v.Days))}
}

// Interval unpacks w.
func (w Wide) Interval() IntervalValue {
	return IntervalValue{Months: int32(w.Lo >> 32), Days: int32(w.Lo), Micros: w.Hi}
}
