// Command soak keeps asof serve under a steady load, checks every row that it
// writes, and fails if its memory, disk, goroutines or file descriptors grow.
// docs/sizing.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/connector/kafka/broker"
)

// patience is how long the last rows may take to come out.
const patience = 2 * time.Minute

func main() {
	binary := flag.String("asof", "bin/asof", "the asof `binary`")
	duration := flag.Duration("duration", 30*time.Minute, "how long the load lasts, at least 2m")
	keep := flag.Bool("keep", false, "leave the server's data directory behind")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("it takes no arguments, and a duration of at least 2m")
	if flag.NArg() == 0 && *duration >= 2*time.Minute {
		err = soak(ctx, *binary, *duration, *keep)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(ctx context.Context, binary string, duration time.Duration, keep bool) (err error) {
	dir, err := os.MkdirTemp("", "asof-soak-")
	if err != nil {
		return err
	}
	if keep {
		fmt.Println("data in", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	kafka, err := broker.Start(broker.Config{})
	if err != nil {
		return err
	}
	defer kafka.Close()
	shop, err := openShop(ctx, kafka.Addr(), int64(duration/tickLength))
	if err != nil {
		return err
	}
	defer shop.close()
	// Materializations come often, so that a run sees many rounds of Pebble's compactions and of cleaning.
	s, err := serve(ctx, binary, dir, duration/120)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if err := s.define(ctx, kafka.Addr()); err != nil {
		return err
	}

	var taken [parts][]sample
	var visits int64
	limited, cancel := context.WithTimeoutCause(ctx, duration+patience, errors.New("the server did not keep up"))
	defer cancel()
	all, running := errgroup.WithContext(limited)
	all.Go(func() error { return shop.trade(running) })
	all.Go(func() error { return shop.check(running) })
	all.Go(func() error {
		return during(running, duration, time.Second, func(time.Duration) error {
			visits++
			return s.visit(running, visits)
		})
	})
	all.Go(func() (err error) {
		taken, err = s.watch(running, duration)
		return err
	})
	if err := all.Wait(); err != nil {
		return err
	}
	if err := s.checkViews(limited, shop.ticks); err != nil {
		return err
	}
	fmt.Printf("%s: %d orders came out once and right; %d customers were created, updated and deleted; %d connections\n\n",
		duration, shop.ticks*ordersPerTick, shop.ticks*changesPerTick, visits)
	return report(os.Stdout, taken, duration)
}

// during calls fn about a period apart, with the time so far, until a duration is over.
func during(ctx context.Context, duration, period time.Duration, fn func(elapsed time.Duration) error) error {
	start, ticker := time.Now(), time.NewTicker(period)
	defer ticker.Stop()
	for elapsed := time.Duration(0); elapsed < duration; elapsed = time.Since(start) {
		if err := fn(elapsed); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// every calls fn n times, a period apart. Calls that are late catch up.
func every(ctx context.Context, period time.Duration, n int64, fn func(i int64) error) error {
	start := time.Now()
	for i := range n {
		select {
		case <-time.After(time.Until(start.Add(time.Duration(i) * period))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := fn(i); err != nil {
			return err
		}
	}
	return nil
}
