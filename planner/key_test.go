package planner

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
)

func TestAKeySurvivesOnlyTheCastsThatKeepItsValuesApart(t *testing.T) {
	p := newPlanner(t)
	for _, c := range []struct {
		from, to string
		kept     bool
	}{
		{"bigint", "int", true}, // A value that does not fit is an error.
		{"bigint", "varchar(20)", true},
		{"bigint", "varchar(3)", false}, // 1000 and 1001
		{"bigint", "float8", false},     // 2^53 and 2^53 + 1
		{"int", "boolean", false},       // 1 and 2
		{"numeric(5,2)", "numeric(9,3)", true},
		{"numeric(5,2)", "numeric(9,1)", false}, // 0.11 and 0.12
		{"varchar(5)", "text", true},
		{"varchar(5)", "varchar(6)", true},
		{"text", "varchar(6)", false},
		{"text", "int", false}, // '1' and '01'
		{"date", "timestamp(0)", true},
		{"timestamp(9)", "timestamptz", true},
		{"timestamp", "timestamp(3)", false},
		{"timestamp", "date", false},
		{"float8", "float4", false},
	} {
		statements, err := parse(fmt.Sprintf("CREATE TABLE keyed (k %s PRIMARY KEY)", c.from))
		require.NoError(t, err)
		p.Catalog.(catalog)["keyed"], _, err = p.Table(statements[0].(*ast.CreateTable))
		require.NoError(t, err)
		plan := mustPlan(t, p, fmt.Sprintf("SELECT CAST(k AS %s) FROM keyed", c.to))
		assert.Equal(t, c.kept, len(plan.Root.Props().Key) > 0, "%s to %s", c.from, c.to)
	}
}
