package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// relationalMeaning is meaningOf for the nodes of plan_relational.go. m is that of the first input.
func relationalMeaning(n Node, m meaning) meaning {
	barrier := func(step ...any) {
		m.steps, m.conditions = append(m.steps, fmt.Sprint(m.conditions, step)), nil
	}
	added := func(columns []string, from int) []string { return slices.Concat(columns, n.Props().names()[from:]) }
	switch n := n.(type) {
	case *Aggregate:
		barrier(n.ID, n.Emit, pick(m.columns, n.Keys))
		m.columns = append(pick(m.columns, n.Keys), eachOf(n.Calls, func(c AggregateCall) string { return c.format(m.columns) })...)
	case *TimeWindows:
		m.steps = append(m.steps, fmt.Sprint(m.columns[n.Time], n.Size, n.Slide, n.Offset, n.Step))
		m.columns = added(m.columns, len(m.columns))
	case *Sessions:
		barrier(n.ID, n.Emit, m.columns[n.Time], pick(m.columns, n.Partition), n.Gap)
		m.columns = added(m.columns, len(m.columns))
	case *Expand:
		m.steps = append(m.steps, describeExpand(n, m.columns))
		m.columns = added(pick(m.columns, n.Pass), len(n.Pass))
	case *Rank:
		barrier(n.ID, n.Emit, pick(m.columns, n.Partition), formatKeys(n.Order, m.columns), n.First, n.Last)
		m.columns = added(m.columns, len(m.columns))
	case *Over:
		barrier(pick(m.columns, n.Partition), formatKeys(n.Order, m.columns))
		m.columns = slices.Concat(m.columns, eachOf(n.Calls, func(c OverCall) string { return c.format(m.columns) }))
	case *Union:
		for _, input := range n.All[1:] {
			other := meaningOf(input)
			barrier(other.steps, other.conditions)
			m.columns = slices.Clone(m.columns)
			for i, c := range other.columns {
				m.columns[i] += "|" + c
			}
		}
	case *Join:
		return joinMeaning(n, m, meaningOf(n.Right))
	}
	return m
}

func joinMeaning(n *Join, left, right meaning) (m meaning) {
	m.columns = slices.Concat(left.columns, right.columns)
	var on []string
	for _, c := range n.on {
		if isMovable(c) && (n.Kind == InnerJoin || n.Kind == SemiJoin && sideOf(c, len(left.columns)) == leftSide) {
			m.conditions = append(m.conditions, scalar.Format(c, m.columns))
		} else {
			on = append(on, scalar.Format(c, m.columns))
		}
	}
	for i, whole := range []bool{n.Kind.keepsLeftWhole(), n.Kind.keepsRightWhole()} {
		switch conditions := []meaning{left, right}[i].conditions; {
		case whole:
			m.conditions = append(m.conditions, conditions...)
		case n.Kind == FullJoin:
			on = append(on, fmt.Sprint(i, conditions))
		default:
			on = append(on, conditions...)
		}
	}
	slices.Sort(on)
	slices.Sort(m.conditions)
	m.steps = append(left.steps, fmt.Sprint(n.ID, n.Kind, n.Emit, right.steps, on))
	if !n.Kind.Pairs() {
		m.columns = slices.Concat(left.columns, slices.Repeat([]string{n.ID}, len(n.Columns)-len(left.columns)))
	}
	return m
}

func TestAPlanThatDoublesAtEachLevelIsRefused(t *testing.T) {
	text := "WITH t0 AS (SELECT id FROM notes)"
	for i := 1; i < 60; i++ {
		text += fmt.Sprintf(", t%d AS (SELECT a.id FROM t%d a JOIN t%[2]d b USING (id))", i, i-1)
	}
	for _, text := range []string{
		text + " SELECT * FROM t59",
		"SELECT 1 FROM notes n WHERE true" + strings.Repeat(" AND (SELECT count(*) FROM notes WHERE id < n.id) > 1", 60),
	} {
		statements, err := parse(text)
		require.NoError(t, err)
		_, _, err = planStatement(newPlanner(t), statements[0])
		require.Error(t, err)
		assert.Equal(t, sqlerr.StatementTooComplex, sqlerr.From(err).Code)
	}
}
