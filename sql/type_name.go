package sql

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// typeKinds has the first word of each type, in Postgres's and Flink's spellings.
var typeKinds = map[string]types.Kind{
	"boolean": types.Bool, "bool": types.Bool,
	"smallint": types.Int2, "int2": types.Int2, "tinyint": types.Int2,
	"integer": types.Int4, "int": types.Int4, "int4": types.Int4,
	"bigint": types.Int8, "int8": types.Int8,
	"real": types.Float4, "float4": types.Float4,
	"double": types.Float8, "float8": types.Float8, "float": types.Float8,
	"numeric": types.Numeric, "decimal": types.Numeric, "dec": types.Numeric,
	"text": types.Text, "string": types.Text, "varchar": types.Text,
	"bytea": types.Bytea, "bytes": types.Bytea, "varbinary": types.Bytea,
	"date": types.Date, "time": types.Time, "timestamp": types.Timestamp,
	"timestamptz": types.Timestamptz, "timestamp_ltz": types.Timestamptz,
	"interval": types.Interval, "jsonb": types.JSONB, "json": types.JSONB, "uuid": types.UUID,
	"array": types.Array, "row": types.Row, "map": types.Map,
}

// unbuiltTypes has the types that asof lacks, with what to use in their place.
var unbuiltTypes = func() map[string]string {
	hints := map[string]string{}
	for names, hint := range map[string]string{
		// Taking CHAR(n) as text would change the results of comparisons and of ||.
		"char character bpchar nchar national": "Use VARCHAR(n) or TEXT, which do not pad with spaces.",
		"jsonpath xml":                         "Use TEXT.",
		"variant":                              "Use JSONB.",
		"inet cidr macaddr macaddr8 name tsvector tsquery": "Use TEXT.",
		"multiset":   multisetHint,
		"raw record": "Use ROW<name type, ...> or BYTES.",
		"point line lseg box path polygon circle":                  scalarTypesHint,
		"int4range int8range numrange tsrange tstzrange daterange": scalarTypesHint,
		"oid regclass regtype regproc regnamespace regrole pg_lsn": "Use BIGINT or TEXT.",
		"serial serial2 serial4 serial8 smallserial bigserial":     "Use an integer type, and give the values in each INSERT.",
		"binary bit varbit": "Use BYTEA.",
		"money":             "Use NUMERIC(p, s).",
		"timetz":            "Use TIME or TIMESTAMPTZ.",
	} {
		for name := range wordSet(names) {
			hints[name] = hint
		}
	}
	return hints
}()

const (
	scalarTypesHint = "Use TEXT, or a column of a scalar type for each part."
	multisetHint    = "Use MAP<T, INT>, which counts each element."
)

func (p *parser) typeName() types.Type {
	pos := p.pos()
	p.accept("pg_catalog .")
	var name string
	switch t := p.peek(0); {
	case p.accept("character varying") || p.accept("char varying"):
		name = "varchar"
	case p.accept("double precision"):
		name = "double"
	case t.isName() || p.at("array") || t.kind == wordToken && unbuiltTypes[t.text] != "":
		name = p.next().text
	default:
		fail(p.expected("a type"))
	}
	kind, ok := typeKinds[name]
	if hint := unbuiltTypes[name]; hint != "" {
		fail(notSupported(pos, "type "+name, hint))
	} else if !ok {
		fail(sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name).At(pos).
			Hint("The types are boolean, smallint, integer, bigint, real, double precision, numeric, text, varchar, bytea, date, time, timestamp, timestamptz, interval, jsonb, uuid, T[], ROW<...> and MAP<K, V>.").
			Suggest(name, slices.Sorted(maps.Keys(typeKinds))))
	}
	if t := types.Of(kind); t.IsNested() {
		return p.arraySuffixes(p.nestedType(kind))
	}
	return p.arraySuffixes(p.modifiedType(pos, name, types.Of(kind)))
}

// modifiedType reads what follows the name of a type.
func (p *parser) modifiedType(pos sqlerr.Pos, name string, t types.Type) types.Type {
	switch {
	case t.Kind == types.Time || t.IsTimestamp():
		return p.timeType(pos, name, t)
	case t.Kind == types.Interval:
		p.intervalType()
	case !p.at("("):
	case t.Kind == types.Numeric:
		return p.decimalType(pos)
	case name == "float":
		const realBits, doubleBits = 24, 53
		if p.modifier("precision for type float", 1, doubleBits) <= realBits {
			return types.Of(types.Float4)
		}
	case name == "varchar":
		// Flink writes STRING as the longest VARCHAR, and BYTES likewise.
		if n := p.modifier("length for type varchar", 1, math.MaxInt32); n < math.MaxInt32 {
			t.Precision = int32(n)
		}
	case name == "varbinary":
		if p.modifier("length for type varbinary", 1, math.MaxInt32) < math.MaxInt32 {
			fail(notSupported(pos, "a length for type varbinary", "Use BYTEA or BYTES, which have no limit."))
		}
	default:
		fail(p.unexpected("Type " + name + " takes no modifier."))
	}
	return t
}

func (p *parser) timeType(pos sqlerr.Pos, name string, t types.Type) types.Type {
	if p.at("(") {
		t.Scale = int32(p.modifier("precision for type "+name, 0, 9))
	}
	switch {
	case name != "time" && name != "timestamp":
	case p.at("without"):
		p.expect("without time zone")
	case p.at("with time") || p.at("with local"):
		p.next()
		p.accept("local")
		p.expect("time zone")
		if name == "time" {
			fail(notSupported(pos, "type time with time zone", unbuiltTypes["timetz"]))
		}
		t.Kind = types.Timestamptz
	}
	return t
}

func (p *parser) decimalType(pos sqlerr.Pos) types.Type {
	const postgresMax = 1000
	p.expect("(")
	precision, scale := p.integer("precision for type numeric", 1, postgresMax), 0
	if p.accept(",") {
		scale = p.integer("scale for type numeric", -postgresMax, postgresMax)
	}
	p.expect(")")
	const hint = "Use NUMERIC without a precision, which holds any number of digits."
	if precision > types.MaxPrecision {
		fail(notSupported(pos, "a numeric precision over "+strconv.Itoa(types.MaxPrecision), hint))
	}
	if scale < 0 || scale > precision {
		fail(notSupported(pos, "a numeric scale that is negative or over the precision", hint))
	}
	return types.DecimalOf(precision, scale)
}

// modifier reads one integer in parentheses.
func (p *parser) modifier(what string, least, most int) int {
	p.expect("(")
	n := p.integer(what, least, most)
	p.expect(")")
	return n
}

func (p *parser) integer(what string, least, most int) int {
	pos, negative := p.pos(), p.accept("-")
	n, err := strconv.Atoi(p.peek(0).text)
	if p.peek(0).kind != numberToken || errors.Is(err, strconv.ErrSyntax) {
		fail(p.expected("a whole number as the " + what))
	}
	p.next()
	if negative {
		n = -n
	}
	if n < least || n > most {
		fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s must be between %d and %d", what, least, most).
			At(pos).Hint("Write a number in that range, or leave it out."))
	}
	return n
}

// atTypedLiteral reports whether a type and then a string come next. Without
// the string, the same tokens may be a column or a call.
func (p *parser) atTypedLiteral() bool {
	n := 1
	if p.at("pg_catalog .") {
		n += 2
	}
	if p.at("double precision") || p.at("character varying") || p.at("char varying") {
		n++
	}
	if p.peek(n).syntax() == "(" && p.peek(n+1).kind == numberToken {
		if n += 2; p.peek(n).syntax() == "," {
			n += 2
		}
		if p.peek(n).syntax() != ")" {
			return false
		}
		n++
	}
	if word := p.peek(n).syntax(); word == "with" || word == "without" {
		next := p.peek(n + 1).syntax()
		return next == "time" || next == "local"
	}
	return p.peek(n).kind == stringToken
}
