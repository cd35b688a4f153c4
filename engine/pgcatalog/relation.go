package pgcatalog

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// relation is one of pg_catalog or information_schema.
type relation struct {
	table *planner.Table
	// defaults has each column's value in a row that gives none.
	defaults []types.Value
	// rows is nil for a relation about something that asof lacks, which is always empty.
	rows func(c *Catalog, emit func(row))
}

// row has values by the names of their columns. See value for their Go types.
type row map[string]any

var (
	text, boolean    = types.Of(types.Text), types.Of(types.Bool)
	int2, int4, int8 = types.Of(types.Int2), types.Of(types.Int4), types.Of(types.Int8)
	oid              = int8

	columnTypes = map[string]types.Type{
		"": text, "bool": boolean, "int2": int2, "int4": int4, "oid": oid, "real": types.Of(types.Float4), "time": types.Of(types.Timestamptz),
		"text[]": types.ArrayOf(text), "int2[]": types.ArrayOf(int2), "oid[]": types.ArrayOf(oid),
	}
)

// define reads columns of the form name[:type][=default]. The type is text, and the default NULL, if left out.
func define(schema, name, columns string, rows func(*Catalog, func(row))) *relation {
	r := &relation{table: &planner.Table{Schema: schema, Name: name, Kind: planner.SystemView, AppendOnly: true}, rows: rows}
	r.table.Policy.IdleTimeout = planner.Forever
	for column := range strings.FieldsSeq(columns) {
		column, written, given := strings.Cut(column, "=")
		column, typeName, _ := strings.Cut(column, ":")
		t, known := columnTypes[typeName]
		v, err := types.Null, error(nil)
		if given {
			v, err = types.Parse(t, []byte(written))
		}
		if !known || err != nil {
			panic(fmt.Sprintf("pgcatalog: column %s of %s is declared wrongly", column, name))
		}
		r.table.Columns, r.defaults = append(r.table.Columns, planner.TableColumn{Name: column, Spelling: column, Type: t}), append(r.defaults, v)
	}
	return r
}

var relations func() []*relation

// The rows of pg_class include these relations, so a plain initializer would refer to itself.
func init() {
	relations = sync.OnceValue(func() []*relation { return slices.Concat(pgRelations(), emptyRelations(), informationRelations()) })
}

func find(schema, name string) *relation {
	for _, r := range relations() {
		if r.table.Name == name && r.table.Schema == schema {
			return r
		}
	}
	return nil
}

// Table returns a relation of Schema or InformationSchema, or nil.
func Table(schema, name string) *planner.Table {
	if r := find(schema, name); r != nil {
		return r.table
	}
	return nil
}

// Scan calls emit with each row of a relation from Table, until it fails. The row is borrowed.
func (c *Catalog) Scan(t *planner.Table, emit func(...types.Value) error) (err error) {
	r := find(t.Schema, t.Name)
	if r.rows == nil {
		return nil
	}
	values := make([]types.Value, len(r.defaults))
	r.rows(c.load(), func(given row) {
		used := 0
		for i, column := range r.table.Columns {
			values[i] = r.defaults[i]
			if v, ok := given[column.Name]; ok {
				values[i] = value(v)
				used++
			}
		}
		if err == nil && used != len(given) {
			err = fmt.Errorf("pgcatalog: a row of %s has a column that is not declared", t.Name)
		} else if err == nil {
			err = emit(values...)
		}
	})
	return err
}

// value converts nil, a string, a bool, an integer, or a slice of ints or strings.
func value(v any) types.Value {
	var items []byte
	switch v := v.(type) {
	case nil:
		return types.Null
	case types.Value:
		return v
	case string:
		return types.TextValue(v)
	case bool:
		return value(choose(v, 1, 0))
	case int:
		return types.Value{Int: int64(v)}
	case int64:
		return types.Value{Int: v}
	case []int:
		for _, n := range v {
			items = types.AppendIntItem(items, int64(n))
		}
	case []string:
		for _, s := range v {
			items = types.AppendBytesItem(items, []byte(s))
		}
	default:
		panic(fmt.Sprintf("pgcatalog: a %T is no value", v))
	}
	return types.Value{Bytes: items}
}

func choose(condition bool, a, b any) any {
	if condition {
		return a
	}
	return b
}

func unlessEmpty(s string) any { return choose(s == "", nil, s) }
