package expr_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// These results are not Postgres's: it lacks the function, or covers more years.
func TestWhereWeGoOurOwnWay(t *testing.T) {
	b := sampleBatch(t, sampleRows, inOrder)
	for text, want := range map[string]string{
		"TO_TIMESTAMP_LTZ(1767225600, 0)":                                     "timestamptz: 2026-01-01 00:00:00+00",
		"TO_TIMESTAMP_LTZ(1767225600250, 3)":                                  "timestamptz: 2026-01-01 00:00:00.25+00",
		"TO_TIMESTAMP_LTZ(1.001, 0)":                                          "timestamptz: 1970-01-01 00:00:01.001+00",
		"TO_TIMESTAMP_LTZ(i8, 3)::date":                                       "date: 1970-01-01 | NULL | 1970-02-27 | !22008 | !22008 | 1969-12-31",
		"TO_TIMESTAMP_LTZ(f4, 0)::time":                                       "time: 00:00:01.5 | 00:00:00 | 00:00:00.1 | NULL | !22008 | !22008",
		"TO_TIMESTAMP_LTZ(1767225600250, 0)":                                  "!22008",
		"TO_TIMESTAMP_LTZ(i8, 6)":                                             "!22023",
		"TO_TIMESTAMP_LTZ(i8, i4)":                                            "!22023",
		"DATE '9999-12-31' + 1":                                               "!22008",
		"TIMESTAMP '0001-01-01' - INTERVAL '1 us'":                            "!22008",
		"TIMESTAMP '9999-12-31' + INTERVAL '1 mon'":                           "!22008",
		"TIMESTAMPTZ '0001-01-01 00:00:00+01'":                                "!22008",
		"TIMESTAMP 'infinity'":                                                "!22008",
		"DATE '0044-03-15 BC'":                                                "!22008",
		"DATE '03/04/2026'":                                                   "!22007",
		"DATE '26-03-04'":                                                     "!22007",
		"'9999-12-31 23:59:59.999999'::timestamp(3)":                          "timestamp: 9999-12-31 23:59:59.999",
		"'9999-12-31 23:59:59.9999999'::timestamp":                            "timestamp: 9999-12-31 23:59:59.999999",
		"'NaN'::numeric(5,2)":                                                 "!22003",
		"MAP['b', 1, 'a', i2, 'b', 2.5]['b']":                                 "numeric: 2.5",
		"MAP[2, 'x', i4, 'y']":                                                `json: {"2": "y"} | {"0": "y", "2": "x"} | {"2": "x", "null": "y"} | {"2": "x", "2147483647": "y"} | {"-2147483648": "y", "2": "x"} | {"-1": "y", "2": "x"}`,
		"MAP[1, 'x'][i8]":                                                     "text: x | NULL | NULL | NULL | NULL | NULL",
		"MAP[1.5, 'x']['1.50']":                                               "text: x",
		"MAP[1, 'x'][s]":                                                      "!42883",
		"MAP[1, 2] = MAP[1.0, 2]":                                             "bool: t",
		"CAST(MAP['10', 1, '9', 2]::text::jsonb AS MAP<int, text>)":           `json: {"9": "2", "10": "1"}`,
		"CAST(COALESCE(MAP['10', 1, '9', 2]) AS MAP<int, text>)":              `json: {"9": "2", "10": "1"}`,
		"cardinality(CAST(MAP[] AS MAP<int, int>))":                           "int4: 0",
		"MAP[1, 2, 3]":                                                        "!42601",
		"MAP[ai, 2]":                                                          "!0A000",
		"CAST(ROW(1, '2026-01-02') AS ROW<a text, orderDate date>).ORDERDATE": "date: 2026-01-02",
		"CAST(COALESCE(ROW(i2, s)) AS ROW<a text, b int>).b":                  "int4: !22P02 | !22P02 | 12 | NULL | !22P02 | !22P02",
		"CAST(ROW(1) AS ROW<a int, b int>)":                                   "!42846",
		"COALESCE(ROW(NULL)) IS NULL":                                         "bool: f",
		"(j #> '{a,b}')::text[]":                                              `text[]: {5,"x	y",NULL} | NULL | NULL | NULL | NULL | NULL`,
		"ARRAY[[1], [2, 3], NULL]":                                            "int4[]: {{1},{2,3},NULL}",
		"ARRAY[[1], [2, 3]][2]":                                               "int4[]: {2,3}",
		"'{{1}}'::int[]":                                                      "!22P02",
		"'[0:1]={1,2}'::int[]":                                                "!0A000",
	} {
		assert.Equal(t, want, evaluate(t, text, b), text)
	}
}

func TestEveryFunctionHasAKernel(t *testing.T) {
	for _, f := range scalar.Functions() {
		assert.Contains(t, expr.Kernels(), f.Kernel, f.Name)
	}
	for _, kernel := range expr.Kernels() {
		assert.True(t, slices.ContainsFunc(scalar.Functions(), func(f *scalar.Function) bool { return f.Kernel == kernel }), kernel)
	}
}

func TestJoinKeysAreEqualExactlyWhenTheOperandsAre(t *testing.T) {
	var refused []string
	for _, fact := range sample {
		for d, dimension := range sample {
			if fact.name == dimension.name {
				continue
			}
			text := fact.name + " = " + dimension.name
			equal, err := bind(text)
			if err != nil {
				continue
			}
			left, right, ok := scalar.EqualityOperands(equal)
			require.True(t, ok, text)
			factKey, dimensionKey, err := scalar.JoinKey(left, right)
			if err != nil {
				assert.NotEmpty(t, sqlerr.From(err).HintText, text)
				refused = append(refused, text)
				continue
			}
			require.Equal(t, &scalar.Column{Index: d, T: dimension.t}, dimensionKey, text)
			require.Equal(t, dimension.t, factKey.Type(), text)
			assert.False(t, scalar.CanFail(factKey), text)

			b := sampleBatch(t, sampleRows*sampleRows, func(i, c int) int {
				if c == d {
					return i / sampleRows
				}
				return i % sampleRows
			})
			want, facts := mustCompile(t, equal).Eval(b), mustCompile(t, factKey).Eval(b)
			require.Empty(t, b.Failures, text)
			for i := range b.Len {
				x, hasX := vector.AppendKey(nil, []*vector.Vector{facts}, i)
				y, hasY := vector.AppendKey(nil, b.Cols[d:d+1], i)
				assert.Equal(t, !want.IsNull(i) && want.Ints[i] == 1, hasX && hasY && string(x) == string(y),
					"%s with %s and %s", text, fact.values[i%sampleRows], dimension.values[i/sampleRows])
			}
		}
	}
	assert.Equal(t, []string{"f4 = i8", "f4 = wide", "f4 = n", "f8 = i8", "f8 = wide", "f8 = n"}, refused)
}

// steady has expressions for which no row of the sample makes an error message.
var steady = []string{
	"i4 + i2 * 2 - i8 / 3 % 5",
	"i4 > 0 AND (i8 < 5 OR NOT b) AND s IS NOT NULL",
	"d * rate + 1.5",
	"round(wide * 2 - d, 2)::numeric(18,1)",
	"COALESCE(d, 0) * i2 / 100.0",
	"d::float8 * f8",
	"tz - INTERVAL '5' SECOND",
	"(ts + iv)::date - dt",
	"TO_TIMESTAMP_LTZ(i8, 3) < now()",
	"upper(s) || '-' || i4 || d || ts",
	"s ILIKE '%b_' OR length(v) IN (1, 2, 3)",
	"CASE i2 + 0 WHEN 1 THEN s WHEN 0 THEN 'zero' ELSE v END",
	"ts::text::timestamp IS DISTINCT FROM tz",
	"j -> 'a' -> 'b' ->> 1 || (j #>> '{n}') || (j @> '[1]') || (j::text::jsonb = j)",
	"ai[2] = ANY (al) OR ai::text[] && at OR ai::numeric[] > ad",
	"(ROW(s, MAP[s, ai, 'a', ai[2:]])).f2['abc'][1] + cardinality(at)",
	"substring(trim(s), 2, 3) || lpad(v, 5, '0') || replace(s, 'b', 'x') || split_part(s, '.', 1) || concat_ws('-', i4, d, s)",
	"md5(s) || encode(sha256(bin), 'hex') || format('%5s', i2) || initcap(s)",
	"floor(d) + trunc(rate, 2) + sqrt(abs(f8)) + ln(2 + f4) + (i4 & 3)",
	"extract(epoch FROM ts) + extract(year FROM tz AT TIME ZONE 'Europe/Berlin') + date_part('dow', dt)",
	"date_trunc('month', ts) < date_bin('5 minutes', tz, '2000-01-01')",
	"to_char(to_timestamp(to_char(ts, 'YYYY-MM-DD HH24:MI'), 'YYYY-MM-DD HH24:MI'), 'FMDay DDth') || DATE_FORMAT(tz, 'yyyyMMdd') || to_char(d, 'FM9,990.00')",
	"jsonb_typeof(jsonb_build_array(s, d, j) || to_jsonb(i4)) || (j ? 'a')",
	"array_to_string(array_remove(string_to_array(s, 'b') || v, ''), ',') || array_position(ai, 2)",
	"i2::text::int + d::text::numeric(12,2)",
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	// The first three rows overflow nothing, so no failure is recorded.
	b := sampleBatch(t, 1000, func(i, _ int) int { return i % 3 })
	for _, text := range steady {
		p := mustCompile(t, mustBind(t, text))
		run := func() {
			rewind(b)
			p.Eval(b)
		}
		run()
		require.Empty(t, b.Failures, text)
		assert.Zero(t, testing.AllocsPerRun(50, run), text)
	}
}

func TestOneProgramServesManyGoroutines(t *testing.T) {
	for _, text := range steady {
		p := mustCompile(t, mustBind(t, text))
		var results [4][]byte
		var group sync.WaitGroup
		for g := range results {
			b := sampleBatch(t, 200, inOrder)
			group.Go(func() {
				out := []*vector.Vector{p.Eval(b)}
				for i := range b.Len {
					results[g] = vector.AppendRow(results[g], out, i)
				}
			})
		}
		group.Wait()
		assert.Len(t, slices.CompactFunc(results[:], slices.Equal), 1, text)
	}
}

func TestEvalLeavesTheBatchAsItWas(t *testing.T) {
	b := sampleBatch(t, sampleRows, inOrder)
	b.Fail(0, assert.AnError)
	selection := append(b.Selection(), 1, 2, 3)
	for _, text := range append([]string{"i4::int8", "COALESCE(v, s)", "+i2", "10 / i4", "1"}, steady...) {
		mustCompile(t, mustBind(t, text)).Eval(b)
	}
	for c, v := range sampleBatch(t, sampleRows, inOrder).Cols {
		assert.Equal(t, v.Type, b.Cols[c].Type)
		for i := range b.Len {
			assert.Equal(t, vector.AppendRow(nil, []*vector.Vector{v}, i), vector.AppendRow(nil, b.Cols[c:c+1], i))
		}
	}
	assert.Equal(t, []int32{1, 2, 3}, selection)
	assert.Equal(t, vector.Failure{Row: 0, Err: assert.AnError}, b.Failures[0])
	assert.Same(t, b.Cols[0], mustCompile(t, mustBind(t, "b")).Eval(b))
}

func TestAnEmptyBatchGivesAnEmptyVector(t *testing.T) {
	b := sampleBatch(t, 0, inOrder)
	for _, text := range append([]string{"1 / 0"}, steady...) {
		assert.Zero(t, mustCompile(t, mustBind(t, text)).Eval(b).Len(), text)
	}
	assert.Empty(t, b.Failures)
}

func TestConstant(t *testing.T) {
	v, err := expr.Constant(mustBind(t, "'n' || 6 * 7"))
	require.NoError(t, err)
	assert.Equal(t, types.TextValue("n42"), v)

	_, err = expr.Constant(mustBind(t, "1 + 1 / 0"))
	assert.Equal(t, sqlerr.DivisionByZero, sqlerr.From(err).Code)
	_, err = expr.Constant(mustBind(t, "i4 + 1"))
	assert.ErrorContains(t, err, "reads a column")
}

func TestTheClockIsReadWhenABatchIsEvaluated(t *testing.T) {
	now, proctime := mustCompile(t, mustBind(t, "now() + INTERVAL '0'")), mustCompile(t, mustBind(t, "PROCTIME()"))
	b := &vector.Batch{Len: 2}
	before := time.Now().UnixMicro()
	fine, coarse := now.Eval(b).Ints[1], proctime.Eval(b).Ints[1]
	assert.IsNonDecreasing(t, []int64{before, fine, coarse + 999, time.Now().UnixMicro() + 999})
	assert.Zero(t, coarse%1000)
}

func TestNestedFormsThatReuseAValueStayLinear(t *testing.T) {
	const depth = 60
	text := strings.Repeat("NULLIF(", depth) + "i4 + 0" + strings.Repeat(", 0)", depth)
	assert.Equal(t, "int4: 2 | NULL | NULL | 2147483647 | -2147483648 | -1", evaluate(t, text, sampleBatch(t, sampleRows, inOrder)))
	assert.Less(t, len(scalar.Format(mustBind(t, text), nil)), 1000)
}

func BenchmarkEval(b *testing.B) {
	batch := sampleBatch(b, 1024, func(i, _ int) int { return i % 3 })
	for _, text := range steady {
		p := mustCompile(b, mustBind(b, text))
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				rewind(batch)
				p.Eval(batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}

// A constant is refused with its statement, and any other value in its row.
func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	for _, text := range []string{
		`s ~ '(a)\1'`, `s ~ 'a(?=b)'`, `s !~* '(?<!a)b'`, `s ~ '\mword'`, `s ~ '[[.a.]]'`, `regexp_like(s, 'a', 'b')`, `s ~ '((a{200}){200}){200}'`,
		`substring(s FROM '(.*?)(\d+)')`, `to_date(s, 'YYYY WW')`, `to_timestamp(s, 'HH24 TZ')`, `to_char(i4, 'RN')`, `convert_to(s, 'LATIN1')`,
	} {
		_, err := bind(text)
		require.Error(t, err, text)
		assert.Equal(t, sqlerr.FeatureNotSupported, sqlerr.From(err).Code, text)
		assert.NotEmpty(t, sqlerr.From(err).HintText, text)
	}
	b := sampleBatch(t, sampleRows, inOrder)
	assert.Equal(t, "bool: !0A000 | t | t | !0A000 | t | !0A000", evaluate(t, `'ab' ~ CASE WHEN b THEN '(?=a)' ELSE '.*?b+' END`, b))
}
