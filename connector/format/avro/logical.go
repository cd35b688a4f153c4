package avro

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/sql/types"
)

// form says how a logical type's value lies in its Avro type.
type form uint8

const (
	plainForm    form = iota // as it is; for a string, as its type's text
	countForm                // a number of units
	decimalForm              // big-endian two's complement, with the scale in the schema
	variableForm             // a record of a scale and such bytes
	bigForm                  // bytes that hold such bytes and then a scale
	durationForm             // months, days and milliseconds, little-endian
)

// logical is what the values of a type mean.
type logical struct {
	// name is empty for a type that means only itself.
	name string
	// typ is the SQL type that holds every value, or Unknown.
	typ  types.Type
	form form
	unit format.Unit
	// A decimal's precision is 0 if it has no limit.
	precision, scale int32
	// connect is the same meaning in Kafka Connect's terms, for a debezium.Converter.
	connect debezium.Logical
}

// connectNames gives each of Avro's logical types the name that Kafka Connect has for its encoding.
var connectNames = map[string]string{
	"date":                   "io.debezium.time.Date",
	"time-millis":            "io.debezium.time.Time",
	"time-micros":            "io.debezium.time.MicroTime",
	"timestamp-millis":       "io.debezium.time.Timestamp",
	"timestamp-micros":       "io.debezium.time.MicroTimestamp",
	"timestamp-nanos":        "io.debezium.time.NanoTimestamp",
	"local-timestamp-millis": "io.debezium.time.Timestamp",
	"local-timestamp-micros": "io.debezium.time.MicroTimestamp",
	"local-timestamp-nanos":  "io.debezium.time.NanoTimestamp",
	"decimal":                connectDecimal,
	"uuid":                   "io.debezium.data.Uuid",
}

const (
	connectDecimal = "org.apache.kafka.connect.data.Decimal"
	connectBits    = "io.debezium.data.Bits"
)

var connectTypes = [unionKind + 1]string{
	booleanKind: "boolean", intKind: "int32", longKind: "int64", floatKind: "float32", doubleKind: "float64",
	bytesKind: "bytes", fixedKind: "bytes", stringKind: "string", enumKind: "string",
}

// logicalOf returns the meaning of n, whose parts are built. As Avro says, a
// logical type that is unknown or does not suit its type is ignored.
func logicalOf(n *node, t *avro.SchemaNode) logical {
	parameters := map[string]string{}
	given, _ := t.Props["connect.parameters"].(map[string]any)
	for key, value := range given {
		parameters[key] = fmt.Sprint(value)
	}
	if t.LogicalType == "decimal" {
		parameters["scale"], parameters["connect.decimal.precision"] = strconv.Itoa(t.Scale), strconv.Itoa(t.Precision)
	}
	connectName, _ := t.Props["connect.name"].(string)
	for _, name := range []string{connectName, t.LogicalType, n.name} {
		if l, ok := named(n.kind, name, parameters); ok && (name != n.name || l.form == variableForm) && l.suits(n) {
			return l
		}
	}
	l := unnamed(n.kind)
	if small := t.Props["connect.type"]; n.kind == intKind && (small == "int8" || small == "int16") {
		l.typ = types.Of(types.Int2)
	}
	if n.items != nil {
		switch item, _ := n.items.sole(); {
		case item.logical.typ.Kind == types.Unknown:
		case n.kind == arrayKind:
			l.typ = types.ArrayOf(item.logical.typ)
		default:
			l.typ = types.MapOf(textType, item.logical.typ)
		}
	}
	return l
}

func unnamed(k kind) logical {
	connect, _ := debezium.LogicalOf(connectTypes[k], "", nil) // Only a decimal can fail.
	return logical{typ: connect.Type, connect: connect}
}

// named returns the logical type that Avro or Kafka Connect has under a name, if either has one.
func named(k kind, name string, parameters map[string]string) (l logical, ok bool) {
	connectName := cmp.Or(connectNames[name], name)
	connect, err := debezium.LogicalOf(connectTypes[k], connectName, parameters)
	l = logical{name: name, typ: connect.Type, connect: connect}
	switch {
	case name == "big-decimal":
		l.typ, l.form = numericType, bigForm
	case name == "duration":
		l.typ, l.form = types.Of(types.Interval), durationForm
	case err != nil || connect == unnamed(k).connect:
		return l, false
	case connect.VariableDecimal():
		l.form = variableForm
	case connectName == connectDecimal:
		scale, _ := strconv.ParseInt(parameters["scale"], 10, 32)
		precision, _ := strconv.ParseInt(parameters["connect.decimal.precision"], 10, 32)
		l.form, l.precision, l.scale = decimalForm, int32(max(precision, 0)), int32(scale)
	case k == intKind || k == longKind:
		l.form, l.unit = countForm, unitOf(l.typ)
		if strings.HasPrefix(name, "timestamp-") {
			l.typ.Kind = types.Timestamptz
		}
	}
	return l, true
}

// unitOf returns the unit of a count whose type is t, or 0 if t does not show it.
func unitOf(t types.Type) format.Unit {
	if t.Kind == types.Date {
		return format.Days
	}
	return map[int32]format.Unit{3: format.Milliseconds, 6: format.Microseconds, 9: format.Nanoseconds}[t.Scale]
}

func (l *logical) suits(n *node) bool {
	switch l.form {
	case countForm:
		return n.isInteger() && (l.unit != 0 || l.typ.Kind == types.Interval)
	case decimalForm:
		return n.kind == bytesKind || n.kind == fixedKind
	case variableForm:
		return len(n.fields) == 2 && n.fields[0].typ.kind == intKind && n.fields[1].typ.kind == bytesKind
	case bigForm:
		return n.kind == bytesKind
	case durationForm:
		return n.kind == fixedKind && n.width == 12
	}
	if l.name == connectBits {
		return n.kind == bytesKind
	}
	return n.kind == stringKind || l.typ.Kind == types.UUID && n.kind == fixedKind && n.width == 16
}

func (l *logical) isDecimal() bool {
	return l.form == decimalForm || l.form == variableForm || l.form == bigForm
}

// isScalar reports whether n is neither a union nor made of other values.
func (n *node) isScalar() bool { return n.kind < recordKind || n.logical.form == variableForm }

func (n *node) isInteger() bool { return n.kind == intKind || n.kind == longKind }

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Layout() == types.FloatLayout || t.Kind == types.Decimal || t.Kind == types.Numeric
}

// sameOrigin reports whether a count that stands for a from can stand for a to.
func sameOrigin(from, to types.Type) bool {
	dated := func(t types.Type) bool { return t.Kind == types.Date || t.IsTimestamp() }
	return from.Kind == to.Kind || dated(from) && dated(to)
}

// assumedCount returns what a number with no logical type stands for in a
// column of type t. As in Flink that is days or milliseconds, and a column that
// is declared finer than those is no guide.
func assumedCount(t types.Type) (l logical, ok bool) {
	switch {
	case t.Kind == types.Date:
		return named(longKind, "date", nil)
	case t.Kind == types.Time && t.Scale <= 3:
		return named(longKind, "time-millis", nil)
	case t.IsTimestamp() && t.Scale <= 3:
		return named(longKind, "timestamp-millis", nil)
	}
	return l, false
}
