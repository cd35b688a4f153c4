package iceberg

import (
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// field ties a declared column, or a part of one, to a field of the Iceberg table.
type field struct {
	id int
	// path names it among the declared columns: "address.city", "tags.element".
	path string
	typ  types.Type
	// parts are those of typ.Fields.
	parts []field
}

var primitives = map[types.Kind]ice.Type{
	types.Bool: ice.BooleanType{}, types.Int2: ice.Int32Type{}, types.Int4: ice.Int32Type{}, types.Int8: ice.Int64Type{},
	types.Float4: ice.Float32Type{}, types.Float8: ice.Float64Type{}, types.Text: ice.StringType{}, types.JSONB: ice.StringType{},
	types.Bytea: ice.BinaryType{}, types.Date: ice.DateType{}, types.Time: ice.TimeType{}, types.UUID: ice.UUIDType{},
	types.Timestamp: ice.TimestampType{}, types.Timestamptz: ice.TimestampTzType{},
}

// natural returns the type that holds every value of a primitive Iceberg type. For any other its kind is Unknown.
func natural(t ice.Type) types.Type {
	switch t := t.(type) {
	case ice.DecimalType:
		return types.DecimalOf(t.Precision(), t.Scale())
	case ice.FixedType:
		return types.Of(types.Bytea)
	case ice.Int32Type:
		return types.Of(types.Int4)
	case ice.StringType:
		return types.Of(types.Text)
	case ice.PrimitiveType:
		for kind, primitive := range primitives {
			if primitive.Equals(t) {
				return types.Of(kind)
			}
		}
	}
	return types.Type{}
}

// holds reports whether every value of the primitive type narrow is one of wide, in the same units.
func holds(wide, narrow types.Type) bool {
	switch {
	case wide.IsInteger() && narrow.IsInteger(), wide.Kind == types.Float8 && narrow.Kind == types.Float4:
		return wide.Kind >= narrow.Kind
	case wide.Kind == types.Decimal && narrow.Kind == types.Decimal:
		return wide.Scale == narrow.Scale && wide.Precision >= narrow.Precision
	}
	return wide.Kind == narrow.Kind
}

// partsOf returns the fields inside t, or nil if t is not a nested type of the given kind.
func partsOf(t ice.Type, kind types.Kind) []ice.NestedField {
	switch t := t.(type) {
	case *ice.StructType:
		if kind == types.Row {
			return t.FieldList
		}
	case *ice.ListType:
		if kind == types.Array {
			return t.Fields()
		}
	case *ice.MapType:
		if kind == types.Map {
			return t.Fields()
		}
	}
	return nil
}

// namedParts is t.Fields, with the names that Iceberg gives the parts of lists and maps.
func namedParts(t types.Type) []types.Column {
	switch t.Kind {
	case types.Array:
		return []types.Column{{Name: "element", Type: t.Elem()}}
	case types.Map:
		return []types.Column{{Name: "key", Type: t.Key()}, {Name: "value", Type: t.Elem()}}
	}
	return t.Fields()
}

func (t *table) declared() []types.Column {
	columns := make([]types.Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = types.Column{Name: c.Name, Type: c.Type}
	}
	return columns
}

// named finds a field by its name, or failing that by its name in another case.
func named(fields []ice.NestedField, name string) int {
	if i := slices.IndexFunc(fields, func(f ice.NestedField) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f ice.NestedField) bool { return strings.EqualFold(f.Name, name) })
}

// binder ties declared columns to fields: by id if it has one for them, and else by name.
type binder struct {
	table *table
	m     *metadata
	// ids has a field id for each path, and gains those that are found by name.
	ids     map[string]int
	writing bool
}

func (b binder) bind(prefix string, columns []types.Column, among []ice.NestedField) ([]field, error) {
	fields := make([]field, len(columns))
	for i, c := range columns {
		f := field{path: prefix + c.Name, typ: c.Type}
		var stored ice.Type
		id, known := b.ids[f.path]
		if known {
			f.id, stored = id, b.m.typeOf(id)
		} else if at := named(among, c.Name); at >= 0 {
			f.id, stored, b.ids[f.path] = among[at].ID, among[at].Type, among[at].ID
		}
		if stored == nil {
			var names []string
			for _, other := range among {
				names = append(names, other.Name)
			}
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the Iceberg table %s has no column %q", b.table, f.path).Suggest(c.Name, names)
		}
		parts := partsOf(stored, c.Type.Kind)
		if parts == nil && !b.fits(c.Type, stored, known) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is declared as %s, and is %s in the Iceberg table %s", f.path, c.Type, stored, b.table)
		}
		var err error
		if f.parts, err = b.bind(f.path+".", namedParts(c.Type), parts); err != nil {
			return nil, err
		}
		fields[i] = f
	}
	return fields, nil
}

// fits compares primitive types. A column that is being read may be widened
// meanwhile, and then only its values that do not fit are refused.
func (b binder) fits(declared types.Type, stored ice.Type, beingRead bool) bool {
	_, fixed := stored.(ice.FixedType)
	if own, ok := primitives[declared.Kind]; ok && own.Equals(stored) {
		return true
	} else if b.writing {
		return !fixed && holds(natural(stored), declared)
	}
	return holds(declared, natural(stored)) || beingRead && holds(natural(stored), declared)
}

// newSchema returns the schema that the table is created with.
func (t *table) newSchema() (*ice.Schema, error) {
	last := len(t.Columns)
	fields, key := make([]ice.NestedField, len(t.Columns)), []int{}
	for i, c := range t.Columns {
		stored := storedType(c.Type, &last)
		if stored == nil {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "Iceberg has no type for column %q, which is %s", c.Name, c.Type).
				Hint("Give a numeric a precision and a scale within it, and keep an interval as text or a number.")
		}
		inKey := slices.Contains(t.Key, i)
		if inKey && (c.Type.IsNested() || c.Type.Layout() == types.FloatLayout) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "column %q is %s, which cannot be in the key of an Iceberg table", c.Name, c.Type)
		} else if inKey {
			key = append(key, i+1)
		}
		fields[i] = ice.NestedField{ID: i + 1, Name: c.Name, Type: stored, Required: c.NotNull || inKey}
	}
	return ice.NewSchemaWithIdentifiers(0, key, fields...), nil
}

// storedType returns t as Iceberg has it, or nil. Its fields get the ids after last.
func storedType(t types.Type, last *int) ice.Type {
	var parts []ice.NestedField
	first := *last + 1
	*last += len(t.Fields())
	for i, part := range t.Fields() {
		if parts = append(parts, ice.NestedField{ID: first + i, Name: part.Name, Type: storedType(part.Type, last)}); parts[i].Type == nil {
			return nil
		}
	}
	switch {
	case t.Kind == types.Row:
		return &ice.StructType{FieldList: parts}
	case t.Kind == types.Array:
		return &ice.ListType{ElementID: first, Element: parts[0].Type}
	case t.Kind == types.Map:
		return &ice.MapType{KeyID: first, KeyType: parts[0].Type, ValueID: first + 1, ValueType: parts[1].Type}
	case t.Kind == types.Decimal && t.Scale >= 0 && t.Scale <= t.Precision:
		return ice.DecimalTypeOf(int(t.Precision), int(t.Scale))
	}
	return primitives[t.Kind]
}
