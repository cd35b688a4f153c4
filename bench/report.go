package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/asofdb/asof/bench/enrich"
)

// A result is the verified runs of one case. There is at least one.
type result struct {
	workload, engine string
	runs             []enrich.Usage
}

func (r result) name() string { return r.workload + "/" + r.engine }

func (r result) wall() float64 { return median(r.seconds(wall)) }
func (r result) cpu() float64  { return median(r.seconds(cpu)) }

// peak is the highest of any run.
func (r result) peak() int64 {
	var peak int64
	for _, run := range r.runs {
		peak = max(peak, run.PeakBytes)
	}
	return peak
}

// seconds returns one measure of every run, sorted.
func (r result) seconds(of func(enrich.Usage) time.Duration) []float64 {
	var values []float64
	for _, run := range r.runs {
		values = append(values, of(run).Seconds())
	}
	slices.Sort(values)
	return values
}

func wall(u enrich.Usage) time.Duration { return u.Wall }
func cpu(u enrich.Usage) time.Duration  { return u.CPU }

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func paced(u enrich.Usage) bool { return u.Latency != enrich.Latency{} }

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func describe(u enrich.Usage) string {
	if l := u.Latency; paced(u) {
		return fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, max %.1f ms", millis(l.P50), millis(l.P99), millis(l.Max))
	}
	return fmt.Sprintf("%6.1f s, %6.1f CPU s, %5d MiB", u.Wall.Seconds(), u.CPU.Seconds(), u.PeakBytes>>20)
}

// comparisons are what the tables' ratios do not show. Each gives the times
// and the memory of one case over those of another.
var comparisons = [][2]string{
	{"file/flink-rocksdb", "file/asof-limited"},
	{"zipf/flink-rocksdb", "zipf/asof-limited"},
	{"many-facts/asof", "file/asof"},
}

// shares each give the throughput of one case as a share of another's.
var shares = [][2]string{
	{"file/asof-100ms", "file/asof"},
	{"kafka/asof-100ms", "kafka/asof"},
	{"kafka/asof", "kafka/copy"},
}

// report writes results as Markdown. A ratio is to the case of plain asof on the same workload.
func report(results []result) string {
	byName := map[string]result{}
	for _, r := range results {
		byName[r.name()] = r
	}
	var throughput, latency, notes strings.Builder
	for _, r := range results {
		if paced(r.runs[0]) {
			latency.WriteString(latencyRow(r, byName[r.workload+"/copy"]))
		} else {
			throughput.WriteString(throughputRow(r, byName[r.workload+"/asof"]))
		}
	}
	for _, pair := range comparisons {
		if a, b := byName[pair[0]], byName[pair[1]]; a.runs != nil && b.runs != nil {
			fmt.Fprintf(&notes, "- %s takes %.1f times the seconds, %.1f times the CPU seconds and %.2f times the memory of %s.\n",
				a.name(), a.wall()/b.wall(), a.cpu()/b.cpu(), float64(a.peak())/float64(b.peak()), b.name())
		}
	}
	for _, pair := range shares {
		if a, b := byName[pair[0]], byName[pair[1]]; a.runs != nil && b.runs != nil {
			fmt.Fprintf(&notes, "- %s has %.0f%% of the throughput of %s.\n", a.name(), 100*b.wall()/a.wall(), b.name())
		}
	}
	return section("| Case | Runs | Seconds | Spread | Ratio | CPU seconds | CPU ratio | Peak MiB |\n|---|--:|--:|--:|--:|--:|--:|--:|\n", throughput.String()) +
		section("", notes.String()) +
		section("| Case | p50 ms | p99 ms | Max ms | p99 over the copy's |\n|---|--:|--:|--:|--:|\n", latency.String())
}

func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return "\n" + heading + body
}

// throughputRow has no ratios if base has no runs.
func throughputRow(r, base result) string {
	spread, ratio, cpuRatio := "-", "-", "-"
	if times := r.seconds(wall); len(times) > 1 {
		spread = fmt.Sprintf("%.1f to %.1f", times[0], times[len(times)-1])
	}
	if base.runs != nil {
		ratio, cpuRatio = fmt.Sprintf("%.2f", r.wall()/base.wall()), fmt.Sprintf("%.2f", r.cpu()/base.cpu())
	}
	return fmt.Sprintf("| `%s` | %d | %.1f | %s | %s | %.1f | %s | %d |\n", r.name(), len(r.runs), r.wall(), spread, ratio, r.cpu(), cpuRatio, r.peak()>>20)
}

// latencyRow is for a case that runs once.
func latencyRow(r, base result) string {
	l, over := r.runs[0].Latency, "-"
	if base.runs != nil {
		over = fmt.Sprintf("%+.1f", millis(l.P99-base.runs[0].Latency.P99))
	}
	return fmt.Sprintf("| `%s` | %.1f | %.1f | %.1f | %s |\n", r.name(), millis(l.P50), millis(l.P99), millis(l.Max), over)
}
