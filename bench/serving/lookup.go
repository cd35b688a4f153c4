package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/asofdb/asof/interop/peers"
)

// lookupScript is pgbench's own select-only script, but fails unless the right row comes back.
const lookupScript = `\set id random(1, :rows)
SELECT abalance FROM accounts WHERE aid = :id \gset
\if :abalance != :id % 1000
\set wrong 1 / 0
\endif
`

// slowestLookup is the target: asof's time as a multiple of Postgres's.
const slowestLookup = 1.5

func lookup(ctx context.Context, o options) (err error) {
	dir, err := os.MkdirTemp("", "asof-lookup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	postgres, err := peers.StartPostgres(ctx, "shared_buffers=512MB")
	if err != nil {
		return err
	}
	defer postgres.Stop()
	asof, err := serve(ctx, o.binary, dir, dir)
	if err != nil {
		return err
	}
	defer func() {
		_, stopped := asof.stop()
		err = errors.Join(err, stopped)
	}()
	urls := []string{urlOf(postgres.Addr()), asof.url}
	if err := errors.Join(load(ctx, urls[0], o.rows, "VACUUM ANALYZE accounts", "CHECKPOINT"), load(ctx, urls[1], o.rows)); err != nil {
		return err
	}
	fmt.Printf("One client, %d rows, the median of %d runs of %v.\n\n| pgbench -M | Postgres | asof | Ratio |\n|---|--:|--:|--:|\n", o.rows, o.rounds, o.duration)
	for _, mode := range []string{"simple", "extended", "prepared"} {
		var micros [2][]float64
		for range o.rounds {
			for i, url := range urls {
				each, err := pgbench(ctx, o, url, mode)
				if err != nil {
					return err
				}
				micros[i] = append(micros[i], each)
			}
		}
		theirs, ours := slices.Sorted(slices.Values(micros[0]))[o.rounds/2], slices.Sorted(slices.Values(micros[1]))[o.rounds/2]
		if fmt.Printf("| %s | %.1f µs | %.1f µs | %.2f |\n", mode, theirs, ours, ours/theirs); ours > slowestLookup*theirs {
			err = fmt.Errorf("a lookup takes more than %v times as long as on Postgres", slowestLookup)
		}
	}
	return err
}

func load(ctx context.Context, url string, rows int, then ...string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, text := range append([]string{
		"CREATE TABLE accounts (aid int PRIMARY KEY, bid int, abalance int, filler text)",
		fmt.Sprintf("INSERT INTO accounts SELECT n, n / 100000, n %% 1000, repeat(' ', 84) FROM generate_series(1, %d) AS n", rows),
	}, then...) {
		if _, err := conn.Exec(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

var rate = regexp.MustCompile(`(?m)^tps = ([\d.]+)`)

// pgbench returns the mean time of a lookup, in microseconds.
func pgbench(ctx context.Context, o options, url, mode string) (float64, error) {
	path, err := peers.PostgresTool("pgbench")
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, path, "--no-vacuum", "--file=-", "--protocol="+mode,
		fmt.Sprint("--define=rows=", o.rows), fmt.Sprint("--time=", int(o.duration.Seconds())), url)
	cmd.Stdin = strings.NewReader(lookupScript)
	printed, err := cmd.CombinedOutput()
	found := rate.FindSubmatch(printed)
	if err != nil || found == nil {
		return 0, errors.Join(fmt.Errorf("pgbench failed:\n%s", printed), err)
	}
	tps, err := strconv.ParseFloat(string(found[1]), 64)
	return 1e6 / tps, err
}
