package json

import (
	"encoding/base64"
	"math"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// ValueWriter writes single values of any type. It is safe for concurrent use.
type ValueWriter struct {
	// Leaf, if set, is offered each value that is neither NULL nor nested, at
	// any depth. It returns dst with the value's JSON appended, or false.
	Leaf func(dst []byte, t types.Type, x types.Value) ([]byte, bool)

	skipNulls      bool
	separator      byte // between a date and a time
	nullKeyMode    string
	nullKeyLiteral []byte
}

// NewValueWriter returns a writer that follows timestamp-format.standard,
// encode.ignore-null-fields and MapOptions.
func NewValueWriter(options connector.Options) *ValueWriter {
	w := &ValueWriter{
		skipNulls: ignoreNullFields.Get(options) == "true", separator: ' ',
		nullKeyMode: mapNullKeyMode.Get(options), nullKeyLiteral: []byte(mapNullKeyLiteral.Get(options)),
	}
	if timestampFormat.Get(options) == "ISO-8601" {
		w.separator = 'T'
	}
	return w
}

var errNullKey = sqlerr.New(sqlerr.DataException, "a map has a NULL key, which JSON cannot hold").
	Hint("Set the format's '%s' to 'DROP' or 'LITERAL'.", mapNullKeyMode.Key)

// Append appends x, which may be NULL. After an error, what it has appended
// means nothing.
func (w *ValueWriter) Append(dst []byte, t types.Type, x types.Value) ([]byte, error) {
	switch {
	case x.Null:
		return append(dst, "null"...), nil
	case t.IsNested():
		return w.appendItems(dst, t, x.Bytes)
	}
	return w.appendLeaf(dst, t, x), nil
}

func (w *ValueWriter) appendItems(dst []byte, t types.Type, items types.Items) (_ []byte, err error) {
	start := len(dst)
	for i := 0; items.More() && err == nil; i++ {
		item := t.Item(i)
		x := items.Next(item)
		switch t.Kind {
		case types.Array:
			dst = append(dst, ',')
		case types.Row:
			if x.Null && w.skipNulls {
				continue
			}
			dst = append(AppendString(append(dst, ','), []byte(t.Fields()[i].Name)), ':')
		default:
			key := x
			i, item, x = i+1, t.Elem(), items.Next(t.Elem())
			if key.Null && w.nullKeyMode == "FAIL" {
				return dst, errNullKey
			} else if key.Null && w.nullKeyMode == "DROP" {
				continue
			}
			dst = append(w.appendKey(append(dst, ','), t.Key(), key), ':')
		}
		dst, err = w.Append(dst, item, x)
	}
	// The comma before the first item becomes the bracket.
	if len(dst) == start {
		dst = append(dst, ',')
	}
	if dst[start] = '{'; t.Kind == types.Array {
		dst[start] = '['
	}
	return append(dst, dst[start]+2), err
}

func (w *ValueWriter) appendKey(dst []byte, t types.Type, key types.Value) []byte {
	if key.Null {
		return AppendString(dst, w.nullKeyLiteral)
	}
	start := len(dst)
	if dst = w.appendPlain(dst, t, key); dst[start] != '"' {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	return dst
}

func (w *ValueWriter) appendLeaf(dst []byte, t types.Type, x types.Value) []byte {
	if w.Leaf != nil {
		if written, ok := w.Leaf(dst, t, x); ok {
			return written
		}
	}
	return w.appendPlain(dst, t, x)
}

func (w *ValueWriter) appendPlain(dst []byte, t types.Type, x types.Value) []byte {
	switch t.Kind {
	case types.Bool:
		if x.Int != 0 {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case types.Bytea:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), x.Bytes), '"')
	case types.Unknown, types.Text:
		return AppendString(dst, x.Bytes)
	case types.JSONB:
		return types.AppendCompactJSONB(dst, x.Bytes)
	case types.Int2, types.Int4, types.Int8, types.Decimal:
		return types.AppendText(dst, t, x)
	case types.Timestamp, types.Timestamptz:
		start := len(dst)
		dst = types.AppendTimestamp(append(dst, '"'), x.Int)
		if dst[start+len(`"2006-01-02`)] = w.separator; t.Kind == types.Timestamptz {
			dst = append(dst, 'Z')
		}
		return append(dst, '"')
	case types.Float4, types.Float8:
		if !math.IsNaN(x.Float) && !math.IsInf(x.Float, 0) {
			return types.AppendText(dst, t, x)
		}
	case types.Numeric:
		if types.SpecialOf(x.Bytes) == types.Finite {
			return append(dst, x.Bytes...)
		}
	}
	return append(types.AppendText(append(dst, '"'), t, x), '"')
}

var escapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString appends text, which is valid UTF-8, as a JSON string.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		i := 0
		for i+8 <= len(text) && scan.Special(scan.Word(text, i)) == 0 {
			i += 8
		}
		for i < len(text) && text[i] >= ' ' && escapes[text[i]] == 0 {
			i++
		}
		if dst = append(dst, text[:i]...); i == len(text) {
			return append(dst, '"')
		}
		if c := text[i]; escapes[c] != 0 {
			dst = append(dst, '\\', escapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[i+1:]
	}
}
