package exec

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

func TestOnlyAWiderTypeIsACompatibleChange(t *testing.T) {
	of, varchar := types.Of, func(n int32) types.Type { return types.Type{Kind: types.Text, Precision: n} }
	shape := func(t types.Type) []field {
		return fieldsOf(vector.Shape{Fields: []vector.Field{{Name: "V", Type: t}}})
	}
	for _, c := range []struct {
		from, to   types.Type
		compatible bool
	}{
		{of(types.Int2), of(types.Int4), true},
		{of(types.Int8), of(types.Int4), false},
		{of(types.Int4), types.DecimalOf(12, 2), true},
		{of(types.Int8), types.DecimalOf(12, 2), false},
		{types.DecimalOf(10, 2), types.DecimalOf(12, 4), true},
		{types.DecimalOf(10, 2), types.DecimalOf(10, 4), false},
		{types.DecimalOf(10, 2), of(types.Numeric), true},
		{of(types.Float4), of(types.Float8), true},
		{of(types.Int8), of(types.Float8), false},
		{varchar(5), of(types.Text), true},
		{of(types.Text), varchar(5), false},
		{of(types.Int4), of(types.Text), false},
		{types.Type{Kind: types.Timestamp, Scale: 3}, of(types.Timestamp), true},
		{of(types.Timestamp), of(types.Timestamptz), false},
		{types.ArrayOf(of(types.Int4)), types.ArrayOf(of(types.Int8)), true},
		{of(types.Int4), types.ArrayOf(of(types.Int8)), false},
	} {
		table := &planner.Table{Columns: []planner.TableColumn{{Spelling: "v"}}}
		assert.Equal(t, c.compatible, refusedChange(table, shape(c.from), shape(c.to)) == "", "%s to %s", c.from, c.to)
		assert.Empty(t, refusedChange(&planner.Table{}, shape(c.from), shape(c.to)), "a column that is not declared")
		table.Policy.SchemaChange = planner.FailOnSchemaChange
		assert.Contains(t, refusedChange(table, shape(c.from), shape(c.to)), "was "+c.from.String())
	}
}
