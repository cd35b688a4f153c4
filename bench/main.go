// Command bench measures asof beside Flink. docs/benchmarks.md describes the
// workload and the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/bench/enrich"
	"github.com/asofdb/asof/interop/peers"
)

type options struct {
	spec   enrich.Spec
	cases  string
	runs   int
	binary string
	script string
	check  string
}

func main() {
	var o options
	flag.Uint64Var(&o.spec.Seed, "seed", 1, "seed of the data")
	flag.IntVar(&o.spec.Orders, "orders", 10_000_000, "number of orders; there are a tenth as many customers, and as many updates")
	flag.StringVar(&o.cases, "cases", "", "cases to run, with commas: a `list` of transports (file), queries (window), engines (asof) or both (file/asof); default all")
	flag.IntVar(&o.runs, "runs", 3, "runs of each case; RocksDB runs once")
	flag.StringVar(&o.binary, "asof", "bin/asof", "the asof `binary`")
	flag.StringVar(&o.script, "script", "", "run nothing, and print the first case's file to file script, which writes to this `directory`")
	flag.StringVar(&o.check, "check", "", "run nothing, and check the output in this `directory`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.spec.Orders < 1 || o.runs < 1 || flag.NArg() > 0 {
		return errors.New("-orders and -runs must be positive, and there are no other arguments")
	}
	cases, err := selectCases(allCases(o.binary), o.cases)
	if err != nil {
		return err
	}
	data, err := cases[0].open(o.spec)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The data is in %s. The answer has %v.\n", data.Dir, data.Answer)
	switch {
	case o.script != "":
		output, err := filepath.Abs(o.script)
		if err == nil {
			fmt.Print(data.FileScript(output))
		}
		return err
	case o.check != "":
		return data.CheckFiles(o.check)
	}

	// Runs write beside the data, so that a temporary directory in memory favours nobody.
	work, err := os.MkdirTemp(filepath.Dir(data.Dir), "run-")
	if err != nil {
		return err
	}
	results, err := measure(ctx, o.spec, cases, o.runs, work)
	if len(results) > 0 {
		fmt.Printf("\n%d orders, seed %d, on %s.\n\n%s", o.spec.Orders, o.spec.Seed, hardware(), table(results))
	}
	if err != nil {
		return fmt.Errorf("%w\nthe run's files are kept in %s", err, work)
	}
	return os.RemoveAll(work)
}

// measure runs the cases in order. After a failure it returns the results of
// those that had finished.
func measure(ctx context.Context, spec enrich.Spec, cases []benchCase, runs int, work string) ([]result, error) {
	var results []result
	var kafka *peers.Kafka
	registry := srfake.New()
	defer registry.Close()
	for _, c := range cases {
		data, err := c.open(spec)
		if err != nil {
			return results, err
		}
		// The file cases come first, and do not share the machine with a broker.
		if c.transport == viaKafka && kafka == nil {
			if kafka, err = peers.StartKafka(ctx, work); err != nil {
				return results, err
			}
			defer kafka.Kill()
			if err := data.Load(ctx, kafka); err != nil {
				return results, err
			}
			syscall.Sync()
		}
		if c.engine == withAvro {
			if err := data.LoadAvro(ctx, kafka, registry); err != nil {
				return results, err
			}
			syscall.Sync()
		}
		r := result{transport: c.transport, engine: c.engine}
		for n := 1; n <= runs && (n == 1 || !c.once); n++ {
			usage, err := c.runOnce(ctx, data, kafka, registry, work)
			if errors.Is(err, enrich.ErrAlignmentCrash) {
				fmt.Printf("%-19s run %d: not counted: %v\n", c.name(), n, err)
				continue
			}
			if err != nil {
				return results, fmt.Errorf("%s: %w", c.name(), err)
			}
			r.runs = append(r.runs, usage)
			fmt.Printf("%-19s run %d: %6.1f s, %6.1f CPU s, %5d MiB, output verified\n",
				c.name(), n, usage.Wall.Seconds(), usage.CPU.Seconds(), usage.PeakBytes>>20)
		}
		if len(r.runs) > 0 {
			results = append(results, r)
		}
	}
	return results, nil
}
