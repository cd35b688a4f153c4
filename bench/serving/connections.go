package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/bench/enrich"
)

// The views follow the job's orders while it runs.
const createViews = `
CREATE MATERIALIZED VIEW by_channel AS SELECT channel, count(*) AS orders, sum(amount) AS amount FROM orders GROUP BY channel;
CREATE MATERIALIZED VIEW by_bucket AS SELECT customer_id % 1000 AS bucket, count(*) AS orders, max(amount) AS largest FROM orders GROUP BY 1`

// viewQueries are a lookup, a scan, a top-N and an aggregate. Each takes a bucket.
var viewQueries = []string{
	"SELECT * FROM by_bucket WHERE bucket = $1",
	"SELECT * FROM by_channel WHERE orders > $1",
	"SELECT * FROM by_bucket WHERE bucket <> $1 ORDER BY largest DESC LIMIT 10",
	"SELECT bucket % 10, sum(orders) FROM by_bucket WHERE bucket <> $1 GROUP BY 1",
}

const (
	// pause is the mean wait between a connection's queries.
	pause = 100 * time.Millisecond
	// mostPerConnection is the target for the memory that a connection adds.
	mostPerConnection = 4 << 20
)

// connections runs the job with no other client and then with many, each time on a new server.
func connections(ctx context.Context, o options) error {
	data, err := enrich.Open(enrich.Spec{Seed: 1, Orders: o.orders})
	if err != nil {
		return err
	}
	fmt.Printf("%d orders.\n\n| Connections | Job | Queries | Median | 99%% | Peak memory |\n|--:|--:|--:|--:|--:|--:|\n", o.orders)
	alone, err := crowd(ctx, o.binary, data, 0)
	if err != nil {
		return err
	}
	crowded, err := crowd(ctx, o.binary, data, o.connections)
	if err == nil && crowded-alone > int64(o.connections)*mostPerConnection {
		err = fmt.Errorf("a connection adds more than %d MiB", mostPerConnection>>20)
	}
	return err
}

// crowd prints a row of the table, and returns the peak of memory. Any error of any query is its own.
func crowd(ctx context.Context, binary string, data enrich.Data, clients int) (peak int64, err error) {
	root := filepath.Dir(data.Dir)
	dir, err := os.MkdirTemp(root, "run-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	asof, err := serve(ctx, binary, dir, root)
	if err != nil {
		return 0, err
	}
	output := filepath.Join(dir, "output")
	took, times, err := queryBesideJob(ctx, asof.url, data.FileScript(output), clients)
	peak, stopped := asof.stop()
	if err = errors.Join(err, stopped); err != nil {
		return 0, err
	}
	slices.Sort(times)
	quantile := func(q float64) any {
		if len(times) == 0 {
			return ""
		}
		return times[int(q*float64(len(times)))].Round(10 * time.Microsecond)
	}
	fmt.Printf("| %d | %.1f s | %d | %v | %v | %d MiB |\n", clients, took.Seconds(), len(times), quantile(0.5), quantile(0.99), peak>>20)
	return peak, data.CheckFiles(output)
}

func queryBesideJob(ctx context.Context, url, script string, clients int) (took time.Duration, times []time.Duration, err error) {
	conns := make([]*pgx.Conn, clients+1)
	for i := range conns {
		if conns[i], err = pgx.Connect(ctx, url); err != nil {
			return 0, nil, err
		}
		defer conns[i].Close(ctx)
	}
	began := time.Now()
	if _, err := conns[0].Exec(ctx, script+"SET 'execution.checkpointing.interval' = '1 s';"+createViews); err != nil {
		return 0, nil, err
	}
	var over atomic.Bool
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, conn := range conns[1:] {
		group.Go(func() error {
			for first := true; first || !over.Load(); first = false {
				time.Sleep(rand.N(2 * pause))
				asked := time.Now()
				if _, err := conn.Exec(ctx, viewQueries[rand.N(len(viewQueries))], rand.N(1000)); err != nil {
					return err
				}
				mu.Lock()
				times = append(times, time.Since(asked))
				mu.Unlock()
			}
			return nil
		})
	}
	group.Go(func() error {
		defer over.Store(true)
		for ; ; time.Sleep(pause) {
			var state string
			var failure *string
			switch err := conns[0].QueryRow(ctx, "SELECT state, last_error FROM asof.jobs WHERE name = 'enriched'").Scan(&state, &failure); {
			case err != nil:
				return err
			case failure != nil:
				return fmt.Errorf("the job failed: %s", *failure)
			case state == "finished":
				took = time.Since(began)
				return nil
			}
		}
	})
	err = group.Wait()
	return took, times, err
}
