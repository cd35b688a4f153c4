package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/bench/enrich"
)

// A result is the verified runs of one case. There is at least one.
type result struct {
	transport, engine string
	runs              []enrich.Usage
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

// table writes results as Markdown: median times, and the highest memory of any run.
func table(results []result) string {
	baseline := map[string]float64{}
	for _, r := range results {
		if r.engine == reference {
			baseline[r.transport] = median(r.seconds(wall))
		}
	}
	var out strings.Builder
	out.WriteString("| Case | Engine | Runs | Seconds | Spread | Ratio to asof | CPU seconds | Peak MiB |\n")
	out.WriteString("|---|---|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range results {
		times := r.seconds(wall)
		spread, ratio := "-", "-"
		if len(times) > 1 {
			spread = fmt.Sprintf("%.1f to %.1f", times[0], times[len(times)-1])
		}
		if base, ok := baseline[r.transport]; ok {
			ratio = fmt.Sprintf("%.1f", median(times)/base)
		}
		var peak int64
		for _, run := range r.runs {
			peak = max(peak, run.PeakBytes)
		}
		fmt.Fprintf(&out, "| %s | %s | %d | %.1f | %s | %s | %.1f | %d |\n",
			r.transport, r.engine, len(times), median(times), spread, ratio, median(r.seconds(cpu)), peak>>20)
	}
	for _, r := range results {
		if base, ok := baseline[r.transport]; ok && r.engine == frequent {
			fmt.Fprintf(&out, "\n%s/%s has %.0f%% of the throughput of %[1]s/%[4]s.\n", r.transport, frequent, 100*base/median(r.seconds(wall)), reference)
		}
	}
	return out.String()
}

// hardware describes this machine, leaving out what it will not tell.
func hardware() string {
	var processor string
	var memory int64
	if runtime.GOOS == "darwin" {
		processor = sysctl("machdep.cpu.brand_string")
		memory, _ = strconv.ParseInt(sysctl("hw.memsize"), 10, 64)
	} else {
		processor = procField("/proc/cpuinfo", `model name\s*: (.*)`)
		memory, _ = strconv.ParseInt(procField("/proc/meminfo", `MemTotal:\s*(\d+) kB`), 10, 64)
		memory <<= 10
	}
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if processor != "" {
		parts[0] += " of " + processor
	}
	if memory > 0 {
		parts = append(parts, fmt.Sprintf("%.0f GiB", float64(memory)/(1<<30)))
	}
	return strings.Join(append(parts, runtime.GOOS+"/"+runtime.GOARCH), ", ")
}

func sysctl(name string) string {
	value, _ := exec.Command("sysctl", "-n", name).Output()
	return strings.TrimSpace(string(value))
}

func procField(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
