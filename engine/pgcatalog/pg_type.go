package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/types"
)

// pgType is a row of pg_type.
type pgType struct {
	oid, array int64
	// name is the short one, and standard the one that format_type gives.
	name, standard string
	size           int
	category       string
	element        *pgType
}

// pgTypes has the types that a result can have, and those that clients look up to learn about the server.
var pgTypes = func() []*pgType {
	of := func(t types.Type, name, category string) *pgType {
		standard := map[string]string{"varchar": "character varying", "json": "json"}[name]
		if standard == "" {
			standard = t.Kind.String()
		}
		return &pgType{int64(t.OID()), int64(types.ArrayOf(t).OID()), name, standard, int(t.Size()), category, nil}
	}
	all := []*pgType{
		of(boolean, "bool", "B"), of(int2, "int2", "N"), of(int4, "int4", "N"), of(int8, "int8", "N"),
		of(types.Of(types.Float4), "float4", "N"), of(types.Of(types.Float8), "float8", "N"), of(types.Of(types.Numeric), "numeric", "N"),
		of(text, "text", "S"), of(types.Type{Kind: types.Text, Precision: 1}, "varchar", "S"), of(types.Of(types.Bytea), "bytea", "U"),
		of(types.Of(types.Date), "date", "D"), of(types.Of(types.Time), "time", "D"), of(types.Of(types.Timestamp), "timestamp", "D"),
		of(types.Of(types.Timestamptz), "timestamptz", "D"), of(types.Of(types.Interval), "interval", "T"),
		of(types.Of(types.JSONB), "jsonb", "U"), of(types.Of(types.UUID), "uuid", "U"),
		of(types.MapOf(text, text), "json", "U"), of(types.RowOf(types.Column{Name: "f1", Type: text}), "record", "P"),
		{18, 1002, "char", `"char"`, 1, "Z", nil}, {19, 1003, "name", "name", 64, "S", nil}, {26, 1028, "oid", "oid", 4, "N", nil},
	}
	for _, t := range slices.Clone(all) {
		all = append(all, &pgType{oid: t.array, name: "_" + t.name, standard: t.standard + "[]", size: -1, category: "A", element: t})
	}
	return all
}()

func typeWhere(is func(*pgType) bool) *pgType {
	if i := slices.IndexFunc(pgTypes, is); i >= 0 {
		return pgTypes[i]
	}
	return nil
}

func typeByOID(oid int64) *pgType { return typeWhere(func(t *pgType) bool { return t.oid == oid }) }

func typeOf(t types.Type) *pgType {
	if found := typeByOID(int64(t.OID())); found != nil {
		return found
	}
	return typeOf(text) // It has no type yet, and is sent as text.
}

var typeAliases = map[string]string{"int": "int4", "decimal": "numeric", "float": "float8"}

func typeByName(name string) *pgType {
	name = strings.TrimPrefix(strings.Join(strings.Fields(strings.ToLower(name)), " "), Schema+".")
	if element, ok := strings.CutSuffix(name, "[]"); ok {
		if t := typeByName(element); t != nil {
			return typeByOID(t.array)
		}
	}
	return typeWhere(func(t *pgType) bool {
		return t.standard == name || t.name != "char" && (t.name == strings.Trim(name, `"`) || t.name == typeAliases[name])
	})
}

func (t *pgType) storage() any {
	return choose(t.size > 0, "p", choose(t.name == "numeric", "m", "x"))
}

func (t *pgType) collation() any {
	return choose(t.category == "S" || t.element != nil && t.element.category == "S", defaultCollation, 0)
}

// format writes the type with a modifier as types.Type.Modifier packs it.
func (t *pgType) format(modifier int64) string {
	const header = 4
	switch {
	case t.element != nil:
		return t.element.format(modifier) + "[]"
	case modifier < 0:
	case t.name == "numeric" && modifier >= header:
		return fmt.Sprintf("numeric(%d,%d)", (modifier-header)>>16, (modifier-header)&0xffff)
	case t.name == "varchar" && modifier > header:
		return fmt.Sprintf("%s(%d)", t.standard, modifier-header)
	case strings.HasPrefix(t.name, "time"):
		return strings.Replace(t.standard, " ", fmt.Sprintf("(%d) ", modifier), 1)
	}
	return t.standard
}

func typeRows(c *Catalog, emit func(row)) {
	for _, t := range pgTypes {
		r := row{
			"oid": t.oid, "typname": t.name, "typowner": c.owner.oid, "typlen": t.size, "typtype": choose(strings.HasSuffix(t.name, "record"), "p", "b"),
			"typcategory": t.category, "typarray": t.array, "typstorage": t.storage(), "typcollation": t.collation(),
		}
		if t.element != nil {
			r["typelem"], r["typinput"] = t.element.oid, "array_in"
		}
		if r["typinput"] == nil {
			r["typinput"] = t.name + "in"
		}
		emit(r)
	}
}
