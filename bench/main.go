// Command bench measures asof beside Flink, Kafka Streams and a plain copy.
// docs/benchmarks.md describes the workloads and the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/asofdb/asof/bench/enrich"
)

type options struct {
	spec           enrich.Spec
	cases          string
	runs, peerRuns int
	limit          string
	paced, timeout time.Duration

	asofBinary, asofFlags, copyBinary string

	generate      bool
	script, check string
}

func main() {
	var o options
	flag.Uint64Var(&o.spec.Seed, "seed", 1, "seed of the data")
	flag.IntVar(&o.spec.Orders, "orders", 10_000_000, "number of orders")
	flag.IntVar(&o.spec.Keys, "keys", 0, "number of customers, and of their updates; default a tenth of the orders")
	flag.StringVar(&o.cases, "cases", "", "cases to run, with commas: a `list` of workloads (file), engines (asof) or both (file/asof); default all")
	flag.IntVar(&o.runs, "runs", 3, "runs of each case of asof or the copy; the longest cases run once")
	flag.IntVar(&o.peerRuns, "peer-runs", 0, "runs of each case of Flink or Kafka Streams; default as -runs")
	flag.StringVar(&o.limit, "limit", "80MB", "the state.memory-limit of asof-limited, a `size`")
	flag.DurationVar(&o.paced, "paced", 20*time.Second, "how long a latency case is measured, after a warm-up of half as long")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "the time after which a run is stopped, and fails")
	flag.StringVar(&o.asofBinary, "asof", "bin/asof", "the asof `binary`")
	flag.StringVar(&o.asofFlags, "asof-flags", "", "further `flags` for asof run, with spaces")
	flag.StringVar(&o.copyBinary, "copy", "bin/copy", "the `binary` of bench/copy")
	flag.BoolVar(&o.generate, "generate", false, "run nothing, and only generate the cases' data")
	flag.StringVar(&o.script, "script", "", "run nothing, and print the first case's file to file script, which writes to this `directory`")
	flag.StringVar(&o.check, "check", "", "run nothing, and check the first case's output in this `directory`")
	flag.Parse()
	o.peerRuns = cmp.Or(o.peerRuns, o.runs)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.spec.Orders < 1 || o.spec.Keys < 0 || o.runs < 1 || o.peerRuns < 1 || o.paced <= 0 || o.timeout <= 0 || flag.NArg() > 0 {
		return errors.New("sizes, runs and times must be positive, and there are no other arguments")
	}
	var kafka broker
	cases, err := selectCases(allCases(o, &kafka), o.cases)
	if err != nil {
		return err
	}
	if o.script != "" || o.check != "" {
		return byHand(cases[0], o)
	}
	var cache string
	for i, c := range cases {
		if i > 0 && c.workload.name == cases[i-1].workload.name {
			continue
		}
		data, err := c.open()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("generating the data of %s: %w", c.workload.name, err)
		}
		fmt.Fprintf(os.Stderr, "The data of %s is in %s. The answer has %v.\n", c.workload.name, data.Dir, data.Answer)
		cache = filepath.Dir(data.Dir)
	}
	if o.generate {
		return nil
	}

	// Runs write beside the data, so that a temporary directory in memory favours nobody.
	work, err := os.MkdirTemp(cache, "run-")
	if err != nil {
		return err
	}
	kafka.dir = work
	results, err := measure(ctx, os.Stdout, cases, o.timeout, work)
	kafka.stop()
	if len(results) > 0 {
		fmt.Printf("\n%d orders, %d keys, seed %d, on %s.\n%s", o.spec.Orders, o.spec.Pinned().Keys, o.spec.Seed, hardware(), report(results))
	}
	return errors.Join(err, os.RemoveAll(work))
}

func byHand(c benchCase, o options) error {
	data, err := c.open()
	if err != nil {
		return err
	}
	if o.script == "" {
		return data.CheckFiles(o.check)
	}
	output, err := filepath.Abs(o.script)
	if err == nil {
		fmt.Print(data.FileScript(output))
	}
	return err
}

// measure runs the cases, and prints the outcome of each run at once. A case
// with a failed run has no result, and the error names all such cases.
func measure(ctx context.Context, out io.Writer, cases []benchCase, timeout time.Duration, work string) ([]result, error) {
	runs, broken := make([][]enrich.Usage, len(cases)), make([]bool, len(cases))
	for i, n := range turns(cases) {
		c := cases[i]
		if broken[i] || ctx.Err() != nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "Running %s.\n", c.name())
		label := fmt.Sprintf("%-27s run %d:", c.name(), n)
		switch usage, err := c.runOnce(ctx, timeout, work); {
		case errors.Is(err, enrich.ErrAlignmentCrash):
			fmt.Fprintln(out, label, "not counted:", err)
		case err != nil:
			fmt.Fprintln(out, label, "FAILED:", err)
			runs[i], broken[i] = nil, true
		default:
			fmt.Fprintln(out, label, describe(usage)+", output verified")
			runs[i] = append(runs[i], usage)
		}
	}
	var results []result
	var failed []string
	for i, c := range cases {
		if len(runs[i]) == 0 {
			failed = append(failed, c.name())
		} else {
			results = append(results, result{c.workload.name, c.engine, runs[i]})
		}
	}
	if failed == nil || ctx.Err() != nil {
		return results, ctx.Err()
	}
	return results, fmt.Errorf("no result for %s", strings.Join(failed, ", "))
}

// turns gives each run's case, as an index, and its number. The cases of a workload
// alternate, so that a cold broker or a noisy minute does not fall on one alone.
func turns(cases []benchCase) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for first, end := 0, 0; first < len(cases); first = end {
			most := 0
			for ; end < len(cases) && cases[end].workload.name == cases[first].workload.name; end++ {
				most = max(most, cases[end].runs)
			}
			for n := 1; n <= most; n++ {
				for i := first; i < end; i++ {
					if n <= cases[i].runs && !yield(i, n) {
						return
					}
				}
			}
		}
	}
}

// runOnce runs the case in a new directory under work, which it then removes.
func (c benchCase) runOnce(ctx context.Context, timeout time.Duration, work string) (enrich.Usage, error) {
	data, err := c.open()
	if err != nil {
		return enrich.Usage{}, err
	}
	dir, err := os.MkdirTemp(work, c.engine+"-")
	if err != nil {
		return enrich.Usage{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	usage, err := c.run(ctx, data, dir)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("stopped after %v: %w", timeout, err)
	}
	return usage, errors.Join(err, os.RemoveAll(dir))
}
