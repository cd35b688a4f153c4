package types

import (
	"bytes"
	"cmp"
)

// JSONKind is the kind of a JSON value. The values are in sort order.
type JSONKind uint8

// The kinds of JSON value.
const (
	JSONNull JSONKind = iota
	JSONString
	JSONNumber
	JSONBool
	JSONArray
	JSONObject
)

// String returns the name that jsonb_typeof gives.
func (k JSONKind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// JSON is the bytes of a JSONB. Every value inside one is a JSONB too.
type JSON []byte

// Kind returns what kind of value j is.
func (j JSON) Kind() JSONKind {
	switch j[0] {
	case 'n':
		return JSONNull
	case '"':
		return JSONString
	case 't', 'f':
		return JSONBool
	case '[':
		return JSONArray
	case '{':
		return JSONObject
	}
	return JSONNumber
}

// Text returns the content of a string, and any other value as it is. The
// result is borrowed from j, unless it had escapes.
func (j JSON) Text() []byte {
	switch {
	case j[0] != '"':
		return j
	case bytes.IndexByte(j, '\\') < 0:
		return j[1 : len(j)-1]
	}
	return j.AppendText(nil)
}

// AppendText appends what Text returns.
func (j JSON) AppendText(dst []byte) []byte {
	if j[0] != '"' {
		return append(dst, j...)
	}
	dst, _, _ = unquoteJSON(dst, j)
	return dst
}

// Inside returns the elements of an array, or the keys and values of an object
// by turns. Any other value has nothing inside.
func (j JSON) Inside() JSONValues {
	if j.Kind() < JSONArray {
		return nil
	}
	return JSONValues(j[1 : len(j)-1])
}

// Field returns the value of a key, or nil if j is not an object that has it.
func (j JSON) Field(key []byte) JSON {
	if j.Kind() != JSONObject {
		return nil
	}
	for rest := j.Inside(); rest.More(); {
		if name, value := rest.Next(), rest.Next(); bytes.Equal(name.Text(), key) {
			return value
		}
	}
	return nil
}

// JSONValues is what is left to read inside a JSON array or object.
type JSONValues []byte

// More reports whether a value is left.
func (s JSONValues) More() bool { return len(s) > 0 }

// Count returns how many values are left.
func (s JSONValues) Count() (n int) {
	for ; s.More(); n++ {
		s.Next()
	}
	return n
}

// Next takes the next value. There must be one.
func (s *JSONValues) Next() JSON {
	b := *s
	depth := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = closingQuote(b, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ',', ':':
			if depth == 0 {
				*s = b[i+2:]
				return JSON(b[:i:i])
			}
		}
	}
	*s = nil
	return JSON(b)
}

// closingQuote returns where the valid JSON string that starts at b[i] closes.
func closingQuote(b []byte, i int) int {
	for i++; b[i] != '"'; i++ {
		if b[i] == '\\' {
			i++
		}
	}
	return i
}

// CompareJSONB orders JSONBs as Postgres does: by kind, then containers by
// size, then by content. An empty array on its own comes before everything.
func CompareJSONB(a, b JSON) int {
	switch x, y := string(a) == "[]", string(b) == "[]"; {
	case x && !y:
		return -1
	case y && !x:
		return 1
	}
	return compareJSON(a, b)
}

func compareJSON(a, b JSON) int {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return cmp.Compare(kind, b.Kind())
	case bytes.Equal(a, b):
		return 0
	case kind == JSONNumber:
		return CompareNumeric(a, b)
	case kind < JSONArray:
		return bytes.Compare(a.Text(), b.Text())
	}
	x, y := a.Inside(), b.Inside()
	c := cmp.Compare(x.Count(), y.Count())
	for c == 0 && x.More() {
		c = compareJSON(x.Next(), y.Next())
	}
	return c
}

// AppendTrimmedJSONB appends j without spaces, and without the zeros that end
// its fractions. Equal values give the same bytes.
func AppendTrimmedJSONB(dst []byte, j JSON) []byte { return appendCompact(dst, j, true) }

// AppendCompactJSONB appends j without the spaces between its tokens.
func AppendCompactJSONB(dst []byte, j JSON) []byte { return appendCompact(dst, j, false) }

func appendCompact(dst, j []byte, trim bool) []byte {
	for len(j) > 0 {
		token := j[:1]
		if j[0] == '"' {
			token = j[:closingQuote(j, 0)+1]
		} else if isDigit(j[0]) {
			token, _ = cutWhile(j, func(c byte) bool { return isDigit(c) || c == '.' })
		}
		if j = j[len(token):]; trim && isDigit(token[0]) {
			token = TrimNumeric(token)
		}
		if token[0] != ' ' {
			dst = append(dst, token...)
		}
	}
	return dst
}
