// Command serving measures asof as a server: lookups beside Postgres, and many
// connections beside a job. docs/benchmarks.md describes the method.
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/asofdb/asof/bench/enrich"
)

type options struct {
	binary                            string
	rows, rounds, orders, connections int
	duration                          time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "asof", "bin/asof", "the asof `binary`")
	flag.IntVar(&o.rows, "rows", 1_000_000, "lookup: rows in the table")
	flag.IntVar(&o.rounds, "rounds", 3, "lookup: runs of pgbench on each server, in each mode")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "lookup: length of each run")
	flag.IntVar(&o.orders, "orders", 10_000_000, "connections: orders for the job")
	flag.IntVar(&o.connections, "connections", 200, "connections: how many query the views")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("name one benchmark, lookup or connections, after any flags, which must be positive")
	if run := map[string]func(context.Context, options) error{"lookup": lookup, "connections": connections}[flag.Arg(0)]; run != nil &&
		flag.NArg() == 1 && min(o.rows, o.rounds, o.orders, o.connections, int(o.duration/time.Second)) > 0 {
		err = run(ctx, o)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "serving:", err)
		os.Exit(1)
	}
}

// server is asof serve.
type server struct {
	url string
	cmd *exec.Cmd
	log bytes.Buffer
}

// serve keeps the server's data under dir, and lets it reach the files under root. The caller calls stop.
func serve(ctx context.Context, binary, dir, root string) (*server, error) {
	s := &server{cmd: exec.CommandContext(ctx, binary, "serve", "--listen", "127.0.0.1:0", "--data-dir", filepath.Join(dir, "data"), "--file-root", root)}
	s.cmd.Stderr = &s.log
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if addr, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			s.url = urlOf(addr)
			return s, nil
		}
	}
	_, err = s.stop()
	return nil, errors.Join(errors.New("asof did not start"), err)
}

func urlOf(addr string) string { return "postgres://postgres@" + addr + "/postgres?sslmode=disable" }

// stop returns the peak of the server's resident memory.
func (s *server) stop() (peak int64, err error) {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended already, Wait says why.
	if err := s.cmd.Wait(); err != nil {
		return 0, fmt.Errorf("asof serve: %w\n%s", err, &s.log)
	}
	return enrich.PeakBytes(s.cmd.ProcessState), nil
}
