package debezium

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	errWhichEncoding = sqlerr.New(sqlerr.InvalidTextRepresentation,
		"with no schema a string may be digits or base64; set '%s.%s' to 'string' or 'base64'", jsonName, decimalEncoding.Key).
		Hint("Debezium writes base64 unless its decimal.handling.mode is string.")
	errNoScale = sqlerr.New(sqlerr.InvalidTextRepresentation, "with no schema, base64 does not say where the decimal point is").
			Hint("Declare the column with the source column's precision and scale.")
	errNotVariable = sqlerr.New(sqlerr.InvalidTextRepresentation, `a decimal that is an object needs a number "scale" and a string "value"`)
)

// jsonValues hands JSON values to a Converter as what they stand for.
type jsonValues struct {
	*Converter
	decimals string // the encoding of one that is a string and has no schema
	scanner  *scan.Scanner
	variable *scan.Fields
	raw      []byte
}

func newJSONValues(options connector.Options) *jsonValues {
	return &jsonValues{
		Converter: NewConverter(jsonName, options), decimals: decimalEncoding.Get(options),
		scanner: scan.New(connector.Env{}), variable: scan.NewFields("scale", "value"),
	}
}

func isDecimal(t types.Type) bool { return t.Kind == types.Decimal || t.Kind == types.Numeric }

// converter returns a json.Converter for a field whose schema is *field at the time.
func (r *jsonValues) converter(t types.Type, field **connectSchema) json.Converter {
	if t.IsTimestamp() {
		return r.timestampConverter(t, field)
	}
	if !t.IsNested() {
		return func(v *vector.Vector, x scan.Value) error { return r.append(v, *field, x) }
	}
	var described *connectSchema
	parts, inner := make([]*connectSchema, len(t.Fields())), make([]json.Converter, len(t.Fields()))
	for i, f := range t.Fields() {
		inner[i] = r.converter(f.Type, &parts[i])
	}
	nested := json.Nested(t, inner...)
	return func(v *vector.Vector, x scan.Value) error {
		if x.Kind == scan.String {
			return r.Text(v, (*field).logical(), x.Text)
		}
		if described != *field {
			described = *field
			for i := range parts {
				parts[i] = described.part(t, i)
			}
		}
		return nested(v, x)
	}
}

// timestampConverter takes the usual values by itself: plain text, and a count that
// needs no rounding and is in range.
func (r *jsonValues) timestampConverter(t types.Type, field **connectSchema) json.Converter {
	declared, _ := declaredUnit(t)
	return func(v *vector.Vector, x scan.Value) error {
		if x.Kind == scan.String && len(x.Text) > len("2006-01-02Z") && x.Text[4] == '-' {
			if micros, err := types.ParseTimestamp(x.Text, true); err == nil {
				v.Ints = append(v.Ints, types.RoundTimestamp(micros, t.Scale))
				return nil
			}
		}
		unit := declared
		if f := *field; f != nil && f.meaning.kind == count {
			if unit = f.meaning.unit; f.meaning.origin != epoch {
				unit = 0
			}
		}
		switch n, ok := x.Int(); {
		case ok && unit == format.Milliseconds && t.Scale >= 3 && n >= types.MinTimestamp/1000 && n <= types.MaxTimestamp/1000:
			v.Ints = append(v.Ints, n*1000)
		case ok && unit == format.Microseconds && t.Scale >= 6 && n >= types.MinTimestamp && n <= types.MaxTimestamp:
			v.Ints = append(v.Ints, n)
		default:
			return r.append(v, *field, x)
		}
		return nil
	}
}

// append is a json.Converter for a field with the given schema.
func (r *jsonValues) append(v *vector.Vector, field *connectSchema, x scan.Value) error {
	switch t, l := v.Type, field.logical(); {
	case x.Kind == scan.Number && isTemporal(t):
		n, err := json.ParseInteger(types.Of(types.Int8), x)
		if err != nil {
			return err
		}
		return r.count(v, l, n)
	case x.Kind == scan.String:
		return r.string(v, l, x.Text)
	case x.Kind == scan.Object && (isDecimal(t) || l.VariableDecimal()):
		return r.variableDecimal(v, x.Text)
	}
	return json.AppendValue(v, x)
}

func (r *jsonValues) string(v *vector.Vector, l Logical, text []byte) (err error) {
	switch t := v.Type; {
	case l.kind == decimal, l.kind == bits, l.kind == plain && t.Kind == types.Bytea:
	case l.kind != undescribed, !isDecimal(t), r.decimals == "string", string(text) == r.placeholder:
		return r.Text(v, l, text)
	case string(text) == "NaN", string(text) == "Infinity" && t.Kind == types.Numeric, string(text) == "-Infinity":
		// So decimal.handling.mode=double writes what is not a number. "Infinity" is
		// base64 too, which only a column with a scale can be given.
		return r.Text(v, l, text)
	case r.decimals == "":
		return errWhichEncoding
	case t.Kind == types.Numeric:
		return errNoScale
	default:
		l = Logical{kind: decimal, size: t.Scale}
	}
	if r.raw, err = json.AppendBase64(r.raw[:0], text); err != nil {
		return err
	}
	return r.Bytes(v, l, r.raw)
}

// variableDecimal reads a VariableScaleDecimal, whose syntax has been checked.
func (r *jsonValues) variableDecimal(v *vector.Vector, text []byte) (err error) {
	s, scale, hasScale, hasValue := r.scanner, int64(0), false, false
	at, i := r.variable.First(s, s.Start(text), 0)
	for ; at.Index != scan.End && err == nil; at, i = r.variable.Next(s, at, i, 0) {
		var x scan.Value
		switch x, i = s.Value(i, 1); {
		case at.Index == 0 && x.Kind == scan.Number:
			scale, err = json.ParseInteger(types.Of(types.Int4), x)
			hasScale = true
		case at.Index == 1 && x.Kind == scan.String:
			r.raw, err = json.AppendBase64(r.raw[:0], x.Text)
			hasValue = true
		}
	}
	switch {
	case err != nil:
		return err
	case !hasScale || !hasValue:
		return errNotVariable
	}
	return r.Decimal(v, r.raw, int32(scale))
}
