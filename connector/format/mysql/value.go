package mysql

import (
	"bytes"
	"unicode/utf8"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// AppendSet appends, as the items of an array, the members of a SET, which has commas between them.
func AppendSet(dst []byte, member types.Type, set []byte) (_ []byte, err error) {
	for more := len(set) > 0; more && err == nil; {
		var text []byte
		text, set, more = bytes.Cut(set, []byte(","))
		dst, err = types.AppendParsedItem(dst, member, text)
	}
	return dst, err
}

// converter returns how a column reads what plain JSON would not, or nil.
func (d *decoding) converter(c connector.Column, required bool) json.Converter {
	switch t := c.Type; {
	case t.Kind == types.Date || t.IsTimestamp():
		nullable := !required && zeroDates.Get(d.spec.Options) == "null"
		return func(v *vector.Vector, x scan.Value) error { return d.appendDate(v, x, nullable) }
	case !d.dialect.Strings:
		return nil
	case t.Kind == types.Bytea:
		return d.appendBytes
	case t.Kind == types.JSONB || t.IsNested():
		return d.appendStructured
	}
	return nil
}

func (d *decoding) appendDate(v *vector.Vector, x scan.Value, nullable bool) error {
	const start = len("2006-01-02")
	if x.Kind == scan.Number {
		return sqlerr.New(sqlerr.DatatypeMismatch, "it is a number").Hint("Declare the column as bigint.")
	}
	if x.Kind != scan.String || len(x.Text) < start || string(x.Text[4:8]) != "-00-" && string(x.Text[7:start]) != "-00" {
		return json.AppendValue(v, x)
	}
	if !nullable {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "it is one of MySQL's zero dates").
			Hint("To read it as NULL, set '%s.%s' = 'null' and let the column hold NULL.", d.dialect.Name, zeroDates.Key)
	}
	v.AppendNull()
	return nil
}

// appendBytes reads a character for each byte, as Canal writes them. Flink
// writes base64.
func (d *decoding) appendBytes(v *vector.Vector, x scan.Value) error {
	if x.Kind != scan.String || !d.own {
		return json.AppendValue(v, x)
	}
	for text := x.Text; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		if r > 0xff {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "it has a character that stands for no byte").Hint("Declare the column as text.")
		}
		v.Data, text = append(v.Data, byte(r)), text[size:]
	}
	v.EndBytes()
	return nil
}

// appendStructured reads a string that holds JSON or, for an array, a SET.
func (d *decoding) appendStructured(v *vector.Vector, x scan.Value) (err error) {
	switch t := v.Type; {
	case x.Kind != scan.String:
		return json.AppendValue(v, x)
	case t.Kind == types.JSONB:
		v.Data, err = types.AppendJSONB(v.Data, x.Text)
	case t.Kind != types.Array:
		return json.AppendValue(v, scan.Value{Kind: scan.Object, Text: x.Text})
	case bytes.HasPrefix(x.Text, []byte("[")):
		return json.AppendValue(v, scan.Value{Kind: scan.Array, Text: x.Text})
	default:
		v.Data, err = AppendSet(v.Data, t.Elem(), x.Text)
	}
	v.EndBytes()
	return err
}
