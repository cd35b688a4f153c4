package debezium

import (
	"math"
	"strconv"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Logical is the meaning of a field's values, where their encoding does not show
// it. The zero value is for a field that no schema describes.
type Logical struct {
	// Type is the type of the source's column, as far as the schema tells.
	Type types.Type

	kind kind
	// unit is what a count counts, and origin from when.
	unit   format.Unit
	origin origin
	// size is the scale of a decimal, or the length of bits if they have one.
	size int32
}

type kind uint8

const (
	undescribed     kind = iota
	plain                // means what its encoding shows
	plainText            // the same, and a string
	enumSet              // a string of members with commas between them
	count                // of days or parts of a second
	decimal              // digits as big-endian two's complement
	variableDecimal      // a struct of such digits and their scale
	bits                 // little-endian
)

type origin uint8

const (
	epoch origin = iota
	midnight
	noOrigin // a length of time
)

func countOf(unit format.Unit, from origin) Logical {
	t := types.Type{Kind: [...]types.Kind{epoch: types.Timestamp, midnight: types.Time, noOrigin: types.Interval}[from]}
	if unit == format.Days {
		t.Kind = types.Date
	} else if from != noOrigin {
		t.Scale = map[format.Unit]int32{format.Milliseconds: 3, format.Microseconds: 6, format.Nanoseconds: 9}[unit]
	}
	return Logical{Type: t, kind: count, unit: unit, origin: from}
}

func textOf(k types.Kind) Logical { return Logical{Type: types.Of(k), kind: plainText} }

var logicalTypes = map[string]Logical{
	"io.debezium.time.Date":                   countOf(format.Days, epoch),
	"io.debezium.time.Timestamp":              countOf(format.Milliseconds, epoch),
	"io.debezium.time.MicroTimestamp":         countOf(format.Microseconds, epoch),
	"io.debezium.time.NanoTimestamp":          countOf(format.Nanoseconds, epoch),
	"io.debezium.time.Time":                   countOf(format.Milliseconds, midnight),
	"io.debezium.time.MicroTime":              countOf(format.Microseconds, midnight),
	"io.debezium.time.NanoTime":               countOf(format.Nanoseconds, midnight),
	"io.debezium.time.MicroDuration":          countOf(format.Microseconds, noOrigin),
	"io.debezium.time.NanoDuration":           countOf(format.Nanoseconds, noOrigin),
	"org.apache.kafka.connect.data.Date":      countOf(format.Days, epoch),
	"org.apache.kafka.connect.data.Timestamp": countOf(format.Milliseconds, epoch),
	"org.apache.kafka.connect.data.Time":      countOf(format.Milliseconds, midnight),
	"io.debezium.time.IsoDate":                textOf(types.Date),
	"io.debezium.time.IsoTime":                textOf(types.Time),
	"io.debezium.time.ZonedTime":              textOf(types.Time),
	"io.debezium.time.IsoTimestamp":           textOf(types.Timestamp),
	"io.debezium.time.ZonedTimestamp":         textOf(types.Timestamptz),
	"io.debezium.time.Interval":               textOf(types.Interval),
	"io.debezium.data.Json":                   textOf(types.JSONB),
	"io.debezium.data.Uuid":                   textOf(types.UUID),
	"org.apache.kafka.connect.data.Decimal":   {Type: types.Of(types.Numeric), kind: decimal},
	"io.debezium.data.VariableScaleDecimal":   {Type: types.Of(types.Numeric), kind: variableDecimal},
	"io.debezium.data.EnumSet":                {Type: types.Of(types.Text), kind: enumSet},
	"io.debezium.data.Bits":                   {Type: types.Of(types.Bytea), kind: bits},
}

var connectTypes = map[string]types.Kind{
	"boolean": types.Bool, "int8": types.Int2, "int16": types.Int2, "int32": types.Int4, "int64": types.Int8,
	"float": types.Float4, "float32": types.Float4, "double": types.Float8, "float64": types.Float8,
	"string": types.Text, "bytes": types.Bytea,
}

// LogicalOf reads a Kafka Connect schema: its type, such as "int64" or "string",
// and its name and parameters, which may be empty.
func LogicalOf(connectType, name string, parameters map[string]string) (Logical, error) {
	l, ok := logicalTypes[name]
	if !ok {
		if l = (Logical{Type: types.Of(connectTypes[connectType]), kind: plain}); connectType == "string" {
			l.kind = plainText
		}
	}
	switch l.kind {
	case decimal:
		scale, err := strconv.ParseInt(parameters["scale"], 10, 32)
		if l.size = int32(scale); err != nil {
			return l, sqlerr.New(sqlerr.DataException, "the schema gives a decimal no scale")
		}
		if digits, _ := strconv.Atoi(parameters["connect.decimal.precision"]); digits > 0 && digits <= types.MaxPrecision && scale >= 0 && int(scale) <= digits {
			l.Type = types.DecimalOf(digits, int(scale))
		}
	case bits:
		if length, err := strconv.ParseInt(parameters["length"], 10, 32); err == nil && length > 0 && length < math.MaxInt32 {
			l.size = int32(length)
		}
	}
	return l, nil
}

// VariableDecimal reports whether the values are structs of an int32 "scale"
// and bytes "value", which go to Converter.Decimal.
func (l Logical) VariableDecimal() bool { return l.kind == variableDecimal }

// Plain reports whether a column of type t can take the values as their encoding
// shows them, with no Converter.
func (l Logical) Plain(t types.Type) bool {
	switch {
	case t.Kind == types.Bytea:
		return l.kind == plain || l.kind == decimal || l.kind == bits
	case t.IsInteger(), t.Kind == types.Bool, t.Kind == types.Text:
		return l.kind != decimal && l.kind != variableDecimal && l.kind != bits
	case t.Kind == types.Float4, t.Kind == types.Float8:
		return l.kind == plain || l.kind == undescribed
	}
	return false
}
