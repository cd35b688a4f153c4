package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/bench/enrich"
)

func used(wall, cpu time.Duration, mib int64) enrich.Usage {
	return enrich.Usage{Wall: wall * time.Second, CPU: cpu * time.Second, PeakBytes: mib << 20}
}

func TestReportComparesMediansWithinAWorkload(t *testing.T) {
	lines := strings.Split(report([]result{
		{"file", "asof", []enrich.Usage{used(30, 60, 100), used(9, 18, 300), used(10, 20, 200)}},
		{"file", "flink-heap", []enrich.Usage{used(50, 70, 900), used(60, 90, 800)}},
		{"kafka", "flink-heap", []enrich.Usage{used(70, 140, 700)}},
	}), "\n")
	assert.Equal(t, []string{
		"| `file/asof` | 3 | 10.0 | 9.0 to 30.0 | 1.00 | 20.0 | 1.00 | 300 |",
		"| `file/flink-heap` | 2 | 55.0 | 50.0 to 60.0 | 5.50 | 80.0 | 4.00 | 900 |",
		"| `kafka/flink-heap` | 1 | 70.0 | - | - | 140.0 | - | 700 |",
		"",
	}, lines[3:])
}

func TestReportComparesPairsThatWereBothMeasured(t *testing.T) {
	text := report([]result{
		{"file", "asof", []enrich.Usage{used(9, 10, 200)}},
		{"file", "asof-100ms", []enrich.Usage{used(10, 10, 200)}},
		{"many-facts", "asof", []enrich.Usage{used(72, 90, 210)}},
	})
	assert.Contains(t, text, "file/asof-100ms has 90% of the throughput of file/asof.")
	assert.Contains(t, text, "many-facts/asof takes 8.0 times the seconds, 9.0 times the CPU seconds and 1.05 times the memory of file/asof.")
	assert.NotContains(t, text, "kafka")
}

func TestLatencyIsReportedOverThatOfTheCopy(t *testing.T) {
	took := func(p99 time.Duration) []enrich.Usage {
		return []enrich.Usage{{Latency: enrich.Latency{P50: time.Millisecond, P99: p99 * time.Millisecond, Max: time.Second}}}
	}
	assert.Contains(t, report([]result{{"latency", "copy", took(12)}, {"latency", "asof-at-least-once", took(30)}}),
		"| `latency/asof-at-least-once` | 1.0 | 30.0 | 1000.0 | +18.0 |")
}
