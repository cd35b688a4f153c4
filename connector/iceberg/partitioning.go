package iceberg

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var partitionTerm = regexp.MustCompile(`^\s*(?:(\w+)\s*\(\s*(?:(\d+)\s*,\s*)?([^(),]+?)\s*\)|([^(),]+?))\s*(?:,|$)`)

// newSpec returns the partition spec that the table is created with.
func (t *table) newSpec(schema *ice.Schema) (ice.PartitionSpec, error) {
	var fields []ice.PartitionField
	text := partitioning.Get(t.Options)
	for rest := strings.TrimSpace(text); rest != ""; {
		bad := partitioning.Invalid(text).Hint("List columns, year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c).")
		m := partitionTerm.FindStringSubmatch(rest)
		if m == nil {
			return ice.PartitionSpec{}, bad
		}
		rest = rest[len(m[0]):]
		function, column := strings.ToLower(m[1]), named(schema.Fields(), m[3]+m[4])
		spelled := cmp.Or(function, "identity")
		if m[2] != "" {
			spelled += "[" + m[2] + "]"
		}
		transform, err := ice.ParseTransform(spelled)
		if err != nil || !isKnown(transform) || m[2] != "" && strings.Trim(m[2], "0") == "" {
			return ice.PartitionSpec{}, bad
		} else if column < 0 {
			return ice.PartitionSpec{}, bad.Hint("The table has no column %q.", m[3]+m[4])
		}
		source := schema.Field(column)
		name := strings.TrimSuffix(source.Name+"_"+function, "_")
		switch {
		case t.Columns[column].Type.IsNested() || !transform.CanTransform(source.Type):
			return ice.PartitionSpec{}, bad.Hint("Column %q is %s, which %s does not take.", source.Name, source.Type, spelled)
		case t.keyed() && !slices.Contains(t.Key, column):
			return ice.PartitionSpec{}, bad.Hint("A table with a primary key can be partitioned only by columns of that key.")
		case slices.ContainsFunc(fields, func(f ice.PartitionField) bool { return f.Name == name }), name != source.Name && named(schema.Fields(), name) >= 0:
			return ice.PartitionSpec{}, bad.Hint("The partition's name %q is taken.", name)
		}
		fields = append(fields, ice.PartitionField{SourceIDs: []int{source.ID}, FieldID: 1000 + len(fields), Name: name, Transform: transform})
	}
	return ice.NewPartitionSpecID(0, fields...), nil
}

func isKnown(t ice.Transform) bool {
	switch t.(type) {
	case ice.IdentityTransform, ice.BucketTransform, ice.TruncateTransform, ice.VoidTransform,
		ice.YearTransform, ice.MonthTransform, ice.DayTransform, ice.HourTransform:
		return true
	}
	return false
}

// partitioner sorts rows into the partitions of a spec.
type partitioner struct {
	spec *ice.PartitionSpec
	// columns has the declared column of each field of spec, or -1, and stored its Iceberg type.
	columns []int
	stored  []ice.Type
}

func newPartitioner(m *metadata, spec *ice.PartitionSpec, fields []field) (partitioner, error) {
	p := partitioner{spec: spec}
	for _, by := range spec.Fields() {
		name, _ := m.schema(m.SchemaID).FindColumnName(by.SourceID())
		column := slices.IndexFunc(fields, func(f field) bool { return f.id == by.SourceID() })
		if !isKnown(by.Transform) || column < 0 && strings.Contains(name, ".") {
			return p, sqlerr.New(sqlerr.FeatureNotSupported, "writing to a table that is partitioned by %s of %q is not supported", by.Transform, name)
		}
		p.columns, p.stored = append(p.columns, column), append(p.stored, m.typeOf(by.SourceID()))
	}
	return p, nil
}

// partition is some rows of a batch, and the value for each field of their spec.
type partition struct {
	values map[int]any
	rows   []int32
}

func (p partitioner) divide(cols []*vector.Vector, rows []int32) (all []*partition) {
	if len(rows) > 0 && len(p.columns) == 0 {
		return []*partition{{rows: rows}}
	}
	var by []ice.PartitionField
	for _, f := range p.spec.Fields() {
		by = append(by, f)
	}
	byKey, values := map[string]*partition{}, make([]any, len(by))
	var key []byte
	for _, row := range rows {
		key = key[:0]
		for i, column := range p.columns {
			if column >= 0 {
				values[i] = transformed(by[i].Transform, p.stored[i], cols[column].Type, cols[column].Value(int(row)))
			}
			v := valueOf(values[i])
			for _, kind := range []types.Kind{types.Int8, types.Float8, types.Interval, types.Bytea} { // One of each layout.
				key = types.AppendItem(key, types.Of(kind), v)
			}
		}
		part := byKey[string(key)]
		if part == nil {
			part = &partition{values: map[int]any{}}
			for i, value := range values {
				part.values[by[i].FieldID] = value
			}
			byKey[string(key)], all = part, append(all, part)
		}
		part.rows = append(part.rows, row)
	}
	return all
}
