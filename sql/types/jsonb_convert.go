package types

import (
	"math"

	"github.com/asofdb/asof/sql/sqlerr"
)

// AppendAsJSONB appends the JSONB that Postgres's to_jsonb makes of v, which
// may be NULL. A Map is an object, with the text of its keys.
func AppendAsJSONB(dst []byte, t Type, v Value) ([]byte, error) {
	start := len(dst)
	if dst = appendJSON(dst, t, v); !t.IsNested() && t.Layout() != FloatLayout {
		return dst, nil
	}
	end := len(dst)
	dst, err := AppendJSONB(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...), err
}

// appendJSON is AppendAsJSONB, but leaves keys in their order and exponents as they are.
func appendJSON(dst []byte, t Type, v Value) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.IsNested():
		return appendItemsAsJSON(dst, t, v.Bytes)
	case t.Kind == Bool:
		return append(dst, [...]string{"false", "true"}[v.Int&1]...)
	case t.IsInteger(), t.Kind == Decimal, t.Kind == JSONB,
		t.Kind == Numeric && SpecialOf(v.Bytes) == Finite,
		t.Layout() == FloatLayout && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0):
		return AppendText(dst, t, v)
	case t.IsTimestamp():
		start := len(dst)
		dst = AppendText(append(dst, '"'), t, v)
		if dst[start+len(`"2006-01-02`)] = 'T'; t.Kind == Timestamptz {
			dst = append(dst, ":00"...)
		}
		return append(dst, '"')
	}
	return AppendJSONKey(dst, t, v)
}

// AppendJSONKey appends the text of v as a JSON string. NULL is "null".
func AppendJSONKey(dst []byte, t Type, v Value) []byte {
	switch {
	case v.Null:
		return append(dst, `"null"`...)
	case t.Kind == Text:
		return AppendJSONString(dst, v.Bytes)
	case t.Kind == Bool:
		return append(appendJSON(append(dst, '"'), t, v), '"')
	case t.IsTimestamp():
		return appendJSON(dst, t, v)
	}
	start := len(dst)
	dst = AppendText(dst, t, v)
	end := len(dst)
	dst = AppendJSONString(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...)
}

func appendItemsAsJSON(dst []byte, t Type, items Items) []byte {
	brackets := "{}"
	if t.Kind == Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i := 0; items.More(); i++ {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		switch t.Kind {
		case Row:
			dst = append(AppendJSONString(dst, []byte(t.Fields()[i].Name)), ": "...)
		case Map:
			dst = append(AppendJSONKey(dst, t.Key(), items.Next(t.Key())), ": "...)
			i++
		}
		dst = appendJSON(dst, t.Item(i), items.Next(t.Item(i)))
	}
	return append(dst, brackets[1])
}

func appendMapLiteral(dst []byte, t Type, text []byte) ([]byte, error) {
	j, err := AppendJSONB(nil, text)
	if err != nil {
		return dst, err
	}
	return AppendFromJSONB(dst, t, j)
}

// AppendFromJSONB appends the bytes of the nested value of type t that j stands
// for. A Row takes the keys that are spelled as its fields are.
func AppendFromJSONB(dst []byte, t Type, j JSON) (_ []byte, err error) {
	want := JSONObject
	if t.Kind == Array {
		want = JSONArray
	}
	if j.Kind() != want {
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "type %s needs a JSON %s, not %s", t, want, quote(j))
	}
	if t.Kind == Row {
		for _, f := range t.Fields() {
			if dst, err = appendItemFromJSONB(dst, f.Type, j.Field([]byte(f.Name))); err != nil {
				break
			}
		}
		return dst, err
	}
	start := len(dst)
	for i, rest := 0, j.Inside(); rest.More() && err == nil; i++ {
		if t.Kind == Map && i%2 == 0 {
			dst, err = AppendParsedItem(dst, t.Key(), rest.Next().Text())
		} else {
			dst, err = appendItemFromJSONB(dst, t.Elem(), rest.Next())
		}
	}
	if t.Kind == Map && err == nil {
		dst = FinishMap(dst, start, t)
	}
	return dst, err
}

func appendItemFromJSONB(dst []byte, t Type, j JSON) ([]byte, error) {
	switch {
	case j == nil || j.Kind() == JSONNull:
		return AppendNullItem(dst), nil
	case t.Kind == JSONB:
		return AppendBytesItem(dst, j), nil
	case t.IsNested():
		dst, start := OpenItem(dst)
		dst, err := AppendFromJSONB(dst, t, j)
		return CloseItem(dst, start), err
	}
	return AppendParsedItem(dst, t, j.Text())
}
