package pgcatalog

import (
	"maps"
	"slices"

	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// As in Postgres, these leave out materialized views, which the standard does not know.
func informationRelations() []*relation {
	const (
		table      = "table_catalog=" + Database + " table_schema table_name "
		constraint = "constraint_catalog=" + Database + " constraint_schema constraint_name " + table
	)
	ofKey := func(k *class) row {
		return row{"constraint_schema": k.schema, "constraint_name": k.index.name, "table_schema": k.schema, "table_name": k.name}
	}
	return []*relation{
		define(InformationSchema, "schemata", "catalog_name="+Database+" schema_name schema_owner", func(c *Catalog, emit func(row)) {
			for _, name := range slices.Sorted(maps.Keys(namespaces)) {
				emit(row{"schema_name": name, "schema_owner": c.owner.Name})
			}
		}),
		define(InformationSchema, "tables", table+"table_type is_insertable_into is_typed=NO", func(c *Catalog, emit func(row)) {
			for _, k := range c.classes {
				if k.isStandard() {
					emit(row{
						"table_schema": k.schema, "table_name": k.name, "table_type": choose(k.kind == "r", "BASE TABLE", "VIEW"),
						"is_insertable_into": yesOrNo(k.Kind == planner.StoredTable || k.Kind == planner.ConnectorTable),
					})
				}
			}
		}),
		define(InformationSchema, "views", table+"view_definition check_option=NONE is_updatable=NO is_insertable_into=NO", func(c *Catalog, emit func(row)) {
			c.eachOfKind("v", func(k *class) {
				emit(row{"table_schema": k.schema, "table_name": k.name, "view_definition": k.definition()})
			})
		}),
		define(InformationSchema, "columns", table+`column_name ordinal_position:int4 column_default is_nullable data_type
			character_maximum_length:int4 numeric_precision:int4 numeric_precision_radix:int4 numeric_scale:int4 datetime_precision:int4
			collation_name domain_name udt_catalog=`+Database+` udt_schema=pg_catalog udt_name is_identity=NO identity_generation
			is_generated generation_expression`, columnRows),
		define(InformationSchema, "table_constraints", constraint+"constraint_type is_deferrable=NO initially_deferred=NO enforced",
			func(c *Catalog, emit func(row)) {
				c.eachKey(func(k *class, _ []int) {
					r := ofKey(k)
					r["constraint_type"], r["enforced"] = "PRIMARY KEY", yesOrNo(k.Kind == planner.StoredTable)
					emit(r)
				})
			}),
		define(InformationSchema, "key_column_usage", constraint+"column_name ordinal_position:int4 position_in_unique_constraint:int4",
			func(c *Catalog, emit func(row)) {
				c.eachKey(func(k *class, _ []int) {
					for i, column := range k.index.Columns {
						r := ofKey(k)
						r["column_name"], r["ordinal_position"] = column.Name, i+1
						emit(r)
					}
				})
			}),
	}
}

func (k *class) isStandard() bool { return k.kind == "r" || k.kind == "v" }

func yesOrNo(b bool) any { return choose(b, "YES", "NO") }

var binaryDigits = map[types.Kind]int{types.Int2: 16, types.Int4: 32, types.Int8: 64, types.Float4: 24, types.Float8: 53}

func columnRows(c *Catalog, emit func(row)) {
	c.eachColumn(func(k *class, i int) {
		if !k.isStandard() {
			return
		}
		t, expression := k.Columns[i].Type, k.expression(i)
		r := row{
			"table_schema": k.schema, "table_name": k.name, "column_name": k.Columns[i].Name, "ordinal_position": i + 1,
			"is_nullable": yesOrNo(!k.notNull(i)), "data_type": choose(t.Kind == types.Array, "ARRAY", typeOf(t).standard), "udt_name": typeOf(t).name,
			"is_generated": choose(expression == "", "NEVER", "ALWAYS"), "generation_expression": unlessEmpty(expression),
		}
		switch {
		case t.Kind == types.Text && t.Precision > 0:
			r["character_maximum_length"] = int(t.Precision)
		case binaryDigits[t.Kind] > 0:
			r["numeric_precision"], r["numeric_precision_radix"], r["numeric_scale"] = binaryDigits[t.Kind], 2, choose(t.IsInteger(), 0, nil)
		case t.Kind == types.Decimal:
			r["numeric_precision"], r["numeric_precision_radix"], r["numeric_scale"] = int(t.Precision), 10, int(t.Scale)
		case t.Kind == types.Numeric:
			r["numeric_precision_radix"] = 10
		case t.Kind == types.Date || t.Kind == types.Time || t.IsTimestamp():
			r["datetime_precision"] = int(min(t.Scale, 6))
		case t.Kind == types.Interval:
			r["datetime_precision"] = 6
		}
		emit(r)
	})
}
