package avro

import (
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// rootName is the name that Flink gives a table's record. A registry compares
// names, so with it a job can take over a subject that Flink has written.
const rootName = "org.apache.flink.avro.generated.record"

// object is a part of a schema, in the order in which Avro for Java writes its keys.
type object struct {
	Name        string          `json:"name,omitempty"`
	Type        any             `json:"type"`
	Fields      any             `json:"fields,omitempty"`
	Items       any             `json:"items,omitempty"`
	Values      any             `json:"values,omitempty"`
	LogicalType string          `json:"logicalType,omitempty"`
	Precision   int32           `json:"precision,omitempty"`
	Scale       *int32          `json:"scale,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
}

// deriver makes the schema of a table that has no option 'schema'.
type deriver struct {
	names map[string]bool
	err   error
}

// deriveSchema returns the text of the schema that build makes.
func deriveSchema(build func(*deriver) any) (string, error) {
	d := &deriver{names: map[string]bool{}}
	text, err := json.Marshal(build(d))
	if d.err != nil {
		return "", d.err
	}
	return string(text), err
}

var fieldName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (d *deriver) record(name string, columns []connector.Column) object {
	for base, n := name, 2; d.names[name]; n++ {
		name = fmt.Sprint(base, "_", n)
	}
	d.names[name] = true
	fields := []object{}
	for _, c := range columns {
		if !fieldName.MatchString(c.Name) {
			d.err = sqlerr.New(sqlerr.InvalidTableDefinition, "%q cannot be the name of an Avro field", c.Name).
				Hint("Use only ASCII letters, digits and underscores, and do not start with a digit.")
		}
		f := object{Name: c.Name, Type: d.typeOf(name+"_"+c.Name, c.Type)}
		if !c.NotNull {
			f = optionalField(c.Name, f.Type)
		}
		fields = append(fields, f)
	}
	return object{Name: name, Type: "record", Fields: fields}
}

func optional(typ any) any { return []any{"null", typ} }

func optionalField(name string, typ any) object {
	return object{Name: name, Type: optional(typ), Default: json.RawMessage("null")}
}

// typeOf returns the Avro type of t. A record in it gets the given name.
func (d *deriver) typeOf(name string, t types.Type) any {
	switch t.Kind {
	case types.Bool:
		return "boolean"
	case types.Int2, types.Int4:
		return "int"
	case types.Int8:
		return "long"
	case types.Float4:
		return "float"
	case types.Float8:
		return "double"
	case types.Bytea:
		return "bytes"
	case types.Decimal:
		return object{Type: "bytes", LogicalType: "decimal", Precision: t.Precision, Scale: &t.Scale}
	case types.UUID:
		return object{Type: "string", LogicalType: "uuid"}
	case types.Date:
		return object{Type: "int", LogicalType: "date"}
	case types.Time:
		if t.Scale <= 3 {
			return object{Type: "int", LogicalType: "time-millis"}
		}
		return object{Type: "long", LogicalType: "time-micros"}
	case types.Timestamp, types.Timestamptz:
		if t.Scale <= 3 {
			return object{Type: "long", LogicalType: "timestamp-millis"}
		}
		return object{Type: "long", LogicalType: "timestamp-micros"}
	case types.Array:
		return object{Type: "array", Items: optional(d.typeOf(name, t.Elem()))}
	case types.Map:
		return object{Type: "map", Values: optional(d.typeOf(name, t.Elem()))}
	case types.Row:
		var columns []connector.Column
		for _, f := range t.Fields() {
			columns = append(columns, connector.Column{Name: f.Name, Type: f.Type})
		}
		return d.record(name, columns)
	}
	// No Avro type holds every numeric, interval or jsonb, but their text does.
	return "string"
}
