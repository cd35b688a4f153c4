package pgcatalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

func sample() *Catalog {
	table := &planner.Table{Name: "t", Key: []int{0}, Comment: "a table", Columns: []planner.TableColumn{
		{Name: "a", Type: int4, Comment: "a column"}, {Name: "b", Type: int4, Computed: &scalar.Column{T: int4}},
	}}
	view := func(id uint64, name string, kind planner.TableKind) Relation {
		return Relation{id, &planner.Table{Name: name, Kind: kind}, func() string { return "SELECT" }}
	}
	return New(func() Server {
		return Server{
			Relations: []Relation{{ID: 1, Table: table}, view(2, "t_pkey", planner.View), view(3, "m", planner.MaterializedView)},
			User:      auth.Trusted("me"), Settings: config.Defaults(),
		}
	})
}

func TestEveryRelationHasRowsThatFitItsColumns(t *testing.T) {
	c := sample()
	for _, r := range relations() {
		rows := 0
		require.NoError(t, c.Scan(r.table, func(values ...types.Value) error {
			rows++
			for i, v := range values {
				if column := r.table.Columns[i]; column.Type.Layout() == types.BytesLayout {
					require.Zero(t, v.Int, "%s.%s", r.table.Name, column.Name)
				} else {
					require.Empty(t, v.Bytes, "%s.%s", r.table.Name, column.Name)
				}
			}
			return nil
		}))
		require.Equal(t, r.rows != nil, rows > 0, r.table.Name)
	}
	require.Len(t, c.byOID, len(c.classes), "no two have one oid")
	require.Equal(t, "t_pkey1", c.class("", "t").index.name)
}

func TestNoArgumentMakesAFunctionPanic(t *testing.T) {
	c := sample()
	names := []string{"::regclass", "::regtype", "::regrole", "::regnamespace", "to_regclass", "to_regtype"}
	for name := range functions {
		names = append(names, name)
	}
	for _, name := range names {
		require.NotEmpty(t, c.Functions(name), name)
		for _, f := range c.Functions(name) {
			for _, first := range []int64{0, -1, 1, oidOf(1), oidOf(1) + 1, oidOf(1) + 2, oidOf(2), 1700, -1 << 63, 1<<63 - 1} {
				for _, other := range []int64{0, -1, 1, 99} {
					args := make([]types.Value, len(f.Native.Params))
					for i, param := range f.Native.Params {
						if args[i].Int = choose(i == 0, first, other).(int64); param == boolean {
							args[i].Int &= 1
						} else if param == text {
							args[i] = types.TextValue([]string{"", `"`, "a.b.c", "[]"}[other&3])
						}
					}
					require.NotPanics(t, func() { _, _ = f.Native.Eval(args) }, "%s%v", name, args)
				}
			}
		}
	}
}
