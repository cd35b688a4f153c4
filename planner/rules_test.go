package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// planWithAndWithoutRules returns the plan with rules, having checked that both
// keep the contract and mean the same.
func planWithAndWithoutRules(t require.TestingT, p Planner, stmt ast.Statement, text string) (*Plan, *Table, error) {
	plan, view, err := planStatement(p, stmt)
	p.NoRules = true
	plain, plainView, plainErr := planStatement(p, stmt)
	require.Equal(t, plainErr, err, text)
	if err != nil {
		return nil, nil, err
	}
	require.Equal(t, plainView, view, text)
	require.Equal(t, plain.Root.Props(), plan.Root.Props(), text)
	checkContract(t, plain, text)
	checkContract(t, plan, text)
	require.Equal(t, meaningOf(plain.Root), meaningOf(plan.Root), text)
	return plan, view, nil
}

func checkContract(t require.TestingT, plan *Plan, text string) {
	over := func(columns []types.Type, exprs ...scalar.Expr) (results []types.Type) {
		for _, e := range exprs {
			if e == nil {
				continue
			}
			scalar.Substitute(e, func(c *scalar.Column) scalar.Expr {
				require.Less(t, c.Index, len(columns), text)
				require.Equal(t, columns[c.Index], c.T, text)
				return c
			})
			require.NotEqual(t, types.Unknown, e.Type().Kind, text)
			results = append(results, e.Type())
		}
		return results
	}
	var ids []string
	prunes := false
	walk(plan.Root, func(n Node) {
		own := n.Props().Types()
		switch n := n.(type) {
		case *Scan:
			var read []types.Type
			for _, c := range pick(n.Table.Columns, n.Read) {
				require.Nil(t, c.Computed, text)
				read = append(read, c.Type)
			}
			require.True(t, slices.IsSorted(n.Read), text)
			require.True(t, slices.Equal(own, over(read, n.Output...)), text)
			over(read, n.Watermark)
			require.NotEqual(t, OnErrorDefault, n.OnError, text)
			require.True(t, n.Stream != types.Upserting || len(n.Key) > 0, text)
			if n.Dimension {
				require.Equal(t, n.History, n.Watermark != nil, text)
			}
			ids = append(ids, n.ID)
		case *Values:
			for _, row := range n.Rows {
				require.True(t, slices.Equal(own, over(nil, row...)), text)
			}
		case *Filter:
			require.Equal(t, types.Bool, over(own, n.Condition)[0].Kind, text)
		case *Project:
			require.True(t, slices.Equal(own, over(n.Input.Props().Types(), n.Exprs...)), text)
		case *Normalize:
			ids = append(ids, n.ID)
		case *TemporalJoin:
			fact, dimension := n.Fact.Props(), n.Dimension.Props().Types()
			require.Contains(t, []types.Stream{types.AppendOnly, types.Retracting}, fact.Stream, text)
			require.Equal(t, over(fact.Types(), n.FactKey...), over(dimension, n.DimensionKey...), text)
			key := n.RowKey
			if key == nil {
				key = slices.Concat(eachOf(n.DimensionKey, scalar.Columns)...)
			}
			if scan, ok := n.Dimension.(*Scan); ok && len(scan.Table.Key) > 0 {
				require.Equal(t, scan.Key, key, text)
				require.Equal(t, scan.Table.Physical(), scan.Read, text)
			}
			require.True(t, slices.IsSorted(n.Fetch), text)
			require.Equal(t, own, append(fact.Types(), pick(dimension, n.Fetch)...), text)
			over(own, n.Condition)
			if n.Time != nil {
				require.True(t, over(fact.Types(), n.Time)[0].IsTimestamp(), text)
				require.True(t, n.Dimension.Props().Columns[n.VersionTime].Watermarked, text)
			}
			column, ok := n.Time.(*scalar.Column)
			require.Equal(t, ok && fact.Columns[column.Index].Watermarked, n.Prunes, text)
			prunes = prunes || n.Prunes
			ids = append(ids, n.ID)
		case *Join:
			left, right := n.Left.Props().Types(), n.Right.Props().Types()
			require.Equal(t, over(left, n.LeftKey...), over(right, n.RightKey...), text)
			over(slices.Concat(left, right), n.Condition)
			ids = append(ids, n.ID)
		case *Union:
			for _, input := range n.All {
				require.True(t, slices.Equal(own, input.Props().Types()), text)
			}
		case *Expand:
			over(n.Input.Props().Types(), expressions(n)...)
		case *Aggregate:
			ids = append(ids, n.ID)
		case *Rank:
			ids = append(ids, n.ID)
		}
		prunes = prunes || emitsOnClose(n)
	})
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids), text)
	if scans := plan.Scans(); len(scans) > 0 && !scans[0].Dimension {
		passesOn := plan.Target == nil && watermarkedColumn(plan.Root) >= 0
		require.Equal(t, prunes || passesOn, scans[0].Watermark != nil, text)
	}
	stream := plan.Root.Props().Stream
	require.True(t, stream == types.AppendOnly || stream == types.Retracting && !plan.OneOff, text)
}

func eachOf[T, U any](all []T, f func(T) U) (results []U) {
	for _, v := range all {
		results = append(results, f(v))
	}
	return results
}

// meaning is a plan written in terms of its tables' columns, with no trace of
// where a column sits in a row, or of where a condition that cannot fail is tested.
type meaning struct {
	columns []string
	// steps holds, in order, whatever cannot be moved.
	steps []string
	// conditions holds those tested since the last step that none may cross.
	conditions []string
}

func meaningOf(n Node) (m meaning) {
	if inputs := n.Inputs(); len(inputs) > 0 {
		m = meaningOf(inputs[0])
	}
	barrier := func(step ...any) {
		m.steps, m.conditions = append(m.steps, fmt.Sprint(m.conditions, step)), nil
	}
	switch n := n.(type) {
	case *Scan:
		read := eachOf(n.Table.names(n.Read), func(name string) string { return n.ID + "." + name })
		m.columns = spell(n.Output, read)
		barrier(n.ID, spell([]scalar.Expr{n.Watermark}, read))
	case *Values:
		barrier(eachOf(n.Rows, func(row []scalar.Expr) []string { return spell(row, nil) }))
	case *Filter:
		for _, c := range scalar.Conjuncts(n.Condition) {
			text := scalar.Format(c, m.columns)
			if scalar.CanFail(c) || scalar.Volatile(c) {
				m.steps = append(m.steps, text)
			} else {
				m.conditions = slices.Sorted(slices.Values(append(m.conditions, text)))
			}
		}
	case *Project:
		m.columns = spell(n.Exprs, m.columns)
	case *Normalize:
		if len(n.Key) > 0 {
			barrier(n.ID, pick(m.columns, n.Key))
		} else {
			barrier(n.ID, m.columns)
		}
	case *TemporalJoin:
		dimension := meaningOf(n.Dimension)
		m.columns = append(m.columns, pick(dimension.columns, n.Fetch)...)
		m.steps = append(m.steps, fmt.Sprint(n.ID, n.Left, dimension, spell(n.FactKey, m.columns), spell([]scalar.Expr{n.Time, n.Condition}, m.columns)))
	case *Sort:
		barrier(n.Top, eachOf(n.Keys, func(k SortKey) string { return fmt.Sprint(m.columns[k.Column], k.Descending, k.NullsFirst) }))
	case *Limit:
		barrier(n.Offset, n.Count)
	default:
		return relationalMeaning(n, m)
	}
	return m
}

func spell(exprs []scalar.Expr, names []string) []string {
	return eachOf(exprs, func(e scalar.Expr) string {
		switch e.(type) {
		case nil:
			return ""
		case *scalar.Call:
			return "(" + scalar.Format(e, names) + ")"
		}
		return scalar.Format(e, names)
	})
}

// randomQuery returns a query with the integer columns a and b, and the timestamp ts.
func randomQuery(t *rapid.T, depth int, oneOff bool) string {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	if depth == 0 {
		facts := []string{
			"SELECT order_id a, quantity b, order_time ts, sku FROM orders",
			"SELECT customer_id a, millis b, clicked ts FROM clicks",
		}
		if oneOff {
			facts = append(facts, "SELECT per_zone a, credit b, changed_at ts FROM customers")
		}
		return one(facts...)
	}
	from, numbers := "("+randomQuery(t, depth-1, oneOff)+") f", []string{"f.a", "f.b"}
	number := func() string {
		return fmt.Sprintf(one("%[1]s", "%[2]s", "10 / %[1]s", "coalesce(%[1]s, %[2]s)"), one(numbers...), one(numbers...))
	}
	conditions := func(prefix string) (text string) {
		for range rapid.IntRange(0, 3).Draw(t, "conditions") {
			text, prefix = text+prefix+number()+one(" > 1", " IS NULL", " <> "+number()), " AND "
		}
		return text
	}
	for i := range rapid.IntRange(0, 2).Draw(t, "joins") {
		c := fmt.Sprint("c", i)
		from += fmt.Sprintf(" %s JOIN customers FOR SYSTEM_TIME AS OF %s %s ON %[3]s.id = %s",
			one("LEFT", "INNER"), one("f.ts", "PROCTIME()", "f.ts - INTERVAL '1' DAY"), c, number())
		numbers = append(numbers, c+".zone", c+".per_zone", c+".id")
		from += conditions(" AND ")
	}
	items := rapid.Permutation([]string{number() + " a", number() + " b", "f.ts"}).Draw(t, "items")
	query := "SELECT " + strings.Join(items, ", ") + " FROM " + from + conditions(" WHERE ")
	if oneOff {
		query += one("", " ORDER BY a", " ORDER BY "+number()+" DESC, 1") + one("", " LIMIT 3")
	}
	return query
}

func TestRulesKeepTheMeaningOfRandomQueries(t *testing.T) {
	p := newPlanner(t)
	rapid.Check(t, func(t *rapid.T) {
		oneOff := rapid.Bool().Draw(t, "one-off")
		text := randomQuery(t, rapid.IntRange(1, 3).Draw(t, "depth"), oneOff)
		if !oneOff {
			text = "CREATE MATERIALIZED VIEW v AS " + text
		}
		statements, err := parse(text)
		require.NoError(t, err, text)
		_, _, err = planWithAndWithoutRules(t, p, statements[0], text)
		require.NoError(t, err, text)
	})
}
