package operator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

var (
	bigintType, textType, boolType = types.Of(types.Int8), types.Of(types.Text), types.Of(types.Bool)
	doubleType, numericType        = types.Of(types.Float8), types.Of(types.Numeric)
	stampType                      = types.Of(types.Timestamp)
)

func callOf(function string, result types.Type, args ...int) planner.AggregateCall {
	return planner.AggregateCall{Function: function, Args: args, Filter: -1, Type: result}
}

func distinctCall(c planner.AggregateCall) planner.AggregateCall {
	c.Distinct = true
	return c
}

func orderedCall(c planner.AggregateCall, order ...planner.SortKey) planner.AggregateCall {
	c.Order = order
	return c
}

func aggregateOf(input planner.Node, emit planner.Emit, keys []int, calls ...planner.AggregateCall) *planner.Aggregate {
	n := &planner.Aggregate{ID: "aggregate", Input: input, Keys: keys, Calls: calls, Emit: emit}
	for i, c := range keys {
		n.Columns, n.Key = append(n.Columns, input.Props().Columns[c]), append(n.Key, i)
	}
	for _, call := range calls {
		n.Columns = append(n.Columns, planner.Column{Name: call.Function, Type: call.Type})
	}
	if n.Single = len(keys) == 0; emit == planner.EmitChanges && (len(calls) > 0 || input.Props().Stream != types.AppendOnly) {
		n.Stream = types.Retracting
	}
	return n
}

// plainCalls are over rows of a key, a number and a flag. plainGroups is their oracle.
func plainCalls() []planner.AggregateCall {
	flagged := callOf("count", bigintType)
	flagged.Filter = 2
	return []planner.AggregateCall{
		callOf("count", bigintType), flagged, distinctCall(callOf("count", bigintType, 1)), callOf("sum", numericType, 1),
		distinctCall(callOf("sum", numericType, 1)), callOf("min", bigintType, 1), callOf("max", bigintType, 1),
		orderedCall(callOf("array_agg", types.ArrayOf(bigintType), 1), planner.SortKey{Column: 1}),
	}
}

func plainGroups(table []cells) (rows []string) {
	byKey := map[string][]cells{}
	for _, row := range table {
		byKey[row[0]] = append(byKey[row[0]], row)
	}
	for key, group := range byKey {
		var values []int64
		flagged := 0
		for _, row := range group {
			if row[1] != "~" {
				values = append(values, number(row[1]))
			}
			if row[2] == "t" {
				flagged++
			}
		}
		slices.Sort(values)
		once, list := slices.Compact(slices.Clone(values)), strings.Fields(strings.Trim(fmt.Sprint(values), "[]"))
		sum := func(xs []int64) (total int64) {
			for _, x := range xs {
				total += x
			}
			return total
		}
		known := "~|~|~|~"
		if len(values) > 0 {
			known = fmt.Sprintf("%d|%d|%d|%d", sum(values), sum(once), values[0], values[len(values)-1])
		}
		list = append(list, slices.Repeat([]string{"NULL"}, len(group)-len(values))...)
		rows = append(rows, fmt.Sprintf("%s|%d|%d|%d|%s|{%s}", key, len(group), flagged, len(once), known, strings.Join(list, ",")))
	}
	return rows
}

func (r *groupRig) plainRow(key string) cells {
	return cells{key, r.oneOf("~", "1", fmt.Sprint(r.random.IntN(20)-10)), r.oneOf("t", "f", "~")}
}

func TestGroupsFollowTheirChangingInput(t *testing.T) {
	for _, stream := range []types.Stream{types.AppendOnly, types.Retracting} {
		eachGroupRig(t, aggregateOf(inputOf(stream, textType, bigintType, boolType), planner.EmitChanges, []int{0}, plainCalls()...), true, func(r *groupRig) {
			var table []cells
			for range 60 {
				r.push(vector.NoTime, r.mutate(&table, func() cells { return r.plainRow(r.oneOf("~", "", "a", fmt.Sprint(r.random.IntN(20)))) })...)
				r.expect(plainGroups(table)...)
			}
			if stream == types.Retracting {
				r.push(vector.NoTime, changesOf(vector.Delete, table...)...)
				r.expect()
				assert.Zero(r.t, r.stateKeys())
			}
		})
	}
}

func TestOneOffGroupsMayExceedMemory(t *testing.T) {
	eachGroupRig(t, aggregateOf(inputOf(types.AppendOnly, textType, bigintType, boolType), planner.EmitAtEnd, []int{0}, plainCalls()...), false, func(r *groupRig) {
		var table []cells
		for range 60 {
			r.push(5e6, r.mutate(&table, func() cells { return r.plainRow(fmt.Sprint(r.random.IntN(60))) })...)
		}
		r.expect()
		r.end()
		r.expect(plainGroups(table)...)
	})
}

func TestTheWatermarkClosesEachGroupOnceAndFreesIt(t *testing.T) {
	input := inputOf(types.AppendOnly, stampType, bigintType, boolType)
	input.Columns[0].Name = "window_end"
	node := aggregateOf(input, planner.EmitOnClose, []int{0}, plainCalls()...)
	eachGroupRig(t, node, true, func(r *groupRig) {
		var kept []cells
		var watermark, late int64
		r.push(0)
		for range 50 {
			var rows []cells
			changes := r.mutate(&rows, func() cells { return r.plainRow(r.oneOf("~", fmt.Sprint(watermark-3+r.random.Int64N(30)))) })
			onTime := slices.DeleteFunc(rows, func(row cells) bool { return number(row[0]) <= watermark })
			kept, late = append(kept, onTime...), late+int64(len(changes)-len(onTime))
			watermark += r.random.Int64N(2) * r.random.Int64N(25)
			r.push(watermark*1e6, changes...)
			r.expect(plainGroups(slices.DeleteFunc(slices.Clone(kept), func(row cells) bool { return number(row[0]) > watermark }))...)
			require.Equal(r.t, [2]int64{watermark * 1e6, late}, [2]int64{r.watermark, r.late})
		}
		r.end()
		r.expect(plainGroups(kept)...)
		assert.Zero(r.t, r.stateKeys())
	})
}

// The one-off results, which this takes as right, are held to Postgres's by the SQL tests.
func TestEveryFunctionGivesWhatItWouldHaveFromScratch(t *testing.T) {
	samples := map[types.Kind][]string{
		types.Bool: {"t", "f"}, types.Int2: {"-3", "5", "6"}, types.Int4: {"-2147483648", "7", "12"},
		types.Int8: {"9223372036854775807", "-1", "40"}, types.Float4: {"0.5", "-8", "NaN", "3"}, types.Float8: {"0.25", "-Infinity", "Infinity", "6", "2"},
		types.Numeric: {"1.5", "-20.125", "NaN", "3", "100000000000000000000000.01"}, types.Interval: {"1 mon", "-3 days 01:00", "0.5 s"},
		types.Text: {"", "a", "b"}, types.Bytea: {`\x00`, `\xff01`}, types.Date: {"2026-01-01", "1960-02-03"}, types.Time: {"10:00", "23:59"},
		types.Timestamp: {"-4", "9"}, types.Timestamptz: {"1", "2"}, types.Array: {"{}", "{a,NULL}", "{b}"},
	}
	typeOf := func(k types.Kind) types.Type {
		if _, known := samples[k]; !known && k != types.JSONB {
			return textType
		} else if k == types.Array {
			return types.ArrayOf(textType)
		}
		return types.Of(k)
	}
	columns, calls := []types.Type{bigintType}, []planner.AggregateCall(nil)
	for _, f := range scalar.FunctionsOf(scalar.Aggregate) {
		call := callOf(f.Name, typeOf(f.Returns))
		for _, k := range f.Args {
			call.Args, columns = append(call.Args, len(columns)), append(columns, typeOf(k))
			call.Order = append(call.Order, planner.SortKey{Column: len(columns) - 1, Descending: true})
		}
		if f.Name == "jsonb_object_agg" {
			call.Args[0], call.Order = 0, call.Order[1:]
		}
		if f.Name != "any_value" && !strings.HasSuffix(f.Name, "_agg") {
			call.Order = nil
		}
		if calls = append(calls, call); len(call.Args) > 0 {
			calls = append(calls, distinctCall(call))
		}
	}
	atEnd := aggregateOf(inputOf(types.AppendOnly, columns...), planner.EmitAtEnd, []int{0}, calls...)
	for _, stream := range []types.Stream{types.AppendOnly, types.Retracting} {
		eachGroupRig(t, aggregateOf(inputOf(stream, columns...), planner.EmitChanges, []int{0}, calls...), true, func(r *groupRig) {
			var table []cells
			for range 12 {
				r.push(vector.NoTime, r.mutate(&table, func() cells {
					row := cells{r.oneOf("1", "2", "3")}
					for _, column := range columns[1:] {
						row = append(row, r.oneOf(append([]string{"~"}, samples[column.Kind]...)...))
					}
					return row
				})...)
				scratch := newGroupRig(r.t, atEnd, Env{BatchSize: 100, Memory: 1 << 30})
				scratch.push(vector.NoTime, changesOf(vector.Insert, table...)...)
				scratch.end()
				require.Empty(r.t, r.rejects)
				requireNearlyEqual(r.t, atEnd, scratch.table(), r.table())
			}
			if stream == types.Retracting {
				r.push(vector.NoTime, changesOf(vector.Delete, table...)...)
				assert.Zero(r.t, r.stateKeys())
			}
		})
	}
}

// requireNearlyEqual lets the spread of floats differ in its last digits, since a one-off query rounds at each row.
func requireNearlyEqual(t *testing.T, node *planner.Aggregate, want, got []string) {
	require.Len(t, got, len(want))
	for i := range want {
		cells := strings.Split(got[i], "|")
		for c, cell := range strings.Split(want[i], "|") {
			column := node.Columns[c]
			if cell != cells[c] && column.Type == doubleType && (strings.HasPrefix(column.Name, "stddev") || strings.HasPrefix(column.Name, "var")) {
				x, _ := types.Parse(doubleType, []byte(cell))
				y, _ := types.Parse(doubleType, []byte(cells[c]))
				require.InEpsilon(t, x.Float, y.Float, 1e-12)
			} else if cell != cells[c] {
				require.Failf(t, "results differ", "%+v gives %s, not %s", node.Calls[c-1], cells[c], cell)
			}
		}
	}
}

func TestARowThatIsTakenBackLeavesNoTrace(t *testing.T) {
	node := aggregateOf(inputOf(types.Retracting, numericType, doubleType, numericType), planner.EmitChanges, []int{0},
		callOf("sum", doubleType, 1), callOf("sum", numericType, 2), distinctCall(callOf("sum", numericType, 2)))
	eachGroupRig(t, node, true, func(r *groupRig) {
		others := []cells{{"1.0", "1e300", "2.000"}, {"1.0", "NaN", "Infinity"}, {"1", "0.7", "0.00001"}}
		r.push(vector.NoTime, changesOf(vector.Insert, append(others, cells{"1.00", "0.1", "2.0"})...)...)
		require.Len(r.t, r.table(), 1)
		r.push(vector.NoTime, changesOf(vector.Delete, others...)...)
		r.expect("1.00|0.1|2.0|2.0")
	})
}

func TestARetractionMayComeBeforeItsRow(t *testing.T) {
	eachGroupRig(t, aggregateOf(inputOf(types.Retracting, textType, bigintType, boolType), planner.EmitChanges, []int{0}, plainCalls()...), true, func(r *groupRig) {
		early, other := cells{"a", "5", "t"}, cells{"a", "7", "f"}
		r.push(vector.NoTime, cellChange{vector.Delete, early})
		r.expect()
		r.push(vector.NoTime, cellChange{vector.Insert, other})
		r.push(vector.NoTime, cellChange{vector.Insert, early})
		r.expect(plainGroups([]cells{other})...)
	})
}

func TestAGroupHasNoRowWhileItsResultIsAnError(t *testing.T) {
	node := aggregateOf(inputOf(types.Retracting, doubleType), planner.EmitChanges, nil, callOf("sum", doubleType, 0))
	eachGroupRig(t, node, true, func(r *groupRig) {
		r.drain()
		r.expect("~")
		for range 3 {
			r.push(vector.NoTime, cellChange{vector.Insert, cells{"1e308"}})
		}
		r.expect()
		require.Len(r.t, r.rejects, 1)
		assert.ErrorContains(r.t, r.rejects[0], "overflow")
		r.push(vector.NoTime, changesOf(vector.Delete, cells{"1e308"}, cells{"1e308"})...)
		r.expect("1e+308")
	})
}

func TestExpiredGroupsLeaveTheResultAndStartAfresh(t *testing.T) {
	input := inputOf(types.AppendOnly, textType)
	counts, once := aggregateOf(input, planner.EmitChanges, []int{0}, callOf("count", bigintType)), aggregateOf(input, planner.EmitChanges, []int{0})
	once.Key = nil
	for node, want := range map[*planner.Aggregate][]string{counts: {"a|1", "b|2"}, once: {"a", "a", "b", "c"}} {
		eachGroupRig(t, node, true, func(r *groupRig) {
			r.env.TTL = time.Minute
			r.open()
			for _, keys := range [][]cells{{{"a"}, {"a"}, {"c"}}, {{"b"}, {"b"}}, {}} {
				r.push(vector.NoTime, changesOf(vector.Insert, keys...)...)
				r.restart()
				r.in.Wall += 31e6
			}
			r.in.Wall -= 30e6
			r.drain()
			r.push(vector.NoTime, cellChange{vector.Insert, cells{"a"}})
			r.expect(want...)
			assert.EqualValues(r.t, 2, r.stateKeys())
		})
	}
}

func TestGroupingABatchAllocatesNothingPerRow(t *testing.T) {
	node := aggregateOf(inputOf(types.AppendOnly, bigintType), planner.EmitChanges, []int{0},
		callOf("count", bigintType), callOf("avg", numericType, 0), callOf("max", bigintType, 0))
	r := newGroupRig(t, node, Env{BatchSize: 1000, Memory: 1 << 30})
	assert.Less(t, testing.AllocsPerRun(20, func() {
		b := r.batches.Get()
		v := b.AddColumn(bigintType)
		for b.Len = 0; b.Len < 1000; b.Len++ {
			v.Ints = append(v.Ints, int64(b.Len%300))
		}
		r.op.Prepare(0, b)
		require.NoError(t, r.op.Push(0, b))
		out, err := r.op.Pull(r.in)
		require.NoError(t, err)
		out.Release()
	}), 100.0)
}
