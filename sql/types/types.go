// Package types defines the SQL types, how their values are held in memory,
// and their text forms, which are Postgres's.
package types

import "fmt"

// Kind is a type without its modifiers. The numbers are stored in checkpoints.
type Kind uint8

// The kinds, with the field of Value that holds each.
const (
	Unknown     Kind = 0  // Bytes: a quoted literal or NULL that has no type yet
	Bool        Kind = 1  // Int: 0 or 1
	Int2        Kind = 2  // Int
	Int4        Kind = 3  // Int
	Int8        Kind = 4  // Int
	Float4      Kind = 5  // Float, rounded to float32
	Float8      Kind = 6  // Float
	Decimal     Kind = 7  // the value times 10^Scale: Int up to 18 digits, Wide up to 38
	Numeric     Kind = 8  // Bytes: Postgres's output text, which carries the value's own scale
	Text        Kind = 9  // Bytes: valid UTF-8
	Bytea       Kind = 10 // Bytes
	Date        Kind = 11 // Int: days since 1970-01-01
	Time        Kind = 12 // Int: microseconds since midnight
	Timestamp   Kind = 13 // Int: microseconds since 1970-01-01 00:00
	Timestamptz Kind = 14 // Int: microseconds since 1970-01-01 00:00 UTC
	Interval    Kind = 15 // Wide: see IntervalValue
	JSONB       Kind = 16 // Bytes: Postgres's output text; see AppendJSONB
	UUID        Kind = 17 // Bytes: all 16
	Array       Kind = 18 // Bytes: an item for each element; see AppendItem
	Row         Kind = 19 // Bytes: an item for each field
	Map         Kind = 20 // Bytes: an item for each key and its value; see FinishMap
)

// The most digits that a Decimal has in an Int, and in a Wide.
const (
	MaxNarrowPrecision = 18
	MaxPrecision       = 38
)

// Type is a SQL type. Types compare with ==.
type Type struct {
	Kind Kind
	// Precision is the number of digits of a Decimal, or the most characters
	// of a Text (0 for no limit).
	Precision int32
	// Scale is the number of digits after the point in a Decimal, or in the
	// seconds of a Time, Timestamp or Timestamptz. Those keep at most 6, but
	// may declare up to 9, which says what unit a number in a record is in.
	Scale int32
	// parts describes what is inside an Array, a Row or a Map.
	parts *parts
}

// Of returns the type of a kind as it is with no modifiers written.
func Of(k Kind) Type {
	if k == Time || k == Timestamp || k == Timestamptz {
		return Type{Kind: k, Scale: 6}
	}
	return Type{Kind: k}
}

// DecimalOf returns numeric(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: int32(precision), Scale: int32(scale)}
}

// Layout says which field of a Value, and which slice of a vector, holds a type.
type Layout uint8

// The layouts.
const (
	IntLayout Layout = iota
	FloatLayout
	WideLayout
	BytesLayout
)

// Layout returns how values of t are held.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Float4, Float8:
		return FloatLayout
	case Interval:
		return WideLayout
	case Unknown, Numeric, Text, Bytea, JSONB, UUID, Array, Row, Map:
		return BytesLayout
	case Decimal:
		if t.Precision > MaxNarrowPrecision {
			return WideLayout
		}
	}
	return IntLayout
}

// IsInteger reports whether t is smallint, integer or bigint.
func (t Type) IsInteger() bool { return t.Kind == Int2 || t.Kind == Int4 || t.Kind == Int8 }

// IsTimestamp reports whether t is a timestamp, with or without time zone.
func (t Type) IsTimestamp() bool { return t.Kind == Timestamp || t.Kind == Timestamptz }

var kindNames = [...]string{
	Unknown: "unknown", Bool: "boolean", Int2: "smallint", Int4: "integer", Int8: "bigint",
	Float4: "real", Float8: "double precision", Decimal: "numeric", Numeric: "numeric",
	Text: "text", Bytea: "bytea", Date: "date", Time: "time without time zone",
	Timestamp: "timestamp without time zone", Timestamptz: "timestamp with time zone", Interval: "interval",
	JSONB: "jsonb", UUID: "uuid", Array: "array", Row: "record", Map: "map",
}

// String returns the name that Postgres uses in its messages.
func (k Kind) String() string { return kindNames[k] }

// String returns t as it could be written in SQL.
func (t Type) String() string {
	switch {
	case t.parts != nil:
		return t.parts.name
	case t == Of(t.Kind):
		return t.Kind.String()
	case t.Kind == Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Text:
		return fmt.Sprintf("character varying(%d)", t.Precision)
	case t.Kind == Time:
		return fmt.Sprintf("time(%d) without time zone", t.Scale)
	case t.Kind == Timestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Scale)
	default:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Scale)
	}
}

// Column is a named column of a result, or a field of a Row.
type Column struct {
	Name string
	Type Type
}
