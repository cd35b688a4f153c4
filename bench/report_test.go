package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/bench/enrich"
)

func TestTableComparesMediansWithinATransport(t *testing.T) {
	run := func(seconds time.Duration, mib int64) enrich.Usage {
		return enrich.Usage{Wall: seconds * time.Second, CPU: 2 * seconds * time.Second, PeakBytes: mib << 20}
	}
	lines := strings.Split(table([]result{
		{viaFile, "asof", []enrich.Usage{run(30, 100), run(9, 300), run(10, 200)}},
		{viaFile, "flink-heap", []enrich.Usage{run(50, 900), run(60, 800)}},
		{viaKafka, "flink-heap", []enrich.Usage{run(70, 700)}},
	}), "\n")
	assert.Equal(t, []string{
		"| file | asof | 3 | 10.0 | 9.0 to 30.0 | 1.0 | 20.0 | 300 |",
		"| file | flink-heap | 2 | 55.0 | 50.0 to 60.0 | 5.5 | 110.0 | 900 |",
		"| kafka | flink-heap | 1 | 70.0 | - | - | 140.0 | 700 |",
		"",
	}, lines[2:])
}

func TestFrequentCheckpointsAreReportedAsAShareOfThroughput(t *testing.T) {
	assert.Contains(t, table([]result{
		{viaFile, reference, []enrich.Usage{{Wall: 9 * time.Second}}},
		{viaFile, frequent, []enrich.Usage{{Wall: 10 * time.Second}}},
	}), "file/asof-100ms has 90% of the throughput of file/asof.")
}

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

func TestCasesAreSelectedByTransportEngineOrBoth(t *testing.T) {
	for list, want := range map[string][]string{
		"file":                       {"file/asof", "file/asof-100ms", "file/flink-heap", "file/flink-rocksdb"},
		"asof,file/asof":             {"file/asof", "window/asof", "dedup/asof", "top-n/asof", "kafka/asof"},
		"dedup":                      {"dedup/asof", "dedup/flink-heap"},
		"kafka/asof,file/flink-heap": {"file/flink-heap", "kafka/asof"},
	} {
		cases, err := selectCases(allCases("asof"), list)
		require.NoError(t, err)
		var names []string
		for _, c := range cases {
			names = append(names, c.name())
		}
		assert.Equal(t, want, names)
	}
	_, err := selectCases(allCases("asof"), "asof,flink")
	assert.ErrorContains(t, err, `no case matches "flink"`)
}
