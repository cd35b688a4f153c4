package types

import (
	"slices"
	"strings"
	"sync"

	"github.com/asofdb/asof/sql/sqlerr"
)

// parts is the inside of a nested type. There is one for each such type, so
// that types compare with ==.
type parts struct {
	name string
	// fields has an Array's element, a Map's key and value, or a Row's fields.
	fields []Column
}

var interned sync.Map // of *parts, by name

func nestedOf(k Kind, name string, fields ...Column) Type {
	p, ok := interned.Load(name)
	if !ok {
		p, _ = interned.LoadOrStore(name, &parts{name: name, fields: slices.Clone(fields)})
	}
	return Type{Kind: k, parts: p.(*parts)}
}

// ArrayOf returns the type of arrays of elem. The arrays inside an array of
// arrays may differ in length, and may be NULL.
func ArrayOf(elem Type) Type { return nestedOf(Array, elem.String()+"[]", Column{Type: elem}) }

// MapOf returns the type of maps from key to value.
func MapOf(key, value Type) Type {
	return nestedOf(Map, "MAP<"+key.String()+", "+value.String()+">", Column{Type: key}, Column{Type: value})
}

// CheckMapKey refuses the types that cannot be the key of a Map.
func CheckMapKey(t Type) error {
	if t.IsNested() || t.Kind == JSONB {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a map key of type %s is not supported", t).Hint("Use a scalar type, such as text.")
	}
	return nil
}

// RowOf returns the type of rows with the given fields.
func RowOf(fields ...Column) Type {
	spelled := make([]string, len(fields))
	for i, f := range fields {
		name := f.Name
		if name == "" || isDigit(name[0]) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		spelled[i] = name + " " + f.Type.String()
	}
	return nestedOf(Row, "ROW<"+strings.Join(spelled, ", ")+">", fields...)
}

// IsNested reports whether t is an Array, a Row or a Map, whose values are Items.
func (t Type) IsNested() bool { return t.Kind == Array || t.Kind == Row || t.Kind == Map }

// Elem returns the type of an Array's elements, or of a Map's values.
func (t Type) Elem() Type { return t.parts.fields[len(t.parts.fields)-1].Type }

// Key returns the type of a Map's keys.
func (t Type) Key() Type { return t.parts.fields[0].Type }

// Fields returns the fields of a Row; or without names, the element of an Array
// or the key and value of a Map. The slice is shared and must not be changed.
func (t Type) Fields() []Column {
	if t.parts == nil {
		return nil
	}
	return t.parts.fields
}

// Item returns the type of the i'th item of a nested value, counting from 0.
func (t Type) Item(i int) Type {
	switch t.Kind {
	case Array:
		i = 0
	case Map:
		i &= 1
	}
	return t.parts.fields[i].Type
}

// Base returns what is inside all the levels of an Array, and any other t itself.
func (t Type) Base() Type {
	for t.Kind == Array {
		t = t.Elem()
	}
	return t
}

// Rebuild returns a nested type like t, with each of its Fields' types replaced.
func (t Type) Rebuild(replace func(i int, old Type) Type) Type {
	fields := slices.Clone(t.Fields())
	for i := range fields {
		fields[i].Type = replace(i, fields[i].Type)
	}
	switch t.Kind {
	case Array:
		return ArrayOf(fields[0].Type)
	case Map:
		return MapOf(fields[0].Type, fields[1].Type)
	}
	return RowOf(fields...)
}

// EachPart reports whether other is a nested type of t's kind and shape, and test
// holds for each of t's Fields with its counterpart.
func (t Type) EachPart(other Type, test func(a, b Type) bool) bool {
	return t.Kind == other.Kind && slices.EqualFunc(t.Fields(), other.Fields(), func(a, b Column) bool { return test(a.Type, b.Type) })
}
