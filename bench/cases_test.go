package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/bench/enrich"
)

func TestAnotherIntervalChangesNothingElseInTheScript(t *testing.T) {
	script := enrich.Data{}.FileScript("out")
	var got string
	engine := enrich.Engine(func(_ context.Context, script, _ string) (enrich.Usage, error) {
		got = script
		return enrich.Usage{}, nil
	})
	_, err := engine.Checkpointing(100*time.Millisecond)(t.Context(), script, "")
	require.NoError(t, err)
	assert.NotEqual(t, script, got)
	assert.Equal(t, strings.Replace(script, "'10 s'", "'100 ms'", 1), got)
}

func TestCasesAreSelectedByWorkloadEngineOrBoth(t *testing.T) {
	all := allCases(options{}, &broker{})
	for list, want := range map[string][]string{
		"copy,kafka/copy":            {"kafka/copy", "latency/copy"},
		"dedup":                      {"dedup/asof", "dedup/flink-heap"},
		"kafka/asof,file/flink-heap": {"file/flink-heap", "kafka/asof"},
	} {
		cases, err := selectCases(all, list)
		require.NoError(t, err)
		var names []string
		for _, c := range cases {
			names = append(names, c.name())
		}
		assert.Equal(t, want, names)
	}
	_, err := selectCases(all, "asof,flink")
	assert.ErrorContains(t, err, `no case matches "flink"`)

	for _, pair := range slices.Concat(comparisons, shares) {
		_, err := selectCases(all, pair[0]+","+pair[1])
		assert.NoError(t, err, "the report compares cases that exist")
	}
}

func TestAFailedCaseHasNoResultAndTheOthersStillRun(t *testing.T) {
	w := workload{"file", func() (enrich.Data, error) { return enrich.Data{}, nil }}
	ending := func(errs ...error) runner {
		return func(context.Context, enrich.Data, string) (_ enrich.Usage, err error) {
			err, errs = errs[0], errs[1:]
			return used(1, 2, 3), err
		}
	}
	var out strings.Builder
	work := t.TempDir()
	results, err := measure(t.Context(), &out, []benchCase{
		{w, "wrong", 3, ending(nil, errors.New("wrong output"))},
		{w, "crashing", 2, ending(enrich.ErrAlignmentCrash, nil)},
	}, time.Hour, work)

	require.EqualError(t, err, "no result for file/wrong")
	assert.Equal(t, []result{{"file", "crashing", []enrich.Usage{used(1, 2, 3)}}}, results)
	assert.Contains(t, out.String(), "run 2: FAILED: wrong output")
	left, err := os.ReadDir(work)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestTheCasesOfAWorkloadAlternate(t *testing.T) {
	file, kafka := workload{name: "file"}, workload{name: "kafka"}
	var order [][2]int
	for i, n := range turns([]benchCase{{file, "a", 2, nil}, {file, "b", 1, nil}, {file, "c", 2, nil}, {kafka, "a", 2, nil}}) {
		order = append(order, [2]int{i, n})
	}
	assert.Equal(t, [][2]int{{0, 1}, {1, 1}, {2, 1}, {0, 2}, {2, 2}, {3, 1}, {3, 2}}, order)
}
