package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/connector/format/mysql"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Converter appends values of Debezium's logical types to columns. On an error it
// may leave part of a row there. It is not safe for concurrent use.
type Converter struct {
	name        string // of the format
	clamp       bool
	binary      string
	placeholder string
	text        []byte
}

// NewConverter returns a converter for the format of the given name.
func NewConverter(name string, options connector.Options) *Converter {
	c := &Converter{name: name, clamp: infinity.Get(options) == "clamp", binary: binaryEncoding.Get(options)}
	c.placeholder, _ = placeholderOf(name, options)
	return c
}

// Int appends a whole number.
func (c *Converter) Int(v *vector.Vector, l Logical, n int64) error {
	if isTemporal(v.Type) {
		return c.count(v, l, n)
	}
	c.text = strconv.AppendInt(c.text[:0], n, 10)
	return appendNumber(v, c.text)
}

func appendNumber(v *vector.Vector, digits []byte) error {
	return json.AppendValue(v, scan.Value{Kind: scan.Number, Text: digits[:len(digits):len(digits)]})
}

// Text appends a string, which is valid UTF-8.
func (c *Converter) Text(v *vector.Vector, l Logical, text []byte) error {
	switch t := v.Type; {
	case t.Kind == types.Bytea:
		return c.binaryText(v, l, text)
	case isTemporal(t):
		return c.timeText(v, text)
	case t.Kind == types.JSONB:
		return c.jsonText(v, text)
	case t.Kind == types.Text:
	case string(text) == c.placeholder && (t.Kind == types.Numeric || t.IsNested()):
		// No value of the type spells it, so it is kept in the slot of a NULL.
		v.Append(types.Value{Null: true, Bytes: text})
		return nil
	case t.IsNested():
		return c.nestedText(v, l, text)
	case string(text) == "POSITIVE_INFINITY":
		text = positiveInfinity
	case string(text) == "NEGATIVE_INFINITY":
		text = negativeInfinity
	}
	return json.AppendValue(v, scan.Value{Kind: scan.String, Text: text})
}

// jsonText reads a string that holds JSON. A placeholder holds none, and becomes a JSON string.
func (c *Converter) jsonText(v *vector.Vector, text []byte) (err error) {
	if string(text) == c.placeholder {
		v.Data = types.AppendJSONString(v.Data, text)
	} else {
		v.Data, err = types.AppendJSONB(v.Data, text)
	}
	v.EndBytes()
	return err
}

// nestedText reads an array, a row or a map from a string: MySQL's SET, which has
// commas between its members, or else JSON, as an hstore is by default.
func (c *Converter) nestedText(v *vector.Vector, l Logical, text []byte) (err error) {
	if l.kind == enumSet && v.Type.Kind == types.Array {
		v.Data, err = mysql.AppendSet(v.Data, v.Type.Elem(), text)
		v.EndBytes()
		return err
	}
	x := scan.Value{Kind: scan.Object, Text: text}
	if v.Type.Kind == types.Array {
		x.Kind = scan.Array
	}
	return json.AppendValue(v, x)
}

var positiveInfinity, negativeInfinity = []byte("Infinity"), []byte("-Infinity")

// binaryText reads bytes that are written as a string. Hexadecimal digits are
// valid base64 too, so the text cannot say which it is.
func (c *Converter) binaryText(v *vector.Vector, l Logical, text []byte) (err error) {
	switch {
	case string(text) == c.placeholder:
		v.Data = append(v.Data, text...)
	case c.binary == "hex":
		v.Data, err = hex.AppendDecode(v.Data, text)
	case c.binary == "base64-url-safe":
		v.Data, err = base64.RawURLEncoding.AppendDecode(v.Data, bytes.TrimRight(text, "="))
	case c.binary == "" && l.kind == plainText:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "bytes that are written as a string may be base64 or hex; set '%s.%s'", c.name, binaryEncoding.Key).
			Hint("Give it the value of Debezium's binary.handling.mode.")
	default:
		v.Data, err = json.AppendBase64(v.Data, text)
	}
	if v.EndBytes(); err != nil {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "it is not %s", c.binaryName()).
			Hint("Give '%s.%s' the value of Debezium's binary.handling.mode.", c.name, binaryEncoding.Key)
	}
	return nil
}

func (c *Converter) binaryName() string {
	if c.binary == "" {
		return "base64"
	}
	return c.binary
}

// Bytes appends a value of Kafka Connect's type bytes.
func (c *Converter) Bytes(v *vector.Vector, l Logical, raw []byte) error {
	switch {
	case v.Type.Kind == types.Bytea:
		v.AppendBytes(raw)
		return nil
	case l.kind == decimal:
		return c.Decimal(v, raw, l.size)
	case l.kind == bits && string(raw) != c.placeholder:
		return c.bits(v, raw, int(l.size))
	case v.Type.Kind == types.Text:
		c.text = base64.StdEncoding.AppendEncode(c.text[:0], raw)
		return json.AppendValue(v, scan.Value{Kind: scan.String, Text: c.text})
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, "it is bytes").Hint("Declare the column as bytea.")
}

// longestBits is the most that Postgres allows.
const longestBits = 83886080

// bits appends a bit string to text as its digits, and to other types as a number.
func (c *Converter) bits(v *vector.Vector, raw []byte, length int) error {
	used := 8 * len(raw)
	bit := func(i int) byte { return raw[i/8] >> (i % 8) & 1 }
	for used > 0 && bit(used-1) == 0 {
		used--
	}
	if v.Type.Kind != types.Text {
		if used > 64 {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "it has more than 64 bits").Hint("Declare the column as text.")
		}
		var n uint64
		for i := range used {
			n |= uint64(bit(i)) << i
		}
		c.text = strconv.AppendUint(c.text[:0], n, 10)
		return appendNumber(v, c.text)
	}
	if length > longestBits {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the schema says that it has %d bits", length)
	}
	c.text = c.text[:0]
	for range max(length, 1) - used {
		c.text = append(c.text, '0')
	}
	for i := used - 1; i >= 0; i-- {
		c.text = append(c.text, '0'+bit(i))
	}
	return json.AppendValue(v, scan.Value{Kind: scan.String, Text: c.text})
}
