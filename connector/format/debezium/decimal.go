package debezium

import (
	"math/big"
	"strconv"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	errWhichEncoding = sqlerr.New(sqlerr.InvalidTextRepresentation,
		"with no schema a string may be digits or base64; set 'debezium-json.%s' to 'string' or 'base64'", decimalEncoding.Key).
		Hint("Debezium writes base64 unless its decimal.handling.mode is string.")
	errNoScale = sqlerr.New(sqlerr.InvalidTextRepresentation, "with no schema, base64 does not say where the decimal point is").
			Hint("Declare the column with the source column's precision and scale.")
	errNotVariable = sqlerr.New(sqlerr.InvalidTextRepresentation, `a decimal that is an object needs a number "scale" and a string "value"`)
	errNoDigits    = sqlerr.New(sqlerr.InvalidTextRepresentation, "it has no digits")
)

// decimalReader reads decimals that are strings or objects.
type decimalReader struct {
	encoding string // of a string that no schema describes
	scanner  *scan.Scanner
	fields   *scan.Fields
	unscaled []byte // big-endian two's complement
	text     []byte
}

func newDecimalReader(encoding string) *decimalReader {
	return &decimalReader{encoding: encoding, scanner: scan.New(connector.Env{}), fields: scan.NewFields("scale", "value")}
}

func (r *decimalReader) append(v *vector.Vector, l logical, x scan.Value) (err error) {
	scale := l.scale
	switch {
	case x.Kind == scan.Object:
		scale, err = r.readVariable(x.Text)
	case l.decimal:
		r.unscaled, err = json.AppendBase64(r.unscaled[:0], x.Text)
	case l.described, r.encoding == "string":
		return json.AppendValue(v, x)
	case r.encoding == "":
		return errWhichEncoding
	case v.Type.Kind == types.Numeric:
		return errNoScale
	default:
		scale = v.Type.Scale
		r.unscaled, err = json.AppendBase64(r.unscaled[:0], x.Text)
	}
	if err != nil {
		return err
	}
	return r.appendUnscaled(v, scale)
}

// readVariable reads a VariableScaleDecimal, whose syntax has been checked.
func (r *decimalReader) readVariable(text []byte) (scale int32, err error) {
	s, hasScale, hasValue := r.scanner, false, false
	at, i := r.fields.First(s, s.Start(text), 0)
	for ; at.Index != scan.End && err == nil; at, i = r.fields.Next(s, at, i, 0) {
		var x scan.Value
		switch x, i = s.Value(i, 1); {
		case at.Index == 0 && x.Kind == scan.Number:
			var n int64
			n, err = json.ParseInteger(types.Of(types.Int4), x)
			scale, hasScale = int32(n), true
		case at.Index == 1 && x.Kind == scan.String:
			r.unscaled, err = json.AppendBase64(r.unscaled[:0], x.Text)
			hasValue = true
		}
	}
	if err == nil && (!hasScale || !hasValue) {
		err = errNotVariable
	}
	return scale, err
}

func (r *decimalReader) appendUnscaled(v *vector.Vector, scale int32) error {
	if len(r.unscaled) == 0 {
		return errNoDigits
	}
	t := v.Type
	w := types.WideOf(int64(int8(r.unscaled[0])))
	for _, c := range r.unscaled[1:min(len(r.unscaled), 16)] {
		w = types.Wide{Hi: w.Hi<<8 | int64(w.Lo>>56), Lo: w.Lo<<8 | uint64(c)}
	}
	switch {
	case len(r.unscaled) > 16 || !w.Fits(types.MaxPrecision):
		x := new(big.Int).SetBytes(r.unscaled)
		if r.unscaled[0] >= 0x80 {
			x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(r.unscaled))))
		}
		value, err := types.FromUnscaled(types.Of(types.Numeric), x, scale)
		if err != nil {
			return err
		}
		return json.AppendValue(v, scan.Value{Kind: scan.Number, Text: value.Bytes})
	case t.Kind == types.Decimal && t.Scale == scale && w.Fits(t.Precision):
		v.Append(types.Value{Int: int64(w.Lo), Wide: w})
		return nil
	case scale >= 0 && scale <= types.MaxPrecision:
		r.text = types.AppendWideDecimal(r.text[:0], w, scale)
	default:
		r.text = strconv.AppendInt(append(types.AppendWideDecimal(r.text[:0], w, 0), 'e'), -int64(scale), 10)
	}
	return json.AppendValue(v, scan.Value{Kind: scan.Number, Text: r.text})
}
