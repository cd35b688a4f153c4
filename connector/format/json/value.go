package json

import (
	"bytes"
	"encoding/base64"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	errBroken = sqlerr.New(sqlerr.InvalidEscapeSequence, "it has half of a Unicode surrogate pair")
	errBase64 = sqlerr.New(sqlerr.InvalidTextRepresentation, "it is not base64")
	errWhole  = sqlerr.New(sqlerr.InvalidTextRepresentation, "it is not a whole number")
	errNoUnit = sqlerr.New(sqlerr.InvalidDatetimeFormat, "a number does not say what unit it is in; set 'json.%s'", timestampUnit.Key).
			Hint("Set it to 's', 'ms', 'us' or 'ns', or declare the column as bigint.")
	errDays = sqlerr.New(sqlerr.InvalidDatetimeFormat, "it is a number; set 'json.%s' if that is a spreadsheet's count of days", spreadsheetDates).
		Hint("Otherwise declare the column as integer, and compute the date from it.")
)

// AppendValue is the Converter of plain JSON. A text or jsonb column takes any
// value, and other scalar types read a string as Postgres does, except that bytea is base64
// and a timestamp with an offset is always moved to UTC.
func AppendValue(v *vector.Vector, x scan.Value) (err error) {
	t := v.Type
	if t.IsNested() {
		return appendNested(v, x)
	}
	if err := checkKind(t, x.Kind); err != nil {
		return err
	}
	switch t.Kind {
	case types.Text:
		text, err := types.FitText(x.Text, t)
		if err == nil && bytes.IndexByte(text, 0) >= 0 {
			return types.CheckText(text)
		}
		v.AppendBytes(text)
		return err
	case types.Bytea:
		v.Data, err = AppendBase64(v.Data, x.Text)
		v.EndBytes()
		return err
	case types.JSONB:
		if x.Kind == scan.String {
			v.Data, err = types.AppendJSONString(v.Data, x.Text), types.CheckText(x.Text)
		} else {
			v.Data, err = types.AppendJSONB(v.Data, x.Text)
		}
		v.EndBytes()
		return err
	case types.Numeric, types.UUID:
		v.Data, err = types.AppendParsed(v.Data, t, x.Text)
		v.EndBytes()
		return err
	case types.Int2, types.Int4, types.Int8:
		n, err := ParseInteger(t, x)
		v.Ints = append(v.Ints, n)
		return err
	case types.Timestamp:
		t.Kind = types.Timestamptz
	}
	value, err := types.Parse(t, x.Text)
	v.Append(value)
	return err
}

// checkKind refuses the kinds of value that no text of theirs makes a t.
func checkKind(t types.Type, kind scan.Kind) error {
	switch {
	case kind == scan.Broken:
		return errBroken
	case kind == scan.String, t.Kind == types.Text, t.Kind == types.JSONB, kind == scan.Bool && t.Kind == types.Bool:
		return nil
	case kind == scan.Number:
		switch t.Kind {
		case types.Timestamp, types.Timestamptz:
			return errNoUnit
		case types.Date:
			return errDays
		case types.Bytea, types.Time, types.Interval, types.UUID:
		default:
			return nil
		}
	}
	return errKind(kind)
}

func errKind(kind scan.Kind) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "it is %s", kind).Hint("A text or jsonb column can hold any JSON value.")
}

// AppendBase64 appends the bytes that text stands for, with or without its padding.
func AppendBase64(dst, text []byte) ([]byte, error) {
	encoding := base64.StdEncoding
	if len(text)%4 != 0 && bytes.IndexByte(text, '=') < 0 {
		encoding = base64.RawStdEncoding
	}
	dst, err := encoding.AppendDecode(dst, text)
	if err != nil {
		return dst, errBase64
	}
	return dst, nil
}

// ParseInteger reads a whole number of type t, even one written as 1.0 or 1e3.
func ParseInteger(t types.Type, x scan.Value) (int64, error) {
	if n, ok := x.Int(); ok && n^n>>63 <= types.MaxInteger(t.Kind) {
		return n, nil
	}
	text := x.Text
	if whole, fraction, cut := bytes.Cut(text, []byte(".")); cut && len(bytes.TrimLeft(fraction, "0")) == 0 {
		text = whole
	} else if hasFractionOrExponent(text) {
		plain, err := types.AppendNumeric(nil, text)
		if err != nil {
			return 0, err
		}
		if text, fraction, _ = bytes.Cut(plain, []byte(".")); len(bytes.TrimLeft(fraction, "0")) > 0 {
			return 0, errWhole
		}
	}
	n, err := types.Parse(t, text)
	return n.Int, err
}

func hasFractionOrExponent(text []byte) bool {
	for i, c := range text {
		if c == '.' || c|0x20 == 'e' && i > 0 && text[i-1]-'0' <= 9 {
			return true
		}
	}
	return false
}

// countsOf reads a number as so many of unit since 1970.
func countsOf(unit format.Unit) Converter {
	// A count is read as a decimal whose last digit is a microsecond.
	count := types.DecimalOf(types.MaxPrecision, 0)
	for u := unit; u > format.Microseconds; u /= 10 {
		count.Scale++
	}
	fine := min(unit, format.Microseconds)
	return func(v *vector.Vector, x scan.Value) error {
		wide, err := types.ParseWideDecimal(x.Text, count)
		if err != nil {
			return err
		}
		n, fits := wide.Int64()
		micros, ok := fine.Value(v.Type, n)
		if !fits || !ok {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "as %s since 1970 it is outside the years 1 to 9999", unit).
				Hint("Check 'json.%s'.", timestampUnit.Key)
		}
		v.Ints = append(v.Ints, micros)
		return nil
	}
}
